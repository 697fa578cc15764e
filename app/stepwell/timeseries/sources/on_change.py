"""Whether a file has a row only when a value changes. If so, a long silence is a steady value, and else lost data."""

from collections import Counter
from collections.abc import Callable
from itertools import pairwise
from typing import Literal

from stepwell.language.times.instants import DAY
from stepwell.timeseries.database import query
from stepwell.timeseries.sources.files.doubts import Doubt
from stepwell.timeseries.sources.timing import Timing

Evidence = Literal["shown", "likely", "possible", "none"]
_LOOKED_AT = 2000
_FEWEST = 4
_TELLING = 3
"""If a sampled channel would have repeated a value this often by chance, one that never does is not sampled."""


def first_values(samples: str) -> list[float]:
    return [row[0] for row in query(f"SELECT v FROM ({samples}) ORDER BY t, n LIMIT {_LOOKED_AT}")]


def is_mostly_empty(rows: str) -> bool:
    return bool(query(f"SELECT 2 * count(v0) < count(*) FROM ({rows})")[0][0])


def marks_changes(rows: str) -> bool:
    """Whether a column of text, `v0`, is mostly empty, and has values that recur but never twice running."""
    cells = [row[0] for row in query(f"SELECT v0 FROM ({rows}) LIMIT {10 * _LOOKED_AT}")]
    values = [one for one in cells if one is not None]
    repeats = sum(earlier == later for earlier, later in pairwise(values))
    return len(set(values)) < len(values) <= len(cells) / 5 and repeats <= len(values) / 50


def evidence_of_change_only(
    timing: Timing, extent: tuple[int, int], time_column: str, read: Callable[[], list[float]]
) -> Evidence:
    """`read` gives the first values. It is called only if the spacing leaves the matter open."""
    has_gaps = timing.longest > timing.gap_limit
    if "changed" in time_column.casefold() and (has_gaps or not timing.regular):
        return "shown"
    due = timing.due(*extent) if timing.regular else (extent[1] - extent[0]) / max(timing.step, 1)
    is_mostly_silent = has_gaps and 2 * timing.rows < due
    if timing.rows < _FEWEST or (timing.regular and not is_mostly_silent):
        return "none"
    values = read()
    repeats = sum(earlier == later for earlier, later in pairwise(values))
    by_chance = sum(count * (count - 1) for count in Counter(values).values()) / max(len(values), 1)
    if repeats > len(values) / 50:  # a restart of the logger repeats a value now and then
        return "possible" if is_mostly_silent and not timing.regular else "none"
    if by_chance >= _TELLING + 10 * repeats:
        return "likely" if timing.regular else "shown"
    if timing.regular or not has_gaps:
        return "none"
    return "possible" if timing.step >= DAY else "likely"  # samples that are taken by hand are irregular too


def doubt_about(name: str) -> Doubt:
    return Doubt(
        "change_only",
        f"`{name}` has long stretches with no value. Is one written only when it changes, so that it holds "
        "until the next, or is data missing there?",
        {"it holds until the next row": {"change_only": True}, "data is missing": {"change_only": False}},
    )
