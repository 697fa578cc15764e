"""Routes that run, follow and decide turns."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response

from stepwell.assistant.assistant import driver_of
from stepwell.assistant.deciding import Listener
from stepwell.context.events import Turn
from stepwell.context.records import Approval, TurnRecord
from stepwell.server.addressing import PathId
from stepwell.server.dependencies import KnownThread, OwnOrNewThread, OwnThread, TheAssistant, TheJobs, ThreadToDecide
from stepwell.server.jobs import Jobs
from stepwell.server.refusals import Refusal
from stepwell.server.routes.bodies import DecisionBody, NewRun, NewTurn, Running
from stepwell.server.routes.uploads import with_upload
from stepwell.server.streams import event_stream, may_stream, turn_frames

router = APIRouter(prefix="/threads/{thread}", tags=["Turns"])
GIVES_A_TURN: dict[str, Any] = {"response_model": Turn, "responses": may_stream("The turn, or its events.")}
_WHOLE, _ALL_THAT_WAITS = Running(), DecisionBody()


@router.get("/turns")
async def list_turns(
    thread: KnownThread,
    assistant: TheAssistant,
    after: Annotated[int, Query(ge=0, description="Only the turns after this one.")] = 0,
) -> list[TurnRecord]:
    """The record of each finished turn, oldest first."""
    return [record for record in await assistant.threads.turns(thread) if record.number > after]


@router.post("/turns", **GIVES_A_TURN)
async def run_turn(thread: OwnOrNewThread, body: NewTurn, assistant: TheAssistant, jobs: TheJobs) -> Turn | Response:
    """Run a turn, and start the thread if it is new. A turn that failed is a 200 whose `status` says so."""
    assistant = await with_upload(assistant, body.upload)
    return await run_job(
        jobs, thread, body, lambda emit: assistant.ask(body.text, thread, body.plan, review=body.review, on_event=emit)
    )


@router.post("/runs", **GIVES_A_TURN)
async def run_by_name(thread: OwnOrNewThread, body: NewRun, assistant: TheAssistant, jobs: TheJobs) -> Turn | Response:
    """Run a capability or a routine as a turn, with no planner and no model."""
    assistant = await with_upload(assistant, body.upload)
    return await run_job(
        jobs,
        thread,
        body,
        lambda emit: assistant.run(
            body.name, body.parameters, thread, objective=body.objective, review=body.review, on_event=emit
        ),
    )


@router.get(
    "/events",
    response_class=Response,
    responses={**may_stream("The turn's events."), 204: {"description": "No turn is running here."}},
)
async def follow_turn(thread: PathId, assistant: TheAssistant, jobs: TheJobs, request: Request) -> Response:
    """Follow the turn that this process is running, from its start. One that is not streamed gives only its end."""
    if assistant.user.role != "admin":
        request.state.still_allowed = partial(assistant.threads.info, thread)
        await request.state.still_allowed()
    if (job := jobs.current_turn(thread)) is None:
        return Response(status_code=204)
    driver = driver_of(assistant)
    onlooker = None if await driver.is_run_for_user(thread) else driver.as_seen
    return event_stream(turn_frames(job, onlooker))


@router.post("/resume", **GIVES_A_TURN)
async def resume_turn(
    thread: OwnThread, assistant: TheAssistant, jobs: TheJobs, body: Running = _WHOLE
) -> Turn | Response:
    """Finish an interrupted turn. A turn that waits for approval goes on waiting."""
    return await run_job(jobs, thread, body, lambda emit: _unfinished(assistant.resume(thread, on_event=emit)))


@router.post("/stop")
async def stop_turn(thread: OwnThread, assistant: TheAssistant, jobs: TheJobs) -> Turn:
    """Stop the turn that this process is running. It ends as cancelled, and keeps its finished steps."""
    if (job := jobs.current_turn(thread)) is None or not await assistant.stop(thread):
        raise Refusal(409, "nothing_running", "This process is running no turn on the thread.")
    turn: Turn = await job.result()
    return turn


@router.post("/cancel")
async def cancel_turn(thread: OwnThread, assistant: TheAssistant, jobs: TheJobs) -> Turn:
    """Close a turn that was interrupted or waits for approval, and keep its finished steps."""
    return await jobs.change(thread, lambda: _unfinished(assistant.cancel(thread)))


@router.get("/approvals")
async def list_approvals(thread: KnownThread, assistant: TheAssistant) -> list[Approval]:
    """What waits for a decision, with the exact values that it would run on."""
    return await assistant.pending(thread)


@router.post("/approve", **GIVES_A_TURN)
async def approve(
    thread: ThreadToDecide, assistant: TheAssistant, jobs: TheJobs, body: DecisionBody = _ALL_THAT_WAITS
) -> Turn | Response:
    """Approve what waits, and go on with the turn."""
    return await run_job(
        jobs,
        thread,
        body,
        lambda emit: assistant.approve(thread, body.step, expect=body.expect, reason=body.reason, on_event=emit),
    )


@router.post("/reject", **GIVES_A_TURN)
async def reject(
    thread: ThreadToDecide, assistant: TheAssistant, jobs: TheJobs, body: DecisionBody = _ALL_THAT_WAITS
) -> Turn | Response:
    """Reject what waits, and go on with the rest of the turn."""
    return await run_job(
        jobs,
        thread,
        body,
        lambda emit: assistant.reject(thread, body.step, expect=body.expect, reason=body.reason, on_event=emit),
    )


async def run_job(
    jobs: Jobs, thread: str, body: Running, work: Callable[[Listener | None], Awaitable[Turn]]
) -> Turn | Response:
    if not body.stream:
        return await jobs.start(thread, lambda _: work(None)).result()
    job = jobs.start(thread, work)
    await job.begun()
    return event_stream(turn_frames(job))


async def _unfinished(outcome: Awaitable[Turn | None]) -> Turn:
    if (turn := await outcome) is None:
        raise Refusal(409, "nothing_unfinished", "The thread has no unfinished turn.")
    return turn
