"""Alerts on files, archives and live channels: the `Watcher` of the bundled application."""

from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime, timedelta
from typing import Any
from weakref import WeakKeyDictionary

from stepwell.capability.calling import call_anywhere
from stepwell.context.origin import now
from stepwell.errors import CapabilityError
from stepwell.language.times.instants import DAY, SECOND, from_micros, show_time, to_micros
from stepwell.language.times.intervals import Interval
from stepwell.results.formatting import plural, show_duration
from stepwell.settings import Settings
from stepwell.timeseries.alerts.conditions import FURTHEST_BACK, AlertCondition, written_in_full
from stepwell.timeseries.alerts.looking import ends_of, excursions, sighting, with_present_gap
from stepwell.timeseries.alerts.polling import FEWEST_KEPT, LIVE, Polls, poll, still_needed, with_polls
from stepwell.timeseries.alerts.tails import Proofs, proofs_of, with_tails
from stepwell.timeseries.output import plots
from stepwell.timeseries.output.charts import as_charts, detail_in
from stepwell.timeseries.output.panels import panels_of
from stepwell.timeseries.problems import RecordingError
from stepwell.timeseries.query.formulas import Name, Operation, parts_of, walk, written
from stepwell.timeseries.query.model import Query
from stepwell.timeseries.query.scope import Scope
from stepwell.timeseries.query.selection import signals_in
from stepwell.timeseries.query.wording import Wording, kinds_of
from stepwell.timeseries.sources.recordings import Recordings, open_recordings
from stepwell.unattended.records import Invocation
from stepwell.unattended.watching import AlertTrial, Sighting, Watched

_MOST_PLOTTED = 3
_MOST_REMEMBERED = 20_000
_of_files: WeakKeyDictionary[Recordings, dict[object, tuple[Sighting, "_CheckMemory"]]] = WeakKeyDictionary()
"""What was seen in files stands until one of them changes."""


class RecordingsWatcher:
    async def prepare(self, settings: Settings, where: str, deadband: float | None) -> Watched:
        def read() -> tuple[str, AlertCondition]:
            scope = _scope(settings)
            return (full := written_in_full(where, deadband, scope)), AlertCondition(full, scope)

        full, condition = await call_anywhere(read)
        polls, units = await _polled(condition, settings, [])

        def check() -> Watched:
            scope = _scope(settings, polls, units)
            own = AlertCondition(full, scope)
            newest = max(one.newest for one in ends_of(own, scope))
            sighting(own, scope, newest, newest)  # which finds what is wrong with its units and types
            return Watched(full, _in_words(own, scope), from_micros(newest))

        watched: Watched = await call_anywhere(check)
        return watched

    async def look(self, settings: Settings, where: str, since: datetime, origin: datetime, memory: Any) -> Sighting:
        check = _AlertCheck(settings, where, to_micros(since), to_micros(origin), _CheckMemory(**memory or {}))
        found: Sighting | AlertCondition = await call_anywhere(check.of_recordings)
        if isinstance(found, Sighting):
            return found
        polls, units = await _polled(found, settings, check.memory.polls)
        seen: Sighting = await call_anywhere(check.of_polls, polls, units)
        return seen

    async def trial(self, settings: Settings, watched: Watched, pending: timedelta) -> AlertTrial:
        found: AlertTrial = await call_anywhere(_trial, settings, watched, pending)
        return found

    def picture(self, settings: Settings, where: str, during: str) -> Invocation | None:
        query = _drawn(AlertCondition(where, _scope(settings)), during)
        return Invocation(name="plot", parameters=query.given()) if query.of else None


@dataclass(frozen=True)
class _CheckMemory:
    """What one check leaves for the next. Times are in microseconds."""

    opened: int | None = None
    """The start of an episode that was going on."""
    polls: Polls = field(default_factory=list)
    proofs: Proofs = field(default_factory=dict)
    proved: int = 0


@dataclass(frozen=True)
class _AlertCheck:
    settings: Settings
    where: str
    since: int
    origin: int
    memory: _CheckMemory

    def of_recordings(self) -> Sighting | AlertCondition:
        """Gives the condition if it has channels that must be read live first."""
        known = _of_files.setdefault(open_recordings(self.settings.data, self.settings.project), {})
        scope = _scope(self.settings)
        condition = AlertCondition(self.where, scope)
        if any(one.source == LIVE for one in condition.channels):
            return condition
        key = self.where, str(scope.zone), self.since, self.origin, self.memory.opened, scope.now.date()
        seen, memory = known.get(key) or self._of_tails(condition, scope) or self._of_all()
        if all(one.parts for one in condition.channels) and len(known) < _MOST_REMEMBERED:
            known[key] = seen, memory
        seen = with_present_gap(seen, scope) if condition.is_about_gaps else seen
        return replace(seen, memory=asdict(replace(memory, opened=_opened(seen))))

    def _of_tails(self, condition: AlertCondition, scope: Scope) -> tuple[Sighting, _CheckMemory] | None:
        """A latch that was set before the alert was made, and what is usual, take all of the past."""
        memory, needs_history = self.memory, condition.needs.history
        if condition.unusual is not None or (needs_history and memory.opened == self.origin):
            return None
        low = min(self.since, (needs_history and memory.opened) or self.since) - _reach(condition)
        with suppress(CapabilityError):  # all of the file may settle it, or else says it better
            if to_micros(scope.now) < memory.proved + DAY and (
                own := with_tails(condition.channels, scope, memory.proofs, low)
            ):
                return sighting(AlertCondition(self.where, own), own, self.since, self.origin, memory.opened), memory
        return None

    def _of_all(self, *, may_retry: bool = True) -> tuple[Sighting, _CheckMemory]:
        try:
            condition = AlertCondition(self.where, scope := _scope(self.settings))
            seen = sighting(condition, scope, self.since, self.origin, self.memory.opened)
            return seen, _CheckMemory(proofs=proofs_of(condition.channels, scope), proved=to_micros(scope.now))
        except RecordingError:  # a logger may have been in the middle of replacing its file
            if not may_retry:
                raise
        return self._of_all(may_retry=False)

    def of_polls(self, polls: Polls, units: dict[str, str]) -> Sighting:
        """Only the time of the readings that are still kept can be judged."""
        condition = AlertCondition(self.where, scope := _scope(self.settings, polls, units))
        reach, opened = _reach(condition), self.memory.opened
        first = min(polls[0][0] + reach * (polls[0][0] != opened), polls[-2][0]) if len(polls) > FEWEST_KEPT else 0
        seen = sighting(condition, scope, max(self.since, first), max(self.origin, first), opened)
        return replace(seen, memory=asdict(_CheckMemory(_opened(seen), still_needed(polls, reach, _opened(seen)))))


def _opened(seen: Sighting) -> int | None:
    return next((to_micros(one.start) for one in seen.excursions if one.is_open), None)


def _scope(settings: Settings, polls: Polls | None = None, units: dict[str, str] | None = None) -> Scope:
    recordings = open_recordings(settings.data, settings.project)
    recordings = with_polls(recordings, polls or [], units or {}) if recordings.only_live else recordings
    return Scope(recordings, settings.tz, asked=now(), awaits_texts=True)


async def _polled(condition: AlertCondition, settings: Settings, polls: Polls) -> tuple[Polls, dict[str, str]]:
    if not (names := [one.name for one in condition.channels if one.source == LIVE]):
        return [], {}
    new, units = await poll(names, settings)
    return [*polls, new], units


def _reach(condition: AlertCondition) -> int:
    """How far before an instant the condition looks."""
    delays = [one.delay for one in signals_in(condition.nodes)]
    return condition.lead_in + condition.needs.time_before + max(delays, default=0)


def _in_words(condition: AlertCondition, scope: Scope) -> str:
    if condition.unusual is not None:
        return f"anything is unusual in {', '.join(condition.unusual) or 'the recordings'}"
    units, kinds = {one.name: one.unit for one in condition.channels}, kinds_of(condition.channels, scope.shifts)
    wording = Wording(units, is_quoted=False, kinds=kinds)
    match node := scope.read(condition.where):
        case Operation("latched", (sets, clears)):
            return f"{wording.clause(written(sets))} (until {wording.clause(written(clears))})"
    if condition.is_about_gaps and all(isinstance(one, Operation) for one in parts_of(node, "or")):
        names = [written(one) for part in parts_of(node, "or") for one in walk(part) if isinstance(one, Name)]
        return f"the data of {' or '.join(names)} stops"
    return wording.clause(condition.where)


def _drawn(condition: AlertCondition, during: str) -> Query:
    names = [written(Name(one.name)) for one in condition.channels if one.source != LIVE]
    is_shaded = len(condition.nodes) == 1 and len(names) == len(condition.channels) <= _MOST_PLOTTED
    is_shaded &= not any(one.is_text for one in condition.channels)  # a plot refuses a text that has not occurred
    return Query(of=names[:_MOST_PLOTTED], where=condition.where if is_shaded else None, during=[during])


def _trial(settings: Settings, watched: Watched, pending: timedelta) -> AlertTrial:
    condition = AlertCondition(watched.where, scope := _scope(settings))
    if live := [one.name for one in condition.channels if one.source == LIVE]:
        return AlertTrial(
            verdict=f"{live[0]} is live and not recorded, so there is no past to try it on.",
            notes=[
                f"It is read at each check, every {settings.check_interval:g} s, so a shorter spike can pass unseen."
            ],
        )
    ends = ends_of(condition, scope)
    high = max(one.until for one in ends)
    recorded = scope.coverage(one for one in condition.channels if one.parts)
    low = max(high - FURTHEST_BACK, to_micros(recorded.start) if recorded and recorded.start else 0)
    every = excursions(condition, scope, low - condition.lead_in, high)
    fired = [one for one in every if one.end - one.start >= pending and to_micros(one.end) > low]
    days = (high - low) / DAY
    length = plural(round(days), "day") if days >= 2 else show_duration((high - low) / SECOND)
    is_stale = to_micros(scope.now) - high > max(DAY, *(one.wait for one in ends))
    trial = AlertTrial(
        verdict=f"This would have fired {plural(len(fired), 'time')} in the last {length}{' of the data' * is_stale}.",
        count=len(fired),
        notes=list(scope.unmet),
    )
    if is_stale:
        last = show_time(watched.newest.astimezone(scope.zone))
        trial.notes.append(
            f"The newest sample is of {last}. Unless more come, the alert will report that there is no data."
        )
    during = Interval.covering(low, high, scope.zone).phrase
    with suppress(RecordingError):  # there is nothing to plot
        shaded = [(to_micros(one.start), to_micros(one.end)) for one in fired[-500:]]
        panels = [
            replace(one, shaded=shaded) for one in panels_of(_drawn(condition, during), scope, None, detail_in(None))
        ]
        trial.drawing, trial.charts = plots.as_text(panels), as_charts(panels, has_finer=False)
    return trial
