"""What the nodes work with: an assistant's services, one run of the graph, and one node's view of the turn."""

import logging
import threading
import time
from collections import OrderedDict
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import merge_configs

from stepwell.base.host import Host
from stepwell.context.records import recent_turns
from stepwell.context.store import FIELD, ContextData, Store, merge_context
from stepwell.events import Event, NoticeEvent, TextEvent
from stepwell.execution.progress import Progress
from stepwell.models.client import ModelClient
from stepwell.models.connecting import check_model_settings, connect
from stepwell.models.meter import Meter
from stepwell.planning.catalog import Catalog, Mentions
from stepwell.planning.compiler import Compiler, SoFar
from stepwell.planning.shelf import Shelf
from stepwell.prompts.recall import Recall
from stepwell.prompts.sections import RECENT_TURNS
from stepwell.providers import ContextInteraction, ContextRequest, Gathered
from stepwell.registry import Registry
from stepwell.selection import Embedder, default_embeddings
from stepwell.settings import Settings
from stepwell.state import AgentState, PlannedStep
from stepwell.storage.journal import Journal
from stepwell.storage.thread_list import ThreadInfo

_RECALLED_THREADS = 128


async def _no_threads() -> list[ThreadInfo]:
    return []


class Services:
    """What one assistant keeps between turns."""

    def __init__(
        self,
        registry: Registry,
        settings: Settings,
        model: BaseChatModel | None = None,
        embeddings: Embedder | None = None,
    ) -> None:
        if model is None:
            check_model_settings(settings)
        self.registry = registry
        self.settings = settings
        self.has_model = model is not None or settings.model is not None
        self.catalog = Catalog(registry, lambda: embeddings or default_embeddings(settings.embeddings or ""))
        self.open_threads: Callable[[], Awaitable[list[ThreadInfo]]] = _no_threads
        self.refused_options: set[str] = set()
        self._given_model = model
        self._named_models: dict[str, BaseChatModel] = {}
        self._recalls: OrderedDict[str, Recall] = OrderedDict()
        self._guard = threading.Lock()

    @property
    def model(self) -> BaseChatModel | None:
        if self._given_model is not None or self.settings.model is None:
            return self._given_model
        return self.model_named(self.settings.model)

    def model_named(self, name: str) -> BaseChatModel:
        """A model on the server that the settings name."""
        if name not in self._named_models:
            settings = self.settings.model_copy(update={"model": name})
            check_model_settings(settings)
            self._named_models[name] = connect(settings)
        return self._named_models[name]

    def recall(self, thread: str) -> Recall:
        with self._guard:
            recall = self._recalls.setdefault(thread, Recall())
            self._recalls.move_to_end(thread)
            if len(self._recalls) > _RECALLED_THREADS:
                self._recalls.popitem(last=False)
            return recall


@dataclass
class Run:
    """One invocation of the graph. Nothing here is checkpointed."""

    services: Services
    thread: str
    journal: Journal
    listener: Callable[[Event], None] | None = None
    cancelling: str | None = None
    """If set, the turn is only to be closed, and this says why."""
    notices: list[str] = field(default_factory=list)
    gathered: Gathered | None = None
    spoken: str = ""
    fresh: bool = False
    """This run began the turn and has not reached the executor, so the turn's journal is empty."""

    def emit(self, event: Event) -> None:
        if self.listener:
            self.listener(event)

    def speak(self, text: str, speaker: str | None = None) -> None:
        self.spoken += text
        self.emit(TextEvent(text=text, speaker=speaker))

    def begin_paragraph(self) -> None:
        if self.spoken:
            self.speak("\n\n")

    def finish_speaking(self, answer: str) -> None:
        """Say what has not been said of the answer."""
        if not answer.startswith(self.spoken):
            self.begin_paragraph()
            self.spoken = ""
        if rest := answer[len(self.spoken) :]:
            self.speak(rest)


@dataclass(frozen=True)
class ThreadView:
    """What Stepwell's own providers look at."""

    services: Services
    thread: str
    store: Store


current_view: ContextVar[ThreadView | None] = ContextVar("current_view", default=None)


class ServedHost(Host):
    """The surroundings of a capability inside an assistant."""

    def __init__(self, turn: "LiveTurn", step: PlannedStep | None = None) -> None:
        super().__init__(turn.state, step)
        self.turn = turn
        self.thread = turn.run.thread
        self.settings = turn.settings

    @property
    def model(self) -> BaseChatModel | None:
        return self.turn.services.model

    @property
    def embeddings(self) -> Any:
        return self.turn.services.catalog.embeddings

    def current_store(self) -> Store:
        return self.turn.store


class LiveTurn:
    """The turn as one node sees it. A node changes `progress`, and the graph stores it."""

    def __init__(self, run: Run, state: AgentState, config: RunnableConfig) -> None:
        self.run = run
        self.state = state
        self.services = run.services
        self.registry = run.services.registry
        self.settings = run.services.settings
        self.store: ContextData = merge_context(state.get(FIELD), None)
        self.progress = Progress.model_validate(state.get("turn_progress") or {})
        self.meter = Meter(self.progress.usage, self.settings.max_model_calls, run.listener)
        self._config = config
        self._started = time.monotonic()

    @cached_property
    def config(self) -> RunnableConfig:
        """The node's configuration, with the meter among its callbacks."""
        return merge_configs(self._config, {"callbacks": [self.meter]})

    @property
    def steps(self) -> list[PlannedStep]:
        plan = self.state.get("planning_execution_plan")
        return list(plan["steps"]) if plan else []

    @property
    def deadline(self) -> float:
        """On the monotonic clock. Time spent waiting for a person, or dead, does not count."""
        return self._started + self.settings.turn_timeout - self.progress.seconds

    def stored_progress(self) -> dict[str, Any]:
        spent = {"usage": self.meter.usage, "seconds": self.progress.seconds + time.monotonic() - self._started}
        return self.progress.model_copy(update=spent).stored()

    def client(self, model: BaseChatModel, *, in_step: bool = False) -> ModelClient:
        config = None if in_step else self.config
        return ModelClient(model, self.settings, self.meter, config, self.deadline, self.services.refused_options)

    @property
    def shelf(self) -> Shelf:
        return Shelf(self.store, self.registry.context_classes, self.progress.number)

    @cached_property
    def mentions(self) -> Mentions:
        return Mentions(self.registry, ServedHost(self))

    def compiler(self, so_far: SoFar | None = None) -> Compiler:
        return Compiler(self.registry, self.shelf, self.mentions, self.settings.max_steps, so_far)

    async def providers(self) -> Gathered:
        """Gathered once in a run, and again after a resume, since the values are never stored."""
        if self.run.gathered is None:
            earlier = recent_turns(self.store, RECENT_TURNS) if any(self.registry.providers) else []
            interactions = [ContextInteraction(peer_input=r.request, cognitive_output=r.response) for r in earlier]
            request = ContextRequest(
                recent_interactions=[*interactions, ContextInteraction(peer_input=self.progress.request)],
                initial_run=self.progress.number == 1,
                text=self.progress.request,
                thread=self.run.thread,
            )
            token = current_view.set(ThreadView(self.services, self.run.thread, self.store))
            try:
                self.run.gathered = await self.registry.providers.gather(request, self.settings.provider_timeout)
            finally:
                current_view.reset(token)
            for problem in self.run.gathered.problems:
                self.notice(problem, logging.WARNING)
        return self.run.gathered

    def notice(self, text: str, level: int = logging.INFO) -> None:
        """Tell whoever follows the turn or, if nobody does, the log."""
        if self.run.listener:
            self.run.emit(NoticeEvent(text=text))
        else:
            logging.getLogger("stepwell").log(level, text)
