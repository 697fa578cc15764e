"""One provider for each scope, for a project to list in its `registry.py`."""

import asyncio
import time
from collections.abc import AsyncIterator
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Any

from stepwell.capability.providers import ContextProvider, ContextRequest, TemporalScope
from stepwell.context.records import TurnRecord, recent_turns, turn_count
from stepwell.context.store import TURNS
from stepwell.documents.notes import NOTE
from stepwell.models.prompts.budget import cut
from stepwell.models.prompts.sections import RECENT_TURNS
from stepwell.turn.execution.services import current_view

_FOUND = 3
_LISTED_FILES = 10


class EarlierTurnsProvider(ContextProvider):
    """The thread's older turns, and its contexts of the type NOTE, that share words with the request."""

    NAME = "memory"
    SCOPE = TemporalScope.HISTORICAL

    async def context(self, request: ContextRequest) -> dict[str, Any] | None:
        if (view := current_view.get()) is None:
            return None
        store, recall = view.store, view.services.recall(view.thread)
        in_prompt = turn_count(store) - RECENT_TURNS
        if in_prompt <= 0 and NOTE not in store:
            return None

        def search() -> tuple[list[str], list[str]]:
            turns = recall.search(store, request.text, [TURNS], _FOUND + RECENT_TURNS)
            return [ref.key for ref in turns], [ref.key for ref in recall.search(store, request.text, [NOTE], _FOUND)]

        turn_keys, note_keys = await asyncio.to_thread(search)
        records = [TurnRecord.model_validate(store[TURNS][key]) for key in turn_keys if int(key) <= in_prompt][:_FOUND]
        notes = dict.fromkeys([*note_keys, *list(store.get(NOTE, ()))[: -_FOUND - 1 : -1]])
        found = {
            "notes": [cut(str(store[NOTE][key].get("text", "")), 300) for key in islice(notes, _FOUND + 2)],
            "turns": [
                {
                    "turn": record.number,
                    "user": cut(record.request, 150),
                    "assistant": cut(record.response_for_models, 150),
                }
                for record in records
            ],
        }
        return {name: entries for name, entries in found.items() if entries} or None


class ClockAndDataProvider(ContextProvider):
    """The time to the minute, and the names of the files in the data folder."""

    NAME = "surroundings"
    SCOPE = TemporalScope.CURRENT

    def context(self, request: ContextRequest) -> dict[str, Any]:
        if (view := current_view.get()) is None:
            return {"now": datetime.now().astimezone().isoformat(timespec="minutes")}
        settings = view.services.settings
        return {"now": f"{datetime.now(settings.tz):%A %Y-%m-%d %H:%M} {settings.tz}", "data": _files(settings.data)}

    async def subscribe(self) -> AsyncIterator[None]:
        while True:
            await asyncio.sleep(60.01 - time.time() % 60)  # until the value changes
            yield


def _files(place: Path) -> list[str]:
    if not place.is_dir():
        return [place.name] if place.exists() else []
    names = sorted(entry.name for entry in place.iterdir() if not entry.name.startswith("."))
    return names[:_LISTED_FILES] + ([f"and {len(names) - _LISTED_FILES} more"] if len(names) > _LISTED_FILES else [])


class OpenWorkProvider(ContextProvider):
    """What the thread's last turn left undone. An observer also gets the threads that wait or have not finished."""

    NAME = "open_work"
    SCOPE = TemporalScope.PROSPECTIVE

    async def context(self, request: ContextRequest) -> dict[str, Any] | None:
        if (view := current_view.get()) is None:
            return None
        work: dict[str, Any] = {}
        if not request.text:  # for an observer; in a turn, other threads may be other people's
            for info in await view.services.open_threads(view.user):
                kind = "waiting_for_approval" if info.status == "needs_approval" else "unfinished"
                work.setdefault(f"threads_{kind}", []).append(info.id)
        for last in recent_turns(view.store, 1):
            objectives = {step["context_key"]: step["task_objective"] for step in last.steps}
            undone = [
                result for result in last.results if result.status != "done" and result.context_key in objectives
            ][:_FOUND]
            work["left_undone"] = [
                {"capability": r.capability, "for": cut(objectives[r.context_key], 100), "status": r.status}
                for r in undone
            ]
        return {name: entries for name, entries in work.items() if entries} or None
