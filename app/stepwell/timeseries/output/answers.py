"""A query's result in words: the first line with its values, and the title of each."""

import re
from collections import defaultdict
from collections.abc import Mapping
from datetime import timedelta
from typing import Any

from stepwell.planning.compiler.parameters import command_line
from stepwell.results.figures import Figure
from stepwell.timeseries import units
from stepwell.timeseries.analysis.findings import dated
from stepwell.timeseries.formatting import show_number, show_time
from stepwell.timeseries.problems import QueryError
from stepwell.timeseries.query.formulas import Name, Node, Number, Operation, Text, parse, parts_of, written
from stepwell.timeseries.query.model import Query
from stepwell.timeseries.query.result import QueryResult, Row, split
from stepwell.timeseries.query.scope import is_aggregate
from stepwell.timeseries.query.vocabulary import CONDITION_MEASURES, LENGTHS_OF_TIME, OF_A_LINE

MOST_IN_A_LINE = 12
_NAMES = {
    "min": "minimum", "max": "maximum", "min_time": "minimum", "max_time": "maximum", "sum": "total",
    "std": "standard deviation", "count": "samples of", "change": "change in", "integral": "integral of",
    "slope": "trend of", "correlation": "correlation of", "spread": "range of", "samples": "samples of",
    "distinct": "different values of", "rms": "RMS of", "cpk": "Cpk of", "ppk": "Ppk of", "r2": "R² of",
    "intercept": "intercept of", "time_between": "mean time between episodes",
    "iqr": "interquartile range of", "longest": "longest time",
    "duration": "time", "share": "share of time", "first_time": "first time", "last_time": "last time",
}  # fmt: skip
_SIGNS = {">": "above", ">=": "at or above", "<": "below", "<=": "at or below", "==": "at", "!=": "not at"}
_QUALITY = {"gap": "a gap in {}", "missing": "{} missing", "stuck": "{} stuck", "repeated": "a repeated time in {}"}
_PLACES = {1: "", 2: "second", 3: "third", 4: "fourth", 5: "fifth"}
_COMPARISONS = {"difference": "difference", "ratio": "ratio", "percent": "percent change"}


def repeating(capability: str, parameters: dict[str, Any]) -> str:
    return f"stepwell run {command_line(capability, parameters)}"


def first_line(result: QueryResult) -> str:
    """It has the values, and no other number but a date, so that none can be mistaken for the answer."""
    return _values_in_a_line(result) + assuming(result.assumed)


def assuming(assumed: Mapping[str, str]) -> str:
    """What follows a figure that is right only if the query's units are those of the data."""
    named = [f"{name} is in {unit}" for name, unit in assumed.items()]
    listed = " and ".join(named[:3]) + ", and likewise the others" * (len(named) > 3)
    return f" (unit assumed: the data has no stated unit, so I took it that {listed})" if named else ""


def by_title(result: QueryResult) -> dict[str, list[Row]]:
    columns = defaultdict[str, list[Row]](list)
    for rows in split(result.rows, lambda row: (row.of, row.measure, row.then, row.compare, row.member, row.unit)):
        columns[title_of(rows[0], result.query, result.in_days)] += rows
    return columns


def _values_in_a_line(result: QueryResult) -> str:
    parts = []
    for title, rows in by_title(result).items():
        if len(rows) > MOST_IN_A_LINE:
            parts.append(f"{title}: see the table")
        elif len(rows) > 1 and not rows[0].then and rows[0].group and (result.by_state or rows[0].groups):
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
        return _COMPARISONS.get(row.compare) or _NAMES.get(row.measure, row.measure or "value").removesuffix(" of")
    return title_of(row, result.query, result.in_days, brief=True)


def title_of(row: Row, query: Query, in_days: bool = False, *, brief: bool = False) -> str:
    """What a value is, as in "maximum of the mean flow per day". A brief one leaves out what all rows share."""
    is_counted = row.measure == "count" and (row.of == query.where or _is_condition(row.of))
    if row.measure in CONDITION_MEASURES or is_counted:
        title = _title_of_a_condition(row, query, in_days)
    else:
        title = _title_of_a_formula(row, query) + (f" {_described(query.where)}" if query.where and not brief else "")
    title += f" for {row.member}" * (row.member not in title)
    if query.top and row.then == "last" and not brief:
        title = _in_a_ranking(title, row, query.top, " and ".join(query.groupings))
    elif query.per and not brief:
        title = _over_groups(title, row, " and ".join(query.groupings))
    elif row.then not in ("", row.measure, "correlation") and row.measure != "samples" and not brief:
        title = f"{_NAMES.get(row.then, row.then).removesuffix(' of')} of the {title}"
    return f"{_COMPARISONS[row.compare]} of the {title}" if row.compare else title


def _title_of_a_condition(row: Row, query: Query, in_days: bool) -> str:
    name = _NAMES.get(row.measure, row.measure)
    name = "share of samples" if row.measure == "share" and query.weight == "samples" else name
    name = ("events" if row.counts_events else "days" if in_days else "samples") if row.measure == "count" else name
    own = _described(row.of) if row.of == query.where or _is_condition(row.of) else f"with {row.of}"
    if row.of in query.groupings and not (query.where or query.of):  # "time per state"
        return name
    title = f"{name} {own}" + (
        f" {_described(query.where)}" if query.of and query.where and query.where != row.of else ""
    )
    return title.replace("episodes with a gap", "gaps")


def _title_of_a_formula(row: Row, query: Query) -> str:
    name, node = "events with" if row.counts_events else _NAMES.get(row.measure, row.measure), _parsed(row.of)
    if row.measure == "integral" and (quantity := units.quantity_of(row.unit)) in ("energy", "volume"):
        name = f"{quantity} from"
    elif row.measure == "mean" and query.weight == "time":
        name = "mean over time of"
    if row.counts_events and row.of in query.groupings:  # "events per tag"
        return "events"
    if query.against and row.measure in OF_A_LINE:
        return f"{'slope of' if row.measure == 'slope' else name} {row.of} against {query.against}"
    match node:
        case Operation("only", (inner, side)):
            return f"{name} {written(inner)} {_clause(side, exact=True)}".lstrip()
        case Operation(function, (Name(channel),)) if not name and is_aggregate(function):
            return f"{_NAMES.get(function, function)} {channel}"
    return f"{name} {row.of}".lstrip()


def _in_a_ranking(title: str, row: Row, top: int, per: str | None) -> str:
    place = _PLACES.get(abs(top), f"number {abs(top)} of the")
    if per == "episode" and row.measure == "duration":
        return f"{place} {'longest' if top > 0 else 'shortest'} {title.replace('time with a gap', 'gap')}".lstrip()
    title = _over_groups(title, row.model_copy(update={"then": ""}), per) if per else title.removeprefix("samples of ")
    return f"{place} {'highest' if top > 0 else 'lowest'} {title}".lstrip()


def _over_groups(title: str, row: Row, per: str) -> str:
    period = re.sub(r"^bins\((.*?),.*", r"bin of \1", per).replace("_of_", " of ")
    if counted := {"count": f"{period}s", "share": f"share of {period}s"}.get(row.then):
        return f"{counted} {title.removeprefix('samples').removeprefix('days').removeprefix('events').strip()}"
    if per == "episode" and row.measure == "duration" and row.then in ("max", "min"):
        return f"{'longest' if row.then == 'max' else 'shortest'} {title.replace('time with a gap', 'gap')}"
    then = f"{_NAMES.get(row.then, row.then).removesuffix(' of')} of the " if row.then else ""
    return f"{then}{title} per {period}"


def _parsed(text: str) -> Node:
    try:
        return parse(text)
    except QueryError:  # a channel's odd name
        return Name(text)


def _is_condition(text: str) -> bool:
    node = _parsed(text)
    node = node.arguments[0] if isinstance(node, Operation) and node.function == "only" else node
    return isinstance(node, Operation) and node.function in (
        *_SIGNS,
        *_QUALITY,
        "between",
        "in",
        "contains",
        "latched",
        "and",
        "or",
        "not",
        "lasting",
        "longer",
    )


def _described(text: str) -> str:
    parts = [_clause(part) for part in parts_of(_parsed(text))]
    return (
        re.sub(r"(?<=\w) with ", " and ", " ".join(parts)) if len(parts) <= 3 and all(parts) else "under the condition"
    )


def _clause(node: Node, *, exact: bool = False) -> str:
    """A condition in words and with no number; empty if it is too involved for that."""
    match node:
        case Name(name):
            return (
                f"on {name.capitalize() if name.endswith('day') and name != 'weekday' else name}s"
                if name.endswith(("day", "weekend"))
                else f"in {name}"
            )
        case _ if exact:
            return f"with {written(node)}"
        case Operation("==" | "!=" as sign, (Name(name), Text(text) | Name(text))):
            return f"with {name} {'not ' * (sign == '!=')}{text}"
        case Operation(sign, (Name(name), Number())) if sign in _SIGNS:
            return f"with {name} {_SIGNS[sign]} the threshold"
        case Operation("between", (Name(name), *_)):
            return f"with {name} within the thresholds"
        case Operation(function, (Name(name),)) if function in _QUALITY:
            return f"with {_QUALITY[function].format(name)}"
        case Operation("not", (Operation("missing", (Name(name),)),)):
            return f"with data of {name}"
        case Operation("hours"):
            return "in those hours"
        case Operation("lasting" | "longer", (inner, _)) if words := _clause(inner):
            return f"{words} for that long"
        case Operation("longest"):
            return "in the longest episode"
        case Operation("only", (inner, side)) if words := _clause(inner):
            return f"{words} {_clause(side, exact=True)}"
    return ""


def in_a_sentence(query: Query) -> str:
    """For a question that shows a reading."""
    measures = " and ".join(_NAMES.get(name, name).removesuffix(" of").removesuffix(" in") for name in query.measure)
    is_of_groups = query.then in ("count", "share") and query.measure == ["count"] and query.per and not query.of
    over = f"{_NAMES.get(query.then, query.then).removesuffix(' of')} of the" if query.then else ""
    parts = [
        f"{'number' if query.then == 'count' else 'share'} of {query.per}s" if is_of_groups else over,
        "" if is_of_groups else f"{measures} of" if measures and query.of else measures,
        ", ".join(query.of),
        f"against {query.against}" if query.against else "",
        f"where {query.where}" if query.where else "",
        f"per {' and '.join(query.groupings).replace('_of_', ' of ')}" if query.per and not is_of_groups else "",
        f"({'largest' if query.top > 0 else 'smallest'} {abs(query.top)})" if query.top else "",
        f"in {' and '.join(query.during)}" if query.during else "over the whole recording",
        f"as a {_COMPARISONS[query.compare]}" if query.compare else "",
        f"in {query.unit}" if query.unit else "",
    ]
    return " ".join(filter(None, parts))
