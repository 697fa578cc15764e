"""A query made ready to run: its fields read, and its formulas set on a frame for each range."""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from math import gcd

from stepwell.language.times.instants import from_micros, show_time, to_micros
from stepwell.language.times.intervals import Interval
from stepwell.language.times.ranges import range_named
from stepwell.timeseries import units
from stepwell.timeseries.problems import QueryError, in_field
from stepwell.timeseries.query import groups
from stepwell.timeseries.query.compiler import FormulaCompiler
from stepwell.timeseries.query.episodes import episode_of_each_row, episodes_of
from stepwell.timeseries.query.formulas import (
    COMPARISONS,
    Name,
    Node,
    Number,
    Operation,
    Text,
    call,
    calls_in,
    mapped,
    parts_of,
    walk,
    written,
)
from stepwell.timeseries.query.frame import Frame
from stepwell.timeseries.query.groups import Grouping
from stepwell.timeseries.query.joins import stand_ins
from stepwell.timeseries.query.model import MOST_FORMULAS, Query
from stepwell.timeseries.query.needs import needs_of
from stepwell.timeseries.query.scope import (
    CYCLES,
    PERIODS,
    ChannelName,
    Scope,
    duration_of,
    hours_between,
    is_aggregate,
)
from stepwell.timeseries.query.sets import members_of, patterns_in
from stepwell.timeseries.query.sql import TRUE, sql
from stepwell.timeseries.query.values import Condition, Value, in_one_unit
from stepwell.timeseries.query.vocabulary import CONDITION_MEASURES, functions_giving

_GIVE_CONDITIONS = {*COMPARISONS, "and", "or", "not", "days", "months", *functions_giving("condition")}
_ROW_BY_ROW = {*COMPARISONS, "and", "or", "not", "in", "contains", "between", "days", "months", "hours"}
_KEEP_THE_UNIT = {"+", "-", "neg", "mean", "median", "min", "max", "sum", "spread"}
_KEEP_THE_UNIT.update(functions_giving("value in the same unit"))


def is_condition(node: Node) -> bool:
    """Of an expanded formula."""
    if isinstance(node, Operation) and node.function == "only" and node.arguments:
        return is_condition(node.arguments[0])
    return isinstance(node, Operation) and node.function in _GIVE_CONDITIONS


def is_summary(node: Node) -> bool:
    """Whether it has channels only inside measures of the whole selection, as `max(a) - min(b)` has."""

    def has_bare_channel(part: Node) -> bool:
        if isinstance(part, Operation):
            is_measure = is_aggregate(part.function) and len(part.arguments) == 1
            return not is_measure and any(map(has_bare_channel, part.arguments))
        return isinstance(part, Name)

    return (
        isinstance(node, Operation)
        and not is_condition(node)
        and not has_bare_channel(node)
        and bool(signals_in([node]))
    )


def signals_in(nodes: Sequence[Node]) -> list[ChannelName]:
    return list(dict.fromkeys(one for node in nodes for one in walk(node) if isinstance(one, ChannelName)))


def _only(node: Node, test: Node) -> Node:
    """The formula where the test holds. In one that is made of measures, each is taken there."""
    if not is_summary(node):
        return call("only", node, test)

    def within(part: Node) -> Node | None:
        is_measure = isinstance(part, Operation) and is_aggregate(part.function)
        return call(part.function, call("only", part.arguments[0], test)) if is_measure else None  # type: ignore[union-attr]

    return mapped(node, within)


@dataclass(frozen=True)
class Per:
    """One grouping: a period, or else the formula that sets the groups apart."""

    period: str | int = ""
    node: Node | None = None
    text: str = field(default="", compare=False)
    spelt_by: Node | None = field(default=None, compare=False)
    """The channel that `node` stands in for. Groups have its spelling, so that rows of several files meet."""


class Prepared:
    """Raises QueryError for a field that cannot be read."""

    def __init__(self, query: Query, scope: Scope) -> None:
        fields = [*query.of, *filter(None, [query.where, query.against])]
        self.query, self.scope = query, scope.around([*fields, *query.groupings])
        self.notes: list[str] = []
        self._unused: list[Node] = []
        self.formulas: dict[str, Node] = {}
        self.against: dict[str, Node] = {}
        self.members: dict[str, str] = {}
        """These three are by a formula's text. A member is the one of a set of like equipment that it is about."""
        self.where = self._read_formulas()
        with in_field("per"):
            self.pers = [self._read_per(text) for text in query.groupings]
            if sum(one.period not in ("", "shift", *CYCLES) for one in self.pers) > 1:
                raise QueryError("Of two groupings, only one can be a period or an episode.")
        if not self.formulas and not self.where:  # "the time in each state"
            states = [one for one in self.pers if isinstance(one.node, ChannelName)]
            self.formulas = {one.text: one.node for one in states[-1:] if one.node}
        self.channels = self.scope.channels_in([*self.formulas.values(), *self.against.values(), *self.shared])
        if not self.channels:
            scope.recordings.require_channels()
            example = next((one.name for one in (*scope.recordings.channels, *scope.recordings.texts)), "flow")
            raise QueryError(f"In `of`: name a channel, as in `of={example}`.")
        with in_field("during"):
            self.ranges = scope.ranges(query.during, self.channels)

    @property
    def shared(self) -> list[Node]:
        return [node for node in (self.where, *(one.node for one in self.pers)) if node] + self._unused

    @property
    def period(self) -> str | int:
        """The grouping that follows time, if there is one."""
        periods = [one.period for one in self.pers if one.period]
        return min(periods, key=lambda one: one in ("shift", *CYCLES), default="")

    def _read_formulas(self) -> Node | None:
        """Gives the condition that all formulas share. One with a pattern becomes a part of each member's formula."""
        query, scope = self.query, self.scope
        with in_field("where"):
            where = scope.read(query.where) if query.where else None
        with in_field("against"):
            against = scope.read(query.against) if query.against else None
        own = where if patterns_in(where, scope) else None
        with in_field("of"):
            given = {text: scope.read(text) for text in query.of}
            if own and (not given or set(query.measure or ["mean"]) <= set(CONDITION_MEASURES)):
                is_of_conditions = any(calls_in(node, *_GIVE_CONDITIONS) for node in given.values())
                given, own = (given, own) if is_of_conditions else ({query.where or "": own}, None)
        for text, node in given.items():
            with in_field("where" if text == query.where else "of"):
                patterns = [one for part in (node, own, against) for one in patterns_in(part, scope)]
                members = members_of(patterns, scope, self.notes)
            for member in members:
                one = member.own(node)
                label = (one.text if isinstance(one, Name) else written(one)) if one != node else text
                label += f" for {member.name}" * (one == node and bool(member.name))
                with in_field("where" if text == query.where else "of"):
                    one = scope.expanded(one)
                with in_field("where"):
                    self.formulas[label] = _only(one, scope.expanded(member.own(own))) if own else one
                with in_field("against"):
                    self.against |= {label: scope.expanded(member.own(against))} if against else {}
                self.members[label] = member.name
        if (count := len(self.formulas)) > MOST_FORMULAS:
            raise QueryError(f"In `of`: that is {count:,} channels, and a query may have {MOST_FORMULAS}. Name fewer.")
        with in_field("where"):
            return scope.expanded(where) if where and not patterns_in(where, scope) else None

    def _read_per(self, text: str) -> Per:
        word = "_".join(text.lower().split())
        is_a_column = any(one.kind == "state" for one in self.scope.recordings.by_alias.get(text.casefold(), ()))
        if word in ("episode", *PERIODS, *CYCLES):
            return Per(word, None, text)
        if word == "shift" and (self.scope.shifts or not is_a_column):
            if not (shifts := self.scope.shifts):
                hint = " Add them to channels.toml, each as [shifts.NAME] with `start` and `end`."
                raise QueryError(f"There are no shifts.{self.scope.recordings.advice(hint)}")
            return Per(word, Operation("or", tuple(hours_between(*hours) for hours in shifts.values())), text)
        if isinstance(node := self.scope.read(text), Number):
            return Per(duration_of(node, "per=15min"), None, text)
        return Per("", self.scope.expanded(node), text)

    def with_condition(self, where: Node | None) -> "Prepared":
        other = copy(self)
        other.taken, other.where = self.taken, where
        return other

    def without_condition(self) -> "Prepared":
        """With its channels, but none of its work."""
        other = self.with_condition(None)
        other.pers, other._unused = [], list(signals_in(self.shared))
        return other

    def joined_for(self, nodes: Sequence[Node]) -> tuple["Prepared", Callable[[Node], Node]]:
        """With the recordings' ids and results as these formulas need them, and the same change for a formula."""
        change = partial(mapped, change=stand_ins(signals_in([*nodes, *self.shared]), self.scope).get)
        other = self.with_condition(self.where and change(self.where))
        other.pers = [replace(one, node=one.node and change(one.node), spelt_by=one.node) for one in self.pers]
        return other, change

    @property
    def asks_for_gaps(self) -> bool:
        return any(calls_in(node, "gap", "missing") for node in [*self.formulas.values(), *self.shared])

    @cached_property
    def taken(self) -> dict[str, str]:
        """The units that the query states for channels that have none, as `wind > 10 m/s` does."""
        taken: dict[str, str] = {}

        def take(node: Node, unit: str) -> None:
            if isinstance(node, ChannelName) and not self.scope.recordings.by_name[node.text].unit and unit:
                taken.setdefault(node.text, units.symbol_of(unit) or unit)
            elif isinstance(node, Operation) and node.function in _KEEP_THE_UNIT:
                for inner in node.arguments[: 2 if node.function in "+-" else 1]:
                    take(inner, unit)

        nodes = [*self.formulas.values(), *self.shared]
        for stating in (one for node in nodes for one in calls_in(node, "unit")):
            take(stating.arguments[0], next((one.text for one in stating.arguments if isinstance(one, Text)), ""))
        for test in (one for node in nodes for one in calls_in(node, *COMPARISONS, "between", "bins", "+", "-")):
            for number in (one for one in test.arguments if isinstance(one, Number)):
                for side in test.arguments:
                    take(side, number.unit)
        return {name: unit for name, unit in taken.items() if unit != "°"}  # "degrees" names no scale


class Selection:
    """Some formulas of a query over one range, with the query's condition and its groups."""

    def __init__(
        self, prepared: Prepared, nodes: Sequence[Node], interval: Interval, *, of_values: bool = False
    ) -> None:
        """`of_values` says that the formulas' values are measured, and no condition is."""
        self.prepared, self.interval = prepared, interval
        scope, every = prepared.scope, [*nodes, *prepared.shared]
        signals = signals_in(every) or signals_in(list(prepared.formulas.values()))[:1]
        self.series = {one: scope.series(scope.recordings.by_name[one.text], interval) for one in signals}
        ends = [(one.extent[0] + at.delay, one.until + at.delay) for at, one in self.series.items()]
        self.low, self.high = min(start for start, _ in ends), max(end for _, end in ends)
        self.span = (
            to_micros(interval.start) if interval.start else self.low,
            to_micros(interval.end) if interval.end else self.high,
        )
        """The range, with the data's own ends where it is open."""
        self.low, self.high = max(self.low, self.span[0]), min(self.high, self.span[1])
        if self.low >= self.high:
            raise next(iter(self.series.values())).nothing_found()
        with in_field("of"):
            needs_of(nodes, self._span_of)
        with in_field("where"):
            needs = needs_of(every, self._span_of)
            grains = [
                groups.grain_of(one.period) for one in prepared.pers if one.period not in ("", "episode", "shift")
            ]
            needs = replace(needs, grain=gcd(needs.grain, *grains))
            are_numbers = all(isinstance(one, ChannelName) and not self.series[one].channel.is_text for one in nodes)
            is_local = all(
                one.function in _ROW_BY_ROW for node in every for one in walk(node) if isinstance(one, Operation)
            )
            needs = replace(needs, text_in_gaps=not (of_values and are_numbers and is_local))
            self.is_counted = any(one.channel.kind == "counter" for one in self.series.values())
            """A counter goes on counting in a gap."""
            self.frame = Frame(self.series, self.low, self.high, replace(needs, gaps=needs.gaps or self.is_counted))
            self.compiler = FormulaCompiler(self.frame, self.series, prepared.taken, self._span_of, scope)

    def _span_of(self, phrase: str) -> tuple[int, int]:
        found = range_named(phrase, self.prepared.scope.surroundings(self.prepared.channels, self.interval))
        return to_micros(found.start) if found.start else self.low, to_micros(found.end) if found.end else self.high

    @cached_property
    def where(self) -> Condition:
        with in_field("where"):
            return self.compiler.condition(self.prepared.where) if self.prepared.where else Condition(TRUE)

    def value(self, node: Node) -> Value:
        with in_field("of"):
            return self.compiler.value(node)

    def groupings(self, condition: Condition) -> list[Grouping]:
        """`condition` is the one whose episodes are the groups, if episodes are."""
        with in_field("per"):
            return [self._grouping(one, condition) for one in self.prepared.pers]

    def _grouping(self, per: Per, condition: Condition) -> Grouping:
        if per.period == "episode":
            start, end = episode_of_each_row(self.frame, condition, episodes_of(self.frame, condition))
            in_days, zone = next(iter(self.series.values())).is_daily, self.frame.zone
            return Grouping(start, lambda key: show_time(from_micros(int(key), zone), in_days=in_days), end=end)
        if per.period == "shift" and isinstance(per.node, Operation):
            key, names = sql("NULL"), list(self.prepared.scope.shifts)
            for at, hours in reversed(list(enumerate(per.node.arguments))):
                test = self.compiler.condition(hours).sql
                key = sql("CASE WHEN $test THEN $at ELSE $rest END", test=test, at=at, rest=key)
            return Grouping(key, lambda key: names[int(key)])
        return self._by_formula(per.node, per) if per.node else groups.by_calendar(self.frame, per.period, self.span[0])

    def _by_formula(self, node: Node, per: Per) -> Grouping:
        text, scope = per.text, self.prepared.scope
        if isinstance(node, Operation) and node.function == "bins" and node.arguments:
            value, edges = self.compiler.value(node.arguments[0]), []
            for edge in node.arguments[1:]:
                if not isinstance(edge, Number):
                    raise QueryError("Write `bins(x, 2)` with a width, or `bins(x, 4, 6, 8)` with edges.")
                in_one_unit(value, self.compiler.value(edge), "compare")
                is_width = len(node.arguments) == 2
                factor, offset = (
                    units.conversion(edge.unit, value.unit, of_difference=is_width or not value.zeros)
                    if edge.unit and value.unit
                    else (1, 0)
                )
                edges.append(float(edge.value * factor + offset))
            return groups.by_bins(value, edges)
        found = self.compiler.compile(node)
        if isinstance(found, Condition):
            opposite = written(Operation("not", (scope.read(text),)))
            return Grouping(sql("(NOT $test)::INT", test=found.sql), lambda key: opposite if key else text)
        if found.kind not in ("state", "text"):
            hint = f' If `{text}` is a state, give it `kind = "state"` in channels.toml.'
            raise QueryError(
                f"Group by {', '.join([*PERIODS, *CYCLES])}, shift, episode, a state, `bins({text}, 2)` or a condition."
                + self.prepared.scope.recordings.advice(hint)
            )
        if isinstance(per.spelt_by, ChannelName) and per.spelt_by != node:
            found = replace(
                found, texts={**found.texts, **scope.series(scope.recordings.by_name[per.spelt_by.text]).texts}
            )
        return groups.by_state(found, text)


def can_hold(tests: list[Node]) -> bool:
    """False if they set one signal bounds that leave nothing between them, or two states at once."""
    lows, highs = list[tuple[Node, float]](), list[tuple[Node, float]]()
    values: dict[Node, str] = {}
    for test in (part for one in tests for part in parts_of(one)):
        match test:
            case Operation("between", (own, Number(low), Number(high))) if low <= high:
                lows, highs = [*lows, (own, low)], [*highs, (own, high)]
            case Operation(">" | ">=" | "<" | "<=" as sign, (own, Number(level))):
                (lows if sign[0] == ">" else highs).append((own, level))
            case Operation("==", (own, Number(level))):
                highs.append((own, level))
            case Operation("==", (own, Text(text))) if values.setdefault(own, text) != text:
                return False
    absent = {one.arguments[0] for one in tests if isinstance(one, Operation) and one.function == "missing"}
    return absent.isdisjoint(one for one, _ in (*lows, *highs)) and not any(
        one == other and low >= high for one, low in lows for other, high in highs
    )
