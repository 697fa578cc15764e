"""What Stepwell's own routes take. An unknown field is an error: a misspelt `expect` must not approve everything."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, JsonValue

from stepwell.assistant.assistant import LONGEST_REQUEST
from stepwell.server.addressing import NewId
from stepwell.storage.thread_list import LONGEST_TITLE
from stepwell.turn.execution.decisions import LONGEST_REASON


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class NewThread(Body):
    id: NewId | None = Field(default=None, description="By default a random one.", examples=["t1"])


class Fork(NewThread):
    turn: int | None = Field(default=None, ge=1, description="By default the last that finished.")


class Running(Body):
    stream: bool = Field(default=False, description="Answer with server-sent events.")


class OnData(Running):
    upload: str | None = Field(default=None, description="Turn the thread to this upload, in the place of its data.")


class NewTurn(OnData):
    text: str = Field(default="", max_length=LONGEST_REQUEST, examples=["list the channels"])
    plan: dict[str, JsonValue] | None = Field(default=None, description="A written plan, which skips planning.")
    review: bool = Field(default=False, description="Wait for approval of the plan before any step runs.")


class NewRun(OnData):
    name: str = Field(description="A capability or a routine.")
    parameters: dict[str, JsonValue] = {}
    objective: str | None = Field(default=None, description="For a capability that reads words.")
    review: bool = Field(default=False, description="Wait for approval of the plan before any step runs.")


class Rerun(Running):
    key: str = Field(description="The step's.")
    parameters: dict[str, JsonValue] = {}
    objective: str | None = Field(default=None, description="For a capability that reads words.")
    text: str = Field(default="", max_length=LONGEST_REQUEST, description="What to record as the turn's request.")


class DecisionBody(Running):
    step: str | None = Field(default=None, description="Decide only this step, or this element of a loop.")
    expect: str | list[str] | None = Field(default=None, description="Decide only what has this digest, or these.")
    reason: str = Field(default="", max_length=LONGEST_REASON, description="For the audit trail.")


class Title(Body):
    title: str = Field(min_length=1, max_length=LONGEST_TITLE)


class SharesBody(Body):
    users: list[str] = Field(max_length=1000, description="Who may read it. `*` stands for every user.")


class Replies(Body):
    replies: dict[str, Annotated[str, Field(max_length=200)]] = Field(description="By the keys of their questions.")


class ChosenTurns(Body):
    thread: NewId
    turns: list[int] | None = Field(default=None, description="By default all.")


class RoutineName(Body):
    name: str


class NewRoutine(ChosenTurns, RoutineName):
    replace: bool = Field(default=False, description="Take the place of a routine of this name.")
    parameters: list[str] = Field(default=[], description="Those to leave open.")


class VariableEdits(Body):
    set: dict[Annotated[str, Field(min_length=1)], JsonValue] = {}
    unset: list[str] = []
