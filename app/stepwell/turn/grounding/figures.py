"""The figures that a result gives."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

from stepwell.turn.grounding.quantities import quantities_in
from stepwell.turn.grounding.units import canonical, in_name

_UNIT_FIELDS = ("unit", "units", "currency", "egu")
_LONGEST_LABEL = 80
_LONGEST_TEXT = 20_000


@dataclass(frozen=True)
class GivenFigure:
    value: Decimal
    text: str
    """As the result writes it, with its unit."""
    label: str
    source: str
    """Which result it is from."""
    units: frozenset[str] = frozenset()
    """The units that it may be given with."""
    noun: str | None = None
    """A word after it that is no known unit, such as "samples"."""
    states_unit: bool = False
    rows: Sequence[Mapping[str, Any]] = ()
    """For the length of a table that is at hand in whole: its rows, of which a text may count some."""
    needs_label: bool = False
    """It backs only a sentence that has a word of its label."""


def row_count(rows: Sequence[Any], count: int, label: str, source: str) -> GivenFigure:
    is_whole = len(rows) == count and all(isinstance(row, Mapping) for row in rows)
    return GivenFigure(Decimal(count), str(count), label, source, rows=rows if is_whole else ())


def reference_figures(items: Iterable[Any]) -> Iterator[GivenFigure]:
    """Those in the objects of reference material, such as a channel's limit. Its prose only gives examples."""
    found = (figure for item in items if isinstance(item, Mapping) for figure in figures_in(item, ""))
    return (replace(figure, needs_label=True) for figure in found)


def figures_in(
    data: Any, source: str, label: str = "", beside: Mapping[str, Any] | None = None
) -> Iterator[GivenFigure]:
    """Those in JSON data: its numbers, the numbers in its texts, and the lengths of its lists."""
    if isinstance(data, Mapping):
        for name, value in data.items():
            yield from figures_in(value, source, str(name), data)
    elif isinstance(data, list):
        length = row_count(data, len(data), f"number of {label}".removesuffix(" of "), source)
        yield length if source or length.rows else replace(length, label=label, needs_label=True)
        for item in data:
            yield from figures_in(item, source, label, beside)
    elif isinstance(data, str):
        yield from _in_text(data[:_LONGEST_TEXT], source, label, beside)
    elif isinstance(data, int | float) and not isinstance(data, bool) and math.isfinite(data):
        yield GivenFigure(Decimal(repr(data)), repr(data), label, source, _units_of(label, beside))


def _units_of(name: str, beside: Mapping[str, Any] | None) -> frozenset[str]:
    """A plain number's unit is in its field's name, or in a field beside it."""
    stated = [(beside or {}).get(field) for field in (f"{name}_unit", *_UNIT_FIELDS)]
    named = {canonical(unit) or unit.casefold() for unit in stated if isinstance(unit, str) and unit}
    return frozenset(named | (in_name(name) if name.strip("_ ()") else set()))


def _in_text(text: str, source: str, name: str, beside: Mapping[str, Any] | None) -> Iterator[GivenFigure]:
    for found in quantities_in(text):
        lead = re.split(r"[;\n]", text[max(found.start - _LONGEST_LABEL, 0) : found.start])[-1].strip(" :,=")
        is_bare = not lead and found.end == len(text)  # a decimal is stored as text
        units = frozenset([found.unit]) if found.unit else _units_of(name, beside) if is_bare else frozenset()
        written = text[found.start : found.end]
        yield GivenFigure(found.value, written, lead or name, source, units, found.noun, states_unit=bool(found.unit))
