"""Replies of a model that would answer another question than the user's."""

import pytest

from stepwell.testing import ask, plan
from support.lab import words

MAY = {"capability": "count_sales", "objective": "sales in May"}


@pytest.fixture
async def assistant(lab, model_server):
    lab.add("read_month", provides="MONTH", mentions=words("May", "June"))
    lab.add("count_sales", ["MONTH"], "SALES", mentions=lambda text: [text] * ("sales" in text))
    lab.add("list_shops", provides="SHOPS", mentions=words("shops"))
    model_server.will_say(plan(MAY), "ok")
    async with lab.open(**model_server.settings) as assistant:
        await assistant.ask("sales in May", "t")
        yield assistant


async def test_a_reader_with_nothing_to_read_leaves_the_threads_value(assistant, lab, model_server):
    goals = [{"capability": name, "objective": "median sales"} for name in ("read_month", "count_sales")]
    model_server.will_say(plan(*goals), "ok")
    await assistant.ask("and the median sales?", "t")
    assert (lab.runs("read_month"), lab.runs("count_sales")[-1]) == (["May"], "median sales")


async def test_a_reader_is_given_the_users_own_strange_words(assistant, lab, model_server):
    goals = [{"capability": "read_month", "objective": "Lent"}, {"capability": "count_sales", "objective": "sales"}]
    model_server.will_say(plan(*goals), "ok")
    await assistant.ask("sales in Lent", "t")
    assert lab.runs("read_month") == ["May", "Lent"]


async def test_a_value_that_only_the_model_named_is_shown(assistant, model_server):
    model_server.will_say(plan(MAY), "ok", plan({**MAY, "objective": "sales in June"}), "ok")
    assert (await assistant.ask("once more", "t")).answer == "ok"
    assert (await assistant.ask("and a month on?", "t")).answer.endswith("Taken to mean: June")


async def test_the_users_own_question_is_not_asked_back(assistant, lab, model_server):
    model_server.will_say(ask("What were the sales in June?"), plan({**MAY, "objective": "sales in June"}), "ok")
    assert (await assistant.ask("and June?", "t")).status == "answered"
    assert lab.runs("read_month") == ["May", "June"]


async def test_a_question_for_the_user_is_asked_at_once(assistant, model_server):
    model_server.will_say(ask("Do you mean gross sales in June?"))
    turn = await assistant.ask("and June?", "t")
    assert (turn.status, turn.usage.model_calls) == ("needs_input", 1)


async def test_a_goal_that_the_request_has_no_words_for_goes_back(assistant, lab, model_server):
    model_server.will_say(plan({"capability": "list_shops", "objective": "all"}), plan(MAY), "ok")
    turn = await assistant.ask("the sales again", "t")
    assert (turn.usage.model_calls, lab.runs("list_shops")) == (3, [])
