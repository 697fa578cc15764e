"""Expressions and templates over a thread's variables. Both are parsed once, and neither runs a value as code."""

from stepwell.conditions.expression import ContextExpression
from stepwell.conditions.lookup import MissingVariableError
from stepwell.conditions.template import ContextStr

__all__ = ["ContextExpression", "ContextStr", "MissingVariableError"]
