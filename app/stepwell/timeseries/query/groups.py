"""Calendar periods and bins as SQL: a number for each row's group, and the group's name."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime
from math import gcd

from stepwell.language.times.instants import DAY, HOUR, SECOND, from_micros, instant_of, offset_at, show_time, to_micros
from stepwell.language.times.intervals import add
from stepwell.language.times.points import MONTHS, MONTHS_IN, WEEKDAYS
from stepwell.results.formatting import show_number
from stepwell.timeseries.problems import QueryError
from stepwell.timeseries.query.frame import Frame
from stepwell.timeseries.query.sql import Sql, sql
from stepwell.timeseries.query.values import Value

MOST_GROUPS = 200_000
LENGTHS = {"minute": 60 * SECOND, "hour": HOUR, "day": DAY, "week": 7 * DAY, "hour_of_day": HOUR}
_CYCLES: dict[str, tuple[str, Callable[[float], str]]] = {
    "hour_of_day": ("hour(make_timestamp($local))", lambda key: f"{int(key):02}:00"),
    "day_of_week": ("isodow(make_timestamp($local))", lambda key: WEEKDAYS[int(key) - 1]),
    "month_of_year": ("month(make_timestamp($local))", lambda key: MONTHS[int(key) - 1]),
}
_STARTS = {
    "month": "epoch_us(date_trunc('month', make_timestamp($local)))",
    "quarter": "epoch_us(date_trunc('quarter', make_timestamp($local)))",
    "year": "epoch_us(date_trunc('year', make_timestamp($local)))",
}


@dataclass(frozen=True)
class Grouping:
    key: Sql
    """NULL for a row that is in no group."""
    label: Callable[[float], str]
    span: Callable[[float], tuple[int, int]] | None = None
    end: Sql | None = None
    """For an episode, whose key is its start."""
    is_state: bool = False
    """Its groups come in the order in which they first occur."""


def grain_of(period: str | int) -> int:
    """The clock times at which groups begin are multiples of this."""
    return gcd(period if isinstance(period, int) else LENGTHS.get(period, DAY), DAY)


def by_calendar(frame: Frame, period: str | int, start: int | None = None) -> Grouping:
    """By a named period, or by one of so many microseconds, counted from the midnight before the range's `start`."""
    local, zone = frame.local(), frame.zone
    if isinstance(period, str) and period in _CYCLES:
        return Grouping(cycle_of(frame, period), _CYCLES[period][1])
    if isinstance(period, str) and period in _STARTS:

        def months(key: float) -> tuple[int, int]:
            end = to_micros(add(from_micros(int(key)), MONTHS_IN[period], "month"))
            return instant_of(int(key), zone), instant_of(end, zone)

        return Grouping(sql(_STARTS[period], local=local), lambda key: _name(from_micros(int(key)), period), months)
    size = period if isinstance(period, int) else LENGTHS[period]
    if (frame.high - frame.low) // size > MOST_GROUPS:
        raise QueryError(f"That is more than {MOST_GROUPS:,} groups. Name a shorter range or a longer period.")
    start = frame.low if start is None else start
    midnight = (start + offset_at(start, zone)) // DAY * DAY
    first = midnight - DAY * (from_micros(midnight).weekday() if period == "week" else 0)
    if HOUR % size == 0:  # by instant, so that the hour that the clocks repeat is two hours
        key = sql("since - ($local - $first) % $size", local=local, first=first - DAY, size=size)
        return Grouping(
            key, lambda key: show_time(from_micros(int(key), zone)), lambda key: (int(key), int(key) + size)
        )

    def span(key: float) -> tuple[int, int]:
        return instant_of(first + int(key) * size, zone), instant_of(first + (int(key) + 1) * size, zone)

    def label(key: float) -> str:
        return "week of " * (period == "week") + show_time(
            from_micros(first + int(key) * size), in_days=size % DAY == 0
        )

    return Grouping(sql("($local - $first) // $size", local=local, first=first, size=size), label, span)


def cycle_of(frame: Frame, cycle: str) -> Sql:
    return sql(_CYCLES[cycle][0], local=frame.local())


def _name(start: datetime, period: str) -> str:
    parts = {"month": f"{MONTHS[start.month - 1]} ", "quarter": f"Q{(start.month + 2) // 3} ", "year": ""}
    return f"{parts[period]}{start.year}"


def by_bins(value: Value, edges: list[float]) -> Grouping:
    """Of one width, or between given edges. A bin has its lower edge, and not its upper one."""

    def name(low: float, high: float) -> str:
        return f"{show_number(low)} to {show_number(high, value.unit or '')}"

    if value.kind == "angle":  # the circle starts at the first edge, so that a bin may lie across north
        start = edges[0] if len(edges) > 1 else 0.0
        value = replace(value, sql=value.circle.near_sql(value.sql, start + value.circle.turn / 2))
    if len(edges) == 1 and edges[0] > 0:
        key = sql("floor(round($x / $width, 9))", x=value.sql, width=edges[0])
        return Grouping(key, lambda key: name(key * edges[0], (key + 1) * edges[0]))
    if len(edges) < 2 or edges != sorted(set(edges)):
        raise QueryError("Write `bins(x, 2)` with a width above zero, or `bins(x, 4, 6, 8)` with rising edges.")
    passed = sql(
        "len(list_filter([$edges], lambda edge: edge <= $x))", edges=[sql("$x", x=one) for one in edges], x=value.sql
    )
    key = sql("nullif(nullif($passed, 0), $count)", passed=passed, count=len(edges))
    return Grouping(key, lambda key: name(edges[int(key) - 1], edges[int(key)]))


def by_state(value: Value, name: str) -> Grouping:
    return Grouping(value.sql, lambda key: value.texts.get(key) or f"{name} = {key:g}", is_state=True)
