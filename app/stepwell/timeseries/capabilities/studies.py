"""What the statistical jobs share: an answer with a picture. NumPy and SciPy are loaded only when one runs."""

from dataclasses import replace
from datetime import datetime

from pydantic import BaseModel, ConfigDict, InstanceOf

from stepwell.capability.page import Chart
from stepwell.results.result import Result
from stepwell.timeseries.capabilities.base import RecordingsCapability
from stepwell.timeseries.capabilities.results import StudyResult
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


class StudyFindings(Result):
    value: float | None = None
    """The main figure, for a plan to test."""
    panels: list[InstanceOf[Panel]] = []


class Study(RecordingsCapability):
    provides = ["STUDY_RESULT"]

    def run(self, scope: Scope) -> StudyFindings:
        raise NotImplementedError

    async def execute(self) -> StudyResult:
        def drawn(scope: Scope) -> tuple[StudyFindings, bytes | None]:
            found = self.run(scope)
            found.note("\n".join(scope.unmet), level="warning")
            found.note(scope.unread, "not read", "warning")
            found.drawing = plots.as_text(found.panels[:1])
            return found, plots.as_png(found.panels) if found.panels else None

        found, png = await self.work(drawn)
        shown = await Result(**dict(found) | {"repeat": self.command(self.as_run())}).shortened(self.save_artifact)
        result = StudyResult(answer=found.lead, value=found.value, result=shown)
        if png:
            path = save_bytes(self.settings, f"{self.name}.png", png)
            result.path, result.files = str(path), {"picture": await self.save_artifact(path, path.name, "image/png")}
        return result

    def as_run(self) -> BaseModel:
        return self.given(self.Parameters)

    def page_charts(self, made: datetime, window: Window) -> list[Chart]:
        panels = self.run(replace(self.scope, asked=made)).panels
        return [chart for panel in panels for chart in as_charts([panel], self.scope, has_finer=False)]


def as_list(given: object) -> object:
    """One text may stand for a list of one."""
    return [given] if isinstance(given, str) else given
