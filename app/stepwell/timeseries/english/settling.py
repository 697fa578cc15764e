"""Writes out what a formula left to the data: which channel a name means, its limits, and what "on" is."""

import math
from dataclasses import replace

from stepwell.timeseries import units
from stepwell.timeseries.english.nodes import LIMIT, function_of, levels_in, negated, side_of, swapped, tested_in
from stepwell.timeseries.english.said import Said, need
from stepwell.timeseries.english.selecting import AMOUNTS
from stepwell.timeseries.naming.channels import Named, are_alike, names_in
from stepwell.timeseries.naming.lookup import usual
from stepwell.timeseries.problems import RecordingError
from stepwell.timeseries.query import formulas
from stepwell.timeseries.query.formulas import Name, Node, Number, Operation, Text, call, joined, walk, written
from stepwell.timeseries.query.texts import is_switch
from stepwell.timeseries.sources.files.kinds import may_be_angle

_SELDOM_RECORDED = ("°F", "mph", "km/h", "knot", "inch")
ANY_CHANNEL = "Which channel do you mean?"


def one_channel(said: Said, word: Named, leaning: str = "") -> str:
    """`leaning` chooses between a high and a low, where the words do not."""
    recordings, words = said.scope.recordings, f"“{word.text[:100]}”"
    only_live = {one.name for one in recordings.only_live if one.name not in recordings.by_name}
    need(word.names)
    if not (options := [name for name in word.names if name not in only_live]):
        raise RecordingError(f"{words} is live, but not recorded, so it has only its present value.")
    said.doubt(f"I am not sure which channels {words} means.", when=word.implied == "unsure")
    used = {one.name for one in said.channels_in([*said.last.subjects, *said.last.conditions])}.intersection(options)
    if found := said.names.pair(options).get(word.leaning or leaning) or (len(used) == 1 and word.text and used.pop()):
        return found
    named = [[*names_in(one.value)] for one in said.tagged.tags if one.kind == "Atom" and not one.marks]
    others = [own[0] for own in named if len(own) == 1] + [one.name for one in said.channels_in(said.last.subjects)]
    others = [one for one in others if one not in options or one in used]
    alike = [one for one in options if any(are_alike(one, other) for other in others)]
    whole = [one for one in options if said.names.lexicon.listed("whole") & {*said.names.lexicon.concepts(one)}]
    options = next((own for own in (alike, whole) if len(own) == 1 and word.text), options)
    return str(said.choose(f"Which channel do you mean by {words}?" if word.text else ANY_CHANNEL, options))


def settled(said: Said, node: Node, leaning: str = "") -> Node:
    """With plain names and none of the grammar's marks."""
    match node:
        case Named():
            return Name(one_channel(said, node, leaning))
        case Operation("brackets", (inner,)):
            return settled(said, inner, leaning)
        case Operation("stays", (inner,)):
            return settled(said, inner, side_of(node))
        case Operation("reached", (Operation(_, (inner, Number() as level)) as test,)):
            sign = said.choose("Is that on the way down, or up?", ["<=", ">="][not _is_low(said, inner, level) :])
            return settled(said, replace(test, function=sign), leaning)
        case Operation("reached", (inner,)):
            return settled(said, inner, leaning)
        case Operation("beyond", (inner, Number() as level)):
            return settled(said, call("<" if _is_low(said, inner, level) else ">", inner, level))
        case Operation("back", (inner,)):  # it holds, and did not at the sample before
            own = tested_in(now := settled(said, inner)) or now
            before = call("-", own, call("diff", own))
            return joined("and", [now, negated(swapped(now, own, before))])
        case Operation("peak", (Named() as word, Name(end), Name(period), Name(measure))):  # "on the wettest day"
            own, total = settled(said, word, end), said.names.total_of(one_channel(said, word, end))
            if period and not (period == "day" and said.step_of([own]) > 80_000):  # else it is one sample
                own = call(total if total == "sum" or word.implied == "total" else measure, own, Name(period))
            return call("==", own, call(end, own))
        case Operation("not", (inner,)):
            return negated(settled(said, inner, leaning))
        case Operation("total", (inner, *period)):
            own = settled(said, inner)
            return call((isinstance(own, Name) and said.names.total_of(own.text)) or "sum", own, *period)
        case Operation("on" | "off" | "none" | "some" | "beyond" as state, (inner,)):
            return _in_state(said, state, settled(said, inner))
        case Operation(sign, (inner, level)) if sign in formulas.COMPARISONS:
            own = settled(said, inner, leaning or side_of(node))
            need(not isinstance(level, Named) or said.names.may_follow(written(own), one_channel(said, level)))
            need(isinstance(level, Text) == any(one.is_text for one in said.channels_in([own])[:1]))
            level = said.limit_of(own, sign) if level == LIMIT else _as_level(said, settled(said, level), own)
            need(own != level)
            unit = level.unit if isinstance(level, Number) and isinstance(own, Name) and not said.unit_of(own) else ""
            if unit in _SELDOM_RECORDED and said.choose(f"Is {written(own)} in {unit}?", [False, True]) is False:
                own = call("unit", own, Text(units.usual_unit(units.quantity_of(unit))))
            return call(sign, own, level)
        case Operation("between", (inner, *levels)):
            own = settled(said, inner, leaning)
            low, high = (_as_level(said, one, own) for one in levels)
            is_unsure = isinstance(own, Name) and not said.names.channel(own.text).kind
            if is_unsure and may_be_angle(written(own), said.unit_of(own)):  # this is true of both kinds
                wraps = isinstance(low, Number) and isinstance(high, Number) and low.value > high.value
                return joined("or" if wraps else "and", [call(">=", own, low), call("<=", own, high)])
            return call("between", own, low, high)
        case Operation(function, arguments):
            side = function if function in ("max", "min") else ""
            parts = [settled(said, one, side) for one in arguments]
            return joined(function, parts) if function in ("and", "or") else Operation(function, tuple(parts))
    return node


def _is_low(said: Said, node: Node, level: Number) -> bool:
    own = settled(said, node, "max")
    return isinstance(own, Name) and not level.unit and level.value < usual(said.scope, own.text, "median")[0]


def _as_level(said: Said, level: Node, tested: Node) -> Node:
    """Without a unit that is the channel's own, or that says only "degrees"."""
    if not isinstance(level, Number) or not level.unit:
        return level
    own = said.unit_of(tested)
    need(not own or units.quantity_of(level.unit) in AMOUNTS or units.are_alike(level.unit, own))
    others = () if own else said.names.of_quantity(units.quantity_of(level.unit))
    need(not others or not isinstance(tested, Name) or tested.text in others)  # the unit is another channel's
    is_plain = units.same(level.unit, own) if own else level.unit == "°" or level == Number(0, "°C")
    return Number(level.value) if is_plain else level


def _in_state(said: Said, state: str, node: Node) -> Node:
    need(isinstance(node, Name))
    channel = said.names.channel(getattr(node, "text", ""))
    if state == "beyond":
        need(not channel.is_text)
        limits = said.scope.limits_of(channel.name)
        sides = [sign for sign, level in (("<", limits.low), (">", limits.high)) if math.isfinite(level)] or [">"]
        return joined("or", [call(sign, node, said.limit_of(node, sign)) for sign in sides])
    if channel.is_text:
        need(is_switch(said.scope.series(channel).texts))
        return call("and" if state in ("on", "some") else "not", node)
    is_on, is_switched = state in ("on", "some"), state in ("on", "off")
    if channel.kind == "state" or (is_switched and channel.parts and said.scope.series(channel).two_values == (0, 1)):
        return call("!=" if is_on else "==", node, Number(0))
    said.doubt(f"I take it that {channel.name} is on while it is above zero.", when=is_switched)
    return call(">" if is_on else "==" if said.names.total_of(channel.name) == "sum" else "<=", node, Number(0))


def over_periods(
    said: Said, test: Node, period: str, measure: str, hours: list[Node], *, always: bool = False, must: bool = False
) -> Node:
    """A condition on days, from one on samples: by a measure of their `hours`, or that it held once or `always`.

    Unless it `must` be made so, one that held at some time stays as it is.
    """
    if isinstance(test, Operation) and test.function in ("and", "or"):
        parts = [over_periods(said, one, period, measure, hours, always=always, must=must) for one in test.arguments]
        return joined(test.function, parts)
    always, plain = always or function_of(test) in ("not", "stays", "none"), settled(said, test)
    tested, side = tested_in(plain), side_of(call("stays", plain) if always else plain) * (always or must)
    total = said.names.total_of(tested.text) if isinstance(tested, Name) else ""
    is_an_amount = total == "sum" or any(units.quantity_of(one.unit) in AMOUNTS for one in levels_in(plain))
    is_an_amount |= any(getattr(one, "implied", "") == "total" for one in walk(test))
    own = total if measure in ("", "total") and is_an_amount else measure or side
    if tested and own and function_of(plain) in (*formulas.COMPARISONS, "between"):
        samples = call("only", tested, joined("and", hours)) if hours else tested
        return swapped(plain, tested, call(own, samples, Name(period)))
    counted = call("count", joined("and", [negated(plain) if always else plain, *hours]), Name(period))
    return call("==" if always else ">", counted, Number(0)) if always or must else plain
