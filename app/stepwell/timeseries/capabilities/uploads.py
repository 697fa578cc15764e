"""How to read an uploaded file. Its user cannot write a `channels.toml`, so their replies on the page become one."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import tomli_w
from pydantic import ValidationError

from stepwell.capability.page import FileQuestion
from stepwell.errors import CapabilityError
from stepwell.timeseries.problems import RecordingError
from stepwell.timeseries.sources.channel_file import ChannelFile
from stepwell.timeseries.sources.files.doubts import Doubt, merged, unasked
from stepwell.timeseries.sources.files.loading import readings_of
from stepwell.timeseries.sources.folder import read_folder
from stepwell.timeseries.sources.recordings import Recordings

_MOST_CHANNELS = 40
_UNIT = "unit of "
# For each file option: its label, and the value that each reply stands for, unless any text will do.
_OPTIONS: dict[str, tuple[str, dict[str, Any]]] = {
    "time_column": ("Time column", {}),
    "zone": ("Time zone, such as Europe/Berlin", {}),
    "day_first": ("Order of a date", {"day first": True, "month first": False}),
    "time_format": ("Time format, such as %d.%m.%Y %H:%M", {}),
    "decimal": ("Decimal mark", {"point": ".", "comma": ","}),
    "change_only": ("A row is written", {"at intervals": False, "only when a value changes": True}),
    "encoding": ("Encoding, such as cp1252", {}),
}


def questions_about(upload: Recordings) -> list[FileQuestion]:
    """What the file leaves open, and then all else that its user may say of it."""
    questions = [
        FileQuestion(key=key, text=key[0].upper() + key[1:], choices=list(doubt.choices), is_open=True)
        for key, doubt in _doubts(upload).items()
    ]
    for channel in upload.channels[:_MOST_CHANNELS]:
        questions.append(FileQuestion(key=_UNIT + channel.label, text=f"Unit of {channel.label}", reply=channel.unit))
    options = upload.site.options(upload.data.name)
    for key, (text, values) in _OPTIONS.items():
        value = getattr(options, key)
        reply = next((name for name in values if values[name] == value), value or "")
        questions.append(FileQuestion(key=key, text=text, choices=list(values), reply=reply))
    return questions


def settings_after(upload: Recordings, replies: Mapping[str, str]) -> str:
    """The upload's `channels.toml` with these replies too. Raises CapabilityError if the file cannot be read so."""
    options = upload.site.options(upload.data.name).model_dump(mode="json", exclude_defaults=True)
    units = {name: entry.unit for name, entry in upload.site.channels.items()}
    asked, doubts = {one.key: one for one in questions_about(upload)}, _doubts(upload)
    for key, reply in replies.items():
        if key not in asked or (reply and reply not in (asked[key].choices or [reply])):
            raise CapabilityError(f"“{reply}” answers no question about the file. Load the page again.")
        if key in doubts:
            options = merged(options, doubts[key].choices.get(reply, {}))
        elif key in _OPTIONS:
            options[key] = _OPTIONS[key][1].get(reply, reply.strip() or None)
        else:
            units[key.removeprefix(_UNIT)] = reply.strip()
    document = {
        "files": {"*": {name: value for name, value in options.items() if value is not None}},
        "channels": {name: {"unit": unit} for name, unit in units.items() if unit},
    }
    try:
        folder = read_folder(upload.data, [upload.data], ChannelFile.model_validate(document))
    except ValidationError as error:
        fault = error.errors()[0]
        raise CapabilityError(f"`{fault['loc'][-1]}`: {fault['msg'].removeprefix('Value error, ')}.") from None
    if folder.refused and not folder.channels:
        raise CapabilityError(folder.refused[0])
    return tomli_w.dumps(document)


def _doubts(upload: Recordings) -> dict[str, Doubt]:
    """By their questions. Until a table's layout is settled, its values are only a guess, and raise none."""
    parts = [part for channel in (*upload.channels, *upload.texts)[:_MOST_CHANNELS] for part in channel.parts]
    found = [part.table.layout.doubt for part in parts if part.table.layout.doubt]
    for part in () if found else parts:
        with suppress(RecordingError), unasked():
            found += readings_of(part).doubts
    return {doubt.question: doubt for doubt in found}
