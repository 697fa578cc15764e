"""The project's routines. `POST /threads/{thread}/runs` runs one."""

from typing import Any

from fastapi import APIRouter
from pydantic import BaseModel, Field

from stepwell.assistant.assistant import Assistant
from stepwell.assistant.routine_saving import RoutineDraft
from stepwell.server.dependencies import OperatorsAssistant, TheAssistant
from stepwell.server.routes.bodies import ChosenTurns, NewRoutine, RoutineName

router = APIRouter(prefix="/routines", tags=["Routines"])


class RoutineInfo(BaseModel):
    name: str
    description: str
    requires_approval: bool
    asks_for_data: str = Field(description="If not empty, a run needs an `upload` like the file with this name.")
    parameters: dict[str, Any] = Field(description="A JSON schema.")
    steps: list[dict[str, Any]]
    can_change: bool = Field(description="Whether this user may rename, replace and delete it.")


@router.get("")
async def list_routines(assistant: TheAssistant) -> list[RoutineInfo]:
    """Each routine, with its parameters and its steps."""
    await assistant.routines.refresh()
    return [_described(assistant, name) for name in assistant.registry.routines]


@router.post("", status_code=201)
async def save_routine(body: NewRoutine, assistant: OperatorsAssistant) -> RoutineInfo:
    """Save a thread's plans as a routine, which every user of the project can then see."""
    file = await assistant.routines.save(**dict(body))
    return _described(assistant, file.stem)


@router.post("/drafts")
async def draft_routine(body: ChosenTurns, assistant: OperatorsAssistant) -> RoutineDraft:
    """What can be chosen in saving a thread as a routine. Nothing is saved."""
    return await assistant.routines.draft(body.thread, body.turns)


@router.patch("/{routine}")
async def rename_routine(routine: str, body: RoutineName, assistant: OperatorsAssistant) -> RoutineInfo:
    await assistant.routines.rename(routine, body.name)
    return _described(assistant, body.name)


@router.delete("/{routine}", status_code=204)
async def delete_routine(routine: str, assistant: OperatorsAssistant) -> None:
    await assistant.routines.delete(routine)


def _described(assistant: Assistant, name: str) -> RoutineInfo:
    routine = assistant.registry.routines[name]
    return RoutineInfo(**routine.described(), can_change=assistant.routines.may_change(routine))
