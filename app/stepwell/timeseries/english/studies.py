"""The parameters of the engineering analyses. What the words leave out comes from the columns that such data has."""

from collections.abc import Callable
from dataclasses import replace
from datetime import time, timedelta
from typing import Any

from stepwell.errors import Unclear
from stepwell.language.times.intervals import Interval
from stepwell.timeseries.analysis.figures import figure_named
from stepwell.timeseries.english.dating import Dates
from stepwell.timeseries.english.follow_ups import select
from stepwell.timeseries.english.nodes import levels_in
from stepwell.timeseries.english.said import Said, need
from stepwell.timeseries.english.selecting import Selected
from stepwell.timeseries.english.settling import settled
from stepwell.timeseries.naming.channels import Named, names_in
from stepwell.timeseries.query.formulas import Name, Node, Number, call, joined, text_of, written

Parameters = dict[str, Any]


def fields_of(said: Said, chosen: Selected) -> Parameters:
    """`of`, `where` and `during`, as a query has them."""
    tests, subjects = [*chosen.conditions, *chosen.calendar], [text_of(settled(said, one)) for one in chosen.subjects]
    return {"of": subjects, "where": tests and written(settled(said, joined("and", tests))), "during": chosen.during}


def _one(said: Said, chosen: Selected) -> Parameters:
    """`of` and `during`, for an analysis of one signal in one range."""
    need(len(chosen.subjects) == 1 and len(chosen.during) < 2)
    tests = [*chosen.conditions, *chosen.calendar]
    own = call("only", chosen.subjects[0], joined("and", tests)) if tests else chosen.subjects[0]
    return {"of": text_of(settled(said, own)), "during": "".join(chosen.during)}


def _baseline(said: Said) -> str:
    """The range nearest to the word "baseline"."""
    if not (word := said.take_parts("baseline")) or not said.has("Times"):
        return ""
    part = min(said.all("Times"), key=lambda one: min(abs(one.start - word[0].end), abs(word[0].start - one.end)))
    said.parts = [one for one in said.parts if one != part and one.role != "versus"]
    return "".join(Dates(replace(said, parts=[part]), []).during[:1])


def _named_figure(said: Said) -> Parameters:
    figure = figure_named(name := said.one("figure") or "cost", said.scope)
    said.take("money much count" + " share" * (figure.unit == "%"))
    said.take("Measures", when=said.peek("Measures") == ("total",))
    given: dict[str, Node | None] = dict(said.take("given"))
    per = [*said.take("per each periodic"), *(written(settled(said, one)) for one in said.take("members"))]
    for test in said.take("Test", when="base" in figure.inputs):  # "degree-hours above 100"
        given["base"] = next((Number(one.value) for one in levels_in(test)), None)
    for role in [role for role, one in figure.inputs.items() if one.needs_unit and role not in given][:1]:
        given[role] = said.one("number")  # "a 1.5 MW machine"
    chosen = select(said, needs_subject=False)
    for role in figure.inputs.keys() & {"power", "temperature"}:
        own = chosen.subjects[0] if chosen.subjects else said.of_quantity(role)
        pair = said.names.pair(own.names) if isinstance(own, Named) else {}
        midpoint = pair and call("/", call("+", *map(Name, pair.values())), Number(2))
        given[role] = midpoint or (own if names_in(own) else None)
    for role in figure.inputs.keys() & {"running", "failed"} - said.scope.recordings.site.inputs.keys():
        given[role] = call("on", chosen.subjects[0]) if role == "running" and chosen.names_subject else said.state(role)
    need(given.keys() <= figure.inputs.keys() and len(chosen.during) < 2 and len(chosen.subjects) < 2)
    inputs = [f"{role}={written(settled(said, node))}" for role in sorted(given) if (node := given[role])]
    where = fields_of(said, replace(chosen, subjects=[]))["where"]
    return {"name": name, "inputs": inputs, "per": per, "where": where, "during": "".join(chosen.during)}


def _forecast(said: Said) -> Parameters:
    """ "When will the filter reach 250?" It has no other future to tell."""
    word, level, to_a_limit = said.words(said.take_parts("future")[0]), said.one("number"), said.take("limit")
    said.take("when count periods duration")
    if not (level or to_a_limit or said.has("Test Condition")):
        raise Unclear(f"I can tell when a trend will reach a level, but no value that “{word}” asks for.")
    chosen = select(said)
    levels = [level] if level else [one for test in chosen.conditions for one in levels_in(settled(said, test))]
    found = _one(said, replace(chosen, conditions=[]))
    levels = list(map(Number, said.scope.limits_of(found["of"]).levels)) if to_a_limit else levels
    need(len(levels) == 1 and not (levels[0].unit or chosen.within))
    return {"of": found["of"], "level": levels[0].value}


def _compare_to_baseline(said: Said) -> Parameters:
    """ "Before and after 17 June", "savings since November against a baseline of October"."""
    baseline = _baseline(said)
    against = said.one("against") or (said.take("adjusted") and said.of_quantity("temperature"))
    said.take("compare move much share" + " Measures" * (said.peek("Measures") == ("mean",)))
    if not (said.has("Subjects") or said.last.subjects):
        said.add("Subjects", (Named("energy", said.names.adding_up_to("power")),))
    found = _one(said, chosen := select(said))
    if not baseline:
        baseline, found["during"] = _before(said, chosen), found["during"] * bool(chosen.within[-1].start)
    return found | {"baseline": baseline, "against": against and written(settled(said, against))}


def _before(said: Said, chosen: Selected) -> str:
    """The time before the range. The day of "before and after 17 June" is in neither."""
    if not (edge := next((one.start or one.end for one in chosen.within[-1:]), None)):
        raise Unclear("Before and after what date? Ask again with one.")
    is_a_day = bool(said.take("around")) and edge.time() == time()
    return Interval(None, edge - timedelta(days=is_a_day)).phrase


def before_and_after(said: Said) -> Parameters:
    """With no channel named, the query of all their means."""
    said.take("compare")
    said.add("every_channel")
    chosen = select(said)
    chosen.subjects = [one for one in chosen.subjects if all(own.kind != "counter" for own in said.channels_in([one]))]
    return fields_of(said, chosen) | {"measure": ["mean"], "during": [_before(said, chosen), *chosen.during]}


def _find_oscillation(said: Said) -> Parameters:
    """Of a loop, it is the error that oscillates, and not the recipe's own steps."""
    said.take("when episodes:one")
    chosen = select(said)
    if len(chosen.subjects) == 1 and (loop := said.names.loop(names_in(chosen.subjects[0]))):
        chosen.subjects = [call("-", *map(Name, loop))]
    return _one(said, chosen) | {"per": said.column("batch lot")}


def _compare_batches(said: Said) -> Parameters:
    """With no channel named: the process's, and then the laboratory's, which have fewer samples."""
    per, _ = said.column("batch lot", "a batch's id"), said.take("members compare")
    chosen, every = select(said, needs_subject=False), [Name(one.name) for one in said.scope.recordings.channels[:20]]
    chosen.subjects = chosen.subjects or [*sorted(every, key=lambda one: said.step_of([one]))]
    need(not (found := fields_of(said, chosen))["where"] and len(chosen.during) < 2)
    return found | {"during": "".join(chosen.during), "per": per, "phase": said.column("phase step")}


def _review_alarms(said: Said) -> Parameters:
    per, _ = said.column("tag source alarm point", "the alarms' tags"), said.take("count top members")
    chosen, cleared = select(said, needs_subject=False), said.state("cleared")
    chosen.conditions[:0] = filter(None, [said.state("raised")])
    need(len(chosen.during) < 2)
    found = {"per": per, "raised": fields_of(said, chosen)["where"], "during": "".join(chosen.during)}
    return found | {"cleared": cleared and written(settled(said, cleared))}


STUDIES: dict[str, Callable[[Said], Parameters]] = {
    "named_figure": _named_figure, "forecast": _forecast, "compare_to_baseline": _compare_to_baseline,
    "find_oscillation": _find_oscillation, "compare_batches": _compare_batches, "review_alarms": _review_alarms,
    "control_chart": lambda said: {"baseline": _baseline(said)} | _one(said, select(said)),
}  # fmt: skip
