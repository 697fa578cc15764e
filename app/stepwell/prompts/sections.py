"""The kinds of data that go into prompts."""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

from stepwell.base.node import Capability
from stepwell.context.records import recent_turns
from stepwell.context.requirement import parse_requirements
from stepwell.context.store import Store
from stepwell.prompts.budget import Section, as_line, cut
from stepwell.providers import Gathered

RECENT_TURNS = 4
_LONGEST_CARD = 1400
_SCHEMA_NOISE = ("title", "additionalProperties")


def capabilities_section(capabilities: Iterable[Capability]) -> Section:
    cards = [_card(capability) for capability in capabilities]  # type: ignore[arg-type]  # a class is hashable
    return Section("capabilities", cards, 5, _LONGEST_CARD, "sorted")


@lru_cache(maxsize=2048)  # writing the parameters' schema costs more than the rest of a prompt
def _card(capability: Capability) -> str:
    card: dict[str, Any] = {"name": capability.name, "does": cut(" ".join(capability.description.split()), 300)}
    if capability.examples:
        card["example"] = cut(capability.examples[0], 100)
    if capability.requires:
        card["needs"] = [requirement.type for requirement in parse_requirements(capability.requires)]
    if capability.provides:
        card["gives"] = list(capability.provides)
    if hasattr(capability, "Parameters"):
        schema = capability.Parameters.model_json_schema()
        card["parameters"] = {
            name: _compact(field, schema.get("$defs", {}))
            | ({"required": True} if name in schema.get("required", ()) else {})
            for name, field in schema.get("properties", {}).items()
        }
    return as_line(card)


def _compact(schema: Any, definitions: Mapping[str, Any], depth: int = 0) -> Any:
    """A JSON schema with its references written out, and without what tells a model nothing."""
    if isinstance(schema, list):
        return [_compact(item, definitions, depth) for item in schema]
    if not isinstance(schema, dict):
        return cut(schema, 120) if isinstance(schema, str) else schema
    if "$ref" in schema:
        target = definitions.get(schema["$ref"].rpartition("/")[2], {}) if depth < 2 else {}
        return _compact({**target, **{k: v for k, v in schema.items() if k != "$ref"}}, definitions, depth + 1)
    return {
        k: _compact(v, definitions, depth) for k, v in schema.items() if k not in _SCHEMA_NOISE or isinstance(v, dict)
    }


def turns_section(store: Store) -> Section:
    lines = [
        as_line({"user": cut(record.request, 240), "assistant": cut(record.response, 240)})
        for record in reversed(recent_turns(store, RECENT_TURNS))
    ]
    return Section("earlier turns", lines, weight=2, longest=600, order="backwards")


def provider_sections(gathered: Gathered) -> list[Section]:
    return [
        Section(f"{scope.value} context", [as_line({name: value}) for name, value in values.items()], weight=0.8)
        for scope, values in gathered.values.items()
    ]


def listing(name: str, entries: Sequence[Any], weight: float = 1, longest: int | None = None) -> Section:
    return Section(name, [as_line(entry) for entry in entries], weight, longest)
