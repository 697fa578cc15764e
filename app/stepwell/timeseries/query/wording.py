"""A query in plain words, with its numbers. The grammar reads them back as the same query."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import pairwise

from stepwell.language.times.points import MONTHS
from stepwell.language.units import quantity_of
from stepwell.timeseries.problems import QueryError
from stepwell.timeseries.query.formulas import Name, Node, Number, Operation, Text, parse, parts_of, walk, written
from stepwell.timeseries.query.model import Query
from stepwell.timeseries.query.scope import CALENDAR, CYCLES, PERIODS, is_aggregate
from stepwell.timeseries.query.selection import is_condition
from stepwell.timeseries.query.vocabulary import CONDITION_MEASURES
from stepwell.timeseries.sources.channel import Channel

_NAMES = {
    "min": "minimum", "max": "maximum", "sum": "total", "std": "standard deviation of", "variance": "variance of",
    "count": "samples of", "change": "change in", "integral": "integral of", "slope": "trend of",
    "correlation": "correlation of", "spread": "spread of", "samples": "samples of", "iqr": "interquartile range of",
    "distinct": "different values of", "rms": "RMS of", "cpk": "Cpk of", "ppk": "Ppk of", "r2": "R² of",
    "intercept": "intercept of", "duration": "time", "share": "share of time", "longest": "longest time",
    "first_time": "first time", "last_time": "last time", "time_between": "mean time between episodes",
    "min_time": "minimum", "max_time": "maximum",
}  # fmt: skip
_SIGNS = {">": "above", ">=": "at or above", "<": "below", "<=": "at or below", "==": "equal to", "!=": "not equal to"}
_FLAWS = {"gap": "a gap in {}", "missing": "{} missing", "stuck": "{} stuck", "repeated": "duplicates in {}"}
_COMPARED = {"difference": "as a difference", "ratio": "as a ratio", "percent": "in percent"}
_PERIODS = {"hour_of_day": "hour of the day", "day_of_week": "day of the week", "month_of_year": "month of the year"}
_DATE = re.compile(r"\b(\d{4})-(0[1-9]|1[0-2])-(\d\d)\b(?![T/])")
_PLAIN_NAME = re.compile(
    r"(?!.*(?<![a-z])(max|min|high|low|count|sum|mean|avg|total|rate|time)(?![a-z]))[a-z]+(_[a-z]+)+"
)


@dataclass(frozen=True)
class Wording:
    units: Mapping[str, str] = field(default_factory=dict)
    """Of the channels, by name. A level is given in its channel's unit."""
    rows: str = "samples"
    """What a sample is: a day, or an event."""
    is_quoted: bool = True
    """Whether odd names and formulas stand in backticks, as the grammar needs them."""
    verb: str = ""
    kinds: Mapping[str, str] = field(default_factory=dict)
    """`shift` or `state`, for the names that are one."""

    def sentence(self, query: Query) -> str:
        """Such as "Time with flow below 160 l/min, June 2025"."""
        link = " relative to " if query.compare else " and "
        ranges = _DATE.sub(_in_words, link.join(query.during[:: -1 if query.compare else 1]))
        said = [
            self.figure(query),
            ranges,
            _COMPARED.get(query.compare or "", ""),
            query.unit and self._unit(query.unit),
        ]
        text = ", ".join(filter(None, said)) + ", and when" * any(
            one in ("min_time", "max_time") for one in query.measure
        )
        return text[0].upper() + text[1:] if query.measure else text

    def figure(self, query: Query) -> str:
        """Without its ranges and its unit."""
        groups, where = " and by ".join(map(self._group, query.groupings)), self._when(query.where)
        if query.then in ("count", "share") and query.per in PERIODS and query.measure == ["count"]:
            return f"{'number' if query.then == 'count' else 'share'} of {query.per}s {where}".strip()
        if query.per == "episode" and query.measure == ["duration"] and (query.then in ("max", "min") or query.top):
            length = "longest" if (query.top or 0) > 0 or query.then == "max" else "shortest"
            return f"{_rank(query)}{length} time {where}"
        text = " ".join(filter(None, [self._measured(query, where), groups and f"by {groups}"]))
        if query.per == "episode" and query.measure == ["duration"] and query.then in ("first", "last"):
            return f"length of the {query.then} episode {where}"
        if query.per == "episode" and query.measure == ["duration"] and query.then:
            return f"{name_of(query.then).removesuffix(' of')} length of the episodes {where}"
        if query.measure == ["duration"] and query.then and not (query.top or query.of) and len(query.groupings) == 1:
            return f"{name_of(query.then).removesuffix(' of')} time per {groups} {where}".strip()
        if query.top:
            text = f"{_rank(query)}{'highest' if query.top > 0 else 'lowest'} of the {text}"
        is_over = query.then and not (query.top and query.then == "last")
        text = f"{name_of(query.then or '').removesuffix(' of')} of the {text}" if is_over else text
        return text + ", up or down" * query.by_size

    def _measured(self, query: Query, where: str) -> str:
        nodes = list(map(_read, query.of))[:: -1 if query.compare and len(query.during) < 2 else 1]
        link = " relative to " if query.compare and len(query.during) < 2 else " and "
        measures = query.measure or ["duration"] * bool(query.per and not nodes)
        is_counted = any(one in CONDITION_MEASURES or (one == "count" and not nodes) for one in measures)
        if not (is_counted or (nodes and all(map(is_condition, nodes)))):
            own = self._names(query, nodes)
            names = [own.get(one) or name_of(one) for one in query.measure]
            names = [*(one.removesuffix(" of") for one in names[:-1]), *names[-1:]]
            against = query.against and f"against {self.value(_read(query.against))}"
            link = " vs " if link == " and " and all(_is_call(one, "only") for one in nodes) else link
            return " ".join(filter(None, [_listed(names), link.join(map(self.value, nodes)), against, where]))
        own = {
            "count": f"number of {self.rows}",
            **({"share": "share of samples"} if query.weight == "samples" else {}),
        }
        name = _listed([own.get(one) or name_of(one) for one in measures or ["episodes"]])
        tests = link.replace(" and ", " vs ").join(self._when(written(one)) for one in nodes)
        whole = (
            f", of the time {where}" if "share" in query.measure and tests and where.startswith("with") else f" {where}"
        )
        return f"{name} {tests}{whole}".replace("  ", " ").strip()

    def _names(self, query: Query, nodes: list[Node]) -> dict[str, str]:
        """The measures that have another name for these formulas."""
        rates = {quantity_of(self.units.get(one.text, "")) if isinstance(one, Name) else "" for one in nodes}
        amount = {"power": "energy from", "flow": "volume from"}.get(rates.pop(), "") if len(rates) == 1 else ""
        names = {"integral": amount, "slope": "slope of" * bool(query.against), "count": f"number of {self.rows} of"}
        return names | {"mean": "time-weighted mean" * (query.weight == "time"), "sum": amount and "sum of"}

    def clause(self, where: str) -> str:
        """Such as "flow is below 160 l/min"."""
        return replace(self, verb="is ")._when(where).removeprefix("with ")

    def value(self, node: Node) -> str:
        match node:
            case Name(text):
                return (
                    text.replace("_", " ") if _PLAIN_NAME.fullmatch(text) else written(node) if self.is_quoted else text
                )
            case Number(value, unit):
                return f"{value:.12g} {unit}".strip()
            case Operation("only", (inner, test)):
                return f"{self.value(inner)} {self._when(written(test))}"
            case Operation("diff", (Name() as inner,)):
                return f"rise in {self.value(inner)} between samples"
            case Operation("-", (Name() as inner, Operation("diff", (other,)))) if inner == other:
                return f"previous {self.value(inner)}"
            case Operation("neg", (Operation("diff", (Name() as inner,)),)):
                return f"drop in {self.value(inner)} between samples"
            case Operation("rolling_mean" | "rolling_sum" as function, (Name() as inner, length)):
                return f"{self.value(length)} rolling {function.removeprefix('rolling_')} of {self.value(inner)}"
            case Operation(function, (Name() as inner, Name(period))) if is_aggregate(function) and period in PERIODS:
                return f"the {period}'s {name_of(function)} {self.value(inner)}"
            case Operation(function, (inner,)) if is_aggregate(function) and is_condition(inner):
                name = f"number of {self.rows}" if function == "count" else name_of(function)
                return f"{name} {self._when(written(inner))}"
            case Operation(function, (inner,)) if is_aggregate(function):
                return f"{name_of(function)} {self.value(inner)}"
        is_plain = all(
            not isinstance(one, Operation) or one.function in ("+", "-", "*", "/", "abs") for one in walk(node)
        )
        is_plain &= not any(isinstance(one, Number) for one in walk(node))  # "RMS of x - 90" has two meanings
        return written(node) if is_plain or not self.is_quoted else f"`{written(node).replace('`', '``')}`"

    def _when(self, where: str | None) -> str:
        """The tests first, and then the calendar."""
        parts = parts_of(_read(where)) if where else ()
        tests = " and ".join(self._test(one) for one in parts if not self._days(one))
        return " ".join(filter(None, [tests and f"with {tests}", *map(self._days, parts)]))

    def _days(self, node: Node) -> str:
        match node:
            case Name(text) if self.kinds.get(shift := text.removesuffix("_shift")) == "shift":
                return f"on the {shift.replace('_', ' ')} shift"
            case Name(text) if text in CALENDAR:
                return (
                    f"on {text if text.startswith('week') else text.title()}s"
                    if text.endswith(("day", "end"))
                    else f"in every {text.title()}"
                )
            case Operation("hours", (start, end)):
                return f"from {written(start)} to {written(end)}"
            case Operation("during", (Text(phrase),)):
                return f"during {phrase}"
            case Operation("not", (inner,)) if self._days(inner):
                return f"except {self._days(inner)}"
            case Operation("or", parts) if all(map(self._days, parts)):
                text = " or ".join(map(self._days, parts))
                return text.replace(" or during ", " and ") + " together" * (" or during " in text)
        return ""

    def _test(self, node: Node) -> str:
        match node:
            case Operation("==" | "!=" as sign, (inner, Text(text))):
                return f"{self.value(inner)} {self.verb}{'not ' * (sign == '!=')}{text[:80]}"
            case Operation("==" | "!=" as sign, (Name(name) as inner, Number(0))) if self.kinds.get(name) == "state":
                return f"{self.value(inner)} {self.verb}{'on' if sign == '!=' else 'off'}"
            case Operation(sign, (inner, level)) if sign in _SIGNS:
                return f"{self.value(inner)} {self.verb}{_SIGNS[sign]} {self._level(level, inner)}"
            case Operation("contains", (inner, Text(text))):
                return f'{self.value(inner)} {"contains" if self.verb else "containing"} "{text[:80]}"'
            case Operation("between", (inner, Number(low), high)):
                return f"{self.value(inner)} {self.verb}between {low:.12g} and {self._level(high, inner)}"
            case Operation("not", (Operation(sign, _) as inner,)) if sign in _SIGNS and sign not in ("==", "!="):
                return self._test(inner).replace(f" {_SIGNS[sign]} ", f" not {_SIGNS[sign]} ", 1)
            case Operation("or", (Operation("!=", (one, Text())) as own, Operation("missing", (it,)))) if one == it:
                return self._test(own)
            case Operation("or", parts) if not any(_is_call(one, "and") or self._days(one) for one in parts):
                return " or ".join(map(self._test, parts))
            case Operation("lasting" | "longer" as function, (inner, length)) if all(
                not self._days(one) for one in parts_of(inner)
            ):
                least = "at least" if function == "lasting" else "more than"
                return f"{self._when(written(inner)).removeprefix('with ')} for {least} {self.value(length)}"
            case Operation("longest", (inner,)):
                return f"{self._when(written(inner)).removeprefix('with ')}, in the longest episode"
            case Operation(function, (inner,)) if function in _FLAWS:
                return _FLAWS[function].format(self.value(inner))
        return self.value(node)

    def _level(self, level: Node, tested: Node) -> str:
        unit = self.units.get(tested.text, "") if isinstance(tested, Name) else ""
        return self.value(Number(level.value, level.unit or unit) if isinstance(level, Number) else level)

    def _group(self, per: str) -> str:
        match node := Name(per) if per in (*PERIODS, *CYCLES) else _read(per):
            case Operation("bins", (inner, Number(width))):
                return f"{self.value(inner)} in bins of {width:g}"
            case Operation("bins", (inner, *edges)):
                spans = (f"{self.value(low)}-{self.value(high)}" for low, high in pairwise(edges))
                return f"{self.value(inner)} in bins of {', '.join(spans)}"
        return _PERIODS.get(per) or self.value(node)

    def _unit(self, unit: str) -> str:
        return (
            unit
            if unit.startswith("per ")
            else f"in {({'h': 'hours', 'min': 'minutes', 's': 'seconds', 'd': 'days'}).get(unit, unit)}"
        )


def kinds_of(channels: Iterable[Channel], shifts: Iterable[str]) -> dict[str, str]:
    return dict.fromkeys(shifts, "shift") | {one.name: one.kind for one in channels if one.kind == "state"}


def _read(text: str) -> Node:
    try:
        return parse(text)
    except QueryError:  # a channel's name needs no backticks in a query
        return Name(text)


def _in_words(date: re.Match[str]) -> str:
    return f"{int(date[3])} {MONTHS[int(date[2]) - 1]} {date[1]}"


def _is_call(node: Node, function: str) -> bool:
    return isinstance(node, Operation) and node.function == function


def name_of(measure: str) -> str:
    is_a_percentile = measure[:1] == "p" and measure[1:].isdigit()
    return f"{_ordinal(int(measure[1:]))} percentile of" if is_a_percentile else _NAMES.get(measure, measure)


def _ordinal(number: int) -> str:
    return f"{number}{'th' if number % 100 in (11, 12, 13) else {1: 'st', 2: 'nd', 3: 'rd'}.get(number % 10, 'th')}"


def _rank(query: Query) -> str:
    """The "3" of "3 highest", or the "third" of "third highest"."""
    place = abs(query.top or 0)
    words = {1: "", 2: "second ", 3: "third ", 4: "fourth ", 5: "fifth "}
    return words.get(place, f"{_ordinal(place)} ") if query.then == "last" else f"{place} " * bool(place)


def _listed(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
