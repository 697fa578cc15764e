"""The planner that needs no model. It knows capabilities only by their descriptions, examples, types and mentions."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

import numpy as np

from stepwell.context.records import Goal, Question, thread_head
from stepwell.errors import PlanError
from stepwell.planning.catalog import Catalog, Mentions, Span, by_reader
from stepwell.planning.parameters import assigned_in, missing_parameters, parameter_names
from stepwell.planning.proposal import Proposal, asking
from stepwell.planning.reading import SURE, Clause, Reading
from stepwell.planning.shelf import Shelf
from stepwell.planning.unanswered import lost_words
from stepwell.planning.wording import (
    ASSIGNMENT,
    NEGATIONS,
    changes_things,
    is_bare_follow_up,
    meaningful,
    possible_units,
    quoted,
    without_filler_phrases,
)

_WORD = re.compile(r"[-+]?\d[\d.,:]*\d\w*|\w+(?:['’]\w+)?")
_SYNONYM = 0.5
_LISTED = 8


class EmbeddedPlanner:
    def __init__(self, catalog: Catalog, shelf: Shelf, mentions: Mentions) -> None:
        self._catalog = catalog
        self._capabilities = catalog.registry.capabilities
        self._types = catalog.registry.types
        self._shelf = shelf
        self._mentions = mentions

    def sure_goals(self, text: str) -> list[str]:
        """The capabilities that a text plainly asks for."""
        return self._goals_in(self._rephrased(text))

    def stands_alone(self, text: str) -> bool:
        """Whether a text has both a goal's own words and a value, as a whole request has."""
        reading = Reading(self._rephrased(text), self._catalog, self._mentions)
        return bool(reading.cues and reading.values)

    def propose(self, request: str, chosen: Sequence[str] = ()) -> Proposal:
        text = self._rephrased(request)
        reading = Reading(text, self._catalog, self._mentions, chosen)
        proposal = self._from_reading(reading, chosen)
        own = any(piece.goals for piece in reading.pieces)
        lost = lost_words(proposal.goals, self._shelf.store, self._catalog.registry, self._mentions, own=own)
        if lost and not chosen:
            doubt = (
                f"I gave no answer for {quoted(lost)}, and this would leave that out. Ask in full, or say yes to go on."
            )
            proposal = asking(Question(text=doubt, kind="confirm", request=text, goals=proposal.goals))
        return proposal if text == request else replace(proposal, notices=[f"Read as: {text}", *proposal.notices])

    def _goals_in(self, text: str) -> list[str]:
        return [name for piece in Reading(text, self._catalog, self._mentions).pieces for name in piece.goals]

    def _rephrased(self, request: str) -> str:
        """The first rewording that loses no goal but those that read with its author's help."""
        for name in self._types.rephrasers:
            if (text := self._mentions.rephrased_by(name, request)) != request.strip():
                claimed = {span.capability for span in self._mentions.of_goals(request)}
                firm = [g for g in self._goals_in(request) if g in claimed or g not in self._types.with_mentions]
                if all(goal in claimed and name in self._types.upstream([goal]) for goal in firm):
                    return text
        return request

    def _from_reading(self, reading: Reading, chosen: Sequence[str]) -> Proposal:
        request, pieces = reading.text, reading.pieces
        if len(pieces) > 1 and not any(piece.goals for piece in pieces):
            whole = reading.as_one()
            pieces = [whole] if whole.goals or whole.maybe else pieces
        if not any(piece.goals for piece in pieces):
            return self._without_goal(reading, pieces, chosen)
        clauses = self._join(reading, pieces)
        goals: list[Goal] = []
        doubts, notices, about_numbers = [], [], []
        for clause in clauses:
            objective = request[clause.start : clause.end].strip()
            spans = self._spans_for(reading, clause, clauses)
            own = [Goal(capability=name, objective=objective, spans=spans) for name in clause.goals]
            own[0].after_previous = bool(goals) and reading.follows(clause)
            goals += [self._with_parameters(goal) for goal in own]
            about_numbers += [
                self._about_defaults(reading, clause, goals[-len(own) :]),
                self._about_units(reading, clause),
            ]
            unclaimed = self._unclaimed(reading, clause, own)
            if unclaimed and self._could_mislead(own, unclaimed):
                doubts += unclaimed
            elif unclaimed:
                notices.append(f"No capability took these words: {quoted(unclaimed)}.")
            notices += self._passed_over(reading, clause, pieces) if not unclaimed else []
        if question := " ".join(filter(None, about_numbers)):
            return asking(Question(text=question, kind="confirm", request=request, goals=goals))
        return self._checked(request, goals, doubts, notices)

    def _about_defaults(self, reading: Reading, clause: Clause, goals: list[Goal]) -> str | None:
        """A question, if a number in the request may be meant for a parameter that would get its default."""
        rest = reading.without(clause, reading.values + reading.cues + reading.payload)
        numbers = [word for word in _WORD.findall(rest) if word.lstrip("+-")[0].isdigit()]
        if not numbers:
            return None
        for goal in goals:
            capability = self._capabilities[goal.capability]
            given = {*goal.parameters, *(name for name, _ in ASSIGNMENT.findall(goal.objective))}
            planned = self._types.upstream([goal.capability])
            unset = [name for name in self._parameters_of(planned) if name not in given]
            if unset and not missing_parameters(capability, goal.parameters):
                names = ", ".join(f"{name}=…" for name in unset)
                return (
                    f"I cannot tell whether {quoted(numbers)} is meant for a parameter of `{goal.capability}`. "
                    f"Ask again with {names}, or say yes to run it with its defaults."
                )
        return None

    def _about_units(self, reading: Reading, clause: Clause) -> str | None:
        """A question, if a parameter would get a number without the unit or the scale that follows it."""
        for name, word, start in possible_units(reading.text):
            planned = self._types.upstream(clause.goals)
            if not clause.start <= start < clause.end or name not in self._parameters_of(planned):
                continue
            is_a_value = any(s.start == start and s.capability in planned for s in reading.values)
            is_its_name = meaningful(word) and set(meaningful(word)) <= set(meaningful(name))
            if not is_a_value and not is_its_name:
                return (
                    f"`{name}` would get the number alone, without {quoted([word])}. "
                    "Ask again with the number in the parameter's own unit, or say yes to run it as it is."
                )
        return None

    def _parameters_of(self, planned: list[str]) -> list[str]:
        return list(dict.fromkeys(name for step in planned for name in parameter_names(self._capabilities[step])))

    def in_place_of(self, goal: Goal, failed: Collection[str]) -> Goal:
        """The goal, or if its capability failed, the same goal for another that provides the same and plainly fits."""
        if goal.capability not in failed:
            return goal
        provides = set(self._capabilities[goal.capability].provides)
        confidences = Reading(goal.objective, self._catalog, self._mentions).confidences()
        for name, confidence in confidences.items():
            if (
                name not in failed
                and confidence >= SURE
                and provides
                and provides <= set(self._capabilities[name].provides)
            ):
                return goal.model_copy(update={"capability": name})
        raise PlanError(f"Nothing else does what `{goal.capability}` does.")

    def _checked(self, request: str, goals: list[Goal], doubts: list[str], notices: list[str]) -> Proposal:
        if not doubts:
            return self.complete(request, goals, notices)
        names = " and ".join(dict.fromkeys(f"`{goal.capability}`" for goal in goals))
        text = f"I do not know what to do with {quoted(doubts)}. Rephrase, or say yes to run {names} regardless."
        return asking(Question(text=text, kind="confirm", request=request, goals=goals))

    def complete(self, request: str, goals: list[Goal], notices: Iterable[str] = ()) -> Proposal:
        """The goals, or a question for the first parameter that one of them lacks."""
        for goal in goals:
            for name in missing_parameters(self._capabilities[goal.capability], goal.parameters):
                field = self._capabilities[goal.capability].Parameters.model_fields.get(name)
                about = f" ({field.description})" if field and field.description else ""
                text = f"`{goal.capability}` needs `{name}`{about}. What should it be?"
                return asking(Question(text=text, kind="parameter", subject=name, request=request, goals=goals))
        return Proposal(request, goals, notices=list(notices))

    def _with_parameters(self, goal: Goal) -> Goal:
        return goal.model_copy(update={"parameters": assigned_in(self._capabilities[goal.capability], goal.objective)})

    # Clauses

    def _join(self, reading: Reading, pieces: list[Clause]) -> list[Clause]:
        """Pieces put back together into one clause for each thing that is asked."""
        clauses: list[Clause] = []
        for piece in pieces:
            last = clauses[-1] if clauses else None
            if last and (not piece.goals or not last.goals or self._is_one_request(reading, last, piece)):
                last.end, last.goals = piece.end, last.goals or piece.goals
            else:
                clauses.append(Clause(piece.start, piece.end, piece.goals))
        return clauses

    def _is_one_request(self, reading: Reading, first: Clause, second: Clause) -> bool:
        """Whether two neighbours ask one capability for one thing, as in "the least and the most of it"."""
        if first.goals != second.goals:
            return False
        name = first.goals[0]
        if self._readers_of(name):
            return not (reading.within(first, reading.values) and reading.within(second, reading.values))
        if name in self._types.with_mentions:
            return bool(self._types.demands(name))
        one, other = reading.words(first), reading.words(second)
        known = self._catalog.index.vocabulary(name)
        return one[:1] != other[:1] and not (set(one) - known and set(other) - known)

    def _spans_for(self, reading: Reading, clause: Clause, clauses: list[Clause]) -> dict[str, list[str]]:
        """The clause's own values. A kind that it lacks is shared from the nearest clause before it, else after."""
        at = clauses.index(clause)
        spans: dict[str, list[str]] = {}
        for other in [*clauses[at::-1], *clauses[at + 1 :]]:
            spans = by_reader(reading.within(other, reading.values)) | spans
        return spans

    def _readers_of(self, name: str) -> list[str]:
        return [other for other in self._types.upstream([name])[1:] if other in self._types.readers]

    # Words that nothing takes

    def _unclaimed(self, reading: Reading, clause: Clause, goals: list[Goal], *, rereads: bool = True) -> list[str]:
        """The meaningful words of a clause that no planned capability takes. `rereads`: the goals see the clause."""
        planned = self._types.upstream(goal.capability for goal in goals)
        taken = [span for span in reading.values + reading.cues if span.capability in planned]
        carried = self._carried_over(goals)
        free = rereads and not any(name in self._types.with_mentions for name in planned)
        if rereads and not self._is_closed(goals):
            taken += reading.payload
        taken += [s for s in reading.payload if any(s.text.startswith(name) for g in goals for name in g.parameters)]
        described = set(meaningful(" ".join(f"{name} {self._capabilities[name].description}" for name in planned)))
        exampled = described.union(*map(self._catalog.index.vocabulary, planned))

        def is_known(word: str) -> bool:
            # An example's word may be a value that this request means, but that no reader found.
            may_be_a_value = carried and (self._is_closed(goals) or not word.islower())
            return (described if may_be_a_value else exampled).issuperset(meaningful(word))

        words = dict.fromkeys(_WORD.findall(without_filler_phrases(reading.without(clause, taken))))
        left = [word for word in words if not is_known(word)]
        if free and not carried:  # it reads its whole objective, but is not to be run against a "don't"
            return [word for word in left if self._negates(reading, clause, word)]
        return left if self._is_closed(goals) or not rereads else self._unrelated(left, planned)

    def _negates(self, reading: Reading, clause: Clause, word: str) -> bool:
        """Whether a negation comes before the words that name the goal, as in "do not open it"."""
        known = self._catalog.index.vocabulary(clause.goals[0])
        words = reading.words(clause)
        last_known = max((at for at, term in enumerate(words) if term in known), default=len(words))
        return bool(NEGATIONS.intersection(meaningful(word), words[:last_known]))

    def _unrelated(self, words: list[str], planned: list[str]) -> list[str]:
        """Those of `words` that are no synonym of any word that describes the planned capabilities."""
        embeddings = self._catalog.embeddings
        described = " ".join(f"{name} {self._capabilities[name].description}" for name in planned)
        known = [word for word in dict.fromkeys(re.findall(r"[^\W_]+", described)) if meaningful(word)][:64]
        if embeddings is None or not words or not known or len(words) > _LISTED:
            return words
        vectors = np.array(embeddings.embed_documents([*words, *known]))
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        nearness = (vectors[: len(words)] @ vectors[len(words) :].T).max(axis=1)
        alike = {word for word, near in zip(words, nearness, strict=True) if near >= _SYNONYM and word.islower()}
        return [word for word in words if word not in alike or NEGATIONS.intersection(meaningful(word))]

    def _is_closed(self, goals: list[Goal]) -> bool:
        """Whether a goal has said, through `mentions`, which words it reads."""
        return any(g.capability in self._types.with_mentions and g.capability not in self._types.readers for g in goals)

    def _carried_over(self, goals: list[Goal]) -> list[str]:
        """The producers, at the bottom of the goals' plans, whose results would come from an earlier turn."""
        return [
            name
            for goal in goals
            for name in self._types.upstream([goal.capability])[1:]
            if not self._types.demands(name) and name not in goal.spans
            if any(map(self._shelf.latest, self._capabilities[name].provides))
        ]

    def _could_mislead(self, goals: list[Goal], unclaimed: list[str]) -> bool:
        """Whether going on without some words risks an answer to another question."""
        negated = any(NEGATIONS.intersection(meaningful(word)) for word in unclaimed)
        return negated or self._is_closed(goals) or any(n in self._types.readers for n in self._carried_over(goals))

    def _passed_over(self, reading: Reading, clause: Clause, pieces: list[Clause]) -> list[str]:
        """A notice for each part of a clause that looks like a request of its own, for nothing that is here."""
        known = set().union(*map(self._catalog.index.vocabulary, self._types.upstream(clause.goals)))
        strays = [
            reading.text[piece.start : piece.end].strip()
            for piece in pieces
            if not piece.goals and clause.holds(Span(piece.start, piece.end, "", ""))
            if len(words := reading.words(piece)) > 1 and known.isdisjoint(words)
        ]
        return [f"No capability matched {quoted(strays)}; it was only passed to `{clause.goals[0]}`."] if strays else []

    # Requests that name no goal

    def _without_goal(self, reading: Reading, pieces: list[Clause], chosen: Sequence[str]) -> Proposal:
        request, whole = reading.text, Clause(0, len(reading.text))
        spans = by_reader(reading.values)
        maybe = list(dict.fromkeys(name for piece in pieces for name in piece.maybe))
        if chosen:
            return self.complete(request, [Goal(capability=chosen[0], objective=request, spans=spans)])
        if spans and not (maybe and reading.words(whole)) and (again := self._last_goals(spans)):
            acting = [g.capability for g in again if changes_things(self._capabilities[g.capability].description)]
            if acting and not is_bare_follow_up(reading.without(whole, reading.values)):
                text = f"Shall I run `{acting[0]}` again, for {quoted([span.text for span in reading.values])}?"
                return asking(Question(text=text, kind="confirm", request=request, goals=again))
            return self._checked(request, again, self._unclaimed(reading, whole, again, rereads=False), [])
        if spans and not maybe and not reading.words(whole):
            takers = [n for n in self._capabilities if self._types.demands(n) and spans.keys() & self._readers_of(n)]
            maybe = takers[:_LISTED]
        if not maybe:
            return Proposal(request, status="needs_input", text=self._declining(request))
        lines = [f"{number}. {self._line(name)}" for number, name in enumerate(maybe, start=1)]
        if len(maybe) == 1:
            text = f"I am not sure what you mean. Shall I run {self._line(maybe[0])}?"
        else:
            text = "\n".join(["I am not sure what you mean. Which of these is it?", *lines])
        return asking(Question(text=text, kind="goal", choices=maybe, request=request))

    def _last_goals(self, spans: dict[str, list[str]]) -> list[Goal]:
        """Those of the last goals that take the new values, with their objectives."""
        goals = []
        for goal in thread_head(self._shelf.store).goals:
            if goal.capability in spans:
                goals += [Goal(capability=goal.capability, objective=span) for span in spans[goal.capability]]
            elif goal.capability in self._capabilities and spans.keys() & self._readers_of(goal.capability):
                goals.append(goal.model_copy(update={"spans": spans}))
        return goals

    def _declining(self, request: str) -> str:
        if not self._capabilities:
            return "This project has no capabilities yet. Add one with `stepwell new capability NAME`."
        few = len(self._capabilities) <= _LISTED
        names = list(self._capabilities) if few else self._catalog.index.rank(request, _LISTED // 2)
        heading = "I can do these:" if few else "The nearest are these (`stepwell capabilities` lists all):"
        return "\n".join([f"No capability here covers that. {heading}", *(f"- {self._line(n)}" for n in names)])

    def _line(self, name: str) -> str:
        return f"`{name}`: {self._capabilities[name].description.strip().splitlines()[0].rstrip('.')}"
