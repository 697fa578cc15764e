"""What alerts need of an application. The core knows nothing of its data, or of how a condition is written.

An application has alerts when one of its capabilities has a `Watcher` as its attribute `watcher`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any, Protocol

from pydantic import BaseModel, ConfigDict, Field

from stepwell.capability.page import Chart
from stepwell.capability.registry import Registry
from stepwell.errors import ConfigurationError
from stepwell.settings import Settings
from stepwell.unattended.records import Invocation


@dataclass(frozen=True)
class Watched:
    """A condition that has been checked, and written out so that it means the same at any later time."""

    where: str
    meaning: str
    newest: datetime


@dataclass(frozen=True)
class Excursion:
    """An interval in which the condition held."""

    start: datetime
    end: datetime
    is_open: bool = False
    """It reaches the end of the data."""
    extreme: str = ""
    size: float | None = None
    """Greater for a worse extreme."""
    member: str = ""


@dataclass(frozen=True)
class Sampling:
    channel: str
    newest: datetime
    until: datetime
    """The end of that sample's hold."""
    longest_wait: timedelta
    """How long its next sample may take."""


@dataclass(frozen=True)
class Sighting:
    """What one check found."""

    since: datetime
    excursions: list[Excursion]
    """All that end after `since`, the oldest first."""
    newest: datetime
    """The time up to which all channels have samples."""
    sampled: Sequence[Sampling] = ()
    """The channels whose next sample is due. One that is logged on change may be silent for any time."""
    absent: str = ""
    """A sentence, if the source itself says that it has no value."""
    holds: bool = False
    """The last values stand until there are new ones, so an open excursion goes on by the clock."""
    memory: Any = field(default=None, repr=False)
    """JSON that the next check is given."""


class AlertTrial(BaseModel):
    """What an alert would have done in the past."""

    model_config = ConfigDict(defer_build=True)

    meaning: str = Field("", description="The alert in plain words.")
    verdict: str = Field(description="Such as: This would have fired 3 times in the last 30 days.")
    count: int | None = None
    notes: list[str] = []
    drawing: str = Field("", description="The plot, for a terminal.")
    charts: list[Chart] = []

    def __str__(self) -> str:
        return "\n".join(filter(None, [self.meaning, self.verdict, self.drawing, *self.notes]))


class Watcher(Protocol):
    """Each method raises CapabilityError for a condition that is wrong, or for data that cannot be read."""

    async def prepare(self, settings: Settings, where: str, deadband: float | None) -> Watched: ...

    async def trial(self, settings: Settings, watched: Watched, pending: timedelta) -> AlertTrial: ...

    async def look(self, settings: Settings, where: str, since: datetime, origin: datetime, memory: Any) -> Sighting:
        """It may look further back than `since`, up to `origin`."""

    def picture(self, settings: Settings, where: str, during: str) -> Invocation | None:
        """The call that draws the condition over a range of time."""


def watcher_of(registry: Registry) -> Watcher:
    for capability in registry.capabilities.values():
        if watcher := getattr(capability, "watcher", None):
            found: Watcher = watcher
            return found
    raise ConfigurationError(
        "This project has nothing that checks alerts. For recordings, import `AddAlert` from "
        "`stepwell.timeseries.capabilities` in a module of its capabilities/."
    )
