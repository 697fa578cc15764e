"""Goals or written steps in, a plan that can run out; or PlanError, before anything has run."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from stepwell.context.origin import Ref, refs_in
from stepwell.context.records import Goal
from stepwell.errors import ContextError, PlanError, did_you_mean
from stepwell.planning.catalog import Mentions, by_reader
from stepwell.planning.plan_builder import PlanBuilder, can_store
from stepwell.planning.shelf import Shelf
from stepwell.planning.supply import Need, Supplier
from stepwell.registry import Registry
from stepwell.state import PlannedStep


@dataclass(frozen=True)
class Compiled:
    steps: list[PlannedStep]
    """In an order in which each step comes after those that it needs."""
    goal_keys: list[str]
    implied: list[str]
    notices: list[str]


@dataclass(frozen=True)
class SoFar:
    """What a turn has done already, when it plans again or hands off."""

    finished: Sequence[PlannedStep] = ()
    keys: Collection[str] = ()
    failed: Collection[str] = ()
    """Capabilities that are not to be added as producers."""
    may_repeat: bool = False


@dataclass(eq=False)
class _Draft:
    step: PlannedStep
    goal: Goal | None = None
    keys: list[str] = field(default_factory=list)
    placing: bool = False

    @property
    def name(self) -> str:
        return self.step["capability"]


class Compiler:
    """Compiles one plan."""

    def __init__(
        self, registry: Registry, shelf: Shelf, mentions: Mentions, max_steps: int, so_far: SoFar | None = None
    ) -> None:
        self._registry = registry
        self._shelf = shelf
        self._mentions = mentions
        self._so_far = so_far or SoFar()
        self._plan = PlanBuilder(registry, shelf, max_steps, self._so_far.finished)
        self._plan.taken.update(self._so_far.keys)
        self._supplier = Supplier(registry, shelf, self._plan, mentions, self._so_far.failed)
        self._drafts: list[_Draft] = []

    def from_goals(self, goals: Sequence[Goal]) -> Compiled:
        steps = [
            PlannedStep(capability=g.capability, task_objective=g.objective, parameters=g.parameters) for g in goals
        ]
        return self._compile([_Draft(step, goal) for step, goal in zip(steps, goals, strict=True)])

    def from_written(self, steps: Sequence[PlannedStep], request: str) -> Compiled:
        self._plan.taken.update(step["context_key"] for step in steps if "context_key" in step)
        return self._compile([_Draft({"task_objective": request, **step}) for step in steps])

    def _compile(self, drafts: list[_Draft]) -> Compiled:
        self._drafts = drafts
        for draft in drafts:
            if draft.name not in self._registry.capabilities:
                hint = did_you_mean(draft.name, self._registry.capabilities)
                raise PlanError(f"No capability is named `{draft.name}`.{hint}")
        for draft in drafts:
            self._place(draft)
        steps = list(self._plan.steps.values())
        consumed = {ref.key for step in steps for ref in refs_in(step["inputs"]) if ref.key != step["context_key"]}
        named = list(dict.fromkeys(key for draft in drafts for key in draft.keys))
        goal_keys = [key for key in named if key not in consumed] or named
        return Compiled(steps, goal_keys, self._supplier.implied, self._supplier.notices)

    def _place(self, draft: _Draft) -> None:
        if draft.keys:
            return
        if draft.placing:
            names = ", ".join(f"`{d.step.get('context_key', d.name)}`" for d in self._drafts if d.placing)
            raise PlanError(f"These steps form a cycle, in which each waits for another: {names}.")
        draft.placing = True
        outer, self._plan.after = self._plan.after, self._predecessors(draft)
        if draft.step.get("inputs"):
            alternatives = [self._checked_inputs(draft)]
        else:
            alternatives = self._supplier.inputs_for(draft.name, self._need(draft), fan_out=draft.goal is not None)
        draft.keys = [self._existing(draft, refs) or self._plan.add(draft.step, refs) for refs in alternatives]
        draft.placing, self._plan.after = False, outer

    def _predecessors(self, draft: _Draft) -> list[str]:
        """The keys of the steps that a draft is to wait for, although it takes nothing from them."""
        at = self._drafts.index(draft)
        earlier = self._drafts[:at][-1:] if draft.goal and draft.goal.after_previous else []
        earlier = [other for other in earlier if not other.placing]
        for key in draft.step.get("after", ()):
            named = [other for other in self._drafts if other.step.get("context_key") == key]
            if not named:
                raise PlanError(f"`{draft.name}` is to run after `{key}`, but no step has that key.")
            earlier += named
        for other in earlier:
            self._place(other)
        return [key for other in earlier for key in other.keys]

    def _existing(self, draft: _Draft, inputs: list[Ref]) -> str | None:
        """The step that does what a draft asks already. A written plan may repeat a step on purpose."""
        step = draft.step
        if self._so_far.may_repeat or not (draft.goal or self._so_far.finished):
            return None
        if step.get("context_key") in self._plan.steps:
            return step["context_key"]
        exact = self._plan.find(draft.name, step["task_objective"], step.get("parameters", {}), inputs)
        return exact or (None if draft.name in self._so_far.failed else self._plan.find_reworded(step, inputs))

    def _need(self, draft: _Draft) -> Need:
        objective = draft.step["task_objective"]
        uses = refs_in(draft.goal.uses) if draft.goal else []
        for ref in uses:
            if not self._shelf.has(ref):
                raise PlanError(f"`{ref}` is not stored.")
        if draft.goal:
            spans = draft.goal.spans
        else:
            spans = by_reader(self._mentions.of_readers(objective)) if self._registry.types.demands(draft.name) else {}

        def planned(context_type: str, everywhere: bool) -> list[Ref]:
            return self._planned(draft, context_type, everywhere)

        return Need(objective, spans, uses, planned, written=draft.goal is None)

    def _planned(self, draft: _Draft, context_type: str, everywhere: bool) -> list[Ref]:
        """The outputs of a type that a draft can take from the other drafts."""
        at = self._drafts.index(draft)
        makers: list[_Draft] = []
        for other in reversed(self._drafts[:at]):
            if context_type in self._registry.capabilities[other.name].provides and not other.placing:
                makers.insert(0, other)
            if other.name == draft.name and makers and not everywhere:
                break  # what lies before an earlier step of the same kind was meant for that one
        if not makers:
            later = [d for d in self._drafts[at + 1 :] if d.name in self._registry.types.ways_in(context_type)]
            makers = [d for d in later if not d.placing and draft.name not in self._registry.types.upstream([d.name])]
        for maker in makers:
            self._place(maker)
        refs = [Ref(context_type, key) for maker in makers for key in maker.keys]
        reworked = {source for ref in refs for source in refs_in(self._plan.steps[ref.key]["inputs"]) if source != ref}
        return [ref for ref in dict.fromkeys(refs) if ref not in reworked]

    def _checked_inputs(self, draft: _Draft) -> list[Ref]:
        refs = [self._checked_input(draft, ref) for ref in refs_in(draft.step["inputs"])]
        counts = Counter(ref.type for ref in refs)
        requirements = self._registry.types.requirements[draft.name]
        if (demanded := self._registry.types.demands(draft.name)) and not any(r.type in counts for r in requirements):
            raise PlanError(
                f"`{draft.name}` requires `{demanded[0]}`, but none of its inputs has a type that it takes."
            )
        for requirement in requirements:
            if requirement.type in counts and (problem := requirement.problem_with(counts[requirement.type])):
                raise PlanError(f"For `{draft.name}`, {problem}.")
        return refs

    def _checked_input(self, draft: _Draft, ref: Ref) -> Ref:
        """A named input is an earlier step's, else a stored context, else a later step's."""
        named = next((other for other in self._drafts if other.step.get("context_key") == ref.key), None)
        maker = named if named and can_store(self._registry, named.name, ref.type) else None
        if maker and (self._drafts.index(maker) < self._drafts.index(draft) or not self._shelf.has(ref)):
            self._place(maker)
            return ref
        if self._shelf.has(ref):
            try:
                self._shelf.manager.get_context(*ref)
            except ContextError as error:
                raise PlanError(str(error)) from None
            return self._supplier.fresh(ref)
        actual = self._registry.capabilities[named.name].provides if named else self._shelf.types_with(ref.key)
        if actual:
            raise PlanError(f"`{draft.name}` takes `{ref.key}` as `{ref.type}`, but that is a `{actual[0]}`.")
        hint = did_you_mean(ref.key, [*self._plan.taken, *self._shelf.store.get(ref.type, ())])
        raise PlanError(f"`{draft.name}` takes `{ref}`, which is not stored and which no step makes.{hint}")
