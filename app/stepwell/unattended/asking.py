"""Reads requests about schedules and alerts with no model. A request with any other meaningful word is declined."""

import re
from collections.abc import Callable, Collection, Iterable
from typing import Any

from stepwell.errors import ConfigurationError
from stepwell.language.tokens import TextToken, tokens_of, words_of
from stepwell.language.words import STOP_WORDS, stem
from stepwell.unattended.clock import StrayWord, read_cron

_LONGEST = 200
_SENDING, _RUNNING = {"email", "e", "mail", "send", "post", "message"}, {"run", "schedule", "automatically"}
_POLITE = {"please", "can", "could", "would", "you", "i", "me", "us", "my", "our", "to", "a", "the", "want", "thanks"}
_REPEATING = re.compile(r"\b(?:every|each|(?:hour|dai|week|month)ly|\w+days|weekends)\b|\*", re.I)
_TO_A_DAY = re.compile(r"to (?:mon|tue|wed|thu|fri|sat|sun)(?:\w*day)?\b", re.I)
_ACTIONS = {
    **dict.fromkeys(["acknowledge", "ack"], "acknowledge"),
    **dict.fromkeys(["silence", "mute", "snooze", "unsilence", "unmute"], "silence"),
    **dict.fromkeys(["remove", "delete", "cancel"], "remove"),
}
_LISTING = {"list", "show", "see", "all", "firing", "active", "set", "up", "now", "right", "currently", "'s"}
_NO_NAME = {"and", "or", "but", "then", "if", "when", "not", "except", "unless", "all", "every", "at", "from"}


def read_schedule(text: str, routines: Iterable[str], destinations: Collection[str]) -> dict[str, Any] | None:
    """A routine is named by its name or the end of it. What is left, but for who gets it, must say when."""
    tokens = tokens_of(text) if len(text) <= _LONGEST and _REPEATING.search(text) else ()
    named = [(own, name) for name in routines if (own := _naming(tokens, name))]
    if not named:
        return None
    own = max((own for own, _ in named), key=len)
    rest = [one for one in tokens if one not in own]
    said, fitting = {one.word for one in rest}, [name for words, name in named if words == own]
    if not said & (_SENDING | _RUNNING):
        return None
    when, taken = text, {*_SENDING, *_RUNNING, *_POLITE, *destinations}
    for one in tokens:
        if one in own or (one.word in taken and not _TO_A_DAY.match(text, one.start)):
            when = when[: one.start - (one.gap == "-")] + " " * (len(one.text) + (one.gap == "-")) + when[one.end :]
    try:
        read_cron(when := " ".join(when.split()).strip(" ,.?!"))
    except StrayWord:
        return None
    except ConfigurationError:
        pass  # it is about a schedule, so the step says what is wrong with it
    notify = [name for name in destinations if name in said]
    is_for_me = said & _SENDING and (not notify or "me" in said)
    routine = fitting[0] if len(fitting) == 1 else text[own[0].start : own[-1].end]
    return {"routine": routine, "when": when, "notify": [*notify, "me"] if is_for_me else notify}


def _naming(tokens: tuple[TextToken, ...], name: str) -> tuple[TextToken, ...]:
    words = [stem(word) for word in words_of(name)]
    for first in range(len(words)):
        for at in range(len(tokens)):
            for end in range(at + 1, at + len(words) + 1):
                if [stem(word) for one in tokens[at:end] for word in words_of(one.content)] == words[first:]:
                    return tokens[at:end]
    return ()


def read_managing(text: str, alerts: Callable[[], Iterable[str]] = tuple) -> dict[str, Any] | None:
    """The verb comes first. The name stands on one side of "alert" or "schedule", and a silence's end comes last.

    To acknowledge or silence one of the `alerts`, its name is enough.
    """
    tokens = list(tokens_of(text)) if len(text) <= _LONGEST else []
    meant = [one for one in tokens if one.word not in STOP_WORDS]
    nouns = [one for one in meant if one.stem in (stem("alert"), stem("schedule"))]
    if not nouns:
        is_order = meant and _ACTIONS.get(meant[0].word, "remove") != "remove"
        named = max((_naming(tuple(tokens), name) for name in (alerts() if is_order else ())), key=len, default=())
        return read_managing(f"{text[: named[-1].end]} alert{text[named[-1].end :]}") if named else None
    if all(one in nouns or one.word in _LISTING for one in meant):
        return {"action": "list"} if all(one.word.endswith("s") for one in nouns) else None
    verb, noun, until = meant[0], nouns[0], ""
    action = _ACTIONS.get(verb.word)
    if not action or noun.word not in ("alert", "schedule" * (action == "remove")):
        return None
    if any(one.word not in _POLITE for one in tokens[: tokens.index(verb)]):  # "did you silence ..."
        return None
    words = [one for one in tokens[tokens.index(verb) + 1 :] if one.word != "please"]
    ends = [one for one in words if one.word in ("until", "till", "for") and one.start > noun.start]
    if ends:
        tail = text[ends[-1].end : words[-1].end].strip()
        if ends[-1].word != "for" or re.match(r"\d|an? ", tail):  # and not "the alert for the filter"
            until, words = tail, words[: words.index(ends[-1])]
    name = [one for one in words if one != noun and one.word not in STOP_WORDS]
    is_undoing = verb.word.startswith("un")
    if len({one.start < noun.start for one in name}) > 1 or any(one.word in _NO_NAME for one in words):
        return None
    if until and (action == "remove" or is_undoing):
        return None
    kind = [noun.word] * (action == "remove")
    return {
        "action": action,
        "name": " ".join([*kind, *(one.content for one in name)]),
        "until": "0" * is_undoing or until,
    }
