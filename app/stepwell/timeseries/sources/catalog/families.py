"""Learns one family of channels: its words, its device, and what each of its numbers counts."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from stepwell.language.tokens import NUMBER_WORDS
from stepwell.timeseries.sources.catalog.descriptions import Weight
from stepwell.timeseries.sources.catalog.index import Slot
from stepwell.timeseries.sources.catalog.vocabulary import (
    ORDINAL_ENDINGS,
    ORDINALS,
    concept,
    concepts,
    is_listed,
    plain,
    spelt_out,
    tokens,
    vocabulary,
)
from stepwell.timeseries.units import quantity_of, unit_in_name

_BESIDE = re.compile(
    r"(?:([^\W\d_]+)[\W_]{0,2}?(?:(?:no|number)\W{1,2}?)?)??#"
    rf"(?=(?:(?:{'|'.join(ORDINAL_ENDINGS)}) |-)?([^\W\d_]+)|([\W_]#)|)",
    re.IGNORECASE,
)
_SPELT_OUT = re.compile(rf"\b({'|'.join(ORDINALS)}) (?=\w)|(?<=\w )({'|'.join(list(NUMBER_WORDS)[1:])})\b(?!-)", re.I)
_LAST_PART = re.compile(r"[\W_]+[^\W_]+\W*$|(?<=[a-z#])[A-Z][a-z]*$")
_ACCESS = re.compile(r"\(?\bread[- /](?:only|write)\b\)?", re.IGNORECASE)
_SMALL_WORDS = frozenset("a an the of in on at to for from by with and or is are as its it this that".split())  # noqa: SIM905


@dataclass
class NumberedSlot:
    """One slot, with the value that each channel of the family has in it."""

    values: Sequence[int]
    labels: set[str]
    before: str = ""
    flags: Slot = field(default=Slot(0))
    prefix: str = ""
    """The name up to it, if it is in the name."""


@dataclass(frozen=True)
class Family:
    weights: dict[str, Weight]
    name_words: frozenset[str]
    heading_words: frozenset[str]
    title: str
    device: str
    numbers: list[NumberedSlot]


def with_digits(description: str) -> str:
    """Writes numbers in digits ("3th floor", "pump 2"), so that every number is found in one way."""
    return _SPELT_OUT.sub(
        lambda found: f"{ORDINALS[found[1].lower()]}th " if found[1] else str(NUMBER_WORDS[found[2].lower()]),
        description,
    )


def learn(shape: str, pieces: Sequence[tuple[str, Weight]], unit: str, columns: list[tuple[int, ...]]) -> Family:
    """`shape` and `pieces` have `#` for each number, and `columns` the values of each."""
    weights: dict[str, Weight] = {}
    headings = [_ACCESS.sub("", text).strip(" .") for text, weight in pieces if weight >= Weight.SHARED]
    for text, weight in sorted(pieces, key=lambda piece: piece[1]):
        weights |= dict.fromkeys([*_words(text), *_clipped(text)], weight)
    counts = Counter(word for text in headings for clause in re.split(r"[,;:]| - ", text) for word in {*_words(clause)})
    weights |= {
        word: Weight.REPEATED for word, count in counts.items() if count > 1 and weights.get(word) == Weight.HEADING
    }
    units = [unit, unit_in_name(tokens(f"# {shape}")[-1])]
    for word in _words(" ".join([*map(quantity_of, units), unit * (len(unit) > 1 and spelt_out(unit) == (unit,))])):
        weights[word] = max(weights.get(word, Weight.HEADING), Weight.HEADING)
    name_words = frozenset(concepts(shape))
    weights |= dict.fromkeys([*name_words, *_clipped(shape)], Weight.NAME)
    numbers = _numbers(shape, pieces, columns)
    title = ", ".join(dict.fromkeys([text for text in headings if text][-3:]))
    return Family(
        weights,
        name_words,
        frozenset(counts or name_words) | name_words & (_SMALL_WORDS - {"a"}),
        title,
        _device(shape, numbers),
        numbers,
    )


@lru_cache(maxsize=10_000)
def _words(text: str) -> list[str]:
    """The capital `A` of "pump A" is a word, as is the "in" of "flow in". The "th" of "4th" is none."""
    small = map(str.lower, re.findall(r"(?<=[\w#] )(?:A\b|(?i:in|on)$)|(?<=[#-])A\b", text))
    text = re.sub(rf"#(?:{'|'.join(ORDINAL_ENDINGS)})\b", "#", _ACCESS.sub("", text))
    return [*(word for word in concepts(text) if word not in _SMALL_WORDS), *small]


@lru_cache(maxsize=10_000)
def _clipped(text: str) -> set[str]:
    """Usual abbreviations as they are written, since `EFF` may be an effluent here and no efficiency."""
    return vocabulary().short.keys() & tokens(text)


def _numbers(shape: str, pieces: Sequence[tuple[str, Weight]], columns: list[tuple[int, ...]]) -> list[NumberedSlot]:
    """Those of the name, and those of the description that are in a heading or differ between the channels."""
    found: list[NumberedSlot] = []
    places = [(one, weight) for text, weight in [(shape, Weight.NAME), *pieces] for one in _beside(text)]
    carried = set[str]()
    prefixes = (shape[: mark.end()] for mark in re.finditer("#", shape))
    for ((before, after, is_joined), weight), values in zip(places, columns, strict=True):
        labels = {concept(word) for word in (before, after) if word and word not in _SMALL_WORDS}
        # In "inverter 2.4", the inverter is the 4.
        labels, carried = (set(), labels | carried) if is_joined else (labels | carried, set())
        flags = Slot.JOINED if is_joined else Slot(0)
        flags |= Slot.OUTER if any(is_listed(word, "places") for word in (before, after)) else 0
        twins = [one for one in found if one.values == values] if weight != Weight.NAME else []
        if len(twins) == 1:
            twins[0].labels |= labels
            twins[0].flags |= flags
        elif weight >= Weight.SHARED or len(set(values)) > 1:
            found.append(NumberedSlot(values, labels, before, flags, next(prefixes, "")))
    _mark_own(found)
    return found


@lru_cache(maxsize=10_000)
def _beside(text: str) -> list[tuple[str, str, bool]]:
    """For each number: the word before it, a word that is joined to its end, and whether a number follows."""
    return [((one[1] or "").lower(), (one[2] or "").lower(), bool(one[3])) for one in _BESIDE.finditer(plain(text))]


def _mark_own(numbers: list[NumberedSlot]) -> None:
    """The last number of a name tells which device it is, and those before it where. The 1 of `AVG_1H` does neither."""
    named = [one for one in numbers if one.prefix]
    named = named[: max((at + 1 for at, one in enumerate(named) if len(set(one.values)) > 1), default=len(named))]
    for one in named[:-1]:
        one.flags |= Slot.OUTER
    for one in [*named[-1:], *(one for one in numbers if not one.prefix and not one.flags & Slot.OUTER)]:
        one.flags |= Slot.OWN


def _device(shape: str, numbers: list[NumberedSlot]) -> str:
    """The name up to its own number, or else up to its last part. A number that never changes is written out."""
    named = [one for one in numbers if one.prefix]
    own = next((at + 1 for at, one in enumerate(named) if one.flags & Slot.OWN), 0)
    through = re.match(rf"(?:[^#]*#){{{own}}}(?:[A-Z](?![A-Za-z]))?", shape) if own else None
    device = through[0] if through else _LAST_PART.sub("", shape)
    return device + repr([one.values[0] for one in named[:own] if len(set(one.values)) == 1])


def roles_of(words: Iterable[str]) -> int:
    """A bit for each role of `words.toml` that some concepts speak of."""
    own = set(words)
    return sum(1 << at for at, listed in enumerate(vocabulary().roles.values()) if not own.isdisjoint(listed))


def role_bits(*roles: str) -> int:
    return sum(1 << list(vocabulary().roles).index(role) for role in roles)
