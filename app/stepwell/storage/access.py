"""Who may see a thread, and who may change it."""

from collections.abc import Collection
from datetime import datetime

from stepwell.errors import AccessError, ThreadError
from stepwell.people import User
from stepwell.storage.audit import AuditEntry, decisions_since
from stepwell.storage.database import Transaction
from stepwell.storage.thread_list import (
    COLUMNS,
    UNFINISHED,
    WAITING,
    ThreadInfo,
    checked_id,
    demand_thread,
    infos,
    thread_info,
)
from stepwell.storage.thread_search import matching

EVERYONE = "*"
_WAITS = "has_approvals = 1"
_MOST_ROWS = 2**61


class UnknownThread(ThreadError):
    """There is no such thread, or it is another's: the two must look the same."""

    def __init__(self, thread: str) -> None:
        super().__init__(f"There is no thread `{thread}`. `GET /threads` lists them.")


def readable(transaction: Transaction, user: User, thread: str) -> ThreadInfo:
    if user.role == "admin" and user.via != "http":
        return demand_thread(transaction, thread)  # with a hint at similar ids
    info = thread_info(transaction, checked_id(thread))
    if info is None or not (_owns(user, info) or _is_shown(transaction, user, info)):
        raise UnknownThread(thread)
    return info


def changeable(transaction: Transaction, user: User, thread: str) -> ThreadInfo | None:
    """None if the thread is new, and the user may start it."""
    info = thread_info(transaction, checked_id(thread)) and readable(transaction, user, thread)
    user.demand_role("operator", "Starting or changing a thread")
    if info and not _owns(user, info):
        raise AccessError(f"The thread `{thread}` is not yours to change. Fork it to go on with a copy.")
    return info


def _owns(user: User, info: ThreadInfo) -> bool:
    return user.role == "admin" or user.name == info.owner


def copyable(transaction: Transaction, user: User, thread: str) -> ThreadInfo:
    """An approver sees another's thread for as long as it waits, and must not keep it."""
    info = readable(transaction, user, thread)
    user.demand_role("operator", "Copying a thread")
    if not (_owns(user, info) or _is_shared(transaction, user, thread)):
        raise AccessError(f"You see the thread `{thread}` only while it waits. To copy it, ask its owner to share it.")
    return info


def decisions(transaction: Transaction, user: User, thread: str, since: datetime | None = None) -> list[AuditEntry]:
    """A thread's part of the audit trail. An approver may read that even when the thread no longer waits."""
    found = []
    if info := thread_info(transaction, checked_id(thread)):  # a deleted thread may have had the same id
        found = decisions_since(transaction, thread, max(since or info.created, info.created))
    if not (found and user.has_role("approver")):
        readable(transaction, user, thread)
    return found


def _is_shown(transaction: Transaction, user: User, info: ThreadInfo) -> bool:
    waits = user.has_role("approver") and transaction.query(f"SELECT 1 FROM threads WHERE id = ? AND {_WAITS}", info.id)
    return bool(waits) or _is_shared(transaction, user, info.id)


def _is_shared(transaction: Transaction, user: User, thread: str) -> bool:
    return not {user.name, EVERYONE}.isdisjoint(shared_with(transaction, thread))


def shared_with(transaction: Transaction, thread: str) -> list[str]:
    return [name for (name,) in transaction.query("SELECT name FROM shares WHERE thread = ? ORDER BY name", thread)]


def share(transaction: Transaction, thread: str, names: Collection[str]) -> None:
    transaction.query("DELETE FROM shares WHERE thread = ?", thread)
    transaction.many("INSERT INTO shares VALUES (?, ?)", [(name, thread) for name in set(names)])


def list_threads(
    transaction: Transaction, user: User, limit: int | None, offset: int, search: str = "", status: str = ""
) -> list[ThreadInfo]:
    """Those that the user may see, the most recently used first. `status` is empty, WAITING or UNFINISHED."""
    limit, offset = _MOST_ROWS if limit is None else min(limit, _MOST_ROWS), min(offset, _MOST_ROWS)
    # One query for each way to see a thread, since each has an index of its own.
    ways: list[tuple[str, ...]] = [("1 = 1",)]
    if user.role != "admin":
        ways = [
            ("owner = ?", user.name),
            ("id IN (SELECT thread FROM shares WHERE name IN (?, ?))", user.name, EVERYONE),
        ]
        ways += [(_WAITS,)] * user.has_role("approver")
    only = {"": "", WAITING: f" AND {_WAITS}", UNFINISHED: f" AND status = '{UNFINISHED}' AND NOT {_WAITS}"}[status]
    page = "ORDER BY updated DESC, id LIMIT ?"
    parts = [f"SELECT * FROM (SELECT {COLUMNS} FROM threads WHERE {test}{only} {page}) AS part" for test, *_ in ways]
    most = _MOST_ROWS if search else limit + offset
    values = [value for _, *own in ways for value in (*own, most)]
    found = infos(
        transaction, f"({' UNION '.join(parts)}) AS seen {page} OFFSET ?", *values, most, 0 if search else offset
    )
    return (matching(transaction, found, search)[offset:] if search else found)[:limit]
