"""One look at a condition, by the same query that `analyze` runs, over the end of the data."""

from dataclasses import dataclass, replace
from datetime import timedelta

from stepwell.language.times.instants import DAY, HOUR, SECOND, from_micros, show_time, to_micros
from stepwell.language.times.intervals import Interval
from stepwell.results.formatting import show_number
from stepwell.timeseries.alerts.conditions import FURTHEST_BACK, AlertCondition
from stepwell.timeseries.query.formulas import Name, call, written
from stepwell.timeseries.query.model import Query
from stepwell.timeseries.query.result import Episode
from stepwell.timeseries.query.run import episodes_in
from stepwell.timeseries.query.scope import Scope
from stepwell.timeseries.sources.channel import Channel
from stepwell.unattended.judging import LEAST_WAIT
from stepwell.unattended.watching import Excursion, Sighting

_LATE_SAMPLES = 10
"""However slow a channel is, so many of its samples may be late."""


@dataclass(frozen=True)
class DataEnd:
    """Where a channel's values end, in microseconds."""

    name: str
    newest: int
    until: int
    """The end of the newest sample's hold."""
    step: int = 0
    """0 if no next sample is due."""
    wait: int = 0
    absent: str = ""


def ends_of(condition: AlertCondition, scope: Scope, since: int | None = None) -> list[DataEnd]:
    """With no `since`, as for a new alert, a stray sample that is dated far ahead is passed over."""
    now = to_micros(scope.now)
    span = Interval.between(min(since or now, now - HOUR), now + DAY, scope.zone)
    return [_end_of(channel, scope, span, now + DAY if since is None else None) for channel in condition.channels]


def _end_of(channel: Channel, scope: Scope, span: Interval, horizon: int | None) -> DataEnd:
    series = scope.series(channel, span)
    if series.is_log or (series.holds and not (series.timing.regular and not series.change_only)):
        # A log is silent while nothing happens. An archive knows its last value to hold up to the present.
        last = series.extent[1] if channel.parts else series.until - 1
        gaps = _episodes(written(call("missing", Name(channel.name))), scope, last, last + 1) if channel.source else []
        return DataEnd(
            channel.name, last, series.until, absent=f"{channel.name} is invalid or disconnected." * bool(gaps)
        )
    last = min(series.extent[1] + 1, to_micros(scope.now) + DAY) if channel.source else series.extent[1] + 1
    newest = series.sample_before(min(horizon or last, last)) or series.sample_before(last)
    if newest is None:
        raise series.nothing_found("no values")
    spacing = series.timing.at(newest)
    return DataEnd(channel.name, newest, newest + max(spacing.step, 1), spacing.step, 2 * spacing.gap_limit)


def _episodes(where: str, scope: Scope, low: int, high: int) -> list[Episode]:
    during = Interval.between(low - low % SECOND, high + -high % SECOND, scope.zone).phrase
    return sorted(episodes_in(Query(where=where, during=[during]), scope).episodes, key=lambda one: one.start)


def sighting(condition: AlertCondition, scope: Scope, since: int, origin: int, opened: int | None = None) -> Sighting:
    """`opened` is the start of an episode that was going on at the last look."""
    ends = ends_of(condition, scope, since)
    due = [one for one in ends if one.step]
    slowest = min(due, key=lambda one: one.newest + one.wait) if due else max(ends, key=lambda one: one.newest)
    newest, high = min(one.newest for one in due or [slowest]), max(one.until for one in ends)
    since = max(origin, min(since, newest - min(_LATE_SAMPLES * max(one.step for one in ends), FURTHEST_BACK)))
    low = min(since, opened or since) if condition.needs.history else since

    def is_open(end: int) -> bool:
        return end >= high or any(abs(end - one.until) <= one.step // 20 for one in due)

    found = excursions(condition, scope, low - condition.lead_in, high) if low < high else []
    kept = [replace(one, is_open=is_open(to_micros(one.end))) for one in found if to_micros(one.end) > since]
    absent = next((one.absent for one in ends if one.absent), "")
    return Sighting(
        since=from_micros(since),
        excursions=kept,
        newest=from_micros(newest),
        slowest=slowest.name,
        longest_wait=timedelta(microseconds=slowest.wait) if due else None,
        absent="" if condition.is_about_gaps else absent,
        holds=not due and all(one.parts for one in condition.channels),
    )


def with_present_gap(seen: Sighting, scope: Scope) -> Sighting:
    """For a condition on gaps. A query ends with the data, so it does not see the gap that has not ended."""
    if not seen.longest_wait or scope.now <= seen.newest + max(seen.longest_wait, LEAST_WAIT):
        return replace(seen, longest_wait=None)
    start, last = seen.newest + seen.longest_wait / 3, show_time(seen.newest.astimezone(scope.zone))
    present = Excursion(start, scope.now.astimezone(start.tzinfo), True, f"after {seen.slowest}'s sample of {last}")
    return replace(seen, longest_wait=None, excursions=[*(one for one in seen.excursions if one.end <= start), present])


def excursions(condition: AlertCondition, scope: Scope, low: int, high: int) -> list[Excursion]:
    """Oldest first, and in UTC, in which times can be subtracted across a change of the clocks."""
    if condition.unusual is not None:
        from stepwell.timeseries.analysis.anomalies import anomalies  # it needs NumPy

        during = Interval.between(low - low % SECOND, high + -high % SECOND, scope.zone).phrase
        odd = sorted(anomalies(scope, condition.unusual, [during]).episodes or [], key=lambda one: one.start)
        found = [(one, f"{one.channels[0]} at {one.furthest}, and usually {one.usual}", one.score, "") for one in odd]
    else:
        is_set = len(condition.nodes) > 1
        found = [(one, *_extreme(one), one.of * is_set) for one in _episodes(condition.where, scope, low, high)]  # type: ignore[misc]
    return [
        Excursion(
            from_micros(to_micros(one.start)), from_micros(min(to_micros(one.end), high)), False, text, size, member
        )
        for one, text, size, member in found
        if to_micros(one.start) < high
    ]


def _extreme(episode: Episode) -> tuple[str, float | None]:
    if episode.peak is None:
        return "", None
    text = f"{'lowest' if episode.is_low else 'highest'} {show_number(episode.peak, episode.unit)}"
    return text, -episode.peak if episode.is_low else episode.peak
