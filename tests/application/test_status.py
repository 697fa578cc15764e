"""`show_status` calls nothing fine that is beyond its limits, stale or has no limits."""

from datetime import UTC, datetime, timedelta

import pytest

from support.project import written

LIMITS = '[channels.flow]\nunit = "l/min"\nlimits = { low = 100 }\n[channels.temp]\nlimits = [5, 8]\n'


def record(data, flow, temp=lambda back: 6, ago=timedelta(minutes=20), limits=LIMITS):
    """Ten days of hourly samples. `flow` and `temp` give the value so many hours before the end."""
    end = datetime.now(UTC).replace(microsecond=0) - ago
    rows = [f"{(end - timedelta(hours=back)).isoformat()},{flow(back)},{temp(back)}" for back in range(240, -1, -1)]
    (data / "plant.csv").write_text("\n".join(["time,flow,temp", *rows]))
    (data / "channels.toml").write_text(limits)


@pytest.mark.parametrize(
    ("recording", "verdict"),
    [
        ({"flow": lambda back: 50 if back == 200 else 120}, "OK. The latest values are within their limits."),
        (
            {"flow": lambda back: 50 if back in (30, 31, 90) else 120},
            "Needs a look. The latest values are within their limits; 2 excursions in the last 7 days.",
        ),
        (
            {"flow": lambda back: 50 if back < 3 else 120},
            "Not OK. Beyond limits: flow at 50 l/min; 1 excursion in the last 7 days.",
        ),
        (
            {"flow": lambda back: 120, "temp": lambda back: "" if back < 20 else 6},
            "Needs a look. The latest values are within their limits; no recent value of temp.",
        ),
        (
            {"flow": lambda back: 120, "temp": lambda back: "" if back < 200 else 6},
            "Needs a look. The latest values are within their limits; no recent value of temp.",
        ),
        ({"flow": lambda back: 120, "limits": ""}, "Cannot tell. No limits are set to judge the values by."),
    ],
)
async def test_the_verdict_comes_first(ask, data, recording, verdict):
    record(data, **recording)
    assert (await ask("status", plan=written("show_status"))).answer.splitlines()[0] == verdict


async def test_a_recording_that_ended_long_ago_is_old_and_never_fine(ask, data):
    record(data, lambda back: 120, ago=timedelta(days=40))
    answer = (await ask("status", plan=written("show_status"))).answer
    assert answer.startswith("The data is old: it ends ") and "40 days ago. The last values were within" in answer
    assert "within limits" not in answer


async def test_a_channel_that_is_named_has_its_value_first(ask, data):
    record(data, lambda back: 120 + back)
    assert (await ask("what is the flow now")).answer.startswith("flow: 120 l/min. OK.")


async def test_a_log_of_text_is_not_judged(ask, data):
    (data / "channels.toml").unlink()
    (data / "plant.csv").write_text(
        "time,event\n2024-01-01 10:00,start\n2024-01-01 10:07,stop\n2024-01-02 11:00,start\n"
    )
    assert (await ask("is everything OK?")).answer.startswith("Cannot tell. The data is all text")
