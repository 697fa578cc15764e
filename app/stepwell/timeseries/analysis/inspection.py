"""How each file was read."""

from fnmatch import fnmatchcase

from stepwell.results.figures import Table
from stepwell.results.formatting import plural
from stepwell.results.result import Remark
from stepwell.timeseries.analysis.findings import Findings
from stepwell.timeseries.problems import QueryError, RecordingError
from stepwell.timeseries.query.scope import Scope
from stepwell.timeseries.sources.channel import Channel
from stepwell.timeseries.sources.files.doubts import unasked
from stepwell.timeseries.sources.files.loading import notes_on, readings_of
from stepwell.timeseries.sources.files.tables import FileTable, Part

_MOST_FILES, _MOST_COLUMNS = 12, 12
_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}


def inspection(scope: Scope, file: str = "") -> Findings:
    """`file` is a name or a pattern. It asks nothing: an open question is shown."""
    recordings, tables = scope.recordings, dict[FileTable, list[tuple[Channel, Part]]]()
    for channel in (*recordings.channels, *recordings.texts):
        for part in channel.parts:
            tables.setdefault(part.table, []).append((channel, part))
    chosen = [one for one in tables if not file or any(_is_called(piece.file.name, file) for piece in one.pieces)]
    refused = [reason for reason in recordings.refused if file.strip("*") in reason]
    if file and not chosen and not refused:
        raise QueryError(f"In `file`: {recordings.name} has no file `{file}`.")
    files = len({piece.file for table in chosen for piece in table.pieces})
    outcome = Findings(headline=f"{plural(files, 'file')} read" + f", and {len(refused)} not" * bool(refused))
    for table in chosen[:_MOST_FILES]:
        title = f"{table.name} {table.sheet}".strip()
        title += " (next block)" * any(title == note.label for note in outcome.notes)
        with unasked():
            outcome.notes.append(
                Remark("\n".join(f"- {line}" for line in _account(table, tables[table], scope)), title)
            )
        columns, rows = [one for one in table.layout.columns[:_MOST_COLUMNS] if one.name], table.layout.first_rows[:3]
        cells = ({one.name: "".join(row[one.index : one.index + 1]) for one in columns} for row in rows)
        outcome.tables.append(Table.of(f"first rows of {title}", cells))
    more = f"{len(chosen) - _MOST_FILES:,} are not shown. Name one with file=NAME."
    outcome.note(more * (len(chosen) > _MOST_FILES), "more")
    outcome.note(", ".join(f"{n} ({one.source.kind})" for n, one in recordings.archives.items() if not file), "sources")
    outcome.note("\n".join(refused[:20]), "not read", "warning")
    return outcome


def _is_called(name: str, wanted: str) -> bool:
    return name == wanted or fnmatchcase(name.casefold(), wanted.casefold())


def _account(table: FileTable, channels: list[tuple[Channel, Part]], scope: Scope) -> list[str]:
    layout, time = table.layout, table.layout.time
    form = "Parquet" if table.types else f"separated by {_SEPARATORS.get(layout.delimiter, 'spaces')}"
    zone = "which fixes the instant" if time.absolute else f"in {layout.zone or scope.zone}"
    order = {"dmy": ", day first", "mdy": ", month first", "short ymd": ", year first"}.get(time.spelling, "")
    clock = " and ".join(f"`{layout.columns[at].name}`" for at in time.columns)
    names = [
        one.name
        + f" [{one.unit}]" * bool(one.unit)
        + " (cumulative)" * (one.kind == "counter")
        + " (text)" * one.is_text
        for one, _ in channels[:_MOST_COLUMNS]
    ]
    lines = [
        ", ".join(filter(None, [layout.format, form, "decimal commas" * (layout.decimal == ",")]))
        + (f"; the rows start on line {layout.start + 1}" if not table.types else ""),
        f"time: {clock}, such as `{time.example}`{order}, {zone}",
        f"series named by: {', '.join(f'`{one.name}`' for one in layout.keys)}" * bool(layout.keys),
        f"{plural(len(channels), 'channel')}: {', '.join(names)}{', …' * (len(channels) > len(names))}",
        "each row is an event" * bool(layout.log),
    ]
    doubts = [layout.doubt] if layout.doubt else []
    try:
        lines.append(f"span: {scope.series(channels[0][0]).coverage}")
        for _, part in channels[:_MOST_COLUMNS]:
            lines += notes_on(part)
            doubts += readings_of(part).doubts
    except RecordingError as error:
        lines.append(str(error))
    return list(dict.fromkeys(filter(None, [*lines, *(f"I will ask: {doubt.question}" for doubt in doubts)])))
