"""Requests that once gave a wrong number, each with the right one. `numbers/cases.jsonl` says why it is right."""

import json
import re
from pathlib import Path

import pytest

from stepwell import Assistant
from support.answers import first

ROOT, NUMBERS = Path(__file__).parents[2], Path(__file__).parent / "numbers"
CASES = [json.loads(line) for line in (NUMBERS / "cases.jsonl").read_text("utf-8").splitlines()]


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case['data']}: {case['today']}")
async def test_the_first_line_has_the_right_number(tmp_path, case):
    data, zone = NUMBERS / case["data"], case.get("tz", "UTC")
    async with Assistant.open(ROOT, db=tmp_path / "threads.db", data=data, tz=zone) as assistant:
        line = first(await assistant.run(case["run"], case["parameters"]))
    value = re.search(r"(?:^|: )(-?\d+(?:\.\d+)?)", line)
    assert value and float(value[1]) in [pytest.approx(one, abs=0.005) for one in case["expected"]], line


async def test_a_range_of_directions_may_lie_across_north(tmp_path):
    async with Assistant.open(ROOT, db=tmp_path / "threads.db", data=NUMBERS / "wind", tz="UTC") as assistant:
        assert first(await assistant.ask("How long was the direction between 315 and 45?")).endswith(": 48 h")


async def test_a_falling_range_wraps_where_the_channel_may_be_a_direction(tmp_path):
    rows = "".join(f"2025-01-0{day},{angle}\n" for day, angle in enumerate([350, 10, 180, 20], 1))
    (data := tmp_path / "yaw.csv").write_text(f"time,nacelle_position\n{rows}")
    async with Assistant.open(ROOT, db=tmp_path / "threads.db", data=data, tz="UTC") as assistant:
        asked = await assistant.ask("What share of the time was the nacelle position between 315 and 45?", "t")
        assert first(asked).endswith("at or above 315 or nacelle position at or below 45: 75 %")
