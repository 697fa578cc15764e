"""Writing to the terminal. The answer goes to standard output, and all else to standard error."""

import json
import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from typing import Any, TextIO

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_answers: list[TextIO] = []


def inert(text: str) -> str:
    """Text that cannot move the cursor or reorder a line: control characters are written out."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def one_line(text: str, width: int = 100) -> str:
    line = " ".join(inert(text[: 4 * width]).split())
    return line if len(line) <= width else f"{line[: width - 1]}…"


def say(text: str, end: str = "\n") -> None:
    print(inert(text), end=end, file=_answers[-1] if _answers else sys.stdout, flush=True)


def say_regardless(text: str, end: str = "\n") -> None:
    """`say`, for a turn that must run to its end even if its reader has left, as `head -1` does."""
    try:
        say(text, end)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), (_answers[-1] if _answers else sys.stdout).fileno())


def say_json(value: Any, indent: int | None = None) -> None:
    say(json.dumps(value, indent=indent))


def warn(text: str) -> None:
    print(inert(text), file=sys.stderr, flush=True)


def table(rows: Sequence[Sequence[object]]) -> str:
    cells = [[one_line(str(cell), 200) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


@contextmanager
def only_answers_on_stdout() -> Iterator[None]:
    """Send what a project's own code prints to standard error, where it cannot spoil the answer or its JSON."""
    _answers.append(_answers[-1] if _answers else sys.stdout)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        _answers.pop()
