"""The numbers, lengths of time, ordinals and units among the pieces of a text, each in every way it could be read."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from stepwell.language.chart import Edge, weak
from stepwell.language.times.phrases import Phrase
from stepwell.language.times.points import Point
from stepwell.language.tokens import NUMBER_WORDS, Tokenised
from stepwell.language.units import quantity_of, symbol_of

_LONGEST_UNIT = 5


@dataclass(frozen=True)
class Number:
    value: float
    unit: str = ""


def quantity_tags(text: Tokenised) -> Iterator[Edge]:
    for at, piece in enumerate(text.pieces):
        for end, unit in _units(text, at):
            if quantity_of(unit) != "time" and unit != "%":
                is_a_letter = len(text.words(at, end)) == 1 and piece.text not in "CF"
                yield weak(Edge(at, end, "unit", unit)) if is_a_letter else Edge(at, end, "unit", unit)
        if (value := NUMBER_WORDS.get(piece.word, piece.number)) is None or abs(value) > 1e30:
            continue
        before, after = text.text[max(piece.start - 12, 0) : piece.start], text.text[piece.end : piece.end + 3]
        is_negative = re.search(r"(?:^|[^\d\s] |[^\w\s)%])-$|\bminus $", before)
        for start, number in [(at, float(value)), *([(at - 1, -float(value))] if is_negative else [])]:
            bare = Edge(start, at + 1, "number", Number(number))
            yield weak(bare) if piece.word == "one" else bare
            for end, unit in _units(text, at + 1):
                yield Edge(start, end, "length" if quantity_of(unit) == "time" else "number", Number(number, unit))
        if re.match(r"(st|nd|rd|th)\b", after, re.IGNORECASE):
            yield Edge(at, at + 2, "ordinal", float(value))
        if re.search(r"\bp$", before, re.IGNORECASE) and value <= 100:
            yield Edge(at - 1, at + 1, "measure", f"p{value:g}")
        if re.fullmatch(r"(19|20)\d\d", piece.text):  # "more than 2012" may compare with a year
            year = Phrase("point", Point(int(value), unit="year"), start=piece.start, text=piece.text)
            yield weak(Edge(at, at + 1, "phrase", year))


def _units(text: Tokenised, start: int) -> Iterator[tuple[int, str]]:
    for end in range(start + 1, min(start + _LONGEST_UNIT, len(text.pieces)) + 1):
        if (symbol := symbol_of(text.words(start, end).lstrip("- "))) and text.pieces[start].text != "a":
            yield end, symbol
