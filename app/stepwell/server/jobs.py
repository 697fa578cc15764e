"""Work that holds a thread runs in a task of its own, so a client that leaves interrupts nothing."""

import asyncio
import logging
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress
from typing import Any, Generic, TypeVar

from stepwell.assistant.deciding import Listener
from stepwell.context.events import Event, ModelRequestEvent
from stepwell.server.addressing import thread_path
from stepwell.server.pacing import Pacer
from stepwell.server.refusals import NO_RETRY, Refusal, refusal_for
from stepwell.settings import Settings

Result = TypeVar("Result")
_QUIET_SECONDS = 10
_SOON = {"Retry-After": "1"}
logger = logging.getLogger("stepwell")


class Job(Generic[Result]):
    """Keeps its events until it ends, so any number of clients can follow it from the start, each at its own pace."""

    def __init__(self, thread: str, work: Callable[[Listener], Awaitable[Result]], is_turn: bool) -> None:
        self.thread = thread
        self.is_turn = is_turn
        self._events: list[Event] = []
        self._news = asyncio.Event()
        self._loop = asyncio.get_running_loop()
        self.task = asyncio.ensure_future(work(self._emit))
        self.task.add_done_callback(lambda _: self._wake())

    async def result(self) -> Result:
        await asyncio.wait([self.task])  # unlike a plain await, this does not pass a cancellation on
        if self.task.cancelled():
            raise Refusal(503, "interrupted", self.interruption(), NO_RETRY)
        if error := self.task.exception():
            raise refusal_for(error)
        return self.task.result()

    async def begun(self) -> None:
        """Wait briefly for the first event, so that an early refusal can still be an HTTP status."""
        await self._wait_past(0)
        if self.task.done() and not self._events:
            await self.result()

    async def follow(self) -> AsyncIterator[Event | None]:
        """Each event until the work has ended, and None after each quiet spell."""
        seen = 0
        while await self._wait_past(seen) or not self.task.done():
            if seen == len(self._events):
                yield None
            for event in self._events[seen:]:
                seen += 1
                yield event

    def interruption(self) -> str:
        resume = (
            f" If the turn had begun, `POST {thread_path(self.thread)}/resume` finishes it." if self.is_turn else ""
        )
        return f"The server stopped before this request had ended.{resume}"

    async def _wait_past(self, seen: int) -> bool:
        if len(self._events) == seen and not self.task.done():
            with suppress(TimeoutError):
                async with asyncio.timeout(_QUIET_SECONDS):
                    await self._news.wait()
        return len(self._events) > seen

    def _emit(self, event: Event) -> None:
        if isinstance(event, ModelRequestEvent):  # prompts are the operator's business
            return
        self._events.append(event)
        if not self._loop.is_closed():
            self._loop.call_soon_threadsafe(self._wake)  # a plain `execute` reports from a thread

    def _wake(self) -> None:
        self._news.set()
        self._news = asyncio.Event()


class Jobs:
    """All that this process has accepted and not finished, within the limits of the settings."""

    def __init__(self, settings: Settings) -> None:
        self.server_id = secrets.token_hex(4)
        self._settings = settings
        self._by_thread: dict[str, list[Job[Any]]] = {}
        self._all: set[Job[Any]] = set()
        self._pacer = Pacer()
        self._stopping = False

    def start(self, thread: str, work: Callable[[Listener], Awaitable[Result]], *, is_turn: bool = True) -> Job[Result]:
        """Raises Refusal at once, with nothing done, if there is no room."""
        self._check_room(thread)

        async def paced(listener: Listener) -> Result:
            await self._pacer.wait()
            return await work(listener)

        job = Job(thread, paced, is_turn)
        self._all.add(job)
        self._by_thread.setdefault(thread, []).append(job)
        job.task.add_done_callback(lambda _: self._forget(job))
        return job

    async def change(self, thread: str, work: Callable[[], Awaitable[Result]]) -> Result:
        """Do something other than a turn that also waits for the thread."""
        return await self.start(thread, lambda _: work(), is_turn=False).result()

    @property
    def open_turns(self) -> int:
        return sum(job.is_turn for job in self._all)

    def current_turn(self, thread: str) -> Job[Any] | None:
        return next((job for job in self._by_thread.get(thread, ()) if job.is_turn), None)

    async def drain(self) -> None:
        """Accept no more, give what is open its time to finish, and interrupt the rest."""
        self._stopping = True
        if tasks := [job.task for job in self._all]:
            grace = self._settings.shutdown_timeout
            logger.warning("Stopping. Waiting up to %g s for open turns: %d.", grace, len(tasks))
            await asyncio.wait(tasks, timeout=grace)
            self.interrupt()
            await asyncio.wait(tasks)

    def interrupt(self) -> None:
        for job in self._all:
            if not job.task.cancelling():
                job.task.cancel()

    def _check_room(self, thread: str) -> None:
        if self._stopping:
            raise Refusal(503, "stopping", "The server is stopping. Nothing was done.", _SOON)
        if len(self._by_thread.get(thread, ())) > (limit := self._settings.max_waiting_turns):
            message = f"The thread is busy, and at its limit of {limit} waiting turns (STEPWELL_MAX_WAITING_TURNS)."
            raise Refusal(429, "thread_busy", f"{message} Nothing was done.", _SOON)
        if len(self._all) >= (limit := self._settings.max_open_turns):
            message = f"The server is at its limit of {limit} open turns (STEPWELL_MAX_OPEN_TURNS)."
            raise Refusal(503, "server_busy", f"{message} Nothing was done.", _SOON)

    def _forget(self, job: Job[Any]) -> None:
        self._all.remove(job)
        self._by_thread[job.thread].remove(job)
        if not self._by_thread[job.thread]:
            del self._by_thread[job.thread]
        if job.task.cancelled():
            logger.warning(job.interruption())
        elif (error := job.task.exception()) and refusal_for(error).status >= 500:
            logger.error("A request on the thread %r failed.", job.thread, exc_info=error)
