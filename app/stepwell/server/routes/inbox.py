"""Routes for all that waits for a decision, and for noticing that anything has changed."""

from collections import Counter
from datetime import UTC, datetime
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import AwareDatetime, BaseModel, Field

from stepwell.assistant.assistant import driver_of
from stepwell.assistant.page_hooks import PageHooks
from stepwell.capability.page import Change
from stepwell.context.artifact import digest_of
from stepwell.context.privacy import A_PRIVATE_NOTE, WITHHELD
from stepwell.context.records import Approval
from stepwell.context.state import PlannedStep
from stepwell.errors import ApprovalError, ThreadError
from stepwell.server.addressing import PathId
from stepwell.server.dependencies import KnownThread, TheAssistant, TheJobs
from stepwell.storage.audit import AuditEntry
from stepwell.storage.thread_list import WAITING, ThreadInfo
from stepwell.turn.answers.approvals import exact_values
from stepwell.turn.execution.approvals import EXPIRED, objection
from stepwell.turn.execution.runtime import TurnRuntime

router = APIRouter(tags=["Approvals"])
_MOST_THREADS = 200
_WATCHED_THREADS = 50
_FAR_AHEAD = datetime(9999, 1, 1, tzinfo=UTC)


class Waiting(BaseModel):
    thread: str
    request: str
    asked_by: str
    asked_at: datetime | None
    action: Approval
    decided: int = Field(description="How many earlier decisions have this digest. None of them counts any more.")
    values: list[tuple[str, str]] = Field(description="Names and exact texts, in which nothing is invisible.")
    cannot_approve: str | None = Field(description="Why this user may not approve it.")
    cannot_reject: str | None


class Status(BaseModel):
    server: str = Field(description="Differs for each process, and so after a restart.")
    user: str = Field(description="Changes if someone else signs in, in another tab of the browser.")
    threads: str = Field(description="Changes when the start of the user's list of threads does.")
    approvals: str = Field(description="Changes when what waits does.")
    waiting: int = Field(description="The number of threads in which something waits.")
    thread: ThreadInfo | None
    running: bool = Field(description="Whether this process runs a turn on the thread.")
    all_running: list[str] = Field(description="The threads at the start of the list on which it does.")


def waiting_in(runtime: TurnRuntime) -> list[Waiting]:
    progress, user = runtime.progress, runtime.run.user
    decided = Counter(one.digest for gate in progress.gates.values() for one in gate.decisions)
    return [
        Waiting(
            thread=runtime.run.thread,
            request=A_PRIVATE_NOTE if action.note == WITHHELD else progress.request[:1000],
            asked_by=progress.asked_by.name if progress.asked_by else "",
            asked_at=progress.began,
            action=action,
            decided=decided[action.digest],
            values=exact_values(action),
            cannot_approve=_objection_to_approving(runtime, action),
            cannot_reject=objection(user, progress.asked_by, action, approving=False),
        )
        for action in runtime.waiting_as_seen()
    ]


def _objection_to_approving(runtime: TurnRuntime, action: Approval) -> str | None:
    if action.note == WITHHELD:
        return "It is for its owner to approve."
    return EXPIRED if action.has_expired else objection(runtime.run.user, runtime.progress.asked_by, action)


@router.get("/approvals")
async def list_all_waiting(assistant: TheAssistant) -> list[Waiting]:
    """What waits in the threads that the user may see, the 200 most recent at most."""
    threads, driver = await assistant.threads.with_status(WAITING, _MOST_THREADS), driver_of(assistant)
    return [one for info in reversed(threads) for one in waiting_in(await driver.looked_at(info.id))]


@router.get("/threads/{thread}/decisions")
async def list_decisions(
    thread: PathId,
    assistant: TheAssistant,
    since: Annotated[AwareDatetime | None, Query(lt=_FAR_AHEAD, description="Only those from this time on.")] = None,
) -> list[AuditEntry]:
    """The thread's part of the audit trail. An approver can read it even when the thread no longer waits."""
    return list(await assistant.threads.decisions(thread, since))


@router.get("/threads/{thread}/approvals/{digest}/changes")
async def preview_changes(thread: KnownThread, digest: str, assistant: TheAssistant) -> list[Change]:
    """Each value that the action would change, as it is now and as it would be. Empty if its capability cannot tell."""
    runtime = await driver_of(assistant).looked_at(thread)
    if (action := next((one for one in runtime.progress.waiting() if one.digest == digest), None)) is None:
        raise ApprovalError("Nothing that waits has this digest.")
    inputs = [dict([name.split(".", 1)]) for name in action.inputs if "." in name]
    step = PlannedStep(
        context_key=action.step, capability=action.capability, parameters=action.parameters, inputs=inputs
    )
    hooks = PageHooks(driver_of(assistant), runtime.turn.store, runtime.progress.attached)
    return await hooks.call(action.capability, "page_changes", step) or []


@router.get("/status")
async def get_status(
    assistant: TheAssistant, jobs: TheJobs, thread: Annotated[str, Query(description="The thread in view.")] = ""
) -> Status:
    """Cheap enough to ask every second. It sees what other processes do, too."""
    recent = await assistant.threads.list(limit=_WATCHED_THREADS)
    waiting = await assistant.threads.with_status(WAITING, _MOST_THREADS)
    was_running = jobs.current_turn(thread) is not None  # both sides of the look, so that no turn seems abandoned
    try:
        info = await assistant.threads.info(thread) if thread else None
    except ThreadError:
        info = None
    return Status(
        server=jobs.server_id,
        user=assistant.user.name,
        threads=digest_of(repr(recent).encode()),
        approvals=digest_of(repr(waiting).encode()),
        waiting=len(waiting),
        thread=info,
        running=info is not None and (was_running or jobs.current_turn(thread) is not None),
        all_running=[one.id for one in recent if jobs.current_turn(one.id)],
    )
