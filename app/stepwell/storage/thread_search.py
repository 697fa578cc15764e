"""Finds threads by the words of their titles and turns."""

from collections.abc import Iterable
from contextlib import suppress

from stepwell.context.privacy import withheld_from
from stepwell.context.store import TURNS, Store
from stepwell.errors import StorageError
from stepwell.storage.context_log import ContextLog
from stepwell.storage.database import Transaction
from stepwell.storage.thread_list import ThreadInfo

_SEARCHED = 1000  # characters of a request, and of an answer


def index_turns(transaction: Transaction, thread: str, store: Store, numbers: Iterable[int] = ()) -> None:
    """These turns, or else all. A private one is left out, since whoever may read the thread can search it."""
    turns, private = store.get(TURNS, {}), withheld_from(None, store)
    rows = [
        (thread, turn["number"], _folded(f"{turn['request'][:_SEARCHED]}\n{turn['response'][:_SEARCHED]}"))
        for turn in [turns[str(number)] for number in numbers] or turns.values()
        if turn["number"] not in private
    ]
    transaction.many("INSERT INTO turn_texts VALUES (?, ?, ?) ON CONFLICT DO NOTHING", rows)


def index_every_thread(transaction: Transaction) -> None:
    for (thread,) in transaction.query("SELECT id FROM threads"):
        with suppress(StorageError):  # a damaged thread must not keep the others from opening
            index_turns(transaction, thread, ContextLog().read(transaction, thread).store)


def matching(transaction: Transaction, threads: list[ThreadInfo], search: str) -> list[ThreadInfo]:
    """Those that have each word in their title or in a turn. An id counts only if it is the whole search."""
    found = threads
    for word in dict.fromkeys(_folded(search).split()):
        pattern = "%{}%".format(word.replace("!", "!!").replace("%", "!%").replace("_", "!_"))
        sql = "SELECT DISTINCT thread FROM turn_texts WHERE text LIKE ? ESCAPE '!'"
        having = {thread for (thread,) in transaction.query(sql, pattern)} if found else set()
        found = [one for one in found if one.id in having or word in _folded(one.title)]
    return found or [one for one in threads if one.id == search.strip()]


def _folded(text: str) -> str:
    """SQLite folds only ASCII letters, and PostgreSQL's text holds no NUL."""
    return text.casefold().replace("\0", " ").encode(errors="replace").decode()
