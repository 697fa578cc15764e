"""A formula's selected samples over one range: for plots, exports and the search for a cause."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from stepwell.language.times.instants import from_micros
from stepwell.language.times.intervals import Interval
from stepwell.timeseries import database
from stepwell.timeseries.problems import QueryError, in_field
from stepwell.timeseries.query.angles import Circle
from stepwell.timeseries.query.formulas import Node, Operation, walk
from stepwell.timeseries.query.kinds import SignalKind
from stepwell.timeseries.query.measures import Measurer
from stepwell.timeseries.query.selection import Prepared, Selection, is_condition, is_summary, signals_in
from stepwell.timeseries.query.sql import Sql, column, from_source, named, select, sql
from stepwell.timeseries.query.vocabulary import LENGTHS_OF_TIME
from stepwell.timeseries.sources.series import Series
from stepwell.timeseries.sources.text import Texts
from stepwell.timeseries.units import symbol_of

Points = list[tuple[float, float]]
Spread = tuple[float | None, float | None, float | None]
"""The lowest, mean and highest value."""
_LOCAL = ("+", "-", "*", "/", "**", "neg", "abs", "sqrt", "unit", "diff", "rate")


@dataclass(frozen=True)
class Curve:
    series: Series
    """That of its first channel, which has the range and the zone."""
    name: str
    unit: str
    sql: str
    """With the columns `t`, `v` and `n`."""
    kind: SignalKind
    zeros: float
    """These two are as in its `Value`."""
    lasting: str = ""
    """For a value that holds until the next row: `sql`, and that value at each end of its hold."""
    assumed: Mapping[str, str] = field(default_factory=dict)
    """As in a query's result."""
    texts: Texts = field(default_factory=dict)
    """Of a state: what its numbers stand for."""
    held: str = ""
    """Of a state: SQL with `since`, `until` and `v`."""
    spells: str = ""
    """The same, where each value counts for as long as it held."""

    def stretches(self, slices: int = 1000, stretch: tuple[int, int] | None = None) -> list[tuple[int, int, str]]:
        """Of a state: from when to when it had each value. A slice of time keeps the three that it had longest."""
        low, high = stretch or (self.series.bounds[0], self.series.bounds[1])
        rows = database.query(
            f"SELECT min(since), max(until), v, (since - {low}) // {max(high - low, 0) // slices + 1} AS slice "
            f"FROM ({self.held}) WHERE until > {low} AND since <= {high} GROUP BY slice, v "
            "QUALIFY row_number() OVER (PARTITION BY slice ORDER BY sum(until - since) DESC) <= 3 ORDER BY 1, 2"
        )
        found: list[tuple[int, int, str]] = []
        for start, end, code, _ in rows:
            name = self.texts.get(code) or f"{code:g}"
            if found and found[-1][2] == name and start <= found[-1][1]:
                start, end = found[-1][0], max(end, found.pop()[1])
            found.append((start, end, name))
        return found

    def thinned(self, slices: int = 1000, stretch: tuple[int, int] | None = None) -> tuple[Points, Spread]:
        """The first, last, lowest and highest sample of each slice of time, so no peak is lost. NaN marks a gap."""
        (low, high), timing, within = self.series.bounds, self.series.timing, ""
        if stretch:  # with the samples next to it, so that the line runs to the edges
            low, high, margin = max(low, stretch[0]), min(high, stretch[1]), timing.longest_hold
            within = "" if self.lasting else f"WHERE t >= {low - margin} AND t <= {high + margin}"
        size = max(high - low, 0) // slices + 1
        rows = database.query(
            "SELECT min(t), arg_min(v, t), arg_min(t, v), min(v), arg_max(t, v), max(v), max(t), arg_max(v, t), "
            f"sum(v), count(*) FROM ({self.lasting or self.sql}) {within} "
            f"GROUP BY CASE WHEN t < {low} THEN -1 WHEN t < {high} THEN (t - {low}) // {size} END ORDER BY 1"
        )
        points, before = Points(), None
        shortest_gap = min(one.gap_limit for one in timing.between(*self.series.extent))
        for row in rows:
            if before and self.lasting:  # a step, and no slope
                points.append((row[0], before[1]))
            elif before and shortest_gap < row[0] - before[0] > timing.at(before[0]).gap_limit:
                points.append((before[0], math.nan))
            before = (own := sorted({row[:2], row[2:4], row[4:6], row[6:8]}))[-1]
            points += own
        if self.lasting or self.kind in ("angle", "turn"):
            return points, self._spread(*stretch or (low, self.series.until))
        if not (inside := [row for row in rows if low <= row[0] < high]):
            return points, (None, None, None)
        _, _, _, lows, _, highs, _, _, totals, counts = zip(*inside, strict=True)
        return points, (min(lows), sum(totals) / sum(counts), max(highs))

    def _spread(self, low: int, high: int) -> Spread:
        """Where the slices do not give it. Angles have no lowest or highest."""
        rows = f"SELECT v, 1 AS w FROM ({self.sql}) WHERE t >= {low} AND t < {high}"
        if self.spells:
            rows = (
                f"FROM (SELECT v, least(until, {high}) - greatest(since, {low}) AS w FROM ({self.spells})) WHERE w > 0"
            )
        if self.kind in ("angle", "turn"):
            mean = Circle(self.unit, signed=self.kind == "turn").mean_sql(column("v"), column("w"))
            return None, database.query(select([mean], from_source(rows)).sql("duckdb"))[0][0], None
        return database.query(f"SELECT min(v), sum(v * w) / sum(w), max(v) FROM ({rows})")[0]

    @cached_property
    def on_a_line(self) -> str:
        """SQL for `t` and `v`. Each angle is on the turn that is nearest to the mean, so none jumps at north."""
        rows = self.lasting or self.sql
        return Circle(self.unit).centred(rows, rows) if self.kind in ("angle", "turn") else rows

    def shown(self, value: float) -> float:
        """A value of `on_a_line` as the channel would have it."""
        return Circle(self.unit, signed=self.kind == "turn").wrapped(value) if self.kind in ("angle", "turn") else value


def curves_in(
    prepared: Prepared,
    formulas: dict[str, Node] | None = None,
    near: tuple[int, int] | None = None,
    *,
    with_text: bool = False,
) -> list[Curve]:
    """Of each formula in each range. With no formula, of the channels that the conditions look at.

    With `near`, a curve need have only that stretch of time. Text is refused, unless it is asked for.
    """
    named_ones = prepared.formulas if formulas is None else formulas
    if any(map(is_summary, named_ones.values())):
        raise QueryError("In `of`: a formula of measures has no samples. Give `per` to see it over time.")
    values = {text: node for text, node in named_ones.items() if not is_condition(node)}
    values = values or {one.text: one for one in signals_in([*named_ones.values(), *prepared.shared])}
    curves = []
    for text, node in values.items():
        own, change = prepared.joined_for([node])
        curves += [_curve(_selection(own, change(node), span, near), text, change(node)) for span in prepared.ranges]
    if not with_text and (name := next((one.name for one in curves if one.kind == "text"), None)):
        raise QueryError(f"In `of`: `{name}` holds text, and this needs numbers.")
    return curves


def _selection(prepared: Prepared, node: Node, span: Interval, near: tuple[int, int] | None) -> Selection:
    """Only a stretch is read if that changes no value. It would change `x - mean(x)`, and a condition's episodes."""
    is_local = not prepared.shared and all(one.function in _LOCAL for one in walk(node) if isinstance(one, Operation))
    if near and is_local:
        scope = prepared.scope
        whole = [scope.series(scope.recordings.by_name[one.text], span) for one in signals_in([node])]
        margin = max((series.timing.longest_hold for series in whole), default=0)
        low = max([near[0] - margin, *(series.bounds[0] for series in whole)])
        high = min([near[1] + margin + 1, *(series.bounds[1] for series in whole)])
        if whole and low < high:
            span = replace(span, start=from_micros(low, scope.zone), end=from_micros(high, scope.zone))
    return Selection(prepared, [node], span)


def _curve(selection: Selection, text: str, node: Node) -> Curve:
    value, query, frame = selection.value(node), selection.prepared.query, selection.frame
    assumed = dict(selection.prepared.taken)
    if query.unit and value.kind != "text" and not {*LENGTHS_OF_TIME, "integral", "slope"} & set(query.measure):
        assumed |= {text: query.unit} if value.unit is None else {}
        with in_field("unit"):
            value = value.in_unit(symbol_of(query.unit) or query.unit)
    measurer = Measurer(frame, selection.where.sql)

    def rows(time: str, own: Sql) -> str:
        found = frame.text(select([named(sql(time), "t"), named(own, "v"), column("n")], frame.top))
        return f"SELECT * FROM ({found}) WHERE isfinite(v)"

    samples, series = rows("t", measurer.samples_of(value)), next(iter(selection.series.values()))
    holds = series.holds and value.kind != "counter"
    lasting = f"{samples} UNION {rows('unnest([since, until - 1])', measurer.held(value))}" if holds else ""
    is_text, is_timed = bool(value.texts) or value.kind == "text", holds and value.change_only
    own = select([column("since"), column("until"), named(measurer.held(value), "v")], frame.top)
    held = f"SELECT * FROM ({frame.text(own)}) WHERE v IS NOT NULL" if is_text or is_timed else ""
    curve = Curve(series, text, value.unit or "", samples, value.kind, value.zeros, lasting, assumed, value.texts)
    return replace(curve, held=held * is_text, spells=held * is_timed)
