"""What a thread keeps of each turn. These models are part of the stored format: add fields, never change one."""

from collections.abc import Mapping
from datetime import datetime
from operator import not_
from typing import Any, Literal

from pydantic import BaseModel, Field

from stepwell.context.dialog import Context, Message
from stepwell.context.origin import now
from stepwell.context.store import PASSAGES, THREAD, TURNS, VARIABLES, Changes, Store
from stepwell.context.variables import as_stored, stored_variables
from stepwell.people import Role, User

TurnStatus = Literal["answered", "needs_input", "needs_approval", "failed", "cancelled"]
StepStatus = Literal["done", "failed", "skipped", "rejected", "partial", "waiting"]
HEAD = "head"
_INITIALISED = "initialised"


class Record(BaseModel):
    """A model that also reads like the JSON object that it is printed as."""

    def __getitem__(self, name: str) -> Any:
        if name not in type(self).model_fields:
            raise KeyError(name)
        return getattr(self, name)

    def stored(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_defaults=True)


class Usage(Record, frozen=True):  # or pydantic deep-copies it wherever it is a default
    model_calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(**{name: self[name] + other[name] for name in Usage.model_fields})


class StepResult(Record):
    context_key: str
    capability: str
    status: StepStatus
    error: str | None = None
    """Why it failed, or why it was not run."""
    bound: dict[str, Any] = Field(default={}, exclude_if=lambda values: not values)
    """The values that `bind` gave its parameters."""
    elements: list["StepResult"] | None = Field(default=None, exclude_if=lambda elements: elements is None)
    """For a loop, how each of its elements ended."""


class Approval(Record):
    """An action that waits for a decision, with the exact values that it would run on."""

    step: str
    capability: str
    digest: str = ""
    objective: str | None = None
    inputs: dict[str, Any] = {}
    parameters: dict[str, Any] = {}
    replies: list[str] = []
    """What the user answered to the step's own questions."""
    note: str | None = None
    loop: str | None = Field(default=None, exclude_if=lambda loop: loop is None)
    """For an element of a loop, the key of the loop's step."""
    approver_role: Role = Field(default="approver", exclude_if=lambda role: role == "approver")
    requires_second_person: bool = Field(default=False, exclude_if=not_)
    expires: datetime | None = Field(default=None, exclude_if=not_)

    @property
    def has_expired(self) -> bool:
        return self.expires is not None and self.expires <= now()


class Decision(Record):
    step: str
    capability: str
    digest: str
    approved: bool
    time: datetime
    id: str = Field(default="", exclude_if=not_)
    """That of its entry in the audit trail."""
    by: User | None = Field(default=None, exclude_if=not_)
    """None if it expired, or is from before there were users."""
    reason: str = Field(default="", exclude_if=not_)

    @property
    def is_expiry(self) -> bool:
        """Nobody decided in time. A decision from before there were users has no `by` either, but also no `id`."""
        return bool(self.id) and self.by is None


class Goal(Record):
    """What a planner asks of the compiler, and what a follow-up repeats."""

    capability: str
    objective: str
    parameters: dict[str, Any] = {}
    uses: list[dict[str, str]] = []
    """Stored context to prefer, at any depth below the goal."""
    after_previous: bool = False
    """It runs only once the goal before it is done."""
    spans: dict[str, list[str]] = {}
    """The parts of the request that each reader takes, by the reader's name."""
    refers_back: bool = False
    """The request points to an earlier turn, so an optional input may come from there."""
    key: str = ""
    """The name by which other goals' expressions know it."""
    bind: dict[str, str] = {}
    when: str = ""
    for_each: str = ""
    words: dict[str, str] = Field(default={}, exclude_if=not_)
    """For a parameter that was read by its schema, the words of the request that gave it."""
    left: list[str] = Field(default=[], exclude_if=not_)
    """The words of its clause that nothing took."""


class Question(Record):
    """What a turn asked the user, and what to go on with when the reply comes."""

    text: str
    choices: list[str] = []
    kind: Literal["step", "goal", "confirm", "parameter", "parse", "open"] = "open"
    subject: str = ""
    """The key of the step that asked, the name of the missing parameter, or the capability whose `parse` asked."""
    request: str = ""
    """The request that led to the question."""
    goals: list[Goal] = []
    goal_keys: list[str] = []
    replies: dict[str, list[str]] = {}
    """Each step's replies so far, in the order that it asked."""
    unplaced: list[str] = []
    """Words of the request that no parameter took. The reply may account for them."""
    options: list[dict[str, Any]] = []
    """For a question from `parse`, the parameters that each choice stands for."""
    requests: list[str] = []
    """Those of the choices that are whole requests. They come last."""

    @property
    def listing(self) -> str:
        """The choices as numbered lines. There are none for a lone "yes", or where a step's short question has them."""
        is_said = self.kind == "step" and len(self.choices) < 3 and all(one in self.text for one in self.choices)
        shown = [] if is_said or self.choices == ["yes"] else self.choices
        return "".join(f"\n{number}. {choice}" for number, choice in enumerate(shown, start=1))


class TurnRecord(Record):
    number: int
    request: str
    response: str
    status: TurnStatus
    node: str = ""
    """The last capability or agent that ran."""
    time: datetime = Field(default_factory=now)
    steps: list[dict[str, Any]] = []
    results: list[StepResult] = []
    made: list[dict[str, str]] = []
    question: Question | None = None
    agent: str | None = None
    """The agent that gets the next request."""
    decisions: list[Decision] = []
    usage: Usage = Usage()
    tool_results: dict[str, list[str]] = Field(default={}, exclude_if=lambda results: not results)
    """What each agent's tools gave, shortened, for that agent's later turns."""
    asked_by: str = Field(default="", exclude_if=not_)
    seconds: dict[str, float] = Field(default={}, exclude_if=not_)
    """How long each step ran."""
    replaces: int = Field(default=0, exclude_if=not_)
    """The turn whose steps it ran again with other values."""

    @property
    def has_passages(self) -> bool:
        return any(PASSAGES in made for made in self.made)

    @property
    def response_for_models(self) -> str:
        """A document's text reaches a model only where what the model then plans is held for approval."""
        return "[An answer from the documents. Search them again to read it.]" if self.has_passages else self.response


class ModelChoice(Record, frozen=True):
    """A model that was named for a thread."""

    name: str
    server: str = ""
    """The host and port that it was reached at; empty for the vendor's own."""


class ThreadHead(Record):
    turns: int = 0
    usage: Usage = Usage()
    goals: list[Goal] = []
    """Those of the last turn that had any."""
    data: str = ""
    """The recordings that were last named for it."""
    attached: str = ""
    """An uploaded file, which takes the place of the project's recordings."""
    model: ModelChoice | None = None


def initial_variables(store: Store, initial: Mapping[str, Any]) -> Changes:
    """The changes that give a thread each initial value once, so that a deleted variable does not come back."""
    given = list(store.get(THREAD, {}).get(_INITIALISED, {}).get("names", ()))
    new = {name: value for name, value in initial.items() if name not in given}
    unset = {name: value for name, value in new.items() if name not in store.get(VARIABLES, ())}
    return {VARIABLES: as_stored(unset), THREAD: {_INITIALISED: {"names": [*given, *new]}}} if new else {}


def thread_head(store: Store) -> ThreadHead:
    return ThreadHead.model_validate(store.get(THREAD, {}).get(HEAD, {}))


def turn_count(store: Store) -> int:
    return int(store.get(THREAD, {}).get(HEAD, {}).get("turns", 0))


def turn_record(store: Store, number: int) -> TurnRecord | None:
    fields = store.get(TURNS, {}).get(str(number))
    return None if fields is None else TurnRecord.model_validate(fields)


def recent_turns(store: Store, count: int) -> list[TurnRecord]:
    """Up to `count` of the last turns, oldest first."""
    last = turn_count(store)
    records = (turn_record(store, number) for number in range(max(last - count, 0) + 1, last + 1))
    return [record for record in records if record is not None]


def dialog_of(store: Store, thread: str, step: Mapping[str, Any] | None = None) -> Context:
    """The finished turns of a thread. Turn 1 has index 0."""
    dialog = Context(id=thread)
    dialog.misc = stored_variables(store)
    dialog._current_node = step
    for fields in store.get(TURNS, {}).values():
        index = fields["number"] - 1
        dialog.requests[index] = Message(fields["request"])
        dialog.responses[index] = Message(fields["response"])
        dialog.labels[index] = (fields["status"], fields.get("node", ""))
    return dialog
