"""Puts slips and shorthand right, word by word."""

import re
from collections import Counter
from collections.abc import Container
from functools import lru_cache

from stepwell.language.times.points import MONTHS, WEEKDAYS
from stepwell.language.tokens import NUMBER_WORDS
from stepwell.language.words import stem
from stepwell.timeseries.naming.channels import Names
from stepwell.timeseries.units import symbol_of

_OF_TIME = """yesterday today midnight noon midday previous following preceding second third fourth half beginning
starting onwards onward prior earlier later next spring summer autumn winter christmas fortnight everything jan feb mar
apr jun jul aug sep sept oct nov dec thru eve new end rest ago before since until between after through"""
TIME_WORDS = frozenset([*_OF_TIME.split(), *NUMBER_WORDS, *map(str.lower, (*MONTHS, *WEEKDAYS))])
_BARE_HOURS = re.compile(
    r"(?P<part>\b(?:shift|nights?|days?|daytime|hours)\W{1,3})?"
    r"(?<![\w:./-])(?P<start>[012]?\d)h? ?(?:-|–|to) ?(?P<end>[012]?\d)(?P<h>h)?"
    rf"(?![\w:/-]|\.\d| ?(?:[ap]m\b|of\b|{'|'.join(month[:3] for month in MONTHS)}))",
    re.IGNORECASE,
)
_POINT = "|".join([r"\d{1,4}(?:[ap]m|st|nd|rd|th)?", *(f"{one[:3]}(?:{one[3:]})?" for one in (*MONTHS, *WEEKDAYS))])
_VOWELS = frozenset("aeiou")
_ALONE = r"(?<![\w'/.:`-])(?:{})(?![\w'/`]|[.:-]\w|(?<=\bn),)"


def respelt(text: str, names: Names, stems: Container[str] = ()) -> str:
    """What is in backticks is left as it is, and so are the words of a channel's name and those with these stems."""
    parts = re.split(r"(`[^`]*`)", " ".join(text.replace("’", "'").replace("−", "-").split()))
    return "".join(part if part.startswith("`") else _respelt(part, names, stems) for part in parts)


def _respelt(text: str, names: Names, stems: Container[str]) -> str:
    text = re.sub(r"\b([012]\d)([0-5]\d) ?(?:-|–|to) ?([012]\d)([03]0)\b", _as_clock_times, text)
    text = re.sub(
        rf"\b({_POINT})-(to|through|thru|until|till)-(?=(?:{_POINT})\b)", r"\1 \2 ", text, flags=re.I
    )  # "May-to-July"
    text = re.sub(r"\b(all(?: \w+)?|everything) but\b", r"\1 except", text, flags=re.I)
    text = _BARE_HOURS.sub(_as_hours, text)

    def in_full(found: re.Match[str]) -> str:
        is_a_unit = re.search(r"\d ?$|\bin $", text[max(found.start() - 3, 0) : found.start()]) and symbol_of(found[0])
        word = found[0].casefold()
        return found[0] if is_a_unit or word in names.vocabulary or word in stems else names.lexicon.shorthand[word]

    def corrected(found: re.Match[str]) -> str:
        return found[0] if stem(found[0]) in stems else _corrected(found[0], names)

    text = _shorthand(names).sub(in_full, text)
    text = re.sub(
        r"(?<=day),? (?=\d\d?(?::\d\d| ?[ap]m) ?(?:-|–|to))",
        lambda found: "; " if " to " in text[: found.start()][-14:] else found[0],
        text,
    )
    return re.sub(_ALONE.format(r"[^\W\d_]{2,30}"), corrected, text)


def _as_hours(found: re.Match[str]) -> str:
    """ "22-06", "night shift 22-6"."""
    start, end, part = found["start"], found["end"], found["part"] or ""
    is_padded = any(len(one) == 2 and one[0] == "0" for one in (start, end))
    is_it = max(int(start), int(end)) <= 24 and (
        is_padded or found["h"] or "(" in part or part.lower().startswith(("shift", "night"))
    )
    return f"{part}{start:0>2}:00-{end:0>2}:00" if is_it else found[0]


def _as_clock_times(found: re.Match[str]) -> str:
    """ "0600-1400". Without a leading zero these may be levels or years."""
    return f"{found[1]}:{found[2]}-{found[3]}:{found[4]}" if "0" in (found[1][0], found[3][0]) else found[0]


@lru_cache(maxsize=8)
def _shorthand(names: Names) -> re.Pattern[str]:
    phrases = sorted(names.lexicon.shorthand, key=len, reverse=True)
    return re.compile(_ALONE.format("|".join(map(re.escape, phrases))), re.IGNORECASE | re.ASCII)


@lru_cache(maxsize=4096)
def _corrected(typed: str, names: Names) -> str:
    word, lexicon = typed.casefold(), names.lexicon
    if word in TIME_WORDS or word in lexicon.vocabulary or names.knows(word) or symbol_of(typed):
        return typed
    if lexicon.senses(word):  # it has a known stem, but the grammar of times takes only whole words
        return f"{word}e" if f"{word}e" in TIME_WORDS else typed
    from rapidfuzz import process
    from rapidfuzz.distance import OSA

    known = [one for one in (*sorted(names.vocabulary), *_known_words(names)) if one[:1] == word[0] and len(one) > 2]
    for other, distance, _ in process.extract(word, known, scorer=OSA.distance, score_cutoff=2, limit=8):
        is_a_name = names.knows(other) and other not in TIME_WORDS
        if len(word) < 4 and len(other) > len(word) and "light" in lexicon.kinds_of(other):
            continue  # it may as well be a name: "ws"
        is_a_long_name = is_a_name and len(other) > 6 and (len(word) > 8 or other.startswith(word))
        if _is_a_slip(word, other) if distance == 1 else is_a_long_name:
            return other
    return typed


@lru_cache(maxsize=8)
def _known_words(names: Names) -> list[str]:
    return sorted(names.lexicon.vocabulary | TIME_WORDS)


def _is_a_slip(word: str, known: str) -> bool:
    """Of two words that differ by one edit. Most other edits make a real word: "heating" is not "heading"."""
    changed = set(Counter(word) - Counter(known)) | set(Counter(known) - Counter(word))
    if len(word) == len(known):
        is_long = len(word.removesuffix("ing").removesuffix("ed")) > 4  # "filling" is not "falling"
        return not changed or (is_long and (changed <= _VOWELS or changed in ({"s", "c"}, {"m", "n"})))
    if len(word) < len(known):
        return len(word) > 3 or changed <= _VOWELS
    return len(known) > 4 and (changed <= _VOWELS or changed <= set(known))
