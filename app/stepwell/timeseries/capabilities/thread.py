"""What a thread has that bears on a request about recordings: its last query, its definitions, its data."""

from contextlib import suppress
from typing import Any

from pydantic import ValidationError

from stepwell.context.context_manager import ContextManager
from stepwell.context.plain import from_plain
from stepwell.context.records import TurnRecord, recent_turns
from stepwell.settings import Settings
from stepwell.timeseries.analysis.limits import beyond_limits
from stepwell.timeseries.english.said import CUT_OFF
from stepwell.timeseries.english.studies import STUDIES
from stepwell.timeseries.query.earlier import Earlier
from stepwell.timeseries.query.model import Query
from stepwell.timeseries.query.result import QueryResult, singled_out
from stepwell.timeseries.query.scope import Scope
from stepwell.timeseries.sources.archives.progress import FetchProgress
from stepwell.timeseries.sources.archives.series import Fetches
from stepwell.timeseries.sources.channel_file import Limits
from stepwell.timeseries.sources.recordings import open_recordings

QUERIES = ("analyze", "plot", "export")
JOBS: tuple[str, ...] = ("report", "energy_report", "audit_data", "what_changed", "find_related", "list_anomalies")
JOBS += ("show_status", *STUDIES)
_LOOKED_BACK = 12


def scope_of(settings: Settings, context: ContextManager, progress: FetchProgress | None = None) -> Scope:
    """With the limits and the conditions that the thread's notes define. A later note wins."""
    recordings, conditions, limits = (
        open_recordings(settings.data, settings.project),
        dict[str, str](),
        dict[str, Limits](),
    )
    for note in context.get_raw_data().get("NOTE", {}).values():
        if note.get("name") and note.get("where"):
            conditions[note["name"]] = note["where"]
        if name := note.get("channel"):
            given = {side: note[side] for side in ("low", "high") if note.get(side) is not None}
            known = Scope(recordings, settings.tz, limits=limits).limits_of(name)
            is_in_order = given.get("low", known.low) <= given.get("high", known.high)
            limits[name] = known.model_copy(update=given) if is_in_order else Limits(**given)
    scope = Scope(recordings, settings.tz, conditions, limits, Fetches(progress))
    for channel in (one for one in recordings.measurable if one.name in limits) if limits else ():
        conditions.setdefault(f"{channel.name}_limit", beyond_limits(scope, channel) or "")
    return scope


def earlier_in(context: ContextManager, previous: Query | None = None) -> Earlier:
    """`previous` is the last query that ran, which an earlier part of the same request may have made."""
    turns = recent_turns(context.get_raw_data(), _LOOKED_BACK)[::-1]
    runs = [(turn, step) for turn in turns for step in _runs(turn)]
    # Only a request that was taken for one about the data may have been meant to change the last query.
    asked = [one.question for one in turns[:1] if one.question and not _runs(one)]
    lost = any(one.kind == "parse" and not (runs and CUT_OFF in one.text) for one in asked)  # that is said once
    if not runs:
        return Earlier(previous, unanswered=lost and not previous)
    name, key = runs[0][1]["capability"], runs[0][1]["context_key"]
    if name == "read_live":  # "and its mean yesterday?"
        readings = context.get_raw_data().get("LIVE_READINGS", {}).get(key, {}).get("readings", [])
        channels = [reading["channel"] for reading in readings]
        return Earlier((previous or Query()).as_query(of=channels), name, unanswered=lost)
    queries = [_query_of(*run) for run in runs[:4]]
    if previous and name not in JOBS and previous not in queries:
        return Earlier(previous)
    last, before = queries[0], queries[:2][-1]
    own = next((step["context_key"] for _, step in runs if step["capability"] != "plot"), key)
    found = _found(context, own)  # "plot the first one" leaves the others to be asked for
    found = found if own == key or (last and last.during and {*last.during} <= {*found}) else ()
    return Earlier(last, name, found, before, lost, runs[0][0].request, from_plain(runs[0][1].get("parameters", {})))


def _runs(turn: TurnRecord) -> list[dict[str, Any]]:
    """The last first. A query that failed counts, so that "and in June?" can put a range with no data right."""
    ran = {
        one.context_key
        for one in turn.results
        if one.status == "done" or (one.status == "failed" and one.capability in QUERIES)
    }
    names = (*QUERIES, *JOBS, "read_live")
    return [step for step in reversed(turn.steps) if step["context_key"] in ran and step["capability"] in names]


def _query_of(turn: TurnRecord, step: dict[str, Any]) -> Query | None:
    bound = next((result.bound for result in turn.results if result.context_key == step["context_key"]), {})
    given = from_plain(step.get("parameters", {})) | bound
    fields = ("of", "during") if step["capability"] in STUDIES else Query.model_fields
    with suppress(ValidationError):
        return Query(**{name: value for name, value in given.items() if name in fields}).as_query()
    return None


def _found(context: ContextManager, key: str) -> tuple[str, ...]:
    store = context.get_raw_data()
    if key in store.get("QUERY_RESULT", ()) and isinstance(
        result := context.get_context("QUERY_RESULT", key), QueryResult
    ):
        return singled_out(result)
    return tuple(store.get("JOB_RESULT", {}).get(key, {}).get("found", ()))
