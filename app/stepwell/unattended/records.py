"""What is kept of unattended work. These models are part of the stored format: add fields, never change one."""

from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, ClassVar, Literal
from zoneinfo import ZoneInfo

from pydantic import ConfigDict, Field

from stepwell.context.records import Record, TurnStatus
from stepwell.language.times.instants import show_time
from stepwell.people import User
from stepwell.settings import Settings

RUN_PREFIX = "auto-"
"""Starts the id of each thread that a schedule or an alert made."""
Trouble = Literal["no_data", "failing"]


class _Kept(Record):
    model_config = ConfigDict(defer_build=True)


class Invocation(_Kept):
    """A routine or a capability, with its parameters."""

    name: str
    parameters: dict[str, Any] = {}


class Standing(_Kept):
    """Something that goes on working for its owner until it is removed."""

    kind: ClassVar[str]

    id: str
    name: str
    owner: User
    created: datetime
    zone: str
    meaning: str = ""
    """Its condition or its cron line in plain words."""
    data: str = ""
    """The recordings that were named when it was made, if any were."""
    notify: list[str] = []
    """The names of its destinations."""

    def own_settings(self, settings: Settings) -> Settings:
        return settings.model_copy(update={"tz": ZoneInfo(self.zone), "data": Path(self.data or settings.data)})

    def shown(self, time: datetime) -> str:
        return show_time(time.astimezone(ZoneInfo(self.zone)).replace(microsecond=0))


class Signoff(_Kept):
    """Who acknowledged or silenced an alert."""

    by: str
    time: datetime
    until: datetime | None = None


class AlertState(_Kept):
    """The part of an alert that its checks write."""

    state: Literal["new", "ok", "pending", "firing", "no_data", "failing", "stopped"] = "new"
    detail: str = ""
    checked: datetime | None = None
    raised: datetime | None = None
    """When it last had bad news. An acknowledgement from before then no longer counts."""
    newest: datetime | None = None
    """The time up to which all its channels have samples."""
    heard: dict[str, tuple[datetime, datetime]] = {}
    """For each channel that has had a sample since it was made: the newest one's time, and when that was found."""
    troubled: datetime | None = None
    """Since when there has been no data, or no way to read it."""
    told: Trouble | None = None
    untold: list[str] = []
    """What the bad news that a silence kept back was about."""
    looked_back: datetime | None = None
    """When a check last looked far back for late samples."""
    recent: list[datetime] = []
    """When its last messages were made."""


class Alert(AlertState, Standing):
    kind: ClassVar[str] = "alert"

    where: str
    origin: datetime
    """The time of the newest sample when it was made. Nothing earlier counts."""
    pending: timedelta = timedelta()
    no_data_after: timedelta | None = None
    run: Invocation | None = None
    acknowledged: Signoff | None = None
    silenced: Signoff | None = None

    @property
    def is_bad(self) -> bool:
        return self.state in ("firing", "no_data", "failing")


class ScheduleState(_Kept):
    """The part of a schedule that its runs write."""

    state: Literal["new", "running", "stopped"] | TurnStatus = "new"
    """Between runs, how the last one ended."""
    detail: str = ""
    next_run: datetime | None = None
    """None while a run is open."""


class Schedule(ScheduleState, Standing):
    kind: ClassVar[str] = "schedule"

    cron: str
    run: Invocation


class Tile(_Kept):
    """A pinned answer."""

    id: str
    request: str
    steps: list[dict[str, Any]]
    """As a routine has them."""
    title: str = ""
    follows: bool = True
    """Whether it takes the board's range."""


class Board(Standing):
    kind: ClassVar[str] = "board"

    tiles: list[Tile] = []
    during: str = ""
    """With none, each tile has the range that it was asked with."""
    refresh: int = 60
    """In seconds."""
    shared_with: list[str] = []


class Occurrence(_Kept):
    """An entry in the history of an alert."""

    id: str
    source: str
    """The alert's id."""
    kind: Literal["episode", "acknowledged", "silenced"] | Trouble
    start: datetime
    end: datetime | None = None
    """None while it goes on."""
    text: str = ""
    """An episode's extreme, a cause, or who did it."""
    member: str = ""
    """Of a set of like equipment, the one that it is about."""
    size: float | None = None
    """Greater for a worse extreme."""


class RoutineRun(_Kept):
    """One run for a schedule or an alert. Each of its `calls` is a turn of its thread."""

    kind: ClassVar[str] = "run"

    id: str
    source: str
    thread: str
    calls: list[Invocation]
    start: datetime
    """When it was due."""
    began: datetime | None = None
    end: datetime | None = None
    status: Literal["running"] | TurnStatus = "running"
    attempts: int = 0
    missed: int = 0
    """How many earlier runs this one makes up for."""
    answer: str = ""


class Delivery(_Kept):
    destination: str
    status: Literal["waiting", "delivered", "given_up"] = "waiting"
    attempts: int = 0
    time: datetime
    """When it is next tried, or when it was delivered or given up."""
    give_up: datetime
    problem: str = ""
    sent_as: str = ""
    """The id that the destination sees: the message's own, or that of the summary that it is in."""


class Notification(_Kept):
    """A message. It is in the page whether or not it has any destination."""

    id: str
    owner: str
    """Empty for one that is for all approvers."""
    kind: Literal["alert", "schedule", "approval"]
    name: str
    """Of the alert or the schedule."""
    created: datetime
    subject: str
    body: str
    level: Literal["info", "success", "warning", "failure"] = "info"
    thread: str = ""
    run: str = ""
    """The id of the run whose result goes with it."""
    held_until: datetime | None = None
    """In a storm, when it goes out with the others."""
    result: str = Field("", description="The answer of its run, once that has ended.")
    deliveries: list[Delivery] = []
