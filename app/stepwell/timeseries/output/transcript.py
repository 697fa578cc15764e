"""A thread as one HTML page that needs nothing else."""

import asyncio
from typing import TYPE_CHECKING

from stepwell.context.artifact import Artifact
from stepwell.context.base import shown_summary
from stepwell.context.context_manager import ContextManager
from stepwell.context.origin import Origin, Ref, ancestry
from stepwell.context.privacy import seen_by
from stepwell.context.records import dialog_of
from stepwell.context.store import FIELD, PRIVATE
from stepwell.results.figures import Table
from stepwell.results.rendering import page, render
from stepwell.results.result import Result, typed
from stepwell.timeseries.output.charts import as_panels
from stepwell.timeseries.output.plots import as_png
from stepwell.timeseries.problems import RecordingError

if TYPE_CHECKING:
    from stepwell.capability import BaseCapability


async def thread_report(capability: "BaseCapability", made: str) -> bytes:
    """Each finished turn of a capability's thread, with the steps behind it, in whichever turn they ran."""
    store, by_turn = seen_by(capability.user, capability.context.get_raw_data()), dict[int | None, list[Ref]]()
    context, dialog = ContextManager({FIELD: store}), dialog_of(store, capability.thread)
    capability._surroundings().shows_notes([note for mark in store.get(PRIVATE, {}).values() for note in mark["notes"]])
    for ref in (Ref(kind, key) for kind in store if not kind.startswith("_") for key in store[kind]):
        origin = context.origin(*ref)
        by_turn.setdefault(origin.turn if origin else None, []).append(ref)
    sections = []
    for index, response in dialog.responses.items():
        found = ancestry(store, by_turn.get(index + 1, []))
        steps = [(ref, origin) for ref, origin in found if origin and ref.key in store.get(ref.type, {})]
        html = await _exchange(capability, context, response.text or "", sorted(steps, key=lambda step: step[1].time))
        sections.append((dialog.requests[index].text or "", html))
    if not sections:
        raise RecordingError("There is nothing to report yet. Ask some questions in this thread first.")
    return page(f"Stepwell report: {capability.thread}", made, sections)


async def _exchange(
    capability: "BaseCapability", context: ContextManager, answer: str, steps: list[tuple[Ref, Origin]]
) -> str:
    """With no step to show for it, as for a question or a refusal, the whole answer is the record."""
    parts, words, sources = [], answer.partition("\n")[0] if steps else answer, []
    for ref, origin in steps:
        found = context.get_context(*ref)
        summary, fields = shown_summary(found, ref.key), [value for _, value in found]
        files = [*fields, *(one for value in fields if isinstance(value, dict) for one in value.values())]
        pictures = [one for one in files if isinstance(one, Artifact) and one.media_type == "image/png"]
        drawn = [(one.name, await capability.load_artifact(one)) for one in pictures]
        result = typed(found) or Result.of_summary(summary)
        for chart in () if drawn else result.charts:
            if (panels := as_panels(chart, capability.settings.tz)) and (
                png := await asyncio.to_thread(as_png, panels)
            ):
                drawn.append((chart.title, png))
        parts.append(render(result, "html", drawn))
        words = words.removeprefix(str(summary.get("answer"))).removeprefix("; ")
        given = ", ".join(key for entry in origin.inputs for key in entry.values())
        sources.append({"step": origin.capability, "given": given or f"“{origin.objective or ''}”"})
    trail = Result(tables=[Table.of("Where this came from", sources)] * bool(sources))
    return "".join([render(Result(headline=words), "html"), *parts, render(trail, "html")])
