"""A summary's entries as text that reads well both in a terminal and as Markdown."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

LEAD, PLOT, CLOSING = "answer", "plot", "repeat"
"""The entries of a summary that are the first line, a drawing for the terminal, and the very last line."""
MOST_SHOWN = 100
_WIDEST_CELL = 120


@dataclass(frozen=True)
class AnswerTable:
    rows: Sequence[Mapping[str, Any]]
    """The first of them, if there are many."""
    count: int

    def __str__(self) -> str:
        shown = self.rows[:MOST_SHOWN]
        names = list(dict.fromkeys(name for row in shown for name in row))
        cells = [[_cell(name) for name in names], *([_cell(row.get(name)) for name in names] for row in shown)]
        widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
        cells.insert(1, ["-" * width for width in widths])
        lines = [f"| {' | '.join(map(str.ljust, row, widths))} |" for row in cells]
        rest = self.count - len(shown)
        return "\n".join(lines) + (f"\n\nThese are the first {len(shown)} of {self.count:,} rows." if rest else "")


class Quotations(AnswerTable):
    """Passages of documents. Each is shown whole, under its file and its place."""

    def __str__(self) -> str:
        return "\n\n".join(map(quoted, self.rows))


def citation(passage: Mapping[str, Any]) -> str:
    return " ".join(f"{passage['source']}, {passage['place']}".split())


def quoted(passage: Mapping[str, Any]) -> str:
    return f"From {citation(passage)}:\n{passage['text']}"


def as_table(value: Any) -> AnswerTable | None:
    """A list of records as a table. None for anything else."""
    is_records = isinstance(value, list) and value and all(isinstance(row, dict) and row for row in value)
    return AnswerTable(value[:MOST_SHOWN], len(value)) if is_records else None


def as_text(value: Any, *, is_inner: bool = False) -> str:
    """Plain words for JSON data: `name: value; name: value` for an object, and `a, b` for a list."""
    if isinstance(value, dict):
        text = "; ".join(f"{name}: {as_text(item, is_inner=True)}" for name, item in value.items())
    elif isinstance(value, list):
        items = [as_text(item, is_inner=True) for item in value]
        text = ("; " if any("," in item for item in items) else ", ").join(items)
    else:
        return value if isinstance(value, str) else json.dumps(value)
    return f"({text})" if is_inner and value else text or "none"


def as_lines(name: str, value: Any) -> str:
    if isinstance(value, AnswerTable):
        return f"{value}\n" if name == LEAD else f"{name}:\n\n{value}\n"
    text = as_text(value)
    return f"{name}:\n{text}" if "\n" in text else f"{name}: {text}"


def _cell(value: Any) -> str:
    """On one line and with no bare bar, so that no text can pass for another cell or row."""
    text = "" if value is None else " ".join(as_text(value).split())
    return (text if len(text) <= _WIDEST_CELL else f"{text[: _WIDEST_CELL - 1]}…").replace("|", "\\|")
