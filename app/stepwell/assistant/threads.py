"""`assistant.threads`: list, copy, move and remove threads."""

import asyncio
from collections.abc import AsyncIterator, Callable, Collection, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager
from datetime import datetime, timedelta
from typing import Any

from stepwell.assistant.users import Users
from stepwell.context.artifact import digest_of
from stepwell.context.origin import now
from stepwell.context.plain import checked_text
from stepwell.context.privacy import seen_by, withheld_from
from stepwell.context.records import HEAD, ThreadHead, TurnRecord, initial_variables
from stepwell.context.store import THREAD, TURNS, VARIABLES, Store, combine, merge_context
from stepwell.context.variables import as_stored
from stepwell.errors import ConfigurationError, ThreadError
from stepwell.storage import access, history
from stepwell.storage.audit import AuditEntry
from stepwell.storage.contents import encode, get_contents, put_contents
from stepwell.storage.database import Transaction
from stepwell.storage.thread_list import (
    LONGEST_TITLE,
    UNFINISHED,
    WAITING,
    ThreadInfo,
    checked_id,
    claim,
    demand_thread,
    find_by_prefix,
    idle_since,
    set_title,
    thread_info,
)
from stepwell.turn.graph.driver import Driver

_LABELS = "\tlabels"  # no thread has a tab in its id
_MOST_OPEN = 20
_COPY = " (copy)"
_Infos = list[ThreadInfo]
_Records = list[TurnRecord]


class Threads:
    def __init__(self, driver: Driver) -> None:
        self._driver = driver
        self._saver = driver.saver
        self._database = driver.database
        self._user = driver.user

    async def list(self, *, limit: int | None = None, offset: int = 0, search: str = "") -> _Infos:
        """Most recently used first. `search` keeps those with each of its words in the title or a turn."""
        if min(limit or 0, offset) < 0:
            raise ValueError("`limit` and `offset` cannot be negative.")
        return await self._database.run(
            lambda transaction: access.list_threads(transaction, self._user, limit, offset, search)
        )

    async def with_status(self, status: str, limit: int | None) -> _Infos:
        """Those in which something waits for approval, or else those that are otherwise unfinished."""
        return await self._database.run(
            lambda transaction: access.list_threads(transaction, self._user, limit, 0, "", status)
        )

    async def open_ones(self) -> _Infos:
        """The most recent of those that wait for a decision or have not finished."""
        found = [one for status in (WAITING, UNFINISHED) for one in await self.with_status(status, _MOST_OPEN)]
        return sorted(found, key=lambda one: one.updated, reverse=True)[:_MOST_OPEN]

    async def info(self, thread: str) -> ThreadInfo:
        return await self._database.run(lambda transaction: access.readable(transaction, self._user, thread))

    async def find(self, prefix: str) -> ThreadInfo:
        """The thread with this id, or the only one whose id starts with it."""
        if self._user.role != "admin":
            return await self.info(prefix)
        return await self._database.run(lambda transaction: find_by_prefix(transaction, prefix))

    async def turns(self, thread: str) -> _Records:
        """The record of each finished turn: request, response, status, steps, decisions and usage."""
        return [TurnRecord.model_validate(fields) for fields in (await self.store(thread)).get(TURNS, {}).values()]

    async def decisions(self, thread: str, since: datetime | None = None) -> Sequence[AuditEntry]:
        """The thread's entries in the audit trail, oldest first."""
        return await self._database.run(lambda transaction: access.decisions(transaction, self._user, thread, since))

    async def store(self, thread: str) -> Store:
        def work(transaction: Transaction) -> Store:
            access.readable(transaction, self._user, thread)
            return seen_by(self._user, self._saver.log.read(transaction, thread).store)

        return await self._database.run(work, "read", checked_id(thread))

    async def artifact(self, thread: str, digest: str) -> bytes | None:
        await self.info(thread)
        withheld = withheld_from(self._user, (await self._driver.looked_at(thread)).turn.store)
        sql = "SELECT turn FROM artifacts WHERE thread = ? AND digest = ?"
        turns = await self._database.run(lambda transaction: transaction.query(sql, thread, digest)) if withheld else []
        is_withheld = any(turn in withheld for (turn,) in turns)
        return None if is_withheld else await self._driver.journal(thread).get_artifact(digest)

    async def start(self, thread: str, earlier: Iterable[tuple[str, str]] = ()) -> bool:
        """Start a thread whose first turns are these requests and responses. False, with no change, if it exists."""
        changes = _as_turns(earlier)

        def exists(transaction: Transaction) -> bool:
            return thread_info(transaction, checked_id(thread)) is not None

        def work(transaction: Transaction) -> bool:
            if exists(transaction):
                return False
            log = []
            for number, entries in enumerate(changes, start=1):
                bodies = {place: encode(fields) for place, fields in entries.items()}
                put_contents(transaction, thread, {digest_of(body): body for body in bodies.values()})
                log.append(history.Entry(turn=number, changes=[(*at, digest_of(body)) for at, body in bodies.items()]))
            history.create_thread(transaction, self._saver, thread, history.History(log, {}), self._user.name)
            return True

        if await self._database.run(exists):  # without the lock, which a running turn may hold
            return False
        async with self.holding(thread):
            return await self._database.run(work, "durable", thread)

    async def fork(self, thread: str, new: str, turn: int | None = None) -> ThreadInfo:
        """A new thread that starts where `turn` ended; by default where the last finished one did."""

        def work(transaction: Transaction) -> None:
            title = access.copyable(transaction, self._user, thread).title.removesuffix(_COPY)
            past = history.finished_history(transaction, thread, turn)
            if withheld := withheld_from(self._user, self._saver.log.read(transaction, thread).store):
                past, bodies = past.withholding(withheld, dict(get_contents(transaction, past.context_digests())))
                put_contents(transaction, new, bodies)
            history.create_thread(transaction, self._saver, new, past, self._user.name)
            set_title(transaction, new, title and title[: LONGEST_TITLE - len(_COPY)] + _COPY)

        return await self._change(checked_id(new), work)

    async def export(self, thread: str) -> dict[str, Any]:
        """The whole thread as JSON, artifacts included. An unfinished turn is in it as cancelled."""
        await self.check_copyable(thread)
        async with self._database.lock(thread):
            closing = await self._driver.closing_changes(
                thread, "The thread was exported before this turn had finished."
            )
            withheld = withheld_from(self._user, (await self._driver.looked_at(thread)).turn.store)
            withheld = {**withheld, **withheld_from(self._user, merge_context({}, closing[1]) if closing else {})}
            return await self._database.run(
                lambda transaction: history.export_thread(transaction, thread, closing, withheld)
            )

    async def import_(self, document: Mapping[str, Any], thread: str | None = None) -> ThreadInfo:
        """Make a thread from what `export` gave, under its own id or under `thread`."""
        export = history.parse_export(document)
        name = checked_id(export.thread if thread is None else thread)
        return await self._change(
            name, lambda transaction: history.import_thread(transaction, self._saver, name, export, self._user.name)
        )

    async def clear(self, thread: str, keep: int = 0) -> ThreadInfo:
        """Forget all but the last `keep` turns' requests and responses. Context and variables stay."""
        if keep < 0:
            raise ConfigurationError(f"Cannot keep {keep} turns. Give 0 or more.")

        def work(transaction: Transaction) -> None:
            if demand_thread(transaction, thread).status in ("unfinished", "needs_approval"):
                raise ThreadError(f"The thread `{thread}` has an unfinished turn. Resume, decide or cancel it first.")
            kept = history.read_history(transaction, thread).keeping_turns(keep)
            history.replace_history(transaction, self._saver, thread, kept)

        info = await self._change(checked_id(thread), work)
        await asyncio.to_thread(self._database.reclaim_space)
        return info

    async def delete(self, thread: str) -> None:
        """Delete a thread, and free what only it used. Its decisions stay in the audit trail."""
        await self.info(thread)
        async with self.holding(thread), self._driver.journal(thread).deciding():
            await self._saver.adelete_thread(thread)
        await asyncio.to_thread(self._database.reclaim_space)

    async def prune(self, older_than: timedelta, *, dry_run: bool = False) -> _Infos:
        """Delete the threads whose last turn ended that long ago, and give them. One with an open turn stays."""
        self._user.demand_role("admin", "Pruning")
        if older_than < timedelta():
            raise ValueError("`older_than` cannot be negative.")
        time = now() - older_than
        old = await self._database.run(lambda transaction: idle_since(transaction, time))
        if dry_run:
            return old
        deleted = [info for info in old if await self._delete_if_idle(info.id, time)]
        await asyncio.to_thread(self._database.reclaim_space)
        return deleted

    async def _delete_if_idle(self, thread: str, since: datetime) -> bool:
        async with self._database.lock_if_free(thread) as is_held:
            if not is_held:
                return False
            async with self._driver.journal(thread).deciding():
                if await self._database.run(lambda transaction: idle_since(transaction, since, thread)):
                    await self._saver.adelete_thread(thread)
                    return True
        return False

    async def set_variables(self, thread: str, values: Mapping[str, Any], unset: Iterable[str]) -> None:
        edits = {VARIABLES: dict.fromkeys(unset) | as_stored(values)}

        def work(transaction: Transaction) -> None:
            store = self._saver.log.read(transaction, thread).store
            current = store.get(VARIABLES, {})
            changed = [name for name, fields in edits[VARIABLES].items() if current.get(name, fields) != fields]
            if changed and demand_thread(transaction, thread).status == "needs_approval":
                raise ThreadError(
                    f"The thread `{thread}` waits for approval, and the action may depend on `{changed[0]}`. "
                    "Approve or reject it before you change that variable."
                )
            claim(transaction, thread, self._user.name)
            initial = initial_variables(store, self._driver.services.registry.variables)
            self._saver.amend(transaction, thread, combine(initial, edits))

        async with self.holding(thread):
            if await self._driver.was_interrupted(thread):  # its finished steps would overwrite these values
                raise ThreadError(f"The thread `{thread}` has an interrupted turn. Resume or cancel it first.")
            await self._database.run(work, "durable", thread)

    async def rename(self, thread: str, title: str) -> None:
        if not (title := checked_text(title, "the title").strip()):
            raise ConfigurationError("The title is empty.")
        await self._relabel(thread, lambda transaction: set_title(transaction, thread, title))

    async def share(self, thread: str, names: Collection[str]) -> None:
        """Let just these users read the thread, besides its owner. `*` stands for every user."""
        wanted = await Users(self._database).readers_named(names)
        await self._relabel(thread, lambda transaction: access.share(transaction, thread, wanted))

    async def shared_with(self, thread: str) -> Sequence[str]:
        await self.info(thread)
        return await self._database.run(lambda transaction: access.shared_with(transaction, thread))

    async def check_copyable(self, thread: str) -> None:
        await self._database.run(lambda transaction: access.copyable(transaction, self._user, thread))

    async def check_changeable(self, thread: str) -> None:
        """Raises unless the thread is the user's to change, or is new and they may start it."""
        if self._user.role != "admin":
            await self._database.run(lambda transaction: access.changeable(transaction, self._user, thread))

    @asynccontextmanager
    async def holding(self, thread: str, on_wait: Callable[[], None] = lambda: None) -> AsyncIterator[None]:
        """The thread's lock. Rights are checked under it too, since another user may have taken the id meanwhile."""
        await self.check_changeable(thread)
        async with self._database.lock(thread, on_wait):
            await self.check_changeable(thread)
            yield

    async def _relabel(self, thread: str, change: Callable[[Transaction], None]) -> None:
        """Under a lock of its own, so that it need not wait for a running turn."""

        def work(transaction: Transaction) -> None:
            access.readable(transaction, self._user, thread)
            access.changeable(transaction, self._user, thread)
            change(transaction)

        async with self._database.lock(_LABELS):
            await self._database.run(work, "durable", _LABELS)

    async def _change(self, thread: str, work: Callable[[Transaction], None]) -> ThreadInfo:
        async with self.holding(thread):
            await self._database.run(work, "durable", thread)
        return await self.info(thread)


def _as_turns(exchanges: Iterable[tuple[str, str]]) -> list[dict[tuple[str, str], dict[str, Any]]]:
    """For each request and response, the fields that its turn stores, by type and key."""
    turns = []
    for number, exchange in enumerate(exchanges, start=1):
        request, response = (checked_text(text, "the history") for text in exchange)
        record = TurnRecord(number=number, request=request, response=response, status="answered")
        turns.append({(TURNS, str(number)): record.stored(), (THREAD, HEAD): ThreadHead(turns=number).stored()})
    return turns
