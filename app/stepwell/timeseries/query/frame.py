"""The table that a query is worked out on: one row for each stretch of time in which nothing changes.

A row starts at a sample, or at a cut: where a sample's hold runs out, a day ends, or a shift begins. Its columns are:

- `t`, the instant at which it starts, and `inside`, whether that lies in the range;
- `since`, `until` and `dt`, the part of it that lies in the range;
- `src`, the clock whose sample it is, or -1 for a cut; and `n`, the sample's place in its file;
- `c0`, `c1`, …, each signal's value, or NULL.

Of several rows with one instant only the last one lasts. In an event log that is read alone, that goes for each `lane`,
and rows of different lanes may overlap. Each step of a calculation adds a layer with more columns.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import tzinfo
from math import gcd
from typing import Literal

from sqlglot import exp

from stepwell.language.times.instants import DAY, changes, offset_at
from stepwell.timeseries.problems import QueryError
from stepwell.timeseries.query.scope import ChannelName
from stepwell.timeseries.query.sql import TRUE, Sql, all_of, any_of, column, from_source, named, only_where, select, sql
from stepwell.timeseries.sources.events import events_in
from stepwell.timeseries.sources.series import Series, read_together

_MOST_CUTS = 20_000_000
_STAR = exp.Star()


@dataclass(frozen=True)
class Needs:
    """What the formulas ask of the frame."""

    grain: int = 0
    """Rows are cut wherever the clock time is a multiple of this."""
    instants: tuple[int, ...] = ()
    """And at these."""
    gaps: bool = False
    """The time in which no sample holds gets rows too."""
    samples_around: int = 0
    time_before: int = 0
    """How far the formulas look beyond the range."""
    history: bool = False
    """They depend on all that went before."""
    text_in_gaps: bool = True
    """It matters what a text was while the numbers of its rows had a gap."""


@dataclass
class _Clock:
    """Signals whose samples have the same times."""

    delay: int
    series: list[Series]
    columns: list[str]
    reach: tuple[int, int] = (0, 0)
    """What is read of them, in their own time."""

    @property
    def holds(self) -> bool:
        """Whether a row may last longer than the usual interval."""
        first = self.series[0]
        return first.is_log or (_outlasts_gaps(first) if first.channel.is_text else first.holds)

    @property
    def held_texts(self) -> list[str]:
        """The columns that hold through a gap in which the numbers of the same rows do not."""
        own = zip(self.columns, self.series, strict=True)
        return [] if self.holds else [name for name, one in own if one.channel.is_text and _outlasts_gaps(one)]


def _outlasts_gaps(text: Series) -> bool:
    return not (text.channel.parts and text.timing.is_even and text.timing.longest <= text.timing.step)


class Frame:
    def __init__(self, signals: Mapping[ChannelName, Series], low: int, high: int, needs: Needs) -> None:
        self.low, self.high = low, high
        self.zone: tzinfo = next(iter(signals.values())).zone
        self._changes = changes(self.zone, low, high)
        self.has_clock_changes = bool(self._changes)
        self._columns = {signal: f"c{at}" for at, signal in enumerate(signals)}
        clocks: dict[object, _Clock] = {}
        for signal, series in sorted(signals.items(), key=lambda pair: pair[1].channel.is_text):
            # Text goes with the numbers of its own rows.
            holds = series.holds and not (series.channel.is_text and (series.clock, False, signal.delay) in clocks)
            clock = clocks.setdefault((series.clock, holds, signal.delay), _Clock(signal.delay, [], []))
            clock.series.append(series)
            clock.columns.append(self._columns[signal])
        self._clocks = list(clocks.values())
        self._layers: list[tuple[str, Sql]] = []
        self._added = 0
        self.top = ""
        timing = self._clocks[0].series[0].timing
        self.has_lanes = len(self._clocks) == 1 and self._clocks[0].series[0].can_overlap
        self.is_log = self._clocks[0].series[0].is_log
        self.in_order = len(self._clocks) == 1 and timing.ordered and not (timing.changes or self.is_log)
        """Whether a pass over the top layer meets the rows oldest first."""
        self._build(needs)

    def value(self, signal: ChannelName) -> Sql:
        return column(self._columns[signal])

    def clock_of(self, signal: ChannelName) -> int:
        return next(at for at, clock in enumerate(self._clocks) if self._columns[signal] in clock.columns)

    def reach(self, signal: ChannelName) -> tuple[int, int]:
        return self._clocks[self.clock_of(signal)].reach

    def sampled(self, clocks: Iterable[int]) -> Sql:
        """Whether a row is a sample of any of these clocks. An instant that they share counts once."""
        if self.is_plain:
            return TRUE
        own = sorted(clocks) or list(range(len(self._clocks)))
        is_new = [sql("$at IS DISTINCT FROM t", at=column(f"at{clock}")) for clock in own]
        return any_of(*(all_of(sql("src = $clock", clock=clock), *is_new[:place]) for place, clock in enumerate(own)))

    def time_with(self, value: Sql) -> Sql:
        """The aggregate for how long it is not NULL."""
        template = "count($x) * $length" if self.length else "coalesce(sum(dt) FILTER ($x IS NOT NULL), 0)"
        return sql(template, x=value, length=self.length or 0)

    def local(self) -> Sql:
        """The clock time of a row, in microseconds."""
        at, found = column("since"), self._changes
        offset = exp.Case(
            ifs=[exp.If(this=sql("$at < $edge", at=at, edge=one.at), true=sql("$x", x=one.before)) for one in found],
            default=sql("$x", x=found[-1].after if found else 0),
        )
        return sql("$at + $offset", at=at, offset=offset if found else offset_at(self.low, self.zone))

    # Layers

    def table(self, statement: Sql) -> str:
        """A name for a statement, by which later ones can read it."""
        self._layers.append((f"layer{len(self._layers)}", statement))
        return self._layers[-1][0]

    def add(self, value: Sql, *, sorts: bool = False) -> Sql:
        """A column with this value. A window that `sorts` leaves the rows in any order."""
        self._added += 1
        self.top = self.table(select([_STAR, named(value, f"x{self._added}")], self.top))
        self.in_order &= not sorts
        return column(f"x{self._added}")

    def join(self, other: str, on: Sql, names: list[str], *, as_of: bool = False) -> list[Sql]:
        """Columns from the row of another table that goes with each row, or NULL. `on` calls that table `other`."""
        own = [f"x{self._added + at}" for at in range(1, len(names) + 1)]
        taken = [named(column(name, "other"), new) for name, new in zip(names, own, strict=True)]
        statement = select([exp.Column(this=_STAR.copy(), table=exp.to_identifier(self.top)), *taken], self.top)
        self.top = self.table(_joined(statement, other, "other", on, as_of))
        self._added, self.in_order = self._added + len(names), False
        return list(map(column, own))

    def latest(self, rows: str, key: str, at: Sql, names: list[str]) -> list[Sql]:
        """Columns from the last of a source's rows whose `key` is not after `at`."""
        table = self.table(select([_STAR], from_source(rows)))
        return self.join(table, sql("$at >= $key", at=at, key=column(key, "other")), names, as_of=True)

    def spacing(self, signal: ChannelName, at: Sql, field: Literal["step", "gap_limit"]) -> Sql:
        """A signal's usual interval, or its longest that is no gap, as it was at an instant."""
        clock = self._clocks[self.clock_of(signal)]
        if not (timing := clock.series[0].timing).changes:
            return sql("$x", x=getattr(timing, field))
        own = self.add(sql("$at - $delay", at=at, delay=clock.delay))
        return self.latest(timing.table(*clock.reach), "start", own, [field])[0]

    def before(self, own: Sql) -> Sql:
        """The last value that a column had in an earlier row."""
        return self.add(sql("lag($own IGNORE NULLS) OVER (ORDER BY t, src, n)", own=own), sorts=True)

    def text(self, statement: exp.Select) -> str:
        """The SQL of a statement that reads the layers."""
        layers = [exp.CTE(this=one, alias=exp.TableAlias(this=exp.to_identifier(name))) for name, one in self._layers]
        statement.set("with_", exp.With(expressions=layers))
        return statement.sql("duckdb", copy=False)

    # The first layers

    def _build(self, needs: Needs) -> None:
        offsets = [offset_at(self.low, self.zone), *(one.after for one in self._changes)]
        grain = gcd(needs.grain, *offsets) if needs.grain else 0
        instants = [instant for instant in needs.instants if self.low < instant < self.high]
        several, (first, *_) = len(self._clocks) > 1, self._clocks
        timing = first.series[0].timing
        has_gaps = needs.gaps or (needs.text_in_gaps and bool(first.held_texts))
        is_gridded = timing.regular and not (timing.changes or several or has_gaps or first.holds)
        if timing.origin is not None and is_gridded:
            # A cut that falls where a sample is due changes nothing.
            origin = timing.origin + first.delay
            grain = 0 if grain % timing.step == origin % timing.step == 0 else grain
            instants = [at for at in instants if (at - origin) % timing.step]
        if grain and (self.high - self.low) // grain > _MOST_CUTS:
            raise QueryError("The range is too long for such fine times of day. Name a shorter one.")
        self.is_plain = not (several or grain or instants or has_gaps)
        """Whether every row is a sample of every signal."""
        rows = [self._rows(at, needs, needs_next=several or has_gaps) for at in range(len(self._clocks))]
        self.top = self._merged(rows) if several else rows[0]
        if not self.is_plain:
            self._cut(grain, instants)
        (start, end), (earliest, latest) = first.reach, first.series[0].extent
        is_aligned = timing.is_even and not any(
            (edge - (timing.origin or 0)) % timing.step for edge in (self.low, self.high)
        )
        is_within = max(start, earliest) > self.low - timing.step and min(end, latest + 1) <= self.high
        is_uniform = self.is_plain and is_aligned and is_within and not (first.holds or first.delay)
        self.length = timing.step if is_uniform else None
        """That of every row, if all are equally long and lie in the range. To count them is then to time them."""
        self.inside = TRUE if is_uniform else column("inside")
        clipped = sql("greatest(t, $low)", low=self.low), sql("least(stop, $high)", high=self.high)
        self.top = self.table(
            select(
                [
                    _STAR,
                    named(clipped[0], "since"),
                    named(clipped[1], "until"),
                    named(sql("greatest($until - $since, 0)", since=clipped[0], until=clipped[1]), "dt"),
                    named(sql("t >= $low AND t < $high", low=self.low, high=self.high), "inside"),
                ],
                self.top,
            )
        )

    def _rows(self, at: int, needs: Needs, *, needs_next: bool) -> str:
        """One clock's samples. Each holds up to `hold`, and its row goes on up to `stop`."""
        clock = self._clocks[at]
        first, holds = clock.series[0], clock.holds
        timing, clock.reach = first.timing, self._reach(clock, needs)
        values = [named(column(f"v{place}"), name) for place, name in enumerate(clock.columns)]
        values += [column("lane"), column("ends")] * first.is_log
        source = from_source(events_in(clock.series) if first.is_log else read_together(clock.series, *clock.reach))
        start = [named(sql("t + $delay", delay=clock.delay), "t"), column("n"), named(sql("$at", at=at), "src")]
        rows = self.table(select([*start, *values], source))
        if holds or needs_next or not timing.is_even:
            ahead = "lead(t) OVER ()" if timing.ordered and not first.is_log else "lead(t) OVER (ORDER BY t, n)"
            rows = self.table(select([_STAR, named(sql(ahead), "following")], rows))
        step, most = (sql("$x", x=length) for length in (timing.step, timing.gap_limit))
        if timing.changes and not holds:
            spacings = self.table(select([_STAR], from_source(timing.table(*clock.reach))))
            on, step, most = sql("t - $delay >= start", delay=clock.delay), column("step"), column("gap_limit")
            rows = self.table(_joined(select([_STAR], rows), spacings, "spacing", on, True))
        if first.is_log:
            hold = sql("greatest(t, coalesce(ends + $delay, $last))", delay=clock.delay, last=first.until + clock.delay)
        elif holds:  # text that is sampled says nothing of the time after its file ends
            is_sampled = first.channel.is_text and first.channel.parts and timing.regular
            last = first.until + clock.delay if is_sampled else self.high
            hold = sql("coalesce(following, greatest(t, $last))", last=min(last, self.high))
        elif timing.is_even:
            hold = sql("t + $step", step=step)
        else:
            hold = sql("CASE WHEN following - t <= $most THEN following ELSE t + $step END", most=most, step=step)
        onward = "greatest(following, $hold)" if first.is_log else "coalesce(following, $hold)"
        stop = sql(onward, hold=hold) if needs_next else hold
        return self.table(select([_STAR, named(hold, f"hold{at}"), named(stop, "stop")], rows))

    def _reach(self, clock: _Clock, needs: Needs) -> tuple[int, int]:
        """The range, and the samples beside it that bear on it."""
        low, high = self.low - clock.delay, self.high - clock.delay
        timing, holds = clock.series[0].timing, clock.holds or bool(clock.held_texts)
        if needs.history:  # an archive is asked for a day of it
            low = min(low, clock.series[0].extent[0]) if clock.series[0].channel.parts else low - DAY
        around = needs.samples_around + bool(holds and needs.time_before)  # a value holds into a window from before it
        for _ in range(around + bool(around or needs.time_before or needs.gaps or holds)):
            low = min(low if (at := one.sample_before(low)) is None else at for one in clock.series) - needs.time_before
            high = max(high if (at := one.sample_from(high)) is None else at + 1 for one in clock.series)
        margin = timing.step - 1 if timing.is_even else timing.longest_hold
        return low - margin, high + (0 if timing.is_even else margin + 1)

    def _merged(self, rows: list[str]) -> str:
        """The samples of all clocks. Beside each stands the sample of every other clock that held last."""
        every: Sql = select([_STAR], rows[0])
        for one in rows[1:]:
            every = exp.Union(this=every, expression=select([_STAR], one), distinct=False, by_name=True)
        columns = [column(name, "own") for name in ("t", "n", "src")]
        for at, clock in enumerate(self._clocks):
            for name in (*clock.columns, f"hold{at}"):
                own, held = column(name, "own"), column(name, f"clock{at}")
                columns.append(
                    named(sql("CASE WHEN own.src = $at THEN $own ELSE $held END", at=at, own=own, held=held), name)
                )
            columns.append(named(column("t", f"clock{at}"), f"at{at}"))
        statement = select(columns, exp.to_table(self.table(every)).as_("own"))
        for at, one in enumerate(rows):
            holding = self.table(select([_STAR], one).where(sql("following IS DISTINCT FROM t"), copy=False))
            statement = _joined(statement, holding, f"clock{at}", sql("own.t >= $t", t=column("t", f"clock{at}")), True)
        holds = [column(f"hold{at}") for at in range(len(rows))]
        stop = sql("coalesce(lead(t) OVER (ORDER BY t, src, n), greatest(t, $holds))", holds=holds)
        return self.table(select([_STAR, named(stop, "stop")], self.table(statement)))

    def _cut(self, grain: int, instants: list[int]) -> None:
        """Split each row that runs over a cut, and blank each value whose hold has run out."""
        fixed = [*(column(f"hold{at}") for at in range(len(self._clocks))), *(sql("$at", at=at) for at in instants)]

        def regular_cut(after: Sql) -> Sql:
            start = sql("greatest($after, $low - 1)", after=after, low=self.low)  # none is needed before the range
            return sql("$t - (($t % $grain) + $grain) % $grain + $grain", t=start, grain=grain)

        def next_cut(after: Sql) -> Sql:
            later = [sql("CASE WHEN $cut > $after THEN $cut END", cut=cut, after=after) for cut in fixed]
            return sql("least(stop, $cuts)", cuts=[*later, regular_cut(after)] if grain else later)

        t, piece, cuts = column("t"), column("piece"), sql("[$fixed]", fixed=fixed)
        if grain:
            regular = sql(
                "range($first, least(stop, $high), $grain)", first=regular_cut(t), high=self.high, grain=grain
            )
            cuts = sql("list_concat($regular, $cuts)", regular=regular, cuts=cuts)
        within = sql("list_sort(list_distinct(list_filter($cuts, lambda cut: cut > t AND cut < stop)))", cuts=cuts)
        starts = sql(
            "CASE WHEN $cut >= stop THEN [t] ELSE list_concat([t], $within) END", cut=next_cut(t), within=within
        )
        pieces = self.table(select([_STAR, named(sql("unnest($starts)", starts=starts), "piece")], self.top))
        source = sql("CASE WHEN piece = t THEN src ELSE -1 END")
        columns = [named(piece, "t"), column("n"), named(source, "src"), named(next_cut(piece), "stop")]
        for at, clock in enumerate(self._clocks):
            holds = sql("piece < $hold OR (piece = t AND src = $at)", hold=column(f"hold{at}"), at=at)
            goes_on = sql("$holds OR piece < $last", holds=holds, last=clock.series[0].extent[1] + clock.delay)
            held = clock.held_texts
            columns += [named(only_where(goes_on if one in held else holds, column(one)), one) for one in clock.columns]
            columns += [column("lane")] * self.has_lanes
            columns += [column(f"at{at}")] if len(self._clocks) > 1 else []
        self.top = self.table(select(columns, pieces))


def _joined(statement: exp.Select, table: str, name: str, on: Sql, as_of: bool) -> exp.Select:
    join = exp.Join(this=exp.to_table(table).as_(name), on=on, side="LEFT", method="ASOF" if as_of else None)
    statement.append("joins", join)
    return statement
