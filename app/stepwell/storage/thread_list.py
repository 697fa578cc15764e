"""The list of threads, kept up to date in the transactions that change them."""

from datetime import UTC, datetime

from pydantic import ValidationError

from stepwell.context.origin import now
from stepwell.context.privacy import A_PRIVATE_NOTE, withheld_from
from stepwell.context.records import Record, TurnRecord
from stepwell.context.store import Store
from stepwell.errors import ThreadError, did_you_mean
from stepwell.storage.contents import damaged
from stepwell.storage.database import Transaction

UNFINISHED = "unfinished"
WAITING = "needs_approval"
LONGEST_ID = 200
LONGEST_TITLE = 80
COLUMNS = "id, created, updated, turns, status, title, owner"


class ThreadInfo(Record):
    id: str
    created: datetime
    updated: datetime
    turns: int
    status: str
    """That of the last turn; `unfinished` while it runs or after it was interrupted; `new` before any."""
    title: str
    """The start of the first request, unless it was renamed."""
    owner: str = ""
    """Empty for a thread from before there were users."""


def checked_id(thread: object) -> str:
    if not isinstance(thread, str) or not thread.strip() or not thread.isprintable() or len(thread) > LONGEST_ID:
        raise ThreadError(f"A thread id is 1 to {LONGEST_ID} printable characters, not {str(thread)[:40]!r}.")
    return thread


def claim(transaction: Transaction, thread: str, owner: str) -> ThreadInfo:
    """Enter a thread in the list as `owner`'s. One that is there keeps its owner."""
    sql = "INSERT INTO threads VALUES (?, ?, ?, 0, 'new', '', ?, 0) ON CONFLICT DO NOTHING"
    transaction.query(sql, thread, *[_now()] * 2, owner)
    return infos(transaction, "threads WHERE id = ?", thread)[0]


def set_status(transaction: Transaction, thread: str, status: str) -> None:
    transaction.query(
        "INSERT INTO threads VALUES (?, ?, ?, 0, ?, '', '', 0)"
        " ON CONFLICT (id) DO UPDATE SET updated = excluded.updated, status = excluded.status",
        *(thread, *[_now()] * 2, status),
    )


def note_waiting(transaction: Transaction, thread: str, waiting: bool) -> None:
    new, old = (WAITING, UNFINISHED) if waiting else (UNFINISHED, WAITING)
    transaction.query(
        "UPDATE threads SET status = ?, updated = ? WHERE id = ? AND status = ?", new, _now(), thread, old
    )


def note_approvals(transaction: Transaction, thread: str, has_any: bool) -> None:
    """An action can wait for a decision while the turn's other steps run, or after those were interrupted."""
    transaction.query("UPDATE threads SET has_approvals = ?, updated = ? WHERE id = ?", int(has_any), _now(), thread)


def note_turn(transaction: Transaction, thread: str, record: TurnRecord, store: Store) -> None:
    set_status(transaction, thread, record.status)
    transaction.query("UPDATE threads SET turns = ?, has_approvals = 0 WHERE id = ?", record.number, thread)
    note_request(transaction, thread, record.number, record.request, store)


def note_request(transaction: Transaction, thread: str, turn: int, request: str, store: Store) -> None:
    """Give a thread with no title that of a request. A first turn may end more or less private than its plan seemed."""
    title = A_PRIVATE_NOTE if withheld_from(None, store).get(turn) else as_title(request)
    provisional = (A_PRIVATE_NOTE, as_title(request)) if turn == 1 else ("", "")
    sql = "UPDATE threads SET title = ? WHERE id = ? AND title IN ('', ?, ?)"
    transaction.query(sql, title, thread, *provisional)


def set_title(transaction: Transaction, thread: str, title: str) -> None:
    transaction.query("UPDATE threads SET title = ? WHERE id = ?", as_title(title), thread)


def as_title(text: str) -> str:
    return " ".join(text[:200].replace("\0", " ").split())[:LONGEST_TITLE]


def _now() -> str:
    return now().isoformat(timespec="microseconds")


def thread_info(transaction: Transaction, thread: str) -> ThreadInfo | None:
    return next(iter(infos(transaction, "threads WHERE id = ?", thread)), None)


def count_waiting(transaction: Transaction) -> int:
    return int(transaction.query("SELECT count(*) FROM threads WHERE has_approvals = 1")[0][0])


def idle_since(transaction: Transaction, time: datetime, thread: str | None = None) -> list[ThreadInfo]:
    """Those, or the one, last used before `time`, with no turn that runs, was interrupted or waits for a decision."""
    idle = "threads WHERE updated < ? AND status NOT IN (?, ?) AND has_approvals = 0"
    values = time.astimezone(UTC).isoformat(timespec="microseconds"), UNFINISHED, WAITING, *filter(None, [thread])
    return infos(transaction, f"{idle} AND id = ?" if thread else f"{idle} ORDER BY updated", *values)


def demand_thread(transaction: Transaction, thread: str) -> ThreadInfo:
    if info := thread_info(transaction, checked_id(thread)):
        return info
    hint = did_you_mean(thread, (other.id for other in infos(transaction, "threads ORDER BY updated DESC LIMIT 200")))
    raise ThreadError(f"There is no thread `{thread}`.{hint} `stepwell threads list` shows the threads.")


def find_by_prefix(transaction: Transaction, prefix: str) -> ThreadInfo:
    """The thread with exactly this id, or else the only one whose id starts with it."""
    if info := thread_info(transaction, checked_id(prefix)):
        return info
    found = infos(transaction, "threads WHERE substr(id, 1, ?) = ? ORDER BY updated DESC LIMIT 6", len(prefix), prefix)
    if len(found) > 1:
        names = ", ".join(info.id for info in found)
        raise ThreadError(f"`{prefix}` is ambiguous: it starts the threads {names}. Give more of the id.")
    return found[0] if found else demand_thread(transaction, prefix)


def infos(transaction: Transaction, source: str, *values: object) -> list[ThreadInfo]:
    rows = transaction.query(f"SELECT {COLUMNS} FROM {source}", *values)
    try:
        return [ThreadInfo(**dict(zip(ThreadInfo.model_fields, row, strict=True))) for row in rows]
    except ValidationError:
        raise damaged("the list of threads cannot be read") from None
