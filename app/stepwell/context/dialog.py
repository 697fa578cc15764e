"""A thread seen as a dialog: requests, responses and labels under one index."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeVar
from uuid import UUID, uuid4

from pydantic import (
    BaseModel,
    Field,
    PrivateAttr,
    TypeAdapter,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    field_serializer,
    field_validator,
)

from stepwell.context.plain import from_plain, to_plain

Value = TypeVar("Value")
Label = tuple[str, str]

_LABEL = TypeAdapter(Label)
_HISTORIES = ("labels", "requests", "responses")
_SCRATCH = ("misc", "framework_states")


def get_last_index(dictionary: Mapping[int, Any]) -> int:
    """The largest key, or -1 if there is none."""
    return max(dictionary, default=-1)


class Message(BaseModel):
    text: str | None = None
    annotations: dict[str, Any] | None = None
    misc: dict[str, Any] | None = None

    def __init__(self, text: str | None = None, **fields: Any) -> None:
        super().__init__(text=text, **fields)


def _message(value: Message | Mapping[str, Any] | str) -> Message:
    return Message(value) if isinstance(value, str) else Message.model_validate(value)


def _uuid_in(text: object) -> UUID | None:
    try:
        parsed = UUID(text) if isinstance(text, str) else None
    except ValueError:
        return None
    return parsed if str(parsed) == text else None


class Context(BaseModel):
    """The history of a conversation. `Assistant.dialog` and a capability's `self.dialog` give one for a thread."""

    id: UUID | int | str = Field(default_factory=uuid4)
    labels: dict[int, Label] = {}
    requests: dict[int, Message] = {}
    responses: dict[int, Message] = {}
    misc: dict[str, Any] = {}
    """For a thread, its variables."""
    validation: bool = False
    """True while `stepwell check` dry-runs conditions and templates."""
    framework_states: dict[str, dict[str, Any]] = {}
    """Scratch space by namespace, which lasts one turn."""
    _current_node: Mapping[str, Any] | None = PrivateAttr(default=None)

    @field_validator(*_HISTORIES)
    @classmethod
    def sort_dict_keys(cls, dictionary: dict[int, Value]) -> dict[int, Value]:
        return {key: dictionary[key] for key in sorted(dictionary)}

    @field_serializer(*_SCRATCH, when_used="json")
    def _write_exactly(self, value: dict[str, Any]) -> Any:
        return {name: to_plain(item, name) for name, item in value.items()}

    @field_validator(*_SCRATCH)
    @classmethod
    def _read_exactly(cls, value: dict[str, Any]) -> dict[str, Any]:
        return {name: from_plain(item) for name, item in value.items()}

    @field_serializer("id", when_used="json")
    def _write_id(self, value: UUID | int | str) -> Any:
        if _uuid_in(value):  # a string that JSON could not tell from a UUID
            return {"text": value}
        return str(value) if isinstance(value, UUID) else value

    @field_validator("id", mode="wrap")
    @classmethod
    def _read_id(cls, value: Any, validate: ValidatorFunctionWrapHandler, info: ValidationInfo) -> Any:
        if isinstance(value, dict) and _uuid_in(value.get("text")):
            return value["text"]
        if isinstance(value, str):
            return (_uuid_in(value) or value) if info.mode == "json" else value
        return validate(value)

    @classmethod
    def cast(cls, ctx: "Context | Mapping[str, Any] | str | None" = None, *args: Any, **kwargs: Any) -> "Context":
        """A Context from a Context, a dict or JSON. From nothing, a new one built with the other arguments."""
        if isinstance(ctx, Context):
            return ctx
        if not ctx:
            return cls(*args, **kwargs)
        if isinstance(ctx, str):
            return cls.model_validate_json(ctx)
        if isinstance(ctx, Mapping):
            return cls.model_validate(ctx)
        raise ValueError(f"Cannot make a Context from a {type(ctx).__name__}. Give a Context, a dict or JSON.")

    def add_request(self, request: Message | Mapping[str, Any] | str) -> None:
        self.requests[get_last_index(self.requests) + 1] = _message(request)

    def add_response(self, response: Message | Mapping[str, Any] | str) -> None:
        self.responses[get_last_index(self.responses) + 1] = _message(response)

    def add_label(self, label: Label) -> None:
        self.labels[get_last_index(self.labels) + 1] = _LABEL.validate_python(label)

    def clear(self, hold_last_n_indices: int, field_names: Iterable[str] = frozenset(_HISTORIES)) -> None:
        """Keep only the last turns in the named histories. `misc` and `framework_states` are emptied if named."""
        names = {field_names} if isinstance(field_names, str) else set(field_names)
        if hold_last_n_indices < 0:
            raise ValueError(f"Cannot keep {hold_last_n_indices} turns. Give 0 or more.")
        if unknown := names.difference(_HISTORIES, _SCRATCH):
            raise ValueError(f"Cannot clear `{min(unknown)}`. Name any of: {', '.join(_HISTORIES + _SCRATCH)}.")
        for name in names:
            entries = getattr(self, name)
            for key in list(entries) if name in _SCRATCH else sorted(entries, reverse=True)[hold_last_n_indices:]:
                del entries[key]

    @property
    def last_label(self) -> Label | None:
        return self.labels.get(get_last_index(self.labels))

    @property
    def last_request(self) -> Message | None:
        return self.requests.get(get_last_index(self.requests))

    @last_request.setter
    def last_request(self, request: Message) -> None:
        self.requests[max(get_last_index(self.requests), 0)] = _message(request)

    @property
    def last_response(self) -> Message | None:
        return self.responses.get(get_last_index(self.responses))

    @last_response.setter
    def last_response(self, response: Message) -> None:
        self.responses[max(get_last_index(self.responses), 0)] = _message(response)

    @property
    def current_node(self) -> Mapping[str, Any] | None:
        """The running step; None outside one."""
        return self._current_node
