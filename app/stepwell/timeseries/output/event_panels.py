"""The plot of a result's events."""

from collections.abc import Sequence
from dataclasses import replace

from stepwell.language.times.instants import to_micros
from stepwell.language.times.intervals import Interval
from stepwell.results.figures import Figure
from stepwell.results.result import Result
from stepwell.timeseries.analysis.grid import curve_of, if_recorded
from stepwell.timeseries.output.panels import Detail, Panel, panel_of
from stepwell.timeseries.query.scope import Scope

_PLOTTED = 3


def panels_with(scope: Scope, result: Result, during: Sequence[str], detail: Detail, shading: str) -> list[Panel]:
    """The channels of the first events, with their limits, and with all stretches shaded that are not gaps.

    With no event, the first channels of the result's tables, and if any have limits, only those.
    """
    events, panels = [one for one in result.events if one.figure], list[Panel]()
    rows = [
        dict(zip((c.name for c in one.columns), row, strict=True)) for one in result.tables for row in one.figures()
    ]
    listed = [str(row["channel"]) for row in rows if "channel" in row]
    names = [one.subject for one in events] or [name for name in listed if scope.limits_of(name).levels] or listed
    spans = [(one.start, one.end) for one in events]
    spans += [(row.get("start"), row.get("end")) for row in rows if row.keys() & {"peak", "score"}]
    shaded = list[tuple[int, int]]()
    for start, end in sorted((_instant(start, scope), _instant(end, scope)) for start, end in spans if start and end):
        before = shaded.pop() if shaded and start <= shaded[-1][1] else (start, end)
        shaded.append((before[0], max(before[1], end)))
    for name in (names := list(dict.fromkeys(names))[:_PLOTTED]):
        ranges = scope.ranges(during, scope.channels_in([scope.expanded(scope.read(name))]))
        starts, ends = [one.start for one in ranges], [one.end for one in ranges]
        span = Interval(
            min(filter(None, starts)) if all(starts) else None, max(filter(None, ends)) if all(ends) else None
        )
        with if_recorded():  # the data has changed since
            curve = curve_of(scope, name, detail.reach(span, scope.zone))
            panel = panel_of(curve, detail.for_each_of(names), detail.stretch)
            panels.append(replace(panel, shaded=shaded, shading=shading, levels=scope.limits_of(name).levels))
    return panels


def _instant(time: Figure, scope: Scope) -> int:
    return to_micros(time.moment if time.moment.tzinfo else time.moment.replace(tzinfo=scope.zone))
