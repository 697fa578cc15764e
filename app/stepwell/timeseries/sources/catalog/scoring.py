"""How well each channel fits one word, or one set of numbers, of a request."""

import re
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache

import numpy as np

from stepwell.language.units import quantity_of
from stepwell.timeseries.sources.catalog import request
from stepwell.timeseries.sources.catalog.descriptions import Weight
from stepwell.timeseries.sources.catalog.index import LABEL, Index, Numbers, Slot
from stepwell.timeseries.sources.catalog.request import Term
from stepwell.timeseries.sources.catalog.vocabulary import abbreviates, concept, is_listed, spelt_out, vocabulary

FITS = 0.7
"""The least score at which a word or a number says what a channel is."""
_SCORE_OF_WEIGHT = np.array([0, 0.35, 0.55, 1, 1, 1, 1], np.float32)
_TAG_NUMBER = 100
# How surely a word of the catalog stands for one of the request.
_USUAL, _SHORTENED, _LAST_WORD, _INITIALS, _RELATED, _GUESSED, _FAINT = 0.95, 0.9, 0.88, 0.8, 0.75, 0.6, 0.25


class Scorer:
    def __init__(self, index: Index) -> None:
        self.index = index
        self._starting = cache(lambda letter: [word for word in index.words if word[0] == letter])
        self.spellings = lru_cache(maxsize=1024)(self._spellings)
        self.of_term = lru_cache(maxsize=64)(self._of_term)
        self.of_numbers = lru_cache(maxsize=32)(self._of_numbers)

    def knows(self, concept: str) -> bool:
        return concept in self.index.word_places

    def _spellings(self, term: Term) -> dict[str, float]:
        """The catalog's words that a term may mean, and how surely."""
        own, is_known = term.concept, self.is_heading(term.concept)
        related = (*vocabulary().related.get(own, ()), concept(quantity_of(term.word)) * (len(own) > 1))
        # If the catalog has the word itself, then it may well mean something else by a near one.
        near = _GUESSED if is_known else _RELATED
        found = [(word, near) for word in related] + [(own, 1.0)]
        for short, words in vocabulary().short.items():  # "temperature" is a part of `SAT`
            if len(words) > 1 and own in (parts := [*map(concept, words)]) and not term.is_soft:
                found.append((short, _LAST_WORD if len(parts) > 2 and own == parts[-1] else near))
        found += [pair for phrase in term.phrases for pair in self._abbreviations(phrase)] + self._prefixes(term)
        for word in self._starting(own[0]) if not term.is_soft else ():
            found.append((word, _likeness(term.word.lower(), own, word, is_known=is_known)))
        if not is_known and len(own) > 3:  # "module" for "cryomodule"
            found += [(word, _RELATED) for word in self.index.words if word[3:].endswith(own) and word[0] != LABEL]
        best = {word: score for word, score in sorted(found, key=lambda pair: pair[1]) if score and self.knows(word)}
        return best if max(best.values(), default=0) >= FITS else best | self._misspelt(own)

    def _prefixes(self, term: Term) -> list[tuple[str, float]]:
        """The letters before a number that may stand for a word, as in `P3`, unless the catalog says which."""
        index = self.index
        if is_listed(term.word, "quantities") or len(index.slots_beside(term.concept)):
            return []
        short = (word[1:] for word in self._starting(LABEL) if abbreviates(word[1:], spelt_out(term.word.lower())))
        free = [one for one in short if not (index.slot_flags[index.slots_beside(one)] & Slot.DESCRIBED).all()]
        return [(one, _SHORTENED if term.is_counted and len(free) == 1 else _FAINT) for one in free]

    def _abbreviations(self, phrase: tuple[str, ...]) -> Iterator[tuple[str, float]]:
        """The catalog's words that stand for a run of words."""
        for word in self._starting(phrase[0][0]):
            usual = [*map(concept, vocabulary().short.get(word, ()))]
            if usual == [*map(concept, phrase)] or word == concept("".join(phrase)) != concept(phrase[0]):
                yield word, _USUAL
            elif word not in vocabulary().common and (len(usual) != 1 or len(word) == 2) and abbreviates(word, phrase):
                is_a_device = len(word) == len(phrase) and len(self.index.slots_beside(word))  # as in `BFP2`
                likeness = 1 if is_a_device else _INITIALS * (not abbreviates(word, phrase[:-1]))
                yield word, _FAINT if len(word) + len(phrase) < 6 else likeness

    def is_heading(self, concept: str) -> bool:
        return bool((self.index.families_with(concept)[1] >= Weight.SHARED).any())

    def _misspelt(self, concept: str) -> dict[str, float]:
        if len(concept) < 5:
            return {}
        from rapidfuzz import process
        from rapidfuzz.distance import OSA

        near = process.extract(concept, self.index.words, scorer=OSA.distance, score_cutoff=1 + (len(concept) > 8))
        return {word: _RELATED for word, _, _ in near if word[0] == concept[0]}

    def _of_term(self, term: Term) -> Numbers:
        """For each family, from 0 to 1."""
        scores = np.zeros(len(self.index.titles), np.float32)
        for word, likeness in sorted(self.spellings(term).items(), key=lambda spelling: -spelling[1]):
            families, weights = self.index.families_with(word)
            own = likeness * _SCORE_OF_WEIGHT[weights]
            # `Y` in the name and "vertical" in the text bear each other out.
            is_borne_out = (weights == Weight.NAME) & (scores[families] > 0.5) & (own >= _GUESSED)
            scores[families] = np.maximum(scores[families], np.where(is_borne_out, np.maximum(own, _SHORTENED), own))
        if not scores.any() and 1 < len(term.concept) <= 4:  # "BFP" for "boiler feed pump"
            initials = re.compile(r"\b" + r"[a-z]*[ -]".join(map(re.escape, term.concept)), re.IGNORECASE)
            scores[[at for at, title in enumerate(self.index.titles) if initials.search(title)]] = _GUESSED
        return scores

    def weight_of(self, term: Term) -> Numbers:
        """For each family, the `Weight` of the term itself or of its short form."""
        found = np.zeros(len(self.index.titles), np.int8)
        for word in (word for word, likeness in self.spellings(term).items() if likeness >= _SHORTENED):
            families, weights = self.index.families_with(word)
            found[families] = np.maximum(found[families], weights)
        return found

    def _of_numbers(self, numbers: request.Numbers) -> Numbers:
        """For each channel: 0 if it has other numbers, and else how surely these are the ones that are meant."""
        index, slots = self.index, self._slots(numbers)
        best = np.zeros(len(index.titles), np.float32)
        np.maximum.at(best, index.slot_family, slots)
        chosen = slots >= best[index.slot_family]
        if numbers.path and (found := self._along(numbers.path, slots)).any():
            return found
        if numbers.ranges and numbers.ranges[0][0] >= _TAG_NUMBER:  # "cell 203" may be `FC203`, described as cell 3
            slots = np.where(chosen, slots, _GUESSED * (index.slot_flags & Slot.OWN > 0))
            chosen = slots > 0
        rows = np.flatnonzero(chosen[index.number_slot])
        rows = rows[_are_meant(numbers, index.number_slot[rows], index.number_value[rows])]
        scores = np.zeros(len(index.names), np.float32)
        np.maximum.at(scores, index.number_channel[rows], slots[index.number_slot[rows]])
        return scores

    def _slots(self, numbers: request.Numbers) -> Numbers:
        """For each slot, how surely it is the one that the word beside the numbers means."""
        index, label = self.index, numbers.label
        is_own, is_outer = (index.slot_flags & flag > 0 for flag in (Slot.OWN, Slot.OUTER))
        is_its_kind = self.of_term(label)[index.slot_family] >= FITS if label else False
        if label and is_listed(label.word, "places"):
            is_taken = len(index.slots_beside(label.concept)) > 0  # the catalog says itself which slots these are
            scores = np.where(is_outer, 0.4 if is_taken else 0.85, 0.3)
            scores = np.where(is_own & is_its_kind, np.maximum(scores, 0.8), scores)
        elif label and not (is_listed(label.word, "instances") or label.is_soft):
            scores = np.where(is_own, np.where(is_its_kind, 0.9, 0.6), np.where(is_outer & ~is_its_kind, 0.65, 0.3))
        else:
            scores = np.where(is_own, np.where(is_outer, 0.8, 0.9), 0.3)
        for term in filter(None, (label, numbers.following)):
            for word, likeness in self.spellings(term).items():
                slots = index.slots_beside(word)
                is_beside = term is label or (label is None and likeness == 1)
                scores[slots] = np.maximum(scores[slots], (0.85 + 0.15 * likeness) * is_beside)
        return scores.astype(np.float32)

    def _along(self, path: Sequence[int], slots: Numbers) -> Numbers:
        """For each channel, whether it has these numbers one after the other, as `VAV-2-14` has."""
        index = self.index
        starts = np.flatnonzero(index.slot_flags[: len(slots) - len(path) + 1] & Slot.JOINED)
        scores = np.ones(len(index.names), np.float32)
        for step, value in enumerate(path):
            rows = np.isin(index.number_slot, starts + step) & (index.number_value == value)
            scores *= np.bincount(index.number_channel[rows], minlength=len(scores)) > 0
        return scores


def _likeness(typed: str, concept: str, word: str, *, is_known: bool) -> float:
    """Of a request's word and one of the catalog's, where one may be short for the other."""
    if len(word) < 3 or len(concept) < 3 or word == concept:
        return 0
    if typed.startswith(word):  # `DISCH` for "discharge"
        return _SHORTENED if len(concept) - len(word) > 2 or not is_known else 0.5
    if word.startswith(concept):  # The request may shorten a word too, such as "quadrant" to "quad".
        return 0.5 if is_known or len(concept) < 4 else _SHORTENED
    if abbreviates(word, [typed]):  # `DMPR` for "damper"
        return _RELATED if is_known else _SHORTENED
    # Words that start alike are often related where their stems differ, as "injected" and "injection" are.
    return (0.5 if is_known else _RELATED) * (word[:6] == concept[:6])


def _are_meant(numbers: request.Numbers, slots: Numbers, values: Numbers) -> Numbers:
    """Of some values, each with its slot."""
    if numbers.parity is not None:
        return np.asarray(values % 2 == numbers.parity)
    meant = np.zeros(len(values), bool)
    for low, high in numbers.ranges:
        meant |= (low <= values) & (values <= high)
    if not numbers.ends or meant.any() or not len(values):
        return meant
    pairs, places = np.unique(np.stack([slots, values * np.sign(numbers.ends)]), axis=1, return_inverse=True)
    ranks = np.arange(pairs.shape[1]) - np.searchsorted(pairs[0], pairs[0])
    return np.asarray(ranks[places.ravel()] < abs(numbers.ends))
