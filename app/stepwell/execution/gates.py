"""Approvals. The journal is their only authority, so no replayed message or stale resume value can open one."""

import json
from collections.abc import Collection, Mapping
from typing import Any

from stepwell.context.artifact import digest_of
from stepwell.context.origin import now
from stepwell.context.records import Approval, Decision
from stepwell.errors import ApprovalError, did_you_mean
from stepwell.execution.progress import Gate, Progress
from stepwell.storage.journal import Journal

Digests = str | Collection[str] | None

_PREFIX = "gate:"
UNKNOWN_OUTCOME = "It was approved, and cut off while it ran, so its outcome is unknown."


def part_name(step: str, part: str) -> str:
    """The name in the journal of something that a step finished on its way, such as a tool call."""
    return f"part:{step}:{part}"


class Held(BaseException):
    """The action waits for a decision. Not an Exception, so that a step's own `except` cannot swallow it."""


class Rejected(Exception):
    """The user said no."""


class Gates:
    def __init__(self, journal: Journal, thread: str, progress: Progress, entries: Mapping[str, Any]) -> None:
        """Brings `progress.gates` up to date with the journal's `entries`, and keeps it so."""
        self._journal = journal
        self._thread = thread
        self._turn_id = progress.id
        self._entries = entries
        self._gates = progress.gates
        for name, entry in entries.items():
            if name.startswith(_PREFIX):
                self._gates[name.removeprefix(_PREFIX)] = Gate.model_validate(entry)

    def __contains__(self, name: str) -> bool:
        return name in self._gates

    def round(self, name: str) -> int:
        """How many approvals of this action were used up before the present one."""
        return self._gates[name].round if name in self._gates else 0

    def cut_off(self, step: str) -> bool:
        """Whether a step that did not end had begun an approved action, its own or a tool's, and not finished it."""
        begun = [
            n for n, gate in self._gates.items() if gate.approval.step == step and (gate.status == "used" or gate.round)
        ]
        return any(name not in self._entries for name in begun)  # a tool's gate has the name of its result's entry

    def calls_made(self, step: str) -> str:
        """Sentences, with a leading space, for the approved tool calls that a step finished before it went wrong."""
        return "".join(
            f" Its approved call of `{gate.approval.capability}` with {json.dumps(gate.approval.parameters)} did run."
            for name, gate in self._gates.items()
            if gate.approval.step == step and gate.status == "used" and name in self._entries
        )

    async def admit(self, name: str, action: Approval, exact: Any = None, *, again: str = UNKNOWN_OUTCOME) -> None:
        """Return only if this very action is approved, and use the approval up. Raises Held or Rejected.

        `exact` is whatever else the action depends on. `again` says why, if it has run before.
        """
        gate = self._gates.get(name) or Gate(approval=action)
        if gate.status == "rejected":
            raise Rejected(f"It was rejected. {gate.approval.note or ''}".strip())
        if gate.status == "used":
            gate = gate.model_copy(update={"round": gate.round + 1, "status": "waiting"})
            note: str | None = f"{again} Approving runs it again."
        else:
            note = gate.approval.note
        digest = self._digest(name, gate.round, action, exact)
        if gate.status == "approved":
            if gate.approval.digest == digest:
                await self._save({name: gate.model_copy(update={"status": "used"})})
                return
            note = "Its values have changed since it was approved."
        shown = action.model_copy(update={"digest": digest, "note": note})
        waiting = gate.model_copy(update={"approval": shown, "status": "waiting"})
        if waiting != self._gates.get(name):
            await self._save({name: waiting})
        raise Held

    async def decide(
        self, approved: bool, step: str | None = None, expect: Digests = None, among: Collection[str] | None = None
    ) -> None:
        """Decide all that waits, or one step, or one digest. `among` are the digests that the user could have seen."""
        waiting = {n: g for n, g in self._gates.items() if g.status == "waiting"}
        waiting = {n: g for n, g in waiting.items() if among is None or g.approval.digest in among}
        if not waiting:
            raise ApprovalError(f"Nothing is waiting for approval in the thread `{self._thread}`.")
        chosen = {n: g for n, g in waiting.items() if step in (None, g.approval.step)}
        if not chosen:
            keys = [gate.approval.step for gate in waiting.values()]
            hint = did_you_mean(str(step), keys) or f" Waiting: {', '.join(keys)}."
            raise ApprovalError(f"The step `{step}` is not waiting for approval.{hint}")
        expected = [expect] if isinstance(expect, str) else expect
        chosen = {n: g for n, g in chosen.items() if expected is None or g.approval.digest in expected}
        if not chosen:
            raise ApprovalError(
                f"Nothing that waits has the digest `{', '.join(expected or ())}`, so nothing was decided. "
                f"`stepwell threads show {self._thread}` shows what waits now."
            )
        await self._save({name: _decided(gate, approved) for name, gate in chosen.items()})

    def _digest(self, name: str, attempt: int, action: Approval, exact: Any) -> str:
        bound = [self._thread, self._turn_id, name, attempt, action.stored(), exact]
        return digest_of(json.dumps(bound).encode())[:16]

    async def _save(self, gates: Mapping[str, Gate]) -> None:
        await self._journal.write(self._turn_id, {_PREFIX + name: gate.stored() for name, gate in gates.items()})
        self._gates.update(gates)


def _decided(gate: Gate, approved: bool) -> Gate:
    action = gate.approval
    decision = Decision(
        step=action.step, capability=action.capability, digest=action.digest, approved=approved, time=now()
    )
    status = "approved" if approved else "rejected"
    return gate.model_copy(update={"status": status, "decisions": [*gate.decisions, decision]})
