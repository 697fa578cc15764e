"""Routes that sort, filter and download a table, over all its rows."""

import asyncio
import re
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Query, Response
from fastapi.responses import FileResponse
from pydantic import BaseModel, Field
from starlette.background import BackgroundTask

from stepwell.context.context_manager import ContextManager
from stepwell.context.origin import Ref
from stepwell.context.rows import is_stored
from stepwell.context.store import FIELD
from stepwell.results.downloads import MEDIA_TYPES, sheet_of, write_csv, write_workbook
from stepwell.results.figures import Table
from stepwell.results.result import with_all_rows
from stepwell.results.text import MOST_SHOWN
from stepwell.results.views import TableView, arranged, table_view
from stepwell.server.dependencies import KnownThread, TheAssistant
from stepwell.server.refusals import Refusal
from stepwell.server.routes.artifacts import attachment
from stepwell.server.routes.blocks import StoredResults
from stepwell.server.routes.steps import Number, turn_as_it_was

router = APIRouter(tags=["Tables"])
_GIVES_ROWS: dict[str, Any] = {"response_model": TableView, "responses": {200: {"content": {"*/*": {}}}}}


class Arrangement(BaseModel):
    sort: int | None = Field(None, ge=0, description="The column to sort by, from 0.")
    descending: bool = False
    filter: str = Field("", max_length=200, description="Words that each row must have.")
    limit: int = Field(MOST_SHOWN, ge=0, le=10_000, description="A download has all rows.")
    format: Literal["json", "csv", "xlsx"] = "json"
    name: str = Field("table", max_length=1000, description="Words for a download's name.")


@router.get("/threads/{thread}/turns/{number}/table", **_GIVES_ROWS)
async def get_table(
    thread: KnownThread,
    number: Number,
    assistant: TheAssistant,
    wanted: Annotated[Arrangement, Depends()],
    context: Annotated[str, Query(description="As TYPE.key.")],
    index: Annotated[int, Query(ge=0)] = 0,
) -> TableView | Response:
    """A table of a result, as it was in that turn."""
    (record, store), ref = await turn_as_it_was(assistant, thread, number), Ref(*context.partition(".")[::2])
    manager, tables = ContextManager({FIELD: store}, assistant.registry.context_classes), []
    if record and is_stored(store, ref):
        tables = (await asyncio.to_thread(StoredResults(thread, record, manager).result, ref)).tables
    if index >= len(tables):
        raise Refusal(404, "no_such_table", f"Turn {number} of the thread has no such table.")
    if (table := tables[index]).rest:
        rest = b"".join([part async for part in assistant.artifact_parts(thread, table.rest.digest)])
        table = await asyncio.to_thread(with_all_rows, table, rest)
    return await asyncio.to_thread(_reply, table, wanted)


@router.post("/table", **_GIVES_ROWS)
async def arrange_table(table: Table, wanted: Annotated[Arrangement, Depends()]) -> TableView | Response:
    """The same for a table that is not stored. It changes nothing."""
    try:
        return await asyncio.to_thread(_reply, table.model_copy(update={"rest": None}), wanted)
    except (ValueError, TypeError, KeyError, OverflowError) as error:
        raise Refusal(400, "invalid_request", f"A cell does not fit its column's kind or zone: {error}") from None


def _reply(table: Table, wanted: Arrangement) -> TableView | Response:
    rows = arranged(table, wanted.sort, descending=wanted.descending, words=wanted.filter)
    if wanted.format == "json":
        return table_view(rows, wanted.limit, like=table)
    folder, stem = TemporaryDirectory(), re.sub(r"\W+", "-", wanted.name)[:100].strip("-") or "table"
    file = Path(folder.name, f"table.{wanted.format}")
    if wanted.format == "csv":
        write_csv(sheet_of(rows), file, "utf-8-sig")  # without the mark, Excel garbles °C
    else:
        write_workbook({"Data": sheet_of(rows)}, file)
    headers, kind = {"Content-Disposition": attachment(stem + file.suffix)}, MEDIA_TYPES[file.suffix]
    return FileResponse(file, headers=headers, media_type=kind, background=BackgroundTask(folder.cleanup))
