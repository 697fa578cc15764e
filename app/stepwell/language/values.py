"""Every value that a stretch of a text could be. Whoever reads the text chooses among them."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta
from functools import lru_cache
from typing import Any, Literal

from stepwell.errors import Unclear
from stepwell.language.times.intervals import Interval
from stepwell.language.times.phrases import find_phrases
from stepwell.language.times.points import Point, Scanner, read_point
from stepwell.language.times.ranges import Surroundings, resolve_phrase
from stepwell.language.tokens import NUMBER_WORDS, TextToken, tokens_of
from stepwell.language.units import symbol_of

MOST_TAGGED = 200
"""Tokens after so many get no tags."""
_LONGEST_NAME = 5
_TIMES = re.compile(r"x(\d{1,6})|(\d{1,6})x")
_QUANTITY = re.compile(r"(\d{1,9}(?:\.\d{1,9})?)([^\W\d_]{1,7})")
_DAYS_AWAY = r"tomorrow|in (?P<ahead>\d{1,4}) days?|(?P<ago>\d{1,4}) days? ago"


@dataclass(frozen=True)
class ValueTag:
    kind: Literal["number", "quantity", "date", "datetime", "clock", "period", "quotation", "name", "word"]
    """A `period` is a week, a month or a quarter, and its value is its first day."""
    first: int
    last: int
    """The places of its first and its last token."""
    value: Any
    """As JSON has it. None for a date that cannot be told, such as 03/04/2025 or 31 June."""
    days_from_today: int | None = None
    """For a day that is given that way."""
    is_assumed: bool = False
    """The words leave out the year, or the week of a weekday."""

    unit: str = ""
    """Of a quantity, such as "2h" or "500 ml"."""

    @property
    def places(self) -> range:
        return range(self.first, self.last + 1)

    @property
    def is_time(self) -> bool:
        return self.kind in ("date", "datetime", "clock", "period")


@lru_cache(maxsize=64)
def tag_values(text: str, today: date) -> tuple[ValueTag, ...]:
    """Tags may overlap: "3 May" is a date, a number and a name. A weekday is both the last such day and the next."""
    tokens = tokens_of(text)[:MOST_TAGGED]
    tags = [tag for at in range(len(tokens)) for tag in (*_numbers(tokens, at), *_names(text, tokens, at))]
    after = 0
    for at in range(len(tokens)):
        if at >= after and (times := list(_times(text, tokens, at, today))):
            tags, after = tags + times, times[0].last + 1
            tags += _day_and_clock(text, tokens, times[0], today) if times[0].kind == "datetime" else ()
    return tuple(tags)


def whole_days(text: str, today: date) -> Iterator[tuple[list[int], date, date]]:
    """Each range of whole days, such as "last week": the places of its tokens, its first day and its last.

    A range with no year is looked for in this year so far.
    """
    tokens = tokens_of(text)[:MOST_TAGGED]
    now = datetime.combine(today, time(12), UTC)
    around = Surroundings(now, coverage=lambda: Interval(datetime(today.year, 1, 1, tzinfo=UTC), now))
    for phrase in find_phrases(text[: tokens[-1].end] if tokens else "", today):
        places = [at for at, token in enumerate(tokens) if phrase.start <= token.start < phrase.end]
        with suppress(Unclear):
            found = resolve_phrase(phrase, around)
            # "The first week" needs a recording to be counted from, and a bare year may be an id.
            if not (found.start and found.end and (phrase.first or phrase.kind == "recent")) or phrase.text.isdigit():
                continue
            is_in_days = phrase.kind == "recent" and phrase.unit in ("day", "week", "month", "year")
            if is_in_days or (found.start.time() == time() and (found.end.time() == time() or found.end == now)):
                yield places, found.start.date(), (found.end - timedelta(seconds=1)).date()


def _numbers(tokens: Sequence[TextToken], at: int) -> Iterator[ValueTag]:
    token = tokens[at]
    times = _TIMES.fullmatch(token.text)
    number = int(times[1] or times[2]) if times else NUMBER_WORDS.get(token.word, token.number)
    if number is not None:
        yield ValueTag("number", at, at, number)
        if at + 1 < len(tokens) and tokens[at + 1].gap == " " and symbol_of(tokens[at + 1].text):
            yield ValueTag("quantity", at, at + 1, number, unit=tokens[at + 1].text)
    elif joined := _QUANTITY.fullmatch(token.text):
        yield ValueTag("quantity", at, at, tokens_of(joined[1])[0].number, unit=joined[2])


def _names(text: str, tokens: Sequence[TextToken], at: int) -> Iterator[ValueTag]:
    token = tokens[at]
    if token.is_quoted or token.is_name or token.text[0].isalpha():
        yield ValueTag("quotation" if token.is_quoted else "name" if token.is_name else "word", at, at, token.content)
    for last in range(at + 1, min(at + _LONGEST_NAME, len(tokens))):
        before, following = tokens[last - 1], tokens[last]
        are_titles = before.text.istitle() and following.is_capitalised and not (before.is_code or following.is_code)
        if token.is_quoted or not (following.gap == "-" or (following.gap == " " and are_titles)):
            return
        yield ValueTag("name", at, last, text[token.start : following.end])


def _times(text: str, tokens: Sequence[TextToken], at: int, today: date) -> Iterator[ValueTag]:
    scanner = Scanner(text, tokens[at].start)
    if not (point := _days_away(scanner, today) or read_point(scanner, today)):
        return
    last = max(place for place in range(at, len(tokens)) if tokens[place].start < scanner.at)
    if not (point.month or point.week):
        if point.clock is not None and not point.dated and not point.zone:
            yield ValueTag("clock", at, last, _written(today, point).partition("T")[2])
        return
    kind: Any = "datetime" if point.clock is not None else "date" if point.unit == "day" else "period"
    tag, day = ValueTag(kind, at, last, None, is_assumed=point.year is None), None
    if not (point.swappable or point.edge or point.week or point.zone.startswith(("UTC+", "UTC-", "GMT+", "GMT-"))):
        with suppress(ValueError):
            day = date(point.year or today.year, point.month or 1, point.day or 1)
    if day is None:
        yield tag
        return
    words = {token.word for token in tokens[at : last + 1]}
    is_weekday = point.relative and "last" not in words and any(re.fullmatch(r"\w+[^ro]day|saturday", w) for w in words)
    for one in [day, day + timedelta(7)] if is_weekday else [day]:
        days = (one - today).days if point.relative and kind == "date" and "last" not in words else None
        tag = replace(tag, value=_written(one, point), days_from_today=None if is_weekday else days)
        yield replace(tag, is_assumed=True) if is_weekday else tag


def _day_and_clock(text: str, tokens: Sequence[TextToken], whole: ValueTag, today: date) -> list[ValueTag]:
    """The two parts of "3 May at 9:00", each by itself."""
    for at in whole.places[1:]:
        if clocks := [tag for tag in _times(text, tokens, at, today) if tag.kind == "clock"]:
            return [*_times(text[: tokens[at].start], tokens, whole.first, today), *clocks]
    return []


def _days_away(scanner: Scanner, today: date) -> Point | None:
    if not (match := scanner.take(_DAYS_AWAY)):
        return None
    day, end = today + timedelta(-int(match["ago"]) if match["ago"] else int(match["ahead"] or 1)), scanner.at
    clock = read_point(scanner, today) if scanner.take(" (?:at )?") else None
    if clock is None or clock.dated:
        scanner.at, clock = end, Point()
    return replace(clock, year=day.year, month=day.month, day=day.day, relative=True)


def _written(day: date, point: Point) -> str:
    if point.clock is None:
        return day.isoformat()
    moment = datetime.combine(day, time()) + point.clock
    return moment.isoformat(timespec="seconds" if moment.second else "minutes") + re.sub("UTC|GMT", "Z", point.zone)
