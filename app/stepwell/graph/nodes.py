"""A turn, in the order that it happens."""

import json
from typing import Any
from uuid import uuid4

from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, RemoveMessage
from langgraph.graph.message import REMOVE_ALL_MESSAGES
from langgraph.types import interrupt

from stepwell.base.threads import call_anywhere
from stepwell.context.plain import for_display
from stepwell.context.records import Usage, initial_variables, recent_turns, thread_head
from stepwell.context.store import FIELD, Changes, Store, combine, merge_context
from stepwell.errors import ConfigurationError
from stepwell.events import InputRequestEvent
from stepwell.execution.executor import Executor
from stepwell.execution.gates import Gates
from stepwell.execution.progress import Progress
from stepwell.execution.turn import LiveTurn
from stepwell.graph.answering import conclude
from stepwell.graph.orchestration import adopt, propose
from stepwell.graph.recording import abandon, record
from stepwell.planning.shortlist import ALL_LISTED, shortlist
from stepwell.prompts.budget import cut
from stepwell.prompts.sections import RECENT_TURNS
from stepwell.state.agent_state import turn_defaults

OPTIONS = "stepwell"
"""The key in a request's `additional_kwargs` for its written plan and its wish for a review."""
SUPERSEDED = "A new request came before this turn had finished, so it was cancelled."
_LONGEST_MESSAGE = 1000


async def begin_turn(turn: LiveTurn) -> dict[str, Any]:
    """Reset all but the context, rebuild `messages` from the last turns, and gather the providers."""
    request = next(reversed(turn.state.get("messages", ())), None)
    if not isinstance(request, HumanMessage):
        raise ConfigurationError('A turn starts with the user\'s message: {"messages": [("user", text)]}.')
    changes: Changes = {}
    if turn.progress.id and not turn.progress.closed:  # an Assistant closes such a turn first; Studio does not
        changes, notice = await abandon(turn, SUPERSEDED)
        turn.run.notices.append(notice)
        await turn.run.journal.discard(turn.progress.id)
    changes = combine(changes, initial_variables(turn.store, turn.registry.variables))
    turn.store = merge_context(turn.store, changes)
    options = request.additional_kwargs.get(OPTIONS, {})
    turn.progress = Progress(
        id=uuid4().hex,
        number=thread_head(turn.store).turns + 1,
        request=for_display(str(request.text)),
        written=json.dumps(options["plan"]) if isinstance(options.get("plan"), dict) else options.get("plan"),
        review=bool(options.get("review")),
        notices=turn.run.notices,
    )
    turn.meter.usage = Usage()
    turn.run.fresh = True
    if not turn.run.cancelling:
        await turn.providers()
    messages = [
        RemoveMessage(REMOVE_ALL_MESSAGES),
        *_history(turn.store),
        HumanMessage(turn.progress.request, id=request.id),
    ]
    return {**turn_defaults(), "messages": messages, **({FIELD: changes} if changes else {})}


async def classifier(turn: LiveTurn) -> dict[str, Any]:
    """Shortlist capabilities by local retrieval. A written plan and an initial agent need no list."""
    if turn.run.cancelling or turn.progress.written or turn.registry.initial_agent:
        return {}
    if turn.services.has_model and len(turn.registry.capabilities) <= ALL_LISTED:
        return {
            "planning_active_capabilities": list(turn.registry.capabilities),
            "control_needs_reclassification": False,
        }
    failures = [outcome.error or "" for outcome in turn.progress.outcomes.values() if outcome.status == "failed"]
    text = " ".join([turn.progress.request, *failures])
    names = await call_anywhere(shortlist, turn.services.catalog, text, turn.store)
    return {"planning_active_capabilities": names, "control_needs_reclassification": False}


async def orchestrator(turn: LiveTurn) -> dict[str, Any]:
    """Name the goals and compile the plan; or answer directly; or ask the user."""
    turn.progress.next = "respond"
    if turn.run.cancelling or turn.progress.ending:
        return {}
    return await adopt(turn, await propose(turn))


async def executor(turn: LiveTurn) -> dict[str, Any]:
    """Run the steps that the journal does not have yet."""
    fresh, turn.run.fresh = turn.run.fresh, False
    return await Executor(turn, {} if fresh else await turn.run.journal.read(turn.progress.id)).run()


async def approval(turn: LiveTurn) -> dict[str, Any]:
    """Wait until the journal has a decision. With no Assistant, the resume value makes one."""
    waiting = turn.progress.waiting()
    gates = Gates(turn.run.journal, turn.run.thread, turn.progress, await turn.run.journal.read(turn.progress.id))
    if turn.run.cancelling or turn.progress.waiting() != waiting:
        return {}
    answer = interrupt({"approvals": [action.model_dump(mode="json") for action in waiting]})
    answer = answer if isinstance(answer, dict) else {"approve": answer}
    matching = [a for a in waiting if answer.get("step") in (None, a.step) and answer.get("expect") in (None, a.digest)]
    if matching:
        await gates.decide(answer.get("approve") is True, among=[action.digest for action in matching])
    return {}


async def respond(turn: LiveTurn) -> dict[str, Any]:
    """Answer from what the plan made or used, and record the turn."""
    interrupted = turn.progress.ending or turn.run.cancelling  # then the journal may be ahead of the state
    executor = Executor(turn, await turn.run.journal.read(turn.progress.id) if interrupted else {})
    conclusion = await conclude(turn, executor)
    turn.run.finish_speaking(conclusion.text)
    if conclusion.status == "needs_input":
        question = conclusion.question
        text, choices = (question.text, question.choices) if question else (conclusion.text, [])
        turn.run.emit(InputRequestEvent(question=text, choices=choices))
    changes = record(turn, executor.ledger, conclusion)
    turn.progress.closed = True
    await turn.run.journal.discard(turn.progress.id)
    return {FIELD: changes, "messages": [AIMessage(conclusion.text)]}


def _history(store: Store) -> list[AnyMessage]:
    return [
        kind(cut(text, _LONGEST_MESSAGE))
        for earlier in recent_turns(store, RECENT_TURNS)
        for kind, text in ((HumanMessage, earlier.request), (AIMessage, earlier.response))
    ]
