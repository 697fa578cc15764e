"""Formulas and conditions as a small tree: read from text with Lark, and written back."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

from stepwell.language.quantities import Number as Number
from stepwell.timeseries.problems import QueryError
from stepwell.timeseries.query.model import LONGEST_FORMULA

DEEPEST = 50
COMPARISONS = (">", ">=", "<", "<=", "==", "!=")


@dataclass(frozen=True)
class Name:
    text: str


@dataclass(frozen=True)
class Text:
    text: str


@dataclass(frozen=True)
class TimeOfDay:
    seconds: int


@dataclass(frozen=True)
class Operation:
    """A function or an operator. `neg` is the minus sign, and `unit` is a unit in square brackets."""

    function: str
    arguments: tuple["Node", ...]


Node = Number | Name | Text | TimeOfDay | Operation


def call(function: str, *arguments: Node) -> Operation:
    return Operation(function, arguments)


def joined(word: str, parts: list[Node]) -> Node:
    """With `and` or `or`."""
    flat = tuple(dict.fromkeys(inner for part in parts for inner in parts_of(part, word)))
    return flat[0] if len(flat) == 1 else Operation(word, flat)


def parts_of(node: Node, word: str = "and") -> tuple[Node, ...]:
    return node.arguments if isinstance(node, Operation) and node.function == word else (node,)


def walk(node: Node) -> Iterator[Node]:
    yield node
    for argument in node.arguments if isinstance(node, Operation) else ():
        yield from walk(argument)


def calls_in(node: Node, *functions: str) -> list[Operation]:
    return [one for one in walk(node) if isinstance(one, Operation) and one.function in functions]


def mapped(node: Node, change: Callable[[Node], Node | None]) -> Node:
    """With each outermost part replaced for which `change` gives another."""
    if (changed := change(node)) is not None:
        return changed
    return (
        Operation(node.function, tuple(mapped(one, change) for one in node.arguments))
        if isinstance(node, Operation)
        else node
    )


# Reading

_PLAIN_NAME = r"[^\W\d]\w*(?:[:.]\w+)*"
_GRAMMAR = rf"""
?start: either
?either: both (_OR both)*
?both: negation (_AND negation)*
?negation: _NOT negation -> negated | comparison
?comparison: sum (SIGN sum)* | sum _BETWEEN sum _AND sum -> between
     | sum _IN _listed -> among | sum _NOT_IN _listed -> not_among
_listed: "(" sum ("," sum)* ")" | "[" sum ("," sum)* "]"
?sum: product | sum PLUS product -> operation | sum MINUS product -> operation
?product: signed | product TIMES signed -> operation
?signed: power | MINUS signed -> negative | PLUS signed -> positive
?power: stated | stated POWER signed -> operation
?stated: atom | atom BRACKETS -> with_unit
?atom: NUMBER UNIT? -> number | CLOCK -> clock | TEXT -> text | NAME -> name | QUOTED -> quoted
     | (NAME | BETWEEN_CALL) "(" (either ("," either)*)? ")" -> function | "(" either ")"
_OR.2: /or\b/i
_AND.2: /and\b/i
_NOT.2: /not\b/i
_IN.2: /in(?=\s*[(\[])/i
_NOT_IN.3: /not\s+in(?=\s*[(\[])/i
_BETWEEN.2: /between\b/i
BETWEEN_CALL.3: /between(?=\((?:[^(),]|\([^()]*\))*,)/i
SIGN: />=|<=|==|!=|[<>=≥≤]/
POWER.2: "**" | "^"
PLUS: "+"
MINUS: /[-−]/
TIMES: /[*\/]/
CLOCK.2: /\d\d?:\d\d(:\d\d)?/
NUMBER: /(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?/
UNIT: /([°%$€£¥]|[^\W\d])[\w°]*(\/[^\W\d]\w*)?/
BRACKETS: /\[[^\]]*\]/
TEXT: /"([^"]|"")*"|'([^']|'')*'|“[^”]*”/
QUOTED: /`([^`]|``)+`/
NAME: /{_PLAIN_NAME}/
%ignore /\s+/
"""


@cache
def _parser() -> Any:
    from lark import Lark, Transformer, v_args

    @v_args(inline=True)
    class Builder(Transformer[Any, Node]):
        def either(self, *parts: Node) -> Node:
            return joined("or", list(parts))

        def both(self, *parts: Node) -> Node:
            return joined("and", list(parts))

        def negated(self, part: Node) -> Node:
            return _shallow("not", part)

        def comparison(self, *parts: Any) -> Node:
            signs = [{"=": "==", "≥": ">=", "≤": "<="}.get(sign, str(sign)) for sign in parts[1::2]]
            return joined("and", [_shallow(*link) for link in zip(signs, parts[::2], parts[2::2], strict=False)])

        def between(self, *parts: Node) -> Node:
            return _shallow("between", *parts)

        def among(self, *parts: Node) -> Node:
            return _shallow("in", *parts)

        def not_among(self, *parts: Node) -> Node:
            return _shallow("not", _shallow("in", *parts))

        def operation(self, left: Node, sign: str, right: Node) -> Node:
            return _shallow({"^": "**", "−": "-"}.get(sign, str(sign)), left, right)

        def negative(self, _: str, part: Node) -> Node:
            return Number(-part.value, part.unit) if isinstance(part, Number) else _shallow("neg", part)

        def positive(self, _: str, part: Node) -> Node:
            return part

        def with_unit(self, part: Node, unit: str) -> Node:
            return _shallow("unit", part, Text(unit[1:-1].strip()))

        def number(self, digits: str, unit: str = "") -> Node:
            if abs(float(digits)) > 1e300:
                raise QueryError(f"{digits[:20]} is too large a number.")
            return Number(float(digits), str(unit))

        def clock(self, text: str) -> Node:
            hours, minutes, seconds = (*map(int, text.split(":")), 0)[:3]
            if minutes > 59 or seconds > 59 or (hours, minutes, seconds) > (24, 0, 0):
                raise QueryError(f"{text} is no time of day.")
            return TimeOfDay(3600 * hours + 60 * minutes + seconds)

        def text(self, text: str) -> Node:
            return Text(text[1:-1].replace(text[0] * 2, text[0]))

        def name(self, text: str) -> Node:
            return Name(str(text))

        def quoted(self, text: str) -> Node:
            return Name(text[1:-1].replace("``", "`"))

        def function(self, name: str, *arguments: Node) -> Node:
            return _shallow(name.lower(), *arguments)

    return Lark(_GRAMMAR, parser="lalr", transformer=Builder())


def _shallow(function: str, *arguments: Node) -> Operation:
    level, depth = list(arguments), 1
    while level := [inner for node in level if isinstance(node, Operation) for inner in node.arguments]:
        depth += 1
    if depth > DEEPEST:
        raise QueryError(f"A formula may be {DEEPEST} levels deep. Give a part of it a name under [calculated].")
    return Operation(function, arguments)


@lru_cache(maxsize=512)
def parse(text: str) -> Node:
    """Raises QueryError, which points to the place."""
    if len(text) > LONGEST_FORMULA:
        raise QueryError(f"A formula may have {LONGEST_FORMULA:,} characters, and this one has {len(text):,}.")
    if re.fullmatch(_PLAIN_NAME, text):  # the usual case needs no parser
        return Name(text)
    from lark import UnexpectedInput

    try:
        node: Node = _parser().parse(text)
    except UnexpectedInput as error:
        is_cut_short = getattr(getattr(error, "token", None), "type", "") == "$END"
        place = "its end" if is_cut_short else f"“{text[error.pos_in_stream or 0 :][:30]}”"
        hint = 'Put a name with spaces or signs in backticks, and a date in during("…").'
        raise QueryError(f"I cannot read “{text[:80]}” at {place}. {hint}") from None
    return node


# Writing

_LEVELS = [
    ("or",),
    ("and",),
    ("not",),
    (*COMPARISONS, "between", "in"),
    ("+", "-"),
    ("*", "/"),
    ("neg",),
    ("**",),
    ("unit",),
]
_BINDING = {function: level for level, functions in enumerate(_LEVELS) for function in functions}


def text_of(node: Node) -> str:
    """As a query's `of` has it, where a name by itself needs no backticks."""
    return node.text if isinstance(node, Name) else written(node)


def written(node: Node, least: int = 0) -> str:
    """Text that reads back as the same tree. It gets brackets if its operator binds less than `least`."""
    match node:
        case Number(value, unit):
            digits = repr(value + 0.0).removesuffix(".0")
            text = digits + ("" if unit in ("", "h", "d", "min", "s") else " ") + unit
            return f"({text})" if value < 0 and least > _BINDING["neg"] else text
        case Name(text):
            is_plain = re.fullmatch(_PLAIN_NAME, text) and not re.match(r"(and|or|not|between)\b", text, re.I)
            return text if is_plain else f"`{text.replace('`', '``')}`"
        case Text(text):
            return '"' + text.replace('"', '""') + '"'
        case TimeOfDay(seconds):
            return f"{seconds // 3600:02}:{seconds // 60 % 60:02}" + (f":{seconds % 60:02}" if seconds % 60 else "")
    if (level := _BINDING.get(node.function)) is None:
        return f"{node.function}({', '.join(map(written, node.arguments))})"
    first, *rest = node.arguments
    others = [written(one, level + 1) for one in rest]
    match node.function:
        case "not" | "neg":
            text = ("not " if node.function == "not" else "-") + written(first, level)
        case "unit":
            text = f"{written(first, level + 1)}[{others[0][1:-1]}]"
        case "between":
            text = f"{written(first, level + 1)} between {' and '.join(others)}"
        case "in":
            text = f"{written(first, level + 1)} in ({', '.join(others)})"
        case function:
            goes_left = function in ("+", "-", "*", "/")
            text = f" {function} ".join([written(first, level + (not goes_left)), *others])
    return f"({text})" if level < least else text
