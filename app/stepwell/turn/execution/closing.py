"""Ends the steps that will not run, or not finish. One that may have started is never reported as not run."""

from stepwell.context.origin import now
from stepwell.context.state import PlannedStep
from stepwell.turn.execution.approvals import calls_made, was_cut_off
from stepwell.turn.execution.calls import Call
from stepwell.turn.execution.commit import stale_marks
from stepwell.turn.execution.links import Links
from stepwell.turn.execution.loops import gathered
from stepwell.turn.execution.runtime import TurnRuntime
from stepwell.turn.execution.transitions import StepEnded

_CUT_OFF = "An approved run of it was cut off, so its outcome is unknown."
INTERRUPTED = "It had not finished. It may have started, so its outcome is unknown."


def close_step(runtime: TurnRuntime, step: PlannedStep, reason: str, *, unmet: bool = False) -> None:
    """End a step that is not running, and keep whatever it has finished."""
    cut_off = was_cut_off(runtime.turn, step["context_key"])
    _close(runtime, step, f"{reason} {_CUT_OFF}" if cut_off else reason, started=cut_off, unmet=unmet)


def close_open_steps(runtime: TurnRuntime, reason: str, *, interrupted: bool) -> None:
    """End all steps that have not ended. If the turn was `interrupted`, those that were ready may have been running."""
    turn = runtime.turn
    held = {action.loop or action.step for action in turn.progress.waiting()}
    is_released = not turn.progress.review or not any(action.capability == "" for action in turn.progress.waiting())
    for step in turn.open_steps():
        key, capability = step["context_key"], runtime.registry.capabilities.get(step["capability"])
        # A step that always needs approval cannot have started without its gate showing that.
        is_gated = key in turn.progress.gates or getattr(capability, "requires_approval", False) is True
        links = Links(turn, step)
        could_run = is_released and not is_gated and links.is_ready() and not links.obstacle(runtime.registry.types)
        if was_cut_off(turn, key):
            _close(runtime, step, _CUT_OFF, started=True)
        elif key in held:
            _close(runtime, step, "It was waiting for approval.")
        else:
            started = interrupted and could_run
            _close(runtime, step, INTERRUPTED if started else reason, started=started)


def _close(runtime: TurnRuntime, step: PlannedStep, reason: str, *, started: bool = False, unmet: bool = False) -> None:
    call, turn = Call(step), runtime.turn
    made_calls = calls_made(turn, call.key)
    if finished := sum(element.status == "done" for element in turn.elements_of(call.key)):
        outcome = gathered(runtime, call, f"It stopped after {finished:,} of its elements. {reason}")
    else:
        status = "failed" if started or made_calls else "skipped"
        outcome = call.outcome(status, error=reason + made_calls, unmet=unmet).model_copy(update={"inputs": []})
    if started:
        stale = getattr(runtime.registry.capabilities.get(call.capability), "makes_stale", ())
        outcome = outcome.model_copy(update={"changes": outcome.changes | stale_marks(call.capability, stale, now())})
    runtime.apply(StepEnded(outcome))
