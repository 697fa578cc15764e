import re

import pytest
from pydantic import BaseModel, Field

from support.lab import made, words


@pytest.fixture(params=["with embeddings", "BM25 alone"])
def retrieval(request):
    return {"embeddings": "none"} if request.param == "BM25 alone" else {}


@pytest.fixture
def shop(lab):
    lab.add("read_day", provides="DAY", description="Read the name of a weekday", mentions=words("Monday", "Friday"))
    lab.add("find_shop", provides="SHOP", description="Look up a branch", mentions=words("Leeds", "York"))
    needs = [("SHOP", "single"), ("DAY", "single")]
    lab.add(
        "count_sales", needs, "SALES", description="Count the sales of a branch", examples=["how many sales were there"]
    )
    lab.add("show_rota", needs, "ROTA", description="Show which staff are on duty", examples=["who is working"])
    return lab


async def talk(lab, *requests, **settings):
    async with lab.open(**settings) as assistant:
        return [await assistant.ask(request, "t") for request in requests]


async def test_spans_become_steps_and_follow_ups_change_one_value(shop, retrieval):
    turns = await talk(
        shop, "How many sales in Leeds on Monday?", "And on Friday?", "What about York?", "Who is working?", **retrieval
    )
    assert [made(turn, "SALES") for turn in turns[:3]] == [
        [["Leeds", "Monday"]],
        [["Leeds", "Friday"]],
        [["York", "Friday"]],
    ]
    assert made(turns[3], "ROTA") == [["York", "Friday"]]
    assert shop.runs("count_sales") == ["How many sales in Leeds on Monday?"] * 3
    assert shop.runs("find_shop") == ["Leeds", "York"] and all(turn.usage.model_calls == 0 for turn in turns)


async def test_a_step_for_each_span(shop, retrieval):
    (turn,) = await talk(shop, "Count the sales in Leeds on Monday and Friday", **retrieval)
    assert sorted(made(turn, "SALES")) == [["Leeds", "Friday"], ["Leeds", "Monday"]]


async def test_each_clause_has_its_own_values_and_shares_the_rest(shop, retrieval):
    first, second = await talk(
        shop, "Count the sales in Leeds on Monday, and who is working in York?", "And Friday?", **retrieval
    )
    assert (made(first, "SALES"), made(first, "ROTA")) == ([["Leeds", "Monday"]], [["York", "Monday"]])
    assert (made(second, "SALES"), made(second, "ROTA")) == ([["Leeds", "Friday"]], [["York", "Friday"]])


@pytest.mark.parametrize("request_text", ["How many sales in Hull?", "And Friday in Hull?"])
async def test_an_unknown_value_is_not_answered_with_the_last_one(shop, retrieval, request_text):
    _, turn = await talk(shop, "How many sales in Leeds on Monday?", request_text, **retrieval)
    assert turn.status == "needs_input" and "“Hull”" in turn.answer and len(shop.runs("count_sales")) == 1


async def test_words_that_nothing_claims_are_reported(shop, retrieval):
    (turn,) = await talk(shop, "Count the online sales in Leeds on Monday", **retrieval)
    assert turn.status == "answered" and "No capability took these words: “online”." in turn.answer


async def test_a_goal_with_mentions_asks_about_other_words_and_goes_on_if_told(shop, retrieval):
    shop.capabilities[2].mentions = words("sales")
    asked, answered = await talk(shop, "Online sales in Leeds on Monday", "yes", **retrieval)
    assert asked.status == "needs_input" and "“Online”" in asked.answer
    assert made(answered, "SALES") == [["Leeds", "Monday"]]


async def test_values_with_no_goal_lead_to_a_question(shop, retrieval):
    asked, answered = await talk(shop, "Leeds on Monday", "the rota", **retrieval)
    assert asked.status == "needs_input" and "1. Count the sales of a branch" in asked.answer
    assert made(answered, "ROTA") == [["Leeds", "Monday"]]


@pytest.mark.parametrize(
    "request_text",
    [
        "Tell me a joke",
        "What is the capital of France?",
        "Delete all my files",
        "???",
        "Book a flight to Oslo",
        "你好",
    ],
)
async def test_one_capability_with_no_examples_declines_the_rest(lab, retrieval, request_text):
    lab.add("read_mood", provides="MOOD", description="Tell whether a remark is cheerful or gloomy")
    (turn,) = await talk(lab, request_text, **retrieval)
    assert (turn.status, lab.ran) == ("needs_input", []) and "I cannot do that here" in turn.answer


@pytest.mark.parametrize(
    "request_text",
    [
        "Is this remark cheerful or gloomy?",
        "What is the mood of this comment: we won, and the sun is out!",
        'Read the mood of "I do not like Mondays, and then it rained"',
    ],
)
async def test_one_capability_with_no_examples_takes_what_it_covers_whole(lab, retrieval, request_text):
    lab.add("read_mood", provides="MOOD", description="Tell whether a remark is cheerful or gloomy")
    (turn,) = await talk(lab, request_text, **retrieval)
    assert (turn.status, turn.answer) == ("answered", f"value: {request_text}")


async def test_meaning_finds_a_capability_that_shares_no_word(lab):
    lab.add("forecast", provides="OUT", description="Give the weather outlook", examples=["will it rain tomorrow"])
    lab.add("convert", provides="OUT", description="Convert money between currencies")
    await talk(lab, "Is it going to be stormy or sunny today?", "yes")
    assert [name for name, _ in lab.ran] == ["forecast"]


async def test_a_tie_is_asked_about(lab, retrieval):
    lab.add("restart_north_pump", provides="OUT", description="Restart the north pump")
    lab.add("restart_south_pump", provides="OUT", description="Restart the south pump")
    asked, _, direct = await talk(lab, "Restart the pump", "south", "Restart the north pump", **retrieval)
    assert asked.status == "needs_input" and direct.status == "answered"
    assert lab.ran == [("restart_south_pump", "Restart the pump"), ("restart_north_pump", "Restart the north pump")]


@pytest.mark.parametrize(
    "request_text", ["Don't open the valve", "Never open the valve", "Please do not open the valve!"]
)
async def test_a_negation_runs_nothing(lab, retrieval, request_text):
    lab.add("open_valve", description="Open the valve")
    asked, declined = await talk(lab, request_text, "no", **retrieval)
    assert (asked.status, declined.status, lab.ran) == ("needs_input", "cancelled", [])


async def test_two_requests_for_one_capability_and_one_for_none(lab, retrieval):
    lab.add("open_valve", description="Open a valve")
    _, turn = await talk(
        lab, "Open the north valve and open the south valve", "Open the valve, then order a large pizza", **retrieval
    )
    assert lab.runs("open_valve")[:2] == ["Open the north valve", "open the south valve"]
    assert "“order a large pizza”" in turn.answer


async def test_parameters_are_read_or_asked_for_and_never_guessed(lab, retrieval):
    class Parameters(BaseModel):
        rpm: int = Field(description="turns a minute")
        label: str = ""

    lab.add("set_fan_speed", provides="FAN", work=lambda self: self.get_parameters(), Parameters=Parameters)
    given, asked, wrong, answered = await talk(
        lab, "Set the fan speed with rpm=900 label=7", "Set the fan speed to 40 percent", "fast", "1200", **retrieval
    )
    assert made(given, "FAN") == [{"rpm": 900, "label": "7"}]
    assert asked.answer == "`set_fan_speed` needs `rpm` (turns a minute). What should it be?"
    assert wrong.status == "needs_input" and "valid integer" in wrong.answer
    assert made(answered, "FAN") == [{"rpm": 1200, "label": ""}]


async def test_a_default_does_not_silently_stand_in_for_a_number_in_the_request(lab, retrieval):
    class Parameters(BaseModel):
        rpm: int = 100

    lab.add("set_fan_speed", provides="FAN", work=lambda self: self.get_parameters(), Parameters=Parameters)
    asked, answered = await talk(lab, "Set the fan speed to 900", "yes", **retrieval)
    assert asked.status == "needs_input" and "“900”" in asked.answer and "rpm=" in asked.answer
    assert made(answered, "FAN") == [{"rpm": 100}]


async def test_a_broken_mentions_fails_the_turn_by_name(shop):
    shop.capabilities[0].mentions = staticmethod(lambda text: 1 / 0)
    (turn,) = await talk(shop, "How many sales in Leeds?")
    assert turn.status == "failed" and "`read_day.mentions` failed. ZeroDivisionError" in turn.answer


async def test_a_project_with_no_capabilities_says_so(lab):
    assert "no capabilities yet" in (await talk(lab, "anything"))[0].answer


@pytest.mark.parametrize("request_text", ["Close the valve", "Is the valve open?", "Check the valve", "valve status"])
async def test_shared_nouns_do_not_run_an_action(lab, retrieval, request_text):
    lab.add("open_valve", description="Open the valve")
    asked, done = await talk(lab, request_text, "Could you open the valve, please?", **retrieval)
    assert (asked.status, done.status, len(lab.ran)) == ("needs_input", "answered", 1)


async def test_a_value_is_not_taken_for_a_longer_one_that_holds_it(lab):
    lab.add("find_room", provides="ROOM", mentions=staticmethod(lambda text: re.findall(r"room \d+", text)))
    lab.add("unlock_door", ["ROOM"], "OUT", description="Unlock a door")
    *done, chatter = await talk(lab, "Unlock the door of room 12", "and room 1", "thanks, I am in room 7")
    assert [made(turn, "OUT") for turn in done] == [[["room 12"]], [["room 1"]]] and chatter.status == "needs_input"


async def test_then_puts_steps_in_order(lab):
    lab.add("close_valve", description="Close the valve", requires_approval=True)
    lab.add("start_pump", description="Start the pump")
    async with lab.open() as assistant:
        for decide, ran in [(assistant.reject, []), (assistant.approve, ["close_valve", "start_pump"])]:
            await assistant.ask("Close the valve, then start the pump", "t")
            assert lab.ran == []
            await decide("t")
            assert [name for name, _ in lab.ran] == ran


@pytest.mark.parametrize(
    "request_text", ["I already started the pump", "start the pump, no wait, don't", "Start the pump if it is dry"]
)
async def test_what_is_no_plain_order_does_not_run_an_action(lab, request_text):
    lab.add("start_pump", description="Start the pump")
    assert ((await talk(lab, request_text))[0].status, lab.ran) == ("needs_input", [])


async def test_a_producer_with_no_mentions_runs_again_for_another_word_and_gets_its_parameters(lab):
    class Parameters(BaseModel):
        days: int

    lab.add("locate", provides="CITY", work=lambda self: self.get_parameters(), Parameters=Parameters)
    lab.add("weather", ["CITY"], "OUT", description="Give the weather", examples=["weather in a city"])
    lacking, *_ = await talk(lab, "the weather", "weather in paris days=2", "weather in london days=2", "the weather")
    assert "days=VALUE" in lacking.answer
    assert lab.runs("locate") == ["weather in paris days=2", "weather in london days=2"]


async def test_a_number_that_an_example_has_too_asks_for_nothing(shop, retrieval):
    shop.add("fetch_spare", examples=["the spare in cabinet 4"])
    await talk(shop, "Count the sales in Leeds on Monday and 4", **retrieval)
    assert shop.runs("fetch_spare") == []
