import asyncio
import shutil
import sqlite3
from contextlib import closing
from io import BytesIO

import pytest

from stepwell import ConfigurationError, StorageError
from stepwell.assistant.assistant import driver_of, files_of
from stepwell.context.artifact import PART_BYTES
from stepwell.context.origin import now
from stepwell.storage import backup
from stepwell.storage.migrations import TABLES
from stepwell.storage.shared_files import SharedFile
from stepwell.unattended.tables import put_state
from storage.make_fixture import FIXTURES
from storage.workshop import CAPABILITIES, file_of, notes, query, say, stalled_turn, write_then
from support.project import Project


def rows_of(db):
    return {table: sorted(query(db, f"SELECT * FROM {table}"), key=repr) for table in TABLES}


async def back_up(assistant, file):
    return await asyncio.to_thread(backup.back_up, driver_of(assistant).database, assistant.settings, file)


async def restore(assistant, file):
    return await backup.restore(driver_of(assistant).database, assistant.settings, file)


@pytest.mark.parametrize("target", ["sqlite", "postgres"])
async def test_all_that_was_stored_comes_back_on_either_kind(workshop, db, target, tmp_path, request, monkeypatch):
    file, upload = tmp_path / "backup", SharedFile("uploads/owner", "1", "rig.csv", 4, now())
    async with workshop.open(db=db) as assistant:
        await say(assistant, "answered", "a", size=PART_BYTES + 1)
        await assistant.ask("publish", "answered", write_then("publish", "b", "c"))
        await assistant.approve("answered")
        await assistant.ask("publish", "waiting", write_then("publish", "draft", "final"))
        await assistant.users.add("zoe", "approver")
        await assistant.notes.add("The seal is new")
        monkeypatch.setenv("STEPWELL_NOTIFY_OPS", "json://127.0.0.1")
        schedule = await assistant.schedules.add("notes", "list_notes", cron="hourly", notify="ops")
        monkeypatch.delenv("STEPWELL_NOTIFY_OPS")  # so its message stays undelivered
        async with (database := driver_of(assistant).database).lock("test"):
            await database.run(
                lambda tx: put_state(tx, schedule.model_copy(update={"next_run": now()})), "write", "test"
            )
        await assistant.tick()
        await assistant.save_routine("answered", "again", turns=[1])
        await files_of(assistant).add(upload, BytesIO(b"rows"))
        workshop.write(assistant.settings.folder_beside_db("files") / "export.csv", "saved")
        running = await stalled_turn(assistant, workshop, "running")
        await back_up(assistant, file)
        rows, data, audit = rows_of(db), await file_of(assistant, "answered", "a"), await assistant.audit()
        workshop.write("go", "")
        await running
        shutil.rmtree(assistant.settings.folder_beside_db("files"))
    other = Project(tmp_path / "other")
    other.add("workshop", CAPABILITIES)
    other.write("go", "")
    new = other.db if target == "sqlite" else request.getfixturevalue("postgres").empty_database()
    async with other.open(db=new, embeddings="none") as assistant:
        await restore(assistant, file)
        assert [table for table in TABLES if not rows[table]] == ["shares", "sessions"]
        assert rows_of(new) == rows and await assistant.audit() == audit
        assert len(data) == PART_BYTES + 1 and await file_of(assistant, "answered", "a") == data
        assert (await assistant.approve("waiting")).status == (await assistant.resume("running")).status == "answered"
        assert other.trace() == ["start final", "end final", "start second", "end second"]
        assert await notes(assistant, "running") == ["first", "second"]
        assert (await assistant.run("again")).status == "answered"
        await files_of(assistant).fetch(path := files_of(assistant).path_of(upload))
        assert path.read_bytes() == b"rows"
        assert (assistant.settings.folder_beside_db("files") / "export.csv").read_text() == "saved"


async def test_what_is_written_during_a_backup_is_not_in_it(assistant, workshop, db, tmp_path, monkeypatch):
    def copy_late(source, target):
        source.query("SELECT 1 FROM threads")
        asyncio.run_coroutine_threadsafe(say(assistant, "late", "b"), loop).result()
        copy(source, target)

    await say(assistant, "early", "a")
    rows, copy, loop = rows_of(db), backup._copy, asyncio.get_running_loop()
    monkeypatch.setattr(backup, "_copy", copy_late)
    async with workshop.open() as other:
        await back_up(other, tmp_path / "backup")
    assert rows_of(tmp_path / "backup") == rows != rows_of(db)


async def test_nothing_is_overwritten(assistant, workshop, tmp_path):
    await say(assistant, "old", "a")
    routine = workshop.write("routines/check.toml", "first")
    await back_up(assistant, file := tmp_path / "backup")
    assert file.stat().st_mode & 0o077 == 0
    with pytest.raises(ConfigurationError, match="exists already"):
        await back_up(assistant, file)
    with pytest.raises(ConfigurationError, match="not empty"):
        await restore(assistant, file)
    routine.write_text("second")
    async with workshop.open(db=tmp_path / "new") as new:
        _, aside = await restore(new, file)
    assert (routine.read_text(), aside[routine].read_text()) == ("second", "first")


@pytest.mark.parametrize("harm", ["emptied", "cut", "altered"])
async def test_a_damaged_backup_restores_nothing(workshop, tmp_path, harm):
    async with workshop.open() as assistant:
        await say(assistant, "old", "a")
        await back_up(assistant, file := tmp_path / "backup")
    if harm == "altered":
        with closing(sqlite3.connect(file)) as connection, connection:
            connection.execute("UPDATE contents SET body = x'00'")
    else:
        file.write_bytes(file.read_bytes()[: 0 if harm == "emptied" else -4096])
    async with workshop.open(db=tmp_path / "new") as new:
        with pytest.raises((ConfigurationError, StorageError), match="damaged"):
            await restore(new, file)
        assert await new.threads.list() == []


def test_the_commands_take_a_released_database_with_its_uploads(workshop):
    assert "no database" in workshop.run("backup", "copy", status=2).stderr
    workshop.write(f".stepwell/uploads/{'a' * 32}/{'b' * 16}/rig.csv", "rows")
    shutil.copy(FIXTURES / "format-3/threads.sqlite", workshop.db)
    workshop.run("backup", "copy")
    told = workshop.run("restore", "copy", "--db", "new/threads.db").stderr
    assert "threads: 3" in told and "uploads and saved routines: 1" in told
