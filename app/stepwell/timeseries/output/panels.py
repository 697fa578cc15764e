"""What a plot of a query shows, apart from how it is drawn."""

import math
from collections import defaultdict
from collections.abc import Callable, Sized
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import tzinfo
from itertools import accumulate, islice
from typing import TYPE_CHECKING, Literal

from stepwell.language.times.instants import DAY, SECOND, to_micros
from stepwell.language.times.intervals import Interval
from stepwell.language.times.points import MONTHS_IN
from stepwell.results.formatting import show_number
from stepwell.timeseries import database
from stepwell.timeseries.output.answers import assuming, title_of
from stepwell.timeseries.problems import NoSamples, QueryError
from stepwell.timeseries.query.curves import Curve, Points, Spread, curves_in
from stepwell.timeseries.query.formulas import COMPARISONS, Number, calls_in, written
from stepwell.timeseries.query.groups import LENGTHS
from stepwell.timeseries.query.model import Query
from stepwell.timeseries.query.result import Episode, Row, split
from stepwell.timeseries.query.run import answer, episodes_in
from stepwell.timeseries.query.scope import PERIODS, Scope
from stepwell.timeseries.query.selection import Prepared, is_condition, signals_in
from stepwell.timeseries.query.vocabulary import CONDITION_MEASURES
from stepwell.timeseries.units import conversion

if TYPE_CHECKING:
    from stepwell.timeseries.analysis.regression import Numbers

Kind = Literal["line", "scatter", "histogram", "overlay", "pareto"]
MOST_PANELS = 8
_MOST_DOTS = 5000
_MOST_SHADED = 2000
_BARS = 30
_MOST_LINES = 12
_MOST_DRAWN = 200


@dataclass
class Panel:
    title: str
    lines: dict[str, Points]
    zone: tzinfo
    axis: Literal["time", "elapsed", "number", "names"] = "time"
    """Times and lengths of time are in microseconds."""
    style: Literal["line", "dots", "bars"] = "line"
    across: str = ""
    """What a number on the horizontal axis is."""
    names: list[str] = field(default_factory=list)
    levels: list[float] = field(default_factory=list)
    shaded: list[tuple[int, int]] = field(default_factory=list)
    notes: list[tuple[int, str]] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    """What the query noted of its data."""
    shading: str = "the condition holds"
    in_days: bool = False
    name: str = ""
    unit: str = ""
    """These two are of what the vertical axis shows."""
    band: list[tuple[float, float, float]] = field(default_factory=list)
    """An interval or an envelope: a place, and the low and the high edge there."""
    marks: Points = field(default_factory=list)
    behind: list[Points] = field(default_factory=list)
    """Points that stand out, and faint lines, which only a picture has."""
    states: list[tuple[int, int, str]] = field(default_factory=list)
    """If there are any, it is a strip: from when to when a state had each value."""
    spreads: dict[str, Spread] = field(default_factory=dict)
    span: tuple[int, int] | None = None
    """The time that it covers."""
    has_more: bool = False
    """Whether it can be drawn for a stretch outside its range."""


@dataclass(frozen=True)
class Detail:
    """How finely the curves over time are drawn."""

    slices: int = 8000
    """For all of them together."""
    stretch: tuple[int, int] | None = None
    """Only this stretch, which may lie outside the range."""

    def for_each_of(self, curves: Sized) -> int:
        return min(1000, self.slices // max(len(curves), 1))

    def reach(self, span: Interval | None, zone: tzinfo, margin: int = 0) -> Interval:
        """The range to read. It stays as it is if it has the stretch, since a formula's values may depend on it."""
        if not self.stretch or (span and span.holds(Interval.between(*self.stretch, zone))):
            return span or Interval()
        margin = margin or (self.stretch[1] - self.stretch[0]) // 20  # so that a line runs to the edges
        start, end = self.stretch[0] - margin, self.stretch[1] + margin
        return Interval.between(start - start % SECOND, end + -end % SECOND, zone)


_WHOLE = Detail()


def panels_of(query: Query, scope: Scope, kind: Kind | None = None, detail: Detail = _WHOLE) -> list[Panel]:
    prepared = Prepared(query.as_query(), scope)
    # With whole periods to spare, since those at the ends of a range are cut short.
    if (reach := detail.reach(prepared.ranges[0], scope.zone, 2 * _length_of(prepared.period))) != prepared.ranges[0]:
        prepared = Prepared(query.as_query(during=[reach.phrase]), scope)
    if kind == "overlay" and not all(one.period for one in prepared.pers):
        panels = _of_batches(prepared)
    elif query.per and query.per != "episode":
        panels = _of_groups(prepared, kind, detail.stretch)
        panels = list(map(pareto, panels)) if kind == "pareto" else panels
    elif kind == "pareto":
        raise QueryError("In `per`: a Pareto chart needs groups, such as a reason.")
    elif query.against and kind in (None, "scatter"):
        pairs = ({text: node, query.against: prepared.against[text]} for text, node in prepared.formulas.items())
        panels = [panel for pair in islice(pairs, MOST_PANELS + 1) for panel in _scatter(curves_in(prepared, pair))]
    elif kind == "scatter":
        panels = _scatter(curves_in(prepared))
    elif kind == "histogram":
        panels = list(map(_histogram, curves_in(prepared)))
    elif kind == "overlay" or len(prepared.ranges) > 1:
        panels = _overlaid(curves_in(prepared), detail)
    else:
        panels = _over_time(prepared, detail)
    if len(panels) > MOST_PANELS:
        raise QueryError(f"In `of`: that is more than the {MOST_PANELS} curves that one plot can take.")
    if not panels or not (detail.stretch or all(any(panel.lines.values()) for panel in panels)):
        raise NoSamples("There is nothing to plot: no sample is selected.")
    names = [channel.name for channel in prepared.channels]
    for panel in (panel for panel in panels if panel.axis == "time"):
        _add_notes(panel, scope, [panel.name] if panel.name in names else names)
    return panels


def _length_of(period: str | int) -> int:
    """At most, and 0 for groups that are not laid end to end."""
    if isinstance(period, int):
        return period
    return LENGTHS.get(period) or 31 * DAY * MONTHS_IN[period] if period in PERIODS else 0


def _add_notes(panel: Panel, scope: Scope, channels: list[str]) -> None:
    """The last point stands for a stretch of time too, as the others do."""
    if times := {x for line in panel.lines.values() for x, _ in line}:
        first, last = int(min(times)), int(max(times))
        span = Interval.between(first, last + max((last - first) // max(len(times) - 1, 1), 1), panel.zone)
        panel.notes = [(to_micros(time), text) for time, text in scope.noted(span, channels)]


def _title(curve: Curve, *, dated: bool = True) -> str:
    series = curve.series
    span = series.label if series.start or series.end else series.coverage
    unit = f" ({curve.unit}{', unit assumed' * bool(curve.assumed)})" * bool(curve.unit)
    return curve.name + unit + f", {span}" * dated


def panel_of(curve: Curve, slices: int = 1000, stretch: tuple[int, int] | None = None) -> Panel:
    series = curve.series
    panel = Panel(_title(curve), {}, series.zone, name=curve.name, has_more=True)
    low, high = (to_micros(one) if one else None for one in (series.start, series.end))
    panel.span = stretch or (max(low or series.bounds[0], series.extent[0]), min(high or series.until, series.until))
    if curve.held:
        states = panel.states = curve.stretches(slices, stretch)
        ends = [(float(side(one[at] for one in states)), math.nan) for at, side in enumerate((min, max)) if states]
        return replace(panel, lines={curve.name: ends})
    panel.lines[curve.name], panel.spreads[curve.name] = curve.thinned(slices, stretch)
    return replace(panel, in_days=series.is_daily, unit=curve.unit)


def _over_time(prepared: Prepared, detail: Detail) -> list[Panel]:
    """Where the condition itself is of interest, all samples are drawn and its episodes are shaded."""
    query, scope = prepared.query, prepared.scope
    tests = [*filter(is_condition, prepared.formulas.values()), *filter(None, [prepared.where])]
    tested, drawn = set(signals_in(tests)), set(signals_in([n for n in prepared.formulas.values() if n not in tests]))
    shades = bool(tested) and (
        tested <= drawn or not drawn or query.per == "episode" or bool(set(query.measure) & set(CONDITION_MEASURES))
    )
    compared = {
        written(test.arguments[0]): test.arguments[0]
        for node in tests
        for test in calls_in(node, *COMPARISONS, "between")
    }
    own = {text: node for text, node in prepared.formulas.items() if node not in tests} or {
        t: n for t, n in compared.items() if signals_in([n])
    }
    source, curves, episodes = prepared.without_condition() if shades else prepared, list[Curve](), list[Episode]()
    absent = [NoSamples] if detail.stretch else []  # in a stretch, one channel may have nothing and the next go on
    for formulas in [{text: node} for text, node in own.items()] or [own]:
        with suppress(*absent):
            curves += curves_in(source, formulas, detail.stretch, with_text=True)
    curves.sort(key=lambda curve: bool(curve.held))  # strips go underneath
    with suppress(*absent):
        episodes = episodes_in(query, scope).episodes if shades else []
    shaded, shading = _shaded(episodes, detail.stretch)
    panels = [panel_of(curve, detail.for_each_of(curves), detail.stretch) for curve in curves[: MOST_PANELS + 1]]
    for panel, curve in zip(panels, curves, strict=False):
        panel.shaded, panel.shading = shaded, shading
        limits = [Number(level, curve.series.channel.unit) for level in scope.limits_of(curve.name).levels]
        for test in (test for node in tests for test in calls_in(node, *COMPARISONS, "between")):
            limits += [
                one for one in test.arguments if isinstance(one, Number) and test.arguments[0] == own.get(curve.name)
            ]
        for level in limits:
            unit = level.unit or curve.series.channel.unit
            factor, offset = (
                conversion(unit, curve.unit, of_difference=not curve.zeros)
                if unit and curve.unit and (level.unit or query.unit)
                else (1, 0)
            )
            panel.levels.append(level.value * factor + offset)
    return panels


def _shaded(episodes: list[Episode], stretch: tuple[int, int] | None) -> tuple[list[tuple[int, int]], str]:
    """The bands, and what they are. Of very many episodes, those that lie too near to tell apart are one band."""
    spans = sorted((to_micros(one.start), to_micros(one.end)) for one in episodes)
    spans = [(start, end) for start, end in spans if not stretch or (end > stretch[0] and start < stretch[1])]
    nearest = (spans[-1][1] - spans[0][0]) // _MOST_SHADED if len(spans) > _MOST_SHADED else -1
    bands: list[tuple[int, int]] = []
    for start, end in spans:
        if bands and start - bands[-1][1] <= nearest:
            start, end = bands[-1][0], max(end, bands.pop()[1])
        bands.append((start, end))
    joined = f"; of {len(spans):,} episodes, those too near to tell apart are one band" * (nearest >= 0)
    return bands, Panel.shading + joined


def _overlaid(curves: list[Curve], detail: Detail) -> list[Panel]:
    """Each range starts at the left edge."""
    panels: dict[str, Panel] = {}
    for curve in curves:
        start = to_micros(curve.series.start) if curve.series.start else curve.series.extent[0]
        panel = panels.setdefault(curve.name, Panel(_title(curve, dated=False), {}, curve.series.zone, "elapsed"))
        panel.name, panel.unit = curve.name, curve.unit
        points, _ = curve.thinned(detail.for_each_of(curves))
        panel.lines[curve.series.label] = [(t - start, value) for t, value in points]
    return list(panels.values())


def _of_batches(prepared: Prepared) -> list[Panel]:
    """A few batches each have a line with a name, and many have their median and envelope."""
    from stepwell.timeseries.analysis.batches import profiles, spans_of  # these need NumPy

    query, panels = prepared.query, []
    if query.measure or query.top or not query.of or len(prepared.pers) > 1 or len(prepared.ranges) > 1:
        raise QueryError("In `kind`: an overlay of batches takes `of`, one `per` and one range, and no measure or top.")
    for curve in curves_in(prepared):
        spans = spans_of(query.as_query(of=[curve.name]), prepared.scope)
        along, paths = profiles(curve, spans)
        named = list(spans) if len(spans) < _MOST_LINES else []
        panels.append(overlay(curve, along, dict(zip(spans, paths, strict=True)), named, [] if named else list(spans)))
    return panels


def overlay(curve: Curve, along: "Numbers", paths: dict[str, "Numbers"], odd: list[str], good: list[str]) -> Panel:
    """The `odd` batches by name, on the median and the envelope of the `good` ones."""
    import numpy as np

    unit, which = f" ({curve.unit})" * bool(curve.unit), "all" if len(good) in (0, len(paths)) else "the good ones"
    panel = Panel(f"{curve.name}{unit} of each batch, and the envelope of {which}", {}, curve.series.zone, "elapsed")
    usual = np.array([paths[name] for name in good or paths])
    has = np.isfinite(usual).any(0)
    low, middle, high = (one.tolist() for one in np.nanpercentile(usual[:, has], [0, 50, 100], axis=0))
    panel.band = list(zip(along[has].tolist(), low, high, strict=True))
    panel.lines = {"median": list(zip(along[has].tolist(), middle, strict=True))}
    panel.lines |= {name: list(zip(along.tolist(), paths[name].tolist(), strict=True)) for name in odd}
    panel.behind = [list(zip(along.tolist(), paths[name].tolist(), strict=True)) for name in good[-_MOST_DRAWN:]]
    panel.unit = curve.unit
    return panel


def _scatter(curves: list[Curve]) -> list[Panel]:
    """The first formula against the second, each sample with the other's latest."""
    if len(names := list(dict.fromkeys(curve.name for curve in curves))) != 2:
        raise QueryError("In `of`: a scatter plot needs two formulas, the vertical one first.")
    up, along = ([curve for curve in curves if curve.name == name] for name in names)
    panel = Panel(
        f"{_title(up[0], dated=False)} against {_title(along[0], dated=len(up) == 1)}",
        {},
        up[0].series.zone,
        "number",
        "dots",
    )
    for y, x in zip(up, along, strict=True):
        joined = f"({y.sql}) AS y ASOF JOIN ({x.lasting or x.sql}) AS x ON y.t >= x.t"
        step = max(1, *(one.step for one in x.series.timing.between(*x.series.bounds)))
        pairs = f"SELECT x.v, y.v FROM {joined}" + f" WHERE y.t - x.t < {step}" * (not x.lasting)
        panel.lines[y.series.label] = database.query(
            f"SELECT * FROM ({pairs}) USING SAMPLE reservoir({_MOST_DOTS} ROWS) REPEATABLE (1)"
        )
    panel.across, panel.name, panel.unit = _title(along[0], dated=False), up[0].name, up[0].unit
    return [panel]


def _histogram(curve: Curve) -> Panel:
    low, high = database.query(f"SELECT coalesce(min(v), 0), coalesce(max(v), 0) FROM ({curve.sql})")[0]
    least = (high - low) / _BARS or 1
    power = 10 ** math.floor(math.log10(least))
    width = next(step * power for step in (1, 2, 5, 10) if step * power >= least)
    counts = database.query(
        f"SELECT (floor(round(v / {width!r}, 9)) + 0.5) * {width!r}, count(*) FROM ({curve.sql}) GROUP BY 1 ORDER BY 1"
    )
    title = f"samples of {_title(curve)}, in bins of {show_number(width)}"
    return Panel(
        title,
        {curve.name: [(float(x), count) for x, count in counts]},
        curve.series.zone,
        "number",
        "bars",
        _title(curve, dated=False),
        name="samples",
    )


def pareto(panel: Panel) -> Panel:
    """The largest bar first, each named with its share, under their running total."""
    (name, points), *others = panel.lines.items()
    bars = sorted((point for point in points if point[1] > 0), key=lambda point: -point[1])
    if others or panel.axis != "names" or any(y < 0 for _, y in points):
        raise QueryError("In `kind`: a Pareto chart needs one range, and amounts per named group, such as a reason.")
    total = sum(y for _, y in bars)
    running: Points = list(enumerate(accumulate(y for _, y in bars)))
    names = [f"{panel.names[int(x)]} ({y / total:.0%})" for x, y in bars]
    lines: dict[str, Points] = {name: list(enumerate(y for _, y in bars))}
    return replace(panel, lines=lines, names=names, marks=running, behind=[running])


def _of_groups(prepared: Prepared, kind: Kind | None, stretch: tuple[int, int] | None) -> list[Panel]:
    query, scope = prepared.query, prepared.scope
    result = answer(query.as_query(then=None, compare=None), scope)
    if name := next((row.of for row in result.rows if row.text and row.value is None), None):
        raise QueryError(f"In `of`: `{name}` holds text, and a plot of groups needs numbers. Leave out `per`.")
    columns = defaultdict[str, list[Row]](list)
    for row in result.rows:
        columns[title_of(row, result) + f" ({row.unit})" * bool(row.unit)].append(row)
    panels, starts = [], {one.label: one.start for one in prepared.ranges}

    def line_of(row: Row) -> str:
        """Of two groupings, one follows time, and the other has a line for each of its groups."""
        others = [name for name, per in zip(row.groups, prepared.pers, strict=False) if per.period != prepared.period]
        return ", ".join([*others, *[row.range] * (len(result.ranges) > 1)]) or row.range

    for title, rows in columns.items():
        names = list(dict.fromkeys(row.group for row in rows))
        spans = {(row.start, row.end) for row in rows}
        is_timed = len({(row.start, row.end, line_of(row)) for row in rows}) == len(rows) and (
            len(spans) > 1 or bool(stretch)
        )
        is_timed &= not query.top and (not rows[0].groups or len({*map(line_of, rows)}) <= _MOST_LINES)
        several = len(result.ranges) > 1
        panel = Panel(
            f"{title}, {'; '.join(result.ranges)}", {}, scope.zone, "elapsed" if several else "time", in_days=True
        )
        panel.title, panel.remarks = panel.title + assuming(result.assumed), result.notes
        panel.name, panel.unit = title.removesuffix(f" ({rows[0].unit})"), rows[0].unit
        if not is_timed:
            panel.axis, panel.style, panel.names = "names", "line" if several else "bars", names
        elif not several:
            rows = _periods(panel, rows, line_of, stretch, _length_of(prepared.period))
        for row in rows:
            first = starts[row.range] or next(one.start for one in rows if one.range == row.range)
            place = (
                to_micros(row.start) - to_micros(first) * several
                if is_timed and row.start and first
                else names.index(row.group)
            )
            panel.lines.setdefault(line_of(row) if is_timed else row.range, []).append(
                (place, math.nan if row.value is None else row.value)
            )
        panels.append(panel)
    if kind == "scatter" and len(panels) == 2:
        (ys,), (xs,) = (list(panel.lines.values())[:1] for panel in panels)
        up, along = columns
        return [
            Panel(
                f"{up} against {along}",
                {up: [(dict(xs)[t], y) for t, y in ys if t in dict(xs)]},
                scope.zone,
                "number",
                "dots",
                along,
            )
        ]
    return panels


def _periods(
    panel: Panel, rows: list[Row], line_of: Callable[[Row], str], stretch: tuple[int, int] | None, length: int
) -> list[Row]:
    """The rows to draw. The panel covers all of each period whose point is in the stretch."""
    spans = [(to_micros(row.start), to_micros(row.end), row) for row in rows if row.start and row.end]
    low, high = stretch or (-math.inf, math.inf)
    inside = [one for one in spans if low <= one[0] < high] or [one for one in spans if one[0] < low < one[1]]
    panel.span = (min(one[0] for one in inside), max(one[1] for one in inside)) if inside else None
    panel.has_more = length > 0
    for own in split((row for _, _, row in inside if row.kind not in ("angle", "turn")), line_of):
        if values := [row.value for row in own if row.value is not None]:
            panel.spreads[line_of(own[0])] = min(values), math.fsum(values) / len(values), max(values)
    return [row for start, _, row in spans if low - length <= start <= high + length] if length else rows
