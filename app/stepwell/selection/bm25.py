"""Keyword scores."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from stepwell.selection.vectors import Floats

SATURATION = 1.2
LENGTH_PENALTY = 0.75


class Bm25:
    """Okapi BM25 over documents given as term -> weighted count. Every weight is worked out when it is built."""

    def __init__(self, documents: Sequence[Mapping[str, float]]) -> None:
        self._size = len(documents)
        self._ids: dict[str, int] = {}
        term = np.array([self._ids.setdefault(word, len(self._ids)) for each in documents for word in each], np.intp)
        count = np.array([count for each in documents for count in each.values()], np.float32)
        document = np.repeat(np.arange(self._size), np.array([len(each) for each in documents], np.intp))

        frequency = np.bincount(term)
        rarity = np.log1p((self._size - frequency + 0.5) / (frequency + 0.5))
        length = np.bincount(document, count)[document] * self._size / (count.sum() or 1)
        weight = rarity[term] * count / (count + SATURATION * (1 - LENGTH_PENALTY + LENGTH_PENALTY * length))

        by_term = np.argsort(term, kind="stable")
        self._documents, self._weights = document[by_term], weight[by_term].astype(np.float32)
        self._starts: list[int] = [0, *np.cumsum(frequency).tolist()]

    def scores(self, query: Iterable[str]) -> Floats:
        """One score per document; 0 where it has none of the terms."""
        scores = np.zeros(self._size, np.float32)
        for word in dict.fromkeys(query):
            if (term := self._ids.get(word)) is not None:
                postings = slice(self._starts[term], self._starts[term + 1])
                scores[self._documents[postings]] += self._weights[postings]
        return scores
