"""The part of an assistant that reads a thread: its state, context, variables and artifacts."""

from collections.abc import AsyncGenerator, AsyncIterator, Iterable, Mapping
from contextlib import aclosing
from typing import Any, cast

from stepwell.assistant.threads import Threads
from stepwell.capability.providers import ContextRequest
from stepwell.capability.registry import Registry
from stepwell.context.artifact import read_parts
from stepwell.context.context_manager import ContextManager
from stepwell.context.dialog import Context
from stepwell.context.events import Turn
from stepwell.context.privacy import seen_by, withheld_from
from stepwell.context.records import Approval, dialog_of, recent_turns
from stepwell.context.state import AgentState
from stepwell.context.state.agent_state import turn_defaults
from stepwell.context.store import FIELD
from stepwell.context.variables import ContextVariables
from stepwell.errors import ContextError
from stepwell.people import User
from stepwell.settings import Settings
from stepwell.storage.thread_list import checked_id
from stepwell.turn.execution.services import ThreadView, current_view
from stepwell.turn.graph.driver import Driver


class ThreadInspector:
    """Each method raises ThreadError for an unknown thread."""

    _driver: Driver
    settings: Settings
    threads: Threads

    @property
    def registry(self) -> Registry:
        return self._driver.services.registry

    @property
    def user(self) -> User:
        """By default the account that runs this process."""
        return self._driver.user

    async def pending(self, thread: str) -> list[Approval]:
        """What waits for a decision."""
        await self.threads.info(thread)
        return await self._driver.pending(thread)

    async def last_turn(self, thread: str) -> Turn | None:
        """The last turn that finished."""
        store = await self.threads.store(thread)
        return next((self._driver.describe(thread, store, record) for record in recent_turns(store, 1)), None)

    async def state(self, thread: str) -> AgentState:
        """The state as last checkpointed."""
        await self.threads.info(thread)
        state = await self._driver.state(thread)
        if withheld_from(self.user, state[FIELD]):  # the other fields quote the last turns
            state = {"messages": [], **turn_defaults(), FIELD: seen_by(self.user, state[FIELD])}
        return cast(AgentState, state)

    async def context(self, thread: str) -> ContextManager:
        return ContextManager({FIELD: await self.threads.store(thread)}, self.registry.context_classes)

    async def dialog(self, thread: str) -> Context:
        return dialog_of(await self.threads.store(thread), thread)

    async def variables(self, thread: str) -> ContextVariables:
        """A copy of the thread's variables."""
        return ContextVariables((await self.dialog(thread)).misc)

    async def set_variables(self, thread: str, values: Mapping[str, Any], unset: Iterable[str] = ()) -> None:
        """Set and delete variables between turns. A thread that does not exist is started."""
        await self.threads.set_variables(checked_id(thread), values, unset)

    async def artifact(self, thread: str, digest: str) -> bytes:
        """The data that an `Artifact` of this thread refers to."""
        return b"".join([part async for part in self.artifact_parts(thread, digest)])

    async def artifact_parts(self, thread: str, digest: str) -> AsyncIterator[bytes]:
        """The same, a few megabytes at a time."""

        async def load(piece: str) -> bytes:
            if (data := await self.threads.artifact(thread, piece)) is None:
                raise ContextError(f"The thread `{thread}` has no artifact `{digest}`.")
            return data

        async for part in read_parts(digest, load):
            yield part

    async def watch(self, thread: str | None = None) -> AsyncGenerator[dict[str, Any], None]:
        """The providers' values now, and after each change. No model is called."""
        store = {} if thread is None else await self.threads.store(thread)
        current_view.set(ThreadView(self._driver.services, thread or "", store, self.user))
        try:
            watching = self.registry.providers.watch(ContextRequest(thread=thread), self.settings.provider_timeout)
            async with aclosing(watching):
                async for values in watching:
                    yield values
        finally:
            current_view.set(None)
