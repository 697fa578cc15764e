"""From a formula's tree to SQL on a frame, with its kinds and units checked on the way."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from stepwell.errors import did_you_mean
from stepwell.language.times.instants import DAY, HOUR, SECOND
from stepwell.timeseries import units
from stepwell.timeseries.problems import QueryError
from stepwell.timeseries.query import groups, texts
from stepwell.timeseries.query.calculations import calculated
from stepwell.timeseries.query.episodes import episode_of_each_row, episodes_of
from stepwell.timeseries.query.formulas import (
    COMPARISONS,
    Node,
    Number,
    Operation,
    Text,
    TimeOfDay,
    call,
    mapped,
    walk,
    written,
)
from stepwell.timeseries.query.frame import Frame
from stepwell.timeseries.query.joins import looked_up
from stepwell.timeseries.query.kinds import names_a_difference
from stepwell.timeseries.query.measures import Measurer
from stepwell.timeseries.query.needs import Span
from stepwell.timeseries.query.scope import CYCLES, PERIODS, ChannelName, Scope, duration_of, is_aggregate
from stepwell.timeseries.query.sql import TRUE, Sql, all_of, any_of, column, named, only_where, select, sql
from stepwell.timeseries.query.thresholds import compared, in_sector, is_calculated
from stepwell.timeseries.query.values import Condition, Value, arithmetic
from stepwell.timeseries.query.vocabulary import CONDITION_MEASURES, USAGE
from stepwell.timeseries.query.windows import Windows
from stepwell.timeseries.sources.meters import Meter
from stepwell.timeseries.sources.series import Series

_OF_WINDOWS: dict[str, Callable[[Windows], Value | Condition]] = {
    one.__name__: one
    for one in (Windows.diff, Windows.rate, Windows.gap, Windows.missing, Windows.stuck, Windows.repeated)
}
_UNBROKEN = "as if never reset"  # a function that no formula can name


class FormulaCompiler:
    def __init__(
        self, frame: Frame, series: Mapping[ChannelName, Series], taken: Mapping[str, str], span_of: Span, scope: Scope
    ) -> None:
        """`taken` are the units that the query gives to channels that have none."""
        self._frame = frame
        self._series = series
        self._scope = scope
        self._taken = taken
        self._span_of = span_of
        self.notes: list[str] = []
        self.meters: list[Meter] = []
        """Those of the counters that have been compiled."""
        self._done: dict[Node, Value | Condition] = {}

    def value(self, node: Node) -> Value:
        if isinstance(found := self.compile(node), Condition):
            raise QueryError("A condition has no value. Ask for its `duration`, `share` or `episodes`.")
        return found

    def condition(self, node: Node) -> Condition:
        """A state, or a channel with just two values, is true where it is on: not zero, or else the higher one."""
        if isinstance(found := self.compile(node), Condition):
            return found
        if found.kind == "text":
            return texts.is_on(found, written(node))
        levels = self._series[node].two_values if isinstance(node, ChannelName) else None
        if found.kind != "state" and not (levels and 0 in levels):
            raise QueryError(
                f"`{written(node)}` is a number, and no condition. Compare it, as in `{written(node, 4)} > 5`."
            )
        off = float(levels[0]) if levels and 0 not in levels else 0.0
        return Condition(sql("$x <> $off", x=found.sql, off=off), found.clocks, (sql("$x IS NOT NULL", x=found.sql),))

    def summary(self, node: Node, measurer: Measurer) -> Value:
        """A formula of measures, such as `max(a) - min(b)`, as one aggregate."""
        match node:
            case Operation(function, (inner,)) if is_aggregate(function):
                return self._measured(function, inner, measurer)
            case Operation(function):
                arguments = self._across_resets(node).arguments
                parts = [one if isinstance(one, Text) else self.summary(one, measurer) for one in arguments]
                if found := calculated(node, parts):
                    return found
                raise QueryError(f"`{function}` goes inside the measure, as in `mean({USAGE.get(function, 'x')})`.")
        return self.value(node)

    def _measured(self, function: str, inner: Node, measurer: Measurer) -> Value:
        if function in CONDITION_MEASURES or (function == "count" and isinstance(self.compile(inner), Condition)):
            return measurer.of_condition(function, self.condition(inner)).value
        return measurer.measure(function, self.value(inner)).value

    def compile(self, node: Node) -> Value | Condition:
        if node not in self._done:
            self._done[node] = self._compiled(node)
        return self._done[node]

    def _compiled(self, node: Node) -> Value | Condition:
        match node:
            case ChannelName():
                return self._channel(node)
            case Number(number, unit):
                return Value(sql("$x", x=float(number)), units.symbol_of(unit) or unit, number=number, is_bare=not unit)
            case Operation(function, (inner,)) if function == _UNBROKEN:
                return replace(x := self.value(inner), sql=only_where(sql("$x IS NOT NULL", x=x.sql), x.total))
            case Operation("+" | "-", (_, _)) if (unbroken := self._across_resets(node)) is not node:
                left, right = map(self.value, unbroken.arguments)
                if (step := arithmetic(node.function, left, right)).kind != "counter":
                    return step
                one, other = map(self._counters_in, node.arguments)
                return replace(step, kind="" if node.function == "-" and one == other else "reading")
            case Operation("+" | "-" | "*" | "/" | "**" | "neg" | "abs" | "sqrt" | "unit", arguments):
                found = calculated(node, [one if isinstance(one, Text) else self.value(one) for one in arguments])
            case Operation():
                found = self._of_samples(node) or self._of_text(node) or self._logic(node) or self._calendar(node)  # type: ignore[assignment]
            case _:
                raise QueryError(
                    f"{written(node)} cannot stand here. Compare it with a channel of text, "
                    f"or write `{USAGE['during']}` or `{USAGE['hours']}`."
                )
        if found:
            return found
        if node.function == "bins":
            raise QueryError("`bins` makes groups, so it goes in `per`.")
        if node.function in USAGE:
            raise QueryError(f"Write it as `{USAGE[node.function]}`.")
        raise QueryError(f"There is no function `{node.function}`.{did_you_mean(node.function, USAGE)}")

    def _counters_in(self, node: Node) -> set[str]:
        return {signal.text for signal, series in self._within(node).items() if series.channel.kind == "counter"}

    def _across_resets(self, node: Operation) -> Operation:
        """A counter that meets itself at another time, as in `m - shift(m, 1h)` or `max(m) - min(m)`, has no breaks."""
        if node.function not in ("+", "-"):
            return node
        shared = set.intersection(*map(self._counters_in, node.arguments))
        is_shifted = sum(one.text in shared for one in self._within(node)) > len(shared)
        calls = [one.function.removeprefix("rolling_") for one in walk(node) if isinstance(one, Operation)]
        if not is_shifted and not (shared and node.function == "-" and any(map(is_aggregate, calls))):
            return node
        counters: dict[Node, Node] = {one: call(_UNBROKEN, one) for one in self._within(node) if self._counters_in(one)}
        return replace(node, arguments=tuple(mapped(one, counters.get) for one in node.arguments))

    def _channel(self, signal: ChannelName) -> Value:
        frame, series = self._frame, self._series[signal]
        channel, clocks = series.channel, frozenset([frame.clock_of(signal)])
        is_difference = channel.kind == "difference" or (
            names_a_difference(channel.label) and not channel.is_kind_stated
        )
        value = Value(
            frame.value(signal),
            channel.unit or self._taken.get(channel.name),
            0 if is_difference else 1,
            "text" if channel.is_text else "" if channel.kind == "difference" else channel.kind,
            clocks,
            series.change_only,
            texts=series.texts,
        )
        if value.kind != "counter":
            return value
        # A counter and its shifted copies count from one reading.
        copies = [one for one in self._series if one.text == signal.text]
        delays, edges = [one.delay for one in copies], [edge for one in copies for edge in frame.reach(one)]
        self.meters.append(Meter(series, frame.low - max(delays), frame.high - min(delays)))
        readings, at = self.meters[-1].table(min(edges), max(edges)), frame.add(sql("t - $delay", delay=signal.delay))
        read, total, pace, lost = frame.latest(readings, "t", at, ["t", "total", "pace", "lost"])
        total = sql("$total + if($at = $read, 0, $pace * ($at - $read))", total=total, at=at, read=read, pace=pace)
        is_good = sql("$read IS NOT NULL AND coalesce($at < $lost, true)", read=read, at=at, lost=lost)
        return replace(value, sql=frame.add(only_where(is_good, value.sql)), total=frame.add(total), pace=pace)

    # Functions that look at other samples

    def _of_samples(self, node: Operation) -> Value | Condition | None:
        frame = self._frame
        match node:
            case Operation("only", (inner, test)):
                found, kept = self.compile(inner), self.condition(test).sql
                if isinstance(found, Value):
                    return found.mapped(lambda x: only_where(kept, x))
                return replace(found, sql=only_where(kept, found.sql), known=(*found.known, kept))
            case Operation(function, (inner,)) if function in _OF_WINDOWS:
                return _OF_WINDOWS[function](self._windows(inner))
            case Operation(function, (inner, length)) if function.startswith("rolling_") and function in USAGE:
                return self._windows(inner).rolling(
                    function.removeprefix("rolling_"), duration_of(length, USAGE[function])
                )
            case Operation("lookup", (Text(name), by)):
                return looked_up(frame, self._scope, name, by, self.value(by))
            case Operation(function, (inner, *rest)) if is_aggregate(function) and len(rest) < 2:
                if (key := self._key(rest[0]) if rest else sql("0")) is None:
                    return None
                value, found = self.compile(inner), self._measured(function, inner, Measurer(frame, TRUE, key=key))
                rows = select([named(key, "period"), named(found.sql, "total")], frame.top).where(
                    sql("inside OR dt > 0")
                )
                table = frame.table(rows.group_by(sql("1"), copy=False))
                (total,) = frame.join(table, sql("$key = other.period", key=key), ["total"])
                if isinstance(value, Condition):
                    return replace(found, sql=total, clocks=value.clocks)
                is_there = sql("$x IS NOT NULL", x=value.sql)
                return replace(
                    found, sql=only_where(is_there, total), clocks=value.clocks, change_only=value.change_only
                )
        return None

    def _key(self, by: Node) -> Sql | None:
        """Of the groups in `mean(x, day)` or `mean(x, batch)`."""
        if isinstance(by, Text):
            return groups.by_calendar(self._frame, by.text).key if by.text in PERIODS + CYCLES else None
        return state.sql if (state := self.value(by)).kind in ("state", "text") else None

    def _within(self, node: Node) -> dict[ChannelName, Series]:
        return {one: self._series[one] for one in walk(node) if isinstance(one, ChannelName)}

    def _windows(self, node: Node) -> Windows:
        if not (value := self.value(node)).clocks:
            raise QueryError(f"`{written(node)}` has no samples. Name a channel.")
        return Windows(self._frame, value, self._within(node))

    # Conditions

    def _in_every_row(self, test: Condition, text: Node) -> Condition:
        """Most rows have no reason for a stop. They are time with data, and with no jam."""
        series = self._series[text] if isinstance(text, ChannelName) and not text.delay else None
        if not (series and series.channel.parts and series.is_mostly_empty):
            return test
        within = sql("t BETWEEN $first AND $last", first=series.extent[0], last=series.extent[1])
        return replace(test, known=(any_of(within, *test.known),))

    def _of_text(self, node: Operation) -> Condition | None:
        match node:
            case Operation("contains", (inner, Text(words))):
                return self._in_every_row(texts.contains(self.value(inner), words, written(inner)), inner)
            case Operation("==" | "!=" as sign, (Text() as text, inner)) if not isinstance(inner, Text):
                return self._of_text(Operation(sign, (inner, text)))
            case Operation("==" | "!=" | "in" as sign, (inner, *wanted)) if wanted:
                value, is_quoted = self.value(inner), any(isinstance(one, Text) for one in wanted)
                if is_quoted and not (value.texts or value.kind == "text"):
                    raise QueryError(f"`{written(inner)}` holds numbers, so it cannot be compared with text.")
                if is_quoted or (value.kind == "text" and isinstance(wanted[0], Number)):
                    knows_all = all(one.knows_all_texts for one in self._within(inner).values())
                    notes = None if knows_all and not self._scope.awaits_texts else self.notes
                    found = self._in_every_row(texts.is_one_of(value, wanted, written(inner), notes), inner)
                    self._scope.unmet.extend(note for note in self.notes if note not in self._scope.unmet)
                    return replace(found, sql=sql("NOT $x", x=found.sql)) if sign == "!=" else found
                if sign == "in":
                    return self.condition(Operation("or", tuple(Operation("==", (inner, one)) for one in wanted)))
        return None

    def _logic(self, node: Operation) -> Condition | None:
        match node:
            case Operation(sign, (one, other)) if sign in COMPARISONS:
                if sign not in ("==", "!=") and Text in (type(one), type(other)):
                    raise QueryError(
                        f'Text has no order. List the values, as in `x in ("a", "b")`, or write `{USAGE["during"]}` '
                        f"or `{USAGE['hours']}` for a time."
                    )
                is_rounded = is_calculated(one) or is_calculated(other)
                return compared(sign, self.value(one), self.value(other), is_rounded=is_rounded)
            case Operation("between", (inner, low, high)):
                found = self.condition(
                    Operation("and", (Operation(">=", (inner, low)), Operation("<=", (inner, high))))
                )
                if (value := self.value(inner)).kind in ("angle", "turn"):
                    return replace(found, sql=in_sector(value, self.value(low), self.value(high)))
                return found
            case Operation("latched", (sets, clears)):
                found, on, off = (self.condition(one) for one in (Operation("or", (sets, clears)), sets, clears))
                order = "PARTITION BY lane " * self._frame.has_lanes + "ORDER BY t, src, n ROWS UNBOUNDED PRECEDING"
                last = f"last_value(CASE WHEN $on THEN true WHEN $off THEN false END IGNORE NULLS) OVER ({order})"
                state = self._frame.add(sql(last, on=on.sql, off=off.sql), sorts=True)
                return replace(found, sql=only_where(all_of(*found.known), sql("coalesce($x, false)", x=state)))
            case Operation("not", (inner,)):
                found = self.condition(inner)
                return replace(
                    found, sql=sql("NOT $x", x=found.sql), marks=(), is_low=not found.is_low, absent_every=None
                )
            case Operation("and" | "or" as word, arguments):
                parts = [self.condition(one) for one in arguments]
                first = next((one for one in parts if one.watched), parts[0])
                return replace(
                    first,
                    sql=(all_of if word == "and" else any_of)(*(one.sql for one in parts)),
                    clocks=frozenset().union(*(one.clocks for one in parts)),
                    absent_every=next((one.absent_every for one in parts if one.absent_every and word == "and"), None),
                    known=tuple(test for one in parts for test in one.known),
                    marks=tuple(mark for one in parts for mark in one.marks) if word == "and" else (),
                )
            case Operation("lasting" | "longer", (inner, _)) | Operation("longest", (inner,)):
                found = self.condition(inner)
                episodes = select([sql("*")], episodes_of(self._frame, found))
                if node.function == "longest":
                    episodes = episodes.order_by(sql("opens - closes"), column("opens")).limit(1)
                else:
                    episodes = episodes.where(sql("closes - opens >= $least", least=self.least_length(node)))
                start, _ = episode_of_each_row(self._frame, found, self._frame.table(episodes))
                return replace(found, sql=sql("$x AND $start IS NOT NULL", start=start, x=found.sql))
        return None

    def least_length(self, lasting: Operation) -> int:
        """Daily data gets an hour's grace, since a day on which the clocks change is still a day."""
        length = duration_of(lasting.arguments[1], USAGE[lasting.function])
        grace = HOUR * (self._frame.has_clock_changes and any(one.is_daily for one in self._within(lasting).values()))
        return length - grace if lasting.function == "lasting" else length + grace + 1

    def _calendar(self, node: Operation) -> Condition | None:
        match node:
            case Operation("days" | "months" as function, numbers) if numbers and all(
                isinstance(n, Number) for n in numbers
            ):
                own = groups.cycle_of(self._frame, "day_of_week" if function == "days" else "month_of_year")
                return Condition(sql("$own IN ($all)", own=own, all=[self.value(one).sql for one in numbers]))
            case Operation("hours", (TimeOfDay(start), TimeOfDay(end))):
                length = (end - start) % 86400 or 86400
                since = sql(
                    "(($local - $start) % $day + $day) % $day", local=self._frame.local(), start=start * SECOND, day=DAY
                )
                return Condition(sql("$since < $length", since=since, length=length * SECOND))
            case Operation("during", (Text(phrase),)):
                start, end = self._span_of(phrase)
                return Condition(sql("since >= $start AND since < $end", start=start, end=end))
        return None
