"""A turn, in the order that it happens. A node changes the turn through `runtime`, and returns what else is new."""

import json
import logging
from typing import Any
from uuid import uuid4

from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, RemoveMessage
from langgraph.graph.message import REMOVE_ALL_MESSAGES
from langgraph.types import interrupt

from stepwell.capability.calling import call_anywhere
from stepwell.context.events import InputRequestEvent
from stepwell.context.origin import now
from stepwell.context.plain import for_display
from stepwell.context.records import Usage, initial_variables, recent_turns, thread_head, turn_count
from stepwell.context.state.agent_state import turn_defaults
from stepwell.context.store import Store, combine
from stepwell.documents.stock import add_stock_capabilities
from stepwell.errors import ConfigurationError
from stepwell.models.prompts.budget import cut
from stepwell.models.prompts.sections import RECENT_TURNS
from stepwell.planning.embedded.choices import picked_request
from stepwell.planning.shortlist import ALL_LISTED, LONGEST, shortlist
from stepwell.turn.answers.conclusion import conclude
from stepwell.turn.execution.decisions import Verdict, decide, end_decisions, follow_decisions
from stepwell.turn.execution.progress import Progress
from stepwell.turn.execution.routing import after_executor
from stepwell.turn.execution.runtime import TurnRuntime
from stepwell.turn.execution.scheduler import run_steps
from stepwell.turn.execution.transitions import TurnBegan
from stepwell.turn.graph.orchestration import adopt, propose
from stepwell.turn.graph.recording import abandon, close_turn

OPTIONS = "stepwell"
"""The key in a request's `additional_kwargs` for its written plan and its other wishes."""
SUPERSEDED = "A new request came before this turn had finished, so it was cancelled."
_LONGEST_MESSAGE = 1000


class CannotGoOn(ConfigurationError):
    """The turn stays as it is, to be resumed."""


async def begin_turn(runtime: TurnRuntime) -> dict[str, Any]:
    """Reset all but the context, rebuild `messages` from the last turns, and gather the providers for a model."""
    request = next(reversed(runtime.state.get("messages", ())), None)
    if not isinstance(request, HumanMessage):
        raise ConfigurationError('A turn starts with the user\'s message: {"messages": [("user", text)]}.')
    if runtime.progress.id and not runtime.progress.closed:  # an Assistant closes such a turn first; Studio does not
        runtime.run.notices.append(await abandon(runtime, SUPERSEDED))
        await runtime.run.journal.discard(runtime.progress.id)
    options, store = request.additional_kwargs.get(OPTIONS, {}), runtime.turn.store
    earlier, text = recent_turns(store, 1), for_display(str(request.text))
    if earlier and not options.get("plan"):
        text = picked_request(text, earlier[-1].question) or text
    progress = Progress(
        id=uuid4().hex,
        number=turn_count(store) + 1,
        request=text,
        began=now(),
        asked_by=runtime.run.user,
        attached=runtime.run.attached or _still_attached(runtime),
        written=json.dumps(options["plan"]) if isinstance(options.get("plan"), dict) else options.get("plan"),
        review=bool(options.get("review")),
        replaces=options.get("replaces", 0),
        without_model=bool(options.get("without_model")),
        model=runtime.services.models.to_remember(thread_head(store).model),
        notices=runtime.run.notices,
    )
    await runtime.run.fetch_upload(progress.attached)
    variables = initial_variables(store, runtime.registry.variables)
    runtime.apply(TurnBegan(progress, combine(runtime.turn.changes, variables)))
    runtime.meter.usage = Usage()
    runtime.run.fresh = runtime.run.has_begun_turn = True
    if not runtime.run.cancelling:
        add_stock_capabilities(runtime.registry, runtime.settings)  # the project may have just got its documents
        for warning in runtime.registry.warnings():
            runtime.notice(warning, logging.WARNING)
        if runtime.uses_model:  # only prompts hold their values
            await runtime.providers()
    messages = [
        RemoveMessage(REMOVE_ALL_MESSAGES),
        *_history(runtime.seen_store),
        HumanMessage(progress.request, id=request.id),
    ]
    return {**turn_defaults(), "messages": messages}


async def classifier(runtime: TurnRuntime) -> dict[str, Any]:
    """Shortlist capabilities by local retrieval. A written plan and an initial agent need no list."""
    listed = runtime.registry.types.listed
    if runtime.run.cancelling or runtime.progress.written or runtime.registry.initial_agent:
        return {}
    if len(listed) <= (ALL_LISTED if runtime.uses_model else LONGEST):  # the embedded planner does its own ranking
        return {"planning_active_capabilities": list(listed), "control_needs_reclassification": False}
    failures = [outcome.error or "" for outcome in runtime.turn.outcomes.values() if outcome.status == "failed"]
    text = " ".join([runtime.progress.request, *failures])
    names = await call_anywhere(shortlist, runtime.services.catalog, text, runtime.turn.store)
    return {"planning_active_capabilities": names, "control_needs_reclassification": False}


async def orchestrator(runtime: TurnRuntime) -> dict[str, Any]:
    """Name the goals and compile the plan; or answer directly; or ask the user."""
    if runtime.run.cancelling or runtime.progress.ending:
        return {}
    return adopt(runtime, await propose(runtime))


async def executor(runtime: TurnRuntime) -> dict[str, Any]:
    """Run the steps that the journal does not have yet."""
    fresh, runtime.run.fresh = runtime.run.fresh, False
    if not fresh:
        await runtime.catch_up()
        _demand_what_is_needed(runtime)
    await run_steps(runtime)
    return {"control_needs_reclassification": after_executor(runtime) == "classifier"}


async def approval(runtime: TurnRuntime) -> dict[str, Any]:
    """Wait until the journal has a decision. With no Assistant, the resume value makes one."""
    waiting = runtime.progress.waiting()
    await runtime.catch_up()
    await follow_decisions(runtime)
    if runtime.run.cancelling or runtime.progress.waiting() != waiting:
        return {}
    answer = interrupt({"approvals": [action.model_dump(mode="json") for action in waiting]})
    answer = answer if isinstance(answer, dict) else {"approve": answer}
    named = [action for action in waiting if answer.get("step") in (None, action.step, action.loop)]
    if matching := [action.digest for action in named if answer.get("expect") in (None, action.digest)]:
        async with runtime.deciding():
            await decide(runtime, Verdict(answer.get("approve") is True, among=matching))
    return {}


async def respond(runtime: TurnRuntime) -> dict[str, Any]:
    """Answer from what the plan made or used, and record the turn."""
    if runtime.progress.ending or runtime.run.cancelling:  # then the journal may be ahead of the state
        await runtime.catch_up()
    await end_decisions(runtime)
    conclusion = await conclude(runtime)
    runtime.run.finish_speaking(conclusion.text)
    if conclusion.status == "needs_input":
        question = conclusion.question
        text, choices = (question.text, question.choices) if question else (conclusion.text, [])
        runtime.run.emit(InputRequestEvent(question=text, choices=choices))
    if runtime.meter.usage.model_calls:
        await runtime.notes()  # an earlier run of this turn may have shown them to the model
    close_turn(runtime, conclusion)
    await runtime.run.journal.discard(runtime.progress.id)
    return {"messages": [AIMessage(conclusion.text)]}


def _demand_what_is_needed(runtime: TurnRuntime) -> None:
    """What this process lacks and can be given must not use up an approval, or run half of an agent's work."""
    registry, progress = runtime.registry, runtime.progress
    if runtime.run.cancelling or runtime.run.has_begun_turn:
        return
    for step in runtime.turn.open_steps():
        name, gate = step["capability"], progress.gates.get(step["context_key"])
        if name not in registry.capabilities and registry.left_out and not (gate and gate.status == "rejected"):
            raise CannotGoOn(
                f"`{name}` is not loaded, so nothing was run. Mend this, and resume: {registry.warnings()[0]}"
            )
        if registry.needs_threads_model(name) and progress.usage.model_calls:
            try:
                problem = "" if runtime.model else "Resume the thread with --model."
            except ConfigurationError as error:
                problem = str(error)
            if problem:
                raise CannotGoOn(f"The agent `{name}` needs a model to go on, so nothing was run. {problem}")


def _still_attached(runtime: TurnRuntime) -> str:
    """An upload stays with its thread, whatever the server's own data is. `--data` on a command replaces it."""
    is_replaced = runtime.run.user.via != "http" and runtime.services.settings.data_to_remember("")
    return "" if is_replaced else thread_head(runtime.turn.store).attached


def _history(store: Store) -> list[AnyMessage]:
    return [
        kind(cut(text, _LONGEST_MESSAGE))
        for earlier in recent_turns(store, RECENT_TURNS)
        for kind, text in ((HumanMessage, earlier.request), (AIMessage, earlier.response))
    ]
