"""The product's front door: ask, stream, resume and decide, on threads that are kept in a database."""

import asyncio
import copy
import json
import secrets
import time
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Collection, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import HumanMessage
from langchain_core.runnables import RunnableConfig

from stepwell.assistant.deciding import Decider, Listener
from stepwell.assistant.page_hooks import PageHooks
from stepwell.assistant.reloading import Reloader
from stepwell.assistant.routines import Routines
from stepwell.assistant.threads import Threads
from stepwell.assistant.users import Users
from stepwell.capability.dependencies import Dependencies, opened
from stepwell.capability.parts import TypingHelp
from stepwell.capability.registry import Registry
from stepwell.capability.registry.project import load_project
from stepwell.context.events import Event, Turn, TurnEvent
from stepwell.context.plain import checked_text, to_plain
from stepwell.documents.notebook import Notebook
from stepwell.errors import ConfigurationError, ContextError, PlanError, ThreadError
from stepwell.language.retrieval import Embedder, default_embeddings
from stepwell.models.prompts.budget import cut
from stepwell.people import User
from stepwell.planning.compiler.parameters import check_parameters, command_line
from stepwell.settings import find_project, load_settings
from stepwell.storage.opening import open_database
from stepwell.storage.saver import Saver
from stepwell.storage.shared_files import SharedFiles
from stepwell.storage.thread_list import checked_id
from stepwell.turn.execution.services import Services
from stepwell.turn.graph import build_graph
from stepwell.turn.graph.driver import Driver, JournalledTurns
from stepwell.turn.graph.nodes import OPTIONS
from stepwell.unattended.alerts import Alerts
from stepwell.unattended.messages import Messages
from stepwell.unattended.records import Standing
from stepwell.unattended.schedules import Schedules
from stepwell.unattended.worker import UnattendedWorker

LONGEST_REQUEST = 100_000


def new_thread_id() -> str:
    return secrets.token_hex(4)


class Assistant(Decider):
    """Make one with `async with Assistant.open(...)`. Turns on one thread queue; other threads run beside them."""

    def __init__(self, services: Services, graph: Any, saver: Saver, reloader: Reloader | None = None) -> None:
        self.settings = services.settings
        self._reloader = reloader
        self._refreshing = asyncio.Lock()
        self._driver = Driver(services, graph, saver)
        self.threads = Threads(self._driver)
        self.users = Users(saver.database)
        self._attached = ""
        self._files = SharedFiles(saver.database, services.settings)
        services.fetch_upload = self._fetch_upload
        services.open_threads = lambda user: Threads(self._driver.as_user(user)).open_ones()
        services.notebook_of = lambda user: Notebook(saver.database, user, services.settings.tz)
        services.driver_for = self._driver.as_user
        services.decider_was_revoked = self.users.decider_was_revoked

    @property
    def notes(self) -> Notebook:
        return Notebook(self._driver.database, self.user, self.settings.tz)

    @property
    def routines(self) -> Routines:
        return Routines(self._driver, self._files)

    @property
    def alerts(self) -> Alerts:
        return Alerts(self._driver)

    @property
    def schedules(self) -> Schedules:
        return Schedules(self._driver)

    @property
    def messages(self) -> Messages:
        return Messages(self._driver)

    async def tick(self) -> None:
        """One pass: check every alert, run the schedules that are due, and try every undelivered message."""
        self.user.demand_role("admin", "Running the checks")
        await UnattendedWorker(self, self._driver).tick()

    async def as_owner(self, work: Standing) -> "Assistant":
        """The same assistant, for the owner of an alert or the like, on its data. Raises AccessError once revoked."""
        bound = self.as_user(await self.users.as_of_now(work.owner, work.created))
        return bound if work.data in ("", str(self.settings.data)) else bound.attaching(Path(work.data))

    def as_user(self, user: User) -> "Assistant":
        """The same assistant, with this user's rights on threads, and their name on turns and decisions."""
        bound = copy.copy(self)
        bound._driver = self._driver.as_user(user)
        bound.threads = Threads(bound._driver)
        return bound

    def attaching(self, file: Path) -> "Assistant":
        """The same assistant, whose requests turn their thread to this file in the place of the project's data."""
        bound = copy.copy(self)
        bound._attached = str(file)
        return bound

    @classmethod
    @asynccontextmanager
    async def open(
        cls,
        project: Registry | Path | str | None = None,
        *,
        db: Path | str | None = None,
        model: BaseChatModel | str | None = None,
        embeddings: Embedder | str | None = None,
        dependencies: Dependencies | None = None,
        reload: bool = False,
        **settings: Any,
    ) -> AsyncIterator["Assistant"]:
        """Open a project folder or a Registry. Other keywords are settings, such as `data`, `tz` or `max_steps`.

        With `reload`, a folder's modules that were added or changed take effect at the next turn.
        """
        stack, reloader = AsyncExitStack(), None
        if isinstance(project, Registry):
            await asyncio.to_thread(project.validate)  # it may wait for a server
            registry, graph, folder = project, None, project.root or Path.cwd()
        else:
            folder = find_project(project)
            reloader = Reloader(folder, stack) if reload else None
            registry, graph = load_project(folder)
        chosen = load_settings(
            folder,
            db=db,
            model=model if isinstance(model, str) else None,
            embeddings=embeddings if isinstance(embeddings, str) else None,
            **settings,
        )
        if chosen.embeddings and (embeddings is None or isinstance(embeddings, str)):
            default_embeddings(chosen.embeddings)  # a wrong folder is a fault of the set-up, not of the first turn
        services = Services(
            registry,
            chosen,
            None if isinstance(model, str) else model,
            None if isinstance(embeddings, str) else embeddings,
        )
        database = await asyncio.to_thread(open_database, chosen.db)
        registry.suppliers.hold()
        try:
            async with (
                opened({**registry.dependencies, **(dependencies or {})}, chosen) as services.dependencies,
                stack,
            ):
                if reloader:
                    reloader.note_imports()
                builder = graph.builder if graph else build_graph(registry)
                assistant = cls(services, builder, Saver(database, JournalledTurns()), reloader)
                await assistant._files.remove_deleted_copies()
                await assistant.routines.refresh()
                yield assistant
        finally:
            await asyncio.gather(asyncio.to_thread(database.close), asyncio.to_thread(registry.suppliers.release))

    # Turns

    async def ask(
        self,
        text: str,
        thread: str | None = None,
        plan: Mapping[str, Any] | None = None,
        *,
        review: bool = False,
        replaces: int = 0,
        config: RunnableConfig | None = None,
        on_event: Listener | None = None,
    ) -> Turn:
        """One turn, on `thread` or a new one. A failed turn is returned, not raised.

        A written `plan` skips planning. With `review`, the plan waits for approval. `config` goes to LangGraph.
        `replaces` is the turn whose steps the plan has again, so that a routine gets only the new ones.
        """
        await self._refresh(on_event)
        return await self._take(_request(text, plan, review=review, replaces=replaces), thread, config, on_event)

    async def run(
        self,
        name: str,
        parameters: Mapping[str, Any] | None = None,
        thread: str | None = None,
        *,
        objective: str | None = None,
        review: bool = False,
        config: RunnableConfig | None = None,
        on_event: Listener | None = None,
    ) -> Turn:
        """One turn of a capability or a routine, with no planner and no model to word the answer.

        An unknown name or a wrong parameter raises ConfigurationError, and leaves the thread as it is.
        """
        await self._refresh(on_event)
        if name not in self.registry.capabilities:
            raise ConfigurationError(self.registry.unknown(name))
        try:
            given = to_plain(dict(parameters or {}), "parameters")
            check_parameters(self.registry.capabilities[name], given)
        except (PlanError, ContextError) as error:
            raise ConfigurationError(str(error)) from None
        step = {"capability": name, "parameters": given, "task_objective": objective}
        text = cut(objective or command_line(name, given), LONGEST_REQUEST)
        return await self._take(
            _request(text, {"steps": [step]}, review=review, without_model=True), thread, config, on_event
        )

    async def _refresh(self, on_event: Listener | None) -> None:
        self._driver.services.last_asked = time.monotonic()
        async with self._refreshing:  # one at a time, so that turns stay in the order in which they were asked
            if self._reloader and (line := await self._reloader.refresh(self._driver)):
                self._teller("", on_event, line)()
            await self.routines.refresh()

    async def _fetch_upload(self, attached: str) -> None:
        if attached:  # one that an earlier release kept here is read where it lies, unless it has just been deleted
            await self._files.remove_deleted_copies()
        if path := self.settings.upload_here(attached):
            await self._files.fetch(path)

    async def _take(
        self, request: HumanMessage, thread: str | None, config: RunnableConfig | None, on_event: Listener | None
    ) -> Turn:
        thread = new_thread_id() if thread is None else checked_id(thread)
        async with self._holding(thread, on_event):
            return await self._driver.ask(thread, request, config, on_event, self._attached)

    def stream(
        self,
        text: str,
        thread: str | None = None,
        plan: Mapping[str, Any] | None = None,
        *,
        review: bool = False,
        config: RunnableConfig | None = None,
    ) -> AsyncGenerator[Event, None]:
        """`ask`, as events. The last carries the Turn. Closing the stream early interrupts the turn."""
        return _as_events(lambda emit: self.ask(text, thread, plan, review=review, config=config, on_event=emit))

    async def resume(
        self, thread: str, *, config: RunnableConfig | None = None, on_event: Listener | None = None
    ) -> Turn | None:
        """Finish an interrupted turn; None if there is none. A turn that waits for approval goes on waiting."""
        await self.threads.info(thread)
        await self._refresh(on_event)
        async with self._holding(thread, on_event):
            return await self._driver.resume(thread, config, on_event)

    async def cancel(self, thread: str) -> Turn | None:
        """Close an interrupted or waiting turn, and keep its finished steps; None if there is none."""
        await self.threads.info(thread)
        async with self._holding(thread, None):
            return await self._driver.cancel(thread, "The turn was cancelled.")

    async def stop(self, thread: str) -> bool:
        """Stop the turn that this process runs on the thread, which then ends as cancelled. False if there is none."""
        await self.threads.check_changeable(thread)
        return self._driver.stop(thread)

    def _holding(self, thread: str, on_event: Listener | None) -> AbstractAsyncContextManager[None]:
        waiting = f"Waiting for another process's turn on the thread `{thread}`."
        return self.threads.holding(thread, self._teller(thread, on_event, waiting))

    async def save_routine(
        self, thread: str, name: str, *, turns: Collection[int] | None = None, parameters: Sequence[str] = ()
    ) -> Path:
        """Write the plans of a thread's turns, by default all, as a routine with these `parameters` left open."""
        return await self.routines.save(thread, name, turns=turns, parameters=parameters)

    async def complete(self, start: str, limit: int = 50) -> list[str]:
        """The names that capabilities offer for the start of a word, such as those of channels."""
        return await PageHooks(self._driver, attached=self._attached).completions(start, limit)

    async def typing_help(self, text: str, thread: str | None = None) -> TypingHelp:
        """How an unfinished request would be read on a thread, and ways to carry it further."""
        store = None
        with suppress(ThreadError):  # one that has had no turn yet
            store = await self.threads.store(thread) if thread else None
        return await PageHooks(self._driver, store, self._attached).typing_help(text)


def driver_of(assistant: Assistant) -> Driver:
    """For Stepwell's own server. It is no part of the public API, and checks nobody's rights."""
    return assistant._driver


def files_of(assistant: Assistant) -> SharedFiles:
    """Likewise."""
    return assistant._files


def written_request(text: str, steps: Sequence[Mapping[str, Any]]) -> HumanMessage:
    """Likewise. It needs no planner, and no model words its answer."""
    return _request(text, {"steps": steps}, without_model=True)


def _request(text: str, plan: Mapping[str, Any] | None, **wishes: int) -> HumanMessage:
    if not isinstance(text, str) or (not text.strip() and plan is None):
        raise ConfigurationError("The request is empty. Say what you want done.")
    if len(text) > LONGEST_REQUEST:
        raise ConfigurationError(f"The request has {len(text):,} characters; the limit is {LONGEST_REQUEST:,}.")
    try:
        options: dict[str, Any] = {name: wanted for name, wanted in wishes.items() if wanted}
        if plan is not None:
            options["plan"] = json.dumps(plan, default=lambda value: to_plain(value, "the plan"))
        return HumanMessage(checked_text(text, "the request"), additional_kwargs={OPTIONS: options})
    except (ValueError, TypeError) as error:
        raise ConfigurationError(str(error)) from None


async def _as_events(start: Callable[[Listener], Awaitable[Turn]]) -> AsyncGenerator[Event, None]:
    queue: asyncio.Queue[Event | None] = asyncio.Queue()
    loop = asyncio.get_running_loop()

    def emit(event: Event | None) -> None:
        loop.call_soon_threadsafe(queue.put_nowait, event)  # a plain `execute` runs, and reports, in a thread

    turn = asyncio.ensure_future(start(emit))
    turn.add_done_callback(lambda _: emit(None))
    try:
        while (event := await queue.get()) is not None:
            yield event
        yield TurnEvent(turn=turn.result())
    finally:
        turn.cancel()
        await asyncio.gather(turn, return_exceptions=True)
