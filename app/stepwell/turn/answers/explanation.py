"""How the last answer came about, in words: each step that it rests on, from what the thread has recorded."""

from contextlib import suppress

from pydantic import ValidationError

from stepwell.context.origin import Origin, Ref, ancestry, refs_in
from stepwell.context.plain import from_plain
from stepwell.context.privacy import withheld_from
from stepwell.context.records import recent_turns
from stepwell.errors import ContextError
from stepwell.language.words import spell_out
from stepwell.planning.compiler.parameters import as_assignments
from stepwell.planning.embedded.wording import quoted
from stepwell.results.result import typed
from stepwell.turn.execution.runtime import TurnRuntime

_LOOKED_BACK = 12
_MOST_STEPS = 12


def explanation(runtime: TurnRuntime) -> str:
    store = runtime.seen_store
    turns = recent_turns(store, _LOOKED_BACK)[::-1]
    last = next((turn for turn in turns if turn.results or turn.usage.model_calls), None)
    if last is None:
        return "Nothing has been worked out in this thread lately, so there is nothing to explain."
    if last.number in withheld_from(None, store):  # this turn is not private, and must not repeat it
        return "The last answer shows a private note, so I will not repeat it here. Its plan has the steps."
    asked, done = quoted([last.request]), {result.context_key for result in last.results if result.status == "done"}
    steps: dict[str, Ref | None] = {}
    own = refs_in(last.made)
    for ref, origin in sorted(((r, o) for r, o in ancestry(store, own) if o), key=lambda pair: pair[1].time):
        steps.setdefault(_step(runtime, origin) + f", from turn {origin.turn}" * (origin.turn != last.number), ref)
    for step in (step for step in last.steps if step["context_key"] in done - {ref.key for ref in own}):
        origin = Origin(capability=step["capability"], objective=step["task_objective"], parameters=step["parameters"])
        steps.setdefault(_step(runtime, origin), None)
    if not steps:
        return f"No step was finished for {asked}, so nothing was calculated."
    lines = [f"The answer to {asked} came from {'this step' if len(steps) == 1 else 'these steps'}:"]
    for text, made in list(steps.items())[:_MOST_STEPS]:
        lines += [f"- {text}.", *(f"  - {line}" for line in _method(runtime, made))]
    lines += [f"There were {len(steps) - _MOST_STEPS:,} more."] * (len(steps) > _MOST_STEPS)
    lines += ["A model took part in that turn, but these steps are as they ran."] * bool(last.usage.model_calls)
    return "\n".join(lines)


def _step(runtime: TurnRuntime, origin: Origin) -> str:
    """In the capability's own words for its parameters, or else by its description."""
    name, given = origin.capability or "", origin.parameters
    if (capability := runtime.registry.capabilities.get(name)) and hasattr(capability, "Parameters"):
        with suppress(ValidationError):  # the class may have changed since
            if words := runtime.hooks.in_words(name, capability.Parameters.model_validate(from_plain(given))):
                return words[:1].upper() + words[1:]
    purpose = runtime.services.catalog.purpose(name) if capability else spell_out(name) or "Stored by hand"
    if given:
        return f"{purpose}, with {as_assignments(given)}"
    return f"{purpose}, for {quoted([origin.objective])}" if origin.objective else purpose


def _method(runtime: TurnRuntime, ref: Ref | None) -> list[str]:
    """What a typed result says of how it was found."""
    with suppress(ContextError):
        if ref and (result := typed(runtime.contexts.get_context(*ref))):
            parts = {"range": result.range, **result.method}
            return [f"{name}: {' '.join(text.split())}" for name, text in parts.items() if text]
    return []
