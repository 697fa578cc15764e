"""Channels that are live and not recorded. Each check reads them, and the alert keeps its readings as an archive."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from stepwell.context.origin import now
from stepwell.language.times.instants import from_micros, to_micros
from stepwell.settings import Settings
from stepwell.timeseries.live.channels import LiveError, named_channels
from stepwell.timeseries.live.readings import read_channels
from stepwell.timeseries.sources.archives.archive import Archive
from stepwell.timeseries.sources.archives.configuration import Configured
from stepwell.timeseries.sources.archives.listing import with_info
from stepwell.timeseries.sources.recordings import Recordings
from stepwell.timeseries.sources.source import ChannelInfo, Sample, Source

LIVE = "the control system"
Polls = list[list[Any]]
"""Each is a time in microseconds, and the value of each channel by name."""
FEWEST_KEPT, _MOST_KEPT = 30, 10_000


class _Polled(Source):
    polls: Any
    change_only: bool = True

    def names(self) -> Iterable[str]:
        return ()

    def describe(self, name: str) -> None:
        return None

    def read(self, name: str, start: datetime, end: datetime) -> Iterable[Sample]:
        return [(from_micros(time), values.get(name)) for time, values in self.polls]


def with_polls(recordings: Recordings, polls: Polls, units: Mapping[str, str]) -> Recordings:
    """In which the channels that are only live have these samples."""
    archive = Archive(LIVE, Configured(_Polled(polls=polls), "", {}), recordings.data)
    texts = {name for _, values in polls for name, value in values.items() if isinstance(value, str)}
    live = [
        with_info(
            replace(one, change_only=True), archive, ChannelInfo(units.get(one.name, ""), is_text=one.name in texts)
        )
        for one in recordings.only_live
    ]
    return replace(
        recordings,
        channels=(*recordings.channels, *(one for one in live if not one.is_text)),
        texts=(*recordings.texts, *(one for one in live if one.is_text)),
        archives=recordings.archives | {LIVE: archive},
        only_live=(),
    )


async def poll(names: Sequence[str], settings: Settings) -> tuple[list[Any], dict[str, str]]:
    """One more reading of each, and their units. Raises LiveError unless all answer."""
    readings = await read_channels(named_channels(names, settings.data), settings)
    for problem in filter(None, (one.problem for one in readings)):
        raise LiveError(problem)
    values = {one.channel: None if one.severity == "INVALID" else one.value for one in readings}
    return [to_micros(now()), values], {one.channel: one.unit for one in readings}


def still_needed(polls: Polls, reach: int, opened: int | None) -> Polls:
    """Those within `reach` of the last, and the one that began an open episode, which then goes on from its start."""
    count = min(max(FEWEST_KEPT, 2 + sum(time >= polls[-1][0] - reach for time, _ in polls)), _MOST_KEPT)
    return [one for one in polls[:-count] if one[0] == opened] + polls[-count:]
