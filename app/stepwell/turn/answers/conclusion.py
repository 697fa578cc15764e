"""How a turn ends: its status, and what is said to the user."""

from dataclasses import dataclass

from stepwell.context.plain import for_display
from stepwell.context.records import Question, TurnStatus
from stepwell.errors import BudgetError, ConfigurationError, ModelError
from stepwell.turn.answers.approvals import approvals_text
from stepwell.turn.answers.by_model import answer_by_model
from stepwell.turn.answers.results import Results
from stepwell.turn.answers.shortfalls import shortfalls
from stepwell.turn.execution.closing import close_open_steps, close_step
from stepwell.turn.execution.progress import Ending, Outcome
from stepwell.turn.execution.running_turn import RunningTurn
from stepwell.turn.execution.runtime import TurnRuntime


@dataclass(frozen=True)
class Conclusion:
    status: TurnStatus
    text: str
    question: Question | None = None
    agent: str | None = None


async def conclude(runtime: TurnRuntime) -> Conclusion:
    if runtime.run.cancelling:
        return cancelled(runtime, runtime.run.cancelling)
    if ending := runtime.progress.ending:
        return _ended_early(runtime, ending)
    if asked := _worth_asking(runtime):
        return _with_question(runtime, asked)
    turn = runtime.turn
    results, missing, status = Results.of(turn, runtime.contexts), shortfalls(turn), _status(turn)
    agent = next((outcome.capability for outcome in reversed(turn.current_outcomes()) if outcome.awaits_reply), None)
    body, closing, progress = results.rendered(), results.closing, turn.progress
    has_looked_further = progress.continues or progress.continuations > 0
    if progress.answer is not None:
        body = progress.answer
    elif runtime.uses_model and results.has_reached_a_goal and (has_looked_further or not results.speak_for_themselves):
        try:
            body = await answer_by_model(runtime, results, missing)
        except ConfigurationError as error:  # whoever approved or resumed the turn may not have the model's key
            runtime.notice(f"The results are shown as they are. {error}")
        except (ModelError, BudgetError) as error:
            status, body = "failed", f"{error} The answer could not be written. These are the results:\n{body}"
    closing = "\n".join(line for line in closing.splitlines() if line not in body.splitlines())
    # With no goal reached, what went wrong is the news, and the by-products come after it.
    is_whole = results.has_reached_a_goal or status == "answered"
    parts = (body, missing) if is_whole else (missing, body and f"Finished so far:\n{body}")
    text = _paragraphs(*results.said, *parts, _notices(turn), progress.alternative, closing) or "Done."
    return Conclusion("needs_input" if agent and status == "answered" else status, text, agent=agent)


def cancelled(runtime: TurnRuntime, reason: str) -> Conclusion:
    close_open_steps(runtime, "It had not finished.", interrupted=True)
    results = Results.of(runtime.turn, runtime.contexts)
    kept = f"Finished steps are kept:\n{text}" if (text := results.rendered()) else ""
    return Conclusion("cancelled", _paragraphs(*results.said, f"{reason}\n{shortfalls(runtime.turn)}".strip(), kept))


def while_waiting(runtime: TurnRuntime) -> str:
    """The answer of a turn that waits for approval."""
    turn = runtime.turn
    results, waiting = Results.of(turn, runtime.contexts), turn.progress.waiting()
    # Whoever decides on a condition's or a loop's action needs to see what led to it.
    held = {action.loop or action.step for action in waiting}
    is_derived = any(step.keys() & {"when", "for_each", "bind"} for step in turn.steps if step["context_key"] in held)
    found = (results if is_derived else results.goals_only()).rendered()
    return _paragraphs(*results.said, found, shortfalls(turn), approvals_text(waiting), *turn.progress.notices)


def _ended_early(runtime: TurnRuntime, ending: Ending) -> Conclusion:
    known = shortfalls(runtime.turn)
    was_running = ending.status == "failed" and not runtime.progress.continues
    close_open_steps(runtime, "The turn ended before it.", interrupted=was_running)
    turn = runtime.turn
    results, missing = Results.of(turn, runtime.contexts), shortfalls(turn) if was_running else known
    text = _paragraphs(*results.said, ending.text, missing, results.rendered(), _notices(turn))
    return Conclusion(ending.status, text, ending.question)


def _with_question(runtime: TurnRuntime, asked: Outcome) -> Conclusion:
    assert asked.question is not None
    turn, progress = runtime.turn, runtime.progress
    task = runtime.state["task_current_task"] or progress.request
    resume = {"subject": asked.key, "request": task, "goal_keys": progress.goal_keys, "replies": progress.replies}
    question, results = asked.question.model_copy(update=resume), Results.of(turn, runtime.contexts)
    parts = (results.goals_only().rendered(), question.text + question.listing, shortfalls(turn), _notices(turn))
    return Conclusion("needs_input", _paragraphs(*results.said, *parts), question)


def _worth_asking(runtime: TurnRuntime) -> Outcome | None:
    """The first step that asked a question, unless every goal is lost or reached whatever the reply."""
    turn = runtime.turn
    asked = [outcome for outcome in turn.current_outcomes() if outcome.question]
    if not asked or any(r.status == "waiting" and r.context_key in turn.progress.goal_keys for r in turn.results()):
        return next(iter(asked), None)
    for step in turn.steps:
        if step["context_key"] not in turn.outcomes or turn.outcomes[step["context_key"]].question:
            close_step(runtime, step, "What it was for cannot be reached.")
    return None


def _status(turn: RunningTurn) -> TurnStatus:
    statuses = {outcome.status for outcome in turn.current_outcomes() if not outcome.unmet}
    was_refused = not statuses.isdisjoint({"rejected", "partial"})
    if "failed" in statuses or ("skipped" in statuses and not was_refused):
        return "failed"
    return "cancelled" if was_refused else "answered"


def _notices(turn: RunningTurn) -> str:
    return "\n".join(
        [*turn.progress.notices, *(text for outcome in turn.current_outcomes() for text in outcome.notices)]
    )


def _paragraphs(*parts: str) -> str:
    return str(for_display("\n\n".join(part for part in parts if part)))
