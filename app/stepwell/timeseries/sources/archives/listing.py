"""The archives that `channels.toml` names, and the channels that they list."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from stepwell.errors import StepwellError
from stepwell.settings import environment_of
from stepwell.timeseries.sources.archives.archive import Archive
from stepwell.timeseries.sources.archives.configuration import configure
from stepwell.timeseries.sources.channel import Channel
from stepwell.timeseries.sources.channel_file import ChannelFile
from stepwell.timeseries.sources.source import ChannelInfo
from stepwell.timeseries.units import unit_in_name

_known: dict[tuple[object, ...], Archive] = {}


def archives_of(site: ChannelFile, data: Path, project: Path) -> tuple[dict[str, Archive], list[str]]:
    """By name, with a sentence for each that is not set up rightly. Nothing is connected to."""
    archives, faults = dict[str, Archive](), list[str]()
    environment = environment_of(project) if site.sources else {}
    for name, table in site.sources.items():
        try:
            configured = configure(name, table, environment)
        except StepwellError as error:
            faults.append(str(error))
        else:
            key = data, name, configured.identity, configured.source.timeout, type(configured.source)
            archives[name] = _known.get(key) or _known.setdefault(key, Archive(name, configured, data))
    return archives, faults


def channels_in_archives(archives: Iterable[Archive]) -> Iterator[Channel]:
    for archive in archives:
        for name, info in archive.listed().items():
            channel = Channel(name, name, archive.name, (), source=archive.name)
            yield with_info(channel, archive, info) if info else channel


def with_info(channel: Channel, archive: Archive, info: ChannelInfo) -> Channel:
    """What the site has said of a channel comes before what its archive says."""
    return replace(
        channel,
        unit="" if info.is_text else channel.unit or info.unit or unit_in_name(channel.label),
        description=channel.description or info.description,
        aliases=tuple(dict.fromkeys([*channel.aliases, *info.aliases])),
        kind="state" if info.is_text else channel.kind or info.kind or ("state" if info.states else ""),
        is_text=info.is_text,
        states=info.states,
        change_only=archive.source.change_only if channel.change_only is None else channel.change_only,
        only_rises=archive.source.counters_only_rise,
        source=archive.name,
        address=info.address or channel.label,
    )
