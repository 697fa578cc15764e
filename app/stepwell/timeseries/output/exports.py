"""A query as a CSV file or a workbook: its groups, its episodes, or else its samples. Text stays text in both."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from pathlib import Path

from stepwell.language.times.instants import changes, from_micros, offset_at, to_micros
from stepwell.results.downloads import Cell, Sheet, write_csv, write_workbook
from stepwell.storage.files import as_cell
from stepwell.timeseries import database
from stepwell.timeseries.output.answers import assuming, title_of
from stepwell.timeseries.output.query_results import groups_of
from stepwell.timeseries.problems import RecordingError
from stepwell.timeseries.query.curves import Curve, curves_in
from stepwell.timeseries.query.model import Query
from stepwell.timeseries.query.run import answer, episodes_in
from stepwell.timeseries.query.scope import Scope
from stepwell.timeseries.query.selection import Prepared, is_summary
from stepwell.timeseries.query.vocabulary import CONDITION_MEASURES


def export(query: Query, scope: Scope, file: Path, *, as_workbook: bool) -> tuple[int, str, list[str]]:
    """Gives the number of rows, what they are of, and the notes on the data, which a workbook also has."""
    query = query.as_query()
    prepared, numbers = Prepared(query, scope), itertools.count()

    def counted(rows: Iterable[Sequence[Cell]]) -> Iterable[Sequence[Cell]]:
        return (row for row, _ in zip(rows, numbers, strict=False))

    is_measured = query.measure not in ([], ["samples"]) or any(map(is_summary, prepared.formulas.values()))
    if is_measured or query.against or query.per or query.compare or query.top or query.then:
        (header, rows), what, notes = _result_sheet(query, scope)
    else:
        curves = curves_in(prepared, with_text=True)
        what = ", ".join(dict.fromkeys(curve.name for curve in curves))
        what += assuming({name: unit for curve in curves for name, unit in curve.assumed.items()})
        notes = list(dict.fromkeys(note for curve in curves for note in curve.series.notes()))
        if not as_workbook:
            return write_samples(curves, file), what, notes
        header, select = _side_by_side(curves, str)
        found = database.stream(f"SELECT t, COLUMNS('^v') FROM ({select})")
        rows = ([from_micros(time, scope.zone), *values] for time, *values in found)
    if as_workbook:
        header = [f"{name} ({scope.zone})" if name in ("time", "start", "end") else name for name in header]
        noted: dict[str, Sheet] = {"Notes": (["note"], [[note] for note in notes])} if notes else {}
        write_workbook({"Data": (header, counted(rows)), **noted}, file)
    else:
        write_csv((header, counted(rows)), file)
    if not (count := next(numbers)):
        raise RecordingError("There is nothing to export: no sample is selected.")
    return count, what, notes


def _result_sheet(query: Query, scope: Scope) -> tuple[Sheet, str, list[str]]:
    if (not query.per and set(query.measure) & set(CONDITION_MEASURES)) or (
        query.per == "episode" and query.measure == ["duration"]
    ):
        result = episodes_in(query, scope)
        episodes = result.episodes
        unit = next((f" ({one.unit})" for one in episodes if one.unit), "")
        rows = [[one.start, one.end, one.hours, one.samples, one.peak, one.of] for one in episodes]
        return (["start", "end", "hours", "samples", f"peak{unit}", "condition"], rows), "episodes", result.notes
    result = answer(query.as_query(then=None) if query.per else query, scope, most_listed=None)
    lines = defaultdict[Hashable, dict[str, Cell]](dict)
    is_timed = result.query.measure == ["samples"] or len({row.during for row in result.rows}) > len(result.ranges)
    seen = Counter[Hashable]()
    for row in sorted(result.rows, key=lambda row: bool(row.compare)):
        title = title_of(row, result) + f" ({row.unit})" * bool(row.unit)
        time = row.time if row.measure == "samples" else row.start
        groups = groups_of(row, query) if row.groups or row.measure == "samples" else {}
        # By instant, since Python takes the two halves of an hour that the clocks repeat for one.
        place = (to_micros(time), *groups.values()) if is_timed and time else (row.range, row.group)
        seen[place, title] += 1
        line = lines[place, seen[place, title]]
        line |= {"time": time} if is_timed else {"range": row.range}
        line |= {"group": row.group} if query.per and not (is_timed or groups) else {}
        line |= groups
        line[title] = row.text or (row.time if row.value is None else row.value)
        line |= {f"time of the {title}": row.time} if row.measure in ("min_time", "max_time") else {}
    header = list(dict.fromkeys(title for line in lines.values() for title in line))
    what = ", ".join(title for title in header if title not in ("time", "range", "group", *query.groupings))
    cells = [list(map(line.get, header)) for line in lines.values()]
    return (header, cells), what + assuming(result.assumed), result.notes


def _side_by_side(curves: Sequence[Curve], written: Callable[[str], str]) -> tuple[list[str], str]:
    """The header, and SQL with `t` and a value for each formula. Rows that repeat a time pair up in their order."""
    columns = defaultdict[str, list[str]](list)
    texts = defaultdict[str, dict[float, str]](dict)
    for curve in curves:
        columns[name := curve.name + f" ({curve.unit})" * bool(curve.unit)].append(f"({curve.sql})")
        texts[name] |= curve.texts if curve.kind == "text" else {}
    cells = " UNION ALL ".join(
        f"SELECT t, row_number() OVER (PARTITION BY t ORDER BY n) AS repeat, {at} AS place, v "
        f"FROM ({' UNION '.join(parts)})"
        for at, parts in enumerate(columns.values())
    )
    values = ", ".join(f"any_value(v) FILTER (place = {at}) AS v{at}" for at in range(len(columns)))
    rows = f"SELECT t, repeat, {values} FROM ({cells}) GROUP BY t, repeat"
    for at, own in ((at, own) for at, own in enumerate(texts.values()) if own):
        words = ", ".join(database.literal(written(text)) for text in own.values())
        table = f"SELECT unnest({list(map(int, own))})::DOUBLE AS code, unnest([{words}]) AS word"
        rows = f"SELECT own.* REPLACE (word AS v{at}) FROM ({rows}) AS own LEFT JOIN ({table}) ON v{at} = code"
    return ["time", *columns], f"SELECT * EXCLUDE (repeat) FROM ({rows}) ORDER BY t, repeat"


def write_samples(curves: Sequence[Curve], file: Path) -> int:
    """As CSV, with each time's offset from UTC. DuckDB writes it, since there may be millions of rows."""
    header, select = _side_by_side(curves, as_cell)
    zone, bounds = curves[0].series.zone, [bound for curve in curves for bound in curve.series.bounds]
    found = changes(zone, min(bounds), max(bounds))
    cases = "".join(f"WHEN t < {change.at} THEN {change.before} " for change in found)
    offset = f"(CASE {cases}ELSE {found[-1].after} END)" if found else f"({offset_at(min(bounds), zone)})"
    minutes = f"abs({offset}) // 60000000"
    suffix = f"printf('%s%02d:%02d', if({offset} < 0, '-', '+'), {minutes} // 60, {minutes} % 60)"
    time = f"make_timestamp(t + {offset})::VARCHAR || {suffix}"
    names = ('"' + as_cell(name).replace('"', '""') + '"' for name in header[1:])
    columns = ", ".join(f"v{at} AS {name}" for at, name in enumerate(names))
    copy = f'COPY (SELECT {time} AS "time", {columns} FROM ({select})) TO {database.literal(file)} (format csv, header)'
    if not (rows := database.query(copy)[0][0]):
        raise RecordingError("There is nothing to export: no sample is selected.")
    return int(rows)
