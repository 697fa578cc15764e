"""What one channel is expected to be, from the time of day and week, and from its own slow drift."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from stepwell.language.times.instants import DAY
from stepwell.timeseries.analysis.grid import Mask, Times, Values

_KINDS_OF_DAY = (
    ("daily", (0, 0, 0, 0, 0, 0, 0)),
    ("weekly", (0, 0, 0, 0, 0, 1, 1)),
    ("weekly", (0, 1, 2, 3, 4, 5, 6)),
)
"""From Monday on, the days that are alike have one number."""
_WORTHWHILE = 0.9  # a cycle must cut the mean error to this share
_DRIFT_PARTS = 20


class Week:
    """The place of each slice in a table with a row for each day and a column for each time of day."""

    def __init__(self, clock_times: Times, size: int) -> None:
        days, self._day = np.unique(clock_times // DAY, return_inverse=True)
        slots, self._slot = np.unique(clock_times % DAY // size, return_inverse=True)
        self._weekday = (days + 3) % 7  # 1970 began on a Thursday
        self._shape = len(days), len(slots)

    def expected(self, values: Values, learned: Mask, fewest_days: int) -> tuple[Values, str]:
        """The median of like times on other days, if that fits better than one median. And the name of the cycle."""
        best, cycle = np.full(len(values), np.median(values[learned])), ""
        if self._shape[0] <= fewest_days:
            return best, cycle
        table = np.full(self._shape, np.nan)
        table[self._day[learned], self._slot[learned]] = values[learned]
        for name, kinds in _KINDS_OF_DAY:
            medians, kind = np.empty(self._shape), np.array(kinds)[self._weekday]
            for one in np.unique(kind):
                medians[kind == one] = _median_of_others(table[kind == one], fewest_days)
            found = medians[self._day, self._slot]
            is_known = np.isfinite(found)
            # A time of day that was left out of the fit, as for a daily fault, lies between its neighbours.
            rows = np.flatnonzero(is_known)
            between = best if cycle or not len(rows) else np.interp(np.arange(len(found)), rows, found[rows])
            found = np.where(is_known, found, between)
            new, old = (np.abs(values - one)[learned] for one in (found, best))
            most = np.quantile(np.maximum(new, old), 0.98)  # so that a few wild samples do not decide
            fits = np.minimum(new, most).sum() < _WORTHWHILE * np.minimum(old, most).sum()
            if fits and is_known[learned].mean() > 0.5:
                best, cycle = found, name
        return best, cycle


def _median_of_others(table: Values, fewest: int) -> Values:
    """For each cell, the median of the rest of its column. A day that predicted itself would seem to fit too well."""
    order = np.argsort(table, axis=0)
    ordered, is_there = np.take_along_axis(table, order, 0), np.isfinite(table)
    rank, others = np.argsort(order, axis=0), is_there.sum(0) - is_there
    middle = [np.minimum(at + (at >= rank), len(table) - 1) for at in ((others - 1) // 2, others // 2)]
    low, high = (np.take_along_axis(ordered, at, 0) for at in middle)
    return np.where(others >= fewest, (low + high) / 2, np.nan)


def drifts(values: Values, share: float) -> bool:
    """Whether they show no level to which they return: a parabola explains this share of their ranks' variance."""
    _, place, counts = np.unique(values, return_inverse=True, return_counts=True)
    ranks, x = (np.cumsum(counts) - counts / 2)[place], np.linspace(-1, 1, len(values))
    return len(counts) > 2 and bool(np.polyval(np.polyfit(x, ranks, 2), x).var() > share * ranks.var())


def recent_level(values: Values, places: Times, learned: int) -> Values:
    """The median of the values just before each one. It starts afresh after a long gap."""
    width = max(learned // _DRIFT_PARTS, 5)
    level, there = np.full(len(values), np.nan), np.flatnonzero(np.isfinite(values))
    for rows in np.split(there, np.flatnonzero(np.diff(places[there]) > width) + 1):
        own, stride = places[rows] - places[rows[0]], width // 8 + 1
        even = np.interp(np.arange(own[-1] + 1), own, values[rows])
        medians = np.median(sliding_window_view(even, min(width, len(even)))[::stride], axis=1)
        # Before the first whole window, the level is taken to have moved at its usual pace.
        pace, lag = np.median(np.diff(medians)) / stride if len(medians) > 1 else 0, width + stride
        level[rows] = np.interp(own - lag, stride * np.arange(len(medians)), medians) + pace * np.minimum(own - lag, 0)
    return level
