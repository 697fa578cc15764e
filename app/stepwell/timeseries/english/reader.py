"""Reads a request in every way that the grammar allows. One reading runs, and several are offered."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from pydantic import ValidationError

from stepwell.errors import CapabilityError, Unclear
from stepwell.language.chart import Cover, Edge, TooIntricate, covers, is_weak, weak
from stepwell.timeseries.english.grammar import GRAMMAR
from stepwell.timeseries.english.said import COUNTING, CUT_OFF, HEADS, INSTANTS, Hole, Misfit, Role, Said, need
from stepwell.timeseries.english.settling import ANY_CHANNEL
from stepwell.timeseries.english.studies import Parameters
from stepwell.timeseries.english.tasks import SeveralRequests, task_of
from stepwell.timeseries.naming.lookup import MOST_CHOICES
from stepwell.timeseries.naming.tagging import LONGEST_REQUEST, Tagged, taggings
from stepwell.timeseries.query.earlier import Earlier
from stepwell.timeseries.query.scope import Scope
from stepwell.timeseries.sources.files.doubts import unasked

_BY_THEMSELVES = """Parts Subjects Condition Test Days Times Measures Length Lasting within yield adjective judged
on_average count often much duration time share samples episodes separate place longest rank unbroken always when period
periods periodic grouped comparative versus compare move step either_way rolling covered otherwise together pointer
again unit money future currency every_channel shape task figure baseline file remark absent number weighted which
includes lost reference shortfall error"""
_PARTS = frozenset(_BY_THEMSELVES.split())
# The parts that some small words are, where nothing else gives a reading.
_SMALL = dict.fromkeys(["'and'", "','", "'or'", "'to'", "'with'"], "and")
_SMALL |= {"adding:-": "minus", "unknown": "label", "sign": "bare_sign", "limit:any": "limit"}
_NO_LINK_BEFORE = {"over": "Subjects unit", "from": "Test", "which": "Days"}  # there the word has a meaning
_OWN = "Subjects Condition yield adjective every_channel task figure members degree"
_OFTEN_WEAK = ("remark", "and", "label", "versus", "comparative")
_MOST_SETTLED, _MOST_VALUES, _MOST_PIECES = 400, 32, 300
_TOO_LONG = f"A request about recordings may have {LONGEST_REQUEST:,} characters."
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
    found = None
    with unasked(), suppress(SeveralRequests):  # a question about a file is for the step that reads it
        for tagged in taggings(text, scope):
            if len(text) > LONGEST_REQUEST:
                return Interpretation(question=_TOO_LONG) if tagged.channels else None
            own = Parser(tagged, scope, earlier).interpreted()
            found = own if own and (own.readings or not found) else found
            if found and (scope.recordings.site.catalog or not found.question):
                break
        return found
    return None


class Parser:
    def __init__(self, tagged: Tagged, scope: Scope, earlier: Earlier) -> None:
        self.tagged, self._scope, self._earlier, self._left = tagged, scope, earlier, _MOST_SETTLED

    def interpreted(self) -> Interpretation | None:
        tagged = self.tagged
        values = {one.end: one.kind for one in tagged.tags if one.kind in ("number", "phrase", "Atom")}
        try:
            if len(values) > _MOST_VALUES or len(tagged.pieces) > _MOST_PIECES:
                raise TooIntricate
            phrases = [list(_parts(edges)) for edges in GRAMMAR.phrases(tagged.tags, len(tagged.pieces), tagged.light)]
            ways = covers(phrases, tagged.idle)
            if not (found := self._readings(ways)):
                usual = [[one for one in own if one.kind not in ("label", "and")] for own in phrases]
                partial = covers(usual, tagged.idle, may_lose=True)
                ways, found = ways or partial, self._readings([one for one in partial if one.lost])
        except TooIntricate:
            return Interpretation(question=_TOO_INTRICATE) if "Atom" in values.values() else None
        if not self._is_about_recordings(ways[0], bool(found)):
            return None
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
            if cover.has("remark"):  # a doubt may have come from a remark's words
                rivals = [one for one in rivals if one.has("remark") or not (found[one][0].doubt or found[one][0].hole)]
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
            ways = ({**filled, hole.question: one} for one in hole.options)
            found = _distinct([one for way in ways for one in self._filled(cover, way)])
            yield from found if len(found) == 1 else (replace(one, hole=hole.question) for one in found)
        except (Misfit, ValidationError):
            return
        except CapabilityError as error:
            yield Parse("analyze", None, str(error))

    def _said(self, cover: Cover, filled: Mapping[str, Any]) -> Said:
        parts, words = list[Role](), [one.word for one in self.tagged.pieces]
        for after, edge in zip([0, *(one.end for one in cover.parts)], cover.parts, strict=False):
            for role, value in edge.value if edge.kind == "Parts" else [edge[2:4]]:
                parts.append(Role(role.lstrip("+"), value, edge.start, edge.end, tuple(words[after : edge.start])))
        said = Said(self._scope, self.tagged.names, parts, self.tagged, self._earlier, filled)
        said.opening = parts[0].lead if parts else tuple(words)
        again = sorted(said.take("again") or ["any" * bool({"and", "but"} & {*said.opening})], reverse=True)
        has_found = said.last.conditions or said.last.calendar  # "those days" are then no range
        those = [one for one in said.all("Times") if has_found and words[one.start] in ("those", "these")]
        is_of_many = bool(those) or (said.has("each:episode") and not said.has("Condition Test"))
        said.goes_on = again[0] * bool(self._earlier.query)
        is_picked = len(self._earlier.found) == 1 and (said.before.per == "episode" or said.before.measure in INSTANTS)
        is_of_one = is_picked and {"it", "that"} & {*words} and not said.has("Times when pick")
        said.points_back = max([*said.take("pointer"), "many" * is_of_many, "any" * bool(is_of_one)])
        if "which" in said.opening and said.has_rows:
            said.parts.append(Role("which", "any", 0, 0))
        said.drop(*those)
        return said

    def _settled(self, said: Said, cover: Cover) -> Parse:
        for absent in said.all("absent"):
            self._scope.recordings.require_channels()
            refused = self._scope.recordings.refused[:2]
            raise Unclear(" ".join([f"I know no channel for “{said.words(absent)[:60]}”.", *refused]))
        need(not said.is_only("remark") or said.goes_on)
        need(not any(said.is_led_by(word, roles) for word, roles in _NO_LINK_BEFORE.items()))
        need(not said.is_led_by("within", "period") or said.has("move step"))
        need(not said.is_led_by("to into", "Times") or self._earlier.query or len(said.all("Times")) > 1)
        is_judging = said.opening[:2] in (("is", "that"), ("was", "that")) and not said.has("versus compare Subjects")
        need(not (is_judging and said.has("Test Measures on_average")))  # "is that normal?" asks for no new figure
        need(all(self.tagged.pieces[one.end].word != "from" for one in cover.parts[-1:] if one.kind == "Test"))
        for remark in said.all("remark") if not said.has(_OWN) else ():
            named = [one for one in self.tagged.tags if one.kind in ("Atom", "absent") and one.start >= remark.start]
            need(all(one.start >= remark.end for one in named))  # the request may be about what the remark names
        small = {self.tagged.pieces[at].word for at in self.tagged.light}
        leans = said.points_back or said.goes_on or small & {"its", "that"} or not said.has(f"{_OWN} Calculated Test")
        is_whole = said.has(f"{HEADS} {COUNTING} Times task shape figure when") and not leans
        is_whole |= said.has("Times") and said.has(HEADS) and "that" not in small
        is_an_edit = said.goes_on == "too" or bool(said.parts) or not cover.parts  # all but "again"
        is_an_edit &= not said.has(f"{_OWN} Measures count duration much unit when pick")
        lost = [f"“{self.tagged.pieces[at].text[:40]}”" for at in cover.lost[:6]]
        unusual = [one for one in cover.parts if is_weak(one) and one.kind not in _OFTEN_WEAK]
        is_a_link = any(one.kind == "Test" and one.start in self.tagged.idle - self.tagged.light for one in unusual)
        refused = self._scope.recordings.refused[:2] if set(cover.lost) & set(self.tagged.unknown) else ()
        said.doubt(" ".join([f"I do not know what to do with {', '.join(lost)}.", *refused]), when=lost)
        said.doubt("I had to take some words in an unusual sense.", when=len(unusual) > 1 or is_a_link)
        said.doubt(CUT_OFF, when=self._earlier.unanswered and not is_whole)
        task, parameters = task_of(said)
        is_a_repeat = (task, parameters) == (said.earlier.task, self._earlier.parameters) and task == "analyze"
        need(not said.parts and not (is_a_repeat and is_an_edit))  # an edit that changes nothing was misread
        return Parse(task, parameters, " ".join(said.doubts), uses=cover.uses)

    def _is_about_recordings(self, cover: Cover, is_read: bool) -> bool:
        """By how many of its words are known, and by whether they ask for something that only recordings have."""
        said = self._said(cover, {})
        strange = len(cover.lost) + len(said.take_parts("label"))
        verbs = [one for one in said.all("Subjects Condition") if not one.start]
        if any(self.tagged.pieces[one.end].word == "the" for one in verbs) and not said.has(f"{HEADS} Times shape"):
            return False  # an order, as "water the plants" is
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


def _distinct(readings: list[Parse]) -> list[Parse]:
    return [one for at, one in enumerate(readings) if one not in readings[:at]]
