"""What the recordings say of the channels that a request names: their intervals, units, states and usual values."""

import math
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

from stepwell.errors import CapabilityError, Unclear
from stepwell.timeseries import units
from stepwell.timeseries.naming.channels import Named, Names, name_in_a_query
from stepwell.timeseries.query.formulas import (
    Name,
    Node,
    Number,
    Operation,
    Text,
    call,
    calls_in,
    mapped,
    walk,
    written,
)
from stepwell.timeseries.query.model import Query
from stepwell.timeseries.query.run import answer
from stepwell.timeseries.query.scope import Scope
from stepwell.timeseries.query.sets import spread
from stepwell.timeseries.sources.channel import Channel

MOST_CHOICES = 24


@dataclass
class Lookup:
    scope: Scope
    names: Names

    def channels_in(self, nodes: Iterable[Node]) -> list[Channel]:
        """The recorded channels behind some formulas."""
        every = [one for node in nodes for one in walk(node) if isinstance(one, Name)]
        names = dict.fromkeys(own for one in every for own in getattr(one, "names", [one.text]))
        found: list[Channel] = []
        for name in list(names)[:MOST_CHOICES]:
            with suppress(CapabilityError):  # a period's name, or a channel that the data no longer has
                own = self.names.by_name.get(name)
                expanded = map(self.scope.expanded, spread(Name(name), self.scope))
                found += [own] if own and own.parts else self.scope.channels_in(expanded)
        return list({channel.name: channel for channel in found}.values())

    def are_of_a_log(self, nodes: Iterable[Node]) -> bool:
        return all(one.is_text and one.parts and self.scope.series(one).is_log for one in self.channels_in(nodes))

    def is_a_counter(self, node: Node) -> bool:
        return not calls_in(node, "rate") and [one.kind for one in self.channels_in([node])] == ["counter"]

    def has_a_true_zero(self, node: Node) -> bool:
        """A percentage of a temperature depends on its scale."""
        return {one.name for one in self.channels_in([node])}.isdisjoint(self.names.of_quantity("temperature"))

    def step_of(self, nodes: Iterable[Node]) -> float:
        """The usual interval of their channels, in seconds."""
        channels = self.channels_in(nodes) or self.scope.recordings.channels[:1]
        return min((self.scope.series(channel).glance.timing.step for channel in channels[:8]), default=0) / 1e6

    def state(self, kind: str) -> Node | None:
        """The condition that a column of text has the one value which `words.toml` lists for this."""
        words = self.names.lexicon.tables["state"][kind]
        recorded = [one for one in self.scope.recordings.texts[:20] if one.parts]
        texts = {name_in_a_query(one): self.scope.series(one).texts for one in recorded}
        found = [(name, value) for name, own in texts.items() for value in own.values() if value.casefold() in words]
        return call("==", Named("", found[0][:1]), Text(found[0][1])) if len(found) == 1 else None

    def column(self, words: str, lacking: str = "") -> str:
        """The first column of text that has one of these words in its name."""
        concepts, texts = self.names.lexicon.concepts, self.scope.recordings.texts
        found = [one.heading for one in texts if set(concepts(words)) & set(concepts(one.heading))]
        if lacking and not found:
            raise Unclear(f"No column of text has {lacking}.")
        return written(Name(found[0])) if found else ""

    def amount_in(self, unit: str) -> Named:
        """The channels whose total has this unit."""
        return Named(unit, self.names.adding_up_to(units.quantity_of(unit)), "total")

    def of_quantity(self, quantity: str) -> Named:
        """Of several temperatures, the weather's."""
        every, outdoors = self.names.of_quantity(quantity), self.names.of_quantity("outdoor")
        return Named(quantity, tuple(one for one in every if one in outdoors) or every)

    def any_channel(self, names: tuple[str, ...], levels: list[Number], *, of_rows: bool) -> Named:
        """Of these or of all, the ones whose values reach the levels. Any channel stands for the rows of its file."""
        self.scope.recordings.require_channels()
        names = names or tuple(one.name for one in self.names.measurable[: MOST_CHOICES + 1])
        channels = [self.names.by_name[name] for name in names]
        if not 1 < len(names) <= MOST_CHOICES or any(one.source for one in channels) or self.names.pair(names):
            return Named("", names)
        if of_rows and len({one.recording for one in channels if one.parts}) == 1:
            return Named("", names[:1])
        ends = {name: usual(self.scope, name, "min", "max") for name in names if levels}
        able = [name for name, (low, high) in ends.items() if all(low <= one.value <= high for one in levels)]
        return Named("", tuple(sorted(able, key=lambda name: self.names.total_of(name) == "sum")) or names)

    def limit_of(self, tested: Node, sign: str) -> Node:
        limits = self.scope.limits_of(tested.text) if isinstance(tested, Name) else None
        if not limits or not math.isfinite(level := limits.high if sign[0] == ">" else limits.low):
            raise Unclear(f"{getattr(tested, 'text', 'That')} has no such limit. Ask with a level, such as “above 10”.")
        return Number(level)

    def seconds_in(self, length: Number, nodes: Iterable[Node]) -> float:
        """A length in samples is by these channels' interval."""
        return length.value * (units.seconds_in(length.unit) or self.step_of(nodes))

    def with_blanks(self, test: Node) -> Node:
        """In a column that is mostly empty, as the reason for a stop is, an empty cell is "not a jam" too."""

        def widened(node: Node) -> Node | None:
            match node:
                case Operation("or", parts) if calls_in(parts[-1], "missing"):
                    return node
                case Operation("!=", (Name() as channel, Text())):
                    own = [self.scope.series(one) for one in self.channels_in([channel]) if one.parts]
                    return call("or", node, call("missing", channel)) if own and own[0].is_mostly_empty else None
            return None

        return mapped(test, widened)

    def unit_of(self, node: Node) -> str:
        return self.names.channel(node.text).unit if isinstance(node, Name) and node.text in self.names.by_name else ""


@lru_cache(maxsize=256)
def usual(scope: Scope, name: str, *measures: str, during: tuple[str, ...] = ()) -> list[float]:
    return [row.value or 0 for row in answer(Query(of=[name], measure=[*measures], during=[*during]), scope).rows]
