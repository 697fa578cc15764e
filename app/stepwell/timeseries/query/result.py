"""What a query gives."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from datetime import datetime
from operator import not_
from typing import Literal

from pydantic import BaseModel, Field, computed_field

from stepwell.language.times.instants import show_time
from stepwell.language.times.intervals import Interval
from stepwell.timeseries.query.model import Query
from stepwell.timeseries.units import conversion

RowKind = Literal["", "angle", "turn", "difference"]


class Row(BaseModel):
    """One measure of one formula, in one range and one group."""

    of: str
    measure: str
    value: float | None = None
    unit: str = ""
    """Hours for a duration, unless the query names another."""
    kind: RowKind = ""
    """A `turn` is a difference of angles, and a `difference` one of temperatures."""
    time: datetime | None = None
    """Of the sample that has the value; or the answer itself, for `first_time` and `last_time`."""
    range: str = ""
    group: str = ""
    groups: list[str] = []
    """With two groupings: the two names that make up `group`."""
    member: str = ""
    """Of a set of like equipment, the one that the row is about."""
    text: str | None = None
    """In the place of `value`, for the first or last of a channel of text."""
    start: datetime | None = None
    end: datetime | None = None
    during: str = ""
    """The row's own stretch of time, as the next query's `during` takes it."""
    then: str = ""
    compare: str = ""
    against: str = ""
    """In a comparison, the range, formula or group that this one is held against."""
    samples: int = 0
    counts_events: bool = False
    """Whether it is a count of a log's rows."""
    coverage: float | None = None
    """The share of the row's time that had data, from 0 to 1."""
    by_time: float | None = None
    """The mean weighted by time, where it is more than 1% from the mean of the samples."""
    fit: float | None = None
    """The share of the variance that a slope explains."""

    def in_unit(self, unit: str) -> "Row":
        """If either unit is not known, it is taken as it is."""
        if self.value is None or not (self.unit and unit) or self.unit == unit:
            return self
        factor, offset = conversion(self.unit, unit, of_difference=self.kind == "difference")
        return self.model_copy(update={"value": self.value * factor + offset, "unit": unit, "by_time": None})


def split(rows: Iterable[Row], key: Callable[[Row], Hashable]) -> list[list[Row]]:
    parts = defaultdict(list)
    for row in rows:
        parts[key(row)].append(row)
    return list(parts.values())


class Episode(BaseModel):
    start: datetime
    end: datetime
    hours: float
    samples: int
    peak: float | None = None
    unit: str = ""
    of: str = ""
    is_low: bool = Field(False, exclude_if=not_, repr=False)
    """Whether `peak` is its lowest value."""
    stored_during: str = Field("", validation_alias="during", exclude=True, repr=False)
    """Stored times have lost their zone, without which the words cannot be made again."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def during(self) -> str:
        """As the next query's `during` takes it. It is made when needed, since it costs more than all the rest."""
        return self.stored_during or Interval(self.start, self.end).phrase


class QueryResult(BaseModel):
    query: Query
    value: float | None = None
    """That of the comparison, or of the only row. None if there are several, so that a plan cannot test just one."""
    rows: list[Row] = []
    episodes: list[Episode] = []
    ranges: list[str] = []
    zone: str = ""
    in_days: bool = False
    """Whether the data has at most one sample a day."""
    samples: dict[str, int] = {}
    """Of each channel, in all the ranges, whether they meet the condition or not."""
    missing: dict[str, int] = {}
    units: dict[str, str] = {}
    """Of each channel that has one."""
    kinds: dict[str, str] = {}
    """`shift` or `state`, for the query's names that are one."""
    files: list[str] = []
    notes: list[str] = []
    assumed: dict[str, str] = {}
    """The unit that the query gave to each thing whose data states none."""
    by_state: bool = False
    """Whether the groups are the values of a state, which have no order that a reader could guess."""
    left_out: int = 0
    """How many rows or episodes there are beyond those that are kept here."""


def singled_out(result: QueryResult) -> tuple[str, ...]:
    """The stretches of time that a result points to: its episodes, its chosen groups, or the time of its one value."""
    if result.episodes:
        return tuple(episode.during for episode in result.episodes[:100])
    rows = [row for row in result.rows[:100] if not row.compare]
    if result.query.per:
        return tuple(dict.fromkeys(row.during for row in rows if row.group and row.start and not result.by_state))
    times = [show_time(row.time, in_days=result.in_days) for row in rows if row.time]
    return tuple(times) if len(times) == len(rows) else ()
