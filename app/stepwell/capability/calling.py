"""Calling users' functions, sync or async, without blocking the event loop."""

import asyncio
import inspect
import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial
from queue import SimpleQueue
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


_MOST_IDLE = 8
_idle: dict[str, SimpleQueue[Callable[[], None]]] = {}
"""By user, the inbox of a thread that waits for another call. To start a thread costs more than most calls do."""
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)


def _start(work: Callable[[], None], user: str) -> None:
    """On a daemon, unlike `asyncio.to_thread`: a call that hangs past its timeout must not keep the process alive.

    A thread works for one user only, since a function may leave a session in a `threading.local`.
    """
    if (inbox := _idle.pop(user, None)) is None:
        threading.Thread(target=_serve, args=[inbox := SimpleQueue(), user], daemon=True).start()
    inbox.put(work)


def _serve(inbox: SimpleQueue[Callable[[], None]], user: str) -> None:
    while True:
        inbox.get()()
        if len(_idle) >= _MOST_IDLE or _idle.setdefault(user, inbox) is not inbox:
            return


async def call_anywhere(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Await an async function, or run a plain one in another thread."""
    if inspect.iscoroutinefunction(function):
        return await function(*args, **kwargs)
    outcome: Future[Any] = Future()

    def work() -> None:
        if outcome.set_running_or_notify_cancel():
            try:
                outcome.set_result(function(*args, **kwargs))
            except StopIteration:  # a future cannot carry one
                outcome.set_exception(RuntimeError("the function raised StopIteration"))
            except BaseException as error:  # noqa: BLE001 - handed to the caller
                outcome.set_exception(error)

    if (started := threads_started.get()) is not None:
        started.append(outcome)
    with called_by(waiter := replace(caller.get(), gone=threading.Event())):
        _start(partial(copy_context().run, work), waiter.user)
    try:
        result = await asyncio.wrap_future(outcome)
    except asyncio.CancelledError:
        waiter.gone.set()
        raise
    return await result if inspect.isawaitable(result) else result
