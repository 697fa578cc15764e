"""`ask`, `resume`, `approve` and `reject`."""

import asyncio
import shlex
from collections.abc import Awaitable
from contextlib import suppress
from typing import Any, TypeVar

from stepwell.assistant.assistant import Assistant, driver_of, new_thread_id
from stepwell.cli import ASKING
from stepwell.cli.display import Display
from stepwell.cli.options import Options
from stepwell.cli.terminal import say, say_json, warn
from stepwell.context.events import Turn
from stepwell.context.records import thread_head
from stepwell.errors import ConfigurationError, ThreadError
from stepwell.planning.compiler.parameters import read_assignments
from stepwell.unattended.records import RUN_PREFIX

Outcome = TypeVar("Outcome", bound=Turn | None)


async def planner_line(assistant: Assistant, thread: str | None = None) -> str:
    settings, remembered = assistant.settings, None
    with suppress(ThreadError):  # a new thread has none
        remembered = thread_head(await assistant.threads.store(thread)).model if thread else None
    if name := driver_of(assistant).services.models.name_for(remembered):
        return f"planner: the model {name}"
    hint = (
        " OPENAI_API_KEY is set but unused: set STEPWELL_MODEL to plan with a model." if settings.openai_api_key else ""
    )
    return f"planner: embedded, with no model.{hint}"


async def choose_thread(assistant: Assistant, thread: str | None, latest: bool) -> str:
    if latest and thread is not None:
        raise ConfigurationError("Give either --thread or --continue, not both.")
    if not latest:
        return new_thread_id() if thread is None else thread
    if not (threads := [one for one in await assistant.threads.list() if not one.id.startswith(RUN_PREFIX)]):
        raise ThreadError("There is no thread to continue yet. Leave out --continue to start one.")
    return threads[0].id


async def ask(
    assistant: Assistant,
    options: Options,
    text: str,
    thread: str | None,
    latest: bool,
    as_json: bool,
    plan: Any,
    review: bool,
) -> int:
    thread = await choose_thread(assistant, thread, latest)
    warn(await planner_line(assistant, thread))
    display = _display(options, as_json)
    turn = assistant.ask(text, thread, plan, review=review, on_event=display)
    return display.finish(await _interruptible(turn, display, thread))


async def run(
    assistant: Assistant,
    options: Options,
    name: str,
    assignments: list[str],
    objective: str | None,
    thread: str | None,
    latest: bool,
    as_json: bool,
    review: bool,
) -> int:
    parameters = read_assignments(assistant.registry, name, assignments)
    thread = await choose_thread(assistant, thread, latest)
    display = _display(options, as_json)
    running = assistant.run(name, parameters, thread, objective=objective, review=review, on_event=display)
    turn = await _interruptible(running, display, thread)
    # Nobody is there to reply to a scheduled run, so a question must not look like success.
    return display.finish(turn) or (ASKING if turn.status == "needs_input" else 0)


async def resume(assistant: Assistant, options: Options, prefix: str, as_json: bool) -> int:
    thread = (await assistant.threads.find(prefix)).id
    display = _display(options, as_json)
    if turn := await _interruptible(assistant.resume(thread, on_event=display), display, thread):
        return display.finish(turn)
    last = await assistant.last_turn(thread)
    warn(f"The thread {thread} has nothing to resume." + (f" Its last turn, {last.turn}, ended so:" if last else ""))
    if as_json:
        say_json(last and last.model_dump(mode="json"))
    elif last:
        say(last.answer)
    return 0


async def decide(
    assistant: Assistant,
    options: Options,
    thread: str,
    approved: bool,
    step: str | None,
    expect: str | None,
    reason: str,
    as_json: bool,
) -> int:
    display = _display(options, as_json)
    turn = (assistant.approve if approved else assistant.reject)(
        thread, step, expect=expect, reason=reason, on_event=display
    )
    return display.finish(await _interruptible(turn, display, thread))


def _display(options: Options, as_json: bool) -> Display:
    return Display(as_json=as_json, verbose=options.verbose, flags=options.repeated())


async def _interruptible(turn: Awaitable[Outcome], display: Display, thread: str) -> Outcome:
    try:
        return await turn
    except asyncio.CancelledError:
        display.close()
        warn(f"Interrupted. `stepwell resume {shlex.quote(thread)}{display.flags}` finishes the turn.")
        raise
    finally:
        display.close()
