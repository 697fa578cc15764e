"""The shape of a plan that a user or a program wrote."""

from typing import Any, cast

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from stepwell.context.codec import explain
from stepwell.context.plain import to_plain
from stepwell.errors import ContextError, PlanError, did_you_mean
from stepwell.state import PlannedStep

LONGEST_KEY = 200


class _WrittenStep(BaseModel):
    model_config = ConfigDict(strict=True)

    context_key: str | None = Field(default=None, max_length=LONGEST_KEY)
    capability: str
    task_objective: str | None = None
    parameters: dict[str, Any] | None = None
    inputs: list[dict[str, str]] | None = None
    after: list[str] | None = None
    success_criteria: str | None = None
    expected_output: str | None = None


def parse_written(plan: object, max_steps: int) -> list[PlannedStep]:
    """The steps of `{"steps": [...]}`, without their empty fields. Raises PlanError for any other shape."""
    steps = plan.get("steps") if isinstance(plan, dict) else None
    if not isinstance(steps, list) or not steps:
        raise PlanError('A plan is {"steps": [{"capability": "name"}, ...]}, with at least one step.')
    if len(steps) > max_steps:
        raise PlanError(f"The plan has {len(steps):,} steps; the budget is {max_steps} (STEPWELL_MAX_STEPS).")
    parsed = [_parse_step(step, number) for number, step in enumerate(steps, start=1)]
    keys = [step["context_key"] for step in parsed if "context_key" in step]
    if repeated := [key for key in keys if keys.count(key) > 1]:
        raise PlanError(f"Two steps have the key `{repeated[0]}`, so one result would be lost. Give each its own.")
    return parsed


def _parse_step(step: object, number: int) -> PlannedStep:
    if not isinstance(step, dict):
        raise PlanError(f'Step {number} must be an object such as {{"capability": "name"}}.')
    for name in step.keys() - _WrittenStep.model_fields.keys():
        hint = did_you_mean(str(name), _WrittenStep.model_fields)
        raise PlanError(f"Step {number} has the unknown field `{name}`.{hint}")
    try:
        fields = {name: value for name, value in _WrittenStep.model_validate(step) if value or name == "capability"}
        if not fields.get("context_key", "").isprintable():
            raise PlanError(f"The key of step {number} has a character that cannot be printed.")
        return cast(PlannedStep, to_plain(fields, f"step {number}"))
    except ValidationError as error:
        raise PlanError(f"Step {number} is not valid: {explain(error)}.") from None
    except ContextError as error:
        raise PlanError(str(error)) from None
