"""What has happened to a plan so far, as the state and the journal tell it."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, cast

from stepwell.context.origin import Ref, as_inputs, refs_in
from stepwell.context.records import StepResult
from stepwell.context.store import Changes, ContextData, combine, merge_context
from stepwell.execution.progress import Outcome, Progress
from stepwell.registry import Registry
from stepwell.state import PlannedStep

STEP = "step:"


class Ledger:
    """Taking in the same outcomes in the same order always gives the same plan and the same store."""

    def __init__(
        self, registry: Registry, progress: Progress, steps: Sequence[PlannedStep], store: ContextData
    ) -> None:
        self._registry = registry
        self.progress = progress
        self.outcomes = progress.outcomes
        self.steps = list(steps)
        self.store = store
        self.changes: Changes = {}

    def recover(self, entries: Mapping[str, Any]) -> list[Outcome]:
        """Take in the journalled outcomes that the state has not seen."""
        unseen = [e for name, e in entries.items() if name.startswith(STEP) and e["key"] not in self.outcomes]
        outcomes = sorted(map(Outcome.model_validate, unseen), key=lambda outcome: outcome.order)
        for outcome in outcomes:
            self.take_in(outcome)
        return outcomes

    def next_order(self) -> int:
        return max((outcome.order for outcome in self.outcomes.values()), default=0) + 1

    def take_in(self, outcome: Outcome) -> None:
        self.store = merge_context(self.store, outcome.changes)
        self.changes = combine(self.changes, outcome.changes)
        self.progress.scratch.update(outcome.scratch)
        self.outcomes[outcome.key] = outcome.model_copy(update={"changes": {}, "scratch": {}})
        if outcome.added:
            self._hand_off(outcome)

    def _hand_off(self, outcome: Outcome) -> None:
        """Put the new steps after the one that handed off, and let them supply what it did not."""
        at = next(index for index, step in enumerate(self.steps) if step["context_key"] == outcome.key) + 1
        added = cast(list[PlannedStep], outcome.added)
        target = added[-1]
        made = {ref.type for ref in refs_in(outcome.made)}
        taken_over = set(self._registry.capabilities[target["capability"]].provides) - made

        def rewired(step: PlannedStep) -> PlannedStep:
            refs = refs_in(step["inputs"])
            moved = (
                r._replace(key=target["context_key"]) if r.key == outcome.key and r.type in taken_over else r
                for r in refs
            )
            changed: PlannedStep = {**step, "inputs": as_inputs(moved)}
            if outcome.key in step.get("after", ()):
                changed["after"] = [*step["after"], target["context_key"]]
            return changed

        self.steps[at:] = [*added, *map(rewired, self.steps[at:])]
        self.progress.goal_keys.append(target["context_key"])

    def before(self, step: PlannedStep) -> list[PlannedStep]:
        return self.steps[: self.steps.index(step)]

    def sources(self, step: PlannedStep) -> Iterator[tuple[Ref, PlannedStep | None]]:
        """Each input, with the earlier step that makes it, or None if it is stored."""
        earlier = {other["context_key"]: other for other in self.before(step)}
        for ref in refs_in(step["inputs"]):
            maker = earlier.get(ref.key)
            capability = self._registry.capabilities.get(maker["capability"]) if maker else None
            yield ref, None if capability and capability.provides and ref.type not in capability.provides else maker

    def is_ready(self, step: PlannedStep) -> bool:
        """Its makers have ended, and so have the earlier steps that read the key which it is to replace."""
        makers = [maker for _, maker in self.sources(step) if maker]
        readers = [s for s in self.before(step) if any(r.key == step["context_key"] for r in refs_in(s["inputs"]))]
        keys = [*(other["context_key"] for other in makers + readers), *step.get("after", ())]
        return all(key in self.outcomes and not self.outcomes[key].is_open for key in keys)

    def lacking(self, step: PlannedStep) -> Outcome | None:
        """The outcome that keeps a step from ever running, if one does."""
        optional = {r.type for r in self._registry.types.requirements.get(step["capability"], ()) if r.optional}
        makers = [maker["context_key"] for ref, maker in self.sources(step) if maker and ref.type not in optional]
        needed = map(self.outcomes.get, [*makers, *step.get("after", ())])
        return next((outcome for outcome in needed if outcome and outcome.status not in ("done", "asked")), None)

    def actual_inputs(self, step: PlannedStep) -> list[Ref]:
        """The inputs under the keys that their makers really used. What was not made is left out."""
        refs: list[Ref] = []
        for ref, maker in self.sources(step):
            made = (
                [r for r in refs_in(self.outcomes[maker["context_key"]].made) if r.type == ref.type] if maker else [ref]
            )
            refs += [ref] if ref in made else made
        return refs

    def results(self) -> list[StepResult]:
        """One for each step of the plan, after those of steps that failed in an earlier plan."""
        keys = {step["context_key"] for step in self.steps}
        earlier = [o.result() for o in self.outcomes.values() if o.key not in keys and o.status != "skipped"]
        return earlier + [self._result(step) for step in self.steps]

    def _result(self, step: PlannedStep) -> StepResult:
        if outcome := self.outcomes.get(step["context_key"]):
            return outcome.result()
        return StepResult(context_key=step["context_key"], capability=step["capability"], status="waiting")

    def open_steps(self) -> list[PlannedStep]:
        return [step for step in self.steps if step["context_key"] not in self.outcomes]

    def current_outcomes(self) -> list[Outcome]:
        return [self.outcomes[step["context_key"]] for step in self.steps if step["context_key"] in self.outcomes]

    def skip(self, step: PlannedStep, reason: str) -> Outcome:
        outcome = Outcome(key=step["context_key"], capability=step["capability"], status="skipped", error=reason)
        self.take_in(outcome)
        return outcome
