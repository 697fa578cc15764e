"""Formulas while they are being read: with a gap for the channel, and marks for what the words leave to the data."""

from stepwell.timeseries.naming.channels import Named, names_in
from stepwell.timeseries.query.formulas import COMPARISONS, Name, Node, Number, Operation, call, joined, mapped, walk
from stepwell.timeseries.query.scope import ChannelName
from stepwell.timeseries.query.selection import is_summary

IT = Name("")
"""The channel that the request is about, where a phrase does not name it."""
LIMIT = call("limit")
"""The tested channel's own limit."""
THAT = call("that")
"""A level that was stated before, or the last answer."""
BEYOND = call("beyond", IT)
"""It is outside its limits."""
_OPPOSITE = {">": "<=", ">=": "<", "<": ">=", "<=": ">", "==": "!=", "!=": "==", "on": "off", "off": "on"}
_TESTS = (*COMPARISONS, "between", "in", "on", "off", "gap", "missing", "stuck", "repeated", "beyond", "some", "none")


def about(node: Node, subject: Node) -> Node:
    return swapped(node, IT, subject)


def swapped(node: Node, old: Node, new: Node) -> Node:
    return mapped(node, lambda one: new if one == old else None)


def function_of(node: Node) -> str:
    return node.function if isinstance(node, Operation) else ""


def negated(test: Node) -> Node:
    match test:
        case Operation("not", (inner,)):
            return inner
        case Operation("or", parts):
            return joined("and", list(map(negated, parts)))
        case Operation(function, arguments) if function in _OPPOSITE:
            return Operation(_OPPOSITE[function], arguments)
    return call("not", test)


def tested_in(test: Node) -> Node | None:
    """What the first comparison of a condition is about."""
    while isinstance(test, Operation) and test.arguments:
        function, test = test.function, test.arguments[0]
        if function in _TESTS:
            return test
    return None


def levels_in(test: Node) -> list[Number]:
    return [one for one in walk(test) if isinstance(one, Number)]


def side_of(test: Node) -> str:
    """`max` if a period's highest sample tells whether it held at some time, and `min` if its lowest does."""
    if isinstance(test, Operation) and test.function in ("not", "stays", "reached"):
        inner = side_of(test.arguments[0])
        return inner if test.function != "stays" else {"max": "min", "min": "max"}.get(inner, "")
    return {">": "max", "<": "min"}.get(function_of(test)[:1], "")


def narrowed(formula: Node, word: Node) -> Node:
    """With the channels that both could mean."""

    def common(one: Node) -> Node | None:
        if not isinstance(one, Named) or not isinstance(word, Named) or not names_in(one) & names_in(word):
            return None
        names = tuple(filter(word.names.__contains__, one.names))
        return Named(one.text, names, one.implied or word.implied, one.leaning or word.leaning)

    return mapped(formula, common)


def is_a_figure(node: Node) -> bool:
    """Whether it has channels only inside measures, as `max(a) - min(b)` has."""
    plain = mapped(node, lambda one: ChannelName("") if isinstance(one, Name) else None)
    return "total" in map(function_of, walk(node)) or is_summary(plain)
