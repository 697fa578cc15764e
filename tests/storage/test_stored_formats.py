"""What each released format wrote must open, and go on, for ever."""

import json
import shutil

import pytest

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
