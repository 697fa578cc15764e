import asyncio
from typing import Any

from pydantic import BaseModel, Field

from context_classes.live_readings import LiveReadings
from stepwell import BaseCapability, Clarification, capability_node
from stepwell.timeseries import Unclear
from stepwell.timeseries.live import (
    LiveChannel,
    LiveError,
    asks_to_read,
    channels_to_read,
    named_channels,
    read_channels,
)


@capability_node
class ReadLive(BaseCapability):
    name = "read_live"
    description = "Get live values from the control system"
    examples = ["caget", "which channels are live"]
    changes_world = False
    provides = ["LIVE_READINGS"]

    class Parameters(BaseModel):
        channels: list[str] = Field([], description="Their names in channels.toml")

    def parse(self, text: str, previous: Parameters | None) -> Parameters | Clarification | None:
        data, labels = self.settings.data, {} if previous is None else self.dialog.labels
        follows = bool(labels) and labels[max(labels)][-1] == self.name
        if not asks_to_read(text, data, follow_up=follows):
            return None
        try:
            return self.Parameters(channels=[channel.name for channel in channels_to_read(text, data)])
        except Unclear as unclear:
            return Clarification(str(unclear), {name: self.Parameters(channels=[name]) for name in unclear.choices})
        except LiveError as error:
            return Clarification(str(error))

    async def execute(self) -> dict[str, Any]:
        names = self.get_parameters()["channels"]
        channels = named_channels(names, self.settings.data) if names else await self._channels_in_objective()
        readings = await read_channels(channels, self.settings)
        return self.store_output_context(LiveReadings(readings=readings))

    async def _channels_in_objective(self) -> list[LiveChannel]:
        """For a written plan that gives words, and no parameters."""
        words, data = self.get_task_objective(), self.settings.data
        try:
            return await asyncio.to_thread(channels_to_read, words, data)
        except Unclear as unclear:
            chosen = await self.ask_user(str(unclear), unclear.choices, others=True)
            return await asyncio.to_thread(channels_to_read, words, data, chosen)
