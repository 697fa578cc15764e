"""One way to cut a request into parts, and what the thread adds. Every part must be taken, or it is no reading."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

from stepwell.errors import CapabilityError
from stepwell.language.times.phrases import Phrase
from stepwell.timeseries.naming.lookup import MOST_CHOICES, Lookup
from stepwell.timeseries.naming.tagging import Tagged
from stepwell.timeseries.query.earlier import Earlier
from stepwell.timeseries.query.formulas import Node, parts_of
from stepwell.timeseries.query.model import Query
from stepwell.timeseries.query.selection import is_condition
from stepwell.timeseries.query.sets import spread

CUT_OFF = "This cannot go on from the last request, which got no answer."
INSTANTS = (["first_time"], ["last_time"])
HEADS = "Measures count often duration share_of longest Calculated degree judged much on_average"
"""The parts that ask for a figure."""
COUNTING = "count often duration share share_of longest episodes time periods listed Lasting"
"""Those that ask about a condition."""


class Misfit(Exception):
    """These parts make no query."""


def need(fits: object) -> None:
    if not fits:
        raise Misfit


class Hole(Exception):
    """The words leave something open. The request is read once for each way to fill it."""

    def __init__(self, question: str, options: Sequence[Any]) -> None:
        self.question, self.options = question, options[:MOST_CHOICES]


class Role(NamedTuple):
    role: str
    value: Any
    start: int
    end: int
    lead: tuple[str, ...] = ()
    """The small words that lead to it, such as "by the"."""

    @property
    def opens(self) -> int:
        return self.start - len(self.lead)

    def follows(self, words: str) -> bool:
        return not set(self.lead).isdisjoint(words.split())


class LastQuery(NamedTuple):
    subjects: Sequence[Node] = ()
    conditions: Sequence[Node] = ()
    calendar: Sequence[Node] = ()


@dataclass
class Said(Lookup):
    """`roles` are names with spaces between them. One may have a value, as in `longest:max`."""

    parts: list[Role]
    tagged: Tagged
    earlier: Earlier
    filled: Mapping[str, Any] = field(default_factory=dict)
    """For the question of each hole, the option that this reading takes."""
    doubts: list[str] = field(default_factory=list)
    """Reasons to have the reading confirmed."""
    goes_on: str = ""
    """`any`, `only` or `too`, if the words say that it goes on from the last request."""
    points_back: str = ""
    """`any` or `many`, if a word such as "it" or "those" stands for what was found."""
    opening: tuple[str, ...] = ()
    """The small words before its first part, such as "and what was the"."""
    beside: Sequence[Phrase] = ()
    """In a comparison, the other side's times."""

    def all(self, roles: str) -> list[Role]:
        own = roles.split()
        return [one for one in self.parts if one.role in own or (type(one.value) is str and ":".join(one[:2]) in own)]

    def has(self, roles: str) -> bool:
        return bool(self.all(roles))

    def is_only(self, roles: str) -> bool:
        return self.parts == self.all(roles)

    def take_parts(self, roles: str) -> list[Role]:
        self.drop(*(found := self.all(roles)))
        return found

    def take(self, roles: str, when: object = True) -> list[Any]:
        return list(dict.fromkeys(one.value for one in self.take_parts(roles))) if when else []

    def one(self, roles: str) -> Any:
        """None if it is not said. Two that differ make no reading."""
        need(len(found := self.take(roles)) < 2)
        return found[0] if found else None

    def peek(self, roles: str) -> Any:
        return next((one.value for one in self.all(roles)), None)

    def add(self, role: str, value: Any = "any") -> None:
        self.parts.append(Role(role, value, len(self.tagged.pieces), len(self.tagged.pieces)))

    def put(self, part: Role, role: str, value: Any) -> None:
        """In the place of `part`."""
        self.parts = [one._replace(role=role, value=value) if one == part else one for one in self.parts]

    def drop(self, *parts: Role) -> None:
        self.parts = [one for one in self.parts if one not in parts]

    def words(self, part: Role) -> str:
        return self.tagged.words(part.start, part.end).casefold()

    def is_led_by(self, words: str, roles: str) -> bool:
        return any(one.follows(words) for one in self.all(roles))

    def is_before(self, part: Role, roles: str) -> bool:
        return any(one.start == part.end for one in self.all(roles))

    def choose(self, question: str, options: Sequence[Any]) -> Any:
        if len(options) != 1 and question not in self.filled:
            raise Hole(question, options)
        return options[0] if len(options) == 1 else self.filled[question]

    def doubt(self, reason: str, *, when: object = True) -> None:
        self.doubts += [reason] if when and reason not in self.doubts else []

    @property
    def before(self) -> Query:
        return self.earlier.query or Query()

    @property
    def asks_anew(self) -> bool:
        """ "What was the flow?" is a question of its own, and "and the flow?" changes the last one."""
        return not self.goes_on and any(one.word in ("was", "is", "were") for one in self.tagged.pieces)

    @property
    def has_rows(self) -> bool:
        """Whether the last answer had groups or episodes, of which "which" can pick one."""
        return bool(self.before.per or self.last.conditions)

    def go_on_from(self, query: Query | None) -> None:
        """In place of the last query."""
        self.earlier = replace(self.earlier, query=query)
        vars(self).pop("last", None)

    @cached_property
    def last(self) -> LastQuery:
        """The last query's formulas, taken apart so that a follow-up can change one."""
        scope, query = self.scope, self.before
        try:
            formulas = [self.names.in_formula(scope.read(text)) for text in query.of]
            tests = [node for node in formulas if is_condition(scope.expanded(spread(node, scope)[0]))]
            tests += parts_of(self.names.in_formula(scope.read(query.where))) if query.where else ()
        except CapabilityError:  # it was about other data
            return LastQuery()
        calendar = [node for node in tests if not self.channels_in([node])]
        subjects = [one for one in formulas if one not in tests]
        return LastQuery(subjects, [one for one in tests if one not in calendar], calendar)
