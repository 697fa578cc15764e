"""A worker's thread locks: advisory locks, all in one session, each with a token that fences its writes.

The server frees an advisory lock when its session ends, but the holder may still be alive. So taking a lock also puts
a new token in the table `fences`, and a write commits only if its own token is still there.
"""

import asyncio
import random
import secrets
import threading
import time
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress

import psycopg

from stepwell.context.artifact import digest_of
from stepwell.errors import StorageError
from stepwell.storage.database import Transaction, seen_through
from stepwell.storage.postgres.server import Connection, Server

CREATE_FENCES = """CREATE TABLE IF NOT EXISTS fences (
    thread TEXT PRIMARY KEY, token TEXT NOT NULL, server_start TIMESTAMPTZ NOT NULL, last_write TEXT)"""
_HEARTBEAT_SECONDS = 0.5
_GRACE_SECONDS = 3.0
"""After a restart, how long a thread is left for the worker that held it to take it again."""

_CLAIM = """
    INSERT INTO fences VALUES (%s, %s, pg_postmaster_start_time())
    ON CONFLICT (thread) DO UPDATE SET token = excluded.token, server_start = excluded.server_start
    WHERE fences.server_start = excluded.server_start OR %s
"""
_RECLAIM = "UPDATE fences SET server_start = pg_postmaster_start_time() WHERE thread = %s AND token = %s"


class AdvisoryLocks:
    def __init__(self, server: Server) -> None:
        self._server = server
        self._tokens: dict[str, str] = {}
        # Only this executor's one thread touches the session, and the two collections after it.
        self._executor = ThreadPoolExecutor(1, thread_name_prefix="stepwell-locks")
        self._session: Connection | None = None
        self._locked: set[str] = set()
        self._reserved_since: dict[str, float] = {}
        self._closing = threading.Event()
        self._heart = threading.Thread(target=self._beat, name="stepwell-heartbeat", daemon=True)
        self._heart.start()

    @asynccontextmanager
    async def hold(self, thread: str, on_wait: Callable[[], None]) -> AsyncIterator[None]:
        try:
            has_told = False
            while not await self._try(thread):
                if not has_told and thread not in self._reserved_since:  # a thread that is only reserved is soon free
                    has_told = True
                    on_wait()
                await asyncio.sleep(random.uniform(0.01, 0.05))
            yield
        finally:
            await seen_through(self._executor.submit(self._release, thread))

    def fence(self, transaction: Transaction, thread: str, write: str) -> None:
        """Raise unless this worker is the thread's last claimant. No other can claim it until the transaction ends."""
        sql = "UPDATE fences SET last_write = ? WHERE thread = ? AND token = ? RETURNING 1"
        if not transaction.query(sql, write, thread, self._tokens.get(thread, "")):
            raise StorageError(
                f"This worker has lost its lock on the thread `{thread}`, so it wrote nothing more. "
                f"`stepwell threads show {thread}` shows what became of the turn."
            )

    def has_committed(self, transaction: Transaction, thread: str, write: str) -> bool:
        """Whether a write went through, when the reply to its commit was lost. Waits if it is still under way."""
        return transaction.query("SELECT last_write FROM fences WHERE thread = ? FOR UPDATE", thread) == [(write,)]

    def close(self) -> None:
        self._closing.set()
        self._heart.join()
        self._executor.shutdown()
        if self._session:
            self._session.close()

    async def _try(self, thread: str) -> bool:
        since = time.monotonic()
        with self._server.explaining():
            while True:
                try:
                    return await seen_through(self._executor.submit(self._take, thread))
                except psycopg.Error as error:
                    self._server.bear_with(error, since)
                await asyncio.sleep(0.2)

    def _take(self, thread: str) -> bool:
        if not self._lock(thread):
            self._reserved_since.pop(thread, None)
            return False
        token = secrets.token_hex(8)
        overdue = time.monotonic() - self._reserved_since.setdefault(thread, time.monotonic()) > _GRACE_SECONDS
        if self._keep_if(thread, _CLAIM, token, overdue):
            self._tokens[thread] = token
        return thread in self._tokens

    def _release(self, thread: str) -> None:
        token = self._tokens.pop(thread, "")
        self._reserved_since.pop(thread, None)
        if self._session and thread in self._locked:
            with suppress(psycopg.Error):  # a fence that stays behind is replaced by the next claim
                self._session.execute("DELETE FROM fences WHERE thread = %s AND token = %s", (thread, token))
            self._unlock(thread)

    def _beat(self) -> None:
        while not self._closing.wait(_HEARTBEAT_SECONDS):
            if self._tokens:
                with suppress(psycopg.Error, RuntimeError):  # the server is away, or the interpreter is exiting
                    self._executor.submit(self._regain).result()

    def _regain(self) -> None:
        """Take again the locks that ended with a session, unless another worker has claimed them since."""
        self._connected().execute("SELECT 1")
        for thread in self._tokens.keys() - self._locked:
            if self._lock(thread):
                self._keep_if(thread, _RECLAIM, self._tokens[thread])

    def _connected(self) -> Connection:
        if self._session is None or self._session.closed:
            self._locked.clear()
            self._reserved_since.clear()
            self._session = self._server.connect()
            self._session.execute("SET lock_timeout = '250ms'")  # one stalled writer must not hold up every thread
        return self._session

    def _lock(self, thread: str) -> bool:
        if self._connected().execute("SELECT pg_try_advisory_lock(%s)", (_key(thread),)).fetchone() == (True,):
            self._locked.add(thread)
        return thread in self._locked

    def _keep_if(self, thread: str, sql: str, *values: object) -> bool:
        """Keep the advisory lock just taken only if `sql` writes the thread's fence."""
        assert self._session is not None
        written = False
        try:
            with suppress(psycopg.errors.LockNotAvailable):
                written = self._session.execute(sql, (thread, *values)).rowcount == 1
        finally:
            if not written:
                self._unlock(thread)
        return written

    def _unlock(self, thread: str) -> None:
        assert self._session is not None
        self._locked.discard(thread)
        try:
            self._session.execute("SELECT pg_advisory_unlock(%s)", (_key(thread),))
        except psycopg.Error:
            self._session.close()  # which frees it too


def _key(thread: str) -> int:
    return int.from_bytes(bytes.fromhex(digest_of(thread.encode()))[:8], signed=True)
