"""Stepwell's statements and LangGraph's stock saver, in one transaction on one connection."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import ChannelVersions, Checkpoint, CheckpointMetadata, CheckpointTuple
from langgraph.checkpoint.postgres import PostgresSaver
from psycopg import Cursor
from psycopg.rows import DictRow, dict_row

from stepwell.storage.postgres.server import Connection

LOCK_SPACE = int.from_bytes(b"Stpw")
"""The first half of the advisory locks that are not a thread's. Those have a single key, which is a space apart."""
SETUP_LOCK, _CONTENTS_LOCK = 1, 2
_BOX = "$stepwell_boxed"

# The stock saver stores a channel's value once for each version, so the checkpoint that stays may need older rows.
_DROP_CHECKPOINTS = """
    WITH others AS (DELETE FROM checkpoints WHERE thread_id = %(thread)s AND checkpoint_id != %(keep)s),
    writes AS (DELETE FROM checkpoint_writes WHERE thread_id = %(thread)s AND checkpoint_id != %(keep)s)
    DELETE FROM checkpoint_blobs WHERE thread_id = %(thread)s AND (checkpoint_ns, channel, version) NOT IN (
        SELECT checkpoint_ns, key, value FROM checkpoints, jsonb_each_text(checkpoint -> 'channel_versions')
        WHERE thread_id = %(thread)s AND checkpoint_ns = '' AND checkpoint_id = %(keep)s)
"""


class _JoinedSaver(PostgresSaver):
    # CONCURRENTLY cannot run in a transaction, and a set-up that is killed must leave nothing.
    MIGRATIONS = [statement.replace(" CONCURRENTLY", "") for statement in PostgresSaver.MIGRATIONS]

    def __init__(self, connection: Any) -> None:
        super().__init__(connection)
        self._connection: Connection = connection

    @contextmanager
    def _cursor(self, *, pipeline: bool = False) -> Iterator[Cursor[DictRow]]:
        with self._connection.cursor(binary=True, row_factory=dict_row) as cursor:
            yield cursor

    def put(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        boxed = checkpoint.copy()
        boxed["channel_values"] = {name: _boxed(value) for name, value in checkpoint["channel_values"].items()}
        return super().put(config, boxed, metadata, new_versions)

    def _load_checkpoint_tuple(self, value: DictRow) -> CheckpointTuple:
        saved = super()._load_checkpoint_tuple(value)
        values = saved.checkpoint["channel_values"]
        values.update({name: box[_BOX] for name, box in values.items() if isinstance(box, dict) and _BOX in box})
        return saved


def _boxed(value: Any) -> Any:
    """The stock saver keeps a bare string or number as JSONB, which has no NUL and no NaN, and a dict as bytes."""
    unfit = (isinstance(value, str) and "\0" in value) or (isinstance(value, float) and not math.isfinite(value))
    return {_BOX: value} if unfit else value


class PostgresTransaction:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self.checkpoints = _JoinedSaver(connection)

    def query(self, sql: str, *values: Any) -> list[tuple[Any, ...]]:
        cursor = self._connection.execute(sql.replace("?", "%s"), values, binary=True)
        return [] if cursor.rownumber is None else cursor.fetchall()

    def many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        with self._connection.cursor() as cursor:
            cursor.executemany(sql.replace("?", "%s"), rows)

    def drop_checkpoints(self, thread: str, *, keep: str = "") -> None:
        self._connection.execute(_DROP_CHECKPOINTS, {"thread": thread, "keep": keep})

    def guard_contents(self, *, deleting: bool) -> None:
        self.query(f"SELECT pg_advisory_xact_lock{'' if deleting else '_shared'}({LOCK_SPACE}, {_CONTENTS_LOCK})")
