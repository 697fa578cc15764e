"""The surroundings of a step that the executor runs."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from stepwell.context.artifact import Artifact, digest_of
from stepwell.context.dialog import Context, Message
from stepwell.context.plain import from_plain, to_plain
from stepwell.context.store import Store
from stepwell.errors import ContextError
from stepwell.execution.gates import Gates, part_name
from stepwell.execution.ledger import Ledger
from stepwell.execution.turn import LiveTurn, ServedHost
from stepwell.state import PlannedStep


class StepHost(ServedHost):
    """One attempt at one step. An agent also leaves here what is to happen after it."""

    def __init__(
        self, turn: LiveTurn, step: PlannedStep, ledger: Ledger, gates: Gates, journalled: dict[str, Any]
    ) -> None:
        super().__init__(turn, step)
        self.key = step["context_key"]
        self.ledger = ledger
        self.gates = gates
        self.replies = iter(turn.progress.replies.get(self.key, ()))
        self.idempotency_key = digest_of(f"{turn.progress.id} {self.key}".encode())
        self.handoff: str | None = None
        self.awaits_reply = False
        self.told: list[str] = []
        self.notices: list[str] = []
        self._journalled = journalled

    def current_store(self) -> Store:
        return self.ledger.store

    @cached_property
    def dialog(self) -> Context:
        dialog = super().dialog
        dialog.requests[self.turn.progress.number - 1] = Message(self.turn.progress.request)
        self._scratch_seen = dict(self.turn.progress.scratch)
        dialog.framework_states = {name: from_plain(value) for name, value in self._scratch_seen.items()}
        return dialog

    def scratch_edits(self) -> Mapping[str, Any]:
        if "dialog" not in vars(self):
            return {}
        states = {name: to_plain(v, f"framework_states.{name}") for name, v in self.dialog.framework_states.items()}
        return {name: value for name, value in states.items() if value != self._scratch_seen.get(name)}

    def recalled(self, part: str) -> Any:
        """What an earlier attempt at this step journalled for one of its parts, or None."""
        return self._journalled.get(part_name(self.key, part))

    async def journal(self, part: str, value: Any) -> None:
        entry = {part_name(self.key, part): value}
        await self.turn.run.journal.write(self.turn.progress.id, entry)
        self._journalled.update(entry)

    async def save_artifact(self, artifact: Artifact, data: bytes) -> None:
        await self.turn.run.journal.put_artifact(self.turn.progress.number, data)

    async def load_artifact(self, artifact: Artifact) -> bytes:
        if (data := await self.turn.run.journal.get_artifact(artifact.digest)) is None:
            raise ContextError(f"The artifact `{artifact.name}` is not stored with this thread.")
        return data
