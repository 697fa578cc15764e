"""Stepwell's checkpointer: a stock saver with the context kept out of its checkpoints."""

import secrets
from collections.abc import AsyncIterator, Callable, Collection, Iterator, Mapping, Sequence
from typing import Any, cast

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import (
    WRITES_IDX_MAP,
    BaseCheckpointSaver,
    ChannelVersions,
    Checkpoint,
    CheckpointMetadata,
    CheckpointTuple,
)
from langgraph.checkpoint.serde.types import INTERRUPT
from langgraph.constants import START

from stepwell.context.records import turn_count, turn_record
from stepwell.context.store import FIELD, THREAD, Changes, merge_context
from stepwell.storage import audit
from stepwell.storage.contents import damaged, release
from stepwell.storage.context_log import ContextLog, Position
from stepwell.storage.database import Database, Mode, Transaction
from stepwell.storage.first_checkpoint import first_checkpoint
from stepwell.storage.thread_list import UNFINISHED, note_request, note_turn, note_waiting, set_status, thread_info
from stepwell.storage.thread_search import index_turns

# Whoever opens the database with a stock saver finds this sentence in place of the context.
_POINTER = "Only Stepwell's saver can read this context. It is in the table context_log, up to seq "
_Listed = list[CheckpointTuple]
NO_CHECKPOINT_BEFORE = "__stepwell_no_checkpoint_before"
"""A key under `configurable`, for nodes that never interrupt and whose input a resumed run works out again."""


class Recovery:
    """What a graph can make again after a crash, and so need not be written as carefully. By default, nothing."""

    def is_journalled(self, values: Mapping[str, Any]) -> bool:
        """Whether all that is new in a checkpoint with these values is on disk elsewhere."""
        return False

    def can_run_again(self, channels: Collection[str]) -> bool:
        """Whether the node that wrote these channels does no harm if it runs a second time."""
        return False

    def first_request(self, values: Mapping[str, Any]) -> str:
        """That of a thread's first turn, once it has a plan and so is known to be private or not."""
        return ""


class Saver(BaseCheckpointSaver[str]):
    """Each context is stored once, and each checkpoint costs what it changed.

    The checkpoint that records a turn takes the place of all earlier ones, in the same transaction. A turn's end
    stays as a mark in the context log, which is all that a fork needs, since nothing else crosses a turn.
    """

    def __init__(self, database: Database, recovery: Recovery | None = None) -> None:
        super().__init__()
        self._recovery = recovery or Recovery()
        self.database = database
        self.log = ContextLog()

    def get_next_version(self, current: str | None, channel: None) -> str:
        return f"{int(str(current or 0).partition('.')[0]) + 1:010}.{secrets.token_hex(4)}"

    def get_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        return self.database.transact(lambda transaction: self._get(transaction, config), "read", _thread(config))

    async def aget_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        return await self.database.run(lambda transaction: self._get(transaction, config), "read", _thread(config))

    def list(self, config: RunnableConfig | None, **limits: Any) -> Iterator[CheckpointTuple]:
        return iter(self.database.transact(lambda transaction: self._list(transaction, config, limits)))

    async def alist(self, config: RunnableConfig | None, **limits: Any) -> AsyncIterator[CheckpointTuple]:
        for saved in await self.database.run(lambda transaction: self._list(transaction, config, limits)):
            yield saved

    def put(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        return self.database.transact(*self._putting(config, checkpoint, metadata, new_versions))

    async def aput(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        if _is_needless(config, checkpoint):
            return config
        return await self.database.run(*self._putting(config, checkpoint, metadata, new_versions))

    def put_writes(
        self, config: RunnableConfig, writes: Sequence[tuple[str, Any]], task_id: str, task_path: str = ""
    ) -> None:
        if not self._left_to_the_checkpoint(writes, task_path):
            self.database.transact(*self._putting_writes(config, writes, task_id, task_path))

    async def aput_writes(
        self, config: RunnableConfig, writes: Sequence[tuple[str, Any]], task_id: str, task_path: str = ""
    ) -> None:
        if not self._left_to_the_checkpoint(writes, task_path):
            await self.database.run(*self._putting_writes(config, writes, task_id, task_path))

    def delete_thread(self, thread_id: str) -> None:
        self.database.transact(lambda transaction: self._delete(transaction, thread_id), "durable", thread_id)

    async def adelete_thread(self, thread_id: str) -> None:
        await self.database.run(lambda transaction: self._delete(transaction, thread_id), "durable", thread_id)

    def amend(self, transaction: Transaction, thread: str, changes: Changes) -> None:
        """Change a thread's context between runs, and leave a turn that waits or was interrupted as it is."""
        store = merge_context(self.log.read(transaction, thread).store, changes)
        self.point_at(transaction, thread, self.log.append(transaction, thread, store)[1].seq)

    def point_at(self, transaction: Transaction, thread: str, seq: int) -> None:
        """Make the thread's newest checkpoint, or a first one, refer to this position of its log."""
        config: RunnableConfig = {"configurable": {"thread_id": thread, "checkpoint_ns": ""}}
        saved = transaction.checkpoints.get_tuple(config)
        if saved is None:
            saved = CheckpointTuple(config, first_checkpoint(), {"source": "update", "step": -1, "parents": {}})
            saved.checkpoint["channel_versions"][FIELD] = self.get_next_version(None, None)
        if thread_info(transaction, thread) is None:
            set_status(transaction, thread, "new")
        saved.checkpoint["channel_values"][FIELD] = f"{_POINTER}{seq}"
        transaction.checkpoints.put(saved.parent_config or config, saved.checkpoint, saved.metadata, {})

    def _get(self, transaction: Transaction, config: RunnableConfig) -> CheckpointTuple | None:
        try:
            saved = transaction.checkpoints.get_tuple(config)
            return None if saved is None else self._with_context(transaction, saved)
        except (ValueError, TypeError, LookupError, NotImplementedError) as error:
            raise damaged(f"a checkpoint of the thread `{_thread(config)}` cannot be read") from error

    def _list(self, transaction: Transaction, config: RunnableConfig | None, limits: dict[str, Any]) -> _Listed:
        found = [*transaction.checkpoints.list(config, **limits)]
        return [self._with_context(transaction, saved) for saved in found]

    def _with_context(self, transaction: Transaction, saved: CheckpointTuple) -> CheckpointTuple:
        values = saved.checkpoint["channel_values"]
        if isinstance(pointer := values.get(FIELD), str):
            values[FIELD] = self.log.read(transaction, _thread(saved.config), int(pointer.split()[-1])).store
        return saved

    def _putting(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> tuple[Callable[[Transaction], RunnableConfig], Mode, str]:
        thread, values = _thread(config), checkpoint["channel_values"]
        top_level = not config["configurable"].get("checkpoint_ns")
        # PostgreSQL's saver writes only the values that are called new, and the checkpoint before may be left out.
        versions = checkpoint["channel_versions"]

        def work(transaction: Transaction) -> RunnableConfig:
            if metadata.get("source") == "input" and top_level:
                set_status(transaction, thread, UNFINISHED)
            elif top_level:
                note_waiting(transaction, thread, waiting=False)
            if FIELD not in values or not top_level:
                return transaction.checkpoints.put(config, checkpoint, metadata, versions)
            before, after = self.log.append(transaction, thread, values[FIELD])
            light = cast(Checkpoint, {**checkpoint, "channel_values": {**values, FIELD: f"{_POINTER}{after.seq}"}})
            saved = transaction.checkpoints.put(config, light, metadata, versions)
            if request := self._recovery.first_request(values):
                note_request(transaction, thread, 1, request, after.store)
            if _is_behind(config, checkpoint):
                transaction.drop_checkpoints(thread, keep=checkpoint["id"])
            if before.store.get(THREAD) is not after.store.get(THREAD):
                _close_turn(transaction, thread, checkpoint["id"], before, after)
            return saved

        journalled = metadata.get("source") == "loop" and self._recovery.is_journalled(values)
        return work, "durable" if FIELD in new_versions and not journalled else "write", thread

    def _putting_writes(
        self, config: RunnableConfig, writes: Sequence[tuple[str, Any]], task_id: str, task_path: str
    ) -> tuple[Callable[[Transaction], None], Mode, str]:
        def work(transaction: Transaction) -> None:
            transaction.checkpoints.put_writes(config, writes, task_id, task_path)
            note_waiting(transaction, _thread(config), any(channel == INTERRUPT for channel, _ in writes))

        return work, "write", _thread(config)

    def _delete(self, transaction: Transaction, thread: str) -> None:
        audit.append(transaction, audit.outcomes_on_deleting(transaction, thread))
        transaction.drop_checkpoints(thread)
        for table in ("context_log", "artifacts", "journal", "shares", "turn_texts"):
            transaction.query(f"DELETE FROM {table} WHERE thread = ?", thread)
        transaction.query("DELETE FROM threads WHERE id = ?", thread)
        release(transaction, thread)
        self.log.forget(thread)

    def _left_to_the_checkpoint(self, writes: Sequence[tuple[str, Any]], task_path: str) -> bool:
        """Whether a node has simply finished. The checkpoint that follows at once holds the same writes."""
        channels = {channel for channel, _ in writes}
        harmless = task_path.endswith(START) or self._recovery.can_run_again(channels)
        return harmless and channels.isdisjoint(WRITES_IDX_MAP)


def _is_behind(config: RunnableConfig, checkpoint: Checkpoint) -> bool:
    """Ids are times, and the greatest counts as the newest. After a clock that was ahead, an older one would win."""
    return checkpoint["id"] < str(config["configurable"].get("checkpoint_id") or "")


def _is_needless(config: RunnableConfig, checkpoint: Checkpoint) -> bool:
    nodes = () if config["configurable"].get("checkpoint_ns") else config["configurable"].get(NO_CHECKPOINT_BEFORE, ())
    is_before_one = any(f"branch:to:{node}" in checkpoint["channel_values"] for node in nodes)
    return is_before_one and not _is_behind(config, checkpoint)


def _close_turn(transaction: Transaction, thread: str, checkpoint_id: str, before: Position, after: Position) -> None:
    number = turn_count(after.store)
    if number > turn_count(before.store) and (record := turn_record(after.store, number)):
        transaction.query("UPDATE context_log SET turn = ? WHERE thread = ? AND seq = ?", number, thread, after.seq)
        transaction.query("DELETE FROM journal WHERE thread = ?", thread)
        transaction.drop_checkpoints(thread, keep=checkpoint_id)
        note_turn(transaction, thread, record, after.store)
        index_turns(transaction, thread, after.store, [number])
        audit.append(transaction, audit.outcomes_at_the_end(record))


def _thread(config: RunnableConfig) -> str:
    return str(config["configurable"]["thread_id"])
