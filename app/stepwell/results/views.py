"""A result in the words and digits that people read at a glance. The page and HTML reports lay it out."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any

from stepwell.language.times.instants import to_micros
from stepwell.language.times.points import MONTHS, WEEKDAYS
from stepwell.results.figures import DAYS, Figure, Level, Table, figure_in, worst
from stepwell.results.formatting import brief_number, decimals_for, show_duration, with_plain_dates
from stepwell.results.result import Finding, Remark, Result
from stepwell.results.text import MOST_SHOWN

_IN_THE_CALENDAR = {name.casefold(): at for names in (WEEKDAYS, MONTHS) for at, name in enumerate(names)}
_NUMBER = re.compile(r"((?:^-)?\d+(?:\.\d+)?)")
Stretch = tuple[float, float] | None
"""In milliseconds since 1970 UTC."""


@dataclass
class FigureView:
    label: str
    text: str
    unit: str
    exact: str
    level: Level
    note: str


@dataclass
class EventView:
    subject: str
    text: str
    when: str
    level: Level
    figure: FigureView | None
    stretch: Stretch


@dataclass
class RowView:
    cells: list[str]
    levels: dict[int, Level] = field(default_factory=dict)
    """By the cell's place."""
    stretch: Stretch = None


@dataclass
class TableView:
    name: str
    columns: list[str]
    numeric: list[bool]
    rows: list[RowView]
    count: int
    """Of all that can be sorted, filtered and downloaded."""
    left_out: int
    """How many more were not stored."""


@dataclass
class ResultView:
    title: str
    subject: str
    """The description of the one thing that it is about."""
    headline: str
    level: Level
    range: str
    figures: list[FigureView]
    events: list[EventView]
    drawing: str
    tables: list[TableView]
    notes: list[Remark]
    method: dict[str, str]
    about: dict[str, str]
    repeat: str


def view_of(result: Result, most_rows: int = MOST_SHOWN) -> ResultView:
    def sentence(text: str) -> str:
        """A name keeps its letter case."""
        first = text.partition(" ")[0].rstrip(":,")
        is_word = (
            first.isalpha() and first.islower() and (len(first) > 2 or first == "no") and first not in result.about
        )
        return with_plain_dates(text[0].upper() + text[1:] if is_word else text)

    notes = defaultdict[tuple[str, Level], list[str]](list)
    for note in result.notes:
        notes[note.label, note.level].append(note.text)
    is_of_one = len(result.about) == 1 and not result.events
    return ResultView(
        title=sentence(result.title),
        subject=next(iter(result.about.values())) if is_of_one else "",
        headline=sentence(result.headline or ("" if result.figures or result.title else result.answer)),
        level=worst([result.level, *(event.level for event in result.events)]),
        range="" if result.range in result.title else with_plain_dates(result.range),
        figures=[_figure_view(one, _decimals(result.figures, one)) for one in result.figures],
        events=list(map(_event_view, result.events)),
        drawing=result.drawing,
        tables=[table_view(table, most_rows) for table in result.tables],
        notes=[Remark(with_plain_dates("\n".join(texts)), *kind) for kind, texts in notes.items()],
        method={name: text for name, text in (result.method | {"time zone": result.zone}).items() if text},
        about=result.about,
        repeat=result.repeat,
    )


def _is_number(figure: Figure) -> bool:
    return figure.kind == "number" and figure.value is not None


def _decimals(figures: Sequence[Figure], own: Figure) -> int | None:
    """Figures of one unit are written alike, so that they can be compared."""
    alike = [one.value for one in figures if one.unit == own.unit and _is_number(one)]
    return decimals_for(alike) if own.unit else None  # type: ignore[arg-type]


def _figure_view(figure: Figure, decimals: int | None = None) -> FigureView:
    unit = figure.unit if _is_number(figure) and not figure.text else ""
    text, label, note = brief(figure, decimals).removesuffix(unit), *map(with_plain_dates, (figure.label, figure.note))
    return FigureView(label, text.strip() or "none", unit, str(figure), figure.level, note)


def brief(figure: Figure, decimals: int | None = None) -> str:
    if figure.kind == "number" and isinstance(figure.value, int | float) and not figure.text:
        return brief_number(figure.value, figure.unit, decimals)
    return with_plain_dates(str(figure)) if figure.kind == "time" or figure.text else str(figure)


def _event_view(event: Finding) -> EventView:
    when, stretch = " to ".join(str(one) for one in (event.start, event.end) if one), _stretch(event.start, event.end)
    if stretch and event.start:
        when += f" ({show_duration((stretch[1] - stretch[0]) / 1000, in_days=event.start.unit == DAYS)})"
    figure = _figure_view(replace(event.figure, level="")) if event.figure else None  # the event has the level
    return EventView(event.subject, with_plain_dates(event.text), with_plain_dates(when), event.level, figure, stretch)


def _stretch(start: Figure | None, end: Figure | None) -> Stretch:
    if not (start and end and start.value and end.value and start.kind == end.kind == "time"):
        return None
    return _instant(start) / 1000, _instant(end) / 1000


def _instant(figure: Figure) -> int:
    """A bare date, or a time with no zone, is taken as UTC."""
    moment = datetime.fromisoformat(str(figure.value))
    return to_micros(moment if moment.tzinfo else moment.replace(tzinfo=UTC))


def _writer(table: Table) -> Callable[[Sequence[Figure]], list[str]]:
    """A column whose numbers have one unit has the same decimals all the way down."""
    numbers = defaultdict[int, list[Figure]](list)
    for row in table.figures(table.rows[:MOST_SHOWN]):
        for at, figure in enumerate(row):
            numbers[at] += [figure] * _is_number(figure)
    decimals = {
        at: decimals_for([one.value for one in own])  # type: ignore[misc]
        for at, own in numbers.items()
        if len({one.unit for one in own}) == 1
    }
    return lambda row: [brief(figure, decimals.get(at)) for at, figure in enumerate(row)]


def table_view(table: Table, most_rows: int = MOST_SHOWN, like: Table | None = None) -> TableView:
    """Its numbers have the decimals of the table that it is `like`, so that sorting leaves them as they were."""
    names, write = [column.name for column in table.columns], _writer(like or table)
    edges = [names.index(side) for side in ("start", "end") if side in names]
    rows = [
        RowView(
            write(row),
            {at: figure.level for at, figure in enumerate(row) if figure.level},
            _stretch(row[edges[0]], row[edges[1]]) if len(edges) == 2 else None,
        )
        for row in table.figures(table.rows[:most_rows])
    ]
    numeric = [column.kind in ("number", "duration") for column in table.columns]
    count = table.count if table.rest else len(table.rows)
    return TableView(table.name, list(map(with_plain_dates, names)), numeric, rows, count, table.count - count)


def arranged(table: Table, sort: int | None = None, *, descending: bool = False, words: str = "") -> Table:
    """The rows that have all the words, as they are shown or printed, in the order of a column. Empty cells go last."""
    rows, write, wanted = table.rows, _writer(table), words.casefold().split()
    if wanted:
        texts = (" ".join([*write(row), *map(str, row)]).casefold() for row in table.figures())
        patterns = [re.compile(r"(?<![\d.])" * word[0].isdigit() + re.escape(word)) for word in wanted]
        rows = [row for row, text in zip(rows, texts, strict=True) if all(one.search(text) for one in patterns)]
    if sort is not None and sort < len(table.columns):
        keyed = [(_order(figure_in(row[sort], table.columns[sort])), row) for row in rows]
        filled = sorted((pair for pair in keyed if pair[0]), key=lambda pair: pair[0], reverse=descending)
        rows = [row for _, row in filled] + [row for key, row in keyed if not key]
    return table.model_copy(update={"rows": rows})


def _order(figure: Figure) -> list[Any]:
    """Text sorts as people would: days and months by the calendar, and the numbers in it by their size."""
    if figure.value in (None, ""):
        return []
    if figure.kind == "time" or not isinstance(figure.value, str):
        return ["", _instant(figure) if figure.kind == "time" else figure.value]
    if (text := figure.value.casefold()) in _IN_THE_CALENDAR:
        return ["", _IN_THE_CALENDAR[text]]
    return [float(part) if at % 2 else part for at, part in enumerate(_NUMBER.split(text))]
