"""Requests in plain words: the parameters of any capability about recordings, and examples of what to ask."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from stepwell.errors import CapabilityError
from stepwell.language.times.instants import from_micros
from stepwell.language.times.points import MONTHS
from stepwell.language.words import terms
from stepwell.timeseries.naming.channels import names_of
from stepwell.timeseries.problems import RecordingError
from stepwell.timeseries.query.formulas import Name, walk
from stepwell.timeseries.query.model import Query
from stepwell.timeseries.query.run import answer
from stepwell.timeseries.query.scope import Scope
from stepwell.timeseries.query.wording import Wording, kinds_of
from stepwell.timeseries.sources.files.doubts import unasked

_OPENINGS = {
    "line": "Plot", "xlsx": "Export to Excel", "csv": "Export", "scatter": "Scatter plot of", "overlay": "Overlay",
    "histogram": "Histogram of", "pareto": "Pareto chart of", "report": "Report on", "audit_data": "Audit",
    "find_related": "What goes with", "list_anomalies": "Anomalies in", "show_status": "Status of", "named_figure": "",
    "compare_to_baseline": "Change in", "find_oscillation": "Oscillation of",
}  # fmt: skip
_LINKS = {"at": "around", "level": "reaching", "baseline": "against a baseline of", "file": "as", "inputs": "with"}


def in_words(task: str, parameters: dict[str, Any], scope: Scope) -> str:
    query = Query(**{name: value for name, value in parameters.items() if name in Query.model_fields})
    said = wording_of(query, scope).sentence(query).lstrip(", ")
    if task == "analyze":
        return said
    if task == "add_alert":
        lasting = f" for {parameters['pending']}" if parameters.get("pending") else ""
        return f"Tell me when {wording_of(query, scope).clause(query.where or '')}{lasting}"
    opening = _OPENINGS.get(
        parameters.get("kind") or parameters.get("format") or task, task.replace("_", " ").capitalize()
    )
    opening = (
        opening
        if query.of or query.where
        else opening.removesuffix(" of").removesuffix(" in").removesuffix(" on") + ","
    )
    others = [
        f"{link} {', '.join(own) if isinstance(own, list) else own}"
        for name, link in _LINKS.items()
        if (own := parameters.get(name))
    ]
    said = said[:1].lower() + said[1:] if query.measure else said
    return (
        " ".join([parameters.get("name", "").replace("_", " "), opening, said, *others])
        .replace(" ,", ",")
        .replace(",  ", " ")
        .strip(" ,")
    )


def wording_of(query: Query, scope: Scope) -> Wording:
    names: list[str] = []
    for text in filter(None, [*query.of, query.where]):
        with suppress(CapabilityError):  # the step that runs it says what is wrong
            names += [one.text for one in walk(scope.read(text)) if isinstance(one, Name)]
    channels = list(filter(None, map(scope.recordings.by_name.get, names)))
    return Wording({one.name: one.unit for one in channels}, kinds=kinds_of(channels, scope.shifts))


def suggestions(scope: Scope, like: str = "") -> list[str]:
    """Requests that work on these recordings. Those that share the most words with `like` are first."""
    found, words = list[str](), set(terms(like))
    with suppress(CapabilityError), unasked():  # the first request shows why
        found += _requests(scope)
    return sorted(found, key=lambda one: -len(words.intersection(terms(one))))


def _spoken(name: str) -> str:
    return Wording().value(Name(name))


def _requests(scope: Scope) -> Iterator[str]:
    yield "What data do you have?"
    names = names_of(scope.recordings)
    plain = [one for one in scope.recordings.channels[:50] if not one.kind]
    if not plain:
        return
    first, *others = sorted(plain, key=lambda one: not one.limits.levels)
    name, series = _spoken(first.name), scope.series(first)
    with suppress(RecordingError):  # the first example shows why
        last = from_micros(series.extent[1], scope.zone)
        month = f"{MONTHS[last.month - 1]} {last.year}"
        high, peak = answer(Query(of=[first.name], measure=["p95", "max_time"], during=[month]), scope).rows
        yield f"What was the mean of {name} in {month}?"
        yield f"Plot the {'monthly' if series.is_daily else 'daily'} maximum of {name}"
        yield f"How many times was {name} above {float(f'{high.value or 0:.3g}'):g} in {month}?"
        yield f"Report for {month}" if series.is_daily else f"Report for {last.day} {month}"
        if peak.time:
            yield f"What changed around {peak.time:%H:%M} on {peak.time.day} {month}?"
        yield f"Was there anything unusual in {name} in {month}?"
        if any(one.unit.endswith("W") and names.total_of(one.name) == "integral" for one in plain):
            yield f"Energy report for {month}"
        yield "Audit the data"
        for other in [one for one in others if one.recording == first.recording][:1]:
            yield f"What goes with {name}?"
            yield f"Plot {name} vs {_spoken(other.name)}"
