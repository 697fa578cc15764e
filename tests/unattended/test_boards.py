"""Tiles on the bundled application, in this process. tests/server/test_sharing_boards.py has the routes."""

from datetime import datetime

import pytest

from stepwell import ConfigurationError
from stepwell.assistant.assistant import driver_of
from stepwell.server.routes.tiles import pinned, run_tile
from stepwell.unattended.boards import MOST_RANGES, MOST_TILES, Boards
from stepwell.unattended.records import Tile


async def tile_from(site, *requests):
    turns = [await site.ask(text, requests[0]) for text in requests]
    assert turns[-1].status == "answered", turns[-1].answer
    return Tile(id="tile", **await pinned(site, turns[-1].thread, turns[-1].turn))


def figure_of(view):
    return view.blocks[0].result.figures[0].text


async def test_a_tile_takes_new_samples_and_the_boards_range_and_says_when_its_data_is_old(site, plant):
    tile = await tile_from(site, "mean dp", "and the maximum?")
    plant.add(300, 201)
    view = await run_tile(site, tile, "")
    assert (figure_of(view), view.overdue, view.problem) == ("300", {}, "")
    assert figure_of(await run_tile(site, tile, "2026-03-06 10:30 to 2026-03-06 11:00")) == "242"
    plant.add(*[None] * 20)
    assert f"{(await run_tile(site, tile, '')).overdue['dp']:%H:%M}" == "12:02"
    failed = await run_tile(site, tile, "1 March 2026")
    assert "dp has no samples in 2026-03-01" in failed.problem and failed.blocks == []
    await site.run("analyze", {"of": "dp", "during": ["until 2026-03-06 11:00", "since 2026-03-06 11:00"]}, "two")
    assert tile.follows and not (await pinned(site, "two", 1))["follows"]


async def test_a_tile_leaves_no_thread_or_file_and_shows_no_private_note(site):
    tile = await tile_from(site, "plot dp")
    for text, shared in (("mine", False), ("ours", True)):
        await site.notes.add(text, time=datetime(2026, 3, 6, 11), shared=shared)
    folder = site.settings.folder_beside_db("files")
    before = await site.threads.list(), sorted(folder.iterdir())
    [[chart]] = (await run_tile(await site.as_owner(await pin(site, tile)), tile, "")).charts.values()
    assert [text for _, text in chart.notes] == ["ours"]
    assert (await site.threads.list(), sorted(folder.iterdir())) == before


async def pin(site, tile, name="b"):
    return await Boards(driver_of(site)).pin(name, request=tile.request, steps=tile.steps)


async def test_nothing_that_acts_is_pinned_or_run_even_if_it_is_stored(site):
    for text, cause in (("remember that the seal is new", "a board only looks"), ("export dp", "a board keeps none")):
        with pytest.raises(ConfigurationError, match=cause):
            await tile_from(site, text)
    steps = [{"capability": "remember_note", "parameters": {"text": "again"}}]
    assert "a board only looks" in (await run_tile(site, Tile(id="t", request="r", steps=steps), "")).problem
    assert len(await site.notes.list()) == 1


async def test_a_result_is_kept_for_one_refresh_and_there_are_limits(open_site, clock):
    site, runs = await open_site(max_boards=1), []
    boards, tile = Boards(driver_of(site)), Tile(id="t", request="r", steps=[])
    board = await pin(site, tile)

    async def run():
        runs.append(len(runs))
        return str(runs[-1])

    for seconds, expected in ((0, "0"), (50, "0"), (11, "1"), (-3600, "2")):
        clock.move(seconds=seconds)
        assert (await boards.shared_result(board, board.tiles[0], "", run))[0] == expected
    for day in range(1, 20):
        await boards.shared_result(board, board.tiles[0], f"{day} May", run)
    database = driver_of(site).database
    assert len(await database.run(lambda transaction: transaction.query("SELECT 1 FROM occurrences"))) == MOST_RANGES
    with pytest.raises(ConfigurationError, match="1 boards, which is the limit"):
        await pin(site, tile, "another")
    with pytest.raises(ConfigurationError, match=f"{MOST_TILES} tiles, which is the limit"):
        for _ in range(MOST_TILES):
            await pin(site, tile)
    await boards.remove("b")
    assert await database.run(lambda transaction: transaction.query("SELECT 1 FROM occurrences")) == []
