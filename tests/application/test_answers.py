from pathlib import Path

import pytest

from stepwell import Assistant
from support.answers import first


@pytest.mark.parametrize(
    ("request_", "line"),
    [
        ("What was the average flow in May?", "mean flow: 11.5 l/min"),
        ("median throughput in June", "median flow: 111.5 l/min"),
        ("min and max power on 3 May", "minimum kw: 0 kW; maximum kw: 46 kW"),
        ("sum of the flwo on 3 May from 9am to 11am", "sum of flow: 19 l/min"),
        ("standard deviation of flow on 3 May", "standard deviation of flow: 7.071 l/min"),
        ("25th percentile of flow on 3 May", "25th percentile of flow: 5.75 l/min"),
        ("How many flow readings are there in May?", "number of samples of flow: 742"),
        ("What was the flow at 14:00 on 3 June?", "mean flow: 114 l/min"),
        ("When was the inlet temperature highest?", "maximum inlet temp: 70 at 2023-06-07 03:00"),
        ("mean flow per month", "mean flow by month: 11.5, 111.5 l/min"),
        ("highest daily total of flow in May", "maximum of the volume from flow by day: 16560 l on 2023-05-01"),
        ("How long was flow above 9.5 on 10 May?", "time with flow above 9.5 l/min: 12 h"),
        ("On how many days did flow exceed 110?", "number of days with flow above 110 l/min: 30"),
        ("What share of the time was flow below 106 in June?", "share of time with flow below 106 l/min: 25 %"),
        ("mean power when flow is at least 122", "mean kw with flow at or above 122 l/min: 245 kW"),
        ("When flow is at least 122, what is the mean power?", "mean kw with flow at or above 122 l/min: 245 kW"),
        ("Compare the flow in May with June", "mean flow: 11.5 l/min in May 2023, 111.5 l/min in June 2023"),
        ("Compare May and June peak flow", "maximum flow: 23 l/min in May 2023, 123 l/min in June 2023"),
        ("mean flow and peak power in May", "mean flow: 11.5 l/min; maximum kw: 46 kW"),
        (
            "mean flow in May and the lowest flow in June",
            "mean flow during May 2023: 11.5 l/min; minimum flow during June 2023: 100 l/min",
        ),
        ("Is the outlet temperature rising?", "trend of outlet temp: 1 per day (rising)"),
        ("How does power correlate with flow?", "correlation of kw and flow: 1"),
        ("correlate the daily mean power and flow", "correlation of the mean kw and flow by day: 1"),
        ("Are there gaps in the flow?", "episodes with a gap in flow: 1, from 2023-05-10 10:00 to 2023-05-10 13:00"),
        (
            "What was the longest gap in the flow?",
            "longest time with a gap in flow: 3 h from 2023-05-10 10:00 to 2023-05-10 13:00",
        ),
        ("Any anomalies in the inlet temperature?", "anomalous episodes in inlet_temp: 1"),
        ("Any anomalies in the inlet temperature in May?", "anomalous episodes in inlet_temp: 0"),
        ("Does the power track the flow?", "correlation of kw and flow: 1"),
        ("What was the flow in May?", "mean flow: 11.5 l/min; minimum flow: 0 l/min; maximum flow: 23 l/min"),
        ("mean flow in gpm in May", "mean flow: 3.038 gpm"),
        ("What was the flow at peak power?", "mean flow with kw equal to maximum kw: 123 l/min"),
        (
            "second highest daily mean outlet temp",
            "second highest of the mean outlet temp by day: 59.479 on 2023-06-29",
        ),
        ("third highest monthly mean flow", "third highest of the mean flow by month: none"),
        ("What data do you have?", "4 channels: flow, inlet_temp, outlet_temp, kw; a sample every 1 h"),
    ],
)
async def test_the_first_line_gives_what_was_asked(ask, request_, line):
    assert first(await ask(request_)) == line


@pytest.mark.parametrize(
    ("request_", "ending"),
    [
        ("design flow is 23. mean on 3 May as a % of design", ": 50 %"),
        ("budget for 3 May was 600 kWh, how far short were we", ": 48 kWh"),
        ("flow over 110 costs $5 an hour, what did it cost on 3 June", ": 65 $"),
        ("co2 on 3 May at 0.5 kg per kWh", ": 276 kg"),
        ("max flow on 3 May as a percentage of 3 June", ": 18.699 %"),
        ("how far above 120 did the flow get", ": 3 l/min"),
        ("when did the flow get back under 5 on 3 May", ": 2023-05-03 00:00"),
        ("when did the flow get back over 5 on 3 May", ": 2023-05-03 06:00"),
        ("flow in the hour with the highest inlet temp", ": 103 l/min"),
        ("mean absolute error of flow from 12 on 3 May", ": 6 l/min"),
        ("what flow is exceeded 50% of the time on 3 May", ": 11.5 l/min"),
        ("surge hours on 3 June, flow above 120", ": 3 h"),
        ("how long was the last episode of flow below 5", ": 5 h from 2023-05-31 00:00 to 2023-05-31 05:00"),
        ("top 2 days by peak flow in May", "maximum flow by day: 23, 23 l/min"),
    ],
)
async def test_figures_that_take_more_than_one_measure(ask, request_, ending):
    assert first(await ask(request_)).endswith(ending)


@pytest.mark.parametrize(
    "request_",
    [
        "mean temperature in May",
        "mean humidity in May",
        "Was the mean flow above 5?",
        "mean flow on 05/06/2023",
        "maximum average flow",
        "mean torque, flow above 5",
        "early during May, the mean flow",
        "make a chart",
        "Easter: max flow",
        "compressor running, flow above 20, how long",
        "how many times did the flow go below 10 and reset at 5",
        "mean inlet temp in June as a percentage of May",
        "what is the flow now and the mean in May",
        "compare the flow now with May",
    ],
)
async def test_a_request_with_no_single_reading_gets_a_question(ask, request_):
    assert (await ask(request_)).status == "needs_input"


async def test_a_range_that_cannot_be_placed_does_not_become_the_whole_recording(ask):
    turn = await ask(
        "go", plan={"steps": [{"capability": "analyze", "parameters": {"of": "flow", "during": "around Easter"}}]}
    )
    assert (turn.status, "Easter" in turn.answer) == ("failed", True)


async def test_the_lines_below_say_where_the_number_came_from_and_how_to_get_it_again(ask):
    assert (await ask("mean flow in May")).answer.splitlines()[1:] == [
        "range: May 2023 (Europe/Berlin)",
        "samples: 742 of flow, 2 missing",
        "file: plant.csv",
        "",
        'stepwell run analyze of=flow measure=mean during="May 2023"',
    ]


async def test_follow_ups_change_one_thing_and_keep_the_rest(ask):
    await ask("What was the average flow in May 2023?")
    assert first(await ask("And in June?")) == "mean flow: 111.5 l/min"
    assert first(await ask("And the maximum?")) == "maximum flow: 123 l/min"
    assert first(await ask("What about the power?")) == "maximum kw: 246 kW"
    assert first(await ask("And the month before?")) == "maximum kw: 46 kW"
    assert first(await ask("Compare that with June")) == "maximum kw: 46 kW in May 2023, 246 kW in June 2023"
    assert first(await ask("Compare the flow in May with June")).endswith(
        "23 l/min in May 2023, 123 l/min in June 2023"
    )


async def test_the_first_line_names_a_range_that_the_request_did_not(ask):
    assert "still" not in (await ask("mean flow in June")).answer
    assert (await ask("maximum flow")).answer.startswith("maximum flow: 123 l/min (still June 2023)\n")
    assert "still" not in (await ask("maximum flow of all time")).answer


async def test_a_follow_up_goes_on_from_a_status_and_not_from_an_older_query(ask):
    await ask("maximum flow in June")
    await ask("what is the power now?")
    assert (await ask("and the flow?")).answer.splitlines()[-1] == "stepwell run show_status of=flow"


async def test_a_follow_up_is_held_back_only_once_after_a_request_with_no_answer(ask):
    turns = [await ask(one) for one in ("mean flow in June", "mean flow in the flushing", "and the minimum?")]
    assert [turn.status for turn in turns] == ["answered", "needs_input", "needs_input"]
    assert first(await ask("and for weekdays?")).startswith("mean flow on weekdays: ")


async def test_a_correction_changes_what_it_names(ask):
    await ask("mean flow in May")
    assert first(await ask("no sorry, I meant June")) == "mean flow: 111.5 l/min"
    assert first(await ask("no, I meant the power")) == "mean kw: 223 kW"
    assert first(await ask("oops, I meant the maximum")) == "maximum kw: 246 kW"
    assert first(await ask("only May")) == "maximum kw: 46 kW"
    assert (await ask("no, not June")).status == "needs_input"


async def test_a_follow_up_keeps_a_condition_and_a_level_that_it_needs(ask):
    await ask("mean power when flow is at least 122")
    assert first(await ask("and the minimum?")) == "minimum kw with flow at or above 122 l/min: 244 kW"
    assert first(await ask("minimum power")) == "minimum kw: 0 kW"
    await ask("how long was flow between 100 and 105 in June")
    assert first(await ask("what share of the time is that")).endswith(": 25 %")
    assert first(await ask("and the mean?")) == "mean flow: 111.5 l/min"


@pytest.mark.parametrize(
    ("request_", "line"),
    [("mean flow that day", "mean flow: 11.5 l/min"), ("the power at that time", "kw: 46 kW at 2023-05-01 23:00")],
)
async def test_the_time_of_a_peak_is_the_next_range(ask, request_, line):
    await ask("When was the flow highest in May?")
    turn = await ask(request_)
    assert first(turn).endswith(line) and "range: 2023-05-01" in turn.answer


async def test_the_present_does_not_pass_for_the_last_range(ask):
    await ask("When was the flow highest in May?")
    turn = await ask("what is the flow now")
    assert [one.capability for one in turn.results] == ["show_status"] and "2023-06-30 23:00" in turn.answer


async def test_that_month_holds_the_last_range(ask):
    await ask("count of flow on 3 June")
    assert first(await ask("and for that month?")) == "number of samples of flow: 720"


async def test_a_bare_name_for_what_two_files_measure_is_asked_about(ask, data):
    (data / "well.csv").write_text("time,flow_rate\n2023-05-01 00:00,7\n2023-05-01 01:00,9\n")
    assert "flow_rate" in (await ask("max flow")).answer
    assert first(await ask("flow")) == "maximum flow: 123 l/min"
    assert first(await ask("min flow rate")) == "minimum flow_rate: 7"


async def test_the_channel_file_may_have_capitals_but_no_twin(ask, data):
    (data / "channels.toml").rename(data / "channels.TOML")
    assert first(await ask("max throughput")) == "maximum flow: 123 l/min"
    (data / "channels.toml").touch()
    if len(list(data.glob("channels.*"))) == 2:  # some file systems ignore case
        assert "both channels.TOML and channels.toml" in (await ask("What data do you have?")).answer


@pytest.mark.parametrize("reply", ["inlet_temp", "the inlet one", "1"])
async def test_a_reply_completes_the_first_request(ask, reply):
    question = await ask("lowest temperature in June")
    assert "1. Minimum inlet temp, June 2023" in question.answer
    assert first(await ask(reply)) == "minimum inlet temp: 20"


@pytest.mark.parametrize(
    ("reply", "line"),
    [
        ("not the outlet", "maximum inlet temp: 22"),
        ("no, the outlet", "maximum outlet temp: 30.958"),
        ("both", "maximum inlet temp: 22; maximum outlet temp: 30.958"),
        ("the inlet, but in June", "maximum inlet temp: 70"),
    ],
)
async def test_a_reply_may_rule_out_a_choice_take_all_or_change_more(ask, reply, line):
    await ask("max temperature in May")
    assert first(await ask(reply)) == line


async def test_a_reply_that_names_another_range_is_never_answered_for_the_old_one(ask):
    await ask("What was the temperature in May?")
    assert first(await ask("maximum flow in June")) == "maximum flow: 123 l/min"


async def test_a_bare_year_after_a_month_is_asked_about(ask):
    await ask("mean flow in May 2022")
    assert "May 2023, or all of 2023" in (await ask("And in 2023?")).answer
    assert first(await ask("May 2023")) == "mean flow: 11.5 l/min"


async def test_a_range_outside_the_data_says_what_is_covered(ask):
    assert "covers 2023-05-01 00:00 to 2023-06-30 23:00" in (await ask("mean flow in May 2019")).answer
    assert "covers only part of 2023" in (await ask("mean flow in 2023")).answer


async def test_a_follow_up_sees_rows_added_since(ask, data):
    assert first(await ask("max flow")) == "maximum flow: 123 l/min"
    with (data / "plant.csv").open("a") as file:
        file.write("\n2023-07-01 00:00:00,999,1,1,1\n")
    turn = await ask("And the maximum again?")
    assert first(turn) == "maximum flow: 999 l/min"
    assert "samples: 1463 of flow" in turn.answer


async def test_the_day_on_which_the_clocks_go_back_has_25_hours(ask, data):
    hours = [0, 1, 2, *range(2, 24)]
    (data / "autumn.csv").write_text("time,level\n" + "".join(f"2023-10-29 {hour:02}:00,1\n" for hour in hours))
    assert first(await ask("How long was level above 0 on 29 October 2023?")).endswith(": 25 h")
    assert (await ask("level count per hour")).answer.count("2023-10-29 02:00") == 2


async def test_rows_out_of_order_and_empty_cells_change_no_analysis(ask, data):
    rows = ["05:00,6,12", "00:00,1,2", "02:00,,99", "01:00,2,4", "03:00,4,", "04:00,5,10", "06:00,7,14", "07:00,8,16"]
    (data / "mixed.csv").write_text("time,level,torque\n" + "".join(f"2023-01-01 {row}\n" for row in rows))
    assert first(await ask("correlation of level and torque")).endswith(": 1")
    assert first(await ask("how long was level above 1.5")).endswith(": 6 h")
    assert ": 2 h from" in first(await ask("longest gap in level"))


async def test_with_no_data_the_answer_says_how_to_name_some(ask, data):
    (data / "plant.csv").unlink()
    assert "--data" in (await ask("What data do you have?")).answer


async def test_the_simulated_recording_answers(tmp_path):
    project = Path(__file__).parents[2]
    rows = [line.split(",") for line in (project / "data/simulated_cooling_plant.csv").read_text().splitlines()]
    flows = [float(row[3]) for row in rows if row[0].startswith("2025-05")]
    async with Assistant.open(
        project, db=tmp_path / "db", data=project / "data", model="none", embeddings="none"
    ) as app:
        turn = await app.ask("What was the average flow in May 2025?")
    assert float(first(turn).split()[2]) == pytest.approx(sum(flows) / len(flows), abs=0.001)


async def test_a_plot_may_hang_on_a_value(ask):
    await ask("mean flow in May")
    for request, status in (
        ("if the mean is above 500, plot it", "skipped"),
        ("plot it if the mean is over 5", "done"),
    ):
        assert [(one.capability, one.status) for one in (await ask(request)).results][-1] == ("plot", status)
    turn = await ask("if the daily mean flow in May is above 5, plot it")
    assert "saved as" not in turn.answer
