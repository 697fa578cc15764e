"""A model fills the query, and is held against the words of the request."""

from datetime import UTC

import pytest

from application.conftest import PROJECT
from stepwell import Assistant
from stepwell.testing import ScriptedModel, plan
from stepwell.timeseries import Query, open_recordings
from stepwell.timeseries.english.draft import Earlier
from stepwell.timeseries.english.guidance import examples
from stepwell.timeseries.english.reader import read
from stepwell.timeseries.query.scope import Scope
from support.answers import first

LOOSE = "ballpark the flow in June for me, weekdays"
RIGHT = {"of": ["flow"], "measure": ["mean"], "during": ["June"], "where": "weekday"}


def query(**changes):
    return plan({"capability": "analyze", "parameters": RIGHT | changes})


@pytest.fixture
def ask(tmp_path, data):
    async def ask(request, *replies):
        with ScriptedModel(*replies) as model:
            settings = {"db": tmp_path / "db", "data": data, "tz": "UTC", "embeddings": "none"}
            async with Assistant.open(PROJECT, model=model, **settings) as assistant:
                ask.model = model
                return await assistant.ask(request, "t")

    return ask


async def test_a_request_that_the_reader_understands_whole_keeps_its_query(ask):
    assert first(await ask("mean flow in June", query(measure=["max"]))) == "mean flow: 111.5 l/min"


async def test_a_model_reads_what_the_reader_cannot(ask):
    turn = await ask(LOOSE, query())
    assert first(turn) == "mean flow on weekdays: 111.5 l/min"
    assert turn.answer.splitlines()[-1] == "stepwell run analyze of=flow measure=mean where=weekday during=June"


@pytest.mark.parametrize(
    ("fault", "objection"),
    [
        ({"of": ["flowrate_7"]}, "no channel `flowrate_7`"),
        ({"of": ["kw"]}, "names “flow”"),
        ({"where": None}, "weekday"),
        ({"where": "weekday and flow > 110"}, "110"),
        ({"per": "day"}, "day"),
        ({"during": ["May"]}, "June"),
    ],
)
async def test_what_is_in_the_query_or_the_request_alone_goes_back_to_the_model(ask, fault, objection):
    turn = await ask(LOOSE, query(**fault), query())
    assert objection in ask.model.calls[1][-1].text
    assert first(turn) == "mean flow on weekdays: 111.5 l/min"


@pytest.mark.parametrize(
    ("request_", "wrong", "objection"),
    [
        (
            "ballpark hours with flow above 110",
            {"of": ["flow"], "measure": ["mean"], "where": "flow > 110", "per": "hour"},
            "duration",
        ),
        ("ballpark the max of kw / flow", {"of": ["kw", "flow"], "measure": ["max"]}, "kw / flow"),
    ],
)
async def test_a_query_with_all_the_requests_words_but_another_meaning_does_not_run(ask, request_, wrong, objection):
    reply = plan({"capability": "analyze", "parameters": wrong})
    turn = await ask(request_, reply, reply)
    assert (turn.status, turn.results) == ("needs_input", [])
    assert objection in ask.model.calls[1][-1].text


async def test_a_second_fault_goes_to_the_user_and_nothing_runs(ask):
    turn = await ask(LOOSE, query(where=None), query(where=None))
    assert (turn.status, turn.results) == ("needs_input", [])


async def test_the_model_is_told_the_channels_and_what_the_requests_words_mean(ask):
    await ask("ballpark the power in June for me", query(of=["kw"], where=None))
    prompt = ask.model.calls[0][-1].text
    assert '"the request\'s words":{"power":"kw"}' in prompt
    assert "flow (l/min)" in prompt
    assert "The request has words for: analyze\n" in prompt


async def test_each_example_that_the_model_sees_is_read_the_same_with_no_model(data):
    scope = Scope(open_recordings(data), UTC)
    for example in examples(scope):
        request = example["request"].replace("March", "March 2021").replace("May", "May 2021")
        reading = Query(**read(request, scope, Earlier()).parameters)
        assert reading.as_query(during=[]) == Query(**example["parameters"]).as_query(during=[]), request
