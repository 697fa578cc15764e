"""SQL as a tree. Its shape comes from templates in the source, and only numbers and other trees are put into them."""

from functools import cache, reduce
from typing import Any

import sqlglot
from sqlglot import exp
from sqlglot.helper import flatten

Sql = exp.Expr
Part = Sql | int | float | list[Sql]
TRUE, NULL = exp.true(), exp.null()


@cache
def _parsed(template: str) -> Sql:
    return sqlglot.parse_one(template, read="duckdb")


def sql(template: str, **parts: Part) -> Sql:
    """The template with each `$name` replaced. A list takes the place of one item of a list."""
    filled: Sql = _filled(_parsed(template), parts)
    return filled


def _filled(node: Any, parts: dict[str, Part]) -> Any:
    if isinstance(node, exp.Placeholder):
        return list(map(_own, part)) if isinstance(part := parts[node.name], list) else _operand(part)
    if isinstance(node, Sql):
        return type(node)(**{name: _filled(one, parts) for name, one in node.args.items()})
    return list(flatten(_filled(one, parts) for one in node)) if isinstance(node, list) else node


def _own(node: Sql) -> Sql:
    """A node has one place in a tree, so it is copied for each further use."""
    return node if node.parent is None else node.copy()


def _operand(part: Sql | int | float) -> Sql:
    if isinstance(part, float):
        return exp.cast(exp.Literal.string(repr(part)), "DOUBLE")
    node = exp.Literal.number(part) if isinstance(part, int) else _own(part)
    needs_brackets = isinstance(node, exp.Binary | exp.Unary | exp.Predicate) and not isinstance(node, exp.Paren)
    return exp.Paren(this=node) if needs_brackets else node


def column(name: str, table: str | None = None) -> Sql:
    return exp.column(name, table)


def named(value: Sql, name: str) -> Sql:
    return exp.Alias(this=_own(value), alias=exp.to_identifier(name))


def all_of(*tests: Sql) -> Sql:
    return _chained(exp.And, [test for test in tests if test != TRUE]) or TRUE


def any_of(*tests: Sql) -> Sql:
    return _chained(exp.Or, list(tests)) or exp.false()


def _chained(kind: type[exp.Connector], tests: list[Sql]) -> Sql | None:
    return reduce(lambda left, right: kind(this=left, expression=right), map(_operand, tests)) if tests else None


def only_where(test: Sql, value: Sql) -> Sql:
    return value if test == TRUE else sql("CASE WHEN $test THEN $value END", test=test, value=value)


def select(columns: list[Sql], source: str | Sql) -> exp.Select:
    table = exp.Table(this=exp.to_identifier(source)) if isinstance(source, str) else source
    return exp.Select(expressions=list(map(_own, columns)), from_=exp.From(this=table))


def from_source(text: str) -> Sql:
    """A source's own SQL, in which it has quoted its paths and names."""
    return exp.Subquery(this=exp.Var(this=text))
