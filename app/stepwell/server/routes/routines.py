"""The project's routines. `POST /threads/{thread}/runs` runs one."""

from typing import Any

from fastapi import APIRouter
from pydantic import BaseModel, Field

from stepwell.server.dependencies import OperatorsAssistant, TheAssistant
from stepwell.server.routes.bodies import NewRoutine

router = APIRouter(prefix="/routines", tags=["Routines"])


class RoutineInfo(BaseModel):
    name: str
    description: str
    requires_approval: bool
    asks_for_data: str = Field(description="If not empty, a run needs an `upload` like the file with this name.")
    parameters: dict[str, Any] = Field(description="A JSON schema.")
    steps: list[dict[str, Any]]


@router.get("")
async def list_routines(assistant: TheAssistant) -> list[RoutineInfo]:
    """Each routine, with its parameters and its steps."""
    await assistant.routines.refresh()
    return [RoutineInfo(**routine.described()) for routine in assistant.registry.routines.values()]


@router.post("", status_code=201)
async def save_routine(body: NewRoutine, assistant: OperatorsAssistant) -> RoutineInfo:
    """Save a thread's plans as a routine, which every user of the project can then see."""
    file = await assistant.save_routine(body.thread, body.name, turns=body.turns, parameters=body.parameters)
    return RoutineInfo(**assistant.registry.routines[file.stem].described())
