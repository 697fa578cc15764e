import asyncio
import sys
from contextlib import aclosing

import pytest

from stepwell.timeseries.live import LiveError, asks_to_read, asks_to_write
from stepwell.timeseries.live.network import search_list


def first_line(turn):
    return turn.answer.partition("\n")[0]


async def test_a_reading_has_its_unit_alarm_and_time_and_is_never_reused(ioc, ask):
    turn = await ask("What is the flow now?")
    assert first_line(turn) == "flow: 116.5 l/min"
    assert "no alarm, updated 20" in turn.answer and "live from T:FLOW" in turn.answer
    await ioc.records["T:FLOW"].write(12.0)
    assert first_line(await ask("What is the flow now?")) == "flow: 12 l/min, MINOR alarm (LOW)"


@pytest.mark.parametrize(
    ("request_", "answer"),
    [
        ("what's the current flow", "flow: 116.5 l/min"),
        ("what is the beam current", "beam_current: 401.25 mA"),
        ("current beam current", "beam_current: 401.25 mA"),
        ("what is the pump speed set to?", "pump_speed: 1450 rpm"),
        ("pump speed", "pump_speed: 1450 rpm"),
        ("flow now", "flow: 116.5 l/min"),
        ("caget T:FAN", "fan_speed: 1 Hz"),
        ("read the pump state and the flow", "pump_state: Running; flow: 116.5 l/min"),
        ("read the profile", "profile: 40 values [0.0, 1.0, 2.0, 3.0, 4.0], ..."),
    ],
)
async def test_everyday_ways_to_ask(ioc, ask, request_, answer):
    assert first_line(await ask(request_)) == answer


async def test_follow_ups_move_between_live_values_and_recordings(ioc, ask):
    await ask("mean inlet in May 2023")
    await ask("read the pump speed")
    assert first_line(await ask("and the flow?")) == "flow: 116.5 l/min"
    assert first_line(await ask("what was its maximum in May 2023")).endswith("flow: 31 l/min")
    assert "93" in first_line(await ask("now the inlet"))
    assert "31 l/min" in first_line(await ask("now the flow"))


@pytest.mark.parametrize(
    ("request_", "parts"),
    [
        ("what is the flow now and the mean in May", {"flow: 116.5 l/min", "mean flow: 16 l/min"}),
        ("mean flow in May, and what is the flow now?", {"flow: 116.5 l/min", "mean flow: 16 l/min"}),
        ("read the pump speed and give the mean inlet", {"pump_speed: 1450 rpm", "mean inlet: 48"}),
        ("the current flow and the maximum inlet in May", {"flow: 116.5 l/min", "maximum inlet: 93"}),
    ],
)
async def test_a_request_may_ask_for_a_live_value_and_a_statistic(ioc, ask, request_, parts):
    assert {part.partition(" (")[0] for part in first_line(await ask(request_)).split("; ")} == parts


@pytest.mark.parametrize("request_", ["mean pump speed in May", "plot the pump rate", "and the fan speed in May?"])
async def test_a_channel_that_is_only_live_is_not_replaced_by_a_recorded_one(data, ask, request_):
    (data / "motor.csv").write_text("time,pump_power\n2023-05-01 00:00,7\n2023-05-02 00:00,9\n")
    assert first_line(await ask("mean pump power in May")) == "mean pump power: 8"
    turn = await ask(request_)
    assert turn.status == "needs_input" and "is live, but not recorded" in turn.answer


async def test_close_candidates_lead_to_a_question(ioc, ask):
    turn = await ask("what is the speed now")
    assert turn.status == "needs_input" and "pump_speed" in turn.answer and "fan_speed" in turn.answer
    assert first_line(await ask("fan")) == "fan_speed: 1 Hz"


async def test_a_channel_that_does_not_connect_is_named_and_spoils_no_other(ioc, ask, impatient):
    alone = await ask("read ghost")
    assert alone.status == "failed" and f"T:GHOST did not answer within 1 s at {ioc.address}" in alone.answer
    together = await ask("read ghost and flow")
    assert first_line(together) == "ghost: no value; flow: 116.5 l/min" and "did not answer" in together.answer


@pytest.mark.parametrize(
    "request_",
    [
        "what is the current",
        "what was the mean current in May",
        "current and flow",
        "plot the current flow",
        "what was the flow on 3 May",
        "what is the flow",
        "now the flow",
        "read the flow for May 2023",
        "what is the inlet now",
        "how did the flow change in May",
        "did the flow increase from 3 May to 5 May",
        "change in flow from 2022 to 2023",
        "lower quartile of the flow by day",
        "write the flow to 2023.csv",
        "write a report on the flow",
        "what is the mean flow in this data set",
    ],
)
def test_requests_about_recordings_are_left_alone(data, request_):
    assert not asks_to_read(request_, data) and not asks_to_write(request_, data)


async def test_with_no_live_channel_nothing_is_claimed_or_opened(data, assistant, ask, sockets_opened):
    (data / "channels.toml").write_text('[channels.flow]\nunit = "l/min"\nwatch = true\nmin = 0\nmax = 9\n')
    assert not asks_to_read("read the live flow now", data) and not asks_to_write("set flow to 5", data)
    assert "16 l/min" in (await ask("mean flow")).answer
    assert "There is no live channel" in (await ask("flow", plan={"steps": [{"capability": "read_live"}]})).answer
    async with aclosing(assistant.watch()) as changes:
        assert "live_channels" not in await anext(changes)
    assert not sockets_opened


async def test_no_network_is_searched_until_one_is_named(ask, sockets_opened):
    pytest.importorskip("caproto")
    assert "Set EPICS_CA_ADDR_LIST" in (await ask("read the flow")).answer
    assert not sockets_opened


def test_the_search_list_follows_the_usual_variables(tmp_path, monkeypatch):
    monkeypatch.delenv("EPICS_CA_AUTO_ADDR_LIST")
    with pytest.raises(LiveError, match="until you name one"):
        search_list(tmp_path)
    (tmp_path / ".env").write_text('EPICS_CA_ADDR_LIST="127.0.0.1  127.0.0.1:6000"\nEPICS_CA_SERVER_PORT=7000\n')
    assert search_list(tmp_path) == [("127.0.0.1", 6000), ("127.0.0.1", 7000)]
    for entry in ("127.0.0.1,127.0.0.1", "127.0.0.1:99999"):
        monkeypatch.setenv("EPICS_CA_ADDR_LIST", entry)
        with pytest.raises(LiveError, match="HOST:PORT"):
            search_list(tmp_path)


async def test_a_missing_extra_gives_its_command(ask, monkeypatch):
    monkeypatch.setitem(sys.modules, "caproto", None)
    for request in ("read the flow", "set pump speed to 5"):
        assert 'pip install ".[epics]"' in (await ask(request)).answer
    assert (await ask("mean flow")).status == "answered"


async def test_watching_follows_monitors_without_polling(ioc, assistant, sockets_opened):
    async with asyncio.timeout(30), aclosing(assistant.watch()) as changes:
        assert (await anext(changes))["live_channels"] == {"pump_speed": "1450 rpm"}
        connected = len(sockets_opened)
        for speed in (900, 0):
            await ioc.records["T:SPEED"].write(speed)
            while (await anext(changes))["live_channels"] != {"pump_speed": f"{speed} rpm"}:
                pass
        assert len(sockets_opened) == connected
    assert not [task for task in asyncio.all_tasks() if task.get_coro().__name__ == "follow"]
