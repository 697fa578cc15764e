"""The routes that OpenAI's clients use."""

import json
import secrets
import shlex
import time
from collections.abc import AsyncIterator
from functools import partial
from typing import Annotated, Any
from uuid import uuid4

from fastapi import APIRouter, Depends, Header, Request, Response
from pydantic import AfterValidator

from stepwell.assistant.deciding import Listener
from stepwell.context.events import TextEvent, Turn
from stepwell.server.addressing import THREAD_HEADER, from_header, thread_path, to_header
from stepwell.server.dependencies import OperatorsAssistant, TheJobs
from stepwell.server.jobs import Job
from stepwell.server.protocols.chat_format import (
    MODEL,
    Answer,
    ChatRequest,
    Choice,
    Completion,
    Model,
    ModelList,
    Tokens,
    TurnEnd,
)
from stepwell.server.protocols.housekeeping import housekeeping_reply
from stepwell.server.protocols.temporary_chats import TemporaryChats, is_shared
from stepwell.server.refusals import Refusal
from stepwell.server.streams import KEEP_ALIVE, event_stream, frame, may_stream

router = APIRouter(prefix="/v1", tags=["OpenAI"])


async def _temporary_chats(request: Request) -> TemporaryChats:
    chats: TemporaryChats = request.app.state.temporary_chats
    return chats


TheTemporaryChats = Annotated[TemporaryChats, Depends(_temporary_chats)]
HeaderId = Annotated[str | None, AfterValidator(from_header)]


@router.get("/models")
async def list_models() -> ModelList:
    return ModelList(data=[Model()])


@router.get("/models/{model}")
async def get_model(model: str) -> Model:
    if model != MODEL:
        raise Refusal(404, "model_not_found", f"The only model is `{MODEL}`.")
    return Model()


@router.post("/chat/completions", response_model=Completion, responses=may_stream("The answer, whole or in chunks."))
async def complete_chat(
    chat: ChatRequest,
    assistant: OperatorsAssistant,
    jobs: TheJobs,
    temporary: TheTemporaryChats,
    response: Response,
    named: Annotated[HeaderId, Header(alias=THREAD_HEADER, description="The thread, percent-encoded.")] = None,
    chat_id: Annotated[HeaderId, Header(alias="X-OpenWebUI-Chat-Id", description="The thread, failing that.")] = None,
) -> Completion | Response:
    """One turn on the last message. A thread that is new takes the earlier messages as its history."""
    if (aside := housekeeping_reply(chat, chat_id is not None)) is not None:
        return event_stream(_chunks_of(aside), {}) if chat.stream else _completion(aside, None)
    text, history = chat.request(), chat.history()
    shared_id = f"{assistant.user.name} {chat_id}" if chat_id and not named and is_shared(chat_id) else None
    known = temporary.take(shared_id, history) if shared_id else named or chat_id
    # Longer than the command line's ids: clients that name no thread start one with each message.
    thread = known or secrets.token_hex(8)
    await assistant.threads.check_changeable(thread)

    async def work(listener: Listener) -> Turn:
        if history:
            await assistant.threads.start(thread, history)
        turn = await assistant.ask(text, thread, on_event=listener if chat.stream else None)
        if shared_id:
            temporary.remember(shared_id, [*history, (text, turn.answer + _how_to_decide(turn))], thread)
        return turn

    job = jobs.start(thread, work)
    headers = {THREAD_HEADER: to_header(thread)}
    try:
        if chat.stream:
            await job.begun()
            return event_stream(_chunks(job, bool(chat.stream_options and chat.stream_options.include_usage)), headers)
        turn = await job.result()
    except Refusal as refusal:
        refusal.headers |= headers  # the client needs a new thread's id to resume it
        raise
    response.headers.update(headers)
    return _completion(turn.answer + _how_to_decide(turn), turn)


def _completion(content: str, turn: Turn | None) -> Completion:
    return Completion(
        **_identity(),
        choices=[Choice(message=Answer(content=content))],
        usage=_tokens(turn) if turn else Tokens(),
        stepwell=_outcome(turn) if turn else None,
    )


def _chunk_fields() -> dict[str, Any]:
    return {**_identity(), "object": "chat.completion.chunk", "model": MODEL}


def _chunk(shared: dict[str, Any], delta: dict[str, str], finish: str | None = None, **more: Any) -> str:
    return frame(json.dumps({**shared, "choices": [{"index": 0, "delta": delta, "finish_reason": finish}], **more}))


async def _chunks_of(content: str) -> AsyncIterator[str]:
    yield _chunk(_chunk_fields(), {"role": "assistant", "content": content}, "stop")
    yield frame("[DONE]")


async def _chunks(job: Job[Turn], with_usage: bool) -> AsyncIterator[str]:
    shared = _chunk_fields() | ({"usage": None} if with_usage else {})
    chunk = partial(_chunk, shared)
    yield chunk({"role": "assistant", "content": ""})
    async for event in job.follow():
        if event is None:
            yield KEEP_ALIVE
        elif isinstance(event, TextEvent):
            yield chunk({"content": event.text})
    try:
        turn = await job.result()
    except Refusal as refusal:
        yield frame(refusal.as_json())
        return
    if advice := _how_to_decide(turn):
        yield chunk({"content": advice})
    yield chunk({}, "stop", stepwell=_outcome(turn).model_dump(mode="json"))
    if with_usage:
        yield frame(json.dumps({**shared, "choices": [], "usage": _tokens(turn).model_dump()}))
    yield frame("[DONE]")


def _identity() -> dict[str, Any]:
    return {"id": f"chatcmpl-{uuid4().hex}", "created": int(time.time())}


def _tokens(turn: Turn) -> Tokens:
    sent, received = turn.usage.input_tokens, turn.usage.output_tokens
    return Tokens(prompt_tokens=sent, completion_tokens=received, total_tokens=sent + received)


def _outcome(turn: Turn) -> TurnEnd:
    return TurnEnd(thread=turn.thread, turn=turn.turn, status=turn.status, approvals=turn.approvals)


def _how_to_decide(turn: Turn) -> str:
    """Indented, so that Markdown shows the commands as they are, whatever the thread's id holds."""
    if not turn.approvals:
        return ""
    thread, path = shlex.quote(turn.thread), thread_path(turn.thread)
    digests = [action.digest for action in turn.approvals]

    def command(verb: str, flags: str = "") -> str:
        arguments = f"{flags} -- {thread}" if turn.thread.startswith("-") else f" {thread}{flags}"
        return f"    stepwell {verb}{arguments}"

    lines = [
        "\n\nA chat message cannot approve this, and another message in this thread cancels it. To decide, run:\n",
        *(command("approve", f" --expect {digest}") for digest in digests),
        command("reject"),
        "\nor send to this server:\n",
        *(f"    POST {path}/approve {json.dumps({'expect': digest})}" for digest in digests),
        f"    POST {path}/reject",
    ]
    return "\n".join(lines)
