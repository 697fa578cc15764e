"""A routine: a written plan in a file, with named parameters. To planners and to `run` it is a capability."""

import json
import re
import tomllib
from collections.abc import Iterator, Mapping
from copy import copy
from datetime import date
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model
from pydantic.fields import FieldInfo

from stepwell.capability.base import BaseCapability
from stepwell.capability.node import Capability, capability_node
from stepwell.capability.registry.written import parse_steps
from stepwell.capability.signatures import safe_field_name
from stepwell.context.codec import explain
from stepwell.context.expressions.references import names_read, plan_expression
from stepwell.context.plain import without_repeated_names
from stepwell.context.state import PlannedStep
from stepwell.errors import CapabilityError, ConfigurationError, PlanError, did_you_mean

LARGEST_FILE = 2**20
NAME = re.compile(r"[A-Za-z][A-Za-z0-9_-]{0,63}")
SUFFIXES = (".toml", ".json")
_TYPES = {"text": str, "integer": int, "number": float, "boolean": bool, "date": date}


class OpenParameter(BaseModel):
    """A `[parameters.NAME]` table. With no `type`, it has that of the step's parameter that it is bound to."""

    model_config = ConfigDict(extra="forbid")

    description: str | None = None
    type: Literal["text", "integer", "number", "boolean", "date"] | None = None
    default: Any = None
    default_expression: str | None = None

    @property
    def has_default(self) -> bool:
        return "default" in self.model_fields_set


class _RoutineFile(BaseModel):
    description: str = ""
    examples: list[str] = []
    asks_for_data: str = ""
    saved_by: str = ""
    parameters: dict[str, OpenParameter] = {}
    steps: list[Any] = []


class Routine(BaseCapability):
    """The compiler puts `steps` in its place, so it never runs as a step itself."""

    file: ClassVar[Path]
    steps: ClassVar[list[PlannedStep]]
    open_parameters: ClassVar[Mapping[str, OpenParameter]]
    asks_for_data: ClassVar[str]
    """The name of the file that it was saved about, unless that was the project's data. Each run needs such a file."""
    saved_by: ClassVar[str]
    """The user who, besides an admin, may rename, replace and delete it."""

    @classmethod
    def described(cls) -> dict[str, Any]:
        """For listings, as JSON."""
        about = {"name": cls.name, "description": cls.description, "requires_approval": cls.requires_approval}
        about["asks_for_data"] = cls.asks_for_data
        return about | {"parameters": cls.Parameters.model_json_schema(), "steps": cls.steps}

    async def execute(self) -> None:
        raise CapabilityError(f"The routine `{self.name}` runs only as a part of a plan. Use `Assistant.run`.")


def routine_files(folder: Path) -> Iterator[Path]:
    for file in sorted(folder.glob("*")):
        if file.suffix.lower() in SUFFIXES and not file.name.startswith(("_", ".")):
            yield file


def read_routine(file: Path, capabilities: Mapping[str, Capability]) -> type[Routine]:
    """Raises ConfigurationError, which names the file. Its steps are compiled later, by `check` or by a run."""
    try:
        return routine_from(_document(file), file, capabilities)
    except (ConfigurationError, PlanError) as error:
        raise ConfigurationError(f"{file}: {error}") from None


def _document(file: Path) -> Any:
    try:
        if file.stat().st_size > LARGEST_FILE:
            raise ConfigurationError(f"It is larger than the limit of {LARGEST_FILE:,} bytes.")
        text = file.read_text(encoding="utf-8-sig")
        is_json = file.suffix.lower() == ".json"
        return json.loads(text, object_pairs_hook=without_repeated_names) if is_json else tomllib.loads(text)
    except OSError as error:
        raise ConfigurationError(f"It cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise ConfigurationError("It is not UTF-8 text. Save it as UTF-8.") from None
    except ConfigurationError:
        raise
    except (ValueError, RecursionError) as error:
        raise ConfigurationError(f"It is not valid {file.suffix[1:].upper()}: {error}.") from None


def routine_from(document: Any, file: Path, capabilities: Mapping[str, Capability]) -> type[Routine]:
    name = file.stem
    if not NAME.fullmatch(name):
        raise ConfigurationError(f"`{name}` cannot name a routine. Use letters, digits, `_` and `-`.")
    for unknown in document.keys() - _RoutineFile.model_fields.keys() if isinstance(document, dict) else ():
        raise ConfigurationError(f"A routine has no `{unknown}`.{did_you_mean(unknown, _RoutineFile.model_fields)}")
    try:
        content = _RoutineFile.model_validate(document)
    except ValidationError as error:
        raise ConfigurationError(f"It is not a routine: {explain(error)}.") from None
    if not content.steps:
        raise ConfigurationError("It has no steps. Add a [[steps]] table with a `capability`.")
    steps = parse_steps(content.steps)
    _check_names(content.parameters, steps)
    used = [capabilities[step["capability"]] for step in steps if step["capability"] in capabilities]
    words = re.sub(r"[_-]+", " ", name)
    declared = {
        "name": name,
        "description": content.description.strip() or words.capitalize(),
        "examples": list(dict.fromkeys([*content.examples, words, f"run {words}"])),
        "changes_world": any(one.changes_world or one.requires_approval for one in used) or None,
        "requires_approval": any(one.requires_approval for one in used),
        "Parameters": _parameters_model(content.parameters, steps, capabilities),
        "file": file,
        "steps": steps,
        "asks_for_data": content.asks_for_data,
        "saved_by": content.saved_by,
        "open_parameters": content.parameters,
    }
    return capability_node(type(name, (Routine,), declared))


def _check_names(parameters: Mapping[str, OpenParameter], steps: list[PlannedStep]) -> None:
    read = {name for step in steps for name in names_read(step)}
    for name, parameter in parameters.items():
        if any(step.get("context_key") == name for step in steps):
            raise ConfigurationError(f"`{name}` names both a parameter and a step. Rename one of them.")
        if name not in read:  # a value that was given for it would be dropped without a word
            raise ConfigurationError(f'No step uses the parameter `{name}`. Write bind = {{ {name} = "${{{name}}}" }}.')
        if parameter.default_expression:
            plan_expression(parameter.default_expression)


def _parameters_model(
    parameters: Mapping[str, OpenParameter], steps: list[PlannedStep], capabilities: Mapping[str, Capability]
) -> type[BaseModel]:
    fields: dict[str, Any] = {}
    for name, parameter in parameters.items():
        target = _bound_field(name, steps, capabilities)
        default: Any = parameter.default if parameter.has_default or parameter.default_expression else ...
        if target and not parameter.type:
            annotation = Annotated[target.annotation, *target.metadata] if target.metadata else target.annotation
            if default is ... and not target.is_required():
                default = copy(target.get_default(call_default_factory=True, validated_data={}))
        else:
            annotation = _TYPES.get(parameter.type or "") or (
                Any if parameter.default is None else type(parameter.default)
            )
        description = parameter.description or (target.description if target else None)
        title = target.title if target and any(name in step.get("bind", ()) for step in steps) else None
        fields[safe_field_name(name)] = (annotation, Field(default, alias=name, title=title, description=description))
    config = ConfigDict(extra="forbid", protected_namespaces=())
    return create_model("Parameters", __config__=config, **fields)


def _bound_field(name: str, steps: list[PlannedStep], capabilities: Mapping[str, Capability]) -> FieldInfo | None:
    """The first parameter of a step that gets this one's value as it is."""
    for step in steps:
        model = getattr(capabilities.get(step["capability"]), "Parameters", None)
        fields = {field.alias or own: field for own, field in model.model_fields.items()} if model else {}
        for target, text in step.get("bind", {}).items():
            if plan_expression(text).only_variable == name and target in fields:
                found: FieldInfo = fields[target]
                return found
    return None
