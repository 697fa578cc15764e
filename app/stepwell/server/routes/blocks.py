"""An answer as the parts that a page lays out: text, tables, charts and commands."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal

from pydantic import BaseModel, Field

from stepwell.results.text import CLOSING, Quotations, as_table, as_text, citation, quoted

PLOT = "plot"
"""The entry of a summary that is a drawing for the terminal."""
_MOST_ROWS = 1000
_MARKDOWN_TABLE = re.compile(
    r"^\|.*\|\n\|[-: |]+\|(?:\n\|.*\|)*(?:\n\nThese are the first \d+ of [\d,]+ rows\.)?$", re.M
)


class Block(BaseModel):
    kind: Literal["text", "table", "drawing", "command", "passage"]
    text: str = ""
    source: str = Field("", description="For a passage, its file and its place there.")
    step: str = Field("", description="The step that it came from, if that is known.")
    columns: list[str] = []
    rows: list[list[str]] = []
    count: int = Field(0, description="How many rows there are in all.")


def table_block(rows: list[dict[str, Any]], step: str = "") -> Block:
    names = list(dict.fromkeys(name for row in rows[:_MOST_ROWS] for name in row))
    cells = [["" if row.get(name) is None else as_text(row[name]) for name in names] for row in rows[:_MOST_ROWS]]
    return Block(kind="table", step=step, columns=names, rows=cells, count=len(rows))


def blocks_of_summary(summary: Mapping[str, Any]) -> list[Block]:
    blocks = []
    for name, value in summary.items():
        if as_table(value):
            blocks += [Block(kind="text", text=f"{name}:"), table_block(value)]
        elif name not in (CLOSING, PLOT):
            text = as_text(value)
            blocks.append(
                Block(
                    kind="text",
                    text=text if name == "answer" else f"{name}:{chr(10) if chr(10) in text else ' '}{text}",
                )
            )
    return blocks


def blocks_of_answer(answer: str, summaries: Sequence[tuple[str, Mapping[str, Any]]]) -> list[Block]:
    """Where the answer prints a part of a step's summary, the part itself takes the place of that text."""
    known: dict[str, Block] = {}
    for step, summary in summaries:
        for name, value in summary.items():
            if isinstance(value, Quotations):
                for row in value.rows:
                    known[quoted(row)] = Block(kind="passage", text=row["text"], source=citation(row), step=step)
            elif table := as_table(value):
                known[str(table)] = table_block(value, step)
            elif name == PLOT and isinstance(value, str) and value:
                known[f"{PLOT}:\n{value}"] = Block(kind="drawing", text=value, step=step)
            elif name == CLOSING and isinstance(value, str) and value:
                known[value] = Block(kind="command", text=value, step=step)
    return list(_split(answer, known))


def _split(text: str, known: Mapping[str, Block]) -> Iterator[Block]:
    rest = f"\n{text}\n"
    while places := [(at, -len(part), part) for part in known if (at := rest.find(f"\n{part}\n")) >= 0]:
        at, _, part = min(places)
        yield from _as_markdown(rest[:at])
        yield known[part]
        rest = rest[at + 1 + len(part) :]
    yield from _as_markdown(rest)


def _as_markdown(text: str) -> Iterator[Block]:
    """Any other table, such as a loop's or a model's, is shown as a chat front end would show it."""
    done = 0
    for found in [*_MARKDOWN_TABLE.finditer(text), None]:
        if prose := text[done : found and found.start()].strip("\n"):
            yield Block(kind="text", text=prose)
        if found:
            lines = found[0].partition("\n\n")[0].splitlines()
            head, _, *rows = (
                [c.strip().replace("\\|", "|") for c in re.split(r"(?<!\\)\|", one)[1:-1]] for one in lines
            )
            yield Block(kind="table", columns=head, rows=rows, count=len(rows))
            done = found.start() + len("\n".join(lines))
