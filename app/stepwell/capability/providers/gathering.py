"""Asking providers for their values: all at once, each under a timeout, none able to fail the others."""

import asyncio
import inspect
import logging
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from textwrap import shorten
from typing import Any

from pydantic import JsonValue
from pydantic_core import to_jsonable_python

from stepwell.capability.calling import call_anywhere
from stepwell.capability.providers.provider import ContextProvider, ContextRequest, TemporalScope
from stepwell.capability.providers.secrets import secret_in_value
from stepwell.context.plain import for_display
from stepwell.errors import describe

DEFAULT_TIMEOUT = 2.0
_TIME_TO_UNWIND = 0.05
_LONGEST_CAUSE = 300

logger = logging.getLogger("stepwell.providers")
_abandoned: set[asyncio.Task[Any]] = set()  # the loop holds tasks only weakly


@dataclass(frozen=True)
class Gathered:
    """`values` has every scope, each sorted by name. `problems` has a sentence for each provider that failed."""

    values: dict[TemporalScope, dict[str, JsonValue]]
    problems: list[str]


@dataclass(frozen=True)
class _Answer:
    value: JsonValue = None
    problem: str | None = None


async def gather(providers: Iterable[ContextProvider], request: ContextRequest, timeout: float) -> Gathered:
    async with asyncio.TaskGroup() as group:
        asked = [
            (provider, group.create_task(_ask_in_time(provider, request, timeout)))
            for provider in sorted(providers, key=lambda provider: provider.NAME)
        ]
    gathered = Gathered({scope: {} for scope in TemporalScope}, [])
    for provider, task in asked:
        answer = task.result()
        if answer.problem:
            gathered.problems.append(f"Provider `{provider.NAME}` {answer.problem.rstrip('.')}.")
        elif answer.value is not None:
            gathered.values[provider.SCOPE][provider.NAME] = answer.value
    return gathered


async def gather_by_name(
    providers: Iterable[ContextProvider], request: ContextRequest, timeout: float
) -> dict[str, JsonValue]:
    """The values of all scopes, sorted by name. Problems are logged."""
    gathered = await gather(providers, request, timeout)
    for problem in gathered.problems:
        logger.warning("%s", problem)
    values = {name: value for scoped in gathered.values.values() for name, value in scoped.items()}
    return {name: values[name] for name in sorted(values)}


async def stop(tasks: Collection[asyncio.Task[Any]], patience: float) -> None:
    """Cancel tasks and wait for them to end, but no longer than `patience` for one that will not."""
    running = [task for task in tasks if task.cancel()]
    for task in running:
        _abandoned.add(task)
        task.add_done_callback(_abandoned.discard)
    if running:
        await asyncio.wait(running, timeout=patience)


def cause_of(error: BaseException) -> str:
    return shorten(describe(error), _LONGEST_CAUSE, placeholder=" …")


async def _ask_in_time(provider: ContextProvider, request: ContextRequest, default: float) -> _Answer:
    timeout = getattr(provider, "TIMEOUT", None) or default
    # Not `asyncio.timeout` or `wait_for`: they wait for the provider to accept its cancellation.
    task = asyncio.create_task(_ask(provider, request), name=f"provider {provider.NAME}")
    try:
        done, _ = await asyncio.wait([task], timeout=timeout)
    finally:
        await stop([task], _TIME_TO_UNWIND)
    if not done:
        return _Answer(problem=f"timed out after {timeout:g} s")
    return _Answer(problem="was cancelled") if task.cancelled() else task.result()


async def _ask(provider: ContextProvider, request: ContextRequest) -> _Answer:
    try:
        value = await call_anywhere(provider.context, request.model_copy(deep=True))
        while inspect.isawaitable(value):
            value = await value
    except (Exception, SystemExit) as error:  # noqa: BLE001 - a broken provider is reported, and the turn goes on
        return _Answer(problem=f"failed: {cause_of(error)}")
    try:
        return _as_json(value, provider.NAME)
    except Exception as error:  # noqa: BLE001 - a value's own serializers run here
        return _Answer(problem=f"returned a value that cannot be written as JSON: {cause_of(error)}")


def _as_json(value: Any, name: str) -> _Answer:
    secret = secret_in_value(value, name)
    if not secret:
        value = for_display(to_jsonable_python(value, bytes_mode="hex", fallback=_array_as_list))
        secret = secret_in_value(value, name)  # aliases, computed fields and serializers add names of their own
    return _Answer(problem=f"was withheld: `{secret}` is a secret") if secret else _Answer(value)


def _array_as_list(value: Any) -> Any:
    """NumPy's arrays and numbers convert. Other objects are refused, since their `repr` could show anything."""
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"it holds a {type(value).__name__}; return a pydantic model, a dataclass or plain values")
