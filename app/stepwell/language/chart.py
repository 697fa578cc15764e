"""A chart parser: from tagged spans and a table of productions to every phrase, and the ways to cover a text."""

import heapq
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import product
from operator import or_
from typing import Any, NamedTuple

_LONGEST_PHRASE = 40
_MOST_TRIES = 60_000
_MOST_COVERS = 40
_OPENS, _PASSED, _WEAK = 1, 2, 4
_ALL_WEAK = int("100" * 2000, 2)
_COST_OF_WEAK, _COST_OF_LOST = 1000, 100_000  # beside the 1 of each other mark


class TooIntricate(Exception):
    """The text has too many readings to look at."""


class Edge(NamedTuple):
    """A phrase: the tokens from `start` up to `end`, and what they stand for."""

    start: int
    end: int
    kind: str
    value: Any = None
    marks: int = 0
    """Three bits for each token: it opens a part, it is passed over, it is taken in an unusual sense."""
    uses: int = 0
    """A bit for each production that it is made with."""


def weak(edge: Edge) -> Edge:
    """In a sense that counts only where no usual one gives a reading."""
    return edge._replace(marks=_WEAK << 3 * edge.start)


def is_weak(edge: Edge) -> bool:
    return bool(edge.marks & _ALL_WEAK)


def longest(edges: Sequence[Edge]) -> list[Edge]:
    """Without those that lie within another."""
    spans = {edge[:2] for edge in edges}
    return [one for one in edges if not any(a <= one.start and one.end <= b and (a, b) != one[:2] for a, b in spans)]


@dataclass(frozen=True)
class Production:
    """`pattern` has a symbol for each phrase: `kind`, `kind:value`, or `'word'`, with `|` between alternatives.

    `build` gets the value of each, but of words and of symbols after `~`; None for one with `?` that is absent. It
    gives None to refuse them.
    """

    kind: str
    pattern: str
    build: Callable[..., Any] = lambda value="any": value


class _Rule(NamedTuple):
    production: Production
    bit: int
    symbols: tuple[tuple[str, ...], ...]
    arguments: tuple[int | None, ...]


def _alternatives(item: str) -> tuple[str, ...]:
    found = re.findall(r"'(.+?)'(?![^|?])|([^|]+)", item.removeprefix("~").removesuffix("?"))
    return tuple(
        one for words, kind in found for one in ([f"'{word}'" for word in words.split("|")] if words else [kind])
    )


class Grammar:
    def __init__(self, productions: Sequence[Production]) -> None:
        self.productions = productions
        self._by_first = defaultdict[str, list[_Rule]](list)
        for number, production in enumerate(productions):
            items = production.pattern.split()
            for kept in product(*([True, False] if item.endswith("?") else [True] for item in items)):
                symbols = [_alternatives(item) for item, keep in zip(items, kept, strict=True) if keep]
                given = [at for at, item in enumerate(items) if item[0] not in "~'"]
                rule = _Rule(
                    production, 1 << number, tuple(symbols), tuple(sum(kept[:at]) if kept[at] else None for at in given)
                )
                for first in symbols[0]:
                    self._by_first[first].append(rule)

    def phrases(self, tags: Iterable[Edge], size: int, light: Collection[int]) -> list[list[Edge]]:
        """Every phrase, by its start. One may pass over the `light` tokens."""
        agendas, chart = (
            [list[Edge]() for _ in range(size + 1)],
            [defaultdict[str, list[Edge]](list) for _ in range(size + 1)],
        )
        for tag in tags:
            agendas[tag.start].append(tag)
        tries = 0

        def following(found: list[Edge], marks: int, rule: _Rule) -> Iterator[tuple[list[Edge], int]]:
            if len(found) == len(rule.symbols):
                yield found, marks
                return
            at = found[-1].end
            while at - found[0].start < _LONGEST_PHRASE:
                for symbol in rule.symbols[len(found)]:
                    for edge in chart[at].get(symbol, ()):
                        yield from following([*found, edge], marks | edge.marks, rule)
                if at not in light:
                    return
                marks, at = marks | _PASSED << 3 * at, at + 1

        for start in reversed(range(size)):  # so that all which can follow a phrase is known before it is
            seen, agenda = defaultdict[Any, list[int]](list), agendas[start]
            agendas[start] = []
            for edge in agenda:
                if any(not marks & ~edge.marks for marks in seen[edge[:4]]):
                    continue
                seen[edge[:4]].append(edge.marks)
                agendas[start].append(edge)
                for symbol in (edge.kind, f"{edge.kind}:{edge.value}")[: 1 + isinstance(edge.value, str)]:
                    chart[start][symbol].append(edge)
                    for rule in self._by_first.get(symbol, ()):
                        for found, marks in following([edge], edge.marks, rule):
                            if (tries := tries + 1) > _MOST_TRIES:
                                raise TooIntricate
                            value = rule.production.build(
                                *(at if at is None else found[at].value for at in rule.arguments)
                            )
                            if value is not None:
                                uses = reduce(or_, (one.uses for one in found), rule.bit)
                                agenda.append(Edge(start, found[-1].end, rule.production.kind, value, marks, uses))
        return agendas[:size]


class Cover(NamedTuple):
    """A text as parts in a row."""

    cost: int
    marks: int
    parts: tuple[Edge, ...]
    lost: tuple[int, ...]
    """The tokens that it leaves out."""

    @property
    def uses(self) -> int:
        return reduce(or_, (one.uses for one in self.parts), 0)

    def has(self, kind: str) -> bool:
        return any(one.kind == kind for one in self.parts)

    def gives_way_to(self, other: "Cover") -> bool:
        """Whether it loses more words, needs more unusual senses, or only splits or passes over more than the other."""
        if self.cost // _COST_OF_WEAK != other.cost // _COST_OF_WEAK:
            return self.cost > other.cost
        return self.marks != other.marks and not other.marks & ~self.marks


def covers(phrases: Sequence[Sequence[Edge]], idle: Collection[int], *, may_lose: bool = False) -> list[Cover]:
    """The ways to use every token but the `idle` ones, the simplest first."""
    ending = [list[Cover]() for _ in range(len(phrases) + 1)]
    ending[0].append(Cover(0, 0, (), ()))
    for at, edges in enumerate(phrases):
        opens, passes = _OPENS << 3 * at, (_OPENS | _PASSED) << 3 * at
        for cost, marks, parts, lost in heapq.nsmallest(_MOST_COVERS, ending[at], key=_cost):
            for edge in edges:
                own = edge.marks | opens
                ending[edge.end].append(
                    Cover(
                        cost + own.bit_count() + _COST_OF_WEAK * (own & _ALL_WEAK).bit_count(),
                        marks | own,
                        (*parts, edge),
                        lost,
                    )
                )
            if at in idle:
                ending[at + 1].append(Cover(cost + 2, marks | passes, parts, lost))
            elif may_lose:
                ending[at + 1].append(Cover(cost + _COST_OF_LOST, marks | passes, parts, (*lost, at)))
    return heapq.nsmallest(_MOST_COVERS, ending[-1], key=_cost)


def _cost(cover: Cover) -> int:
    return cover.cost
