"""What the storage layer needs of a database: transactions that include LangGraph's saver, and a lock per thread."""

import asyncio
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Callable, Generator, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, suppress
from itertools import cycle
from typing import Any, Literal, Protocol, TypeVar
from weakref import WeakValueDictionary

from langgraph.checkpoint.base import BaseCheckpointSaver

Result = TypeVar("Result")
Mode = Literal["read", "write", "durable"]
"""A `write` survives the process. A `durable` one, with every write before it, also survives a power cut."""


class Transaction(Protocol):
    @property
    def checkpoints(self) -> BaseCheckpointSaver[str]:
        """LangGraph's own saver for this database, inside this transaction."""

    def query(self, sql: str, *values: Any) -> list[tuple[Any, ...]]:
        """Run one statement, with `?` for each value."""

    def stream(self, sql: str) -> Generator[tuple[Any, ...], None, None]:
        """Rows that need not fit in memory together. Close it before the transaction's next statement."""

    def many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None: ...

    def drop_checkpoints(self, thread: str, *, keep: str = "") -> None:
        """Delete a thread's checkpoints and their pending writes, all but the one with the id `keep`."""

    def guard_contents(self, *, deleting: bool) -> None:
        """Until the transaction ends, keep those who share rows of `contents` apart from one who deletes them."""


class _InUse(Exception):
    pass


class Database(ABC):
    def __init__(self, lanes: int) -> None:
        # A thread keeps to one lane, so that its writes commit in the order that they were asked for.
        self._lanes = [ThreadPoolExecutor(1, thread_name_prefix="stepwell-db") for _ in range(lanes)]
        self._any_lane = cycle(self._lanes)
        self._queues: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    @abstractmethod
    def _transact(self, work: Callable[[Transaction], Result], mode: Mode, thread: str, asked: float) -> Result:
        """`asked` is when the caller began to wait, on the monotonic clock."""

    @abstractmethod
    def _lock_across_processes(self, thread: str, on_wait: Callable[[], None]) -> AbstractAsyncContextManager[None]:
        """A lock that the death of its holder frees."""

    @abstractmethod
    def _disconnect(self) -> None: ...

    def reclaim_space(self) -> None:  # noqa: B027 - a server does this by itself
        """Give the space of deleted rows back to the file system."""

    def transact(self, work: Callable[[Transaction], Result], mode: Mode = "read", thread: str = "") -> Result:
        """Do `work` whole or not at all. A write names its `thread`, whose lock is held. Raises StorageError."""
        return self._submit(work, mode, thread).result()

    async def run(self, work: Callable[[Transaction], Result], mode: Mode = "read", thread: str = "") -> Result:
        """`transact`, off the event loop. A write that was asked for ends before a cancellation gets through."""
        future = self._submit(work, mode, thread)
        return await (asyncio.wrap_future(future) if mode == "read" else seen_through(future))

    def _submit(self, work: Callable[[Transaction], Result], mode: Mode, thread: str) -> Future[Result]:
        lane = self._lanes[hash(thread) % len(self._lanes)] if thread else next(self._any_lane)
        return lane.submit(self._transact, work, mode, thread, time.monotonic())

    @asynccontextmanager
    async def lock(self, thread: str, on_wait: Callable[[], None] = lambda: None) -> AsyncIterator[None]:
        """Hold a thread. Tasks of one process get it in the order that they asked."""
        async with self._queues.setdefault(thread, asyncio.Lock()), self._lock_across_processes(thread, on_wait):
            yield

    @asynccontextmanager
    async def lock_if_free(self, thread: str) -> AsyncIterator[bool]:
        """As `lock`, but it does not wait. Gives whether the lock is held."""

        def leave_it() -> None:
            raise _InUse

        async with AsyncExitStack() as stack:
            is_held = False
            if not ((queue := self._queues.get(thread)) and queue.locked()):
                with suppress(_InUse):
                    await stack.enter_async_context(self.lock(thread, leave_it))
                    is_held = True
            yield is_held

    def close(self) -> None:
        for lane in self._lanes:
            lane.shutdown()
        self._disconnect()


async def seen_through(work: Future[Result]) -> Result:
    """The result of `work`. Cancellations wait for its end, or it could land after the thread's lock is freed."""
    future = asyncio.wrap_future(work)
    try:
        return await asyncio.shield(future)
    except asyncio.CancelledError:
        while not future.done():
            with suppress(asyncio.CancelledError):
                await asyncio.wait([future])
        future.exception()  # the cancellation is what the caller hears of
        raise
