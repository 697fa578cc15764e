"""What was learned from a catalog, as arrays that are quick to load and to search.

A *family* is the channels whose names and descriptions differ only in their numbers. A *slot* is the place of one
number in a family. A *device* is the families whose names are alike up to their last part.
"""

import io
from dataclasses import dataclass, fields
from enum import IntFlag
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from stepwell.storage.files import write_whole

Numbers = NDArray[Any]
LABEL = "#"


class Slot(IntFlag):
    OWN = 1  # it tells which of its kind a device is
    OUTER = 2  # it tells where the device is
    JOINED = 4  # only a mark stands between it and the next slot, as in `VAV-2-14`
    DESCRIBED = 8  # a description says what it counts, so the `T` of `T3` is no tank if it is a turbine


@dataclass(frozen=True, eq=False)
class Index:
    # For each channel.
    names: list[str]
    family: Numbers
    # For each alias.
    aliases: list[str]
    alias_channel: Numbers
    # For each family.
    titles: list[str]
    name_words: list[str]
    heading_words: list[str]
    units: list[str]
    device: Numbers
    roles: Numbers
    # For each word: the families that have it, with its weight there, from `word_start[word]` on.
    # A word that stands beside a number is also listed after `LABEL`, with those slots in the place of families.
    words: list[str]
    word_start: Numbers
    word_family: Numbers
    word_weight: Numbers
    # For each slot.
    slot_family: Numbers
    slot_flags: Numbers
    # For each number of each channel.
    number_slot: Numbers
    number_channel: Numbers
    number_value: Numbers

    @cached_property
    def word_places(self) -> dict[str, int]:
        return {word: at for at, word in enumerate(self.words)}

    def families_with(self, word: str) -> tuple[Numbers, Numbers]:
        """And the word's weight in each."""
        at = self.word_places.get(word)
        own = slice(0, 0) if at is None else slice(self.word_start[at], self.word_start[at + 1])
        return self.word_family[own], self.word_weight[own]

    def slots_beside(self, label: str) -> Numbers:
        return self.families_with(LABEL + label)[0]

    def save(self, file: Path) -> None:
        arrays: dict[str, Any] = {field.name: getattr(self, field.name) for field in fields(self)}
        for name, texts in arrays.items():
            if isinstance(texts, list):
                arrays[name] = np.frombuffer("".join(f"{text}\0" for text in texts).encode(), np.uint8)
        np.savez(packed := io.BytesIO(), **arrays)
        write_whole(file, packed.getvalue())

    @classmethod
    def load(cls, file: Path) -> Self:
        with np.load(file) as stored:
            arrays = {field.name: stored[field.name] for field in fields(cls)}
        texts = {field.name for field in fields(cls) if field.type == list[str]}
        return cls(**arrays | {name: arrays[name].tobytes().decode().split("\0")[:-1] for name in texts})
