"""What each released format wrote must open, and go on, for ever."""

import json
import shutil
from pathlib import Path

import pytest

from stepwell import Assistant
from stepwell.storage.migrations import FORMAT_VERSION
from storage.make_fixture import FIXTURES
from storage.workshop import file_of, notes, requests, say

every_format = pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))


async def check_answered(assistant):
    assert await requests(assistant, "answered") == ["a", "publish"]
    assert [decision.approved for decision in (await assistant.threads.turns("answered"))[1].decisions] == [True]
    assert (await say(assistant, "answered", "d")).turn == 3
    assert await notes(assistant, "answered") == ["a", "b", "c", "d"]
    assert (await assistant.dialog("answered")).misc == {"notes": 4, "operator": "Zoë", "limit": 2.5}
    await assistant.threads.fork("answered", "early", 1)
    assert await notes(assistant, "early") == ["a"]
    assert len(await file_of(assistant, "early", "a")) == 64


@every_format
async def test_a_stored_database_opens_and_each_of_its_threads_goes_on(workshop, tmp_path, version):
    db = shutil.copy(FIXTURES / f"format-{version}" / "threads.sqlite", tmp_path)
    workshop.write("go", "")
    async with workshop.open(db=db, embeddings="none") as assistant:
        statuses = {info.id: info.status for info in await assistant.threads.list()}
        assert statuses == {"answered": "answered", "waiting": "needs_approval", "interrupted": "unfinished"}
        assert "answered" in [info.id for info in await assistant.threads.list(search="publish")]
        [action] = await assistant.pending("waiting")
        assert (await assistant.approve("waiting", expect=action.digest)).status == "answered"
        assert (await assistant.resume("interrupted")).status == "answered"
        assert workshop.trace() == ["start final", "end final", "start second", "end second"]
        assert await notes(assistant, "waiting") == ["draft", "final"]
        assert await notes(assistant, "interrupted") == ["first", "second"]
        await check_answered(assistant)


@every_format
async def test_a_stored_export_imports_and_goes_on(assistant, version):
    await assistant.threads.import_(json.loads((FIXTURES / f"format-{version}" / "export.json").read_text()))
    await check_answered(assistant)


async def test_the_bundled_applications_threads_of_format_1_open_whole_and_take_new_requests(tmp_path):
    """No class has their contexts' types any more, and no capability their steps' names."""
    exports = json.loads((FIXTURES / "format-1" / "bundled_threads.json").read_text())
    async with Assistant.open(Path(__file__).parents[2], db=tmp_path / "db", tz="UTC", embeddings="none") as assistant:
        for thread, export in exports.items():
            await assistant.threads.import_(export)
            before, contexts = await assistant.threads.turns(thread), await assistant.context(thread)
            turn = await assistant.ask("What was the average flow in May 2025?", thread)
            assert turn.answer.startswith("mean flow: 204.306 l/min"), turn.answer
            assert before and (await assistant.threads.turns(thread))[:-1] == before
            stored = (await assistant.context(thread)).get_raw_data()
            assert all(stored[kind] == old for kind, old in contexts.get_raw_data().items() if kind[0] != "_")
