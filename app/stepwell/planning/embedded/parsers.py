"""Offers a text to the capabilities that have `parse`, and chooses among those that take it."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, ValidationError

from stepwell.capability.parts import Clarification
from stepwell.context.plain import from_plain
from stepwell.context.records import Goal, Question
from stepwell.context.store import LAST_RUNS, Store
from stepwell.planning.catalog import Catalog
from stepwell.planning.compiler.parameters import as_assignments, as_given
from stepwell.planning.embedded.clauses import POSSIBLE, SplitRequest, is_one_plain_clause
from stepwell.planning.embedded.objectives import EnglishObjectives
from stepwell.planning.embedded.understanding import Understanding
from stepwell.planning.embedded.wording import blanked, meaningful, refers_back
from stepwell.planning.hooks import Hooks, Parsed, by_reader
from stepwell.planning.proposal import asking, carried_over


class Parsers:
    def __init__(self, catalog: Catalog, store: Store, hooks: Hooks, objectives: EnglishObjectives) -> None:
        self._catalog = catalog
        self._capabilities = catalog.registry.capabilities
        self._hooks = hooks
        self._objectives = objectives
        self.names = catalog.registry.types.with_parse
        runs = sorted(store.get(LAST_RUNS, {}).items(), key=lambda run: (run[1]["turn"], run[1].get("order", 0)))
        self.runs = [(name, run.get("parameters", {})) for name, run in runs if name in self._capabilities]

    def remember(self, goals: list[Goal]) -> None:
        """A later clause of the same request goes on from these, as it would from an earlier turn."""
        self.runs += [(goal.capability, goal.parameters) for goal in goals if goal.capability in self.names]

    def previous(self, name: str) -> BaseModel | None:
        """The parameters of the last run of this capability, or of one that shares its `Parameters` or their base."""
        bases = self._catalog.derived(_shared_bases)
        if (shared := bases.get(name)) is None:
            return None
        for other, given in reversed(self.runs):
            if bases.get(other) is shared:
                names = {field.alias or own for own, field in shared.model_fields.items()}
                return self.validated(name, {k: value for k, value in given.items() if other == name or k in names})
        return None

    def parsed(self, name: str, text: str, *, alone: bool = False) -> Parsed:
        """What is given as `name=value` is not for `parse` to read, and wins over what it finds."""
        assigned = self._objectives.assigned(name, text)
        rest = " ".join(blanked(text, assigned.claimed).split()) if assigned.claimed else text
        found = self._hooks.parsed(name, rest, None if alone else self.previous(name))
        return found | assigned.values if isinstance(found, dict) else found

    def taker(self, text: str) -> str | None:
        """The capability that finds parameters in a text, unless the text plainly asks for another."""
        takers = [name for name in self.names if self._finds_something(name, text)]
        if not takers or (len(takers) == 1 and self.is_unrivalled(takers[0], text)):
            return next(iter(takers), None)
        request = SplitRequest(text, self._catalog, self._hooks)
        if stock := next((name for name in takers if hasattr(self._capabilities[name], "stock_cue")), None):
            # "Remember that I must restart it" is a note, unless the project has its own way to remember.
            verb, rivals = set(meaningful(text)[:1]), {*takers, *(name for one in request.pieces for name in one.goals)}
            if not any(verb & set(meaningful(self._capabilities[name].description)[:1]) for name in rivals - {stock}):
                return stock
        if len(takers) > 1:
            near, last = request.confidences(), {name: at for at, (name, _) in enumerate(self.runs)}
            takers.sort(key=lambda name: (-max(near.get(name, 0), POSSIBLE), -last.get(name, -1)))
        for piece in request.pieces:
            words = set(request.words(piece))
            own = len(words & self._catalog.vocabulary(takers[0]))
            for rival in (name for name in piece.goals if name not in self.names):
                if len(words & self._catalog.vocabulary(rival)) > own or request.within(piece, request.cues):
                    return None
        return takers[0]

    def is_unrivalled(self, name: str, text: str) -> bool:
        """Whether a capability answers for every word of a text, and none with no `parse` has a better claim."""
        if not getattr(self._capabilities[name], "reads_every_word", False):
            return False
        if self._hooks.reader_spans(text) or self._hooks.goal_spans(text):
            return False
        words = set(meaningful(text))
        if not (shared := words & self._catalog.derived(_words_of_those_with_no_parse)):
            return True
        # A rival could still have one clause of several, or a follow-up to its own turn.
        is_whole = is_one_plain_clause(text) and isinstance(self.parsed(name, text, alone=True), dict)
        return is_whole and len(shared) <= len(words & self._catalog.vocabulary(name))

    def _finds_something(self, name: str, text: str) -> bool:
        """Defaults, or the last run's values, are what a careless `parse` gives for any text at all."""
        found = self.parsed(name, text)
        is_careful = name in self._catalog.registry.types.reading_every_word
        if is_careful or not isinstance(found, dict) or (model := self.validated(name, found)) is None:
            return isinstance(found, dict)
        if model == self.previous(name):
            found = self.parsed(name, text, alone=True)
            model = self.validated(name, found) if isinstance(found, dict) else None
        return model is not None and (not type(model).model_fields or model != self.validated(name, {}))

    def validated(self, name: str, given: Mapping[str, Any]) -> BaseModel | None:
        try:
            model: BaseModel = self._capabilities[name].Parameters.model_validate(from_plain(given))
        except (ValidationError, AttributeError):
            return None
        return model

    def edited(
        self, name: str, reply: str, offered: Mapping[str, dict[str, Any]], *, may_change_all: bool = False
    ) -> dict[str, dict[str, Any]]:
        """What a reply makes of each of several readings, by its words. It may change only what they differ in."""
        choices = {words: one for words, given in offered.items() if (one := self.validated(name, given))}
        models = list(choices.values())
        open_fields = {field for one in models for field in _differences(one, models[0])}
        results: dict[str, BaseModel] = {}
        for choice in models if open_fields or may_change_all else ():
            found = self._hooks.parsed(name, reply, choice)
            if isinstance(found, Clarification):  # a lone choice is a guess, which leaves some of the reply out
                edits = list(found.choices.values()) * (len(found.choices) > 1)
            else:
                edits = [] if found is None else [found]
            for one in (self.validated(name, given) for given in edits):
                if one is not None and (may_change_all or _differences(one, choice) <= open_fields):
                    alike = (w for w, other in (results | choices).items() if self.mean_the_same(name, one, other))
                    words = next(alike, "") or self._hooks.in_words(name, one) or as_assignments(as_given(one))
                    results.setdefault(words, one)
        return {words: as_given(one) for words, one in results.items()}

    def mean_the_same(self, name: str, one: BaseModel, other: BaseModel) -> bool:
        return not _differences(one, other) or self._hooks.means_the_same(name, one, other)

    def asker(self, text: str) -> str | None:
        """The capability with a question about a text that it takes to be its own."""
        askers = [name for name in self.names if isinstance(self.parsed(name, text), Clarification)]
        near = SplitRequest(text, self._catalog, self._hooks).confidences() if len(askers) > 1 else {}
        return max(askers, key=lambda name: max(near.get(name, 0), POSSIBLE), default=None)

    def understand(self, name: str, text: str) -> Understanding | None:
        """The goal, or the question, that a capability's `parse` gives. None if it gives neither."""
        found = self.parsed(name, text)
        goal = Goal(
            capability=name,
            objective=text,
            parameters=found if isinstance(found, dict) else {},
            spans=by_reader(self._hooks.reader_spans(text)),
            refers_back=refers_back(text),
        )
        if isinstance(found, Clarification):
            whole = [request for request in found.requests if request not in found.choices]
            offers = {"choices": [*found.choices, *whole], "options": [*found.choices.values()], "requests": whole}
            question = Question(text=found.question, kind="parse", subject=name, request=text, goals=[goal], **offers)
            return Understanding(instead=asking(question))
        return None if found is None else Understanding([goal], notices=self._kept(name, text, found))

    def _kept(self, name: str, text: str, found: dict[str, Any]) -> list[str]:
        """A notice of the values that come from the last run, and not from this request."""
        previous = self.previous(name)
        before = as_given(previous) if previous else {}
        same, said = {k: v for k, v in found.items() if k in before and before[k] == v}, set(meaningful(text))
        kept = {key: value for key, value in same.items() if not said.issuperset(meaningful(str(value)))}
        if kept and isinstance(alone := self.parsed(name, text, alone=True), dict):  # it may have other words for them
            kept = {key: value for key, value in same.items() if alone.get(key) != value}
        return [carried_over([as_assignments(kept)])] if kept else []


def _shared_bases(catalog: Catalog) -> dict[str, type[BaseModel]]:
    """For each capability with `parse`, the most general `Parameters` class in use that its own extends."""
    every = ((name, catalog.registry.capabilities[name]) for name in catalog.registry.types.with_parse)
    models = {name: one.Parameters for name, one in every if hasattr(one, "Parameters")}
    in_use = set(models.values())
    return {name: next(base for base in model.__mro__[::-1] if base in in_use) for name, model in models.items()}


def _words_of_those_with_no_parse(catalog: Catalog) -> frozenset[str]:
    types = catalog.registry.types
    return frozenset[str]().union(*map(catalog.vocabulary, types.listed - set(types.with_parse)))


def _differences(one: BaseModel, other: BaseModel) -> set[str]:
    return {name for name, value in one if value != getattr(other, name)}
