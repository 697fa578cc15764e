"""Which of a question's choices a reply names."""

import re

from stepwell.context.records import Question
from stepwell.language.words import terms
from stepwell.planning.embedded.wording import COURTESY, NEGATIONS, is_yes

_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth")
_PLACE = re.compile(r"(?:(?:the|number|option|choice) |#)?(\w+)(?: one| option)?(?:,? please)?")
_PASSED_OVER = frozenset(terms(f"{' '.join(COURTESY - {'up'})} one use take meant only"))
# `terms` drops these, and they are all that tells "pump A" from "pump B", or "on" from "off".
_MARKS = re.compile(r"[<>=]|-(?=\d)(?<!\w-)|\b(?:a|on)(?=\s*(?:[,.]|$))")


def _words(text: str) -> set[str]:
    said = set(terms(text))
    return (said - _PASSED_OVER or said) | set(_MARKS.findall(text.casefold()))


def named(reply: str, question: Question, *, yes_is_first: bool) -> list[str]:
    """The choice with a reply's text or place, or else all that have its words.

    A whole request is never picked by some of its words: those are a request of the user's own.
    """
    choices, said = question.choices, reply.strip().strip(".!`").casefold()
    if exact := [choice for choice in choices if choice.strip(".!`").casefold() == said]:
        return exact[:1]
    places = {name: one for at, one in enumerate(choices) for name in (str(at + 1), *_ORDINALS[at : at + 1])}
    # Among choices that are numbers, "2" could be a value as well as a place.
    if (place := _PLACE.fullmatch(said)) and place[1] in places and not any(one.strip().isdigit() for one in choices):
        return [places[place[1]]]
    if is_yes(reply):
        return choices[:1] if yes_is_first else []
    words = _words(reply)
    own = [choice for choice in choices if choice not in question.requests and words]
    if words & NEGATIONS:  # "not the supply" leaves the other of two, but "no, the supply" does not
        others = [choice for choice in own if not words - NEGATIONS <= _words(choice)]
        return others if yes_is_first and len(others) == 1 < len(own) and said.startswith("not ") else []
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
    return next((one for one in found if one in question.requests), None)
