"""A context object as stored fields and back, with proof that nothing changes on the way."""

import dataclasses
from collections.abc import Collection, Mapping
from datetime import datetime
from enum import Enum
from typing import Any, TypeVar
from zoneinfo import ZoneInfo

from pydantic import BaseModel, ValidationError

from stepwell.context.plain import LEAVES, TAG, from_plain, to_plain
from stepwell.errors import ContextError

Model = TypeVar("Model", bound=BaseModel)


def dump_fields(context: BaseModel) -> dict[str, Any]:
    """The fields as plain JSON. Raises ContextError, naming the field, if one would not come back as it is.

    Pydantic's JSON form is the readable one, and is enough for a typed field. A field where it loses something
    (a datetime under `Any`, a NaN, a named time zone) is written again with tags.
    """
    kind = type(context)
    values = _values(context)
    fields = {name: _readable(context, name) for name in values}
    changed = _changed_fields(context, fields)
    if changed:
        for name in changed:
            exact = context.model_dump(include={name}, round_trip=True, by_alias=False, warnings=False)
            fields[name] = to_plain(exact.get(name), f"{kind.__name__}.{name}")
        changed = _changed_fields(context, fields)
    if changed:
        raise ContextError(
            f"`{kind.__name__}.{changed[0]}` would not come back from storage as it is now "
            f"(it holds a {type(values[changed[0]]).__name__}). Declare the exact type of what it holds, "
            "or convert it to plain values."
        )
    return fields


def load_fields(kind: type[Model], fields: Mapping[str, Any], where: str) -> Model:
    """The object for stored `fields`. Raises ContextError if they no longer fit `kind`."""
    try:
        context = _validate(kind, fields)
    except ValidationError as error:
        problem = explain(error)
    else:
        # An added or a dropped field is harmless. Both at once is a rename, and the default would be a wrong value.
        kept = _values(context)
        dropped = [name for name in fields if name not in kept and not name.startswith("_")]
        defaulted = [name for name in kind.model_fields if name not in context.model_fields_set]
        if not (dropped and defaulted):
            return context
        problem = f"it has `{dropped[0]}` where the class has `{defaulted[0]}`"
    raise ContextError(
        f"Stored context `{where}` no longer fits the class `{kind.__name__}`: {problem}. "
        "Give the class a default or a validator for the old form, or make the context again."
    )


def explain(error: ValidationError, only: Collection[str] | None = None) -> str:
    """Pydantic's complaints on one line, each with its field. With `only`, just those about these fields."""
    problems = error.errors(include_url=False, include_input=False)
    problems = [problem for problem in problems if only is None or any(name in only for name in problem["loc"][:1])]
    return "; ".join(
        f"`{'.'.join(map(str, problem['loc']))}`: {problem['msg']}" if problem["loc"] else problem["msg"]
        for problem in problems[:5]
    )


def _validate(kind: type[Model], fields: Mapping[str, Any]) -> Model:
    values = {name: from_plain(value) for name, value in fields.items()}
    return kind.model_validate(values, strict=False, by_name=True, by_alias=False)


def _values(model: BaseModel) -> dict[str, Any]:
    return {name: getattr(model, name) for name in type(model).model_fields} | (model.model_extra or {})


def _readable(context: BaseModel, name: str) -> Any:
    try:
        dumped = context.model_dump(mode="json", include={name}, round_trip=True, by_alias=False, warnings=False)
        return to_plain(dumped.get(name))
    except (ValueError, TypeError):
        return {TAG: "unreadable"}  # equals no real value, so the field takes the tagged route and its error


def _changed_fields(context: BaseModel, fields: Mapping[str, Any]) -> list[str]:
    before = _values(context)
    try:
        after = _values(_validate(type(context), fields))
    except ValidationError as error:
        named = [str(problem["loc"][0]) for problem in error.errors() if problem["loc"]]
        valid = [name for name in before if name not in named]
        # The others cannot be compared while one fails, so they are written with tags as well.
        return [name for name in before if name in named] + valid
    return [name for name in before if name not in after or not _same(before[name], after[name])]


def _same(before: Any, after: Any) -> bool:
    """Equality that also tells 1 from True, a tuple from a list and a zone from its offset, and lets NaN be NaN."""
    if type(before) in LEAVES and type(before) is type(after) and before == after:
        return True
    if isinstance(before, BaseModel):
        return type(before) is type(after) and _same(_values(before), _values(after))
    if dataclasses.is_dataclass(before) and not isinstance(before, type):
        names = [field.name for field in dataclasses.fields(before)]
        return type(before) is type(after) and all(_same(getattr(before, n), getattr(after, n)) for n in names)
    if isinstance(before, dict):
        return isinstance(after, dict) and _same([*before, *before.values()], [*after, *after.values()])
    if isinstance(before, list | tuple):
        alike = isinstance(after, list if isinstance(before, list) else tuple) and len(before) == len(after)
        return alike and all(_same(one, other) for one, other in zip(before, after, strict=True) if one is not other)
    if isinstance(before, datetime):
        return isinstance(after, datetime) and (before.isoformat(), _zone(before)) == (after.isoformat(), _zone(after))
    if isinstance(before, Enum):
        return after is before or _same(before.value, after)
    if isinstance(before, int | float) and not isinstance(before, bool):
        return type(after) in (int, float) and (before == after or (before != before and after != after))
    return isinstance(before, type(after)) and bool(before == after)


def _zone(moment: datetime) -> str | None:
    return moment.tzinfo.key if isinstance(moment.tzinfo, ZoneInfo) else None
