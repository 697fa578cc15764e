"""One reading of a request, shared by the capabilities: which words are ranges, channels, measures and tasks."""

import re
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from stepwell.timeseries.matching import LazyEmbeddings, Match, blank, find_matches, match_by_meaning, with_live_matches
from stepwell.timeseries.recordings import Recordings, open_recordings
from stepwell.timeseries.terms import LEVELS, RULES, TASKS, Term, take_terms
from stepwell.timeseries.time_phrases import Phrase, find_phrases
from stepwell.timeseries.vocabulary import (
    COMPARATIVES,
    FUNCTION_WORDS,
    MEASURE_CONCEPTS,
    SUPERLATIVES,
    UNDERSTOOD,
    as_superlative,
    concepts,
)

LONGEST_REQUEST = 4000

_COMPARING = re.compile(r"\b(compar|differ)", re.I)
BREAK = re.compile(r"(?:(?:[.;?!,]+(?=\s)|\b(?:and|then|also|but|plus|as well as)\b)\s*)+", re.I)
# Words that only say that the last request is being corrected.
_CORRECTION = re.compile(
    r" *(?:(?:no(?=,| sorry| i )|nope|sorry|oops|wait|actually|ok(?:ay)?|i meant?(?= )|meant|make (?:that|it)(?= [§¤])"
    r")\b[ ,.!:-]*)+",
    re.I,
)
# As an order, "draw" is no part of a channel's name, as it is in "the power draw".
_TO_DRAW = re.compile(r"(^\W*|\b(?:please|you|then|now|also) )draw\b", re.I)
_JUST_THAT = re.compile(
    r"\b(?:only|just)(?= (?:(?:in|on|for|during|the|use|those|them|data|readings|samples|observations"
    r"|values|over|at|to) )*[¤§])|(?:(?<=[¤§] )|(?<=¤ data ))(?:only|alone)\b(?! ‡)",
    re.I,
)


@dataclass(frozen=True, eq=False)
class Wording:
    text: str
    recordings: Recordings
    phrases: tuple[Phrase, ...]
    matches: tuple[Match, ...]
    terms: tuple[Term, ...]
    rest: str  # the text with all of these struck out
    correction: int = 0  # the length of an opening such as "no, I meant"

    def has(self, *rules: str) -> bool:
        return any(term.rule in rules for term in self.terms)

    @property
    def channel_matches(self) -> list[Match]:
        """A file's name stands for its channels only where no channel is named."""
        return [match for match in self.matches if not match.file_only] or list(self.matches)

    def clauses(self) -> list[slice]:
        edges = [0, *(edge for gap in BREAK.finditer(self.rest) for edge in gap.span()), len(self.rest)]
        return [slice(start, end) for start, end in zip(edges[::2], edges[1::2], strict=True)]

    def _span(self, named: Phrase | Match) -> str:
        """Its words. In "no, I meant April" they take the opening too, since no task is there to claim it."""
        opens = self.correction and not self.terms and not re.search("[§¤]", self.rest[: named.start])
        plain = FUNCTION_WORDS.issuperset(self.rest[: named.start].lower().split())
        return self.text[: named.end] if opens and plain else named.text

    def pointer(self) -> list[str]:
        """The word that brings the last turn into a comparison: "that" in "compare that with June"."""
        if opener := self.bare_condition():
            return [opener]
        named = {match.channels for match in self.matches if not match.file_only}
        if not self.has("compare", "difference", "correlation") or 1 not in (len(self.phrases), len(named)):
            return []
        if len(self.phrases) > 1 or len(named) > 1:
            return []
        return re.findall(r"\b(?:that|it|this|them|those)\b|(?<=· )(?:with|to)\b(?= [§¤])", self.rest, re.I)[:1]

    def bare_condition(self) -> str:
        """The "when" of "the mean when the wind is above 5", where nothing says what to measure."""
        named = [match for match in self.matches if not match.file_only]
        if len(named) != 1 or not named[0].sure or self.has(*TASKS, "count", "time", "days", "share"):
            return ""
        found = re.search(r"\b(when|whenever|while|where|if) (?:the )?§[^,.?]*‡", self.rest, re.I)
        return found[1] if found else ""

    def _points_at_range(self) -> bool:
        return bool(self.phrases) and not self.has("correlation") and not self.bare_condition()

    def range_spans(self) -> list[str]:
        return [*(self.pointer() if self._points_at_range() else ()), *map(self._span, self.phrases), *self._moments()]

    def _moments(self) -> list[str]:
        """The words in "the flow now" and "the flow then" that must not pass for the thread's range."""
        found = [] if self.phrases else re.findall(r"§ (?:back )?(then)\W*$", self.rest, re.I)
        for clause in self.clauses():
            if all(t.rule in ("compare", "difference") for t in self.terms if clause.start <= t.start < clause.stop):
                found += re.findall(r"§ (?:right )?(now)\b", self.rest[clause], re.I)
        return found

    def channel_spans(self, embeddings: LazyEmbeddings = lambda: None) -> list[str]:
        # A request that is no more than the name of a channel that is only live asks to read it.
        if self.has("list") or any(match.only_live and match.text == self.text for match in self.matches):
            return []
        matches = self.channel_matches
        if not matches:
            matches = match_by_meaning(self.rest, self.recordings, embeddings)
        spans = [self._span(match) for match in matches] or self._unreadable_channel()
        return [*(self.pointer() if spans and not self._points_at_range() else ()), *spans]

    def _unreadable_channel(self) -> list[str]:
        """What may be a channel of data that cannot be read, so that the search for it says why."""
        recordings = self.recordings
        unread = any("pip install" in refusal or not recordings.channels for refusal in recordings.refused)
        if not unread or not self.has("mean", "median", "min", "max", "std", "percentile", "plot"):
            return []
        strange = [word for word in re.finditer(r"\w+", self.rest) if word[0].lower() not in UNDERSTOOD]
        return [self.text[strange[0].start() : strange[-1].end()]] if 0 < len(strange) <= 3 else []

    @property
    def unexplained(self) -> list[str]:
        return [word for word in re.findall(r"\w+", self.rest.lower()) if word not in UNDERSTOOD]


def read_wording(text: str, data: Path) -> Wording:
    """How a request reads against the recordings in `data`. Cheap to repeat, and never raises."""
    return wording_of(text[:LONGEST_REQUEST], open_recordings(data))


@lru_cache(maxsize=256)
def wording_of(text: str, recordings: Recordings) -> Wording:
    spaced = re.sub(r"\s", " ", text)
    terms: list[Term] = []
    spaced = rest = take_terms("file name", spaced, terms, "·")
    if not any("draw" in channel.name.lower() for channel in recordings.channels):
        rest = _TO_DRAW.sub(r"\1plot", rest)
    phrases = find_phrases(spaced)
    for phrase in phrases:
        rest = blank(rest, phrase.start, phrase.end, "¤")
    for name in (*LEVELS, "unit"):
        rest = take_terms(name, rest, terms, "‡")
    matches = with_live_matches(rest, recordings, find_matches(rest, recordings))
    if all(match.file_only for match in matches):  # "above 1000 kW" may be all that names the channel
        units = "".join(
            char if _in_unit(n, terms) else "‡" if rest[n] == "‡" else rest[n] for n, char in enumerate(spaced)
        )
        matches = find_matches(units, recordings)
    for match in matches:
        rest = blank(rest, match.start, match.end)
    if _COMPARING.search(rest) and len({match.channels for match in matches if not match.file_only}) < 2:
        phrases = find_phrases(spaced, comparing=True)
    correction = found.end() if (found := _CORRECTION.match(rest)) else 0
    rest = blank(rest, 0, correction, " ")
    for found in _JUST_THAT.finditer(rest):
        rest = rest[: found.start()] + "just".ljust(len(found[0])) + rest[found.end() :]
    terms += _within_names(spaced, matches)
    for name in RULES:
        rest = take_terms(name, rest, terms, "·")
    terms.sort(key=lambda term: term.start)
    phrases = _without_echoes(phrases, terms, rest)
    matches = [_for_counting_days(match, terms, rest) for match in matches]
    return Wording(text, recordings, tuple(phrases), tuple(matches), tuple(terms), rest, correction)


def _without_echoes(phrases: list[Phrase], terms: list[Term], rest: str) -> list[Phrase]:
    """In "on 3 May, what was the peak that day?", the second range is the first."""
    units = {phrase.first.unit for phrase in phrases if phrase.kind == "point" and phrase.first}
    named = [p for p in phrases if p.kind != "same" and not (p.kind == "enclosing" and p.unit in units)]
    if len(named) == 1 and any(term.rule in ("compare", "difference") for term in terms):
        return phrases
    if len(named) == 2 and not re.search(r"\b(and|or|vs|versus|with|to|than)\b|·", rest[named[0].end : named[1].start]):
        named = [phrase for phrase in named if phrase.kind != "whole"]  # "all the data before May"
    return named or phrases[:1]


def _for_counting_days(match: Match, terms: list[Term], rest: str) -> Match:
    """A day went above a level if its high did, and stayed above it if its low did."""
    stayed = bool(re.search(r"\b(?:stay|remain|ke(?:ep|pt)|h[eo]ld)\w* ‡", rest, re.I))
    levels = [term for term in terms if term.rule in ("level", "level or")]
    sides = {"max" if bool({"gt", "ge"} & term.groups.keys()) != stayed else "min" for term in levels}
    sides = {term.rule for term in terms if term.rule in ("min", "max")} or sides
    kinds = [MEASURE_CONCEPTS.intersection(concepts(channel.label)) for channel in match.channels]
    if (
        len(sides) == 1
        and sorted(map(sorted, kinds)) == [["max"], ["min"]]
        and any("days" in t.text.lower() for t in terms)
    ):
        return replace(match, channels=(match.channels[kinds.index(frozenset(sides))],), sure=True)
    return match


def _within_names(text: str, matches: list[Match]) -> list[Term]:
    """The measures in words that also name a channel: "the hottest day", "was it windier", "how cold did it get"."""
    terms = []
    for match in matches:
        for found in re.finditer(r"\w+", match.text):
            word, start = found[0].lower(), match.start + found.start()
            word = as_superlative(word, text)
            if word in SUPERLATIVES:
                terms.append(Term(SUPERLATIVES[word][1], start, start + len(found[0]), found[0], {"superlative": word}))
            elif word in COMPARATIVES:
                terms.append(Term("compare", start, start + len(found[0]), found[0], {}))
    return terms


def _in_unit(place: int, terms: list[Term]) -> bool:
    units = ((term.start + term.text.rfind(unit), len(unit)) for term in terms if (unit := term.groups.get("unit")))
    return any(start <= place < start + length for start, length in units)
