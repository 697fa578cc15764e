"""One look at a condition, by the same query that `analyze` runs, over the end of the data."""

from dataclasses import dataclass, replace
from datetime import UTC, timedelta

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
from stepwell.unattended.watching import Excursion, Sampling, Sighting

_LEAST_WAIT = 60 * SECOND
"""Many loggers write in bursts, so no shorter silence is taken for no data."""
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
    while newest > to_micros(scope.now) + _LEAST_WAIT and (before := series.sample_before(newest)):
        if newest - before <= series.timing.at(before).gap_limit:
            break
        newest = before  # a lone sample that is dated ahead would hide each one that comes after it
    spacing = series.timing.at(newest)
    return DataEnd(
        channel.name, newest, newest + max(spacing.step, 1), spacing.step, max(2 * spacing.gap_limit, _LEAST_WAIT)
    )


def _episodes(where: str, scope: Scope, low: int, high: int) -> list[Episode]:
    during = Interval.covering(low, high, scope.zone).phrase
    return sorted(episodes_in(Query(where=where, during=[during]), scope).episodes, key=lambda one: one.start)


def sighting(condition: AlertCondition, scope: Scope, since: int, origin: int, opened: int | None = None) -> Sighting:
    """`opened` is the start of an episode that was going on at the last look."""
    ends = ends_of(condition, scope, since)
    if condition.unusual == []:  # nobody named the channels, so none is awaited that had ended before the alert began
        ends = [one for one in ends if not one.step or one.newest + one.wait >= origin] or ends
    due = [one for one in ends if one.step]
    newest = min(one.newest for one in due) if due else max(one.newest for one in ends)
    high = max(one.until for one in ends)
    if condition.is_about_gaps and due:  # a channel is not missing just because another's last sample holds longer
        high = min(one.until for one in due)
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
        sampled=[
            Sampling(one.name, from_micros(one.newest), from_micros(one.until), timedelta(microseconds=one.wait))
            for one in due
        ],
        absent="" if condition.is_about_gaps else absent,
        holds=not due and all(one.parts for one in condition.channels),
    )


def with_present_gap(seen: Sighting, scope: Scope) -> Sighting:
    """For a condition on gaps. A query ends with the data, so it does not see the gap that has not ended."""
    now, excursions = scope.now.astimezone(UTC), seen.excursions
    if overdue := [one for one in seen.sampled if now > one.newest + one.longest_wait]:
        first = min(overdue, key=lambda one: one.newest)
        last = show_time(first.newest.astimezone(scope.zone))
        present = Excursion(first.until, now, True, f"after the sample of {first.channel} at {last}")
        excursions = [*(one for one in excursions if one.end <= first.newest), present]
    return replace(seen, sampled=(), excursions=excursions)


def excursions(condition: AlertCondition, scope: Scope, low: int, high: int) -> list[Excursion]:
    """Oldest first, and in UTC, in which times can be subtracted across a change of the clocks."""
    if condition.unusual is not None:
        from stepwell.timeseries.analysis.anomalies import anomalies  # it needs NumPy

        during = Interval.covering(low, high, scope.zone).phrase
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
