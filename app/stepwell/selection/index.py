"""Ranking capabilities against a request."""

import re
from collections import Counter
from collections.abc import Iterable
from enum import Enum

import numpy as np

from stepwell.errors import ConfigurationError, did_you_mean
from stepwell.selection.bm25 import Bm25
from stepwell.selection.cards import CapabilityCard, Match
from stepwell.selection.embedder import Embedder
from stepwell.selection.model_source import default_embeddings
from stepwell.selection.notices import Report
from stepwell.selection.vectors import Floats, embed_cached, embed_queries
from stepwell.selection.words import spell_out, terms


class _Default(Enum):
    EMBEDDINGS = "default"


class CapabilityIndex:
    """Ranks cards by keywords (BM25) and by meaning. `embeddings=None` uses keywords alone. Thread-safe."""

    def __init__(
        self,
        cards: Iterable[CapabilityCard],
        *,
        embeddings: Embedder | _Default | None = _Default.EMBEDDINGS,
        report: Report | None = None,
    ) -> None:
        cards = list(cards)
        self.embeddings = default_embeddings(report=report) if isinstance(embeddings, _Default) else embeddings
        self._names = [card.name for card in cards]
        self._terms = {
            card.name: Counter(
                terms(
                    " ".join([card.name, card.description, *card.examples, *card.parameters, *card.parameters.values()])
                )
            )
            for card in cards
        }
        self._bm25 = Bm25([self._terms[name] for name in self._names])
        texts = [[card.description or spell_out(card.name), *card.examples] for card in cards]
        self._starts = np.cumsum([0, *map(len, texts)])[:-1]
        if self.embeddings is not None and cards:
            self._vectors = embed_cached(self.embeddings, [text for each in texts for text in each])

    def rank(self, text: str, k: int) -> list[str]:
        """The names of the best `k` cards, best first, covering each part of the request."""
        if not self._names or not text.strip():
            return []
        parts = dict.fromkeys([text, *re.split(r"(?<=[.?!])\s+", text.strip())[:8]])
        scores = np.max([self._score(part)[0] for part in parts], axis=0)
        return [self._names[at] for at in np.argsort(-scores, kind="stable")[:k]]

    def match(self, text: str, k: int) -> list[Match]:
        """The best `k` cards for one clause, best first."""
        if not self._names or not text.strip():
            return []
        scores, similarity = self._score(text)
        asked = set(terms(text))
        return [
            Match(
                self._names[at],
                float(scores[at]),
                None if similarity is None else float(similarity[at]),
                len(asked & self.vocabulary(self._names[at])) / max(len(asked), 1),
            )
            for at in np.argsort(-scores, kind="stable")[:k]
        ]

    def vocabulary(self, name: str) -> frozenset[str]:
        """The terms of a card's name, description, examples and parameters."""
        if name not in self._terms:
            raise ConfigurationError(f"No capability is named `{name}`.{did_you_mean(name, self._terms)}")
        return frozenset(self._terms[name])

    def _score(self, text: str) -> tuple[Floats, Floats | None]:
        keywords = self._bm25.scores(terms(text))
        keywords /= keywords.max() or 1
        if self.embeddings is None:
            return keywords, None
        cosines = np.vecdot(self._vectors, embed_queries(self.embeddings, [text])[0])
        similarity = np.maximum.reduceat(cosines, self._starts)
        return similarity + 0.25 * keywords, similarity
