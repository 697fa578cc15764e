"""What the surroundings give a running capability."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from stepwell.capability.dependencies import Dependencies, not_given
from stepwell.context.artifact import Artifact, digest_of
from stepwell.context.dialog import Context
from stepwell.context.records import dialog_of
from stepwell.context.store import FIELD, VARIABLES, Store
from stepwell.context.variables import ContextVariables, edits_to, stored_variables
from stepwell.errors import ConfigurationError, ContextError
from stepwell.people import User, system_user
from stepwell.settings import Settings, load_settings

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel


class InputNeeded(BaseException):
    """A step asked the user a question. Not an Exception, so that the step's own `except` cannot swallow it."""

    def __init__(self, question: str, choices: Sequence[str] = ()) -> None:
        super().__init__(question)
        self.question = question
        self.choices = list(choices)


class Host:
    """The surroundings outside a Stepwell turn: a unit test, or another graph. The executor has a subclass."""

    thread = ""
    dependencies: Dependencies = {}
    notebook: Any = None
    """The user's notes, where there is a database."""
    driver: Any = None
    """Likewise, what reaches their alerts and schedules."""

    def __init__(self, state: Mapping[str, Any], step: Mapping[str, Any] | None = None) -> None:
        self.state = state
        self.step = step
        self.replies: Iterator[str] = iter(())
        self.variables_seen: Mapping[str, Any] | None = None
        self.artifacts: dict[str, bytes] = {}
        self.notices: list[str] = []
        """Sentences for the end of the answer."""
        self.private_notes: list[str] = []
        self.notes_were_asked = False

    @cached_property
    def settings(self) -> Settings:
        return load_settings(Path.cwd())

    @cached_property
    def user(self) -> User:
        return system_user()

    @property
    def model(self) -> "BaseChatModel | None":
        return None

    @property
    def embeddings(self) -> Any:
        return None

    @cached_property
    def idempotency_key(self) -> str:
        return uuid4().hex

    def dependency(self, kind: Any) -> Any:
        if kind not in self.dependencies:
            raise ConfigurationError(not_given(kind))
        return self.dependencies[kind]

    def notice(self, text: str) -> None:
        logging.getLogger("stepwell").info(text)

    def shows_notes(self, private: Sequence[str], *, was_asked: bool = False) -> None:
        """Say that the step's result has these private notes; with `was_asked`, that its request has them too."""
        self.private_notes += private
        self.notes_were_asked |= was_asked

    def current_store(self) -> Store:
        store: Store = self.state.get(FIELD, {})
        return store

    @cached_property
    def variables(self) -> ContextVariables:
        """The step's own copy, taken at first use."""
        store = self.current_store()
        self.variables_seen = store.get(VARIABLES, {})
        return ContextVariables(stored_variables(store))

    def variable_edits(self) -> dict[str, Any]:
        return {} if self.variables_seen is None else edits_to(self.variables_seen, self.variables)

    @cached_property
    def dialog(self) -> Context:
        dialog = dialog_of(self.current_store(), self.thread, self.step)
        self.variables.to_dict()  # reads through `misc` cannot be followed, so every name counts as read
        dialog.misc = self.variables.data
        return dialog

    def reply_to(self, question: str, choices: Sequence[str]) -> str:
        if (reply := next(self.replies, None)) is None:
            raise InputNeeded(question, choices)
        return reply

    async def save_piece(self, data: bytes) -> None:
        self.artifacts[digest_of(data)] = data

    async def load_piece(self, artifact: Artifact, digest: str) -> bytes:
        if digest not in self.artifacts:
            raise ContextError(f"The artifact `{artifact.name}` is not at hand outside the thread that saved it.")
        return self.artifacts[digest]
