"""Files as tables. Files of one recording that have the same header are one table, and are parsed together."""

import csv
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from stepwell.timeseries.database import file_literal, query
from stepwell.timeseries.problems import RecordingError
from stepwell.timeseries.sources.cache import digest
from stepwell.timeseries.sources.files.doubts import Doubted
from stepwell.timeseries.sources.files.formats import Preamble
from stepwell.timeseries.sources.files.headers import Column
from stepwell.timeseries.sources.files.layout import Layout, NoTable, read_layouts
from stepwell.timeseries.sources.files.lines import SPACES, WIDE_SPACES
from stepwell.timeseries.sources.files.options import FileOptions
from stepwell.timeseries.sources.files.samples import HEAD_LINES, Excerpt, FileSlice, TextSampler, decoded, rows_of
from stepwell.timeseries.sources.files.shapes import canonical_tables
from stepwell.timeseries.sources.files.timestamps import spelling_of

_WINDOWS = 8


@dataclass(frozen=True, eq=False)
class FileTable:
    subject: Doubted
    pieces: tuple[FileSlice, ...]
    """Each file's rows, without its header."""
    options: FileOptions
    layout: Layout
    types: tuple[str, ...] = ()
    """Of a Parquet file's columns."""
    unread: list[str] = field(default_factory=list, repr=False)
    """A sentence for each part of the same recording that could not be read."""
    is_tail: bool = False
    """It is only the end of its files, and is cached apart from the whole."""
    memo: dict[object, Any] = field(default_factory=dict, init=False, repr=False)
    """What this process has already looked up in the cache."""

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"memo": {}}

    @property
    def path(self) -> Path:
        return self.pieces[0].file

    @property
    def sheet(self) -> str:
        return f"{self.pieces[0].sheet} {self.pieces[0].channel}".strip()

    @property
    def name(self) -> str:
        return self.path.name if len(self.pieces) == 1 else self.subject.pattern

    @cached_property
    def version(self) -> str:
        pieces = [(str(one.file), one.start, one.end, one.stamp) for one in self.pieces]
        return digest(pieces, self.options, self.layout.time, self.layout.zone, self.layout.decimal, self.layout.keys)

    def rough_span(self, piece: FileSlice) -> tuple[int, int] | None:
        """The earliest and latest times among a file's first and last rows, as the file writes them."""
        form = self.layout.time
        if self.types:
            ends = f"SELECT min({form.text_sql()}), max({form.text_sql()}) FROM {parquet_sql([piece], self.types)}"
            texts = [text or "" for text in query(ends)[0]]
        else:
            lines = [*piece.lines(piece.start, 4), *piece.last_lines(4)]
            texts = [form.text(row) for row in rows_of(lines, self.layout.delimiter)]
        times = [time for text in texts if (time := form.read(text)) is not None]
        return (min(times), max(times)) if times else None


@dataclass(frozen=True)
class Part:
    """Where a channel's samples lie in one table."""

    table: FileTable
    column: Column
    key: str = ""

    @property
    def label(self) -> str:
        return " ".join(self.key.split()) or self.column.name


def parquet_sql(pieces: Sequence[FileSlice], types: Sequence[str]) -> str:
    """With the columns c0, c1, …"""
    names = ", ".join(f"c{index}" for index in range(len(types)))
    files = ", ".join(file_literal(piece.path) for piece in pieces)
    return f"read_parquet([{files}], hive_partitioning=false){f' AS parquet({names})' if names else ''}"


def read_tables(files: Sequence[Path], subject: Doubted, options: FileOptions, unread: list[str]) -> list[FileTable]:
    """The tables in files that may be one recording. Adds a sentence to `unread` for each part that is none."""
    tables, faults, alike = (
        list[FileTable](),
        list[tuple[Path, Exception]](),
        defaultdict[object, list[FileSlice]](list),
    )

    @contextmanager
    def refusing(file: Path, sheet: str = "") -> Iterator[None]:
        try:
            yield
        except RecordingError as error:
            error.args = (str(error).replace(file.name, f"{file.name} ({sheet})".removesuffix(" ()"), 1),)
            faults.append((file, error))
        except (OSError, UnicodeError, csv.Error) as error:
            faults.append((file, RecordingError(f"{file.name} cannot be read: {error}")))

    for file in files:
        with refusing(file):
            for piece in canonical_tables(file, options):
                alike[piece.sheet, piece.channel, piece.is_parquet].append(piece)
    for waiting in alike.values():
        while waiting:
            first, *waiting = waiting
            with refusing(first.file, first.sheet):
                found, waiting = (_parquet if first.is_parquet else _text)(first, waiting, subject, options)
                tables += [replace(table, unread=unread) for table in found]
    # A workbook's cover sheet is no fault, if another sheet has a recording.
    read = {piece.file for table in tables for piece in table.pieces}
    unread += dict.fromkeys(str(error) for file, error in faults if not (isinstance(error, NoTable) and file in read))
    return tables


def _text(
    first: FileSlice, others: list[FileSlice], subject: Doubted, options: FileOptions
) -> tuple[list[FileTable], list[FileSlice]]:
    """The table that `first` begins, or several side by side; and the pieces that are no part of it."""
    alone = Doubted(first.file.parent, name := first.file.name)
    sample, layouts = _by_any_delimiter(TextSampler(first), lambda one: read_layouts(one, options, alone, name))
    body = replace(first, start=sample.offsets[layouts[0].start])
    bodies = list(map(_matcher(first, body, layouts[0]), others))
    if alike := list(filter(None, bodies)):
        layouts = read_layouts(TextSampler(first, alike).sample(sample.delimiter), options, subject, name)
    tables = [FileTable(subject, (body, *alike), options, layout) for layout in layouts]
    return tables, [other for other, own in zip(others, bodies, strict=True) if not own]


def _by_any_delimiter(sampler: TextSampler, read: Callable[[Excerpt], list[Layout]]) -> tuple[Excerpt, list[Layout]]:
    lines = [line for line in sampler.head_text if line.strip()][-60:]
    counts = {mark: sum(mark in line for line in lines) for mark in "\t;|,"}
    marks = sorted((mark for mark in counts if counts[mark]), key=lambda mark: 2 * counts[mark] <= max(counts.values()))
    errors = []
    for delimiter in (*marks, SPACES, WIDE_SPACES):
        try:
            return (sample := sampler.sample(delimiter)), read(sample)
        except RecordingError as error:
            errors.append(error)
    raise errors[0]


def _matcher(first: FileSlice, body: FileSlice, layout: Layout) -> Callable[[FileSlice], FileSlice | None]:
    """A function that gives another file's rows, if they are to be read as those of the first are."""
    header = first.read(first.start, body.start - first.start)
    lines = header.splitlines(keepends=True)
    above = layout.header.first_row

    def form_of(rows: FileSlice) -> object:
        row = next(filter(any, rows_of(rows.lines(rows.start, 2), layout.delimiter)), [])
        return spelling_of(layout.time.text(row)), 0 if lines else len(row)

    def stated(own: list[bytes]) -> object:
        """Above the names, a date or a serial number may differ from file to file."""
        preamble = Preamble.of("".join(decoded(own)))
        return preamble.zone, preamble.sentinels, re.sub(rb"\d+", b"", b"".join(own[:above])), own[above:]

    wanted, counts_from_header = form_of(body), layout.time.spelling in ("number", "clock") and layout.notes

    def below_header(other: FileSlice) -> FileSlice | None:
        try:
            own = lines if other.read(other.start, len(header)) == header else other.lines(other.start, len(lines))
            rows = replace(other, start=other.start + sum(map(len, own)))
            is_same = own is lines or (not counts_from_header and stated(own) == stated(lines))
            return rows if is_same and (rows.start == rows.end or form_of(rows) == wanted) else None
        except (OSError, RecordingError, csv.Error):  # it is refused by its own name
            return None

    return below_header


def _parquet(
    first: FileSlice, others: list[FileSlice], subject: Doubted, options: FileOptions
) -> tuple[list[FileTable], list[FileSlice]]:
    """As `_text`."""

    def columns(piece: FileSlice) -> list[tuple[Any, ...]]:
        return _from_parquet("SELECT column_name, column_type FROM (DESCRIBE FROM {})", piece)

    names, types = zip(*(own := columns(first)), strict=True)
    pieces = [first]
    for other in others:
        with suppress(RecordingError):  # it is refused by its own name
            if columns(other) == own:
                pieces.append(other)

    def rows(test: str, limit: int) -> list[list[str]]:
        found = _from_parquet(f"SELECT COLUMNS(*)::VARCHAR FROM {{}} WHERE {test} LIMIT {limit}", first)
        return [[(cell or "").strip() for cell in row] for row in found]

    head, later, share = rows("true", HEAD_LINES), [], 1.0
    if "VARCHAR" in types and len(head) == HEAD_LINES:  # the text may name several series, one after another
        count = _from_parquet("SELECT count(*) FROM {}", first)[0][0]
        later = [rows(f"file_row_number >= {(count - 30) * at // _WINDOWS}", 30) for at in range(1, _WINDOWS + 1)]
        later = later if count > 2 * _WINDOWS * HEAD_LINES else [rows(f"file_row_number >= {HEAD_LINES}", count)]
        share = min(1, (len(head) + sum(map(len, later))) / count)
    alone = Doubted(first.file.parent, first.file.name)
    layouts = read_layouts(Excerpt([list(names), *head], later, share), options, alone, alone.pattern)
    tables = [FileTable(subject, tuple(pieces), options, layout, types) for layout in layouts]
    return tables, sorted(set(others) - set(pieces), key=others.index)


def _from_parquet(statement: str, piece: FileSlice) -> list[tuple[Any, ...]]:
    import duckdb

    try:
        return query(statement.format(parquet_sql([piece], ())))
    except duckdb.Error as error:
        raise RecordingError(f"{piece.file.name} cannot be read as Parquet: {str(error).splitlines()[0]}") from None
