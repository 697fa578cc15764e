"""Requests about a facility whose channels are known from a catalog."""

from datetime import timedelta
from itertools import product

import pytest

from support.answers import first
from timeseries.archives.appliance import event
from timeseries.archives.plant import START

FIELDS = {"X": "horizontal position", "Y": "vertical position"}


@pytest.fixture(params=[3, 80], ids=["24 channels", "640 channels"])
async def ask(request, site, appliance, assistant_on):
    """Each channel holds its sector's number. One of them falls in the course of 4 March."""
    rows = ["name,description,unit"]
    appliance.events = {}
    for sector, monitor, (field, words) in product(range(1, request.param + 1), range(1, 5), FIELDS.items()):
        name = f"S{sector:02}:BPM{monitor}:{field}"
        rows.append(f"{name},Sector {sector} beam position monitor {monitor} {words},mm")
        step = -0.25 if name == "S02:BPM3:X" else 0.001 * monitor
        appliance.events[name] = [event(START + timedelta(hours=6 * n), sector + step * n) for n in range(6)]
    data = site('catalog = "channels.csv"\n[synonyms]\nhorizontal = ["radial"]', ring=appliance.table)
    (data / "channels.csv").write_text("\n".join(rows))
    async with assistant_on(data) as assistant:

        async def ask(text):
            return await assistant.ask(text, thread="t")

        ask.assistant = assistant
        yield ask


def rows(turn):
    assert turn.status == "answered", turn.answer
    return [line.split("|")[1].strip() for line in turn.answer.splitlines() if line.startswith("| S")]


async def test_a_set_is_measured_as_a_table_and_followed_up(ask):
    turn = await ask("maximum of the horizontal positions in sectors 1 and 2 on 4 March 2024")
    assert rows(turn) == [f"S0{sector}:BPM{monitor}:X" for sector in (1, 2) for monitor in range(1, 5)]
    assert turn.plan["steps"][0]["parameters"]["of"] == ["S{01,02}:BPM{1..4}:X"]
    assert len(rows(await ask("and the minimum?"))) == 8


async def test_a_set_is_ranked(ask):
    turn = await ask("Which BPM in sectors 1 to 3 drifted most on 4 March 2024?")
    assert rows(turn)[0] == "S02:BPM3:X" and "S02:BPM3:X" in first(turn)


async def test_one_channel_by_its_words_its_name_or_a_synonym(ask):
    for name in ("the horizontal position of BPM 2 in sector 3", "S03:BPM2:X", "sector 3 BPM 2 radial position"):
        assert first(await ask(f"minimum of {name} on 4 March 2024")) == "minimum S03:BPM2:X: 3 mm"


async def test_channels_are_found_without_reading_them(ask):
    assert first(await ask("find the vertical positions in sector 2")).startswith("4 channels: S02:BPM1:Y")


@pytest.mark.parametrize(
    "text",
    [
        "mean vacuum pressure in sector 2 on 4 March 2024",
        "mean horizontal position in sector 99 on 4 March 2024",
    ],
)
async def test_what_fits_no_set_gets_no_figure(ask, text):
    assert (await ask(text)).status != "answered"


async def test_a_condition_on_a_set_is_measured_for_each_of_its_channels(ask):
    answer = first(await ask("how long were the horizontal positions in sector 2 above 2 on 4 March 2024"))
    assert answer.startswith("time with S02:BPM1:X above 2 mm: 18 h; time with S02:BPM2:X above")


async def test_names_are_completed(ask):
    assert await ask.assistant.complete("s02:bpm1") == ["S02:BPM1:X", "S02:BPM1:Y"]
