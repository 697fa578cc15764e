"""A way of saying something, and how a request is rid of it."""

import re
from collections.abc import Callable, Iterable
from functools import cache, lru_cache, partial
from typing import NamedTuple
from zoneinfo import ZoneInfo

from stepwell.timeseries.problems import RecordingError
from stepwell.timeseries.recordings import Channel, Recordings
from stepwell.timeseries.series import Series
from stepwell.timeseries.terms import NUMBER
from stepwell.timeseries.time_points import MONTHS, SHORT_MONTH
from stepwell.timeseries.units import quantity_of
from stepwell.timeseries.vocabulary import FUNCTION_WORDS, MEASURE_CONCEPTS, concepts
from stepwell.timeseries.zones import DAY, HOUR

MONTH = rf"(?:{'|'.join(MONTHS)}|{SHORT_MONTH})"
LEVEL = rf"(?:above|over|beyond|far as|below|under|than|exceed\w*|least|most|[<>]=?) ?{NUMBER}"
CENTRE = r"\b(?:mean|averag|avg|median)"
_EDGE = r"(?:(?<![\w'/])|(?![\w'/]))"


class Idiom(NamedTuple):
    pattern: str
    plain: str | Callable[[re.Match[str]], str] = ""
    only_if: str = ""  # a pattern that the request has
    unless: str = ""
    needs: str = ""  # what some channel measures; "several" channels; or "extremes", each day's high and low


def without_idioms(text: str, idioms: Iterable[Idiom], recordings: Recordings) -> str:
    """Each idiom sees what those before it have left. A word of a channel's name is never taken for one."""
    for idiom in idioms:
        pattern = _compiled(idiom.pattern)
        if pattern.search(text) and _applies(idiom, text, recordings):
            text = " ".join(pattern.sub(partial(_plain, idiom, _names(recordings)), text).split())
    return re.sub(r" (?=[,.?!](?: |$))|^[,.] ?|, ?(?=[,.?!]|$)", "", text)


def _applies(idiom: Idiom, text: str, recordings: Recordings) -> bool:
    if not re.search(idiom.only_if, text, re.I) or (idiom.unless and re.search(idiom.unless, text, re.I)):
        return False
    return not idiom.needs or _has(recordings, idiom.needs)


def _plain(idiom: Idiom, names: frozenset[str], found: re.Match[str]) -> str:
    plain = found.expand(idiom.plain) if isinstance(idiom.plain, str) else idiom.plain(found)
    dropped = set(re.findall(r"[^\W_]+", found[0].lower())) - set(re.findall(r"[^\W_]+", plain.lower()))
    return found[0] if dropped & names else plain


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(f"{_EDGE}(?:{pattern}){_EDGE}", re.I)


@lru_cache(maxsize=8)
def _names(recordings: Recordings) -> frozenset[str]:
    channels = (*recordings.channels, *recordings.only_live)
    labels = {name.lower() for channel in channels for name in (channel.label, *channel.aliases)}
    words = {word for label in labels for word in re.findall(r"[^\W\d_]+", label)}
    return frozenset(words - MEASURE_CONCEPTS - (FUNCTION_WORDS - labels))


@lru_cache(maxsize=64)
def _has(recordings: Recordings, need: str) -> bool:
    meanings = [
        (channel, {*concepts(channel.label), *concepts(channel.description)}) for channel in recordings.channels
    ]
    if need == "several":
        return len(meanings) > 1
    if need == "extremes":
        pair = [channel for channel, words in meanings if "temperature" in words and words & {"max", "min"}]
        return len(pair) > 1 and all(map(_is_daily, pair))
    return any(
        need in {*words, *map(quantity_of, (channel.unit, *(w for w in words if w[1:])))} for channel, words in meanings
    )


def _is_daily(channel: Channel) -> bool:
    try:
        return abs(Series(channel, ZoneInfo("UTC")).cadence[0] - DAY) <= HOUR
    except RecordingError:  # the step that retrieves it says so
        return False
