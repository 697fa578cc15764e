"""One check of one alert. Its state, its history and its messages are stored in one transaction."""

import asyncio
import logging
import secrets
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial

from stepwell.capability.calling import Caller, call_anywhere, called_by
from stepwell.context.origin import now
from stepwell.context.plain import for_display
from stepwell.errors import AccessError, CapabilityError, describe
from stepwell.language.times.instants import to_micros
from stepwell.language.times.intervals import Interval
from stepwell.planning.compiler.parameters import parameter_names
from stepwell.storage.database import Mode, Transaction
from stepwell.turn.graph.driver import Driver
from stepwell.unattended import tables
from stepwell.unattended.alerts import as_of_now
from stepwell.unattended.judging import Judgement, News
from stepwell.unattended.messages import STORM, STORM_TIME, summary_of
from stepwell.unattended.records import Alert, Invocation, Notification, Occurrence, RoutineRun
from stepwell.unattended.running import Runner, new_run, stop
from stepwell.unattended.watching import Sighting, watcher_of

LATE, VERY_LATE = timedelta(hours=1), timedelta(hours=24)
"""How far behind the newest sample each check looks for late ones, and how far one does every `_LOOK_BACK_EVERY`."""
_LOOK_BACK_EVERY = timedelta(minutes=10)
_HISTORY = timedelta(days=90)
logger = logging.getLogger("stepwell")


async def check(runner: Runner, driver: Driver, wanted: str, unless_since: datetime, *, is_thorough: bool) -> bool:
    """False if another worker is checking it, or has done so since that time."""
    database, lock = driver.database, f"\talert {wanted}"
    async with database.lock_if_free(lock) as is_held:
        if not is_held:
            return False
        alert, memory = await database.run(lambda tx: (tables.with_id(tx, Alert, wanted), tables.memory_of(tx, wanted)))
        if alert is None or (alert.checked and unless_since < alert.checked <= now()):
            return False
        alert.checked = now()
        try:
            await runner.as_owner(alert)
        except AccessError as error:
            await database.run(partial(_stop, alert=alert, cause=str(error), memory=memory), "write", lock)
            return True
        if is_thorough or not alert.looked_back or alert.checked - alert.looked_back > _LOOK_BACK_EVERY:
            alert.looked_back = alert.checked
        late = VERY_LATE if alert.looked_back == alert.checked else LATE
        since = max(alert.origin, min(alert.newest or alert.origin, alert.checked) - late - alert.pending)
        seen = await _look(driver, alert, since, memory)
        since, memory = (since, memory) if isinstance(seen, str) else (seen.since, seen.memory)
        test = "source = ? AND (ended IS NULL OR ended > ?)"
        known = await database.run(lambda tx: tables.entries(tx, Occurrence, test, wanted, tables.stamp(since)))
        judgement = Judgement(alert, known, now())
        if alert.state == "stopped":
            judgement.news.append(
                News("runs again", "Its owner is back, and it is being checked.", "success", about="stop")
            )
        if isinstance(seen, str):
            judgement.of_failure(seen)
        else:
            judgement.of_sighting(seen)
        calls = await _calls(driver, alert, next((one.episode for one in judgement.news[::-1] if one.episode), None))
        mode: Mode = "durable" if judgement.news else "write"
        await database.run(lambda transaction: _store(transaction, judgement, calls, memory), mode, lock)
        return True


def _stop(transaction: Transaction, alert: Alert, cause: str, memory: object) -> None:
    stop(transaction, alert, cause)
    tables.put_state(transaction, alert, memory)


async def _look(driver: Driver, alert: Alert, since: datetime, memory: object) -> Sighting | str:
    """A text says why it failed."""
    settings = alert.own_settings(driver.services.settings)
    limit = asyncio.timeout(settings.step_timeout)
    try:
        with called_by(Caller(alert.owner.name, settings.query_memory)):
            async with limit:
                return await watcher_of(driver.services.registry).look(
                    settings, alert.where, since, alert.origin, memory
                )
    except Exception as error:
        logger.debug("The check of the alert %r failed.", alert.name, exc_info=True)
        return f"It took over {settings.step_timeout:g} s." if limit.expired() else for_display(describe(error))[:1000]


async def _calls(driver: Driver, alert: Alert, episode: Occurrence | None) -> list[Invocation]:
    """A plot of the episode, and then the alert's routine."""
    if not (alert.run and episode):
        return []
    registry, settings = driver.services.registry, alert.own_settings(driver.services.settings)
    start, end = episode.start, max(episode.end or alert.newest or episode.start, episode.start + timedelta(seconds=1))
    margin = max(end - start, timedelta(hours=3))

    def phrase(low: datetime, high: datetime) -> str:
        return Interval.covering(to_micros(low), to_micros(high), settings.tz).phrase

    has = parameter_names(registry.capabilities[alert.run.name]) if alert.run.name in registry.capabilities else []
    filled = {
        name: value for name, value in [("during", phrase(start, end)), ("at", alert.shown(start))] if name in has
    }
    during, picture = phrase(start - margin, end + margin / 3), None
    with suppress(CapabilityError):  # the data has changed since the look, and the message must not wait for that
        picture = await call_anywhere(watcher_of(registry).picture, settings, alert.where, during)
    routine = Invocation(name=alert.run.name, parameters=filled | alert.run.parameters)
    return [picture, routine] if picture and picture.name in registry.capabilities else [routine]


def _store(transaction: Transaction, judgement: Judgement, calls: list[Invocation], memory: object) -> None:
    """It may be tried twice, so it leaves the judgement as it is."""
    alert, news, time = judgement.alert.model_copy(), list(judgement.news), now()
    if (stored := tables.with_id(transaction, Alert, alert.id)) is None:
        return
    is_silenced, is_bad = bool(as_of_now(stored).silenced), any(one.level != "success" for one in news)
    if alert.untold and alert.is_bad and not (is_silenced or is_bad):
        news.append(News("its silence has ended, and it is not over", f"{alert.meaning}. {alert.detail}", "failure"))
    untold, owed = set(alert.untold), list[News]()  # who heard that something began is owed the news of its end
    for one in news if is_silenced else ():
        if one.level != "success":
            untold.add(one.about)
        elif one.about in untold:
            untold.remove(one.about)
        else:
            owed.append(one)
    alert.untold, alert.raised = sorted(untold) if is_silenced else [], time if is_bad else alert.raised
    if len(news) > STORM:
        text = summary_of([one.text for one in news]) + f"\nIt is now {alert.state}. {alert.detail}".rstrip()
        last = next((one.episode for one in news[::-1] if one.episode), None)
        news = [News(f"fired {sum(bool(one.episode) for one in news):,} times", text, "failure", last), *owed]
    alert.recent = [one for one in alert.recent if time - one < STORM_TIME]
    held = alert.recent[0] + STORM_TIME if len(alert.recent) >= STORM else None
    alert.recent = (alert.recent + [time] * len(news))[:STORM]
    if not tables.put_state(transaction, alert, memory):
        return
    tables.put_entries(transaction, judgement.changed)
    transaction.many("DELETE FROM occurrences WHERE id = ?", [(one.id,) for one in judgement.dropped])
    is_busy = calls and tables.entries(transaction, RoutineRun, "source = ? AND ended IS NULL", alert.id)
    run = new_run(alert, calls, time) if calls and not (is_silenced or held or is_busy) else None
    tables.put_entries(transaction, filter(None, [run]))
    newest = next((one for one in news[::-1] if one.episode), None)
    for at, one in enumerate(news):
        is_dropped = is_silenced and one not in owed
        message = Notification(
            id=secrets.token_hex(6),
            owner=alert.owner.name,
            kind="alert",
            name=alert.name,
            created=time + timedelta(microseconds=at),
            subject=f"Alert {alert.name}: {one.headline}",
            body=one.text + "\nIt is silenced, so this was not sent." * is_dropped,
            level=one.level,
            held_until=held,
        )
        if run and one is newest:
            message.run, message.thread = run.id, run.thread
        tables.post(transaction, message, () if is_dropped else alert.notify)
    if news:  # by the data's own time, since an episode that a check can still see must stay known
        old = tables.stamp(min(alert.newest or time, time) - _HISTORY)
        transaction.query("DELETE FROM occurrences WHERE source = ? AND kind != 'run' AND ended < ?", alert.id, old)
