"""The spans of a request that each task claims, for a capability's `mentions`."""

import re
from pathlib import Path

from stepwell.timeseries.live.asking import without_live_part
from stepwell.timeseries.terms import LEVELS, TASKS, Term
from stepwell.timeseries.vocabulary import FUNCTION_WORDS, UNDERSTOOD
from stepwell.timeseries.wording import BREAK, Wording, read_wording

_NEEDS_A_TASK = {"file name", "unit", "when", "period", "periodic"}
_PART_OF_ANY_TASK = {*_NEEDS_A_TASK, "how much", "compare", "time"}
_QUALIFIES = {*LEVELS, "on days", "per", "periodic", "unit", "file name", "compare", "difference"}
_FORMATS = ("csv", "csv file", "spreadsheet", "png", "over time")
_ASKS_A_VALUE = re.compile(r"\W*(what|how)\b(?! about)", re.I)
_ASKS_TO_SEE = re.compile(r"\W*(please |can you |could you )?(show|display)\b", re.I)


def evidence_for(task: str, text: str, data: Path, *, follow_up: bool = False) -> list[str]:
    """The parts of a request that ask for a task: one of `TASKS`, or "statistics".

    "What was the flow on 3 May?" names no task. It asks for a statistic, unless it is a `follow_up`.
    """
    wording = read_wording(without_live_part(text, data), data)
    owners = _owners(wording) or _implied(wording, follow_up)
    spans: list[tuple[int, int]] = []
    waiting, last = None, set[str]()
    for start, end in ((clause.start, clause.stop) for clause in wording.clauses()):
        if not wording.text[start:end].strip():
            continue
        inside = [(term, owner) for term, owner in owners if start <= term.start < end]
        if all(_qualifies(term) for term, _ in inside) and not all(_qualifies(term) for term, _ in owners):
            inside = []  # "when the wind is above 5, ..." is no request of its own
        words = list(re.finditer(r"\w+", wording.rest[start:end]))
        understood = all(word[0].lower() in UNDERSTOOD for word in words)
        if not inside and understood:  # "... and the power readings in June" belongs to its neighbour
            if task in last and spans:
                spans[-1] = (spans[-1][0], end)
            elif not last and waiting is None:
                waiting = start
            continue
        last = {owner for _, owner in inside}
        if task in last and understood:
            spans.append((start if waiting is None else waiting, end))
        elif task in last:
            spans += [(term.start, term.end) for term, owner in inside if owner == task]
            spans += [(match.start, match.end) for match in wording.matches if start <= match.start < end]
            spans += [(start + word.start(), start + word.end()) for word in words if word[0].lower() in UNDERSTOOD]
            last = {""}
        waiting = None
    return [wording.text[start:end].strip() for start, end in spans]


def _qualifies(term: Term) -> bool:
    return term.rule in _QUALIFIES or term.text.lower() in _FORMATS


def _owners(wording: Wording) -> list[tuple[Term, str]]:
    """Each term, with a task that it serves."""
    named = [term for term in wording.terms if term.rule in TASKS]
    others = [term for term in wording.terms if term.rule not in TASKS]
    tasks = [term.rule for term in named if term.text != "over time"] or [term.rule for term in named]
    if not tasks:
        return [(term, "statistics") for term in others] if {term.rule for term in others} - _NEEDS_A_TASK else []
    owners = [(term, term.rule if term.rule in tasks else tasks[0]) for term in named]
    # "Plot the daily mean" is one task; "plot it and give the mean" is two.
    measures = [term for term in others if term.rule not in _PART_OF_ANY_TASK]
    apart = any(all(BREAK.search(wording.rest, *sorted((a.start, b.start))) for b in named) for a in measures)
    for term in others:
        nearest, task = min(owners[: len(named)], key=lambda owner: abs(owner[0].start - term.start))
        separate = (
            apart
            and not wording.has("per", "periodic")
            and BREAK.search(wording.rest, *sorted((term.start, nearest.start)))
        )
        owners.append((term, "statistics" if separate else task))
    return owners


def _implied(wording: Wording, follow_up: bool) -> list[tuple[Term, str]]:
    """The task of a request that has no word for one, with a channel's name standing in as its term."""
    if not wording.matches:
        return []
    instant = any(p.kind == "point" and p.first and p.first.clock is not None for p in wording.phrases)
    asks = wording.has("periodic") or (wording.phrases and _ASKS_A_VALUE.match(wording.text))
    if any(match.measure for match in wording.matches):
        task = "statistics"
    elif wording.unexplained or (follow_up and not instant):
        return []
    elif _ASKS_TO_SEE.match(wording.text) and wording.phrases and not instant:
        task = "plot"
    elif asks or (wording.phrases and FUNCTION_WORDS.issuperset(re.findall(r"\w+", wording.rest.lower()))):
        task = "statistics"
    else:
        return []
    first = wording.matches[0]
    return [(term, task) for term in (Term("", first.start, first.end, first.text, {}), *wording.terms)]
