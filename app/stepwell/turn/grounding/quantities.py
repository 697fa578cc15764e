"""Finds the numbers in a text, each with what follows it. Dates, times, names and list numbers are no quantities."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal

from stepwell.language.tokens import NUMBER_WORDS
from stepwell.language.words import STOP_WORDS
from stepwell.turn.grounding.units import canonical

_MONTHS = "January February March April May June July August September October November December Sept"
_MONTH = rf"(?:{'|'.join(f'{name}|{name[:3]}' for name in _MONTHS.split())})\b"
_DAY = r"(?:[12]\d|3[01]|0?[1-9])(?:st|nd|rd|th)?(?![\d]|[.,]\d)"
_DAYS = rf"{_DAY}(?:\ ?(?:-|–|to|and)\ ?{_DAY})?"
_YEAR = r"(?:19|20)\d\d(?!\d|[.,]\d|-\d\d\b)"
_WORDS = {word: value for word, value in NUMBER_WORDS.items() if word != "dozen"}  # "a dozen" is often a rough figure
_MOST_AS_PRONOUN = 3
_SCALES = {"hundred": 100, "thousand": 1000, "million": 10**6}
_ANY_WORD = rf"(?:{'|'.join([*_WORDS, *_SCALES])})\b"

_SCAN = re.compile(
    rf"""
      (?P<date> \d{{4}}-\d\d-\d\d(?:T\d\d)? | \d{{4}}-(?:0\d|1[0-2])(?![\d.])
              | \d\d?[/.]\d\d?[/.]\d{{2,4}} | \d{{4}}/\d\d?/\d\d?
              | {_DAYS}\ (?:of\ )?{_MONTH}(?:,?\ {_YEAR})? | {_MONTH}\.?\ (?:{_YEAR}|{_DAYS}(?:,?\ {_YEAR})?)
              | (?i:in|since|during|until|from|year|Q[1-4])\ {_YEAR} )
    | (?P<other> \d*(?::\d\d)+(?!\d)(?:\.\d+)?(?:\ ?[ap]m\b|[-+]\d\d:\d\d)? | \d\d?\ ?(?:[ap]\.?m\b|o'clock)
              | \d+(?:st|nd|rd|th)\b | 24/7 | \d+(?:\.\d+){{2,}} )
    | (?P<words> \b(?i:{_ANY_WORD}(?:(?:-|\ |\ and\ |\ point\ ){_ANY_WORD}){{0,12}}) )
    | (?P<name> (?!USD|EUR|GBP) (?: [A-Z][A-Z\d]*+(?::\d\w*+)++ | [^\W\d_]\w*+(?:-\d\w*+)*+ ) )
    | (?P<money>(?:[$€£]|USD|EUR|GBP)\ ?)? (?P<number> (?:(?<![\w%)])[-−])?
          (?: \d{{1,3}}(?:[,\u202f\xa0]\d{{3}})+(?!\d)(?:\.\d+)? | \d+(?:[.,]\d+)? | (?<!\w)\.\d+ )
          (?:[eE][-+]?\d{{1,3}}(?!\d))? )
    """,
    re.VERBOSE,
)
_DEGREES = r"(?:°|deg(?:rees?)?\b)\ ?(?:[CF]\b|(?i:celsius|fahrenheit|centigrade))"
_ATOM = rf"(?:(?:square|cubic)\ )?(?:{_DEGREES}|[%‰$€£°]|\w{{0,5}}watts?[- ]hours?|[^\W\d_][\w^]*+)"
UNIT = rf"{_ATOM}(?:(?:\ ?/\ ?|\ per\ ){_ATOM}|\ an?\ (?:second|minute|hour|day)\b)*+"
_FOLLOWER = re.compile(rf"[ \t\xa0\u202f*_`(\[-]{{0,6}}({UNIT})")
_LIST_NUMBER = re.compile(r"[ \t>*#(-]*")
_IN_A_LIST = re.compile(r"\d,? (?:and|or) #?$")
_LAST_WORD = re.compile(r"(\w+)[ #*]*$")
_NOT_NOUNS = STOP_WORDS | frozenset(
    """versus vs compared against overall during while than higher lower more less above below over under between
    after before since until now today yesterday left remaining each per out not only still across throughout""".split()  # noqa: SIM905
)


@dataclass(frozen=True)
class Quantity:
    value: Decimal
    """Its exponent says how finely it was written."""
    start: int
    end: int
    """With its unit or its noun."""
    unit: str | None
    noun: str | None
    """The word after it, if that is no unit and could name what is counted."""
    before: str
    """The word before it."""
    is_subject: bool = False
    """It stands for so many things, as in "2 are open"."""

    @property
    def follows_a_name(self) -> bool:
        """As in "port 5432" or "pump 4"."""
        return self.is_whole and not self.unit and self.before.isalpha() and self.before not in _NOT_NOUNS

    @property
    def is_whole(self) -> bool:
        return self.value.as_tuple().exponent == 0


def quantities_in(text: str) -> Iterator[Quantity]:
    listed = 0
    for match in _SCAN.finditer(text):
        if match["date"] and _has_unit(text, match) and (number := re.search(r"\d+$", match[0])):  # "May 25 l/min"
            yield _quantity(text, Decimal(number[0]), match.start() + number.start(), match.end())
        elif match["words"]:
            quantity = _quantity(text, _spelt(match[0]), *match.span())
            is_pronoun = quantity.before in ("the", "these", "those") or not (
                quantity.unit or quantity.noun or quantity.is_subject
            )
            is_article = quantity.value == 1 and not quantity.unit
            if quantity.value > _MOST_AS_PRONOUN or not (is_pronoun or is_article):  # "the two", "one more"
                yield quantity
        elif match["number"] in ("1", str(listed + 1)) and _numbers_a_list(text, match):
            listed = int(match["number"])
        elif match["number"]:
            yield _quantity(text, _written(match["number"]), *match.span(), currency=match["money"])


def _has_unit(text: str, match: re.Match[str]) -> bool:
    follower = _FOLLOWER.match(text, match.end())
    return follower is not None and canonical(follower[1]) not in (None, "min", "A")


def _numbers_a_list(text: str, match: re.Match[str]) -> bool:
    line = text[max(match.start() - 12, 0) : match.start()].rpartition("\n")[2]
    rest = text[match.end() : match.end() + 12]
    if _LIST_NUMBER.fullmatch(line):
        return bool(re.match(r"[.)]\**[ \t]+\S", rest))
    return line.endswith(("(", ": ", "; ", ", ", ". ", "and ")) and rest.startswith(") ")


def _quantity(text: str, value: Decimal, start: int, end: int, currency: str | None = None) -> Quantity:
    follower = None if text[start - 1 : start] == "#" else _FOLLOWER.match(text, end)  # "#101" counts nothing
    word = follower[1] if follower else ""
    is_a_symbol = 0 < len(word) <= 3 and word.isupper() and word != "I"  # of a unit that is not known here
    unit = {"C": "°C", "F": "°F"}.get(word) or canonical(word) or (word if is_a_symbol else None)
    is_noun = word and not unit and word.casefold() not in _NOT_NOUNS and not word.endswith("ly")
    if currency:
        unit = f"{currency.strip()} {unit}" if unit in ("k", "M", "million", "billion") else canonical(currency)
    before = _LAST_WORD.search(text[max(start - 40, 0) : start])
    value = -value if before and before[1].casefold() in ("minus", "negative") else value
    whole_end = follower.end() if follower and (is_noun or (unit and not currency)) else end
    is_subject = word in ("are", "were", "have") and not _IN_A_LIST.search(text[max(start - 12, 0) : start])
    earlier = before[1].casefold() if before else ""
    return Quantity(value, start, whole_end, unit, word if is_noun else None, earlier, is_subject)


def _written(text: str) -> Decimal:
    """A comma before three digits groups thousands. Any other is a decimal point."""
    text = (
        re.sub(r"[,\u202f\xa0](?=\d{3}(?!\d))", "", text) if re.match(r"[-−]?[1-9]\d{0,2}[,\u202f\xa0]", text) else text
    )
    return Decimal(text.replace(",", ".").replace("−", "-"))


def _spelt(text: str) -> Decimal:
    whole, _, fraction = text.casefold().partition(" point ")
    total = group = 0
    for word in re.findall(r"[a-z]+", whole):
        if word == "hundred":
            group = (group or 1) * 100
        elif word in _SCALES:
            total, group = total + (group or 1) * _SCALES[word], 0
        else:
            group += _WORDS.get(word, 0)
    digits = "".join(str(_WORDS[word]) for word in fraction.split() if word in _WORDS)
    return Decimal(f"{total + group}.{digits}" if digits else total + group)
