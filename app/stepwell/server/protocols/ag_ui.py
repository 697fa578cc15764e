"""The AG-UI protocol. A step is a tool call, and what waits for approval is an interrupt."""

from collections.abc import AsyncIterator
from contextlib import suppress

from ag_ui import core as ui
from fastapi import APIRouter, Response

from stepwell.assistant.assistant import Assistant, driver_of
from stepwell.assistant.deciding import Listener
from stepwell.context import events
from stepwell.context.plain import for_display
from stepwell.errors import ApprovalError, ConfigurationError, StepwellError, ThreadError
from stepwell.server.dependencies import OperatorsAssistant, TheJobs
from stepwell.server.jobs import Job
from stepwell.server.protocols.ag_ui_events import Translator
from stepwell.server.protocols.chat_format import ChatRequest
from stepwell.server.refusals import refusal_for
from stepwell.server.streams import KEEP_ALIVE, event_stream, frame, may_stream
from stepwell.storage.thread_list import checked_id

router = APIRouter(tags=["AG-UI"])


@router.post("/ag-ui", response_class=Response, responses=may_stream("AG-UI's events."))
async def run_agent(run: ui.RunAgentInput, assistant: OperatorsAssistant, jobs: TheJobs) -> Response:
    """One turn on the last message; or, with `resume`, the decisions on the last run's interrupts."""
    try:
        thread, translator = checked_id(run.thread_id), Translator(run.thread_id, run.run_id)
    except ThreadError as error:
        raise ConfigurationError(str(error)) from None
    if run.resume:
        verdicts = {entry.interrupt_id: _verdict(entry) for entry in run.resume}
        waiting = await driver_of(assistant).looked_at(thread)
        if late := [one for one in verdicts if one not in {action.digest for action in waiting.progress.waiting()}]:
            await assistant.reject(thread, expect=late)  # it cannot be decided, and the error says who came first
        await assistant.threads.info(thread)
        translator.go_on_from(waiting.turn.steps, waiting.progress.waiting())
        job = jobs.start(thread, lambda emit: _decide(assistant, thread, verdicts, emit))
    else:
        await assistant.threads.check_changeable(thread)
        said = [
            one.model_dump(include={"role", "content"}) for one in run.messages if one.role in ("user", "assistant")
        ]
        chat = ChatRequest.model_validate({"messages": said or [{"role": "system"}]})
        text, history = chat.request(), chat.history()

        async def work(emit: Listener) -> events.Turn:
            if history:
                await assistant.threads.start(thread, history)
            return await assistant.ask(text, thread, on_event=emit)

        job = jobs.start(thread, work)
    await job.begun()
    return event_stream(_frames(job, translator, assistant))


def _verdict(entry: ui.ResumeEntry) -> tuple[bool, str]:
    """Only a plain `true` approves."""
    given = entry.payload if isinstance(entry.payload, dict) else {}
    if entry.status == "resolved" and not isinstance(given.get("approved"), bool):
        raise ConfigurationError('The payload of a resolved interrupt is {"approved": true} or {"approved": false}.')
    return entry.status == "resolved" and given["approved"], str(given.get("reason") or "")


async def _decide(
    assistant: Assistant, thread: str, verdicts: dict[str, tuple[bool, str]], emit: Listener
) -> events.Turn:
    if verdicts.keys() - {action.digest for action in await assistant.pending(thread)}:
        raise ApprovalError("An interrupt in `resume` no longer waits, so nothing was decided.")

    def without_text(event: events.Event) -> None:
        if not isinstance(event, events.TextEvent):
            emit(event)

    for verdict in (alike := sorted(set(verdicts.values()))):  # rejections first
        decide = assistant.approve if verdict[0] else assistant.reject
        digests, listener = (
            [one for one in verdicts if verdicts[one] == verdict],
            emit if verdict == alike[-1] else without_text,
        )
        turn = await decide(thread, expect=digests, reason=verdict[1], on_event=listener)
    return turn


async def _frames(job: Job[events.Turn], translator: Translator, assistant: Assistant) -> AsyncIterator[str]:
    yield _frame(translator.beginning())
    async for event in job.follow():
        yield KEEP_ALIVE if event is None else "".join(map(_frame, translator.translated(event)))
    try:
        turn = await job.result()
        variables = {}
        with suppress(ThreadError):  # an approver sees another's thread only while it waits
            variables = for_display((await assistant.variables(job.thread)).to_dict())
        yield "".join(map(_frame, translator.ending(turn, variables)))
    except StepwellError as error:
        yield _frame(ui.RunErrorEvent(message=str(error), code=refusal_for(error).code))


def _frame(event: ui.BaseEvent) -> str:
    return frame(event.model_dump_json(by_alias=True, exclude_none=True))
