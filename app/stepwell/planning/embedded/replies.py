"""Going on from a question that the last turn asked, if the new request is its reply."""

import re
from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any, cast

from stepwell.capability.registry import Registry
from stepwell.context.records import Question, TurnRecord
from stepwell.context.state import PlannedStep
from stepwell.language.tokens import QUOTED
from stepwell.planning.compiler import Compiler
from stepwell.planning.compiler.parameters import missing_parameters, parameter_types, problem_with, read_parameters
from stepwell.planning.embedded.choices import named, places_in
from stepwell.planning.embedded.follow_ups import FollowUps
from stepwell.planning.embedded.planner import EmbeddedPlanner
from stepwell.planning.embedded.wording import (
    asks_to_see,
    blanked,
    changes_world,
    gives_no_value,
    is_cancel,
    is_negation,
    is_no,
    is_order,
    is_question,
    is_yes,
    meaningful,
    quoted,
)
from stepwell.planning.proposal import Proposal, asking

_ALL = re.compile(r"\W*(?:for )?(?:both|all|each)(?: one| of them)?(?:,? please)?\W*", re.IGNORECASE)
_CLAUSES = re.compile(r",? but |, ", re.IGNORECASE)
_Readings = dict[str, dict[str, Any]]


def take_reply(
    reply: str, last: TurnRecord, registry: Registry, planner: EmbeddedPlanner, compiler: Callable[[], Compiler]
) -> Proposal | None:
    """What to do with a reply; None if it is a new request."""
    question = last.question
    if question is None or any(goal.capability not in registry.capabilities for goal in question.goals):
        return None
    fitting = _named(reply, question, registry)
    choice = fitting[0] if len(fitting) == 1 else None
    refuses = is_no(reply) and (question.kind == "confirm" or (bool(question.choices) and choice is None))
    if (question.kind != "open" or question.choices) and (refuses or (is_cancel(reply) and choice is None)):
        return Proposal(reply, status="cancelled", text="All right. Nothing more was run.")
    if question.kind == "open" or choice in question.requests:
        return None if choice or not question.requests else _again(reply, question)
    if question.kind == "goal":
        chosen = [goal.capability for at, goal in enumerate(question.goals) if question.choices[at] == choice]
        return planner.propose(question.request, chosen) if chosen else _again(reply, question)
    if question.kind == "confirm":
        return planner.questions.complete(question.request, question.goals) if is_yes(reply) else None
    if question.kind == "parse":
        return _after_parse(reply, fitting, question, planner) or _again(reply, question)
    if question.kind == "parameter" and asks_to_see(reply):
        return None
    if choice is None and _is_new_request(reply, question, last, planner):
        return None
    if question.kind == "parameter":
        return _with_parameter(reply, question, registry, planner)
    steps = steps_left(last)
    waiting = {step["context_key"] for step in steps}
    compiled = compiler().from_written(steps, question.request)
    goal_keys = [key for key in question.goal_keys if key in waiting] or compiled.goal_keys
    replies = {**question.replies, question.subject: [*question.replies.get(question.subject, ()), choice or reply]}
    return Proposal(question.request, compiled=replace(compiled, goal_keys=goal_keys), replies=replies)


def _named(reply: str, question: Question, registry: Registry) -> list[str]:
    only_looks = question.kind == "parse" and not changes_world(registry.capabilities[question.subject])
    return named(reply, question, yes_is_first=only_looks or len(question.choices) == 1)


def _again(reply: str, question: Question) -> Proposal | None:
    """Numbers alone are never a new request, so the question stays open."""
    if not (question.listing and places_in(reply)):
        return None
    same = asking(question)
    return replace(same, text=f"Give one number of this list, or ask something else. {same.text}")


def steps_left(last: TurnRecord, again: Collection[str] = ()) -> list[PlannedStep]:
    """The steps that a turn left waiting for a reply, and those with the keys `again`."""
    keys = {*again, *(result.context_key for result in last.results if result.status == "waiting")}
    steps = [dict(step) for step in last.steps if step["context_key"] in keys]
    for step in steps:
        for name in ("after", "not_before"):
            if still_open := [key for key in step.pop(name, ()) if key in keys]:
                step[name] = still_open
    return cast(list[PlannedStep], steps)


def _is_new_request(reply: str, question: Question, last: TurnRecord, planner: EmbeddedPlanner) -> bool:
    """A reply often repeats the subject of its question, so it takes another goal, or the form of a request."""
    if QUOTED.fullmatch(reply.strip()):
        return False
    askers = {goal.capability for goal in question.goals}
    askers.update(step["capability"] for step in last.steps if step["context_key"] == question.subject)
    if len(reply.split()) < 2:
        return planner.catalog.owner_of_example(reply) not in (None, *askers)
    goals = set(planner.sure_goals(reply))
    others = goals - askers
    if len(reply.split()) == 2:  # "pump 1" is near `list_pumps`, but only "list pumps" asks for it
        words = set(meaningful(reply))
        others = {name for name in others if question.choices or words <= planner.catalog.vocabulary(name)}
        return bool(others) and (bool(question.choices) or len(words) == 2 or is_order(reply))
    restated = meaningful(reply)[:1] == meaningful(question.request)[:1]
    if others or (goals and (restated or planner.stands_alone(reply))):
        return True
    is_unrelated = set(meaningful(reply)).isdisjoint(meaningful(" ".join([question.text, *question.choices])))
    return is_unrelated and (is_question(reply) or is_order(reply))


def _after_parse(reply: str, fitting: list[str], question: Question, planner: EmbeddedPlanner) -> Proposal | None:
    """One reading that is left runs, and several are offered. `fitting` are the choices that the reply names."""
    (goal,), name = question.goals, question.subject
    offered = dict(zip(question.choices, question.options, strict=False))
    capability = planner.catalog.registry.capabilities[name]
    left = {choice: offered[choice] for choice in fitting if choice in offered}
    if not (left or getattr(capability, "reads_every_word", False)):
        return _read_again(reply, question, planner)
    if (not left and _ALL.fullmatch(reply)) or (len(fitting) > 1 and places_in(reply)):
        left = {} if changes_world(capability) else _all_of(left or offered)
    elif not left:
        left = {} if changes_world(capability) else _with_a_change(reply, offered, question, planner)
        left = left or planner.parsers.edited(name, reply, offered)
    if len(left) == 1:
        (chosen,) = left.values()
        return planner.questions.complete(question.request, [goal.model_copy(update={"parameters": chosen})])
    fewer = {"text": "Which of these?", "choices": list(left), "options": list(left.values()), "requests": []}
    return asking(question.model_copy(update=fewer)) if left and left.keys() != offered.keys() else None


def _with_a_change(reply: str, offered: _Readings, question: Question, planner: EmbeddedPlanner) -> _Readings:
    """ "1, but in May", "not June, May". The first clause picks, and the rest narrows or changes what is left."""
    registry, (first, *rest) = planner.catalog.registry, _CLAUSES.split(reply, maxsplit=1)
    left = {words: offered[words] for words in _named(first, question, registry) if words in offered}
    if not (left or "but" in reply.split()):
        return {}
    change = "".join(rest) if left else reply
    if left and (fitting := _named(change, question, registry)):
        return {words: one for words, one in left.items() if words in fitting}
    return planner.parsers.edited(question.subject, change, left or offered, may_change_all=True)


def _all_of(offered: _Readings) -> _Readings:
    """One reading for them all, if they differ in just one list."""
    own = list(offered.values())
    names = {name for one in own for name in one}
    match [name for name in names if any(one.get(name) != own[0].get(name) for one in own)]:
        case [name] if all(isinstance(one.get(name), list) and len(one[name]) == 1 for one in own):
            return {"": own[0] | {name: [one[name][0] for one in own]}}
    return {}


def _read_again(reply: str, question: Question, planner: EmbeddedPlanner) -> Proposal | None:
    """The reply is read together with the request, if it is no request itself."""
    name = question.subject
    if name not in planner.parsers.names or set(planner.sure_goals(reply)) - {name}:
        return None
    if len(question.choices) == 1 or FollowUps.opens_as_one(reply) or (reply.endswith("?") and question.choices):
        return None
    own_words = set(meaningful(reply)) & planner.catalog.vocabulary(name) - set(meaningful(question.text))
    if isinstance(planner.parsers.parsed(name, reply, alone=True), dict) and (own_words or len(meaningful(reply)) > 2):
        return None
    whole = f"{question.request.rstrip(' .?!')} {reply}"
    found = planner.parsers.understand(name, whole)
    if found is None or (found.instead and found.instead.text == question.text + question.listing):
        return None
    return found.instead or planner.questions.complete(whole, found.goals, found.notices)


def _with_parameter(reply: str, question: Question, registry: Registry, planner: EmbeddedPlanner) -> Proposal | None:
    name, goals = question.subject, [goal.model_copy(deep=True) for goal in question.goals]
    lacking = [
        g for g in goals if name in missing_parameters(registry.capabilities[g.capability], {*g.parameters, *g.bind})
    ]
    # Goals that are tied together by a condition are about one thing. Any others are asked about one by one.
    for goal in lacking if any(goal.when for goal in goals) else lacking[:1]:
        capability = registry.capabilities[goal.capability]
        wanted = parameter_types(capability)[name]
        if wanted.kind != "boolean" and not wanted.choices and gives_no_value(reply):
            return Proposal(reply, status="cancelled", text=f"Nothing was run, since `{name}` got no value.")
        goal.parameters |= _values_in_reply(reply.strip(), name, goal.capability, planner)
        if problem := problem_with(capability, goal.parameters, name):
            if len(reply.split()) > 2 and not re.search(r"\d", reply):
                return None
            again = f"{quoted([reply])} will not do for `{name}`: {problem}. What should it be?"
            return asking(question.model_copy(update={"text": again}))
    return planner.questions.complete(question.request, goals, unplaced=_still_unplaced(question, reply))


def _values_in_reply(reply: str, name: str, capability: str, planner: EmbeddedPlanner) -> dict[str, Any]:
    """The reply is the value, unless all of it reads as one: "pump 3", "3 May 2025", "high priority"."""
    found = planner.objectives.arguments(capability, reply)
    if name in found.values and not (found.several or found.guessed or meaningful(blanked(reply, found.claimed))):
        return found.values
    return read_parameters(planner.catalog.registry.capabilities[capability], [(name, reply)])


def _still_unplaced(question: Question, reply: str) -> list[str]:
    """The reply accounts for the words that it repeats or, if there are none, for a number and its unit."""
    words = [word for word in question.unplaced if word.casefold() not in reply.casefold()]
    if len(words) == len(question.unplaced):
        quantity = re.compile(r"\d\S*(?: \S+)?")
        numbers = " ".join(quantity.findall(question.request))
        words = [word for word in words if word not in numbers or is_negation(word)]
    return words
