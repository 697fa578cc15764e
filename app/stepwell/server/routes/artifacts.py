"""Routes for the bulk data that a thread's context refers to."""

import re
from collections.abc import AsyncIterator
from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Query, Response
from fastapi.responses import StreamingResponse

from stepwell.context.artifact import Artifact, artifacts_in
from stepwell.errors import ContextError
from stepwell.server.dependencies import KnownThread, TheAssistant
from stepwell.server.refusals import Refusal

router = APIRouter(prefix="/threads/{thread}/artifacts", tags=["Artifacts"])
_BYTES = "application/octet-stream"
_MEDIA_TYPE = re.compile(r"[\w.+-]+/[\w.+-]+(; ?[\w-]+=[\w.-]+)*", re.ASCII)
_SHOWN = ("text/html", "image/png", "image/jpeg")
_IN_A_FRAME = "sandbox; default-src 'none'; img-src data:; style-src 'unsafe-inline'; frame-ancestors 'self'"


@router.get("")
async def list_artifacts(thread: KnownThread, assistant: TheAssistant) -> list[Artifact]:
    """Those that the stored context refers to."""
    return list(dict.fromkeys(artifacts_in((await assistant.context(thread)).get_raw_data())))


@router.get("/{digest}", response_class=Response, responses={200: {"description": "The data.", "content": {"*/*": {}}}})
async def download_artifact(
    thread: KnownThread,
    digest: str,
    assistant: TheAssistant,
    inline: Annotated[bool, Query(description="Show a picture or an HTML page in a frame, with no scripts.")] = False,
) -> Response:
    """By default a download. Nothing in it ever runs in the server's origin."""
    parts = assistant.artifact_parts(thread, digest)
    try:
        first = await anext(parts)
    except ContextError as error:
        raise Refusal(404, "no_such_artifact", str(error)) from None
    known = {artifact.digest: artifact for artifact in await list_artifacts(thread, assistant)}
    name, kind = (known[digest].name, known[digest].media_type) if digest in known else (digest, _BYTES)
    headers = {
        "Content-Disposition": attachment(name),
        "Content-Type": kind if _MEDIA_TYPE.fullmatch(kind) else _BYTES,
    }
    if inline and kind.partition(";")[0] in _SHOWN:
        headers |= {"Content-Disposition": "inline", "Content-Security-Policy": _IN_A_FRAME}
    if digest in known:
        headers["Content-Length"] = str(known[digest].size)

    async def body() -> AsyncIterator[bytes]:
        yield first
        async for part in parts:
            yield part

    return StreamingResponse(body(), headers=headers)


def attachment(name: str) -> str:
    """A plain name for clients such as curl, and the exact one for browsers. Neither names a folder."""
    exact = re.sub(r"[/\\\x00-\x1f]", "_", name[-200:])
    plain = re.sub(r"[^\w. -]", "_", exact, flags=re.ASCII)
    return f"attachment; filename=\"{plain}\"; filename*=UTF-8''{quote(exact, safe='')}"
