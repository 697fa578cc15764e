"""What the statistical jobs share: an answer with a picture. NumPy and SciPy are loaded only when one runs."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict

from stepwell.capability.page import Chart
from stepwell.context.artifact import Artifact
from stepwell.context.base import CapabilityContext
from stepwell.timeseries.analysis.findings import Table
from stepwell.timeseries.capabilities.base import RecordingsCapability
from stepwell.timeseries.output import plots
from stepwell.timeseries.output.charts import Window, as_charts
from stepwell.timeseries.output.panels import Panel
from stepwell.timeseries.output.saving import save_bytes
from stepwell.timeseries.query.model import title_of
from stepwell.timeseries.query.scope import Scope


class StudyParameters(BaseModel):
    model_config = ConfigDict(
        extra="forbid", str_strip_whitespace=True, allow_inf_nan=False, field_title_generator=title_of
    )


class StudyResult(CapabilityContext):
    CONTEXT_TYPE: ClassVar[str] = "STUDY_RESULT"
    CONTEXT_CATEGORY: ClassVar[str] = "COMPUTATIONAL_DATA"

    answer: str
    value: float | None = None
    """The main figure, for a plan to test."""
    details: dict[str, Table | str] = {}
    path: str = ""
    files: dict[str, Artifact] = {}
    """The picture, and its copy that stays with the thread."""

    def get_summary(self) -> dict[str, Any]:
        return {"answer": self.answer, **self.details}


@dataclass
class StudyFindings:
    answer: str
    value: float | None = None
    details: dict[str, Table | str] = field(default_factory=dict)
    """Tables and lines, by their headings. Empty ones are left out."""
    panels: list[Panel] = field(default_factory=list)


class Study(RecordingsCapability):
    provides = ["STUDY_RESULT"]

    def run(self, scope: Scope) -> StudyFindings:
        raise NotImplementedError

    async def execute(self) -> StudyResult:
        def drawn(scope: Scope) -> tuple[StudyFindings, bytes | None]:
            found = self.run(scope)
            found.details.setdefault("note", "\n".join(scope.unmet))
            found.details |= {"not read": scope.unread, "plot": plots.as_text(found.panels[:1])}
            return found, plots.as_png(found.panels) if found.panels else None

        found, png = await self.work(drawn)
        result = StudyResult(answer=found.answer, value=found.value)
        if png:
            path = save_bytes(self.settings, f"{self.name}.png", png)
            result.path, result.files = str(path), {"picture": await self.save_artifact(path, path.name, "image/png")}
        details = found.details | {"picture": result.path, "repeat": self.command(self.as_run())}
        result.details = {heading: part for heading, part in details.items() if part}
        return result

    def as_run(self) -> BaseModel:
        return self.given(self.Parameters)

    def page_charts(self, made: datetime, window: Window) -> list[Chart]:
        panels = self.run(replace(self.scope, asked=made)).panels
        return [chart for panel in panels for chart in as_charts([panel], has_finer=False)]


def as_list(given: object) -> object:
    """One text may stand for a list of one."""
    return [given] if isinstance(given, str) else given
