"""Writing a file so that it is either whole or absent, and so that its text stays text."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

DERIVED = ".derived"
"""Where a file has a folder of this name beside it, all copies made from it belong there, to be deleted with it."""
SETTINGS = ".settings"
"""The file beside an upload that says how to read it."""


@contextmanager
def drafted(file: Path) -> Iterator[Path]:
    """A hidden path to write to. It becomes `file` if the block ends well, and is removed if not."""
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_name(f".{secrets.token_hex(4)}.part")
    try:
        yield draft
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)


def write_whole(file: Path, data: bytes) -> None:
    with drafted(file) as draft:
        draft.write_bytes(data)


def settings_beside(upload: Path) -> str:
    file = upload.with_name(SETTINGS)
    return file.read_text(encoding="utf-8") if file.exists() else ""


def can_write(file: Path) -> bool:
    """Whether a new file can be made there, with its folders."""
    return os.access(next(filter(Path.exists, file.parents)), os.W_OK)


def printable(text: str) -> str:
    return "".join(char for char in text if char.isprintable())


def as_cell(text: str) -> str:
    """For a CSV file: a cell that no spreadsheet runs as a formula."""
    text = printable(" ".join(text.splitlines()))
    return "'" * text.lstrip().startswith(("=", "+", "-", "@")) + text
