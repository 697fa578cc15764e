"""What a live channel reads: its value, unit, alarm state and time."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, tzinfo

from pydantic import BaseModel, ConfigDict

from stepwell.results.figures import Figure, Level
from stepwell.results.formatting import show_number
from stepwell.settings import Settings
from stepwell.timeseries.live.channels import LiveChannel, LiveError
from stepwell.timeseries.live.connection import Sample
from stepwell.timeseries.live.protocols import Clients
from stepwell.timeseries.live.values import same_unit

MOST_AT_ONCE = 100


class Reading(BaseModel):
    """`value` is text for a state, a string or the start of an array. With no value, `problem` says why."""

    model_config = ConfigDict(defer_build=True)

    channel: str
    pv: str
    value: float | str | None = None
    unit: str = ""
    severity: str = ""  # NO_ALARM, MINOR, MAJOR or INVALID
    status: str = ""  # the alarm's cause, such as HIHI
    time: datetime | None = None  # the server's, of the value's last update
    problem: str = ""
    description: str = ""

    @property
    def quantity(self) -> str:
        if isinstance(self.value, float):
            return show_number(self.value, self.unit)
        return "no value" if self.value is None else f"{self.value or '(empty)'} {self.unit}".rstrip()

    @property
    def alarm(self) -> str:
        return "no alarm" if self.severity == "NO_ALARM" else f"{self.severity} alarm ({self.status})"

    @property
    def headline(self) -> str:
        """The value, never without its alarm."""
        return self.quantity if self.severity in ("", "NO_ALARM") else f"{self.quantity}, {self.alarm}"

    @property
    def figure(self) -> Figure:
        level: Level = "" if self.severity == "NO_ALARM" else "alarm" if self.severity == "MAJOR" else "warning"
        when = f"updated {self.time:%Y-%m-%d %H:%M:%S}" if self.time else "never updated"
        note = self.problem or f"{self.alarm}, " * bool(level) + when
        text = "" if isinstance(self.value, float) else self.quantity
        return Figure(self.value, self.unit, self.channel, level, note, text)

    @property
    def detail(self) -> str:
        when = f"updated {self.time:%Y-%m-%d %H:%M:%S %z}" if self.time else "never updated"
        return self.problem or f"{self.quantity}, {self.alarm}, {when}, live from {self.pv}"


async def read_channels(channels: Sequence[LiveChannel], settings: Settings) -> list[Reading]:
    """Read channels at once. One that fails gets a `problem`; if all do, LiveError is raised."""
    if len(channels) > MOST_AT_ONCE:
        raise LiveError(f"That is {len(channels)} live channels; {MOST_AT_ONCE} can be read at once.")

    async def read(channel: LiveChannel) -> Reading:
        try:
            async with clients.connect(channel.pv) as connection:
                return reading_of(channel, await connection.read(), settings.tz)
        except LiveError as error:
            return Reading(channel=channel.name, pv=channel.pv, problem=str(error))

    async with Clients(settings) as clients:
        for channel in channels:  # importing one protocol's library must not use up the time that another has to answer
            with suppress(LiveError):
                clients.of(channel.pv)
        readings = await asyncio.gather(*map(read, channels))
    if readings and all(reading.problem for reading in readings):
        others = f" Nor could the other {len(readings) - 1} be read." if len(readings) > 1 else ""
        raise LiveError(readings[0].problem + others)
    return readings


def reading_of(channel: LiveChannel, sample: Sample, zone: tzinfo) -> Reading:
    return Reading(
        channel=channel.name,
        description=channel.description,
        pv=channel.pv,
        value=sample.value,
        unit=sample.unit if sample.unit and not same_unit(sample.unit, channel.unit) else channel.unit,
        severity=sample.severity,
        status=sample.status,
        time=sample.time and sample.time.astimezone(zone),
    )
