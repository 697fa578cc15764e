"""Energy per day, month and shift, each against the period before."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from stepwell.language.times.intervals import Interval, add
from stepwell.timeseries import units
from stepwell.timeseries.analysis.findings import so_far
from stepwell.timeseries.analysis.limits import chosen_channels
from stepwell.timeseries.problems import QueryError, RecordingError
from stepwell.timeseries.query.curves import curves_in
from stepwell.timeseries.query.formulas import Name, written
from stepwell.timeseries.query.model import Query
from stepwell.timeseries.query.result import Row
from stepwell.timeseries.query.run import answer
from stepwell.timeseries.query.scope import Scope
from stepwell.timeseries.query.selection import Prepared
from stepwell.timeseries.sources.channel import Channel


@dataclass(frozen=True)
class Amount:
    channel: str
    period: date | str
    energy: float | None
    before: float | None
    """In the day or the month before; for a shift or the whole range, in the range before.

    None where the range has only a part of either period.
    """
    coverage: float | None

    @property
    def change(self) -> float | None:
        return (self.energy - self.before) / abs(self.before) if self.energy is not None and self.before else None


@dataclass(frozen=True)
class EnergyTables:
    span: Interval
    before: Interval
    amounts: dict[str, list[Amount]]
    """By "total", "day", "month" and "shift"."""
    notes: list[str]
    assumed: dict[str, str]
    """These two are as in a query's result."""


def energy_tables(scope: Scope, names: Sequence[str], during: Sequence[str], unit: str) -> EnergyTables:
    channels = chosen_channels(scope, names)
    if not names:  # a meter only repeats what its power says
        channels = [c for c in channels if units.quantity_of(c.unit) == "power"] or [
            c for c in channels if units.quantity_of(c.unit) == "energy"
        ]
    if not channels:
        where = scope.recordings.advice('`unit = "kW"` in channels.toml', "its unit under “Correct how it is read”")
        raise QueryError(f"In `of`: no channel is in kW or kWh. Name one, or give it {where}.")
    recorded = scope.channels_in(scope.expanded(scope.read(channel.name)) for channel in channels)
    (asked, *others), covered = scope.ranges(during, recorded), scope.coverage(recorded) or Interval()
    if others or not (start := asked.start or covered.start) or not (end := asked.end or covered.end):
        raise QueryError("In `during`: give one range.")
    span = so_far(Interval(start, end), scope.now)
    months = (end.year - start.year) * 12 + end.month - start.month
    is_months = months and add(start, months, "month") == end
    earlier = add(start, -months, "month") if is_months else start - (end - start)
    # A range that is under way is set against as much of the one before.
    before = Interval(earlier, min(start, earlier + (span.end - start)) if span.end and span.end < end else start)
    tables: dict[str, list[Amount]] = {"total": [], "day": [], "month": [], **({"shift": []} if scope.shifts else {})}
    notes, assumed = list[str](), dict[str, str]()
    for channel in channels:
        query = Query(of=[channel.name], during=[span.phrase])
        (curve,) = curves_in(Prepared(query, scope))
        is_amount = curve.kind == "counter" or units.quantity_of(curve.unit) == "energy"
        query = query.as_query(measure=["sum" if is_amount else "integral"], unit=unit)
        whole = answer(query, scope)
        notes, assumed = notes + whole.notes, assumed | whole.assumed
        for per, table in tables.items():
            table += _amounts(scope, channel, query.as_query(per=None if per == "total" else per), span, before)
    return EnergyTables(span, before, tables, list(dict.fromkeys(notes)), assumed)


def _amounts(scope: Scope, channel: Channel, query: Query, span: Interval, before: Interval) -> list[Amount]:
    per = " and ".join(query.groupings) or "total"

    def rows(interval: Interval, *, required: bool) -> list[Row]:
        try:
            return answer(query.as_query(during=[interval.phrase]), scope).rows
        except RecordingError:
            if required:
                raise
            return []

    assert span.start and span.end
    if per in ("total", "shift"):
        earlier = {row.group: row.value for row in rows(before, required=False)}
        own = rows(span, required=True)
        shares = {name: _share_with_data(scope, channel, name, span) for name in scope.shifts} if per == "shift" else {}
        return [
            Amount(
                channel.name,
                row.group or span.label,
                row.value,
                earlier.get(row.group),
                shares.get(row.group, row.coverage),
            )
            for row in own
        ]
    first = span.start.date().replace(day=1) if per == "month" else span.start.date()
    opening = span.start.replace(first.year, first.month, first.day, 0, 0, 0, 0)
    found = {
        _first_day(row, per): row
        for row in [*rows(Interval(add(opening, -1, per), opening), required=False), *rows(span, required=True)]
    }
    amounts, last = [], found.get(add(opening, -1, per).date())
    while opening < span.end:  # a period with no data gets a row too
        row = found.get(opening.date())
        is_whole = span.start <= opening and add(opening, 1, per) <= span.end
        energy, previous = (one.value if one else None for one in (row, last if is_whole else None))
        amounts.append(Amount(channel.name, opening.date(), energy, previous, row.coverage if row else 0))
        opening, last = add(opening, 1, per), row if is_whole else None
    return amounts


def _first_day(row: Row, per: str) -> date:
    assert row.start
    return row.start.date().replace(day=1) if per == "month" else row.start.date()


def _share_with_data(scope: Scope, channel: Channel, shift: str, span: Interval) -> float | None:
    name, own = (written(Name(text)) for text in (channel.name, shift))
    found = answer(Query(of=[f"not missing({name})"], measure=["share"], where=own, during=[span.phrase]), scope).value
    return None if found is None else found / 100
