"""The episodes in which channels did not behave as they normally do, and the channels that are responsible."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from statistics import median_low

import numpy as np

from stepwell.language.times.instants import DAY, SECOND, from_micros
from stepwell.language.times.intervals import Interval
from stepwell.results.figures import Figure, Table
from stepwell.results.formatting import plural, show_duration
from stepwell.results.result import Finding
from stepwell.results.views import brief
from stepwell.timeseries.analysis.findings import AnomalousEpisode, Findings, described, judged, listed
from stepwell.timeseries.analysis.grid import (
    Grid,
    Mask,
    Stretch,
    if_recorded,
    most_slices,
    read_grid,
    slice_size,
)
from stepwell.timeseries.analysis.limits import chosen_channels
from stepwell.timeseries.analysis.normal import FEWEST, FEWEST_TOGETHER, Departure, Normal, departures, learn
from stepwell.timeseries.problems import QueryError, RecordingError, in_field
from stepwell.timeseries.query.scope import Scope
from stepwell.timeseries.sources.channel import Channel
from stepwell.timeseries.sources.series import Series

_SURROUNDINGS = 28  # times the range: with no baseline, at least this much of the recording is learned from
_LISTED, _POINTED_TO, _MOST_KEPT = 5, 10, 1000
_PATTERNS = {"daily": "daily cycle", "weekly": "weekly cycle", "drift": "drifting, so only quick moves count"}


def anomalies(scope: Scope, names: Sequence[str], during: Sequence[str], baseline: str | None = None) -> Findings:
    """With no `baseline`, what is normal is learned from the range and the recording around it."""
    channels = [one for one in chosen_channels(scope, names) if names or one.is_recorded]
    names = list(dict.fromkeys(one.name for one in channels))
    ranges, series = _recorded(scope, channels, during, "during")
    looked_at, most = [_hull(map(_sampled, own)) for own in series], most_slices(len(names))
    sampled = [one for one in series[0] if not one.holds] or series[0]
    step = median_low(one.timing.at(sum(looked_at[0]) // 2).step for one in sampled) or SECOND
    if baseline:
        (known,), (own,) = _recorded(scope, channels, [baseline], "baseline")
        usual, source = _hull(map(_sampled, own)), known.label
    else:
        usual = _around(looked_at, _hull(one.baseline.bounds for own in series for one in own), most * step)
        source = "the data itself, less what stands out. Give a `baseline` that was normal to find more"
    stretches = [usual, *(one for one in looked_at if not usual[0] <= one[0] <= one[1] <= usual[1])]
    size = slice_size(step, sum(high - low for low, high in stretches), most)
    grid = read_grid(scope, names, stretches, step, size)
    learned, asked = grid.within([usual]), grid.within([(low - size + step, high) for low, high in looked_at])
    if (count := int(np.isfinite(grid.means[learned]).sum(0).max())) < FEWEST:
        what = "samples" if size == step else f"slices of {show_duration(size / 1e6)}"
        advice = ". Give a longer `baseline`" + ", or a shorter range" * (size > step) if baseline else ""
        raise RecordingError(
            f"There is too little in {source if baseline else 'the recording'} to learn what is normal: "
            f"it takes {FEWEST} {what}, and has {count}{advice}."
        )
    normal = learn(grid, learned, is_trusted=bool(baseline))
    is_judged = np.isfinite(normal.spread) & np.isfinite(grid.means[asked]).any(0)
    if not is_judged.any():
        raise RecordingError(f"No channel has data both in {ranges[0].label} and in the time to learn from.")
    strongest = departures(grid, normal, asked)
    found = _listed(scope, [_episode(scope, names, grid, normal, one, step) for one in strongest[:_MOST_KEPT]])
    found.answer = f"anomalous episodes in {_named(names, is_judged, 3)}: {len(strongest):,}"
    found.title = f"anomalies in {_named(names, is_judged, 3)}"
    found.headline = plural(len(strongest), "unusual episode") if strongest else "Nothing unusual"
    found.note(f"all but the {_MOST_KEPT:,} strongest episodes" * (len(strongest) > _MOST_KEPT), "left out")
    found.range, found.zone = "; ".join(one.label for one in ranges), str(scope.zone)
    found.method["learned from"] = source
    for pattern, words in _PATTERNS.items():
        if (has_it := np.array([pattern in own for own in normal.patterns])).any():
            found.method[words] = _named(names, has_it)
    if not is_judged.all():
        found.note(f"{_named(names, ~is_judged)} had too little data to be judged", "warning", "warning")
    if count < FEWEST_TOGETHER:
        found.note(f"under {FEWEST_TOGETHER} samples, so each channel is judged alone", "little to learn from")
    elif usual[1] - usual[0] < 1.9 * DAY and any(high - low > DAY for low, high in looked_at) and baseline:
        found.note("under two days, so a daily cycle would not be known", "little to learn from")
    if size > step:
        found.method["resolution"] = f"the mean, lowest and highest of each {show_duration(size / 1e6)}"
    found.method["method"] = (
        "each channel is compared with its usual value, and with a prediction from all channels; "
        "a score above 1 is beyond what is normal. Unusual need not mean faulty"
    )
    return found


def _listed(scope: Scope, episodes: list[tuple[AnomalousEpisode, Figure, Figure]]) -> Findings:
    """Each comes with its first channel's furthest and usual value. The strongest are events."""
    found = Findings(episodes=[one for one, _, _ in episodes], level="warning" if episodes else "fine")
    found.found = [Interval(one.start, one.end).phrase for one, _, _ in episodes[:_POINTED_TO]]
    for one, furthest, usual in episodes[:_LISTED]:
        text = f"usually {brief(usual)}" + f"; also {listed(one.channels[1:], 4)}" * (len(one.channels) > 1)
        start, end, peak = Figure(one.start), Figure(one.end), replace(furthest, note="")
        found.events.append(Finding(one.channels[0], text, start, end, furthest.level or "warning", peak))
    rows = (
        {"start": one.start, "end": one.end, "channels": ", ".join(one.channels)}
        | {"furthest": furthest, "usual": usual, "score": one.score}
        for one, furthest, usual in episodes
    )
    found.tables = [Table.of("episodes", rows)] * bool(episodes)
    found.about = described(scope, (event.subject for event in found.events))
    return found


def _recorded(
    scope: Scope, channels: list[Channel], phrases: Sequence[str], field: str
) -> tuple[list[Interval], list[list[Series]]]:
    """The ranges, and for each the series that have samples in it. Calculated channels stand on their inputs."""
    inputs = scope.channels_in(scope.expanded(scope.read(one.name)) for one in channels)
    if not inputs:
        raise QueryError("In `of`: name a recorded channel.")
    with in_field(field):
        ranges = scope.ranges(phrases, inputs)
    found = []
    for span in ranges:
        every, there = [scope.series(channel, span) for channel in inputs], []
        for series in every:
            with if_recorded():
                if (series.holds and series.bounds[0] < series.bounds[1]) or series.census():
                    there.append(series)
        if not there:
            every[0].census()  # it says what the data covers
        found.append(there)
    return ranges, found


def _sampled(series: Series) -> Stretch:
    """Without the empty time at the range's ends, which would only make the slices longer."""
    if series.holds or not (series.start or series.end):
        return series.bounds
    first, last = series.query("SELECT min(t), max(t) FROM samples")[0]
    return first, last + 1


def _hull(stretches: Iterable[Stretch]) -> Stretch:
    starts, ends = zip(*stretches, strict=True)
    return min(starts), max(ends)


def _around(looked_at: Sequence[Stretch], whole: Stretch, room: int) -> Stretch:
    """The part of the whole that is nearest to the ranges, so that a range which is unusual throughout is found."""
    low, high = _hull(looked_at)
    length = max(room, _SURROUNDINGS * (high - low))
    start = max(whole[0], min((low + high - length) // 2, whole[1] - length))
    return start, min(whole[1], start + length)


def _named(names: Sequence[str], chosen: Mask, most: int = 12) -> str:
    own = [name for name, is_chosen in zip(names, chosen, strict=True) if is_chosen]
    return ", ".join(own) if len(own) <= most else plural(len(own), "channel")


def _episode(
    scope: Scope, names: Sequence[str], grid: Grid, normal: Normal, departure: Departure, step: int
) -> tuple[AnomalousEpisode, Figure, Figure]:
    """It ends when its last slice's samples do, and no later than the next sample."""
    rows, column, last = departure.rows, departure.channels[0], departure.rows.stop - 1
    following = int(grid.times[last] + grid.size - (grid.times[last] - grid.starts[last]) // step * step)
    edges = int(grid.times[rows.start]), min([following, *map(int, grid.times[last + 1 : last + 2])])
    start, end = (from_micros(edge, scope.zone) for edge in edges)
    samples, expected = np.array([grid.lows[rows, column], grid.highs[rows, column]]), normal.expected[rows, column]
    side, row = np.unravel_index(np.nanargmax(np.abs(samples - expected)), samples.shape)
    curve = grid.curves[column]
    assert curve
    furthest = judged(scope, names[column], curve.shown(float(samples[side, row])), curve.unit, "furthest")
    usual, channels = Figure(curve.shown(float(expected[row])), curve.unit), [names[at] for at in departure.channels]
    return AnomalousEpisode(start, end, channels, str(furthest), str(usual), departure.score), furthest, usual
