"""Ordinary talk, with no model."""

import pytest

from stepwell import Assistant, Registry, Result
from support.lab import words


async def talk(lab, *requests):
    async with lab.open(embeddings="none") as assistant:
        return [await assistant.ask(request, "t") for request in requests]


@pytest.fixture
def shop(lab):
    lab.add("read_day", provides="DAY", description="Read a day", mentions=words("Monday", "Friday"))
    lab.add("count_sales", ["DAY"], "SALES", description="Count the sales", examples=["count the sales on Monday"])
    lab.add("close_shop", description="Close the shop", examples=["close the shop now"])
    return lab


@pytest.mark.parametrize(("text", "status"), [("Good morning!", "answered"), ("sing me a song", "needs_input")])
async def test_a_greeting_and_a_refusal_offer_requests_that_only_look(shop, text, status):
    shop.add("list_staff", description="List the staff", page_suggestions=lambda self: ["list the staff"])
    offer, picked = await talk(shop, text, "1")
    first, *lines = offer.answer.splitlines()
    assert offer.status == status and first.endswith(":") and "_" not in offer.answer and "close" not in offer.answer
    assert picked.status == "answered" and lines[0] == "1. list the staff" and shop.runs("list_staff")


async def test_suggestions_that_fail_are_left_out(shop):
    shop.add("list_staff", description="List the staff", page_suggestions=lambda self: 1 / 0)
    (turn,) = await talk(shop, "hi")
    assert turn.status == "answered"


@pytest.mark.parametrize("text", ["How was this calculated?", "where did that number come from", "show your working"])
async def test_the_last_answer_is_explained_step_by_step(shop, text):
    early, *_, turn = await talk(shop, text, "count the sales on Friday", "count the sales", "thanks", text)
    assert "nothing to explain" in early.answer
    assert turn.answer.splitlines() == [
        "The answer to “count the sales” came from these steps:",
        "- Read a day, for “Friday”, from turn 2.",
        "- Count the sales, for “count the sales”.",
    ]


async def test_an_explanation_has_the_parameters_and_the_method():
    def weigh_tank(tank: int) -> Result:
        "Weigh a tank"
        return Result(headline="4 t", method={"read from": "the load cells"})

    async with Assistant.open(Registry([weigh_tank]), db=":memory:", embeddings="none") as assistant:
        await assistant.ask("weigh tank 3", "t")
        turn = await assistant.ask("how did you get that?", "t")
    assert turn.answer.endswith("- Weigh a tank, with tank=3.\n  - read from: the load cells")


async def test_a_thing_to_do_is_kept_as_a_note_which_no_explanation_repeats(shop):
    noted, explained = await talk(shop, "Remember to call Bob", "how did you do that?")
    assert noted.answer == "Noted: call Bob" and "Bob" not in explained.answer
