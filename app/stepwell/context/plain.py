"""Python values as plain JSON and back. What JSON lacks is written as `{"$type": ..., "value": ...}`."""

import base64
import json
import math
from collections import Counter
from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from pathlib import Path, PurePath
from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo

from pydantic_core import to_jsonable_python

from stepwell.errors import ContextError

TAG = "$type"
_WIDEST_INT = 2**63  # LangGraph's stock serializer stops at 64 bits
LEAVES = frozenset([str, int, float, bool, type(None)])


def to_plain(value: Any, where: str = "value") -> Any:
    """`value` as JSON that `from_plain` restores exactly. Raises ContextError, naming `where`, if there is none."""
    if value is None or isinstance(value, bool) or (type(value) is str and value.isascii()):
        return value
    if isinstance(value, Enum):
        return to_plain(value.value, where)
    if isinstance(value, str):
        return checked_text(value, where)
    if isinstance(value, int):
        return int(value) if -_WIDEST_INT <= value < _WIDEST_INT else _tagged("int", hex(value))
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else _tagged("float", str(float(value)))
    if isinstance(value, list):
        return [to_plain(item, where) for item in value]
    if isinstance(value, dict):
        if TAG not in value and all(type(key) is str for key in value):
            return {checked_text(key, where): to_plain(item, f"{where}.{key}") for key, item in value.items()}
        return _tagged("dict", [[to_plain(key, where), to_plain(item, where)] for key, item in value.items()])
    return _tag_object(value, where)


def _tag_object(value: Any, where: str) -> dict[str, Any]:
    match value:
        case tuple():
            return _tagged("tuple", [to_plain(item, where) for item in value])
        case set() | frozenset():
            name = "set" if isinstance(value, set) else "frozenset"
            return _tagged(name, sorted((to_plain(item, where) for item in value), key=repr))
        case datetime(tzinfo=ZoneInfo(key=str(zone))):
            return _tagged("zoned", [value.replace(tzinfo=None).isoformat(), zone, value.fold])
        case datetime():
            return _tagged("datetime", value.isoformat())
        case date():
            return _tagged("date", value.isoformat())
        case time():
            return _tagged("time", value.isoformat())
        case timedelta():
            return _tagged("timedelta", [value.days, value.seconds, value.microseconds])
        case bytes():
            return _tagged("bytes", base64.b64encode(value).decode())
        case Decimal():
            return _tagged("decimal", str(value))
        case UUID():
            return _tagged("uuid", str(value))
        case PurePath():
            return _tagged("path", checked_text(str(value), where))
    raise ContextError(
        f"`{where}` holds a {type(value).__name__}, which cannot be stored. "
        "Convert it to plain values, or save it as an artifact."
    )


def checked_text(text: str, where: str) -> str:
    """`text`, unless it holds half a surrogate pair, which no database or terminal takes."""
    if not text.isascii():
        try:
            text.encode()
        except UnicodeEncodeError as error:
            raise ContextError(f"`{where}` holds text that is not valid Unicode, at character {error.start}.") from None
    return str(text)


def _tagged(name: str, value: Any) -> dict[str, Any]:
    return {TAG: name, "value": value}


_READERS: dict[str, Callable[[Any], Any]] = {
    "int": lambda text: int(text, 16),
    "float": float,
    "dict": dict,
    "tuple": tuple,
    "set": set,
    "frozenset": frozenset,
    "zoned": lambda parts: datetime.fromisoformat(parts[0]).replace(tzinfo=ZoneInfo(parts[1]), fold=parts[2]),
    "datetime": datetime.fromisoformat,
    "date": date.fromisoformat,
    "time": time.fromisoformat,
    "timedelta": lambda parts: timedelta(*parts),
    "bytes": base64.b64decode,
    "decimal": Decimal,
    "uuid": UUID,
    "path": Path,
}


def from_plain(value: Any) -> Any:
    """The Python value that `to_plain` was given, in new containers that the caller may edit."""
    if isinstance(value, list):
        return [item if type(item) in LEAVES else from_plain(item) for item in value]
    if isinstance(value, dict):
        name = value.get(TAG)
        if isinstance(name, str) and name in _READERS and value.keys() == {TAG, "value"}:
            return _READERS[name](from_plain(value["value"]))
        return {key: item if type(item) in LEAVES else from_plain(item) for key, item in value.items()}
    return value


def for_display(value: Any) -> Any:
    """Any value as strict JSON for people and models to read. Unlike `to_plain`, this may lose detail."""
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    if isinstance(value, int) and not -_WIDEST_INT <= value < _WIDEST_INT:
        return str(value)
    if isinstance(value, str):
        return value.encode(errors="replace").decode()
    if isinstance(value, dict):
        return {str(for_display(key)): for_display(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [for_display(item) for item in value]
    if value is None or isinstance(value, int | float):
        return value
    return for_display(to_jsonable_python(value, fallback=str, bytes_mode="hex"))


def json_or_text(text: str) -> Any:
    """What a person or a model typed as a value: JSON where it is JSON, and else the text itself."""
    try:
        return json.loads(text, parse_constant=str)
    except (ValueError, RecursionError):
        return text


def without_repeated_names(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """For `json.loads`, which keeps the last of two equal names and so would silently drop a value."""
    if len(found := dict(pairs)) < len(pairs):
        name = next(name for name, count in Counter(name for name, _ in pairs).items() if count > 1)
        raise ValueError(f"an object has the name {name!r} twice")
    return found
