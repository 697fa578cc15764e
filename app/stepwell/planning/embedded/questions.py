"""What the embedded planner asks when a value is missing, a word is left over, or no capability is plainly meant."""

from collections.abc import Iterable, Sequence

from stepwell.context.records import Goal, Question
from stepwell.context.store import PASSAGES
from stepwell.language.words import spell_out
from stepwell.planning.catalog import Catalog
from stepwell.planning.compiler.parameters import as_assignments, missing_parameters, parameter_types
from stepwell.planning.embedded.lexicon import ProjectWords
from stepwell.planning.embedded.wording import (
    has_its_verb,
    is_denial,
    is_question,
    quoted,
    topic_of_how_to,
)
from stepwell.planning.proposal import Proposal, asking

_LISTED = 8


class Questions:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._capabilities = catalog.registry.capabilities
        self._types = catalog.registry.types

    def complete(
        self, request: str, goals: list[Goal], notices: Iterable[str] = (), unplaced: Sequence[str] = ()
    ) -> Proposal:
        """The goals; or a question about the first parameter that they lack, or about words that found no place."""
        for goal in goals:
            capability = self._capabilities[goal.capability]
            for name in missing_parameters(capability, {*goal.parameters, *goal.bind}):
                wanted = parameter_types(capability)[name]
                about = f" ({wanted.description})" if wanted.description else ""
                choices = f" It can be {', '.join(map(str, wanted.choices[:20]))}." if wanted.choices else ""
                text = f"`{goal.capability}` needs `{name}`{about}. What should it be?{choices}"
                known = {"request": request, "goals": goals, "unplaced": list(unplaced)}
                return asking(Question(text=text, kind="parameter", subject=name, **known))
        if any(is_denial(word.casefold()) for word in unplaced) and any(goal.words for goal in goals):
            # To go on regardless would be to do what the request rules out.
            return asking(Question(text=f"{_not_understood(unplaced)} Say which you do want.", request=request))
        if unplaced and all(goal.capability in self._types.reading_every_word for goal in goals):
            return self.which(request, [])  # their own `parse` has declined the text
        if unplaced:
            return asking(Question(text=self._doubt(goals, unplaced), kind="confirm", request=request, goals=goals))
        return Proposal(request, goals, notices=list(notices))

    def _doubt(self, goals: list[Goal], unplaced: Sequence[str]) -> str:
        calls = (
            f"`{goal.capability}`"
            + (f" with {as_assignments(goal.parameters)}" if goal.parameters else "")
            + (" on every row" if goal.for_each else "")
            for goal in goals
        )
        planned = [self._capabilities[name] for name in self._types.upstream(goal.capability for goal in goals)]
        given = {name for goal in goals for name in (*goal.parameters, *goal.bind)}
        unset = {name: kind for one in planned for name, kind in parameter_types(one).items() if name not in given}
        offers = [f"{name}={'|'.join(map(str, kind.choices[:_LISTED])) or '…'}" for name, kind in unset.items()]
        hint = f" It also takes {', '.join(offers[:_LISTED])}." if offers else ""
        names = " and ".join(dict.fromkeys(calls))
        return f"{_not_understood(unplaced)} Rephrase, or say yes to run {names} regardless.{hint}"

    def which(self, text: str, maybe: list[str]) -> Proposal:
        """Offers the capabilities that a text may mean, or declines it if there are none."""
        if not self._types.listed:
            empty = "This project has no capabilities yet. Add one with `stepwell new capability NAME`."
            return Proposal(text, status="needs_input", text=empty)
        if not (maybe := [name for name in maybe if self._may_offer(name, text)][:_LISTED]):
            return Proposal(text, status="needs_input", text="I cannot do that here, but you could ask:", suggests=True)
        doubt = "I am not sure what you mean. " + ("Is it this?" if len(maybe) == 1 else "Which of these is it?")
        goals, said = [Goal(capability=name, objective=text) for name in maybe], list(map(self._catalog.purpose, maybe))
        choices = [one + f" ({spell_out(name)})" * (said.count(one) > 1) for name, one in zip(maybe, said, strict=True)]
        return asking(Question(text=doubt, kind="goal", choices=choices, goals=goals, request=text))

    def _may_offer(self, name: str, text: str) -> bool:
        """What changes the world is offered only to someone who has used its verb, and not in a question."""
        if name in self._types.reading_every_word and PASSAGES not in self._capabilities[name].provides:
            return False  # its own `parse` has declined the text, but any words can be searched for
        is_asked_for = has_its_verb(text, self._capabilities[name]) and not (is_question(text) or topic_of_how_to(text))
        return is_asked_for or not self._catalog.derived(ProjectWords).acts(name)


def _not_understood(words: Sequence[str]) -> str:
    return f"I do not know what to do with {quoted(list(words))}."
