"""The plot of a list of anomalies."""

from collections.abc import Sequence
from dataclasses import replace

from stepwell.language.times.instants import to_micros
from stepwell.language.times.intervals import Interval
from stepwell.timeseries.analysis.findings import AnomalousEpisode
from stepwell.timeseries.analysis.grid import curve_of, if_recorded
from stepwell.timeseries.output.panels import Detail, Panel, panel_of
from stepwell.timeseries.query.scope import Scope

_PLOTTED = 3


def panels_with(
    scope: Scope, episodes: Sequence[AnomalousEpisode], during: Sequence[str], detail: Detail
) -> list[Panel]:
    """The channels that are most responsible for the first episodes, with all episodes shaded."""
    names = [one.channels[0] for one in episodes] + [name for one in episodes for name in one.channels]
    names, panels = list(dict.fromkeys(names))[:_PLOTTED], list[Panel]()
    shaded = [(to_micros(one.start), to_micros(one.end)) for one in episodes]
    for name in names:
        ranges = scope.ranges(during, scope.channels_in([scope.expanded(scope.read(name))]))
        starts, ends = [one.start for one in ranges], [one.end for one in ranges]
        span = Interval(
            min(filter(None, starts)) if all(starts) else None, max(filter(None, ends)) if all(ends) else None
        )
        with if_recorded():  # the data has changed since
            curve = curve_of(scope, name, detail.reach(span, scope.zone))
            panel = panel_of(curve, detail.for_each_of(names), detail.stretch)
            panels.append(replace(panel, shaded=shaded, shading="anomalous"))
    return panels
