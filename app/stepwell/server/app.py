"""The routes, put together behind the guard."""

import asyncio
from importlib.metadata import version
from typing import Annotated, Literal, cast

from fastapi import Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.security import HTTPBearer
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

from stepwell.assistant.assistant import Assistant, driver_of
from stepwell.errors import StepwellError, StorageError
from stepwell.server.access.guard import HEALTH, Guard
from stepwell.server.access.identity import Identities
from stepwell.server.jobs import Jobs
from stepwell.server.protocols import ag_ui, chat
from stepwell.server.protocols.temporary_chats import TemporaryChats
from stepwell.server.refusals import ErrorReply, Refusal, refuse
from stepwell.server.routes import (
    artifacts,
    boards,
    inbox,
    metrics,
    offers,
    page,
    people,
    routines,
    steps,
    tables,
    threads,
    transcript,
    turns,
    unattended,
    uploads,
)

_HEALTH_SECONDS = 3


class Health(BaseModel):
    status: Literal["ok"] = "ok"


async def _for_nobody(request: Request) -> Assistant:
    return cast(Assistant, request.app.state.assistant)


async def health(assistant: Annotated[Assistant, Depends(_for_nobody)]) -> Health:
    """Whether the database answers. This route needs no key, so it gives no detail."""
    try:
        async with asyncio.timeout(_HEALTH_SECONDS):  # a turn waits out a restart; a load balancer cannot
            await assistant.threads.list(limit=0)
    except (StorageError, TimeoutError):
        raise Refusal(503, "storage_failed", "The database does not answer.") from None
    return Health()


def build_app(assistant: Assistant, jobs: Jobs, identities: Identities) -> ASGIApp:
    app = FastAPI(
        title="Stepwell",
        version=version("stepwell"),
        docs_url=None,  # that page would run another site's scripts in this origin
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        responses={
            "4XX": {"model": ErrorReply, "description": "The request was refused."},
            "5XX": {"model": ErrorReply, "description": "The server is busy, stopping or failing."},
        },
    )
    app.state.assistant, app.state.jobs, app.state.temporary_chats = assistant, jobs, TemporaryChats()
    app.state.metrics = counted = metrics.Metrics()
    driver_of(assistant).services.on_turn = counted.count_turn
    app.get(HEALTH, tags=["Health"])(health)
    app.include_router(page.router)
    described = (
        [Depends(HTTPBearer(auto_error=False))] if not identities.is_open else []
    )  # only for the description: the guard checks it
    for routes in (chat, ag_ui, threads, turns, transcript, steps, artifacts, inbox, routines, offers, uploads, people):
        app.include_router(routes.router, dependencies=described)
    for routes in (unattended, tables, boards, metrics):
        app.include_router(routes.router, dependencies=described)
    for kind in (StepwellError, RequestValidationError, HTTPException, Exception):
        app.add_exception_handler(kind, refuse)
    return counted.timing(Guard(app, identities, assistant.settings.max_body_bytes))
