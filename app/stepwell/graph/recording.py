"""What a turn leaves in the thread: its record, and what follow-ups start from."""

from stepwell.context.origin import Ref, ancestry, as_inputs, origin_of, refs_in
from stepwell.context.records import HEAD, Goal, StepResult, ThreadHead, TurnRecord, thread_head
from stepwell.context.store import LATEST, THREAD, TURNS, Changes, combine
from stepwell.execution.executor import Executor
from stepwell.execution.ledger import Ledger
from stepwell.execution.turn import LiveTurn
from stepwell.graph.answering import Conclusion, cancelled
from stepwell.state import PlannedStep


def record(turn: LiveTurn, ledger: Ledger, conclusion: Conclusion) -> Changes:
    progress, head = turn.progress, thread_head(ledger.store)
    ran = sorted((o for o in progress.outcomes.values() if o.status != "skipped"), key=lambda outcome: outcome.order)
    entry = TurnRecord(
        number=progress.number,
        request=progress.request,
        response=conclusion.text,
        status=conclusion.status,
        node=ran[-1].capability if ran else "",
        steps=[dict(step) for step in ledger.steps],
        results=ledger.results(),
        made=[made for outcome in ran for made in outcome.made],
        question=conclusion.question,
        agent=conclusion.agent,
        decisions=[decision for gate in progress.gates.values() for decision in gate.decisions],
        usage=turn.meter.usage,
    )
    goals = _goals(ledger) if conclusion.status != "cancelled" else []
    new_head = ThreadHead(turns=progress.number, usage=head.usage + turn.meter.usage, goals=goals or head.goals)
    closing: Changes = {TURNS: {str(progress.number): entry.stored()}, THREAD: {HEAD: new_head.stored()}}
    return combine(ledger.changes, {LATEST: _latest(ledger)}, closing)


async def abandon(turn: LiveTurn, reason: str) -> tuple[Changes, str]:
    """The changes that close an unfinished turn and keep its finished steps, and what to tell the user."""
    executor = Executor(turn, await turn.run.journal.read(turn.progress.id))
    conclusion = cancelled(turn, executor, reason)
    return record(turn, executor.ledger, conclusion), cancellation_notice(
        turn.progress.number, executor.ledger.results()
    )


def cancellation_notice(number: int, results: list[StepResult]) -> str:
    left = [f"`{result.capability}`: {result.error}" for result in results if result.status == "skipped"]
    return " ".join([f"Turn {number} had not finished, and this request cancelled it.", *left])


def _latest(ledger: Ledger) -> dict[str, object]:
    """For each type that the turn touched, the keys that it ended with."""
    store = ledger.store
    touched = [ref for o in ledger.current_outcomes() for ref in refs_in([*o.inputs, *o.made])]
    direct = {ref.type for ref in touched}
    touched += [ref for ref, _ in ancestry(store, touched) if ref.type not in direct]
    reworked = {
        source
        for ref in touched
        if (origin := origin_of(store, ref))
        for source in refs_in(origin.inputs)
        if source.type == ref.type and source != ref
    }
    keys: dict[str, list[str]] = {}
    for ref in dict.fromkeys(touched):
        if ref not in reworked and ref.key in store.get(ref.type, ()):
            keys.setdefault(ref.type, []).append(ref.key)
    return {context_type: {"keys": found, "turn": ledger.progress.number} for context_type, found in keys.items()}


def _goals(ledger: Ledger) -> list[Goal]:
    """The turn's goals, each with the values that it rested on, so that a follow-up can change just one."""
    goals: dict[tuple[str, str], Goal] = {}
    for step in ledger.steps:
        if step["context_key"] in ledger.progress.goal_keys:
            blank = Goal(capability=step["capability"], objective=step["task_objective"], parameters=step["parameters"])
            blank.after_previous = "after" in step
            goal = goals.setdefault((blank.capability, blank.objective), blank)
            goal.uses = as_inputs(dict.fromkeys([*refs_in(goal.uses), *_roots(ledger, step)]))
    return list(goals.values())


def _roots(ledger: Ledger, step: PlannedStep) -> list[Ref]:
    roots: dict[Ref, None] = {}
    pending = [step]
    for current in pending:
        for ref, maker in ledger.sources(current):
            outcome = ledger.outcomes.get(maker["context_key"]) if maker else None
            if maker is None or (outcome and ref in refs_in(outcome.made)):
                roots.update((r, None) for r, origin in ancestry(ledger.store, [ref]) if not (origin and origin.inputs))
            elif maker not in pending:
                pending.append(maker)
    return [ref for ref in roots if ref.key in ledger.store.get(ref.type, ())]
