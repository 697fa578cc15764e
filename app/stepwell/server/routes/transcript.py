"""Routes that give a thread's turns as a page shows them."""

import asyncio
import json
import re
from datetime import datetime
from itertools import product
from pathlib import PurePath
from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from stepwell.assistant.assistant import Assistant, driver_of
from stepwell.capability.parts import has_hook
from stepwell.context.artifact import Artifact, artifacts_in
from stepwell.context.context_manager import ContextManager
from stepwell.context.origin import refs_in
from stepwell.context.plain import for_display
from stepwell.context.privacy import withheld_from, withheld_record
from stepwell.context.records import Decision, StepResult, TurnRecord, thread_head, turn_record
from stepwell.context.rows import is_stored
from stepwell.context.store import FIELD, Store
from stepwell.results.formatting import with_plain_dates
from stepwell.results.result import MORE_ROWS
from stepwell.server.dependencies import KnownThread, TheAssistant
from stepwell.server.routes.blocks import Block, StoredResults
from stepwell.server.routes.inbox import Waiting, waiting_in
from stepwell.storage.context_log import changes_by_turn
from stepwell.storage.database import Transaction
from stepwell.storage.thread_list import UNFINISHED, WAITING, ThreadInfo
from stepwell.turn.answers.results import whole_summary
from stepwell.turn.graph.recording import record_so_far

router = APIRouter(prefix="/threads/{thread}", tags=["Transcript"])
_NUMBER = re.compile(r"-?\d+(?:\.\d+)?")
_YEAR = re.compile(r"[A-Z][a-z]+ (19|20)\d\d\b")
_LAST_TURN = 2**31 - 1
_FAILED = re.compile(r"\A`\w+` failed: (In `\w+`: )?")


class StepView(BaseModel):
    plan: dict[str, Any] = Field(description="The step as it was planned.")
    result: StepResult | None
    seconds: float | None
    has_charts: bool
    figures: list[str] = Field(description="The numbers in the answer's first line that this step's result has.")


class TurnView(BaseModel):
    number: int
    request: str
    asked_by: str
    time: datetime
    status: str
    answer: str
    blocks: list[Block]
    files: list[Artifact]
    choices: list[str]
    steps: list[StepView]
    decisions: list[Decision]
    approvals: list[Waiting] = []


class Transcript(BaseModel):
    thread: ThreadInfo
    turns: list[TurnView] = Field(description="Finished turns, oldest first.")
    has_earlier: bool
    unfinished: TurnView | None
    upload: str = Field(description="The id of the upload that the last of these turns was about, if any.")


@router.get("/transcript")
async def get_transcript(
    thread: KnownThread,
    assistant: TheAssistant,
    before: Annotated[int, Query(ge=1, le=_LAST_TURN, description="Only turns before this one.")] = _LAST_TURN,
    limit: Annotated[int, Query(ge=1, le=100)] = 10,
) -> Transcript:
    """The last turns, each with what it made at the time. The cost does not grow with the thread."""
    driver, info, unfinished = driver_of(assistant), await assistant.threads.info(thread), None
    if info.status in (UNFINISHED, WAITING) and before == _LAST_TURN:
        runtime = await driver.looked_at(thread)
        if so_far := record_so_far(runtime):
            view = _view(assistant, thread, so_far, runtime.turn.store)
            known = {"status": info.status, "time": runtime.progress.began, "approvals": waiting_in(runtime)}
            if not runtime.progress.plans and runtime.asker.identity != assistant.user.identity:
                known["request"] = "…"  # only its plan tells whether it is a private note
            unfinished = view.model_copy(update=known)

    def read(transaction: Transaction) -> list[tuple[TurnRecord, Store]]:
        found = []
        for number, (seq, store) in changes_by_turn(transaction, thread, before, limit + 1).items():
            if record := turn_record(store, number):
                # A result that a turn made again, just as it was, is not among its changes.
                is_whole = all(is_stored(store, ref) for ref in refs_in(record.made))
                found.append((record, store if is_whole else driver.saver.log.read(transaction, thread, seq).store))
        return found

    records = await driver.database.run(read, "read", thread)
    turns = await asyncio.to_thread(lambda: [_view(assistant, thread, *pair) for pair in records[-limit:]])
    if turns and unfinished and turns[-1].number == unfinished.number:  # it has ended meanwhile
        unfinished = None
    upload = PurePath(thread_head(records[-1][1]).attached).parent.name if records else ""
    has_earlier = len(records) > limit
    return Transcript(thread=info, turns=turns, has_earlier=has_earlier, unfinished=unfinished, upload=upload)


def _view(assistant: Assistant, thread: str, record: TurnRecord, store: Store) -> TurnView:
    record = withheld_record(record, withheld_from(assistant.user, store))
    manager = ContextManager({FIELD: store}, assistant.registry.context_classes)
    results = {result.context_key: result for result in record.results}
    made = [ref for ref in refs_in(record.made) if ref.key in store.get(ref.type, ())]
    summaries = [(ref.key, whole_summary(manager, ref)) for ref in made]
    stored = StoredResults(thread, record, manager)
    steps, stated = [], _NUMBER.findall(_YEAR.sub("", record.response.partition("\n")[0]))
    for step in record.steps:
        result, capability = results.get(step["context_key"]), assistant.registry.capabilities.get(step["capability"])
        is_drawn = result is not None and result.status == "done" and result.elements is None
        has_charts = is_drawn and (has_hook(capability, "page_charts") or bool(stored.charts(step["context_key"])))
        seconds = record.seconds.get(step["context_key"])
        own = [summary for key, summary in summaries if key == step["context_key"]]
        figures = _among(stated, own)
        steps.append(
            StepView(plan=for_display(step), result=result, seconds=seconds, has_charts=has_charts, figures=figures)
        )
    fields, answer = [store[ref.type][ref.key] for ref in made], record.response
    blocks = stored.blocks_of(answer.replace(record.question.listing, "") if record.question else answer)
    for block in blocks if record.status == "failed" and len(steps) == 1 else ():  # a badge says so, and a chip where
        block.text = with_plain_dates(_FAILED.sub("", block.text))
    files = [one for one in dict.fromkeys(artifacts_in(fields)) if one.media_type != MORE_ROWS]
    for file, value in product(files, (value for own in fields for value in own.values() if isinstance(value, str))):
        if PurePath(value).name == file.name:  # the page offers the file, and its path on the server is of no use there
            answer = answer.replace(value, file.name)
            blocks = [block.model_copy(update={"text": block.text.replace(value, file.name)}) for block in blocks]
    return TurnView(
        **{name: record[name] for name in ("number", "request", "asked_by", "time", "status", "decisions")},
        answer=answer,
        blocks=blocks,
        files=files,
        choices=record.question.choices if record.question else [],
        steps=steps,
    )


def _among(figures: list[str], summaries: list[Any]) -> list[str]:
    """An answer may round a result's figure."""
    known = set(map(float, _NUMBER.findall(json.dumps(summaries, ensure_ascii=False)))) if figures else set()
    return [
        text for text in figures[:50] if any(round(one, len(text.partition(".")[2])) == float(text) for one in known)
    ]
