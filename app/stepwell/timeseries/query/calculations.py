"""The arithmetic functions of a formula, on values that are already compiled."""

from dataclasses import replace

from stepwell.timeseries import units
from stepwell.timeseries.problems import QueryError
from stepwell.timeseries.query.formulas import Node, Number, Operation, Text
from stepwell.timeseries.query.kinds import SignalKind, kind_of_operation
from stepwell.timeseries.query.sql import sql
from stepwell.timeseries.query.values import Value, arithmetic
from stepwell.timeseries.query.vocabulary import functions_giving

_KEEP_THE_UNIT = {"mean", "median", "min", "max", "sum", "std", "spread", "first", "last", "change"}
_KEEP_THE_UNIT |= {*functions_giving("value in the same unit")}


def calculated(node: Operation, parts: list[Value | Text]) -> Value | None:
    if node.function in ("abs", "unit") and any(isinstance(x, Value) and x.kind == "text" for x in parts):
        kind_of_operation("text", node.function, "")
    match node.function, parts:
        case "neg", [Value() as x] if x.kind in ("angle", "turn"):
            return arithmetic("-", _bare(0), x)
        case "neg", [Value() as x]:
            return arithmetic("*", x, _bare(-1))
        case "abs", [Value() as x]:
            kind: SignalKind = "reading" if x.kind in ("counter", "reading") else ""
            return replace(x, sql=sql("abs($x)", x=x.sql), kind=kind, number=x.number and abs(x.number))
        case "unit", [Value() as x, Text(unit)]:
            return x.in_unit(units.symbol_of(unit) or unit)
        case "sqrt", [Value() as x]:
            return _finite(arithmetic("**", x, _bare(0.5), 0.5))
        case "**", [Value() as x, Value() as power]:
            if not isinstance(exponent := node.arguments[1], Number) or exponent.unit or abs(exponent.value) > 100:
                raise QueryError("A power must be a plain number of up to 100, as in `x ** 3`.")
            return _finite(arithmetic("**", x, power, exponent.value))
        case "+" | "-" | "*" | "/", [Value() as left, Value() as right]:
            return arithmetic(node.function, left, right)
    return None


def is_a_share(node: Node) -> bool:
    """Whether it divides one figure of a signal by another in the same unit."""
    return isinstance(node, Operation) and node.function == "/" and len({*map(_measured, node.arguments)}) == 1


def _measured(node: Node) -> Node:
    """Without the functions that keep its unit."""
    if not isinstance(node, Operation) or not node.arguments:
        return node
    first, *others = map(_measured, node.arguments)
    is_kept = node.function in _KEEP_THE_UNIT or (node.function in ("+", "-") and others == [first])
    return first if is_kept else Operation(node.function, (first, *others))


def _bare(number: float) -> Value:
    return Value(sql("$x", x=float(number)), "", number=number, is_bare=True)


def _finite(value: Value) -> Value:
    """The root of a negative number is a missing value, and so is a power that overflows."""
    return replace(value, sql=sql("CASE WHEN isfinite($x) THEN $x END", x=value.sql))
