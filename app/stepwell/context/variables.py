"""Variables that a thread's agents, tools and capabilities share. No model sees one unless code shows it."""

import json
from collections.abc import ItemsView, Iterable, Iterator, KeysView, Mapping, ValuesView
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, PrivateAttr

from stepwell.context.plain import checked_text, from_plain, to_plain
from stepwell.context.store import VARIABLES, Store
from stepwell.errors import ContextError

_ABSENT: Any = object()
_Names = set[str]


class ContextVariables(BaseModel):
    """A dictionary of named values. Iterating gives `(name, value)` pairs."""

    model_config = ConfigDict(extra="forbid")

    data: dict[str, Any] = {}
    _read: _Names = PrivateAttr(default_factory=set)
    _set_unread: _Names = PrivateAttr(default_factory=set)

    def __init__(self, data: Mapping[str, Any] | None = None, **unknown: Any) -> None:
        super().__init__(data=dict(data or {}), **unknown)

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        return cls(data)

    def to_dict(self) -> dict[str, Any]:
        self._read.update(self.data)
        return dict(self.data)

    def get(self, key: str, default: Any = None) -> Any:
        self.__pydantic_private__["_read"].add(key)  # type: ignore[index]  # `self._read` is ten times slower
        return self.data.get(key, default)

    def set(self, key: str, value: Any) -> None:
        if not isinstance(key, str):
            raise TypeError(f"A variable's name must be a string, not {key!r}.")
        if key not in self._read:
            self._set_unread.add(key)
        self.data[key] = value

    def remove(self, key: str) -> bool:
        """Delete a variable, and tell whether it existed."""
        return self.data.pop(key, _ABSENT) is not _ABSENT

    def contains(self, key: str) -> bool:
        return self.get(key, _ABSENT) is not _ABSENT

    def update(self, other: Mapping[str, Any] | Iterable[tuple[str, Any]] = (), /, **more: Any) -> None:
        for key, value in dict(other, **more).items():
            self.set(key, value)

    def setdefault(self, key: str, default: Any = None) -> Any:
        self._read.add(key)
        if key not in self.data:
            self.set(key, default)
        return self.data[key]

    def pop(self, key: str, default: Any = _ABSENT) -> Any:
        value = self[key] if default is _ABSENT else self.get(key, default)
        self.remove(key)
        return value

    def clear(self) -> None:
        self.data.clear()

    def keys(self) -> KeysView[str]:
        return self.data.keys()

    def values(self) -> ValuesView[Any]:
        return self.to_dict().values()

    def items(self) -> ItemsView[str, Any]:
        return self.to_dict().items()

    def __getitem__(self, key: str) -> Any:
        if (value := self.get(key, _ABSENT)) is _ABSENT:
            raise KeyError(key)
        return value

    def __setitem__(self, key: str, value: Any) -> None:
        self.set(key, value)

    def __delitem__(self, key: str) -> None:
        del self.data[key]

    def __contains__(self, key: str) -> bool:
        return self.contains(key)

    def __iter__(self) -> Iterator[tuple[str, Any]]:  # type: ignore[override]
        return iter(self.items())

    def __len__(self) -> int:
        return len(self.data)

    def __eq__(self, other: object) -> bool:
        return self.data == (other.data if isinstance(other, ContextVariables) else other)


def stored_variables(store: Store) -> dict[str, Any]:
    return {name: from_plain(fields["value"]) for name, fields in store.get(VARIABLES, {}).items()}


def as_stored(values: Mapping[str, Any]) -> dict[str, Any]:
    """Variables in their stored form. Raises ContextError, naming the variable, for one that cannot be stored."""
    for name in values:
        if not isinstance(name, str) or not name:
            raise ContextError(f"A variable's name must be a non-empty string, not {name!r}.")
    return {checked_text(name, "name"): {"value": to_plain(value, name)} for name, value in values.items()}


def edits_to(stored: Mapping[str, Any], variables: ContextVariables) -> dict[str, Any]:
    """What turns `stored` into `variables`, with None for a deletion. In-place edits are found too."""
    edits: dict[str, Any] = {name: None for name in stored if name not in variables.data}
    for name, fields in as_stored(variables.data).items():
        if name not in stored or json.dumps(stored[name]) != json.dumps(fields):  # `==` takes 1 for True
            edits[name] = fields
    return edits


def was_set_unread(variables: ContextVariables, name: str) -> bool:
    """Whether `name` was assigned without a look at its old value."""
    return name in variables._set_unread
