"""How to read a file, where the file itself does not say."""

import codecs
import json
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, field_validator

from stepwell.timeseries.sources.files.zones import zone_named


class FileOptions(BaseModel):
    """One `[files."PATTERN"]` table. What is left unset is read from the file itself."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, coerce_numbers_to_str=True)

    day_first: bool | None = None
    year_first: bool | None = None
    decimal: Literal[".", ","] | None = None
    zone: str | None = None
    encoding: str | None = None
    time_column: str | None = None
    time_format: str | None = None
    name_column: str | tuple[str, ...] | None = None
    change_only: bool | None = None
    """Whether a row is written only when a value changes."""
    missing: tuple[float, ...] = ()
    """Values that mean no reading, wherever they stand."""
    sentinels: tuple[float, ...] = ()
    """Values that mean no reading in each channel where they stand apart from the others."""
    real: tuple[float, ...] = ()
    """Values that are readings, though they look like sentinels."""
    counters: tuple[str, ...] = ()
    angles: tuple[str, ...] = ()
    differences: tuple[str, ...] = ()
    plain: tuple[str, ...] = ()
    """These four name the channels of each kind."""
    jumps: Literal["use", "swap"] | None = None
    """What a meter's sudden rise is, where it could be either."""
    good_flags: tuple[str, ...] = ()
    bad_flags: tuple[str, ...] = ()

    @property
    def kinds(self) -> dict[str, Any]:
        named = {"": self.plain, "counter": self.counters, "angle": self.angles, "difference": self.differences}
        return {name: kind for kind, names in named.items() for name in names}

    @field_validator("zone")
    @classmethod
    def _known_zone(cls, name: str) -> str:
        try:
            zone_named(name)
        except (KeyError, OSError, ValueError):
            raise ValueError(f"`{name}` is no time zone; use one such as UTC, Europe/Berlin or -05:00") from None
        return name

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str) -> str:
        try:
            return codecs.lookup(name).name
        except LookupError:
            raise ValueError(f"`{name}` is no encoding; use a name such as cp1252 or utf-16") from None


def setting(name: str, value: object) -> str:
    """A line of `channels.toml`."""
    if isinstance(value, tuple | list):
        value = [int(one) if isinstance(one, float) and abs(one) < 1e15 and one % 1 == 0 else one for one in value]
    return f"{name} = {json.dumps(value, ensure_ascii=False)}"
