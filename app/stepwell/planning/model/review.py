"""Keeps a model from doing worse than no model, for the capabilities that have `review`."""

from functools import cached_property

from stepwell.context.records import Question
from stepwell.errors import PlanError
from stepwell.planning.compiler.parameters import as_assignments
from stepwell.planning.embedded.planner import EmbeddedPlanner
from stepwell.planning.proposal import Proposal, asking


class Reviewer:
    def __init__(self, embedded: EmbeddedPlanner, request: str) -> None:
        self._embedded = embedded
        self._request = request
        self._reviewing = embedded.catalog.registry.types.with_review

    @cached_property
    def _own(self) -> Proposal | None:
        """What would happen with no model, if such a capability has anything to say about the request."""
        return self._embedded.propose(self._request) if self.claimants() else None

    def claimants(self) -> list[str]:
        """Those whose `parse` takes the request for its own, even if only to ask about it."""
        return [name for name in self._reviewing if self._embedded.parsers.parsed(name, self._request) is not None]

    def own_reading(self) -> Proposal | None:
        """The plan with no model, if the request was understood whole."""
        goals = self._own.goals if self._own else []
        return self._own if goals and all(goal.capability in self._reviewing for goal in goals) else None

    def own_question(self) -> Proposal | None:
        question = self._own and self._own.question
        return self._own if question and question.kind == "parse" and question.subject in self._reviewing else None

    def checked(self, proposal: Proposal, failures: int) -> Proposal:
        """An objection goes back to the model once, and then to the user."""
        objections = filter(None, (self._embedded.parsers.objection(goal, self._request) for goal in proposal.goals))
        is_elsewhere = proposal.goals and not any(goal.capability in self._reviewing for goal in proposal.goals)
        if is_elsewhere and failures and (question := self.own_question()):
            return question
        if not (objection := next(objections, None)):
            return proposal
        if not failures:
            raise PlanError(objection)
        read = "; ".join(as_assignments(goal.parameters) for goal in proposal.goals)
        text = f"The model read this as: {read}. {objection} Say yes to run it, or ask in another way."
        return self.own_question() or asking(
            Question(text=text, kind="confirm", request=self._request, goals=proposal.goals)
        )
