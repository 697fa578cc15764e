"""Gives every tag that each stretch of a request could have: a word's senses, a number, a time, a channel, a value."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import tzinfo
from functools import lru_cache
from itertools import groupby, product
from typing import cast

from stepwell.errors import CapabilityError
from stepwell.language.chart import Edge, longest, weak
from stepwell.language.quantities import quantity_tags
from stepwell.language.remarks import remark_tags
from stepwell.language.times.phrases import find_phrases
from stepwell.language.times.points import WEEKDAYS
from stepwell.language.tokens import Tokenised
from stepwell.language.words import stem
from stepwell.timeseries.analysis.figures import figures_in
from stepwell.timeseries.naming.channels import MOST_BY_WORDS, Named, Names, name_in_a_query, names_in, names_of
from stepwell.timeseries.naming.lexicon import words_in
from stepwell.timeseries.naming.sets import catalog_tags
from stepwell.timeseries.naming.spelling import respelt
from stepwell.timeseries.query.formulas import Name, Node, Text, call, joined, parse
from stepwell.timeseries.query.scope import Scope
from stepwell.timeseries.query.selection import is_condition
from stepwell.timeseries.query.texts import is_switch
from stepwell.timeseries.query.vocabulary import USAGE
from stepwell.timeseries.sources.catalog.vocabulary import spelt_out
from stepwell.timeseries.sources.recordings import Recordings

LONGEST_REQUEST = 1000
_FILE = re.compile(r"(?:[\w.~-]*/){0,8}[\w-]{1,80}\.(?:csv|xlsx|png|html)\b", re.IGNORECASE)
_PATTERN = r"(?<![\w:.])[\w:.]*(?:\w\*[\w:]|\{[^{}\s]{1,200}\})(?:[\w:*{}]|[.,](?=\w))*"
_FORMULA = re.compile(rf"`((?:[^`]|``)+)`|\b(?:{'|'.join(USAGE)})\((?:[^()]|\([^()]*\))*\)|{_PATTERN}")
_DESTINATION = re.compile(
    r"\b(?:(?:notify|alert|warn|ping)(?! me | us )|e-?mail(?! us )|text|message) ([\w-]{1,64})(?= (?:if|when))", re.I
)
_CODE = re.compile(r"^([A-Za-z]{3,})[-_ ]?\d+\w?$")  # "cola" stands for COLA330 and COLA500
_MENTIONS = re.compile(r'\b(?:mention|contain)\w* (?:the words? |an? |the )?(?:["“](.+?)["”]|([\w -]+))', re.I)
_DAY = f"({'|'.join(WEEKDAYS)})"
_DAY_NAMES = re.compile(rf"(?:from |between )?{_DAY}(?:\W+(?:to|through|thru|until|and)?\W*{_DAY})?", re.IGNORECASE)
_NO_RANGE = re.compile(r"(the )?(last|latest|most recent) day (?!of|in)\w", re.IGNORECASE)  # "the last day it rained"
_OF_A_QUANTITY = {
    "most": ("superlative", "max"), "least": ("superlative", "min"), "more": ("exceeding", "max"),
    "less": ("exceeding", "min"), "high": ("adjective", "max"), "low": ("adjective", "min"),
}  # fmt: skip
_YIELD_TO_A_VALUE = {"quantity", "light", "switched", "rolling", "unbroken", "move", "comparative", "grouped"}
_ASKING = ("duration", "count", "often", "much", "when", "task")
_MOST_STATES, _MOST_VALUES, _LONGEST = 20, 5000, 10


def taggings(text: str, scope: Scope) -> Iterator["Tagged"]:
    """By the channels' own words, and by the catalog. One that the site wrote comes first."""
    site = scope.recordings.site
    for by_catalog in [True, False] if site.catalog else [False, True] if site.synonyms or site.sources else [False]:
        yield Tagged(text[:LONGEST_REQUEST], names_of(scope.recordings, by_catalog=by_catalog), scope)


def channels_named(text: str, scope: Scope) -> dict[str, tuple[str, ...]]:
    """By the words for them."""
    return next(filter(None, (one.channels for one in taggings(text, scope))), {})


class Tagged(Tokenised):
    """A request's pieces, with their tags."""

    def __init__(self, text: str, names: Names, scope: Scope) -> None:
        self._own = _own_phrases(scope.recordings, scope.zone, tuple(scope.conditions.items()))
        kept_as_typed = {one for stems in (*self._own, map(stem, _DESTINATION.findall(text))) for one in stems}
        super().__init__(f"{respelt(text, names, kept_as_typed)} .")
        self.names, self._scope = names, scope
        channels = list(names.tags(self))
        # An exact name is taken whole, and so are a formula and a file's name. Nothing is read within them.
        exact = longest([*(one for one in channels if self._is_exact(one)), *self._quoted()])
        words = [*self._words(channels), *channels]
        times = list(self._times(self.without([*exact, *self._claimed(words)])))
        timed = _places(times)
        known = _places(one for one in words if one.kind != "absent")
        tags = [one for one in words if one.kind != "absent" or one.start not in known] + times
        asking = _places(one for one in words if one.kind in _ASKING and one.end - one.start > 1)
        lengths = {one[:2] for one in words if one.kind == "timed"}  # "downtime" is no short name for its reason
        asking |= _places(one for one in channels if one[:2] in lengths and names.by_name[one.value.names[0]].is_text)
        tags = [
            one
            for one in tags
            if one.kind != "Atom"
            or not asking.issuperset(range(*one[:2]))
            or self.words(*one[:2]).casefold() in names.spelt
        ]
        tags += [self._unit(one) for one in quantity_tags(self) if timed.isdisjoint(range(*one[:2]))]
        longer = [one for one in tags if one.end - one.start > 1 and not one.marks]
        spans = {one[:2] for one in longer if one.kind not in ("Atom", "within", "weighty") and one not in channels}
        inner = {(start, end) for a, b in spans for start in range(a, b) for end in range(start, b + 1)} - spans
        signs = _places(one for one in longer if one.kind == "sign" and self.pieces[one.end].number is not None)
        tags = [one for one in tags if one.kind != "measure" or one.start not in signs]  # as in "at least 5"
        taken = _places(exact)  # what lies within a longer tag is seldom meant by itself
        self.tags = exact + [
            weak(one) if one[:2] in inner else one for one in tags if taken.isdisjoint(range(*one[:2]))
        ]
        if names.by_catalog:
            self.tags += catalog_tags(self, names, timed | self._of_kind("Atom", "length", "Condition", *_ASKING))
        known = _places(one for one in self.tags if one.kind not in ("absent", "purpose"))
        self.unknown = [at for at, one in enumerate(self.pieces) if at not in known and one.word.isalnum()]
        kept = {one.start for one in self.tags if one.kind in ("value", "count") and not one.marks}
        capitals = [one for one in channels if one.kind != "light" and self.words(*one[:2]).isupper()]
        kept |= {one.start for one in (*times, *capitals) if one.end == one.start + 1}  # "May", "SAT"
        kept |= _places(one for one in longer if one.kind in ("when", "weighty"))
        if not self._of_kind("Atom") and self._of_kind("much"):  # "how much did we make"
            kept |= {one.start for one in self.tags if one.kind == "yield" and one.value.names}
        kept |= {one.start for one in self.tags if one.kind == "switched" and not one.marks}
        self.light = (self._of_kind("light") | self.joints) - kept
        """The pieces that may be passed over within a phrase."""
        self.idle = (self.light | self._of_kind("link") | self.marks) - kept
        """Those that may be passed over between two parts."""
        # "Above 20 the days after" has no "20 days".
        self.light -= {one.end for one in self.tags if one.kind == "number" and self.pieces[one.end].word == "the"}
        self.tags += [Edge(at, at + 1, "unknown") for at in self.unknown]
        self.tags += [Edge(at, at + 2, "unknown") for at in self.unknown if self.pieces[at + 1].word.endswith("ing")]
        self.tags += [
            *remark_tags(self, self.tags),
            *(Edge(at, at + 1, f"'{one.word}'") for at, one in enumerate(self.pieces)),
        ]

    @property
    def channels(self) -> dict[str, tuple[str, ...]]:
        """Those that it names, by the words for them."""
        tags = longest([one for one in self.tags if one.kind == "Atom" and not one.marks])
        return {self.words(one.start, one.end): tuple(sorted(names_in(one.value))) for one in tags}

    def _claimed(self, words: list[Edge]) -> Iterator[tuple[int, int]]:
        """The numbers that belong to a word beside them, and so are no days: "base 10 May", "2nd best in May"."""
        for word in words:
            if word.kind == "input" and self.pieces[word.end].number is not None:
                yield word.end, word.end + 1
            is_a_rank = word.kind in ("judged", "superlative", "longest") and word.start > 1
            if is_a_rank and re.fullmatch(r"\d(nd|rd|th)", self.words(word.start - 2, word.start)):
                yield word.start - 2, word.start

    def _of_kind(self, *kinds: str) -> set[int]:
        return _places(one for one in self.tags if one.kind in kinds)

    def _is_exact(self, edge: Edge) -> bool:
        words = self.words(edge.start, edge.end)
        return words.casefold() in self.names.spelt and not words.replace(" ", "").isalpha()

    def _unit(self, edge: Edge) -> Edge:
        """A channel may be called `kw`."""
        return weak(edge) if edge.kind == "unit" and self.words(*edge[:2]).casefold() in self.names.spelt else edge

    def _quoted(self) -> Iterator[Edge]:
        yield from (Edge(*self.between(*found.span()), "file", found[0]) for found in _FILE.finditer(self.text))
        for found in _DESTINATION.finditer(self.text):
            yield Edge(*self.between(*found.span()), "Parts", (("task", "add_alert"), ("destination", found[1])))
        yield from filter(None, map(self._mention, _MENTIONS.finditer(self.text)))
        for found in _FORMULA.finditer(self.text):
            own = (found[1] or found[0]).replace("``", "`")
            with suppress(CapabilityError):
                if spelt := self.names.spelt.get(own.casefold()):
                    yield Edge(*self.between(*found.span()), "Atom", Named(own, tuple(one.name for one in spelt)))
                    continue
                node = self._scope.read(own)
                is_test = is_condition(node) or (
                    not self._scope.recordings.like(own) and is_condition(self._scope.expanded(node))
                )
                yield Edge(
                    *self.between(*found.span()), "Condition" if is_test else "Atom", self.names.in_formula(node)
                )

    def _mention(self, found: re.Match[str]) -> Edge | None:
        """The quoted words, or else as many as some text has in a row."""
        words = [found[1]] if found[1] else found[2].split()[:_LONGEST]
        channels = [one for one in self._scope.recordings.texts if one.parts][:_MOST_STATES]
        for own, channel in product((" ".join(words[:count]) for count in range(len(words), 0, -1)), channels):
            with suppress(CapabilityError):  # whatever reads the channel reports it
                texts = {one.casefold() for one in self._scope.series(channel).texts.values()}
                if own[2:] and any(own.casefold() in one for one in texts - {"" if found[1] else own.casefold()}):
                    test = call("contains", Named("", (name_in_a_query(channel),)), Text(own))
                    end = found.end() if found[1] else found.start(2) + len(own)
                    return Edge(*self.between(found.start(), end), "value", test)
        return None

    def _words(self, channels: list[Edge]) -> Iterator[Edge]:
        lexicon, scope = self.names.lexicon, self._scope
        has_states = scope.recordings.texts or any(one.kind == "state" for one in self.names.measurable[:MOST_BY_WORDS])
        for start, first in enumerate(self.pieces):
            words: tuple[str, ...] = ()
            for end, piece in enumerate(self.pieces[start : start + _LONGEST], start + 1):
                if words and piece.word in "-_":
                    continue
                words, stems = (*words, piece.word), (*map(stem, words), piece.stem)
                for kind, meaning in lexicon.senses(*words) if stems in lexicon.openings else ():
                    edges = self._sense(Edge(start, end, kind, meaning))
                    is_last = kind == "switched" and end in self.marks  # "with the backup on"
                    if not lexicon.is_seldom(kind, words) or is_last:
                        yield from edges
                    elif (has_states or words != ("on",)) and (start or kind != "yield"):  # "make a chart"
                        yield from map(weak, edges)
                for kind, value in self._own.get(stems, ()):  # a value such as "rain" gives way to a channel or a word
                    is_shared = lexicon.kinds_of(first.word) - _YIELD_TO_A_VALUE or self.names.of_quantity(first.word)
                    beside = [one.value for one in channels if one.start == end or one.end == start]  # "high priority"
                    is_seldom = kind == "value" and len(words) == 1 and is_shared and not first.is_capitalised
                    is_seldom = is_seldom and names_in(cast(Node, value)).isdisjoint(names_in(*beside))
                    yield weak(Edge(start, end, kind, value)) if is_seldom else Edge(start, end, kind, value)
            is_after_a_name, before = any(one.end == start for one in channels), self.pieces[start - 1].word
            is_within = is_after_a_name or before == "only" or (start > 1 and before.isalpha())
            if first.word in ("when", "while", "where") and is_within and before not in ("and", "me", "know"):
                yield Edge(start, start + 1, "while")
            if first.word == "now" and not is_after_a_name:  # "now the flow" goes on, and "the flow now" asks
                yield Edge(start, start + 1, "again", "any")
            if first.word in ("run", "ran") and not has_states:  # "it ran hot"
                yield Edge(start, start + 1, "light")

    def _sense(self, edge: Edge) -> Iterator[Edge]:
        """A word for a quantity stands for its channels, and so may "max" where a channel has each day's highest."""
        names, words = self.names, self.words(edge.start, edge.end)
        if edge.kind == "amount":  # "consumption" is of power, unless a meter is named beside it
            own = Named(words, names.adding_up_to(edge.value, words), "total")
            meters = Named(words, tuple(one.name for one in names.measurable if one.kind == "counter"), "total")
            is_any = meters.names and words.lower() in names.lexicon.tables["vague"]["any"]
            yield from [weak(edge._replace(kind="Atom", value=meters))] if is_any else []
            yield edge._replace(kind="Atom" if own.names else "absent", value=own)
        elif edge.kind == "yield":
            implied = "rate" if words.split()[0].endswith("ing") else "yield"
            own = Named(words, names.adding_up_to(edge.value, words) or names.of_quantity(words), implied)
            yield edge._replace(value=own)
        elif edge.kind in _OF_A_QUANTITY:
            kind, side = _OF_A_QUANTITY[edge.kind]
            own = Named(words, names.of_quantity(edge.value), leaning=side)
            yield edge._replace(kind=kind if own.names or edge.value == "any" else "absent", value=own)
        elif edge.value in names.high_and_low and re.fullmatch(r"highs?|lows?|max\w*|min\w*", words, re.IGNORECASE):
            channel = edge._replace(kind="Atom", value=Named(words, (names.high_and_low[edge.value],), edge.value))
            yield from (
                (weak(edge), channel) if edge.kind == "side" else (edge, weak(channel), channel._replace(kind="sided"))
            )
        else:
            yield edge._replace(kind="absent") if edge.kind == "quantity" else edge

    def _times(self, text: str) -> Iterator[Edge]:
        """One day's name is the last such day. Several are those of each week."""
        phrases = find_phrases(text, self._scope.now.date())
        for phrase in (one for one in phrases if not _NO_RANGE.match(text, one.start)):
            edge = Edge(*self.between(phrase.start, phrase.end), "phrase", phrase)
            if not (days := _DAY_NAMES.fullmatch(phrase.text)):
                yield edge
                continue
            first, last = (WEEKDAYS.index(name.capitalize()) for name in (days[1], days[2] or days[1]))
            own = [WEEKDAYS[(first + at) % 7].lower() for at in range((last - first) % 7 + 1)]
            usual = {"monday friday": "weekday", "saturday sunday": "weekend"}.get(f"{own[0]} {own[-1]}")
            calendar = edge._replace(kind="Days", value=Name(usual) if usual else joined("or", list(map(Name, own))))
            is_one = not days[2] and sum(bool(_DAY_NAMES.fullmatch(one.text)) for one in phrases) == 1
            is_one &= not re.search(r"\b(except|excluding|not|but)( on| for)? $", text[: phrase.start], re.I)
            yield from [edge, weak(calendar)] if is_one else [calendar]


def _places(edges: Iterable[Edge]) -> set[int]:
    return {at for one in edges for at in range(one.start, one.end)}


@lru_cache(maxsize=16)
def _own_phrases(
    recordings: Recordings, zone: tzinfo, defined: tuple[tuple[str, str], ...]
) -> dict[tuple[str, ...], set[tuple[str, object]]]:
    """By their stems: the values of states, and the shifts, conditions and figures of the site and the thread."""
    found: dict[tuple[str, ...], set[tuple[str, object]]] = {}
    scope, site, seen = Scope(recordings, zone), recordings.site, set[str]()

    def add(kind: str, value: object, *spellings: str) -> None:
        for one in spellings:
            found.setdefault(tuple(map(stem, words_in(one))), set()).add((kind, value))

    for name, shift in site.shifts.items():
        add("Days", Name(name), f"{name} shift", *shift.aliases)
    for name, condition in site.conditions.items():
        add("Condition", Name(name), name, *condition.aliases)
    for name, where in defined:
        add("Condition", parse(where) if where else Name(name), name)
    for name in figures_in(scope).keys() - {"cost"}:
        add("figure", name, name)
    for channel in [one for one in recordings.texts if one.parts][:_MOST_STATES]:
        with suppress(CapabilityError):  # whatever reads the channel reports it
            state = Named(channel.label, (name_in_a_query(channel),))
            values = list(scope.series(channel).texts.values())[:_MOST_VALUES]
            add("light", "any", *(words_in(values[0]) if len(values) == 1 else ()))  # it is true of every row
            values = [one for one in values if " " not in one or one.split()[0] not in seen]  # "TAH-1 active" is a tag
            seen.update(one for one in values if not one.isalpha())
            for value in values if not is_switch(scope.series(channel).texts) else ():  # "on" is a word of its own
                adjectives = [f"{value}y", f"{value}{value[-1:]}y"] * (not value.isupper())  # "snowy", "sunny"
                spellings = (value, " ".join(spelt_out(value)), *adjectives)
                add("value", call("==", state, Text(value)), *spellings * any(map(str.isalpha, value)))
            for family, codes in groupby(sorted(values), key=lambda one: "".join(_CODE.findall(one))):
                tests: list[Node] = [call("==", state, Text(one)) for one in codes]
                add("value", joined("or", tests), *[family] * (bool(family) and len(tests) < len(values) <= 50))
    return found
