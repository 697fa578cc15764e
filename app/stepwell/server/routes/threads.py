"""Routes for threads, and for their context and variables."""

from typing import Annotated, Any

from fastapi import APIRouter, Query

from stepwell.assistant.assistant import new_thread_id
from stepwell.context.plain import for_display
from stepwell.context.store import Store, is_reserved
from stepwell.errors import ThreadError
from stepwell.server.dependencies import (
    KnownThread,
    OperatorsAssistant,
    OwnOrNewThread,
    OwnThread,
    TheAssistant,
    TheJobs,
)
from stepwell.server.routes.bodies import Fork, NewThread, SharesBody, Title, VariableEdits
from stepwell.storage.thread_list import ThreadInfo

router = APIRouter(prefix="/threads", tags=["Threads"])
_UNNAMED, _AT_THE_END = NewThread(), Fork()


@router.get("")
async def list_threads(
    assistant: TheAssistant,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    offset: Annotated[int, Query(ge=0)] = 0,
    search: Annotated[str, Query(max_length=200, description="Words of the title or the turns.")] = "",
) -> list[ThreadInfo]:
    """Those that the user may see, the most recently used first."""
    return await assistant.threads.list(limit=limit, offset=offset, search=search)


@router.post("", status_code=201)
async def start_thread(assistant: OperatorsAssistant, jobs: TheJobs, body: NewThread = _UNNAMED) -> ThreadInfo:
    thread = body.id or new_thread_id()
    if not await jobs.change(thread, lambda: assistant.threads.start(thread)):
        raise ThreadError(f"The thread `{thread}` exists already. Choose another id.")
    return await assistant.threads.info(thread)


@router.get("/{thread}")
async def get_thread(thread: KnownThread, assistant: TheAssistant) -> ThreadInfo:
    return await assistant.threads.info(thread)


@router.patch("/{thread}")
async def rename_thread(thread: OwnThread, body: Title, assistant: TheAssistant) -> ThreadInfo:
    await assistant.threads.rename(thread, body.title)
    return await assistant.threads.info(thread)


@router.get("/{thread}/shares")
async def get_shares(thread: KnownThread, assistant: TheAssistant) -> SharesBody:
    return SharesBody(users=list(await assistant.threads.shared_with(thread)))


@router.put("/{thread}/shares")
async def share_thread(thread: OwnThread, body: SharesBody, assistant: TheAssistant) -> SharesBody:
    """Let just these users read the thread, besides its owner."""
    await assistant.threads.share(thread, body.users)
    return await get_shares(thread, assistant)


@router.delete("/{thread}", status_code=204)
async def delete_thread(thread: OwnThread, assistant: TheAssistant, jobs: TheJobs) -> None:
    await jobs.change(thread, lambda: assistant.threads.delete(thread))


@router.post("/{thread}/fork", status_code=201)
async def fork_thread(
    thread: KnownThread, assistant: OperatorsAssistant, jobs: TheJobs, body: Fork = _AT_THE_END
) -> ThreadInfo:
    """Copy the thread as it was after a finished turn."""
    new = body.id or new_thread_id()
    return await jobs.change(new, lambda: assistant.threads.fork(thread, new, body.turn))


@router.get("/{thread}/context")
async def get_context(thread: KnownThread, assistant: TheAssistant) -> Store:
    """The stored context: fields by key by type."""
    store = (await assistant.context(thread)).get_raw_data()
    return {context_type: entries for context_type, entries in store.items() if not is_reserved(context_type)}


@router.get("/{thread}/variables")
async def get_variables(thread: KnownThread, assistant: TheAssistant) -> dict[str, Any]:
    return dict(for_display((await assistant.variables(thread)).to_dict()))


@router.patch("/{thread}/variables")
async def edit_variables(
    thread: OwnOrNewThread, body: VariableEdits, assistant: TheAssistant, jobs: TheJobs
) -> dict[str, Any]:
    """Set and delete variables between turns, and start the thread if it is new. Gives all its variables."""
    await jobs.change(thread, lambda: assistant.set_variables(thread, body.set, body.unset))
    return await get_variables(thread, assistant)
