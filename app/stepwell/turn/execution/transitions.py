"""All that can happen to a running turn. Each kind says how the record changes, what is journalled and what is shown.

A step goes:  StepStarted -> (StepRetrying -> StepStarted)* -> StepEnded
It may be StepHeld for approval before a start, and it may end without ever starting.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Literal, cast

from stepwell.capability.registry import Registry
from stepwell.context.events import Event, HandoffEvent, PlanEvent, StepEvent, TextEvent
from stepwell.context.origin import as_inputs, refs_in
from stepwell.context.records import Goal
from stepwell.context.state import PlannedStep
from stepwell.context.store import Changes
from stepwell.planning.compiler import Compiled
from stepwell.storage.audit import AuditOutcome, AuditRow, Result
from stepwell.storage.journal import GATE
from stepwell.turn.execution.progress import Ending, Gate, Outcome, Progress
from stepwell.turn.execution.running_turn import RunningTurn

_STEP, _ELEMENT, _PART = "step:", "element:", "part:"


class Transition:
    def applied_to(self, turn: RunningTurn, registry: Registry) -> RunningTurn:
        return turn

    def journal_entries(self) -> dict[str, Any]:
        return {}

    def audit_rows(self, turn: RunningTurn) -> Sequence[AuditRow]:
        """What goes into the audit trail, in the transaction of the journal's entries."""
        return ()

    def events(self, turn: RunningTurn) -> Iterator[Event]:
        """What to show once it has happened and is on disk."""
        return iter(())


# The turn


@dataclass(frozen=True)
class TurnBegan(Transition):
    progress: Progress
    changes: Changes

    def applied_to(self, turn: RunningTurn, registry: Registry) -> RunningTurn:
        return RunningTurn(self.progress, [], turn.store).with_changes(self.changes)


@dataclass(frozen=True)
class Planned(Transition):
    """A first plan, or another. Steps that were skipped get a new chance, unless the turn only goes on from them."""

    plan: Compiled
    goals: list[Goal]
    replies: dict[str, list[str]]
    continues: bool = False
    alternative: str = ""

    def applied_to(self, turn: RunningTurn, registry: Registry) -> RunningTurn:
        progress = turn.progress
        goes_on, planned = progress.continues, {step["context_key"] for step in self.plan.steps}
        reached = [key for key in progress.goal_keys if key in planned and key in turn.outcomes]
        return replace(turn, steps=self.plan.steps).with_progress(
            plans=progress.plans + 1,
            continuations=progress.continuations + goes_on,
            continues=self.continues,
            outcomes={key: o for key, o in turn.outcomes.items() if goes_on or o.status != "skipped"},
            goals=self.goals,
            alternative="" if goes_on else self.alternative,
            goal_keys=list(dict.fromkeys([*reached, *self.plan.goal_keys])),
            stored_inputs=[*progress.stored_inputs, *self.plan.stored_inputs],
            replies=self.replies or progress.replies,
        )

    def events(self, turn: RunningTurn) -> Iterator[Event]:
        yield PlanEvent(plan={"steps": self.plan.steps}, goals=[goal for goal in self.goals if goal.words or goal.left])


@dataclass(frozen=True)
class MarkedPrivate(Transition):
    marks: Changes

    def applied_to(self, turn: RunningTurn, registry: Registry) -> RunningTurn:
        return turn.with_changes(self.marks) if self.marks else turn


@dataclass(frozen=True)
class Noted(Transition):
    """Sentences for the end of the answer."""

    notices: Sequence[str]

    def applied_to(self, turn: RunningTurn, registry: Registry) -> RunningTurn:
        return turn.with_progress(notices=list(dict.fromkeys([*turn.progress.notices, *self.notices])))


@dataclass(frozen=True)
class AnswerDrafted(Transition):
    text: str

    def applied_to(self, turn: RunningTurn, registry: Registry) -> RunningTurn:
        return turn.with_progress(answer=self.text, continues=False)


@dataclass(frozen=True)
class EndedEarly(Transition):
    ending: Ending

    def applied_to(self, turn: RunningTurn, registry: Registry) -> RunningTurn:
        return turn.with_progress(ending=self.ending)


@dataclass(frozen=True)
class TurnClosed(Transition):
    record: Changes

    def applied_to(self, turn: RunningTurn, registry: Registry) -> RunningTurn:
        return turn.with_changes(self.record).with_progress(closed=True, elements={})


# A step, or an element of a loop


@dataclass(frozen=True)
class _StepMoved(Transition):
    status: ClassVar[Literal["running", "retrying", "waiting"]]

    key: str
    capability: str
    loop: str | None = None
    detail: str | None = None

    def events(self, turn: RunningTurn) -> Iterator[Event]:
        yield StepEvent(
            step=self.key, capability=self.capability, status=self.status, detail=self.detail, loop=self.loop
        )


class StepStarted(_StepMoved):
    status = "running"


class StepRetrying(_StepMoved):
    status = "retrying"


class StepHeld(_StepMoved):
    status = "waiting"


@dataclass(frozen=True)
class StepEnded(Transition):
    outcome: Outcome

    def applied_to(self, turn: RunningTurn, registry: Registry) -> RunningTurn:
        outcome, progress = self.outcome, turn.progress
        table = "elements" if outcome.loop else "outcomes"
        turn = turn.with_changes(outcome.changes).with_progress(
            last_order=max(progress.last_order, outcome.order),
            scratch={**progress.scratch, **outcome.scratch},
            **{table: {**progress[table], outcome.key: outcome.model_copy(update={"changes": {}, "scratch": {}})}},
        )
        return _handed_off(turn, outcome, registry) if outcome.added else turn

    def journal_entries(self) -> dict[str, Any]:
        return {(_ELEMENT if self.outcome.loop else _STEP) + self.outcome.key: self.outcome.stored()}

    def audit_rows(self, turn: RunningTurn) -> Sequence[AuditRow]:
        gate = turn.progress.gates.get(self.outcome.key)
        if gate is None or gate.status != "used":
            return result_of(gate, "not run")
        return result_of(gate, "done" if self.outcome.status == "done" else "failed")

    def events(self, turn: RunningTurn) -> Iterator[Event]:
        outcome = self.outcome
        yield StepEvent(
            step=outcome.key,
            capability=outcome.capability,
            status=outcome.shown_status,
            detail=outcome.error,
            loop=outcome.loop,
        )
        for text in () if outcome.loop else outcome.said:  # a loop says it all at its end, in order
            yield TextEvent(text=text, speaker=outcome.capability)
        if outcome.added:
            yield HandoffEvent(source=outcome.capability, target=outcome.added[-1]["capability"])
            yield PlanEvent(plan={"steps": list(turn.steps)})


def _handed_off(turn: RunningTurn, outcome: Outcome, registry: Registry) -> RunningTurn:
    """Put the new steps after the one that handed off, and let them supply what it did not."""
    at = turn.position(outcome.key) + 1
    added = cast(list[PlannedStep], outcome.added)
    target = added[-1]["context_key"]
    provided = getattr(registry.capabilities.get(added[-1]["capability"]), "provides", ())
    taken_over = set(provided) - {ref.type for ref in refs_in(outcome.made)}

    def rewired(step: PlannedStep) -> PlannedStep:
        refs = refs_in(step["inputs"])
        moved = (r._replace(key=target) if r.key == outcome.key and r.type in taken_over else r for r in refs)
        changed: PlannedStep = {**step, "inputs": as_inputs(moved)}
        if outcome.key in step.get("after", ()):
            changed["after"] = [*step["after"], target]
        return changed

    steps = [*turn.steps[:at], *added, *map(rewired, turn.steps[at:])]
    return replace(turn, steps=steps).with_progress(goal_keys=[*turn.progress.goal_keys, target])


@dataclass(frozen=True)
class GatesChanged(Transition):
    gates: Mapping[str, Gate]
    audit: Sequence[AuditRow] = ()

    def audit_rows(self, turn: RunningTurn) -> Sequence[AuditRow]:
        return self.audit

    def applied_to(self, turn: RunningTurn, registry: Registry) -> RunningTurn:
        return turn.with_progress(gates={**turn.progress.gates, **self.gates})

    def journal_entries(self) -> dict[str, Any]:
        return {GATE + name: gate.stored() for name, gate in self.gates.items()}


class GatesLapsed(GatesChanged):
    """The turn is ending, so these can no longer be decided or used. The record keeps them, to say that they waited."""

    def applied_to(self, turn: RunningTurn, registry: Registry) -> RunningTurn:
        return turn


@dataclass(frozen=True)
class PartsFinished(Transition):
    """Things that a step has finished on its way, by their `part_name`."""

    parts: dict[str, Any] = field(default_factory=dict)

    def applied_to(self, turn: RunningTurn, registry: Registry) -> RunningTurn:
        return replace(turn, parts={**turn.parts, **self.parts})

    def journal_entries(self) -> dict[str, Any]:
        return self.parts

    def audit_rows(self, turn: RunningTurn) -> Sequence[AuditRow]:
        gated = {name: gate for name in self.parts if (gate := turn.progress.gates.get(name))}  # an agent's tool calls
        results = (
            result_of(gate, "failed" if self.parts[name].get("failed") else "done") for name, gate in gated.items()
        )
        return [row for rows in results for row in rows]


def result_of(gate: Gate | None, result: Result) -> list[AuditRow]:
    """What came of a gate's last decision, if that was an approval."""
    return [AuditOutcome(one.id, result) for one in (gate.decisions[-1:] if gate else ()) if one.approved and one.id]


def part_name(step: str, part: str) -> str:
    return f"{_PART}{step}:{part}"


def decided_elsewhere(entries: Mapping[str, Any], turn: RunningTurn) -> GatesChanged:
    """The gates that have a decision in the journal which the record has not. For the rest, the record may be ahead."""
    return GatesChanged(
        {
            name: Gate.model_validate(entry)
            for name, gate in turn.progress.gates.items()
            if len((entry := entries.get(GATE + name, {})).get("decisions", ())) > len(gate.decisions)
        }
    )


def replayed(entries: Mapping[str, Any], turn: RunningTurn) -> list[Transition]:
    """The transitions in a journal that the record has not seen, in the order that they happened."""
    unseen = [
        Outcome.model_validate(entry)
        for name, entry in entries.items()
        if (name.startswith(_STEP) and entry["key"] not in turn.outcomes)
        or (name.startswith(_ELEMENT) and entry["key"] not in turn.progress.elements)
    ]
    gates = {name.removeprefix(GATE): entry for name, entry in entries.items() if name.startswith(GATE)}
    return [
        *(StepEnded(outcome) for outcome in sorted(unseen, key=lambda outcome: outcome.order)),
        GatesChanged({name: Gate.model_validate(entry) for name, entry in gates.items()}),
        PartsFinished({name: entry for name, entry in entries.items() if name.startswith(_PART)}),
    ]
