"""The default database: one SQLite file, with a lock file beside it for each thread in use."""

import asyncio
import errno
import os
import random
import sqlite3
import threading
from collections.abc import AsyncIterator, Callable, Generator, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, asynccontextmanager, closing, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from langgraph.checkpoint.sqlite import SqliteSaver

from stepwell.context.artifact import digest_of
from stepwell.errors import StorageError
from stepwell.storage.database import Database, Mode, Result, Transaction
from stepwell.storage.migrations import FORMAT_VERSION, SQLITE, check_version, migrate

_APPLICATION_ID = int.from_bytes(b"Stpw")
_BUSY_SECONDS = 30
_SMALLEST_PAGE = 512
_KEPT_LOG_BYTES = 4 * 2**20  # or one large artifact leaves the write-ahead log as large
_CAUSES = {
    "SQLITE_FULL": "cannot be written: the disk is full. Free some space, then resume the thread",
    "SQLITE_IOERR": "cannot be read or written: the disk is full or failing. Check it, then resume the thread",
    "SQLITE_READONLY": "is read-only. Allow writing to the file and its folder, or set STEPWELL_DB",
    "SQLITE_CANTOPEN": "cannot be opened. Check that it is a file, in a folder that is not read-only",
    "SQLITE_CORRUPT": "is damaged. Restore it from a backup, or set STEPWELL_DB to a new file",
    "SQLITE_NOTADB": "is not a Stepwell database, or is damaged. Set STEPWELL_DB to another file",
    "SQLITE_BUSY": f"was locked by another program for {_BUSY_SECONDS} s. Close that program and try again",
}
_SYSTEM_CAUSES: dict[int | None, str] = {
    errno.ENOSPC: "SQLITE_FULL",
    errno.EDQUOT: "SQLITE_FULL",
    errno.EACCES: "SQLITE_READONLY",
    errno.EROFS: "SQLITE_READONLY",
}


class _JoinedSaver(SqliteSaver):
    """The stock saver, less its commit after every statement."""

    @contextmanager
    def cursor(self, transaction: bool = True) -> Iterator[sqlite3.Cursor]:
        with closing(self.conn.cursor()) as cursor:
            yield cursor


class _Transaction:
    def __init__(self, connection: sqlite3.Connection, explaining: Callable[[], AbstractContextManager[None]]) -> None:
        self._connection = connection
        self._explaining = explaining
        self.checkpoints = _JoinedSaver(connection)

    def query(self, sql: str, *values: Any) -> list[tuple[Any, ...]]:
        return self._connection.execute(sql, values).fetchall()

    def stream(self, sql: str) -> Generator[tuple[Any, ...], None, None]:
        with self._explaining():  # or the database that takes the rows would be blamed
            yield from self._connection.execute(sql)

    def many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        self._connection.executemany(sql, rows)

    def drop_checkpoints(self, thread: str, *, keep: str = "") -> None:
        for table in ("checkpoints", "writes"):
            self.query(f"DELETE FROM {table} WHERE thread_id = ? AND checkpoint_id != ?", thread, keep)

    def guard_contents(self, *, deleting: bool) -> None:
        """SQLite has one writer at a time already."""


class SqliteDatabase(Database):
    def __init__(self, path: str) -> None:
        super().__init__(lanes=1)
        self._path = path
        self._locks = None if path == ":memory:" else Path(f"{path}.locks")
        self._in_use = threading.Lock()
        self._last_write: Mode | None = None
        with self._explaining():
            if self._locks:
                _make_folder(self._locks.parent)
                _inspect(path)
            self._connection = sqlite3.connect(path, _BUSY_SECONDS, isolation_level=None, check_same_thread=False)
        self._transaction = _Transaction(self._connection, self._explaining)
        try:
            with self._explaining():
                self._prepare()
        except StorageError:
            self.close()
            raise

    def _prepare(self) -> None:
        if _version(self._connection, self._path) < FORMAT_VERSION:
            with self._lock_file("setup") if self._locks else nullcontext():
                if (version := _version(self._connection, self._path)) < FORMAT_VERSION:
                    self._upgrade(version)
        self._connection.execute("PRAGMA secure_delete = ON")
        self._connection.execute(f"PRAGMA journal_size_limit = {_KEPT_LOG_BYTES}")

    def _upgrade(self, version: int) -> None:
        self._connection.execute("PRAGMA auto_vacuum = INCREMENTAL")
        self._connection.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
        self._transaction.checkpoints.setup()

        def work(transaction: Transaction) -> None:
            migrate(transaction, version, SQLITE)
            transaction.query(f"PRAGMA user_version = {FORMAT_VERSION}")

        self.transact(work, "durable")

    def _transact(self, work: Callable[[Transaction], Result], mode: Mode, thread: str, asked: float) -> Result:
        with self._in_use, self._explaining():
            if mode not in ("read", self._last_write):
                self._connection.execute(f"PRAGMA synchronous = {'FULL' if mode == 'durable' else 'NORMAL'}")
                self._last_write = mode
            self._connection.execute("BEGIN" if mode == "read" else "BEGIN IMMEDIATE")
            with self._connection:
                return work(self._transaction)

    def reclaim_space(self) -> None:
        with self._in_use, self._explaining():
            self._connection.executescript("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE);")

    @asynccontextmanager
    async def _lock_across_processes(self, thread: str, on_wait: Callable[[], None]) -> AsyncIterator[None]:
        if self._locks is None:
            yield
            return
        with self._explaining():
            lock = self._lock_file(digest_of(thread.encode()))
            if not _try_to_take(lock):
                on_wait()
                while not _try_to_take(lock):
                    await asyncio.sleep(random.uniform(0.005, 0.03))
        try:
            yield
        finally:
            with suppress(OSError):  # or each thread would leave a file for ever
                Path(lock.lock_file).unlink()
            lock.release()

    def _lock_file(self, name: str) -> FileLock:
        assert self._locks is not None
        self._locks.mkdir(exist_ok=True)
        # A soft lock would outlive a holder that is killed.
        return FileLock(self._locks / name, thread_local=False, fallback_to_soft=False)

    def _disconnect(self) -> None:
        self._connection.close()

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            code = "_".join(getattr(error, "sqlite_errorname", "").split("_")[:2])
            cause = _CAUSES.get(code, f"is damaged or cannot be used: {error}")
            raise StorageError(f"The database {self._path} {cause}.") from error
        except OSError as error:
            cause = _CAUSES.get(_SYSTEM_CAUSES.get(error.errno, ""), f"cannot be used: {error}")
            raise StorageError(f"The database {self._path} {cause}.") from error


def _inspect(path: str) -> None:
    """Refuse the files that merely connecting to them would change."""
    file = Path(path)
    if file.is_file() and 0 < file.stat().st_size < _SMALLEST_PAGE:  # SQLite takes a single byte for an empty file
        raise StorageError(f"The database {path} {_CAUSES['SQLITE_NOTADB']}.")
    # SQLite would leave read-only side files, which go on blocking writes once the file itself allows them.
    if not all(os.access(place, os.W_OK) for place in (file, file.parent) if place.exists()):
        raise StorageError(f"The database {path} {_CAUSES['SQLITE_READONLY']}.")
    if file.exists() and Path(f"{path}-wal").exists():  # a connection that may write folds this log in as it closes
        with closing(sqlite3.connect(f"{file.absolute().as_uri()}?mode=ro", _BUSY_SECONDS, uri=True)) as reader:
            _version(reader, path)


def _version(connection: sqlite3.Connection, path: str) -> int:
    """Only reads, so that a file which turns out not to be ours stays as it was."""
    application, version, tables = connection.execute(
        "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master)"
        " FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if application != _APPLICATION_ID and (application or version or tables):
        raise StorageError(
            f"{path} is not a Stepwell database: another program made it. Set STEPWELL_DB to another file."
        )
    check_version(version, path)
    return int(version)


def _try_to_take(lock: FileLock) -> bool:
    try:
        lock.acquire(blocking=False)
    except Timeout:
        return False
    return True


def _make_folder(folder: Path) -> None:
    if not folder.is_dir():
        folder.mkdir(parents=True, exist_ok=True)
        if folder.name == ".stepwell":
            (folder / ".gitignore").write_text("*\n", encoding="utf-8")
