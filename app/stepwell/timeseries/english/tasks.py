"""What a request wants done: a figure, a plot, a file, or one of the jobs, each with its parameters."""

import re
from collections.abc import Callable
from itertools import pairwise

from stepwell.errors import Unclear
from stepwell.timeseries.english.comparing import compared
from stepwell.timeseries.english.follow_ups import select
from stepwell.timeseries.english.glosses import drop_names, state_limits
from stepwell.timeseries.english.measuring import query_of
from stepwell.timeseries.english.nodes import IT
from stepwell.timeseries.english.said import COUNTING, HEADS, Role, Said, need
from stepwell.timeseries.english.settling import over_periods
from stepwell.timeseries.english.studies import STUDIES, Parameters, before_and_after, fields_of
from stepwell.timeseries.naming.channels import names_in
from stepwell.timeseries.query.formulas import Name, call, written
from stepwell.timeseries.query.model import Query

_PAST = re.compile(r"was|were|did|went|got|fell|rose|had|(?!chang)\w{3,}[^e]ed")
_TABLE = re.compile(r"\.(csv|xlsx)$", re.IGNORECASE)
_FILES, _AFRESH = ("export", "xlsx"), ("report", "energy_report", "audit_data", "add_alert")


class SeveralRequests(Exception):
    """The text holds more than one request, and the planner has to split it."""


def task_of(said: Said) -> tuple[str, Parameters]:
    """The capability's name, and its parameters."""
    if not said.has("Condition Test") and said.take("lost"):  # "data lost" is missing, but not "time lost to jams"
        said.add("Test", call("missing", IT))
    said.take("lost", when=said.has(COUNTING))
    drop_names(said)
    state_limits(said)
    is_past = any(_PAST.fullmatch(one.word) for one in said.tagged.pieces)  # "tell me when it was" only asks
    orders = [one for one in said.tagged.tags if one[2:4] == ("task", "add_alert")] or said.all("destination")
    is_an_order = bool(orders) and not is_past
    need(said.has("task:add_alert") == is_an_order)
    if not is_an_order:
        _refuse_several(said)
    file, shapes = said.one("file") or "", set(said.take("shape"))
    task = "add_alert" if said.take("task:add_alert") else said.one("task")
    task = task or ("named_figure" if said.has("figure") or (said.has("money") and not said.has("rate")) else "")
    task = task or "forecast" * said.has("future")
    task = "report" if task == "show_status" and said.has("Times") and not said.has("Subjects") else task
    is_of_a_stop = task == "what_changed" and said.has("Test Condition") and not said.has("Subjects duration")
    if is_of_a_stop and (why := said.column("reason")):  # the recording itself says why
        task, said.parts = "", [*said.parts, Role("each", why, 0, 0), Role("duration", "any", 0, 0)]
    if task in _AFRESH and not said.points_back:
        said.go_on_from(None)
    is_again = not (task or shapes or file) and said.earlier.task in STUDIES and said.is_only("Subjects Times")
    is_again &= bool(said.goes_on) or len(said.parts) == 1
    task, shapes = (task, shapes) if task or shapes else _implied(said, file)
    if is_again:  # the same study, of another channel or time
        chosen, task = select(said, needs_subject=False), said.earlier.task
        found = {**said.earlier.parameters, "during": "".join(chosen.during)}
        need("baseline" not in found or chosen.during == said.before.during)  # it may depend on the range
        need(len(chosen.during) < 2 and (isinstance(found.get("of"), str) or not chosen.names_subject))
        found |= {"of": "".join(fields_of(said, chosen)["of"])} if chosen.names_subject else {}
    elif said.has("around") and not (said.has("Subjects baseline") or said.last.subjects):
        task, found = "analyze", before_and_after(said)
    elif task:
        need(shapes <= {"line"} or task == "energy_report")
        found = (STUDIES | _JOBS)[task](said)
    else:
        task, found = _shown(said, shapes, file) if shapes else ("analyze", compared(said).given())
    return task, {name: value for name, value in (found | {"file": file}).items() if value or name == "level"}


def _refuse_several(said: Said) -> None:
    """ "Plot it and export it", "plot the flow and give me its mean", "plot it if the mean is above 500"."""
    families = {one.value if one.role == "task" else one.value in _FILES for one in said.all("shape task")}
    is_a_picture = any(said.words(one).startswith("save") for one in said.all("shape")) and not said.has("shape:xlsx")
    is_a_picture &= len(said.all("shape:export")) < 2 and not _TABLE.search(said.peek("file") or "")
    is_joined = said.is_led_by("and", "shape task") or bool(said.points_back)
    is_several = len(families - {is_a_picture or None}) > 1 and is_joined
    if said.has("shape") and said.has(heads := "Measures count duration share share_of"):
        later = max(said.all("shape")[0], said.all(heads)[0], key=lambda one: one.start)
        is_several |= any(one.follows("if") for one in said.parts)
        is_several |= later.follows("and") and not said.has("periodic per each")
    if is_several:
        raise SeveralRequests


def _implied(said: Said, file: str) -> tuple[str, set[str]]:
    """ "Power vs wind" is a scatter plot, "show the flow" a plot, and "and in June?" does the last thing again."""
    roles, last = {one.role for one in said.parts} - {"Times", "within"}, said.earlier.task
    is_shown = roles == {"Subjects"} and {"show", "display"} & {*said.opening} and not said.is_led_by("at", "Times")
    if file or is_shown or ("against" in roles and not said.has(HEADS)):
        return "", {"export" if _TABLE.search(file) else "line"}
    if roles == {"Subjects"} and said.names.by_catalog and "find" in said.opening and not said.has("Times"):
        return "list_channels", set()
    is_new = said.has("Times") and ((said.has("Subjects") and not said.goes_on) or last == "show_status")
    if is_new or said.has(f"{HEADS} {COUNTING} periodic when compare versus"):
        return "", set()
    is_repeated = last in _JOBS and roles <= {"Subjects", "nth"}
    return last * is_repeated, {"plot": {"line"}, "export": {"export"}}.get(last, set())


def _shown(said: Said, shapes: set[str], file: str) -> tuple[str, Parameters]:
    """A plot or an export. One that names its channel keeps only the last range."""
    is_a_plot = not shapes.issubset(_FILES) and not _TABLE.search(file)
    need(len(kinds := shapes - {"line", "export"}) < 2)
    if x := said.one("against"):
        said.parts = [one._replace(value=(*one.value, x)) if one.role == "Subjects" else one for one in said.parts]
        kinds = kinds or {"scatter"}
    if said.has("Subjects") and not said.goes_on and said.earlier.query:
        said.go_on_from(Query(of=said.before.of, during=said.before.during))
    for states in said.take("Subjects", when=kinds == {"pareto"} and not said.has("members each")):
        said.add("members", states[0])
    wants_samples, _ = said.take("samples:any", when=not said.has("count top number")), said.take("limit")
    said.add("shown")
    found = compared(said).given()
    found = {name: value for name, value in found.items() if name in ("of", "where", "during") or not wants_samples}
    return "plot" if is_a_plot else "export", found | {"kind" if is_a_plot else "format": "".join(kinds)}


def _on_channels(said: Said) -> Parameters:
    said.take("samples every_channel count when")
    chosen = select(said, needs_subject=False)
    need(not (chosen.names_condition or chosen.calendar))  # "spikes above 100" are episodes
    return fields_of(said, chosen) | {"where": ""}


def _report(said: Said) -> Parameters:
    words = {one.word for one, other in pairwise(said.tagged.pieces) if other.word == "report"}
    kinds = words & {"morning", "shift", "daily", "night", "weekly", "monthly"}
    return _on_channels(said) | {"title": kinds and f"{min(kinds).capitalize()} report"}


def _energy_report(said: Said) -> Parameters:
    said.take("periodic per each compare")  # it has all of these
    return {"unit": said.one("unit")} | _on_channels(said)


def _what_changed(said: Said) -> Parameters:
    """ "Why did the flow drop on 17 June?" All channels are looked at, and the answer starts with the named one."""
    named, _ = names_in(*said.peek("Subjects") or ()), said.take("move Test Condition comparative adjective episodes")
    need(not said.has("Measures which"))
    found = [] if said.has("Times nth") else list(said.earlier.found[:1])
    if len(found := found or select(said, needs_subject=False).during) != 1:
        raise Unclear("Around what time? Ask again with one, such as “around 14:00 on 17 June”.")
    said.take("Subjects within")
    return {"at": found[0], "about": min(named) if len(named) == 1 else ""}


def _list_channels(said: Said) -> Parameters:
    named = [said.tagged.words(one.start, one.end).strip("`") for one in said.take_parts("Subjects members within")]
    said.take("every_channel count")
    return {"like": " and ".join(named)}


def _add_alert(said: Said) -> Parameters:
    """ "Tell me when the flow drops below 160". Its condition is that of the same words' episodes."""
    length, given = said.one("Lasting"), dict(said.take("given"))
    need(given.keys() <= {"deadband"} and (not length or length[0][0] == ">"))
    found = {name: one.value for name, one in given.items()} | {"pending": length and written(length[1])}
    found["notify"] = said.take("destination")
    found["run"] = said.one("task:what_changed")
    if said.take("task:list_anomalies"):
        return found | {"where": f"unusual({', '.join(map(written, map(Name, _on_channels(said)['of'])))})"}
    if not said.has("Subjects Condition") and said.peek("Test") == call("missing", IT):
        return found | {"where": said.take("Test") and "the data stops"}
    period = said.one("periodic")
    measure = period and said.one("Measures")
    said.take("unbroken episodes when")
    said.add("often")
    query = query_of(said)
    need(query.where and not (query.during or query.per) and bool(period) == bool(measure))
    test = said.names.in_formula(said.scope.read(query.where or ""))
    test = over_periods(said, test, period, measure[0], [], must=True) if period else test
    return found | {"where": written(test)}


_JOBS: dict[str, Callable[[Said], Parameters]] = {
    "report": _report, "energy_report": _energy_report, "audit_data": _on_channels, "list_anomalies": _on_channels,
    "what_changed": _what_changed, "list_channels": _list_channels, "add_alert": _add_alert,
    "find_related": lambda said: fields_of(said, select(said)),
    "show_status": lambda said: {"of": sorted(names_in(*sum(said.take("Subjects"), ())))},
    "write_report": lambda said: {}, "suggest_requests": lambda said: {},
}  # fmt: skip
