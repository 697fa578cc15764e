"""What a counter has counted: its readings, with dropouts, resets, rollovers and swapped meters told apart.

Each odd step is judged by how fast the counter otherwise runs, so no rule depends on its unit.
"""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Literal, NamedTuple

from stepwell.language.times.instants import DAY, HOUR
from stepwell.results.formatting import plural, show_duration, show_number
from stepwell.timeseries.database import query
from stepwell.timeseries.sources.series import Series

_PLAUSIBLE = 2
"""A step may be this many times as fast as the fastest ordinary one."""
_BURST = 10
_APART = 64
"""A step that is this many times as fast as any other was not counted by the meter."""
_IMPOSSIBLE = 10_000
"""Between these two, a rise may be a burst of use or a new meter."""
_FEW = 3
"""More odd steps of one kind than this are the way that the meter runs."""
_LONGEST_DROPOUT = 50  # odd steps
_MARGINS = (12, 500)
"""The usual intervals that are read on each side of an archive's range: more where a fall may be half a dropout."""
_REGISTERS = sorted(
    [*(10.0**digits for digits in range(4, 16)), 2.0**15, 2.0**24, 2.0**31]
    + [2**16 / scale for scale in (1, 10)]
    + [2**32 / scale for scale in (1, 10, 100, 1000)]
)
_SMALL_REGISTERS = (256.0, 1000.0, 1024.0, 4096.0)
_NOTES = {
    "dropout": "dropped out {times} (it read {after} at {at}, then went on where it was); those readings are left out",
    "reset": "was reset {times} (from {before} to {after} at {at}); it is taken to have counted on from zero",
    "rollover": "rolled over {times} (from {before} to {after} at {at}); the count goes on across that",
    "jump": "rose suddenly {times} (from {before} to {after} at {at}); that is counted as use",
    "swap": "jumped as a swapped meter does {times} (from {before} to {after} at {at}); that step is left out",
}


class _OddStep(NamedTuple):
    time: int
    before: float
    after: float
    length: int
    still: int
    """The time since the reading last moved. A meter that hung catches up in one step."""


class Break(NamedTuple):
    what: Literal["dropout", "reset", "rollover", "swap", "jump"]
    time: int
    end: int
    """Of a dropout, the time of the next good reading."""
    before: float
    after: float
    offset: float
    """What is added to the later readings, so that they go on from the earlier ones."""


@dataclass(frozen=True)
class Meter:
    """A counter from `low` up to `high`."""

    series: Series
    low: int
    high: int

    @cached_property
    def breaks(self) -> list[Break]:
        """Where nobody has said what a jump is, one by under a tenth of the reading is taken for use."""
        channel = self.series.channel
        said = channel.jumps or (channel.parts and channel.parts[0].table.options.jumps)
        return [
            one._replace(what="swap", offset=one.before - one.after)
            if one.what == "jump" and (said == "swap" if said else one.after > 1.1 * one.before)
            else one
            for one in self.found
        ]

    @cached_property
    def found(self) -> list[Break]:
        """A file is judged whole, so that every range sees the same. An archive is judged near the range."""
        series = self.series
        if series.channel.parts:
            span = series.extent[0], series.extent[1] + 1
            found = series.fact("breaks", lambda: list(_breaks(series.between(*span), only_rises=False)))
            return [Break(*one) for one in found]
        for margin in (steps * series.timing.step for steps in _MARGINS):
            span = self._with_neighbours(self.low - margin, self.high + margin)
            breaks = list(_breaks(series.between(*span), only_rises=series.channel.only_rises))
            if series.channel.only_rises or all(one.what in ("dropout", "rollover") for one in breaks):
                break
        return breaks

    def table(self, low: int, high: int) -> str:
        """SQL with a row for each good reading: `t`; `total`, which goes on across breaks; its `pace` for each
        microsecond up to the next one; and `lost`, the time from which the readings before that are dropouts.
        """
        low, high = self._with_neighbours(low, high)
        for one in (one for one in self.breaks if one.what == "dropout"):
            low, _ = self._with_neighbours(one.time, high) if one.time <= low < one.end else (low, 0)
            high = one.end + 1 if one.time < high <= one.end else high
        marks = {low: (0.0, False)}
        within = [one for one in self.breaks if low < one.time < high]
        for one, offset in zip(within, accumulate(one.offset for one in within), strict=True):
            marks |= {one.time: (offset, True)} | {one.end: (offset, False)}
        offsets, bad = map(list, zip(*marks.values(), strict=True))
        listed = f"unnest({list(marks)}::BIGINT[]) AS t, unnest({_doubles(offsets)}) AS plus, unnest({bad}) AS is_bad"
        # Of the rows that share a time the last counts, but nothing may be lost at the very start.
        total = f"if(t = {self.series.extent[0]}, arg_min(v0, n), arg_max(v0, n))"
        return f"""
            WITH own AS (
                SELECT t, {total} AS v FROM ({self.series.between(low, high)}) WHERE v0 IS NOT NULL GROUP BY t),
            marked AS (
                SELECT own.t, v + plus AS total, is_bad, if(lead(is_bad) OVER w, lead(own.t) OVER w, NULL) AS lost
                FROM own ASOF JOIN (SELECT {listed}) AS marks ON own.t >= marks.t WINDOW w AS (ORDER BY own.t))
            SELECT t, total, (lead(total) OVER w - total) / (lead(t) OVER w - t) AS pace, lost
            FROM marked WHERE NOT is_bad WINDOW w AS (ORDER BY t)"""

    def _with_neighbours(self, low: int, high: int) -> tuple[int, int]:
        before, after = self.series.sample_before(low), self.series.sample_from(high)
        return low if before is None else before, high if after is None else after + 1

    @cached_property
    def breaks_within(self) -> list[Break]:
        """Those that bear on the range."""
        reach = self._with_neighbours(self.low, self.high)[1] if self.breaks else 0
        return [one for one in self.breaks if self.low < one.end and one.time < reach]

    def notes(self) -> list[str]:
        series, notes = self.series, []
        for what, words in _NOTES.items():
            if own := [one for one in self.breaks_within if one.what == what]:
                times = "once" if len(own) == 1 else plural(len(own), "time")
                before, after = show_number(own[0].before), show_number(own[0].after)
                said = words.format(times=times, before=before, after=after, at=series.show(own[0].time))
                notes.append(f"{series.channel.name} {said}")
        return notes + self._gap_note()

    def _gap_note(self) -> list[str]:
        series = self.series
        is_blank = f"SELECT 1 FROM ({series.between(*self._with_neighbours(self.low, self.high))}) WHERE v0 IS NULL"
        timing = series.timing
        is_whole = series.channel.parts and timing.longest <= timing.gap_limit and not timing.changes
        if series.change_only or (is_whole and not query(f"{is_blank} LIMIT 1")):
            return []
        rows = f"SELECT t, lead(t) OVER (ORDER BY t) - t AS length FROM ({self.table(self.low, self.high)})"
        within = f"t < {self.high} AND t + length > {self.low}"
        for start, length in query(f"FROM ({rows}) WHERE {within} ORDER BY length DESC, t LIMIT 1"):
            if length > timing.at(start).gap_limit:
                gap = f"{show_duration(length / 1e6, in_days=series.is_daily)} from {series.show(start)}"
                return [f"{series.channel.name} has no reading for {gap}; its increase is spread evenly over a gap"]
        return []


def _doubles(values: list[float]) -> str:
    return f"{list(map(repr, values))}::DOUBLE[]"


def _breaks(rows: str, *, only_rises: bool) -> Iterator[Break]:
    moves = f"""
        SELECT *, t - coalesce(lag(t) OVER (ORDER BY t, n), t - length) AS still,
            abs(after - before) / greatest(length, 1) AS pace,
            before = 0 OR coalesce(lag(after < before) OVER (ORDER BY t, n), false) AS follows_fall
        FROM (SELECT t, n, lag(v0) OVER w AS before, v0 AS after, t - lag(t) OVER w AS length
            FROM ({rows}) WHERE v0 IS NOT NULL WINDOW w AS (ORDER BY t, n))
        WHERE after <> before"""
    forward, backward = (0.0, 0.0) if only_rises else _fastest(moves)
    is_odd = f"pace > {_PLAUSIBLE} * if(after > before, {forward!r}::DOUBLE, {backward!r}::DOUBLE)"
    columns = "t, before, after, length, still"
    found = query(f"SELECT {columns} FROM ({moves}) WHERE {'after < before' if only_rises else is_odd} ORDER BY t, n")
    steps = list(map(_OddStep._make, found))
    if only_rises:
        yield from (Break("reset", one.time, one.time, one.before, one.after, one.before) for one in steps)
        return
    judged = _judged(steps, forward, set())
    times = {one.time for one in judged if one.what == "reset"}
    if resets := [step for step in steps if step.time in times]:
        if size := _small_register(resets, forward):
            judged = [one._replace(what="rollover", offset=size) if one.what == "reset" else one for one in judged]
        else:
            judged = _judged(steps, forward, {time % DAY // HOUR for time in times})
    rises = [one.after - one.before for one in judged if one.what in ("swap", "jump") and one.after > one.before]

    def is_habit(one: Break) -> bool:
        """No meter is swapped often, or twice for one that is about as far ahead."""
        if one.what not in ("swap", "jump") or (own := one.after - one.before) < 0:
            return False
        return len(rises) > _FEW or (one.what == "jump" and sum(own / 3 < rise < 3 * own for rise in rises) > 1)

    yield from (one for one in judged if not is_habit(one))


def _small_register(resets: list[_OddStep], fastest: float) -> float | None:
    """A meter may stand near a small round number by chance, so every fall must fit, and none be by the clock."""
    size = next((size for size in _SMALL_REGISTERS if size > max(one.before for one in resets)), None)
    is_timed = len(resets) > 1 and len({one.time % DAY for one in resets}) == 1 and resets[0].length < DAY
    if size is None or is_timed or not any(one.after for one in resets):
        return None
    return size if all(size - one.before + one.after <= 1.1 * fastest * one.length for one in resets) else None


def _fastest(moves: str) -> tuple[float, float]:
    """The fastest ordinary rise, and the fastest ordinary fall, which is 0 unless the meter runs both ways."""
    found = query(f"""
        SELECT after > before, max(pace), count(*) FROM ({moves})
        WHERE length > 0 AND if(after > before, NOT follows_fall, after >= before / 2 OR after < 0)
        GROUP BY 1, floor(log2(pace) * 4) ORDER BY 2""")
    rises, falls = ([(pace, count) for rose, pace, count in found if rose == way] for way in (True, False))

    def middle(paces: list[tuple[float, int]]) -> float:
        passed = list(accumulate(count for _, count in paces))
        return paces[bisect_right(passed, (passed[-1] - 1) // 2)][0] if paces else 0.0

    def reached(paces: list[tuple[float, int]], fastest: float) -> float:
        for pace, _ in paces:
            fastest = pace if fastest < pace < _APART * fastest else fastest
        return fastest

    forward = reached(rises, middle(rises))
    limit = reached(falls, forward or middle(falls))
    ordinary = [(pace, count) for pace, count in falls if pace <= limit]
    return forward, ordinary[-1][0] if sum(count for _, count in ordinary) > _FEW else 0.0


def _judged(steps: list[_OddStep], fastest: float, reset_hours: set[int]) -> list[Break]:
    """The briefest dropouts are taken out first, lest one's end be taken for that of something earlier."""
    found: list[Break] = []
    for is_brief in (True, False):
        at, others = 0, []
        while at < len(steps):
            step, later = steps[at], steps[at + 1 : at + _LONGEST_DROPOUT]
            later = [one for one in later[:1] if one.time - one.still == step.time] if is_brief else later
            is_due = step.length < DAY and step.time % DAY // HOUR in reset_hours
            if back := _comeback(step, later, fastest, is_due=is_due):
                found.append(Break("dropout", step.time, back.time, step.before, step.after, 0.0))
                at += later.index(back) + 1
            else:
                others.append(step)
            at += 1
        steps = others
    found += filter(None, (_lasting(step, fastest, restarts=bool(reset_hours)) for step in steps))
    # A brief dropout may lie within a longer one.
    outer: list[Break] = []
    for one in sorted(found, key=lambda one: one.time):
        outer += [one] * (not outer or one.time >= outer[-1].end)
    return outer


def _comeback(left: _OddStep, later: list[_OddStep], fastest: float, *, is_due: bool) -> _OddStep | None:
    """The step with which the meter goes on from where it was before it `left`, if there is one.

    Where a reset `is_due`, as each midnight, one step may well pass the last total, so it takes a far larger one.
    """
    is_spike = left.after > left.before
    if is_spike and left.before <= 0:
        return None
    for step in later:
        has_stayed = step.time - step.still == left.time
        least = _APART if is_spike or not has_stayed else _BURST if is_due else _PLAUSIBLE
        is_sudden = (step.after - step.before) * (-1 if is_spike else 1) > least * fastest * step.length
        most = _PLAUSIBLE * fastest * (step.time - left.time + left.still)
        if is_sudden and 0 <= step.after - left.before <= max(most, has_stayed * left.before / 10):
            return step
    return None


def _lasting(step: _OddStep, fastest: float, *, restarts: bool) -> Break | None:
    """What a step is after which the meter does not come back. None for one that the meter did count.

    A meter that `restarts` at other times may have counted far again by the next reading.
    """
    time, before, after = step[:3]
    most = _PLAUSIBLE * fastest * step.length
    swap = Break("swap", time, time, before, after, before - after)
    if after > before:
        if not fastest or after - before <= max(_APART * fastest * step.still, abs(before) / 100):
            return None
        if after - before > _IMPOSSIBLE * fastest * step.still or (after > 1000 * abs(before) and not restarts):
            return swap
        return swap._replace(what="jump", offset=0.0) if after - before > 3 * DAY * fastest else None
    size = next((size for size in _REGISTERS if size > before), 0.0)
    if 0 <= after < before * (0.99 if restarts else 0.5):
        if 0 < size - before + after <= most:
            return Break("rollover", time, time, before, after, size)
        if after <= 1.5 * most or not fastest:
            return Break("reset", time, time, before, after, before)
    return swap if before - after > most > 0 else None
