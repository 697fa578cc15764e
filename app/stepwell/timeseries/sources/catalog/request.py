"""A request for channels as words and numbers. "And" and commas divide it into parts."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from itertools import dropwhile

from stepwell.language.times.phrases import find_phrases
from stepwell.language.tokens import tokens_of
from stepwell.language.units import symbol_of
from stepwell.language.values import tag_values
from stepwell.timeseries.sources.catalog.vocabulary import (
    ORDINAL_ENDINGS,
    ORDINALS,
    apart,
    concept,
    is_listed,
    is_plural,
    plain,
    spelt_out,
    tokens,
    vocabulary,
    without_formulas,
)

_REWORDED = {
    r"\bbetween (\D{0,20}\d+) and (?=\d)": r"\1 to ",
    r"\b(?:other than|apart from|but not|all but)\b": "except",
    r"\b(?:as well as|along with|together with|but only|but just)\b": "and",
    r"(?<=\d) ?(?:\.\.|–) ?|(?<=\d) - ?(?=\d)": " to ",
    r"(?<=\d),(?=\d)": ", ",
    r"\bin (?:°|deg\w* ?)[CF]\b|\bright now\b": "",
    r"(?<=\d)_(?=\d)": ".",
}
_LETTER_RANGE = re.compile(r"(?<=s )([A-C])(?:-|–| to | through | thru )([C-L])\b")
Knows = Callable[[str], bool]


@dataclass(frozen=True)
class Term:
    word: str
    concept: str
    phrases: tuple[tuple[str, ...], ...] = ()
    """The runs of words that it stands in. The catalog may have one of them as an abbreviation."""
    is_counted: bool = False

    @property
    def is_soft(self) -> bool:
        return is_listed(self.word, "soft") or is_listed(self.word, "channels")


@dataclass(frozen=True)
class Numbers:
    """The instances that a request picks by number, as in "sectors 1 to 3 and 7" or "the first two pumps"."""

    text: str
    label: Term | None = None
    following: Term | None = None
    ranges: tuple[tuple[int, int], ...] = ()
    path: tuple[int, ...] = ()
    """The other reading of `2-14`: one device that has two numbers."""
    ends: int = 0
    """So many of the first, or if negative of the last."""
    parity: int | None = None


@dataclass
class RequestPart:
    terms: list[Term] = field(default_factory=list)
    numbers: list[Numbers] = field(default_factory=list)
    head: Term | None = None
    """The noun that says what is wanted: the last word before "of" or "in"."""
    is_excluded: bool = False
    follows_and: bool = False
    """Its first word stands in the place of one in the part before."""


@dataclass(frozen=True)
class Request:
    parts: list[RequestPart]
    is_plural: bool
    wants_every_role: bool
    wants_a_setting: bool
    wants_a_state: bool


def read_request(text: str, synonyms: Mapping[str, Sequence[str]], knows: Knows) -> Request:
    """`knows` tells whether the catalog has a concept."""
    text = _reworded(text, synonyms, knows)
    words = [token.word for token in tokens_of(text)]
    opening, following = [*dropwhile(lambda word: is_listed(word, "polite"), words), "", ""][:2]
    is_a_verb = opening == "set" or following in ("the", "all") or not knows(concept(opening))  # not in "ramp rate"
    changes = is_a_verb and opening in vocabulary().request["changing"]
    written = [word for word in _words(text, knows, changes=changes) if not (changes and word.lower() == opening)]
    parts = _PartReader(written, knows).read()
    labels = {one.label for part in parts for one in part.numbers}
    return Request(
        parts,
        is_plural=any(is_listed(word, "every") for word in words)
        or any(is_plural(term.word) for part in parts for term in part.terms if term not in labels),
        wants_every_role=any(is_listed(word, "channels") and word[-1] in "sg" for word in words),
        wants_a_setting=changes or opening in vocabulary().request["acting"],
        wants_a_state=any(word in vocabulary().request["asking"] for word in words[:1])
        or not {"if", "whether"}.isdisjoint(words[:4]),
    )


def _reworded(text: str, synonyms: Mapping[str, Sequence[str]], knows: Knows) -> str:
    """With the catalog's words for a site's, and without "yesterday" or "the last 24 hours"."""
    meant = {" ".join(tokens(phrase)): own for own, phrases in synonyms.items() for phrase in phrases if tokens(phrase)}
    text = plain(text)
    if meant:
        phrases = "|".join(phrase.replace(" ", r"[\W_]*") for phrase in sorted(meant, key=len, reverse=True))
        text = re.sub(
            rf"(?i)(?<![^\W\d_])({phrases})(e?s)?(?![^\W\d_])",
            lambda found: f"{'all ' * bool(found[2])}{plain(meant.get(' '.join(tokens(found[1])), found[1]))}",
            text,
        )
    for time in reversed(find_phrases(text)):
        if time.kind == "recent" or (time.first and time.first.relative and not knows(time.text.lower())):
            text = re.sub(r"(?i)\b(?:over|during) $", "", text[: time.start]) + text[time.end :]
    for pattern, other in _REWORDED.items():
        text = re.sub(pattern, other, text, flags=re.IGNORECASE)
    text = _LETTER_RANGE.sub(lambda ends: " and ".join(map(chr, range(ord(ends[1]), ord(ends[2]) + 1))), text)
    return without_formulas(text)


def _words(text: str, knows: Knows, *, changes: bool) -> Iterator[str]:
    """The request as the catalog's names are split, with digits for numbers and without the values of "above 4 bar".

    Commas are words, and so is the "-" between the numbers of `2-14`. A word that touches a number is in capitals.
    """
    own, values = tokens_of(text), set[int]()
    tags = [tag for tag in tag_values(text, date.today()) if tag.kind in ("number", "quantity")]
    counts = {tag.first: tag.value for tag in tags if own[tag.first].word.isalpha()}
    for tag in tags:
        before, unit = own[tag.first - 1].word * bool(tag.first), text[own[tag.last].end :].strip(" .")
        if changes and before in ("to", "by") and (not unit or symbol_of(unit)):
            values.update(range(tag.first, len(own)))
        values.update(tag.places if is_listed(before, "amounts") else ())
    for at, token in enumerate(own):
        yield from "," * (any(mark in token.gap for mark in ",;+") or token.text == "&")
        if at in values or token.word == "'s" or (token.word == "one" and own[at - 1].word in ("which", "each")):
            continue
        if at in counts or token.word in ORDINALS:
            yield from [str(counts[at])] if at in counts else [str(ORDINALS[token.word]), "th"]
            continue
        for word in re.findall(r"[^\W\d_]+|\d{1,15}|(?<=\d)[-./](?=\d)|(?<=[^\W\d])/", token.content):
            short = spelt_out(word)
            is_spelt_out = len(short) > 1 and not (knows(concept(word.lower())) or knows(word.lower().rstrip("s")))
            parts = [*short[:-1], short[-1] + "s" * is_plural(word)] if is_spelt_out else apart(word.lower(), knows)
            yield from parts if len(parts) > 1 else [word.upper() if token.is_code and word[-1] != "s" else word]


class _PartReader:
    def __init__(self, written: list[str], knows: Knows) -> None:
        self._written, self._knows = written, knows
        self._terms = self._read_terms()

    def _word(self, at: int) -> str:
        return self._written[at].lower() if 0 <= at < len(self._written) else ""

    def _is_divider(self, at: int) -> bool:
        return is_listed(self._word(at), "dividing") or is_listed(self._word(at), "excluding")

    def _read_terms(self) -> dict[int, Term]:
        """By their places."""
        places = {at for at, word in enumerate(self._written) if word.isalpha() and not self._is_idle(at)}
        terms: dict[int, Term] = {}
        for at in sorted(places):
            word, following = self._word(at), self._word(at + 1)
            is_counted = following.isdigit() or self._word(at - 1) in ("last", "odd", "even", *ORDINAL_ENDINGS)
            runs = (range(start, start + size) for size in (2, 3, 4) for start in range(at - size + 1, at + 1))
            whole = (run for run in runs if all(one in places or self._word(one) == "of" for one in run))
            phrases = tuple(tuple(map(self._word, run)) for run in whole if places >= {run[0], run[-1]})
            is_a_plural_code = is_plural(self._written[at]) and len(word) < 5 and self._knows(word[:-1])
            own = concept(word[:-1] if is_a_plural_code else word)
            terms[at] = Term(self._written[at] if is_a_plural_code else word, own, phrases, is_counted)
        return terms

    def _is_idle(self, at: int) -> bool:
        """A small word is a part of a name where it is in capitals or leads nowhere: "IT load", "flow in", "row a"."""
        word, before, following = self._word(at), self._word(at - 1), self._word(at + 1)
        if self._is_divider(at) or (word in ORDINAL_ENDINGS and before.isdigit()) or word in ("last", "odd", "even"):
            return True
        if word not in vocabulary().request["idle"] and not is_listed(word, "every"):
            is_a_particle = word in ("up", "out") and before in ("pull", "bring", "look", "find", "check", "read")
            return is_a_particle or (word == "no" and following.isdigit())
        leads_nowhere = not following or self._is_divider(at + 1) or is_listed(following, "scoping")
        is_in_capitals = self._written[at].isupper() and not all(map(str.isupper, filter(str.isalpha, self._written)))
        if word == "on":
            is_a_state = before in ("turn", "turned", "switch", "switched", "powered")
            return not (leads_nowhere or is_a_state or following in ("status", "state", "off"))
        if word == "a":  # It is never an article after a noun.
            return not (at and (is_in_capitals or leads_nowhere or before.isdigit() or not self._is_idle(at - 1)))
        is_a_code = is_in_capitals or leads_nowhere or (following.isdigit() and self._written[at].isupper())
        return not ((word == "in" and leads_nowhere) or (is_a_code and word != "i" and self._knows(word)))

    def read(self) -> list[RequestPart]:
        parts, has_head, at = [RequestPart()], False, 0
        while at < len(self._written):
            part, word, term, end = parts[-1], self._word(at), self._terms.get(at), at + 1
            if self._is_divider(at):
                is_excluded = part.is_excluded or is_listed(word, "excluding")
                part.follows_and |= [one.concept for one in part.terms] == ["setpoint"]  # "flow, setpoint and output"
                parts.append(RequestPart(is_excluded=is_excluded, follows_and=word != ","))
                has_head = False
            elif word.isdigit() or word in ("last", "odd", "even"):
                numbers, end = self._numbers(at)
                part.numbers += filter(None, [numbers])
            elif term and term not in part.terms:
                part.terms.append(term)
                is_a_noun = term.concept not in ("readback", "setpoint", "valu") and not is_listed(word, "channels")
                part.head = term if is_a_noun and len(word) > 1 and not has_head else part.head
            elif is_listed(word, "scoping"):
                has_head = part.head is not None
            at = end
        return [part for part in parts if part.terms or part.numbers]

    def _numbers(self, start: int) -> tuple[Numbers | None, int]:
        """Those that start here, and the place after them."""
        before = start - 1 - (self._word(start - 1) in ("number", "numbers", "numbered", "no", "from"))
        label, word = self._terms.get(before), self._word(start)
        rest = " ".join(map(self._word, range(start, len(self._written)))) + " "
        ending = f"(?:{'|'.join(ORDINAL_ENDINGS)}) "
        number = rf"\d+ {ending}" if self._word(start + 1) in ORDINAL_ENDINGS else rf"\d+ (?!{ending})"
        item = rf"{number}(?:(?:[-./]|to|through|thru) (?:{re.escape(self._word(before))} )?{number})*"
        ends = re.match(r"(?:1 (?:st|th)|last) (\d+) |(?:last|odd|even) (?:numbered )?", rest)
        found = ends or re.match(rf"{item}(?:(?:, (?:and |or )?|and |or ){item})*", rest)
        text = found[0].strip() if found else word
        end = start + len(text.split())
        following, values = self._terms.get(end), tuple(map(int, re.findall(r"\d+", text)))
        if word in ("odd", "even"):
            return Numbers(text, following or label, parity=int(word == "odd")), end
        if ends:
            return Numbers(text, following or label, ends=int(ends[1] or 1) * (-1 if word == "last" else 1)), end
        items = ([*map(int, re.findall(r"\d+", one))] for one in re.split(",|and|or|/", text) if "." not in one)
        ranges = tuple((min(one), max(one)) for one in items if one)
        if text.endswith(ORDINAL_ENDINGS):
            return Numbers(text, following or label, ranges=ranges, ends=int(values == (1,))), end
        is_a_count = self._word(start - 1) == "the" and following and is_plural(following.word)
        if len(values) == 1 and (is_a_count or self._word(start - 1) == "all"):
            return None, end  # The number in "all 3 pumps" counts them, and picks none.
        is_a_path = re.fullmatch(r"\d+(?: [-./] \d+)+", text) and not (label and is_plural(label.word))
        is_a_time = following is not None and is_listed(following.word, "lengths")
        return Numbers(text, None if is_a_time else label, following, ranges, values if is_a_path else ()), end
