"""Which of a question's choices a reply names."""

import re

from stepwell.context.records import Question
from stepwell.language.words import terms
from stepwell.planning.embedded.wording import COURTESY, NEGATIONS, is_yes

_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth")
_PLACE = re.compile(r"(?:(?:the|number|option|choice) |#)?(\w+)(?: one| option)?(?:,? please)?")
_LISTED = re.compile(r" ?(?:,? and |[,&+]) ?")
_PASSED_OVER = frozenset(terms(f"{' '.join(COURTESY - {'up'})} one use take meant only"))
# `terms` drops these, and they are all that tells "pump A" from "pump B", or "on" from "off".
_MARKS = re.compile(r"[<>=]|-(?=\d)(?<!\w-)|\b(?:a|on)(?=\s*(?:[,.]|$))")


def _words(text: str) -> set[str]:
    said = set(terms(text))
    return (said - _PASSED_OVER or said) | set(_MARKS.findall(text.casefold()))


def places_in(reply: str) -> list[int]:
    """The numbers of a reply such as "2" or "the first and the third", which has nothing else."""
    found = [_PLACE.fullmatch(one) for one in _LISTED.split(reply.strip().strip(".!`").casefold())]
    words = [str(_ORDINALS.index(one[1]) + 1) if one[1] in _ORDINALS else one[1] for one in found if one]
    return list(map(int, words)) if all(found) and all(one.isdecimal() and len(one) < 4 for one in words) else []


def named(reply: str, question: Question, *, yes_is_first: bool) -> list[str]:
    """The choices with a reply's text or places, or else all that have its words.

    A whole request is never picked by some of its words: those are a request of the user's own.
    """
    choices, said = question.choices, reply.strip().strip(".!`").casefold()
    if exact := [choice for choice in choices if choice.strip(".!`").casefold() == said]:
        return exact[:1]
    # Among choices that are numbers, "2" could be a value as well as a place.
    places = [] if any(one.strip().isdigit() for one in choices) else places_in(reply)
    if places and all(0 < at <= len(choices) and places.count(at) == 1 for at in places):  # "2,2" is a number
        return [choices[at - 1] for at in places]
    if is_yes(reply):
        return choices[:1] if yes_is_first else []
    words = _words(reply)
    own = [choice for choice in choices if choice not in question.requests and words]
    if words & NEGATIONS:  # "not the supply" leaves the others, but "no, the supply" does not
        others = [choice for choice in own if not words - NEGATIONS <= _words(choice)]
        return others if yes_is_first and len(others) < len(own) and re.fullmatch("not [^,]+", said) else []
    names = dict(zip(choices, (goal.capability for goal in question.goals if question.kind == "goal"), strict=False))
    holding = [choice for choice in own if words <= _words(f"{names.get(choice, '')} {choice}")]
    tells_apart = len(holding) < len(own) or question.kind != "parse"  # words of every reading may be a new request
    # A choice whose words are all in the others has none of its own to be named by.
    least = [one for one in holding if all(_words(one) <= _words(other) for other in holding)]
    return least[:1] or holding * tells_apart


def picked_request(reply: str, question: Question | None) -> str | None:
    """The whole request that a reply picks, if it does. "Yes" picks none after a greeting or a refusal."""
    if question is None or not question.requests:
        return None
    found = named(reply, question, yes_is_first=question.kind == "parse")
    return found[0] if len(found) == 1 and found[0] in question.requests else None
