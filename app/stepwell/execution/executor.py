"""Starts each step as soon as its inputs exist, and says what the graph does next."""

import asyncio
import time
from typing import Any

from stepwell.base.failure import ErrorSeverity
from stepwell.context.records import Approval
from stepwell.context.store import FIELD
from stepwell.events import StepEvent
from stepwell.execution.gates import Gates, Held, Rejected
from stepwell.execution.ledger import Ledger
from stepwell.execution.progress import Ending, Outcome
from stepwell.execution.step import StepRun
from stepwell.execution.turn import LiveTurn
from stepwell.models.client import out_of_time
from stepwell.state import ExecutionResult, PlannedStep

MOST_PLANS = 3
REVIEW = "plan"
_NEXT_AFTER = {ErrorSeverity.RECLASSIFICATION.value: "classifier", ErrorSeverity.REPLANNING.value: "orchestrator"}


class Executor:
    def __init__(self, turn: LiveTurn, journalled: dict[str, Any]) -> None:
        self._turn = turn
        self._progress = turn.progress
        self._journalled = journalled
        self.gates = Gates(turn.run.journal, turn.run.thread, turn.progress, journalled)
        self.ledger = Ledger(turn.registry, turn.progress, turn.steps, turn.store)
        for outcome in self.ledger.recover(journalled):
            turn.meter.catch_up(outcome.usage)

    async def run(self) -> dict[str, Any]:
        """Run all that can run, and give the update to the state."""
        while not self._turn.run.cancelling and await self._passes_review():
            await self._run_steps()
            if self._is_reviewed():
                break
        self._progress.next = self._next_node()
        return self._update()

    @property
    def _review(self) -> str:
        """A replan and a handoff each make a plan that the user has not seen."""
        return f"review:{self._progress.plans}:{len(self.ledger.steps)}"

    def _is_reviewed(self) -> bool:
        gate = self._progress.gates.get(self._review)
        return not self._progress.review or (gate is not None and gate.status == "used")

    async def _passes_review(self) -> bool:
        if self._is_reviewed():
            return True
        plan = Approval(step=REVIEW, capability="", parameters={"steps": self.ledger.open_steps()})
        try:
            await self.gates.admit(self._review, plan)
        except Held:
            return False
        except Rejected:
            self._progress.ending = Ending(status="cancelled", text="The plan was rejected, so it was not run.")
            return False
        return True

    async def _run_steps(self) -> None:
        running: dict[asyncio.Task[bool], str] = {}
        held: set[str] = set()
        try:
            while True:
                while self._is_reviewed() and (step := self._next_step(set(running.values()), held)):
                    run = StepRun(self._turn, step, self.ledger, self.gates, self._journalled)
                    running[asyncio.create_task(run.run())] = step["context_key"]
                if not running:
                    return
                ended, _ = await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)
                for task in ended:
                    key = running.pop(task)
                    if not task.result():
                        held.add(key)
        finally:
            for task in running:
                task.cancel()
            await asyncio.gather(*running, return_exceptions=True)

    def _next_step(self, running: set[str], held: set[str]) -> PlannedStep | None:
        """A step to start now. Those that can never run are skipped on the way."""
        stop = self._reason_to_stop()
        for step in self.ledger.open_steps():
            key = step["context_key"]
            if key in running:
                continue
            if reason := stop or self._lost_input(step):
                self._skip(step, reason)
            elif key not in held and len(running) < self._turn.settings.max_parallel and self.ledger.is_ready(step):
                # A maker that has ended but is still `running` is not on disk yet.
                makers = {maker["context_key"] for _, maker in self.ledger.sources(step) if maker}
                if running.isdisjoint([*makers, *step.get("after", ())]):
                    return step
        return None

    def _lost_input(self, step: PlannedStep) -> str | None:
        if (lacking := self.ledger.lacking(step)) is None:
            return None
        return f"It needs `{lacking.key}`, which {'failed' if lacking.status == 'failed' else f'was {lacking.status}'}."

    def _reason_to_stop(self) -> str | None:
        for outcome in self.ledger.current_outcomes():
            if outcome.severity == ErrorSeverity.FATAL.value:
                return f"The turn was stopped by the failure of `{outcome.key}`."
        return str(out_of_time(self._turn.settings)) if time.monotonic() >= self._turn.deadline else None

    def _skip(self, step: PlannedStep, reason: str) -> None:
        if self.gates.cut_off(step["context_key"]):
            reason += " An approved run of it was cut off, so its outcome is unknown."
        outcome = self.ledger.skip(step, reason + self.gates.calls_made(step["context_key"]))
        self._turn.run.emit(StepEvent(step=outcome.key, capability=outcome.capability, status="skipped", detail=reason))

    def _next_node(self) -> str:
        if self._turn.run.cancelling or self._progress.ending:
            return "respond"
        ended = self.ledger.outcomes
        for gate in self._progress.gates.values():
            if gate.status == "waiting" and gate.approval.capability and gate.approval.step in ended:
                gate.status = "lapsed"
        if self._progress.waiting():
            return "approval"
        outcomes = self.ledger.current_outcomes()
        # After a no, another plan could be a way around it. After a question, the user has the word.
        refused = any(not decision.approved for gate in self._progress.gates.values() for decision in gate.decisions)
        if refused or self._reason_to_stop() or any(o.status == "asked" or o.awaits_reply for o in outcomes):
            return "respond"
        wanted = [node for severity, node in _NEXT_AFTER.items() if any(o.severity == severity for o in outcomes)]
        return wanted[0] if wanted and self._progress.plans < MOST_PLANS else "respond"

    def _update(self) -> dict[str, Any]:
        steps, outcomes = self.ledger.steps, self.ledger.outcomes
        results = dict(self._turn.state.get("execution_step_results") or {})
        for index, step in enumerate(steps):
            if outcome := outcomes.get(step["context_key"]):
                results[outcome.key] = _execution_result(index, step, outcome)
        last = max((o for o in outcomes.values() if o.key in results), key=lambda o: o.order, default=None)
        return {
            **({FIELD: self.ledger.changes} if self.ledger.changes else {}),
            "planning_execution_plan": {"steps": steps},
            "planning_current_step_index": len(steps) - len(self.ledger.open_steps()),
            "execution_step_results": results,
            "execution_last_result": results[last.key] if last else None,
            "control_has_error": any(outcome.status == "failed" for outcome in self.ledger.current_outcomes()),
            "control_retry_count": sum(outcome.attempts - 1 for outcome in outcomes.values()),
            "control_needs_reclassification": self._progress.next == "classifier",
        }


def _execution_result(index: int, step: PlannedStep, outcome: Outcome) -> ExecutionResult:
    return ExecutionResult(
        step_index=index,
        capability=outcome.capability,
        task_objective=step["task_objective"],
        status=outcome.result().status,
        success=outcome.status == "done",
        error=outcome.error,
        execution_time=outcome.seconds,
        timestamp=outcome.ended,
    )
