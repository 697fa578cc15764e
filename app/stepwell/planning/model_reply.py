"""The reply that the planning model is asked for: its schema, and how it is read."""

import json
import re
from collections.abc import Sequence
from typing import Any, Literal

from pydantic import BaseModel, ValidationError, field_validator

from stepwell.context.codec import explain
from stepwell.context.plain import for_display
from stepwell.errors import PlanError
from stepwell.models.client import without_thinking

ACTIONS = ("plan", "answer", "ask", "search")


class NamedGoal(BaseModel):
    capability: str
    objective: str | None = None
    parameters: dict[str, Any] = {}
    uses: list[str] | None = None
    after_previous: bool | None = None

    @field_validator("parameters", mode="before")
    @classmethod
    def _from_pairs(cls, given: Any) -> Any:
        if isinstance(given, list) and all(isinstance(pair, dict) and "name" in pair for pair in given):
            return {str(pair["name"]): pair.get("value") for pair in given}
        return given or {}


class Reply(BaseModel):
    action: Literal["plan", "answer", "ask", "search"]
    task: str | None = None
    goals: list[NamedGoal] | None = None
    text: str | None = None


def response_format(names: Sequence[str], stored: Sequence[str], with_parameters: bool) -> dict[str, Any]:
    """A schema within OpenAI's and Azure's strict rules: closed objects, all fields required, no free-form dicts."""
    text = {"type": "string"}
    goal: dict[str, Any] = {"capability": {**text, "enum": list(names)} if names else text, "objective": text}
    if with_parameters:
        goal["parameters"] = {"type": "array", "items": _closed({"name": text, "value": text})}
    if stored:
        goal["uses"] = {"type": "array", "items": {**text, "enum": list(stored)}}
    goal["after_previous"] = {"type": "boolean"}
    # The goals come before the action: a small model that must choose the action first tends to ask.
    goals = {"type": "array", "items": _closed(goal)}
    schema = _closed({"task": text, "goals": goals, "action": {**text, "enum": list(ACTIONS)}, "text": text})
    return {"type": "json_schema", "json_schema": {"name": "next_action", "strict": True, "schema": schema}}


def _closed(properties: dict[str, Any]) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def parse_reply(text: str) -> Reply:
    """The first JSON object with an `action`, whatever fences, prose or thinking lie around it."""
    text = without_thinking(text).rpartition("</think>")[2]
    for brace in list(re.finditer(r"\{", text))[:50]:
        try:
            found, _ = json.JSONDecoder().raw_decode(text, brace.start())
        except (ValueError, RecursionError):
            continue
        if "action" in found:
            found.pop("text" if found["action"] == "plan" else "goals", None)
            try:
                return Reply.model_validate(for_display(found))
            except ValidationError as error:
                raise PlanError(f"The reply does not follow the format: {explain(error)}.") from None
    raise PlanError("The reply is not a JSON object with an `action`." if text.strip() else "The reply is empty.")
