"""The files in a data folder, and the channels that they hold."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from stepwell.settings import is_upload
from stepwell.timeseries.problems import RecordingError
from stepwell.timeseries.sources.channel import Channel
from stepwell.timeseries.sources.channel_file import ChannelFile
from stepwell.timeseries.sources.files.grouping import Recording, recordings_in
from stepwell.timeseries.sources.files.headers import Column
from stepwell.timeseries.sources.files.keys import VALUE_NAME
from stepwell.timeseries.sources.files.parsing import BETWEEN_KEYS
from stepwell.timeseries.sources.files.survey import survey_of
from stepwell.timeseries.sources.files.tables import FileTable, Part
from stepwell.timeseries.sources.files.unit_text import as_unit, name_and_unit
from stepwell.timeseries.units import unit_in_name

MOST_FILES = 20_000
_MOST_WITH_TEXT = 1000  # series in one table
SAVED_MARK = ".stepwell-files"  # marks the folder of exports, which must not be taken for recordings
# The last three cannot be read, but may be part of a recording, which must not lack them in silence.
_ENDINGS = (
    ".csv",
    ".tsv",
    ".txt",
    ".dat",
    ".lvm",
    ".rdb",
    ".parquet",
    ".xlsx",
    ".xlsm",
    ".tdms",
    ".xls",
    ".gz",
    ".zip",
)


@dataclass(frozen=True)
class Folder:
    channels: tuple[Channel, ...]
    refused: tuple[str, ...]  # a sentence for each file


def files_in(data: Path) -> list[str]:
    """Their paths, as text: a request lists them many times, and there may be thousands."""
    if not data.exists() and is_upload(data):
        raise RecordingError(f"The upload {data.name} was deleted. To ask more about it, upload it again.")
    if not data.exists():
        raise RecordingError(f"{data} does not exist. Name a file or folder with --data or STEPWELL_DATA.")
    if not data.is_dir():
        return [str(data)]
    files: list[str] = []
    for visited, (folder, folders, names) in enumerate(os.walk(data)):
        if folder != str(data) and SAVED_MARK in names:
            continue
        folders[:] = [name for name in folders if not name.startswith(".")]
        own = [name for name in names if name.lower().endswith(_ENDINGS) and not name.startswith((".", "~$"))]
        files += [f"{folder}{os.sep}{name}" for name in own]
        if max(len(files), visited) > MOST_FILES:
            raise RecordingError(f"{data} holds more than {MOST_FILES:,} files or folders. Name a smaller folder.")
    return sorted(files)


def read_folder(data: Path, files: list[Path], site: ChannelFile) -> Folder:
    channels, refused = list[Channel](), list[str]()
    for recording in recordings_in(data, [file for file in files if file.is_file()], site.options, refused):
        own = _channels(recording, refused)
        # A table of names is read whole to list them, so its files are not listed one by one as well.
        members = [one for one in recording.members if not one.tables[0].layout.keys]
        by_label = defaultdict[str, list[Channel]](list)
        for member in (channel for one in members for channel in _channels(one, refused)):
            label = member.label if member.label != member.recording else recording.title
            by_label[label].append(replace(member, name=f"{member.recording}/{member.label}"))
        channels += [replace(one, members=tuple(by_label[one.label])) for one in own] if members else own
    return Folder(tuple(channels), tuple(sorted(refused)))


def _channels(recording: Recording, refused: list[str]) -> list[Channel]:
    """A channel that is in several of its tables, in one unit, has a part in each."""
    found: dict[tuple[str, str, bool, str], Channel] = {}
    has_sheets = recording.has_sheets
    for table in recording.tables:
        title = f"{recording.title} {table.pieces[0].sheet}".strip() if has_sheets else recording.title
        kinds = table.options.kinds
        try:
            for one in _in_rows(table, title) if table.layout.keys else _in_columns(table, title):
                one = replace(one, kind=kinds[one.label], is_kind_stated=True) if one.label in kinds else one
                earlier = found.get(key := (title, one.label, one.is_text, one.unit))
                found[key] = replace(earlier, parts=earlier.parts + one.parts) if earlier else one
        except RecordingError as error:
            refused.append(str(error))
            table.unread.append(str(error))
    units = Counter(key[:3] for key in found)
    return [one if units[key[:3]] == 1 else replace(one, name=f"{one.name} {one.unit}") for key, one in found.items()]


def _in_columns(table: FileTable, title: str) -> Iterator[Channel]:
    layout, section = table.layout, table.pieces[0].channel
    for column in layout.texts:
        yield _text(f"{section} {column.name}".strip(), title, Part(table, column))
    for column in layout.values:
        if column.index in layout.unseen and (found := survey_of(table, column).series[""]).lowest is None:
            yield from [_text(f"{section} {column.name}".strip(), title, Part(table, column))] * bool(found.words)
            continue
        is_unnamed = bool(VALUE_NAME.fullmatch(column.name))
        label = section or title if is_unnamed else f"{section} {column.name}".strip()
        yield Channel(
            label,
            label,
            title,
            (Part(table, column),),
            column.unit or unit_in_name(label),
            column.description,
            column.aliases,
            column.kind,
        )


def _text(label: str, title: str, part: Part) -> Channel:
    column = Column(part.column.index, part.column.name, holds="text")
    parts, aliases = (replace(part, column=column),), (column.name,) * bool(part.key)
    return Channel(label, label, title, parts, "", part.column.description, aliases, "state", is_text=True)


def _in_rows(table: FileTable, title: str) -> Iterator[Channel]:
    """The names may be anywhere in such a table, so it is read whole, once."""
    values = table.layout.values
    for column in (*values, *table.layout.texts):
        series = survey_of(table, column if column in values else (*values, column)[0]).series
        if column not in values and len(series) > _MOST_WITH_TEXT:
            continue
        names = [key.split(BETWEEN_KEYS) for key in series]
        # A key that is the same in every row tells nothing apart.
        telling = [len(set(own)) > 1 or len(names[0]) == 1 for own in zip(*names, strict=False)]
        ending = (
            ""
            if len(values) <= 1 and column in (values or [column]) and VALUE_NAME.fullmatch(column.name)
            else column.name
        )
        for words, (key, found) in zip(names, series.items(), strict=True):
            label = " ".join(word for word, tells in zip(words, telling, strict=False) if tells or not any(telling))
            unit = as_unit(found.units[0]) or found.units[0] if found.units else column.unit
            unit = unit or name_and_unit(label)[1]
            label = f"{label} {ending}".strip() or f"{title} unnamed"
            if column not in values or found.lowest is None:
                yield from [_text(label, title, Part(table, column, key))] * bool(column not in values or found.words)
                continue
            about = " ".join(words) if not all(telling) and any(telling) else column.description
            aliases = () if len(series) > 1 else (ending, *column.aliases) if ending else tuple(words)
            parts = (Part(table, column, key),)
            yield Channel(label, label, title, parts, unit or unit_in_name(label), about, aliases, found.kind)
