"""The grammar of expressions. Methods run from the loosest binding to the tightest, which is Python's order."""

from collections.abc import Callable

from stepwell.conditions import operations
from stepwell.conditions.operations import Operation
from stepwell.conditions.place import Place
from stepwell.conditions.tokens import NO_ARITHMETIC, Token, tokens
from stepwell.errors import ConfigurationError

MAX_LENGTH = 10_000
MAX_DEPTH = 50


def parse(expression: str) -> tuple[Operation, dict[str, Place]]:
    """The expression as a function of its variables' values, and where each variable first appears."""
    if not isinstance(expression, str):
        raise ConfigurationError(f"An expression must be a string, not {type(expression).__name__}.")
    if len(expression) > MAX_LENGTH:
        raise ConfigurationError(
            f"This expression has {len(expression):,} characters, and the limit is {MAX_LENGTH:,}. "
            "Work part of it out in code, and store the result in a variable."
        )
    if not expression.strip():
        raise ConfigurationError("The expression is empty. Write a condition, such as `${attempts} >= 3`.")
    parser = _Parser(expression)
    return parser.whole(), parser.variables


class _Parser:
    def __init__(self, expression: str) -> None:
        self.variables: dict[str, Place] = {}
        self._tokens = tokens(expression)
        self._next = next(self._tokens)
        self._depth = 0

    def whole(self) -> Operation:
        operation = self._disjunction()
        if self._next.kind != "end":
            raise self._no_operator()
        return operation

    def _disjunction(self) -> Operation:
        operands = [self._conjunction()]
        while self._take("or"):
            operands.append(self._conjunction())
        return operations.junction(operands, stop_at=True) if operands[1:] else operands[0]

    def _conjunction(self) -> Operation:
        operands = [self._negation()]
        while self._take("and"):
            operands.append(self._negation())
        return operations.junction(operands, stop_at=False) if operands[1:] else operands[0]

    def _negation(self) -> Operation:
        if token := self._take("not"):
            return operations.negation(self._nested(token, self._negation))
        return self._comparison()

    def _comparison(self) -> Operation:
        first, rest = self._value(), []
        while token := self._take("comparison"):
            rest.append((token, self._value()))
        return operations.comparison(first, rest) if rest else first

    def _value(self) -> Operation:
        if token := self._take("variable"):
            self.variables.setdefault(token.value, token.place)
            return operations.variable(token.value)
        if token := self._take("constant"):
            return operations.constant(token.value)
        if token := self._take("string"):
            text = token.value
            while adjacent := self._take("string"):
                text += adjacent.value
            return operations.constant(text)
        if token := self._take("sign"):
            return operations.signed(token, self._nested(token, self._value))
        if token := self._take("("):
            return self._enclosed(token)
        if token := self._take("len"):
            if opening := self._take("("):
                return operations.length(self._enclosed(opening), token.place)
            raise token.place.refusal("Write `len(${name})` for a length, or `${len}` for a variable.")
        raise self._no_value()

    def _enclosed(self, opening: Token) -> Operation:
        operation = self._nested(opening, self._disjunction)
        if self._next.kind == "end":
            raise opening.place.refusal("This `(` is never closed. Add `)`.")
        if not self._take(")"):
            raise self._no_operator()
        return operation

    def _nested(self, opening: Token, rule: Callable[[], Operation]) -> Operation:
        if self._depth == MAX_DEPTH:
            raise opening.place.refusal(f"The expression is nested past the limit of {MAX_DEPTH} levels. Flatten it.")
        self._depth += 1
        operation = rule()
        self._depth -= 1
        return operation

    def _take(self, kind: str) -> Token | None:
        if self._next.kind != kind:
            return None
        taken, self._next = self._next, next(self._tokens)
        return taken

    def _no_value(self) -> ConfigurationError:
        token = self._next
        if token.kind == "not":
            return token.place.refusal(f"Put this `{token.text}` and what it negates in parentheses.")
        where = "at the end" if token.kind == "end" else f"before `{token.text}`"
        return token.place.refusal(f"A value is missing {where}. Add a `${{variable}}`, a number or a string.")

    def _no_operator(self) -> ConfigurationError:
        token = self._next
        if token.kind == ")":
            return token.place.refusal("This `)` closes nothing. Remove it, or add `(`.")
        if token.kind == "sign":
            return token.place.refusal(NO_ARITHMETIC)
        self._take(token.kind)  # in `not in`, the next word has the better message
        return token.place.refusal("An operator is missing. Add `and`, `or` or a comparison.")
