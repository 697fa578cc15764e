"""What outlives a node: an assistant's services, and one run of the graph."""

import copy
import logging
import re
import threading
from collections import OrderedDict
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from langchain_core.language_models import BaseChatModel

from stepwell.capability.dependencies import Dependencies
from stepwell.capability.providers import Gathered
from stepwell.capability.registry import Registry
from stepwell.context.context_manager import LoadedContext
from stepwell.context.events import Event, InputRequestEvent, TextEvent, Turn
from stepwell.context.origin import Ref
from stepwell.context.records import Decision
from stepwell.context.store import Store
from stepwell.documents.notebook import Notebook
from stepwell.documents.stock import add_stock_capabilities
from stepwell.language.retrieval import Embedder, default_embeddings
from stepwell.models.choosing import Models
from stepwell.models.prompts.recall import Recall
from stepwell.people import User, system_user
from stepwell.planning.catalog import Catalog
from stepwell.settings import Settings
from stepwell.storage.journal import Journal
from stepwell.storage.notes import KeptNote
from stepwell.storage.thread_list import ThreadInfo
from stepwell.turn import tracing
from stepwell.turn.execution.progress import Progress

_RECALLED_THREADS = 128
logger = logging.getLogger("stepwell")


async def _no_threads(user: User) -> list[ThreadInfo]:
    return []


async def _nobody_is_revoked(decision: Decision) -> bool:
    return False


async def _nothing_to_fetch(attached: str) -> None:
    pass


class Services:
    """What one assistant keeps between turns."""

    def __init__(
        self,
        registry: Registry,
        settings: Settings,
        model: BaseChatModel | None = None,
        embeddings: Embedder | None = None,
    ) -> None:
        add_stock_capabilities(registry, settings)
        self.registry = registry
        self.settings = settings
        self.models = Models(settings, model)
        self.catalog = Catalog(registry, lambda: embeddings or default_embeddings(settings.embeddings or ""))
        self.open_threads: Callable[[User], Awaitable[list[ThreadInfo]]] = _no_threads
        self.decider_was_revoked: Callable[[Decision], Awaitable[bool]] = _nobody_is_revoked
        self.notebook_of: Callable[[User], Notebook | None] = lambda user: None
        self.driver_for: Callable[[User], Any] = lambda user: None
        self.fetch_upload: Callable[[str], Awaitable[None]] = _nothing_to_fetch
        self.on_turn: Callable[[Turn, float], None] = lambda turn, seconds: None
        self.last_asked = 0.0
        """When a turn was last asked for, on the monotonic clock. Work in the background gives way to it."""
        self.dependencies: Dependencies = {}
        self._recalls: OrderedDict[str, Recall] = OrderedDict()
        self._guard = threading.Lock()

    def with_registry(self, registry: Registry, dependencies: Dependencies) -> "Services":
        add_stock_capabilities(registry, self.settings)
        other = copy.copy(self)
        other.registry, other.dependencies, other.catalog = registry, dependencies, self.catalog.of(registry)
        return other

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
    user: User = field(default_factory=system_user)
    """Whoever set this run going: the one who asks, or later the one who decides or resumes."""
    attached: str = ""
    """The path of an upload that the request is about."""
    tracer: Any = field(default_factory=tracing.tracer)
    cancelling: str | None = None
    """If set, the turn is only to be closed, and this says why."""
    notices: list[str] = field(default_factory=list)
    gathered: Gathered | None = None
    loaded: dict[Ref, LoadedContext] = field(default_factory=dict)
    """For expressions and answers. A capability loads objects of its own, since it may edit them."""
    notes: list[KeptNote] | None = None
    """Those of the asker's notes that bear on the request, once they have been looked up."""
    is_withheld: bool = False
    """The turn shows a private note that is not this user's, so they are not told its text."""
    spoken: str = ""
    has_begun_turn: bool = False
    fresh: bool = False
    """This run began the turn and has not reached the executor, so the turn's journal is empty."""
    _listener_failed: bool = False
    _has_fetched: bool = False
    last_progress: tuple[object, Progress] | None = None
    """What the last node stored and its parsed form, which the next node then need not parse again."""

    async def fetch_upload(self, attached: str) -> None:
        """Once in a run, since the turn may have begun on another machine."""
        if attached and not self._has_fetched and not self.cancelling:
            await self.services.fetch_upload(attached)
            self._has_fetched = True

    def emit(self, event: Event) -> None:
        """A display that breaks must never change a turn, so a listener's error is only logged."""
        try:
            if self.listener and not (self.is_withheld and isinstance(event, TextEvent | InputRequestEvent)):
                self.listener(event)
        except Exception:
            logger.log(logging.DEBUG if self._listener_failed else logging.WARNING, "A listener failed", exc_info=True)
            self._listener_failed = True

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
        for piece in filter(None, re.split(r"(\n\n)", answer[len(self.spoken) :], maxsplit=1)):
            self.speak(piece)


@dataclass(frozen=True)
class ThreadView:
    """What Stepwell's own providers look at."""

    services: Services
    thread: str
    store: Store
    user: User


current_view: ContextVar[ThreadView | None] = ContextVar("current_view", default=None)
