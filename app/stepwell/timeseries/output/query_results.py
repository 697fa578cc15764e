"""A query's rows and episodes as a `Result`: its figures, its table, and where they came from."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from stepwell.results.figures import Figure, Table
from stepwell.results.formatting import brief_number
from stepwell.results.result import Remark, Result
from stepwell.timeseries.analysis.findings import ENOUGH_DATA, dated, described, had_data, judged
from stepwell.timeseries.output.answers import (
    MOST_IN_A_LINE,
    assuming,
    by_title,
    direction_of,
    figure_of,
    first_line,
    heading_of,
    in_range,
    repeating,
    title_of,
)
from stepwell.timeseries.query.comparing import against
from stepwell.timeseries.query.model import Query, rank_of
from stepwell.timeseries.query.result import QueryResult, Row
from stepwell.timeseries.query.scope import Scope

_MOST_NOTES = 12
_MOST_ALIKE = 4
"""Of more values with one title, only the lowest and the highest are figures."""
_LEVELS = ("", "min", "max", "min_time", "max_time", "mean", "first", "last", "samples")
"""The measures whose value is one that the channel could have, so that its limits apply."""
_A_DATE = re.compile(r"\d{4}-\d\d-\d\d( \d\d:\d\d(?::[\d.]+)?)?( [-+]\d{4})?")
_OF_A_CHANNEL = re.compile(r"(?:lasting\()?`?([^`<>]+?)`? [<>]=? [^<>=]+")
_Valued = Callable[[Row], Figure]


def result_for(found: QueryResult, scope: Scope | None = None) -> Result:
    """With a `scope`, channels have their descriptions, and a value beyond its channel's limits is an alarm."""
    query, columns = found.query, by_title(found)

    def valued(row: Row) -> Figure:
        figure = figure_of(row, found)
        is_level = all(one in _LEVELS or rank_of(one) is not None for one in (row.measure, row.then))
        if scope and is_level and figure.kind == "number" and not (row.compare or query.unit):
            return judged(scope, row.of, row.value, row.unit)
        return figure

    result = Result(answer=first_line(found), repeat=repeating("analyze", query.given()))
    if len(columns) <= MOST_IN_A_LINE:
        result.figures = [one for title, rows in columns.items() for one in _figures(title, rows, found, valued)]
    if len(result.figures) > MOST_IN_A_LINE:
        result.figures = []
    result.title = "; ".join([title for title, rows in columns.items() if len(rows) > _MOST_ALIKE][:3])
    result.tables = [table] if (table := _table(found, valued, scope)).rows else []
    for row in found.rows if len(found.rows) <= _MOST_ALIKE and not query.per else ():
        if row.time and row.measure in ("min", "max", "first", "last"):
            title = title_of(row, found, brief=True)
            result.method[f"time of {title}{in_range(row, found)}"] = str(dated(row.time, found.in_days))
        if row.fit is not None:
            fit = f"a least-squares line explains {row.fit:.0%} of the variance"
            result.method[f"fit of {row.of}{in_range(row, found)}"] = fit
    _compare(result, found)
    result.method["where"] = query.where or ""
    result.about = described(scope, [*found.samples, *query.of]) if scope else {}
    return with_sources(result, found)


def with_sources(result: Result, found: QueryResult) -> Result:
    """Adds the range, the samples and the files, and the notes on the data. Too little of it is a warning."""
    counts = [f"{count} of {name}, {found.missing.get(name, 0)} missing" for name, count in found.samples.items()]
    result.range, result.zone = "; ".join(found.ranges), found.zone
    result.method["samples"] = "; ".join(counts[:6]) + f"; and {len(counts) - 6} more channels" * (len(counts) > 6)
    result.method["file"] = ", ".join(found.files[:3]) + f" and {len(found.files) - 3} more" * (len(found.files) > 3)
    shares = [part for row in found.rows if not row.group and (part := had_data(row, datetime.now(UTC))) is not None]
    if min(shares, default=1) < ENOUGH_DATA:
        result.note(f"there is data for only {min(shares):.0%} of the time", "warning", "warning")
    if found.assumed:
        result.note(assuming(found.assumed).strip(" ()"), "warning", "warning")
    result.notes += map(Remark, found.notes[:_MOST_NOTES])
    result.note(f"and {len(found.notes) - _MOST_NOTES} more notes" * (len(found.notes) > _MOST_NOTES))
    result.note(f"{found.left_out:,} more rows are not kept here; export it for all" * bool(found.left_out))
    return result


def _figures(title: str, rows: Sequence[Row], found: QueryResult, valued: _Valued) -> Iterator[Figure]:
    chosen = [(title, row) for row in rows]
    if len(rows) > _MOST_ALIKE:
        known = sorted((row for row in rows if row.value is not None), key=lambda row: row.value or 0)
        whose = f" {heading_of(rows[0], found)}" * (len(rows) < len(found.rows))
        chosen = [(f"lowest{whose}", known[0]), (f"highest{whose}", known[-1])] if known else []
    for label, row in chosen:
        figure = valued(row)
        notes = [
            f"{row.group} to {dated(row.end, found.in_days)}"
            if found.query.per == "episode" and row.group
            else row.group,
            str(dated(row.time, found.in_days)) * (figure.kind != "time" and not row.group),
            row.range * (len(found.ranges) > 1 and not row.compare),
            "" if row.by_time is None else f"{brief_number(row.by_time, row.unit)} weighted by time",
            direction_of(row, found),
            figure.note,
        ]
        yield replace(figure, label=label, note="; ".join(filter(None, notes)))


def _compare(result: Result, found: QueryResult) -> None:
    """Says what a comparison is between, or gives the difference of two values that are set side by side."""
    rows = found.rows
    if found.query.compare and rows[0].compare and not rows[0].group:
        sides = ((rows[0].range, {row.range for row in rows}), (rows[0].of, {row.of for row in rows}))
        own = [text for text, every in sides if text != rows[0].against and len(every) > 1]
        result.note(f"{own[0]} against {rows[0].against}" if own else "", "compared")
    elif len(rows) == 2 == len(found.ranges) and rows[0].value is not None and rows[1].value is not None:
        change, way = figure_of(against(rows[0], rows[1], "difference"), found), "from the first to the second"
        result.figures.append(replace(change, label="difference", note=way))
        result.method["difference"] = f"{change}, {way}"


def _table(found: QueryResult, valued: _Valued, scope: Scope | None) -> Table:
    """It has no rows where the figures say it all."""
    query, rows = found.query, [row for row in found.rows if not row.then or found.query.per is None]
    if found.episodes and not query.per:
        return Table.of("episodes", _episodes(found, scope))
    if query.measure == ["samples"]:
        times = ({"time": dated(row.time, found.in_days), **groups_of(row, query)} for row in rows)
        return Table.of(
            "table", (own | {"of": row.of, "value": valued(row)} for own, row in zip(times, rows, strict=True))
        )
    if len(rows) < 2 or (not query.per and len({row.of for row in rows}) <= (3 if query.top else _MOST_ALIKE)):
        return Table.of("table", [])
    names = [re.sub(r"\(.*", "", per).replace("_", " ") for per in query.groupings or ["of"]]
    names = names if len(set(names)) == len(names) else query.groupings
    has_holes = bool(query.per) and any(row.coverage is not None and row.coverage < 0.995 for row in rows)
    headings = {
        id(row): heading for own in by_title(found).values() for heading in [heading_of(own[0], found)] for row in own
    }
    lines, zone = defaultdict[tuple[str, str], dict[str, Any]](dict), ZoneInfo(found.zone or "UTC")
    for row in sorted(rows, key=lambda row: bool(row.compare)):
        is_named = not row.start or (found.by_state and not row.groups)
        is_shared = (len(found.ranges) > 1 and is_named) or not query.per
        line = lines[(row.group, "" if is_shared else row.during) if query.per else (row.of, "")]
        for name, group in zip(names, row.groups or [row.group or row.of], strict=False) if not line else ():
            line["start" if name == "episode" else name] = _group(group, name, row, zone)
        line[headings[id(row)] + (in_range(row, found) if is_shared else "")] = valued(row)
        if "episode" in query.groupings and row.end:
            line.setdefault("end", dated(row.end, found.in_days))
        if has_holes and row.coverage is not None:
            level = "warning" if row.coverage < ENOUGH_DATA else ""
            line["had data"] = Figure(round(100 * row.coverage, 1), "%", level=level)  # type: ignore[arg-type]
    return Table.of("table", lines.values())


def _group(name: str, grouping: str, row: Row, zone: ZoneInfo) -> Figure:
    """A period of the calendar is a time, so that it sorts and downloads as one."""
    if grouping in ("week", "month", "quarter", "year") and row.start:
        return Figure(row.start.date(), text=name)
    if not row.start or not (parts := _A_DATE.fullmatch(name)):
        return Figure(name)
    if not parts[1]:
        return Figure(date.fromisoformat(name))
    moment = datetime.fromisoformat(name.replace(parts[2], parts[2].strip()) if parts[2] else name)
    return Figure(moment.astimezone(zone) if parts[2] else moment.replace(tzinfo=zone))


def groups_of(row: Row, query: Query) -> dict[str, str]:
    """A row's group in each grouping."""
    return dict(zip(query.groupings, row.groups or filter(None, [row.group]), strict=False))


def _episodes(found: QueryResult, scope: Scope | None) -> Iterator[dict[str, Any]]:
    several, days = len({episode.of for episode in found.episodes}) > 1, found.in_days
    for one in found.episodes:
        row = {"start": dated(one.start, days), "end": dated(one.end, days)}
        length = {"length": dated(timedelta(hours=one.hours), days), "samples": one.samples}
        name = tested[1] if (tested := _OF_A_CHANNEL.fullmatch(one.of)) else ""
        peak = judged(scope, name, one.peak, one.unit) if scope else Figure(one.peak, one.unit)
        yield ({"of": one.of} if several else {}) | row | length | ({} if one.peak is None else {"peak": peak})
