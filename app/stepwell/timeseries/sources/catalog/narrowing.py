"""Among families that have a request's words equally, leaves out those that are something more than was asked for."""

from collections import defaultdict

import numpy as np

from stepwell.timeseries.sources.catalog.descriptions import Weight
from stepwell.timeseries.sources.catalog.families import role_bits, roles_of
from stepwell.timeseries.sources.catalog.index import Index, Numbers
from stepwell.timeseries.sources.catalog.request import Request, RequestPart, Term
from stepwell.timeseries.sources.catalog.scoring import Scorer

READBACK = Term("readback", "readback")
_MOST_COMPARED = 300


def narrowed(families: Numbers, part: RequestPart, head: Term | None, request: Request, scorer: Scorer) -> Numbers:
    """Drops the kinds that were not asked for: "the flow" is the measured one, not its setpoint or its alarm."""
    index, terms = scorer.index, [term for term in part.terms if term.concept != READBACK.concept]
    said = roles_of(word for term in terms for word, likeness in scorer.spellings(term).items() if likeness > 0.8)
    unasked, setting, state = index.roles & ~said, role_bits("setting"), role_bits("state")
    wants_readings = len(terms) < len(part.terms)
    if request.wants_a_setting:
        families = _best(families, index.roles & setting > 0)
    elif request.wants_every_role and not wants_readings:
        return families
    else:
        families = _best(families, unasked & (setting | role_bits("limit")) == 0)
    if request.wants_a_state:
        families = _best_of_each_device(index, families, index.roles & state > 0)
    else:
        families = _best(families, unasked & state == 0)
    families = _best(families, unasked & role_bits("derived") == 0)
    if head:
        families = _best(families, scorer.weight_of(head) != Weight.SHARED)
        families = _best_of_each_device(index, families, scorer.weight_of(head) >= Weight.REPEATED)
    families = _plainest(families, index.name_words, index.device)
    if not said & (setting | state) and not request.wants_a_setting:
        families = _best_of_each_device(index, families, scorer.weight_of(READBACK) >= Weight.HEADING)
    return _plainest(families, index.heading_words, index.device * request.is_plural)


def likeliest(families: Numbers, part: RequestPart, scorer: Scorer) -> Numbers:
    """Where one is asked for and several fit."""
    in_name = (scorer.weight_of(term) == Weight.NAME for term in part.terms)
    return _best(families, sum(in_name, np.zeros(len(scorer.index.titles), int)))


def _best(families: Numbers, merit: Numbers) -> Numbers:
    return np.asarray(families[merit[families] == merit[families].max()])


def _best_of_each_device(index: Index, families: Numbers, merit: Numbers) -> Numbers:
    best, devices = np.zeros(len(index.device), int), index.device[families]
    np.maximum.at(best, devices, merit[families])
    return np.asarray(families[merit[families] == best[devices]])


def _plainest(families: Numbers, words: list[str], groups: Numbers) -> Numbers:
    """Without each family that has all the words of another in its group, and more."""
    rivals = defaultdict[int, dict[int, frozenset[str]]](dict)
    for at in families.tolist():
        rivals[groups[at]][at] = frozenset(words[at].split())
    kept = []
    for own in rivals.values():
        shortest = sorted(filter(None, set(own.values())), key=len)[:_MOST_COMPARED]
        kept += [at for at, said in own.items() if not any(other < said for other in shortest)]
    return np.array(sorted(kept))
