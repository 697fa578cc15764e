"""Numbers, durations and times as text: exact, as a request can repeat them, or brief, for a glance."""

import math
import re
from collections.abc import Sequence
from statistics import median

from stepwell.language.times.points import MONTHS

_MINUTE, _HOUR, _DAY = 60, 3600, 86400
_DATE, _CLOCK = r"\d{4}-(?:0[1-9]|1[0-2])-[0-3]\d", r"\d\d:\d\d(?::\d\d(?:\.\d+)?)?"
_TIMES = re.compile(rf"(?<![\w`./-])({_DATE})(?: ({_CLOCK})(?:( to | and )\1 ({_CLOCK}))?)?(?![\w`/-]|\.\w)")


def show_number(value: float, unit: str = "") -> str:
    """At least four significant digits and three decimals, less trailing zeros."""
    if value and not 1e-4 <= abs(value) < 1e15:
        text = f"{value:.6g}"
    else:
        decimals = max(3, 3 - math.floor(math.log10(abs(value)))) if value else 1
        text = f"{value + 0.0:.{decimals}f}".rstrip("0").rstrip(".")
    return f"{text} {unit}".rstrip()


def show_duration(seconds: float, *, in_days: bool = False) -> str:
    """As people say it: "3 min 46 s", "26 h 20 min". Data with a sample a day counts `in_days`."""
    if seconds < 0:
        return f"-{show_duration(-seconds, in_days=in_days)}"
    if in_days:
        days = round(seconds / _DAY)
        is_whole = abs(seconds - days * _DAY) <= _HOUR  # a day is an hour off when the clocks change
        return plural(days, "day") if is_whole else show_number(seconds / _DAY, "days")
    if seconds < _MINUTE:
        return show_number(seconds, "s")
    if round(seconds) < _HOUR:
        (large, small), units = divmod(round(seconds), _MINUTE), ("min", "s")
    else:
        (large, small), units = divmod(round(seconds / _MINUTE), _MINUTE), ("h", "min")
    return f"{large} {units[0]}" + (f" {small} {units[1]}" if small else "")


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 'es' if noun.endswith('ch') else 's'}"


def decimals_for(values: Sequence[float]) -> int:
    """For numbers that stand together: four significant digits, or enough to show how they differ."""
    if not (sizes := [abs(value) for value in values if value]):
        return 0
    spread = max(values) - min(values)
    to_differ = 1 - _power(spread) if spread > 1e-9 * max(sizes) else 0
    wanted = max(3 - _power(max(sizes)), 2 - _power(median(sizes)), to_differ, 0)
    return max(len(f"{value:.{wanted}f}".partition(".")[2].rstrip("0")) for value in values)


def _power(size: float) -> int:
    return math.floor(math.log10(size))


def brief_number(value: float, unit: str = "", decimals: int | None = None) -> str:
    """With commas between thousands. What is not zero never looks like it."""
    if value and not 1e-6 <= abs(value) < 1e15:
        return f"{value:.4g} {unit}".rstrip()
    if decimals is None or (value and not round(value, decimals)):
        decimals = decimals_for([value])
    return f"{value + 0.0:,.{decimals}f} {unit}".rstrip()


def with_plain_dates(text: str) -> str:
    """`2025-06-17 09:00 to 2025-06-17 15:00` becomes `17 Jun 2025, 09:00 to 15:00`. A file's name stays as it is."""

    def written(found: re.Match[str]) -> str:
        year, month, day = found[1].split("-")
        clock = f", {found[2]}{found[3] or ''}{found[4] or ''}" if found[2] else ""
        return f"{int(day)} {MONTHS[int(month) - 1][:3]} {year}{clock}"

    return _TIMES.sub(written, text)
