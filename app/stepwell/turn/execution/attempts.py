"""One call, from its approval through its attempts to its entry in the journal."""

import asyncio
import inspect
import logging
import time
from concurrent.futures import Future
from typing import Any

from langchain_core.runnables.config import get_async_callback_manager_for_config, patch_config, set_config_context

from stepwell.capability.base import BaseCapability, RequiredContexts
from stepwell.capability.calling import threads_started, tile_run
from stepwell.capability.failure import ErrorClassification, ErrorSeverity, RetryPolicy, with_location
from stepwell.capability.host import InputNeeded
from stepwell.capability.node import hook, instantiate, run_once
from stepwell.capability.parts import ApprovalPolicy
from stepwell.context.origin import now, refs_in
from stepwell.context.plain import for_display
from stepwell.context.records import Approval, Question
from stepwell.context.requirement import parse_requirements
from stepwell.context.rows import members
from stepwell.context.store import FIELD
from stepwell.errors import BudgetError, CapabilityError, StorageError, describe
from stepwell.models.client import out_of_time
from stepwell.turn.execution.approvals import (
    UNKNOWN_OUTCOME,
    Held,
    Rejected,
    admit,
    calls_made,
    refuse_if_rejected,
    was_cut_off,
)
from stepwell.turn.execution.calls import Call
from stepwell.turn.execution.commit import finished, stale_marks
from stepwell.turn.execution.containment import threads_have_ended
from stepwell.turn.execution.progress import Outcome
from stepwell.turn.execution.runtime import TurnRuntime
from stepwell.turn.execution.step_host import StepHost
from stepwell.turn.execution.transitions import StepEnded, StepHeld, StepRetrying, StepStarted
from stepwell.turn.execution.untrusted import AFTER_READING, rests_on_a_document
from stepwell.turn.tracing import traced

_CRITICAL = ErrorClassification(ErrorSeverity.CRITICAL)
_LEAST_WAIT_FOR_THREADS = 5
logger = logging.getLogger("stepwell")


async def run_call(runtime: TurnRuntime, call: Call) -> bool:
    """Whether the call ended. If not, it is held for approval. To LangChain's callbacks it is a run of its own."""
    followed = await get_async_callback_manager_for_config(runtime.config).on_chain_start(
        None, dict(call.step), name=call.capability
    )
    try:
        with set_config_context(patch_config(runtime.config, callbacks=followed.get_child())) as context:
            ended = await asyncio.create_task(_Attempts(runtime, call).run(), context=context)
    except BaseException as error:
        await followed.on_chain_error(error)
        raise
    await followed.on_chain_end(ended)
    return ended


async def needs_approval(capability: BaseCapability) -> bool:
    rule = hook(capability, "requires_approval")
    if callable(rule):
        order = [requirement.type for requirement in parse_requirements(capability.requires)]
        inputs = RequiredContexts(capability.context.extract_from_step(capability._running_step()), order)
        rule = rule(inputs) if inspect.signature(rule).parameters else rule()
        rule = await rule if inspect.isawaitable(rule) else rule
    return rule is None or bool(rule)  # a function that forgot to return must not wave an action through


def unfit_for_a_board(capability: type[BaseCapability]) -> str:
    """Why it may not run again and again with nobody asked; empty if it may."""
    if capability.requires_approval or capability.changes_world:
        return f"`{capability.name}` acts or needs approval, and a board only looks."
    if capability.changes_world is None:
        return f"A board runs only what declares `changes_world = False`, and `{capability.name}` does not."
    return ""


async def pass_gate(host: StepHost, name: str, capability: BaseCapability, again: str = UNKNOWN_OUTCOME) -> None:
    """Return if the capability may run as it is set up. Raises Held or Rejected."""
    runtime, step = host.runtime, capability._running_step()
    # What was ever held stays held: a rejection or a cut-off run must not be undone by a new verdict.
    is_doubted = name == host.key and rests_on_a_document(runtime, host.call)
    if name in runtime.progress.gates or is_doubted or await needs_approval(capability):
        store = capability._state["capability_context_data"]
        refs = members(store, refs_in(step["inputs"]))
        action = Approval(
            step=host.key,
            loop=host.call.loop,
            capability=capability.name,
            objective=step["task_objective"],
            inputs={str(ref): for_display(capability.context.get_context(*ref).model_dump()) for ref in refs},
            parameters=for_display(capability.get_parameters()),
            replies=runtime.progress.replies.get(host.key, []),
            note=AFTER_READING if is_doubted else None,
        )
        exact = [store.get(ref.type, {}).get(ref.key) for ref in refs]
        await admit(runtime, name, action, exact, again=again, rules=ApprovalPolicy.of(type(capability)))


class _Attempts:
    def __init__(self, runtime: TurnRuntime, call: Call) -> None:
        self._runtime = runtime
        self._call = call
        self._named = (call.key, call.capability, call.loop)
        self._declared = runtime.registry.capabilities.get(call.capability)
        self._limit = getattr(self._declared, "timeout", None) or runtime.settings.step_timeout
        self._attempt = 1
        self._kind_of_error = "_OTHER"
        self._has_started = False
        self._began = time.monotonic()
        self._threads: list[Future[Any]] = []

    async def run(self) -> bool:
        call = self._call
        about = {"gen_ai.tool.name": call.capability, "gen_ai.tool.call.id": call.key}
        with traced(self._runtime.run.tracer, "execute_tool", call.capability, about) as trace:
            trace.content("gen_ai.tool.call.arguments", call.step["parameters"])
            outcome = await self._recorded()
            trace.note({"stepwell.status": outcome.status if outcome else "waiting"})
            if outcome and outcome.status == "failed":
                trace.failed(self._kind_of_error)
        return outcome is not None

    async def _recorded(self) -> Outcome | None:
        try:
            outcome = await self._until_it_ends()
        except Held:
            self._runtime.apply(StepHeld(*self._named))
            return None
        except Rejected as rejection:
            outcome = self._call.outcome("rejected", error=str(rejection))
        except InputNeeded as need:
            outcome = self._asked(need)
        timing = {"seconds": time.monotonic() - self._began, "ended": now().isoformat(), "attempts": self._attempt}
        place = {"order": self._runtime.turn.next_order(), "usage": self._runtime.meter.usage}
        await self._runtime.commit(StepEnded(outcome.model_copy(update=timing | place)))
        return outcome

    async def _until_it_ends(self) -> Outcome:
        again = UNKNOWN_OUTCOME
        while True:
            refuse_if_rejected(self._runtime.turn, self._call.key)
            is_admitted = False
            try:
                if tile_run.get() and self._declared and (objection := unfit_for_a_board(self._declared)):
                    raise CapabilityError(objection)
                if (
                    self._call.key in self._runtime.progress.gates
                    or getattr(self._declared, "requires_approval", False)
                    or rests_on_a_document(self._runtime, self._call)
                ):
                    capability, host = self._instance()
                    await pass_gate(host, self._call.key, capability, again)
                is_admitted = self._has_started = True
                self._runtime.apply(StepStarted(*self._named))
                return await self._execute()
            except (StorageError, Held, InputNeeded, GeneratorExit):
                raise
            except BaseException as error:  # even SystemExit: a capability may fail its step, and nothing more
                if isinstance(error, asyncio.CancelledError) and _is_being_cancelled():
                    raise
                # If it cannot be told whether approval is needed, nothing runs.
                verdict, pause = self._judge(error) if is_admitted else (_CRITICAL, None)
                if pause is None:
                    return self._failed(error, verdict)
                if not await threads_have_ended(self._threads, self._time_for_threads()):
                    return self._failed(error, verdict, " It is still running, so it was not tried again.")
                again = f"Its approved run failed: {describe(error).rstrip('.')}."
                self._runtime.apply(StepRetrying(*self._named, detail=describe(error)))
            await asyncio.sleep(pause)
            self._attempt += 1

    def _time_for_threads(self) -> float:
        return min(max(self._limit, _LEAST_WAIT_FOR_THREADS), self._runtime.deadline - time.monotonic())

    def _instance(self) -> tuple[BaseCapability, StepHost]:
        if self._declared is None:
            raise CapabilityError(f"The project no longer has the capability `{self._call.capability}`.")
        turn, step = self._runtime.turn, self._call.step
        at = turn.position(self._call.loop or self._call.key)
        state = {
            **self._runtime.state,
            FIELD: turn.store,
            "planning_execution_plan": {"steps": [*turn.steps[:at], step, *turn.steps[at + 1 :]]},
            "planning_current_step_index": at,
            "control_retry_count": self._attempt - 1,
        }
        host = StepHost(self._runtime, self._call)
        return instantiate(self._declared, state, step, host), host

    async def _execute(self) -> Outcome:
        capability, host = self._instance()
        seen = self._runtime.turn.store
        left = self._runtime.deadline - time.monotonic()
        watching = threads_started.set(self._threads)
        try:
            async with asyncio.timeout(min(self._limit, left)) as clock:
                output = await run_once(capability)
        except TimeoutError:
            if not clock.expired():
                raise
            unknown = " Its outcome is unknown." if was_cut_off(self._runtime.turn, self._call.key) else ""
            if left < self._limit:
                raise BudgetError(f"{out_of_time(self._runtime.settings)}{unknown}") from None
            raise _TimedOut(f"It timed out after {self._limit:g} s.{unknown}") from None
        finally:
            threads_started.reset(watching)
        return finished(host, output, seen)

    def _judge(self, error: BaseException) -> tuple[ErrorClassification, float | None]:
        """The capability's verdict on an error, and the pause before another attempt if there is to be one."""
        logger.debug("Step %s failed", self._call.key, exc_info=error)
        if isinstance(error, BudgetError):
            return ErrorClassification(ErrorSeverity.FATAL), None
        try:
            capability, _ = self._instance()
        except Exception:  # noqa: BLE001 - that is the step's own error
            return _CRITICAL, None
        try:
            facts = {
                "capability": self._call.capability,
                "current_step_index": capability._state["planning_current_step_index"],
                "execution_time": time.monotonic() - self._began,
                "current_state": capability._state,
            }
            verdict = hook(capability, "classify_error")(error, facts) or _CRITICAL
            if ErrorSeverity(verdict.severity) is not ErrorSeverity.RETRIABLE:
                return verdict, None
            policy = RetryPolicy.model_validate(hook(capability, "get_retry_policy")())
        except Exception as fault:  # noqa: BLE001 - the step's own error matters more
            message = f"Handling the error failed too ({describe(fault)})."
            return ErrorClassification(ErrorSeverity.CRITICAL, message), None
        pause, gate = policy.pause_after(self._attempt), self._runtime.progress.gates.get(self._call.key)
        spent = self._attempt + (gate.round if gate else 0) >= policy.max_attempts
        return verdict, None if spent or time.monotonic() + pause >= self._runtime.deadline else pause

    def _failed(self, error: BaseException, verdict: ErrorClassification, remark: str = "") -> Outcome:
        self._kind_of_error = type(error).__name__
        text = describe(error)[:2000]
        if verdict.user_message and verdict.user_message not in text:
            text = f"{verdict.user_message[:2000]} ({text})"
        text = with_location(text, error, self._runtime.registry.root)
        if self._attempt > 1:
            text = f"{text.rstrip('.')}. It was tried {self._attempt} times."
        # A write that failed may have done a part of its work.
        stale = getattr(self._declared, "makes_stale", ()) if self._has_started else ()
        return self._call.outcome(
            "failed",
            error=for_display(text + remark + calls_made(self._runtime.turn, self._call.key)),
            severity=ErrorSeverity(verdict.severity).value,
            changes=stale_marks(self._call.capability, stale, now()),
        )

    def _asked(self, need: InputNeeded) -> Outcome:
        text, choices = for_display(str(need.question)), [for_display(str(choice)) for choice in need.choices]
        if self._call.loop:  # a reply would run the whole loop again
            return self._call.outcome("failed", error=f"It has a question, which a loop cannot ask: {text}")
        return self._call.outcome("asked", question=Question(text=text, choices=choices, kind="step"))


def _is_being_cancelled() -> bool:
    task = asyncio.current_task()
    return task is not None and task.cancelling() > 0


class _TimedOut(CapabilityError, TimeoutError):
    """A TimeoutError, so that `classify_error` can ask for a retry."""
