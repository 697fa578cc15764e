"""The words that a catalog finds channels for. They may mean a whole set, which is then named by a pattern."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import product

from stepwell.errors import CapabilityError
from stepwell.language.chart import Edge
from stepwell.language.tokens import Tokenised
from stepwell.timeseries.naming.channels import FITS, Named, Names

_ANY_OF_THEM = re.compile(r"\b(which|all|each|every)( of)?( the)?( \d+)? $", re.IGNORECASE)
_OPENERS = ("when", "while", "where", "per", "?")


def catalog_tags(text: Tokenised, names: Names, taken: set[int]) -> Iterator[Edge]:
    """For each run of words that the grammar lacks, and with its own words beside them, as in "low level alarm"."""
    kinds = [names.lexicon.kinds_of(piece.word) - {"quantity"} for piece in text.pieces]

    def fit(start: int, end: int) -> bool:
        is_free = all(own and own.isdisjoint(("link", "sign", "each", "periodic", "shape")) for own in kinds[start:end])
        return is_free and all(names.catalog.fit_of(one.word) > FITS for one in text.pieces[start:end])

    runs: list[list[int]] = [[]]
    for at, piece in enumerate(text.pieces):
        if at in taken or kinds[at] & {"sign", "each", "versus"} or piece.word in _OPENERS:
            runs.append([])
        elif (piece.word.isalpha() and (not kinds[at] or (text.pieces[at + 1].number and fit(at, at + 1)))) or (
            piece.number is not None and runs[-1][-1:] >= [at - 2]
        ):
            runs[-1].append(at)
        elif kinds[at] and kinds[at].isdisjoint(("light", "link")) and not fit(at, at + 1):
            runs.append([])
    for first, last in ((run[0], run[-1] + 1) for run in runs if run):
        starts = [at for at in range(max(first - 2, 0), first + 1) if fit(at, first)]
        for start, end in product(starts, [at for at in range(last, min(last + 2, len(kinds)) + 1) if fit(last, at)]):
            words, is_any = text.words(start, end), _ANY_OF_THEM.search(text.text[: text.pieces[start].start][-20:])
            with suppress(CapabilityError):
                found = names.catalog.find("all " * bool(is_any) + words, measured=True)
                sets = [found.names] if found.sure else [one.names for one in found.groups]
                if found.names and (found.sure or (start, end) == (first, last)):
                    yield Edge(
                        start, end, "Atom", Named(words, tuple(map(names.as_one, sets)), "unsure" * (not found.sure))
                    )
