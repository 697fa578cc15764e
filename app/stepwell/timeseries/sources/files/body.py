"""A table's sample, with its header set apart from its rows of data."""

import re
from dataclasses import dataclass, field
from functools import cached_property

from stepwell.timeseries.sources.files.doubts import Doubted
from stepwell.timeseries.sources.files.formats import Preamble
from stepwell.timeseries.sources.files.headers import Column, cell_at
from stepwell.timeseries.sources.files.numerals import NO_VALUE, number_and_unit
from stepwell.timeseries.sources.files.options import FileOptions
from stepwell.timeseries.sources.files.samples import Rows


@dataclass(frozen=True, eq=False)
class TableBody:
    subject: Doubted
    first_file: str
    options: FileOptions
    preamble: Preamble
    columns: list[Column]
    runs: list[Rows]
    """Stretches of consecutive rows."""
    share: float
    _numbers: dict[int, list[tuple[str, str]]] = field(default_factory=dict)

    @property
    def file(self) -> str:
        """What messages call it."""
        return self.subject.pattern

    @cached_property
    def rows(self) -> Rows:
        return [row for run in self.runs for row in run]

    def cells(self, column: Column) -> list[str]:
        return [cell_at(row, column.index) for row in self.rows]

    def filled(self, column: Column) -> list[str]:
        return [cell for cell in self.cells(column) if cell.lower() not in NO_VALUE]

    def all_match(self, column: Column, pattern: str) -> bool:
        """Whether it has values, and each is of this form."""
        return set(map(bool, map(re.compile(pattern).fullmatch, self.filled(column)))) == {True}

    def named(self, pattern: str, after: int = -1) -> list[Column]:
        return [one for one in self.columns[after + 1 :] if re.fullmatch(pattern, one.name, re.I)]

    def numbers(self, column: Column) -> list[tuple[str, str]]:
        """Each cell that is a number, with the unit that it has."""
        if column.index not in self._numbers:
            self._numbers[column.index] = list(filter(None, map(number_and_unit, self.cells(column))))
        return self._numbers[column.index]

    def holds_numbers(self, column: Column) -> bool:
        """Also where most cells have one of a few words for no reading."""
        filled, numbers = self.filled(column), self.numbers(column)
        if 2 * len(numbers) >= len(filled):
            return True
        words = {cell for cell in filled if not number_and_unit(cell)}
        return len(words) <= 2 and len(set(numbers)) > 2
