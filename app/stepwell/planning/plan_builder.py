"""The list of steps that the compiler fills: keys that never collide, and no step twice."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import count
from typing import Any

from stepwell.context.origin import Ref, as_inputs, refs_in
from stepwell.errors import PlanError
from stepwell.planning.parameters import check_parameters
from stepwell.planning.shelf import Shelf
from stepwell.planning.wording import names_another_value
from stepwell.registry import Registry
from stepwell.state import PlannedStep


class PlanBuilder:
    def __init__(self, registry: Registry, shelf: Shelf, max_steps: int, finished: Sequence[PlannedStep]) -> None:
        self._registry = registry
        self._shelf = shelf
        self._max_steps = max_steps
        self.finished = list(finished)
        self.steps = {step["context_key"]: step for step in finished}
        self.taken: set[str] = set(self.steps)
        self.after: list[str] = []
        """The steps that each step added from now on has to wait for."""

    def find(self, capability: str, objective: str, parameters: Mapping[str, Any], inputs: list[Ref]) -> str | None:
        """The key of a step that does just this."""
        in_time = [step for step in self.steps.values() if step in self.finished or step.get("after", []) == self.after]
        alike = self._alike(in_time, capability, parameters, inputs)
        return next((s["context_key"] for s in alike if s["task_objective"].casefold() == objective.casefold()), None)

    def find_reworded(self, step: PlannedStep, inputs: list[Ref]) -> str | None:
        """The key of a finished step that `step` asks for again in other words."""
        alike = self._alike(self.finished, step["capability"], step.get("parameters", {}), inputs)
        same = (s for s in alike if not names_another_value(s["task_objective"], step["task_objective"]))
        return (
            None if step["capability"] in self._registry.types.readers else next((s["context_key"] for s in same), None)
        )

    def add(self, step: PlannedStep, inputs: list[Ref]) -> str:
        if len(self.steps) >= self._max_steps:
            raise PlanError(f"The plan needs more steps than the budget of {self._max_steps} (STEPWELL_MAX_STEPS).")
        check_parameters(self._registry.capabilities[step["capability"]], step.get("parameters", {}))
        key = step.get("context_key") or self._new_key(step)
        self.taken.add(key)
        blank = PlannedStep(context_key=key, capability="", task_objective="", parameters={})
        self.steps[key] = {**blank, **step, "inputs": as_inputs(inputs)}
        if self.after:
            self.steps[key]["after"] = self.after
        return key

    def maker(self, ref: Ref) -> PlannedStep | None:
        """The step that makes a context, if one does."""
        step = self.steps.get(ref.key)
        return step if step and can_store(self._registry, step["capability"], ref.type) else None

    def objectives_behind(self, ref: Ref) -> dict[str, set[str]]:
        """The objectives that led to a context, planned or stored, by capability."""
        found: dict[str, set[str]] = {}
        queue = [ref]
        for current in queue:
            if step := self.maker(current):
                found.setdefault(step["capability"], set()).add(step["task_objective"])
                queue += [source for source in refs_in(step["inputs"]) if source not in queue]
                continue
            for stored in set().union(*self._shelf.made_from([current]).values()):
                if (origin := self._shelf.origin(stored)) and origin.capability:
                    found.setdefault(origin.capability, set()).add(origin.objective or "")
        return found

    @staticmethod
    def _alike(
        steps: Iterable[PlannedStep], capability: str, parameters: Mapping[str, Any], inputs: list[Ref]
    ) -> list[PlannedStep]:
        wanted = (capability, parameters, set(inputs))
        return [s for s in steps if (s["capability"], s["parameters"], set(refs_in(s["inputs"]))) == wanted]

    def _new_key(self, step: PlannedStep) -> str:
        stem = _slug(step["capability"]) or "step"
        if step["capability"] in self._registry.types.readers and len(step["task_objective"].split()) <= 5:
            words = _slug(step["task_objective"])
            stem = words if words.isidentifier() else f"{stem}_{words}".rstrip("_")
        # The turn's number, not a count, so that finding a free key does not take longer as the thread grows.
        numbered = (f"{stem}_t{self._shelf.turn}" + (f"_{n}" if n > 1 else "") for n in count(1))
        key = stem
        while key in self.taken or self._shelf.types_with(key):
            key = next(numbered)
        return key


def can_store(registry: Registry, capability: str, context_type: str) -> bool:
    provides = registry.capabilities[capability].provides
    return context_type in provides or not provides


def _slug(text: str) -> str:
    return "_".join(re.findall(r"[^\W_]+", text.casefold()))[:48].rstrip("_")
