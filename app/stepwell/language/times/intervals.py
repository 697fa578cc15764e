"""Calendar arithmetic: the interval that a phrase covers once its dates are complete."""

import calendar
import re
from dataclasses import dataclass, replace
from datetime import UTC, datetime, time, timedelta, timezone, tzinfo

from stepwell.errors import Unclear
from stepwell.language.times.instants import SECOND, from_micros, show_time
from stepwell.language.times.phrases import Phrase
from stepwell.language.times.points import MONTHS, MONTHS_IN, WEEKDAYS, Point

_SECONDS_IN = {"second": 1, "minute": 60, "hour": 3600, "day": 86400, "week": 7 * 86400}


@dataclass(frozen=True)
class Interval:
    """From `start` up to, but not including, `end`. None leaves that side open."""

    start: datetime | None = None
    end: datetime | None = None
    relative: bool = False  # to the present, or to the end of the data

    @classmethod
    def between(cls, start: int, end: int, zone: tzinfo) -> "Interval":
        """From two instants, in microseconds."""
        return cls(from_micros(start, zone), from_micros(end, zone))

    @classmethod
    def covering(cls, start: int, end: int, zone: tzinfo) -> "Interval":
        """The same, widened to whole seconds."""
        return cls.between(start - start % SECOND, end + -end % SECOND, zone)

    def overlaps(self, other: "Interval") -> bool:
        too_early = self.end and other.start and self.end <= other.start
        return not (too_early or (self.start and other.end and self.start >= other.end))

    def __and__(self, other: "Interval") -> "Interval":
        """The time that two overlapping intervals have in common."""
        starts, ends = filter(None, [self.start, other.start]), filter(None, [self.end, other.end])
        return Interval(max(starts, default=None), min(ends, default=None))

    def holds(self, other: "Interval") -> bool:
        starts_in = not self.start or bool(other.start and other.start >= self.start)
        return starts_in and (not self.end or bool(other.end and other.end <= self.end))

    @property
    def phrase(self) -> str:
        """Words that stand for just this interval on any day."""
        return self.label.removeprefix("the time ")

    @property
    def label(self) -> str:
        """The shortest exact wording: "May 2011", "2011-05-03 to 2011-05-07", "since 2011-05-03 09:00"."""
        start, end = self.start, self.end
        if not start or not end:
            edge = show_time(start or end).removesuffix(" 00:00") if start or end else ""  # type: ignore[arg-type]
            return f"the time {'since' if start else 'before'} {edge}" if edge else "the whole recording"
        if start.time() != time.min or end.time() != time.min:
            return f"{show_time(start)} to {show_time(end)}"
        last = end - timedelta(days=1)
        if start.day != 1 or end.day != 1:
            return f"{start.date()}" + (f" to {last.date()}" if last != start else "")
        if start.month == end.month == 1:
            return f"{start.year}" + (f" to {last.year}" if last.year != start.year else "")
        months = [f"{MONTHS[moment.month - 1]} {moment.year}" for moment in (start, last)]
        return " to ".join(dict.fromkeys(months))


def placed(phrase: Phrase, start: datetime, end: datetime) -> Interval:
    edge = start if phrase.kind in ("head", "preceding") else end
    if phrase.kind in ("head", "following"):
        return Interval(edge, add(edge, phrase.count, phrase.unit))
    return Interval(add(edge, -phrase.count, phrase.unit), edge)


def add(moment: datetime, count: float, unit: str) -> datetime:
    """Hours pass in real time; days and months follow the calendar, whatever the clocks do."""
    if unit in MONTHS_IN:
        if count * MONTHS_IN[unit] % 1:
            raise ValueError("part of a month")
        year, month = divmod(moment.year * 12 + moment.month - 1 + int(count * MONTHS_IN[unit]), 12)
        return moment.replace(year, month + 1, min(moment.day, calendar.monthrange(year, month + 1)[1]))
    length = timedelta(seconds=count * _SECONDS_IN[unit])
    return moment + length if unit in ("day", "week") else (moment.astimezone(UTC) + length).astimezone(moment.tzinfo)


def reading_of(phrase: Phrase, given: Point, zone: tzinfo, swap: bool = False) -> Interval | None:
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
        own = stretch(point, zone)
    except ValueError:
        return None
    assert own.start and own.end
    closing = _closing(point, own)
    # An open range that names its day, such as "on 3 May after 9:00", stays within that day.
    day = stretch(replace(point, clock=None), zone) if phrase.unit == "day" else Interval()
    match phrase.kind:
        case "point":
            found = own
        case "since":
            found = Interval(own.end if point.edge == "end" else own.start, day.end)
        case "after":
            found = Interval(closing, day.end)
        case "before":
            found = Interval(day.start, own.end if point.edge == "end" else own.start)
        case "remainder":
            found = Interval(add(own.start, phrase.count, phrase.unit), own.end)
        case "until":
            found = Interval(day.start, closing)
        case _:
            found = placed(phrase, own.start, closing)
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
    if (opens := first.clock) is not None and (closes := second.clock) is not None and not second.next_day:
        if not first.meridiem and second.meridiem == "p" and opens + noon < closes:
            # In "2 to 4pm", the one "pm" serves both ends.
            first = replace(first, clock=opens + noon)
        elif first.meridiem != "24" and not second.meridiem and closes < opens < closes + noon:
            # An end before the start, as in "9:00 to 5:00", is in the afternoon.
            second = replace(second, clock=closes + noon) if not (first.dated and second.dated) else second
    low, high = _filled(first, second, given), _filled(second, first, given)

    def ends() -> tuple[datetime, datetime]:
        own = stretch(low, zone)
        assert own.start and own.end
        return own.end if low.edge == "end" else own.start, _closing(high, stretch(high, zone))

    start, end = ends()
    if second.next_day:
        end = add(end, 1, "day")
    elif end <= start and low.year and high.year:
        if first.clock is not None and not (first.dated and second.dated):  # overnight
            end = add(end, 1, "day")
        elif low.month != high.month and not (first.year and second.year):  # over New Year
            low, high = (
                (replace(low, year=low.year - 1), high) if second.year else (low, replace(high, year=high.year + 1))
            )
            start, end = ends()
    return Interval(start, end, low.relative or high.relative)


def stretch(point: Point, zone: tzinfo) -> Interval:
    """All of a complete point: its day, month or year, or the minute of its clock time."""
    zone = _named_zone(point.zone) or zone
    if point.month == 0 or point.day == 0:
        raise ValueError("no such date")
    start = datetime(point.year or 0, point.month or 1, point.day or 1, tzinfo=zone)
    if point.week:
        start = datetime.fromisocalendar(start.year, point.week, 1).replace(tzinfo=zone)
    if point.weekday not in (None, start.weekday()):
        raise Unclear(f"{start.date()} was a {WEEKDAYS[start.weekday()]}. Which day do you mean?", [f"{start.date()}"])
    if point.clock is None:
        return Interval(start, add(start, 1, point.unit))
    start += point.clock
    if start.utcoffset() != start.replace(fold=1).utcoffset():
        raise Unclear(
            f"The clocks in {zone} changed at {start:%Y-%m-%d %H:%M}, so that time came twice or not at all. "
            f"Which range do you mean? Give the time with its offset, as in {start:%Y-%m-%d %H:%M %z}."
        )
    return Interval(start, add(start, 1, "second" if start.second else "minute"))


def _named_zone(name: str) -> tzinfo | None:
    if offset := re.search(r"([-+])(\d\d?):?(\d\d)?$", name):
        return timezone(int(f"{offset[1]}1") * timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0)))
    return UTC if name else None
