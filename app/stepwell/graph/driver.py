"""Runs the graph on Stepwell's saver. Whoever calls a method that writes holds the thread's lock."""

import copy
from collections.abc import Callable, Collection
from typing import Any, cast

from langchain_core.messages import HumanMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import merge_configs
from langgraph.graph import StateGraph

from stepwell.context.context_manager import ContextManager
from stepwell.context.origin import refs_in
from stepwell.context.records import Approval, TurnRecord, turn_record
from stepwell.context.store import FIELD, Changes, Store
from stepwell.events import Event, StartEvent, Turn
from stepwell.execution.executor import Executor
from stepwell.execution.gates import Digests
from stepwell.execution.turn import LiveTurn, Run, Services
from stepwell.graph.answering import findings_of, paragraphs
from stepwell.graph.build import RUN
from stepwell.graph.nodes import SUPERSEDED
from stepwell.graph.recording import abandon, cancellation_notice
from stepwell.graph.rendering import Findings, approvals_text, shortfalls, summarise
from stepwell.state import AgentState, PlannedStep
from stepwell.state.agent_state import turn_defaults
from stepwell.storage.journal import SqlJournal
from stepwell.storage.saver import Saver
from stepwell.storage.thread_list import UNFINISHED, WAITING, thread_info

Listener = Callable[[Event], None] | None


class Driver:
    def __init__(self, services: Services, graph: StateGraph[AgentState], saver: Saver) -> None:
        self.services = services
        self.saver = saver
        self.database = saver.database
        self._graph = graph.compile(checkpointer=saver)

    def journal(self, thread: str) -> SqlJournal:
        return SqlJournal(self.database, thread)

    async def state(self, thread: str) -> dict[str, Any]:
        snapshot = await self._graph.aget_state(_config(thread))
        return {"messages": [], FIELD: {}, **turn_defaults(), **snapshot.values}

    async def ask(self, thread: str, request: HumanMessage, config: RunnableConfig | None, listener: Listener) -> Turn:
        run = self._run(thread, listener)
        info = await self.database.run(lambda transaction: thread_info(transaction, thread))
        if info and info.status in (UNFINISHED, WAITING):
            closed = await self.cancel(thread, SUPERSEDED)
            if closed and closed.status == "cancelled":
                run.notices.append(cancellation_notice(closed.turn, closed.results))
        return await self._invoke(run, {"messages": [request]}, config)

    async def resume(self, thread: str, config: RunnableConfig | None, listener: Listener) -> Turn | None:
        return (
            await self._invoke(self._run(thread, listener), None, config) if await self.is_unfinished(thread) else None
        )

    async def cancel(self, thread: str, reason: str) -> Turn | None:
        """The graph itself closes the turn: each node that is left does nothing but gather what was finished."""
        run = self._run(thread, None)
        run.cancelling = reason
        return await self._invoke(run, None) if await self.is_unfinished(thread) else None

    async def decide(
        self,
        thread: str,
        approved: bool,
        step: str | None,
        expect: Digests,
        seen: Collection[str],
        config: RunnableConfig | None,
        listener: Listener,
    ) -> Turn:
        turn, executor = await self._looked_at(thread)
        await executor.gates.decide(approved, step, expect, () if turn.progress.closed else seen)
        return await self._invoke(self._run(thread, listener), None, config)

    async def pending(self, thread: str) -> list[Approval]:
        turn, _ = await self._looked_at(thread)
        return turn.progress.waiting()

    async def closing_changes(self, thread: str, reason: str) -> tuple[int, Changes] | None:
        """The number of an unfinished turn, and what cancelling it would store. Nothing is written."""
        values = await self.state(thread)
        turn = LiveTurn(self._run(thread, None), cast(AgentState, values), {})
        if not turn.progress.id or turn.progress.closed:
            return None
        return turn.progress.number, (await abandon(turn, reason))[0]

    async def is_unfinished(self, thread: str) -> bool:
        # `tasks`, since `next` is empty when the process died between a node's writes and the checkpoint.
        return bool((await self._graph.aget_state(_config(thread))).tasks)

    async def was_interrupted(self, thread: str) -> bool:
        info = await self.database.run(lambda transaction: thread_info(transaction, thread))
        return info is not None and info.status == UNFINISHED and await self.is_unfinished(thread)

    def _run(self, thread: str, listener: Listener) -> Run:
        return Run(self.services, thread, self.journal(thread), listener)

    async def _looked_at(self, thread: str) -> tuple[LiveTurn, Executor]:
        turn = LiveTurn(self._run(thread, None), cast(AgentState, await self.state(thread)), {})
        return turn, Executor(turn, await turn.run.journal.read(turn.progress.id))

    async def _invoke(self, run: Run, given: Any, config: RunnableConfig | None = None) -> Turn:
        config = merge_configs(config, {"configurable": {"thread_id": run.thread, RUN: run}})
        run.emit(StartEvent(thread=run.thread))
        # Any weaker durability runs a finished node again after a kill.
        values = await self._graph.ainvoke(given, config, durability="sync")
        return self._turn(LiveTurn(run, cast(AgentState, values), {}))

    def _turn(self, turn: LiveTurn) -> Turn:
        progress = turn.progress
        record = turn_record(turn.store, progress.number) if progress.closed else None
        outcome = self.describe(turn.run.thread, turn.store, record or _waiting_record(turn))
        if not turn.run.spoken.endswith(outcome.answer):
            turn.run.finish_speaking(outcome.answer)
        return outcome.model_copy(update={"approvals": progress.waiting()})

    def describe(self, thread: str, store: Store, record: TurnRecord) -> Turn:
        manager = ContextManager({FIELD: store}, self.services.registry.context_classes)
        contexts: dict[str, dict[str, dict[str, Any]]] = {}
        for ref in refs_in(record.made):
            if ref.key in store.get(ref.type, ()):
                contexts.setdefault(ref.type, {})[ref.key] = summarise(manager, ref)
        return Turn(
            thread=thread,
            turn=record.number,
            status=record.status,
            answer=record.response,
            plan={"steps": cast(list[PlannedStep], copy.deepcopy(record.steps))},
            results=record.results,
            contexts=contexts,
            usage=record.usage,
        )


def _waiting_record(turn: LiveTurn) -> TurnRecord:
    """A turn that waits, in the shape of a finished one."""
    progress, ledger = turn.progress, Executor(turn, {}).ledger
    found = findings_of(turn, ledger)
    reached = Findings([], found.goals, {}, found.silent).rendered()
    parts = (reached, "\n".join(shortfalls(ledger)), approvals_text(progress.waiting()), *progress.notices)
    return TurnRecord(
        number=progress.number,
        request=progress.request,
        response=paragraphs(*found.said, *parts),
        status="needs_approval",
        steps=[dict(step) for step in ledger.steps],
        results=ledger.results(),
        made=[made for outcome in progress.outcomes.values() for made in outcome.made],
        usage=progress.usage,
    )


def _config(thread: str) -> RunnableConfig:
    return {"configurable": {"thread_id": thread}}
