"""Where the times, the names and the values of a table are, judged from a sample of its rows."""

import re
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, pairwise

from stepwell.timeseries.problems import RecordingError
from stepwell.timeseries.sources.files.body import TableBody
from stepwell.timeseries.sources.files.doubts import Doubt, Doubted
from stepwell.timeseries.sources.files.events import EventLog, event_log
from stepwell.timeseries.sources.files.flags import flag_columns
from stepwell.timeseries.sources.files.formats import Preamble
from stepwell.timeseries.sources.files.headers import (
    Column,
    Header,
    HeaderRows,
    cell_at,
    first_data_row,
    is_heading,
    is_written_time,
    told_apart,
)
from stepwell.timeseries.sources.files.keys import BATCH_ID, VALUE_NAME, key_columns
from stepwell.timeseries.sources.files.kinds import could_have_kind, kind_of
from stepwell.timeseries.sources.files.lines import SPACES, WIDE_SPACES
from stepwell.timeseries.sources.files.numerals import NUMBER, as_number, decimal_mark
from stepwell.timeseries.sources.files.options import FileOptions
from stepwell.timeseries.sources.files.samples import Excerpt, Rows
from stepwell.timeseries.sources.files.time_columns import Clock, chosen_clock, clocks_in, end_of_period, no_times
from stepwell.timeseries.sources.files.timestamps import TimeFormat, is_clock
from stepwell.timeseries.sources.files.unit_text import as_unit, name_and_unit

_UNIT_NAME = re.compile(r"(?:(.*?)[ _.]*)(?:units?|uom|einheit|egu|unit_of_measure(?:ment)?)", re.I)
_PLACE = re.compile(r"lat(itude)?|lon(g|gitude)?|elevation|altitude", re.I)


class NoTable(RecordingError):
    """Text with no rows of numbers, such as a workbook's cover sheet."""


@dataclass(frozen=True)
class Layout:
    header: Header = field(compare=False)
    delimiter: str
    columns: tuple[Column, ...]
    time: TimeFormat
    zone: str | None
    decimal: str
    values: tuple[Column, ...]
    texts: tuple[Column, ...]
    keys: tuple[Column, ...]
    """The columns that say which series a row belongs to."""
    unseen: frozenset[int] = frozenset()
    """The columns of values that are empty in the sample, and may be so throughout."""
    log: EventLog | None = None
    sentinels: tuple[float, ...] = ()
    """Those that the format defines."""
    format: str = ""
    notes: tuple[str, ...] = ()
    doubt: Doubt | None = field(default=None, compare=False)
    """If there is one, the rest is a guess."""
    first_rows: Rows = field(default_factory=list, compare=False, repr=False)

    @cached_property
    def places(self) -> dict[int, int]:
        """Of each column of values among `values`, by its index."""
        return {column.index: at for at, column in enumerate(self.values)}

    @property
    def start(self) -> int:
        """The first row below the header."""
        return self.header.start

    @property
    def width(self) -> int:
        return len(self.columns)


def read_layouts(sample: Excerpt, options: FileOptions, subject: Doubted, first_file: str) -> list[Layout]:
    """One layout, or one for each block where several stand side by side. Raises RecordingError if there is none."""
    header, body = _body(sample, options, subject, first_file)
    clocks = clocks_in(body)
    taken = {at for clock in clocks for at in clock.form.columns}
    others = [
        one for one in body.columns if one.index not in taken and one.name not in body.preamble.format.not_channels
    ]
    if blocks := _side_by_side(clocks, others, body):
        return [_layout(sample, header, _own_rows(body, clock), clock, columns) for clock, columns in blocks]
    clock = chosen_clock(clocks, body)
    return [_layout(sample, header, _own_rows(body, clock), clock, others, end_of_period(clock, clocks, body))]


def _body(sample: Excerpt, options: FileOptions, subject: Doubted, first_file: str) -> tuple[Header, TableBody]:
    file = subject.pattern
    if sum(map(any, sample.head)) < 2 or not re.search(r"\d", "".join(map("".join, sample.head))):
        raise NoTable(f"{file} has no rows of data.")
    if (found := first_data_row(sample.head)) is None:
        raise NoTable(no_times(subject))
    first, anchor = found if sample.lines else (1, found[1])
    runs = [[row for row in run if _is_row(row, anchor)] for run in (sample.head[first:], *sample.later)]
    runs = [list(chain(*runs))] if sample.share == 1 and len(runs) == 2 else runs
    if not runs[0]:
        raise NoTable(f"{file} has no rows of data.")
    above = sample.head[:first]
    preamble = Preamble.of("\n".join([*sample.lines[:first], *_named_cells(above)]))
    if sample.delimiter == SPACES:
        above = list(map(_with_units_joined, above))
    rows = HeaderRows(above, runs[0], anchor)
    header = rows.header(preamble.format)
    widths = [len(row) for row in sample.head if is_written_time(cell_at(row, anchor))]
    if header.names_row is not None:
        _check_alignment(rows, rows.rows[header.names_row], sample.delimiter, file)
    elif 5 * widths.count(rows.width) < 4 * len(widths):
        raise RecordingError(f"{file} has no header, and rows of several lengths, so its columns cannot be told apart.")
    return header, TableBody(subject, first_file, options, preamble, header.columns, runs, sample.share)


def _is_row(row: list[str], anchor: int) -> bool:
    return sum(map(bool, row)) > 1 and not row[0].startswith("#") and not is_heading(row, anchor)


def _named_cells(above: Rows) -> list[str]:
    """Where a row of names stands over a row of values, a line of `name: value` for each."""
    pairs = [(names, values) for names, values in pairwise(above[:4]) if len(names) == len(values) > 2]
    return [
        f"{name}: {value}"
        for names, values in pairs
        if any(map(NUMBER.fullmatch, values))
        for name, value in zip(names, values, strict=True)
    ]


def _with_units_joined(row: list[str]) -> list[str]:
    """Spaces split `flow (l/min)` in two."""
    if all(cell.startswith(("(", "[")) for cell in row[1:]):
        return row
    return [cell.replace("\0", " ") for cell in re.sub(r"\t(?=[(\[])", "\0", "\t".join(row)).split("\t")]


def _check_alignment(rows: HeaderRows, names: list[str], delimiter: str, file: str) -> None:
    """A name that is missing in the middle would put each later one over the wrong column."""
    if delimiter in (SPACES, WIDE_SPACES) and len(names) != rows.width:  # blanks cannot mark an empty cell
        raise RecordingError(
            f"{file} has columns set apart by spaces, and its header does not line up. Save it with commas or tabs."
        )
    if len(names) == rows.width - 1 and len(names) in rows.numeric:
        raise RecordingError(
            f"{file} has {len(names)} headings over {rows.width} columns, so it is not known which column each names. "
            "Add the heading that is missing, or the quotes around numbers that have commas."
        )


def _own_rows(body: TableBody, clock: Clock) -> TableBody:
    runs = [[row for row in run if re.search(r"\d", cell_at(row, clock.column))] for run in body.runs]
    return body if runs == body.runs else replace(body, runs=runs, _numbers={})


def _side_by_side(clocks: list[Clock], others: list[Column], body: TableBody) -> list[tuple[Clock, list[Column]]]:
    """Where each column of times has values of its own to its right: those columns, named for their block."""
    edges = [*(clock.column for clock in clocks), len(body.columns)]
    blocks = [[one for one in others if low < one.index < high and one.name] for low, high in pairwise(edges)]
    if len(clocks) < 2 or body.options.time_column or not all(any(body.numbers(one) for one in own) for own in blocks):
        return []
    words = [set(re.findall(r"[^\W\d_]+", body.columns[clock.column].name.lower())) for clock in clocks]
    is_alike = bool(set.intersection(*words)) or not any(words) or len(set(map(len, blocks))) == 1
    return list(zip(clocks, blocks, strict=True)) if is_alike else []


def _layout(
    sample: Excerpt, header: Header, body: TableBody, clock: Clock, others: list[Column], end: TimeFormat | None = None
) -> Layout:
    options, preamble = body.options, body.preamble
    others = [one for one in others if _is_of_interest(body, one)]
    flags, units = flag_columns(body, others), _unit_columns(body, others)
    aside = {*flags.values(), *units.values()}
    texts = [one for one in others if one.index not in units.values() and _holds_text(body, one)]
    texts += [one for one in others if one.index in flags.values() and one not in texts]
    others = [one for one in others if one.index not in aside]
    values = [one for one in others if one not in texts]
    times = [clock.form.read(clock.form.text(row)) for row in body.rows]
    named = texts if header.names_row is not None else []  # with no header, any dated list would be a log
    log = event_log(body, named, any(map(body.filled, values)), times, end)
    keys, series_doubt = ([], None) if log else key_columns(body, others, values, times)
    values = [one for one in values if one not in keys]
    if keys:  # other numbers then describe the series
        measured = [
            one for one in values if not _PLACE.fullmatch(one.name) or len(set(body.cells(one))) > len(times) / 10
        ]
        values = [one for one in values if VALUE_NAME.fullmatch(one.name)] or measured or values
    texts = [replace(one, holds="text", unit="") for one in texts if one not in keys]
    if not values and not (named and texts):
        raise RecordingError(f"{body.file} has timestamps but no column of numbers.")
    if header.names_row is None and len(values) == 1:
        values = [replace(values[0], name="value")]
    stated = options.decimal or preamble.stated(preamble.format.decimal)
    numbers = (number for one in values for number, _ in body.numbers(one))
    decimal, decimal_doubt = (stated, None) if stated else decimal_mark(numbers, sample.delimiter, body.file)
    descriptions = preamble.descriptions
    values = told_apart(
        [_described(body, one, flags.get(one.index), units.get(one.index), descriptions) for one in values]
    )
    return Layout(
        header=header,
        delimiter=sample.delimiter,
        columns=tuple(body.columns),
        time=clock.form,
        zone=clock.zone,
        decimal=decimal,
        values=tuple(values if keys or log else (_with_kind(body, one, times, decimal) for one in values)),
        texts=tuple(told_apart(texts)),
        log=log,
        keys=tuple(keys),
        unseen=frozenset(one.index for one in values if not body.filled(one)),
        sentinels=preamble.sentinels,
        format=preamble.format.name,
        notes=(clock.note,) * bool(clock.note and not (log and log.end)),
        doubt=clock.doubt or decimal_doubt or series_doubt,
        first_rows=body.rows[:5],
    )


def _holds_text(body: TableBody, column: Column) -> bool:
    if BATCH_ID.fullmatch(column.name):
        return True
    return not body.holds_numbers(column) and not (VALUE_NAME.fullmatch(column.name) and body.numbers(column))


def _is_of_interest(body: TableBody, column: Column) -> bool:
    """It has a name, and holds neither times of day nor the numbers of the rows."""
    numbers_rows = (column.index, column.name) in {(0, "#"), (0, "No."), (0, "Unnamed: 0")}
    return bool(column.name) and not numbers_rows and not is_clock(cell_at(body.rows[0], column.index))


def _unit_columns(body: TableBody, others: list[Column]) -> dict[int, int]:
    """For each column whose unit stands in another: that other."""
    found = dict[int, int]()
    for at, column in enumerate(others):
        if not (named := _UNIT_NAME.fullmatch(column.name)):
            continue
        cells = set(body.filled(column))
        if 2 * sum(map(bool, map(as_unit, cells))) >= len(cells) > 0 and not {"A", "B"} <= cells:
            nearest = list(filter(body.numbers, (*reversed(others[:at]), *others[at + 1 :])))
            nearest.sort(
                key=lambda one: (one.name != named[1], one.index in found or not VALUE_NAME.fullmatch(one.name))
            )
            found |= {one.index: column.index for one in nearest[:1]}
    return found


def _described(
    body: TableBody, column: Column, flag: int | None, unit_column: int | None, about: dict[str, str]
) -> Column:
    in_cells = [unit for _, unit in body.numbers(column) if unit]
    has_units = 2 * len(in_cells) > len(body.numbers(column))
    stated = (
        next(filter(None, map(as_unit, body.cells(body.columns[unit_column]))), "") if unit_column is not None else ""
    )
    column = replace(column, flag=flag, unit_column=unit_column, has_units_in_cells=has_units)
    column = replace(column, unit=column.unit or (in_cells[0] if has_units else stated))
    if description := about.get(column.name):
        name, unit = name_and_unit(re.sub(r" \(\w+\)$", "", description))
        return replace(column, description=description, aliases=(name,), unit=column.unit or unit)
    return column


def _with_kind(body: TableBody, column: Column, times: list[int | None], decimal: str) -> Column:
    name = body.file if VALUE_NAME.fullmatch(column.name) else f"{column.name} {column.description}".strip()
    if not could_have_kind(name, column.unit):
        return column
    values = (as_number(cell, decimal) for cell in body.cells(column))
    samples = [(at, value) for at, value in zip(times, values, strict=True) if at is not None and value is not None]
    return replace(column, kind=kind_of(name, column.unit, samples))
