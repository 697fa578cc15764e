"""Routes for boards and their tiles."""

from collections.abc import Sequence
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Response
from pydantic import BaseModel, ConfigDict, Field

from stepwell.assistant.assistant import driver_of
from stepwell.errors import AccessError
from stepwell.server.dependencies import OperatorsAssistant, TheAssistant
from stepwell.server.routes.tiles import TileView, pinned, run_tile
from stepwell.server.routes.unattended import Name
from stepwell.unattended.boards import BoardChanges, Boards, TileChanges, checked_range, tile_of
from stepwell.unattended.records import Alert, Board

router = APIRouter(prefix="/boards", tags=["Boards"])
_JSON = "application/json"


class NewTile(BaseModel):
    model_config = ConfigDict(extra="forbid")

    board: str = Field(description="It is made if there is none of this name.")
    thread: str
    turn: int
    title: str = Field("", max_length=80)


class BoardView(BaseModel):
    board: Board
    alerts: list[Alert] = Field(description="Those that are firing, have no data, fail or have stopped.")
    warning: str = Field(description="Empty unless there are alerts, and no server is checking them.")


async def _boards(assistant: TheAssistant) -> Boards:
    return Boards(driver_of(assistant))


TheBoards = Annotated[Boards, Depends(_boards)]


@router.get("")
async def list_boards(boards: TheBoards) -> Sequence[Board]:
    """The user's own, and those shared with them; for an admin, all."""
    return await boards.list()


@router.post("", status_code=201)
async def pin_answer(body: NewTile, assistant: OperatorsAssistant, boards: TheBoards) -> Board:
    """Make a turn's plan a tile. It is refused unless every step only looks."""
    return await boards.pin(body.board, title=body.title, **await pinned(assistant, body.thread, body.turn))


@router.get("/{name}")
async def get_board(name: Name, assistant: TheAssistant, boards: TheBoards) -> BoardView:
    board, alerts = await boards.get(name), await assistant.alerts.list()
    warning = (await boards.upkeep()).warning if alerts else ""
    return BoardView(
        board=board, alerts=[one for one in alerts if one.is_bad or one.state == "stopped"], warning=warning
    )


@router.patch("/{name}")
async def change_board(name: Name, body: BoardChanges, assistant: OperatorsAssistant, boards: TheBoards) -> Board:
    if body.shared_with:
        body.shared_with = sorted(await assistant.users.readers_named(body.shared_with))
    return await boards.change(name, body)


@router.delete("/{name}", status_code=204)
async def remove_board(name: Name, boards: TheBoards) -> None:
    await boards.remove(name)


@router.get("/{name}/tiles/{tile}", response_model=TileView)
async def get_tile(
    name: Name,
    tile: str,
    assistant: TheAssistant,
    boards: TheBoards,
    during: Annotated[str | None, Query(description="In the place of the board's range.")] = None,
) -> Response:
    """It runs as the board's owner, unless it has done so within the board's `refresh`. `Age` says how long ago."""
    board = await boards.get(name)
    own, during = tile_of(board, tile), board.during if during is None else checked_range(during)
    try:
        owner = await assistant.as_owner(board)
    except AccessError as error:
        return Response(TileView(problem=f"The board has stopped. {error}").model_dump_json(), media_type=_JSON)

    async def run() -> str:
        return (await run_tile(owner, own, during * own.follows)).model_dump_json()

    body, age = await boards.shared_result(board, own, during * own.follows, run)
    return Response(body, headers={"Age": str(max(int(age.total_seconds()), 0))}, media_type=_JSON)


@router.patch("/{name}/tiles/{tile}")
async def change_tile(name: Name, tile: str, body: TileChanges, boards: TheBoards) -> Board:
    return await boards.change_tile(name, tile, body)


@router.delete("/{name}/tiles/{tile}")
async def remove_tile(name: Name, tile: str, boards: TheBoards) -> Board:
    return await boards.change_tile(name, tile, None)
