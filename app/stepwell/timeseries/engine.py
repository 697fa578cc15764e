"""DuckDB, and the cache folder that holds what has been parsed."""

import hashlib
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from platformdirs import user_cache_path

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

MEMORY_LIMIT = "200MB"  # beyond it, sorts and joins spill to the cache folder
KEEP_UNUSED_SECONDS = 30 * 86400
CACHE_FORMAT = 1


def cache_root() -> Path:
    return user_cache_path("stepwell") / "recordings"


@cache
def _database(root: Path, memory_limit: str | None) -> "DuckDBPyConnection":
    import duckdb

    root.mkdir(parents=True, exist_ok=True)
    return duckdb.connect(
        config={
            **({"memory_limit": memory_limit} if memory_limit else {}),
            "threads": min(4, os.cpu_count() or 1),  # each thread holds buffers of its own
            "temp_directory": str(root / f"spill-{uuid4().hex}"),
            "autoinstall_known_extensions": False,
            "enable_external_file_cache": False,
        }
    )


def _cursor(memory_limit: str | None) -> "DuckDBPyConnection":
    return _database(cache_root(), memory_limit).cursor().execute("SET enable_progress_bar = false")


def query(sql: str) -> list[tuple[Any, ...]]:
    """Run one statement. Safe to call from several threads."""
    import duckdb

    try:
        with _cursor(MEMORY_LIMIT) as cursor:
            return cursor.execute(sql).fetchall()
    except duckdb.OutOfMemoryException:  # an exact quantile holds every value, and cannot spill
        with _cursor(None) as cursor:
            return cursor.execute(sql).fetchall()


def stream(sql: str) -> Iterator[tuple[Any, ...]]:
    """The rows of a query, without holding them all."""
    with _cursor(MEMORY_LIMIT) as cursor:
        cursor.execute(sql)
        while rows := cursor.fetchmany(10_000):
            yield from rows


def literal(text: object) -> str:
    """Text as an SQL string. Every name and path from outside enters SQL through here."""
    return "'" + str(text).replace("'", "''").replace("\0", "") + "'"


def file_literal(path: Path) -> str:
    """A path as an SQL string that DuckDB's readers will not take for a pattern."""
    return literal("".join(f"[{char}]" if char in "*?[" else char for char in str(path)))


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode(errors="backslashreplace")).hexdigest()[:20]


def stamp(path: Path) -> str:
    """Changes whenever the file does; empty if the file is absent."""
    try:
        status = path.stat()
    except OSError:
        return ""
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def cache_folder(path: Path, version: str) -> Path:
    """The folder for what is derived from this version of a file. Making it drops older versions and unused entries."""
    entry = cache_root() / digest(path)
    folder = entry / digest(CACHE_FORMAT, version)
    if not folder.exists():
        folder.mkdir(parents=True, exist_ok=True)
        with suppress(FileNotFoundError):  # another process is tidying too
            unused = [old for old in entry.parent.iterdir() if time.time() - old.stat().st_mtime > KEEP_UNUSED_SECONDS]
            for old in {*entry.iterdir(), *unused} - {folder}:
                shutil.rmtree(old, ignore_errors=True)
    entry.touch()
    return folder


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """A path to write to, which becomes `target` only once it is whole."""
    partial = target.with_name(f"{uuid4().hex}.partial")
    try:
        yield partial
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
