"""Instants as microseconds since 1970, and zones as SQL that is far quicker than a look-up for each row."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from itertools import pairwise

from stepwell.timeseries.engine import query

SECOND = 1_000_000
HOUR = 3600 * SECOND
DAY = 24 * HOUR
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


def to_micros(moment: datetime) -> int:
    return (moment - _EPOCH) // _MICROSECOND


def from_micros(micros: int, zone: tzinfo = UTC) -> datetime:
    return (_EPOCH + micros * _MICROSECOND).astimezone(zone)


def instant_of(wall: int, zone: tzinfo, fold: int = 0) -> int:
    """The instant at which the zone's clocks show `wall`."""
    return to_micros(from_micros(wall).replace(tzinfo=zone, fold=fold))


def show_time(moment: datetime) -> str:
    """To the minute, or finer if the time is."""
    detail = "microseconds" if moment.microsecond else "seconds" if moment.second else "minutes"
    text = moment.replace(tzinfo=None).isoformat(" ", detail)
    repeated = moment.replace(fold=0).utcoffset() != moment.replace(fold=1).utcoffset()
    return f"{text} {moment:%z}" if repeated else text


def show_duration(micros: float) -> str:
    for size, unit in ((DAY, "d"), (HOUR, "h"), (60 * SECOND, "min")):
        if micros >= size:
            whole, rest = divmod(micros, size)
            return f"{whole:.0f} {unit}" + (f" {show_duration(rest)}" if rest >= SECOND else "")
    return f"{micros / SECOND:g} s"


@dataclass(frozen=True)
class Change:
    """A change of a zone's offset."""

    at: int
    before: int
    after: int


def offset_at(instant: int, zone: tzinfo) -> int:
    return (from_micros(instant, zone).utcoffset() or timedelta()) // _MICROSECOND


def changes(zone: tzinfo, start: int, end: int) -> list[Change]:
    found = []
    for low, high in pairwise(range(start // SECOND * SECOND, end + 7 * DAY, 7 * DAY)):
        before, after = offset_at(low, zone), offset_at(high, zone)
        if before != after:
            while high - low > SECOND:
                middle = (low + high) // 2 // SECOND * SECOND
                low, high = (middle, high) if offset_at(middle, zone) == before else (low, middle)
            found.append(Change(high, before, after))
    return found


def local_sql(zone: tzinfo, start: int, end: int) -> str:
    """SQL for the zone's clock time at the instant `t`, which lies between `start` and `end`."""
    found = changes(zone, start, end)
    cases = "".join(f"WHEN t < {change.at} THEN {change.before} " for change in found)
    return f"make_timestamp(t + {f'CASE {cases}ELSE {found[-1].after} END' if found else offset_at(start, zone)})"


def instant_sql(rows: str, zone: tzinfo, start: int, end: int) -> str:
    """SQL for the instant of the clock time `wall` in `rows`. Row order tells a repeated hour's passes apart."""
    found, cases = changes(zone, start - DAY, end + DAY), ""
    for change in found:
        low, high = sorted((change.at + change.before, change.at + change.after))
        if change.after < change.before and (second := _second_pass(rows, low, high)):
            cases += f"WHEN {wall_between(low, high)} AND {second} THEN {change.after} "
        cases += f"WHEN wall < make_timestamp({high}) THEN {change.before} "
    return f"epoch_us(wall) - ({f'CASE {cases}ELSE {found[-1].after} END' if found else offset_at(start, zone)})"


def wall_between(low: int, high: int) -> str:
    return f"wall >= make_timestamp({low}) AND wall < make_timestamp({high})"


def _second_pass(rows: str, low: int, high: int) -> str | None:
    near = query(f"SELECT n, epoch_us(wall) FROM ({rows}) WHERE {wall_between(low - HOUR, high + HOUR)} ORDER BY n")
    inside = [row for row in near if low <= row[1] < high]
    if len(inside) < 2:
        return None
    newest_first = near[0][1] > near[-1][1]
    ordered = inside[::-1] if newest_first else inside
    restarts = [row for previous, row in pairwise(ordered) if row[1] <= previous[1]]
    if len(restarts) == 1:
        return f"n {'<=' if newest_first else '>='} {restarts[0][0]}"
    # A file sorted by clock time has the two passes interleaved.
    twins = [str(row[0]) for previous, row in pairwise(ordered) if row[1] == previous[1]]
    return f"n IN ({', '.join(twins)})" if twins else None
