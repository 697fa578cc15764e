"""Routes for what the project offers: its capabilities, its data, and help with a request."""

from typing import Annotated, Any

from fastapi import APIRouter, Body, Depends, Query
from pydantic import BaseModel, Field

from stepwell.assistant.assistant import driver_of
from stepwell.assistant.page_hooks import LONGEST_TYPED, PageHooks
from stepwell.capability.page import Chart, ListedChannel
from stepwell.capability.parts import TypingHelp
from stepwell.server.dependencies import OperatorsAssistant, TheAssistant, TheWindow
from stepwell.server.refusals import Refusal
from stepwell.server.routes.blocks import Block, block_of
from stepwell.server.routes.uploads import file_of

router = APIRouter(tags=["Project"])
_MOST_COMPLETIONS = 20
Words = Annotated[str, Query(max_length=1000)]


class CapabilityInfo(BaseModel):
    name: str
    description: str
    requires_approval: bool
    parameters: dict[str, Any] | None = Field(description="A JSON schema; null for one that takes only an objective.")


async def _hooks(
    assistant: OperatorsAssistant,
    thread: Annotated[str, Query(description="On this thread's data.")] = "",
    upload: Annotated[str, Query(description="On this upload.")] = "",
) -> PageHooks:
    store = await assistant.threads.store(thread) if thread else None
    return PageHooks(driver_of(assistant), store, str(await file_of(assistant, upload)) if upload else "")


TheHooks = Annotated[PageHooks, Depends(_hooks)]


@router.get("/capability")
async def get_capability(name: Words, assistant: TheAssistant) -> CapabilityInfo:
    """A capability or a routine, with the schema of its parameters."""
    await assistant.routines.refresh()
    if (found := assistant.registry.capabilities.get(name)) is None:
        raise Refusal(404, "no_such_capability", assistant.registry.unknown(name))
    schema = found.Parameters.model_json_schema() if hasattr(found, "Parameters") else None
    return CapabilityInfo(
        name=name, description=found.description, requires_approval=bool(found.requires_approval), parameters=schema
    )


@router.get("/suggestions")
async def suggest_requests(hooks: TheHooks) -> list[str]:
    """Requests that work on this data."""
    return await hooks.suggestions()


@router.get("/overview")
async def get_overview(hooks: TheHooks) -> list[list[Block]]:
    """What data there is, and how it stands."""
    return [[block_of(result)] for result in await hooks.overview()]


@router.get("/completions")
async def complete_name(start: Words, hooks: TheHooks) -> list[str]:
    """Names, such as those of channels, that begin so."""
    return await hooks.completions(start, _MOST_COMPLETIONS)


@router.post("/typing")
async def help_with_typing(
    text: Annotated[str, Body(embed=True, max_length=LONGEST_TYPED)], hooks: TheHooks
) -> TypingHelp:
    """How an unfinished request would be read, and ways to go on. A POST keeps drafts out of logs."""
    return await hooks.typing_help(text)


@router.get("/data")
async def browse_data(hooks: TheHooks, search: Words = "") -> list[list[Block]]:
    """The sections that capabilities give, such as the channels and how their files were read."""
    return [[block_of(section)] for section in await hooks.data(search.strip())]


@router.get("/channels")
async def list_channels(hooks: TheHooks, search: Words = "") -> list[ListedChannel]:
    """Those that can be drawn: the first hundred of the recordings, or of those that the words find."""
    return await hooks.channels(search.strip())


@router.get("/channel")
async def draw_channel(name: Words, window: TheWindow, hooks: TheHooks) -> Chart:
    """A channel or a formula from `start` to `end`, or else up to its latest value."""
    return await hooks.channel(name, window)
