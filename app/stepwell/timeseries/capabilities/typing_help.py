"""Ways in which an unfinished request can go on. Each is tried with the grammar, so each can be sent as it is."""

import re
from contextlib import suppress
from datetime import timedelta
from itertools import islice

from stepwell.errors import CapabilityError
from stepwell.language.times.points import MONTHS
from stepwell.timeseries.english.reader import read
from stepwell.timeseries.naming.channels import names_of
from stepwell.timeseries.naming.tagging import channels_named
from stepwell.timeseries.query.earlier import Earlier
from stepwell.timeseries.query.formulas import Name
from stepwell.timeseries.query.scope import Scope
from stepwell.timeseries.query.wording import Wording

_MOST_SHOWN, _MOST_TRIED, _MOST_CHANNELS = 6, 24, 200
_OPENINGS = ("mean", "maximum", "minimum", "total", "plot", "control chart of", "anomalies in")
_OF_A_TEST = ("how long was", "how many times was", "when was", "time with", "tell me when")
_ENDINGS = ("by day", "on weekdays", "by hour of the day", "per day", "per hour")


def continuations(text: str, scope: Scope, earlier: Earlier) -> list[str]:
    """Each is the whole text, with its last words finished or a part added, and is read in just one way."""
    now = read(text, scope, earlier)
    candidates = dict.fromkeys(_candidates(text, scope, is_read=bool(now and now.readings)))
    tried = ((one, read(one, scope, earlier)) for one in islice(candidates, _MOST_TRIED))
    news = (one for one, own in tried if own and own.parameters is not None and own != now)
    return list(islice(news, _MOST_SHOWN))


def _candidates(text: str, scope: Scope, *, is_read: bool) -> list[str]:
    """Those that finish the last words, or if there are none, those that add to them."""
    channels = {Wording().value(Name(one.name)): one for one in scope.recordings.measurable[:_MOST_CHANNELS]}
    tests = [
        (name, f"{sign} {level:g}")
        for name, limits in ((name, scope.limits_of(one.name)) for name, one in channels.items())
        for sign, level in (("below", limits.low), ("above", limits.high))
        if level in limits.levels
    ]
    named = {name for own in channels_named(text, scope).values() for name in own}
    parts = [*(test for name, test in tests if channels[name].name in named), *_months(scope), *_ENDINGS]
    jobs = [own[0] for own in names_of(scope.recordings).lexicon.tables["task"].values()]
    wholes = [*(f"{opening} {name} {test}" for opening in _OF_A_TEST for name, test in tests[:3]), *jobs]
    wholes += [f"{opening} {name}" for opening in _OPENINGS for name in islice(channels, 3)]
    finished = [
        text[: word.start()] + one
        for word in re.finditer(r"(?<!\S)\S", text)
        for one in (*parts, *channels, *wholes * (not word.start()))
        if one.casefold().startswith(typed := text[word.start() :].casefold()) and one.casefold() != typed
    ]
    return finished or [f"{text.rstrip()} {one}" for one in (parts if named else channels) if is_read]


def _months(scope: Scope) -> list[str]:
    """The last two of the data."""
    with suppress(CapabilityError):
        covered = scope.coverage(one for one in scope.recordings.channels[:8] if one.parts)
        if covered and covered.start and covered.end:
            last = covered.end - timedelta(seconds=1)
            days = [day for day in (last, last.replace(day=1) - timedelta(1)) if day >= covered.start]
            return [f"in {MONTHS[day.month - 1]} {day.year}" for day in days]
    return []
