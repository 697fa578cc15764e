"""Boards: pinned plans that are run again for whoever looks, and what each last gave."""

import secrets
from collections.abc import Awaitable, Callable, Sequence
from datetime import datetime, timedelta
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from stepwell.context.origin import now
from stepwell.errors import ConfigurationError, Unclear
from stepwell.language.times.ranges import sole_phrase
from stepwell.storage.database import Transaction
from stepwell.unattended import tables
from stepwell.unattended.records import Board, Tile
from stepwell.unattended.standing import Roster, UnknownName

MOST_TILES, MOST_RANGES = 24, 8
"""Of a board; and the ranges for which a tile's result is kept."""


class BoardChanges(BaseModel):
    """What is left out stays as it is."""

    model_config = ConfigDict(extra="forbid", defer_build=True)

    during: str = Field("", description="A range such as `the last 8 hours`. With none, each tile has its own.")
    refresh: int = Field(60, ge=10, le=86_400, description="Seconds.")
    shared_with: list[str] = Field([], max_length=1000, description="Users' names, or `*` for all.")


class TileChanges(BaseModel):
    """What is left out stays as it is."""

    model_config = ConfigDict(extra="forbid", defer_build=True)

    title: str = Field("", max_length=80)
    follows: bool = Field(True, description="Whether it takes the board's range.")
    place: int = Field(0, ge=0, le=MOST_TILES, description="Its place on the board, from 0.")


def checked_range(text: str) -> str:
    """A viewer's words reach the owner's plan, so they must be a range of time and nothing else."""
    try:
        if text := " ".join(text.split()):
            sole_phrase(text, now().date())
    except Unclear as error:
        raise ConfigurationError(str(error)) from None
    return text


class Boards(Roster[Board]):
    kind = Board

    async def pin(self, name: str, **fields: Any) -> Board:
        """Add a tile with these fields to a board, which is made if there is none."""
        tile, new = Tile(id=secrets.token_hex(6), **fields), Board(**self._identity(name) | {"data": ""})

        def work(transaction: Transaction) -> Board:
            if is_new := not self._seen(transaction, "name = ?", name):
                self._refuse_without_room(transaction, new, self._settings.max_boards)
            board = new if is_new else self._own(transaction, name)
            if len(board.tiles) >= MOST_TILES:
                raise ConfigurationError(f"`{name}` has {MOST_TILES} tiles, which is the limit. Remove one.")
            return _put(transaction, board, tiles=[*board.tiles, tile])

        return await self._change(work)

    async def change(self, name: str, changes: BoardChanges) -> Board:
        given = changes.model_copy(update={"during": checked_range(changes.during)})
        fields = given.model_dump(include=changes.model_fields_set)
        return await self._change(lambda transaction: _put(transaction, self._own(transaction, name), **fields))

    async def change_tile(self, name: str, wanted: str, changes: TileChanges | None) -> Board:
        """With None, it is removed."""

        def work(transaction: Transaction) -> Board:
            tiles = list((board := self._own(transaction, name)).tiles)
            tile = tiles.pop(place := tiles.index(tile_of(board, wanted)))
            if changes:
                given = changes.model_dump(exclude_unset=True)
                tiles.insert(given.pop("place", place), tile.model_copy(update=given))
            else:
                transaction.query(f"DELETE FROM occurrences WHERE {_OF_A_TILE}", board.id, f"{wanted} %")
            return _put(transaction, board, tiles=tiles)

        return await self._change(work)

    async def shared_result(
        self, board: Board, tile: Tile, during: str, run: Callable[[], Awaitable[str]]
    ) -> tuple[str, timedelta]:
        """What `run` gave, and how long ago. However many look, on whichever workers, it runs once in each refresh."""
        key, lock = f"{tile.id} {during}", f"\ttile {tile.id}"

        def fresh(transaction: Transaction) -> tuple[str, timedelta] | None:
            ends = (tables.stamp(now() - timedelta(seconds=age)) for age in (board.refresh, -board.refresh))
            sql = "SELECT body, began FROM occurrences WHERE id = ? AND began > ? AND began < ?"
            rows = transaction.query(sql, key, *ends)
            return (rows[0][0], now() - datetime.fromisoformat(rows[0][1])) if rows else None

        def keep(transaction: Transaction, body: str) -> None:
            own = board.id, f"{tile.id} %"
            newest = f"SELECT id FROM occurrences WHERE {_OF_A_TILE} ORDER BY began DESC LIMIT {MOST_RANGES - 1}"
            surplus = f"DELETE FROM occurrences WHERE {_OF_A_TILE} AND (id = ? OR id NOT IN ({newest}))"
            transaction.query(surplus, *own, key, *own)
            if tables.with_id(transaction, Board, board.id):
                time = tables.stamp(now())
                transaction.query(
                    "INSERT INTO occurrences VALUES (?, ?, 'tile', ?, ?, ?)", key, board.id, time, time, body
                )

        if found := await self._database.run(fresh):
            return found
        async with self._database.lock(lock):
            if found := await self._database.run(fresh):
                return found
            body = await run()
            await self._database.run(lambda transaction: keep(transaction, body), "write", lock)
            return body, timedelta()

    def _seen(self, transaction: Transaction, test: str = "1 = 1", *values: object) -> Sequence[Board]:
        every, name = tables.standing(transaction, Board, test, *values), self._user.name
        return [one for one in every if self._user.role == "admin" or {name, "*"} & {one.owner.name, *one.shared_with}]


_OF_A_TILE = "source = ? AND kind = 'tile' AND id LIKE ?"


def tile_of(board: Board, wanted: str) -> Tile:
    if (tile := next((one for one in board.tiles if one.id == wanted), None)) is None:
        raise UnknownName(f"The board `{board.name}` has no such tile.")
    return tile


def _put(transaction: Transaction, board: Board, **changes: Any) -> Board:
    tables.put_definition(transaction, board := board.model_copy(update=changes))
    return board
