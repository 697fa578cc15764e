"""`ChannelCatalog`: the set of channels that some words mean."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Self

import numpy as np

from stepwell.timeseries.problems import QueryError
from stepwell.timeseries.sources.catalog.index import Index, Numbers
from stepwell.timeseries.sources.catalog.indexing import build_index
from stepwell.timeseries.sources.catalog.matching import match
from stepwell.timeseries.sources.catalog.request import read_request
from stepwell.timeseries.sources.catalog.scoring import Scorer
from stepwell.timeseries.sources.catalog.vocabulary import tokens
from stepwell.timeseries.sources.catalog_file import CatalogEntry, read_entries
from stepwell.timeseries.sources.patterns import is_pattern, names_like, pattern_of

LONGEST_REQUEST = 1000
MOST_GROUPS = 8
_MOST_PARTS = 24
Synonyms = Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class ChannelGroup:
    """Channels that are alike but for their numbers."""

    names: tuple[str, ...]
    description: str

    @property
    def pattern(self) -> str:
        """Their names as one: `S{01,02}:PUMP{1..4}:FLOW`."""
        return pattern_of(self.names)


@dataclass(frozen=True)
class FoundChannels:
    names: tuple[str, ...] = ()
    """The whole set that the request means; empty if there is none."""
    sure: bool = False
    """False where the assistant would ask first."""
    groups: tuple[ChannelGroup, ...] = ()
    """What to choose from: the groups in `names`, and if it is not sure those of other readings."""
    missed: tuple[str, ...] = ()
    """The words of the request that these channels do not have."""


class ChannelCatalog:
    """Learns the parts of a list's names, and reads a request as a filter on them. It needs no model and no data."""

    def __init__(self, entries: Iterable[CatalogEntry] | Index, synonyms: Synonyms | None = None) -> None:
        self._index = entries if isinstance(entries, Index) else build_index(list(entries))
        self._scorer = Scorer(self._index)
        self._synonyms = synonyms or {}

    @classmethod
    def read(cls, path: str | Path, synonyms: Synonyms | None = None) -> Self:
        """From a CSV file. `synonyms` gives, for a word of the catalog, what people call it."""
        return cls(read_entries(path), synonyms)

    @property
    def names(self) -> Sequence[str]:
        return self._index.names

    def find(self, text: str, *, measured: bool = False) -> FoundChannels:
        """With `measured`, the text is what a question is about, so a device alone stands for its readings."""
        if len(text) > LONGEST_REQUEST:
            raise QueryError(f"A request for channels may have {LONGEST_REQUEST:,} characters.")
        if not self.names:
            return FoundChannels()
        if spelt := self._spelt_out(text):
            return FoundChannels(self._names(spelt), True, self._groups(np.array(spelt)))
        request = read_request(text, self._synonyms, self._scorer.knows)
        if len(request.parts) > _MOST_PARTS:
            raise QueryError(f"A request for channels may list {_MOST_PARTS} things.")
        found = [match(part, request, self._scorer, measured=measured) for part in request.parts]
        if not (wanted := [one for one, part in zip(found, request.parts, strict=True) if not part.is_excluded]):
            return FoundChannels()
        channels = np.concatenate([one.channels for one in wanted])
        sure = all(one.is_sure for one in found)
        for unwanted in found[len(wanted) :]:
            is_left_out = np.isin(channels, unwanted.channels)
            channels, sure = channels[~is_left_out], sure and bool(is_left_out.any() and not is_left_out.all())
        offered = channels if sure or len(found) > len(wanted) else np.concatenate([channels, *(m.near for m in found)])
        missed = tuple(dict.fromkeys(word for one in found for word in one.missed))
        return FoundChannels(self._names(channels.tolist()), sure, self._groups(offered), missed)

    def fit_of(self, word: str) -> float:
        """How surely a word says what some channel is, from 0 to 1."""
        word = word.casefold()
        if any(word.removesuffix("s") in tokens(one) or word in tokens(one) for one in chain(*self._synonyms.values())):
            return 1
        terms = [term for part in read_request(word, {}, self._scorer.knows).parts for term in part.terms]
        return min((float(self._scorer.of_term(term).max(initial=0)) for term in terms), default=0)

    def like(self, pattern: str) -> list[str]:
        """The names that fit a pattern such as `S{01,02}:PUMP*`."""
        return names_like(pattern, self.names)

    @cached_property
    def _places(self) -> dict[str, int]:
        return dict(zip(map(str.casefold, self._index.names), range(len(self._index.names)), strict=True))

    def _spelt_out(self, text: str) -> list[int]:
        """The channels that a text gives by an alias, or by their whole names or patterns."""
        index, whole = self._index, text.strip(" .?!`").casefold()
        if named := [int(index.alias_channel[at]) for at, one in enumerate(index.aliases) if one.casefold() == whole]:
            return named
        for word in dict.fromkeys(word.strip("`\"'?!.,;") for word in [text.strip(), *text.split()]):
            if is_pattern(word):
                named += [self._places[name.casefold()] for name in self.like(word)]
            elif re.search(r"\w[^\w\s]+\w|[^\W\d][\d_]|\d[^\W\d]", word) and word.casefold() in self._places:
                named.append(self._places[word.casefold()])
        return named

    def _names(self, channels: list[int]) -> tuple[str, ...]:
        return tuple(self._index.names[at] for at in dict.fromkeys(channels))

    def _groups(self, channels: Numbers) -> tuple[ChannelGroup, ...]:
        index, groups = self._index, []
        for family in list(dict.fromkeys(index.family[channels].tolist()))[:MOST_GROUPS]:
            names = self._names(channels[index.family[channels] == family].tolist())
            title = " ".join(re.sub(r"\S*#\S*", "", index.titles[family]).split())
            groups.append(ChannelGroup(names, title))
        return tuple(groups)
