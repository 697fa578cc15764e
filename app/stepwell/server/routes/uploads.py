"""Files that users upload to ask about. They are in the database, in a folder for each user."""

import asyncio
import re
import secrets
import tempfile
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Query, Request
from pydantic import BaseModel
from starlette.requests import ClientDisconnect

from stepwell.assistant.assistant import Assistant, driver_of, files_of
from stepwell.assistant.page_hooks import PageHooks
from stepwell.capability.page import FileQuestion
from stepwell.context.artifact import digest_of
from stepwell.context.origin import now
from stepwell.errors import ConfigurationError, StorageError
from stepwell.server.access.guard import UPLOADS, chunks_of
from stepwell.server.dependencies import OperatorsAssistant
from stepwell.server.refusals import Refusal
from stepwell.server.routes.bodies import Replies
from stepwell.storage import shared_files
from stepwell.storage.shared_files import SharedFile

router = APIRouter(prefix=UPLOADS, tags=["Uploads"])
_BYTES = "application/octet-stream"
_FILES_OF_FULL_SIZE = 10
_MOST_FILES = 200
_POLL_SECONDS = 0.5
_LONGEST_NAME = 200  # bytes


class Upload(BaseModel):
    id: str
    name: str
    size: int
    time: datetime


async def with_upload(assistant: Assistant, upload: str | None) -> Assistant:
    return assistant if upload is None else assistant.attaching(await file_of(assistant, upload))


async def file_of(assistant: Assistant, upload: str) -> Path:
    """The same on every machine. `Settings.upload_here` gives the place of a machine's copy."""
    file = await _found(assistant, upload)
    return Path(file.folder, file.id, file.name)


@router.get("")
async def list_uploads(assistant: OperatorsAssistant) -> list[Upload]:
    """The user's own, the newest first."""
    return [_described(file) for file in await files_of(assistant).in_folder(_folder(assistant))]


@router.post("", status_code=201, openapi_extra={"requestBody": {"content": {_BYTES: {}}}})
async def upload_file(
    name: Annotated[str, Query(min_length=1)], assistant: OperatorsAssistant, request: Request
) -> Upload:
    """The body is the file. Give its `id` as a turn's `upload`."""
    if request.headers.get("content-type") != _BYTES:
        raise Refusal(415, "not_bytes", f"Send the file as the body, with `Content-Type: {_BYTES}`.")
    name, limit = _checked(name), assistant.settings.max_upload_bytes

    def check_room(others: list[SharedFile]) -> None:
        most_bytes = _FILES_OF_FULL_SIZE * limit
        if sum(one.size for one in (file, *others)) > most_bytes or len(others) >= _MOST_FILES:
            most = f"{_MOST_FILES} uploads, of {most_bytes:,} bytes in all"
            raise Refusal(413, "too_many_uploads", f"A user may keep {most}. Delete some first.")

    try:
        with tempfile.TemporaryFile() as received:  # it has no name, so no kill leaves it behind
            async for chunk in chunks_of(request, limit, "STEPWELL_MAX_UPLOAD_BYTES"):
                await asyncio.to_thread(received.write, chunk)
            file = SharedFile(_folder(assistant), secrets.token_hex(8), name, received.tell(), now())
            await files_of(assistant).add(file, received, check_room)
    except OSError as error:
        raise StorageError(f"The upload cannot be saved: {error.strerror}.") from None
    except ClientDisconnect:
        raise ConfigurationError("The upload broke off.") from None
    return _described(file)


@router.delete("/{upload}", status_code=204)
async def delete_upload(upload: str, assistant: OperatorsAssistant) -> None:
    """Delete the file, and the copies that any worker made to read it."""
    await files_of(assistant).delete(await _found(assistant, upload))


@router.get("/{upload}/questions")
async def list_questions(upload: str, assistant: OperatorsAssistant) -> list[FileQuestion]:
    """What the user can say about how to read the file, such as its time column or a unit."""
    return await (await _hooks_on(assistant, upload)).questions()


@router.post("/{upload}/replies", status_code=204)
async def reply_about_upload(upload: str, body: Replies, assistant: OperatorsAssistant) -> None:
    """They add to earlier replies, and hold for every later turn about the file."""
    settings = await (await _hooks_on(assistant, upload)).settings_after(body.replies)
    await files_of(assistant).set_settings(await _found(assistant, upload), settings)


@router.delete("/{upload}/replies", status_code=204)
async def forget_replies(upload: str, assistant: OperatorsAssistant) -> None:
    await files_of(assistant).set_settings(await _found(assistant, upload), "")


async def _hooks_on(assistant: Assistant, upload: str) -> PageHooks:
    return PageHooks(driver_of(assistant), attached=str(await file_of(assistant, upload)))


async def watch_for_deletions(assistant: Assistant) -> None:
    """Until it is cancelled, remove this machine's copies of what is deleted through other workers."""
    while True:
        with suppress(StorageError):  # the database is away
            await files_of(assistant).remove_deleted_copies()
        await asyncio.sleep(_POLL_SECONDS)


async def _found(assistant: Assistant, upload: str) -> SharedFile:
    if found := next(
        (one for one in await files_of(assistant).in_folder(_folder(assistant)) if one.id == upload), None
    ):
        return found
    raise Refusal(404, "no_such_upload", "You have no upload with that id. `GET /uploads` lists them.")


def _checked(name: str) -> str:
    if not name.isprintable() or re.search(r'^[. ]|[. ]$|[/\\:*?"<>|]', name) or len(name.encode()) > _LONGEST_NAME:
        raise ConfigurationError(
            f"A file's name has up to {_LONGEST_NAME} bytes, no dot at an end, and none of / \\ : * ? \" < > |."
        )
    if name.casefold().endswith(".toml"):  # it could name the site's servers and the secrets in its environment
        raise ConfigurationError("A .toml file holds settings, and cannot be uploaded.")
    return name


def _folder(assistant: Assistant) -> str:
    return f"{shared_files.UPLOADS}/{digest_of(assistant.user.name.encode())}"


def _described(file: SharedFile) -> Upload:
    return Upload(id=file.id, name=file.name, size=file.size, time=file.created)
