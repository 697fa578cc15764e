"""What capabilities' own hooks make of a request that a model reads. It can inform the model, and never overrule it."""

from contextlib import suppress
from functools import cached_property
from typing import Any

from stepwell.capability.parts import Clarification, has_hook
from stepwell.capability.registry import Registry
from stepwell.context.records import Goal, Question
from stepwell.errors import CapabilityError, PlanError
from stepwell.planning.compiler.parameters import as_assignments, command_line
from stepwell.planning.embedded.parsers import Parsers
from stepwell.planning.embedded.wording import changes_world
from stepwell.planning.hooks import Hooks
from stepwell.planning.proposal import Proposal, asking


class OwnReading:
    """It runs capabilities' code, so use it off the event loop."""

    def __init__(self, registry: Registry, parsers: Parsers, hooks: Hooks, request: str) -> None:
        self._hooks = hooks
        self._registry = registry
        self._parsers = parsers
        self._request = request

    @cached_property
    def _goal(self) -> Goal | None:
        """The reading of a `parse` that had no doubt. One that fails gives none, since the model needs none."""
        with suppress(CapabilityError):
            if (name := self._parsers.taker(self._request)) and isinstance(
                found := self._parsers.parsed(name, self._request), dict
            ):
                return Goal(capability=name, objective=self._request, parameters=found)
        return None

    def hint(self) -> dict[str, Any] | None:
        if self._goal:
            return {"capability": self._goal.capability, "parameters": self._goal.parameters}
        with suppress(CapabilityError):
            for name in self._parsers.names:
                found = self._parsers.parsed(name, self._request)
                if isinstance(found, Clarification) and len(found.choices) == 1:
                    return {"capability": name, "parameters": next(iter(found.choices.values())), "partial": True}
        return None

    def alternative_to(self, goals: list[Goal]) -> str:
        """The command for that reading, if the model's one goal is another. Nothing that acts is ever offered."""
        if len(goals) > 1 or not (own := self._goal) or self._are_alike(own, goals[0]):
            return ""
        capability = self._registry.capabilities[own.capability]
        if capability.requires_approval or changes_world(capability):
            return ""
        command = f"stepwell run {command_line(own.capability, own.parameters)}"
        return f"With no model, the request reads as: {command}"

    def reviewed(self, proposal: Proposal, *, may_object: bool) -> Proposal:
        """An objection of a capability's `review` goes back to the model once, and then to the user."""
        objections = (self._objection(goal) for goal in proposal.goals)
        if not (objection := next(filter(None, objections), None)):
            return proposal
        if may_object:
            raise PlanError(objection)
        read = "; ".join(as_assignments(goal.parameters) for goal in proposal.goals)
        text = f"The model read this as: {read}. {objection} Say yes to run it, or ask in another way."
        return asking(Question(text=text, kind="confirm", request=self._request, goals=proposal.goals))

    def _objection(self, goal: Goal) -> str | None:
        name, parsers = goal.capability, self._parsers
        proposed = has_hook(self._registry.capabilities[name], "review") and parsers.validated(name, goal.parameters)
        return self._hooks.reviewed(name, self._request, proposed, parsers.previous(name)) if proposed else None

    def _are_alike(self, one: Goal, other: Goal) -> bool:
        first, second = (self._parsers.validated(goal.capability, goal.parameters) for goal in (one, other))
        if one.capability != other.capability or first is None or second is None:
            return one.capability == other.capability
        return self._parsers.mean_the_same(one.capability, first, second)
