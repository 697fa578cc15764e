"""The report behind the routine `shift_handover`."""

import re
from contextlib import suppress
from datetime import datetime
from typing import Any

from stepwell.capability.calling import tile_run
from stepwell.capability.node import capability_node
from stepwell.documents.index import index_of
from stepwell.documents.passage import Passage
from stepwell.documents.searching import skipped_in
from stepwell.errors import CapabilityError, Unclear
from stepwell.language.times.ranges import sole_phrase
from stepwell.results.figures import Table
from stepwell.results.result import Result
from stepwell.timeseries.capabilities.files import Report
from stepwell.timeseries.query.scope import Scope
from stepwell.unattended.handover import handover

_WITH_A_TIME = re.compile(
    r"(?:please )?(?:(?:write|make|show me|give me) )?(?:the |a )?"
    r"(?:shift )?hand.?over(?: report)? (?:for |of )?(.{1,200})",
    re.I,
)


@capability_node
class HandoverReport(Report):
    name = "handover_report"
    description = "Write a report that also has the alerts, the logbook's entries and what waits for approval"
    examples = []
    provides = ["SAVED_FILE", Passage.CONTEXT_TYPE]
    listed = False
    stock_cue = re.compile(r"\bhand.?over", re.I)

    def parse(self, text: str, previous: Any) -> Any:
        """The routine takes a request that names no time."""
        if found := _WITH_A_TIME.fullmatch(text.strip(" .?!")):
            with suppress(Unclear):
                sole_phrase(found[1], self.scope.now.date())
                return {"during": [found[1]], "title": "Shift handover"}
        return None

    async def execute(self) -> Any:
        if (driver := self._surroundings().driver) is None or tile_run.get():
            raise CapabilityError("A handover needs the threads' own database, for its alerts and approvals.")
        start, end, entries = await self.work(self._logged)
        self.more = await handover(driver, start, end, self.settings.tz)
        # Entries are a document's text, which a model may see only as passages. So the result does not have them.
        rows = [{"time": one.place, "entry": one.text} for one in entries]
        logbook = Result(tables=[Table.of("entries", rows)]) if rows else Result(headline="No entries.")
        self.sections = [("Logbook", logbook)]
        return self.store_output_contexts(await super().execute(), *[entries] * bool(entries))

    def _logged(self, scope: Scope) -> tuple[datetime, datetime, list[Passage]]:
        """The ends of the range, whether or not there is data of it, and the logbooks' entries between them."""
        span = scope.ranges(self.given(self.Parameters).during, list(scope.recordings.channels))[0]
        start, end = span.start or datetime(1971, 1, 1, tzinfo=scope.zone), span.end or scope.now
        if "search_documents" not in self._surroundings().driver.services.registry.capabilities:
            return start, end, []
        library = index_of(self.settings.documents, self.settings.tz, self.embeddings).current()
        self._surroundings().notices += skipped_in(library, 10)
        found = [at for at, time in enumerate(library.times) if start.timestamp() <= time < end.timestamp()]
        entries = ((library.sources[at], *library.chunks[at]) for at in sorted(found, key=lambda at: library.times[at]))
        return start, end, [Passage(source=source, place=place, text=text) for source, place, text, _ in entries]
