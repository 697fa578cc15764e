"""A person's decision on what waits. It enters the journal and the audit trail in one transaction.

Whoever changes a gate that waits holds the journal's `deciding` lock, and needs no other. So a decision is stored when
it is made, and the process that runs the turn finds it in the journal.
"""

import secrets
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from stepwell.context.origin import now
from stepwell.context.privacy import withheld_from
from stepwell.context.records import Approval, Decision
from stepwell.errors import AccessError, ApprovalError, did_you_mean
from stepwell.people import User
from stepwell.storage.audit import AuditEntry
from stepwell.turn.execution.approvals import objection
from stepwell.turn.execution.progress import Gate
from stepwell.turn.execution.runtime import TurnRuntime
from stepwell.turn.execution.transitions import GatesChanged, GatesLapsed, result_of

Digests = str | Collection[str] | None
LONGEST_REASON = 2000
_MOST_NAMED = 20


@dataclass(frozen=True)
class Verdict:
    """On all that waits, or on one step, loop, element or digest."""

    approved: bool
    step: str | None = None
    expect: Digests = None
    reason: str = ""
    among: Collection[str] | None = None
    """The digests that the user could see."""

    @property
    def digests(self) -> set[str] | None:
        return {self.expect} if isinstance(self.expect, str) else None if self.expect is None else set(self.expect)

    def is_about(self, entry: AuditEntry) -> bool:
        is_named = self.step in (None, entry.step, entry.step.rpartition("[")[0])
        return is_named and (self.digests is None or entry.digest in self.digests)


def chosen_gates(runtime: TurnRuntime, verdict: Verdict) -> dict[str, Gate]:
    """Those that the verdict is about. Raises unless there are some, and the run's user may decide them all."""
    thread, step, expected, among = runtime.run.thread, verdict.step, verdict.digests, verdict.among
    waiting = {name: gate for name, gate in _waiting(runtime).items() if among is None or gate.approval.digest in among}
    if not waiting:
        raise ApprovalError(f"Nothing is waiting for approval in the thread `{thread}`.")
    chosen = {n: g for n, g in waiting.items() if step is None or step in (g.approval.step, g.approval.loop)}
    if not chosen:
        keys = [gate.approval.step for gate in waiting.values()]
        hint = did_you_mean(str(step), keys) or f" Waiting: {', '.join(keys[:_MOST_NAMED])}."
        raise ApprovalError(f"The step `{step}` is not waiting for approval.{hint}")
    chosen = {n: g for n, g in chosen.items() if expected is None or g.approval.digest in expected}
    if not chosen:
        raise ApprovalError(
            f"Nothing that waits has the digest `{', '.join(sorted(expected or ()))}`, so nothing was decided. "
            f"`stepwell threads show {thread}` shows what waits now."
        )
    for gate in chosen.values():
        if problem := objection(runtime.run.user, runtime.progress.asked_by, gate.approval, approving=verdict.approved):
            raise AccessError(f"{problem} Nothing was decided.")
    return chosen


async def decide(runtime: TurnRuntime, verdict: Verdict) -> bool:
    """Whether anything was decided. It was not if all that the verdict is about had expired."""
    chosen = chosen_gates(runtime, verdict)
    expired = await expire(runtime)
    in_time = {name: gate for name, gate in chosen.items() if name not in expired}
    await _record(runtime, in_time, verdict, runtime.run.user)
    return bool(in_time)


async def expire(runtime: TurnRuntime) -> Collection[str]:
    """Close the gates that nobody decided in time, as if they were rejected."""
    late = {name: gate for name, gate in _waiting(runtime).items() if gate.approval.has_expired}
    await _record(runtime, late, Verdict(approved=False), None)
    return late.keys()


async def follow_decisions(runtime: TurnRuntime) -> None:
    """For the process that runs the turn: take in what was decided, and close what has expired."""
    await runtime.take_decisions()
    if any(action.has_expired for action in runtime.progress.waiting()):
        async with runtime.deciding():
            await expire(runtime)


async def end_decisions(runtime: TurnRuntime) -> None:
    """Before a turn is recorded, so that a decision is either in its record or refused."""

    def open_gates() -> dict[str, Gate]:
        return {name: gate for name, gate in runtime.progress.gates.items() if gate.status in ("waiting", "approved")}

    if open_gates():
        async with runtime.deciding():
            lapsed = {name: gate.model_copy(update={"status": "lapsed"}) for name, gate in open_gates().items()}
            unused = [row for gate in lapsed.values() for row in result_of(gate, "not run")]
            await runtime.commit(GatesLapsed(lapsed, unused))


def _waiting(runtime: TurnRuntime) -> dict[str, Gate]:
    digests = {action.digest for action in runtime.progress.waiting()}
    return {n: g for n, g in runtime.progress.gates.items() if g.status == "waiting" and g.approval.digest in digests}


async def _record(runtime: TurnRuntime, gates: Mapping[str, Gate], verdict: Verdict, by: User | None) -> None:
    changed, entries, asker = {}, [], runtime.progress.asked_by
    for name, gate in gates.items():
        action, status = gate.approval, "approved" if verdict.approved else "rejected"
        time = now() if by else action.expires
        shared: dict[str, Any] = {"id": secrets.token_hex(8), "time": time, "reason": verdict.reason}
        shared |= {"step": action.step, "capability": action.capability, "digest": action.digest}
        decision = Decision(**shared, approved=verdict.approved, by=by)
        changed[name] = gate.model_copy(update={"status": status, "decisions": [*gate.decisions, decision]})
        entries.append(
            AuditEntry(
                **shared,
                thread=runtime.run.thread,
                turn=runtime.progress.number,
                decision="approved" if verdict.approved else "rejected" if by else "expired",
                asked_by=asker.name if asker else "",
                asked_via=asker.via if asker else "",
                decided_by=by.name if by else "",
                decided_via=by.via if by else "",
                parameters=_without_words(action, runtime),
                inputs=action.inputs,
                outcome="pending" if verdict.approved else "not run",
            )
        )
    if changed:
        await runtime.commit(GatesChanged(changed, entries))


def _without_words(action: Approval, runtime: TurnRuntime) -> dict[str, Any]:
    """The objectives of a plan's steps quote the conversation, which the trail must not keep. Nor a private note."""
    if action.capability:
        return action.parameters
    words = ("task_objective", "success_criteria", "expected_output")
    if withheld_from(None, runtime.turn.store).get(runtime.progress.number):
        return {"steps": [{"capability": step["capability"]} for step in action.parameters["steps"]]}
    return {"steps": [{k: v for k, v in step.items() if k not in words} for step in action.parameters["steps"]]}
