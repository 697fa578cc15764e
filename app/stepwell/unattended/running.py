"""Runs of routines, each in a thread of its own and as the owner of its schedule or alert."""

import logging
import secrets
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import islice, takewhile
from typing import Any, Protocol
from zoneinfo import ZoneInfo

from stepwell.capability.registry import Registry
from stepwell.context.artifact import artifacts_in, digest_of, pieces_of
from stepwell.context.context_manager import ContextManager
from stepwell.context.events import Turn
from stepwell.context.origin import now
from stepwell.context.plain import for_display
from stepwell.errors import AccessError, StepwellError, StorageError, describe
from stepwell.models.prompts.budget import cut
from stepwell.results.formatting import plural, show_duration
from stepwell.storage.database import Transaction
from stepwell.storage.thread_list import UNFINISHED, WAITING, thread_info
from stepwell.turn.graph.driver import Driver
from stepwell.unattended import tables
from stepwell.unattended.clock import due_times
from stepwell.unattended.records import RUN_PREFIX, Alert, Invocation, Notification, RoutineRun, Schedule, Standing

KEPT_FOR, MOST_KEPT = timedelta(days=30), 100
"""A run goes when it is older, or when its schedule or alert has so many newer ones."""
_MOST_ATTEMPTS = 10
_MOST_COUNTED = 1000
_LONGEST_ANSWER = 20_000
_HEADLINES = {"answered": "", "needs_approval": " asked for approval", "cancelled": " was cancelled"}
logger = logging.getLogger("stepwell")


class _ThreadsOfRuns(Protocol):
    async def rename(self, thread: str, title: str) -> None: ...
    async def delete(self, thread: str) -> None: ...


class Runner(Protocol):
    """What this package uses of an `Assistant`, which is built on it."""

    @property
    def threads(self) -> _ThreadsOfRuns: ...
    async def as_owner(self, work: Standing) -> "Runner": ...
    async def run(self, name: str, parameters: Mapping[str, Any] | None = None, thread: str | None = None) -> Turn: ...
    async def resume(self, thread: str) -> Turn | None: ...
    async def cancel(self, thread: str) -> Turn | None: ...
    async def last_turn(self, thread: str) -> Turn | None: ...
    async def context(self, thread: str) -> ContextManager: ...
    async def artifact(self, thread: str, digest: str) -> bytes: ...


def new_run(work: Standing, calls: list[Invocation], due: datetime) -> RoutineRun:
    own = secrets.token_hex(6)
    return RoutineRun(id=own, source=work.id, thread=RUN_PREFIX + own, calls=calls, start=due)


def stop(transaction: Transaction, work: Alert | Schedule, cause: str) -> None:
    """Its destinations are told once, or they would take its silence for good news."""
    stored = tables.with_id(transaction, type(work), work.id)
    work.state, work.detail = "stopped", cause
    if stored and stored.state != "stopped":
        message = Notification(
            id=secrets.token_hex(6),
            owner=work.owner.name,
            kind="alert" if isinstance(work, Alert) else "schedule",
            name=work.name,
            created=now(),
            subject=f"{work.kind.capitalize()} {work.name}: stopped",
            body=f"It no longer runs. {cause} To keep it going, someone else must add it anew.",
            level="warning",
        )
        tables.post(transaction, message, work.notify)


async def queue(runner: Runner, driver: Driver, wanted: str) -> None:
    """Store the run that a schedule is due for. However many were missed, it is one."""

    def work(transaction: Transaction, objection: str) -> None:
        schedule = tables.with_id(transaction, Schedule, wanted)
        if not (schedule and schedule.next_run and schedule.next_run <= (time := now())):
            return
        zone = ZoneInfo(schedule.zone)
        if objection:
            stop(transaction, schedule, objection)
            schedule.next_run = next(due_times(schedule.cron, time, zone), None)
        else:
            missed = takewhile(time.__ge__, islice(due_times(schedule.cron, schedule.next_run, zone), _MOST_COUNTED))
            due = [schedule.next_run, *missed]
            run = new_run(schedule, [schedule.run], time if len(due) > _MOST_COUNTED else due[-1])
            tables.put_entries(transaction, [run.model_copy(update={"missed": len(due) - 1})])
            schedule.state, schedule.detail, schedule.next_run = "running", "", None
        tables.put_state(transaction, schedule)

    async with driver.database.lock(lock := f"\tschedule {wanted}"):
        if schedule := await driver.database.run(lambda transaction: tables.with_id(transaction, Schedule, wanted)):
            objection = ""
            try:
                await runner.as_owner(schedule)
            except AccessError as error:
                objection = str(error)
            await driver.database.run(lambda transaction: work(transaction, objection), "durable", lock)


async def carry_out(runner: Runner, driver: Driver, wanted: str) -> None:
    """Begin a run, or go on with one whose worker died. Another worker that is at it is left to it."""
    database, lock = driver.database, f"\trun {wanted}"
    async with database.lock_if_free(lock) as is_held:
        test = "id = ? AND ended IS NULL"
        if not is_held or not (found := await database.run(lambda tx: tables.entries(tx, RoutineRun, test, wanted))):
            return
        run = found[0]
        work = await database.run(
            lambda tx: tables.with_id(tx, Schedule, run.source) or tables.with_id(tx, Alert, run.source)
        )
        run.began, run.attempts = now(), run.attempts + 1
        await database.run(lambda transaction: tables.put_entries(transaction, [run]), "write", lock)
        try:
            if work is None:
                raise AccessError("Its schedule or alert was removed.")
            turn = await _turns(await runner.as_owner(work), driver, work, run)
            run.status, run.answer = turn.status, cut(turn.answer, _LONGEST_ANSWER)
        except StorageError:
            raise
        except Exception as error:
            logger.debug("The run in the thread %r failed.", run.thread, exc_info=True)
            run.status, run.answer = "failed", for_display(describe(error))
        run.end = now()
        await database.run(lambda transaction: _finish(transaction, run), "durable", lock)


async def _turns(owner: Runner, driver: Driver, work: Standing, run: RoutineRun) -> Turn:
    """The thread says how far the run has come, so no finished step runs again."""
    database, thread = driver.database, run.thread
    await _withdraw_earlier(owner, driver, run)
    for number, call in enumerate(run.calls, start=1):
        info = await database.run(lambda transaction: thread_info(transaction, thread))
        if info and info.turns >= number:
            continue
        if run.attempts > _MOST_ATTEMPTS:
            raise StepwellError(f"Its worker died {_MOST_ATTEMPTS} times during it.")
        if info and info.status == UNFINISHED and _acts(driver.services.registry, call.name):
            raise StepwellError(
                f"It was interrupted, and may have acted already. `stepwell resume {thread}` runs its open steps again."
            )
        turn = (await owner.resume(thread) if info else None) or await owner.run(call.name, call.parameters, thread)
        await owner.threads.rename(thread, f"{work.name}, {work.shown(run.start)}")
        if number == len(run.calls):
            return turn
    if (last := await owner.last_turn(thread)) is None:
        raise StepwellError("Its thread was cleared.")
    return last


def _acts(registry: Registry, name: str) -> bool:
    """Without approval. An approved step that was cut off is never repeated anyway."""
    steps = [step["capability"] for step in registry.routines[name].steps] if name in registry.routines else []
    own = registry.capabilities.get(name)
    is_action = bool(own and not steps and own.changes_world and own.requires_approval is not True)
    return is_action or any(_acts(registry, step) for step in steps)


async def _withdraw_earlier(owner: Runner, driver: Driver, run: RoutineRun) -> None:
    """What the last run still has in the inbox gives way to this one's, so that requests do not pile up."""

    def waiting(transaction: Transaction) -> list[str]:
        earlier = tables.entries(transaction, RoutineRun, "source = ? AND id != ?", run.source, run.id, most=1)
        infos = [(thread_info(transaction, one.thread), one) for one in earlier]
        return [info.id for info, one in infos if info and info.status == WAITING and info.turns < len(one.calls)]

    for thread in await driver.database.run(waiting):
        await owner.cancel(thread)


def _finish(transaction: Transaction, run: RoutineRun) -> None:
    """An alert's message is there already. A schedule's is made now, with its next time."""
    tables.put_entries(transaction, [run])
    if not (run.began and run.end and (schedule := tables.with_id(transaction, Schedule, run.source))):
        return
    zone, took = ZoneInfo(schedule.zone), run.end - run.began
    following = next(due_times(schedule.cron, run.start, zone), None)
    has_overrun = bool(following and took > following - run.start)
    schedule.next_run = next(due_times(schedule.cron, run.end, zone), None) if has_overrun else following
    lines = [f"This is the run that was due at {schedule.shown(run.start)}."]
    if run.missed:
        lines.append(
            f"It makes up for {plural(run.missed, 'earlier run')}{' or more' * (run.missed == _MOST_COUNTED)} too."
        )
    if has_overrun:
        lines.append(
            f"It overran: it took {show_duration(took.total_seconds())}, so what fell due meanwhile is skipped."
        )
    if run.status == "needs_input":
        lines.append("It asked a question, and nobody was there to reply.")
    headline = _HEADLINES.get(run.status, " failed") or " overran" * has_overrun
    schedule.state, schedule.detail = run.status, f"The last run{headline}: thread {run.thread}." if headline else ""
    tables.put_state(transaction, schedule)
    message = Notification(
        id=run.id,
        owner=schedule.owner.name,
        kind="schedule",
        name=schedule.name,
        created=run.end,
        subject=f"{schedule.name}{headline}, {schedule.shown(run.start)}",
        body=" ".join(lines),
        level="failure" if headline == " failed" else "warning" if headline else "info",
        thread=run.thread if thread_info(transaction, run.thread) else "",
        run=run.id,
    )
    tables.post(transaction, message, schedule.notify)


async def prune(runner: Runner, driver: Driver) -> None:
    """Old runs go, with their threads and saved files, and old messages. A thread that someone went on with stays."""
    database, old = driver.database, tables.stamp(now() - KEPT_FOR)
    places = "SELECT id, row_number() OVER (PARTITION BY source ORDER BY began DESC) AS n FROM occurrences"
    surplus = f"SELECT id FROM ({places} WHERE kind = 'run') AS runs WHERE n > {MOST_KEPT}"
    unsent = "SELECT message FROM deliveries WHERE status = 'waiting'"
    test = f"ended IS NOT NULL AND id NOT IN ({unsent}) AND (ended < ? OR id IN ({surplus}))"

    def forget(transaction: Transaction) -> None:
        transaction.many("DELETE FROM occurrences WHERE id = ?", [(run.id,) for run in runs])
        transaction.query("DELETE FROM deliveries WHERE message IN (SELECT id FROM messages WHERE created < ?)", old)
        transaction.query("DELETE FROM messages WHERE created < ?", old)

    async with database.lock_if_free(lock := "\tpruning") as is_held:
        if is_held:
            runs = await database.run(lambda transaction: tables.entries(transaction, RoutineRun, test, old))
            for run in runs:
                await _delete_thread(runner, driver, run)
            await database.run(forget, "write", lock)


async def _delete_thread(runner: Runner, driver: Driver, run: RoutineRun) -> None:
    info = await driver.database.run(lambda transaction: thread_info(transaction, run.thread))
    if info and info.turns <= len(run.calls) and info.status not in (UNFINISHED, WAITING):
        folder = driver.services.settings.folder_beside_db("files")
        for artifact in artifacts_in((await runner.context(run.thread)).get_raw_data()):
            with suppress(OSError, ValueError), (file := folder / artifact.name).open("rb") as data:
                if file.parent == folder and digest_of(list(pieces_of(data))[-1]) == artifact.digest:
                    file.unlink()
        await runner.threads.delete(run.thread)
