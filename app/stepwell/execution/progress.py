"""The running turn's bookkeeping. An interrupted turn holds these on disk: add fields, never change one."""

from typing import Any, Literal

from stepwell.context.records import Approval, Decision, Goal, Question, Record, StepResult, TurnStatus, Usage


class Gate(Record):
    """The life of one action's approval. Each decision opens it once."""

    approval: Approval
    status: Literal["waiting", "approved", "rejected", "used", "lapsed"] = "waiting"
    round: int = 0
    decisions: list[Decision] = []


class Outcome(Record):
    """How a step ended. In the journal it carries the step's changes to the store; in the state it does not."""

    key: str
    capability: str
    status: Literal["done", "failed", "skipped", "rejected", "asked"]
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
    """What an agent's tools gave, for the agent that it hands off to."""
    notices: list[str] = []
    question: Question | None = None
    awaits_reply: bool = False
    added: list[dict[str, Any]] = []
    """The steps of a handoff; the last is its target."""
    usage: Usage = Usage()
    """Of the whole turn so far."""
    scratch: dict[str, Any] = {}

    @property
    def is_open(self) -> bool:
        """It waits for the user's reply before it can give what others need."""
        return self.status == "asked" or (self.awaits_reply and not self.made)

    def result(self) -> StepResult:
        status = "waiting" if self.status == "asked" else self.status
        return StepResult(context_key=self.key, capability=self.capability, status=status, error=self.error)


class Ending(Record):
    """An end that does not come from the steps: a direct answer, a question, a refusal, a failure."""

    status: TurnStatus
    text: str
    question: Question | None = None


class Progress(Record):
    id: str = ""
    number: int = 0
    request: str = ""
    written: str | None = None
    """The plan that came with the request, as JSON."""
    review: bool = False
    next: str = "respond"
    closed: bool = False

    plans: int = 0
    goals: list[Goal] = []
    goal_keys: list[str] = []
    implied: list[str] = []
    replies: dict[str, list[str]] = {}

    outcomes: dict[str, Outcome] = {}
    gates: dict[str, Gate] = {}
    scratch: dict[str, Any] = {}

    notices: list[str] = []
    """Sentences that belong in the answer."""
    ending: Ending | None = None
    usage: Usage = Usage()
    seconds: float = 0

    def waiting(self) -> list[Approval]:
        return [] if self.closed else [gate.approval for gate in self.gates.values() if gate.status == "waiting"]
