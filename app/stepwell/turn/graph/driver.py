"""Runs the graph on Stepwell's saver. Whoever calls a method that writes holds the thread's lock, except to decide."""

import asyncio
import copy
import time
from collections.abc import AsyncIterator, Callable, Collection, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from typing import Any, cast

from langchain_core.messages import HumanMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import merge_configs
from langgraph.graph import StateGraph
from langgraph.graph.state import CompiledStateGraph

from stepwell.context.context_manager import ContextManager
from stepwell.context.events import Event, StartEvent, Turn
from stepwell.context.origin import refs_in
from stepwell.context.privacy import WITHHELD, withheld_from, withheld_record
from stepwell.context.records import Approval, TurnRecord, turn_record
from stepwell.context.rows import members
from stepwell.context.state import AgentState, PlannedStep
from stepwell.context.state.agent_state import turn_defaults
from stepwell.context.store import FIELD, Changes, Store
from stepwell.errors import ThreadError
from stepwell.people import User, system_user
from stepwell.storage.database import Database
from stepwell.storage.journal import SqlJournal
from stepwell.storage.saver import NO_CHECKPOINT_BEFORE, Recovery, Saver
from stepwell.storage.thread_list import UNFINISHED, WAITING, claim, thread_info
from stepwell.turn.answers.conclusion import Conclusion, while_waiting
from stepwell.turn.answers.results import summarise
from stepwell.turn.execution.decisions import Verdict, chosen_gates, decide, expire
from stepwell.turn.execution.progress import STATE_FIELD, Progress
from stepwell.turn.execution.runtime import TurnRuntime
from stepwell.turn.execution.services import Run, Services
from stepwell.turn.graph.build import RUN, needing_no_checkpoint
from stepwell.turn.graph.nodes import SUPERSEDED
from stepwell.turn.graph.recording import abandon, cancellation_notice, turn_record_of
from stepwell.turn.tracing import as_message, traced

Listener = Callable[[Event], None] | None
STOPPED = "The turn was stopped."


class JournalledTurns(Recovery):
    """Steps are durable in the journal, so in mid-turn a checkpoint may be lost, and its node may run again."""

    def is_journalled(self, values: Mapping[str, Any]) -> bool:
        return bool((progress := values.get(STATE_FIELD)) and not progress.get("closed"))

    def can_run_again(self, channels: Collection[str]) -> bool:
        return STATE_FIELD in channels  # only Stepwell's own nodes write it

    def first_request(self, values: Mapping[str, Any]) -> str:
        progress = values.get(STATE_FIELD) or {}
        return str(progress.get("request", "")) if progress.get("number") == 1 and progress.get("plans") else ""


@dataclass
class _Loaded:
    services: Services
    graph: CompiledStateGraph[AgentState]


class Driver:
    def __init__(self, services: Services, graph: StateGraph[AgentState], saver: Saver) -> None:
        self.saver = saver
        self.database = saver.database
        self._loaded = _Loaded(services, graph.compile(checkpointer=saver))
        self.user = system_user()
        self._running: dict[str, tuple[asyncio.Timeout, Run]] = {}

    @property
    def services(self) -> Services:
        return self._loaded.services

    @property
    def is_idle(self) -> bool:
        return not self._running

    def use(self, services: Services, graph: StateGraph[AgentState]) -> None:
        """From the next run on, for every user."""
        self._loaded.services, self._loaded.graph = services, graph.compile(checkpointer=self.saver)

    def as_user(self, user: User) -> "Driver":
        bound = copy.copy(self)
        bound.user = user
        return bound

    def elsewhere(self, services: Services, database: Database) -> "Driver":
        """For the same user and graph, with its threads in another database."""
        return Driver(services, self._loaded.graph.builder, Saver(database, JournalledTurns())).as_user(self.user)

    def journal(self, thread: str) -> SqlJournal:
        return SqlJournal(self.database, thread)

    async def state(self, thread: str) -> dict[str, Any]:
        snapshot = await self._loaded.graph.aget_state(_config(thread))
        return {"messages": [], FIELD: {}, **turn_defaults(), **snapshot.values}

    async def ask(
        self, thread: str, request: HumanMessage, config: RunnableConfig | None, listener: Listener, attached: str = ""
    ) -> Turn:
        run = self._run(thread, listener)
        run.attached = attached
        info = await self.database.run(lambda transaction: claim(transaction, thread, self.user.name), "write", thread)
        if info.status in (UNFINISHED, WAITING):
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

    def stop(self, thread: str) -> bool:
        """Make the turn that this process runs on the thread end as cancelled. False if there is none."""
        if (running := self._running.get(thread)) and not running[1].cancelling and not running[0].expired():
            running[0].reschedule(0)
        return running is not None

    def is_running(self, thread: str) -> bool:
        return thread in self._running

    async def is_run_for_user(self, thread: str) -> bool:
        """Whether this user has set the thread's turn going or, if that has yet to begin, owns the thread."""
        info = await self.database.run(lambda transaction: thread_info(transaction, thread))
        running = self._running.get(thread)
        return self.user.identity == (running[1].user.identity if running else info and info.owner.casefold())

    async def as_seen(self, turn: Turn) -> Turn:
        """A turn that was described for another user, as this one may see it."""
        runtime = await self.looked_at(turn.thread)
        if turn.turn not in withheld_from(self.user, runtime.turn.store):
            return turn
        blank = {"answer": WITHHELD, "plan": {"steps": []}, "results": [], "contexts": {}}
        return turn.model_copy(update=blank | {"approvals": runtime.waiting_as_seen()})

    async def decide(self, thread: str, verdict: Verdict) -> tuple[Progress, bool]:
        """Store a decision. Gives the turn that it is about, and whether it came in time."""
        # Read before queueing: an action that only comes up meanwhile is one that this caller has never seen.
        seen = [gate.approval.digest for gate in chosen_gates(await self.looked_at(thread), verdict).values()]
        async with self._deciding(thread) as runtime:
            return runtime.progress, await decide(runtime, replace(verdict, among=seen))

    async def expire(self, thread: str) -> Progress | None:
        """Store the expiry of what nobody decided in time. Gives its turn, or None if there was nothing."""
        async with self._deciding(thread) as runtime:
            return runtime.progress if await expire(runtime) else None

    @asynccontextmanager
    async def _deciding(self, thread: str) -> AsyncIterator[TurnRuntime]:
        journal = SqlJournal(self.database, thread, only_decides=True)
        async with journal.deciding():
            runtime = await self.looked_at(thread)
            runtime.run.journal = journal
            yield runtime

    async def go_on(self, thread: str, decided: Progress, config: RunnableConfig | None, listener: Listener) -> Turn:
        """Run the turn that had a decision as far as it can go, unless whoever held the thread has ended it."""
        run, state = self._run(thread, listener), await self.state(thread)
        if (state.get(STATE_FIELD) or {}).get("id") == decided.id and await self.is_unfinished(thread):
            return await self._invoke(run, None, config)
        if (record := turn_record(state[FIELD], decided.number)) is None:
            raise ThreadError(f"The decision is stored, but the thread `{thread}` no longer has that turn.")
        turn = self.describe(thread, state[FIELD], record)
        run.finish_speaking(turn.answer)
        return turn

    async def pending(self, thread: str) -> list[Approval]:
        return (await self.looked_at(thread)).waiting_as_seen()

    async def closing_changes(self, thread: str, reason: str) -> tuple[int, Changes] | None:
        """The number of an unfinished turn, and what cancelling it would store. Nothing is written."""
        runtime = await self.looked_at(thread)
        if not runtime.progress.id or runtime.progress.closed:
            return None
        await abandon(runtime, reason)
        return runtime.progress.number, runtime.turn.changes

    async def is_unfinished(self, thread: str) -> bool:
        # `tasks`, since `next` is empty when the process died between a node's writes and the checkpoint.
        return bool((await self._loaded.graph.aget_state(_config(thread))).tasks)

    async def was_interrupted(self, thread: str) -> bool:
        info = await self.database.run(lambda transaction: thread_info(transaction, thread))
        return info is not None and info.status == UNFINISHED and await self.is_unfinished(thread)

    def _run(self, thread: str, listener: Listener) -> Run:
        return Run(self.services, thread, self.journal(thread), listener, self.user)

    async def looked_at(self, thread: str) -> TurnRuntime:
        for _ in range(2):
            runtime = TurnRuntime(self._run(thread, None), cast(AgentState, await self.state(thread)), {})
            # Gates are always in the journal. If it is empty, the turn has ended since its checkpoint was read.
            if await runtime.catch_up() or not runtime.progress.waiting():
                break
        return runtime

    async def _invoke(self, run: Run, given: Any, config: RunnableConfig | None = None) -> Turn:
        about = {
            "gen_ai.agent.name": "stepwell",
            "gen_ai.provider.name": "stepwell",
            "gen_ai.conversation.id": run.thread,
        }
        with traced(run.tracer, "invoke_agent", "stepwell", about) as trace:
            for request in given["messages"] if given else ():
                trace.content("gen_ai.input.messages", [as_message("user", request.text)])
            turn = await self._until_stopped(run, given, config)
            trace.note({"stepwell.turn": turn.turn, "stepwell.status": turn.status})
            trace.content("gen_ai.output.messages", [as_message("assistant", turn.answer)])
            if turn.status == "failed":
                trace.failed("_OTHER")
            return turn

    async def _until_stopped(self, run: Run, given: Any, config: RunnableConfig | None) -> Turn:
        try:
            async with asyncio.timeout(None) as stopper:
                self._running[run.thread] = stopper, run
                return await self._run_graph(run, given, config)
        except TimeoutError:
            if not stopper.expired():
                raise
        finally:
            del self._running[run.thread]
        if turn := await self.cancel(run.thread, STOPPED):
            return turn
        store = (await self.state(run.thread))[FIELD]  # it had not begun, or had just ended
        if run.last_progress and (record := turn_record(store, run.last_progress[1].number)):
            return self.describe(run.thread, store, record)
        raise ThreadError("The turn was stopped before it began. Nothing was done.")

    async def _run_graph(self, run: Run, given: Any, config: RunnableConfig | None) -> Turn:
        own = {
            "thread_id": run.thread,
            RUN: run,
            NO_CHECKPOINT_BEFORE: needing_no_checkpoint(self._loaded.graph.builder),
        }
        config = merge_configs(config, {"configurable": own})
        run.emit(StartEvent(thread=run.thread))
        began = time.monotonic()
        # Any weaker durability runs a finished node again after a kill.
        values = await self._loaded.graph.ainvoke(given, config, durability="sync")
        runtime = TurnRuntime(run, cast(AgentState, values), {})
        progress, store = runtime.progress, runtime.turn.store
        record = turn_record(store, progress.number) if progress.closed else None
        record = record or turn_record_of(runtime, Conclusion("needs_approval", while_waiting(runtime)))
        if not run.spoken.endswith(record.response):
            run.finish_speaking(record.response)
        turn = self.describe(run.thread, store, record, runtime.contexts)
        turn.approvals = runtime.waiting_as_seen()
        run.services.on_turn(turn, time.monotonic() - began)
        return turn

    def describe(self, thread: str, store: Store, record: TurnRecord, manager: ContextManager | None = None) -> Turn:
        record = withheld_record(record, withheld_from(self.user, store))
        manager = manager or ContextManager({FIELD: store}, self.services.registry.context_classes)
        contexts: dict[str, dict[str, dict[str, Any]]] = {}
        for ref in members(store, refs_in(record.made)):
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


def _config(thread: str) -> RunnableConfig:
    return {"configurable": {"thread_id": thread}}
