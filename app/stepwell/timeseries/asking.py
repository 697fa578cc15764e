"""Run blocking work for a capability, and turn an `Unclear` into a question to the user."""

import asyncio
import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Literal, TypeVar

from stepwell.context.records import recent_turns
from stepwell.errors import CapabilityError
from stepwell.state import StateManager
from stepwell.timeseries.problems import Unclear
from stepwell.timeseries.questions import Question, read_question
from stepwell.timeseries.wording import Wording, read_wording

if TYPE_CHECKING:
    from stepwell.base import BaseCapability

Result = TypeVar("Result")
Subject = Literal["channel", "range", "task"]
MOST_QUESTIONS = 3
_LOOK_BACK = 6


def request_of(capability: "BaseCapability") -> Wording:
    """The request that a step works for, as it was rephrased. After a reply, that is the one before it."""
    task = StateManager.get_current_task(capability._state)
    asked = [last.question.request for last in recent_turns(capability.context.get_raw_data(), 1) if last.question]
    trusted = task in asked or capability.model is None  # a model's restatement may bring in what the user did not say
    return read_wording((trusted and task) or capability.request, capability.settings.data)


def series_question(capability: "BaseCapability", wording: Wording) -> Question:
    """What to plot or export. "Export it", after the daily means, is about those and not the samples."""
    question = read_question(wording)
    wants_samples = re.search(r"\b(?:raw|samples|readings|rows|everything)\b", wording.text, re.I)
    if question.period or question.measures or question.threshold or wants_samples or request_of(capability).matches:
        return question
    for turn in reversed(recent_turns(capability.context.get_raw_data(), _LOOK_BACK)):
        if turn.status != "answered" or not turn.steps:
            continue
        last = read_wording(turn.steps[-1].get("task_objective", ""), capability.settings.data)
        if last.has("per", "periodic") and not (earlier := read_question(last)).outer:
            return earlier
        if last.matches or not last.has("plot", "export"):
            break
    return question


async def clarified(
    capability: "BaseCapability", work: Callable[[str, str], Result], about: Subject = "task"
) -> Result:
    """Call `work(objective, reply)` off the event loop. `reply` is empty until `Unclear` has made the user answer."""
    objective, reply, asked = capability.get_task_objective(), "", set[str]()
    while True:
        try:
            return await asyncio.to_thread(work, objective, reply)
        except Unclear as unclear:
            question = f"I could not use “{reply}”. {unclear}" if str(unclear) in asked else str(unclear)
            if question in asked or len(asked) == MOST_QUESTIONS:
                raise
            asked.add(question)
            reply = await capability.ask_user(question, choices=unclear.choices, others=True)
            data = capability.settings.data
            if reply not in unclear.choices and _strays(
                read_wording(reply, data), read_wording(objective, data), about
            ):
                raise CapabilityError(
                    f"“{reply}” says more than the question asked, so nothing was computed. Send it as a whole request."
                ) from None


def _strays(reply: Wording, first: Wording, about: Subject) -> bool:
    """Whether a reply changes what other steps have settled, which this one would silently ignore."""
    channels = {match.channels for match in reply.matches} - {match.channels for match in first.matches}
    ranges = {phrase.text for phrase in reply.phrases} - {phrase.text for phrase in first.phrases}
    if about == "channel":
        return bool(reply.phrases or (reply.matches and (reply.terms or set(reply.unexplained) - {"one"})))
    if about == "range":
        return bool(channels or reply.terms or (reply.phrases and reply.unexplained))
    return bool(channels or ranges or reply.unexplained)
