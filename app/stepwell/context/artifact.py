"""A reference to bulk data that is stored beside the thread, not in its state."""

import hashlib

from pydantic import BaseModel, ConfigDict


class Artifact(BaseModel):
    """Made by `save_artifact`. Keep it in a context's field, and read the data with `load_artifact`."""

    model_config = ConfigDict(frozen=True)

    digest: str
    name: str
    media_type: str
    size: int


def digest_of(data: bytes) -> str:
    return hashlib.blake2b(data, digest_size=16).hexdigest()
