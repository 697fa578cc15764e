"""Where a step's missing inputs come from: the plan, stored context, or a producer that is added."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product

from stepwell.context.origin import Origin, Ref, refs_in
from stepwell.context.requirement import Requirement
from stepwell.errors import PlanError
from stepwell.planning.catalog import Mentions
from stepwell.planning.parameters import assigned_in, missing_parameters
from stepwell.planning.plan_builder import PlanBuilder
from stepwell.planning.shelf import Shelf
from stepwell.planning.wording import meaningful, names_another_value
from stepwell.registry import Registry
from stepwell.state import PlannedStep


@dataclass(frozen=True)
class Need:
    """What a goal passes down to everything that has to be found or made for it."""

    objective: str
    spans: Mapping[str, Sequence[str]]
    uses: Sequence[Ref]
    planned: Callable[[str, bool], list[Ref]]
    """The outputs of a type among the plan's own steps: the nearest, or all."""
    written: bool
    making: frozenset[str] = field(default_factory=frozenset)
    """The types that the steps above this point are waiting for."""


class Supplier:
    def __init__(
        self, registry: Registry, shelf: Shelf, plan: PlanBuilder, mentions: Mentions, avoid: Collection[str]
    ) -> None:
        self._registry = registry
        self._types = registry.types
        self._shelf = shelf
        self._plan = plan
        self._mentions = mentions
        self._avoid = avoid
        self._remade: dict[Ref, Ref] = {}
        self.implied: list[str] = []
        self.notices: list[str] = []

    def inputs_for(self, capability: str, need: Need, *, fan_out: bool = True) -> list[list[Ref]]:
        """The inputs of each step that a capability needs: one, unless a `single` type has several contexts."""
        alternatives: list[list[list[Ref]]] = []
        for requirement in self._types.requirements[capability]:
            refs = self._optional(requirement.type, need) if requirement.optional else self._supply(requirement, need)
            if requirement.cardinality == "single" and fan_out:
                alternatives.append([[ref] for ref in refs])
            elif problem := requirement.problem_with(len(refs)):
                keys = ", ".join(f"`{ref.key}`" for ref in refs)
                raise PlanError(f"For `{capability}`, {problem} ({keys}). Name what it should use.")
            else:
                alternatives.append([refs])
        return [[ref for refs in choice for ref in refs] for choice in product(*alternatives)]

    def fresh(self, ref: Ref) -> Ref:
        """`ref`, or if it is stored and stale, the step that makes it again."""
        if self._plan.maker(ref) or not (reason := self._shelf.why_stale(ref)):
            return ref
        if ref not in self._remade:
            origin = self._shelf.origin(ref)
            if origin is None or not self._can_remake(ref):
                raise PlanError(f"`{ref}` is stale: {reason}. Add a step that makes it again.")
            name = str(origin.capability)
            self._remade[ref] = ref  # a value that was made from itself goes on from itself
            inputs = [self.fresh(source) for source in refs_in(origin.inputs) if self._shelf.has(source)]
            step = PlannedStep(capability=name, task_objective=origin.objective or "", parameters=origin.parameters)
            self._remade[ref] = Ref(ref.type, self._imply(step, inputs))
            self.notices.append(f"`{ref}` is stale ({reason}), so it is made again.")
        return self._remade[ref]

    def _supply(self, requirement: Requirement, need: Need) -> list[Ref]:
        context_type = requirement.type
        refs = self._offered(context_type, need) or self._reused(context_type, need) or self._made(context_type, need)
        from_the_plan = need.written and any(map(self._plan.maker, refs))
        if requirement.cardinality == "multiple" and len(refs) == 1 and not from_the_plan:
            # "Compare it with June": the other one is what the thread had last.
            newest = [Ref(context_type, key) for key in list(self._shelf.store.get(context_type, ()))[:-3:-1]]
            others = [ref for ref in (*self._shelf.latest(context_type), *newest) if ref != refs[0]]
            refs = list(dict.fromkeys([*map(self.fresh, others[:1]), *refs]))
        return refs

    def _optional(self, context_type: str, need: Need) -> list[Ref]:
        if refs := self._offered(context_type, need):
            return refs
        if not need.written and any(name in need.spans for name in self._types.producers(context_type)):
            return self._made(context_type, need)
        if self._mentioned(context_type, need):
            return []
        return self._added(context_type, need) or [r for r in self._shelf.latest(context_type) if self._is_fresh(r)]

    def _is_fresh(self, ref: Ref) -> bool:
        return self._shelf.why_stale(ref) is None

    def _mentioned(self, context_type: str, need: Need) -> dict[str, set[str]]:
        """The spans that bear on a type, by reader."""
        sources = self._types.upstream(self._types.ways_in(context_type)) if need.spans else ()
        return {name: {span.casefold() for span in need.spans[name]} for name in sources if need.spans.get(name)}

    def _offered(self, context_type: str, need: Need) -> list[Ref]:
        """Contexts that the plan or its goal already names, unless the request mentions other values."""
        if need.written and (nearest := need.planned(context_type, False)):
            return nearest
        mentioned = self._mentioned(context_type, need)
        named = [ref for ref in need.uses if ref.type == context_type]
        finished = [Ref(context_type, s["context_key"]) for s in self._plan.finished if self._makes(s, context_type)]
        for offered in (need.planned(context_type, bool(mentioned)), named, finished):
            if fitting := self._fitting(offered, mentioned):
                return [self.fresh(ref) for ref in fitting]
        return []

    def _makes(self, step: PlannedStep, context_type: str) -> bool:
        return context_type in self._registry.capabilities[step["capability"]].provides

    def _fitting(self, refs: list[Ref], mentioned: Mapping[str, set[str]]) -> list[Ref]:
        """Those that were made for what is mentioned, if together they cover all of it."""
        if not mentioned:
            return refs
        behind = {ref: self._plan.objectives_behind(ref) for ref in refs}

        def made_for(ref: Ref, reader: str) -> set[str]:
            values: set[str] = set()
            for text in behind[ref].get(reader, ()):
                whole = text.casefold() in mentioned[reader]
                spans = [text] if whole else [span.text for span in self._mentions.of(reader, text)] or [text]
                values.update(span.casefold() for span in spans)
            return values

        fitting = [ref for ref in refs if all(made_for(ref, r) <= spans for r, spans in mentioned.items())]
        covered = all(spans <= {s for ref in fitting for s in made_for(ref, r)} for r, spans in mentioned.items())
        return fitting if covered else []

    def _added(self, context_type: str, need: Need) -> list[Ref]:
        """The outputs of steps that were added for another goal, where they serve this one too."""
        steps = [self._plan.steps[key] for key in self.implied if self._makes(self._plan.steps[key], context_type)]
        serving = [
            s for s in steps if need.written or not self._is_for_another(s["capability"], s["task_objective"], need)
        ]
        return [Ref(context_type, step["context_key"]) for step in serving]

    def _is_for_another(self, capability: str | None, objective: str | None, need: Need) -> bool:
        """With no `mentions` to go by, another name or number in the objective is the sign of a new value."""
        return capability not in self._types.readers and names_another_value(objective or "", need.objective)

    def _is_given_other_parameters(self, origin: Origin, need: Need) -> bool:
        capability = self._registry.capabilities.get(origin.capability or "")
        given = assigned_in(capability, need.objective) if capability else {}
        return any(name not in origin.parameters or origin.parameters[name] != given[name] for name in given)

    def _reused(self, context_type: str, need: Need) -> list[Ref]:
        if self._mentioned(context_type, need):
            return []
        sources = self._source_types(context_type)
        if any(need.planned(source, False) for source in sources):
            return []
        if not need.uses and (added := self._added(context_type, need)):
            return added
        latest = self._shelf.latest(context_type)
        made_from = self._shelf.made_from(latest)
        for source in sources:
            named = {ref for ref in need.uses if ref.type == source}
            newer = self._shelf.last_touched(source) > self._shelf.last_touched(context_type)
            wanted = named or (set(self._shelf.latest(source)) if newer else None)
            if wanted and source in made_from and made_from[source] != wanted:
                return []
        origins = [self._shelf.origin(ref) for refs in made_from.values() for ref in refs if ref not in need.uses]
        leaves = [origin for origin in origins if origin and not origin.inputs]
        if not need.written and any(self._is_for_another(o.capability, o.objective, need) for o in leaves):
            return []
        if not need.written and any(self._is_given_other_parameters(origin, need) for origin in origins if origin):
            return []
        if any(not self._is_fresh(ref) and not self._can_remake(ref) for ref in latest):
            return []
        return [self.fresh(ref) for ref in latest]

    def _can_remake(self, ref: Ref) -> bool:
        """Not if it came from an action: an old order is not given again because its result has aged."""
        origin = self._shelf.origin(ref)
        capability = self._registry.capabilities.get(origin.capability or "") if origin else None
        return capability is not None and capability.name not in self._avoid and not capability.requires_approval

    def _source_types(self, context_type: str) -> set[str]:
        makers = self._types.upstream(self._types.ways_in(context_type))
        return {needed for name in makers for needed in self._types.demands(name)} - {context_type}

    def _made(self, context_type: str, need: Need) -> list[Ref]:
        below = replace(need, making=need.making | {context_type})
        able = [name for name in self._types.ways_in(context_type) if self._can_run(name, below.making)]
        if not able:
            raise PlanError(f"Nothing can provide `{context_type}` here: none is stored, and no producer can run.")
        if readers := [name for name in able if need.spans.get(name)]:
            takers = {span: name for name in reversed(readers) for span in need.spans[name]}
            jobs = [(name, span) for span, name in takers.items()]
        else:
            jobs = [(min(able, key=lambda name: self._rank(name, need)), need.objective)]
        keys = [
            self._imply(self._producing(name, objective), inputs)
            for name, objective in jobs
            for inputs in self.inputs_for(name, below)
        ]
        return [Ref(context_type, key) for key in keys]

    def _producing(self, name: str, objective: str) -> PlannedStep:
        capability = self._registry.capabilities[name]
        parameters = assigned_in(capability, objective)
        if missing := missing_parameters(capability, parameters):
            raise PlanError(f"`{name}` has to run first, and needs `{missing[0]}`. Give it as {missing[0]}=VALUE.")
        return PlannedStep(capability=name, task_objective=objective, parameters=parameters)

    def _can_run(self, name: str, making: frozenset[str]) -> bool:
        return name not in self._avoid and all(
            needed not in making
            and (
                needed in self._shelf.store
                or any(self._can_run(other, making | {needed}) for other in self._types.ways_in(needed))
            )
            for needed in self._types.demands(name)
        )

    def _rank(self, name: str, need: Need) -> tuple[bool, bool, int, int]:
        """Prefer a producer that needs no parameter and no approval, then the one in the objective's words."""
        capability = self._registry.capabilities[name]
        words = set(meaningful(" ".join([name, capability.description, *capability.examples])))
        shared = len(words.intersection(meaningful(need.objective)))
        needy = bool(missing_parameters(capability, assigned_in(capability, need.objective)))
        return needy, bool(capability.requires_approval), -shared, self._types.depth(name)

    def _imply(self, step: PlannedStep, inputs: list[Ref]) -> str:
        key = self._plan.find(step["capability"], step["task_objective"], step.get("parameters", {}), inputs)
        if key is None:
            key = self._plan.add(step, inputs)
            self.implied.append(key)
        return key
