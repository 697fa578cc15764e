"""Text as concepts: `Temp`, `TMP` and "temperatures" are one."""

import re
import tomllib
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

from stepwell.language.words import CAMEL_HUMP, stem

_NEGATED = re.compile(r"(?i)\bnon[- ](?=[a-z])")
_TOKEN = re.compile(r"[^\W\d_]+|[0-9]+|#")
_ACCENT = re.compile("[\u0300-\u036f]")
_ORDINALS = "zeroth first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth"
ORDINALS = {word: value for value, word in enumerate(_ORDINALS.split())}
ORDINAL_ENDINGS = ("st", "nd", "rd", "th")


@dataclass(frozen=True)
class Vocabulary:
    """`words.toml`, which explains each table."""

    short: dict[str, tuple[str, ...]]
    same: dict[str, str]
    related: dict[str, tuple[str, ...]]
    roles: dict[str, frozenset[str]]
    request: dict[str, frozenset[str]]


@cache
def vocabulary() -> Vocabulary:
    tables = tomllib.loads(Path(__file__).with_name("words.toml").read_text(encoding="utf-8"))
    same = {" ".join(map(stem, one.split())): stem(word) for word, others in tables["same"].items() for one in others}
    short = {one: tuple(words.split()) for words, own in tables["short"].items() for one in own.split()}
    same |= {one: same.get(stem(own[0]), stem(own[0])) for one, own in short.items() if len(own) == 1}
    del same["read"]  # "reading" is a readback, but "read-only" and "read the flow" say nothing of the kind
    same |= {"reading": "readback", "readings": "readback"}

    def known(word: str) -> str:
        return same.get(stem(word), stem(word))

    return Vocabulary(
        short,
        same,
        {known(word): tuple(map(known, others)) for word, others in tables["related"].items()},
        {role: frozenset(map(known, words)) for role, words in tables["roles"].items()},
        {kind: frozenset(words.split()) for kind, words in tables["request"].items()},
    )


def spelt_out(word: str) -> tuple[str, ...]:
    """The plain words that a usual abbreviation stands for, in any case and also as a plural. Else the word itself."""
    short, own = vocabulary().short, word.casefold()
    return short.get(own) or short.get(own.removesuffix("s") if len(own) > 3 or word[:2].isupper() else "") or (word,)


def is_listed(word: str, kind: str) -> bool:
    """Whether a word of a request, or its singular, is in a list under `[request]`."""
    listed = vocabulary().request[kind]
    return word in listed or (len(word) > 3 and word.removesuffix("s") in listed)


def plain(text: str) -> str:
    """Without accents, and with a space between the words of `CamelCase`."""
    text = _NEGATED.sub("non", text)  # "non-drive end" is no kind of "drive end"
    return CAMEL_HUMP.sub(" ", text if text.isascii() else _ACCENT.sub("", unicodedata.normalize("NFKD", text)))


def tokens(text: str) -> list[str]:
    """The words and numbers of a text or a name, in small letters."""
    return _TOKEN.findall(plain(text).casefold())


@lru_cache(maxsize=100_000)
def concept(word: str) -> str:
    same = vocabulary().same
    return same.get(word) or same.get(stem(word), stem(word))


def concept_of_pair(first: str, second: str) -> str:
    """Of two words that are one thing, as "set point" is. Else empty."""
    return vocabulary().same.get(f"{_stem(first)} {_stem(second)}", "")


_stem = lru_cache(maxsize=100_000)(stem)


def concepts(words: Sequence[str]) -> list[str]:
    """Of tokens. Numbers are left out."""
    found, at = [], 0
    while at < len(words):
        pair = concept_of_pair(words[at], words[at + 1]) if at + 1 < len(words) else ""
        if words[at].isalpha():
            found.append(pair or concept(words[at]))
        at += 2 if pair else 1
    return found


def is_plural(word: str) -> bool:
    return len(word) > 3 and word.endswith("s") and not word.endswith(("ss", "us", "sis", "ias"))
