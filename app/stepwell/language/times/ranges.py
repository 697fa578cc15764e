"""From a phrase to two instants, with the help of the request, the thread and the data."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from itertools import pairwise, takewhile

from stepwell.errors import Unclear
from stepwell.language.times.intervals import Interval, add, placed, reading_of, stretch
from stepwell.language.times.phrases import Phrase, find_phrases
from stepwell.language.times.points import MONTHS, Point

PARTS_OF_DAY = {
    "night": (time(22), time(6)),
    "morning": (time(6), time(12)),
    "afternoon": (time(12), time(18)),
    "evening": (time(18), time(22)),
}
"""For a site that has no shift of the same name."""
LONGEST_RANGE = 200
_SEASONS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}


@dataclass(frozen=True)
class Surroundings:
    """What a phrase may lean on. `coverage` is called only when it is needed, since it reads the data."""

    now: datetime  # in the user's zone
    previous: Interval | None = None  # the thread's last range
    coverage: Callable[[], Interval | None] = lambda: None
    siblings: Sequence[Phrase] = ()  # every range in the request
    range_only: bool = False  # the request names no measure and no channel
    compared: bool = False  # the last turn had several ranges
    shifts: Mapping[str, tuple[time, time]] = field(default_factory=dict)

    @property
    def zone(self) -> tzinfo:
        return self.now.tzinfo or UTC


def range_named(text: str, around: Surroundings) -> Interval:
    """The range of a text that is nothing but a range. Raises `Unclear` if any word of it would be lost."""
    return resolve_phrase(sole_phrase(text, around.now.date()), around)


def sole_phrase(text: str, today: date) -> Phrase:
    text = " ".join(text.split())
    if len(text) > LONGEST_RANGE:
        raise Unclear(f"A range takes at most {LONGEST_RANGE} characters.")
    phrases = find_phrases(text, today)
    rest = text[: phrases[0].start] + text[phrases[0].end :] if phrases else text
    if not phrases or not re.fullmatch(r"(?:(?:in|on|at|for|from|over|during|the|all of)\b|[ ,.])*", rest, re.I):
        raise Unclear(f"“{text}” is not one range of time. Write one such as “May 2025” or “3 to 7 May”.")
    return phrases[0]


def resolve_phrase(phrase: Phrase, around: Surroundings) -> Interval:
    """Raises `Unclear` rather than guess."""
    try:
        if phrase.text.isdigit():
            _doubt_a_bare_year(phrase.text, around)
        found = _resolve(phrase, around)
    except (ValueError, OverflowError):
        raise Unclear(f"“{phrase.text}” is not in the calendar. Which dates do you mean?") from None
    except Unclear as doubt:
        raise Unclear(str(doubt), doubt.choices, doubt.words or phrase.text) from None
    if found.start and found.end and found.start.timestamp() >= found.end.timestamp():
        raise Unclear(f"“{phrase.text}” does not end after it starts. Which range do you mean?")
    return _in_zone(found, around.zone)


def _doubt_a_bare_year(year: str, around: Surroundings) -> None:
    """In "July 2012 and 2013", and in "And in 2013?" after July 2012, the month may be meant too."""
    beside = [a.text for a, b in pairwise(around.siblings) if b.text == year and b.start - a.end <= len(" versus ")]
    if around.range_only and around.previous and len(around.siblings) == 1:
        beside = [_in_zone(around.previous, around.zone).label]
    for other in beside:
        years = set(re.findall(r"\d{4}", other))
        if len(years) == 1 and not other.isdigit() and year not in years and not other.startswith("the time"):
            same = re.sub(r"\d{4}", year, other)
            raise Unclear(f"Do you mean {same}, or all of {year}?", [same, f"all of {year}"])


def _in_zone(interval: Interval, zone: tzinfo) -> Interval:
    start, end = (moment and moment.astimezone(UTC).astimezone(zone) for moment in (interval.start, interval.end))
    return Interval(start, end, interval.relative)


def _resolve(phrase: Phrase, around: Surroundings) -> Interval:
    kind, count, unit, now = phrase.kind, phrase.count, phrase.unit, around.now.replace(microsecond=0)
    if kind == "whole":
        return Interval()
    if kind == "recent":
        length = (count * 24, "hour") if (count, unit) == (1, "day") else (count, unit)
        return Interval(add(now, -length[0], length[1]), now, relative=True)
    if kind == "ago":
        day = add(now, -count, unit)
        if unit == "day":
            return replace(stretch(Point(day.year, day.month, day.day), around.zone), relative=True)
        raise Unclear(f"Which range do you mean by “{phrase.text}”?", [f"the last {count:g} {unit}s", f"{day.date()}"])
    if kind == "listed":
        raise Unclear(f"Which range do you mean by “{phrase.text}”? Give one, such as “3 to 4 May”.")
    if kind in ("part", "latest part", "present part"):
        return _part_of_day(phrase, around)
    if kind == "weekend":
        day = _dated(replace(phrase, kind="point"), around).start or now
        saturday = day + timedelta(5 - day.weekday())
        return Interval(saturday, saturday + timedelta(2))
    if kind in ("own head", "own tail"):
        return placed(replace(phrase, kind=kind.removeprefix("own ")), *_anchor(phrase, around))
    if kind == "enclosing":
        return _enclosing(phrase, around)
    if kind in ("same", "earlier", "later", "half", "rest", "same hours"):
        return _by_the_last(phrase, around)
    if kind == "all":
        covered = around.coverage()
        if covered and covered.start and covered.end and abs(add(covered.start, count, unit) - covered.end).days <= 15:
            return Interval()
        raise Unclear(f"Which {unit}s do you mean by “{phrase.text}”?")
    if kind == "shift":
        start, end = _anchor(phrase, around)
        count = phrase.first.year - start.year if phrase.first and phrase.first.year else count
        if start < add(end, count, unit) and add(start, count, unit) < end:
            raise Unclear(f"“{phrase.text}” than what time? Which time do you mean?")
        return Interval(add(start, count, unit), add(end, count, unit))
    if phrase.maybe_one_day:
        readings = [_dated(replace(phrase, unit=unit), around).label for unit in ("day", "")]
        raise Unclear(f"Which do you mean by “{phrase.text}”?", readings)
    if phrase.first:
        return _dated(phrase, around)
    if kind in ("head", "tail"):
        covered = around.coverage()
        if not covered or not covered.start or not covered.end:
            raise Unclear(f"There is no data by which to place “{phrase.text}”. Which dates do you mean?")
        return replace(placed(phrase, covered.start, covered.end), relative=True)
    start, end = _anchor(phrase, around)
    beside = placed(phrase, start, end)
    if count == 1 and add(start, 1, unit) > end:  # "the year before" May 2013 is seldom twelve months
        step = -1 if kind == "preceding" else 1
        shifted = Interval(add(start, step, unit), add(end, step, unit))
        if unit == "year":
            return shifted
        raise Unclear(f"Which do you mean by “{phrase.text}”?", [beside.label, shifted.label])
    return beside


def _part_of_day(phrase: Phrase, around: Surroundings) -> Interval:
    """A night belongs to the day on which it starts. "Last night" is the latest one that has ended."""
    shifts = {name.casefold(): hours for name, hours in around.shifts.items()}
    known = (
        shifts if "shift" in phrase.text.lower() and "last night" not in phrase.text.lower() else PARTS_OF_DAY | shifts
    )
    if not (named := [hours for name, hours in known.items() if phrase.unit in (name, "")]):
        raise Unclear(f"Which hours is “{phrase.text}”? Give them, or add the shift under [shifts] in channels.toml.")
    last = (
        _dated(replace(phrase, kind="point", unit=""), around) if phrase.first else Interval(around.now, relative=True)
    )
    assert last.start
    found = [
        (start, datetime.combine(start.date() + timedelta(closes <= opens), closes, around.zone))
        for back in ([0] if phrase.first else [0, 1, 2])
        for opens, closes in named
        for start in [datetime.combine(last.start.date() - timedelta(back), opens, around.zone)]
    ]
    if phrase.kind != "present part":
        return Interval(*max(span for span in found if phrase.first or span[1] <= around.now), last.relative)
    if not (under_way := [span for span in found if span[0] <= around.now < span[1]]):
        raise Unclear("No shift is under way. Name one, or say “the last shift”.")
    return Interval(*max(under_way), last.relative)


def _by_the_last(phrase: Phrase, around: Surroundings) -> Interval:
    """Places a phrase that depends on the last range, such as "the same period" or "before that"."""
    last = around.previous and _in_zone(around.previous, around.zone)
    if last and not around.compared:
        start, end = last.start, last.end
        if phrase.kind == "same":
            return _enclosing(phrase, around) if phrase.unit else last
        if phrase.kind == "earlier" and start:
            return Interval(None, start)
        if phrase.kind == "later" and end and not (start and phrase.text.lower().startswith("since")):
            return Interval(end, None)
        if phrase.kind == "rest" and end:
            return Interval(end, _enclosing(phrase, around).end)
        if phrase.kind == "half" and start and end and (halves := _halves(start, end)):
            return halves[int(phrase.count) - 1]
        if phrase.kind == "same hours" and start and end and end <= add(start, 1, "day"):
            day = _dated(replace(phrase, kind="point"), around).start or start
            days = (day.date() - start.date()).days
            return Interval(add(start, days, "day"), add(end, days, "day"))
    raise Unclear(f"I cannot tell which time “{phrase.text}” is. Which range do you mean?")


def _halves(start: datetime, end: datetime) -> tuple[Interval, Interval] | None:
    """Of the month or the year of which this is all, or half."""
    month = start.replace(day=1, hour=0, minute=0, second=0)
    year = month.replace(month=1)
    for edges in (
        (month, month.replace(day=16), add(month, 1, "month")),
        (year, year.replace(month=7), add(year, 1, "year")),
    ):
        if start in edges and end in edges:
            return Interval(*edges[:2]), Interval(*edges[1:])
    return None


def _enclosing(phrase: Phrase, around: Surroundings) -> Interval:
    """The period that holds the range named before it ("that year"). "That day" after a month is ambiguous."""
    before = list(takewhile(lambda other: other.text != phrase.text, around.siblings))
    start, end = _anchor(phrase, replace(around, siblings=before[-1:]))
    first = start.replace(second=0) if phrase.unit in ("minute", "hour") else start.replace(hour=0, minute=0, second=0)
    first = {
        "hour": first.replace(minute=0),
        "week": first - timedelta(first.weekday()),
        "month": first.replace(day=1),
        "quarter": first.replace(month=first.month - (first.month - 1) % 3, day=1),
        "year": first.replace(month=1, day=1),
    }.get(phrase.unit, first)
    some_hours = phrase.unit == "minute" and end < add(start, 1, "day")
    if some_hours or end == add(start, 1, phrase.unit):  # a week need not start on Monday
        return Interval(start, end)
    if end > add(first, 1, phrase.unit):
        raise Unclear(f"I cannot tell which {phrase.unit} “{phrase.text}” is. Which dates do you mean?")
    return Interval(first, add(first, 1, phrase.unit))


def _anchor(phrase: Phrase, around: Surroundings) -> tuple[datetime, datetime]:
    """The range that "the week before" is before: the request's other range, or else the thread's last."""
    others = [other for other in around.siblings if other.text != phrase.text and other.kind != "shift"]
    others = [
        other for other in others if other.first or other.kind not in ("preceding", "following", "own head", "own tail")
    ]
    if others and {others[0].kind, phrase.kind} == {"preceding", "following"} and others[0].first:
        others = [replace(others[0], kind="point", unit="")]  # "the week before 17 June and the week after"
    anchor = _resolve(others[0], replace(around, siblings=())) if others else around.previous
    if not anchor or not anchor.start or not anchor.end:
        raise Unclear(f"There is no earlier range by which to place “{phrase.text}”. Which dates do you mean?")
    return anchor.start.astimezone(around.zone), anchor.end.astimezone(around.zone)


def _dated(phrase: Phrase, around: Surroundings) -> Interval:
    """Complete the phrase's points, by trying each reading and keeping the one that the surroundings single out."""
    assert phrase.first
    points = [point for point in (phrase.first, phrase.second) if point]
    if season := next((point for point in points if point.season), None):
        raise _which_months(season)
    if phrase.first.edge and phrase.kind == "point":
        raise Unclear(f"Which days do you mean by “{phrase.text}”?")
    given = Point()
    if not any(point.month or point.year for point in points):
        given = _date_at_hand(phrase, around)
    elif not any(point.year for point in points):
        return _with_some_year(phrase, around)
    readings = [reading_of(phrase, given, around.zone, swap=swap) for swap in (False, True)[: _readings(points)]]
    readings = [reading for reading in readings if reading]
    if len(readings) > 1:
        labels = [reading.label for reading in readings if reading]
        raise Unclear(f"Is the day or the month first in “{phrase.text}”?", labels)
    if not readings or not readings[0]:
        raise ValueError("no such date")
    return readings[0]


def _readings(points: list[Point]) -> int:
    return 2 if any(point.swappable for point in points) else 1


def _which_months(season: Point) -> Unclear:
    choices = []
    for month in (_SEASONS[season.season], (_SEASONS[season.season] + 5) % 12 + 1):
        years = (season.year - 1, season.year) if season.year and month == 12 else (season.year,)
        for year in years:
            end = f" {year + (month == 12)}" if year else ""
            choices.append(f"{MONTHS[month - 1]}{f' {year}' if year else ''} to {MONTHS[(month + 1) % 12]}{end}")
    return Unclear(f"Which months do you mean by {season.season}?", choices)


def _date_at_hand(phrase: Phrase, around: Surroundings) -> Point:
    """The month for "the 5th", or the day for "from 9:00 to 17:00"."""
    assert phrase.first
    needs_day = not phrase.first.day and not (phrase.second and phrase.second.day)
    others = [other for other in around.siblings if other.first and (other.first.month or other.first.year)]
    if others and needs_day and not all(other.first and other.first.clock is not None for other in others):
        raise Unclear(f"On which day is “{phrase.text}”? Give the day and the hours together.")
    known = _resolve(others[0], replace(around, siblings=())) if others else around.previous
    if known and known.start and known.end:
        first, last = (moment.astimezone(around.zone) for moment in (known.start, known.end - timedelta(seconds=1)))
        if first.date() == last.date() or (not needs_day and (first.year, first.month) == (last.year, last.month)):
            return Point(first.year, first.month, first.day)
    elif phrase.kind == "since" and needs_day:
        return Point(around.now.year, around.now.month, around.now.day, relative=True)
    question = f"{'On which day' if needs_day else 'In which month'} is “{phrase.text}”?"
    raise Unclear(question, _in_each_month(phrase, around))


def _in_each_month(phrase: Phrase, around: Surroundings) -> list[str]:
    """For "the 17th": that day in each month of the data, the latest first."""
    covered, day, found = around.coverage(), phrase.first, []
    if covered and covered.end and day and day.day and not day.month:
        for month in (add(covered.end.replace(day=1), -back, "month") for back in range(12)):
            with suppress(Unclear):
                dated = replace(phrase, first=replace(day, year=month.year, month=month.month))
                found += [own.phrase] if (own := resolve_phrase(dated, around)).overlaps(covered) else []
    return found


def _with_some_year(phrase: Phrase, around: Surroundings) -> Interval:
    covered = around.coverage()
    first, last = (covered.start, covered.end) if covered else (None, None)
    # "Before May" overlaps the data in many years; May itself does not.
    ends = [point and replace(point, weekday=None) for point in (phrase.first, phrase.second)]
    probe = replace(phrase, kind="point", first=ends[0], second=ends[1])
    in_data = [
        year
        for year in (range(first.year - 1, last.year + 1) if first and last else ())
        if covered and (found := reading_of(probe, Point(year), around.zone)) and found.overlaps(covered)
    ]
    place = next((n for n, other in enumerate(around.siblings) if other.text == phrase.text), 0)
    nearest = [*around.siblings[place:], *reversed(around.siblings[:place])]
    stated = [point.year for other in nearest for point in (other.first, other.second) if point and point.year]
    before = [around.previous.start.astimezone(around.zone).year] if around.previous and around.previous.start else []
    if stated and (stated[0] in in_data or len(in_data) != 1):
        year = stated[0]
    elif len(in_data) == 1:
        year = in_data[0]
    elif before and (before[0] in in_data or not in_data):
        year = before[0]
    elif not in_data and last:
        year = last.year  # whichever it is, the answer is what the data covers
    else:
        readings = (reading_of(replace(probe, kind=phrase.kind), Point(year), around.zone) for year in in_data[-12:])
        raise Unclear(f"“{phrase.text}” of which year?", [reading.label for reading in readings if reading])
    if found := reading_of(phrase, Point(year), around.zone):
        return found
    raise ValueError("no such date")
