"""Makes a tile from a turn, and runs one. Its turn is in a database in memory, so it leaves nothing behind."""

import asyncio
import copy
from contextlib import closing, suppress
from datetime import datetime
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, cast

from pydantic import BaseModel, Field

from stepwell.assistant.assistant import Assistant, driver_of, written_request
from stepwell.assistant.page_hooks import PageHooks
from stepwell.assistant.routine_saving import open_to_change, other_data, routine_document
from stepwell.capability.calling import TileRun, tile_run
from stepwell.capability.page import Chart
from stepwell.context.context_manager import ContextManager
from stepwell.context.origin import now
from stepwell.context.plain import for_display
from stepwell.context.records import turn_record
from stepwell.context.state import PlannedStep
from stepwell.context.store import FIELD
from stepwell.errors import CapabilityError, ConfigurationError
from stepwell.server.routes.blocks import Block, StoredResults
from stepwell.storage.opening import open_database
from stepwell.turn.execution.attempts import unfit_for_a_board
from stepwell.turn.graph.driver import Driver
from stepwell.unattended.records import Tile

_MOST_DATED = 50
_RANGE = "during"


class TileView(BaseModel):
    time: datetime = Field(default_factory=now)
    during: str = Field("", description="Its range, in the words that its steps have.")
    blocks: list[Block] = []
    charts: dict[str, list[Chart]] = Field({}, description="By step.")
    problem: str = Field("", description="Why it has no answer, or only a part of one.")
    overdue: dict[str, datetime] = Field({}, description="For each channel whose data is old, its newest time.")


async def pinned(assistant: Assistant, thread: str, number: int) -> dict[str, Any]:
    """The fields of a tile that gives a turn's answer again. Raises unless its plan only looks, and works alone."""
    await assistant.threads.check_copyable(thread)
    registry, records = assistant.registry, await assistant.threads.turns(thread)
    data = await driver_of(assistant).database.run(lambda tx: other_data(tx, thread, assistant.settings))
    document = for_display(routine_document(records, [number], (), registry, data))
    if file := document.get("asks_for_data"):
        raise ConfigurationError(f"That answer is about {file}, and a board shows the project's own data.")
    for step in document["steps"]:
        if objection := unfit_for_a_board(registry.capabilities[step["capability"]]):
            raise ConfigurationError(objection)
    tile = Tile(id="trial", request=document["description"], steps=document["steps"])
    if problem := (await run_tile(assistant, tile, "")).problem:
        raise ConfigurationError(f"It cannot be run on a board. {problem}")
    return {"request": tile.request, "steps": tile.steps, "follows": len(_ranges(tile.steps)) < 2}


def _ranges(steps: list[dict[str, Any]]) -> list[str]:
    given = (step.get("parameters", {}).get(_RANGE) or [] for step in steps)
    return list(dict.fromkeys(str(one) for own in given for one in (own if isinstance(own, list) else [own])))


async def run_tile(owner: Assistant, tile: Tile, during: str) -> TileView:
    """`during` takes the place of each step's range, unless an earlier step gives that."""
    steps, real = copy.deepcopy(tile.steps), driver_of(owner)
    for step in (one for one in steps if during and one["capability"] in owner.registry.capabilities):
        if _RANGE in open_to_change({"parameters": {}} | step, owner.registry):
            step.get("bind", {}).pop(_RANGE, None)
            step.setdefault("parameters", {})[_RANGE] = during
    token = tile_run.set(run := TileRun())
    try:
        with TemporaryDirectory() as folder, closing(open_database(":memory:")) as database:
            services = copy.copy(real.services)
            services.settings = services.settings.model_copy(update={"db": str(Path(folder, "unused"))})  # for files
            services.on_turn = lambda turn, seconds: None
            view = await _view(real.elsewhere(services, database), tile, steps)
    finally:
        tile_run.reset(token)
    view.during, view.overdue = "; ".join(_ranges(steps)), await asyncio.to_thread(_overdue, run)
    return view


async def _view(driver: Driver, tile: Tile, steps: list[dict[str, Any]]) -> TileView:
    turn = await driver.ask(tile.id, written_request(tile.request, steps), None, None)
    store = (await driver.state(tile.id))[FIELD]
    errors = " ".join(dict.fromkeys(one.error for one in turn.results if one.error))
    if turn.status not in ("answered", "partial") or not (record := turn_record(store, turn.turn)):
        asked = "It asks a question, which a board cannot answer: " * (turn.status == "needs_input")
        return TileView(problem=asked + (errors or turn.answer))
    stored = StoredResults(None, record, ContextManager({FIELD: store}, driver.services.registry.context_classes))
    view = TileView(blocks=await asyncio.to_thread(stored.blocks_of, record.response), problem=errors)
    shown, hooks = {block.step for block in view.blocks}, PageHooks(driver, store)
    for step, result in ((s, r) for s in record.steps for r in record.results if r.context_key == s["context_key"]):
        if result.status == "done" and result.elements is None and result.context_key in shown:
            ran = cast(PlannedStep, step | {"parameters": step.get("parameters", {}) | result.bound})
            with suppress(CapabilityError):  # a figure may stand where there is nothing to draw
                charts = await hooks.call(step["capability"], "page_charts", ran, record.time, None)
                view.charts[result.context_key] = stored.charts(result.context_key) if charts is None else charts
    return view


def _overdue(run: TileRun) -> dict[str, datetime]:
    found = {}
    for name, since in islice(run.sources.items(), _MOST_DATED):
        with suppress(CapabilityError):  # the run has reported it
            found[name] = since()
    return {name: time for name, time in found.items() if time}
