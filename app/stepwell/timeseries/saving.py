"""Files for the user: where they go, and series as CSV."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from platformdirs import user_data_path

from stepwell.settings import Settings, is_postgres
from stepwell.timeseries.curves import Curve
from stepwell.timeseries.engine import literal, query, replacing
from stepwell.timeseries.problems import RecordingError
from stepwell.timeseries.recordings import SAVED_MARK
from stepwell.timeseries.wording import Wording
from stepwell.timeseries.zones import local_sql


def file_name(wording: Wording, curves: Sequence[Curve], suffix: str) -> str:
    """The name that the request gives, or else one made of its channels and range."""
    given = [term.text for term in wording.terms if term.rule == "file name" and term.text.lower().endswith(suffix)]
    parts = dict.fromkeys([*(curve.name for curve in curves[:3]), curves[0].series.label] if curves else ["report"])
    return Path(given[0]).name if given else "-".join(parts) + suffix


@contextmanager
def new_file(settings: Settings, name: str) -> Iterator[tuple[Path, Path]]:
    """A path to write to, and the path that it gets once whole: in `files/` beside the database, replacing nothing."""
    has_no_file = is_postgres(settings.db) or settings.db == ":memory:"
    folder = (user_data_path("stepwell") if has_no_file else Path(settings.db).parent) / "files"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / SAVED_MARK).touch()
    stem, suffix = re.sub(r"[^\w-]+", "-", Path(name).stem)[:60].strip("-") or "saved", Path(name).suffix.lower()
    for number in count(1):
        target = folder / f"{stem}{f'-{number}' if number > 1 else ''}{suffix}"
        try:
            target.touch(exist_ok=False)
            break
        except FileExistsError:
            continue
    try:
        with replacing(target) as partial:
            yield partial, target
    except BaseException:
        target.unlink(missing_ok=True)
        raise


def save_bytes(settings: Settings, name: str, data: bytes) -> Path:
    with new_file(settings, name) as (partial, target):
        partial.write_bytes(data)
    return target


def save_csv(settings: Settings, name: str, curves: Sequence[Curve]) -> tuple[Path, int]:
    """Write a time column, with its offset from UTC, and a column for each channel. Gives the path and the rows."""
    columns = defaultdict[str, list[str]](list)
    for curve in curves:
        columns[curve.name + (f" ({curve.unit})" if curve.unit else "")].append(f"({curve.sql})")
    # Rows that repeat a time are paired in the order of their files.
    cells = " UNION ALL ".join(
        f"SELECT t, row_number() OVER (PARTITION BY t ORDER BY n) AS repeat, {index} AS place, v FROM "
        f"({' UNION '.join(parts)})"
        for index, parts in enumerate(columns.values())
    )
    values = ", ".join(
        f"any_value(v) FILTER (place = {index}) AS {_heading(name)}" for index, name in enumerate(columns)
    )
    bounds = [bound for curve in curves for bound in curve.series.bounds]
    clock = local_sql(curves[0].series.zone, min(bounds), max(bounds))
    minutes = f"(epoch_us({clock}) - cells.t) // 60000000"
    time = (
        f"{clock}::VARCHAR || printf('%s%02d:%02d', if({minutes} < 0, '-', '+'), abs({minutes}) // 60, "
        f"abs({minutes}) % 60)"
    )
    order = "cells.t, cells.repeat"
    select = f'SELECT {time} AS "time", {values} FROM ({cells}) AS cells GROUP BY {order} ORDER BY {order}'
    with new_file(settings, name) as (partial, target):
        rows = query(f"COPY ({select}) TO {literal(partial)} (format csv, header)")[0][0]
        if not rows:
            raise RecordingError("There is nothing to export: no sample is selected.")
    return target, rows


def _heading(name: str) -> str:
    """A name as an SQL identifier, and as a cell that no spreadsheet runs as a formula."""
    name = "".join(char for char in name if char.isprintable())
    return '"' + ("'" if name.startswith(("=", "+", "-", "@")) else "") + name.replace('"', '""') + '"'
