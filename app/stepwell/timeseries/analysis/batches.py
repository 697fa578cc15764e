"""Where each batch lies, its profile, and which stand out from the others."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from stepwell.language.times.instants import from_micros, show_time, to_micros
from stepwell.timeseries.analysis.regression import Numbers, robust_deviation, t_quantile
from stepwell.timeseries.analysis.samples import MOST_SAMPLES, samples_of
from stepwell.timeseries.problems import QueryError, RecordingError
from stepwell.timeseries.query.curves import Curve
from stepwell.timeseries.query.model import Query
from stepwell.timeseries.query.result import split
from stepwell.timeseries.query.run import answer
from stepwell.timeseries.query.scope import Scope

FEWEST = 5
_MOST_BATCHES, _POINTS = 1000, 400


def spans_of(query: Query, scope: Scope) -> dict[str, tuple[int, int]]:
    """The times of the first and the last sample of a query's one formula, in each of its groups."""
    edges = answer(query.as_query(measure=["first", "last"]), scope).rows
    times = {own[0].group: [row.time for row in own if row.time] for own in split(edges, lambda row: row.group)}
    spans = {name: (to_micros(own[0]), to_micros(own[-1])) for name, own in times.items() if own}
    if not spans or len(spans) > _MOST_BATCHES:
        raise RecordingError(f"That is {len(spans):,} batches, and this takes 1 to {_MOST_BATCHES:,}. Change `during`.")
    for (name, one), (following, other) in pairwise(sorted(spans.items(), key=lambda pair: pair[1])):
        if one[1] > other[0]:
            since, per = show_time(from_micros(other[0], scope.zone)), query.groupings[0]
            raise QueryError(
                f"In `per`: {name} comes back later, after {following} began at {since}, so it is not one batch. "
                f"Name a range in `during` in which each {per} runs once, or another `per`. "
                f'If {name} stands for no batch, write `only({per}, {per} != "{name}")`.'
            )
    return spans


def profiles(curve: Curve, spans: dict[str, tuple[int, int]]) -> tuple[Numbers, Numbers]:
    """Times from the start, and a row of values for each batch, with NaN after its end."""
    times, values = samples_of(curve, MOST_SAMPLES // 5)
    along = np.linspace(0, max(end - start for start, end in spans.values()), _POINTS)
    paths = [np.where(along <= b - a, np.interp(a + along, times, values), np.nan) for a, b in spans.values()]
    return along, np.array(paths)


def modified_scores(values: Numbers, least: float = 0) -> Numbers:
    """Iglewicz and Hoaglin's: the distance from the median in robust standard deviations of at least `least`."""
    known = values[np.isfinite(values)]
    if len(known) < FEWEST:
        return np.zeros(len(values))
    centre = np.median(known)
    # Where more than half are equal, the mean absolute deviation stands in.
    scale = max(robust_deviation(known) or 1.2533 * float(np.abs(known - centre).mean()), least)
    return np.asarray(np.nan_to_num((values - centre) / (scale or np.inf)))


def odd_ones(columns: Numbers, least: list[float]) -> tuple[Numbers, NDArray[np.bool_]]:
    """The scores of each figure of each batch, and which are odd.

    The bar rises with the number of figures and falls with that of batches, so that normal batches seldom reach it.
    """
    scores = np.array([modified_scores(one, floor) for one, floor in zip(columns, least, strict=True)])
    # The median absolute deviation is worth 37% as many samples as the standard deviation.
    bar = max(3.5, t_quantile(0.37 * columns.shape[1] + 2, 1 - 0.05 / columns.size))
    return scores, np.abs(scores) > bar
