"""What a capability found, as values. The terminal, the page, reports, downloads and prompts all draw from it."""

import gzip
import json
import re
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from pydantic import ConfigDict, TypeAdapter
from pydantic_core import to_json

from stepwell.capability.page import Chart
from stepwell.context.artifact import Artifact
from stepwell.context.base import CapabilityContext
from stepwell.results.figures import Figure, Level, Rows, Table
from stepwell.results.text import CLOSING, LEAD, PLOT, as_table, as_text

MOST_KEPT = 1000
"""Rows of a table in a thread's state."""
MORE_ROWS = "application/x-stepwell-rows+gzip"
_QUANTITY = re.compile(r"(-?(?:0|[1-9]\d{0,14})(?:\.\d+)?(?:e[-+]\d+)?)(?: ([^\s\d]{1,12}))?")


@dataclass
class Finding:
    """An event: what happened to what, and from when to when."""

    subject: str
    text: str
    """It follows the subject, as in "fell below its limit"."""
    start: Figure | None = None
    end: Figure | None = None
    """Either may be given as a `datetime` or a `date`."""
    level: Level = ""
    figure: Figure | None = None
    """Its key value, such as the peak, with a label."""

    def __post_init__(self) -> None:
        self.start, self.end = (
            one if isinstance(one, Figure | None) else Figure(one) for one in (self.start, self.end)
        )

    def __str__(self) -> str:
        when = f"from {self.start} to {self.end}" if self.end else f"from {self.start}" if self.start else ""
        key = f"{self.figure.label} {self.figure}".strip() if self.figure else ""
        what = ", ".join(filter(None, [f"{self.subject} {self.text}".strip(), key, when]))
        return f"{self.level}: {what}" if self.level else what


@dataclass
class Remark:
    """A note that the reader should see."""

    text: str
    label: str = "note"
    level: Level = ""


class Result(CapabilityContext):
    """Return it from a capability, or subclass it. Any other context can give one from a method `as_result()`."""

    model_config = ConfigDict(defer_build=True)
    CONTEXT_TYPE: ClassVar[str] = "RESULT"

    headline: str = ""
    """The verdict, in a few words."""
    level: Level = ""
    title: str = ""
    answer: str = ""
    """The first line in text, if that is to state the figures too. Otherwise it is the title and the headline."""
    range: str = ""
    zone: str = ""
    figures: list[Figure] = []
    events: list[Finding] = []
    charts: list[Chart] = []
    drawing: str = ""
    """A plot for the terminal."""
    tables: list[Table] = []
    notes: list[Remark] = []
    method: dict[str, str] = {}
    """How it was found, by heading. A page folds it away."""
    about: dict[str, str] = {}
    """The description of each name that it has, such as a channel's."""
    repeat: str = ""
    """The command that gives it again."""

    def as_result(self) -> "Result":
        return self

    @property
    def lead(self) -> str:
        return self.answer or ": ".join(filter(None, [self.title, self.headline]))

    def get_summary(self) -> dict[str, Any]:
        summary: dict[str, Any] = {LEAD: self.lead}

        def add(name: str, text: str) -> None:
            name += " (more)" * isinstance(summary.get(name), list)
            summary[name] = "\n".join(filter(None, [summary.get(name), text]))

        for figure in () if self.answer else self.figures:
            remarks = ", ".join(filter(None, [figure.level, figure.note]))
            add(figure.label or LEAD, (str(figure) or "none") + f" ({remarks})" * bool(remarks))
        add("events", "\n".join(map(str, self.events)))
        summary |= {table.name: table.records() for table in self.tables}
        add(PLOT, self.drawing)
        add("range", self.range + f" ({self.zone})" * bool(self.range and self.zone))
        for name, text in (*self.method.items(), *((note.label, note.text) for note in self.notes)):
            add(name, text)
        return {name: part for name, part in (summary | {CLOSING: self.repeat}).items() if part}

    def note(self, text: str, label: str = "note", level: Level = "") -> None:
        """Add a note, unless it is empty or is there already."""
        if text and all(text not in note.text for note in self.notes):
            self.notes.append(Remark(text, label, level))

    @classmethod
    def of_summary(cls, summary: Mapping[str, Any]) -> "Result":
        """For what has no types: its lists of records are tables, and its other entries are notes."""
        result, own = Result(), {LEAD: "headline", PLOT: "drawing", CLOSING: "repeat"}
        for name, value in summary.items():
            if as_table(value):
                result.tables.append(_table_of(name, value))
            elif name in own:
                setattr(result, own[name], as_text(value))
            else:
                result.notes.append(Remark(as_text(value), name))
        return result

    async def shortened(self, save_artifact: Callable[[bytes, str, str], Awaitable[Artifact]]) -> Self:
        """With the first rows of each table. The rest go beside the thread, where a page still finds them."""
        tables = []
        for table in self.tables:
            if rest := table.rows[MOST_KEPT:]:
                stored = await save_artifact(gzip.compress(to_json(rest), 1, mtime=0), "rows.json.gz", MORE_ROWS)
                kept = {"rows": table.rows[:MOST_KEPT], "left_out": table.left_out + len(rest), "rest": stored}
                table = table.model_copy(update=kept)
            tables.append(table)
        return self.model_copy(update={"tables": tables})


def with_all_rows(table: Table, rest: bytes) -> Table:
    """`rest` is the data of the table's artifact."""
    rows = TypeAdapter(Rows).validate_json(gzip.decompress(rest))
    return table.model_copy(update={"rows": table.rows + rows, "left_out": table.left_out - len(rows), "rest": None})


def typed(context: object) -> Result | None:
    make = getattr(context, "as_result", None)
    return result if callable(make) and isinstance(result := make(), Result) else None


def _table_of(name: str, records: list[dict[str, Any]]) -> Table:
    """Each cell reads as it is. A column of numbers, or of texts such as `3.5 bar`, sorts and downloads as numbers."""
    texts = [{key: as_text(value) for key, value in row.items() if value not in (None, "")} for row in records]
    cells: list[dict[str, Any]] = [dict.fromkeys(row) | own for row, own in zip(records, texts, strict=True)]
    for key in {key for row in texts for key in row}:
        found = [(row, _QUANTITY.fullmatch(row[key])) for row in cells if row.get(key)]
        if all(match for _, match in found) and len({match[2] for _, match in found if match}) == 1:
            for row, match in found:
                assert match
                row[key] = Figure(json.loads(match[1]), match[2] or "", text=match[0])
    return Table.of(name, cells)
