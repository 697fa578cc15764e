"""Files that every worker needs. The database has each one, and a worker makes its own copy at the first use.

A file never changes, though its settings may. A deleted one leaves a row with only its id, which tells the other
workers to remove their copies.
"""

import asyncio
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import IO

from stepwell.context.artifact import digest_of, parts_listed_in, pieces_of
from stepwell.errors import StorageError
from stepwell.settings import Settings
from stepwell.storage.contents import get_contents, put_contents, release
from stepwell.storage.database import Database, Transaction
from stepwell.storage.files import DERIVED, SETTINGS, drafted, settings_beside, write_whole

UPLOADS, ROUTINES = "uploads", "saved/routines"
_COPY = ".copy"  # tells a copy from an upload that an earlier release kept only as a file


@dataclass(frozen=True)
class SharedFile:
    folder: str
    id: str
    name: str
    size: int
    created: datetime


class SharedFiles:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database = database
        self._settings = settings
        self._deletions_seen = 0

    def path_of(self, file: SharedFile) -> Path:
        """Where this worker's copy is, or will be."""
        return self._settings.folder_beside_db(file.folder) / file.id / file.name

    async def in_folder(self, folder: str) -> list[SharedFile]:
        """The newest first."""
        return await self._database.run(lambda transaction: _listed(transaction, folder))

    async def add(
        self, file: SharedFile, source: IO[bytes], check: Callable[[list[SharedFile]], None] = lambda others: None
    ) -> None:
        """Store it whole or not at all. `check` gets the folder's other files, and may raise to refuse it."""

        def work(transaction: Transaction) -> None:
            if _row(transaction, file.folder, file.id):
                return
            check(_listed(transaction, file.folder))
            digest = put_file(transaction, _holder(file.folder, file.id), source)
            created = file.created.astimezone(UTC).isoformat(timespec="microseconds")
            values = file.folder, file.id, file.name, file.size, created, digest
            transaction.query("INSERT INTO files VALUES (?, ?, ?, ?, ?, ?, NULL)", *values)

        await self._write(file.folder, work)

    async def set_settings(self, file: SharedFile, settings: str) -> None:
        """Text that says how to read the file. Each copy gets it as the file SETTINGS beside it."""
        sql = "UPDATE files SET settings = ? WHERE folder = ? AND id = ? AND digest IS NOT NULL"
        await self._write(file.folder, lambda transaction: transaction.query(sql, settings, file.folder, file.id))

    async def delete(self, file: SharedFile) -> None:
        def work(transaction: Transaction) -> None:
            emptied = "name = NULL, size = NULL, created = NULL, digest = NULL, settings = NULL"
            transaction.query(f"UPDATE files SET {emptied} WHERE folder = ? AND id = ?", file.folder, file.id)
            release(transaction, _holder(file.folder, file.id))

        await self._write(file.folder, work)
        await self.remove_deleted_copies()
        await asyncio.to_thread(self._database.reclaim_space)

    async def fetch(self, path: Path) -> None:
        """Have the copy at `path` be there, or be gone if its file was deleted."""
        key = "/".join(path.parts[-4:-2]), path.parent.name

        def work(transaction: Transaction) -> bool:
            for digest, settings in _row(transaction, *key):
                if digest is None:
                    shutil.rmtree(path.parent, ignore_errors=True)
                elif not path.exists() or (settings or "") != settings_beside(path):
                    _copy(transaction, digest, settings, path)
                    return True
            return False

        if await self._database.run(work):
            await self._database.run(work)  # it may have been deleted meanwhile

    async def copies_of(self, folder: str) -> list[Path]:
        """Of all its files, made now if need be."""
        paths = [self.path_of(file) for file in await self.in_folder(folder)]
        for path in (path for path in paths if not path.exists()):
            await self.fetch(path)
        return paths

    async def remove_deleted_copies(self) -> None:
        def work(transaction: Transaction) -> None:
            [(count,)] = transaction.query("SELECT count(*) FROM files WHERE digest IS NULL")
            if count != self._deletions_seen:
                for folder, file in transaction.query("SELECT folder, id FROM files WHERE digest IS NULL"):
                    shutil.rmtree(self._settings.folder_beside_db(folder) / file, ignore_errors=True)
            self._deletions_seen = count

        await self._database.run(work)

    async def take_in_old_uploads(self) -> None:
        """Store the uploads that are only files on this machine, as releases before 0.3 kept them."""
        await self.remove_deleted_copies()
        for place in list(self._settings.folder_beside_db(UPLOADS).glob("*/*/")):
            if (place / _COPY).exists():
                continue
            if (path := next(place.glob("[!.]*"), None)) is None:  # a kill cut it off
                shutil.rmtree(place, ignore_errors=True)
                continue
            try:
                facts, folder = path.stat(), f"{UPLOADS}/{place.parent.name}"
                file = SharedFile(folder, place.name, path.name, facts.st_size, datetime.fromtimestamp(facts.st_mtime))
                with path.open("rb") as source:
                    await self.add(file, source)
                (place / DERIVED).mkdir(exist_ok=True)
            except OSError as error:
                raise StorageError(f"The upload {path} cannot be read: {error.strerror}.") from None

    async def _write(self, folder: str, work: Callable[[Transaction], object]) -> None:
        lock = f"\tfolder {folder}"  # no thread has a tab in its id
        async with self._database.lock(lock):
            await self._database.run(work, "durable", lock)


def put_file(transaction: Transaction, holder: str, source: IO[bytes]) -> str:
    """Store a file of any size in `contents`, and give the digest that `write_file` takes."""
    source.seek(0)
    for piece in pieces_of(source):
        put_contents(transaction, holder, {(digest := digest_of(piece)): piece})
    return digest


def write_file(transaction: Transaction, digest: str, path: Path) -> None:
    [(_, body)] = get_contents(transaction, [digest])
    with drafted(path) as draft, draft.open("wb") as output:
        if not (parts := parts_listed_in(body)):
            output.write(body)
        output.writelines(data for part in parts for _, data in get_contents(transaction, [part]))


def _copy(transaction: Transaction, digest: str, settings: str | None, path: Path) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        (path.parent / _COPY).touch()
        (path.parent / DERIVED).mkdir(exist_ok=True)
        if settings is not None:
            write_whole(path.with_name(SETTINGS), settings.encode())
        if not path.exists():
            write_file(transaction, digest, path)
    except OSError as error:
        raise StorageError(f"A copy of {path.name} cannot be written to {path.parent}: {error.strerror}.") from None


def _holder(folder: str, file: str) -> str:
    """What refers to a file's contents, as a thread does to its own."""
    return f"\tfile {folder}/{file}"


def _row(transaction: Transaction, folder: str, file: str) -> list[tuple[str | None, str | None]]:
    return transaction.query("SELECT digest, settings FROM files WHERE folder = ? AND id = ?", folder, file)


def _listed(transaction: Transaction, folder: str) -> list[SharedFile]:
    sql = "SELECT id, name, size, created FROM files WHERE folder = ? AND digest IS NOT NULL ORDER BY created DESC, id"
    rows = transaction.query(sql, folder)
    return [SharedFile(folder, file, name, size, datetime.fromisoformat(time)) for file, name, size, time in rows]
