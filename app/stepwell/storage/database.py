"""What the storage layer needs of a database: transactions that include LangGraph's saver, and a lock per thread."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractAsyncContextManager, asynccontextmanager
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

    def many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None: ...

    def drop_checkpoints(self, thread: str, *, keep: str = "") -> None:
        """Delete a thread's checkpoints and their pending writes, all but the one with the id `keep`."""

    def guard_contents(self, *, deleting: bool) -> None:
        """Until the transaction ends, keep those who share rows of `contents` apart from one who deletes them."""


class Database(ABC):
    def __init__(self, workers: int) -> None:
        self._workers = ThreadPoolExecutor(workers, thread_name_prefix="stepwell-db")
        self._queues: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    @abstractmethod
    def transact(self, work: Callable[[Transaction], Result], mode: Mode = "read", thread: str = "") -> Result:
        """Do `work` whole or not at all. `thread` names the thread written to. Raises StorageError."""

    @abstractmethod
    def _lock_across_processes(self, thread: str, on_wait: Callable[[], None]) -> AbstractAsyncContextManager[None]:
        """A lock that the death of its holder frees."""

    @abstractmethod
    def _disconnect(self) -> None: ...

    def reclaim_space(self) -> None:  # noqa: B027 - a server does this by itself
        """Give the space of deleted rows back to the file system."""

    async def run(self, work: Callable[[Transaction], Result], mode: Mode = "read", thread: str = "") -> Result:
        """`transact`, off the event loop. A write that was asked for ends before a cancellation gets through."""
        future = asyncio.wrap_future(self._workers.submit(self.transact, work, mode, thread))
        try:
            return await asyncio.shield(future)
        except asyncio.CancelledError:
            await asyncio.gather(future, return_exceptions=True)  # or it could land after the thread's lock is freed
            raise

    @asynccontextmanager
    async def lock(self, thread: str, on_wait: Callable[[], None] = lambda: None) -> AsyncIterator[None]:
        """Hold a thread. Tasks of one process get it in the order that they asked."""
        async with self._queues.setdefault(thread, asyncio.Lock()), self._lock_across_processes(thread, on_wait):
            yield

    def close(self) -> None:
        self._workers.shutdown()
        self._disconnect()
