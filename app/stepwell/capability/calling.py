"""Calling users' functions, sync or async, without blocking the event loop."""

import asyncio
import inspect
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

threads_started: ContextVar[list[Future[Any]] | None] = ContextVar("threads_started", default=None)
"""While a step runs, the calls that it has sent to threads. No timeout can stop one, so a retry waits for them."""


@dataclass(frozen=True)
class Caller:
    """For whom the running code works. Queries use it to share the machine, and to end when nobody waits for them."""

    user: str = ""
    query_memory: int | None = None
    gone: threading.Event = field(default_factory=threading.Event)
    """Set once nobody waits for this thread's result, as after Stop or a timeout."""

    def raise_if_gone(self) -> None:
        if self.gone.is_set():
            raise asyncio.CancelledError  # no `Exception`, so it is never taken for a fault of the data


@dataclass(frozen=True)
class TileRun:
    """The code runs for a board. Nothing may act, and nobody will see a file that it saves."""

    sources: dict[str, Callable[[], datetime | None]] = field(default_factory=dict)
    """What was read, by name. Each gives the time of its newest data if more is overdue."""


tile_run: ContextVar[TileRun | None] = ContextVar("tile_run", default=None)
_NOBODY = Caller()
caller: ContextVar[Caller] = ContextVar("caller", default=_NOBODY)


@contextmanager
def called_by(who: Caller) -> Iterator[None]:
    token = caller.set(who)
    try:
        yield
    finally:
        caller.reset(token)


async def call_anywhere(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Await an async function, or run a plain one in a thread of its own."""
    if inspect.iscoroutinefunction(function):
        return await function(*args, **kwargs)
    outcome: Future[Any] = Future()

    def work() -> None:
        if outcome.set_running_or_notify_cancel():
            try:
                outcome.set_result(function(*args, **kwargs))
            except StopIteration as error:  # a future cannot carry one
                outcome.set_exception(RuntimeError(f"the function raised {error!r}"))
            except BaseException as error:  # noqa: BLE001 - handed to the caller
                outcome.set_exception(error)

    if (started := threads_started.get()) is not None:
        started.append(outcome)
    # A daemon, unlike `asyncio.to_thread`: a call that hangs past its timeout must not keep the process alive.
    with called_by(waiter := replace(caller.get(), gone=threading.Event())):
        threading.Thread(target=copy_context().run, args=(work,), daemon=True).start()
    try:
        result = await asyncio.wrap_future(outcome)
    except asyncio.CancelledError:
        waiter.gone.set()
        raise
    return await result if inspect.isawaitable(result) else result
