"""Splits a request into clauses, and finds which capability each of them asks for."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import lru_cache

from stepwell.language.retrieval import Match
from stepwell.language.tokens import QUOTED
from stepwell.planning.catalog import Catalog
from stepwell.planning.embedded.understanding import Understanding
from stepwell.planning.embedded.wording import (
    AFTER_COLON,
    ASSIGNMENT,
    blanked,
    changes_world,
    has_another_verb,
    is_hedged,
    meaningful,
    refers_back,
)
from stepwell.planning.hooks import Hooks, Mention, by_reader

_BREAK = re.compile(
    r"(?:(?:[.;?!,]+(?=\s)|\n|\b(?:and|then|also|but|plus|after that|as well as)\b(?=[\s,]))\s*)+", re.IGNORECASE
)
_PAYLOADS = (QUOTED, AFTER_COLON, ASSIGNMENT)
_MOST_CLAUSES = 12
_NEAREST = 10

# Confidence is a cosine of all-MiniLM-L6-v2, with credit for shared words. docs/measurements.md has the figures.
SURE = 0.50
POSSIBLE = 0.33
_MARGIN = 0.04
_WORD_CREDIT = 0.30


def _matching(catalog: Catalog) -> Callable[[str, int], list[Match]]:
    """A text is split anew for each way of reading it, and need not be embedded anew."""
    return lru_cache(maxsize=64)(catalog.index.match)


def is_one_plain_clause(text: str) -> bool:
    return not any(pattern.search(text) for pattern in (_BREAK, *_PAYLOADS))


@dataclass
class Clause:
    start: int
    end: int
    goals: list[str] = field(default_factory=list)
    """The capabilities that it asks for beyond doubt."""
    maybe: list[str] = field(default_factory=list)
    """Failing that, those that it might mean."""
    understood: Understanding | None = None
    """What it asks for, once it has been read in full."""

    def holds(self, span: Mention) -> bool:
        return self.start <= span.start < self.end


class SplitRequest:
    def __init__(self, text: str, catalog: Catalog, hooks: Hooks, chosen: Iterable[str] = ()) -> None:
        """`chosen` are capabilities that the user has picked in reply to a doubt."""
        self.text = text
        self._catalog = catalog
        self._types = catalog.registry.types
        self._chosen = set(chosen)
        self._ranked: dict[tuple[int, int, int], dict[str, float]] = {}
        self.values = hooks.reader_spans(text)
        self.cues = hooks.goal_spans(text)
        self.payload = [Mention(*match.span(), match[0], "") for p in _PAYLOADS for match in p.finditer(text)]
        """Text that is handed to a capability, and says nothing about which one."""
        self.pieces = [self._judge(clause) for clause in self._split()]

    def within(self, clause: Clause, spans: Iterable[Mention]) -> list[Mention]:
        return [span for span in spans if clause.holds(span)]

    def without(self, clause: Clause, spans: Iterable[Mention]) -> str:
        """The clause's text, with blanks in place of the spans."""
        text = self.text[clause.start : clause.end]
        return blanked(text, ((span.start - clause.start, span.end - clause.start) for span in spans))

    def follows(self, clause: Clause) -> bool:
        """Whether the clause is joined to the one before it by a word that puts them in order."""
        gaps = (gap[0] for gap in _BREAK.finditer(self.text) if gap.end() == clause.start)
        return any(re.search("then|after", gap, re.IGNORECASE) for gap in gaps)

    def words(self, clause: Clause) -> list[str]:
        """The terms that can tell which capability is meant."""
        return meaningful(self.without(clause, self.values + self.payload))

    def _split(self) -> list[Clause]:
        if self._catalog.owner_of_example(self.text):
            return [Clause(0, len(self.text))]
        covered = bytearray(len(self.text))
        for span in self.values + self.cues + self.payload:
            covered[span.start : span.end] = b"\1" * len(covered[span.start : span.end])
        clauses, start = [], 0
        for gap in _BREAK.finditer(self.text):
            inside = any(covered[gap.start() : gap.end()])
            if not inside and self.text[start : gap.start()].strip():
                clauses.append(Clause(start, gap.start()))
                start = gap.end()
        if self.text[start:].strip() or not clauses:
            clauses.append(Clause(start, len(self.text)))
        return clauses if len(clauses) <= _MOST_CLAUSES else [Clause(0, len(self.text))]

    def joined(self, pieces: list[Clause]) -> list[Clause]:
        """Pieces put back together into one clause for each thing that is asked."""
        clauses: list[Clause] = []
        for piece in pieces:
            last = clauses[-1] if clauses else None
            if last and (not piece.goals or not last.goals or self._is_one_request(last, piece)):
                last.end, last.goals, last.understood = piece.end, last.goals or piece.goals, None
            else:
                clauses.append(replace(piece))
        return clauses

    def _is_one_request(self, first: Clause, second: Clause) -> bool:
        """Whether two neighbours ask one capability for one thing, as in "the least and the most of it"."""
        if first.goals != second.goals or second.understood:
            return False
        name = first.goals[0]
        if self._types.readers_for(name):
            return not (self.within(first, self.values) and self.within(second, self.values))
        if name in self._types.with_mentions:
            return bool(self._types.demands(name))
        one, other = self.words(first), self.words(second)
        known = self._catalog.vocabulary(name)
        return one[:1] != other[:1] and not (set(one) - known and set(other) - known)

    def values_for(self, clause: Clause, clauses: list[Clause]) -> dict[str, list[str]]:
        """The clause's own values. A kind that it lacks is shared from the nearest clause before it, else after."""
        at = clauses.index(clause)
        spans: dict[str, list[str]] = {}
        for other in [*clauses[at::-1], *clauses[at + 1 :]]:
            spans = by_reader(self.within(other, self.values)) | spans
        return spans

    def as_one(self) -> Clause:
        return self._judge(Clause(0, len(self.text)))

    def confidences(self, clause: Clause | None = None) -> dict[str, float]:
        """How sure it is that a clause, or the whole text, asks for each of the nearest capabilities, best first."""
        clause = clause or Clause(0, len(self.text))
        if (key := (clause.start, clause.end, len(self.values))) not in self._ranked:
            self._ranked[key] = self._confidences(clause, set(self.words(clause)))
        return self._ranked[key]

    def text_of(self, clause: Clause) -> str:
        return self.text[clause.start : clause.end]

    def _judge(self, clause: Clause) -> Clause:
        if owner := self._catalog.owner_of_example(self.text[clause.start : clause.end]):
            clause.goals = [owner]
            return clause
        words = set(self.words(clause))
        cues = self.within(clause, self.cues)
        values = self.within(clause, self.values)
        if values and not cues and self._is_named_outright(clause):
            # A reader that matches by meaning has taken words that are another capability's own.
            self.values = [span for span in self.values if span not in values]
            return self._judge(clause)
        if not words and not cues and values:
            return clause
        ranked = self.confidences(clause)
        if cued := self._cued(cues, ranked):
            said = (self.without(Clause(span.start, span.end), self.payload) for span in cues)
            explained = {term for text in said for term in meaningful(text)} | self._shared(words, *cued)
            rival = next((name for name in ranked if name not in self._types.with_mentions), None)
            # A cue can be a chance word in a request for something else.
            if not (rival and ranked[rival] >= SURE and len(self._shared(words, rival)) > len(explained)):
                clause.goals = cued
                return clause
        possible = [name for name, confidence in ranked.items() if confidence >= POSSIBLE]
        unnamed = [name for name in possible if self.is_unnamed_routine(name, words)]
        if picked := [name for name in possible if name in self._chosen]:
            clause.goals = picked[:1]
        elif not (possible := [name for name in possible if name not in unnamed]):
            clause.maybe = unnamed[:3]
        elif possible:
            close = [name for name in possible if ranked[possible[0]] - ranked[name] < _MARGIN]
            close = [name for name in close if not self._shares_fewer_words(name, close, words)]
            ordered = self._named_by_its_verb(clause, possible)
            close = [ordered] if ordered else close
            is_near = bool(ordered) or ranked[close[0]] >= SURE
            sure = is_near and len(close) == 1 and not self._has_another_verb(clause, close[0])
            clause.goals, clause.maybe = (close, []) if sure else ([], close[:3])
        return clause

    def is_unnamed_routine(self, name: str, words: set[str]) -> bool:
        """A routine is near any request for one of its steps, and does more. So it runs only when it is named."""
        routine = self._catalog.registry.routines.get(name)
        return routine is not None and not any(words.issuperset(meaningful(text)) for text in routine.examples)

    def _named_by_its_verb(self, clause: Clause, names: list[str]) -> str | None:
        """A clause with only a verb ("order it") means the one capability whose description opens with that verb."""
        words, text = self.words(clause), self.text[clause.start : clause.end]
        if len(words) != 1 or not refers_back(text) or meaningful(text)[:1] != words:
            return None
        capabilities = self._catalog.registry.capabilities
        opening = [name for name in names if meaningful(capabilities[name].description)[:1] == words]
        return opening[0] if len(opening) == 1 else None

    def _is_named_outright(self, clause: Clause) -> bool:
        """Whether its values' words complete the name or an example of a capability that has no inputs."""
        text = self.without(clause, self.payload)
        said, outside = set(meaningful(text)), set(self.words(clause))
        for match in self._catalog.derived(_matching)(text, 3):
            capability = self._catalog.registry.capabilities[match.name]
            if match.name not in self._types.with_mentions and not capability.requires:
                phrasings = [set(meaningful(phrasing)) for phrasing in (match.name, *capability.examples)]
                if any(len(words) > 1 and words <= said and not words <= outside for words in phrasings):
                    return True
        return False

    def _has_another_verb(self, clause: Clause, name: str) -> bool:
        capability = self._catalog.registry.capabilities[name]
        whole = self.without(Clause(0, len(self.text)), self.payload + self.values)
        if changes_world(capability) and is_hedged(whole):
            return True
        return has_another_verb(self.without(clause, self.payload), capability, self._catalog.vocabulary(name))

    def _shared(self, words: set[str], *names: str) -> set[str]:
        """Numbers aside: one that an example happens to have says nothing about what is asked."""
        return {word for name in names for word in words & self._catalog.vocabulary(name) if not word.isdigit()}

    def _shares_fewer_words(self, name: str, rivals: list[str], words: set[str]) -> bool:
        return any(self._shared(words, name) < self._shared(words, rival) for rival in rivals)

    def _confidences(self, clause: Clause, words: set[str]) -> dict[str, float]:
        """Of the nearest capabilities, best first."""
        text = self.without(clause, self.payload) if words else self.text[clause.start : clause.end]
        words = words or set(meaningful(text))
        found = {}
        for match in self._catalog.derived(_matching)(text, _NEAREST):
            shared = len(self._shared(words, match.name))
            share = shared / max(len(words), 1)
            if not shared and any(value.capability == match.name for value in self.within(clause, self.values)):
                continue  # a reader is near any request that has one of its values
            if match.similarity is None:
                named = bool(words.intersection(meaningful(match.name)))
                found[match.name] = 0.45 * share + 0.15 * min(shared + named, 2) + 0.01 * shared
            else:
                found[match.name] = match.similarity + _WORD_CREDIT * share
        return dict(sorted(found.items(), key=lambda item: -item[1]))

    def _cued(self, cues: list[Mention], ranked: dict[str, float]) -> list[str]:
        """The fewest capabilities whose spans cover all the cues, in the order of their first cue."""
        covers: dict[str, set[int]] = {}
        for span in sorted(cues):
            covers.setdefault(span.capability, set()).update(range(span.start, max(span.end, span.start + 1)))
        left, picked = set().union(*covers.values()), set()
        while left:
            best = max(covers, key=lambda name: (len(covers[name] & left), ranked.get(name, 0)))
            picked.add(best)
            left -= covers[best]
        return [name for name in covers if name in picked]
