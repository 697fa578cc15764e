"""From a phrase to two instants, with the help of the request, the thread and the data."""

import calendar
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from itertools import pairwise

from stepwell.timeseries.problems import Unclear
from stepwell.timeseries.time_phrases import Phrase, find_phrases
from stepwell.timeseries.time_points import MONTHS, MONTHS_IN, WEEKDAYS, Point
from stepwell.timeseries.zones import show_time

_SECONDS_IN = {"second": 1, "minute": 60, "hour": 3600, "day": 86400, "week": 7 * 86400}
_SEASONS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}


@dataclass(frozen=True)
class Interval:
    """From `start` up to, but not including, `end`. None leaves that side open."""

    start: datetime | None = None
    end: datetime | None = None
    relative: bool = False  # to the present, or to the end of the data

    def overlaps(self, other: "Interval") -> bool:
        too_early = self.end and other.start and self.end <= other.start
        return not (too_early or (self.start and other.end and self.start >= other.end))

    @property
    def label(self) -> str:
        """The shortest exact wording: "May 2011", "2011-05-03 to 2011-05-07", "since 2011-05-03 09:00"."""
        start, end = self.start, self.end
        if not start or not end:
            edge = show_time(start or end).removesuffix(" 00:00") if start or end else ""  # type: ignore[arg-type]
            return f"the time {'since' if start else 'before'} {edge}" if edge else "the whole recording"
        if any(moment.time() != datetime.min.time() for moment in (start, end)):
            return f"{show_time(start)} to {show_time(end)}"
        last = end - timedelta(days=1)
        if start.day != 1 or end.day != 1:
            return f"{start.date()}" + (f" to {last.date()}" if last != start else "")
        if start.month == end.month == 1:
            return f"{start.year}" + (f" to {last.year}" if last.year != start.year else "")
        months = [f"{MONTHS[moment.month - 1]} {moment.year}" for moment in (start, last)]
        return " to ".join(dict.fromkeys(months))


@dataclass(frozen=True)
class Surroundings:
    """What a phrase may lean on. `coverage` is called only when it is needed, since it reads the data."""

    now: datetime  # in the user's zone
    previous: Interval | None = None  # the thread's last range
    coverage: Callable[[], Interval | None] = lambda: None
    siblings: Sequence[Phrase] = ()  # every range in the request

    @property
    def zone(self) -> tzinfo:
        return self.now.tzinfo or UTC


def resolve_range(text: str, around: Surroundings, reply: str = "", *, points_back: bool = False) -> Interval:
    """The one range that a text names; the whole recording if it names none. Raises `Unclear` rather than guess.

    A `reply` to that question stands in for the text, or completes it if it is only a year.
    """
    if points_back and not reply:
        if not around.previous:
            raise Unclear("Which range shall I compare it with?")
        return _in_zone(around.previous, around.zone)
    phrases = find_phrases(reply or text, around.now.date())
    if reply and not phrases:
        raise Unclear(f"I found no dates in “{reply}”. Which range do you mean?")
    if reply and re.fullmatch(r"\d{4}", phrases[0].text) and not re.search(r"\d{4}", text):
        around, phrases = replace(around, siblings=phrases), find_phrases(text, around.now.date())
    if len(phrases) > 1:
        raise Unclear("Which of these ranges do you mean?", [phrase.text for phrase in phrases])
    if not phrases:
        return Interval()
    for earlier, later in pairwise(() if reply else around.siblings):  # "July 2012 and 2013"
        month = earlier.first.month if earlier.kind == "point" and earlier.first and earlier.first.year else None
        if month and later.text == text and text.isdigit() and later.start - earlier.end <= len(" versus "):
            same = re.sub(r"\d{4}", text, earlier.text)
            raise Unclear(f"Do you mean {same}, or all of {text}?", [same, f"all of {text}"])
    try:
        found = _resolve(phrases[0], around)
    except (ValueError, OverflowError):
        raise Unclear(f"“{phrases[0].text}” is not in the calendar. Which dates do you mean?") from None
    if found.start and found.end and found.start.timestamp() >= found.end.timestamp():
        raise Unclear(f"“{phrases[0].text}” does not end after it starts. Which range do you mean?")
    return _in_zone(found, around.zone)


def _in_zone(interval: Interval, zone: tzinfo) -> Interval:
    start, end = (moment and moment.astimezone(UTC).astimezone(zone) for moment in (interval.start, interval.end))
    return Interval(start, end, interval.relative)


def _resolve(phrase: Phrase, around: Surroundings) -> Interval:
    kind, count, unit, now = phrase.kind, phrase.count, phrase.unit, around.now.replace(microsecond=0)
    if kind == "whole":
        return Interval()
    if kind == "recent":
        length = (count * 24, "hour") if (count, unit) == (1, "day") else (count, unit)
        return Interval(_add(now, -length[0], length[1]), now, relative=True)
    if kind == "ago":
        day = _add(now, -count, unit)
        if unit == "day":
            return replace(_stretch(Point(day.year, day.month, day.day), around.zone), relative=True)
        raise Unclear(f"Which range do you mean by “{phrase.text}”?", [f"the last {count:g} {unit}s", f"{day.date()}"])
    if kind == "shift":
        start, end = _anchor(phrase, around)
        count = phrase.first.year - start.year if phrase.first and phrase.first.year else count
        return Interval(_add(start, count, unit), _add(end, count, unit))
    if phrase.first:
        return _dated(phrase, around)
    if kind in ("head", "tail"):
        covered = around.coverage()
        if not covered or not covered.start or not covered.end:
            raise Unclear(f"There is no data by which to place “{phrase.text}”. Which dates do you mean?")
        return replace(_placed(phrase, covered.start, covered.end), relative=True)
    start, end = _anchor(phrase, around)
    beside = _placed(phrase, start, end)
    if count == 1 and _add(start, 1, unit) > end:  # "the year before" May 2013 is seldom twelve months
        step = -1 if kind == "preceding" else 1
        shifted = Interval(_add(start, step, unit), _add(end, step, unit))
        if unit == "year":
            return shifted
        raise Unclear(f"Which do you mean by “{phrase.text}”?", [beside.label, shifted.label])
    return beside


def _anchor(phrase: Phrase, around: Surroundings) -> tuple[datetime, datetime]:
    """The range that "the week before" is before: the request's other range, or else the thread's last."""
    others = [other for other in around.siblings if other.text != phrase.text and other.kind != "shift"]
    others = [other for other in others if other.first or other.kind not in ("preceding", "following")]
    anchor = _resolve(others[0], replace(around, siblings=())) if others else around.previous
    if not anchor or not anchor.start or not anchor.end:
        raise Unclear(f"There is no earlier range by which to place “{phrase.text}”. Which dates do you mean?")
    return anchor.start.astimezone(around.zone), anchor.end.astimezone(around.zone)


def _placed(phrase: Phrase, start: datetime, end: datetime) -> Interval:
    edge = start if phrase.kind in ("head", "preceding") else end
    if phrase.kind in ("head", "following"):
        return Interval(edge, _add(edge, phrase.count, phrase.unit))
    return Interval(_add(edge, -phrase.count, phrase.unit), edge)


def _add(moment: datetime, count: float, unit: str) -> datetime:
    """Hours pass in real time; days and months follow the calendar, whatever the clocks do."""
    if unit in MONTHS_IN:
        if count * MONTHS_IN[unit] % 1:
            raise ValueError("part of a month")
        year, month = divmod(moment.year * 12 + moment.month - 1 + int(count * MONTHS_IN[unit]), 12)
        return moment.replace(year, month + 1, min(moment.day, calendar.monthrange(year, month + 1)[1]))
    length = timedelta(seconds=count * _SECONDS_IN[unit])
    return moment + length if unit in ("day", "week") else (moment.astimezone(UTC) + length).astimezone(moment.tzinfo)


def _dated(phrase: Phrase, around: Surroundings) -> Interval:
    """Complete the phrase's points, by trying each reading and keeping the one that the surroundings single out."""
    assert phrase.first
    points = [point for point in (phrase.first, phrase.second) if point]
    if any(point.clock is not None and point.unit != "day" for point in points):
        raise Unclear(
            f"I can take hours of one day, but not of every day as in “{phrase.text}”. Which range do you mean?"
        )
    if season := next((point for point in points if point.season), None):
        raise _which_months(season)
    if phrase.first.edge and phrase.kind == "point":
        raise Unclear(f"Which days do you mean by “{phrase.text}”?")
    given = Point()
    if not any(point.month or point.year for point in points):
        given = _date_at_hand(phrase, around)
    elif not any(point.year for point in points):
        return _with_some_year(phrase, around)
    readings = [_read(phrase, given, around.zone, swap=swap) for swap in (False, True)[: _readings(points)]]
    readings = [reading for reading in readings if reading]
    if len(readings) > 1:
        covered = around.coverage() or Interval()
        readings = [reading for reading in readings if reading and reading.overlaps(covered)] or readings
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
    raise Unclear(f"{'On which day' if needs_day else 'In which month'} is “{phrase.text}”?")


def _with_some_year(phrase: Phrase, around: Surroundings) -> Interval:
    covered = around.coverage()
    first, last = (covered.start, covered.end) if covered else (None, None)
    # "Before May" overlaps the data in many years; May itself does not.
    ends = [point and replace(point, weekday=None) for point in (phrase.first, phrase.second)]
    probe = replace(phrase, kind="point", first=ends[0], second=ends[1])
    in_data = [
        year
        for year in (range(first.year - 1, last.year + 1) if first and last else ())
        if covered and (found := _read(probe, Point(year), around.zone)) and found.overlaps(covered)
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
        readings = (_read(replace(probe, kind=phrase.kind), Point(year), around.zone) for year in in_data[-12:])
        raise Unclear(f"“{phrase.text}” of which year?", [reading.label for reading in readings if reading])
    if found := _read(phrase, Point(year), around.zone):
        return found
    raise ValueError("no such date")


def _read(phrase: Phrase, given: Point, zone: tzinfo, swap: bool = False) -> Interval | None:
    """One reading of a phrase, with `given` for what it leaves out. None if there is no such date."""
    assert phrase.first
    first, second = (
        replace(point, month=point.day, day=point.month) if point and swap and point.swappable else point
        for point in (phrase.first, phrase.second)
    )
    assert first
    try:
        if second:
            found = _between(first, second, given, zone)
            return found if not first.swappable or (found.start and found.end and found.start < found.end) else None
        point = _filled(first, given)
        own = _stretch(point, zone)
    except ValueError:
        return None
    assert own.start and own.end
    closing = _closing(point, own)
    day = _stretch(replace(point, clock=None), zone) if phrase.unit == "day" else Interval()  # "on 3 May after 9:00"
    match phrase.kind:
        case "point":
            found = own
        case "since":
            found = Interval(own.end if point.edge == "end" else own.start, day.end)
        case "after":
            found = Interval(closing, day.end)
        case "before":
            found = Interval(day.start, own.end if point.edge == "end" else own.start)
        case "until":
            found = Interval(day.start, closing)
        case _:
            found = _placed(phrase, own.start, closing)
    return replace(found, relative=point.relative)


def _closing(point: Point, own: Interval) -> datetime:
    """A named day or month is included whole; a clock time ends a range."""
    assert own.start and own.end
    return own.start if point.clock is not None or point.edge == "start" else own.end


def _filled(point: Point, *donors: Point) -> Point:
    for donor in donors:
        day = point.day or (donor.day if not point.dated else None)
        month = point.month or (donor.month if point.unit == "day" else None)
        point = replace(point, year=point.year or donor.year, month=month, day=day, zone=point.zone or donor.zone)
        point = replace(point, relative=point.relative or (donor.relative and point.year == donor.year))
    return point


def _between(first: Point, second: Point, given: Point, zone: tzinfo) -> Interval:
    noon = timedelta(hours=12)
    if (opens := first.clock) is not None and (closes := second.clock) is not None:
        if not first.meridiem and second.meridiem == "p" and opens + noon < closes:  # "2 to 4pm"
            first = replace(first, clock=opens + noon)
        elif first.meridiem != "24" and not second.meridiem and closes < opens < closes + noon:  # "9:00 to 5:00"
            second = replace(second, clock=closes + noon) if not (first.dated and second.dated) else second
    low, high = _filled(first, second, given), _filled(second, first, given)

    def ends() -> tuple[datetime, datetime]:
        own = _stretch(low, zone)
        assert own.start and own.end
        return own.end if low.edge == "end" else own.start, _closing(high, _stretch(high, zone))

    start, end = ends()
    if end <= start and low.year and high.year:
        if first.clock is not None and not (first.dated and second.dated):  # overnight
            end = _add(end, 1, "day")
        elif low.month != high.month and not (first.year and second.year):  # over New Year
            low, high = (
                (replace(low, year=low.year - 1), high) if second.year else (low, replace(high, year=high.year + 1))
            )
            start, end = ends()
    return Interval(start, end, low.relative or high.relative)


def _stretch(point: Point, zone: tzinfo) -> Interval:
    """All of a complete point: its day, month or year, or the minute of its clock time."""
    zone = _named_zone(point.zone) or zone
    if point.month == 0 or point.day == 0:
        raise ValueError("no such date")
    start = datetime(point.year or 0, point.month or 1, point.day or 1, tzinfo=zone)
    if point.weekday not in (None, start.weekday()):
        raise Unclear(f"{start.date()} was a {WEEKDAYS[start.weekday()]}. Which day do you mean?", [f"{start.date()}"])
    if point.clock is None:
        return Interval(start, _add(start, 1, point.unit))
    start += point.clock
    if start.utcoffset() != start.replace(fold=1).utcoffset():
        raise Unclear(
            f"The clocks in {zone} changed at {start:%Y-%m-%d %H:%M}, so that time came twice or not at all. "
            f"Which range do you mean? Give the time with its offset, as in {start:%Y-%m-%d %H:%M %z}."
        )
    return Interval(start, _add(start, 1, "second" if start.second else "minute"))


def _named_zone(name: str) -> tzinfo | None:
    if offset := re.search(r"([-+])(\d\d?):?(\d\d)?$", name):
        return timezone(int(f"{offset[1]}1") * timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0)))
    return UTC if name else None
