"""Rows as a CSV file or a workbook. Numbers are numbers, units are in the header, and text stays text."""

import csv
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import date, datetime
from itertools import chain, count, islice
from pathlib import Path
from typing import Any

from stepwell.errors import require_extra
from stepwell.results.figures import DAYS, Figure, Table
from stepwell.storage.files import as_cell, printable

Cell = str | float | date | None
Sheet = tuple[Sequence[str], Iterable[Sequence[Cell]]]
MEDIA_TYPES = {".csv": "text/csv", ".xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"}
ROWS_IN_A_SHEET = 1_000_000
"""A spreadsheet has room for few more."""


def sheet_of(table: Table) -> Sheet:
    """A column whose numbers differ in their units has a second one that gives each unit."""
    rows, header = list(table.figures()), list[str]()
    units = [{_unit(row[at]) for row in rows if row[at].value is not None} - {None} for at in range(len(table.columns))]
    for column, own in zip(table.columns, units, strict=True):
        unit = next(iter(own), "")
        header += [column.name, f"unit of {column.name}"] if len(own) > 1 else [column.name + f" ({unit})" * bool(unit)]

    def cells(row: Sequence[Figure]) -> list[Cell]:
        return [
            cell
            for figure, own in zip(row, units, strict=True)
            for cell in (_cell(figure), _unit(figure))[: 1 + (len(own) > 1)]
        ]

    return header, map(cells, rows)


def _unit(figure: Figure) -> str | None:
    is_zone = figure.kind == "time" and figure.unit not in ("", DAYS)
    return "h" if figure.kind == "duration" else figure.unit if figure.kind == "number" or is_zone else None


def _cell(figure: Figure) -> Any:
    if figure.value is None:
        return figure.text or None
    if figure.kind == "time":
        return figure.moment.date() if figure.unit == DAYS else figure.moment
    return figure.value / 3600 if figure.kind == "duration" else figure.value  # type: ignore[operator]


def write_csv(sheet: Sheet, file: Path, encoding: str = "utf-8") -> None:
    """A time has its offset from UTC."""
    with file.open("w", encoding=encoding, newline="") as out:
        csv.writer(out, lineterminator="\n").writerows(
            [as_cell(cell) if isinstance(cell, str) else cell for cell in row] for row in chain([sheet[0]], sheet[1])
        )


def write_workbook(sheets: Mapping[str, Sheet], file: Path, fractions: Collection[str] = ()) -> None:
    """Times are in their own clock time. Rows that a sheet has no room for go on in the next.

    The columns named in `fractions` are shown as percentages.
    """
    require_extra("excel", "A workbook", "openpyxl")
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles import Font
    from openpyxl.utils import get_column_letter

    def written(value: Cell, name: str, font: Font | None = None) -> Any:
        if isinstance(value, str):
            cell = WriteOnlyCell(sheet, printable(value))
            cell.data_type = "s"  # or one that starts with = would be a formula
            if font:
                cell.font = font
        elif isinstance(value, float) and name in fractions:
            cell = WriteOnlyCell(sheet, value)
            cell.number_format = "0.0%"
        else:
            return value.replace(tzinfo=None) if isinstance(value, datetime) else value
        return cell

    book = Workbook(write_only=True)
    for title, (header, rows) in sheets.items():
        rest = iter(rows)
        for number in count(1):
            if not (first := list(islice(rest, 1))) and number > 1:
                break
            sheet = book.create_sheet(title + f" {number}" * (number > 1))
            sheet.freeze_panes = "A2"
            for place, name in enumerate(header, start=1):
                sheet.column_dimensions[get_column_letter(place)].width = min(max(len(name) + 3, 20), 50)
            sheet.append([written(name, "", Font(bold=True)) for name in header])
            for row in chain(first, islice(rest, ROWS_IN_A_SHEET - 1)):
                sheet.append(list(map(written, row, header)))
    book.save(file)
