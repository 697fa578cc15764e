"""A step's parameters, checked against its capability's `Parameters`."""

import math
from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError

from stepwell.base.node import Capability
from stepwell.context.codec import explain
from stepwell.context.plain import from_plain, json_or_text, to_plain
from stepwell.errors import PlanError, did_you_mean
from stepwell.planning.wording import ASSIGNMENT


def _names(capability: Capability) -> dict[str, bool]:
    """Whether each parameter is required."""
    fields = capability.Parameters.model_fields if hasattr(capability, "Parameters") else {}
    return {field.alias or name: field.is_required() for name, field in fields.items()}


def parameter_names(capability: Capability) -> list[str]:
    return list(_names(capability))


def missing_parameters(capability: Capability, given: Mapping[str, Any]) -> list[str]:
    return [name for name, required in _names(capability).items() if required and name not in given]


def check_parameters(capability: Capability, given: Mapping[str, Any]) -> None:
    if not hasattr(capability, "Parameters"):
        return
    if capability.Parameters.model_config.get("extra") != "allow":
        # Pydantic would drop a misspelt name, and the step would run on the default.
        for name in given.keys() - _names(capability).keys():
            hint = did_you_mean(name, _names(capability))
            raise PlanError(f"`{capability.name}` has no parameter `{name}`.{hint}")
    try:
        values = capability.Parameters.model_validate(from_plain(given))
    except ValidationError as error:
        raise PlanError(f"The parameters of `{capability.name}` are not valid: {explain(error)}.") from None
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


def assigned_in(capability: Capability, text: str) -> dict[str, Any]:
    """The parameters that a text gives as `name=value`."""
    given = {name: value for name, value in ASSIGNMENT.findall(text) if name in _names(capability)}
    return read_parameters(capability, given) if given else {}


def read_parameters(capability: Capability, texts: Mapping[str, Any]) -> dict[str, Any]:
    """Values that came as text: each is read as JSON where it is JSON, unless its field only takes the text."""
    values = {name: json_or_text(text) if isinstance(text, str) else text for name, text in texts.items()}
    if hasattr(capability, "Parameters"):
        try:
            capability.Parameters.model_validate(values)
        except ValidationError as error:
            refused = {problem["loc"][0] for problem in error.errors() if problem["loc"]}
            values |= {name: text for name, text in texts.items() if name in refused}
    return {name: to_plain(value, name) for name, value in values.items()}
