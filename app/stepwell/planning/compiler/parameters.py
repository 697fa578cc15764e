"""A step's parameters, checked against its capability's `Parameters`."""

import json
import math
import shlex
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from pydantic import BaseModel, ValidationError

from stepwell.capability.node import Capability
from stepwell.capability.registry import Registry
from stepwell.context.codec import explain
from stepwell.context.expressions.value_types import ANY, ValueType, type_of_model
from stepwell.context.plain import for_display, from_plain, json_or_text, to_plain
from stepwell.errors import ConfigurationError, ContextError, PlanError, did_you_mean


def _names(capability: Capability) -> dict[str, bool]:
    """Whether each parameter is required."""
    fields = capability.Parameters.model_fields if hasattr(capability, "Parameters") else {}
    return {field.alias or name: field.is_required() for name, field in fields.items()}


def parameter_names(capability: Capability) -> list[str]:
    return list(_names(capability))


def parameter_types(capability: Capability) -> dict[str, ValueType]:
    known = type_of_model(capability.Parameters).fields if hasattr(capability, "Parameters") else None
    return {name: (known or {}).get(name, ANY) for name in _names(capability)}


def missing_parameters(capability: Capability, given: Collection[str]) -> list[str]:
    return [name for name, required in _names(capability).items() if required and name not in given]


def check_parameters(capability: Capability, given: Mapping[str, Any], bound: Collection[str] = ()) -> None:
    """Raises PlanError. The `bound` parameters get their values later, and are checked again then."""
    for name in given.keys() & set(bound):
        raise PlanError(f"`{capability.name}` has `{name}` both in `parameters` and in `bind`. Give it once.")
    if not hasattr(capability, "Parameters"):
        return
    if capability.Parameters.model_config.get("extra") != "allow":
        # Pydantic would drop a misspelt name, and the step would run on the default.
        for name in {*given, *bound} - _names(capability).keys():
            listed = f" It has: {', '.join(_names(capability)) or 'none'}."
            raise PlanError(
                f"`{capability.name}` has no parameter `{name}`.{did_you_mean(name, _names(capability)) or listed}"
            )
    refusal = f"The parameters of `{capability.name}` are not valid"
    if bound and (missing := missing_parameters(capability, {*given, *bound})):
        raise PlanError(f"{refusal}: `{missing[0]}`: Field required.")
    try:
        values = capability.Parameters.model_validate(from_plain(given))
    except ValidationError as error:
        if problems := explain(error, given if bound else None):
            raise PlanError(f"{refusal}: {problems.rstrip('.')}.") from None
        return
    for name, value in values:
        # NaN is above no limit, so it would pass a `requires_approval` that compares it.
        if name in values.model_fields_set and isinstance(value, float) and math.isnan(value):
            raise PlanError(f"The parameter `{name}` of `{capability.name}` is not a number.")


def problem_with(capability: Capability, given: Mapping[str, Any], name: str) -> str | None:
    """What is wrong with one parameter, whatever the others are."""
    try:
        capability.Parameters.model_validate(from_plain(given))
    except ValidationError as error:
        return next((problem["msg"] for problem in error.errors() if problem["loc"][:1] == (name,)), None)
    return None


def as_given(parameters: BaseModel | Mapping[str, Any]) -> dict[str, Any]:
    """`Parameters` as a step holds them: JSON, with only the fields that were set."""
    if isinstance(parameters, BaseModel):
        parameters = parameters.model_dump(mode="json", by_alias=True, exclude_unset=True)
    return {name: to_plain(value, name) for name, value in parameters.items()}


def as_assignments(parameters: Mapping[str, Any]) -> str:
    """Parameters for people to read: `pump=1, status=open`."""

    def shown(value: Any) -> str:
        if isinstance(value, list) and len(value) == 1:
            return shown(value[0])
        is_plain = isinstance(value, str) and value.isprintable() and value and "," not in value
        return value if is_plain else json.dumps(value, ensure_ascii=False)

    return ", ".join(f"{name}={shown(for_display(from_plain(value)))}" for name, value in parameters.items())


def command_line(name: str, parameters: Mapping[str, Any]) -> str:
    """What follows `stepwell run` to give a capability these parameters. A POSIX shell takes it as it is."""

    def quoted(value: Any) -> str:
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        if not text.isprintable() or (isinstance(value, str) and json_or_text(text) != text and text[:1] in '"[n'):
            text = json.dumps(value)
        is_simple = shlex.quote(text) == text or not set(text).isdisjoint('"$`\\!')
        return shlex.quote(text) if is_simple else f'"{text}"'

    words = [shlex.quote(name)]
    for key, value in for_display(from_plain(parameters)).items():
        is_flat = isinstance(value, list) and value and not any(isinstance(item, list | dict) for item in value)
        words += [f"{shlex.quote(key)}={quoted(item)}" for item in (value if is_flat else [value])]
    return " ".join(words)


def read_parameters(capability: Capability, texts: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """Values that came as text, each read by its parameter's type. A name that is repeated makes a list."""
    types = parameter_types(capability)
    by_name: dict[str, list[Any]] = {}
    for name, text in texts:
        by_name.setdefault(name, []).append(text)
    values = {}
    for name, given in by_name.items():
        wanted = types.get(name, ANY)
        listed = next((one for one in wanted.options or [wanted] if one.kind == "list"), None)
        if len(given) > 1 and listed is None and wanted != ANY:
            raise PlanError(f"`{name}` is given {len(given)} times, but `{capability.name}` takes one.")
        element = listed.element if listed else ANY
        values[name] = _read(given[0], wanted) if len(given) == 1 else [_read(text, element) for text in given]
    return {name: to_plain(value, name) for name, value in values.items()}


def read_assignments(registry: Registry, name: str, assignments: Iterable[str]) -> dict[str, Any]:
    """The parameters of a capability, from texts of the form PARAM=VALUE. Raises ConfigurationError."""
    if name not in registry.capabilities:
        raise ConfigurationError(registry.unknown(name))
    pairs = [text.partition("=") for text in assignments]
    if bad := ["".join(pair) for pair in pairs if not (pair[0] and pair[1])]:
        raise ConfigurationError(f'`{bad[0]}` is not an assignment. Write PARAM=VALUE, or PARAM="TWO WORDS".')
    try:
        return read_parameters(registry.capabilities[name], [(key, value) for key, _, value in pairs])
    except (PlanError, ContextError) as error:
        raise ConfigurationError(str(error)) from None


def _read(text: Any, wanted: ValueType) -> Any:
    """Text stays as it is wherever text will do, so that `007` keeps its zeros. Anything else is JSON."""
    if not isinstance(text, str):
        return text
    value = json_or_text(text)
    kinds = {one.kind for one in wanted.options or [wanted]}
    if isinstance(value, str) or (isinstance(value, list) and "list" in kinds):
        return [_read(text, wanted.element)] if wanted.kind == "list" and isinstance(value, str) else value
    if wanted.kind == "list":
        return value if value is None and wanted.nullable else [_read(text, wanted.element)]
    is_number = isinstance(value, int | float) and not kinds.isdisjoint({"integer", "number"})
    is_text = not kinds.isdisjoint({"text", "date", "datetime"}) and not (value is None and wanted.nullable)
    return text if is_text and not is_number and not (isinstance(value, dict) and "object" in kinds) else value
