"""What a job gives, and the figures that jobs share."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from stepwell.language.times.intervals import Interval
from stepwell.results.figures import DAYS, Figure, Table
from stepwell.results.formatting import brief_number
from stepwell.results.result import Result
from stepwell.timeseries.query.result import Row
from stepwell.timeseries.query.scope import Scope

ENOUGH_DATA = 0.9
"""With data for less of the time than this, a result has a warning."""


@dataclass(frozen=True)
class AnomalousEpisode:
    start: datetime
    end: datetime
    """It is left out."""
    channels: list[str]
    """The most responsible first."""
    furthest: str
    usual: str
    """These two are of the first channel."""
    score: float


class Findings(Result):
    found: list[str] = []
    """The stretches of time that it points to, as `during` takes them."""
    episodes: list[AnomalousEpisode] | None = None
    """Strongest first. None if the job looks for none."""


def dated(when: datetime | timedelta | None, in_days: bool = False) -> Figure:
    """A time or a duration, in days for data that has at most one sample a day."""
    return Figure(when, DAYS * in_days)


def share(part: float | None, decimals: int = 1, *, signed: bool = False) -> Figure:
    """A fraction, as a percentage."""
    return Figure(None) if part is None else Figure(100 * part, "%", text=f"{part:{'+' * signed}.{decimals}%}")


def so_far(span: Interval, now: datetime) -> Interval:
    """A range that is under way, such as today, up to the last whole minute. Any other stays as it is."""
    now = now.replace(second=0, microsecond=0)
    return Interval(span.start, now) if span.start and span.end and span.start < now < span.end else span


def had_data(row: Row, now: datetime) -> float | None:
    """The share of a row's time that had data. What is still to come, as of today, is not missing."""
    if row.coverage is None or not (row.start and row.end and row.start < now < row.end):
        return row.coverage
    return min(row.coverage * ((row.end - row.start) / (now - row.start)), 1)


def judged(scope: Scope, name: str, value: float | None, unit: str, label: str = "") -> Figure:
    """A value of a channel. It is an alarm if it is in the channel's unit, and beyond its limits."""
    figure, limits, entry = Figure(value, unit, label), scope.limits_of(name), _entry(scope, name)
    if value is not None and not limits.low <= value <= limits.high and entry and entry.unit in ("", unit):
        side, limit = ("below", limits.low) if value < limits.low else ("above", limits.high)
        figure.level, figure.note = "alarm", f"{side} its limit of {brief_number(limit, unit)}"
    return figure


def described(scope: Scope, names: Iterable[str]) -> dict[str, str]:
    own = ((name, _entry(scope, name)) for name in names)
    return {name: one.description for name, one in own if one and 0 < len(one.description) <= 100}


def _entry(scope: Scope, name: str) -> Any:
    return scope.recordings.by_name.get(name) or scope.recordings.site.calculated.get(name)


def listed(names: Sequence[str], most: int) -> str:
    return ", ".join(names[:most]) + ", …" * (len(names) > most)


def noted_table(notes: Iterable[tuple[datetime, str]]) -> Table:
    return Table.of("noted at the time", ({"time": time, "note": text} for time, text in notes))
