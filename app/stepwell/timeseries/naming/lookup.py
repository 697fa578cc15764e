"""What the recordings say of the channels that a request names: their intervals, units, states and usual values."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

from stepwell.errors import CapabilityError, Unclear
from stepwell.timeseries.naming.channels import Named, Names, name_in_a_query
from stepwell.timeseries.query.formulas import Name, Node, Text, call, walk, written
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

    def unit_of(self, node: Node) -> str:
        return self.names.channel(node.text).unit if isinstance(node, Name) and node.text in self.names.by_name else ""


@lru_cache(maxsize=256)
def usual(scope: Scope, name: str, *measures: str, during: tuple[str, ...] = ()) -> list[float]:
    return [row.value or 0 for row in answer(Query(of=[name], measure=[*measures], during=[*during]), scope).rows]
