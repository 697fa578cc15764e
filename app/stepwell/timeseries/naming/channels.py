"""Which channels some words name: by name, alias, description, unit or file, or through the catalog."""

import re
from collections import ChainMap, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

from stepwell.errors import CapabilityError
from stepwell.language.chart import Edge
from stepwell.language.times.points import MONTHS
from stepwell.language.tokens import Tokenised, words_of
from stepwell.language.words import STOP_WORDS
from stepwell.timeseries.naming.lexicon import Lexicon, words_in
from stepwell.timeseries.query.formulas import Name, Node, mapped, walk
from stepwell.timeseries.sources.channel import Channel
from stepwell.timeseries.sources.patterns import pattern_of
from stepwell.timeseries.sources.recordings import Recordings
from stepwell.timeseries.units import integral_unit, quantity_of

if TYPE_CHECKING:
    from stepwell.timeseries.sources.catalog.finding import ChannelCatalog

MOST_BY_WORDS = 500
"""With more channels than this, only the catalog reads their words."""
_SIDES = {"max": "max", "maximum": "max", "high": "max", "min": "min", "minimum": "min", "low": "min"}
_BETWEEN_WORDS = frozenset(["of", "the", "in", "at", "on", "for", "our", "'s", "-", "_"])
_SHARED = ("reference", "timed")
_LONGEST_NAME = 14
FITS = 0.3
"""How well a word must fit the catalog to be part of a name."""


@dataclass(frozen=True)
class Named(Name):
    """In a formula: words that mean one of some channels. `text` is the words."""

    text: str = field(compare=False)
    names: tuple[str, ...] = ()
    implied: str = ""
    """The measure that the words suggest: `max` for "the high", `total` for "energy", `yield` for "production"."""
    leaning: str = ""
    """`max` for "hot", which chooses between `temp_max` and `temp_min`."""


def names_in(*nodes: Node) -> set[str]:
    """Those of all the channels that some formulas could be about."""
    return {name for node in nodes for one in walk(node) if isinstance(one, Named) for name in one.names}


@dataclass(frozen=True)
class _Entry:
    channel: Channel
    names: tuple[frozenset[str], ...]
    """The concepts of its label and of each alias."""
    own: frozenset[str]
    """Those that can stand for it."""
    file: frozenset[str]
    known: frozenset[str]
    """Those that may be part of a phrase for it."""
    is_member: bool = False
    """It is one numbered file's share of a channel, and is meant only where that file is named."""


class Names:
    """The words of a project: its channels', its site's and the reader's own."""

    def __init__(self, recordings: Recordings, *, by_catalog: bool = False) -> None:
        """`by_catalog` leaves the recorded channels' words to the catalog, and knows only their whole names."""
        self.recordings, self.lexicon, self.by_catalog = recordings, Lexicon(recordings.site.words), by_catalog
        self.measurable = recordings.measurable
        calculated = self.measurable[len(recordings.channels) :]
        others = {one.name: one for one in (*recordings.only_live, *calculated)}
        texts = {name_in_a_query(one): one for one in reversed(recordings.texts[:MOST_BY_WORDS])}
        self.by_name = ChainMap(dict[str, Channel](), recordings.by_name, others, texts)
        spelt = defaultdict[str, list[Channel]](list)
        self._by_concept = defaultdict[str, list[_Entry]](list)
        self._beside = {
            "".join(self.lexicon.concepts(name)): self.lexicon.listed("companion", name)
            for name in self.lexicon.tables["companion"]
        }
        self._companions = set[str]().union(*self._beside.values())
        self._files = {one.recording for one in (*recordings.channels, *recordings.texts)}
        self._compounds: dict[str, list[str]] = {}
        self.vocabulary: set[str] = set()
        own = (
            calculated if by_catalog else [*self.measurable, *(replace(one, name=name) for name, one in texts.items())]
        )
        for channel in (*own, *recordings.only_live):
            members = [replace(self._entry(one), is_member=True) for one in channel.members[:MOST_BY_WORDS]]
            for entry in (self._entry(channel), *members):
                for concept in entry.known:
                    self._by_concept[concept].append(entry)
                for name in {
                    one.casefold()
                    for one in (entry.channel.name, *[channel.label, *channel.aliases] * (not entry.is_member))
                }:
                    spelt[name].append(entry.channel)
            words = words_of(channel.label)
            for short in (
                "".join(words),
                "".join(word[0] for word in words),
                "".join(one[0] for one in words[:1]) + "".join(words[1:]),
            ):
                if len(words) > 1 and not self.lexicon.senses(short):  # "windspeed", "ws", "tmax"
                    self._compounds.setdefault(short, self.lexicon.concepts(channel.label))
            self.vocabulary.update(
                words, words_in(" ".join([channel.recording, channel.description, *channel.aliases]))
            )
        self.spelt: Mapping[str, list[Channel]] = ChainMap(dict(spelt), recordings.by_alias if by_catalog else {})
        """By each whole name and alias."""

    def _entry(self, channel: Channel) -> _Entry:
        concepts, side = self.lexicon.concepts, self.side(channel)
        names = [_counted(concepts(name)) for name in (channel.label, *channel.aliases)]
        sides = [frozenset(concepts(word)) for word, own in _SIDES.items() if own == side]
        names += [names[0].difference(*sides) | one for one in sides]
        described = [
            word
            for word in words_in(channel.description)
            if word.title() not in MONTHS
            and not self.lexicon.kinds_of(word) & {"link", "each"}
            and word not in STOP_WORDS
        ]
        own = frozenset(concepts(" ".join([quantity_of(channel.unit), *described]))).union(*names)
        beside = {word for known in own for word in self._beside.get(known, ())}
        beside |= {*concepts(channel.unit.lower())} if len(channel.unit) > 1 and channel.unit.isalpha() else set()
        file = frozenset(concepts(channel.recording))
        return _Entry(channel, tuple(names), own, file, own | file | beside)

    @cached_property
    def catalog(self) -> "ChannelCatalog":
        from stepwell.timeseries.sources.catalog.recorded import catalog_of  # it needs NumPy

        return catalog_of(self.recordings)

    def channel(self, name: str) -> Channel:
        """With the unit that its archive gives. Whatever reads the channel reports an archive that fails."""
        channel = self.by_name[name]
        with suppress(CapabilityError):
            return self.recordings.described(channel) if channel.source else channel
        return channel

    def as_one(self, names: Sequence[str], pattern: str = "") -> str:
        """The channel's name, or a pattern for the whole set, which is then known as a channel."""
        if len(names) == 1:
            return names[0]
        first, pattern = self.channel(names[0]), pattern or pattern_of(names)
        unit = first.unit if all(self.by_name[name].unit in ("", first.unit) for name in names) else ""
        return self.by_name.setdefault(pattern, Channel(pattern, pattern, "", (), unit, kind=first.kind)).name

    def side(self, channel: Channel) -> str:
        """`max` for a channel such as `temp_max`, which holds the highest value of each interval."""
        words = words_of(channel.label)
        return next((_SIDES[word] for word in words if word in _SIDES), "") if len(words) > 1 else ""

    def pair(self, names: Sequence[str]) -> dict[str, str]:
        """Under `max` and `min`, if these are the high and the low of one thing."""
        found = {self.side(self.by_name[name]): name for name in names} if len(names) == 2 else {}
        return found if found.keys() == {"max", "min"} else {}

    @cached_property
    def high_and_low(self) -> dict[str, str]:
        return {} if self.by_catalog else self.pair([one.name for one in self.measurable if self.side(one)])

    def loop(self, names: set[str]) -> tuple[str, str] | None:
        """The measured value and the setpoint of the one control loop that has some of these channels."""
        found = [one for one in self._loops if names.intersection(one)]
        return found[0] if len(found) == 1 else None

    @cached_property
    def _loops(self) -> list[tuple[str, str]]:
        concepts = {
            one.name: set(self.lexicon.concepts(one.label)) - {"readback"} for one in self.measurable[:MOST_BY_WORDS]
        }
        aims = {frozenset(own - {"setpoint"}): name for name, own in concepts.items() if "setpoint" in own}
        return [(name, aim) for name, own in concepts.items() if (aim := aims.get(frozenset(own)))]

    def may_follow(self, name: str, level: str) -> bool:
        """False if `level` is the setpoint of another channel. Both may be patterns."""
        own, aim = (next((one.name for one in self.recordings.like(text)), text) for text in (name, level))
        return all(own == value for value, setpoint in self._loops if aim == setpoint)

    def knows(self, word: str) -> bool:
        is_known = word in self._compounds or self._by_concept.keys() >= set(self.lexicon.concepts(word))
        return is_known or (self.by_catalog and self.catalog.fit_of(word) > FITS)

    def of_quantity(self, quantity: str) -> tuple[str, ...]:
        """The channels that measure it, by their names or their units."""
        if not quantity:
            return ()
        if self.by_catalog:
            fitting = {unit for unit in {one.unit for one in self.measurable} if quantity_of(unit) == quantity}
            return tuple(name for name, one in self.by_name.items() if one.unit in fitting)
        concept = "".join(self.lexicon.concepts(quantity))
        entries = [one for one in self._by_concept.get(concept, []) if not (one.is_member or one.channel.is_text)]
        named = [e for e in entries if concept in e.names[0] or quantity_of(e.channel.unit) == quantity]
        return tuple(one.channel.name for one in named or entries if concept in one.own or concept not in one.file)

    def adding_up_to(self, quantity: str, word: str = "") -> tuple[str, ...]:
        """The channels whose total is an amount of `power` or of `flow`. If some are called `word`, only those."""
        pair = next((own for own in (("energy", "power"), ("volume", "flow")) if quantity in own), (quantity,))
        found, called = [self.of_quantity(one) for one in pair], self.lexicon.concepts(word)[:1]
        every = next(filter(None, found), ()) if quantity == pair[0] else tuple(dict.fromkeys(sum(found, ())))
        return tuple(one for one in every if {*called} & {*self.lexicon.concepts(one)}) or every

    def total_of(self, name: str) -> str:
        """The measure that says how much there was of a channel: `integral`, `sum`, or none."""
        channel = self.channel(name)
        concepts, quantity = set(self.lexicon.concepts(channel.label)), quantity_of(channel.unit)
        if channel.kind == "counter" or quantity == "energy":
            return "sum"
        is_a_rate = "·" not in integral_unit(channel.unit)[0] and quantity not in ("speed", "vibration")
        if is_a_rate if channel.unit else concepts & {"power", "flow"}:
            return "integral"
        is_a_share = channel.unit == "%" or concepts & {"pct", "percent"}
        return "sum" if concepts & self.lexicon.listed("adds_up") and not is_a_share else ""

    def in_formula(self, formula: Node) -> Node:
        """With a `Named` for each channel and each pattern."""

        def named(node: Node) -> Node | None:
            if isinstance(node, Name) and (like := self.recordings.like(node.text)):
                self.as_one([one.name for one in like], node.text)
            return Named(node.text, (node.text,)) if isinstance(node, Name) and node.text in self.by_name else None

        return mapped(formula, named)

    def tags(self, text: Tokenised) -> Iterator[Edge]:
        """An `Atom` for each stretch that names channels, and a `within` for one that names only their file."""
        for start in range(len(text.pieces)):
            found = dict(self._by_words(text, start))
            for end in range(start + 1, min(start + 3 * _LONGEST_NAME, len(text.pieces)) + 1):
                words, (entries, how) = text.words(start, end), found.get(end, ([], ""))
                whole = [] if words.isdecimal() else self.spelt.get(words.casefold(), [])
                whole = [one for one in whole if len(words) > 1 or words == one.label]
                if whole and (how != "name" or not words.replace(" ", "").isalpha()):
                    numbers = [one for one in whole if not one.is_text] or whole[:1]
                    yield Edge(start, end, "Atom", Named(words, tuple(one.name for one in numbers)))
                elif entries:  # "max temp" asks for the highest of `temp_max`
                    side = self.side(entries[0].channel) if len(entries) == 1 < end - start and not whole else ""
                    own = Named(words, tuple(one.channel.name for one in entries), side)
                    is_all = how == "file" and len(self._files) == 1 and self.measurable  # "the line", if there is one
                    yield Edge(start, end, "light" if is_all else "within" if how == "file" else "Atom", own)

    def _by_words(self, text: Tokenised, start: int) -> Iterator[tuple[int, tuple[list[_Entry], str]]]:
        """Each end at which the words from `start` on name channels: by a whole `name`, a `part`, or their `file`."""
        entries, said, is_plain = list[_Entry](), set[str](), True
        for end, piece in enumerate(text.pieces[start : start + _LONGEST_NAME], start + 1):
            own = self.lexicon.concepts(piece.text)
            own = own if self._by_concept.keys() >= set(own) else self._compounds.get(piece.word, own)
            own = list(_counted(own, said) - said) or own if piece.number is not None else own
            pool = entries or self._by_concept.get("".join(own[:1]), [])
            if not (fitting := [one for one in pool if own and one.known.issuperset(own)]):
                if entries and piece.word in _BETWEEN_WORDS:
                    continue
                return
            entries, said, kinds = fitting, said.union(own), self.lexicon.kinds_of(piece.word)
            is_a_code = kinds == {"light"} and piece.text.isupper() and not text.text.isupper()  # "SAT"
            kinds = set() if "quantity" in kinds or is_a_code else kinds - {"filter"}
            kinds = {one for one in kinds if one not in _SHARED or not self.lexicon.is_seldom(one, (piece.word,))}
            is_a_plural = "".join(one.word for one in text.pieces[end : end + 1]).endswith("s")  # "all 4 AHUs"
            is_a_count = piece.number is not None and (is_a_plural or all(one.own.isdisjoint(own) for one in entries))
            if end == start + 1 and ("shape" in kinds or is_a_count):  # "draw the power", and "3 stops" in `line3`
                return
            is_plain &= bool(kinds) or piece.number is not None or len(piece.word) == 1
            found, how = self._judged(said, entries)
            # A word with a meaning of its own is part of a name only if the name is then whole. Nor is the "wind" of
            # the file `wind_farm`, if another channel is called so.
            has_meaning = kinds - {"light", "yield"} and self._companions.isdisjoint(own)
            others = (
                [one for one in said - found[0].own if any(one in e.own for e in self._by_concept[one])]
                if found
                else []
            )
            is_anothers = bool(others) and how != "file" and len(said & found[0].file) < 2
            is_anothers |= bool(found and has_meaning and found[0].own.isdisjoint(own))
            if found and not is_anothers and (how == "name" or not (is_plain or has_meaning)):
                yield end, (found, how)

    def _judged(self, said: set[str], entries: list[_Entry]) -> tuple[list[_Entry], str]:
        members = [entry for entry in entries if entry.is_member and entry.file <= said]
        entries = members or [entry for entry in entries if not entry.is_member]
        sizes = [max((len(name) for name in entry.names if name and name <= said), default=0) for entry in entries]
        if any(sizes):
            whole = [entry for entry, size in zip(entries, sizes, strict=True) if size == max(sizes)]
            # `wind` in one file is no surer than `wind_speed` in another.
            rivals = [e for e in entries if said < e.names[0] and e.channel.recording != whole[0].channel.recording]
            return [*whole, *rivals], "name"
        named = [entry for entry in entries if said & entry.own]
        if entries and all(said <= entry.file for entry in entries) and (not named or len(said) > 1):
            return entries, "file"
        named = [e for e in named if said & e.own <= frozenset().union(*e.names)] or named
        named = named or [entry for entry in entries if entry.own & {"power", "wind"} and not said <= entry.file]
        # `AHU1_SAT_SP` and `TIC1.OP` are meant only where their last words are said.
        plain = [(one, one.names[0] - {"readback"}) for one in named]
        return [
            e for e in named if not any(o != e and own < e.names[0] and o.file == e.file for o, own in plain)
        ], "part"


def _counted(concepts: list[str], before: Collection[str] = ()) -> frozenset[str]:
    """A number that comes again is another concept, so that "pump 1 temp" is not the whole of `pump1_temp1`."""
    return frozenset(
        one + "'" * (one.isdecimal() and (one in before or one in concepts[:at])) for at, one in enumerate(concepts)
    )


def are_alike(name: str, other: str) -> bool:
    """Whether they are of one numbered piece of equipment, or the same signal of two."""
    numbers = re.findall(r"\d+", name)
    return bool(numbers) and (numbers == re.findall(r"\d+", other) or re.split(r"\d+", name) == re.split(r"\d+", other))


def name_in_a_query(channel: Channel) -> str:
    """A query finds a column of text by its heading, in whichever file or series it measures."""
    return channel.heading if channel.is_text and channel.label.endswith(channel.heading) else channel.name


def names_of(recordings: Recordings, *, by_catalog: bool = False) -> Names:
    return _names_of(recordings, by_catalog or len(recordings.channels) > MOST_BY_WORDS)


@lru_cache(maxsize=8)
def _names_of(recordings: Recordings, by_catalog: bool) -> Names:
    return Names(recordings, by_catalog=by_catalog)
