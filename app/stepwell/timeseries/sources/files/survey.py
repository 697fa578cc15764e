"""One pass over a parsed column: the series that it holds, and what in it could not be read."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field

from stepwell.results.formatting import plural
from stepwell.timeseries.database import literal, query
from stepwell.timeseries.problems import RecordingError
from stepwell.timeseries.sources.cache import remembered
from stepwell.timeseries.sources.files.flags import MOST_FLAGS
from stepwell.timeseries.sources.files.headers import Column, is_heading
from stepwell.timeseries.sources.files.keys import VALUE_NAME
from stepwell.timeseries.sources.files.kinds import FoundKind, could_have_kind, kind_of
from stepwell.timeseries.sources.files.parsing import ROW_NUMBER, parsed, stray_quotes
from stepwell.timeseries.sources.files.segments import segments_of
from stepwell.timeseries.sources.files.tables import FileTable
from stepwell.timeseries.sources.files.unit_text import as_unit, name_and_unit

MOST_SERIES = 200_000
_MOST_LOOKED_AT = 2000  # series that may be meters or angles
# Such cells are numbers, and often only the negative or the large ones: to skip them would bias every measure.
_MISSPELT = r"[-+]?\d*([.,]\d+)+|\([\d.,]+\)|[\d.,]+-"


@dataclass(slots=True)
class Found:
    """One series. Times are microseconds as the file writes them: clock time, or UTC if they are absolute."""

    first: int
    last: int
    lowest: float | None
    highest: float | None
    has_empty_cells: bool
    words: int
    """The cells that hold no number, and are not empty."""
    units: list[str] = field(default_factory=list)
    """As the rows spell them, that of the first row first."""
    kind: FoundKind = ""


@dataclass(frozen=True)
class Survey:
    series: dict[str, Found]
    """By name, which is empty in a table that has a column for each channel."""
    flags: dict[str, int]
    notes: list[str]


def survey_of(table: FileTable, column: Column) -> Survey:
    """From the cache, unless the files or their options have changed."""
    folder = segments_of(table).folder
    if (key := ("survey", column.reading)) not in table.memo:
        known = remembered(folder / f"{column.reading}.json", lambda: asdict(_surveyed(table, column)))
        series = {name: Found(**one) for name, one in known["series"].items()}
        table.memo[key] = Survey(series, known["flags"], known["notes"])
    found: Survey = table.memo[key]
    return found


def _surveyed(table: FileTable, column: Column) -> Survey:
    at, layout, rows = column.index, table.layout, parsed(table, column)
    name, timed = "name" if layout.keys else "''", f"FROM {rows} WHERE wall IS NOT NULL"
    grouped = f"GROUP BY name ORDER BY min({ROW_NUMBER}) LIMIT {MOST_SERIES + 1}" if layout.keys else ""
    found = query(
        f"SELECT {name}, count(*), epoch_us(min(wall)), epoch_us(max(wall)), min(v{at}), max(v{at}), "
        f"count(v{at}) < count(*), count(bad{at}) {timed} {grouped}"
    )
    if len(found) > MOST_SERIES:
        raise RecordingError(f"{table.name} names more than {MOST_SERIES:,} channels.")
    if "left out" not in table.memo:
        table.memo["left out"] = _lines_left_out(table, rows, sum(row[1] for row in found))
    notes = [*table.memo["left out"]]
    if any(row[7] for row in found):
        notes.append(_words_among_numbers(table, column, timed))
    series = {row[0]: Found(*row[2:8]) for row in found}
    if column.has_units_in_cells or column.unit_column is not None:
        spellings = f"SELECT {name}, unit{at} {timed} AND v{at} IS NOT NULL GROUP BY ALL ORDER BY min({ROW_NUMBER})"
        for key, unit in query(spellings):
            series[key].units += [unit] if unit and (as_unit(unit) or not column.has_units_in_cells) else []
    if layout.keys and column.holds == "numbers":
        _find_kinds(table, column, series)
    flags = f"SELECT flag{at}, count(*) {timed} GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT {MOST_FLAGS}"
    return Survey(series, dict(query(flags)) if column.flag is not None else {}, notes)


def _lines_left_out(table: FileTable, rows: str, timed: int) -> list[str]:
    file, notes = table.name, []
    untimed = f"FROM {rows} WHERE wall IS NULL AND " + ("true" if table.types else r"regexp_matches(untimed, '\w')")
    untimed += f" AND untimed NOT IN ({', '.join(map(literal, ['-', *_repeated_headers(table, untimed)]))})"
    looks_like_data = r"regexp_matches(untimed, '^[^#]{0,12}\d+[-/.: ]\w+[-/.: ]\d|^\W*\d') OR untimed = ''"
    count, example, lost, lost_example = query(
        f"SELECT count(*), arg_min(untimed, {ROW_NUMBER}), count(*) FILTER ({looks_like_data}), "
        f"arg_min(untimed, {ROW_NUMBER}) FILTER ({looks_like_data}) {untimed}"
    )[0]
    if lost > max(3, timed / 20) or (count and not timed):
        hint, line = table.subject.hint("time_format", "day_first"), _quoted(lost_example or example)
        raise RecordingError(
            f"{file}: the time is unreadable in {plural(lost or count, 'row')}, such as {line}. {hint}"
        )
    if not timed:
        raise RecordingError(f"{file} has no rows of data.")
    if count:
        notes.append(f"{file}: left out {plural(count, 'row')} with no readable time, such as {_quoted(example)}")
    if quotes := stray_quotes(table):
        notes.append(f"{file}: ignored a stray quote in {plural(len(quotes), 'row')}, such as {_quoted(quotes[0])}")
    if line := segments_of(table).cut_short:
        notes.append(f"{table.pieces[-1].file.name}: left out the last row, {_quoted(line)}, which is half written")
    return notes


def _repeated_headers(table: FileTable, untimed: str) -> Iterator[str]:
    """Raises RecordingError for another table's header, in a file that was not divided into sections."""
    own = " ".join(column.heading for column in table.layout.columns)
    for (line,) in query(f"SELECT DISTINCT untimed {untimed} LIMIT 200"):
        cells = [cell.strip("#% ") for cell in line.split(table.layout.delimiter)]
        if is_heading(cells, 0) and cells[0] in own:
            if not all(map(own.__contains__, cells)):
                raise RecordingError(
                    f"{table.name} has a second header, {_quoted(line)}. Save each table in its own file."
                )
            yield line


def _words_among_numbers(table: FileTable, column: Column, timed: str) -> str:
    file, bad = table.name, f"bad{column.index}"
    count, example, numeral = query(
        f"SELECT count(*), arg_min({bad}, {ROW_NUMBER}), min({bad}) FILTER (regexp_full_match(trim({bad}), "
        f"'{_MISSPELT}')) {timed} AND {bad} IS NOT NULL"
    )[0]
    if numeral and numeral.strip()[-1] in ")-":
        raise RecordingError(
            f"{file}: `{column.name}` has `{numeral}`. Save negative numbers with a leading minus sign."
        )
    if numeral and numeral.count(".") < 2:
        mark, hint = table.layout.decimal, table.subject.hint("decimal")
        raise RecordingError(f"{file}: `{numeral}` in `{column.name}` does not fit the decimal mark `{mark}`. {hint}")
    rows = f"{plural(count, 'row')}, such as {_quoted(example)}"
    return f"{file}: `{column.name}` is not a number in {rows}; counted as missing"


def _find_kinds(table: FileTable, column: Column, series: dict[str, Found]) -> None:
    """Where each column is a channel, the layout has found them already."""

    def described(key: str) -> tuple[str, str]:
        name, unit = name_and_unit(key) if VALUE_NAME.fullmatch(column.name) else (column.name, column.unit)
        return name, next(map(as_unit, series[key].units), unit or column.unit)

    if len(series) > _MOST_LOOKED_AT or not (keys := [key for key in series if could_have_kind(*described(key))]):
        return
    value, own = f"v{column.index}", f"FROM {parsed(table, column)} WHERE name IN ({', '.join(map(literal, keys))})"
    most = min(3000, 400_000 // len(keys))
    first = f"SELECT name, min_by((epoch_us(wall), {value}), wall, {most}) {own} AND {value} IS NOT NULL GROUP BY 1"
    for key, samples in query(first):
        series[key].kind = kind_of(*described(key), samples or [])


def _quoted(line: str) -> str:
    return f"`{line.strip()[:60]}`" if line else "an empty cell"
