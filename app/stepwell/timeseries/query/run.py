"""Runs a query: one statement for each range and each set of formulas that share their clocks."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from datetime import tzinfo
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from stepwell.settings import find_project, load_settings
from stepwell.timeseries.problems import QueryError, RecordingError
from stepwell.timeseries.query.asked import Asked, asked_in
from stepwell.timeseries.query.doubted import other_readings
from stepwell.timeseries.query.groups import MOST_GROUPS
from stepwell.timeseries.query.measures import WEIGHTED
from stepwell.timeseries.query.model import Query, rank_of
from stepwell.timeseries.query.over_groups import finished
from stepwell.timeseries.query.result import QueryResult
from stepwell.timeseries.query.scope import Scope
from stepwell.timeseries.query.selection import Prepared, is_condition, signals_in
from stepwell.timeseries.query.statements import Statements
from stepwell.timeseries.query.wording import kinds_of
from stepwell.timeseries.sources.channel import Channel
from stepwell.timeseries.sources.files.doubts import AmbiguousFile, ask
from stepwell.timeseries.sources.on_change import doubt_about
from stepwell.timeseries.sources.recordings import Recordings, open_recordings


def run_query(
    query: Query | Mapping[str, Any], data: str | Path | Recordings, *, tz: str | tzinfo | None = None
) -> QueryResult:
    """The answer to a query about a file or a folder. `tz` is STEPWELL_TZ unless it is given.

    Raises QueryError for a query that makes no sense, and RecordingError where there is no data for it.
    """
    recordings = data if isinstance(data, Recordings) else open_recordings(Path(data))
    zone = ZoneInfo(tz) if isinstance(tz, str) else tz or load_settings(find_project()).tz
    return answer(query if isinstance(query, Query) else Query(**query), Scope(recordings, zone))


def answer(query: Query, scope: Scope, *, most_listed: int | None = MOST_GROUPS) -> QueryResult:
    """Of its samples or episodes, those beyond `most_listed` are only counted, in `left_out`.

    Raises AmbiguousFile if the answer depends on a channel's kind or on how it is logged, and that is not known.
    """
    query = query.as_query()
    if query.measure == ["samples"] and query.then and not query.top and query.then != "share":
        query = query.as_query(measure=[query.then], then=None, per=None)  # which needs no list
    prepared, most_listed = Prepared(query, scope), None if query.then else most_listed
    if not (others := other_readings(prepared)):
        return _as_logged(prepared, most_listed)

    def outcome(channels: list[Channel]) -> QueryResult | QueryError:
        try:
            return _as_logged(Prepared(query, scope.reading(channels)), most_listed)
        except QueryError as error:
            return error

    def matters(channels: list[Channel]) -> bool:
        other = outcome(channels)
        if isinstance(result, QueryError) or isinstance(other, QueryError):
            return isinstance(result, QueryError) != isinstance(other, QueryError)
        return _differ(result, other, of_means=True, of_samples=True)

    result = outcome([])
    if matters([channel for channel, _ in others]):
        channel, doubt = next((one for one in others[:-1] if matters([one[0]])), others[-1])
        ask(channel.parts[0].table.subject, doubt)
    if isinstance(result, QueryError):
        raise result
    return result


def _as_logged(prepared: Prepared, most_listed: int | None) -> QueryResult:
    query, scope = prepared.query, prepared.scope
    doubted = [one for one in map(scope.series, prepared.channels) if one.change_evidence in ("likely", "possible")]
    if not doubted:
        return _answered(prepared, most_listed)
    on_change = scope.reading(replace(one.channel, change_only=True) for one in doubted)
    held = _answered(Prepared(query, on_change), most_listed)
    # Where the rows are probably samples, their mean stands, with a note.
    is_weighted = bool(query.weight) or any(one.change_evidence == "likely" for one in doubted)
    try:
        result = _answered(prepared, most_listed)
    except AmbiguousFile:
        raise
    except RecordingError:
        result = None
    name, subject = doubted[0].channel.name, doubted[0].channel.parts[0].table.subject
    if not result or _differ(result, held, of_means=is_weighted):
        ask(subject, doubt_about(name))
    elif _differ(result, held, of_means=True):
        hint = subject.hint("change_only = true")
        result.notes.append(f"{name} was taken to be sampled. Is it logged only when it changes? {hint}")
    return result or held


def episodes_in(query: Query, scope: Scope) -> QueryResult:
    """The result that lists all those of a query's condition, whatever it measures."""
    episodes = query.as_query(measure=["episodes"], per=None, then=None, compare=None, unit=None, against=None)
    return answer(episodes, scope, most_listed=None)


def _differ(one: QueryResult, other: QueryResult, *, of_means: bool, of_samples: bool = False) -> bool:
    """By more than 1%."""
    ours, theirs = (
        {
            (row.of, row.measure, row.range, row.group): row.value
            for row in result.rows
            if of_samples or row.measure != "samples"
        }
        for result in (one, other)
    )
    return any(
        not math.isclose(ours.get(key) or 0, theirs.get(key) or 0, rel_tol=0.01)
        for key in ours | theirs
        if of_means or not (key[1] in WEIGHTED or rank_of(key[1]) is not None)
    )


def _joined(prepared: Prepared, asked: list[Asked]) -> tuple[Prepared, list[Asked]]:
    own, change = prepared.joined_for([node for one in asked for node in one.nodes])
    return own, [replace(one, nodes=tuple(map(change, one.nodes))) for one in asked]


def _answered(prepared: Prepared, most_listed: int | None) -> QueryResult:
    query, scope = prepared.query, prepared.scope
    result = QueryResult(query=query, ranges=[one.label for one in prepared.ranges], zone=str(scope.zone))
    result.units = {one.name: one.unit for one in prepared.channels if one.unit}
    result.kinds = kinds_of(prepared.channels, [one for one in scope.shifts if one in f"{query.of}{query.where}"])
    asked, together = asked_in(prepared), defaultdict[object, list[Asked]](list)
    for one in asked:
        clocks = {(scope.series(scope.recordings.by_name[s.text]).clock, s.delay) for s in signals_in(one.nodes)}
        # Each condition has episodes of its own, and each formula samples of its own.
        is_apart = prepared.period == "episode" and any(map(is_condition, one.nodes))
        together[frozenset(clocks), one.nodes if is_apart else ()].append(one)
    for interval in prepared.ranges:
        runs = [Statements(*_joined(prepared, group), interval, result, most_listed) for group in together.values()]
        found = {(one.label, one.measure): rows for run in runs for one, rows in run.rows().items()}
        result.rows += [row for one in asked for row in found[one.label, one.measure]]
        counts = {name: pair for run in runs for name, pair in run.counts.items()}
        for name, (samples, missing) in counts.items():
            result.samples[name] = result.samples.get(name, 0) + samples
            result.missing[name] = result.missing.get(name, 0) + missing
    every = [scope.series(channel, interval) for interval in prepared.ranges for channel in prepared.channels]
    result.in_days = all(series.is_daily for series in every)
    result.files = list(dict.fromkeys(file for series in every for file in series.files))
    result.assumed |= prepared.taken
    result.notes += prepared.notes
    result.notes += [
        f"{one.name} rises like a meter, so its total is its increase, across resets"
        + prepared.scope.recordings.advice('. To add up its samples, set `kind = ""` for it in channels.toml')
        for one in prepared.channels
        if one.kind == "counter" and one.parts and "sum" in query.measure and not one.is_kind_stated
    ]
    result.notes = list(dict.fromkeys([*result.notes, *(note for series in every for note in series.notes())]))
    return finished(result, prepared)
