"""How a turn ends: its status, and what is said to the user."""

import re
from dataclasses import dataclass

from langchain_core.messages import HumanMessage, SystemMessage

from stepwell.context.context_manager import ContextManager
from stepwell.context.plain import for_display
from stepwell.context.records import Question, TurnStatus
from stepwell.context.store import FIELD
from stepwell.errors import BudgetError, ModelError
from stepwell.execution.executor import Executor
from stepwell.execution.ledger import Ledger
from stepwell.execution.progress import Outcome
from stepwell.execution.turn import LiveTurn
from stepwell.graph.rendering import Findings, shortfalls
from stepwell.prompts.budget import instructions, render
from stepwell.prompts.grounding import ungrounded_numbers
from stepwell.prompts.sections import listing, provider_sections

_SHARE_OF_BUDGET = 0.6
_DRAWN = re.compile("[\\u2580-\\u259f\\u2801-\\u28ff]")  # blocks and Braille dots


@dataclass(frozen=True)
class Conclusion:
    status: TurnStatus
    text: str
    question: Question | None = None
    agent: str | None = None


def findings_of(turn: LiveTurn, ledger: Ledger) -> Findings:
    return Findings.of(ledger, ContextManager({FIELD: ledger.store}, turn.registry.context_classes))


def paragraphs(*parts: str) -> str:
    return str(for_display("\n\n".join(part for part in parts if part)))


def cancelled(turn: LiveTurn, executor: Executor, reason: str) -> Conclusion:
    ledger = executor.ledger
    waiting = {action.step for action in turn.progress.waiting()}
    for step in ledger.open_steps():
        key = step["context_key"]
        why = "It was waiting for approval." if key in waiting else "It had not finished."
        if executor.gates.cut_off(key):
            why = "An approved run of it was cut off, so its outcome is unknown."
        ledger.skip(step, why + executor.gates.calls_made(key))
    findings = findings_of(turn, ledger)
    kept = f"Finished steps are kept:\n{text}" if (text := findings.rendered()) else ""
    return Conclusion("cancelled", paragraphs(*findings.said, "\n".join([reason, *shortfalls(ledger)]), kept))


async def conclude(turn: LiveTurn, executor: Executor) -> Conclusion:
    if turn.run.cancelling:
        return cancelled(turn, executor, turn.run.cancelling)
    progress, ledger = turn.progress, executor.ledger
    outcomes = ledger.current_outcomes()
    notices = "\n".join([*progress.notices, *(notice for outcome in outcomes for notice in outcome.notices)])
    findings = findings_of(turn, ledger)
    asked = None if progress.ending else _worth_asking(ledger)
    missing = "\n".join(shortfalls(ledger))
    if ending := progress.ending:
        for step in ledger.open_steps():
            ledger.skip(step, "The turn ended before it.")
        text = paragraphs(*findings.said, ending.text, missing, findings.rendered(), notices)
        return Conclusion(ending.status, text, ending.question)
    if asked:
        assert asked.question is not None
        task = turn.state["task_current_task"] or progress.request
        resume = {"subject": asked.key, "request": task, "goal_keys": progress.goal_keys, "replies": progress.replies}
        question = asked.question.model_copy(update=resume)
        reached = Findings([], findings.goals, {}, findings.silent).rendered()
        return Conclusion(
            "needs_input", paragraphs(*findings.said, reached, _asking(question), missing, notices), question
        )
    status = _status(ledger)
    agent = next((outcome.capability for outcome in reversed(outcomes) if outcome.awaits_reply), None)
    body = findings.rendered()
    if turn.services.has_model and (findings.goals or findings.silent):
        try:
            body = await _by_model(turn, findings, missing)
        except (ModelError, BudgetError) as error:
            status, body = "failed", f"{error} The answer could not be written. These are the results:\n{body}"
    # With no goal reached, what went wrong is the news, and the by-products come after it.
    parts = (body, missing) if findings.goals or findings.silent else (missing, body and f"Finished so far:\n{body}")
    text = paragraphs(*findings.said, *parts, notices) or "Done."
    return Conclusion("needs_input" if agent and status == "answered" else status, text, agent=agent)


def _worth_asking(ledger: Ledger) -> Outcome | None:
    """The first step that asked a question, unless every goal is lost or reached whatever the reply."""
    hopeful = any(r.status == "waiting" and r.context_key in ledger.progress.goal_keys for r in ledger.results())
    asked = [outcome for outcome in ledger.current_outcomes() if outcome.question]
    if hopeful or not asked:
        return next(iter(asked), None)
    for step in ledger.steps:
        if step["context_key"] not in ledger.outcomes or ledger.outcomes[step["context_key"]].question:
            ledger.skip(step, "What it was for cannot be reached.")
    return None


def _status(ledger: Ledger) -> TurnStatus:
    statuses = {outcome.status for outcome in ledger.current_outcomes()}
    if "failed" in statuses or ("skipped" in statuses and "rejected" not in statuses):
        return "failed"
    return "cancelled" if "rejected" in statuses else "answered"


def _asking(question: Question) -> str:
    if all(choice in question.text for choice in question.choices) and len(question.choices) < 3:
        return question.text
    return "\n".join([question.text, *(f"{n}. {choice}" for n, choice in enumerate(question.choices, start=1))])


async def _by_model(turn: LiveTurn, findings: Findings, missing: str) -> str:
    model = turn.services.model
    assert model is not None
    drawings = [value for summary in findings.goals.values() for value in summary.values() if _is_drawing(value)]
    results = [
        {
            str(ref): {
                name: "shown below your answer" if _is_drawing(value) else value for name, value in summary.items()
            }
        }
        for ref, summary in findings.goals.items()
    ]
    sections = [
        listing("results", [*results, *({name: "done"} for name in findings.silent)], weight=8),
        listing("what they were made from", [{str(ref): summary} for ref, summary in findings.others.items()], 2),
        listing("what is missing", missing.splitlines(), 2),
        *provider_sections(await turn.providers()),
    ]
    task = turn.state["task_current_task"]
    meaning = f"\nIn full: {task}" if task and task != turn.progress.request else ""
    data = render(sections, int(turn.settings.prompt_budget * _SHARE_OF_BUDGET))
    prompt = f"{data}\nRequest: {turn.progress.request}{meaning}"
    turn.run.begin_paragraph()
    messages = [SystemMessage(instructions("responder")), HumanMessage(prompt)]
    text = await turn.client(model).write(messages, turn.run.speak if turn.run.listener else None)
    if strange := ungrounded_numbers(prompt, text):
        return paragraphs(
            text, f"Note: {', '.join(strange)} is not among the results, which are:\n{findings.rendered()}"
        )
    return paragraphs(text, *drawings) if drawings else text


def _is_drawing(value: object) -> bool:
    """A model cannot read one, and garbles it in copying."""
    return isinstance(value, str) and "\n" in value and bool(_DRAWN.search(value))
