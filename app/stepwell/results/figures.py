"""A value with its unit, and tables of such values."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from numbers import Integral
from typing import Any, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import BaseModel, ConfigDict, Field, model_validator

from stepwell.context.artifact import Artifact
from stepwell.language.times.instants import show_time
from stepwell.results.formatting import show_duration, show_number

Level = Literal["", "fine", "warning", "alarm"]
LEVELS: tuple[Level, ...] = ("", "fine", "warning", "alarm")
FigureKind = Literal["number", "text", "time", "duration"]
DAYS = "days"
"""The unit of a time that is only a date, and of a duration that is counted in days."""


@dataclass(slots=True)
class Figure:
    """A number with its unit, a text, a time or a duration. It is kept as JSON: ISO 8601, or seconds."""

    value: int | float | str | date | timedelta | None
    unit: str = ""
    """Of a time, its zone."""
    label: str = ""
    level: Level = ""
    note: str = ""
    """What goes beneath it, such as its range or its limit."""
    text: str = ""
    """Words to show in the place of the value, which still sorts and downloads."""
    kind: FigureKind = "number"

    def __post_init__(self) -> None:
        match value := self.value:
            case bool():
                self.value, self.text = int(value), self.text or ("yes" if value else "no")
            case float():
                self.value = float(value) if math.isfinite(value) else None
            case str() if self.kind == "number":
                self.kind = "text"
            case datetime() if self.unit != DAYS or value.time() != datetime.min.time():
                self.value, self.kind, self.unit = value.isoformat(), "time", getattr(value.tzinfo, "key", "")
            case date():
                self.value, self.kind, self.unit = value.isoformat()[:10], "time", DAYS
            case timedelta():
                self.value, self.kind = value.total_seconds(), "duration"
            case int() | str() | None:
                pass
            case _:  # a Decimal, or one of NumPy's numbers
                self.value = int(value) if isinstance(value, Integral) else float(value)

    @property
    def moment(self) -> datetime:
        moment = datetime.fromisoformat(str(self.value))
        return moment.astimezone(ZoneInfo(self.unit)) if self.unit not in ("", DAYS) else moment

    def __str__(self) -> str:
        if self.text or self.value is None:
            return self.text
        if self.kind == "time":
            return show_time(self.moment, in_days=self.unit == DAYS)
        if not isinstance(self.value, int | float):
            return str(self.value)
        if self.kind == "duration":
            return show_duration(self.value, in_days=self.unit == DAYS)
        return show_number(self.value, self.unit)


Rows = list[list[int | float | str | Figure | None]]


class TableColumn(BaseModel):
    model_config = ConfigDict(defer_build=True)

    name: str
    kind: FigureKind = "text"
    unit: str = ""


class Table(BaseModel):
    """A cell is a bare value of its column's kind and unit, or else a figure."""

    model_config = ConfigDict(defer_build=True)

    name: str
    columns: list[TableColumn]
    rows: Rows
    left_out: int = Field(0, description="How many more rows there are.")
    rest: Artifact | None = Field(None, description="Those rows, if they are stored.")

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if any(len(row) != len(self.columns) for row in self.rows):
            raise ValueError("each row needs one cell for each column")
        return self

    @classmethod
    def of(cls, name: str, records: Iterable[Mapping[str, Any]]) -> "Table":
        """Each value is a `Figure`, or what one can hold. A column takes the kind and unit of its first value."""
        columns, blank = dict[str, TableColumn | None](), TableColumn(name="")
        rows = [{key: _bare(columns, key, value) for key, value in record.items()} for record in records]
        return cls.model_construct(
            name=name,
            columns=[column or blank.model_copy(update={"name": key}) for key, column in columns.items()],
            rows=[list(map(row.get, columns)) for row in rows],
        )

    @property
    def count(self) -> int:
        return len(self.rows) + self.left_out

    def figures(self, rows: Iterable[Sequence[Any]] | None = None) -> Iterator[list[Figure]]:
        """All rows, or these of them, with each cell as a figure."""
        for row in self.rows if rows is None else rows:
            yield [figure_in(cell, column) for cell, column in zip(row, self.columns, strict=True)]

    def records(self) -> list[dict[str, Any]]:
        """As text, except for counts."""
        names = [column.name for column in self.columns]
        return [dict(zip(names, map(_printed, row), strict=True)) for row in self.figures()]


def figure_in(cell: Any, column: TableColumn) -> Figure:
    return cell if isinstance(cell, Figure) else Figure(cell, column.unit, kind=column.kind)


def worst(levels: Iterable[Level]) -> Level:
    return max(levels, key=LEVELS.index, default="")


def _bare(columns: dict[str, TableColumn | None], name: str, value: Any) -> Any:
    figure, column = value if isinstance(value, Figure) else Figure(value), columns.setdefault(name, None)
    if figure.value in (None, ""):
        return figure if figure.text or figure.level else None
    if column is None:
        column = columns[name] = TableColumn(name=name, kind=figure.kind, unit=figure.unit)
    is_plain = figure.kind == column.kind and figure.unit == column.unit and not (figure.level or figure.text)
    return figure.value if is_plain else figure


def _printed(figure: Figure) -> Any:
    is_count = isinstance(figure.value, int) and figure.kind == "number" and not (figure.unit or figure.text)
    return figure.value if is_count else str(figure)
