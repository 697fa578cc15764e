"""Sets aside what a request only tells, such as why it is asked, and keeps what that adds to the question."""

import re
from collections.abc import Callable, Sequence
from itertools import pairwise

from stepwell.timeseries.questions import COUNTING, UNHONOURED
from stepwell.timeseries.recordings import Recordings
from stepwell.timeseries.terms import LEVELS, NUMBER
from stepwell.timeseries.time_phrases import find_phrases
from stepwell.timeseries.units import UNIT
from stepwell.timeseries.wording import Wording, wording_of

_ASKING = r"what|how|which|when|was|were|did|is|are|can|could|would|please|give|tell|show|compare|get"
_WANTING = (
    r"(?:needs?|wants?|like|love|curious|wondering|asking|asked|trying)(?: me| us)?(?: to (?:know|see|find out))?"
)
_EDGE = re.compile(
    r"(?<=[.!?;:])(?<!\bvs\.)(?<!\bno\.)(?<!\bi\.e\.) |(?<=,) | [-–—]+ |—"
    r"| (?=so (?!far)|because |since (?:i|we)\b|as (?:i|we)\b|but "
    r"|and (?:(?:i|we)(?:'d|'m|'re| would| am)? |she |he |they |now |would )?"
    rf"(?:{_WANTING})\b)",
    re.I,
)
# Where the question starts, in a clause that first says who wants to know.
_REPORTED = re.compile(
    r"^(?!(?:on|in|at|during|with|when|while|if|only)\b|for (?!the |an? |my |our )).*\b"
    r"(?:(?:needs?|wants?|wanted|like|love|curious|have|has|trying) to (?:know|see|find out|work out|understand)"
    r"|(?:asked|asks|asking)(?: me| us)?(?: for| about)?|wonder(?:ing|ed|s)?|curious(?: about)?|needs?|wants?"
    r"|interested in|looking for|(?:i'm|i am|we're) after|ask|(?:tell|show) (?:the|my|our) \w+) ",
    re.I,
)
_PURPOSE = re.compile(
    r" (?:for (?:the|a|an|my|our|this) (?:[\w'-]+ ){0,2}?(?:report|slides?|deck|meeting|review|presentation|audit"
    r"|newsletter|boss|manager|board|thesis|paper|homework|project|claim|log ?book|handover|budget"
    r"|article|email|class)s?"
    r"|to (?:put|include|add|send|show|use|fill|check|explain|settle|size|plan) .*)(?=\W*$)",
    re.I,
)
_TELLS = re.compile(
    r"\b(?:i|we|my|our|me|us|you|he|she|they|someone|somebody|people|every(?:one|body)|it's|that's|there's|is|are|was"
    r"|were|has|have|had|will|seem(?:s|ed)?|says?|said|thinks?|wants?|needs?|keeps?|ask(?:s|ed)?|claims?|swears?|reckons?"
    r"|\w+n't|can|felt|got|came|went|sounds?|looks?)\b|^\W*for (?:the|an?|\w+:)",
    re.I,
)
_PARTICIPLE = re.compile(r"\b\w{2,}(?:ed|ing)\b", re.I)
_OPENS_A_REQUEST = re.compile(
    rf"\W*(?:(?:and|so|but|now|also|then) )*(?:{_ASKING}|why|where|who|do|does|has|have|will|should|any|in|on|during"
    r"|at|with|while|if|whenever|using|use|by|per|from|between|after|until|\w+ing (?:only|just))\b",
    re.I,
)
# An aside with one of these may be an instruction.
_BEARS_ON_THE_ANSWER = re.compile(
    r"\bonly\W*$|\b(?:only (?:\w+ ){0,2}?(?:care|want|need|interested|look|count|use|consider|include"
    r"|when|if|while|for|on|during"
    r"|at|the|those)|except\w*|exclud\w+|ignor\w+|without|omit\w*|skip\w*|disregard\w*|leave|leaving"
    r"|remov\w+|filter\w* (?:out|to|for|by|on (?!\d))"
    r"|drop(?:ping)? (?:the|any|all)|count(?:ing)?\b|assum\w+|convert\w*|subtract\w*|correct(?:ed|ing)|adjust\w*"
    r"|normali[sz]\w+|weight\w+|rolling|smooth\w*|fahrenheit|kelvin|inches|mph|knots|km/h|[km]wh|megawatts?|local time"
    r"|time ?zone|[pecm][sd]t|i mean\w*|don't (?:want|care|need)|not interested|care about|interested in|matters?"
    r"|treat\w*|(?:should|must|to) be|(?:want|need|like) (?:it|that|them|this) (?:in|as|per|by|with)|instead|rather)\b",
    re.I,
)
_OCCASION = re.compile(
    r"\b(?:storms?|outages?|breakdowns?|broke|shutdowns?|failures?|failed|faults?|incidents?"
    r"|trip(?:ped|s)?|heat ?waves?"
    r"|spells?|snaps?|floods?|events?|repairs?|shifts?|nights?|mornings?|afternoons?|evenings?|weekends?|holidays?"
    r"|recently|lately|ago|other day)\b",
    re.I,
)
_PAST = re.compile(r"\b(?:was|were|had|broke|went|came|hit|got|\w{2,}ed|last|during)\b", re.I)
_MEASURES = ("mean", "median", "min", "max", "sum", "std", "variance", "percentile")


def without_asides(text: str, tidied: Callable[[str], str], recordings: Recordings) -> str:
    """The clauses that ask, `tidied`. All of the text stays if an aside could change the answer in an unknown way."""
    whole = tidied(text)
    if is_read(wording_of(whole, recordings)):
        return whole
    kept, asides = list[str](), list[Wording]()
    for clause, following in pairwise([*_clauses(text), ""]):
        leads = not kept and (clause[-1] != "," or following.lower().startswith("so "))
        told, asked = _parted(clause)
        wording = wording_of(tidied(asked), recordings)
        if not is_read(wording_of(tidied(clause), recordings)) and told and is_read(wording) and _has_content(wording):
            kept.append(asked)
            asides.append(wording_of(tidied(told), recordings))
        elif _is_aside(wording := wording_of(tidied(clause), recordings), leads=leads):
            asides.append(wording)
        else:
            kept.append(clause)
    if not (asides and kept) or any(_BEARS_ON_THE_ANSWER.search(aside.text) for aside in asides):
        return whole
    question = wording_of(tidied(re.sub(r"^(?:so|and|but),? |[ ,;:]+$", "", " ".join(kept), flags=re.I)), recordings)
    if not (question.terms or question.matches or question.phrases or any(aside.phrases for aside in asides)):
        return whole
    if filled := _filled_in(question, asides):
        return tidied(filled)
    added = _added(question, asides)
    return (
        whole if added is None else tidied(" ".join([question.text.rstrip(" ?.!"), *added])) if added else question.text
    )


def _clauses(text: str) -> list[str]:
    phrases, edges = find_phrases(text), [0]
    for edge in _EDGE.finditer(text):
        if not any(phrase.start <= edge.start() < phrase.end for phrase in phrases):
            edges += edge.span()
    edges.append(len(text))
    return [text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True) if text[start:end].strip()]


def _parted(clause: str) -> tuple[str, str]:
    """Who wants to know and why, and the question itself."""
    told = [found[0] for pattern in (_REPORTED, _PURPOSE) if (found := pattern.search(clause))]
    return " ".join(told), _PURPOSE.sub("", _REPORTED.sub("", clause))


def is_read(wording: Wording) -> bool:
    dangles = not wording.has(*LEVELS) and re.search(r"\b(?:if|when|while)\b", wording.rest, re.I)
    return not (wording.unexplained or dangles or UNHONOURED.search(wording.rest))


def _has_content(wording: Wording) -> bool:
    return bool(wording.terms or wording.phrases or wording.matches)


def _is_aside(clause: Wording, *, leads: bool) -> bool:
    """Whether a clause is a statement. One that `leads` the request as a sentence of its own needs less to show it."""
    text, words = clause.text, len(clause.text.split())
    gives_a_reason = re.match(r"(?:so|because|since|as) (?:i|we|that (?:i|we))\b", text, re.I)
    if is_read(clause) or words < 2 or (not gives_a_reason and (text.endswith("?") or _OPENS_A_REQUEST.match(text))):
        return False
    if clause.has(*_MEASURES, *COUNTING):
        wants_one = (told := _REPORTED.match(text)) and not re.match(
            r"to (?!know|see|find)|how often", text[told.end() :]
        )
        return leads and not wants_one and bool(_TELLS.search(clause.rest))
    return bool(_TELLS.search(clause.rest) or (leads and (words > 4 or _PARTICIPLE.search(clause.rest))))


def _filled_in(question: Wording, asides: Sequence[Wording]) -> str:
    """The question, if its "since then" or "above that" stands for the one date or amount that the asides have."""
    dates = [phrase.text for aside in asides for phrase in aside.phrases if phrase.kind == "point"]
    amounts = [
        found[0]
        for aside in asides
        for found in re.finditer(rf"{NUMBER}(?: ?(?:{UNIT})\b)?", _without_ranges(aside), re.I)
    ]
    for opening, values in (
        ("since|before|after|until", dates),
        ("above|below|over|under|exceed\\w*|than|past|beyond", amounts),
    ):
        pointer = (
            rf"\b({opening}) (?:then|that|this|it)(?: (?:date|day|point|level|limit|value|figure|mark))?(?=\W*$|,"
            r"| (?:in|on|since|during|for|§+) )"
        )
        found = re.search(pointer, question.rest, re.I) or re.search(pointer, question.text, re.I)
        if found and len(values) == 1:
            return f"{question.text[: found.end(1)]} {values[0]}{question.text[found.end() :]}"
    years = {year for aside in asides for phrase in aside.phrases for year in re.findall(r"\d{4}", phrase.text)}
    if len(years) == 1 and any(p.kind == "enclosing" and p.unit == "year" for p in question.phrases):
        return re.sub(r"that (?:same )?year", years.pop(), question.text, flags=re.I)
    return ""


def _without_ranges(aside: Wording) -> str:
    return "".join(" " if mark in "¤§" else letter for letter, mark in zip(aside.text, aside.rest, strict=True))


def _added(question: Wording, asides: Sequence[Wording]) -> list[str] | None:
    """What the question lacks and the asides name. None if they name what it cannot take, or too much."""
    added = [term.text for aside in asides for term in aside.terms if term.rule in LEVELS]
    if question.has(*LEVELS) or all(term.rule in ("min", "max") for term in question.terms):
        added = []
    elif added and not question.has(*COUNTING):
        return None
    if not question.terms and any(aside.has(*_MEASURES, *COUNTING) for aside in asides):
        return None
    if all(match.file_only for match in question.matches):
        named = {m.channels: m.text for aside in asides for m in aside.matches if not m.file_only and not m.measure}
        if len(named) > 1 and not question.has("correlation", "compare"):
            return None
        added += [f"for the {' and '.join(named.values())}"] if named else []
    ranges = [phrase for aside in asides for phrase in aside.phrases]
    past = [phrase.text for phrase in ranges if phrase.kind != "same" and not _is_ahead(phrase.text)]
    own = [phrase for phrase in question.phrases if phrase.kind not in ("same", "enclosing")]
    if not own:
        if len(past) > 1 and not question.has("compare", "difference"):
            return None
        if (
            not past
            and not question.has("last")
            and any(_OCCASION.search(a.rest) and _PAST.search(a.text) for a in asides)
        ):
            return None
        opened = (
            words if re.match(r"from|between|since|after|before|until", words, re.I) else f"for {words}"
            for words in past
        )
        added += [" and ".join(opened)] if past else []
    elif past and all(phrase.kind in ("preceding", "following", "shift") and not phrase.first for phrase in own):
        return None
    return added


def _is_ahead(words: str) -> bool:
    """When a meeting is or a report is due says nothing about which data is meant."""
    return bool(
        re.fullmatch(r"today|(?:this )?\w+day|(?:the )?(?:this|next) \w+|(?:at )?(?:noon|\d[\d:]* ?[ap]m)", words, re.I)
    ) and (words.lower() != "yesterday")
