"""Finds the passages that answer a question: by its words and its meaning, among those with its tags and its time."""

import re
from dataclasses import dataclass, field
from datetime import datetime, timedelta

import numpy as np

from stepwell.documents.index import Library
from stepwell.documents.passage import Passage
from stepwell.documents.tags import family_of, index_terms, tags_in
from stepwell.errors import Unclear
from stepwell.language.retrieval import Embedder
from stepwell.language.retrieval.vectors import embed_queries
from stepwell.language.times.intervals import Interval
from stepwell.language.times.phrases import Phrase, find_phrases
from stepwell.language.times.ranges import Surroundings, resolve_phrase

USUAL_LIMIT = 5
ENTRIES_LISTED = 20
_CLOSE_TO_BEST = 0.6
_ABOUT_THE_LOG = frozenset(
    index_terms("write wrote written say said log logbook entry note happen anything all show list during")
    + index_terms("latest last newest recent")
)
_SHIFT = re.compile(r"\b(day|night|morning|afternoon|evening|early|late)[ -]shift\b", re.I)
_OF_ENTRIES = re.compile(rf"\b(?:logbook|entry|entries)\b|{_SHIFT.pattern}", re.I)
_SIGNED = re.compile(rf"{_SHIFT.pattern}|\bshift: (day|night|morning|afternoon|evening|early|late)\b", re.I)


@dataclass
class Hits:
    passages: list[Passage] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    """How the search was narrowed."""


def search(library: Library, query: str, limit: int | None, embedder: Embedder | None, now: datetime) -> Hits:
    """With no `limit`, the best few that come close to the very best. Raises Unclear for a time with two readings."""
    hits, among, (span, rest) = Hits(), None, _time_in(query, library, now)
    if span:
        start, end = span.start.timestamp() if span.start else -np.inf, span.end.timestamp() if span.end else np.inf
        among = (library.times >= start) & (library.times < end)
        hits.remarks.append(f"Only the logbook entries of {span.label} were searched.")
    tags, words = tags_in(rest), _subject_of(rest)
    tagged = _holding(library, list(tags)) > 0 if tags else None
    hits.remarks += [f"No document names {tags[tag]}." for tag in tags if not len(library.ranker.keywords.holders(tag))]
    has_subject = not _ABOUT_THE_LOG.issuperset(words)
    if among is None and not (has_subject or tags) and _OF_ENTRIES.search(rest) and not np.isnan(library.times).all():
        among = ~np.isnan(library.times)
    if among is not None and not has_subject:
        entries = np.flatnonzero(among if tagged is None else among & tagged)
        found, usual = entries[np.argsort(-library.times[entries], kind="stable")].tolist(), ENTRIES_LISTED
    else:
        vector = embed_queries(embedder, [rest])[0] if embedder and library.ranker.has_meanings else None
        within = tagged if among is None else among if tagged is None else among & tagged
        ranked = library.ranker.rank(index_terms(rest), vector, within)
        found, usual = [at for at, score in ranked if limit or tags or score >= _CLOSE_TO_BEST], USUAL_LIMIT
        if tagged is not None and among is None and len(words) > 1:
            # A manual says how to restart any server, and names none. It must then have all of the other words.
            general = (_holding(library, words) == len(words)) & np.isnan(library.times) & ~tagged
            families = set(map(family_of, tags))
            others = (at for at, _ in library.ranker.rank(words, vector, general))
            more = [
                at for at in others if families.isdisjoint(map(family_of, tags_in(" ".join(library.chunks[at][:2]))))
            ]
            found = [*found[: max((limit or usual) - len(more[:2]), 1)], *more] if more else found
    if shift := _SHIFT.search(query):
        found = [at for at in found if _could_be_by(shift[1], *library.chunks[at][1:])]
    if among is not None and len(found) > (limit or usual):
        hits.remarks.append(f"{len(found) - (limit or usual):,} more entries fit. Ask for a shorter time to see them.")
    if found and (absent := _absent_words(library, rest, words)):
        hits.remarks.append(f"No document has {' or '.join(f'“{word}”' for word in absent)}.")
    for at in found[: limit or usual]:
        place, text, _ = library.chunks[at]
        source = library.sources[at].encode(errors="replace").decode()
        hits.passages.append(Passage(source=source, place=place, text=text))
    return hits


def is_covered(library: Library, question: str, share: float, now: datetime) -> bool:
    """Whether one passage has a share of a question's words, and all its tags. With a time, it is a logbook's entry."""
    try:
        span, rest = _time_in(question, library, now)
    except Unclear:
        return False
    words, tags = [word for word in _subject_of(rest) if word not in _ABOUT_THE_LOG], list(tags_in(rest))
    if len(words) + len(tags) + bool(span) < 2:
        return False
    fits = (_holding(library, words) >= share * len(words)) & (_holding(library, tags) == len(tags))
    return bool((fits & ~np.isnan(library.times) if span else fits).any())


def _subject_of(text: str) -> list[str]:
    """The terms apart from the tags and the shift."""
    for tag in tags_in(text).values():
        text = text.replace(tag, " ")
    return list(dict.fromkeys(index_terms(_SHIFT.sub(" ", text))))


def _absent_words(library: Library, query: str, terms: list[str]) -> list[str]:
    """The nearest passage is found even so, and may be about something else."""
    absent = {term for term in terms if term not in _ABOUT_THE_LOG and not len(library.ranker.keywords.holders(term))}
    return [word for word in dict.fromkeys(re.findall(r"\w+", query)) if not absent.isdisjoint(index_terms(word))]


def _holding(library: Library, wanted: list[str]) -> np.typing.NDArray[np.int16]:
    """How many of the terms each passage has."""
    counts = np.zeros(len(library.chunks), np.int16)
    for term in wanted:
        counts[library.ranker.keywords.holders(term)] += 1
    return counts


def _could_be_by(shift: str, text: str, time: float | None) -> bool:
    """An entry's other columns stand on its last line, and may name the shift that wrote it."""
    facts = text.rpartition("\n")[2] if time and text.endswith(")") else ""
    named = {"".join(groups).casefold() for groups in _SIGNED.findall(facts)}
    return not named or shift.casefold() in named


def _time_in(query: str, library: Library, now: datetime) -> tuple[Interval | None, str]:
    """The range that a query names, and the query without it. With no logbook, a date is words like any others."""
    phrases = [phrase for phrase in find_phrases(query, now.date()) if _is_a_time(phrase, query)]
    if not phrases or np.isnan(library.times).all():
        return None, query
    last = datetime.fromtimestamp(np.nanmax(library.times), now.tzinfo)
    # "In March" is the last March that the logbook has.
    around = Surroundings(now, coverage=lambda: Interval(last - timedelta(334), last + timedelta(seconds=1)))
    phrase, *others = phrases
    if others:
        raise Unclear(f"A search takes one range of time, and this has “{phrase.text}” and “{others[0].text}”.")
    span = resolve_phrase(phrase, around)
    if span.start and span.end and span.end - span.start <= timedelta(minutes=1):  # nobody logs on the very minute
        span = Interval(span.start - timedelta(hours=1), span.start + timedelta(hours=1))
    return span, f"{query[: phrase.start]} {query[phrase.end :]}"


def _is_a_time(phrase: Phrase, query: str) -> bool:
    """Manuals are asked about "error 2024", "firmware 1.2.10", "the 2nd stage" and "5 minutes after a start"."""
    if phrase.kind in ("recent", "ago", "latest part", "present part"):
        return True
    points = [point for point in (phrase.first, phrase.second) if point]
    if re.fullmatch(r"[\d.]+", phrase.text):
        return bool(re.search(r"\b(?:in|on|during|from) $", query[: phrase.start], re.I))
    return any(point.month or point.year for point in points) and not any(point.season for point in points)
