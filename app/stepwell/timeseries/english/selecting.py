"""What the words of a request measure, and under which conditions."""

import math
import re
from dataclasses import dataclass, field, replace

from stepwell.language.times.intervals import Interval
from stepwell.timeseries import units
from stepwell.timeseries.english.nodes import BEYOND, IT, about, function_of, levels_in, narrowed, side_of, tested_in
from stepwell.timeseries.english.said import COUNTING, Role, Said, need
from stepwell.timeseries.naming.channels import Named, names_in
from stepwell.timeseries.naming.lookup import usual
from stepwell.timeseries.query.formulas import Node, Number, call, calls_in, walk, written

AMOUNTS = ("energy", "volume")
_MEASURED_IN = {"length": "precipitation", "speed": "wind"}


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
    def is_one_day(self) -> bool:
        return [len(one) for one in self.during] == [len("2025-05-01")]

    @property
    def nodes(self) -> list[Node]:
        return [*self.subjects, *self.conditions]


def named_in(said: Said) -> Selected:
    """Words such as "the turbine" or "windiest" only hint at channels: they narrow a name, or stand in for one."""
    lists, has_members = said.take_parts("Subjects"), said.has("members")
    cut = [one for one in lists if said.is_before(one, "Condition")]  # "a and b valve above 5" must not lose its a
    need(not any(one.follows("and") or " and " in said.words(one) for one in cut))
    hints = [one for one in (*said.take("within yield members"), said.peek("degree")) if one and names_in(one)]
    conditions, tested = _conditions(said, lists, hints)
    tests_amounts = any(units.quantity_of(level.unit) in AMOUNTS for one in conditions for level in levels_in(one))
    amounts = [one for one in lists if getattr(one.value[0], "implied", "") == "total"]
    own = [one.value for one in lists if one not in tested or (one in amounts and not tests_amounts)]
    is_a_pair = any(one.value in (("correlation",), ("r2",)) for one in said.all("Measures"))  # "does a track b?"
    subjects: list[Node] = [one for nodes in own for one in nodes] if is_a_pair else _as_one(own)
    if said.take("every_channel"):
        subjects = [Named("", (one.name,)) for one in said.names.measurable if one.kind != "state"]
    if quotient := said.one("quotient"):  # "kWh per m³"
        subjects = [said.amount_in(one) if isinstance(one, str) else one for one in quotient]
        need(all(said.names.total_of(name) for name in names_in(*subjects)))
        said.add("Calculated", call("/", call("total", subjects[0]), call("total", subjects.pop())))
    unit = said.peek("unit") or (said.peek("unit_per") or [""])[0]
    has_a_total = any(said.names.total_of(name) for name in names_in(*said.last.subjects))
    if units.quantity_of(unit) in AMOUNTS and not (subjects or hints or has_a_total):
        hints.append(said.amount_in(unit))
    for hint in hints:
        is_tested = names_in(*conditions) & names_in(hint)
        for name in hint.names[: not is_tested] if re.match("consum|dr[ae]w|import", hint.text) else ():
            said.doubt(f"{name} has both signs. Which is “{hint.text}”?", when=usual(said.scope, name, "min")[0] < 0)
        is_counted = is_tested and said.has(COUNTING) and not said.has("unit much")
        last = () if hint.implied or said.has("Times") else said.last.subjects or said.last.conditions
        is_no_news = last and all(names_in(one) <= names_in(hint) for one in last)
        if not (subjects or is_counted or is_no_news) and (hint.implied or hint.leaning or not conditions):
            subjects = [hint]
        need(is_tested or is_no_news or (names_in(*subjects) & names_in(hint)))
        subjects, conditions = ([narrowed(one, hint) for one in nodes] for nodes in (subjects, conditions))
    for anchor in said.take("anchor"):  # of what it names itself, "the wettest day" is a group to be picked
        its_own = said.names.pair([*names_in(anchor)]).get(written(anchor.arguments[1]))
        need(subjects and names_in(*subjects).isdisjoint([its_own] if its_own else names_in(anchor)))
        conditions.append(anchor)
    return Selected(subjects, conditions, bool(subjects), bool(conditions), has_members)


def _as_one(lists: list[tuple[Node, ...]]) -> list[Node]:
    """Names that stand apart must be of one thing, as in "power output in kw"."""
    first, *others = sorted(lists, key=lambda own: isinstance(own[0], Named)) or [()]
    for other, *more in others:
        need(isinstance(other, Named) and not more and (names_in(*first) & names_in(other)))
        first = tuple(narrowed(one, other) for one in first)
    return list(first)


def _conditions(said: Said, lists: list[Role], hints: list[Named]) -> tuple[list[Node], list[Role]]:
    """And those of the `lists` of subjects that are only tested."""
    tests, adjectives, tested = said.take_parts("Condition Test"), said.take("adjective"), list[Role]()
    tests = [one for one in tests if one.value != BEYOND or not (len(tests) > 1 or said.has("number"))]
    found = []
    for test in tests:
        need(not (said.is_before(test, "periods unbroken") and said.words(test).endswith(("more", "+"))))  # a length
        need(not re.search(r"\btop \S+? ?(%|percent)", said.words(test)))  # a rank
        is_open = IT in walk(test.value)
        subject, part = _subject_for(said, test, [*lists, *tests], [*hints, *adjectives]) if is_open else (IT, test)
        found.append(about(test.value, subject))
        tested.append(part)
    for word in adjectives:
        if not word.names and lists:  # "the output was low"
            word, tested = replace(word, names=tuple(names_in(lists[-1].value[0]))), [*tested, lists[-1]]
        found += [] if any(names_in(word) & names_in(one) for one in found) else [_as_condition(said, word)]
    above = [tested_in(one) for one in found if function_of(one)[:1] == ">"]  # "it rained more than 5 mm"
    return [one for one in found if function_of(one) != "some" or tested_in(one) not in above], tested


def _subject_for(said: Said, test: Role, parts: list[Role], hints: list[Named]) -> tuple[Node, Role]:
    """The channel of a test that names none: the nearest that is named and fits, or the last one, or any that fits."""
    quantity = units.quantity_of(next((one.unit for one in levels_in(test.value) if one.unit), ""))
    # It is of the name before it, unless its unit says otherwise, as in "the power at 6 to 7 m/s".
    need(quantity or not any(one[1:3] == (test.start, "Atom") and not one.marks for one in said.tagged.tags))
    need(not (said.has("Days") and re.fullmatch(r"between [01]?\d and [012]?\d", said.words(test))))  # or hours
    if re.fullmatch(r"(from )?[0-3]?\d ?(to|-) ?[0-3]?\d", said.words(test)):  # these may be days
        had_a_band = any(calls_in(one, "between") for one in said.last.conditions)
        need(had_a_band or (len(parts) > 1 and not test.follows("(")))
    options, known = list[tuple[Node | None, Role]](), said.names.by_name
    parts = [] if test.follows("the") and test.follows("with when while") else parts  # "with the turbine at zero"
    for part in sorted(parts, key=lambda one: (one.start > test.start, abs(one.start - test.start))):
        need(options or part.role != "Subjects" or len(part.value) == 1)
        own = part.value[0] if part.role == "Subjects" else tested_in(part.value) if part.start < test.start else None
        is_text = isinstance(own, Named) and any(known[one].is_text for one in own.names) and levels_in(test.value)
        options += [(own, part)] if own and own != IT and not is_text else []
    last, pair = [*map(tested_in, said.last.conditions), *said.last.subjects], tuple(said.names.high_and_low.values())
    if pair and any(names_in(one) <= {*pair} and side_of(one) != side_of(test.value) for one in said.last.conditions):
        last = [Named("", pair)]  # after days above a level, which are those of the highs, those below are of the lows
    options += [(one, test) for one in (*hints, *last)]
    quantity = {"angle": "" if options else "temperature"}.get(quantity, quantity)
    fitting = said.names.adding_up_to(quantity) or said.names.of_quantity(_MEASURED_IN.get(quantity, ""))
    if is_a_switch := function_of(test.value) in ("on", "off"):
        fitting = tuple(one.name for one in said.names.measurable if one.kind == "state")
    if test.value == BEYOND:
        fitting = tuple(one.name for one in said.names.measurable if said.scope.limits_of(one.name).levels)
    for node, part in options:
        if node and names_in(node) & set(fitting or names_in(node)):
            return narrowed(node, Named("", fitting)), part
    said.doubt(f"“{said.words(test)}” does not say of what.", when=is_a_switch)
    of_rows = bool(calls_in(test.value, "gap", "missing", "repeated"))
    return said.any_channel(fitting, levels_in(test.value), of_rows=of_rows), test


def _as_condition(said: Said, word: Named) -> Node:
    """ "Wet" is any rain at all. "Hot" needs a level, and some are offered."""
    need(word.names and not any(said.names.by_name[name].is_text for name in word.names))
    if word.text.lower() not in ("high", "low") and all(said.names.total_of(name) == "sum" for name in word.names):
        return call(">" if word.leaning == "max" else "==", word, Number(0))
    need(word.text)
    name = said.names.pair(word.names).get(word.leaning) or said.choose(f"What is “{word.text}”?", word.names)
    sign, side, ranks = (">", "high", ["p90", "p75"]) if word.leaning == "max" else ("<", "low", ["p10", "p25"])
    levels = [float(f"{one:.2g}") for one in usual(said.scope, name, *ranks)]
    levels[:0] = filter(math.isfinite, [getattr(said.scope.limits_of(name), side)])
    said.doubt(f"What counts as “{word.text}”? Pick a level, or give one.")
    return call(sign, Named(name, (name,)), Number(said.choose("", levels)))
