"""Ways in which an unfinished request can go on. Each is tried with the grammar, so each can be sent as it is."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta
from itertools import islice

from stepwell.errors import CapabilityError
from stepwell.language.times.points import MONTHS
from stepwell.timeseries.english.reader import read
from stepwell.timeseries.english.said import Earlier
from stepwell.timeseries.query.formulas import Name
from stepwell.timeseries.query.scope import Scope
from stepwell.timeseries.query.wording import Wording

_MOST_SHOWN, _MOST_TRIED, _MOST_CHANNELS = 6, 24, 200
_OPENINGS = ("mean", "maximum", "minimum", "total", "plot", "how long was", "how many times was")
_ENDINGS = ("by day", "on weekdays", "by hour of the day")


def continuations(text: str, scope: Scope, earlier: Earlier) -> list[str]:
    """Each is the whole text, with its last word finished or a part added, and is read in just one way."""
    now = read(text, scope, earlier)
    tried = ((one, read(one, scope, earlier)) for one in islice(_candidates(text, scope), _MOST_TRIED))
    news = (one for one, own in tried if own and own.parameters and own != now)
    return list(islice(news, _MOST_SHOWN))


def _candidates(text: str, scope: Scope) -> Iterator[str]:
    channels = scope.recordings.measurable[:_MOST_CHANNELS]
    names = [Wording().value(Name(one.name)) for one in channels]
    parts = [*_months(scope), *_ENDINGS]
    for channel, name in zip(channels, names, strict=True):
        limits = scope.limits_of(channel.name)
        tests = [
            f"{sign} {level:g}"
            for sign, level in (("below", limits.low), ("above", limits.high))
            if level in limits.levels
        ]
        parts[:0] = tests if name.casefold() in text.casefold() else []
    phrases = [*parts, *names, *(f"{opening} {name}" for opening in _OPENINGS for name in names[:3])]
    for word in re.finditer(r"(?<!\S)\S", text):  # the last words may be the start of a phrase
        yield from (
            text[: word.start()] + one for one in phrases if one.casefold().startswith(text[word.start() :].casefold())
        )
    yield from (f"{text.rstrip()} {one}" for one in (*parts, *names))


def _months(scope: Scope) -> list[str]:
    """The last two of the data."""
    with suppress(CapabilityError):
        covered = scope.coverage(one for one in scope.recordings.channels[:8] if one.parts)
        if covered and covered.start and covered.end:
            last = covered.end - timedelta(seconds=1)
            days = [day for day in (last, last.replace(day=1) - timedelta(1)) if day >= covered.start]
            return [f"in {MONTHS[day.month - 1]} {day.year}" for day in days]
    return []
