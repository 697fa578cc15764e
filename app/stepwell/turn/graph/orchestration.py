"""Decides who plans a turn, and makes the result the turn's plan."""

import json
from dataclasses import replace
from functools import partial
from typing import Any

from stepwell.capability.calling import call_anywhere
from stepwell.capability.failure import ErrorSeverity
from stepwell.capability.registry.written import parse_written
from stepwell.context.origin import Ref, ancestry, origin_of, refs_in
from stepwell.context.records import Goal, TurnRecord, recent_turns
from stepwell.documents.instructions import project_instructions
from stepwell.documents.searching import SearchDocuments, documents_cover
from stepwell.errors import PlanError
from stepwell.models.prompts.budget import cut, instructions, render
from stepwell.models.prompts.sections import listing
from stepwell.planning.compiler import Compiled, EarlierSteps
from stepwell.planning.embedded.planner import EmbeddedPlanner
from stepwell.planning.embedded.replies import steps_left, take_reply
from stepwell.planning.hooks import by_reader
from stepwell.planning.model.own_reading import OwnReading
from stepwell.planning.model.planner import ModelPlanner
from stepwell.planning.model.prompt import Briefing
from stepwell.planning.proposal import Proposal, carried_over
from stepwell.turn.answers.by_model import passages_for_model, planners_words, result_sections
from stepwell.turn.answers.private import marks_of_plan
from stepwell.turn.answers.results import Results, result_of, traits_of
from stepwell.turn.answers.small_talk import small_talk
from stepwell.turn.answers.suggestions import with_suggestions
from stepwell.turn.execution.progress import Ending
from stepwell.turn.execution.runtime import TurnRuntime
from stepwell.turn.execution.transitions import AnswerDrafted, EndedEarly, MarkedPrivate, Noted, Planned


async def propose(runtime: TurnRuntime) -> Proposal:
    earlier = _earlier_steps(runtime)
    proposal: Proposal | None = None
    try:
        if _may_need_no_planner(runtime):
            proposal = await call_anywhere(_without_a_planner, runtime, earlier)
        if proposal is None and runtime.uses_model:
            return await _by_model(runtime, earlier)
        compiled: Proposal = await call_anywhere(
            lambda: _compiled(runtime, proposal or _embedded(runtime, earlier), earlier)
        )
        return (
            await with_suggestions(compiled, runtime.services.catalog, runtime.hooks) if compiled.suggests else compiled
        )
    except PlanError as error:
        if runtime.progress.plans:  # there is no other way; the failure that asked for one stands
            return Proposal(runtime.progress.request)
        raise PlanError(f"The plan was refused, and nothing was run. {error}") from None


def _earlier_steps(runtime: TurnRuntime) -> EarlierSteps:
    """A turn that plans again keeps the steps that are done. One that goes on keeps all but those to be mended."""
    turn, goes_on = runtime.turn, runtime.progress.continues
    to_mend = any(o.severity == ErrorSeverity.REPLANNING.value for o in turn.current_outcomes())
    ended = [(step, outcome) for step in turn.steps if (outcome := turn.outcomes.get(step["context_key"]))]
    kept = [step for step, outcome in ended if outcome.status == "done" or (goes_on and not to_mend)]
    return EarlierSteps(
        kept, set(turn.outcomes), {o.capability for o in turn.outcomes.values() if o.status == "failed"}
    )


def _planner(runtime: TurnRuntime) -> EmbeddedPlanner:
    return EmbeddedPlanner(runtime.services.catalog, runtime.stored(), runtime.hooks)


def _may_need_no_planner(runtime: TurnRuntime) -> bool:
    awaited = any(last.question or last.agent for last in recent_turns(runtime.turn.store, 1))
    return awaited or runtime.progress.written is not None or runtime.registry.initial_agent is not None


def _without_a_planner(runtime: TurnRuntime, earlier: EarlierSteps) -> Proposal | None:
    """A written plan, the reply to a question, or a request that belongs to an agent."""
    progress, registry = runtime.progress, runtime.registry
    if progress.written is not None:
        steps = parse_written(json.loads(progress.written), runtime.settings.max_steps)
        if progress.plans and any(s["capability"] in (*earlier.failed, *registry.routines) for s in steps):
            raise PlanError("A written step failed, and nobody can be asked for another.")
        compiled = runtime.compiler(earlier).from_written(steps, progress.request)
        return Proposal(progress.request, compiled=replace(compiled, carried=[]))
    if progress.plans:
        return None
    last = next(iter(recent_turns(runtime.turn.store, 1)), None)
    if (
        last
        and last.question
        and (reply := take_reply(progress.request, last, registry, _planner(runtime), runtime.compiler))
    ):
        return reply
    agent = last.agent if last and last.agent in registry.capabilities else registry.initial_agent
    return None if agent is None else _for_agent(runtime, agent, last)


def _for_agent(runtime: TurnRuntime, agent: str, last: TurnRecord | None) -> Proposal:
    request = runtime.progress.request
    if last and last.agent == agent and steps_left(last):  # they waited for what the agent could not give yet
        *_, key = (r.context_key for r in last.results if r.capability == agent and r.status == "done")
        steps = steps_left(last, [key])
        next(step for step in steps if step["context_key"] == key)["task_objective"] = request
        return Proposal(request, compiled=runtime.compiler().from_written(steps, request))
    spans = by_reader(runtime.hooks.reader_spans(request)) if runtime.registry.types.demands(agent) else {}
    # A conversation with an agent goes on from what the thread has.
    return Proposal(request, [Goal(capability=agent, objective=request, spans=spans, refers_back=True)])


def _embedded(runtime: TurnRuntime, earlier: EarlierSteps) -> Proposal:
    planner = _planner(runtime)
    if not runtime.progress.plans:
        return small_talk(runtime) or _or_from_documents(runtime, planner.propose(runtime.progress.request))
    goals = [planner.in_place_of(goal, earlier.failed) for goal in runtime.progress.goals]
    return Proposal(runtime.state["task_current_task"] or "", goals)


def _or_from_documents(runtime: TurnRuntime, proposal: Proposal) -> Proposal:
    """A question that no capability is sure of goes to the documents, if one of their passages has its words."""
    request, question, name = runtime.progress.request, proposal.question, SearchDocuments.name
    if proposal.status != "needs_input" or runtime.registry.capabilities.get(name) is not SearchDocuments:
        return proposal
    if question and (question.options or question.kind == "parameter"):  # it lacks only a choice or a value
        return proposal
    share = 1 if question and question.kind == "confirm" else 0.66  # there, a capability could use some of the words
    offered = [goal.capability for goal in question.goals] if question and question.kind == "goal" else []
    if offered == [name] or documents_cover(request, share, runtime.hooks.host):
        return Proposal(request, [Goal(capability=name, objective=request, parameters={"query": request})])
    return proposal


def _compiled(runtime: TurnRuntime, proposal: Proposal, earlier: EarlierSteps) -> Proposal:
    if proposal.compiled or not proposal.goals:
        return proposal
    return replace(proposal, compiled=runtime.compiler(earlier).from_goals(proposal.goals))


async def _by_model(runtime: TurnRuntime, earlier: EarlierSteps) -> Proposal:
    model, services, request = runtime.model, runtime.services, runtime.progress.request
    assert model is not None
    client, stored, hooks = runtime.client(model), runtime.stored(), runtime.hooks
    own = OwnReading(runtime.registry, _planner(runtime).parsers, hooks, request)
    limit = runtime.meter.limit_reached(after_calls=1) if runtime.progress.continues else ""
    briefing = Briefing(
        request,
        runtime.registry,
        stored,
        hooks,
        services.recall(runtime.run.thread),
        own,
        runtime.settings.prompt_budget,
        await runtime.background(),
        _turn_so_far(runtime, is_last_call=bool(limit)),
        client.most_unions,
        project_instructions(runtime.settings.project),
    )
    compiler, grounded = partial(runtime.compiler, earlier), partial(planners_words, runtime)
    planner = ModelPlanner(client, services.catalog, stored, hooks, compiler, briefing, own, grounded)
    proposal = await planner.propose(list(runtime.state["planning_active_capabilities"]))
    if limit and proposal.status:
        return replace(proposal, notices=[f"{limit} The answer rests on what was found until then."])
    return proposal


def _turn_so_far(runtime: TurnRuntime, *, is_last_call: bool) -> str:
    """For a model that plans again: the steps, with their results if it asked for them, and what to do next."""
    turn = runtime.turn
    steps = {step["context_key"]: step for step in turn.steps}
    entries = [
        {"key": o.key, "capability": o.capability, "status": o.status}
        | ({"error": o.error} if o.error else {})
        | ({"parameters": step["parameters"]} if step["parameters"] else {"objective": step["task_objective"]})
        for o in sorted(turn.current_outcomes(), key=lambda outcome: outcome.status != "failed")
        for step in [steps[o.key]]
    ]
    if not entries:
        return ""
    sections, next_move = [listing("steps of this turn so far", entries, 3)], instructions("replanning")
    if runtime.progress.continues:
        results = Results.of(turn, runtime.contexts)
        sections += result_sections(results, numbered=True)
        next_move = instructions("continuing") + ' No look is left, so reply with "answer" now.' * is_last_call
        next_move = passages_for_model(runtime, results) + next_move
    return f"{render(sections, runtime.settings.prompt_budget // 2)}\n{next_move}"


def adopt(runtime: TurnRuntime, proposal: Proposal) -> dict[str, Any]:
    """Make a proposal the turn's plan, or its end. Gives the update to the state's `task_` fields."""
    turn, compiled = runtime.turn, proposal.compiled
    if compiled is None:
        runtime.apply(Noted(proposal.notices))
        if proposal.status:
            runtime.apply(_ending(runtime, proposal))
        return {"task_current_task": proposal.task}
    if all(step["context_key"] in turn.outcomes for step in compiled.steps):
        return {}
    for notice in compiled.notices:
        runtime.notice(notice)
    runtime.apply(
        Noted([*proposal.notices, *_carried(runtime, compiled)]),
        Planned(compiled, proposal.goals, proposal.replies, proposal.continues, proposal.alternative),
    )
    runtime.apply(MarkedPrivate(marks_of_plan(runtime)))
    keys = {step["context_key"] for step in compiled.steps}
    stored = [ref for step in compiled.steps for ref in refs_in(step["inputs"]) if ref.key not in keys]
    uses_history = proposal.task != turn.progress.request or any(origin_of(turn.store, ref) for ref in stored)
    return {"task_current_task": proposal.task, "task_depends_on_chat_history": uses_history}


def _ending(runtime: TurnRuntime, proposal: Proposal) -> AnswerDrafted | EndedEarly:
    assert proposal.status is not None
    if runtime.progress.continues and proposal.status == "answered":
        return AnswerDrafted(proposal.text)
    # Words in place of another plan do not undo the failure that asked for one.
    status = "failed" if runtime.progress.plans and proposal.status == "answered" else proposal.status
    return EndedEarly(Ending(status=status, text=proposal.text, question=proposal.question))


def _carried(runtime: TurnRuntime, compiled: Compiled) -> list[str]:
    """A notice of what the plan takes from earlier turns, by the values that those had been given."""
    store, number = runtime.turn.store, runtime.progress.number
    older = [ref for ref in compiled.carried if getattr(origin_of(store, ref), "turn", None) != number]
    roots = dict.fromkeys(ref for ref, origin in ancestry(store, older) if not (origin and origin.inputs))
    return [carried_over(cut(_described(runtime, ref), 160) for ref in roots)] if roots else []


def _described(runtime: TurnRuntime, ref: Ref) -> str:
    origin, stored = origin_of(runtime.turn.store, ref), runtime.stored()
    if stored.is_rows(ref) and not stored.why_stale(ref):
        result = result_of(runtime.contexts, ref)
        return (result.lead or next(iter(result.entries))).rstrip(".")
    if origin and origin.parameters:
        return f"{origin.capability} ({', '.join(traits_of(runtime.contexts, ref))})"
    return origin.objective if origin and origin.objective else f"`{ref}`"
