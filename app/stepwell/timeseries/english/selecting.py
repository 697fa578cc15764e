"""What the words of a request measure, and under which conditions."""

import math
import re
from dataclasses import dataclass, field, replace
from functools import lru_cache

from stepwell.language.times.intervals import Interval
from stepwell.timeseries import units
from stepwell.timeseries.english.nodes import (
    IT,
    about,
    function_of,
    levels_in,
    names_in,
    narrowed,
    negated,
    side_of,
    tested_in,
)
from stepwell.timeseries.english.said import COUNTING, MOST_CHOICES, Role, Said, need
from stepwell.timeseries.naming.channels import Named
from stepwell.timeseries.query.formulas import Node, Number, call, calls_in, walk
from stepwell.timeseries.query.model import Query
from stepwell.timeseries.query.run import answer
from stepwell.timeseries.query.scope import Scope

AMOUNTS = ("energy", "volume")
_MEASURED_IN = {"length": "precipitation", "speed": "wind"}
_BEYOND = call("beyond", IT)
_SWITCHED = (call("on", IT), call("off", IT))
_NAMES_FOR_A_CONDITION = (*_SWITCHED, call("stuck", IT), call("<", IT, Number(0, "°C")))


@dataclass
class Selected:
    subjects: list[Node]
    conditions: list[Node]
    names_subject: bool
    """The words name something to measure, apart from what they test."""
    names_condition: bool
    names_members: bool = False
    """They ask about each of a set of like equipment."""
    is_whole: bool = False
    """They make a request by themselves, and keep at most the last range."""
    is_daily: bool = False
    lasting: tuple[str, Node] | None = None
    calendar: list[Node] = field(default_factory=list)
    during: list[str] = field(default_factory=list)
    within: list[Interval] = field(default_factory=list)
    """The ranges that the words name, as in "in 2014, in March", the widest first."""

    @property
    def nodes(self) -> list[Node]:
        return [*self.subjects, *self.conditions]


def named_in(said: Said) -> Selected:
    """Words such as "the turbine" or "windiest" only hint at channels: they narrow a name, or stand in for one."""
    lists, has_members = said.take_parts("Subjects"), said.has("members")
    hints = [one for one in (*said.take("within yield members"), said.peek("degree")) if one and names_in(one)]
    conditions, tested = _conditions(said, lists, hints)
    tests_amounts = any(units.quantity_of(level.unit) in AMOUNTS for one in conditions for level in levels_in(one))
    own = [one.value for one in lists if one not in tested or (_implied(one.value[0]) == "total" and not tests_amounts)]
    is_a_pair = any(one.value in (("correlation",), ("r2",)) for one in said.all("Measures"))  # "does a track b?"
    subjects: list[Node] = [one for nodes in own for one in nodes] if is_a_pair else _as_one(own)
    if said.take("every_channel"):
        subjects = [Named("", (one.name,)) for one in said.names.measurable if one.kind != "state"]
    if quotient := said.one("quotient"):  # "kWh per m³"
        subjects = [_amount_in(said, one) if isinstance(one, str) else one for one in quotient]
        need(all(said.names.total_of(name) for one in subjects for name in names_in(one)))
        said.add("Calculated", call("/", call("total", subjects[0]), call("total", subjects.pop())))
    unit = said.peek("price")[2] if said.has("price") else said.peek("unit") or ""
    has_a_total = any(said.names.total_of(name) for one in said.last.subjects for name in names_in(one))
    if units.quantity_of(unit) in AMOUNTS and not (subjects or hints or has_a_total):
        hints.append(_amount_in(said, unit))
    for hint in hints:
        is_tested = any(names_in(one) & names_in(hint) for one in conditions)
        is_counted = is_tested and said.has(COUNTING) and not said.has("unit much")
        last = () if hint.implied or said.has("Times") else said.last.subjects or said.last.conditions
        is_no_news = last and all(names_in(one) <= names_in(hint) for one in last)
        if not (subjects or is_counted or is_no_news) and (hint.implied or hint.leaning or not conditions):
            subjects = [hint]
        need(is_tested or is_no_news or any(names_in(one) & names_in(hint) for one in subjects))
        subjects, conditions = ([narrowed(one, hint) for one in nodes] for nodes in (subjects, conditions))
    return Selected(subjects, conditions, bool(subjects), bool(conditions), has_members)


def _implied(node: Node) -> str:
    return node.implied if isinstance(node, Named) else ""


def _amount_in(said: Said, unit: str) -> Named:
    return Named(unit, said.names.adding_up_to(units.quantity_of(unit)), "total")


def _as_one(lists: list[tuple[Node, ...]]) -> list[Node]:
    """Names that stand apart must be of one thing, as in "power output in kw"."""
    first, *others = sorted(lists, key=lambda own: isinstance(own[0], Named)) or [()]
    for other, *more in others:
        need(isinstance(other, Named) and not more and any(names_in(one) & names_in(other) for one in first))
        first = tuple(narrowed(one, other) for one in first)
    return list(first)


def _conditions(said: Said, lists: list[Role], hints: list[Named]) -> tuple[list[Node], list[Role]]:
    """And those of the `lists` of subjects that are only tested."""
    tests, adjectives, tested = said.take_parts("Condition Test"), said.take("adjective"), list[Role]()
    if said.take("defined"):  # "frost days (min below 0)": the words before it are only a name for it
        tests = [one for one in tests if one.value not in _NAMES_FOR_A_CONDITION] or tests
        edges = {one.start for one in (*tests, *said.all("periods episodes"))}
        for label in reversed(said.all("label")):
            need(label.end in edges or any(one.end == label.start for one in said.all("count")))
            edges.add(label.start)
        said.take("label")
    if not lists and any(one.value == _BEYOND for one in tests) and (raised := said.state("raised")):
        tests = [one._replace(value=raised) if one.value == _BEYOND else one for one in tests]  # a log's alarms
    if not lists and any(one.value in _SWITCHED for one in tests) and (running := said.state("running")):
        states = dict(zip(_SWITCHED, (running, negated(running)), strict=True))  # "the line stops"
        tests = [one._replace(value=states.get(one.value, one.value)) for one in tests]
    tests = [one for one in tests if one.value != _BEYOND or not (len(tests) > 1 or said.has("number"))]
    found = []
    for test in tests:
        is_open = IT in walk(test.value)
        subject, part = _subject_for(said, test, [*lists, *tests], [*hints, *adjectives]) if is_open else (IT, test)
        found.append(about(test.value, subject))
        tested.append(part)
    for word in adjectives:
        if not word.names and lists:  # "the output was low"
            word, tested = replace(word, names=tuple(names_in(lists[-1].value[0]))), [*tested, lists[-1]]
        found += [] if any(names_in(word) & names_in(one) for one in found) else [_as_condition(said, word)]
    return found, tested


def _subject_for(said: Said, test: Role, parts: list[Role], hints: list[Named]) -> tuple[Node, Role]:
    """The channel of a test that names none: the nearest that is named and fits, or the last one, or any that fits."""
    need(not any(one.kind == "Atom" and one.end == test.start and not one.marks for one in said.tagged.tags))
    may_be_days = re.fullmatch(r"(from )?[0-3]?\d ?(to|-) ?[0-3]?\d", said.words(test))
    need(not may_be_days or len(parts) > 1 or any(calls_in(one, "between") for one in said.last.conditions))
    options: list[tuple[Node | None, Role]] = []
    for part in sorted(parts, key=lambda one: (one.start > test.start, abs(one.start - test.start))):
        need(options or part.role != "Subjects" or len(part.value) == 1)
        own = part.value[0] if part.role == "Subjects" else tested_in(part.value) if part.start < test.start else None
        options += [(own, part)] if own and own != IT else []
    last, pair = [*map(tested_in, said.last.conditions), *said.last.subjects], tuple(said.names.high_and_low.values())
    if pair and any(names_in(one) <= {*pair} and side_of(one) != side_of(test.value) for one in said.last.conditions):
        last = [Named("", pair)]  # after days above a level, which are those of the highs, those below are of the lows
    options += [(one, test) for one in (*hints, *last)]
    quantity = units.quantity_of(next((one.unit for one in levels_in(test.value) if one.unit), ""))
    quantity = {"angle": "" if options else "temperature"}.get(quantity, quantity)
    fitting = said.names.adding_up_to(quantity) or said.names.of_quantity(_MEASURED_IN.get(quantity, ""))
    if is_a_switch := function_of(test.value) in ("on", "off"):
        fitting = tuple(one.name for one in said.names.measurable if one.kind == "state")
    if test.value == _BEYOND:
        fitting = tuple(one.name for one in said.names.measurable if said.scope.limits_of(one.name).levels)
    for node, part in options:
        if node and names_in(node) & set(fitting or names_in(node)):
            return narrowed(node, Named("", fitting)), part
    said.doubt(f"“{said.words(test)}” does not say of what.", when=is_a_switch)
    return any_channel(
        said, fitting, levels_in(test.value), of_rows=bool(calls_in(test.value, "gap", "missing", "repeated"))
    ), test


def any_channel(said: Said, names: tuple[str, ...], levels: list[Number], *, of_rows: bool) -> Named:
    """Of these or of all, the ones whose values reach the levels. The rows of a file are those of any of its own."""
    said.scope.recordings.require_channels()
    need(names := names or tuple(one.name for one in said.names.measurable[: MOST_CHOICES + 1]))
    channels = [said.names.by_name[name] for name in names]
    if not 1 < len(names) <= MOST_CHOICES or any(one.source for one in channels) or said.names.pair(names):
        return Named("", names)
    if of_rows and len({one.recording for one in channels if one.parts}) == 1:
        return Named("", names[:1])
    ends = {name: usual(said.scope, name, "min", "max") for name in names if levels}
    able = [name for name, (low, high) in ends.items() if all(low <= one.value <= high for one in levels)]
    return Named("", tuple(sorted(able, key=lambda name: said.names.total_of(name) == "sum")) or names)


@lru_cache(maxsize=256)
def usual(scope: Scope, name: str, *measures: str) -> list[float]:
    return [row.value or 0 for row in answer(Query(of=[name], measure=list(measures)), scope).rows]


def _as_condition(said: Said, word: Named) -> Node:
    """ "Wet" is any rain at all. "Hot" needs a level, and some are offered."""
    need(word.names)
    if word.text.lower() not in ("high", "low") and all(said.names.total_of(name) == "sum" for name in word.names):
        return call(">" if word.leaning == "max" else "==", word, Number(0))
    need(word.text)
    name = said.names.pair(word.names).get(word.leaning) or said.choose(f"What is “{word.text}”?", word.names)
    sign, side, ranks = (">", "high", ["p90", "p75"]) if word.leaning == "max" else ("<", "low", ["p10", "p25"])
    levels = [
        getattr(said.scope.limits_of(name), side),
        *(float(f"{one:.2g}") for one in usual(said.scope, name, *ranks)),
    ]
    said.doubt(f"What counts as “{word.text}”? Pick a level, or give one.")
    return call(sign, Named(name, (name,)), Number(said.choose("", list(filter(math.isfinite, levels)))))
