"""A thread as one HTML page that needs nothing else."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from html import escape
from typing import TYPE_CHECKING

from stepwell.context.artifact import Artifact
from stepwell.context.base import shown_summary
from stepwell.context.origin import Ref, ancestry
from stepwell.timeseries.problems import RecordingError

if TYPE_CHECKING:
    from stepwell.base import BaseCapability

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; max-width: 60rem; margin: 2rem auto; padding: 0 1rem; color: #1c2330 }
section { border-top: 1px solid #d5dae1; margin-top: 2rem }
h2 { font-size: 1.15rem } h3 { font-size: .9rem; color: #55606f; margin-bottom: .3rem }
.answer { font-size: 1.1rem; background: #eef4fb; padding: .6rem .9rem; border-radius: 6px }
h1, h2, p, td { overflow-wrap: anywhere } img { max-width: 100% }
table { border-collapse: collapse; width: 100%; font-size: .85rem; table-layout: fixed }
th, td { text-align: left; vertical-align: top; padding: .35rem .6rem; border-bottom: 1px solid #e6e9ee }
th:nth-child(-n+2) { width: 19% } small { color: #55606f }
pre { margin: .2rem 0; font-size: .75rem; white-space: pre-wrap }
"""


@dataclass(frozen=True)
class Source:
    """One step: what it was asked, what it read, and what it found."""

    key: str
    capability: str
    objective: str
    inputs: Sequence[str]
    summary: Mapping[str, object]


@dataclass
class Exchange:
    request: str
    answer: str
    sources: list[Source] = field(default_factory=list)
    pictures: list[tuple[str, bytes]] = field(default_factory=list)  # a description and a PNG


async def exchanges_of(capability: "BaseCapability") -> list[Exchange]:
    """Each finished turn of a capability's thread, with the steps behind it, in whichever turn they ran."""
    context, dialog = capability.context, capability.dialog
    store, made = context.get_raw_data(), dict[int | None, list[Ref]]()
    for kind in (kind for kind in store if not kind.startswith("_")):
        for key in store[kind]:
            origin = context.origin(kind, key)
            made.setdefault(origin.turn if origin else None, []).append(Ref(kind, key))
    exchanges = []
    for index, response in dialog.responses.items():
        exchange = Exchange(dialog.requests[index].text or "", response.text or "")
        own = made.get(index + 1, [])
        steps = [(ref, origin) for ref, origin in ancestry(store, own) if origin and ref.key in store.get(ref.type, {})]
        for ref, origin in sorted(steps, key=lambda step: step[1].time):
            found = context.get_context(*ref)
            summary = shown_summary(found, ref.key)
            for picture in (
                value for _, value in found if isinstance(value, Artifact) and value.media_type == "image/png"
            ):
                exchange.pictures.append((str(summary.get("answer", "")), await capability.load_artifact(picture)))
                summary.pop("plot", None)
            inputs = [key for entry in origin.inputs for key in entry.values()]
            exchange.sources.append(Source(ref.key, origin.capability or "", origin.objective or "", inputs, summary))
        exchanges.append(exchange)
    if not exchanges:
        raise RecordingError("There is nothing to report yet. Ask some questions in this thread first.")
    return exchanges


def render_report(thread: str, exchanges: Sequence[Exchange], made: str) -> bytes:
    title = escape(f"Stepwell report: {thread}")
    return (
        '<!doctype html><html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        '<meta http-equiv="Content-Security-Policy" content="default-src \'none\'; img-src data:; style-src '
        "'unsafe-inline'\">"
        f"<title>{title}</title><style>{_STYLE}</style></head>"
        f"<body><h1>{title}</h1><p><small>{escape(made)}</small></p>"
        f"{''.join(map(_section, exchanges))}</body></html>"
    ).encode(errors="replace")


def _section(exchange: Exchange) -> str:
    pictures = "".join(
        f'<img alt="{escape(text)}" src="data:image/png;base64,{b64encode(png).decode()}">'
        for text, png in exchange.pictures
    )
    rows = "".join(map(_row, exchange.sources))
    sources = f"<h3>Where this came from</h3><table><tr><th>Step</th><th>Given</th><th>Found</th></tr>{rows}</table>"
    # With no step to show for it, as for a question or a refusal, the whole answer is the record.
    answer = exchange.answer.partition("\n")[0] if rows else exchange.answer
    return (
        f'<section><h2>{escape(exchange.request)}</h2><p class="answer">{escape(answer).replace(chr(10), "<br>")}</p>'
        f"{pictures}{sources if rows else ''}</section>"
    )


def _row(source: Source) -> str:
    found = "".join(
        f"<div>{escape(name)}:<pre>{escape(text)}</pre></div>"
        if "\n" in text
        else f"<div>{escape(name)}: {escape(text)}</div>"
        for name, text in ((name, str(value)) for name, value in source.summary.items())
    )
    given = "<br>".join(map(escape, source.inputs)) or f"“{escape(source.objective)}”"
    step = f"{escape(source.capability)}<br><small>{escape(source.key)}</small>"
    return f"<tr><td>{step}</td><td>{given}</td><td>{found}</td></tr>"
