"""Which channels a request names: by name, alias, description, file, near spelling or meaning."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from functools import lru_cache
from typing import Protocol

from stepwell.timeseries.recordings import Channel, Recordings
from stepwell.timeseries.units import quantity_of
from stepwell.timeseries.vocabulary import (
    COMPANIONS,
    CONCEPTS,
    FILLER,
    FUNCTION_WORDS,
    MEASURE_CONCEPTS,
    SUPERLATIVES,
    UNDERSTOOD,
    as_superlative,
    concept,
    concepts,
)

_WORD = re.compile(r"[^\W\d_]+|\d+(?![.,]?\d)")
_JOINS = re.compile(r"(?:['’]s)?[ _:/.-]{0,2}(?:(?:of|in|at|for|from|on) (?:the |our |my )?|daily )?", re.I)
_COORDINATED = re.compile(
    r"\b(min|max|low|high|mean|average|avg|median)\w* ?(,|and|&|/|, and|or|vs\.?) ?(the )?$", re.I
)
_BOTH_EXTREMES = re.compile(r"\b(min|max|low|high)\w* ?(and|&|/) ?(the )?(?!\1)(min|max|low|high)\w* $", re.I)
_HIGH_OR_LOW = re.compile(
    r"(?<!how )(high|low)s?\b(?= *(?:$|[¤?.,‡]|(?!temp)(?:(?:in|on|for|of|during|and|was|per|by) (?!temp"
    r"|(?:high|low) temp)"
    r"|(?:too|as|instead|please|were|when|go|went|get|got|drop\w*|fall|fell|stay\w*|vs|over|across|from|that)\b)))",
    re.I,
)
_SKIPPED = FUNCTION_WORDS | {"daily"}
_EVERY = re.compile(
    r"\b(?:all|every|each)(?: of)?(?: the)? (?:channels?|columns?|signals?|sensors?|variables?)\b", re.I
)
_PERIODS = frozenset("minute hour day week month quarter year hourly daily weekly monthly yearly total".split())  # noqa: SIM905
# Similarities under all-MiniLM-L6-v2: "drizzle amount" is near precipitation, but so is "humidity".
SURE_MEANING, POSSIBLE_MEANING, CLEAR_LEAD = 0.8, 0.45, 0.1


class Embeddings(Protocol):
    def embed_documents(self, texts: list[str]) -> Sequence[Sequence[float]]: ...


LazyEmbeddings = Callable[[], Embeddings | None]  # most requests never need the model


@dataclass(frozen=True)
class Match:
    """Words of a request, and the channels that they may mean. Unless it is `sure`, the user has to choose."""

    start: int
    end: int
    text: str
    channels: tuple[Channel, ...]
    sure: bool
    measure: str = ""  # "max" in "highest temperature", where it picked the channel `temp_max`
    file_only: bool = False  # "in Seattle" names a recording, not one of its channels

    @property
    def only_live(self) -> bool:
        return not any(channel.parts for channel in self.channels)


@dataclass(frozen=True)
class _Entry:
    channel: Channel
    names: tuple[frozenset[str], ...]  # the label, and each alias
    own: frozenset[str]  # the words that can stand for the channel
    file: frozenset[str]
    known: frozenset[str]  # every word that may be part of a phrase for it


class _Index:
    def __init__(self, channels: Sequence[Channel]) -> None:
        self.by_word: dict[str, list[_Entry]] = defaultdict(list)
        self.by_name: dict[str, list[Channel]] = defaultdict(list)
        self.compounds: dict[str, list[str]] = {}
        for channel in channels:
            entry = _entry(channel)
            for word in entry.known:
                self.by_word[word].append(entry)
            for name in dict.fromkeys(name.casefold() for name in (channel.name, channel.label, *channel.aliases)):
                self.by_name[name].append(channel)
            if len(words := _WORD.findall(channel.label)) > 1:
                self.compounds["".join(words).casefold()] = concepts(channel.label)
        # A name that is no plain word, such as SR:C01:Current, is matched as it is written.
        self.literals = sorted((name for name in self.by_name if not name.isalpha()), key=len, reverse=True)

    def meanings(self, word: str) -> list[str]:
        word = word.casefold()
        if concept(word) in self.by_word:
            return [concept(word)]
        if word in SUPERLATIVES:
            quantity, extreme = SUPERLATIVES[word]
            both = any(extreme in entry.own for entry in self.by_word.get(quantity, ()))
            return [quantity, extreme] if both else [quantity]
        if word in self.compounds or len(word) < 3 or word in CONCEPTS or word in UNDERSTOOD or _is_plain(word):
            return self.compounds.get(word, [concept(word)])
        for known in (*self.by_word, *self.compounds, *CONCEPTS):
            if known[0] == word[0] and len(known) > 3 and CONCEPTS.get(known) not in MEASURE_CONCEPTS:  # noqa: SIM102
                if sorted(known) == sorted(word) or _is_near(word, known):
                    return self.compounds.get(known, [concept(known)])
        return [word]


def _is_near(word: str, known: str) -> bool:
    lacks_a_vowel = any(known[:at] + known[at + 1 :] == word for at, letter in enumerate(known) if letter in "aeiou")
    likeness = SequenceMatcher(None, known, word).ratio()
    return (
        lacks_a_vowel
        or (len(word) > 4 and known.startswith(word) and len(known) - len(word) < 3)
        or (len(word) > 3 and likeness >= (0.8 if len(known) > 9 else 0.86))
    )


def _entry(channel: Channel) -> _Entry:
    label = concepts(channel.label)
    names = [frozenset(label), *(frozenset(concepts(alias)) for alias in channel.aliases)]
    quantities = {quantity_of(channel.unit), *(quantity_of(word) for word in label if len(word) > 1)} - {""}
    own = frozenset({*quantities, *concepts(channel.description)} - FUNCTION_WORDS).union(*names)
    beside = {word for known in own for word in COMPANIONS.get(known, ())} | ({"speed"} if label == ["wind"] else set())
    file = frozenset(concepts(channel.recording))
    return _Entry(channel, tuple(names), own, file, own | file | beside)


@lru_cache(maxsize=8)
def _index(recordings: Recordings) -> _Index:
    return _Index(recordings.channels)


def _is_plain(word: str) -> bool:
    return word in FUNCTION_WORDS or word in FILLER or word in _PERIODS or word in MEASURE_CONCEPTS or word.isdecimal()


def find_matches(text: str, recordings: Recordings) -> list[Match]:
    """The runs of words that name channels, in order."""
    index, rest = _index(recordings), text
    matches = [Match(*found.span(), found[0], recordings.channels, sure=True) for found in _EVERY.finditer(text)]
    folded = text.casefold()
    for name in (name for name in index.literals if name in folded and not name.replace(" ", "").isalpha()):
        for found in re.finditer(rf"(?<![\w:/]){re.escape(name)}(?![\w/]|[:.]\w)", rest, re.I):
            channels = tuple(index.by_name[name])
            matches.append(Match(*found.span(), found[0], channels, sure=len(channels) == 1))
            rest = blank(rest, *found.span())
    for match in matches:
        rest = blank(rest, match.start, match.end)
    words = list(_WORD.finditer(rest))
    meanings = [index.meanings(as_superlative(word[0].lower(), text)) for word in words]
    first = 0
    while first < len(words):
        run, length = _longest_run(rest, words[first : first + 12], meanings[first : first + 12], index)
        if run and length > 1 and meanings[first][0] in MEASURE_CONCEPTS:
            # In "lowest temperature of the machine" and "minimum of temp max", the name goes further without it.
            later = next(
                n
                for n in range(first + 1, first + length)
                if words[n][0].lower() not in _SKIPPED or n == first + length - 1
            )
            other, _ = _longest_run(rest, words[later : later + 12], meanings[later : later + 12], index)
            run, length = (None, 1) if other and other.end > run.end else (run, length)
        matches += [_with_both_extremes(run, rest)] if run else []
        first += length
    return _narrowed(sorted(matches, key=lambda match: match.start))


def with_live_matches(text: str, recordings: Recordings, matches: list[Match]) -> list[Match]:
    """`matches`, except where a channel that is only live fits more of the words than any recorded one does."""
    live = [
        replace(match, measure="")
        for match in (find_matches(text, _with_live(recordings)) if recordings.only_live else ())
        if match.only_live
        if not any(other.start <= match.start and match.end <= other.end for other in matches)
    ]
    kept = [match for match in matches if not any(match.start < o.end and o.start < match.end for o in live)]
    return sorted([*kept, *live], key=lambda match: match.start)


@lru_cache(maxsize=8)
def _with_live(recordings: Recordings) -> Recordings:
    return Recordings(recordings.data, (*recordings.channels, *recordings.only_live))


def blank(text: str, start: int, end: int, mark: str = "§") -> str:
    """The text with a span struck out, and every other character in its place."""
    return text[:start] + mark * (end - start) + text[end:]


def _longest_run(
    text: str, words: list[re.Match[str]], meanings: list[list[str]], index: _Index
) -> tuple[Match | None, int]:
    start = words[0].start()
    noun = _HIGH_OR_LOW.match(text, start)
    if noun and (pair := [e for e in index.by_word.get(meanings[0][0], ()) if "temperature" in e.own]):
        measure = "" if noun[0].lower().endswith("s") else meanings[0][0]  # "the lows" are many
        return Match(start, noun.end(), noun[0], tuple(e.channel for e in pair), len(pair) == 1, measure), 1
    if meanings[0][0] in MEASURE_CONCEPTS and _COORDINATED.search(text[:start]):
        return None, 1  # in "min and max temperature", neither word is part of a name
    if words[0][0].isdecimal() or (words[0][0].casefold() in FUNCTION_WORDS and not _as_named(words[0][0], index)):
        return None, 1
    best: tuple[Match | None, int] = None, 1
    entries, said, end = index.by_word.get(meanings[0][0], []), list[str](), start
    for count, (word, meaning) in enumerate(zip(words, meanings, strict=True), 1):
        fitting = [entry for entry in entries if entry.known.issuperset(meaning)]
        if not fitting and word[0].casefold() in _SKIPPED:
            continue
        if not fitting or not _JOINS.fullmatch(text, end, word.start()) or set(meaning) & set(said) & MEASURE_CONCEPTS:
            break
        entries, said, end = fitting, said + meaning, word.end()
        if match := _judged(Match(start, end, text[start:end], (), sure=False), said, entries, index):
            best = match, count
    return best


def _with_both_extremes(match: Match, text: str) -> Match:
    """ "The highest and lowest temperature" is both `temp_max` and `temp_min`."""
    kinds = sorted(
        kind for channel in match.channels for kind in MEASURE_CONCEPTS.intersection(concepts(channel.label))
    )
    both = _BOTH_EXTREMES.search(text[: match.start])
    if not both or len(match.channels) != 2 or kinds != ["max", "min"]:
        return match
    channels = sorted(match.channels, key=lambda channel: concept(both[1]) not in concepts(channel.label))
    return Match(both.start(), match.end, text[both.start() : match.end], tuple(channels), sure=True, measure="max")


def _as_named(word: str, index: _Index) -> bool:
    """A channel may be called `a` or `I`; then only that spelling counts."""
    return any(channel.label == word for channel in index.by_name.get(word.casefold(), ()))


def _judged(match: Match, said: list[str], entries: list[_Entry], index: _Index) -> Match | None:
    telling = {word for word in said if not _is_plain(word)}
    whole = [entry for entry in entries if any(name and name <= set(said) for name in entry.names)]
    if whole:
        size = {id(entry): max(len(name) for name in entry.names if name <= set(said)) for entry in whole}
        entries = [entry for entry in whole if size[id(entry)] == max(size.values())]
    elif not telling:
        return None
    elif len(set(said)) > 1 and all(set(said) <= entry.file for entry in entries):
        return replace(match, channels=tuple(e.channel for e in entries), sure=len(entries) == 1, file_only=True)
    elif named := [entry for entry in entries if telling & entry.own]:
        entries = [entry for entry in named if telling <= frozenset().union(*entry.names)] or named
    elif any(telling & entry.file for entry in entries):
        return replace(match, channels=tuple(e.channel for e in entries), sure=len(entries) == 1, file_only=True)
    elif not all("power" in entry.own for entry in entries):  # "output" alone can be a power; "rate" is nothing
        return None
    if whole and len(said) == 1:  # `wind` in one file is no surer than `wind_speed` in another
        same = {id(entry): entry for entry in index.by_word[said[0]] if _is_the_same_quantity(entry, entries[0])}
        entries = list(({id(entry): entry for entry in entries} | same).values())
    measure = next((word for word in said if word in MEASURE_CONCEPTS), "") if telling else ""
    if measure:  # "max temperature" may also be the maximum of another file's temperature
        rivals = index.by_word[min(telling)]
        entries += [e for e in rivals if telling <= e.known and telling & e.own and not e.own & MEASURE_CONCEPTS]
    return replace(match, channels=tuple(entry.channel for entry in entries), sure=len(entries) == 1, measure=measure)


def _is_the_same_quantity(entry: _Entry, named: _Entry) -> bool:
    longer = named.names[0] < entry.names[0] <= named.known - named.file
    return longer and entry.channel.recording != named.channel.recording


def _narrowed(matches: list[Match]) -> list[Match]:
    """Let a recording that is named elsewhere in the request decide between channels, or cast doubt on one."""
    named = {channel.recording for match in matches if match.file_only for channel in match.channels}
    narrowed = []
    for match in matches:
        if named and not match.file_only:
            inside = tuple(channel for channel in match.channels if channel.recording in named)
            match = replace(
                match, channels=inside or match.channels, sure=len(inside) == 1 or (match.sure and bool(inside))
            )
        narrowed.append(match)
    return narrowed


def match_by_meaning(text: str, recordings: Recordings, embeddings: LazyEmbeddings) -> list[Match]:
    """Runs of unexplained words that are near a channel in meaning. `text` has everything else struck out."""
    plain = "|".join(UNDERSTOOD | _PERIODS)
    telling = re.sub(rf"\b(?:{plain})\b", lambda found: "§" * len(found[0]), text, flags=re.I)
    runs = list(re.finditer(r"[^\W\d_]{3,}(?: [^\W\d_]{3,})*", telling))[:4]
    channels = recordings.channels
    if not runs or not 0 < len(channels) <= 500 or not (model := embeddings()):
        return []
    cards = [
        channel.description or " ".join(quantity_of(word) or word for word in concepts(channel.label))
        for channel in channels
    ]
    vectors = model.embed_documents([*(run[0] for run in runs), *cards])
    matches = []
    for run, vector in zip(runs, vectors, strict=False):
        scores = [_cosine(vector, other) for other in vectors[len(runs) :]]
        best = max(scores)
        near = sorted((n for n, score in enumerate(scores) if score > best - CLEAR_LEAD), key=lambda n: -scores[n])
        if best >= POSSIBLE_MEANING:
            sure = best >= SURE_MEANING and len(near) == 1
            matches.append(Match(*run.span(), run[0], tuple(channels[n] for n in near), sure))
    return matches


def _cosine(a: Sequence[float], b: Sequence[float]) -> float:
    return sum(x * y for x, y in zip(a, b, strict=True)) / (math.hypot(*a) * math.hypot(*b) or 1)
