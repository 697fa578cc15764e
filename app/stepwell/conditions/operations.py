"""What each part of an expression does. The parser joins these into one function of the variables' values."""

import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from stepwell.conditions.place import Place
from stepwell.conditions.tokens import Token
from stepwell.errors import ContextError

Operation = Callable[[Mapping[str, Any]], Any]

_COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def constant(value: Any) -> Operation:
    return lambda values: value


def variable(name: str) -> Operation:
    return operator.itemgetter(name)


def negation(operand: Operation) -> Operation:
    return lambda values: not operand(values)


def junction(operands: Sequence[Operation], *, stop_at: bool) -> Operation:
    """`or` stops at a true operand and `and` at a false one. As in Python, the result is that operand."""
    *leading, last = operands

    def evaluate(values: Mapping[str, Any]) -> Any:
        for operand in leading:
            if bool(value := operand(values)) is stop_at:
                return value
        return last(values)

    return evaluate


def comparison(first: Operation, rest: Sequence[tuple[Token, Operation]]) -> Operation:
    links = [(_COMPARISONS[token.text], token, operand) for token, operand in rest]

    def evaluate(values: Mapping[str, Any]) -> bool:
        left = first(values)
        for holds, token, operand in links:
            right = operand(values)
            try:
                if not holds(left, right):
                    return False
            except (TypeError, ValueError, ArithmeticError) as error:
                fix = "Test `!= None` first" if left is None or right is None else "Compare values of one kind"
                problem = f"`{token.text}` cannot compare {_kind(left)} with {_kind(right)}. {fix}."
                raise ContextError(token.place.explain(problem)) from error
            left = right
        return True

    return evaluate


def signed(sign: Token, operand: Operation) -> Operation:
    def evaluate(values: Mapping[str, Any]) -> Any:
        value = operand(values)
        try:
            return -value if sign.text == "-" else +value
        except TypeError:
            raise ContextError(sign.place.explain(f"`{sign.text}` needs a number, not {_kind(value)}.")) from None

    return evaluate


def length(operand: Operation, place: Place) -> Operation:
    def evaluate(values: Mapping[str, Any]) -> int:
        value = operand(values)
        try:
            return 0 if value is None else len(value)
        except TypeError:
            problem = f"`len` needs a string or a collection, not {_kind(value)}. Compare the value itself."
            raise ContextError(place.explain(problem)) from None

    return evaluate


def _kind(value: Any) -> str:
    """Only the type, since a message may be shown where a variable's value may not."""
    return "None" if value is None else type(value).__name__
