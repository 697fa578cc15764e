"""A document's text is data. Whatever it may have talked a model into, only a person can let that run."""

from stepwell.context.origin import Ref, origin_of, refs_in
from stepwell.context.records import turn_count, turn_record
from stepwell.context.store import PASSAGES, Store
from stepwell.turn.execution.calls import Call
from stepwell.turn.execution.runtime import TurnRuntime

AFTER_READING = "It was planned from a document's text, which cannot start an action by itself."


def rests_on_a_document(runtime: TurnRuntime, call: Call) -> bool:
    """Whether a passage may have chosen a call, or its values. Only `changes_world = False` lets such a call pass."""
    progress, capability = runtime.progress, runtime.registry.capabilities.get(call.capability)
    if capability is None or capability.changes_world is False or progress.written is not None:
        return False
    if _come_from_passages(runtime.turn.store, refs_in([*call.step["inputs"], *call.read])):
        return True
    if not runtime.uses_model:
        return False
    # A model reads passages in the turn that finds them, and its questions carry them on until a turn is answered.
    store = runtime.turn.store
    for number in range(turn_count(store), 0, -1):
        if not (earlier := turn_record(store, number)) or earlier.status == "answered":
            break
        if earlier.has_passages:
            return True
    made = (ref for outcome in progress.outcomes.values() for ref in refs_in(outcome.made))
    return progress.plans > 1 and any(ref.type == PASSAGES for ref in made)


def _come_from_passages(store: Store, refs: list[Ref]) -> bool:
    """Directly or through other steps. `ancestry` would miss the values that a step was given by `bind`."""
    seen = set(refs)
    for ref in refs if PASSAGES in store else ():
        if ref.type == PASSAGES:
            return True
        if origin := origin_of(store, ref):
            refs += (new := set(refs_in([*origin.inputs, *origin.read])) - seen)
            seen |= new
    return False
