"""The planner that asks a language model to name the goals."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage

from stepwell.base.threads import call_anywhere
from stepwell.context.base import shown_summary
from stepwell.context.origin import Ref, as_inputs, refs_in
from stepwell.context.records import Goal, Question, recent_turns
from stepwell.context.store import LATEST, is_reserved
from stepwell.errors import ContextError, ModelError, PlanError, did_you_mean
from stepwell.models.client import CutOff, ModelClient, SchemaRefused
from stepwell.planning.catalog import Catalog, Mentions, by_reader
from stepwell.planning.compiler import Compiler
from stepwell.planning.model_reply import NamedGoal, Reply, parse_reply, response_format
from stepwell.planning.parameters import read_parameters
from stepwell.planning.proposal import Proposal, asking
from stepwell.planning.shelf import Shelf
from stepwell.planning.shortlist import ALL_LISTED, shortlist
from stepwell.prompts.budget import Section, cut, instructions, render, size
from stepwell.prompts.grounding import ungrounded_numbers
from stepwell.prompts.recall import Recall
from stepwell.prompts.sections import RECENT_TURNS, capabilities_section, listing, turns_section

ATTEMPTS = 3
SEARCHES = 2
_RELEVANT = 4
_LISTED = 10
_REPLY_TOKENS = 4096  # ends a constrained reply that loops on white space; reasoning counts towards it


@dataclass
class ModelPlanner:
    client: ModelClient
    catalog: Catalog
    shelf: Shelf
    mentions: Mentions
    recall: Recall
    compiler: Callable[[], Compiler]
    budget: int
    background: Sequence[Section]
    """Providers' values, and in a replan what has happened so far."""

    async def propose(self, request: str, names: list[str]) -> Proposal:
        """Ask until a reply is usable. A bad one goes back with the reason; the third is a ModelError."""
        stored = await call_anywhere(self._stored, request)
        feedback: list[BaseMessage] = []
        with_schema, failures, searches = True, 0, 0
        while True:
            messages, shown, schema = self._prompt(request, names, stored)
            text = ""
            try:
                options = self._options(schema) if with_schema else {}
                text = str((await self.client.reply([*messages, *feedback], **options)).text)
                reply = parse_reply(text)
                if reply.action == "answer" and (strange := ungrounded_numbers(messages[-1].text, reply.text or "")):
                    raise PlanError(f"{strange[0]} is not in the data. Plan the capability that finds the value.")
                if reply.action != "search":
                    proposal: Proposal = await call_anywhere(self._take, reply, request, shown)
                    return proposal
                if searches == SEARCHES:
                    raise PlanError("There is no search left. Plan with what is listed, or tell the user.")
                searches += 1
                names = await call_anywhere(shortlist, self.catalog, reply.text or request, self.shelf.store, names)
                remark = "The list of capabilities now starts with what the search found."
            except SchemaRefused:
                if not with_schema:
                    raise
                with_schema = False  # the instructions describe the format too
                continue
            except (PlanError, CutOff) as error:
                if (failures := failures + 1) == ATTEMPTS:
                    raise ModelError(f"The model gave no usable plan in {ATTEMPTS} attempts. {error}") from error
                remark = f"That was refused. {error} Reply again, with one short JSON object."
            feedback = [AIMessage(cut(text, 600) or "(nothing)"), HumanMessage(remark)]

    def _options(self, schema: dict[str, Any]) -> dict[str, Any]:
        uncapped = hasattr(self.client.model, "openai_api_base") and not getattr(self.client.model, "max_tokens", None)
        return {"response_format": schema} | ({"max_tokens": _REPLY_TOKENS} if uncapped else {})

    def _prompt(
        self, request: str, names: list[str], stored: list[dict[str, Any]]
    ) -> tuple[list[BaseMessage], list[str], dict[str, Any]]:
        """The messages, the capabilities that found room in them, and the schema. What never changes comes first."""
        capabilities = [self.catalog.registry.capabilities[name] for name in names]
        cards = capabilities_section(capabilities)
        contexts = listing("stored context", stored, weight=2.5, longest=360)
        system = instructions("planner")
        data = render([cards, contexts, *self.background, turns_section(self.shelf.store)], self.budget - size(system))
        hint = f"\nClosest by wording: {', '.join(names[:3])}" if len(names) > ALL_LISTED else ""
        capabilities = capabilities[: len(cards.shown)]
        schema = response_format(
            names[: len(cards.shown)],
            [entry["id"] for entry in stored[: len(contexts.shown)]],
            any(hasattr(capability, "Parameters") for capability in capabilities),
        )
        return (
            [
                SystemMessage(system),
                HumanMessage(f"{data}{hint}\nRequest: {request}"),
            ],
            names[: len(cards.shown)],
            schema,
        )

    def _stored(self, request: str) -> list[dict[str, Any]]:
        """Stored context to list: what the request's words point to, then what recent turns touched."""
        store = self.shelf.store
        types = [context_type for context_type in store if not is_reserved(context_type)]
        relevant = self.recall.search(store, request, types, _RELEVANT)
        latest_types = sorted(store.get(LATEST, ()), key=self.shelf.last_touched, reverse=True)[:_LISTED]
        latest = [ref for context_type in latest_types for ref in self.shelf.latest(context_type)]
        recent = [ref for record in reversed(recent_turns(store, RECENT_TURNS)) for ref in refs_in(record.made)]
        refs = dict.fromkeys([*relevant[:2], *latest[:2], *relevant, *latest, *recent])
        return [self._entry(ref) for ref in [ref for ref in refs if self.shelf.has(ref)][:_LISTED]]

    def _entry(self, ref: Ref) -> dict[str, Any]:
        entry: dict[str, Any] = {"id": str(ref)}
        if origin := self.shelf.origin(ref):
            entry |= {"turn": origin.turn, "made_for": cut(origin.objective or "", 100)}
        if self.shelf.why_stale(ref):
            return entry | {"stale": True}  # with no value, so that it cannot be passed off as current
        try:
            return entry | {"summary": shown_summary(self.shelf.manager.get_context(*ref), ref.key)}
        except Exception:  # noqa: BLE001 - one class's broken summary must not stop every later turn
            return entry

    def _take(self, reply: Reply, request: str, shown: list[str]) -> Proposal:
        task = (reply.task or "").strip() or request
        if reply.action != "plan":
            if not (text := (reply.text or "").strip()):
                raise PlanError(f"The action `{reply.action}` needs a `text`.")
            if reply.action == "ask":
                if text.casefold() in (request.casefold(), task.casefold()):
                    raise PlanError("That only repeats the request. Name the goal that carries it out.")
                return asking(Question(text=text, request=task))
            return Proposal(task, status="answered", text=text)
        if not reply.goals:
            raise PlanError("The action `plan` needs at least one goal.")
        goals = [self._goal(named, task, shown) for named in reply.goals]
        self._hold_to_request(goals, task, request)
        return Proposal(task, goals, self.compiler().from_goals(goals))

    def _goal(self, named: NamedGoal, task: str, shown: list[str]) -> Goal:
        if named.capability not in shown:
            hint = did_you_mean(named.capability, shown) or " Use `search` to find others."
            raise PlanError(f"`{named.capability}` is not among the listed capabilities.{hint}")
        objective = (named.objective or "").strip() or task
        try:
            parameters = read_parameters(self.catalog.registry.capabilities[named.capability], named.parameters)
        except ContextError as error:
            raise PlanError(str(error)) from None
        uses = as_inputs(Ref(*used.partition(".")[::2]) for used in named.uses or ())
        spans = by_reader(self.mentions.of_readers(objective))
        return Goal(
            capability=named.capability,
            objective=objective,
            parameters=parameters,
            uses=uses,
            spans=spans,
            after_previous=bool(named.after_previous),
        )

    def _hold_to_request(self, goals: list[Goal], task: str, request: str) -> None:
        """Give the goals the values that the user named, where the model left them out or kept the last turn's."""
        said = by_reader(self.mentions.of_readers(request))
        restated = by_reader(self.mentions.of_readers(task))
        planned = {goal.capability for goal in goals}
        for reader, spans in (restated | said).items():
            taken = {span.casefold() for goal in goals for span in goal.spans.get(reader, ())}
            ignored = reader in said and not any(_holds(other, span) for span in spans for other in taken)
            for goal in goals:
                if ignored and taken and taken <= self._last_values(reader):
                    goal.spans[reader] = spans
                elif not taken and (reader in said or reader not in planned):
                    goal.spans[reader] = restated.get(reader, spans) if not ignored or reader not in said else spans

    def _last_values(self, reader: str) -> set[str]:
        refs = [ref for made in self.catalog.registry.capabilities[reader].provides for ref in self.shelf.latest(made)]
        return {(origin.objective or "").casefold() for ref in refs if (origin := self.shelf.origin(ref))}


def _holds(text: str, words: str) -> bool:
    return bool(re.search(rf"(?<!\w){re.escape(words)}(?!\w)", text, re.IGNORECASE))
