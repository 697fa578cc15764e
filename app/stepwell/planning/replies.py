"""Going on from a question that the last turn asked, if the new request is its reply."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import cast

from stepwell.context.records import Question, TurnRecord
from stepwell.planning.compiler import Compiler
from stepwell.planning.embedded import EmbeddedPlanner
from stepwell.planning.parameters import missing_parameters, problem_with, read_parameters
from stepwell.planning.proposal import Proposal, asking
from stepwell.planning.wording import NEGATIONS, is_cancel, is_no, is_yes, meaningful, quoted
from stepwell.registry import Registry
from stepwell.state import PlannedStep

_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth")


def pick(reply: str, choices: Sequence[str]) -> str | None:
    """The choice that a reply names: by its text, its number, or words that only it has."""
    said = reply.strip().strip(".!`").casefold()
    if exact := [choice for choice in choices if choice.casefold() == said]:
        return exact[0]
    words = set(meaningful(reply)) - {"one"} or set(meaningful(reply))  # "the south one"
    if not any(choice.strip().isdigit() for choice in choices):  # or "2" could be a value as well as a place
        for number, choice in enumerate(choices, start=1):
            if said == str(number) or words == set(_ORDINALS[number - 1 : number]) != set():
                return choice
    if len(choices) == 1 and is_yes(reply):
        return choices[0]
    holding = [choice for choice in choices if words and not words & NEGATIONS and words <= set(meaningful(choice))]
    whole = [choice for choice in holding if words == set(meaningful(choice))]
    return next((found[0] for found in (whole, holding) if len(found) == 1), None)


def take_reply(
    reply: str, last: TurnRecord, registry: Registry, planner: EmbeddedPlanner, compiler: Callable[[], Compiler]
) -> Proposal | None:
    """What to do with a reply; None if it is a new request."""
    question = last.question
    if question is None or question.kind == "open":
        return None
    choice = pick(reply, question.choices)
    refuses = is_no(reply) and (question.kind == "confirm" or (bool(question.choices) and choice is None))
    if refuses or (is_cancel(reply) and choice is None):
        return Proposal(reply, status="cancelled", text="All right. Nothing more was run.")
    if any(goal.capability not in registry.capabilities for goal in question.goals):
        return None
    if question.kind == "goal":
        return planner.propose(question.request, [choice]) if choice in registry.capabilities else None
    if question.kind == "confirm":
        return planner.complete(question.request, question.goals) if is_yes(reply) else None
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


def steps_left(last: TurnRecord, again: Collection[str] = ()) -> list[PlannedStep]:
    """The steps that a turn left waiting for a reply, and those with the keys `again`."""
    keys = {*again, *(result.context_key for result in last.results if result.status == "waiting")}
    steps = [dict(step) for step in last.steps if step["context_key"] in keys]
    for step in steps:
        if after := [key for key in step.pop("after", ()) if key in keys]:
            step["after"] = after
    return cast(list[PlannedStep], steps)


def _is_new_request(reply: str, question: Question, last: TurnRecord, planner: EmbeddedPlanner) -> bool:
    """A reply often repeats the subject of its question, so it takes another goal, or the request anew."""
    if len(reply.split()) < (2 if question.choices else 3):
        return False
    askers = {goal.capability for goal in question.goals}
    askers.update(step["capability"] for step in last.steps if step["context_key"] == question.subject)
    goals = set(planner.sure_goals(reply))
    restated = meaningful(reply)[:1] == meaningful(question.request)[:1]
    return bool(goals - askers) or (bool(goals) and (restated or planner.stands_alone(reply)))


def _with_parameter(reply: str, question: Question, registry: Registry, planner: EmbeddedPlanner) -> Proposal:
    goals = [goal.model_copy(deep=True) for goal in question.goals]
    for goal in goals:
        capability = registry.capabilities[goal.capability]
        if question.subject in missing_parameters(capability, goal.parameters):
            goal.parameters |= read_parameters(capability, {question.subject: reply.strip()})
            if problem := problem_with(capability, goal.parameters, question.subject):
                again = f"{quoted([reply])} will not do for `{question.subject}`: {problem}. What should it be?"
                return asking(question.model_copy(update={"text": again}))
            break
    return planner.complete(question.request, goals)
