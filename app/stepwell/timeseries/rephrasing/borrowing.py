"""What a question takes from the sentences around it: a date, an amount or a channel."""

import re
from collections.abc import Sequence

from stepwell.timeseries.matching import Match
from stepwell.timeseries.questions import COUNTING
from stepwell.timeseries.terms import LEVELS, NUMBER
from stepwell.timeseries.units import UNIT
from stepwell.timeseries.vocabulary import CONCEPTS, FUNCTION_WORDS, UNDERSTOOD
from stepwell.timeseries.wording import Wording

_OCCASION = re.compile(
    r"\b(?:storms?|outages?|breakdowns?|broke|shutdowns?|failures?|failed|faults?|incidents?"
    r"|trip(?:ped|s)?|heat ?waves?"
    r"|spells?|snaps?|floods?|events?|repairs?|shifts?|nights?|mornings?|afternoons?|evenings?|weekends?|holidays?"
    r"|recently|lately|ago|other day)\b",
    re.I,
)
_PAST = re.compile(r"\b(?:was|were|had|broke|went|came|hit|got|\w{2,}ed|last|during)\b", re.I)
MEASURES = ("mean", "median", "min", "max", "sum", "std", "variance", "percentile")
# The date of one of these is where a range starts or ends, or has nothing to do with it.
_NO_RANGE = re.compile(
    r"\b(?:meeting|due|deadline|appointment|will|going to|replac\w+|servic\w+|install\w+|changed|swapped|fitted"
    r"|repaired|fixed|upgraded|(?:re)?calibrated|(?:re)?started|commissioned|bought|moved|cleaned|overhauled)\b",
    re.I,
)
_UP_TO_NOW = re.compile(r"\b(?:been|ever|so far|now)\b", re.I)
_AN_AMOUNT = re.compile(
    rf"(?:(?<=\b[a-z]{{2}} )|(?<=for )|(?<=was )|(?<=hit )|(?<=about )|(?<=around )|(?<=says )|(?<=said )|(?<=above )"
    rf"|(?<=over )|(?<=below )|(?<=under )){NUMBER}(?: ?(?:{UNIT})\b)?|{NUMBER} ?(?:{UNIT})\b",
    re.I,
)
_A_TOPIC = re.compile(
    r"\b(?:about|at|into|check\w*|to|on|with) the (\w+)|^\W*(?:and |now |but )*(?:the|our) (\w+)", re.I
)
_PEOPLE_AND_PAPERS = re.compile(
    r"boss|manager|team|client|customer|owner|board|auditor|vendor|contractor|supervisor|teacher|report|meeting|slide"
    r"|review|handover|presentation|alarm|limit|spec"
)


def filled_in(question: Wording, asides: Sequence[Wording]) -> str:
    """The question, if its "since then" or "above that" stands for the one date or amount that the asides have."""
    dates = [phrase.text for aside in asides for phrase in aside.phrases if phrase.kind == "point"]
    amounts = [found for aside in asides for found in _AN_AMOUNT.findall(_without_ranges(aside))]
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


def additions(question: Wording, asides: Sequence[Wording]) -> list[str] | None:
    """What the question lacks and the asides name. None if they name what it cannot take, or too much."""
    added = [term.text for aside in asides for term in aside.terms if term.rule in LEVELS]
    if question.has(*LEVELS) or all(term.rule in ("min", "max") for term in question.terms):
        added = []
    elif added and not question.has(*COUNTING):
        return None
    if not question.terms and any(aside.has(*MEASURES, *COUNTING) for aside in asides):
        return None
    if all(match.file_only for match in question.matches):
        named = {m.channels: m.text for aside in asides for m in aside.matches if not m.file_only and not m.measure}
        if len(named) > 1 and not question.has("correlation", "compare"):
            return None
        if any(_names_something_else(aside, bool(named)) for aside in asides):
            return None
        added += [f"for the {' and '.join(named.values())}"] if named else []
    elif re.search(r"\b(?:its|their) §", question.rest, re.I) and any(_has_a_topic(aside) for aside in asides):
        return None
    ranges = [phrase for aside in asides for phrase in aside.phrases]
    past = [phrase.text for phrase in ranges if phrase.kind != "same" and not _is_ahead(phrase.text)]
    own = [phrase for phrase in question.phrases if phrase.kind not in ("same", "enclosing")]
    if not own:
        if len(past) > 1 and not question.has("compare", "difference"):
            return None
        bare = [words for words in past if not re.match(r"from|between|since|after|before|until", words, re.I)]
        if past and question.has("last"):
            return None
        dated = any(_NO_RANGE.search(aside.rest) for aside in asides if aside.phrases)
        if bare and not question.phrases and (dated or _UP_TO_NOW.search(question.rest)):
            return None
        if (
            not past
            and not question.has("last")
            and any(_OCCASION.search(a.rest) and _PAST.search(a.text) for a in asides)
        ):
            return None
        opened = (f"for {words}" if words in bare else words for words in past)
        added += [" and ".join(opened)] if past else []
    elif past and all(phrase.kind in ("preceding", "following", "shift") and not phrase.first for phrase in own):
        return None
    return added


def _names_something_else(aside: Wording, has_a_channel: bool) -> bool:
    """Whether an aside may be about a channel that is not there, as "the fan power" and "the vibration" are."""
    if any(word in CONCEPTS and CONCEPTS[word] not in MEASURES for word in aside.unexplained):
        return True
    if has_a_channel and len(aside.recordings.channels) > 1:
        return any(_is_part_of_a_name(match, aside) for match in aside.matches if not match.file_only)
    return _has_a_topic(aside)


def _has_a_topic(aside: Wording) -> bool:
    """Whether it speaks of something that no channel is named for, where there are channels to choose from."""
    if len(aside.recordings.channels) + len(aside.recordings.only_live) < 2:
        return False
    topics = ("".join(groups).lower() for groups in _A_TOPIC.findall(aside.rest))
    return any(topic not in UNDERSTOOD and not _PEOPLE_AND_PAPERS.match(topic) for topic in topics)


def _is_part_of_a_name(match: Match, aside: Wording) -> bool:
    before = re.search(r"(\w+) $", aside.rest[: match.start].lower())
    return bool(before and before[1] not in FUNCTION_WORDS and re.search(r"(?:the|our|my|a) \w+ $", before.string))


def _is_ahead(words: str) -> bool:
    """When a meeting is or a report is due says nothing about which data is meant."""
    return bool(
        re.fullmatch(r"today|(?:this )?\w+day|(?:the )?(?:this|next) \w+|(?:at )?(?:noon|\d[\d:]* ?[ap]m)", words, re.I)
    ) and (words.lower() != "yesterday")
