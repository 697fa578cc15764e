"""Keeps a follow-up from leaning on an older turn, when the user means one that got no answer."""

from collections.abc import Iterator, Sequence
from itertools import takewhile

from stepwell.context.context_manager import latest_refs
from stepwell.context.records import Goal, TurnRecord, recent_turns
from stepwell.context.store import Store
from stepwell.planning.catalog import Catalog
from stepwell.planning.embedded.follow_ups import FollowUps
from stepwell.planning.embedded.wording import changes_world, refers_back
from stepwell.planning.hooks import Hooks

LEFT_OUT = "left out"
"""The subject of the question that such words lead to."""
_LOOKED_BACK = 4


def lost_words(request: str, goals: Sequence[Goal], store: Store, catalog: Catalog, hooks: Hooks) -> list[str]:
    """What the unanswered requests said that these goals would run without."""
    types = catalog.registry.types
    if all(goal.capability in types.reading_every_word and not types.demands(goal.capability) for goal in goals):
        return []
    own = any(goal.objective in request for goal in goals)
    stands_alone = own and not refers_back(request) and not FollowUps.opens_as_one(request)
    readers = {name for name in types.upstream(goal.capability for goal in goals) if name in types.readers}
    given = {name for goal in goals for name in goal.spans}
    acts = any(changes_world(catalog.registry.capabilities[goal.capability]) for goal in goals)
    narrows = any(goal.words for goal in goals) and FollowUps.goes_on(request) and "instead" not in request
    last = next(_unanswered(store), None) if narrows or (acts and refers_back(request)) else None
    if last and not last.steps and not (last.question and last.question.subject == LEFT_OUT):
        return [last.request]  # "them" or "the open ones" may be what that request would have listed
    lost: list[str] = []
    records = list(_unanswered(store)) if readers else []
    if stands_alone:
        # It is held up only once, and only where it would take an older value in the place of the one that was named.
        provided = {name: catalog.registry.capabilities[name].provides for name in readers}
        readers = {name for name, kinds in provided.items() if any(latest_refs(store, kind) for kind in kinds)}
        records = [record for record in records[:1] if not (record.question and record.question.subject == LEFT_OUT)]
    for record in records if readers - given or not stands_alone else ():
        text = record.question.request if record.question and record.question.request else record.request
        values = hooks.reader_spans(text)
        leans = not given and not stands_alone if own else not record.steps
        if leans and (values or hooks.goal_spans(text)):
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
