"""How things stand: the latest values against their limits, recent excursions, and whether the data is fresh."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from stepwell.language.times.instants import from_micros, show_time
from stepwell.language.times.intervals import Interval
from stepwell.results.figures import Figure, Level, Table
from stepwell.results.formatting import plural, show_duration, show_number
from stepwell.results.result import Finding, Result
from stepwell.timeseries.analysis.limits import beyond_limits, chosen_channels
from stepwell.timeseries.problems import RecordingError
from stepwell.timeseries.query.formulas import Name, written
from stepwell.timeseries.query.model import Query
from stepwell.timeseries.query.run import answer
from stepwell.timeseries.query.scope import Scope
from stepwell.timeseries.sources.channel import Channel
from stepwell.timeseries.sources.channel_file import Limits
from stepwell.timeseries.sources.files.doubts import AmbiguousFile

RECENT = timedelta(days=7)
_MOST_WITHOUT_LIMITS = 30
_MOST_EVENTS = 10
_MOST_IN_BRIEF = 6


@dataclass
class ChannelStatus:
    name: str
    limits: Limits
    value: Figure = field(default_factory=lambda: Figure(None, text="no value"))
    time: datetime | None = None
    """Of the latest value. One that holds until it changes is as new as its recording."""
    fresh_for: timedelta = timedelta()
    excursions: list[Finding] = field(default_factory=list)
    count: int = 0
    """Of the excursions, some of which may not be listed."""
    problem: str = ""

    def is_stale_at(self, time: datetime) -> bool:
        return self.time is None or time.timestamp() - self.time.timestamp() > self.fresh_for.total_seconds()


def status(scope: Scope, names: Sequence[str]) -> Result:
    every = scope.recordings.measurable
    if not (every or names) and (span := scope.coverage(one for one in scope.recordings.texts if one.parts)):
        return Result(headline=f"Cannot tell. The data is all text, which has no limits, and covers {span.label}.")
    limited = [one.name for one in every if scope.limits_of(one.name).levels]
    is_large = not names and len(every) - len(limited) > _MOST_WITHOUT_LIMITS
    channels = chosen_channels(scope, limited or [c.name for c in every[:_MOST_WITHOUT_LIMITS]] if is_large else names)
    found = [_status_of(scope, channel) for channel in channels]
    if not (times := [one.time for one in found if one.time]):
        raise RecordingError(found[0].problem)
    result = _judged(found, max(times), scope.now)
    if 0 < len(names) <= _MOST_IN_BRIEF:
        result.headline = (
            f"{', '.join(f'{one.name}: {one.value}' for one in found[:_MOST_IN_BRIEF])}. {result.headline}"
        )
    result.zone = str(scope.zone)
    result.about = {one.name: one.description for one in channels if one.description}
    for problem in (*(one.problem for one in found), *scope.recordings.refused[:10]):
        result.note(problem, level="warning")
    result.note("" if any(one.limits.levels for one in found) else scope.limits_advice)
    if is_large:
        result.note(f"{len(every) - len(channels):,} more channels have no limits, and were not looked at.")
    return result


def overview(scope: Scope) -> Result:
    """What there is, and its `status` in brief. That is left out where it would be slow: for many, or an archive."""
    recordings = scope.recordings
    channels = [*recordings.channels, *recordings.texts]
    sources = list(dict.fromkeys(one.source or one.recording for one in channels))
    span = scope.coverage(one for one in channels if one.parts)
    result = Result(
        title=f"{plural(len(channels), 'channel')} from {_some(sources)}" if channels else "",
        range=span.label if span else "",
    )
    try:
        recordings.require_channels()
        if 0 < len(recordings.measurable) <= _MOST_WITHOUT_LIMITS and not recordings.archives:
            found = status(scope, [])
            result.headline, result.level, result.about = found.headline, found.level, found.about
            result.figures = [
                replace(value, label=str(name), level="alarm" if state.level == "alarm" else "")
                for name, value, _, state, _ in found.tables[0].figures(found.tables[0].rows[:_MOST_IN_BRIEF])
            ]
    except RecordingError as error:
        result.note(str(error), level="warning")
    for reason in recordings.refused[:3]:
        result.note(reason, level="warning")
    return result


def _status_of(scope: Scope, channel: Channel) -> ChannelStatus:
    found, formula = ChannelStatus(channel.name, scope.limits_of(channel.name)), written(Name(channel.name))
    try:
        series = [scope.series(one).glance for one in scope.channels_in([scope.expanded(Name(channel.name))])]
        if not series:
            raise RecordingError(f"`{channel.name}` is calculated from no recorded channel.")
        end = from_micros(min(one.extent[1] for one in series), scope.zone).replace(microsecond=0)
        during = [Interval(end - RECENT, None).phrase]
        (last,) = answer(Query(of=[formula], measure=["last"], during=during), scope).rows
        test = beyond_limits(scope, channel)
        beyond = answer(Query(measure=["episodes"], where=test, during=during), scope) if test else None
    except AmbiguousFile:
        raise
    except RecordingError as error:
        found.problem = str(error)
        return found
    if last.value is None:
        return found
    level: Level = "" if not test else "fine" if found.limits.low <= last.value <= found.limits.high else "alarm"
    found.value = Figure(last.value, last.unit, level=level, text=last.text or "")
    found.time = end if all(one.holds for one in series) else last.time or end
    found.fresh_for = max(one.fresh_for for one in series)
    if beyond:
        found.count = len(beyond.episodes) + beyond.left_out
        for episode in beyond.episodes:
            goes_on = level == "alarm" and episode.end >= found.time
            found.excursions.append(
                Finding(
                    channel.name,
                    "was beyond its limit",
                    Figure(episode.start),
                    None if goes_on else Figure(episode.end),
                    "alarm" if goes_on else "warning",
                    None if episode.peak is None else Figure(episode.peak, episode.unit, "reaching"),
                )
            )
    return found


def _judged(found: list[ChannelStatus], newest: datetime, now: datetime) -> Result:
    """Only fresh values within their limits, with no recent excursion, are called fine."""
    is_old = all(one.is_stale_at(now) for one in found)
    stale = [one for one in found if one.is_stale_at(newest if is_old else now)]
    watched = [one for one in found if one.limits.levels and one not in stale]
    beyond = [one for one in watched if one.value.level == "alarm"]
    count, were = sum(one.count for one in found if one not in stale), "were" if is_old else "are"
    if beyond:
        parts = [f"beyond limits{' then' * is_old}: {_some([f'{one.name} at {one.value}' for one in beyond])}"]
    elif watched:
        parts = [f"the {'last' if is_old else 'latest'} values {were} within their limits"]
    else:
        parts = [] if any(one.limits.levels for one in found) else ["no limits are set to judge the values by"]
    parts += [f"no recent value of {_some([one.name for one in stale])}"] * bool(stale)
    parts += [f"{plural(count, 'excursion')} in the last {RECENT.days} days{' recorded' * is_old}"] * bool(count)
    level: Level = (
        "warning" if is_old else "alarm" if beyond else "warning" if stale or count else "fine" if watched else ""
    )
    age = timedelta(seconds=now.timestamp() - newest.timestamp())
    ago = plural(age.days, "day") if age.days > 1 else show_duration(60 * (age.total_seconds() // 60))
    verdict = {"alarm": "Not OK", "warning": "Needs a look", "fine": "OK", "": "Cannot tell"}[level]
    verdict = f"The data is old: it ends {show_time(newest)}, {ago} ago" if is_old else verdict
    events = sorted((e for one in found for e in one.excursions), key=lambda e: e.start.moment if e.start else now)
    rows = (_row(one, is_stale=is_old or one in stale) for one in found)
    details = "; ".join(parts)
    result = Result(
        headline=f"{verdict}. {details[:1].upper()}{details[1:]}.",
        level=level,
        events=events[::-1][:_MOST_EVENTS],
        tables=[Table.of("latest values", rows)],
        range=f"the last {RECENT.days} days of each channel",
    )
    if len(events) > _MOST_EVENTS:
        result.note(f"These are the latest {_MOST_EVENTS} excursions.")
    return result


def _row(one: ChannelStatus, *, is_stale: bool) -> dict[str, object]:
    sides = (("at least", one.limits.low), ("at most", one.limits.high))
    limits = [f"{side} {show_number(level, one.value.unit)}" for side, level in sides if level in one.limits.levels]
    states = ["beyond its limit"] * (one.value.level == "alarm") + ["old"] * is_stale
    level: Level = "alarm" if one.value.level == "alarm" else "warning" if is_stale else one.value.level
    state = Figure(", ".join(states) or ("within limits" if limits else ""), level=level)
    value = Figure(one.value.value, one.value.unit, text=one.value.text)
    return {"channel": one.name, "value": value, "limits": ", ".join(limits), "state": state, "time": one.time}


def _some(names: list[str]) -> str:
    return ", ".join(names[:4]) + f" and {len(names) - 4:,} more" * (len(names) > 4)
