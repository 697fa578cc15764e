"""A text as words, numbers, names and quotations, each with its place."""

import re
from dataclasses import dataclass
from functools import cached_property, lru_cache

from stepwell.language.words import spell_out, stem

# A quotation never runs past another opening mark, or a text full of those would take quadratic time.
QUOTED = re.compile(r"\"[^\"]*\"|“[^“”]*”|`[^`]*`|(?<!\w)'(?:[^'\n]|(?<=\w)'(?=\w))++'(?!\w)|‘(?:[^‘’\n]|’(?=\w))++’")
_CLITIC = r"['’](?:s|d|m|re|ve|ll)\b"
_TOKEN = re.compile(
    rf"(?<=\w){_CLITIC}|{QUOTED.pattern}|[%<>≤≥$€£°]=?|&"
    rf"|(?<![\w.])[-+/]?\.?\w+(?:(?!{_CLITIC})(?:[-./:@'’]|(?<=\d),(?=\d))\w+)*",
    re.IGNORECASE,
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


def words_of(name: str) -> list[str]:
    """`dueBefore` and `due_before` as "due", "before"."""
    return spell_out(name).casefold().split()
