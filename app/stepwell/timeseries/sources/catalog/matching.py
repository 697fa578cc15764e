"""The channels that fit each part of a request best."""

from dataclasses import dataclass, replace

import numpy as np

from stepwell.timeseries.sources.catalog.descriptions import Weight
from stepwell.timeseries.sources.catalog.families import role_bits, roles_of
from stepwell.timeseries.sources.catalog.index import Numbers
from stepwell.timeseries.sources.catalog.narrowing import READBACK, likeliest, narrowed
from stepwell.timeseries.sources.catalog.request import Request, RequestPart, Term
from stepwell.timeseries.sources.catalog.scoring import FITS, Scorer
from stepwell.timeseries.sources.catalog.vocabulary import concept, is_listed, vocabulary

_TIE = 0.13
_NEAR = 0.6
_OF_NUMBERS = 0.7  # less than a word, so that "pump 99" is no pump, and not valve 99
_OF_SOFT_WORDS = 0.35


@dataclass(frozen=True)
class Matched:
    channels: Numbers
    """The best reading."""
    near: Numbers
    """The channels of other readings, the best first."""
    missed: tuple[str, ...] = ()
    """The words that these channels do not have."""
    is_sure: bool = False


def _completed(part: RequestPart, request: Request, scorer: Scorer) -> RequestPart:
    """With all from the other parts that goes with its own: "supply and return temperature of unit 2"."""
    at = next(at for at, one in enumerate(request.parts) if one is part)
    others = [one for one in (*request.parts[:at][::-1], *request.parts[at + 1 :]) if not one.is_excluded]
    part = replace(part, terms=list(part.terms), numbers=list(part.numbers))
    fitting = _fitting(part, scorer)
    for other in others:
        shared = other.terms[other.follows_and and other in request.parts[at + 1 :] :]
        for term in (term for term in shared if term not in part.terms and not _is_only_a_label(term, other)):
            if (both := fitting & _fitting(RequestPart([term]), scorer)).any():
                fitting = both
                part.terms.append(term)
        counted = {one.label.concept for one in part.numbers if one.label}  # A pump keeps its own number.
        for numbers in (one for one in other.numbers if not (one.label and one.label.concept in counted)):
            if (both := fitting & (scorer.of_numbers(numbers) >= FITS)).any():
                fitting = both
                part.numbers.append(numbers)
    part.head = next((one.head for one in (part, *others) if one.head and one.head in _scored(part)), None)
    return part


def _is_elsewhere(said: RequestPart, part: RequestPart, last: RequestPart) -> bool:
    """Whether a part with no place lacks that of the last: "flow and speed of fan 2", where no fan has a flow."""
    if last.is_excluded or said.numbers or said.head not in said.terms[-1:] or not last.head:
        return False
    place = [term for term in last.terms[last.terms.index(last.head) + 1 :] if not _is_only_a_label(term, last)]
    return not ({*place} <= {*part.terms} and {*last.numbers} <= {*part.numbers})


def _is_only_a_label(term: Term, part: RequestPart) -> bool:
    is_general = is_listed(term.word, "places") or is_listed(term.word, "instances")
    return is_general and any(numbers.label == term for numbers in part.numbers)


def _scored(part: RequestPart) -> list[Term]:
    return [term for term in part.terms if term.concept != READBACK.concept and not _is_only_a_label(term, part)]


def _fitting(part: RequestPart, scorer: Scorer) -> Numbers:
    """For each channel, whether it has all of a part that any channel has."""
    index = scorer.index
    families = np.ones(len(index.titles), bool)
    for scores in map(scorer.of_term, _scored(part)):
        families &= scores >= min(scores.max(), FITS + 0.1)
    channels = (families & ~_are_unwanted_settings(part, scorer))[index.family]
    for numbers in part.numbers:
        channels &= scorer.of_numbers(numbers) > 0
    return np.asarray(channels)


def _are_unwanted_settings(part: RequestPart, scorer: Scorer) -> Numbers:
    """For each family, whether it is a setpoint where a reading is asked for."""
    is_a_setting = scorer.weight_of(Term("setpoint", "setpoint")) >= Weight.HEADING
    is_a_reading = scorer.weight_of(READBACK) >= Weight.HEADING
    return np.asarray(is_a_setting & ~is_a_reading & any(term.concept == READBACK.concept for term in part.terms))


def match(said: RequestPart, request: Request, scorer: Scorer, *, measured: bool) -> Matched:
    """It is sure only if every word and number says what each channel is, and the channels belong together."""
    part = _completed(said, request, scorer)
    index, terms, unwanted = scorer.index, _scored(part), _are_unwanted_settings(part, scorer)
    of_words = sum((_weighted(term, scorer) for term in terms), -_OF_NUMBERS * unwanted)
    scores = of_words[index.family] + sum(_OF_NUMBERS * scorer.of_numbers(numbers) for numbers in part.numbers)
    if scores.max() <= 0:
        return Matched(np.zeros(0, int), np.zeros(0, int), tuple(term.word for term in part.terms))
    tied, near = (np.flatnonzero(scores >= max(scores.max() - margin, 0.01)) for margin in (_TIE, _NEAR))
    families = np.unique(index.family[tied])
    head = None if part.head in [numbers.label for numbers in part.numbers] else part.head
    possible = narrowed(families, part, head, request, scorer)
    chosen = possible if request.is_plural else likeliest(possible, part, scorer)
    channels = tied[np.isin(index.family[tied], chosen)]

    fits = {term: scorer.of_term(term)[chosen] for term in terms}
    needed = {term: fit for term, fit in fits.items() if _is_needed(term, part, scorer)}
    missed = [term for term, fit in needed.items() if not fit.min()]
    numbered = {one: scorer.of_numbers(one)[channels].min() for one in part.numbers}
    lacking = [f"{one.label.word if one.label else ''} {one.text}".strip() for one, fit in numbered.items() if not fit]
    firm = sum(fit.min() >= FITS for fit in fits.values())
    is_absent = lacking or any(map(_rules_out, missed)) or (terms and not firm) or len(missed) >= firm + len(numbered)
    # A word that fits the channels in different ways may mean something else in some of them.
    is_accounted_for = all(fit.max() == fit.min() >= FITS for fit in [*needed.values(), *numbered.values()])
    is_all_of_a_device = max(len(possible), 2) < len(families) == np.isin(index.device, index.device[families]).sum()
    is_sure = (
        firm
        and is_accounted_for
        and not (is_absent or unwanted[chosen].any() or _is_elsewhere(said, part, request.parts[-1]))
        and (measured or not is_all_of_a_device or any(map(_rules_out, needed)))
        and _go_together(possible, head, request, scorer)
    )
    words = (*(term.word for term in missed), *lacking)
    return Matched(
        channels[:0] if is_absent else channels, near[np.argsort(-scores[near], kind="stable")], words, bool(is_sure)
    )


def _go_together(families: Numbers, head: Term | None, request: Request, scorer: Scorer) -> bool:
    """Whether a request means all of these, and not one of them."""
    index = scorer.index
    if len(families) == 1 or request.wants_every_role:
        return True
    is_one_status = head and head.concept == "status" and len(set(index.device[families])) == 1
    return bool(request.is_plural or is_one_status) and len({index.units[at] for at in families}) == 1


def _weighted(term: Term, scorer: Scorer) -> Numbers:
    """A soft word counts only where it says what a channel is."""
    scores = scorer.of_term(term)
    return np.asarray(_OF_SOFT_WORDS * scores * (scores > FITS + 0.1) if term.is_soft else scores)


def _rules_out(term: Term) -> bool:
    """Whether channels that lack a word are surely not the ones: it is a letter, a quantity or a role."""
    has_a_role = roles_of([term.concept]) & role_bits("setting", "limit")
    return len(term.word) == 1 or bool(has_a_role) or term.concept in map(concept, vocabulary().request["quantities"])


def _is_needed(term: Term, part: RequestPart, scorer: Scorer) -> bool:
    """The "level" of "tank level" is, and that of "power level" is not, unless the catalog has levels."""
    return not term.is_soft or (term == part.head and scorer.is_heading(term.concept))
