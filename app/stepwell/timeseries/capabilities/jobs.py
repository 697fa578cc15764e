"""The jobs that look at many channels at once."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import datetime
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, field_validator

from stepwell.capability.node import capability_node
from stepwell.capability.page import Chart, FileQuestion, ListedChannel
from stepwell.results.result import Result
from stepwell.timeseries.analysis.audit import audit
from stepwell.timeseries.analysis.findings import Findings
from stepwell.timeseries.analysis.inspection import inspection
from stepwell.timeseries.analysis.inventory import browsed, inventory, listed_channels
from stepwell.timeseries.analysis.matches import matches
from stepwell.timeseries.capabilities.base import RecordingsCapability
from stepwell.timeseries.capabilities.results import JobResult
from stepwell.timeseries.capabilities.uploads import questions_about, settings_after
from stepwell.timeseries.output.charts import Window, as_charts, chart_of_channel, detail_in
from stepwell.timeseries.output.panels import Detail
from stepwell.timeseries.output.plots import as_text
from stepwell.timeseries.query.model import Formula, Query, title_of
from stepwell.timeseries.query.scope import Scope
from stepwell.timeseries.sources.catalog.completion import names_starting
from stepwell.timeseries.sources.recordings import open_recordings


class SomeChannels(BaseModel):
    model_config = ConfigDict(extra="forbid", field_title_generator=title_of)

    of: list[Formula] = Field([], description="Channels; all if none is given")

    @field_validator("of", "during", mode="before", check_fields=False)
    @classmethod
    def _as_list(cls, given: object) -> object:
        return [given] if isinstance(given, str) else given


class Channels(SomeChannels):
    during: list[str] = Field([], max_length=2, description="A time range")


def charts_of_events(
    capability: RecordingsCapability, made: datetime, window: Window, during: list[str] | None = None
) -> list[Chart]:
    """Of a finished step's result. By default they cover the stretch of time that it points to."""
    from stepwell.timeseries.output.event_panels import panels_with  # it needs NumPy

    stored: Any = capability.context.get_context(capability.provides[0], capability._running_step()["context_key"])
    if during is None and not (during := stored.found):  # an earlier release's report did not store it
        return []
    scope = replace(capability.scope, asked=made)
    return as_charts(panels_with(scope, stored.as_result(), during, detail_in(window), "the events"), scope)


class ChannelsJob(RecordingsCapability):
    provides = ["JOB_RESULT"]

    def run(self, scope: Scope) -> Findings:
        raise NotImplementedError

    async def execute(self) -> JobResult:
        def noted(scope: Scope) -> Findings:
            found = self.run(scope)
            said = " ".join(note.text for note in found.notes)  # a listing names the refused files itself
            if not all(reason in said for reason in scope.recordings.refused):
                found.note(scope.unread, "not read", "warning")
            found.note("\n".join(scope.unmet), "not found", "warning")
            return found

        found = await self.work(noted)
        result = Result(**dict(found) | {"repeat": self.command(self.given(self.Parameters))})
        return JobResult(answer=result.lead, found=found.found, episodes=found.episodes, result=result)


@capability_node
class ListChannels(ChannelsJob):
    name = "list_channels"
    description = "List the recorded channels that are available, with their units and spans"
    examples = ["what data do you have", "which channels are there"]

    class Parameters(BaseModel):
        like: str = Field("", max_length=1000, description="Only to search: the words that describe some channels")

    def run(self, scope: Scope) -> Findings:
        words = self.given(self.Parameters).like
        return matches(scope, words) if words else inventory(scope)

    def page_data(self, search: str) -> list[Result]:
        return [browsed(self.scope, search), *([] if search else [inspection(self.scope)])]

    def page_channels(self, search: str) -> list[ListedChannel]:
        return listed_channels(self.scope, search)

    def page_channel(self, name: str, window: Window) -> Chart:
        return chart_of_channel(self.scope, name, window)

    def tab_completions(self, start: str) -> Iterable[str]:
        return names_starting(open_recordings(self.settings.data, self.settings.project), start)


@capability_node
class InspectData(ChannelsJob):
    name = "inspect_data"
    description = "Show how each data file was read: its layout, times, units, first rows and what was left out"
    examples = ["how were the files read", "inspect the data"]

    class Parameters(BaseModel):
        file: str = Field("", description="A file's name or a pattern; all if none is given")

    def run(self, scope: Scope) -> Findings:
        return inspection(scope, self.given(self.Parameters).file)

    def page_questions(self) -> list[FileQuestion]:
        return questions_about(self.scope.recordings)

    def page_replies(self, replies: Mapping[str, str]) -> str:
        return settings_after(self.scope.recordings, replies)


@capability_node
class AuditData(ChannelsJob):
    name = "audit_data"
    description = (
        "Audit the quality of all recorded data: gaps, stuck values, repeated times, sentinels, limit breaches"
    )
    examples = ["audit the data"]

    class Parameters(Channels):
        pass

    def run(self, scope: Scope) -> Findings:
        given = self.given(Channels)
        return audit(scope, given.of, given.during[:1])


@capability_node
class ListAnomalies(ChannelsJob):
    name = "list_anomalies"
    description = "Find anomalies, outliers and spikes in recorded channels"
    examples = ["was there anything unusual in the pressure"]

    class Parameters(Channels):
        baseline: str | None = Field(None, description="A time range that is known to be normal")

    def run(self, scope: Scope) -> Findings:
        from stepwell.timeseries.analysis.anomalies import anomalies  # these need NumPy
        from stepwell.timeseries.output.event_panels import panels_with

        given = self.given(self.Parameters)
        found = anomalies(scope, given.of, given.during, given.baseline)
        found.drawing = as_text(panels_with(scope, found, given.during, Detail(), "anomalous"))
        return found

    def page_charts(self, made: datetime, window: Window) -> list[Chart]:
        return charts_of_events(self, made, window, self.given(self.Parameters).during)


@capability_node
class WhatChanged(ChannelsJob):
    name = "what_changed"
    description = "Search for a root cause: rank all channels by how far and how early they moved around a time"
    examples = ["what changed around noon yesterday"]

    class Parameters(BaseModel):
        model_config = ConfigDict(extra="forbid")

        at: str = Field(description="A time or a range: 14:00 on 17 June")
        about: str = Field("", description="A channel")

    def run(self, scope: Scope) -> Findings:
        from stepwell.timeseries.analysis.causes import what_changed  # it needs NumPy

        given = self.given(self.Parameters)
        return what_changed(scope, given.at, about=given.about)

    def page_charts(self, made: datetime, window: Window) -> list[Chart]:
        return charts_of_events(self, made, window)


@capability_node
class FindRelated(ChannelsJob):
    name = "find_related"
    description = "Rank the other channels by their correlation with one channel, with lags"
    examples = ["what goes with the pressure"]

    class Parameters(Channels):
        where: Formula | None = Field(None, description="A condition")

    def run(self, scope: Scope) -> Findings:
        from stepwell.timeseries.analysis.causes import find_related

        return find_related(scope, Query(**self.given(self.Parameters).model_dump()))
