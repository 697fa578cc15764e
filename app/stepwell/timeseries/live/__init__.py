"""Live EPICS channels. Nothing here imports caproto, or opens a socket, until a channel is read or written."""

from stepwell.timeseries.live.asking import asks_to_read, asks_to_write, channels_to_read, live_part, without_live_part
from stepwell.timeseries.live.channels import LiveChannel, LiveError, live_channels
from stepwell.timeseries.live.provider import LiveChannelsProvider
from stepwell.timeseries.live.readings import Reading, read_channels
from stepwell.timeseries.live.writing import Write, perform_write, prepare_write

__all__ = [
    "LiveChannel",
    "LiveChannelsProvider",
    "LiveError",
    "Reading",
    "Write",
    "asks_to_read",
    "asks_to_write",
    "channels_to_read",
    "live_channels",
    "live_part",
    "perform_write",
    "prepare_write",
    "read_channels",
    "without_live_part",
]
