"""What a turn leaves in the thread: its record, and what follow-ups start from."""

from typing import Any

from stepwell.capability.registry import Registry
from stepwell.context.context_manager import latest_refs
from stepwell.context.expressions.references import names_read
from stepwell.context.origin import Ref, ancestry, as_inputs, origin_of, refs_in
from stepwell.context.privacy import withheld_from
from stepwell.context.records import HEAD, Goal, StepResult, ThreadHead, TurnRecord, thread_head
from stepwell.context.rows import is_rows, is_stored
from stepwell.context.state import PlannedStep
from stepwell.context.store import LAST_RUNS, LATEST, THREAD, TURNS, Changes, merge_context
from stepwell.turn.answers.conclusion import Conclusion, cancelled
from stepwell.turn.answers.private import private_marks
from stepwell.turn.execution.links import Links
from stepwell.turn.execution.running_turn import RunningTurn
from stepwell.turn.execution.runtime import TurnRuntime
from stepwell.turn.execution.transitions import TurnClosed

_MOST_TOOL_RESULTS = 12


def turn_record_of(runtime: TurnRuntime, conclusion: Conclusion) -> TurnRecord:
    turn, progress = runtime.turn, runtime.progress
    ran = sorted((o for o in turn.outcomes.values() if o.status != "skipped"), key=lambda outcome: outcome.order)
    told: dict[str, list[str]] = {}
    for outcome in (outcome for outcome in ran if outcome.told):
        told[outcome.capability] = [*told.get(outcome.capability, ()), *outcome.told][-_MOST_TOOL_RESULTS:]
    return TurnRecord(
        number=progress.number,
        request=progress.request,
        response=conclusion.text,
        status=conclusion.status,
        node=ran[-1].capability if ran else "",
        steps=[dict(step) for step in turn.steps],
        results=turn.results(),
        made=[made for outcome in ran for made in outcome.made],
        question=conclusion.question,
        agent=conclusion.agent,
        decisions=[decision for gate in progress.gates.values() for decision in gate.decisions],
        usage=runtime.meter.usage,
        tool_results=told,
        asked_by=progress.asked_by.name if progress.asked_by else "",
        replaces=progress.replaces,
        seconds={outcome.key: round(outcome.seconds, 3) for outcome in ran},
    )


def record_so_far(runtime: TurnRuntime) -> TurnRecord | None:
    """That of a turn that has begun and not ended, for showing it. None if there is no such turn."""
    is_open = runtime.progress.id and not runtime.progress.closed
    return turn_record_of(runtime, Conclusion("needs_approval", "")) if is_open else None


def close_turn(runtime: TurnRuntime, conclusion: Conclusion) -> TurnRecord:
    turn, record = runtime.turn, turn_record_of(runtime, conclusion)
    head = thread_head(turn.store)
    marks = private_marks(runtime, record)
    # A plan that holds a private note must not outlive its turn, as the start of a follow-up.
    is_private = withheld_from(None, merge_context(turn.store, marks)).get(record.number)
    goals = _goals(turn) if conclusion.status != "cancelled" and turn.steps and not is_private else head.goals
    data = runtime.settings.data_to_remember(head.data)
    new_head = ThreadHead(
        turns=record.number,
        usage=head.usage + record.usage,
        goals=goals,
        data=data,
        attached=turn.progress.attached,
        model=turn.progress.model,
    )
    changes: Changes = {
        LATEST: _latest(turn, runtime.registry),
        **marks,
        LAST_RUNS: {} if is_private else _last_runs(turn, runtime.registry),
        TURNS: {str(record.number): record.stored()},
        THREAD: {HEAD: new_head.stored()},
    }
    runtime.apply(TurnClosed({name: entries for name, entries in changes.items() if entries}))
    return record


async def abandon(runtime: TurnRuntime, reason: str) -> str:
    """Close an unfinished turn and keep its finished steps. Gives what to tell the user."""
    await runtime.catch_up()
    record = close_turn(runtime, cancelled(runtime, reason))
    return cancellation_notice(record.number, record.results)


def cancellation_notice(number: int, results: list[StepResult]) -> str:
    left = [f"`{result.capability}`: {result.error}" for result in results if result.status in ("skipped", "failed")]
    return " ".join([f"Turn {number} had not finished, and this request cancelled it.", *left])


def _latest(turn: RunningTurn, registry: Registry) -> dict[str, object]:
    """For each type that the turn touched, the keys that it ended with."""
    store, outcomes = turn.store, turn.current_outcomes()
    touched = [ref for o in outcomes for ref in refs_in([*o.inputs, *o.read, *o.made])]
    direct = {ref.type for ref in touched}
    touched += [ref for ref, _ in ancestry(store, touched) if ref.type not in direct]
    reworked = {
        source
        for ref in touched
        if (origin := origin_of(store, ref))
        for source in refs_in([*origin.inputs, *origin.read])
        if source.type == ref.type and source != ref
    }
    keys: dict[str, list[str]] = {}
    # Where a look gave nothing, or a list could not be had, "them" must not fall back on an older one.
    for outcome in (o for o in outcomes if not (o.made or o.said or o.is_open or o.added)):
        for kind in getattr(registry.capabilities.get(outcome.capability), "provides", ()):
            if outcome.status == "done" or any(is_rows(store, ref) for ref in latest_refs(store, kind)):
                keys[kind] = []
    for ref in dict.fromkeys(touched):
        if ref not in reworked and is_stored(store, ref):
            keys.setdefault(ref.type, []).append(ref.key)
    return {context_type: {"keys": found, "turn": turn.progress.number} for context_type, found in keys.items()}


def _last_runs(turn: RunningTurn, registry: Registry) -> dict[str, Any]:
    """The parameters that each capability with `parse` last ran on."""
    return {
        outcome.capability: {
            "turn": turn.progress.number,
            "order": at,
            "parameters": step["parameters"] | outcome.bound,
        }
        for at, step in enumerate(turn.steps)
        if (outcome := turn.outcomes.get(step["context_key"])) and outcome.capability in registry.types.with_parse
        if outcome.status == "done" and outcome.elements is None
    }


def _goals(turn: RunningTurn) -> list[Goal]:
    """The turn's goals, each with the values that it rested on, so that a follow-up can change just one.

    There are none if a step read another's result: run again alone, it would have lost its condition or its values.
    """
    if any(names_read(step) or "for_each" in step or "when" in step for step in turn.steps):
        return []
    goals: dict[tuple[str, ...], Goal] = {}
    for step in turn.steps:
        if step["context_key"] in turn.progress.goal_keys:
            blank = Goal(capability=step["capability"], objective=step["task_objective"], parameters=step["parameters"])
            blank.after_previous, blank.bind = "after" in step, step.get("bind", {})
            goal = goals.setdefault((blank.capability, blank.objective, repr(blank.parameters)), blank)
            goal.uses = as_inputs(dict.fromkeys([*refs_in(goal.uses), *_roots(turn, step)]))
    return list(goals.values())


def _roots(turn: RunningTurn, step: PlannedStep) -> list[Ref]:
    roots: dict[Ref, None] = {}
    pending = [step]
    for current in pending:
        links = Links(turn, current)
        for ref, maker in links.sources():
            outcome = turn.outcomes.get(maker) if maker else None
            if maker is None or (outcome and ref in refs_in(outcome.made)):
                roots.update((r, None) for r, origin in ancestry(turn.store, [ref]) if not (origin and origin.inputs))
            elif links.earlier[maker] not in pending:
                pending.append(links.earlier[maker])
    return [ref for ref in roots if is_stored(turn.store, ref)]
