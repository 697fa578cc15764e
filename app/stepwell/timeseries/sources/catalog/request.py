"""A request for channels as words and numbers. "And" and commas divide it into parts."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import dropwhile

from stepwell.language.tokens import NUMBER_WORDS
from stepwell.timeseries.sources.catalog.vocabulary import (
    ORDINAL_ENDINGS,
    ORDINALS,
    concept,
    concept_of_pair,
    is_listed,
    is_plural,
    plain,
    tokens,
    vocabulary,
)

_LETTERS = r"[^\W\d_]"
_RANGE = r"\s*(?:-|–|\.\.|\bto\b|\bthrough\b|\bthru\b)\s*"
_ITEM = rf"[0-9]{{1,15}}(?:(?:{_RANGE}|[./_])[0-9]{{1,15}}){{0,3}}"
_LIST = rf"{_ITEM}(?:\s*(?:,\s*(?:and\b|or\b)?|\band\b|\bor\b|&)\s*{_ITEM}(?!-?{_LETTERS}{{2}}))*"
_ORDINAL = rf"[0-9]{{1,4}}(?:{'|'.join(ORDINAL_ENDINGS)})\b"
_PIECE = re.compile(
    rf"(?P<end>\b(?:1st|last) [0-9]{{1,4}}\b|\blast\b|\b(?:odd|even)\b)"
    rf"|(?P<ordinals>{_ORDINAL}(?:(?:{_RANGE}|,? and |, | or ){_ORDINAL})*)"
    rf"|(?P<numbers>{_LIST})|(?P<divider>[,;&+]|(?<={_LETTERS})/|\b(?:and|or|plus|versus|vs)\b)|(?P<word>{_LETTERS}+)",
    re.IGNORECASE,
)
_SPELT = re.compile(rf"\b(?:{'|'.join([*NUMBER_WORDS, *ORDINALS])})\b", re.IGNORECASE)
_REPEATED_LABEL = re.compile(rf"\b({_LETTERS}+)([ -]?[0-9]+ (?:to|through|thru|-|–) )\1[ -]?(?=[0-9])", re.IGNORECASE)
_REWORDED = {
    r"\bbetween (\D{0,20}\d+) and (?=\d)": r"\1 to ",
    r"\b(?:other than|apart from|but not|all but)\b": "except",
    r"\b(?:as well as|along with|together with)\b": "and",
    r"['’]s\b": "",
}
_TIMES = ("second", "minute", "hour", "day", "week", "month", "year")
_ASKS_WHETHER = ("is", "are", "was", "were", "has", "have", "did", "does", "if", "whether")


@dataclass(frozen=True)
class Term:
    word: str
    concept: str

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


def read_request(text: str, synonyms: Mapping[str, Sequence[str]], knows: Callable[[str], bool]) -> Request:
    """`knows` tells whether the catalog has a concept."""
    text = re.sub(rf"{_LETTERS}{{6,30}}", lambda found: apart(found[0], knows), _reworded(text, synonyms))
    pieces = list(_PIECE.finditer(text))
    words = [piece[0].lower() for piece in pieces]
    opening, following = [*dropwhile(lambda word: is_listed(word, "polite"), words), "", ""][:2]
    asks_whether = any(word in _ASKS_WHETHER for word in words[:1]) or not {"if", "whether"}.isdisjoint(words[:4])
    is_a_verb = opening == "set" or following in ("the", "all") or not knows(concept(opening))  # not in "ramp rate"
    changes = is_a_verb and opening in vocabulary().request["changing"] and not concept_of_pair(opening, following)
    if changes:  # the value of "set pump 2 to 40" is no end of a range
        pieces = list(_PIECE.finditer(text := re.sub(r" to [-+]?[\d.]+ ?\S*$", "", text)))
    parts = _PartReader(text, pieces, knows).read(skipping=opening if changes else "")
    nouns = [term.word for part in parts for term in part.terms if term not in [one.label for one in part.numbers]]
    return Request(
        [part for part in parts if part.terms or part.numbers],
        is_plural=any(is_listed(word, "every") or word in ("both", "any") for word in words)
        or any(map(is_plural, nouns)),
        wants_every_role=any(is_listed(word, "channels") and word[-1] in "sg" for word in words),
        wants_a_setting=changes or opening in vocabulary().request["acting"],
        wants_a_state=asks_whether,
    )


def _reworded(text: str, synonyms: Mapping[str, Sequence[str]]) -> str:
    """With the catalog's words for a site's, and digits for numbers."""
    meant = {" ".join(tokens(phrase)): own for own, phrases in synonyms.items() for phrase in phrases if tokens(phrase)}
    text = plain(text)
    if meant:
        phrases = "|".join(phrase.replace(" ", r"[\W_]*") for phrase in sorted(meant, key=len, reverse=True))
        text = re.sub(
            rf"(?<!{_LETTERS})({phrases})(e?s)?(?!{_LETTERS})",
            lambda found: f"{'all ' * bool(found[2])}{plain(meant.get(' '.join(tokens(found[1])), found[1]))}",
            text,
            flags=re.IGNORECASE,
        )
    text = _SPELT.sub(lambda found: _in_digits(found[0].lower()), text)
    for pattern, other in _REWORDED.items():
        text = re.sub(pattern, other, text, flags=re.IGNORECASE)
    return _REPEATED_LABEL.sub(r"\1\2", text)


def apart(word: str, knows: Callable[[str], bool]) -> str:
    """Splits a compound that the catalog writes as two words, so that "airflow" finds "air flow"."""
    own = word.lower()
    is_strange = not knows(concept(own)) and not any(is_listed(own, kind) for kind in vocabulary().request)
    halves = ((own[:at], own[at:]) for at in range(3, len(own) - 2) if is_strange)
    return next((" ".join(pair) for pair in halves if all(knows(concept(half)) for half in pair)), word)


def _in_digits(word: str) -> str:
    return str(NUMBER_WORDS[word]) if word in NUMBER_WORDS else f"{ORDINALS[word]}{'st' if word == 'first' else 'th'}"


class _PartReader:
    def __init__(self, text: str, pieces: list[re.Match[str]], knows: Callable[[str], bool]) -> None:
        self._text, self._pieces, self._knows = text, pieces, knows
        self._terms = self._read_terms()

    def _word(self, at: int) -> str:
        return self._pieces[at][0].lower() if 0 <= at < len(self._pieces) else ""

    def _read_terms(self) -> dict[int, Term]:
        """By their places. Two words that the catalog writes as one are one term, in both places."""
        terms: dict[int, Term] = {}
        for at, piece in enumerate(self._pieces):
            word, following = self._word(at), self._word(at + 1)
            if piece.lastgroup != "word" or at in terms:
                continue
            joined = concept(word + following) if following.isalpha() and len(word) > 1 < len(following) else ""
            is_compound = self._knows(joined) and not (self._knows(concept(word)) and self._knows(concept(following)))
            if pair := concept_of_pair(word, following) or joined * (is_compound and not is_listed(word, "idle")):
                terms[at] = terms[at + 1] = Term(f"{word} {following}", pair)
            elif short := self._initials(at):
                terms |= dict.fromkeys(range(at, at + len(short)), Term(short, short))
            elif not self._is_idle(at):
                terms[at] = Term(word, concept(word))
        return terms

    def _initials(self, at: int) -> str:
        """Of the words from here on, if the catalog has only those: `SAT` for "supply air temperature"."""
        for length in (4, 3):
            words = [self._word(place) for place in range(at, at + length)]
            if all(word.isalpha() and not is_listed(word, "idle") for word in words):
                short = "".join(word[0] for word in words)
                if self._knows(short) and sum(self._knows(concept(word)) for word in words) < length - 1:
                    return short
        return ""

    def _is_idle(self, at: int) -> bool:
        word, piece = self._word(at), self._pieces[at]
        is_last = not self._word(at + 1) or self._pieces[at + 1].lastgroup == "divider"
        if word == "on":
            is_a_state = self._word(at - 1) in ("turn", "turned", "switch", "switched", "powered")
            return not (is_last or is_a_state or self._word(at + 1) in ("status", "state", "off"))
        is_a_code = len(word) < 3 and (
            (piece[0].isupper() and at > 0 and word != "i")
            or bool(re.search(r"\d$", self._text[: piece.start()]) or re.match(r"-?\d", self._text[piece.end() :]))
        )
        if is_a_code or (word == "a" and is_last):
            # A small word can be a part of a name, as in "pump A" or `AT-101`.
            return not self._knows(word)
        return word in vocabulary().request["idle"] or any(is_listed(word, kind) for kind in ("every", "excluding"))

    def read(self, skipping: str) -> list[RequestPart]:
        parts, has_head = [RequestPart()], False
        for at, piece in enumerate(self._pieces):
            part, word, term = parts[-1], self._word(at), self._terms.get(at)
            if piece.lastgroup == "divider" or is_listed(word, "excluding"):
                is_excluded = part.is_excluded or piece.lastgroup == "word"
                parts.append(RequestPart(is_excluded=is_excluded, follows_and=word not in ",;"))
                has_head = False
            elif piece.lastgroup != "word":
                part.numbers += filter(None, [self._numbers(at)])
            elif term and word != skipping and term not in part.terms:
                part.terms.append(term)
                is_a_noun = term.concept not in ("readback", "setpoint", "valu") and not is_listed(word, "channels")
                part.head = term if is_a_noun and not has_head else part.head
            elif word in ("of", "in", "at", "for", "on", "from"):
                has_head = part.head is not None
        return parts

    def _numbers(self, at: int) -> Numbers | None:
        piece, words = self._pieces[at], self._word(at)
        before = at - 1 - (self._word(at - 1) in ("number", "numbers", "numbered", "no", "from"))
        after = at + 1 + (self._word(at + 1) == "numbered")
        label, following = self._terms.get(before), self._terms.get(after)
        values = tuple(map(int, re.findall(r"\d+", words)))
        is_a_time = following is not None and following.concept in map(concept, _TIMES)
        if is_listed(self._word(at - 1), "amounts") or (is_a_time and words.startswith("last")):
            self._terms.pop(after, None)  # its unit
            return None
        if piece.lastgroup == "end":
            count = values[-1] if values else 1
            found = Numbers(piece[0], following or label, ends=count if words[0] == "1" else -count)
            return replace(found, ends=0, parity=int(words == "odd")) if words in ("odd", "even") else found
        items = re.findall(rf"(\d+)(?:{_RANGE}(\d+))?", re.sub(r"(?<=\d)(?:st|nd|rd|th)", "", words))
        ranges = tuple((min(int(low), int(high or low)), max(int(low), int(high or low))) for low, high in items)
        if piece.lastgroup == "ordinals":
            return Numbers(piece[0], following or label, ranges=ranges, ends=int(words == "1st"))
        if self._word(at - 1) in ("all", "the") and following and is_plural(following.word) and len(values) == 1:
            return None  # The number in "all 3 pumps" counts them, and picks none.
        is_a_path = re.fullmatch(r"\d+(?:[-./_]\d+)+", words) and not (label and is_plural(label.word))
        return Numbers(piece[0], None if is_a_time else label, following, ranges, values if is_a_path else ())
