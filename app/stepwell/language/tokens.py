"""A text as words, numbers, names and quotations, each with its place."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

from stepwell.language.words import spell_out, stem

# A quotation never runs past another opening mark, or a text full of those would take quadratic time.
QUOTED = re.compile(r"\"[^\"]*\"|“[^“”]*”|`[^`]*`|(?<!\w)'(?:[^'\n]|(?<=\w)'(?=\w))++'(?!\w)|‘(?:[^‘’\n]|’(?=\w))++’")
_CLITIC = r"['’](?:s|d|m|re|ve|ll)\b"
_TOKEN = re.compile(
    rf"(?<=\w){_CLITIC}|{QUOTED.pattern}|[%<>≤≥$€£°]=?|&"
    rf"|(?<![\w.])[-+/]?\.?\w+(?:(?!{_CLITIC})(?:[-./:@'’]|(?<=\d),(?=\d))\w+)*",
    re.IGNORECASE,
)
_PIECE = re.compile(
    rf"{_CLITIC}|[^\W\d_]+|\d{{1,3}}(?:,\d{{3}})+(?![\d,])(?:\.\d+)?|\d+(?:\.\d+)?|(?<![\w.])\.\d+|[<>=!]=|=>|\*\*|\.\.|\S",
    re.I,
)
_COMPOUND = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)+")
_NUMBER = re.compile(r"[-+]?(?:(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?|\.\d+)(?:e[-+]?\d{1,3})?", re.IGNORECASE)
_LONGEST_NUMBER = 40
_COUNTED = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety hundred dozen"""
NUMBER_WORDS = dict(zip(_COUNTED.split(), [*range(20), *range(20, 101, 10), 12], strict=True))


@dataclass(frozen=True)
class TextToken:
    text: str
    start: int
    end: int
    gap: str
    """What stands between it and the token before, such as ", " or "-"."""
    opens_sentence: bool

    @cached_property
    def word(self) -> str:
        return self.text.casefold().replace("’", "'")

    @cached_property
    def stem(self) -> str:
        return stem(self.text)

    @property
    def is_quoted(self) -> bool:
        return self.text[0] in "\"“`'‘" and self.text[-1] in "\"”`'’"

    @property
    def content(self) -> str:
        return self.text[1:-1] if self.is_quoted else self.text

    @cached_property
    def number(self) -> int | float | None:
        if len(self.text) > _LONGEST_NUMBER or not _NUMBER.fullmatch(self.text):
            return None
        digits = self.text.replace(",", "")
        return int(digits) if digits.lstrip("+-").isdigit() else float(digits)

    @property
    def is_code(self) -> bool:
        """Whether it is written as no word is: `P-100`, `eth0`, `/var/log`, `a@b.org`."""
        return not self.is_quoted and bool(re.search(r"\d|[./@_]\w\w", self.text))

    @property
    def is_capitalised(self) -> bool:
        """The capital that opens a sentence does not count, and nor does "I"."""
        return any(map(str.isupper, self.text[self.opens_sentence :])) and self.text != "I" and not self.is_quoted

    @property
    def is_name(self) -> bool:
        return self.is_quoted or self.is_code or self.is_capitalised


@lru_cache(maxsize=64)
def tokens_of(text: str) -> tuple[TextToken, ...]:
    """The `'s` of "bob's" is a token of its own, and so is each half of "high-priority"."""
    tokens: list[TextToken] = []
    for match in _TOKEN.finditer(text):
        start = match.start()
        for part in match[0].split("-") if _COMPOUND.fullmatch(match[0]) else [match[0]]:
            gap = text[tokens[-1].end if tokens else 0 : start]
            tokens.append(TextToken(part, start, start + len(part), gap, not tokens or any(m in gap for m in ".?!\n")))
            start += len(part) + 1
    return tuple(tokens)


@lru_cache(maxsize=4096)
def pieces_of(text: str) -> tuple[TextToken, ...]:
    """The finest cut, for a grammar that joins them again: each run of letters, each number and each mark."""
    found = list(_PIECE.finditer(text))
    ends = [0, *(one.end() for one in found)]
    return tuple(
        TextToken(one[0], *one.span(), text[end : one.start()], not end) for one, end in zip(found, ends, strict=False)
    )


class Tokenised:
    """A text in its finest cut. A place is the number of a piece."""

    def __init__(self, text: str) -> None:
        self.text, self.pieces = text, pieces_of(text)
        self.marks = {at for at, one in enumerate(self.pieces) if one.word in ",.;:?!()-–—\"'…"}
        self.joints = {
            at for at, one in enumerate(self.pieces) if re.match(r"\S[-_][^\W\d]", text[one.start - 1 :][:3])
        }
        """Such as the hyphen of "3-day"."""

    def words(self, start: int, end: int | None = None) -> str:
        own = self.pieces[start:end]
        return self.text[own[0].start : own[-1].end] if own else ""

    def between(self, start: int, end: int) -> tuple[int, int]:
        """The places of the pieces between two characters."""
        return bisect_left(self.pieces, start, key=lambda one: one.start), bisect_left(
            self.pieces, end, key=lambda one: one.start
        )

    def without(self, spans: Iterable[Sequence[Any]]) -> str:
        """With the pieces of these spans struck out."""
        letters = list(self.text)
        for start, end in ((self.pieces[one[0]].start, self.pieces[one[1] - 1].end) for one in spans):
            letters[start:end] = "§" * (end - start)
        return "".join(letters)


def words_of(name: str) -> list[str]:
    """`dueBefore` and `due_before` as "due", "before"."""
    return spell_out(name).casefold().split()
