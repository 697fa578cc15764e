"""Sets aside what a request only tells, such as why it is asked, and keeps what that adds to the question."""

import re
from collections.abc import Callable
from itertools import pairwise

from stepwell.timeseries.qualifiers import unhonoured
from stepwell.timeseries.questions import COUNTING
from stepwell.timeseries.recordings import Recordings
from stepwell.timeseries.rephrasing.borrowing import MEASURES, additions, filled_in
from stepwell.timeseries.terms import LEVELS
from stepwell.timeseries.time_phrases import find_phrases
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
_AN_ORDER = re.compile(
    r"\W*(?:(?:please|just|and|but|also) )*(?!(?:for|i|we|in|on|at|so|as|and|but|from|after|had|got|saw|with|about|now"
    r"|just|also|today)\b)\w+(?<!ing)(?<!ed)(?<![^s]s)"
    r" (?:the|any\w*|all|it|them|out|off|those|these|every\w*|zero\w*)\b",
    re.I,
)
_A_PART = re.compile(
    r"\b(?:i|we)(?:'d| would| just| really)* (?:want|need|like|prefer) (?:just |only )?(?:the|those)\b"
    r"(?! (?:numbers?|figures?|answer|data|info\w*)\b)|\bin \w+ (?:per|an?) (?:sec|min|hour|day)",
    re.I,
)
_BAD_DATA = re.compile(
    r"\b(?:glitch\w*|bogus|invalid|spurious|faulty|art[ei]facts?|junk|(?:is|are|just) (?:\w+ )?(?:noise|errors?)"
    r"|bad (?:data|readings?|values?|samples?))\b"
)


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
    if not (asides and kept) or any(map(_may_instruct, asides)):
        return whole
    question = wording_of(tidied(re.sub(r"^(?:so|and|but),? |[ ,;:]+$", "", " ".join(kept), flags=re.I)), recordings)
    if not (question.terms or question.matches or question.phrases or any(aside.phrases for aside in asides)):
        return whole
    if filled := filled_in(question, asides):
        return tidied(filled)
    added = additions(question, asides)
    return (
        whole if added is None else tidied(" ".join([question.text.rstrip(" ?.!"), *added])) if added else question.text
    )


def _may_instruct(aside: Wording) -> bool:
    """Whether it gives an order, wants a part of the data or another unit, or says that some values are bad."""
    doubts_values = aside.has(*LEVELS) and re.search(r"\b(?:any|every)thing\b", aside.text, re.I)
    patterns = (_BEARS_ON_THE_ANSWER.search, _AN_ORDER.match, _A_PART.search, _BAD_DATA.search)
    return bool(doubts_values or aside.has("unit") or any(found(aside.text) for found in patterns))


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
    return not (wording.unexplained or dangles or unhonoured(wording))


def _has_content(wording: Wording) -> bool:
    return bool(wording.terms or wording.phrases or wording.matches)


def _is_aside(clause: Wording, *, leads: bool) -> bool:
    """Whether a clause is a statement. One that `leads` the request as a sentence of its own needs less to show it."""
    text, words = clause.text, len(clause.text.split())
    gives_a_reason = re.match(r"(?:so|because|since|as) (?:i|we|that (?:i|we))\b", text, re.I)
    if is_read(clause) or words < 2 or (not gives_a_reason and (text.endswith("?") or _OPENS_A_REQUEST.match(text))):
        return False
    if clause.has(*MEASURES, *COUNTING):
        wants_one = (told := _REPORTED.match(text)) and not re.match(
            r"to (?!know|see|find)|how often", text[told.end() :]
        )
        return leads and not wants_one and bool(_TELLS.search(clause.rest))
    return bool(_TELLS.search(clause.rest) or (leads and (words > 4 or _PARTICIPLE.search(clause.rest))))
