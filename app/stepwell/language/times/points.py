"""The grammar of one named stretch of time: a year, a quarter, a month, a day, or a clock time."""

import re
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import cache

MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905
WEEKDAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday".split()  # noqa: SIM905
SHORT_MONTH = "jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec"
MONTHS_IN = {"month": 1, "quarter": 3, "half": 6, "year": 12}
_ORDINALS = {"first": 1, "second": 2, "third": 3, "fourth": 4, "1st": 1, "2nd": 2, "3rd": 3, "4th": 4}
_HOLIDAYS = {
    ("christmas", "eve"): (12, 24),
    ("christmas", "day"): (12, 25),
    ("new", "eve"): (12, 31),
    ("new", "day"): (1, 1),
}

_MONTH = rf"(?P<name>{'|'.join(MONTHS)}|(?:{SHORT_MONTH})\b\.?)"
_NOT_MODAL = r"(?:(?<=\b(?:in|of) )|(?<=\bfor )|(?!may (?:i|we|you|it|be|have|not|also|ask|want|need|well)\b))"
_YEAR = r"(?P<year>(?:1[7-9]|2[0-2])\d\d|['’]\d\d)(?![.,:]\d)"
_OF_YEAR = rf"(?:(?:,? |-| of | in |,){_YEAR}|,? (?:of )?(?P<which>this|last) year)?"
_DAY = r"(?P<day>3[01]|[12]\d|0?[1-9])(?:st|nd|rd|th)?(?![:.]\d| ?[ap]\.?m\b)"
_WEEKDAY = f"(?P<weekday>{'|'.join(WEEKDAYS)})"
_DATES = [
    r"(?P<year>\d{4})(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)",
    r"(?P<a>\d\d?)(?P<mark>[-/.])(?P<b>\d\d?)(?P=mark)(?P<year>\d{4}|\d\d)",
    rf"{_YEAR}[-/](?P<month>0\d|1[012])",
    rf"(?P<month>0?\d|1[012])/{_YEAR}",
    r"(?=1[3-9]/|[23]\d/|\d\d?/(?:1[3-9]|[23]\d))(?P<a>\d\d?)(?P<mark>/)(?P<b>\d\d?)(?![/.]\d)",
    rf"{_DAY}(?: of | |-|\. ){_MONTH}{_OF_YEAR}",
    rf"{_MONTH} (?:the )?{_DAY}{_OF_YEAR}",
    rf"{_NOT_MODAL}(?:month of )?{_MONTH}{_OF_YEAR}",
    rf"{_YEAR}[- ]?q(?P<quarter>[1-4])",
    rf"(?:q|quarter )(?P<quarter>[1-4]){_OF_YEAR}",
    rf"h(?P<half>[12]){_OF_YEAR}",
    rf"(?P<quarter>{'|'.join(_ORDINALS)}) quarter{_OF_YEAR}",
    rf"(?P<quarter>last|final) quarter(?= (?:of |in )?\d{{4}}){_OF_YEAR}",
    rf"(?P<half>first|second|1st|2nd) half(?= (?:of )?(?:\d{{4}}|(?:this|last) year)){_OF_YEAR}",
    rf"(?:(?:this|last) )?(?P<season>spring|summer|autumn|winter|fall(?= (?:of )?\d{{4}})){_OF_YEAR}",
    rf"(?:calendar |iso )?week (?P<week>[0-5]?\d){_OF_YEAR}",
    rf"(?:(?:calendar )?year (?:of )?)?{_YEAR}",
    rf"(?P<holiday>christmas (?:day|eve)|new year['’]?s (?:day|eve)){_OF_YEAR}",
    r"(?P<day>3[01]|[12]\d|[1-9])(?:st|nd|rd|th)(?![- ]+(?:and \w+ )?(?:percentile|quartile|highest|lowest)"
    r"|(?:,? (?:and )?\d+(?:st|nd|rd|th)){1,8}[- ]+(?:percentile|quartile))",
]
_CLOCK = (
    r"(?:(?P<word>noon|midday|midnight)|(?P<hour>\d\d?)(?::(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d(?:\.\d{1,6})?))?"
    r"|(?:\.(?P<dotted>[0-5]\d))?(?= ?(?:[ap]\.?m\b|o'clock)))(?: ?(?P<meridiem>[ap])\.?m\b\.?| o'clock)?)"
)
ZONE = (
    r"(?P<zone>(?<=\d)z|(?<=:\d\d) ?\+\d\d:?\d\d|(?<=:\d\d:\d\d)-\d\d:\d\d(?!:)| -\d{4}| \(?(?:utc"
    r"|gmt)(?:[-+]\d\d?(?::\d\d)?)?\)?)"
)


class Scanner:
    """A place in a text. `take` moves past a pattern if it comes next, and ends at the edge of a word."""

    def __init__(self, text: str, at: int = 0) -> None:
        self.text, self.at = text, at

    def take(self, pattern: str) -> re.Match[str] | None:
        if match := _compiled(pattern).match(self.text, self.at):
            self.at = match.end()
        return match


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    edge = r"(?:(?<!\w)|(?!\w)|(?<=\d)(?=t\d|z\b)|(?<=\dt))"
    return re.compile(rf"(?:{pattern}){edge}", re.I)


@dataclass(frozen=True)
class Point:
    """What the words give; the rest comes from a neighbour, the thread or the data."""

    year: int | None = None
    month: int | None = None
    day: int | None = None
    unit: str = "day"  # how long it lasts, unless it has a clock time
    clock: timedelta | None = None
    meridiem: str = ""  # "a", "p", or "24" where the hour is beyond doubt
    zone: str = ""
    edge: str = ""  # "start" or "end", in "the end of June"
    weekday: int | None = None
    relative: bool = False  # to today
    swappable: bool = False  # 03/04/2011
    season: str = ""
    week: int = 0  # by ISO 8601
    next_day: bool = False  # The words put it on the following day, as in "to 6:00 the next morning".

    @property
    def dated(self) -> bool:
        return bool(self.year or self.month or self.day or self.season or self.week)


def read_point(scanner: Scanner, today: date) -> Point | None:
    """A date, a clock time, or both in either order."""
    start = scanner.at
    edge = scanner.take(r"(?:the )?(?:(start|beginning)|end) of ")
    if clock := _clock(scanner):
        after = scanner.at
        scanner.take(r",? (?:on |of |in |during )?")
        if not (day := _date(scanner, today)) or day.unit != "day":  # "9:00 in May" is of every day
            scanner.at, day = after, None
        point = _joined(day or Point(), clock)
    elif day := _date(scanner, today):
        after = scanner.at
        if day.unit == "day" and scanner.take(r"t|,? (?:at )?") and (clock := _clock(scanner)):
            point = _joined(day, clock)
        else:
            scanner.at, point = after, day
    else:
        scanner.at = start
        return None
    if zone := scanner.take(ZONE):
        point = replace(point, zone=zone["zone"].strip(" ()").upper())
    return replace(point, edge="start" if edge[1] else "end") if edge else point


def _joined(day: Point, clock: Point) -> Point:
    return replace(day, clock=clock.clock, meridiem=clock.meridiem, zone=clock.zone)


def _clock(scanner: Scanner) -> Point | None:
    start = scanner.at
    if not (match := scanner.take(_CLOCK)):
        return None
    if match["word"]:
        hour, meridiem = 0 if match["word"].lower() == "midnight" else 12, "24"
    else:
        hour, meridiem = int(match["hour"]), (match["meridiem"] or "").lower()
        if hour > (12 if meridiem else 24):
            scanner.at = start
            return None
        if meridiem:
            hour = hour % 12 + 12 * (meridiem == "p")
        elif hour > 12 or match["hour"].startswith("0"):
            meridiem = "24"
    clock = timedelta(
        hours=hour, minutes=int(match["minute"] or match["dotted"] or 0), seconds=float(match["second"] or 0)
    )
    zone = scanner.take(ZONE)
    return Point(clock=clock, meridiem=meridiem, zone=zone["zone"].strip(" ()").upper() if zone else "")


def _date(scanner: Scanner, today: date) -> Point | None:
    start = scanner.at
    if point := _relative(scanner, today):
        return point
    weekday = scanner.take(rf"(?P<when>last |this )?{_WEEKDAY}")
    number = WEEKDAYS.index(weekday["weekday"].capitalize()) if weekday else None
    after_weekday = scanner.at
    scanner.take(r",? (?:the )?" if weekday else "the ")
    for pattern in _DATES:
        if match := scanner.take(pattern):
            return replace(_named(match.groupdict(), today), weekday=number)
    if weekday and number is not None:
        scanner.at = after_weekday
        back = (today.weekday() - number) % 7
        return _on(today - timedelta(back or 7 * (weekday[0].lower().startswith("last"))))
    scanner.at = start
    return None


def _relative(scanner: Scanner, today: date) -> Point | None:
    if match := scanner.take(r"(today)|(yesterday)|((?:the )?day before yesterday)"):
        return _on(today - timedelta((match.lastindex or 1) - 1))
    if match := scanner.take(r"(this|(?:the )?current|last) (week|month|quarter|year)(?! of\b)"):
        back, unit = match[1].lower() == "last", match[2].lower()
        if unit == "week":
            return _on(today - timedelta(today.weekday() + 7 * back), "week")
        size = MONTHS_IN[unit]
        year, month = divmod(((today.year * 12 + today.month - 1) // size - back) * size, 12)
        return Point(year, month + 1 if unit != "year" else None, unit=unit, relative=True)
    if match := scanner.take(rf"(?P<which>last|this) {_MONTH}(?!,? \d)"):
        month = month_number(match["name"])
        back = match["which"].lower() == "last" and month >= today.month
        return Point(today.year - back, month, unit="month", relative=True)
    return None


def _on(day: date, unit: str = "day") -> Point:
    return Point(day.year, day.month, day.day, unit, relative=True)


def month_number(name: str) -> int:
    return [month[:3].lower() for month in MONTHS].index(name[:3].lower()) + 1


def _named(found: dict[str, str | None], today: date) -> Point:
    words = {name: text.lower() for name, text in found.items() if text}
    year = int(words["year"].lstrip("'’")) if "year" in words else None
    if year is not None and year < 100:
        year += 2000 if year < 70 else 1900
    if "which" in words:
        year = today.year - (words["which"] == "last")
    point = Point(year, relative="which" in words)
    if "a" in words:
        day, month = int(words["a"]), int(words["b"])
        day, month = (month, day) if month > 12 else (day, month)
        return replace(point, month=month, day=day, swappable=words["mark"] != "." and month != day <= 12)
    for unit in ("quarter", "half"):
        if text := words.get(unit):
            number = int(text) if text.isdigit() else _ORDINALS.get(text, 4)
            return replace(point, month=(number - 1) * MONTHS_IN[unit] + 1, unit=unit)
    if "week" in words:
        return replace(point, month=1, week=int(words["week"]), unit="week")
    if "holiday" in words:
        month, day = _HOLIDAYS[words["holiday"].split()[0], words["holiday"].split()[-1]]
        return replace(point, month=month, day=day)
    if "season" in words:
        return replace(point, season=words["season"], unit="quarter")
    if "name" in words or "month" in words:
        point = replace(point, month=month_number(words["name"]) if "name" in words else int(words["month"]))
    if "day" in words:
        return replace(point, day=int(words["day"]))
    return replace(point, unit="year" if point.month is None else "month")
