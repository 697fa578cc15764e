"""Requests as people type them."""

import pytest

from support.answers import first


@pytest.mark.parametrize(
    ("request_", "line"),
    [
        ("avrage flw btwn may 3 and may 4 thx", "mean flow: 11.5 l/min"),
        ("Good morning! Could you dig up the flow's median for June?", "median flow: 111.5 l/min"),
        ("We changed the filter on 3 June. What was the peak flow that day?", "maximum flow: 123 l/min"),
        ("We changed the filter on 1 June. What is the lowest flow since then?", "minimum flow: 100 l/min"),
        ("My boss has doubts, so what was the mean flow in May? It's for a slide.", "mean flow: 11.5 l/min"),
        ("On weekends I need the mean flow in May", "mean flow on weekends: 11.5 l/min"),
        ("What was the mean flow in May? I just want the weekends.", "mean flow on weekends: 11.5 l/min"),
        ("What was the mean flow in May? We report in litres per second.", "mean flow: 0.1917 l/s"),
        ("mean flow for all of 2023 but June", "mean flow except during June 2023: 11.5 l/min"),
        ("top 2 flow", "samples of flow: 123, 123 l/min"),
        ("For the monthly review, mean flow in May", "mean flow: 11.5 l/min"),
        ("Which is the flow more high in the day 3 of May?", ": 23 l/min on 2023-05-03"),
        ("What percent of June was the flow under 106, in %?", "below 106 l/min: 25 %"),
        ("mean flow in the last week of May (30th-31st)", "mean flow: 11.5 l/min"),
        ("On 3 June, what was the total flow from 9am to 11am?", "volume from flow: 13140 l"),
        ("At a flow of at least 122, what was the mean power?", "at or above 122 l/min: 245 kW"),
        ("How many times did the flow hit 123?", "at or above 123 l/min: 30"),
        ("How many times did the flow drop past 1?", "below 1 l/min: 31"),
        ("max flow in May and June together", "maximum flow: 123 l/min"),
        ("mean power on days when the flow was above 120", "maximum flow above 120: 223 kW"),
        ("What was the mean flow in May? Discard the readings that are zero.", "not equal to 0 l/min: 12.001 l/min"),
        ("max flow drop in May", "drop in flow between samples: 23 l/min"),
        ("corr(kw, flow) for June only", "correlation of kw and flow: 1"),
    ],
)
async def test_a_loose_request_is_answered(ask, request_, line):
    assert first(await ask(request_)).endswith(line)


@pytest.mark.parametrize(
    "request_",
    [
        "We only care about weekdays. What was the mean flow in May?",
        "What was the mean flow in May? I want zeros treated as missing.",
        "mean flow in May, treating zeros as missing",
        "The pump is rated for 120. How many hours was the flow above that?",
        "Night shift: mean flow in May",
        "The pump idles below 5. What was the mean flow in May?",
        "We were closed on 3 May and on 9 June. What was the peak flow?",
        "average flow during the outage",
        "mean flow over the same period",
        "How often was the flow really strong?",
        "What was the max flow in May? Anything above 15 is a sensor glitch.",
        "The fan power is a worry. What was the peak in May?",
        "The pump was replaced on 10 May. What is the latest flow?",
        "We serviced the pump on 10 May. What has the mean flow been?",
        "mean return flow in May",
        "mean power in May when it was running",
        "How many times did the flow hit 0 in May?",
        "How many times did the flow hit 3?",
        "How long did the flow take to reach 120?",
        "mean flow after 3 May inclusive",
    ],
)
async def test_words_that_may_change_the_number_are_never_set_aside(ask, request_):
    assert (await ask(request_)).status == "needs_input"


@pytest.mark.parametrize(
    "turns",
    [
        [("count of flow on 3 May from 9:00 to 12:00", "3"), ("the peak, same period", "11 l/min")],
        [("peak flow on 3 May from 9:00 to 12:00", "11 l/min"), ("Wow. June 4, same hours?", "111 l/min")],
        [("peak flow before June", "23 l/min"), ("since then", "123 l/min")],
        [("count of flow in the first half of June", "360"), ("Now repeat that for the second half", "360")],
        [("how long was flow above 120", "90 h"), ("make that 122", "30 h"), ("as a percent", "2.052 %")],
        [("what share of June was flow above 111", "50 %"), ("above 117?", "25 %")],
        [("mean power when flow is above 121", "245 kW"), ("and when it's above 122?", "246 kW")],
        [("mean power in June", "223 kW"), ("and when the flow is above 122?", "246 kW")],
        [("95th percentile of flow in May", "22 l/min"), ("5th too", "1 l/min")],
        [
            ("peak flow in May", "23 l/min"),
            ("vs June", "123 l/min in June 2023"),
            ("power for those two months", "246 kW in June 2023"),
        ],
        [("correlation of kw and the outlet temperature on 3 May", ": 1"), ("and with the flow?", "kw and flow: 1")],
    ],
)
async def test_a_follow_up_takes_from_the_last_answer(ask, turns):
    for request, ending in turns:
        assert first(await ask(request)).endswith(ending), request


@pytest.mark.parametrize("follow_up", ["and the maximum?", "and the power?"])
async def test_a_follow_up_to_an_unanswered_request_does_not_take_an_older_range(ask, follow_up):
    await ask("mean flow in May")
    await ask("mean flow during the flushing in June")
    turn = await ask(follow_up)
    assert (turn.status, "got no answer" in turn.answer, turn.results) == ("needs_input", True, [])
    assert first(await ask("maximum flow in June")) == "maximum flow: 123 l/min"


@pytest.mark.parametrize(
    "follow_up",
    [
        "Now I am worried about the vibration. What was the maximum?",
        "I have a meeting on 20 June. What was the max?",
        "That seems high for unit 2. How long was it above that?",
    ],
)
async def test_a_follow_up_takes_no_stray_subject_date_or_number(ask, follow_up):
    await ask("mean flow in May")
    assert (await ask(follow_up)).status == "needs_input"


async def test_a_request_in_place_of_a_reply_does_not_settle_the_question(ask):
    await ask("mean flow in May 2022")
    await ask("And in 2023?")
    assert (await ask("power?")).status == "needs_input"


async def test_a_note_keeps_the_users_words(ask):
    note = "we moved the avrage flow in May. It's for a slide."
    assert (await ask(f"Remember that {note}")).answer == f"Noted: {note}"


async def test_a_channels_name_is_no_shorthand(ask, data):
    (data / "motor.csv").write_text("time,var,hrs\n2023-05-01 00:00,7,1\n2023-05-01 01:00,9,2\n")
    assert first(await ask("max var and hrs")) == "maximum var: 9; maximum hrs: 2"


async def test_a_days_high_and_low(ask, data):
    (data / "plant.csv").write_text(
        "date,temp_max,temp_min,rain\n2023-01-01,5,-2,0\n2023-01-02,31,18,4\n2023-01-03,12,1,2\n"
    )
    (data / "channels.toml").unlink()
    for request, line in [
        ("How many days went over 30 degrees?", "number of days with temp_max above 30: 1"),
        (
            "How many nights went below freezing?",
            "number of days with temp_min below 0: 1",
        ),
        ("average daytime high", "mean temp_max: 16"),
        ("and the low?", "mean temp_min: 5.667"),
        ("highest temperature in January", "maximum temp_max: 31"),
        ("And the lowest?", "minimum temp_min: -2"),
        (
            "On days with a high above 10, what was the average low?",
            "mean temp_min with temp_max above 10: 9.5",
        ),
        ("How many days of rain data are there?", "number of days of rain: 3"),
        ("highest temp_max in January", "maximum temp_max: 31"),
        ("And the lowest?", "minimum temp_max: 5"),
        ("How many days did the temperature stay above 10?", "number of days with temp_min above 10: 1"),
        ("How much rain per month on average?", "mean of the total rain by month: 6"),
        ("highest monthly rainfall", "maximum of the total rain by month: 6 in January 2023"),
    ]:
        assert first(await ask(request)) == line, request
