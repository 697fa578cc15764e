"""Run blocking work for a capability, and turn an `Unclear` into a question to the user."""

import asyncio
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from stepwell.timeseries.problems import Unclear

if TYPE_CHECKING:
    from stepwell.base import BaseCapability

Result = TypeVar("Result")
MOST_QUESTIONS = 3


async def clarified(capability: "BaseCapability", work: Callable[[str, str], Result]) -> Result:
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
            reply = await capability.ask_user(question, choices=unclear.choices)
