"""Routes for one step of a turn: its details, its charts, and running it again."""

from collections.abc import Mapping
from itertools import islice
from typing import Annotated, Any, cast

from fastapi import APIRouter, Path, Response
from pydantic import BaseModel, Field

from stepwell.assistant.assistant import Assistant, driver_of
from stepwell.assistant.page_hooks import PageHooks
from stepwell.capability.page import Chart
from stepwell.context.context_manager import ContextManager
from stepwell.context.events import Turn
from stepwell.context.expressions.references import plan_expression
from stepwell.context.origin import Ref, refs_in
from stepwell.context.plain import for_display, from_plain, to_plain
from stepwell.context.privacy import seen_by, withheld_from, withheld_record
from stepwell.context.provenance import trace
from stepwell.context.records import TurnRecord, turn_record
from stepwell.context.rows import is_stored
from stepwell.context.state import PlannedStep
from stepwell.context.store import FIELD, Store
from stepwell.errors import ConfigurationError, PlanError
from stepwell.planning.compiler.parameters import check_parameters, command_line
from stepwell.server.dependencies import KnownThread, OwnThread, TheAssistant, TheJobs, TheWindow
from stepwell.server.refusals import Refusal
from stepwell.server.routes.blocks import Block, StoredResults
from stepwell.server.routes.bodies import Rerun
from stepwell.server.routes.rerunning import plan_again, step_with_the_values
from stepwell.server.routes.turns import GIVES_A_TURN, run_job
from stepwell.storage.database import Transaction
from stepwell.turn.graph.recording import record_so_far

router = APIRouter(prefix="/threads/{thread}", tags=["Steps"])
Number = Annotated[int, Path(ge=1, lt=2**31)]


class Editable(BaseModel):
    """What `rerun` would change and run."""

    capability: str
    parameters: dict[str, Any]
    objective: str | None
    bound: list[str] = Field(description="The parameters that come from other steps, and that cannot be set.")
    runs: list[str] = Field(description="The capabilities of all the steps that would run.")


class StepDetails(BaseModel):
    editable: Editable
    parameters: dict[str, Any] = Field(description="With the values that `bind` gave.")
    inputs: dict[str, list[Block]]
    outputs: dict[str, list[Block]]
    origins: list[dict[str, Any]] = Field(description="As `stepwell context --why` lists them.")


@router.get("/turns/{number}/step")
async def get_step(thread: KnownThread, number: Number, key: str, assistant: TheAssistant) -> StepDetails:
    """A step's parameters, inputs and results as they were in its turn, and what they came from."""
    record, store, step = await _step(assistant, thread, number, key)
    stored = StoredResults(thread, record, ContextManager({FIELD: store}, assistant.registry.context_classes))
    made = [ref for ref in refs_in(record.made) if ref.key == key]

    def shown(refs: list[Ref]) -> dict[str, list[Block]]:
        return {str(ref): [stored.block(ref)] for ref in refs if is_stored(store, ref)}

    own = step_with_the_values(record.steps, _planned(record, key), assistant.registry)
    fixed = _fixed_values(record, own)
    editable = Editable(
        capability=own["capability"],
        parameters=for_display(from_plain(own.get("parameters", {}) | fixed)),
        objective=own.get("task_objective"),
        bound=[name for name in own.get("bind", ()) if name not in fixed],
        runs=[one["capability"] for one in plan_again(record.steps, own, assistant.registry)],
    )
    return StepDetails(
        editable=editable,
        parameters=for_display(from_plain(step["parameters"])),
        inputs=shown(refs_in(step.get("inputs"))),
        outputs=shown(made),
        origins=[for_display(entry) for ref in made for entry in islice(trace(store, ref), 100)],
    )


@router.get("/turns/{number}/charts")
async def get_charts(
    thread: KnownThread, number: Number, key: str, assistant: TheAssistant, window: TheWindow
) -> list[Chart]:
    """A step's charts, from the data as it is now. With `start` and `end`, that stretch, in or out of its range."""
    record, store, step = await _step(assistant, thread, number, key)
    hooks = PageHooks(driver_of(assistant), store)
    charts: list[Chart] | None = await hooks.call(step["capability"], "page_charts", step, record.time, window)
    stored = StoredResults(thread, record, ContextManager({FIELD: store}, assistant.registry.context_classes))
    return stored.charts(key) if charts is None else charts


@router.post("/turns/{number}/rerun", **GIVES_A_TURN)
async def rerun_step(
    thread: OwnThread, number: Number, body: Rerun, assistant: TheAssistant, jobs: TheJobs
) -> Turn | Response:
    """A new turn of a step with other parameters, and of the steps that follow from it. Approvals are asked anew."""
    record, _, _ = await _step(assistant, thread, number, body.key)
    own = step_with_the_values(record.steps, _planned(record, body.key), assistant.registry)
    if (capability := assistant.registry.capabilities.get(own["capability"])) is None:
        raise ConfigurationError(assistant.registry.unknown(own["capability"]))
    overridden = _fixed_values(record, own).keys() & body.parameters.keys()
    bind = {name: text for name, text in own.get("bind", {}).items() if name not in overridden}
    try:
        check_parameters(capability, given := to_plain(body.parameters), bind)
    except PlanError as error:
        raise ConfigurationError(str(error)) from None
    changed = {**own, "parameters": given, "bind": bind, "task_objective": body.objective or own.get("task_objective")}
    steps = plan_again(record.steps, changed, assistant.registry)
    text = body.text or body.objective or command_line(_planned(record, body.key)["capability"], given)
    return await run_job(
        jobs, thread, body, lambda emit: assistant.ask(text, thread, {"steps": steps}, replaces=number, on_event=emit)
    )


def _fixed_values(record: TurnRecord, step: Mapping[str, Any]) -> dict[str, Any]:
    """What `bind` gave without reading anything, as it does for a routine's parameters."""
    bound = next((one.bound for one in record.results if one.context_key == step["context_key"]), {})
    return {name: value for name, value in bound.items() if not plan_expression(step["bind"][name]).variable_names}


def _planned(record: TurnRecord, key: str) -> dict[str, Any]:
    return next(step for step in record.steps if step["context_key"] == key)


async def turn_as_it_was(assistant: Assistant, thread: str, number: int) -> tuple[TurnRecord | None, Store]:
    """Its record, and the store at its end, as far as the user may see them."""
    driver = driver_of(assistant)

    def read(transaction: Transaction) -> Store | None:
        ends = transaction.query("SELECT seq FROM context_log WHERE thread = ? AND turn = ?", thread, number)
        return driver.saver.log.read(transaction, thread, ends[0][0]).store if ends else None

    if store := await driver.database.run(read, "read", thread):
        record = turn_record(store, number)
    else:
        runtime = await driver.looked_at(thread)
        record = record_so_far(runtime) if runtime.progress.number == number else None
        store = runtime.turn.store
    record = record and withheld_record(record, withheld_from(assistant.user, store))
    return record, seen_by(assistant.user, store)


async def _step(assistant: Assistant, thread: str, number: int, key: str) -> tuple[TurnRecord, Store, PlannedStep]:
    record, store = await turn_as_it_was(assistant, thread, number)
    if record and any(step["context_key"] == key for step in record.steps):
        step, bound = _planned(record, key), next((one.bound for one in record.results if one.context_key == key), {})
        return record, store, cast(PlannedStep, step | {"parameters": step.get("parameters", {}) | bound})
    raise Refusal(404, "no_such_step", f"The thread has no turn {number} with a step `{key[:200]}`.")
