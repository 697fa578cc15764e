"""What routes ask FastAPI for. Each is async, since a plain function would cost a trip to a thread."""

from typing import Annotated, cast

from fastapi import Depends, Query, Request

from stepwell.assistant.assistant import Assistant
from stepwell.server.addressing import PathId
from stepwell.server.jobs import Jobs


async def _assistant(request: Request) -> Assistant:
    """It has only the rights of whoever sent the request, and checks them itself on every thread."""
    return cast(Assistant, request.app.state.assistant).as_user(request.state.user)


async def _jobs(request: Request) -> Jobs:
    return cast(Jobs, request.app.state.jobs)


TheAssistant = Annotated[Assistant, Depends(_assistant)]
TheJobs = Annotated[Jobs, Depends(_jobs)]


async def _known(thread: PathId, assistant: TheAssistant) -> str:
    return (await assistant.threads.info(thread)).id


async def _to_decide(thread: PathId, assistant: TheAssistant) -> str:
    """An approver who is too late no longer sees the thread, and is still to be told what became of the action."""
    return thread if assistant.user.has_role("approver") else await _known(thread, assistant)


async def _own_or_new(thread: PathId, assistant: TheAssistant) -> str:
    await assistant.threads.check_changeable(thread)
    return thread


async def _own(thread: PathId, assistant: TheAssistant) -> str:
    return await _own_or_new(await _known(thread, assistant), assistant)


async def _of_an_operator(assistant: TheAssistant) -> Assistant:
    assistant.user.demand_role("operator", "This")
    return assistant


Instant = Annotated[float | None, Query(ge=-1e14, le=1e14, description="Milliseconds since 1970 UTC.")]


async def _window(start: Instant = None, end: Instant = None) -> tuple[float, float] | None:
    return None if start is None or end is None else (min(start, end), max(start, end))


TheWindow = Annotated[tuple[float, float] | None, Depends(_window)]
# These refuse before a request takes a place in a thread's queue.
KnownThread = Annotated[str, Depends(_known)]
ThreadToDecide = Annotated[str, Depends(_to_decide)]
OwnThread = Annotated[str, Depends(_own)]
OwnOrNewThread = Annotated[str, Depends(_own_or_new)]
OperatorsAssistant = Annotated[Assistant, Depends(_of_an_operator)]
