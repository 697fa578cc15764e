"""Turns a successful run into changes to the store, unless another step's work would be lost."""

from stepwell.base.node import Output
from stepwell.context.origin import Origin, Ref, as_inputs, refs_in
from stepwell.context.records import Goal
from stepwell.context.store import ORIGINS, VARIABLES, Changes, Store
from stepwell.context.variables import was_set_unread
from stepwell.errors import BudgetError, CapabilityError
from stepwell.execution.progress import Outcome
from stepwell.execution.step_host import StepHost
from stepwell.planning.catalog import by_reader
from stepwell.planning.compiler import Compiler, SoFar
from stepwell.planning.shelf import Shelf
from stepwell.state import PlannedStep


def finished(step: PlannedStep, host: StepHost, output: Output, seen: Store) -> Outcome:
    """The outcome of a step that began on the store `seen`. Raises CapabilityError for a clash."""
    written = [Ref(context_type, key) for context_type, entries in output.contexts.items() for key in entries]
    for ref in written:
        if seen.get(ref.type, {}).get(ref.key) is not host.current_store().get(ref.type, {}).get(ref.key):
            raise clash(f"`{ref}`")
    made = [ref for ref in written if output.contexts[ref.type][ref.key] is not None]
    origin = Origin(
        turn=host.turn.progress.number,
        capability=step["capability"],
        objective=step["task_objective"],
        parameters=step["parameters"],
        inputs=step["inputs"],
        implied=host.key in host.turn.progress.implied,
    ).model_dump(mode="json", exclude_defaults=True)
    origins = {str(ref): origin if ref in made else None for ref in written}
    changes: Changes = {**output.contexts, ORIGINS: origins, VARIABLES: _variable_edits(host)}
    return Outcome(
        key=host.key,
        capability=step["capability"],
        status="done",
        made=as_inputs(made),
        changes={context_type: entries for context_type, entries in changes.items() if entries},
        said=output.said,
        told=host.told,
        notices=host.notices,
        awaits_reply=host.awaits_reply,
        scratch=dict(host.scratch_edits()),
    )


def clash(what: str) -> CapabilityError:
    return CapabilityError(
        f"It wrote {what}, which was changed elsewhere while it ran. The other value was kept, and none of this "
        "step's. To run two steps in order, make one an input of the other."
    )


def _variable_edits(host: StepHost) -> dict[str, object]:
    edits = host.variable_edits()
    current = host.current_store().get(VARIABLES, {})
    for name, fields in edits.items():
        if current.get(name) is not (host.variables_seen or {}).get(name):
            if not was_set_unread(host.variables, name):
                raise clash(f"the variable `{name}`")
            if current.get(name) != fields:
                host.notices.append(
                    f"Two steps set the variable `{name}`. It has the value from `{host.key}`, the later."
                )
    return edits


def handoff_steps(step: PlannedStep, host: StepHost, outcome: Outcome, store: Store) -> list[PlannedStep]:
    """The steps that a handoff adds, from the same compiler as any plan. `store` includes the outcome's changes."""
    turn, ledger, target = host.turn, host.ledger, str(host.handoff)
    if len(ledger.steps) >= turn.settings.max_steps:
        raise BudgetError(f"The turn reached its budget of {turn.settings.max_steps} steps (STEPWELL_MAX_STEPS).")
    done = [s for s in ledger.steps if (o := ledger.outcomes.get(s["context_key"])) and o.status == "done" and o.made]
    so_far = SoFar(done, {*(s["context_key"] for s in ledger.steps), *ledger.outcomes}, may_repeat=True)
    shelf = Shelf(store, turn.registry.context_classes, turn.progress.number)
    objective = step["task_objective"]
    spans = by_reader(turn.mentions.of_readers(objective)) if turn.registry.types.requirements.get(target) else {}
    made = refs_in(outcome.made)
    uses = made + [ref for ref in refs_in(step["inputs"]) if all(ref.type != own.type for own in made)]
    goal = Goal(capability=target, objective=objective, spans=spans, uses=as_inputs(uses))
    compiled = Compiler(turn.registry, shelf, turn.mentions, turn.settings.max_steps, so_far).from_goals([goal])
    added = [new for new in compiled.steps if new not in done]
    if len(ledger.steps) + len(added) > turn.settings.max_steps:
        raise BudgetError(f"The turn reached its budget of {turn.settings.max_steps} steps (STEPWELL_MAX_STEPS).")
    return added
