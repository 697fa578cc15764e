"""The known words: those of `words.toml` and a site's own, found by their spelling or their stem."""

import re
import tomllib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from pathlib import Path

from stepwell.errors import did_you_mean
from stepwell.language.tokens import pieces_of
from stepwell.language.words import CAMEL_HUMP, stem
from stepwell.timeseries.problems import RecordingError
from stepwell.timeseries.sources.catalog.vocabulary import spelt_out

Words = Mapping[str, Mapping[str, Sequence[str]]]
Sense = tuple[str, str]
"""A kind of word, and a meaning."""
_NO_SENSES = ("means", "adds_up", "companion", "whole", "vague", "state", "seldom")
_OPEN = {"means", "measure", "quantity", "companion", "currency", "figure", "input", "light", "place", "seldom"}
_OPEN |= {"most", "least", "more", "less", "high", "low"}
"""The tables to which a site may add meanings, and not only words."""
_UNINFLECTED = {"switched", "calendar", "episodes", "period", "periods", "samples", "link", "time", "again", "pointer"}
_UNINFLECTED |= {"shape", "part_of_day", "left_out"}


def words_in(text: str) -> tuple[str, ...]:
    """Hyphens join nothing: "rain-free" is "rain free"."""
    return tuple(piece.word for piece in pieces_of(text) if piece.word not in "-_" or text == "-")


@cache
def own_words() -> Words:
    return tomllib.loads(Path(__file__).with_name("words.toml").read_text(encoding="utf-8"))


@lru_cache(maxsize=4096)
def _stems(name: str) -> list[str]:
    words = re.findall(r"[^\W\d_]+|\d+", CAMEL_HUMP.sub(" ", name))
    return [one.lstrip("0") or "0" if one.isdecimal() else stem(one) for word in words for one in spelt_out(word)]


class Lexicon:
    def __init__(self, site: Words) -> None:
        for kind in site.keys() - own_words().keys():
            hint = did_you_mean(kind, own_words()) or " Synonyms go under [words.means] or [words.quantity]."
            raise RecordingError(f"channels.toml has [words.{kind}], which is no kind of word.{hint}")
        for kind in site.keys() - _OPEN:
            for meaning in site[kind].keys() - (own := own_words()[kind].keys()):
                raise RecordingError(f"[words.{kind}] in channels.toml has `{meaning}`, and may have {', '.join(own)}.")
        self.tables: dict[str, dict[str, list[str]]] = {}
        self._exact = defaultdict[tuple[str, ...], list[Sense]](list)
        self._stemmed = defaultdict[tuple[str, ...], list[Sense]](list)
        for kind, table in (*own_words().items(), *site.items()):
            for meaning, phrases in table.items():
                self.tables.setdefault(kind, {}).setdefault(meaning, []).extend(phrases)
                for words in map(words_in, () if kind in _NO_SENSES else phrases):
                    self._exact[words].append((kind, meaning))
                    self._stemmed[tuple(map(stem, words))].append((kind, meaning))
        self.shorthand = {p.casefold(): meant for meant, phrases in self.tables["means"].items() for p in phrases}
        self.openings = {words[:length] for words in self._stemmed for length in range(1, len(words) + 1)}
        """The stems with which some phrase starts."""
        self.vocabulary = {word for phrase in self._exact for word in phrase if word.isalpha()}
        self._quantities = {stem(one): name for name, own in self.tables["quantity"].items() for one in (name, *own)}

    def senses(self, *words: str) -> list[Sense]:
        found = self._exact.get(words) or self._stemmed.get(tuple(map(stem, words)), [])
        return found if words in self._exact else [one for one in found if one[0] not in _UNINFLECTED]

    def is_seldom(self, kind: str, words: tuple[str, ...]) -> bool:
        """Whether these words are of that kind only where their other senses give no reading."""
        return " ".join(words) in self.tables["seldom"].get(kind, ())

    def kinds_of(self, word: str) -> set[str]:
        return {kind for kind, _ in self.senses(word)}

    def concepts(self, name: str) -> list[str]:
        """What the words of a name stand for: `temp` and "temperatures" are both "temperature"."""
        return [self._quantities.get(one, one) for one in _stems(name)]

    def listed(self, kind: str, meaning: str = "any") -> set[str]:
        """The concepts on one line of a table."""
        return {one for word in self.tables[kind].get(meaning, ()) for one in self.concepts(word)}
