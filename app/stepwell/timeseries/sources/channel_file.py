"""`channels.toml`: what the channels are, a site's own words, and how to read the files that are ambiguous."""

import math
import tomllib
from datetime import time
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from stepwell.settings import is_upload
from stepwell.storage.files import SETTINGS
from stepwell.timeseries.problems import RecordingError
from stepwell.timeseries.sources.cache import stamp
from stepwell.timeseries.sources.files.options import FileOptions


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


_NO_OPTIONS = FileOptions()
Kind = Literal["", "counter", "angle", "state", "difference"]


class Limits(_Section):
    """The values between which a channel is as it should be. Written `[low, high]`, or as a table with either."""

    low: float = -math.inf
    high: float = math.inf

    @model_validator(mode="before")
    @classmethod
    def _from_pair(cls, given: Any) -> Any:
        if isinstance(given, list) and len(given) != 2:
            raise ValueError("write [low, high], or { high = 10 } for just one")
        return {"low": given[0], "high": given[1]} if isinstance(given, list) else given

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if not self.low <= self.high:
            raise ValueError("the low limit must come first")
        return self

    @property
    def levels(self) -> list[float]:
        return [level for level in (self.low, self.high) if math.isfinite(level)]


class _Named(_Section):
    description: str = ""
    aliases: tuple[str, ...] = ()


class CalculatedEntry(_Named):
    formula: str
    unit: str = ""
    limits: Limits = Limits()


class ConditionEntry(_Named):
    where: str


class ShiftEntry(_Named):
    start: time
    end: time
    """Left out of the shift. If it is not after `start`, it is on the next day."""

    @field_validator("start", "end", mode="before")
    @classmethod
    def _as_typed(cls, given: Any) -> Any:
        return given.replace("24:00", "00:00").zfill(5) if isinstance(given, str) else given


class ChannelEntry(_Named):
    """One `[channels.NAME]` table. `pv`, `min`, `max` and `watch` concern live channels."""

    unit: str = ""
    kind: Kind = ""
    change_only: bool | None = None
    limits: Limits = Limits()
    pv: str | None = None
    min: float | None = None
    max: float | None = None
    watch: bool = False


class FigureInput(_Section):
    about: str
    default: str | None = None
    """A formula, which may name the figure's other inputs."""
    needs_unit: bool = False


class FigureEntry(_Section):
    """A named figure: a query whose formulas name inputs."""

    definition: str
    of: dict[str, str] = Field(min_length=1)
    """Formulas, by their headings. The first is the figure itself."""
    unit: str = ""
    """Written after each value, in the place of the formula's own."""
    weight: Literal["samples", "time"] | None = None
    inputs: dict[str, FigureInput] = {}


class ChannelFile(_Section):
    catalog: str | None = None
    """A CSV file that lists channels with their descriptions."""
    sources: dict[str, dict[str, Any]] = Field({}, repr=False)
    """Each archive's settings, as they are written."""
    synonyms: dict[str, list[str]] = {}
    """For a part of the channels' names, or a word of their descriptions: what people here call it."""
    channels: dict[str, ChannelEntry] = {}
    calculated: dict[str, CalculatedEntry] = {}
    conditions: dict[str, ConditionEntry] = {}
    shifts: dict[str, ShiftEntry] = {}
    figures: dict[str, FigureEntry] = {}
    inputs: dict[str, str | float] = {}
    """The site's values for the inputs of named figures."""
    words: dict[str, dict[str, list[str]]] = {}
    """More words for the reader of requests, laid out as its own `words.toml` is."""
    files: dict[str, FileOptions] = {}

    def options(self, name: str) -> FileOptions:
        """The options of every pattern that matches a file's name; a later table overrides an earlier one."""
        if not self.files:
            return _NO_OPTIONS
        merged: dict[str, object] = {}
        for pattern, options in self.files.items():
            if pattern == name or fnmatchcase(name.casefold(), pattern.casefold()):
                merged |= options.model_dump(exclude_unset=True)
        return FileOptions().model_copy(update=merged)


def channel_file_path(data: Path) -> Path:
    """Where `channels.toml` belongs: in the data folder, or beside the data file. Its name may have capitals."""
    if is_upload(data):
        return data.with_name(SETTINGS)
    usual = (data if data.is_dir() else data.parent) / "channels.toml"
    return usual if stamp(usual) else min(_spellings(usual), default=usual)


def _spellings(path: Path) -> list[Path]:
    try:
        return [other for other in path.parent.iterdir() if other.name.lower() == path.name]
    except OSError:
        return []


def read_channel_file(data: Path) -> ChannelFile:
    """The `channels.toml` of a data file or folder; an empty one if there is none."""
    path = channel_file_path(data)
    if len(names := sorted(other.name for other in _spellings(path.with_name("channels.toml")))) > 1:
        raise RecordingError(f"{path.parent} has both {' and '.join(names)}. Keep one of them.")
    try:
        return ChannelFile.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except FileNotFoundError:
        return ChannelFile()
    except ValidationError as error:
        faults = "; ".join(f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())
        raise RecordingError(f"{path} is not valid. {faults}.") from None
    except (OSError, ValueError) as error:
        raise RecordingError(f"{path} cannot be read: {error}") from None
