"""Parses a table's columns into Parquet files in the cache, with a row for each line.

A copy has `wall`, the time as the file writes it; `name`, the series that the row belongs to; and `untimed`, the line
itself if it has no time. For the column at place 3 it has the number `v3`, the text `bad3` if that is no number, and
`unit3` and `flag3`. A column of text has `text3`, and its code as `v3`.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from uuid import uuid4

from stepwell.storage.files import drafted
from stepwell.timeseries.database import file_literal, literal, query
from stepwell.timeseries.problems import RecordingError
from stepwell.timeseries.sources.cache import digest, remembered, stamp
from stepwell.timeseries.sources.files.headers import Column
from stepwell.timeseries.sources.files.layout import Layout
from stepwell.timeseries.sources.files.lines import output_delimiter
from stepwell.timeseries.sources.files.numerals import NO_VALUE, number_and_unit_sql, number_sql
from stepwell.timeseries.sources.files.samples import FileSlice
from stepwell.timeseries.sources.files.segments import Segment, segments_of
from stepwell.timeseries.sources.files.tables import FileTable, parquet_sql
from stepwell.timeseries.sources.files.timestamps import PLAUSIBLE
from stepwell.timeseries.sources.text import code_sql

BETWEEN_KEYS = "\x1f"
ROW_NUMBER = "(file_index::BIGINT << 40) + file_row_number"
_TOGETHER = 32  # columns that are parsed in one pass
_NARROW = 8  # columns of numbers
_LARGE = 2**23  # bytes; from here on a narrow table's columns are parsed one by one, and a clean file is not copied
_TOO_WIDE = "more fields than the header: "
_TOO_WIDE_IN_WORDS = r"the row at `\1` has more fields than the header. Does a field hold an unquoted separator?"
_LENIENT = "quote='\"', escape='\"', strict_mode=false, null_padding=true"
_A_DATE = r"\d[-/]\d\d?[-/]\d|\d\.\d\d\.\d"


def parsed(table: FileTable, column: Column) -> str:
    """A table expression with this column, and perhaps others."""
    layout = table.layout
    if column.holds != "numbers":  # few questions need it, so it is parsed apart from other texts
        if (own_key := ("parsed", column.reading)) not in table.memo:
            statement = _with_numbers(table, column) if has_numbers_too(table, column) else _statement(table, [column])
            table.memo[own_key] = _copies(table, segments_of(table).all, statement, [column])
        return str(table.memo[own_key])
    if own := _in_place(table):
        return _without_words(own, layout.values, parquet_sql(table.pieces, table.types))
    at, segments = layout.places[column.index], segments_of(table).all
    is_alone = len(layout.values) <= _NARROW and sum(piece.end for piece in table.pieces) > _LARGE
    columns = [column] if is_alone else layout.values[at - at % _TOGETHER :][:_TOGETHER]
    if (key := ("parsed", columns[0].index)) not in table.memo:
        table.memo[key] = _copies(table, segments, _statement(table, columns), columns)
    return str(table.memo[key])


def has_numbers_too(table: FileTable, column: Column) -> bool:
    """Whether the copy of a text has all the table's numbers, as it does if they are few and need no parsing.

    They are then read in one scan on all cores. Two copies can be read side by side on only one.
    """
    numbers = [one.index for one in table.layout.values]
    return column.holds == "text" and len(numbers) <= _NARROW and column.index not in numbers and bool(_in_place(table))


def _with_numbers(table: FileTable, text: Column) -> str:
    at = text.index
    own = f"{code_sql(_text(at))} AS v{at}, {_text(at)} AS text{at}, NULL::VARCHAR AS bad{at}"
    return f"SELECT {_in_place(table)}, {own} FROM cells"


def _in_place(table: FileTable) -> str:
    """SQL for the time and the numbers of a table that has them as such. Empty if they must be parsed."""
    layout, time = table.layout, table.layout.time.columns[0]
    if not (table.types and _is_plain(layout, layout.values) and len(layout.time.columns) == 1):
        return ""
    kinds = {table.types[one.index] for one in layout.values}
    if "VARCHAR" in kinds or not table.types[time].startswith(("TIMESTAMP", "DATE")):
        return ""
    wall = f"make_timestamp(epoch_us(c{time}))" if layout.time.absolute else f"c{time}::TIMESTAMP"
    return f"{wall} AS wall, if(c{time} IS NULL, '', NULL) AS untimed, {_typed(layout.values)}"


def row_hashes(table: FileTable) -> str:
    """A table expression with `whole`, which is equal for rows that say the same."""
    layout = table.layout
    named = sorted((*layout.values, *layout.texts), key=lambda one: one.index)
    statement = f"SELECT hash({', '.join(f'c{one.index}' for one in named)}) AS whole FROM cells"
    return _copies(table, segments_of(table).all, statement, ())


def stray_quotes(table: FileTable) -> list[str]:
    """The lines that had one, among those parsed so far."""
    files = [segment.folder / "stray-quotes.txt" for segment in segments_of(table).all]
    return [line for file in files if file.exists() for line in file.read_text(encoding="utf-8").split("\n")]


def _is_plain(layout: Layout, columns: Sequence[Column]) -> bool:
    """Whether a row's time and its numbers are all that there is to read."""
    extras = {(one.flag, one.unit_column, one.has_units_in_cells, one.holds) for one in columns}
    return extras == {(None, None, False, "numbers")} and not layout.keys and layout.decimal == "."


def _typed(columns: Sequence[Column]) -> str:
    return ", ".join(f"{_finite(f'c{one.index}::DOUBLE')} AS v{one.index}" for one in columns)


def _without_words(select: str, columns: Sequence[Column], rows: str) -> str:
    """For rows whose numbers are all numbers. To store the empty columns would cost a fifth of the parsing."""
    words = ", ".join(f"NULL::VARCHAR AS bad{one.index}" for one in columns)
    return f"(SELECT {select}, {words}, file_index, file_row_number FROM {rows})"


def _copies(table: FileTable, segments: list[Segment], statement: str, columns: Sequence[Column]) -> str:
    if not segments:
        raise RecordingError(f"{table.name} has no rows of data.")
    copies = [segment.folder / f"{digest(statement, table.layout.delimiter)}.parquet" for segment in segments]
    were_clean = [
        remembered(copy.with_suffix(".json"), partial(_parse, table, segment, statement, columns, copy))
        for segment, copy in zip(segments, copies, strict=True)
    ]
    files = ", ".join(map(file_literal, copies))
    rows = f"read_parquet([{files}], hive_partitioning=false, union_by_name={len(copies) > 1})"
    return _without_words("*, NULL::VARCHAR AS untimed", columns, rows) if all(were_clean) else rows


def _parse(table: FileTable, segment: Segment, statement: str, columns: Sequence[Column], copy: Path) -> bool:
    """Gives whether the segment was clean."""
    import duckdb

    text, layout, piece = segment.folder / f"{uuid4().hex}.csv", table.layout, table.pieces[0]
    is_text = bool(layout.keys) or any(one.holds == "text" for one in columns)
    is_whole = list(segment.checksums) == [piece] and piece.end == piece.path.stat().st_size > _LARGE
    is_whole &= not table.is_tail
    if is_whole and _is_plain(layout, columns) and output_delimiter(layout.delimiter) == layout.delimiter:
        with suppress(duckdb.InvalidInputException, duckdb.ConversionException):
            _write(_if_clean(piece, layout, columns), copy, is_text)
            if stamp(piece.file) == piece.stamp:
                return True
    try:
        if table.types:
            cells = parquet_sql(table.pieces, table.types)
        else:  # one more column catches fields beyond the header
            cells = _csv(text, layout, ["VARCHAR"] * (layout.width + 1), _LENIENT)
            if lines := segment.write_text(text, layout.delimiter):
                (segment.folder / "stray-quotes.txt").write_text("\n".join(lines), encoding="utf-8")
        _write(f"WITH cells AS NOT MATERIALIZED (FROM {cells}) {statement}", copy, is_text)
    except (duckdb.Error, OSError) as error:
        reason = re.sub(f".*{_TOO_WIDE}(.*)", _TOO_WIDE_IN_WORDS, str(error).splitlines()[0])
        raise RecordingError(f"{table.name} cannot be read: {reason}") from None
    finally:
        text.unlink(missing_ok=True)
    return False


def _if_clean(piece: FileSlice, layout: Layout, columns: Sequence[Column]) -> str:
    """SQL that has DuckDB's own reader parse a file where it is, twice as fast. It fails at the first odd row."""
    kinds, header = ["VARCHAR"] * layout.width, piece.read(0, piece.start)
    for column in columns:
        kinds[column.index] = "DOUBLE"
    cells = _csv(piece.path, layout, kinds, f"quote='', skip={len(header.splitlines())}")
    timed = f"SELECT *, {layout.time.quick_sql(layout.time.text_sql())} AS quick FROM {cells}"
    return f"SELECT if(quick {PLAUSIBLE}, quick, error('odd')) AS wall, {_typed(columns)} FROM ({timed})"


def _csv(path: Path, layout: Layout, kinds: list[str], settings: str) -> str:
    columns = ", ".join(f"c{at}: '{kind}'" for at, kind in enumerate(kinds))
    return (
        f"read_csv({file_literal(path)}, columns={{{columns}}}, delim={literal(output_delimiter(layout.delimiter))}, "
        f"header=false, auto_detect=false, hive_partitioning=false, compression='none', {settings})"
    )


def _write(statement: str, copy: Path, is_text: bool) -> None:
    # Version 2 stores times as their differences, which are quick to read. Numbers alone are written the quickest way.
    form = "parquet_version v2" if is_text else "compression uncompressed, dictionary_size_limit 0"
    with drafted(copy) as draft:
        query(f"COPY ({statement}) TO {literal(draft)} (format parquet, {form})")


def _statement(table: FileTable, columns: Sequence[Column]) -> str:
    """From the table `cells`."""
    layout, form = table.layout, table.layout.time
    own = [*form.columns, *(one.index for one in layout.keys), *(one.index for one in layout.values[:4])]
    line = f"concat_ws({literal(layout.delimiter)}, {', '.join(f'c{at}' for at in sorted(own))})"
    wall = form.sql("raw", "quick")
    if not table.types:
        # Two rows run together where a logger lost power. Otherwise a separator stands in a number, and hides it.
        values = f"concat_ws(' ', {', '.join(f'c{one.index}' for one in layout.values[:_TOGETHER]) or 'NULL'})"
        is_left_out = f"{wall} IS NULL OR regexp_matches({values}, '{_A_DATE}')"
        too_wide = f"CASE WHEN {is_left_out} THEN NULL ELSE error('{_TOO_WIDE}' || raw) END"
        wall = (
            f"CASE WHEN c{layout.width} IS NULL THEN {wall} WHEN {_may_be_wide(layout)} THEN {wall} ELSE {too_wide} END"
        )
    keys = ", ".join(f"nfc_normalize({_text(one.index)})" for one in layout.keys)
    found = ["wall", f"CASE WHEN wall IS NULL THEN {line} END AS untimed"]
    found += [f"concat_ws({literal(BETWEEN_KEYS)}, {keys}) AS name"] if keys else []
    numbers = []
    for column in columns:
        at, cell = column.index, f"c{column.index}::VARCHAR"
        if column.holds != "numbers":
            end = layout.log.end if layout.log and column.holds == "times" else None
            time = end and f"epoch_us({end.sql(end.text_sql(), end.quick_sql(end.text_sql()))})::DOUBLE"
            found += [
                f"{time or code_sql(_text(at))} AS v{at}",
                f"{_text(at)} AS text{at}",
                f"NULL::VARCHAR AS bad{at}",
            ]
            continue
        number, unit = number_and_unit_sql(cell) if column.has_units_in_cells else (cell, "")
        numbers.append(f"{number_sql(number, layout.decimal)} AS number{at}")
        is_word = f"lower(trim({cell})) NOT IN ({', '.join(map(literal, NO_VALUE))})"
        found.append(f"{_finite(f'number{at}')} AS v{at}")
        found.append(f"CASE WHEN number{at} IS NULL THEN CASE WHEN {is_word} THEN {cell} END END AS bad{at}")
        found += [f"{unit or _text(column.unit_column)} AS unit{at}"] if unit or column.unit_column is not None else []
        found += [f"{_text(column.flag)} AS flag{at}"] if column.flag is not None else []
    timed = f"SELECT *, {form.text_sql()} AS raw, {form.quick_sql(form.text_sql())} AS quick FROM cells"
    return f"SELECT {', '.join(found)} FROM (SELECT *, {', '.join([f'{wall} AS wall', *numbers])} FROM ({timed}))"


def _may_be_wide(layout: Layout) -> str:
    """Empty fields at the end do no harm, nor does a separator in a remark that ends the row."""
    is_empty, last = f"trim(c{layout.width}) = ''", layout.columns[-1]
    is_remark = f"NOT regexp_full_match({_text(last.index)}, '[\\d.]+')"
    return f"{is_empty} OR {is_remark}" if any(one.index == last.index for one in layout.texts) else is_empty


def _text(index: int | None) -> str:
    return f"coalesce(trim(c{index}::VARCHAR), '')"


def _finite(number: str) -> str:
    return f"CASE WHEN isfinite({number}) THEN {number} END"
