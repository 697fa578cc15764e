"""Requests to capabilities that have no `parse`. benchmarks/schema_requests.py scores many more."""

import asyncio
import random
from datetime import date
from typing import Literal

import pytest

from stepwell import Assistant, Registry
from stepwell.cli.display import explained
from stepwell.context.events import PlanEvent


def list_tickets(priority: Literal["low", "medium", "high"] | None = None, assignee: str | None = None) -> list[str]:
    "List the tickets"
    return []


def create_ticket(title: str) -> None:
    "Create a ticket"


def close_ticket(ticket_id: int) -> None:
    "Close a ticket"


def list_hosts(owner: str | None = None, service: str | None = None) -> list[str]:
    "List the hosts"
    return []


def ping_host(host: str) -> None:
    "Ping a host"


def restart_service(service: str) -> None:
    "Restart a service"


def find_runbook(query: str) -> None:
    "Find a runbook"


@pytest.fixture(scope="module", params=[None, "none"], ids=["with embeddings", "BM25 alone"])
def ask(request):
    registry = Registry([close_ticket, create_ticket, restart_service, find_runbook])
    registry.register(list_tickets, examples=["tickets assigned to bob"])
    registry.register(list_hosts, examples=["hosts carrying nginx"])
    registry.register(ping_host, examples=["ping web-01"])
    opening = Assistant.open(registry, db=":memory:", model="none", embeddings=request.param)
    with asyncio.Runner() as runner:
        assistant = runner.run(opening.__aenter__())
        yield lambda text, thread=None: runner.run(assistant.ask(text, thread))
        runner.run(opening.__aexit__(None, None, None))


def calls(turn):
    return [(step["capability"], *step["parameters"].values()) for step in turn.plan["steps"]]


@pytest.mark.parametrize(
    ("text", "made"),
    [
        ("tickets assigned to bob", [("list_tickets", "bob")]),
        ("show sam's tickets", [("list_tickets", "sam")]),
        ("hosts owned by alice", [("list_hosts", "alice")]),
        ("please restart redis", [("restart_service", "redis")]),
        ("Ping web-01 and db-01", [("ping_host", "web-01"), ("ping_host", "db-01")]),
        ("resolve tickets 101 and 105", [("close_ticket", 101), ("close_ticket", 105)]),
        ("restart redis and ping db-01", [("restart_service", "redis"), ("ping_host", "db-01")]),
        ("tickets that aren't high priority", [("list_tickets", "low"), ("list_tickets", "medium")]),
        ("would you mind closing ticket 101?", [("close_ticket", 101)]),
        ("ping db-01, users are complaining", [("ping_host", "db-01")]),
        ("How do I restart postgres?", [("find_runbook", "restart postgres")]),
        ("open a ticket about high load on db-01", [("create_ticket", "high load on db-01")]),
    ],
)
def test_what_is_plain_runs(ask, text, made):
    assert calls(ask(text)) == made


@pytest.mark.parametrize(
    "text",
    [
        "my tickets",
        "their tickets",
        "tickets for will",
        "tickets not assigned to bob",
        "open tickets about the printer",
        "I closed ticket 101",
        "should I restart redis?",
        "restart redis tomorrow",
        "restart web-01",
        "list the tickets, they are urgent",
        "close ticket 101, it is fixed",
        "ping db-01, it is the wrong one",
    ],
)
def test_what_is_not_plain_runs_nothing(ask, text):
    turn = ask(text)
    assert (turn.status, calls(turn)) == ("needs_input", [])


def test_a_word_with_a_meaning_is_never_passed_over(ask):
    chance = random.Random(0)
    requests = ["high priority tickets for bob", "hosts owned by alice", "close ticket 101", "ping web-01 and db-01"]
    for _ in range(25):
        words = chance.choice(requests).split()
        plain = calls(ask(" ".join(words)))
        extra = chance.choice(["not", "oldest", "yesterday", "7", "Leeds", "except", "unpaid", "twice"])
        words.insert(chance.randrange(len(words) + 1), extra)
        assert plain and calls(ask(" ".join(words))) != plain, words


def test_an_examples_value_is_read_or_asked_about_but_never_dropped(ask):
    assert calls(ask("hosts carrying nginx")) in ([("list_hosts", "nginx")], [])


def test_a_follow_up_to_a_request_that_got_no_answer_does_not_run_without_it(ask):
    ask("tickets from the Leeds office", "lost")
    turn = ask("just the high priority ones", "lost")
    assert calls(turn) == [] and "Leeds" in turn.answer


def test_a_follow_up_changes_each_of_the_last_calls(ask):
    ask("tickets assigned to bob or alice", "both")
    assert calls(ask("only the high ones", "both")) == [
        ("list_tickets", "bob", "high"),
        ("list_tickets", "alice", "high"),
    ]


def test_it_says_what_the_project_can_do(ask):
    turn = ask("What can you do?")
    assert turn.status == "answered" and "- Ping a host: “ping web-01”" in turn.answer


def test_thanks_run_nothing(ask):
    assert ask("great, thanks a lot").answer == "You are welcome."
    assert ask("ok, got it").answer == "What would you like to know next?"


@pytest.mark.parametrize("text", ["the redis service", "is the service restarted?"])
def test_an_action_is_not_offered_without_an_order(ask, text):
    assert "Restart a service" not in ask(text).answer


async def test_a_day_a_time_of_day_and_a_length_each_find_their_parameter():
    def book_room(day: date, start_hour: int = 9, hours: int = 1) -> None:
        "Book the room"

    async with Assistant.open(Registry([book_room]), db=":memory:") as assistant:
        booked = await assistant.ask("book the room on 3 May 2027 at 2pm for 3h")
        odd = await assistant.ask("book the room on 3 May 2027 at 2:30pm for 3 min")
    assert (calls(booked), calls(odd)) == ([("book_room", "2027-05-03", 14, 3)], [])


@pytest.mark.parametrize(
    ("text", "made"),
    [
        ("trips in February 2024", [("list_trips", "2024-02-01", "2024-02-29")]),
        ("trips from 1 to 15 May 2024", [("list_trips", "2024-05-01", "2024-05-15")]),
        ("trips not in May 2024", []),
        ("vehicles added in May 2024", []),
        ("vehicles added this year", [("list_vehicles", f"{date.today().year}-01-01")]),
        ("trucks that are available", [("list_vehicles", "truck", True)]),
        ("lorries that are available", []),
    ],
)
async def test_a_range_of_days_or_a_kind_of_thing_is_read_whole_or_asked_about(text, made):
    def list_trips(start: date | None = None, end: date | None = None) -> list[str]:
        "List the trips"
        return []

    def list_vehicles(
        kind: Literal["van", "truck"] | None = None, available: bool | None = None, added_since: date | None = None
    ) -> list[str]:
        "List the vehicles"
        return []

    async with Assistant.open(Registry([list_trips, list_vehicles]), db=":memory:") as assistant:
        assert calls(await assistant.ask(text)) == made


async def test_a_name_in_a_remark_is_not_a_second_thing_to_act_on():
    def delete_vehicle(plate: str) -> None:
        "Delete a vehicle"

    async with Assistant.open(Registry([delete_vehicle]), db=":memory:") as assistant:
        assert calls(await assistant.ask("delete KX-202, it is Tom's")) == []


async def test_the_plan_says_which_words_gave_which_parameter_and_which_were_left():
    async with Assistant.open(Registry([list_tickets]), db=":memory:") as assistant:
        await assistant.ask("list bob's urgent tickets", "t")
        (plan,) = [event async for event in assistant.stream("yes", "t") if isinstance(event, PlanEvent)]
    assert explained(plan.goals) == ["read: list_tickets: “bob's” gave assignee=bob; nothing took “urgent”"]
