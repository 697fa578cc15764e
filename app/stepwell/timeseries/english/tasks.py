"""What a request wants done: a figure, a plot, a file, or one of the jobs, each with its parameters."""

from collections.abc import Callable
from dataclasses import replace

from stepwell.errors import Unclear
from stepwell.timeseries.english.comparing import compared
from stepwell.timeseries.english.follow_ups import select
from stepwell.timeseries.english.measuring import query_of
from stepwell.timeseries.english.nodes import IT
from stepwell.timeseries.english.said import COUNTING, HEADS, Said, need
from stepwell.timeseries.english.settling import over_periods
from stepwell.timeseries.english.studies import STUDIES, Parameters, before_and_after, fields_of
from stepwell.timeseries.query.formulas import Name, call, written
from stepwell.timeseries.query.model import Query

_FILES, _AFRESH = ("export", "xlsx"), ("report", "energy_report", "audit_data", "add_alert")


class SeveralRequests(Exception):
    """The text holds more than one request, and the planner has to split it."""


def task_of(said: Said) -> tuple[str, Parameters]:
    """The capability's name, and its parameters."""
    is_past = said.says(r"was|were|did|went|got|fell|rose|had|(?!chang)\w{3,}[^e]ed")  # "tell me when it was" only asks
    orders = [one for one in said.tagged.tags if one[2:4] == ("task", "add_alert")] or said.all("destination")
    is_an_order = bool(orders) and not is_past
    need(said.has("task:add_alert") == is_an_order)
    if not is_an_order:
        _refuse_several(said)
    file, shapes = said.one("file") or "", set(said.take("shape"))
    task = "add_alert" if said.take("task:add_alert") else said.one("task")
    task = task or ("named_figure" if said.has("figure") or (said.has("money") and not said.has("price")) else "")
    task = task or "forecast" * said.has("future")
    if task in _AFRESH and not (said.points_back or said.says("it|that")):
        said.earlier = replace(said.earlier, query=None)
    task, shapes = (task, shapes) if task or shapes else _implied(said, file)
    if task == "compare_to_baseline" and not (
        said.has("Subjects baseline") or said.last.subjects or said.says(r"sav\w+")
    ):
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
    only_saves = said.says(r"saved?|\w+\.png") and not said.says("csv|xlsx")
    is_several = len(families - {only_saves or None}) > 1 and said.says("and|then")
    links = "if|unless" + "|and|then" * (not said.has("periodic per each"))
    for order in said.all("shape"):
        for head in said.all("Measures count duration share share_of"):
            first, second = sorted((order, head), key=lambda one: one.start)
            is_several |= said.says(links, first.end, second.start) or said.says("if", 0, first.start)
    if is_several:
        raise SeveralRequests


def _implied(said: Said, file: str) -> tuple[str, set[str]]:
    """ "Power vs wind" is a scatter plot, "show the flow" a plot, and "and in June?" does the last thing again."""
    roles, last = {one.role for one in said.parts} - {"Times", "within"}, said.earlier.task
    is_shown = roles == {"Subjects"} and said.says("show|display", 0, 3) and not said.says(r"at \d+:\d\d")
    if file or is_shown or ("against" in roles and not said.has(HEADS)):
        return "", {"export" if file.lower().endswith((".csv", ".xlsx")) else "line"}
    if roles == {"Subjects"} and said.names.by_catalog and said.says("find", 0, 1) and not said.has("Times"):
        return "list_channels", set()
    is_new = said.has("Subjects") and said.has("Times") and not said.goes_on
    if is_new or said.has(f"{HEADS} {COUNTING} periodic when compare versus"):
        return "", set()
    return last * (last in _JOBS), {"plot": {"line"}, "export": {"export"}}.get(last, set())


def _shown(said: Said, shapes: set[str], file: str) -> tuple[str, Parameters]:
    """A plot or an export. One that names its channel keeps only the last range."""
    is_a_plot = not shapes.issubset(_FILES) and not file.lower().endswith((".csv", ".xlsx"))
    need(len(kinds := shapes - {"line", "export"}) < 2)
    if x := said.one("against"):
        said.parts = [one._replace(value=(*one.value, x)) if one.role == "Subjects" else one for one in said.parts]
        kinds = kinds or {"scatter"}
    if said.has("Subjects") and not said.goes_on and said.earlier.query:
        said.earlier = replace(said.earlier, query=Query(of=said.before.of, during=said.before.during))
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
    kinds = [
        kind for kind in ("morning", "shift", "daily", "night", "weekly", "monthly") if said.says(f"{kind} report")
    ]
    return _on_channels(said) | {"title": kinds and f"{kinds[0].capitalize()} report"}


def _energy_report(said: Said) -> Parameters:
    said.take("periodic per each compare")  # it has all of these
    return {"unit": said.one("unit")} | _on_channels(said)


def _what_changed(said: Said) -> Parameters:
    """ "Why did the flow drop on 17 June?" All channels are looked at, so the one that is named only gives the year."""
    said.take("move Test Condition comparative adjective")
    found = [] if said.has("Times nth") else list(said.earlier.found[:1])
    if len(found := found or select(said, needs_subject=False).during) != 1:
        raise Unclear("Around what time? Ask again with one, such as “around 14:00 on 17 June”.")
    said.take("Subjects within")
    return {"at": found[0]}


def _list_channels(said: Said) -> Parameters:
    named = [said.tagged.words(one.start, one.end).strip("`") for one in said.take_parts("Subjects members within")]
    said.take("every_channel count")
    return {"like": " and ".join(named)}


def _add_alert(said: Said) -> Parameters:
    """ "Tell me when the flow drops below 160". Its condition is that of the same words' episodes."""
    length, given = said.one("Lasting"), dict(said.take("given"))
    need(given.keys() <= {"deadband"} and (not length or length[0][0] == ">"))
    found = {name: one.value for name, one in given.items()} | {"pending": length and written(length[1])}
    found["notify"] = said.take("destination") or ["me"] * said.says("e-?mail|text|message")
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
    return found | {
        "where": written(over_periods(said, test, period, measure[0], False, must=True) if period else test)
    }


_JOBS: dict[str, Callable[[Said], Parameters]] = {
    "report": _report, "energy_report": _energy_report, "audit_data": _on_channels, "list_anomalies": _on_channels,
    "what_changed": _what_changed, "list_channels": _list_channels, "add_alert": _add_alert,
    "find_related": lambda said: fields_of(said, select(said)),
    "show_status": lambda said: (said.has("Subjects") and {"of": _on_channels(said)["of"]}) or {},
    "write_report": lambda said: {}, "suggest_requests": lambda said: {},
}  # fmt: skip
