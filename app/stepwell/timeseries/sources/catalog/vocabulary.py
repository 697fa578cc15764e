"""Text as concepts: `Temp`, `TMP` and "temperatures" are one."""

import re
import tomllib
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

from stepwell.language.words import CAMEL_HUMP, stem

# Two words for one thing. A "non-drive end" is no kind of "drive end".
_PAIR = re.compile(r"(?i)(?<![a-z])(?:non[-_ ][a-z]|set[-_ ]point|read[-_ ]back|flow[-_ ]rate|process[-_ ]va[lr])")
_TOKEN = re.compile(r"[^\W\d_]+|[0-9]+|#")
# There is no hump in pH, kW or NOx.
_HUMP = re.compile(rf"(?<=[^\W\d_]{{2}})(?:{CAMEL_HUMP.pattern})|(?<=[A-Z])(?=[A-Z][a-z]{{2}})")
_DOTTED = re.compile(r"(?<!\S)(?:[A-Z]\.){2,4}(?!\S)")
_FORMULA = re.compile(r"(?i)(?<![^\W_])(?:h2s|[a-z]{1,2}[23])(?!\d)")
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
    common: frozenset[str]
    """The concepts that a compound is split into."""


@cache
def vocabulary() -> Vocabulary:
    tables = tomllib.loads(Path(__file__).with_name("words.toml").read_text(encoding="utf-8"))
    same = {stem(one): stem(word) for word, others in tables["same"].items() for one in others}
    short = {one: tuple(words.split()) for words, own in tables["short"].items() for one in own.split()}
    same |= {one: same.get(stem(own[0]), stem(own[0])) for one, own in short.items() if len(own) == 1}
    del same["read"]  # "reading" is a readback, but "read-only" and "read the flow" say nothing of the kind
    same |= {"reading": "readback", "readings": "readback"}
    same |= {root + end: root + "e" for root in ("rat", "dat") for end in ("e", "es", "ed", "ing")}  # a rate is no RAT

    def known(word: str) -> str:
        return same.get(word) or same.get(stem(word), stem(word))

    return Vocabulary(
        short,
        same,
        {known(word): tuple(map(known, others)) for word, others in tables["related"].items()},
        {role: frozenset(map(known, words)) for role, words in tables["roles"].items()},
        {kind: frozenset(words.split()) for kind, words in tables["request"].items()},
        frozenset(
            known(word) for words in [tables["parts"], *tables["short"], *tables["same"]] for word in words.split()
        ),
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
    text = text if text.isascii() else _ACCENT.sub("", unicodedata.normalize("NFKD", text))
    text = _HUMP.sub(" ", _DOTTED.sub(lambda found: found[0].replace(".", ""), text))
    return _PAIR.sub(lambda found: re.sub("[-_ ]", "", found[0].lower()), text)


def tokens(text: str) -> list[str]:
    """The words and numbers of a text or a name, in small letters. `AIRVLV` is two."""
    return [part for word in _TOKEN.findall(plain(text).casefold()) for part in apart(word)]


def apart(word: str, knows: Callable[[str], bool] = lambda concept: False) -> list[str]:
    """A compound as its words, if each is a common one or one that the catalog `knows`."""

    def is_a_word(part: str) -> bool:
        return concept(part) in vocabulary().common or knows(concept(part))

    for at in range(3, len(word) - 2) if len(word) < 25 and not is_a_word(word) else ():
        if is_a_word(word[:at]) and is_a_word((rest := apart(word[at:], knows))[0]):
            return [word[:at], *rest]
    return [word]


def abbreviates(short: str, words: Sequence[str]) -> bool:
    """Whether it has the start of each word, or its start and some consonants: `DMPR`, `ZNT`, `CHWP`, `GBXOIL`."""
    if not (short and words and short[0] == words[0][0]):
        return not (short or words)
    for end in range(1, len(short) + 1):
        rest = iter(words[0][1:])
        is_clipped = all(letter in rest and letter not in "aeiou" for letter in short[1:end])
        if (is_clipped or words[0].startswith(short[:end])) and abbreviates(short[end:], words[1:]):
            return True
    return False


def without_formulas(text: str) -> str:
    """Spells out the abbreviations with a digit, since the 2 of `CO2` counts no device."""
    return _FORMULA.sub(lambda found: " ".join(spelt_out(found[0])), text)


@lru_cache(maxsize=100_000)
def concept(word: str) -> str:
    same = vocabulary().same
    return same.get(word) or same.get(stem(word), stem(word))


def concepts(text: str) -> list[str]:
    return [concept(word) for word in tokens(text) if word.isalpha()]


def is_plural(word: str) -> bool:
    return len(word) > 3 - word[:2].isupper() and word.endswith("s") and not word.endswith(("ss", "us", "sis", "ias"))
