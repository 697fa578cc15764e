"""Decides who plans a turn, and makes the result the turn's plan."""

import json
from dataclasses import replace
from typing import Any

from stepwell.base.threads import call_anywhere
from stepwell.context.origin import origin_of, refs_in
from stepwell.context.records import Goal, recent_turns
from stepwell.errors import PlanError
from stepwell.events import PlanEvent
from stepwell.execution.progress import Ending
from stepwell.execution.turn import LiveTurn
from stepwell.planning.catalog import by_reader
from stepwell.planning.compiler import SoFar
from stepwell.planning.embedded import EmbeddedPlanner
from stepwell.planning.model_planner import ModelPlanner
from stepwell.planning.proposal import Proposal
from stepwell.planning.replies import steps_left, take_reply
from stepwell.planning.written import parse_written
from stepwell.prompts.budget import Section
from stepwell.prompts.sections import listing, provider_sections


async def propose(turn: LiveTurn) -> Proposal:
    so_far = _so_far(turn)
    try:
        if _may_need_no_planner(turn) and (proposal := await call_anywhere(_without_a_planner, turn, so_far)):
            return await call_anywhere(_compiled, turn, proposal, so_far)  # type: ignore[no-any-return]
        if turn.services.has_model:
            return await _by_model(turn, so_far)
        return await call_anywhere(_embedded, turn, so_far)  # type: ignore[no-any-return]
    except PlanError as error:
        if turn.progress.plans:  # there is no other way; the failure that asked for one stands
            return Proposal(turn.progress.request)
        raise PlanError(f"The plan was refused, and nothing was run. {error}") from None


def _so_far(turn: LiveTurn) -> SoFar:
    outcomes = turn.progress.outcomes
    done = [step for step in turn.steps if (o := outcomes.get(step["context_key"])) and o.status == "done"]
    return SoFar(done, set(outcomes), {o.capability for o in outcomes.values() if o.status == "failed"})


def _planner(turn: LiveTurn) -> EmbeddedPlanner:
    return EmbeddedPlanner(turn.services.catalog, turn.shelf, turn.mentions)


def _may_need_no_planner(turn: LiveTurn) -> bool:
    awaited = any(last.question or last.agent for last in recent_turns(turn.store, 1))
    return awaited or turn.progress.written is not None or turn.registry.initial_agent is not None


def _without_a_planner(turn: LiveTurn, so_far: SoFar) -> Proposal | None:
    """A written plan, the reply to a question, or a request that belongs to an agent."""
    progress, registry = turn.progress, turn.registry
    if progress.written is not None:
        steps = parse_written(json.loads(progress.written), turn.settings.max_steps)
        if progress.plans and any(step["capability"] in so_far.failed for step in steps):
            raise PlanError("A written step failed, and nobody can be asked for another.")
        return Proposal(progress.request, compiled=turn.compiler(so_far).from_written(steps, progress.request))
    if progress.plans:
        return None
    last = next(iter(recent_turns(turn.store, 1)), None)
    if (
        last
        and last.question
        and (proposal := take_reply(progress.request, last, registry, _planner(turn), turn.compiler))
    ):
        return proposal
    agent = last.agent if last and last.agent in registry.capabilities else registry.initial_agent
    if agent is None:
        return None
    if last and last.agent == agent and steps_left(last):  # they waited for what the agent could not give yet
        key = [result.context_key for result in last.results if result.capability == agent and result.status == "done"][
            -1
        ]
        steps = steps_left(last, [key])
        next(step for step in steps if step["context_key"] == key)["task_objective"] = progress.request
        return Proposal(progress.request, compiled=turn.compiler().from_written(steps, progress.request))
    spans = by_reader(turn.mentions.of_readers(progress.request)) if registry.types.demands(agent) else {}
    return Proposal(progress.request, [Goal(capability=agent, objective=progress.request, spans=spans)])


def _embedded(turn: LiveTurn, so_far: SoFar) -> Proposal:
    planner = _planner(turn)
    if not turn.progress.plans:
        return _compiled(turn, planner.propose(turn.progress.request), so_far)
    goals = [planner.in_place_of(goal, so_far.failed) for goal in turn.progress.goals]
    return _compiled(turn, Proposal(turn.state["task_current_task"] or "", goals), so_far)


def _compiled(turn: LiveTurn, proposal: Proposal, so_far: SoFar) -> Proposal:
    if proposal.compiled or not proposal.goals:
        return proposal
    return replace(proposal, compiled=turn.compiler(so_far).from_goals(proposal.goals))


async def _by_model(turn: LiveTurn, so_far: SoFar) -> Proposal:
    model = turn.services.model
    assert model is not None
    planner = ModelPlanner(
        turn.client(model),
        turn.services.catalog,
        turn.shelf,
        turn.mentions,
        turn.services.recall(turn.run.thread),
        lambda: turn.compiler(so_far),
        turn.settings.prompt_budget,
        [*provider_sections(await turn.providers()), _attempt_so_far(turn)],
    )
    return await planner.propose(turn.progress.request, list(turn.state["planning_active_capabilities"]))


def _attempt_so_far(turn: LiveTurn) -> Section:
    objectives = {step["context_key"]: step["task_objective"] for step in turn.steps}
    outcomes = sorted(turn.progress.outcomes.values(), key=lambda outcome: outcome.status != "failed")
    entries = [
        {"capability": o.capability, "status": o.status, "error": o.error, "objective": objectives.get(o.key)}
        for o in outcomes
    ]
    return listing("steps of this turn so far; plan another way, and done steps are kept", entries, 3, 400)


async def adopt(turn: LiveTurn, proposal: Proposal) -> dict[str, Any]:
    """Give the update that makes a proposal the turn's plan, or its end."""
    progress, compiled = turn.progress, proposal.compiled
    progress.notices += proposal.notices
    if compiled is None:
        if proposal.status:
            # Words in place of another plan do not undo the failure that asked for one.
            status = "failed" if progress.plans and proposal.status == "answered" else proposal.status
            progress.ending = Ending(status=status, text=proposal.text, question=proposal.question)
        return {"task_current_task": proposal.task}
    ended = {key for key, outcome in progress.outcomes.items() if outcome.status != "skipped"}
    if all(step["context_key"] in ended for step in compiled.steps):
        return {}
    progress.outcomes = {key: outcome for key, outcome in progress.outcomes.items() if key in ended}
    for notice in compiled.notices:
        turn.notice(notice)
    progress.plans += 1
    progress.next = "executor"
    progress.goals, progress.goal_keys = proposal.goals, compiled.goal_keys
    progress.implied += compiled.implied
    progress.replies = proposal.replies or progress.replies
    steps = compiled.steps
    turn.run.emit(PlanEvent(plan={"steps": steps}))
    keys = {step["context_key"] for step in steps}
    stored = [ref for step in steps for ref in refs_in(step["inputs"]) if ref.key not in keys]
    return {
        "task_current_task": proposal.task,
        "task_depends_on_chat_history": proposal.task != progress.request
        or any(origin_of(turn.store, r) for r in stored),
        "planning_execution_plan": {"steps": steps},
    }
