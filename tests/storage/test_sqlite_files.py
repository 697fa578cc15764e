"""Files that cannot be used: each gives an error that names the cause, and comes to no harm."""

import asyncio
import os
import pwd
import resource
import shutil
import sqlite3
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
from langgraph.checkpoint.sqlite import SqliteSaver

from stepwell.errors import StorageError
from stepwell.storage import migrations, sqlite
from stepwell.storage.opening import open_database
from storage.workshop import file_of, notes, query, requests, say, write_then


def contents(folder):
    """Every file's bytes, but for SQLite's shared memory, which any reader rebuilds."""
    return {f.name: f.read_bytes() for f in folder.iterdir() if f.is_file() and not f.name.endswith("-shm")}


def execute(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)


def stock_langgraph(path):
    with SqliteSaver.from_conn_string(str(path)) as saver:
        saver.setup()


def crashed_program(path):
    """Another program's database, with its last commit still in the write-ahead log."""
    with closing(sqlite3.connect(live := path.with_name("live.db"))) as connection:
        connection.executescript("PRAGMA journal_mode = WAL; CREATE TABLE theirs (x)")
        shutil.copy(live, path)
        shutil.copy(f"{live}-wal", f"{path}-wal")


def newer(path):
    open_database(str(path)).close()
    execute(path, "PRAGMA user_version = 99")


def truncated(path):
    open_database(str(path)).close()
    os.truncate(path, 6000)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda path: path.write_text("time,value\n" * 500), "not a Stepwell database"),
        (lambda path: path.write_text("\n"), "not a Stepwell database"),
        (lambda path: execute(path, "CREATE TABLE threads (id)"), "another program made it"),
        (stock_langgraph, "another program made it"),
        (crashed_program, "another program made it"),
        (newer, "format version 99, which is newer"),
        (truncated, "is damaged"),
        (Path.mkdir, "Check that it is a file"),
    ],
)
def test_a_file_that_is_not_a_usable_database_is_refused_and_left_as_it_was(tmp_path, make, cause):
    make(path := tmp_path / "threads.db")
    before = contents(tmp_path)
    with pytest.raises(StorageError, match=cause) as refusal:
        open_database(str(path))
    assert str(path) in str(refusal.value)
    assert contents(tmp_path) == before


@contextmanager
def unprivileged():
    """Root may write to anything."""
    if os.geteuid() != 0:
        yield
        return
    nobody = pwd.getpwnam("nobody").pw_uid
    os.setresuid(nobody, nobody, 0)
    try:
        yield
    finally:
        os.setresuid(0, 0, 0)


@pytest.mark.parametrize("locked", ["threads.db", "."])
def test_a_read_only_database_is_refused_and_works_again_once_it_is_writable(tmp_path, locked):
    open_database(str(tmp_path / "imports.db")).close()  # that user may not be able to read the packages
    with unprivileged(), tempfile.TemporaryDirectory(dir="/tmp") as name:
        folder = Path(name)
        open_database(path := str(folder / "threads.db")).close()
        before = contents(folder)
        (folder / locked).chmod(0o555)
        with pytest.raises(StorageError, match="is read-only"):
            open_database(path)
        assert contents(folder) == before
        (folder / locked).chmod(0o755)
        with closing(open_database(path)) as database:
            database.transact(lambda transaction: transaction.query("DELETE FROM threads"), "write")


async def test_whichever_page_is_destroyed_a_read_is_right_or_reports_damage(workshop):
    async def read():
        async with workshop.open(embeddings="none") as assistant:
            threads = assistant.threads
            return await threads.list(), await assistant.state("t"), await threads.export("t")

    async with workshop.open(embeddings="none") as assistant:
        await say(assistant, "t", "a", "b", size=10_000)
    whole, expected, reported = workshop.db.read_bytes(), await read(), 0
    for start in range(0, len(whole), 4096):
        workshop.db.write_bytes(damaged := whole[:start] + b"\xff" * 4096 + whole[start + 4096 :])
        try:
            assert await read() == expected
        except StorageError as error:
            assert "damaged" in str(error)
            reported += 1
        assert workshop.db.read_bytes() == damaged
    assert reported > 10


@pytest.mark.parametrize(
    "edit",
    [
        "UPDATE contents SET body = CAST(replace(CAST(body AS TEXT), 'first', 'frost') AS BLOB)",
        "DELETE FROM contents WHERE rowid = 1",
        "DELETE FROM context_log WHERE seq = 1",
        "UPDATE context_log SET changes = '[['",
        "UPDATE checkpoints SET checkpoint = x'c1'",
        "UPDATE threads SET updated = 'soon'",
    ],
)
async def test_damage_that_sqlite_cannot_see_is_reported_before_anything_is_written(workshop, edit):
    async with workshop.open(embeddings="none") as assistant:
        await say(assistant, "t", "first")
    execute(workshop.db, edit)
    before = contents(workshop.db.parent)
    async with workshop.open(embeddings="none") as assistant:
        with pytest.raises(StorageError, match="damaged"):
            await say(assistant, "t", "second")
    assert contents(workshop.db.parent) == before


@contextmanager
def room_for(size):
    """No file of this process can grow past `size`. Python ignores the signal, so the write fails."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


async def test_wherever_the_disk_fills_up_the_turn_resumes_once_there_is_room(workshop):
    finished, failures = [], 0

    def listen(event):
        if event.type == "step" and event.status == "done":
            finished.append(event.step)

    async with workshop.open(embeddings="none") as assistant:
        await say(assistant, "t", "0")
        for room in range(0, 600_000, 50_000):
            first, second = f"a{room}", f"b{room}"
            plan = write_then("extend", first, second, size=100_000)
            try:
                with room_for(Path(f"{workshop.db}-wal").stat().st_size + room):
                    await assistant.ask(first, "t", plan, on_event=listen)
            except StorageError as error:
                assert "the disk is full" in str(error)
                failures += 1
                if await assistant.resume("t") is None and first not in await requests(assistant, "t"):
                    assert f"start {first}" not in workshop.trace()
                    await assistant.ask(first, "t", plan)
            assert (await notes(assistant, "t"))[-2:] == [first, second]
            assert len(await file_of(assistant, "t", second)) == 100_000
            await assistant.threads.start("spare")
            await assistant.threads.delete("spare")  # which empties the log, so that it has to grow again
        assert (await assistant.variables("t"))["notes"] == len(await notes(assistant, "t"))
    assert failures > 3
    assert finished and all(workshop.trace().count(f"start {key}") == 1 for key in finished)
    assert query(workshop.db, "PRAGMA integrity_check") == [("ok",)]


@pytest.mark.parametrize("room", [0, 4096, 20_000, 50_000])
def test_a_first_open_on_a_full_disk_can_be_tried_again(tmp_path, room):
    with room_for(room), pytest.raises(StorageError, match="the disk is full"):
        open_database(str(tmp_path / "threads.db"))
    assert query(tmp_path / "threads.db", "SELECT count(*) FROM threads") == [(0,)]


async def test_a_program_that_keeps_the_file_locked_is_named_as_the_cause(workshop, monkeypatch):
    monkeypatch.setattr(sqlite, "_BUSY_SECONDS", 0.05)
    async with workshop.open(embeddings="none") as assistant:
        with closing(sqlite3.connect(workshop.db)) as other:
            other.execute("BEGIN IMMEDIATE")
            with pytest.raises(StorageError, match="locked by another program"):
                await asyncio.wait_for(say(assistant, "t", "a"), 30)
        assert (await say(assistant, "t", "a")).turn == 1


def test_a_migration_is_applied_whole_or_not_at_all(tmp_path, monkeypatch):
    open_database(path := str(tmp_path / "threads.db")).close()
    released, version = migrations.MIGRATIONS, migrations.FORMAT_VERSION
    for module in (migrations, sqlite):
        monkeypatch.setattr(module, "FORMAT_VERSION", version + 1)
    monkeypatch.setattr(migrations, "MIGRATIONS", (*released, ("CREATE TABLE later (x)", "NOT SQL")))
    with pytest.raises(StorageError):
        open_database(path)
    monkeypatch.setattr(migrations, "MIGRATIONS", (*released, ("CREATE TABLE later (x)",)))
    assert query(path, "SELECT user_version, (SELECT count(*) FROM later) FROM pragma_user_version") == [
        (version + 1, 0)
    ]
