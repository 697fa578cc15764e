"""The channels that a data folder gives: those in its files, in its archives and in its catalog."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import tzinfo
from functools import cached_property, lru_cache
from pathlib import Path

from stepwell.errors import did_you_mean
from stepwell.language.times.intervals import Interval
from stepwell.settings import find_project, is_upload
from stepwell.timeseries.problems import RecordingError
from stepwell.timeseries.sources.archives.archive import Archive
from stepwell.timeseries.sources.archives.listing import archives_of, channels_in_archives, with_info
from stepwell.timeseries.sources.archives.series import Fetches
from stepwell.timeseries.sources.cache import digest, kept_if_slow, stamp
from stepwell.timeseries.sources.catalog_file import CatalogEntry, read_entries
from stepwell.timeseries.sources.channel import Channel
from stepwell.timeseries.sources.channel_file import ChannelFile, channel_file_path, read_channel_file
from stepwell.timeseries.sources.files.doubts import answers_version
from stepwell.timeseries.sources.folder import Folder, files_in, read_folder
from stepwell.timeseries.sources.patterns import is_pattern, names_like
from stepwell.timeseries.sources.series import Series

_QUICK_TO_LIST = 200  # files


@dataclass(frozen=True, eq=False)
class Recordings:
    """What `data` holds. A file or a source that is refused does not spoil the others."""

    data: Path
    channels: tuple[Channel, ...] = ()
    refused: tuple[str, ...] = ()  # a sentence for each file or source
    texts: tuple[Channel, ...] = ()  # the channels of text, which work on "all channels" has no use for
    only_live: tuple[Channel, ...] = ()  # those with a `pv` and no column; they have no parts
    site: ChannelFile = field(default_factory=ChannelFile)
    archives: dict[str, Archive] = field(default_factory=dict, repr=False)
    listed: str = ""
    """Changes when a name, a unit or a description does."""

    @property
    def name(self) -> str:
        """For messages. Where the server keeps an upload is of no use to anyone."""
        return self.data.name if is_upload(self.data) else str(self.data)

    def advice(self, usual: str, for_an_upload: str = "") -> str:
        """An upload has no `channels.toml`, so its user is never sent there."""
        return for_an_upload if is_upload(self.data) else usual

    @cached_property
    def by_name(self) -> dict[str, Channel]:
        """Under each channel's name, and under `recording/label`. It also gains those that a source is asked for."""
        every = (*self.texts, *self.channels)
        members = {member.name: member for channel in every for member in channel.members}
        full = {f"{channel.recording}/{channel.label}": channel for channel in every}
        return members | full | {channel.name: channel for channel in every}

    @cached_property
    def by_alias(self) -> dict[str, list[Channel]]:
        """Under each name, label and alias, in small letters."""
        found = defaultdict[str, list[Channel]](list)
        for channel in (*self.channels, *self.texts):
            for name in {channel.name.casefold(), channel.label.casefold(), *map(str.casefold, channel.aliases)}:
                if not channel.is_text or all(one.is_text for one in found[name][:1]):  # numbers come first
                    found[name].append(channel)
        return dict(found)

    @cached_property
    def measurable(self) -> list[Channel]:
        """The recorded channels, and then the calculated ones, which have no parts."""
        calculated = [
            Channel(name, name, "", (), entry.unit, entry.description, entry.aliases, limits=entry.limits)
            for name, entry in self.site.calculated.items()
        ]
        return [*self.channels, *calculated]

    def like(self, pattern: str) -> list[Channel]:
        """The channels that a pattern such as `S{01,02}:PUMP*` stands for; none for any other text."""
        if not is_pattern(pattern) or pattern in self.by_name or pattern in self.site.calculated:
            return []
        return [self.by_name[name] for name in _names_like(pattern, self)]

    def described(self, channel: Channel) -> Channel:
        """With its unit and its kind, for which an archive with many channels is asked only now."""
        channel = self.by_name.get(channel.name, channel)
        if channel.source and not channel.address:
            if not (found := self.in_archives(channel.label, channel)):
                raise RecordingError(f"The source `{channel.source}` has no channel `{channel.label}`.")
            self.by_name[channel.name] = found
        return self.by_name.get(channel.name, channel)

    def in_archives(self, name: str, known: Channel | None = None) -> Channel | None:
        """Asks the sources for a name that they may not have listed."""
        for archive in sorted(self.archives.values(), key=lambda one: not known or one.name != known.source):
            if info := archive.describe(name):
                found = with_info(known or Channel(name, name, archive.name, ()), archive, info)
                return found if known else self.by_name.setdefault(name, found)
        return None

    def channel(self, name: str) -> Channel:
        alike = self.by_alias.get(name.casefold(), []) if name not in self.by_name else []
        if found := self.by_name.get(name) or (alike[0] if len(alike) == 1 else self.in_archives(name)):
            return self.described(found)
        self.require_channels()
        nearest = did_you_mean(name, (channel.name for channel in self.channels))
        raise RecordingError(" ".join([f"{self.name} has no recorded channel `{name}`.{nearest}", *self.refused[:2]]))

    def series(
        self, channel: Channel | str, zone: tzinfo, interval: Interval | None = None, fetches: Fetches | None = None
    ) -> Series:
        """A channel of any source over a range, or else over all time."""
        channel, span = self.channel(channel) if isinstance(channel, str) else channel, interval or Interval()
        if not channel.source:
            return Series(channel, zone, span.start, span.end, span.label)
        channel = self.described(channel)
        return (fetches or Fetches()).series(self.archives[channel.source], channel, zone, span)

    def require_channels(self) -> None:
        if not (self.channels or self.texts) and (self.refused or not self.archives):
            advice = f"{self.name} holds no CSV, TSV, Parquet or Excel file. Name one with --data or STEPWELL_DATA."
            raise RecordingError(" ".join(self.refused[:5]) or advice)


@lru_cache(maxsize=64)
def _names_like(pattern: str, recordings: Recordings) -> list[str]:
    return names_like(pattern, [channel.name for channel in (*recordings.channels, *recordings.texts)])


@dataclass
class _Opened:
    version: str
    recordings: Recordings
    trusted_until: float
    answers: str


_opened: dict[tuple[Path, Path], _Opened] = {}


def open_recordings(data: Path | str, project: Path | None = None) -> Recordings:
    """The recordings in a file or folder as they are now. Never raises: what is wrong is in `refused`.

    A source's `${NAME}` comes from the environment, or else from the project's `.env`.
    """
    data, project, answers = Path(data).resolve(), (project or find_project()).resolve(), answers_version()
    last, started = _opened.get((data, project)), time.monotonic()
    if last and started < last.trusted_until and last.answers == answers:
        return last.recordings
    try:
        files = files_in(data)
        of_files = _version(data, files)
        # One request opens the recordings many times. A large folder is listed for at most a tenth of the time.
        trusted_for = 10 * (time.monotonic() - started) if len(files) > _QUICK_TO_LIST else 0
        site = _site(data, stamp(channel_file_path(data)))
        archives, faults = archives_of(site, data, project)
        catalog = channel_file_path(data).parent / site.catalog if site.catalog else None
        listings = [(one.key, stamp(one.listing_file())) for one in archives.values()]
        faults += [one.listing_problem for one in archives.values() if one.listing_problem]
        version = digest(of_files, answers, catalog and stamp(catalog), listings)
        if not last or last.version != digest(version, faults):
            own = [Path(file) for file in files if not catalog or file != str(catalog.resolve())]
            folder, listed = kept_if_slow(data, version, lambda: _read(data, own, site, archives, catalog))
            live = tuple(_only_live(folder.channels, site))
            texts = tuple(one for one in folder.channels if one.is_text)
            channels = tuple(one for one in folder.channels if not one.is_text)
            found = Recordings(data, channels, (*faults, *folder.refused), texts, live, site, archives, listed)
            last = _opened[data, project] = _Opened(digest(version, faults), found, 0, answers)
        last.trusted_until, last.answers = time.monotonic() + trusted_for, answers
        return last.recordings
    except RecordingError as error:
        return _refused(data, str(error))


@lru_cache(maxsize=16)
def _refused(data: Path, reason: str) -> Recordings:
    """The same object each time, since what is worked out for a `Recordings` is cached by its identity."""
    return Recordings(data, refused=(reason,))


def _version(data: Path, files: list[str]) -> str:
    return digest([(file, stamp(file)) for file in (*files, str(channel_file_path(data)))])


@lru_cache(maxsize=16)
def _site(data: Path, version: str) -> ChannelFile:
    return read_channel_file(data)


def _read(
    data: Path, files: list[Path], site: ChannelFile, archives: dict[str, Archive], catalog: Path | None
) -> tuple[Folder, str]:
    folder = read_folder(data, files, site)
    channels, refused = [*folder.channels, *channels_in_archives(archives.values())], list(folder.refused)
    try:
        channels = _with_catalog(channels, read_entries(catalog), archives) if catalog else channels
    except RecordingError as error:
        refused.insert(0, str(error))
    uses = Counter(one.label.casefold() for one in channels)
    of_numbers = Counter(one.label.casefold() for one in channels if not one.is_text)
    entries = {name.casefold(): entry for name, entry in site.channels.items()}

    def named(one: Channel) -> Channel:
        entry = entries.get(f"{one.recording}/{one.label}".casefold()) or entries.get(one.label.casefold())
        one = replace(one, members=tuple(map(named, one.members))) if one.members and entries else one
        one = one.as_described(entry) if entry else one
        is_shared = (uses if one.is_text else of_numbers)[one.label.casefold()] > 1 and not one.name.startswith(
            f"{one.recording}/"
        )
        return replace(one, name=f"{one.recording}/{one.name}") if is_shared else one

    found = Folder(tuple(map(named, channels)), tuple(refused))
    return found, digest([(one.name, one.description, one.unit, one.aliases) for one in found.channels])


def _with_catalog(
    channels: list[Channel], entries: tuple[CatalogEntry, ...], archives: dict[str, Archive]
) -> list[Channel]:
    """A name that no file or source has listed is looked for in the sources when it is used."""
    by_name = {entry.name: entry for entry in entries}

    def described(one: Channel) -> Channel:
        if not (entry := by_name.get(one.label)) or (entry.source in archives and entry.source != one.source):
            return one
        unit, about = entry.unit or one.unit, entry.description or one.description
        return replace(one, unit=unit, description=about, aliases=(*entry.aliases, *one.aliases))

    known = {one.label for one in channels}
    found = list(map(described, channels))
    for entry in (one for one in entries if one.name not in known):
        source = entry.source if entry.source in archives else next(iter(archives), "")
        found.append(
            Channel(entry.name, entry.name, source, (), entry.unit, entry.description, entry.aliases, source=source)
        )
    return found


def _only_live(channels: tuple[Channel, ...], site: ChannelFile) -> Iterator[Channel]:
    if live := {name: entry for name, entry in site.channels.items() if entry.pv}:
        recorded = {name.casefold() for one in channels for name in (one.label, f"{one.recording}/{one.label}")}
        for name, entry in live.items():
            if name.casefold() not in recorded:
                yield Channel(name, name, "", (), entry.unit, entry.description, (*entry.aliases, entry.pv or ""))
