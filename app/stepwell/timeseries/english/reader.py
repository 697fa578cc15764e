"""Reads a request in every way that the grammar allows. One reading runs, and several are offered."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from pydantic import ValidationError

from stepwell.errors import CapabilityError, Unclear
from stepwell.language.chart import Cover, Edge, TooIntricate, covers, is_weak, longest, weak
from stepwell.timeseries.english.grammar import GRAMMAR
from stepwell.timeseries.english.nodes import names_in
from stepwell.timeseries.english.said import COUNTING, HEADS, MOST_CHOICES, Earlier, Hole, Misfit, Role, Said, need
from stepwell.timeseries.english.settling import ANY_CHANNEL
from stepwell.timeseries.english.studies import Parameters
from stepwell.timeseries.english.tagging import Tagged
from stepwell.timeseries.english.tasks import SeveralRequests, task_of
from stepwell.timeseries.naming.channels import Names, names_of
from stepwell.timeseries.query.scope import Scope
from stepwell.timeseries.sources.files.doubts import unasked

LONGEST_REQUEST = 1000
_BY_THEMSELVES = """Parts Subjects Condition Test Days Times Measures Length Lasting within yield adjective judged
on_average count often much duration time share samples episodes separate place longest rank unbroken always when period
periods periodic grouped comparative versus compare move step either_way rolling covered otherwise together pointer
again unit money future currency every_channel shape task figure baseline file remark absent number weighted"""
_PARTS = frozenset(_BY_THEMSELVES.split())
# The parts that some small words are, where nothing else gives a reading.
_SMALL = dict.fromkeys(["'and'", "','", "'or'", "'to'", "'with'"], "and")
_SMALL |= {"adding:-": "minus", "unknown": "label", "sign": "bare_sign", "limit:any": "limit"}
_OWN = "Subjects Condition yield adjective every_channel task figure members degree"
_OFTEN_WEAK = ("remark", "and", "label", "versus", "comparative")
_MOST_SETTLED, _MOST_VALUES, _MOST_PIECES = 400, 32, 300
_TOO_INTRICATE = "That is too intricate for me. Can you ask it in smaller steps?"


@dataclass(frozen=True)
class Parse:
    task: str
    parameters: Parameters | None
    doubt: str = field(default="", compare=False)
    """Why it cannot run as it is. With no parameters, it can only be asked."""
    hole: str = field(default="", compare=False)
    """The question to which it is one of several answers."""
    uses: int = field(default=0, compare=False)
    """A bit for each production that it is made with."""


@dataclass(frozen=True)
class Interpretation:
    task: str = "analyze"
    """The name of the capability that it is for."""
    question: str = ""
    """Empty if there is just one reading, and no doubt about it."""
    readings: Sequence[Parse] = ()
    """The likeliest is first."""

    @property
    def parameters(self) -> Parameters | None:
        """Those that can run with no question."""
        return None if self.question else self.readings[0].parameters


def read(text: str, scope: Scope, earlier: Earlier) -> Interpretation | None:
    """None if the text is not about the recordings, or is several requests."""
    site = scope.recordings.site
    with unasked(), suppress(SeveralRequests):  # a question about a file is for the step that reads it
        found = Parser(text, scope, earlier, names_of(scope.recordings, by_catalog=bool(site.catalog))).interpreted()
        is_open = not found or (found.question and not site.catalog)
        if is_open and (site.catalog or site.synonyms or site.sources):
            other = Parser(text, scope, earlier, names_of(scope.recordings, by_catalog=not site.catalog)).interpreted()
            return other if other and (other.readings or not found) else found
        return found
    return None


def channels_named(text: str, scope: Scope) -> dict[str, tuple[str, ...]]:
    """By the words for them. The site's catalog is searched only if some of the request is otherwise unknown."""
    tagged = Parser(text, scope, Earlier(), names_of(scope.recordings)).tagged
    if scope.recordings.site.catalog and tagged.unknown:
        tagged = Parser(text, scope, Earlier(), names_of(scope.recordings, by_catalog=True)).tagged
    tags = longest([one for one in tagged.tags if one.kind == "Atom" and not one.marks])
    return {tagged.words(one.start, one.end): tuple(sorted(names_in(one.value))) for one in tags}


class Parser:
    def __init__(self, text: str, scope: Scope, earlier: Earlier, names: Names) -> None:
        self._scope, self._earlier, self._names, self._is_too_long = scope, earlier, names, len(text) > LONGEST_REQUEST
        self.tagged, self._left = Tagged(text[:LONGEST_REQUEST], names, scope), _MOST_SETTLED

    def interpreted(self) -> Interpretation | None:
        tagged = self.tagged
        values = {one.end: one.kind for one in tagged.tags if one.kind in ("number", "phrase", "Atom")}
        try:
            if len(values) > _MOST_VALUES or len(tagged.pieces) > _MOST_PIECES:
                raise TooIntricate
            phrases = [list(_parts(edges)) for edges in GRAMMAR.phrases(tagged.tags, len(tagged.pieces), tagged.light)]
            ways = covers(phrases, tagged.idle)
            if not (found := self._readings(ways)):
                partial = covers(phrases, tagged.idle, may_lose=True)
                ways, found = ways or partial, self._readings([one for one in partial if one.lost])
        except TooIntricate:
            return Interpretation(question=_TOO_INTRICATE) if "Atom" in values.values() else None
        if not self._is_about_recordings(ways[0], bool(found)):
            return None
        if self._is_too_long:
            return Interpretation(question=f"A request about recordings may have {LONGEST_REQUEST:,} characters.")
        if not found:
            return Interpretation(question="I cannot put these words together into one question about the data.")
        question = f"{found[0].doubt} {found[0].hole}".strip() or "That can be read in several ways." * (len(found) > 1)
        own = [one for one in found if one.task == found[0].task and one.parameters is not None]
        return Interpretation(found[0].task, question, own[:MOST_CHOICES])

    def _readings(self, ways: list[Cover]) -> list[Parse]:
        """Those of the covers that no other outdoes. One that names no channel outdoes only its like."""
        found: dict[Cover, list[Parse]] = {}
        for cover in ways:
            rivals = [one for one, own in found.items() if one.lost or own[0].hole != ANY_CHANNEL]
            if _has_remark(cover):  # a doubt may have come from a remark's words
                rivals = [one for one in rivals if _has_remark(one) or not (found[one][0].doubt or found[one][0].hole)]
            if not any(map(cover.gives_way_to, rivals)) and (own := list(self._filled(cover, {}))):
                found[cover] = own
        readings = [one for own in found.values() for one in own if one.hole != ANY_CHANNEL]
        best = (own for way, own in found.items() if not any(map(way.gives_way_to, found)))
        readings = readings or [one for own in best for one in own]
        clear = [one for one in readings if not (one.doubt or one.hole)]
        return _distinct(clear or [one for one in readings if one.parameters is not None] or readings[:1])

    def _filled(self, cover: Cover, filled: Mapping[str, Any]) -> Iterator[Parse]:
        self._left -= 1
        if self._left < 0:
            raise TooIntricate
        try:
            yield self._settled(self._said(cover, filled), cover)
        except Hole as hole:
            found = _distinct(
                [one for own in hole.options for one in self._filled(cover, {**filled, hole.question: own})]
            )
            yield from found if len(found) == 1 else (replace(one, hole=hole.question) for one in found)
        except (Misfit, ValidationError):
            return
        except CapabilityError as error:
            yield Parse("analyze", None, str(error))

    def _said(self, cover: Cover, filled: Mapping[str, Any]) -> Said:
        roles = [(one, own) for one in cover.parts for own in (one.value if one.kind == "Parts" else [one[2:4]])]
        parts = [Role(role.lstrip("+"), value, one.start, one.end) for one, (role, value) in roles]
        said = Said(parts, self.tagged, self._scope, self._names, self._earlier, filled)
        opens = re.match(r"\W*(?:(?:ok|okay|thanks|great)\W+)?(?:and|but|then)\b", self.tagged.text, re.IGNORECASE)
        again = sorted(said.take("again") or ["any" if opens else ""], reverse=True)
        those = [one for one in said.all("Times") if re.fullmatch(r"th[eo]se \w+", said.words(one))]
        said.parts = [one for one in said.parts if one not in those or not (said.last.conditions or said.last.calendar)]
        said.goes_on, said.points_back = again[0] * bool(self._earlier.query), bool(said.take("pointer") or those)
        said.points_back |= said.has("each:episode") and not said.has("Condition Test")
        return said

    def _settled(self, said: Said, cover: Cover) -> Parse:
        for absent in said.all("absent"):
            self._scope.recordings.require_channels()
            raise Unclear(
                " ".join([f"I know no channel for “{said.words(absent)[:60]}”.", *self._scope.recordings.refused[:2]])
            )
        need(said.parts or said.goes_on)
        if re.fullmatch(r"p[\d.]+", "".join(said.before.measure)) and not said.says("on"):  # "now the 5th"
            for one in [own for own in said.all("place Times") if re.fullmatch(r"(the )?\d+\D\D", said.words(own))]:
                said.parts.remove(one)
                said.add("Measures", (f"p{said.words(one)[:-2].split()[-1]}",))
        for remark in said.all("remark") if not said.has(_OWN) else ():
            named = [one for one in self.tagged.tags if one.kind in ("Atom", "absent") and one.start >= remark.start]
            need(all(one.start >= remark.end for one in named))  # the request may be about what the remark names
        leans = (
            said.points_back or said.says("and|what about|how about", 0, 2) or not said.has(f"{_OWN} Calculated Test")
        )
        is_whole = said.has(f"{HEADS} {COUNTING} Times task shape figure when") and (
            (said.has("Times") and said.has(HEADS)) or not leans
        )
        lost = [f"“{self.tagged.pieces[at].text[:40]}”" for at in cover.lost[:6]]
        unusual = [one for one in cover.parts if is_weak(one) and one.kind not in _OFTEN_WEAK]
        refused = self._scope.recordings.refused[:2] if set(cover.lost) & set(self.tagged.unknown) else ()
        said.doubt(" ".join([f"I do not know what to do with {', '.join(lost)}.", *refused]), when=lost)
        said.doubt("I had to take some words in an unusual sense.", when=len(unusual) > 1)
        said.doubt(
            "This cannot go on from the last request, which got no answer.",
            when=self._earlier.unanswered and not is_whole,
        )
        task, parameters = task_of(said)
        need(not said.parts)
        return Parse(task, parameters, " ".join(said.doubts), uses=cover.uses)

    def _is_about_recordings(self, cover: Cover, is_read: bool) -> bool:
        """By how many of its words are known, and by whether they ask for something that only recordings have."""
        said = self._said(cover, {})
        strange = len(cover.lost) + len(said.take_parts("label"))
        if [(one.role, one.end) for one in said.parts] == [("Subjects", 1)] and said.says("the", 1, 2):
            return False  # its one known word is a verb, as in "water the plants"
        if said.has(_OWN):
            return strange <= 2 * len(said.parts) + 1
        is_asking = said.has("Measures Test share_of longest shape absent") and len(said.parts) > said.has("absent")
        return (is_asking and strange <= min(len(said.parts) + 1, 3)) or (not strange and is_read)


def _parts(edges: list[Edge]) -> Iterator[Edge]:
    for edge in edges:
        if edge.kind in _PARTS or edge.kind[0] == "+":
            yield edge
        elif role := _SMALL.get(edge.kind) or (isinstance(edge.value, str) and _SMALL.get(f"{edge.kind}:{edge.value}")):
            yield weak(edge._replace(kind=role, value=role if role in ("and", "minus") else edge.value))


def _has_remark(cover: Cover) -> bool:
    return any(one.kind == "remark" for one in cover.parts)


def _distinct(readings: list[Parse]) -> list[Parse]:
    return [one for at, one in enumerate(readings) if one not in readings[:at]]
