"""A model reads the request. The grammar only gives a hint, and the engine only checks facts."""

import json
import os
from pathlib import Path

import jsonschema
import pytest

from application.conftest import PROJECT
from stepwell import Assistant
from stepwell.testing import ScriptedModel, answer, ask as ask_back, plan
from stepwell.timeseries.query.vocabulary import FUNCTIONS, MEASURES
from support.answers import first
from support.model_server import Reply

JUNE = {"of": ["flow"], "measure": ["mean"], "during": ["June 2023"]}


def goal(capability="analyze", **changes):
    return {"capability": capability, "parameters": JUNE | changes}


@pytest.fixture
def ask(tmp_path, data):
    async def ask(request, *replies, **settings):
        with ScriptedModel(*replies) as model:
            settings |= {"db": tmp_path / "db", "data": data, "tz": "UTC", "embeddings": "none"}
            async with Assistant.open(PROJECT, model=model, **settings) as assistant:
                ask.prompts = model.calls
                return await assistant.ask(request, "t")

    return ask


async def test_the_models_reading_runs_and_the_grammars_is_a_hint_and_an_offer(ask):
    turn = await ask("mean flow in June, for Mondays", plan(goal()))
    assert first(turn) == "mean flow: 111.5 l/min" and turn.usage.model_calls == 1
    assert '"where":"monday"' in ask.prompts[0][-1].text.partition("it may be wrong")[2]
    *_, offer, _, command = turn.answer.splitlines()
    assert offer.startswith("With no model, the request reads as: stepwell run analyze") and "where=monday" in offer
    assert command == 'stepwell run analyze of=flow measure=mean during="June 2023"'


async def test_the_same_reading_in_other_words_is_not_offered(ask):
    reply = plan(goal(of=["throughput"], where="flow>110 l/min", during=["1 to 30 June 2023"], unit="m³/h"))
    assert "With no model" not in (await ask("mean flow in June when the flow is above 110", reply)).answer


async def test_two_questions_get_two_answers(ask):
    turn = await ask("mean flow in June and top day in May", plan(goal(), goal(during=["May"], per="day", top=1)))
    assert turn.status == "answered" and first(turn).startswith("mean flow: 111.5 l/min; mean flow by day: 11.5")


@pytest.mark.parametrize(
    ("fault", "error"),
    [
        ({"of": ["flowrate_7"]}, "no channel `flowrate_7`"),
        ({"where": "flow > 3 kW"}, "cannot compare"),
        ({"where": "average(flow) > 3"}, "no function `average`"),
        ({"measure": ["average"]}, "is no measure"),
        ({"during": ["around Easter"]}, "not one range"),
    ],
)
async def test_a_refused_query_goes_back_with_the_error_and_finished_goals_are_kept(ask, fault, error):
    other = goal(of=["kw"])
    again = [other, goal()] if "measure" in fault else [goal()]  # the compiler's refusal runs nothing
    turn = await ask("the usual two", plan(other, goal(**fault)), plan(*again))
    assert error in ask.prompts[1][-1].text
    assert (turn.status, first(turn)) == ("answered", "mean kw: 223 kW; mean flow: 111.5 l/min")


async def test_a_query_that_is_never_mended_fails_with_its_error(ask):
    turn = await ask("the pressure", *[plan(goal(of=[name])) for name in ("bar", "psi", "press")])
    assert turn.status == "failed" and "no channel `press`" in turn.answer
    turn = await ask("the pressure", plan(goal(of=["bar"])), ask_back("There is no pressure. Do you mean the flow?"))
    assert turn.status == "needs_input"


async def test_a_range_with_no_data_is_not_the_models_to_mend(ask):
    turn = await ask("mean flow in 2019", plan(goal(during=["2019"])))
    assert (turn.status, turn.usage.model_calls) == ("failed", 1)


async def test_the_brief_is_whole_and_starts_the_same_in_every_turn(tmp_path, model_server):
    settings = {"db": tmp_path / "db", "tz": "UTC", "embeddings": "none", **model_server.settings}
    async with Assistant.open(PROJECT, **settings) as assistant:
        for day in range(1, 7):
            model_server.will_say(plan(goal(during=[f"{day} June 2025"], per="hour")))
            assert (await assistant.ask(f"hourly flow on {day} June " + "please " * 50, "t")).status == "answered"
        names = list(assistant.registry.types.listed)
    starts = {model_server.sent(at).partition("night_shift")[0] for at in range(6)}
    assert len(starts) == len({json.dumps(one["response_format"]) for one in model_server.requests}) == 1
    brief = starts.pop()
    assert "left out]" not in brief and all(f'{{"name":"{name}"' in brief for name in names)
    assert all(f'"{name}":' in brief for name in MEASURES) and all(name in brief for name in FUNCTIONS)
    assert '"span":"2025-05-01 00:00 to 2025-06-30 23:30","sampled every":"30 min"' in brief
    assert '"low limit":160.0,"times":"as above"' in brief
    assert '"during":["5 June 2025"]' in model_server.sent() and len(model_server.bodies[-1]) < 34_000
    schema = model_server.requests[0]["response_format"]["json_schema"]["schema"]
    given = dict.fromkeys(["where", "per", "against", "then", "top", "by_size", "compare", "unit", "weight"]) | JUNE
    named = {"objective": "", "bind": [], "key": None, "for_each": None, "when": None, "after_previous": False}
    reply = {
        "task": "",
        "goals": [named | {"capability": "analyze", "parameters": given}],
        "action": "plan",
        "text": "",
    }
    jsonschema.validate(reply, schema)
    enums = []
    json.loads(json.dumps(schema), object_hook=lambda part: enums.extend(part.get("enum", ())))
    assert "mean" in enums and None not in enums  # Gemini takes no null there


async def test_anthropic_gets_a_schema_within_its_limit_on_unions(tmp_path, model_server):
    reply = {"action": "plan", "goals": [{"capability": "analyze", "parameters": json.dumps(JUNE | {"during": []})}]}
    model_server.will_say(Reply(json.dumps(reply)))
    settings = {"db": tmp_path / "db", "embeddings": "none", "anthropic_base_url": model_server.root}
    async with Assistant.open(PROJECT, model="anthropic:any", **settings) as assistant:
        assert first(await assistant.ask("ballpark the flow")).startswith("mean flow: 2")
    sent = json.dumps(model_server.requests[0]["output_config"])
    assert "write_live" in sent and sent.count('"anyOf"') + sent.count('"type": [') <= 16


async def test_a_model_can_plan_an_alert_which_waits_for_a_yes(ask):
    alert = {"capability": "add_alert", "parameters": {"where": "flow > 120", "pending": "2h"}}
    turn = await ask("let me know if the flow stays over 120", plan(alert))
    assert '{"name":"add_alert"' in ask.prompts[0][-1].text
    assert turn.status == "needs_input" and "would have fired 30 times" in turn.answer


async def test_a_small_budget_keeps_the_query_the_channels_and_the_hint(ask):
    assert first(await ask("mean flow in June", plan(goal()), prompt_budget=6000)) == "mean flow: 111.5 l/min"
    prompt = "".join(message.text for message in ask.prompts[0])
    assert len(prompt) < 7000
    assert all(part in prompt for part in ('{"name":"analyze"', '{"channel":"kw"', '["example",', '"during":["June'))


async def test_among_many_channels_those_of_the_request_are_described(ask, data):
    names = [f"probe_{number}" for number in range(200)]
    (data / "plant.csv").write_text(f"time,{','.join(names)}\n" + "".join(f"2023-06-0{d}{',1' * 200}\n" for d in "123"))
    await ask("ballpark probe_170", plan(goal(of=["probe_170"])))
    prompt = ask.prompts[0][-1].text
    assert '{"channel":"probe_170"' in prompt and '"probe_169"' not in prompt


LOOKS = [
    plan(goal(of=["inlet_temp"], measure=["max_time"]), goal(of=["inlet"], where="x >"), then_continue=True),
    plan(goal(during=["7 June 2023"]), {"capability": "plot", "parameters": {"of": "inlet_temp"}}, then_continue=True),
]


async def test_an_investigation_ends_in_an_answer_that_cites_its_steps_with_a_plot(ask):
    false, true = (
        f"The inlet spiked to {peak} on 7 June [1], while the flow was 111.5 l/min [2]." for peak in (75, 70)
    )
    turn = await ask("why did the inlet trip?", *LOOKS, answer(false), answer(true))
    assert '"step":1' in ask.prompts[1][-1].text and "No result gives 75" in ask.prompts[3][-1].text
    lines = turn.answer.splitlines()
    assert (turn.status, lines[0]) == ("answered", true) and "┤" in turn.answer
    assert [line[:15] for line in lines if line.startswith("[")] == [
        "[1] maximum inl",
        "[2] mean flow: ",
        "[3] plot of inl",
    ]
    assert sum(line.startswith("stepwell run ") for line in lines) == 3


async def test_a_channels_limit_backs_a_sentence_about_the_limit_and_no_other(ask, data):
    (data / "channels.toml").write_text('[channels.flow]\nunit = "l/min"\nlimits = { low = 95 }\n')
    replies = answer("The flow was 95 l/min."), answer("The flow's low limit is 95 l/min.")
    assert (await ask("what about the flow's limit?", *replies)).answer == "The flow's low limit is 95 l/min."


async def test_an_investigation_that_reaches_its_budget_answers_and_says_so(ask):
    turn = await ask("why did the inlet trip?", *LOOKS, answer("It spiked to 70 [1]."), max_model_calls=3)
    assert ["No look is left" in call[-1].text for call in ask.prompts] == [False, False, True]
    assert turn.status == "answered" and "budget of 3 model calls" in turn.answer


async def test_tokens_are_limited_too(tmp_path, data, model_server):
    model_server.will_say(*LOOKS, answer("It spiked to 70 [1]."))  # each call counts 110 tokens
    settings = {"db": tmp_path / "db", "data": data, "embeddings": "none", **model_server.settings}
    async with Assistant.open(PROJECT, max_turn_tokens=300, **settings) as assistant:
        turn = await assistant.ask("why did the inlet trip?")
    assert turn.status == "answered" and "budget of 300 tokens" in turn.answer


async def test_a_strong_models_recorded_goals_give_right_answers(tmp_path, monkeypatch):
    """The public tables are not in the repository, so with no STEPWELL_TEST_TABLES it takes the bundled recording's."""
    monkeypatch.syspath_prepend(PROJECT / "benchmarks")
    from work_scoring import verdict

    tables, verdicts = os.environ.get("STEPWELL_TEST_TABLES"), {}
    rows = [json.loads(line) for line in (PROJECT / "benchmarks/work/natural.jsonl").read_text("utf-8").splitlines()]
    for table in {row["table"] for row in rows if tables or row["table"] == "bundled"}:
        cases = [row["turns"][0] for row in rows if row["table"] == table and "model_goals" in row["turns"][0]]
        data = PROJECT / "data" if table == "bundled" else Path(tables, table)
        with ScriptedModel(*(plan(*case["model_goals"]) for case in cases)) as model:
            settings = {"db": tmp_path / table, "data": data, "tz": "UTC", "embeddings": "none"}
            async with Assistant.open(PROJECT, model=model, **settings) as assistant:
                for case in cases:
                    turn = await assistant.ask(case["ask"])
                    verdicts[case["ask"], first(turn)] = verdict(turn.status, turn.answer, case["expected"])
    assert len(verdicts) > 10 and {case: found for case, found in verdicts.items() if found != "right"} == {}


@pytest.mark.parametrize(
    ("false", "problem"),
    [("The inlet spiked to 70 [2].", "70 in the step that is cited"), ("It spiked to 70 at 04:30 [1].", "4:30")],
)
async def test_a_figure_must_be_the_cited_steps_and_a_time_a_results(ask, false, problem):
    turn = await ask("why did the inlet trip?", *LOOKS, answer(false), answer("It spiked to 70 at 03:00 [1]."))
    assert problem in ask.prompts[-1][-1].text and first(turn) == "It spiked to 70 at 03:00 [1]."


async def test_what_the_brief_says_of_the_channels_may_be_repeated(ask, data):
    (data / "channels.toml").write_text(
        '[channels.flow]\nunit = "l/min"\nlimits = [0, 200]\n[conditions.starved]\nwhere = "flow < 16"'
    )
    text = "The flow is sampled every 1 h. Starved means a flow below 16 l/min."
    assert (await ask("tell me about the flow", answer(text))).answer == text


async def test_a_model_is_told_a_named_figures_inputs_and_can_run_it(ask):
    figure = {"capability": "named_figure", "parameters": {"name": "load_factor", "inputs": ["power=kw"]}}
    assert first(await ask("what's our load factor?", plan(figure))).startswith("load factor: 49.")
    assert "load_factor(power)" in ask.prompts[0][-1].text


async def test_named_figures_of_one_plan_run_side_by_side(ask):
    figures = [("load_factor", "power=kw", []), ("load_factor", "power=kw", ["day"]), ("mttr", "failed=flow < 16", [])]
    goals = [
        {"capability": "named_figure", "parameters": {"name": name, "inputs": [given], "per": per}}
        for name, given, per in figures
    ]
    turn = await ask("our load factor, also daily, and the MTTR?", plan(*goals))
    assert turn.status == "answered" and first(turn) == "load factor: 49.388 %; MTTR: 926.25 min"
    assert "per=day" in turn.answer and "variable" not in turn.answer
