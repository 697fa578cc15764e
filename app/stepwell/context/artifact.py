"""A reference to bulk data that is stored beside the thread, not in its state."""

import hashlib
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import suppress
from typing import IO, Any

from pydantic import BaseModel, ConfigDict, ValidationError

PART_BYTES = 4 * 2**20
_LIST_OF_PARTS = b"\0stepwell parts\0"


class Artifact(BaseModel):
    """Made by `save_artifact`. Keep it in a context's field, and read the data with `load_artifact`."""

    model_config = ConfigDict(frozen=True)

    digest: str
    name: str
    media_type: str
    size: int


_FIELDS = Artifact.model_fields.keys()


def artifacts_in(value: Any) -> Iterator[Artifact]:
    if isinstance(value, dict) and value.keys() == _FIELDS:
        with suppress(ValidationError):
            yield Artifact.model_validate(value)
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from artifacts_in(item)


def digest_of(data: bytes) -> str:
    return hashlib.blake2b(data, digest_size=16).hexdigest()


def pieces_of(file: IO[bytes]) -> Iterator[bytes]:
    """What to store for a file. The last piece's digest stands for it: it is all of it, or else a list of its parts."""
    part, digests = file.read(PART_BYTES), []
    if len(part) == PART_BYTES or part.startswith(_LIST_OF_PARTS):
        while part:
            digests.append(digest_of(part))
            yield part
            part = file.read(PART_BYTES)
    yield _LIST_OF_PARTS + " ".join(digests).encode() if digests else part


def parts_listed_in(piece: bytes) -> list[str]:
    return piece.removeprefix(_LIST_OF_PARTS).decode().split() if piece.startswith(_LIST_OF_PARTS) else []


async def read_parts(digest: str, load: Callable[[str], Awaitable[bytes]]) -> AsyncIterator[bytes]:
    """The data that `digest` stands for, a part at a time."""
    if not (parts := parts_listed_in(piece := await load(digest))):
        yield piece
    for part in parts:
        yield await load(part)
