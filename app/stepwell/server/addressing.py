"""Thread ids in paths and headers. An id is any printable text, so both carry it percent-encoded."""

import string
from typing import Annotated
from urllib.parse import quote, unquote

from fastapi import Path
from pydantic import AfterValidator, WithJsonSchema

from stepwell.errors import ThreadError
from stepwell.storage.thread_list import LONGEST_ID, checked_id

THREAD_HEADER = "X-Stepwell-Thread"


def _checked(thread: str) -> str:
    try:
        return checked_id(thread)
    except ThreadError as error:
        raise ValueError(str(error)) from None


def _decoded(text: str) -> str:
    """A server reads bytes as Latin-1, so this also takes the raw UTF-8 that curl sends."""
    try:
        return _checked(unquote(text.encode("latin-1").decode(), errors="strict"))
    except UnicodeError:
        raise ValueError("A thread id is UTF-8, percent-encoded") from None


def from_header(value: str | None) -> str | None:
    return _decoded(value) if value else None


def to_header(thread: str) -> str:
    inner_spaces = " " if thread == thread.strip() else ""
    return quote(thread, safe=string.punctuation.replace("%", "") + inner_spaces)


def thread_path(thread: str) -> str:
    segment = quote(thread, safe="")
    return f"/threads/{segment if segment.strip('.') else segment.replace('.', '%2E')}"  # clients drop `.` and `..`


_ABOUT = f"1 to {LONGEST_ID} printable characters"
_SCHEMA = WithJsonSchema(
    {"type": "string", "minLength": 1, "maxLength": LONGEST_ID, "pattern": r"^[^\x00-\x1f]*$", "examples": ["t1"]}
)
NewId = Annotated[str, AfterValidator(_checked), _SCHEMA]
PathId = Annotated[
    str, AfterValidator(_decoded), _SCHEMA, Path(description=f"{_ABOUT}, percent-encoded.", examples=["t1"])
]
