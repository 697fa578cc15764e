"""Other ways to write a date, and to place one range by another."""

import calendar
import re

from stepwell.timeseries.rephrasing.idiom import CENTRE, MONTH, Idiom
from stepwell.timeseries.time_points import MONTHS, month_number
from stepwell.timeseries.units import UNIT

_SAME_HOURS = "(?:the )?same (?:hours|times?|window|shift)"
_NTH = r"\d\d?(?:st|nd|rd|th)?"
_AS_ONE = ",? (?:taken )?(?:together|combined|as one period)"
_LENGTH = r"(?:wards?)?(?: by)? (\w+ (?:hour|day|week|month|year)s?)"
_MOVE = "(?:shift|move|slide|go|step) (?:that |it |the window |the range )?"


def _day_and_month(found: re.Match[str]) -> str:
    month, day = sorted(map(int, found.groups()))
    return f"{day} {MONTHS[month - 1]}" if 0 < month <= 12 < day <= 31 else found[0]


def _last_day(found: re.Match[str]) -> str:
    month = month_number(found[1])
    return found[0] if month == 2 else f"{calendar.monthrange(2001, month)[1]} {found[1]}"


def _joined(found: re.Match[str]) -> str:
    """Two days or months as one range, if the second follows the first."""
    a, b = (int(word) if word.isdigit() else month_number(word) for word in (found[1], found[2]))
    return f"{found[1]} to {found[2]}{found[3]}" if b == a + 1 else found[0]


def _same_hours_of(day: str, plain: str) -> Idiom:
    day = f"(?:the )?(?:{day})"
    return Idiom(rf"{day},? (?:at |over |for )?{_SAME_HOURS}|{_SAME_HOURS},? (?:on |but )?{day}", plain)


DATES = [
    Idiom("xmas", "Christmas"),
    Idiom("nye", "New Year's Eve"),
    Idiom("boxing day", "26 December"),
    Idiom("valentine'?s(?: day)?", "14 February"),
    Idiom("halloween", "31 October"),
    Idiom("trimester", "quarter"),
    Idiom(rf"(?:the )?day (\d\d?)(?= (?:of )?{MONTH})", r"\1"),
    Idiom(rf"(?:the )?first (?:day )?of ({MONTH})", r"1 \1"),
    Idiom(rf"(?:the )?(?:last|final) day of ({MONTH})", _last_day),
    Idiom(r"(?<!in )(\d\d?)/(\d\d?)(?![-./]\d)", _day_and_month, unless="24/7"),
    Idiom(r"(?<=on the )\d\d?(?=\W*$)", r"\g<0>th"),
    Idiom(r"^([12]?\d) ?(?:-|–|to) ?(2[5-9]|3[01])(?=\W*$)", r"\1th to \2th"),
    Idiom(r"(?:all|whole|entire|full) (?:the |of the )?(?:month|day|year) of", "all of"),
    Idiom(rf"(?:the )?months of(?= {MONTH})|(?:the )?weekend of(?= (?:the )?(?:{MONTH} )?{_NTH} ?(?:-|–|to) ?\d)"),
    Idiom(rf"({MONTH}) month", r"\1"),
    Idiom(rf"({MONTH}) and ({MONTH})((?: \d{{4}})?){_AS_ONE}", _joined),
    Idiom(rf"({MONTH}) and ({MONTH})((?: \d{{4}})?),? (?:in total|overall)", _joined, only_if=f"{CENTRE}|max|min|peak"),
    Idiom(rf"(\d\d?) and (\d\d?)( {MONTH}(?: \d{{4}})?){_AS_ONE}", _joined),
    Idiom(
        r"(?:both )?(?:(?:days|dates|ends) )?(?:included|inclusive)", unless=r"\d:\d\d|[ap]m\b|\b(?:not|after|before)\b"
    ),
    # Clock times
    Idiom(
        r"(0\d|1[0-6]|2[34])([03]0) ?(-|to|and|until) ?([01]\d|2[0-4])([03]0)(?: hours)?",
        r"\1:\2 \3 \4:\5",
        only_if=rf"{MONTH}|\d-\d\d-\d|^\W*0",
        unless=rf"00 ?(?:{UNIT})\b|between 1\d00",
    ),
    Idiom(r"(\d\d?)h([0-5]\d)?", lambda m: f"{m[1]}:{m[2] or '00'}", only_if=r"\dh\d* ?(?:-|to|and|until) ?\d+h"),
    Idiom(r"after(?= \d[\d:]* ?(?:[ap]m)? on [\w ]+ (?:until|till|to) )", "from"),
    # By the last range
    _same_hours_of("(?:next|following) day|day after", "a day later"),
    _same_hours_of("previous day|day before", "a day earlier"),
    Idiom(rf"((?:{MONTH} )?{_NTH}(?: {MONTH})?), {_SAME_HOURS}", r"the same hours on \1"),
    Idiom(r"((?:the|a) (?:year \w+|\w+ year)|\d{4}), (?:the )?(same \w+)", r"\2 \1"),
    Idiom(r"th(?:ose|at|ese) (?=(?:days?|week|months?|quarter|period|dates) (?:in|of) \d{4})", "the same "),
    Idiom(rf"(?:{_SAME_HOURS}|(?:the )?same (?:interval|period|range)),? (?:but )?(?=\w+ \w+ (?:later|earlier))"),
    Idiom(f"{_MOVE}forward{_LENGTH}", r"\1 later"),
    Idiom(f"{_MOVE}back{_LENGTH}", r"\1 earlier"),
    Idiom(r"(?:while|when) (?:i|we) (?:was|were) (?:away|gone|off|out)", "in that period"),
    Idiom(r"(?:for |in |of |between )?the two (?:days|weeks|months|years|periods)", "in those two periods"),
]
