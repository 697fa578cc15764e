"""What a planner comes back with."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from stepwell.context.records import Goal, Question, TurnStatus
from stepwell.planning.compiler import Compiled


@dataclass(frozen=True)
class Proposal:
    """Goals to compile; or, in their place, something to say."""

    task: str
    goals: list[Goal] = field(default_factory=list)
    compiled: Compiled | None = None
    notices: list[str] = field(default_factory=list)
    status: TurnStatus | None = None
    text: str = ""
    question: Question | None = None
    replies: dict[str, list[str]] = field(default_factory=dict)
    continues: bool = False
    """The planner wants to see the results, and plan on."""
    alternative: str = ""
    """A sentence that offers another reading of the request."""
    suggests: bool = False
    """Requests that work are to be offered after the text."""


def asking(question: Question) -> Proposal:
    return Proposal(question.request, status="needs_input", text=question.text + question.listing, question=question)


def carried_over(things: Iterable[str]) -> str:
    """The notice of what a turn takes from earlier ones without being told to."""
    return f"Carried over: {'; '.join(dict.fromkeys(things))}"
