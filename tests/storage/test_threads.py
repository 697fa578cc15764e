"""Fork, export, import, clear and delete, on both databases."""

import json
import random
from pathlib import Path

import pytest

from stepwell.errors import ConfigurationError, ContextError, ThreadError
from storage.workshop import file_of, interrupt_turn, notes, query, requests, say, stalled_turn, write, write_then


def data(key, size):
    return random.Random(key).randbytes(size)


async def test_a_fork_holds_the_thread_as_it_was_after_any_turn_and_goes_its_own_way(assistant):
    await say(assistant, "t", "a", "b", "c", size=10)
    for number in (1, 2, 3):
        assert (await assistant.threads.fork("t", f"f{number}", number)).turns == number
        assert (await say(assistant, f"f{number}", "own")).turn == number + 1
        assert await notes(assistant, f"f{number}") == [*"abc"[:number], "own"]
        assert (await assistant.variables(f"f{number}"))["notes"] == number + 1
    assert await notes(assistant, "t") == await requests(assistant, "t") == ["a", "b", "c"]
    assert await file_of(assistant, "f1", "a") == data("a", 10)
    later = (await assistant.context("t")).get_context("NOTE", "b").file
    with pytest.raises(ContextError, match="has no artifact"):
        await assistant.artifact("f1", later.digest)


async def test_a_fork_takes_neither_a_waiting_approval_nor_a_running_turn(assistant, workshop):
    await say(assistant, "t", "a")
    await assistant.ask("publish", "t", write_then("publish", "b", "c"))
    await assistant.threads.fork("t", "f")
    assert (await assistant.pending("f"), await notes(assistant, "f")) == ([], ["a"])
    running = await stalled_turn(assistant, workshop, "f")
    assert (await assistant.threads.fork("f", "g")).turns == 1
    workshop.write("go", "")
    assert (await running).status == "answered"
    assert await notes(assistant, "g") == ["a"]


async def test_a_refused_fork_makes_nothing(assistant):
    await say(assistant, "t", "a")
    await assistant.ask("publish", "waits", write_then("publish", "b", "c"))
    refusals = {
        ("t", "t", None): "exists already",
        ("t", "f", 2): "no finished turn 2",
        ("t", "f", 0): "no finished turn 0",
        ("waits", "f", None): "no finished turn to fork from",
        ("waitz", "f", None): "Did you mean `waits`",
        ("t", "a\0b", None): "printable",
    }
    for arguments, message in refusals.items():
        with pytest.raises(ThreadError, match=message):
            await assistant.threads.fork(*arguments)
    assert [info.id for info in await assistant.threads.list()] == ["waits", "t"]
    assert [info.id for info in await assistant.threads.list(limit=1)] == ["waits"]
    assert [info.id for info in await assistant.threads.list(limit=10**30, offset=1)] == ["t"]
    assert await assistant.threads.list(offset=10**30) == []


async def test_an_export_moves_whole_to_another_database_and_back(assistant, workshop, tmp_path):
    await say(assistant, "t", "a", "b", size=1000)
    await assistant.set_variables("t", {"limit": 1.0, "on": True, "big": 2**70})
    export = json.loads(json.dumps(await assistant.threads.export("t"), sort_keys=True))
    async with workshop.open(db=tmp_path / "other.db", embeddings="none") as other:
        assert (await other.threads.import_(export)).title == "a"
        assert json.dumps(await other.threads.store("t")) == json.dumps(await assistant.threads.store("t"))
        await say(other, "t", "c")
        await assistant.threads.delete("t")
        await assistant.threads.import_(await other.threads.export("t"), "back")
    assert await requests(assistant, "back") == ["a", "b", "c"]
    await assistant.threads.fork("back", "early", 1)
    assert await notes(assistant, "early") == ["a"]
    assert await file_of(assistant, "early", "a") == data("a", 1000)


async def test_an_export_has_an_unfinished_turn_as_cancelled_and_leaves_the_original_open(assistant, workshop):
    await interrupt_turn(assistant, workshop, "cut")
    await assistant.ask("publish", "waits", write_then("publish", "first", "c"))
    for thread in ("cut", "waits"):
        assert (await assistant.threads.import_(await assistant.threads.export(thread), f"{thread}2")).turns == 1
        assert (await assistant.last_turn(f"{thread}2")).status == "cancelled"
        assert (await notes(assistant, f"{thread}2"), await assistant.pending(f"{thread}2")) == (["first"], [])
    workshop.write("go", "")
    assert (await assistant.resume("cut")).status == (await assistant.approve("waits")).status == "answered"


async def test_a_damaged_export_is_refused_whole(assistant, db):
    await say(assistant, "t", "a", size=100)
    export = await assistant.threads.export("t")
    await assistant.threads.delete("t")
    [artifact], content = export["artifacts"], next(iter(export["contents"]))
    faults = [
        ({"format": "other"}, "not a thread export"),
        ({"version": 2}, "newer"),
        ({"version": "2"}, "version"),
        ({"log": None}, "log"),
        ({"log": [{"turn": 2**70, "changes": []}]}, "turn"),
        ({"log": export["log"][:-1]}, "log .* was altered"),
        ({"artifacts": {}}, "artifacts was altered"),
        ({"contents": {}}, "missing"),
        ({"contents": export["contents"] | {content: "{}"}}, "altered"),
        ({"contents": export["contents"] | {content: "[" * 100_000}}, "damaged"),
        ({"artifacts": {artifact: {"turn": 1, "base64": "AAAA"}}}, "altered"),
    ]
    for fault, message in faults:
        with pytest.raises(ConfigurationError, match=message):
            await assistant.threads.import_(export | fault)
    assert query(db, "SELECT (SELECT count(*) FROM threads), (SELECT count(*) FROM contents)") == [(0, 0)]
    await assistant.threads.import_(export)
    with pytest.raises(ThreadError, match="exists already"):
        await assistant.threads.import_(export)


async def test_clear_forgets_turns_and_keeps_context_variables_and_numbering(assistant):
    await say(assistant, "t", "a", "b", "c", size=10)
    assert (await assistant.threads.clear("t", keep=1)).title == "c"
    assert (await requests(assistant, "t"), await notes(assistant, "t")) == (["c"], ["a", "b", "c"])
    await assistant.threads.clear("t")
    await assistant.threads.import_(await assistant.threads.export("t"), "copy")
    for thread in ("t", "copy"):
        assert (await say(assistant, thread, "d")).turn == 4
        assert (await requests(assistant, thread), (await assistant.variables(thread))["notes"]) == (["d"], 4)
        assert await file_of(assistant, thread, "a") == data("a", 10)
    await assistant.ask("publish", "t", write_then("publish", "e", "f"))
    with pytest.raises(ThreadError, match="unfinished turn"):
        await assistant.threads.clear("t")


async def test_variables_set_while_a_turn_waits_leave_it_waiting(assistant):
    waiting = await assistant.ask("publish", "t", write_then("publish", "a", "b"))
    notes = (await assistant.variables("t"))["notes"]
    with pytest.raises(ThreadError, match="may depend on `notes`"):
        await assistant.set_variables("t", {"notes": 10})
    await assistant.set_variables("t", {"shift": "night"})
    assert await assistant.pending("t") == waiting.approvals
    assert (await assistant.approve("t")).status == "answered"
    assert await assistant.variables("t") == {"notes": notes + 1, "shift": "night"}


async def test_delete_frees_what_only_that_thread_used(assistant, workshop, db):
    await say(assistant, "t", "shared", "private", size=1000)
    await assistant.threads.fork("t", "f", 1)
    await interrupt_turn(assistant, workshop, "t")
    await assistant.threads.delete("t")
    assert query(db, "SELECT count(*) FROM contents WHERE length(body) = 1000") == [(1,)]
    assert await file_of(assistant, "f", "shared") == data("shared", 1000)
    await assistant.threads.delete("f")
    tables = ["threads", "contents", "thread_contents", "context_log", "artifacts", "journal", "checkpoints"]
    tables += ["checkpoint_writes", "checkpoint_blobs", "fences"] if "://" in db else ["writes"]
    assert query(db, "SELECT " + " + ".join(f"(SELECT count(*) FROM {table})" for table in tables)) == [(0,)]
    with pytest.raises(ThreadError, match="no thread `f`"):
        await assistant.threads.delete("f")


async def test_delete_gives_the_space_back_and_leaves_no_text_in_the_file(workshop):
    def on_disk():
        return b"".join(file.read_bytes() for file in Path(workshop.db).parent.iterdir() if file.is_file())

    async with workshop.open(embeddings="none") as assistant:
        await say(assistant, "kept", "a")
        await say(assistant, "t", "confidential", size=5_000_000)
        assert len(on_disk()) > 5_000_000
        await assistant.threads.delete("t")
        assert len(on_disk()) < 300_000
        assert b"confidential" not in on_disk()
        assert [file.name for file in Path(f"{workshop.db}.locks").iterdir()] in ([], ["setup"])


async def test_the_commands_export_and_import_and_overwrite_no_file(workshop):
    async with workshop.open(embeddings="none") as assistant:
        await assistant.ask("é\x9b\x1b😀", "t", write("a", size=100))
        taken = workshop.write("taken.json", "mine")
        assert "exists already" in workshop.run("threads", "export", "t", taken, status=2).stderr
        assert taken.read_text() == "mine"
        export = workshop.run("threads", "export", "t").stdout
        assert workshop.run("threads", "import", "-", "copy", stdin=export).stdout == "copy\n"
        assert await assistant.threads.store("copy") == await assistant.threads.store("t")


async def test_search_covers_the_turns_that_a_thread_has_now_and_no_part_of_its_id(assistant):
    async def found(search):
        return sorted(one.id for one in await assistant.threads.list(search=search))

    await assistant.threads.start("abc1", [("Pump check", "Fine"), ("Größe?", "It is at 100% now")])
    await assistant.ask("ÉCLAIR", "abc1", write("x"))
    await assistant.threads.start("abc2", [("Pump noise", "It is at 1000 now")])
    await assistant.threads.rename("abc1", "Night shift")
    assert (await assistant.threads.fork("abc1", "early", 2)).title == "Night shift (copy)"
    assert await found("pump") == ["abc1", "abc2", "early"] and await found("night éclair") == ["abc1"]
    assert await found("GRÖSSE 100%") == await found("100%") == ["abc1", "early"]
    assert await found("abc") == await found("p_mp") == [] and await found("abc2") == ["abc2"]
    await assistant.threads.clear("abc1", keep=1)
    await assistant.threads.delete("early")
    await assistant.threads.start("early")
    assert await found("pump") == ["abc2"] and await found("éclair") == ["abc1"]
