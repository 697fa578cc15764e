"""One step, from its approval through its attempts to its entry in the journal."""

import asyncio
import inspect
import logging
import time
from collections.abc import Awaitable, Callable
from typing import Any, cast

from langchain_core.runnables import Runnable, RunnableConfig

from stepwell.base.capability import BaseCapability, RequiredContexts
from stepwell.base.failure import ErrorClassification, ErrorSeverity, RetryPolicy
from stepwell.base.host import InputNeeded
from stepwell.base.node import hook, instantiate, run_once
from stepwell.context.origin import as_inputs, now, refs_in
from stepwell.context.plain import for_display
from stepwell.context.records import Approval, Question
from stepwell.context.store import FIELD, merge_context
from stepwell.errors import BudgetError, CapabilityError, StorageError, describe
from stepwell.events import HandoffEvent, PlanEvent, StepEvent
from stepwell.execution.commit import finished, handoff_steps
from stepwell.execution.gates import UNKNOWN_OUTCOME, Gates, Held, Rejected
from stepwell.execution.ledger import STEP, Ledger
from stepwell.execution.progress import Outcome
from stepwell.execution.step_host import StepHost
from stepwell.execution.turn import LiveTurn
from stepwell.models.client import out_of_time
from stepwell.state import PlannedStep

logger = logging.getLogger("stepwell")


class _Named(Runnable[Any, Any]):
    """Makes a step a run of its own for LangChain's callbacks, without RunnableLambda's look at source code."""

    def __init__(self, name: str, work: Callable[[Any], Awaitable[Any]]) -> None:
        self.name = name
        self._work = work

    def invoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        raise NotImplementedError("A step only runs asynchronously.")

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        return await self._acall_with_config(self._work, input, config)


class StepRun:
    def __init__(
        self, turn: LiveTurn, step: PlannedStep, ledger: Ledger, gates: Gates, journalled: dict[str, Any]
    ) -> None:
        self._turn = turn
        self._ledger = ledger
        self._gates = gates
        self._journalled = journalled
        self._planned = step
        self._step: PlannedStep = {**step, "inputs": as_inputs(ledger.actual_inputs(step))}
        self._key, self._name = step["context_key"], step["capability"]
        self._attempt = 1
        self._started = time.monotonic()

    async def run(self) -> bool:
        """Whether the step ended. If not, it is held for approval."""
        ended: bool = await _Named(self._name, self._run).ainvoke(self._step, self._turn.config)
        return ended

    async def _run(self, _: PlannedStep) -> bool:
        try:
            outcome = await self._attempts()
        except Held:
            self._report("waiting")
            return False
        except Rejected as rejection:
            outcome = self._outcome("rejected", error=str(rejection))
        except InputNeeded as need:
            text, choices = for_display(str(need.question)), [for_display(str(choice)) for choice in need.choices]
            outcome = self._outcome("asked", question=Question(text=text, choices=choices, kind="step"))
        # No await lies between a step's last look at the store and this: the journal has the store's own order.
        outcome = outcome.model_copy(
            update={
                "order": self._ledger.next_order(),
                "inputs": self._step["inputs"],
                "seconds": time.monotonic() - self._started,
                "ended": now().isoformat(),
                "attempts": self._attempt,
                "usage": self._turn.meter.usage,
            }
        )
        self._ledger.take_in(outcome)
        await self._turn.run.journal.write(self._turn.progress.id, {STEP + self._key: outcome.stored()})
        self._announce(outcome)
        return True

    async def _attempts(self) -> Outcome:
        again = UNKNOWN_OUTCOME
        while True:
            try:
                await self._pass_gate(again)
            except (StorageError, Rejected):
                raise
            except Exception as error:  # noqa: BLE001 - if it cannot be told whether approval is needed, nothing runs
                return self._failed(error, ErrorClassification(ErrorSeverity.CRITICAL))
            self._report("running")
            try:
                return await self._execute()
            except StorageError:
                raise
            except (Exception, SystemExit, asyncio.CancelledError) as error:
                if (
                    isinstance(error, asyncio.CancelledError)
                    and cast(asyncio.Task[Any], asyncio.current_task()).cancelling()
                ):
                    raise
                verdict, pause = self._judge(error)
                if pause is None:
                    return self._failed(error, verdict)
                again = f"Its approved run failed: {describe(error).rstrip('.')}."
                self._report("retrying", describe(error))
            await asyncio.sleep(pause)
            self._attempt += 1

    def _instance(self) -> tuple[BaseCapability, StepHost]:
        if self._name not in self._turn.registry.capabilities:
            raise CapabilityError(f"The project no longer has the capability `{self._name}`.")
        at = self._ledger.steps.index(self._planned)
        steps = [*self._ledger.steps[:at], self._step, *self._ledger.steps[at + 1 :]]
        state = {
            **self._turn.state,
            FIELD: self._ledger.store,
            "planning_execution_plan": {"steps": steps},
            "planning_current_step_index": at,
            "control_retry_count": self._attempt - 1,
        }
        host = StepHost(self._turn, self._step, self._ledger, self._gates, self._journalled)
        return instantiate(self._turn.registry.capabilities[self._name], state, self._step, host), host

    async def _pass_gate(self, again: str) -> None:
        declared = self._turn.registry.capabilities.get(self._name)
        if self._key not in self._gates and not (declared and declared.requires_approval):
            return
        capability, _ = self._instance()
        # A step that was ever held stays held: a rejection or a cut-off run must not be undone by a new verdict.
        if self._key in self._gates or await self._needs_approval(capability):
            refs = refs_in(self._step["inputs"])
            stored = [self._ledger.store.get(ref.type, {}).get(ref.key) for ref in refs]
            contexts = {str(ref): capability.context.get_context(*ref) for ref in refs}
            action = Approval(
                step=self._key,
                capability=self._name,
                objective=self._step["task_objective"],
                inputs={name: for_display(context.model_dump()) for name, context in contexts.items()},
                parameters=for_display(capability.get_parameters()),
                replies=self._turn.progress.replies.get(self._key, []),
            )
            await self._gates.admit(self._key, action, stored, again=again)

    async def _needs_approval(self, capability: BaseCapability) -> bool:
        rule = hook(capability, "requires_approval")
        if callable(rule):
            order = [requirement.type for requirement in self._turn.registry.types.requirements[self._name]]
            inputs = RequiredContexts(capability.context.extract_from_step(self._step), order)
            rule = rule(inputs) if inspect.signature(rule).parameters else rule()
            rule = await rule if inspect.isawaitable(rule) else rule
        return rule is None or bool(rule)  # a function that forgot to return must not wave an action through

    async def _execute(self) -> Outcome:
        capability, host = self._instance()
        seen = self._ledger.store
        limit = capability.timeout or self._turn.settings.step_timeout
        left = self._turn.deadline - time.monotonic()
        try:
            async with asyncio.timeout(min(limit, left)) as clock:
                output = await run_once(capability)
        except TimeoutError:
            if not clock.expired():
                raise
            unknown = " Its outcome is unknown." if self._gates.cut_off(self._key) else ""
            if left < limit:
                raise BudgetError(f"{out_of_time(self._turn.settings)}{unknown}") from None
            raise _TimedOut(f"It timed out after {limit:g} s.{unknown}") from None
        outcome = finished(self._step, host, output, seen)
        if host.handoff:
            added = handoff_steps(self._step, host, outcome, merge_context(self._ledger.store, outcome.changes))
            outcome.added = [dict(step) for step in added]
        return outcome

    def _judge(self, error: BaseException) -> tuple[ErrorClassification, float | None]:
        """The capability's verdict on an error, and the pause before another attempt if there is to be one."""
        logger.debug("Step %s failed", self._key, exc_info=error)
        if isinstance(error, BudgetError):
            return ErrorClassification(ErrorSeverity.FATAL), None
        try:
            capability, _ = self._instance()
            facts = {
                "capability": self._name,
                "current_step_index": capability._state["planning_current_step_index"],
                "execution_time": time.monotonic() - self._started,
                "current_state": capability._state,
            }
            verdict = hook(capability, "classify_error")(error, facts) or ErrorClassification(ErrorSeverity.CRITICAL)
            if ErrorSeverity(verdict.severity) is not ErrorSeverity.RETRIABLE:
                return verdict, None
            policy = RetryPolicy.model_validate(hook(capability, "get_retry_policy")())
        except Exception as fault:  # noqa: BLE001 - the step's own error matters more
            return ErrorClassification(
                ErrorSeverity.CRITICAL, f"Handling the error failed too ({describe(fault)})."
            ), None
        pause = policy.pause_after(self._attempt)
        spent = self._attempt + self._gates.round(self._key) >= policy.max_attempts
        return verdict, None if spent or time.monotonic() + pause >= self._turn.deadline else pause

    def _failed(self, error: BaseException, verdict: ErrorClassification) -> Outcome:
        text = describe(error)
        if verdict.user_message and verdict.user_message not in text:
            text = f"{verdict.user_message} ({text})"
        if self._attempt > 1:
            text = f"{text.rstrip('.')}. It was tried {self._attempt} times."
        severity = ErrorSeverity(verdict.severity).value
        return self._outcome(
            "failed", error=for_display(text[:2000] + self._gates.calls_made(self._key)), severity=severity
        )

    def _outcome(self, status: Any, **fields: Any) -> Outcome:
        return Outcome(key=self._key, capability=self._name, status=status, **fields)

    def _report(self, status: Any, detail: str | None = None) -> None:
        self._turn.run.emit(StepEvent(step=self._key, capability=self._name, status=status, detail=detail))

    def _announce(self, outcome: Outcome) -> None:
        run = self._turn.run
        self._report(outcome.result().status, outcome.error)
        for text in outcome.said:
            run.begin_paragraph()
            run.speak(text, self._name)
        if outcome.added:
            run.emit(HandoffEvent(source=self._name, target=outcome.added[-1]["capability"]))
            run.emit(PlanEvent(plan={"steps": self._ledger.steps}))


class _TimedOut(CapabilityError, TimeoutError):
    """A TimeoutError, so that `classify_error` can ask for a retry."""
