"""A pass over all unattended work: once for `tick`, and again and again in a server.

Each alert, run and destination has a lock of the database. A worker passes over those that another holds, and a
worker's death frees its own.
"""

import asyncio
import logging
import random
import secrets
import time
from collections.abc import Awaitable, Callable
from contextlib import nullcontext, suppress
from datetime import datetime, timedelta
from functools import partial

from stepwell.context.artifact import digest_of
from stepwell.context.origin import now
from stepwell.errors import StepwellError, StorageError, describe
from stepwell.storage.access import list_threads
from stepwell.storage.database import Transaction
from stepwell.storage.thread_list import WAITING, ThreadInfo
from stepwell.turn.graph.driver import Driver
from stepwell.unattended import tables
from stepwell.unattended.checking import check
from stepwell.unattended.destinations import APPROVERS, destination_names
from stepwell.unattended.messages import Courier
from stepwell.unattended.records import Notification, Schedule
from stepwell.unattended.running import Runner, carry_out, prune, queue
from stepwell.unattended.standing import HEARTBEAT, TICK

_RUNS_AT_ONCE = 4
_PRUNE_SECONDS = 600
_CHECK = "the check of the alert "
_SLOW_SECONDS, _SLOW_AT_ONCE = 1, 8
"""Checks are made in turn. Those that take longer, as on a source that is down, go on beside the others."""
_FAREWELL_SECONDS = 5
"""For runs and deliveries to end, when a server stops."""
_GIVE_WAY = 5
"""While a turn runs, each check is followed by a pause so many times as long as it took."""
logger = logging.getLogger("stepwell")


class UnattendedWorker:
    def __init__(self, runner: Runner, driver: Driver, url: str = "") -> None:
        """`runner` and `driver` are an admin's. `url` is that of this server's page."""
        self._runner, self._driver, self._database = runner, driver, driver.database
        self._settings = driver.services.settings
        self._url = self._settings.url or url
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._running, self._slow_checks = asyncio.Semaphore(_RUNS_AT_ONCE), asyncio.Semaphore(_SLOW_AT_ONCE)
        self._slow: set[str] = set()
        self._told: set[tuple[str, datetime]] = set()
        self._failures: list[Exception] = []

    async def tick(self) -> None:
        """Raises the first fault of the pass, once the rest of it is done."""
        try:
            await self._beat(TICK)
            await self._check_alerts(now(), is_thorough=True)
            # The first round has the runs of alerts, and those that a dead worker left, which hold up their schedules.
            deliver = partial(self._start_deliveries, tried=set())
            runs = self._start_runs, deliver
            for together in (runs, [self._queue_runs], runs, [self._tell_approvers], [deliver]):
                for start in together:
                    await start()
                await asyncio.gather(*self._tasks.values())
            await prune(self._runner, self._driver)
        finally:
            await self._stop_tasks()
        if self._failures:
            raise self._failures[0]

    async def keep_working(self) -> None:
        """Until it is cancelled. A run that this cuts off is finished by the next worker."""
        name, interval = secrets.token_hex(6), self._settings.check_interval

        async def dispatch() -> None:
            for start in (self._queue_runs, self._start_runs, self._tell_approvers, self._start_deliveries):
                await start()

        try:
            await asyncio.gather(
                _every(HEARTBEAT.total_seconds(), partial(self._beat, name)),
                _every(interval, lambda: self._check_alerts(now() - timedelta(seconds=interval / 2))),
                _every(min(interval, 2), dispatch),
                _every(_PRUNE_SECONDS, partial(prune, self._runner, self._driver)),
            )
        finally:
            if begun := [task for what, task in self._tasks.items() if not what.startswith(_CHECK)]:
                await asyncio.wait(begun, timeout=min(_FAREWELL_SECONDS, self._settings.shutdown_timeout))
            await self._stop_tasks()
            with suppress(StorageError):
                await self._write(name, lambda transaction: transaction.query("DELETE FROM workers WHERE id = ?", name))

    async def _beat(self, name: str) -> None:
        def work(transaction: Transaction) -> None:
            transaction.query(
                "DELETE FROM workers WHERE id != ? AND seen < ?", TICK, tables.stamp(now() - 60 * HEARTBEAT)
            )
            sql = "INSERT INTO workers VALUES (?, ?) ON CONFLICT (id) DO UPDATE SET seen = excluded.seen"
            transaction.query(sql, name, tables.stamp(now()))

        await self._write(name, work)

    async def _write(self, name: str, work: Callable[[Transaction], object]) -> None:
        async with self._database.lock(lock := f"\tworker {name}"):
            await self._database.run(work, "write", lock)

    async def _column(self, sql: str) -> list[str]:
        return [value for (value,) in await self._database.run(lambda transaction: transaction.query(sql))]

    async def _check_alerts(self, unless_since: datetime, *, is_thorough: bool = False) -> None:
        """In an order of its own, so that workers seldom meet."""
        alerts = await self._column("SELECT id FROM standing WHERE kind = 'alert'")
        for alert in random.sample(alerts, len(alerts)):
            is_slow, began = alert in self._slow, time.monotonic()
            work = partial(self._check, alert, unless_since, is_thorough)
            task = self._start(_CHECK + alert, work, self._slow_checks if is_slow else None)
            if task and not is_slow:
                await asyncio.wait([task], timeout=_SLOW_SECONDS)
            if not self._driver.is_idle or self._driver.services.last_asked > began:
                await asyncio.sleep(min(_GIVE_WAY * (time.monotonic() - began), 1))

    async def _check(self, alert: str, unless_since: datetime, is_thorough: bool) -> None:
        began = time.monotonic()
        if await check(self._runner, self._driver, alert, unless_since, is_thorough=is_thorough):
            (self._slow.add if time.monotonic() - began > _SLOW_SECONDS else self._slow.discard)(alert)

    async def _queue_runs(self) -> None:
        for schedule in await self._database.run(lambda transaction: tables.standing(transaction, Schedule)):
            if schedule.next_run and schedule.next_run <= now():
                self._start(f"the schedule {schedule.name}", partial(queue, self._runner, self._driver, schedule.id))

    async def _start_runs(self) -> None:
        for run in await self._column("SELECT id FROM occurrences WHERE ended IS NULL AND kind = 'run' ORDER BY began"):
            self._start(f"the run {run}", partial(carry_out, self._runner, self._driver, run), self._running)

    async def _start_deliveries(self, tried: set[tuple[str, str]] | None = None) -> None:
        for name in await self._column("SELECT DISTINCT destination FROM deliveries WHERE status = 'waiting'"):
            courier = Courier(self._runner, self._driver, name, self._url)
            self._start(f"the delivery to {name}", partial(courier.deliver, tried))

    async def _tell_approvers(self) -> None:
        waiting = await self._database.run(lambda tx: list_threads(tx, self._driver.user, None, 0, "", WAITING))
        self._told &= {(info.id, info.updated) for info in waiting}
        new = [info for info in waiting if (info.id, info.updated) not in self._told]
        for info in new if new and APPROVERS in destination_names(self._settings) else ():
            self._start(f"the message about the thread {info.id}", partial(self._tell_of, info))

    async def _tell_of(self, info: ThreadInfo) -> None:
        if actions := await self._driver.pending(info.id):
            message = _about_approval(info, {one.digest: one.capability or "a plan" for one in actions})
            await self._write(APPROVERS, partial(tables.post, message=message, destinations=[APPROVERS]))
        self._told.add((info.id, info.updated))

    def _start(
        self, what: str, work: Callable[[], Awaitable[None]], room: asyncio.Semaphore | None = None
    ) -> asyncio.Task[None] | None:
        """None if it is under way already. Its failure keeps nothing else from being done."""

        async def alone() -> None:
            try:
                async with room or nullcontext():
                    await work()
            except Exception as error:
                logger.warning("Unattended work failed, in %s: %s", what, describe(error))
                logger.debug("Its cause:", exc_info=True)
                self._failures[:] = self._failures or [error]
            finally:
                del self._tasks[what]

        return None if what in self._tasks else self._tasks.setdefault(what, asyncio.create_task(alone()))

    async def _stop_tasks(self) -> None:
        for task in (tasks := list(self._tasks.values())):
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


async def _every(seconds: float, work: Callable[[], Awaitable[None]]) -> None:
    while True:
        began = time.monotonic()
        try:
            await work()
        except Exception as error:  # the database may be away
            logger.warning("Unattended work failed: %s", describe(error), exc_info=not isinstance(error, StepwellError))
        await asyncio.sleep(max(seconds - (time.monotonic() - began), seconds / 10))


def _about_approval(info: ThreadInfo, actions: dict[str, str]) -> Notification:
    """Without the action's values, which only those who may decide it are to see."""
    what = ", ".join(list(dict.fromkeys(actions.values()))[:10])
    return Notification(
        id=digest_of(repr((info.id, info.created, info.turns, sorted(actions))).encode())[:12],
        owner="",
        kind="approval",
        name="",
        created=now(),
        subject=f"Waiting for approval: {what}",
        body=f"{info.owner or 'Someone'} has asked for {what}. It waits in the inbox.",
        level="warning",
        thread=info.id,
    )
