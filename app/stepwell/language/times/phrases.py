"""The grammar of a range of time, and where a request has one."""

import re
from dataclasses import dataclass, replace
from datetime import date, timedelta

from stepwell.language.times.points import MONTHS, WEEKDAYS, Point, Scanner, read_point
from stepwell.language.tokens import NUMBER_WORDS
from stepwell.language.units import quantity_of

_COUNT = rf"(?P<count>\d{{1,6}}(?:\.\d+)?|an?|{'|'.join(NUMBER_WORDS)})"
_UNIT = r"(?P<unit>sec(?:ond)?|min(?:ute)?|hour|hr|day|week|fortnight|month|quarter|year|(?<=[\d ])[hd](?!s))s?"
_LENGTH = rf"(?:{_COUNT}[- ]?)?{_UNIT}"
_UNITS = {"sec": "second", "min": "minute", "h": "hour", "hr": "hour", "d": "day"}
_DATA = r"(?:the |my |our )?(?:available |recorded )?(?:data ?set|data|recordings?|record|file|log|series|history)"
_TO = r" (?:up )?(?:to|until|till|through|thru)(?: and including)? | ?(?:[-–—]|\.\.) ?|/(?=\d{4}-)"
_NEXT_DAY = r" (?:on )?(?:the )?(?:next|following) (?:day|morning)"
_WHOLE = (
    rf"(?:the )?(?:whole|entire|full|complete) (?:time )?(?:{_DATA}|period|range|span|time)"
    rf"|all (?:of )?{_DATA}|all[- ]time|ever|on record|overall|all (?:the )?(?:available )?(?:years|months|dates)"
    r"|(?:the )?(?:whole|entire) (?:thing|lot|table|archive)|everything(?: (?:we|you) have| on file)?|all of it"
)
_SAME = (
    r"(?:that|this|th[eo]se|(?:(?:that|this|th[eo]se|the) )?same) (?:(?:time|date|two) )?(?:period|window"
    r"|range|span|interval"
    r"|stretch|shift|dates|days|weeks|months|years|hours|times|time ?frame)|(?:(?<=in )|(?<=ng ))that time"
    r"|(?<=over )that time"
    r"|(?:the )?same (?P<unit>day|week|month|quarter|year)"
)
_MORE_DAYS = r"(?:, \d\d?(?:st|nd|rd|th)?)*,? (?:and|&) (?:the )?\d\d?(?:st|nd|rd|th)?(?=\W*$|,? \d{4})"
_ANY_MONTH = "|".join(month[:3] for month in MONTHS)
_PART_OF_DAY = r"(?:(?!the |per |by |each )(?P<shift>[a-z]+) shift|(?P<part>night|morning|afternoon|evening))"
_CAN_START = re.compile(
    r"(?<![\w.:/-])(?:\d|[qh]\d|(?:the|from|between|since|after|before|until|till|up|prior|starting|last|past"
    r"|previous|prior"
    r"|next|following|preceding|this|current|same|first|second|third|fourth|final|latest|most|today|yesterday|day"
    r"|week|month"
    r"|year|quarter|hour|calendar|noon|midday|midnight|start|beginning|end|whole|entire|full|complete|all|ever|on"
    r"|overall"
    r"|night|morning|afternoon|evening|weekend|iso|a|[a-z]+(?= shift)"
    r"|that|rest|those|these|everything|at|christmas|new|ytd|an|spring|summer|autumn|fall|winter|sept"
    rf"|{'|'.join([*MONTHS, *(m[:3] for m in MONTHS), *WEEKDAYS, *NUMBER_WORDS])})\b)",
    re.I,
)
_CLOCK = re.compile(r"\d\d?(?:(?::\d\d)? ?[ap]m|:\d\d)\b|noon|midnight", re.I)
_BEFORE_A_LEVEL = re.compile(r"(above|below|under|than|exceed\w*|least|most|reach\w*|hit|beyond|[<>=≥≤]) *$", re.I)
_ASKS_ABOUT_A_LEVEL = re.compile(
    r"how (long|many|often|much time)|\b(time|hours|days|samples|readings|when|while)\b", re.I
)


@dataclass(frozen=True)
class Phrase:
    """A range as worded. `first` and `second` are its points; `count` and `unit` its length, if it states one."""

    kind: str
    first: Point | None = None
    second: Point | None = None
    count: float = 1
    unit: str = ""
    maybe_one_day: bool = False  # An open range such as "after 6pm on 3 May" may end with that day.
    start: int = 0
    end: int = 0
    text: str = ""

    @property
    def is_hours(self) -> bool:
        """Whether it has clock times and no date, as "from 9:00 to 17:00" has."""
        points = [point for point in (self.first, self.second) if point]
        return bool(points) and all(point.clock is not None and not point.dated for point in points)


def find_phrases(text: str, today: date | None = None) -> list[Phrase]:
    """Every range in a text."""
    today = today or date.today()
    phrases: list[Phrase] = []
    for word in _CAN_START.finditer(text):
        if phrases and word.start() < phrases[-1].end:
            continue
        scanner = Scanner(text, word.start())
        if (phrase := _phrase(scanner, today)) and not _is_a_level(phrase, text, word.start(), scanner.at):
            end = len(text[: scanner.at].rstrip())
            phrases.append(replace(phrase, start=word.start(), end=end, text=text[word.start() : end]))
    return [phrase for phrase in phrases if phrase.text.lower() not in ("ever", "overall")] or phrases


def _is_a_level(phrase: Phrase, text: str, start: int, end: int) -> bool:
    """Whether what looks like a year is a threshold: "above 2000", "between 1800 and 2000 kW"."""
    if not re.fullmatch(r"(between |from )?\d{4}(( and | to |-)\d{4})?", text[start:end], re.I):
        return False
    before = text[max(start - 200, 0) : start]
    if re.search(r"\b\d{4}\b.* than $", before) and not _ASKS_ABOUT_A_LEVEL.search(before):
        return False  # What is compared with a year is a year too: "was 2014 wetter than 2013".
    if _BEFORE_A_LEVEL.search(before) or re.search(r"between [-\d.,]+ ?\S* and $", before, re.I):
        return True
    after = re.match(r"(?: and [\d.,]+)? ?([^\s,.?]+)", text[end : end + 40])
    if after and quantity_of(after[1]) not in ("", "time"):
        return True
    other_level = re.search(r"above|below|under|than|exceed|[<>]", before + text[end : end + 200], re.I)
    return bool(re.search(r"\bover $", before, re.I) and _ASKS_ABOUT_A_LEVEL.search(before) and not other_level)


def _phrase(scanner: Scanner, today: date) -> Phrase | None:
    start = scanner.at
    for rule in _RULES:
        if phrase := rule(scanner, today):
            return phrase
        scanner.at = start
    return None


def _measured(kind: str, match: re.Match[str], first: Point | None = None) -> Phrase:
    word, unit = (match["count"] or "a").lower(), match["unit"].lower()
    count = float(word) if word[0].isdigit() else NUMBER_WORDS.get(word, 1)
    count, unit = (2 * count, "week") if unit == "fortnight" else (count, _UNITS.get(unit, unit))
    return Phrase(kind, first, count=count, unit=unit)


def _whole(scanner: Scanner, today: date) -> Phrase | None:
    if scanner.take(_WHOLE):
        return Phrase("whole")
    match = scanner.take(rf"(?:all(?: the)?|the(?: whole| entire| full)?) {_LENGTH}(?: of {_DATA})?(?=\W*$|,)")
    return _measured("all", match) if match and match["count"] and match["unit"].lower() in ("month", "year") else None


def _same(scanner: Scanner, today: date) -> Phrase | None:
    """The range that was named before, or the time on one side of it."""
    if match := scanner.take(r"(?:(since|after)|before|until|up to|prior to) (?:then|that(?: date| point)?)(?=\W*$|,)"):
        return Phrase("later" if match[1] else "earlier")
    if match := scanner.take(
        r"(?:the )?(?:(first|1st)|second|2nd) half(?: of (?:the|that) (?:same )?(?:year|month))?(?! of| \d)"
    ):
        return Phrase("half", count=1 if match[1] else 2)
    if match := scanner.take(r"(?:the )?(?:rest|remainder) of (?:the|that) (day|month|year)"):
        return Phrase("rest", unit=match[1].lower())
    match = scanner.take(_SAME)
    return Phrase("same", unit=(match["unit"] or "").lower()) if match else None


def _enclosing(scanner: Scanner, today: date) -> Phrase | None:
    if scanner.take(r"at that (?:time|moment|instant|point)"):
        return Phrase("enclosing", unit="minute")
    match = scanner.take(
        r"(?:(?:(?:the )?(?:whole|all) of )?that (?:same |whole |entire )?|(?:the )?(?:whole|entire|full) )"
        r"(hour|day|week|month|quarter|year)(?! of| \d)"
    )
    return Phrase("enclosing", unit=match[1].lower()) if match else None


def _half_month(scanner: Scanner, today: date) -> Phrase | None:
    """The first half of a month ends with its 15th day."""
    match = scanner.take(r"(?:the )?(?:(first|1st)|second|2nd|last|latter) half of ")
    point = read_point(scanner, today) if match else None
    if not match or not point or point.unit != "month":
        return None
    return Phrase("head" if match[1] else "remainder", point, count=15, unit="day")


def _part(scanner: Scanner, today: date) -> Phrase | None:
    """Reads a part of a period or of the data, such as "the first week of May" or "the week of 2 May"."""
    if scanner.take(r"(?:the )?week (?:of|starting|beginning|commencing)(?: on)? "):
        point = read_point(scanner, today)
        return Phrase("head", point, unit="week") if point and point.day else None
    start = scanner.at
    if (match := scanner.take(rf"(?:the )?{_LENGTH} (?:starting|beginning|commencing)(?: on| from| at)? ")) and (
        point := read_point(scanner, today)
    ):
        return _measured("head", match, point) if match["count"] else None
    scanner.at = start
    match = scanner.take(rf"(?:the )?(?P<side>first|last|final|latest|most recent) {_LENGTH} (?:of|in) ")
    if not match and (match := scanner.take(rf"(?:the |its )?(?P<side>first|final) {_LENGTH}(?! (?:when|that|with))")):
        return (
            _measured("own head" if match["side"].lower() == "first" else "own tail", match)
            if match["count"] or match["unit"].lower() == "week"
            else None
        )
    if not match or match["unit"].lower() == "quarter":
        return None
    kind = "head" if match["side"].lower() == "first" else "tail"
    if scanner.take(_DATA):
        return _measured(kind, match)
    point = read_point(scanner, today)
    is_searched = not match["count"] and scanner.take(" (?:that|when|where|with|on which|above|below|over|under)")
    # A day with a condition, as in "the first day in May that …", is to be searched for, and so is no range.
    return _measured(kind, match, point) if point and not is_searched else None


def _part_of_day(scanner: Scanner, today: date) -> Phrase | None:
    """Reads a part of a day, such as "last night" or "the late shift on 3 May". `unit` is the part's name."""
    start = scanner.at
    if match := scanner.take(r"last (night)(?:['’]s)?(?: shift)?|(?:the )?(?:last|previous) (?:(\w+) )?shift(?! of)"):
        return Phrase("latest part", unit=(match[1] or match[2] or "").lower())
    if scanner.take(r"(?:this|(?:the )?current) shift"):
        return Phrase("present part", unit="")
    if match := scanner.take(rf"this {_PART_OF_DAY}"):
        return Phrase("part", Point(today.year, today.month, today.day, relative=True), unit=_part_name(match))
    if match := scanner.take(rf"(?:the )?{_PART_OF_DAY} (?:of|on) "):
        day = read_point(scanner, today)
    else:
        scanner.at, day = start, read_point(scanner, today)
        match = scanner.take(rf"(?:['’]s)?,? (?:(?:in|during|on) the |at )?{_PART_OF_DAY}(?! (?:low|high))")
    is_one_day = day and day.day and day.unit == "day" and day.clock is None
    return Phrase("part", day, unit=_part_name(match)) if match and is_one_day else None


def _part_name(match: re.Match[str]) -> str:
    return (match["shift"] or match["part"]).lower()


def _weekend(scanner: Scanner, today: date) -> Phrase | None:
    if scanner.take("last weekend(?! (?:of|in))"):
        saturday = today - timedelta(today.weekday() + 2)
        return Phrase("head", Point(saturday.year, saturday.month, saturday.day, relative=True), count=2, unit="day")
    if not scanner.take(rf"(?:the )?weekend (?:of )?(?=\d|(?:{_ANY_MONTH})\w* \d\d?\b)"):
        return None
    start = scanner.at
    if (days := _between(scanner, today)) and days.first and days.first.day:
        return days
    scanner.at = start
    day = read_point(scanner, today)
    return Phrase("weekend", day) if day and day.day else None


def _hours_of_day(scanner: Scanner, today: date) -> Phrase | None:
    """Reads a range whose day comes first and serves both ends, as in "3 May from 9:00 to 17:00"."""
    day = read_point(scanner, today)
    if not day or day.clock is not None or day.unit != "day" or not scanner.take(",? "):
        return None
    hours: Phrase | None
    if bare := scanner.take(r"from (1?\d|2[0-3]) (?:to|until) (1?\d|2[0-4])(?=\W*$)"):
        opens, closes = (Point(clock=timedelta(hours=int(hour))) for hour in bare.groups())
        hours = Phrase("between", opens, closes)
    else:
        hours = _between(scanner, today) or _open(scanner, today)
    if not hours or not hours.first or hours.first.dated or (hours.second and hours.second.dated):
        return None
    first = replace(day, clock=hours.first.clock, meridiem=hours.first.meridiem, zone=hours.first.zone or day.zone)
    return replace(hours, first=first, unit="day")


def _between(scanner: Scanner, today: date) -> Phrase | None:
    start = scanner.at
    opening = scanner.take(r"(between) |from |since ")
    link = f" and |{_TO}" if opening and opening[1] else _TO
    number = r"(?:the )?(\d\d?)(?:st|nd|rd|th)?(?![:.,]?\d)"
    first = read_point(scanner, today)
    bare = None if first else scanner.take(number)
    next_day = bare and rf" (?:and|&) (?:the )?(?={int(bare[1]) + 1}(?:st|nd|rd|th)? (?:of )?(?:{_ANY_MONTH}))"
    if not (first or bare) or not (scanner.take(link) or (next_day and scanner.take(next_day))):
        scanner.at = start
        return None
    if first and scanner.take("now|(?:the )?present|date|the end(?! of)"):
        return Phrase("since", first)
    after_link = scanner.at
    second = read_point(scanner, today)
    clock, rest = _CLOCK.match(scanner.text, after_link), Scanner(scanner.text, scanner.at)
    if clock and first and not first.dated and rest.take(_TO) and read_point(rest, today):
        scanner.at = clock.end()  # In "9:00 to 17:00, 3 May to 9 May", the date opens a range of its own.
        second = read_point(Scanner(scanner.text[: clock.end()], after_link), today)
    if bare and second and second.clock is not None:  # A bare number before a clock time is an hour.
        first = Point(clock=timedelta(hours=int(bare[1])))
    elif bare and second and second.day:  # Before a date it is a day, as in "3 to 7 May".
        first = Point(day=int(bare[1]))
    elif first and first.day and first.clock is None and not (second and second.month):
        # The end may be a bare day of the same month, as in "May 3-7, 2011".
        scanner.at = after_link
        day = scanner.take(rf"{number}(?:,? (\d{{4}}))?(?! ?[ap]\.?m\b)")
        second = Point(int(day[2]) if day[2] else None, day=int(day[1])) if day else read_point(scanner, today)
    if first and second and "day" != first.unit != second.unit and second.clock is not None:
        first = None
    if first and second:
        if second.clock is not None and not second.dated and scanner.take(_NEXT_DAY):
            second = replace(second, next_day=True)
        if second.clock is None:
            scanner.take(r",? (?:inclusive|\(inclusive\))")
        return Phrase("between", first, second)
    scanner.at = start
    return None


def _neighbour(scanner: Scanner, today: date) -> Phrase | None:
    """A range placed by another: "the week before", "the following day", "the same month a year earlier"."""
    start = scanner.at
    if scanner.take("(?:the )?day before yesterday"):
        return None
    if scanner.take(
        r"(?:the )?same (?:period|time|days?|week|months?|quarter|dates|range|window),? (?:but )?(?:in |of |for )?"
    ):
        if scanner.take("last year|(?:the )?(?:previous|prior) year|(?:the|a) year (?:before|earlier)"):
            return Phrase("shift", count=-1, unit="year")
        if scanner.take("(?:the )?(?:next|following) year|(?:the|a) year (?:after|later)"):
            return Phrase("shift", count=1, unit="year")
        year = read_point(scanner, today)
        if year and year.unit == "year":
            return Phrase("shift", year, unit="year")
    scanner.at = start
    if scanner.take(r"(?:the )?same (?:hours|times?|window|shift),? (?:but )?(?:on |for )?"):
        day = read_point(scanner, today)
        return Phrase("same hours", day) if day and day.day and day.clock is None else None
    if match := scanner.take(rf"(?:the )?(?P<side>previous|preceding|prior|next|following) {_LENGTH}"):
        return _measured("following" if match["side"].lower() in ("next", "following") else "preceding", match)
    match = scanner.take(rf"(?:the )?{_LENGTH} (?P<side>before|prior to|prior|after|following|earlier|later|ago)")
    if not match:
        return None
    side, end = match["side"].lower(), scanner.at
    if side == "ago":
        return _measured("ago", match)
    if side in ("earlier", "later"):
        phrase = _measured("shift", match)
        return replace(phrase, count=-phrase.count) if side == "earlier" else phrase
    point = read_point(scanner, today) if scanner.take(" ") else None
    if not match["count"] and ((point and not match[0].lower().startswith("the")) or match["unit"] + "s " in match[0]):
        return None  # In "per day after May" and "the days before June", the unit is no length of time.
    if not point:
        scanner.at = end
        scanner.take(" (?:that|it|then|this)")
    return _measured("following" if side in ("after", "following") else "preceding", match, point)


def _open(scanner: Scanner, today: date) -> Phrase | None:
    match = scanner.take(
        r"(?:(?P<since>since|starting(?: from| on| in| at)?|on or after)|(?P<onwards>from)|(?P<after>after)"
        r"|(?P<before>before|prior to)|(?P<until>(?:up )?(?:until|till)|up to(?: and including)?|on or before)) "
    )
    point = read_point(scanner, today) if match else None
    if not match or not point or not match.lastgroup:
        return None
    if match.lastgroup == "onwards":
        return Phrase("since", point) if scanner.take(r" (?:onwards?|forwards?|on(?! \w))") else None
    clock_first = point.clock is not None and " on " in scanner.text[match.end() : scanner.at].lower()
    return Phrase(match.lastgroup, point, maybe_one_day=clock_first and match.lastgroup in ("before", "after"))


def _single(scanner: Scanner, today: date) -> Phrase | None:
    if match := scanner.take(r"(?:the )?(year|month)[- ]to[- ]date|ytd"):
        return Phrase("since", Point(today.year, today.month if match[1] == "month" else 1, 1, relative=True))
    scanner.take(r"(?:the )?(?:whole|entire|full|all)(?: of)? ")
    point = read_point(scanner, today)
    if not point:
        return None
    if point.day and point.month and point.clock is None and scanner.take(_MORE_DAYS):
        return Phrase("listed")
    return Phrase("since" if scanner.take(" onwards?") else "point", point)


def _recent(scanner: Scanner, today: date) -> Phrase | None:
    match = scanner.take(rf"(?:the )?(?:last|past|latest|most recent) {_LENGTH}")
    if not match:
        return None
    is_searched = not match["count"] and scanner.take(rf" (?:of|in)(?= (?:\d{{4}}|{_ANY_MONTH}))")  # as in `_part`
    return None if is_searched else _measured("recent", match)


_RULES = (
    _whole,
    _enclosing,
    _half_month,
    _part,
    _part_of_day,
    _weekend,
    _hours_of_day,
    _between,
    _neighbour,
    _same,
    _open,
    _single,
    _recent,
)


def ends_of(phrase: Phrase) -> tuple[Phrase, ...]:
    """The two ends of "from April to May", where they are compared."""
    first, second = phrase.first, phrase.second
    if phrase.kind != "between" or not first or not second or first.clock is not None:
        return ()
    ends = (replace(a, month=a.month or (b.month if a.day else None)) for a, b in ((first, second), (second, first)))
    return tuple(Phrase("point", one, start=at, text=f"{phrase.text} ({at + 1})") for at, one in enumerate(ends))
