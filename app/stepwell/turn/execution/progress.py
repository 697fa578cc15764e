"""The stored part of a running turn. An interrupted turn holds these on disk: add fields, never change one."""

from datetime import datetime
from typing import Any, Literal

from stepwell.context.records import (
    Approval,
    Decision,
    Goal,
    ModelChoice,
    Question,
    Record,
    StepStatus,
    TurnStatus,
    Usage,
)
from stepwell.people import User

STATE_FIELD = "turn_progress"


class Gate(Record, frozen=True):
    """The life of one action's approval. Each decision opens it once."""

    approval: Approval
    status: Literal["waiting", "approved", "rejected", "used", "lapsed"] = "waiting"
    round: int = 0
    decisions: list[Decision] = []


class Outcome(Record, frozen=True):
    """How a step, or one element of a loop, ended. `StepResult` and `ExecutionResult` are public views of it.

    In the journal it carries its changes to the store; in the state it does not.
    """

    key: str
    capability: str
    status: Literal["done", "failed", "skipped", "rejected", "partial", "asked"]
    order: int = 0
    error: str | None = None
    severity: str | None = None
    seconds: float = 0
    ended: str = ""
    attempts: int = 1
    inputs: list[dict[str, str]] = []
    made: list[dict[str, str]] = []
    changes: dict[str, dict[str, Any]] = {}
    said: list[str] = []
    told: list[str] = []
    """What an agent's tools gave, for the agent that it hands off to and for its own later turns."""
    notices: list[str] = []
    question: Question | None = None
    awaits_reply: bool = False
    added: list[dict[str, Any]] = []
    """The steps of a handoff; the last is its target."""
    usage: Usage = Usage()
    """Of the whole turn so far."""
    scratch: dict[str, Any] = {}
    bound: dict[str, Any] = {}
    """The values that `bind` gave."""
    read: list[dict[str, str]] = []
    """The contexts that its expressions read."""
    unmet: bool = False
    """It was skipped because a condition was false, which is no fault."""
    loop: str | None = None
    """For an element, the key of its loop."""
    elements: list[str] | None = None
    """For a loop, the keys of its elements."""

    @property
    def is_open(self) -> bool:
        """It waits for the user's reply before it can give what others need."""
        return self.status == "asked" or (self.awaits_reply and not self.made)

    @property
    def shown_status(self) -> StepStatus:
        return "waiting" if self.status == "asked" else self.status


class Ending(Record, frozen=True):
    """An end that does not come from the steps: a direct answer, a question, a refusal, a failure."""

    status: TurnStatus
    text: str
    question: Question | None = None


class Progress(Record, frozen=True):
    id: str = ""
    number: int = 0
    request: str = ""
    began: datetime | None = None
    asked_by: User | None = None
    attached: str = ""
    written: str | None = None
    """The plan that came with the request, as JSON."""
    review: bool = False
    replaces: int = 0
    without_model: bool = False
    """No model is to plan or to write the answer."""
    model: ModelChoice | None = None
    closed: bool = False

    plans: int = 0
    continuations: int = 0
    """How many of the plans were made because the model had asked to see the results first."""
    continues: bool = False
    goals: list[Goal] = []
    goal_keys: list[str] = []
    stored_inputs: list[str] = []
    """The inputs that are stored context, although an earlier step has the same key."""
    replies: dict[str, list[str]] = {}

    outcomes: dict[str, Outcome] = {}
    elements: dict[str, Outcome] = {}
    last_order: int = 0
    gates: dict[str, Gate] = {}
    scratch: dict[str, Any] = {}

    notices: list[str] = []
    """Sentences that belong in the answer."""
    alternative: str = ""
    """The offer of another reading than the model's."""
    answer: str | None = None
    """What the planning model wrote once it had seen the results, checked, and with those that it rests on."""
    ending: Ending | None = None
    usage: Usage = Usage()
    seconds: float = 0

    def waiting(self) -> list[Approval]:
        """The actions that wait for a decision. One whose step has ended meanwhile no longer does."""
        return [
            action
            for gate in self.gates.values()
            if gate.status == "waiting" and not self.closed
            for action in [gate.approval]
            if not (action.capability and (action.loop or action.step) in self.outcomes)
        ]
