"""Sorts a catalog's channels into families, and packs what is learned of them into an `Index`."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from itertools import accumulate, chain
from typing import Any

import numpy as np

from stepwell.timeseries.sources.catalog.descriptions import Descriptions, Weight
from stepwell.timeseries.sources.catalog.families import Family, NumberedSlot, learn, roles_of, with_digits
from stepwell.timeseries.sources.catalog.index import LABEL, Index, Numbers, Slot
from stepwell.timeseries.sources.catalog.vocabulary import without_formulas
from stepwell.timeseries.sources.catalog_file import CatalogEntry

_DIGITS = re.compile(r"[0-9]{1,15}")
_LONGEST_DESCRIPTION = 4000
Members = list[tuple[int, tuple[int, ...]]]  # each channel's place in the catalog, and its numbers


def build_index(entries: Sequence[CatalogEntry]) -> Index:
    members = _sorted_into_families(entries)
    descriptions = Descriptions(description for _, description, _, _ in members)
    families = []
    for (shape, description, aliases, unit), own in members.items():
        pieces = [*descriptions.pieces(description), (aliases, Weight.HEADING)]
        families.append(learn(shape, pieces, unit, list(zip(*(numbers for _, numbers in own), strict=True))))
    channels = [[at for at, _ in own] for own in members.values()]
    family = np.zeros(len(entries), np.int32)
    family[list(chain(*channels))] = np.repeat(np.arange(len(channels)), list(map(len, channels)))
    slots = [(at, number) for at, one in enumerate(families) for number in one.numbers]
    _share_meanings([number for _, number in slots if number.prefix and number.before])
    having, devices = _by_word(families, [number for _, number in slots]), dict[str, int]()
    return Index(
        names=[entry.name for entry in entries],
        family=family,
        aliases=[alias for entry in entries for alias in entry.aliases],
        alias_channel=_array([at for at, entry in enumerate(entries) for _ in entry.aliases]),
        titles=[one.title for one in families],
        name_words=[" ".join(sorted(one.name_words)) for one in families],
        heading_words=[" ".join(sorted(one.heading_words)) for one in families],
        units=[unit for *_, unit in members],
        device=_array([devices.setdefault(one.device, len(devices)) for one in families]),
        roles=_array([roles_of(one.name_words | one.heading_words) for one in families]),
        words=list(having),
        word_start=_array(accumulate(map(len, having.values()), initial=0)),
        word_family=_array(at for own in having.values() for at in own),
        word_weight=_array((weight for own in having.values() for weight in own.values()), np.int8),
        slot_family=_array(at for at, _ in slots),
        slot_flags=_array((number.flags for _, number in slots), np.int8),
        number_slot=_array(at for at, (_, number) in enumerate(slots) for _ in number.values),
        number_channel=_array(chain(*(channels[at] for at, _ in slots))),
        number_value=_array(chain(*(number.values for _, number in slots)), np.int64),
    )


def _sorted_into_families(entries: Sequence[CatalogEntry]) -> dict[tuple[str, str, str, str], Members]:
    described = cache(lambda text: _shape(with_digits(text[:_LONGEST_DESCRIPTION])))
    members = defaultdict[tuple[str, str, str, str], Members](list)
    for at, entry in enumerate(entries):
        name, text, aliases = _shape(entry.name), described(entry.description), described(", ".join(entry.aliases))
        members[name[0], text[0], aliases[0], entry.unit].append((at, name[1] + text[1] + aliases[1]))
    return members


def _shape(text: str) -> tuple[str, tuple[int, ...]]:
    """With `#` for each number, and the numbers."""
    text = without_formulas(text)
    return _DIGITS.sub("#", text.replace("#", "").replace("＃", "")), tuple(map(int, _DIGITS.findall(text)))


def _array(values: Any, kind: type = np.int32) -> Numbers:
    return np.fromiter(values, kind)


def _by_word(families: list[Family], slots: list[NumberedSlot]) -> dict[str, dict[int, Weight]]:
    having = defaultdict[str, dict[int, Weight]](dict)
    for at, family in enumerate(families):
        for word, weight in family.weights.items():
            having[word][at] = weight
    for at, slot in enumerate(slots):
        for label in slot.labels:
            having[LABEL + label][at] = Weight.NAME
    return having


def _share_meanings(numbers: list[NumberedSlot]) -> None:
    """What one name tells of a part holds in the others: `S01` is a place in `S01:PUMP2`, and so in `S01:VALVE`."""
    places = {number.before for number in numbers if number.flags & Slot.OUTER}
    labels = defaultdict[str, set[str]](set)
    for number in numbers:
        labels[number.prefix] |= number.labels if len(set(number.values)) > 1 else set()
    for number in numbers:
        number.flags |= Slot.OUTER if number.before in places else 0
        number.labels |= labels[number.prefix]
        number.flags |= Slot.DESCRIBED if any(len(one) > len(number.before) + 1 for one in number.labels) else 0
