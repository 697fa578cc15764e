"""Compares a turn's parameters and rows with what a case expects."""

from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from stepwell.context.context_manager import ContextManager
from stepwell.context.events import Turn
from stepwell.context.origin import Ref
from stepwell.context.plain import for_display, from_plain
from stepwell.context.rows import is_rows, members, stored_types
from stepwell.planning.compiler.parameters import as_assignments
from stepwell.results.text import as_table
from stepwell.turn.answers.results import summarise, whole_summary


def wrong_parameters(expected: Mapping[str, Mapping[str, Any]], turn: Turn, tolerance: Decimal) -> list[str]:
    """For each capability, some run of it must have had these values. Null means that it was not given."""
    faults = []
    for name, wanted in expected.items():
        runs = _runs(name, turn)
        if not any(_matches(wanted, given, tolerance) for given in runs):
            had = f"it had {as_assignments(runs[0]) or 'none'}" if runs else "it was not planned"
            faults.append(f"`{name}` did not get {_shown(wanted)}: {had}")
    return faults


def _runs(capability: str, turn: Turn) -> list[dict[str, Any]]:
    results = {result.context_key: result for result in turn.results}
    runs = [action.parameters for action in turn.approvals if action.capability == capability]
    for step in (step for step in turn.plan["steps"] if step["capability"] == capability):
        result = results[step["context_key"]]
        ran = [one for one in result.elements or [result] if one.status != "skipped"]
        runs += [for_display(from_plain(step["parameters"] | one.bound)) for one in ran]
    return runs


def wrong_rows(
    expected: int | list[dict[str, Any]], turn: Turn, contexts: ContextManager, tolerance: Decimal
) -> list[str]:
    """Some table of the turn must have that many rows, or just these, in any order."""
    tables = _tables(turn, contexts)
    count = expected if isinstance(expected, int) else len(expected)
    alike = [rows for rows in tables if len(rows) == count]
    if not alike:
        found = " or ".join(str(len(rows)) for rows in tables)
        return [f"the answer has {found} rows, not {count}" if tables else "the answer has no table"]
    lacking = min(
        (_unmatched([] if isinstance(expected, int) else expected, rows, tolerance) for rows in alike), key=len
    )
    return [f"no row has {_shown(row)}" for row in lacking[:5]]


def _tables(turn: Turn, contexts: ContextManager) -> list[list[dict[str, Any]]]:
    store, tables = contexts.get_raw_data(), []
    for key in (result.context_key for result in turn.results if result.status == "done" or result.elements):
        for ref in (Ref(kind, key) for kind in stored_types(store, key)):
            if is_rows(store, ref):
                tables.append([summarise(contexts, row) for row in members(store, [ref])])
            else:
                tables += [value for value in whole_summary(contexts, ref).values() if value == [] or as_table(value)]
    return tables


def _unmatched(expected: list[dict[str, Any]], rows: list[dict[str, Any]], tolerance: Decimal) -> list[dict[str, Any]]:
    left, lacking = list(rows), []
    for wanted in sorted(expected, key=len, reverse=True):
        if (found := next((row for row in left if _matches(wanted, row, tolerance)), None)) is None:
            lacking.append(wanted)
        else:
            left.remove(found)
    return lacking


def _matches(wanted: Any, given: Any, tolerance: Decimal) -> bool:
    if isinstance(wanted, Mapping):
        return isinstance(given, Mapping) and all(
            _matches(one, given.get(name), tolerance) for name, one in wanted.items()
        )
    if isinstance(wanted, list):
        is_alike = isinstance(given, list) and len(given) == len(wanted)
        return is_alike and all(_matches(one, other, tolerance) for one, other in zip(wanted, given, strict=True))
    if isinstance(wanted, Decimal):
        return type(given) in (int, float) and abs(Decimal(repr(given)) - wanted) <= tolerance
    return type(wanted) is type(given) and bool(wanted == given)


def _shown(fields: Mapping[str, Any]) -> str:
    return as_assignments(for_display(fields))
