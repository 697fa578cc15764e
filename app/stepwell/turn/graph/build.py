"""Wires the nodes into a LangGraph graph."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from functools import cache, partial
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.config import get_store
from langgraph.errors import GraphBubbleUp
from langgraph.graph import END, START, StateGraph
from langgraph.store.memory import InMemoryStore

from stepwell.capability.calling import Caller, call_anywhere, called_by
from stepwell.capability.dependencies import opened
from stepwell.capability.registry import Registry
from stepwell.context.base import using_classes
from stepwell.context.plain import for_display
from stepwell.context.state import AgentState
from stepwell.errors import ConfigurationError, StorageError, describe, did_you_mean
from stepwell.settings import find_project, load_settings
from stepwell.storage.journal import StoreJournal
from stepwell.turn.execution.progress import Ending
from stepwell.turn.execution.routing import after_executor, after_orchestrator
from stepwell.turn.execution.runtime import TurnRuntime
from stepwell.turn.execution.services import Run, Services
from stepwell.turn.execution.transitions import EndedEarly
from stepwell.turn.graph import nodes

RUN = "__stepwell_run"
"""The key under `configurable` by which an Assistant hands its Run to the nodes."""

Update = dict[str, Any]
Node = Callable[[AgentState], Awaitable[Update]]
RunSource = Callable[[RunnableConfig], Awaitable[Run]]
Wrapper = Callable[[AgentState, Node], Awaitable[Update]]

_NODES: dict[str, Callable[[TurnRuntime], Awaitable[Update]]] = {
    "begin_turn": nodes.begin_turn,
    "classifier": nodes.classifier,
    "orchestrator": nodes.orchestrator,
    "executor": nodes.executor,
    "approval": nodes.approval,
    "respond": nodes.respond,
}
_ANSWERED_FOR = ("classifier", "orchestrator", "executor")
_UNWRAPPED = {"stepwell_node": "unwrapped"}
logger = logging.getLogger("stepwell")


def build_graph(registry: Registry, **wrappers: Wrapper) -> StateGraph[AgentState]:
    """The graph, ready to be added to and compiled.

    To change a node, pass `its_name=wrapper`, where `async def wrapper(state, node)` gives the update and may call
    `await node(state)`.
    """
    for name in wrappers.keys() - _NODES.keys():
        raise ConfigurationError(f"The graph has no node `{name}`.{did_you_mean(name, _NODES)}")
    on_its_own = _standalone_runs(registry)
    graph = StateGraph(AgentState)
    for name in _NODES:  # as partials, since compiling would search a function's bytecode for subgraphs
        node = partial(_run_node, name, wrappers.get(name), on_its_own)
        graph.add_node(name, node, metadata=None if name in wrappers else _UNWRAPPED)
    graph.add_edge(START, "begin_turn")
    graph.add_edge("begin_turn", "classifier")
    graph.add_edge("classifier", "orchestrator")
    graph.add_conditional_edges("orchestrator", _as_router(after_orchestrator, on_its_own), ["executor", "respond"])
    graph.add_conditional_edges(
        "executor", _as_router(after_executor, on_its_own), ["approval", "classifier", "orchestrator", "respond"]
    )
    graph.add_edge("approval", "executor")
    graph.add_edge("respond", END)
    return graph


def needing_no_checkpoint(graph: StateGraph[AgentState]) -> tuple[str, ...]:
    """Before these nodes, all that is new follows from the last checkpoint and the journal, and has done nothing.

    That is not known once a project has wrapped or added a node.
    """
    is_unchanged = all(node.metadata == _UNWRAPPED for node in graph.nodes.values())
    return ("begin_turn", "orchestrator", "respond") if is_unchanged else ()


def _as_router(choose: Callable[[TurnRuntime], str], on_its_own: RunSource) -> Any:
    async def route(state: AgentState, config: RunnableConfig) -> str:
        run: Run = config.get("configurable", {}).get(RUN) or await on_its_own(config)
        return choose(TurnRuntime(run, state, config))

    return route


async def _run_node(
    name: str, wrapper: Wrapper | None, on_its_own: RunSource, state: AgentState, config: RunnableConfig
) -> Update:
    run: Run = config.get("configurable", {}).get(RUN) or await on_its_own(config)
    runtime = TurnRuntime(run, state, config)
    if name != "begin_turn":
        await run.fetch_upload(runtime.progress.attached)

    async def default(given: AgentState) -> Update:
        nonlocal runtime
        runtime = runtime if given is state else TurnRuntime(run, given, config)
        update = await _NODES[name](runtime)
        return {**runtime.public_update(), **update}

    asker = Caller(run.user.name, run.services.settings.query_memory)
    with using_classes(run.services.registry.context_classes), called_by(asker):
        try:
            update = await (default(state) if wrapper is None or run.cancelling else wrapper(state, default))
        except Exception as error:
            if name not in _ANSWERED_FOR or isinstance(error, StorageError | GraphBubbleUp | nodes.CannotGoOn):
                raise
            logger.debug("The node %s failed", name, exc_info=error)
            runtime.apply(EndedEarly(Ending(status="failed", text=for_display(describe(error)))))
            update = {**runtime.public_update(), "control_has_error": True}
    return {**update, **runtime.progress_update()}


def _standalone_runs(registry: Registry) -> RunSource:
    """For a graph with no Assistant, as in LangGraph Studio: the project's settings, and the graph's Store."""
    memory = InMemoryStore()
    never_closed = AsyncExitStack()  # such a graph has no end, so its dependencies last as long as the process
    opening = asyncio.Lock()

    @cache
    def services() -> Services:
        registry.validate()
        made = Services(registry, load_settings(registry.root or find_project()))
        made.models.for_thread(None)  # its import is slow, and here it is off the event loop
        return made

    async def run(config: RunnableConfig) -> Run:
        thread = str(config.get("configurable", {}).get("thread_id", ""))
        made: Services = await call_anywhere(services)
        if registry.dependencies and not made.dependencies:
            async with opening:
                wanted = opened(registry.dependencies, made.settings)
                made.dependencies = made.dependencies or await never_closed.enter_async_context(wanted)
        return Run(made, thread, StoreJournal(get_store() or memory, thread))

    return run
