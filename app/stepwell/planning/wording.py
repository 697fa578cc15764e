"""The little English that planning needs. No word here belongs to any capability's subject."""

import re

from stepwell.selection.words import terms

# Words that say how a request is put, not what it is about.
FILLER = frozenset(
    terms(
        """tell show give get got find want need know like let see look make help check calculate compute work out
        figure use go ahead try run able possible wonder interested curious say said display provide bring fetch pull
        up now again same instead ok okay yes well right actually really quick quickly thing one way time much many
        during across within through throughout over both next still else other what's whats pls thx"""
    )
)
NEGATIONS = frozenset(terms("not no never without except excluding unless"))

_YES = re.compile(r"(y|yes|yeah|yep|ok|okay|sure|go on|go ahead|do it)(,? please)?[.!]?", re.IGNORECASE)
_NO = re.compile(r"(n|no|nope|neither|none)(,? thanks)?[.!]?", re.IGNORECASE)
_CANCEL = re.compile(r"(cancel|never ?mind|forget it|forget that)[.!]?", re.IGNORECASE)
QUOTED = re.compile(r"\"[^\"]*\"|“[^”]*”|`[^`]*`|(?<!\w)'.+?'(?!\w)|‘.+?’(?!\w)")
_VALUE = re.compile(rf"{QUOTED.pattern}|\S*\d[\w.]*\w|\d|(?<![.?!] )(?<= )(?!I\b)[A-Z]\w*")


def meaningful(text: str) -> list[str]:
    return [term for term in terms(text) if term not in FILLER]


def is_yes(text: str) -> bool:
    return bool(_YES.fullmatch(text.strip()))


def is_no(text: str) -> bool:
    return bool(_NO.fullmatch(text.strip()))


def is_cancel(text: str) -> bool:
    return bool(_CANCEL.fullmatch(text.strip()))


def names_another_value(old: str, new: str) -> bool:
    """Whether `new` has a name, number or quotation in place of one that `old` had."""
    dropped = [value for value in _VALUE.findall(old) if value.casefold() not in new.casefold()]
    return bool(dropped) and any(value.casefold() not in old.casefold() for value in _VALUE.findall(new))


def quoted(texts: list[str], limit: int = 8) -> str:
    shown = [f"“{text if len(text) <= 80 else text[:79] + '…'}”" for text in texts[:limit]]
    return ", ".join(shown) + (" and more" if len(texts) > limit else "")
