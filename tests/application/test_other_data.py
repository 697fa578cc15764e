"""A thread that goes on with other recordings, or with none that can be read."""

import shutil
from pathlib import Path

import pytest

from stepwell import Assistant
from support.answers import first

PROJECT = Path(__file__).parents[2]


@pytest.fixture
def ask_with(tmp_path):
    async def ask(data, text):
        options = {"db": tmp_path / "db", "tz": "UTC", "model": "none", "embeddings": "none"}
        async with Assistant.open(PROJECT, data=data, **options) as assistant:
            return await assistant.ask(text, "t")

    return ask


async def test_a_thread_asks_before_it_slips_over_to_the_default_data(ask_with, data):
    await ask_with(data, "mean flow in May")
    turn = await ask_with(None, "mean flow in May 2025")
    assert turn.status == "needs_input" and str(data) in turn.answer
    assert "simulated" in (await ask_with(None, "yes")).answer


async def test_a_follow_up_never_reads_other_files_under_the_old_ones_name(ask_with, data, tmp_path):
    other = Path(shutil.copytree(data, tmp_path / "other"))
    await ask_with(data, "mean flow in May")
    assert first(await ask_with(other, "and the max?")) == "maximum flow: 23 l/min"
    (other / "plant.csv").write_text("time,flow\n2023-05-01,5\n2023-05-02,7\n")
    turn = await ask_with(other, "and the min?")
    assert turn.status == "failed" and str(data) in turn.answer
    assert first(await ask_with(other, "min flow in May")) == "minimum flow: 5 l/min"


async def test_a_missing_folder_is_named_as_the_cause(ask_with, tmp_path):
    turn = await ask_with(tmp_path / "nowhere", "average boiler temp in March")
    assert turn.status == "failed" and "nowhere does not exist" in turn.answer
