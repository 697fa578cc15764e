"""A result as plain text, or as HTML that needs nothing else and in which all text stays text."""

from base64 import b64encode
from collections.abc import Iterable, Iterator, Sequence
from html import escape
from pathlib import Path
from typing import Literal

from stepwell.results.figures import Level
from stepwell.results.formatting import with_plain_dates
from stepwell.results.result import Result
from stepwell.results.text import CLOSING, LEAD, as_lines, as_table
from stepwell.results.views import EventView, FigureView, ResultView, TableView, view_of

Picture = tuple[str, bytes]
"""A description and a PNG."""
_MOST_ROWS = 200
_SIGNS = {"fine": "✓", "warning": "!", "alarm": "✕"}
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_STYLE = """
:root { --text: #1b2429; --muted: #55626a; --rule: #e2e6e9; --page: #f5f6f7; --surface: #fff; --mono: monospace;
  --good: #1a6b3c; --good-tint: #e1f2e7; --warn: #7a4d00; --warn-tint: #fdf0d5;
  --danger: #b3261e; --danger-tint: #fbe7e5 }
* { box-sizing: border-box } h1, h2, h3, p, dd { margin: 0; overflow-wrap: break-word } img { max-width: 100% }
body { font: 16px/1.5 system-ui, sans-serif; max-width: 62rem; margin: 2rem auto; padding: 0 1rem; color: var(--text) }
body > section { margin-top: 1.5rem } body > section > h2 { font-size: 1.15rem; margin-bottom: .5rem }
small { color: var(--muted) } pre { font-size: .75rem; line-height: 1.1; overflow-x: auto }
.result + .result { margin-top: 1rem } .verdict { white-space: pre-line }
.scroll { overflow-x: auto } th { padding: .35rem .7rem }
"""


def render(result: Result, form: Literal["text", "html"], pictures: Sequence[Picture] = ()) -> str:
    """The text is what the terminal prints. The HTML goes into a `page`, with the pictures in the drawing's place."""
    if form == "html":
        return _tag("div", "result", *_parts(view_of(result, _MOST_ROWS), pictures))
    summary = result.get_summary()
    lead, closing = summary.pop(LEAD, ""), summary.pop(CLOSING, "")
    lines = "\n".join([lead, *(as_lines(name, as_table(value) or value) for name, value in summary.items())])
    return f"{lines.strip()}\n\n{closing}".strip()


def page(title: str, subtitle: str, sections: Iterable[tuple[str, str]]) -> bytes:
    """Each section is a heading, which may be empty, and HTML. It has the web page's own style for results."""
    title, subtitle = with_plain_dates(title), with_plain_dates(subtitle)
    style = _STYLE + (Path(__file__).parents[1] / "server" / "web" / "results.css").read_text("utf-8")
    body = "".join(_tag("section", "", _text("h2", heading), html) for heading, html in sections)
    return (
        '<!doctype html><html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">{_text("title", title)}<style>{style}</style>'
        f"</head><body>{_text('h1', title)}<p>{_text('small', subtitle)}</p>{body}</body></html>"
    ).encode(errors="replace")


def _tag(name: str, kind: str, *html: str, level: Level = "") -> str:
    """Nothing, if there is nothing in it."""
    attributes = f' class="{kind}"' * bool(kind) + f' data-level="{level}"' * bool(level)
    return f"<{name}{attributes}>{''.join(html)}</{name}>" * any(html)


def _text(name: str, text: str, kind: str = "") -> str:
    return _tag(name, kind, escape(text))


def _sign(level: Level) -> str:
    return f'<span class="sign" role="img" aria-label="{level}">{_SIGNS[level]}</span>' if level else ""


def _named(text: str, view: ResultView) -> str:
    return escape(view.about[text]) + " " + _text("small", text) if text in view.about else escape(text)


def _parts(view: ResultView, pictures: Sequence[Picture]) -> Iterator[str]:
    yield _tag("p", "heading", _text("strong", view.title), _text("span", view.subject), _text("span", view.range))
    if view.headline:
        yield _tag("p", "verdict", _sign(view.level), _text("span", view.headline), level=view.level)
    yield _tag("div", "figures", *map(_figure, view.figures))
    yield _tag("ul", "events", *(_event(event, view) for event in view.events))
    yield from (
        _tag("p", "remark", _sign(n.level), _text("span", n.text), level=n.level) for n in view.notes if n.level
    )
    for description, png in pictures:
        yield f'<img alt="{escape(description)}" src="data:image/png;base64,{b64encode(png).decode()}">'
    yield _text("pre", "" if pictures else view.drawing)
    yield from (_table(table, view) for table in view.tables)
    yield _definitions((note.label, note.text) for note in view.notes if not note.level)
    if how := _definitions(view.method.items()) + _text("code", view.repeat):
        yield _tag("details", "method", _text("summary", "How this was found"), how)


def _event(event: EventView, view: ResultView) -> str:
    words = _tag("strong", "", _named(event.subject, view)), _text("span", event.text), _text("time", event.when)
    figure = _figure(event.figure) if event.figure else ""
    return _tag("li", "", _sign(event.level), _tag("p", "", *words), figure, level=event.level)


def _figure(figure: FigureView) -> str:
    value = _tag("p", "value", _text("span", figure.text), " ", _text("small", figure.unit))
    note = _tag("p", "note", _sign(figure.level), _text("span", figure.note))
    return _tag("div", "stat", _text("p", figure.label, "label"), value, note, level=figure.level)


def _definitions(pairs: Iterable[tuple[str, str]]) -> str:
    return _tag("dl", "", *(_text("dt", name) + _text("dd", text) for name, text in pairs))


def _table(table: TableView, view: ResultView) -> str:
    kinds = [' class="number"' * is_number for is_number in table.numeric]
    head = "".join(
        f'<th scope="col"{kind}>{escape(name)}</th>' for name, kind in zip(table.columns, kinds, strict=True)
    )
    rows = (
        "".join(
            f'<td{kinds[at]} data-label="{escape(table.columns[at])}" data-level="{row.levels.get(at, "")}">'
            f"{_sign(row.levels.get(at, ''))}{_named(cell, view)}</td>"
            for at, cell in enumerate(row.cells)
        )
        for row in table.rows
    )
    count = table.count + table.left_out
    more = f"These are the first {len(table.rows)} of {count:,}." * (count > len(table.rows))
    grid = f"<table><thead><tr>{head}</tr></thead><tbody>{''.join(_tag('tr', '', row) for row in rows)}</tbody></table>"
    kind = "table" + " many" * (len(table.columns) > 3)
    return _tag("div", kind, _text("h3", table.name, "caption"), _tag("div", "scroll", grid), _text("small", more))
