"""A query's result in words: the first line with its values, and the title of each."""

import re
from collections import defaultdict
from collections.abc import Mapping
from datetime import timedelta
from typing import Any

from stepwell.language.times.instants import show_time
from stepwell.planning.compiler.parameters import command_line
from stepwell.results.figures import Figure
from stepwell.results.formatting import show_number
from stepwell.timeseries.analysis.findings import dated
from stepwell.timeseries.query.result import QueryResult, Row, split
from stepwell.timeseries.query.vocabulary import LENGTHS_OF_TIME
from stepwell.timeseries.query.wording import Wording, name_of

MOST_IN_A_LINE = 12
_COMPARISONS = {"difference": "difference", "ratio": "ratio", "percent": "percent change"}


def repeating(capability: str, parameters: dict[str, Any]) -> str:
    return f"stepwell run {command_line(capability, parameters)}"


def first_line(result: QueryResult) -> str:
    """Each title, and after a colon its values."""
    return _values_in_a_line(result) + assuming(result.assumed)


def assuming(assumed: Mapping[str, str]) -> str:
    """What follows a figure that is right only if the query's units are those of the data."""
    named = [f"{name} is in {unit}" for name, unit in assumed.items()]
    listed = " and ".join(named[:3]) + ", and likewise the others" * (len(named) > 3)
    return f" (unit assumed: the data has no stated unit, so I took it that {listed})" if named else ""


def by_title(result: QueryResult) -> dict[str, list[Row]]:
    columns = defaultdict[str, list[Row]](list)
    for rows in split(result.rows, lambda row: (row.of, row.measure, row.then, row.compare, row.member, row.unit)):
        columns[title_of(rows[0], result)] += rows
    return columns


def _values_in_a_line(result: QueryResult) -> str:
    parts = []
    for title, rows in by_title(result).items():
        if len(rows) > MOST_IN_A_LINE:
            parts.append(f"{title}: see the table")
        elif (
            len(rows) > 1
            and not rows[0].then
            and rows[0].group
            and (result.by_state or rows[0].groups or result.query.per == "shift")
        ):
            named = (f"{_shown(row, result)} ({row.group[:80]}{in_range(row, result)})" for row in rows)
            parts.append(f"{title}: {', '.join(named)}")
        elif len(rows) > 1 and ((not rows[0].then and result.query.per) or rows[0].measure == "samples"):
            is_plain = rows[0].measure not in (*LENGTHS_OF_TIME, "first_time", "last_time")
            values = ", ".join(_shown(row, result).removesuffix(f" {row.unit}" * is_plain) for row in rows)
            parts.append(f"{title}: {values} {rows[0].unit * is_plain}".rstrip())
        else:
            parts.append(f"{title}: {', '.join(_in_words(row, result) for row in rows)}")
    if result.query.top and not result.query.per and len({row.of for row in result.rows}) > 3:
        return f"{parts[0]}; the others are in the table"
    if len(parts) > MOST_IN_A_LINE:
        return f"{len(parts)} values: see the table"
    return "; ".join(parts) or "nothing meets the condition"


def _in_words(row: Row, result: QueryResult) -> str:
    text = _shown(row, result)
    if row.by_time is not None:
        text += f" ({show_number(row.by_time, row.unit)} weighted by time)"
    if row.time and row.measure in ("min_time", "max_time", "samples"):
        text += f" at {dated(row.time, result.in_days)}"
    if row.measure == "episodes" and len(result.rows) == len(result.episodes) == 1:
        start, end = (
            show_time(one, in_days=result.in_days) for one in (result.episodes[0].start, result.episodes[0].end)
        )
        text += f", from {start}" + f" to {end}" * (not result.in_days)
    if row.group and not row.compare:
        is_date = re.fullmatch(r"\d{4}-\d\d-\d\d|[A-Z][a-z]+day", row.group)
        link = "from" if result.query.per == "episode" else "at" if ":" in row.group else "on" if is_date else "in"
        text += f" {'for' if result.by_state else link} {row.group}"
        if result.query.per == "episode" and row.end:
            text += f" to {show_time(row.end, in_days=result.in_days)}"
    text += f" ({way})" if (way := direction_of(row, result)) else ""
    return text + ("" if row.compare or (row.group and row.start) else in_range(row, result))


def direction_of(row: Row, result: QueryResult) -> str:
    if row.measure != "slope" or row.value is None or row.then or result.query.against:
        return ""
    return "rising" if row.value > 0 else "falling" if row.value < 0 else "level"


def in_range(row: Row, result: QueryResult) -> str:
    link = "on" if re.fullmatch(r"\d{4}-\d\d-\d\d", row.range) else "in"
    return f" {link} {row.range}" if len(result.ranges) > 1 else ""


def _shown(row: Row, result: QueryResult) -> str:
    return str(figure_of(row, result))


def figure_of(row: Row, result: QueryResult) -> Figure:
    if row.measure in ("first_time", "last_time") and not row.then:
        return dated(row.time, result.in_days) if row.time else Figure(None, text="never")
    if row.text is not None:
        return Figure(row.text)
    if row.value is None:
        return Figure(None, text="none")
    if row.measure in LENGTHS_OF_TIME and row.unit == "h" and not result.query.unit:
        return dated(timedelta(hours=row.value), result.in_days)
    return Figure(row.value, row.unit)


def heading_of(row: Row, result: QueryResult) -> str:
    """Of a table's column."""
    if row.compare or not result.query.per:
        return _COMPARISONS.get(row.compare) or name_of(row.measure or "value").removesuffix(" of")
    return title_of(row, result, brief=True)


def title_of(row: Row, result: QueryResult, *, brief: bool = False) -> str:
    """What a value is, as in "maximum of the mean flow by day". A brief one leaves out what all rows share."""
    query, rows = result.query, "events" if row.counts_events else "days" if result.in_days else "samples"
    if query.where and row.of and not query.of and row.of not in query.groupings:  # of a set, it is one member's
        query = query.model_copy(update={"where": row.of})
    is_implied = row.of == query.where or (row.of in query.groupings and not query.of)
    then = row.then if row.then != row.measure or query.per else None
    changed: dict[str, Any] = {
        "of": [row.of] * (not is_implied),
        "measure": [row.measure] * bool(row.measure),
        "then": then,
        "compare": None,
    }
    changed |= {"top": query.top if then == "last" else None, "by_size": False}
    changed |= {"per": None, "then": None, "top": None, "where": query.where if is_implied else None} if brief else {}
    if row.of not in query.of and len(own := [one for one in query.of if one in row.of]) > 1:  # it is of them all
        changed["of"] = own if row.measure != "correlation" or len(own) == 2 else row.of.split(" and ", 1)
    title = Wording(result.units, rows, is_quoted=False, kinds=result.kinds).figure(query.model_copy(update=changed))
    title += f" for {row.member}" * (row.member not in title)
    return f"{_COMPARISONS[row.compare]} of the {title}" if row.compare else title
