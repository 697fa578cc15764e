"""What these capabilities store in a thread. Before they held a `Result`, they held its text."""

from contextlib import suppress
from dataclasses import asdict
from typing import Any, ClassVar, Self
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import model_validator
from pydantic.json_schema import SkipJsonSchema
from pydantic_core import TzInfo

from stepwell.context.artifact import Artifact
from stepwell.context.base import CapabilityContext
from stepwell.errors import install_hint
from stepwell.results.formatting import show_number
from stepwell.results.result import Result
from stepwell.timeseries.analysis.findings import AnomalousEpisode
from stepwell.timeseries.output.query_results import result_for
from stepwell.timeseries.query.result import QueryResult

_TEXTS = {"answer": "answer", "description": "answer", "drawing": "plot", "note": "note", "repeat": "repeat"}


class Analysis(CapabilityContext, QueryResult):
    """A query with its answer."""

    CONTEXT_TYPE: ClassVar[str] = "QUERY_RESULT"
    CONTEXT_CATEGORY: ClassVar[str] = "COMPUTATIONAL_DATA"

    result: SkipJsonSchema[Result | None] = None

    @model_validator(mode="after")
    def _in_its_zone(self) -> Self:
        """Times are stored as text with an offset. The zone is stored once, and not with each of them."""
        with suppress(ZoneInfoNotFoundError, ValueError):  # a fixed offset has no name
            zone = ZoneInfo(self.zone)
            for fields in map(vars, (*self.rows, *self.episodes)):
                for name in ("time", "start", "end"):
                    if (moment := fields.get(name)) and isinstance(moment.tzinfo, TzInfo):
                        fields[name] = moment.astimezone(zone)
        return self

    def as_result(self) -> Result:
        return self.result or result_for(self)

    def get_summary(self) -> dict[str, Any]:
        return self.as_result().get_summary()


class _HoldsResult(CapabilityContext):
    result: SkipJsonSchema[Result]
    """It is for showing. Plans read the other fields, and only those take room in a model's prompt."""

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, fields: Any) -> Any:
        if not isinstance(fields, dict) or "result" in fields:
            return fields
        summary = {entry: fields[name] for name, entry in _TEXTS.items() if fields.get(name)}
        for name in ("tables", "lines", "details"):
            summary |= fields.get(name, {})
        summary.pop("picture", None)
        defaults = {name: one.default for name, one in cls.model_fields.items() if not one.is_required()}
        return defaults | fields | {"result": Result.of_summary(summary)}

    def as_result(self) -> Result:
        return self.result

    def get_summary(self) -> dict[str, Any]:
        return self.result.get_summary()


class JobResult(_HoldsResult):
    CONTEXT_TYPE: ClassVar[str] = "JOB_RESULT"
    CONTEXT_CATEGORY: ClassVar[str] = "COMPUTATIONAL_DATA"

    answer: str
    found: list[str] = []
    """The stretches of time that it points to, as a query's `during` takes them."""
    episodes: list[AnomalousEpisode] | None = None
    """Those of `list_anomalies`, strongest first."""

    def get_summary(self) -> dict[str, Any]:
        if self.episodes is None:
            return super().get_summary()
        found = [asdict(e) | {"start": e.start.isoformat(), "end": e.end.isoformat()} for e in self.episodes]
        rest = self.result.model_copy(update={"events": [], "tables": []}).get_summary()
        return {"answer": self.answer, "episodes": found} | rest

    def as_result(self) -> Result:
        return self.result if self.result.tables or not self.episodes else Result.of_summary(self.get_summary())


class StudyResult(_HoldsResult):
    CONTEXT_TYPE: ClassVar[str] = "STUDY_RESULT"
    CONTEXT_CATEGORY: ClassVar[str] = "COMPUTATIONAL_DATA"

    answer: str
    value: float | None = None
    """The main figure, for a plan to test."""
    path: str = ""
    files: dict[str, Artifact] = {}
    """The picture, and its copy that stays with the thread."""

    def get_summary(self) -> dict[str, Any]:
        return super().get_summary() | ({"picture": self.path} if self.path else {})


class SavedFile(_HoldsResult):
    """A plot, an export or a report. `artifact` is a copy that stays with the thread."""

    CONTEXT_TYPE: ClassVar[str] = "SAVED_FILE"

    description: str
    path: str | None = None
    artifact: Artifact | None = None
    found: list[str] = []
    """The range of a report, as a query's `during` takes it."""

    def get_summary(self) -> dict[str, Any]:
        missing = install_hint("plot" if self.result.drawing else "excel")
        where = f"saved as {self.path}" if self.path else f"not saved as a file. {missing}"
        return super().get_summary() | {"answer": f"{self.description}, {where}"}


class Note(CapabilityContext):
    """Something that the user asked to have remembered. It may define a limit or a condition for the thread."""

    CONTEXT_TYPE: ClassVar[str] = "NOTE"

    text: str
    channel: str | None = None
    low: float | None = None
    high: float | None = None
    name: str | None = None
    where: str | None = None

    def get_summary(self) -> dict[str, Any]:
        sides = [
            f"{side} {show_number(level)}"
            for side, level in (("below", self.low), ("above", self.high))
            if level is not None
        ]
        meaning = f"{self.channel} is beyond its limit {' or '.join(sides)}" if self.channel else self.where
        return {"answer": f"Noted: {self.text}"} | ({"in this thread": meaning} if meaning else {})
