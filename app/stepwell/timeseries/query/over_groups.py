"""What is done with the rows of a result: `top`, `then` and `compare`, in that order."""

import statistics
from collections.abc import Callable
from itertools import combinations
from math import fsum

from stepwell.language.times.instants import to_micros
from stepwell.language.times.intervals import Interval
from stepwell.results.formatting import plural
from stepwell.timeseries import units
from stepwell.timeseries.problems import QueryError, in_field
from stepwell.timeseries.query.angles import Circle
from stepwell.timeseries.query.comparing import compared
from stepwell.timeseries.query.kinds import SignalKind, is_scatter, kind_of_measure, method_of
from stepwell.timeseries.query.measures import slope_period
from stepwell.timeseries.query.model import rank_of
from stepwell.timeseries.query.result import QueryResult, Row, split
from stepwell.timeseries.query.selection import Prepared

_PLAIN: dict[str, Callable[[list[float]], float]] = {
    "mean": statistics.fmean,
    "sum": fsum,
    "std": statistics.stdev,
    "variance": statistics.variance,
    "spread": lambda values: max(values) - min(values),
    "change": lambda values: values[-1] - values[0],
}
_LEVELS = ("mean", "min", "max", "min_time", "max_time")
"""A group in which a value only held has these, though it has no sample."""


def finished(result: QueryResult, prepared: Prepared) -> QueryResult:
    query = result.query
    if query.top and not (query.measure in (["samples"], ["episodes"]) and not query.per):
        with in_field("top"):
            by_range = split(result.rows, lambda row: row.range)
            result.rows = [row for rows in by_range for row in _ranked(rows, query.top, query.by_size)]
    if query.then:
        with in_field("then"):
            result.rows = _reduced(result, query.then)
    if query.compare:
        with in_field("compare"):
            result.rows = [*compared(result.rows, query.compare, prepared), *result.rows]
    result.value = result.rows[0].value if len(result.rows) == 1 or query.compare else None
    return result


def _in_one_unit(rows: list[Row]) -> list[Row]:
    unit = next((row.unit for row in rows if row.unit), "")
    return [row.in_unit(unit) for row in rows]


def _ranked(rows: list[Row], top: int, by_size: bool) -> list[Row]:
    """The first measure of the first formula ranks the groups. With no groups, it ranks the formulas."""
    has_groups = any(row.group for row in rows)

    def entrant(row: Row) -> tuple[str, str]:
        return (row.group, row.during) if has_groups else (row.of, "")

    leaders = [r for r in rows if r.measure == rows[0].measure and (r.of == rows[0].of or not has_groups)]
    leaders = sorted(
        (row for row in _in_one_unit(leaders) if row.value is not None),
        key=lambda row: -top * (abs(row.value or 0) if by_size else row.value or 0),
    )
    places = {entrant(row): at for at, row in enumerate(leaders[: abs(top)])}
    columns = split(rows, lambda row: (row.measure, row.of if has_groups else ""))
    return [
        row
        for own in columns
        for row in sorted((r for r in own if entrant(r) in places), key=lambda r: places[entrant(r)])
    ]


def _reduced(result: QueryResult, then: str) -> list[Row]:
    has_groups = bool(result.query.per) or result.query.measure == ["samples"]
    if then == "correlation":
        pairs = (
            pair
            for rows in split(result.rows, lambda row: (row.range, row.measure))
            for pair in combinations(split(rows, lambda row: row.of), 2)
        )
        if not (found := [_correlated(*pair) for pair in pairs]):
            raise QueryError("A correlation needs two formulas in `of`, and groups that they share.")
        return found
    columns = split(result.rows, lambda row: (row.range, row.of if has_groups else "", row.measure))
    if then in ("mean", "median", "std", "min") or rank_of(then) is not None:
        partial = sum(row.coverage is not None and row.coverage < 0.9 for row in columns[0]) if columns else 0
        result.notes += [f"of the groups, {partial} had data for less than 90 % of the time"] * bool(partial)
    if not columns:  # no episode, or no group in which the condition held
        measure, of = next(iter(result.query.measure), ""), next(iter(result.query.of), result.query.where or "")
        return [
            Row(
                of=of, measure=measure, then=then, value=0 if then in ("count", "sum") else None, range=result.ranges[0]
            )
        ]
    return [_over(rows, then, result) for rows in columns]


def _over(rows: list[Row], then: str, result: QueryResult) -> Row:
    rows = rows if then in ("count", "share") else _in_one_unit(rows)
    valued = [row for row in rows if row.value is not None]
    starts, ends = [row.start for row in rows if row.start], [row.end for row in rows if row.end]
    span = Interval(min(starts), max(ends)) if starts and ends else Interval()
    names = list(dict.fromkeys(row.of for row in rows))
    whole = Row(
        of=" and ".join(names if len(names) <= 4 else [*names[:3], "the others"]),
        measure=rows[0].measure,
        then=then,
        unit=rows[0].unit,
        range=rows[0].range,
        start=span.start,
        end=span.end,
        during=span.phrase,
        samples=sum(row.samples for row in rows),
    )
    if then in ("count", "share"):
        held = sum(bool(row.samples or row.value or (row.value == 0 and row.measure in _LEVELS)) for row in rows)
        return whole.model_copy(
            update={"value": held, "unit": ""} if then == "count" else {"value": 100 * held / len(rows), "unit": "%"}
        )
    kind: SignalKind = "" if rows[0].kind == "difference" else rows[0].kind
    method, values = method_of(kind, then), _on_a_line(valued, then)
    place = abs(result.query.top or 1) if then == "last" else 1  # two groups have no third highest
    if len(values) < (2 if then in ("std", "variance", "slope") else place):
        return whole
    if then in ("min", "max", "first", "last"):
        chosen = {"min": min(values), "max": max(values), "first": values[0], "last": values[-1]}[then]
        if then in ("min", "max") and (ties := values.count(chosen)) > 1:
            result.notes.append(f"{plural(ties, 'group')} have this value; the first is shown")
        return valued[-1 if then == "last" else values.index(chosen)].model_copy(update={"then": then})
    if then == "slope":
        times = [to_micros(row.start) for row in valued if row.start]
        if len(set(times)) < len(values):
            raise QueryError("A slope needs groups that follow each other in time, such as days.")
        per, size = slope_period(max(times) - min(times))
        slope = statistics.linear_regression([(time - times[0]) / size for time in times], values).slope
        return whole.model_copy(update={"value": slope, "unit": f"{whole.unit} per {per}".strip()})
    if (rank := rank_of(then)) is not None:
        ordered, (below, part) = sorted(values), divmod(rank * (len(values) - 1), 1)
        low, high = ordered[int(below)], ordered[min(int(below) + 1, len(values) - 1)]
        value: float | None = low + part * (high - low)
    else:
        value = circle_of(rows[0]).mean(values) if method == "circular" else _PLAIN[then](values)
    is_difference = is_scatter(then) and units.quantity_of(whole.unit) == "temperature"
    own = "difference" if is_difference or rows[0].kind == "difference" else kind_of_measure(kind, then)
    unit = whole.unit and f"({whole.unit})²" if then == "variance" else whole.unit
    whole = whole.model_copy(update={"value": value, "unit": unit, "kind": own})
    if value is not None and own in ("angle", "turn"):
        whole.value = circle_of(whole).wrapped(value, [row.value or 0 for row in valued])
    return whole


def circle_of(row: Row) -> Circle:
    return Circle(row.unit, signed=row.kind == "turn")


def _on_a_line(rows: list[Row], measure: str) -> list[float]:
    """The rows' values, as numbers that the measure can take plainly."""
    values = [row.value or 0 for row in rows]
    if not rows or rows[0].kind not in ("angle", "turn"):
        return values
    circle, method = circle_of(rows[0]), method_of("angle" if rows[0].kind == "angle" else "turn", measure)
    if method == "centred":
        centre = circle.mean(values) or 0
        return [circle.near(value, centre) for value in values]
    return circle.continuous(values) if method == "continuous" else values


def _correlated(one: list[Row], other: list[Row]) -> Row:
    others = {(row.group, row.during): row for row in other if row.value is not None}
    pairs = [(row, y) for row in one if row.value is not None and (y := others.get((row.group, row.during)))]
    xs, ys = (_on_a_line([pair[side] for pair in pairs], "correlation") for side in (0, 1))
    try:
        value = statistics.correlation(xs, ys)
    except statistics.StatisticsError:
        value = None
    return Row(
        of=f"{one[0].of} and {other[0].of}", measure=one[0].measure, then="correlation", value=value, range=one[0].range
    )
