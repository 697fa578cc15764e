"""Conditions over variables, such as `${attempts} >= 3 and not ${logged_in}`."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from stepwell.conditions.lookup import Variables, look_up
from stepwell.conditions.operations import Operation
from stepwell.conditions.parser import parse
from stepwell.conditions.place import Place
from stepwell.errors import ContextError, describe


@dataclass(frozen=True)
class ContextExpression:
    """A condition, parsed once and evaluated on values. Raises ConfigurationError if it is malformed."""

    expression: str

    def __post_init__(self) -> None:
        _ = self._parsed

    @cached_property
    def _parsed(self) -> tuple[Operation, dict[str, Place]]:
        return parse(self.expression)

    @property
    def variable_names(self) -> tuple[str, ...]:
        """Each name once, in order of appearance."""
        return tuple(self._parsed[1])

    def evaluate(self, variables: Variables) -> bool:
        """Raises MissingVariableError if any variable is not set, and ContextError if a value does not fit."""
        operation, places = self._parsed
        values = look_up(places, variables)
        try:
            return bool(operation(values))
        except ContextError:
            raise
        except (TypeError, ValueError) as error:  # an array, for one
            problem = f"A value is neither true nor false ({describe(error)}). Use `len` or a comparison."
            raise ContextError(Place(self.expression, 0).explain(problem)) from error

    def __str__(self) -> str:
        return self.expression

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.expression,)
