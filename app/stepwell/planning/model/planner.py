"""The planner that asks a language model to name the goals. Only facts are checked: names, types and figures."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage

from stepwell.capability.calling import call_anywhere
from stepwell.capability.registry.outputs import output_type
from stepwell.context.expressions.value_types import ValueType
from stepwell.context.origin import Ref, as_inputs
from stepwell.context.records import Goal, Question
from stepwell.errors import ContextError, ModelError, PlanError, did_you_mean
from stepwell.models.client import ModelClient
from stepwell.models.replies import CutOff
from stepwell.planning.catalog import Catalog
from stepwell.planning.compiler import Compiler, StoredContext
from stepwell.planning.compiler.parameters import as_given, parameter_types, read_parameters
from stepwell.planning.embedded.wording import refers_back
from stepwell.planning.hooks import Hooks, by_reader
from stepwell.planning.model.own_reading import OwnReading
from stepwell.planning.model.prompt import Briefing, Prompt
from stepwell.planning.model.reply import NamedGoal, Reply, as_quoted, parse_reply
from stepwell.planning.model.schema import parameters_from
from stepwell.planning.proposal import Proposal, asking
from stepwell.planning.shortlist import shortlist

ATTEMPTS = 3
SEARCHES = 2
_MOST_OUTPUTS = 6


class UngroundedText(PlanError):
    """Words that cannot be shown. The message is for the model alone, and the user may get `instead`."""

    def __init__(self, message: str, instead: Proposal) -> None:
        super().__init__(message)
        self.instead = instead


@dataclass
class ModelPlanner:
    client: ModelClient
    catalog: Catalog
    stored: StoredContext
    hooks: Hooks
    compiler: Callable[[], Compiler]
    briefing: Briefing
    own: OwnReading
    grounded: Callable[[str, Prompt, bool], str]
    """The model's answer, or its question if the flag is true, as the user gets it. Raises UngroundedText."""

    async def propose(self, names: list[str]) -> Proposal:
        """Ask until a reply is usable. A bad one goes back with the reason; the third is a ModelError."""
        feedback: list[BaseMessage] = []
        failures, searches = 0, 0
        while True:
            prompt, text, reply = await call_anywhere(self.briefing.prompt, names), "", None
            try:
                text = await self.client.fill_in([*prompt.messages, *feedback], prompt.schema)
                if (reply := parse_reply(text)).action != "search":
                    proposal: Proposal = await call_anywhere(self._reviewed, reply, prompt, may_object=not failures)
                    return proposal
                if searches == SEARCHES:
                    raise PlanError("There is no search left. Plan with what is listed, or tell the user.")
                searches += 1
                words = reply.text or self.briefing.request
                names = await call_anywhere(shortlist, self.catalog, words, self.stored.store, names)
                remark = "The list of capabilities now has what the search found."
            except (PlanError, CutOff) as error:
                failures += 1
                if isinstance(error, UngroundedText) and (failures == ATTEMPTS or self.client.is_spent):
                    return error.instead
                if failures == ATTEMPTS:
                    raise ModelError(f"The model gave no usable plan in {ATTEMPTS} attempts. {error}") from error
                remark = f"That was refused. {error}{self._outputs_in(reply)} Reply again, with one JSON object."
            feedback = [AIMessage(as_quoted(text)), HumanMessage(remark)]

    def _outputs_in(self, reply: Reply | None) -> str:
        """What the goals of a refused plan could have bound. A small model often gets that wrong."""
        registry, found = self.catalog.registry, list[str]()
        for goal in ((reply and reply.goals) or [])[:-1]:
            if capability := registry.capabilities.get(goal.capability):
                output = output_type(capability, registry.context_classes)
                fields = (output.element if output.kind == "list" else output).fields or ()
                found += [f"${{{goal.key or goal.capability}.{name}}}" for name in islice(fields, _MOST_OUTPUTS)]
        return f" A later goal's `bind` can take: {', '.join(found[: 3 * _MOST_OUTPUTS])}." if found else ""

    def _reviewed(self, reply: Reply, prompt: Prompt, *, may_object: bool) -> Proposal:
        return self.own.reviewed(self._take(reply, prompt), may_object=may_object)

    def _take(self, reply: Reply, prompt: Prompt) -> Proposal:
        task = (reply.task or "").strip() or self.briefing.request
        if not reply.has_plan:
            return self._words(reply, task, prompt)
        if not reply.goals:
            raise PlanError(f"The action `{reply.action}` needs at least one goal.")
        goals, continues = [self._goal(named, task) for named in reply.goals], reply.action == "continue"
        self._add_values_of_task(goals, task)
        compiled = self.compiler().from_goals(goals, keep_keys=continues)
        proposal = Proposal(task, goals, compiled, self._unsaid(goals), continues=continues)
        return proposal if continues else replace(proposal, alternative=self.own.alternative_to(goals))

    def _words(self, reply: Reply, task: str, prompt: Prompt) -> Proposal:
        if not (text := (reply.text or "").strip()):
            raise PlanError(f"The action `{reply.action}` needs a `text`.")
        if reply.action == "answer":
            return Proposal(task, status="answered", text=self.grounded(text, prompt, False))
        if text.casefold() in (self.briefing.request.casefold(), task.casefold()):
            raise PlanError("That only repeats the request. Name the goal that carries it out.")
        return asking(Question(text=self.grounded(text, prompt, True), request=task))

    def _goal(self, named: NamedGoal, task: str) -> Goal:
        if named.capability not in (listed := self.catalog.registry.types.offered):
            hint = did_you_mean(named.capability, listed) or " Use `search` to find others."
            raise PlanError(f"`{named.capability}` is not among the listed capabilities.{hint}")
        objective = (named.objective or "").strip() or task
        try:
            parameters = self._parameters(named)
        except ContextError as error:
            raise PlanError(str(error)) from None
        return Goal(
            capability=named.capability,
            objective=objective,
            parameters=parameters,
            uses=as_inputs(Ref(*used.partition(".")[::2]) for used in named.uses or ()),
            spans=by_reader(self.hooks.reader_spans(objective)),
            after_previous=bool(named.after_previous),
            refers_back=refers_back(self.briefing.request),
            key=(named.key or "").strip(),
            bind=named.bind,
            when=(named.when or "").strip(),
            for_each=(named.for_each or "").strip(),
        )

    def _parameters(self, named: NamedGoal) -> dict[str, Any]:
        capability = self.catalog.registry.capabilities[named.capability]
        given = parameters_from(named.parameters or {}, capability)
        for name, value in given.items():
            if isinstance(value, str) and re.fullmatch(r"\$\{[^}]+\}", value) and name not in named.bind:
                raise PlanError(f"Parameters are never evaluated. Put {value} in `bind`, and make `{name}` null.")
        # A bound parameter is often given a blank, a zero or its expression as well, in the place of null.
        given = {n: one for n, one in given.items() if n not in named.bind or (one and one != named.bind[n])}
        types = parameter_types(capability)
        # Text for a parameter that takes none is read as it would be on the command line.
        as_text = [(n, one) for n, one in given.items() if isinstance(one, str) and not _takes_text(types.get(n))]
        return as_given(given) | read_parameters(capability, as_text)

    def _add_values_of_task(self, goals: list[Goal], task: str) -> None:
        """A value that the model names in its task, and in no objective, is meant for all the goals."""
        for reader, spans in by_reader(self.hooks.reader_spans(task)).items():
            if not any(reader in goal.spans for goal in goals):
                for goal in goals:
                    goal.spans[reader] = spans

    def _unsaid(self, goals: list[Goal]) -> list[str]:
        """A notice of the values that come from the model alone, since its answer may not name them."""
        spans = [
            span
            for goal in goals
            for reader, found in goal.spans.items()
            for span in found
            if not re.search(rf"(?<!\w){re.escape(span)}(?!\w)", self.briefing.request, re.IGNORECASE)
            if span.casefold() not in self._last_values(reader)
        ]
        return [f"Taken to mean: {', '.join(dict.fromkeys(spans))}"] if spans else []

    def _last_values(self, reader: str) -> set[str]:
        refs = [ref for made in self.catalog.registry.capabilities[reader].provides for ref in self.stored.latest(made)]
        return {(origin.objective or "").casefold() for ref in refs if (origin := self.stored.origin(ref))}


def _takes_text(kind: ValueType | None) -> bool:
    return kind is None or any(one.kind in ("text", "any") for one in kind.options or [kind])
