"""From a request to goals, with no model. It knows capabilities only by what they declare."""

import re
from collections.abc import Collection, Sequence
from itertools import starmap

from stepwell.context.records import Goal, Question, thread_head
from stepwell.errors import PlanError
from stepwell.language.tokens import tokens_of
from stepwell.planning.catalog import Catalog
from stepwell.planning.compiler import StoredContext
from stepwell.planning.compiler.parameters import missing_parameters
from stepwell.planning.embedded.clauses import POSSIBLE, SURE, Clause, SplitRequest
from stepwell.planning.embedded.control import ControlReader, conditions_in, loops_in
from stepwell.planning.embedded.follow_ups import FollowUps
from stepwell.planning.embedded.leftovers import Leftovers
from stepwell.planning.embedded.objectives import EnglishObjectives
from stepwell.planning.embedded.parsers import Parsers
from stepwell.planning.embedded.predicates import subject_of
from stepwell.planning.embedded.questions import Questions
from stepwell.planning.embedded.readings import SchemaReader
from stepwell.planning.embedded.synonyms import root
from stepwell.planning.embedded.typed_clauses import TypedClauses
from stepwell.planning.embedded.unanswered import LEFT_OUT, lost_words
from stepwell.planning.embedded.understanding import Understanding
from stepwell.planning.embedded.wording import (
    changes_world,
    is_negation,
    meaningful,
    quoted,
    refers_back,
    topic_of_how_to,
)
from stepwell.planning.hooks import Hooks, by_reader
from stepwell.planning.proposal import Proposal, asking


class EmbeddedPlanner:
    """Plans one request."""

    def __init__(self, catalog: Catalog, stored: StoredContext, hooks: Hooks) -> None:
        self.catalog = catalog
        self._capabilities = catalog.registry.capabilities
        self._types = catalog.registry.types
        self._stored = stored
        self._hooks = hooks
        self.objectives = EnglishObjectives(catalog, hooks)
        self.parsers = Parsers(catalog, stored.store, hooks, self.objectives)
        self.questions = Questions(catalog)
        self._leftovers = Leftovers(catalog, stored, self.objectives)
        self._schemas = SchemaReader(catalog, self.objectives)
        self._typed = TypedClauses(catalog, self._schemas)
        self._follow_ups = FollowUps(catalog.registry, stored, self._schemas, self._leftovers)
        self._control = ControlReader(self, catalog.registry, stored)

    def propose(self, request: str, chosen: Sequence[str] = ()) -> Proposal:
        """`chosen` are the capabilities that the user has picked in reply to a doubt."""
        example = self.catalog.owner_of_example(request)
        if not chosen and (found := self._how_to(request, example)):
            return self._decided(request, found)
        if example is None and (found := self._parsed_whole(request) or self._controlled(request)):
            return self._decided(request, found)
        found = self._control.pointing_back(self._plain(request, [example] if example else chosen))
        is_for_parse = found.instead and found.instead.question and found.instead.question.kind == "parse"
        if example is None and not (chosen or is_for_parse or self._is_complete(found)):
            found = self._control.over_a_plural(request) or found
        proposal = self._decided(request, found)
        if not chosen and (lost := lost_words(request, proposal.goals, self._stored.store, self.catalog, self._hooks)):
            doubt = (
                f"I gave no answer for {quoted(lost)}, and this would leave that out. Ask in full, or say yes to go on."
            )
            proposal = asking(
                Question(text=doubt, kind="confirm", subject=LEFT_OUT, request=request, goals=proposal.goals)
            )
        return proposal

    def sure_goals(self, text: str) -> list[str]:
        """The capabilities that a text plainly asks for."""
        taker = self.catalog.owner_of_example(text) or self.parsers.taker(text)
        return [taker] if taker else self._goals_in(text)

    def stands_alone(self, text: str) -> bool:
        """Whether a text has both a goal's own words and a value, as a whole request has."""
        request = self._split(text)
        return bool(request.cues and request.values)

    def in_place_of(self, goal: Goal, failed: Collection[str]) -> Goal:
        """The goal, or if its capability failed, the same goal for another that provides the same and plainly fits."""
        if goal.capability not in failed:
            return goal
        provides = set(self._capabilities[goal.capability].provides)
        for name, confidence in self._split(goal.objective).confidences().items():
            if name not in failed and confidence >= SURE and set() < provides <= set(self._capabilities[name].provides):
                return goal.model_copy(update={"capability": name})
        raise PlanError(f"Nothing else does what `{goal.capability}` does.")

    def _is_complete(self, found: Understanding) -> bool:
        given = ((self._capabilities[goal.capability], {*goal.parameters, *goal.bind}) for goal in found.goals)
        return found.is_clear and not any(starmap(missing_parameters, given))

    def _how_to(self, request: str, example: str | None) -> Understanding | None:
        found = self._typed.how_to(self._split(request)) if topic_of_how_to(request) else None
        if found is None or example not in (None, name := found.goals[0].capability):
            return None
        return (self.parsers.understand(name, request) if name in self.parsers.names else None) or found

    def _controlled(self, request: str) -> Understanding | None:
        """Where a loop or a condition cannot be read, the words may be a capability's own: "the mean if it is on"."""
        found = self._control.understand(request)
        return (self._doubted_whole(request) or found) if found and found.instead else found

    # Running or asking

    def _decided(self, request: str, found: Understanding) -> Proposal:
        if found.instead:
            return found.instead
        if found.warnings:
            return asking(Question(text=" ".join(found.warnings), kind="confirm", request=request, goals=found.goals))
        return self.questions.complete(request, found.goals, found.notices, found.unplaced)

    # Capabilities with `parse`

    def _parsed_whole(self, text: str) -> Understanding | None:
        """One capability's reading of all of a text, unless that reading is the same without a part of it."""
        if (name := self.parsers.taker(text)) is None:
            return None
        if self.parsers.is_unrivalled(name, text):
            return self.parsers.understand(name, text)
        request, parsed = self._split(text), self.parsers.parsed
        last = [goal.capability for goal in thread_head(self._stored.store).goals]
        if name not in last and not isinstance(parsed(name, text, alone=True), dict):
            again = self._follow_ups.understand(request)
            if again and again.is_clear:  # it goes on from the last turn, and not from this capability's last run
                return again
        pieces = [request.text[piece.start : piece.end] for piece in request.pieces]
        others = [piece for piece in pieces if len(pieces) > 1 and self.sure_goals(piece)]
        asked = ((goal, one) for one in others for goal in self.sure_goals(one))
        rivals = {goal for goal, one in asked if goal not in self.parsers.names or parsed(goal, one) is not None}
        if {name, *rivals} <= set(self._types.reading_every_word):
            return self.parsers.understand(name, text)  # such a capability answers for every word that it takes
        parts = [part for split in conditions_in(text) for part in (split.body, split.head, subject_of(split.head))]
        parts += [split.body for split in loops_in(text) if self.lookup(split.head).goals]
        if len({repr((self.sure_goals(one), parsed(name, one))) for one in others}) > 1:
            parts += others
        if any(parsed(name, part) == parsed(name, text) for part in parts):
            return None
        return self.parsers.understand(name, text)

    def _parsed_in_parts(self, request: SplitRequest) -> Understanding | None:
        """A request whose clauses are for several capabilities, at least one of which has `parse`."""
        pieces, found, at, plain_from = request.pieces, Understanding(), 0, 0
        if len(pieces) == 1:
            return None

        def text_of(first: int, end: int) -> str:
            return request.text[pieces[first].start : pieces[end - 1].end].strip()

        def add(part: Understanding, first: int) -> Understanding:
            for goal in part.goals[:1]:
                goal.after_previous = bool(found.goals) and request.follows(pieces[first])
            self.parsers.remember(part.goals)
            return found + part

        while at < len(pieces):
            runs = ((end, self._parsed_whole(text_of(at, end))) for end in range(len(pieces), at, -1))
            end, parsed = next((run for run in runs if run[1] and run[1].goals), (at + 1, None))
            if parsed:
                found = add(self._by_meaning(text_of(plain_from, at)), plain_from) if plain_from < at else found
                found, plain_from = add(parsed, at), end
            at = end
        if 0 < plain_from < len(pieces):
            found = add(self._by_meaning(text_of(plain_from, len(pieces))), plain_from)
        return found if plain_from and not found.instead else None

    # Plain clauses

    def action(self, text: str) -> Understanding:
        return self._parsed_whole(text) or self._plain(text)

    def is_plain(self, text: str) -> bool:
        best = self._schemas.best(text, self._split(text).confidences())
        return bool(best) and best[0].is_complete and not self._schemas.lexicon.acts(best[0].capability)

    def lookup(self, text: str, taken: list[tuple[int, int]] | None = None) -> Understanding:
        subject = subject_of(text)
        taker = self.parsers.taker(subject)
        if (
            taker
            and not changes_world(self._capabilities[taker])
            and (found := self.parsers.understand(taker, subject))
        ):
            if taken is not None:
                self.parsers.remember(found.goals)
            return found
        request = self._split(subject)
        words = set(request.words(Clause(0, len(subject))))
        lexicon = self._schemas.lexicon
        results = {name: lexicon.result(name) for name in request.confidences()}
        said = {token.word for token in tokens_of(subject)}
        fields = {
            name: {w for w in words if root(w) in one.fields} | said & one.states for name, one in results.items()
        }
        ranked = {
            name: (len(words & self.catalog.vocabulary(name) | fields[name]), not results[name].is_list, confidence)
            for name, confidence in request.confidences().items()
            if confidence >= POSSIBLE or fields[name]
            if not lexicon.acts(name) and name not in self._types.readers and name not in self.catalog.registry.routines
        }
        best = self._schemas.best(subject, {name: rank[-1] for name, rank in ranked.items()})
        if best and best[0].is_complete:
            name = best[0].capability
        elif not ranked or not ranked[name := max(ranked, key=lambda name: ranked[name])][0]:
            return Understanding()
        found = self._schemas.read(name, text, taken or (), single=True).understanding()
        found.goals[0].objective, found.goals[0].spans = subject, by_reader(request.values)
        return found

    def _doubted_whole(self, text: str) -> Understanding | None:
        """A question from `parse` about a whole text. Its parts must not run alone, unless some are for others."""
        if (asker := self.parsers.asker(text)) not in self._types.reading_every_word:
            return None
        pieces = self._split(text).pieces
        takers = (self.parsers.taker(text[piece.start : piece.end]) for piece in pieces if len(pieces) > 1)
        others = {*(name for piece in pieces for name in piece.goals), *filter(None, takers)}
        return self.parsers.understand(asker, text) if asker and others <= set(self._types.reading_every_word) else None

    def _plain(self, text: str, chosen: Sequence[str] = ()) -> Understanding:
        if not chosen and (question := self._doubted_whole(text)):
            return question
        if not chosen and self.parsers.names:
            remembered = len(self.parsers.runs)
            if found := self._parsed_in_parts(self._split(text)):
                return found
            del self.parsers.runs[remembered:]  # the next try at the text starts afresh
        return self._by_meaning(text, chosen)

    def _by_meaning(self, text: str, chosen: Sequence[str] = ()) -> Understanding:
        request = self._split(text, chosen)
        pieces = request.pieces
        if not chosen and self._follow_ups.goes_on(text) and (again := self._follow_ups.changed_parameters(text)):
            return again
        pieces = pieces if chosen else self._typed.settled(request, pieces)
        if len(pieces) > 1 and not any(piece.goals for piece in pieces):
            whole = request.as_one()
            if whole.goals or whole.maybe:
                pieces = [whole] if chosen else self._typed.settled(request, [whole])
        if chosen and (self._schemas.is_typed(chosen[0]) or not any(piece.goals for piece in pieces)):
            pieces = [Clause(0, len(text), [chosen[0]])]
        for piece in () if chosen else pieces:
            piece.goals = [name for name in piece.goals if not self._has_declined(name, request.text_of(piece))]
        if not any(piece.goals for piece in pieces):
            return self._without_goal(request, pieces)
        clauses = request.joined(pieces)
        found = Understanding()
        for clause in clauses:
            part = self._clause(request, clause, clauses, pieces)
            for goal in part.goals[:1]:
                goal.after_previous = bool(found.goals) and request.follows(clause)
            found += part
        return found

    def _clause(
        self, request: SplitRequest, clause: Clause, clauses: list[Clause], pieces: list[Clause]
    ) -> Understanding:
        text, found = request.text[clause.start : clause.end], Understanding()
        if clause.goals[0] in self.parsers.names and (parsed := self.parsers.understand(clause.goals[0], text.strip())):
            return parsed
        is_typed = all(map(self._schemas.takes_only_values, clause.goals))
        for name in clause.goals:
            found += clause.understood or self._schemas.read(name, text, single=not is_typed).understanding()
        for goal in found.goals:
            goal.spans = request.values_for(clause, clauses)
        numbers = None if is_typed else self._leftovers.about_defaults(request, clause, found.goals)
        found.warnings = [doubt for doubt in (numbers, self._leftovers.about_units(request, clause)) if doubt]
        is_example = self.catalog.owner_of_example(text) in clause.goals
        if is_typed:
            # An order that spells its parameters out has said all of them, and other words are remarks.
            firm = any(re.search(r"\d", word) or is_negation(word) for word in found.unplaced)
            if found.unplaced and not firm and all(self._is_spelt_out(name, text) for name in clause.goals):
                found.unplaced, found.notices = [], [*found.notices, _not_taken(found.unplaced)]
            elif is_example:  # its small words mean what the author does with them
                found.unplaced = [word for word in found.unplaced if meaningful(word) and not is_negation(word)]
            return found
        unclaimed = [] if is_example else self._leftovers.unclaimed(request, clause, found.goals)
        found.unplaced = unclaimed if unclaimed and self._leftovers.could_mislead(found.goals, unclaimed) else []
        for goal in found.goals:
            goal.left = unclaimed
        if unclaimed and not found.unplaced:
            found.notices.append(_not_taken(unclaimed))
        elif not unclaimed and not is_example:
            found.notices += self._leftovers.passed_over(request, clause, pieces)
        return found

    def _has_declined(self, name: str, text: str) -> bool:
        """Nearness alone does not choose one that reads every word, and finds none of the values that it needs."""
        is_careful = getattr(self._capabilities[name], "reads_every_word", False) and name in self.parsers.names
        needs_values = is_careful and missing_parameters(self._capabilities[name], ())
        needs_more = needs_values or (is_careful and refers_back(text))  # "list them" is no request for notes
        return bool(needs_more) and self.parsers.parsed(name, text.strip()) is None

    def _is_spelt_out(self, name: str, text: str) -> bool:
        return changes_world(self._capabilities[name]) and bool(self.objectives.assigned(name, text).values)

    def _split(self, text: str, chosen: Sequence[str] = ()) -> SplitRequest:
        return SplitRequest(text, self.catalog, self._hooks, chosen)

    def _goals_in(self, text: str) -> list[str]:
        return [name for piece in self._split(text).pieces for name in piece.goals]

    # Requests that name no goal

    def _without_goal(self, request: SplitRequest, pieces: list[Clause]) -> Understanding:
        text, spans = request.text, by_reader(request.values)
        maybe = list(dict.fromkeys(name for piece in pieces for name in piece.maybe))
        has_words = bool(request.words(Clause(0, len(text))))
        again = self._follow_ups.changed_parameters(text)
        if again := again or (None if maybe and has_words else self._follow_ups.understand(request)):
            return again
        if (asker := self.parsers.asker(text)) and (question := self.parsers.understand(asker, text)):
            return question
        if spans and not maybe and not has_words:
            maybe = [
                n for n in self._types.listed if self._types.demands(n) and spans.keys() & self._types.readers_for(n)
            ]
        return Understanding(instead=self.questions.which(text, maybe))


def _not_taken(words: list[str]) -> str:
    return f"No capability took these words: {quoted(words)}."
