"""The time that a note tells of."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta

from stepwell.errors import Unclear
from stepwell.language.times.intervals import Interval, add
from stepwell.language.times.phrases import Phrase, find_phrases
from stepwell.language.times.ranges import Surroundings, resolve_phrase

_HABIT = re.compile(r"\b(?:every|each|always|never|daily|weekly|usually)\b", re.I)
_TO_COME = re.compile(r"\b(?:will|due|next|planned|scheduled|expires|tomorrow|going to)\b", re.I)
_PAST = re.compile(r"\b(?:\w{3,}ed|was|were|had|went|broke|took|ran|did)\b", re.I)
_MOST_TRIED = 50
_YEAR = timedelta(365)


def time_in(text: str, now: datetime, recorded: Callable[[], Interval | None]) -> datetime | None:
    """The first day or instant that a text names. Raises Unclear, with choices, if day and month could be swapped.

    A date with no year is its last one within what is `recorded`, or else within the past year.
    """
    for phrase in find_phrases(text, now.date())[:_MOST_TRIED]:
        try:
            if start := _start_of(phrase, text, now, recorded):
                return start
        except Unclear as doubt:
            if doubt.choices and phrase.first and phrase.first.swappable:
                raise
    return now if re.search(r"\bjust now\b", text, re.I) else None


def _start_of(phrase: Phrase, text: str, now: datetime, recorded: Callable[[], Interval | None]) -> datetime | None:
    points, today = [point for point in (phrase.first, phrase.second) if point], now.replace(hour=0, minute=0, second=0)
    is_to_come, around = bool(_TO_COME.search(text)), Surroundings(now)
    if phrase.kind == "ago" and phrase.unit in ("minute", "hour"):
        return add(now, -phrase.count, phrase.unit)
    if phrase.kind in ("ago", "latest part"):
        return resolve_phrase(phrase, around).start
    if phrase.is_hours:
        is_tomorrow = re.search(r"\btomorrow\b", text, re.I)
        if _HABIT.search(text) or not (is_tomorrow or (_PAST.search(text) and not is_to_come)):
            return None
        day = today + timedelta(bool(is_tomorrow))
        start = resolve_phrase(phrase, replace(around, previous=Interval(day, day + timedelta(1)))).start
        return start - timedelta(1) if start and start > now and not is_tomorrow else start
    is_version = re.fullmatch(r"\d\d?\.\d\d?\.\d\d", phrase.text) and not text[: phrase.start].endswith("on ")
    is_day = any(point.day and point.month and point.unit == "day" for point in points)
    if is_version or not is_day or (_HABIT.search(text) and not re.search(r"\d", phrase.text)):
        return None
    if any(point.year for point in points):
        start = resolve_phrase(phrase, around).start
        is_weekday = points[0].relative and not re.search("today|yesterday|last|this", phrase.text, re.I)
        return start + timedelta(7) if start and is_to_come and is_weekday else start
    spans = [Interval(today, today + _YEAR)] if is_to_come else [recorded(), Interval(now - _YEAR, now)]
    for span in spans:
        for year in range(span.end.year, span.start.year - 1, -1) if span and span.start and span.end else ():
            with suppress(Unclear):  # 29 February
                first = now.replace(year, 1, 1, 0, 0, 0, 0)
                found = resolve_phrase(phrase, replace(around, previous=Interval(first, first + timedelta(1))))
                if span and found.overlaps(span):
                    return found.start
    return None
