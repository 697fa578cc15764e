"""Keeps a follow-up from leaning on an older turn, when the user means one that got no answer."""

from collections.abc import Iterator, Sequence
from itertools import takewhile

from stepwell.context.records import Goal, TurnRecord, recent_turns
from stepwell.context.store import Store
from stepwell.planning.catalog import Mentions
from stepwell.registry import Registry

_LOOKED_BACK = 4


def lost_words(goals: Sequence[Goal], store: Store, registry: Registry, mentions: Mentions, *, own: bool) -> list[str]:
    """What the unanswered requests said that these goals would run without. `own`: the request named its goals."""
    types = registry.types
    readers = {name for name in types.upstream(goal.capability for goal in goals) if name in types.readers}
    given = {name for goal in goals for name in goal.spans}
    lost: list[str] = []
    for record in _unanswered(store) if readers else ():
        text = record.question.request if record.question and record.question.request else record.request
        values = mentions.of_readers(text)
        leans = not given if own else not record.steps
        if leans and (values or mentions.of_goals(text)):
            return [text]
        missing = readers - given - _served(record)
        lost += [span.text for span in values if span.capability in missing]
    return list(dict.fromkeys(lost))


def _unanswered(store: Store) -> Iterator[TurnRecord]:
    newest_first = reversed(recent_turns(store, _LOOKED_BACK))
    return takewhile(lambda record: record.status == "needs_input" and not record.agent, newest_first)


def _served(record: TurnRecord) -> set[str]:
    """The capabilities that did all that the turn asked of them."""
    left = {result.capability for result in record.results if result.status != "done"}
    return {result.capability for result in record.results} - left
