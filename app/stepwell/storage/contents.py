"""Bytes stored once, under their digest, for as long as any thread refers to them."""

import json
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import islice
from typing import Any

from stepwell.context.artifact import digest_of
from stepwell.context.plain import to_plain
from stepwell.errors import StorageError
from stepwell.storage.database import Transaction

_BATCH = 200


def encode(value: Any) -> bytes:
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=to_plain)
    return text.encode(errors="surrogatepass")


def put_contents(transaction: Transaction, thread: str, bodies: Mapping[str, bytes]) -> None:
    transaction.guard_contents(deleting=False)
    # In one order, so that two writers of the same contents cannot deadlock.
    transaction.many("INSERT INTO contents VALUES (?, ?) ON CONFLICT DO NOTHING", sorted(bodies.items()))
    refer_to(transaction, thread, bodies)


def refer_to(transaction: Transaction, thread: str, digests: Iterable[str]) -> None:
    rows = [(thread, digest) for digest in digests]
    transaction.many("INSERT INTO thread_contents VALUES (?, ?) ON CONFLICT DO NOTHING", rows)


def get_contents(transaction: Transaction, digests: Collection[str]) -> Iterator[tuple[str, bytes]]:
    """Each body with its digest. Raises StorageError for one that is missing or not what was stored."""
    wanted = sorted(digests)  # neighbours in the index
    for start in range(0, len(wanted), _BATCH):
        batch = wanted[start : start + _BATCH]
        marks = ", ".join("?" * len(batch))
        bodies = dict(transaction.query(f"SELECT digest, body FROM contents WHERE digest IN ({marks})", *batch))
        for digest in batch:
            if not isinstance(body := bodies.get(digest), bytes) or digest_of(body) != digest:
                raise damaged(f"the content {digest} is missing or altered")
            yield digest, body


def get_values(transaction: Transaction, digests: Collection[str]) -> Iterator[tuple[str, Any]]:
    """`get_contents`, decoded a batch at a time: most bodies are so small that a call for each is the greater cost."""
    contents = get_contents(transaction, digests)
    while batch := dict(islice(contents, _BATCH)):
        yield from zip(batch, json.loads(b"[%b]" % b",".join(batch.values())), strict=True)


def release(transaction: Transaction, thread: str, *, keep: Collection[str] = ()) -> None:
    """End a thread's references, but for `keep`, and delete the contents that no other thread refers to."""
    transaction.guard_contents(deleting=True)
    held = transaction.query("SELECT digest FROM thread_contents WHERE thread = ?", thread)
    freed = [digest for (digest,) in held if digest not in keep]
    transaction.many("DELETE FROM thread_contents WHERE thread = ? AND digest = ?", [(thread, d) for d in freed])
    transaction.many(
        "DELETE FROM contents WHERE digest = ? AND NOT EXISTS (SELECT 1 FROM thread_contents WHERE digest = ?)",
        [(digest, digest) for digest in freed],
    )


def damaged(problem: str) -> StorageError:
    return StorageError(f"The database is damaged: {problem}. Restore it from a backup.")
