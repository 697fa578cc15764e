"""What every capability about recordings shares: the reading of a request, and the running of a query."""

import asyncio
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from typing import Any, TypeVar, cast

from pydantic import BaseModel

from stepwell.capability.calling import call_anywhere
from stepwell.capability.failure import ErrorClassification, ErrorSeverity
from stepwell.capability.parts import ShowsOnPage
from stepwell.context.plain import from_plain
from stepwell.errors import CapabilityError
from stepwell.language.times.intervals import Interval
from stepwell.timeseries.capabilities.meaning import meaning_of
from stepwell.timeseries.capabilities.reading import ReadByGrammar
from stepwell.timeseries.capabilities.thread import scope_of
from stepwell.timeseries.output.answers import repeating
from stepwell.timeseries.problems import QueryError
from stepwell.timeseries.query.scope import Scope
from stepwell.timeseries.sources.archives.progress import FetchProgress
from stepwell.timeseries.sources.files.doubts import AmbiguousFile, Doubted, Settings, on_trial, unasked
from stepwell.timeseries.sources.recordings import open_recordings

Result = TypeVar("Result")
Given = TypeVar("Given", bound=BaseModel)


class RecordingsCapability(ReadByGrammar, ShowsOnPage):
    changes_world = False

    @property
    def scope(self) -> Scope:
        return replace(scope_of(self.settings, self.context), noted=self._noted)

    def _noted(self, span: Interval, channels: Collection[str]) -> list[tuple[datetime, str]]:
        host, zone = self._surroundings(), self.settings.tz
        ends = span.start or datetime(1000, 1, 1, tzinfo=zone), span.end or datetime(9000, 1, 1, tzinfo=zone)
        recorded = open_recordings(self.settings.data, self.settings.project).by_name
        notes = [
            note
            for note in (host.notebook.read(ends) if host.notebook else ())
            if note.time != span.end and (not channels or note.channel in channels or note.channel not in recorded)
        ]
        host.shows_notes([note.text for note in notes if not note.shared])
        return sorted((note.time.astimezone(zone), " ".join(note.text.split())) for note in notes)

    def means_the_same(self, one: Any, other: Any) -> bool:
        """By what the names, formulas and ranges stand for. Another unit or file name is no other reading."""
        with suppress(CapabilityError), unasked():
            return meaning_of(one, self.scope) == meaning_of(other, self.scope)
        return False

    def classify_error(self, exc: Exception, context: dict[str, Any]) -> ErrorClassification | None:  # type: ignore[override]
        """A model can mend a query that makes no sense. It must not make up for data that is not there."""
        can_be_mended = isinstance(exc, QueryError) and self.model is not None
        return ErrorClassification(ErrorSeverity.REPLANNING if can_be_mended else ErrorSeverity.CRITICAL)

    def given(self, kind: type[Given]) -> Given:
        return kind.model_validate(from_plain(self._running_step().get("parameters") or {}))

    def command(self, parameters: BaseModel) -> str:
        return repeating(self.name, parameters.model_dump(mode="json", exclude_defaults=True))

    async def work(self, function: Callable[[Scope], Result]) -> Result:
        """Off the event loop. If a file can be read in several ways, the user is asked, and the reply is kept."""
        loop, replies = asyncio.get_running_loop(), list[tuple[Doubted, Settings]]()

        def run() -> Result:
            progress = FetchProgress(lambda text: loop.call_soon_threadsafe(self.tell_progress, text))
            with on_trial(replies):
                return function(replace(scope_of(self.settings, self.context, progress), noted=self._noted))

        # The step starts again after each reply, and must meet its questions again in the same order. So the replies
        # are remembered only when there is none left to ask.
        while True:
            work = asyncio.ensure_future(call_anywhere(run))
            try:
                await work
            except AmbiguousFile as doubt:
                reply = await self.ask_user(doubt.question, list(doubt.doubt.choices))
                replies.append((doubt.subject, doubt.doubt.choices[reply]))
                continue
            except CapabilityError:
                pass
            for subject, settings in replies:
                subject.remember(settings)
            return cast(Result, work.result())
