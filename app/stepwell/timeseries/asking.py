"""Run blocking work for a capability, and turn an `Unclear` into a question to the user."""

import asyncio
from collections.abc import Callable
from typing import TYPE_CHECKING, Literal, TypeVar

from stepwell.errors import CapabilityError
from stepwell.timeseries.problems import Unclear
from stepwell.timeseries.wording import Wording, read_wording

if TYPE_CHECKING:
    from stepwell.base import BaseCapability

Result = TypeVar("Result")
Subject = Literal["channel", "range", "task"]
MOST_QUESTIONS = 3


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
