"""What a node works with: the record of the turn, the one way to change it, and the services around it."""

import logging
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from functools import cached_property
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import merge_configs

from stepwell.capability.host import Host
from stepwell.capability.providers import ContextInteraction, ContextRequest, Gathered
from stepwell.context.context_manager import ContextManager
from stepwell.context.events import NoticeEvent, TextEvent
from stepwell.context.privacy import WITHHELD, seen_by, withheld_from
from stepwell.context.records import HEAD, Approval, recent_turns
from stepwell.context.state import AgentState, PlannedStep
from stepwell.context.store import FIELD, THREAD, Store, merge_context
from stepwell.errors import ConfigurationError
from stepwell.models.client import ModelClient
from stepwell.models.meter import UsageMeter
from stepwell.models.prompts.budget import Section, cut
from stepwell.models.prompts.sections import RECENT_TURNS, listing, provider_sections
from stepwell.people import User
from stepwell.planning.compiler import Compiler, EarlierSteps, StoredContext
from stepwell.planning.embedded.objectives import EnglishObjectives
from stepwell.planning.hooks import Hooks
from stepwell.storage.journal import GATE
from stepwell.storage.notes import KeptNote
from stepwell.turn.execution.progress import STATE_FIELD, Progress
from stepwell.turn.execution.running_turn import RunningTurn
from stepwell.turn.execution.services import Run, ThreadView, current_view
from stepwell.turn.execution.transitions import StepEnded, Transition, decided_elsewhere, replayed
from stepwell.turn.tracing import ModelSpans

_LONGEST_NOTE = 400


class TurnRuntime:
    def __init__(self, run: Run, state: AgentState, config: RunnableConfig) -> None:
        self.run = run
        self.state = state
        self.services = run.services
        self.registry = run.services.registry
        stored, plan = state.get("turn_progress") or {}, state.get("planning_execution_plan")
        known = run.last_progress[1] if run.last_progress and run.last_progress[0] is stored else None
        progress = known or Progress.model_validate(stored)
        self._turn = RunningTurn(progress, plan.get("steps", []) if plan else [], merge_context(state.get(FIELD), None))
        self._first = self._turn
        remembered = self._turn.store.get(THREAD, {}).get(HEAD, {}).get("data", "")
        self.settings = run.services.settings.on_thread(remembered, progress.attached)
        self.meter = UsageMeter(progress.usage, self.settings, run.emit if run.listener else None)
        self._config = config
        self._started = time.monotonic()
        self._advance(())

    # The record

    @property
    def turn(self) -> RunningTurn:
        return self._turn

    @property
    def progress(self) -> Progress:
        return self._turn.progress

    @property
    def asker(self) -> User:
        return self.progress.asked_by or self.run.user

    @property
    def seen_store(self) -> Store:
        """The store without the turns that show another's private notes."""
        return seen_by(self.asker, self._turn.store)

    def waiting_as_seen(self) -> list[Approval]:
        """What waits. Of a plan that holds another's private note, this user sees only that there is one."""
        is_withheld = withheld_from(self.run.user, self._turn.store).get(self.progress.number)
        blank = {"parameters": {"steps": []}, "note": WITHHELD}
        return [
            action.model_copy(update=blank) if is_withheld and not action.capability else action
            for action in self.progress.waiting()
        ]

    def apply(self, *transitions: Transition) -> None:
        """Change the record, for what a resumed turn would work out again by itself."""
        self._advance(transitions)
        self._announce(transitions)

    async def commit(self, *transitions: Transition) -> None:
        """Change the record, and return once that is on disk.

        The record changes before the first await, so the journal has the store's own order.
        """
        self._advance(transitions)
        entries = {name: entry for one in transitions for name, entry in one.journal_entries().items()}
        audit = [row for one in transitions for row in one.audit_rows(self._turn)]
        await self.run.journal.write(self.progress.id, entries, audit)
        self._announce(transitions)

    async def catch_up(self) -> bool:
        """Take in what the journal has and the last checkpoint had not. False if the journal is empty."""
        entries = await self.run.journal.read(self.progress.id)
        transitions = replayed(entries, self._turn)
        self._advance(transitions)
        for ended in (one for one in transitions if isinstance(one, StepEnded)):
            self.meter.catch_up(ended.outcome.usage)
        return bool(entries)

    async def take_decisions(self) -> None:
        """Take in what people have decided meanwhile. Unlike `catch_up`, this is safe while steps run."""
        entries = await self.run.journal.read(self.progress.id, GATE)
        self.apply(decided_elsewhere(entries, self._turn))

    @asynccontextmanager
    async def deciding(self) -> AsyncIterator[None]:
        """Within it, the record has every decision, and nobody else makes one."""
        async with self.run.journal.deciding():
            await self.take_decisions()
            yield

    def _advance(self, transitions: Sequence[Transition]) -> None:
        for transition in transitions:
            self._turn = transition.applied_to(self._turn, self.registry)
        if self.run.user.identity != self.asker.identity:
            self.run.is_withheld = self.progress.number in withheld_from(self.run.user, self._turn.store)

    def _announce(self, transitions: Sequence[Transition]) -> None:
        for event in (event for one in transitions for event in one.events(self._turn)):
            if isinstance(event, TextEvent):
                self.run.begin_paragraph()
                self.run.speak(event.text, event.speaker)
            else:
                self.run.emit(event)

    def public_update(self) -> dict[str, Any]:
        """The documented fields of the state that follow from what this node has changed in the record."""
        turn, first = self._turn, self._first
        update: dict[str, Any] = {FIELD: turn.changes} if turn.changes else {}
        if turn.steps and turn.steps is not first.steps:
            update["planning_execution_plan"] = {"steps": list(turn.steps)}
        if turn.outcomes and turn.outcomes is not first.outcomes:
            results = {**(self.state.get("execution_step_results") or {}), **turn.execution_results()}
            last = max((o for o in turn.outcomes.values() if o.key in results), key=lambda o: o.order, default=None)
            update |= {
                "planning_execution_plan": {"steps": list(turn.steps)},
                "planning_current_step_index": len(turn.steps) - len(turn.open_steps()),
                "execution_step_results": results,
                "execution_last_result": results[last.key] if last else None,
                "control_has_error": any(outcome.status == "failed" for outcome in turn.current_outcomes()),
                "control_retry_count": sum(outcome.attempts - 1 for outcome in turn.outcomes.values()),
            }
        return update

    def progress_update(self) -> dict[str, Any]:
        spent = {"usage": self.meter.usage, "seconds": self.progress.seconds + time.monotonic() - self._started}
        progress = self.progress.model_copy(update=spent)
        self.run.last_progress = (stored := progress.stored()), progress
        return {STATE_FIELD: stored}

    # Services

    @cached_property
    def config(self) -> RunnableConfig:
        """The node's configuration, with the meter among its callbacks."""
        tracer = self.run.tracer
        return merge_configs(self._config, {"callbacks": [self.meter, *([ModelSpans(tracer)] if tracer else [])]})

    @property
    def deadline(self) -> float:
        """On the monotonic clock. Time spent waiting for a person, or dead, does not count.

        A step that states a `timeout` of its own adds that to the turn's time, and a loop adds it for each element.
        """
        runs = len(self.progress.elements) + 1
        own = (getattr(self.registry.capabilities.get(s["capability"]), "timeout", None) for s in self._turn.steps)
        return self._started + self.settings.turn_timeout + runs * sum(filter(None, own)) - self.progress.seconds

    @property
    def uses_model(self) -> bool:
        return self.services.models.has_one_for(self.progress.model) and not self.progress.without_model

    @property
    def model(self) -> BaseChatModel | None:
        """Raises ConfigurationError if the thread has one that cannot be reached from here."""
        return self.services.models.for_thread(self.progress.model)

    def client(self, model: BaseChatModel, *, in_step: bool = False) -> ModelClient:
        config = None if in_step else self.config
        return ModelClient(
            model, self.settings, self.meter, config, self.deadline, self.services.models.refused_options(model)
        )

    @property
    def contexts(self) -> ContextManager:
        return ContextManager({FIELD: self._turn.store}, self.registry.context_classes, self.run.loaded)

    def stored(self, store: Store | None = None) -> StoredContext:
        return StoredContext(store or self.seen_store, self.registry.context_classes, self.progress.number)

    @cached_property
    def hooks(self) -> Hooks:
        return Hooks(self.registry, AssistantHost(self))

    def compiler(self, earlier: EarlierSteps | None = None, store: Store | None = None) -> Compiler:
        reader = EnglishObjectives(self.services.catalog, self.hooks)
        return Compiler(self.registry, self.stored(store), reader, self.settings.max_steps, earlier, self.has_own_data)

    @property
    def has_own_data(self) -> bool:
        """Whether its data was chosen for this thread or this command, and is not what every thread gets."""
        common, asker = self.services.settings, self.asker
        return self.settings.data != common.data or (asker.via == "cli" and common.data_was_given)

    async def providers(self) -> Gathered:
        """Gathered once in a run, and again after a resume, since the values are never stored."""
        if self.run.gathered is None:
            store, progress = self.seen_store, self.progress
            earlier = recent_turns(store, RECENT_TURNS) if any(self.registry.providers) else []
            interactions = [ContextInteraction(peer_input=r.request, cognitive_output=r.response) for r in earlier]
            request = ContextRequest(
                recent_interactions=[*interactions, ContextInteraction(peer_input=progress.request)],
                initial_run=progress.number == 1,
                text=progress.request,
                thread=self.run.thread,
            )
            token = current_view.set(ThreadView(self.services, self.run.thread, store, self.asker))
            try:
                self.run.gathered = await self.registry.providers.gather(request, self.settings.provider_timeout)
            finally:
                current_view.reset(token)
            for problem in self.run.gathered.problems:
                self.notice(problem, logging.WARNING)
        return self.run.gathered

    async def notes(self) -> list[KeptNote]:
        if self.run.notes is None:
            notebook = self.services.notebook_of(self.asker)
            self.run.notes = await notebook.bearing_on(self.progress.request) if notebook else []
        return self.run.notes

    async def background(self) -> list[Section]:
        """What every call of a model is told: the providers' values, and the notes that bear on the request."""
        sections, notebook = provider_sections(await self.providers()), self.services.notebook_of(self.asker)
        notes = [note for note in await self.notes() if note.shared or self.run.user.name == self.asker.name]
        if notebook and notes:
            lines = [cut(line, _LONGEST_NOTE) for line in notebook.lines(notes)]
            sections.append(listing("what users asked you to remember", [{"notes": lines}], 2))
        return sections

    def notice(self, text: str, level: int = logging.INFO) -> None:
        """Tell whoever follows the turn or, if nobody does, the log."""
        if self.run.listener:
            self.run.emit(NoticeEvent(text=text))
        else:
            logging.getLogger("stepwell").log(level, text)


class AssistantHost(Host):
    """The surroundings of a capability inside an assistant."""

    def __init__(self, runtime: TurnRuntime, step: PlannedStep | None = None) -> None:
        super().__init__(runtime.state, step)
        self.runtime = runtime
        self.thread = runtime.run.thread
        self.settings = runtime.settings
        self.dependencies = runtime.services.dependencies
        self.user = runtime.progress.asked_by or User("", "operator")  # a turn from before there were users
        self.notebook = runtime.services.notebook_of(runtime.asker)
        self.driver = runtime.services.driver_for(self.user)

    @property
    def model(self) -> BaseChatModel | None:
        with suppress(ConfigurationError):
            return self.runtime.model
        return None

    @property
    def embeddings(self) -> Any:
        return self.runtime.services.catalog.embeddings

    def notice(self, text: str) -> None:
        self.runtime.notice(text)

    def current_store(self) -> Store:
        return self.runtime.turn.store
