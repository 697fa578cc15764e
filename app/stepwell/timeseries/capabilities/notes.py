"""A note about recordings may also define a limit or a condition for its thread."""

from typing import Any

from pydantic import Field

from stepwell.capability.node import capability_node
from stepwell.documents.notes import NOTE, KeepNote, ShowNotes
from stepwell.language.times.intervals import Interval
from stepwell.timeseries.capabilities.definitions import definition_in
from stepwell.timeseries.capabilities.results import Note
from stepwell.timeseries.capabilities.thread import scope_of
from stepwell.timeseries.problems import RecordingError


@capability_node
class RememberNote(KeepNote):
    description = "Remember a note for the user, or a limit or a condition for this thread"
    examples = ["remember this for me"]
    provides = [NOTE]
    listed = True

    class Parameters(KeepNote.Parameters):
        low: float | None = Field(None, description="For a limit of `channel`, as is `high`")
        high: float | None = None
        name: str | None = Field(None, description="Only for a condition, with `where`")
        where: str | None = None

    def parse(self, text: str, previous: Any) -> Any:
        note = super().parse(text, previous)
        return note and note | definition_in(note["text"], scope_of(self.settings, self.context))

    def recorded(self) -> Interval | None:
        try:
            scope = scope_of(self.settings, self.context)
            return scope.coverage(one for one in scope.recordings.channels if one.parts)
        except RecordingError:
            return None

    async def execute(self) -> Any:
        given = self.get_parameters()
        defines = any(given[name] is not None for name in ("low", "high", "where"))
        if not defines and self._surroundings().notebook:
            return await super().execute()
        if self._surroundings().notebook:
            await self.notebook.add(self.text, shared=given["shared"])
        # The thread's results rest on a definition, so whoever can read those can read it.
        return Note(**{name: given[name] for name in Note.model_fields if defines} | {"text": self.text})


@capability_node
class ListNotes(ShowNotes):
    examples = ["what did I ask you to remember", "show my notes"]
    listed = True
