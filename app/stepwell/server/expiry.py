"""Records the expiry of an approval when it happens, and goes on with its turn as after a rejection."""

import asyncio
import logging
from contextlib import suppress
from datetime import datetime
from functools import partial

from stepwell.assistant.assistant import Assistant, driver_of
from stepwell.assistant.deciding import Listener
from stepwell.context.events import Turn
from stepwell.context.origin import now
from stepwell.errors import StepwellError, ThreadError
from stepwell.server.jobs import Jobs
from stepwell.storage.thread_list import WAITING
from stepwell.turn.execution.progress import Progress
from stepwell.turn.graph.driver import Driver

_POLL_SECONDS = 0.5
logger = logging.getLogger("stepwell")


async def watch_for_expiry(assistant: Assistant, jobs: Jobs) -> None:
    """Until it is cancelled. A thread is read again only when it has changed, or when something in it is due."""
    deadlines: dict[tuple[str, datetime], datetime | None] = {}
    while True:
        with suppress(StepwellError):  # the database is away
            waiting = [(info.id, info.updated) for info in await assistant.threads.with_status(WAITING, None)]
            deadlines = {state: deadlines.get(state, now()) for state in waiting}
        for (thread, updated), deadline in deadlines.items():
            if deadline and deadline <= now():
                try:
                    deadlines[thread, updated] = await _next_deadline(driver_of(assistant), jobs, thread)
                except Exception:  # one damaged thread must not keep the others from expiring
                    logger.debug("The approvals of the thread %r cannot be checked.", thread, exc_info=True)
        await asyncio.sleep(_POLL_SECONDS)


async def _next_deadline(driver: Driver, jobs: Jobs, thread: str) -> datetime | None:
    """That of what still waits, once all that is overdue is recorded."""
    waiting = await driver.pending(thread)
    if any(action.has_expired for action in waiting) and (progress := await driver.expire(thread)):
        jobs.start(thread, partial(_go_on, driver, thread, progress))
    return min((action.expires for action in waiting if action.expires), default=None)


async def _go_on(driver: Driver, thread: str, progress: Progress, listener: Listener) -> Turn:
    async with driver.database.lock(thread):
        if await driver.was_interrupted(thread):  # only a person may have its unfinished steps run again
            raise ThreadError(f"The thread `{thread}` has an interrupted turn. Resume or cancel it.")
        return await driver.go_on(thread, progress, None, listener)
