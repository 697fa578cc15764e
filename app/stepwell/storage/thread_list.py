"""The list of threads, kept up to date in the transactions that change them."""

from datetime import datetime

from pydantic import ValidationError

from stepwell.context.origin import now
from stepwell.context.records import Record, TurnRecord
from stepwell.errors import ThreadError, did_you_mean
from stepwell.storage.contents import damaged
from stepwell.storage.database import Transaction

UNFINISHED = "unfinished"
WAITING = "needs_approval"
LONGEST_ID = 200
_MOST_ROWS = 2**62
_COLUMNS = "id, created, updated, turns, status, title"


class ThreadInfo(Record):
    id: str
    created: datetime
    updated: datetime
    turns: int
    status: str
    """That of the last turn; `unfinished` while it runs or after it was interrupted; `new` before any."""
    title: str
    """The start of the first request."""


def checked_id(thread: object) -> str:
    if not isinstance(thread, str) or not thread.strip() or not thread.isprintable() or len(thread) > LONGEST_ID:
        raise ThreadError(f"A thread id is 1 to {LONGEST_ID} printable characters, not {str(thread)[:40]!r}.")
    return thread


def set_status(transaction: Transaction, thread: str, status: str) -> None:
    moment = now().isoformat(timespec="microseconds")
    transaction.query(
        "INSERT INTO threads VALUES (?, ?, ?, 0, ?, '')"
        " ON CONFLICT (id) DO UPDATE SET updated = excluded.updated, status = excluded.status",
        *(thread, moment, moment, status),
    )


def note_waiting(transaction: Transaction, thread: str, waiting: bool) -> None:
    new, old = (WAITING, UNFINISHED) if waiting else (UNFINISHED, WAITING)
    transaction.query("UPDATE threads SET status = ? WHERE id = ? AND status = ?", new, thread, old)


def note_turn(transaction: Transaction, thread: str, record: TurnRecord) -> None:
    set_status(transaction, thread, record.status)
    title = " ".join(record.request[:200].replace("\0", " ").split())[:80]
    transaction.query(
        "UPDATE threads SET turns = ?, title = CASE title WHEN '' THEN ? ELSE title END WHERE id = ?",
        *(record.number, title, thread),
    )


def list_threads(transaction: Transaction, limit: int | None = None, offset: int = 0) -> list[ThreadInfo]:
    """Most recently used first."""
    bounds = (_MOST_ROWS if limit is None else min(limit, _MOST_ROWS), min(offset, _MOST_ROWS))
    return _infos(transaction, "ORDER BY updated DESC, id LIMIT ? OFFSET ?", *bounds)


def open_threads(transaction: Transaction) -> list[ThreadInfo]:
    """The most recent of those that wait for a decision or have not finished."""
    return _infos(transaction, f"WHERE status IN ('{WAITING}', '{UNFINISHED}') ORDER BY updated DESC LIMIT 20")


def thread_info(transaction: Transaction, thread: str) -> ThreadInfo | None:
    return next(iter(_infos(transaction, "WHERE id = ?", thread)), None)


def demand_thread(transaction: Transaction, thread: str) -> ThreadInfo:
    if info := thread_info(transaction, checked_id(thread)):
        return info
    hint = did_you_mean(thread, (other.id for other in _infos(transaction, "ORDER BY updated DESC LIMIT 200")))
    raise ThreadError(f"There is no thread `{thread}`.{hint} `stepwell threads list` shows the threads.")


def find_by_prefix(transaction: Transaction, prefix: str) -> ThreadInfo:
    """The thread with exactly this id, or else the only one whose id starts with it."""
    if info := thread_info(transaction, checked_id(prefix)):
        return info
    found = _infos(transaction, "WHERE substr(id, 1, ?) = ? ORDER BY updated DESC LIMIT 6", len(prefix), prefix)
    if len(found) > 1:
        names = ", ".join(info.id for info in found)
        raise ThreadError(f"`{prefix}` is ambiguous: it starts the threads {names}. Give more of the id.")
    return found[0] if found else demand_thread(transaction, prefix)


def _infos(transaction: Transaction, clause: str, *values: object) -> list[ThreadInfo]:
    rows = transaction.query(f"SELECT {_COLUMNS} FROM threads {clause}", *values)
    try:
        return [ThreadInfo(**dict(zip(ThreadInfo.model_fields, row, strict=True))) for row in rows]
    except ValidationError:
        raise damaged("the list of threads cannot be read") from None
