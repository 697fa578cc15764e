"""Panels as the web page's charts."""

import math
from datetime import tzinfo

from stepwell.capability.page import Chart, Line, Strip
from stepwell.language.times.instants import DAY, HOUR
from stepwell.timeseries.analysis.findings import described
from stepwell.timeseries.output.panels import Detail, Kind, Panel, panels_of
from stepwell.timeseries.problems import NoSamples
from stepwell.timeseries.query.model import Query
from stepwell.timeseries.query.scope import Scope
from stepwell.timeseries.query.selection import Prepared

Window = tuple[float, float] | None
_SLICES = 1400
"""For all of a plot's curves together. Each gives up to four points, so a reply stays under 300 KB."""
_FEWEST_SAMPLES = 100


def charts_of(query: Query, scope: Scope, kind: Kind | None, window: Window) -> list[Chart]:
    try:
        return as_charts(panels_of(query, scope, kind, detail_in(window)), scope)
    except NoSamples as nothing:
        if not window:
            raise
        return [Chart(title="", lines=[], remark=str(nothing))]


def chart_of_channel(scope: Scope, name: str, window: Window) -> Chart:
    """With no window, of the hour, day, week or more that ends with its latest value and has enough samples."""
    query, is_old = Query(of=[name]), False
    if not window:
        every = [scope.series(channel).glance for channel in Prepared(query, scope).channels]
        end = min(one.until if one.holds else (one.sample_before(one.until) or one.until) + 1 for one in every)
        is_old = any(one.overdue_since(scope.now) for one in every)
        step = max(one.timing.step for one in every)
        length = next((one for one in (HOUR, DAY, 7 * DAY, 30 * DAY) if one >= _FEWEST_SAMPLES * step), 365 * DAY)
        window = (end - length) / 1000, end / 1000
    around = detail_in(window).reach(None, scope.zone)  # an archive would fetch all of an open range
    chart = charts_of(query.as_query(during=[around.phrase]), scope, None, window)[0]
    return chart.model_copy(update={"remark": "Old"}) if is_old else chart


def detail_in(window: Window) -> Detail:
    return Detail(_SLICES, (math.floor(window[0] * 1000), math.ceil(window[1] * 1000)) if window else None)


def as_charts(panels: list[Panel], scope: Scope | None = None, *, has_finer: bool = True) -> list[Chart]:
    """All that is drawn over time goes into one chart, which gives it one cursor."""
    timed = [panel for panel in panels if panel.axis == "time"]
    about = described(scope, (panel.name for panel in panels)) if scope else {}
    charts = [_chart(panel).model_copy(update={"about": about}) for panel in panels if panel.axis != "time"]
    if not timed:
        return charts
    spans = [panel.span for panel in timed if panel.span]
    together = Chart(
        title="; ".join(panel.title for panel in timed),
        lines=[line for panel in timed if not panel.states for line in _lines(panel, 1000)],
        strips=[
            Strip(name=panel.name, states=[(start / 1000, end / 1000, name[:80]) for start, end, name in panel.states])
            for panel in timed
            if panel.states
        ],
        about=about,
        shaded=[(start / 1000, end / 1000) for start, end in timed[0].shaded],
        notes=sorted({(time / 1000, text) for panel in timed for time, text in panel.notes}),
        shading=timed[0].shading if timed[0].shaded else "",
        has_finer=has_finer,
        has_more=has_finer and all(panel.has_more for panel in timed),
        span=(min(one[0] for one in spans) / 1000, max(one[1] for one in spans) / 1000) if spans else None,
    )
    return [together, *charts]


def as_panels(chart: Chart, zone: tzinfo) -> list[Panel]:
    """The other way, for a picture of a result's own chart: a panel for each unit."""
    size, panels = 1000 if chart.axis == "time" else 1, dict[str, Panel]()
    for line in (line for line in chart.lines if line.x):
        title = chart.title + f" ({line.unit})" * bool(line.unit and line.unit not in chart.title)
        panel = panels.setdefault(line.unit, Panel(title, {}, zone, chart.axis, chart.style, chart.across, chart.names))
        panel.lines[line.name] = [
            (x * size, math.nan if y is None else y) for x, y in zip(line.x, line.y, strict=False)
        ]
        panel.levels += line.limits
        panel.shaded = [(int(start * size), int(end * size)) for start, end in chart.shaded if chart.axis == "time"]
    return list(panels.values())


def _chart(panel: Panel) -> Chart:
    if panel.axis == "elapsed":
        is_short = all(x < 3 * DAY for points in panel.lines.values() for x, _ in points)
        across = f"{'hours' if is_short else 'days'} from the start"
        return Chart(title=panel.title, lines=_lines(panel, HOUR if is_short else DAY), axis="number", across=across)
    lines, names = _lines(panel, 1), panel.names
    return Chart(title=panel.title, lines=lines, style=panel.style, axis=panel.axis, across=panel.across, names=names)


def _lines(panel: Panel, size: int) -> list[Line]:
    sides = {"low edge": 1, "high edge": 2} if panel.band else {}
    edges = {name: [(one[0], one[at]) for one in panel.band] for name, at in sides.items()}
    return [
        Line(
            name=panel.name if [name] == list(panel.lines) and panel.name else name,
            x=[x / size for x, _ in points],
            y=[y if math.isfinite(y) else None for _, y in points],
            unit=panel.unit,
            scale=panel.name,
            limits=list(dict.fromkeys(panel.levels)),
            marks=[(x / size, y) for x, y in panel.marks if panel.style == "line" and name == next(iter(panel.lines))],
            spread=panel.spreads.get(name),
        )
        for name, points in (panel.lines | edges).items()
    ]
