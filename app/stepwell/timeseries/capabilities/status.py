"""`show_status`: whether all is well."""

from stepwell.capability.node import capability_node
from stepwell.results.result import Result
from stepwell.timeseries.analysis.status import overview, status
from stepwell.timeseries.capabilities.base import RecordingsCapability
from stepwell.timeseries.capabilities.jobs import SomeChannels


@capability_node
class ShowStatus(RecordingsCapability):
    name = "show_status"
    description = "Say if all is OK: latest values against limits, excursions, stale data"
    examples = ["how is the plant doing", "is everything OK"]
    provides = ["RESULT"]

    class Parameters(SomeChannels):
        pass

    async def execute(self) -> Result:
        given = self.given(self.Parameters)
        result = await self.work(lambda scope: status(scope, given.of))
        return result.model_copy(update={"repeat": self.command(given)})

    def page_overview(self) -> Result:
        return overview(self.scope)

    def page_suggestions(self) -> list[str]:
        recordings = self.scope.recordings
        return ["Is everything OK?"] * any(one.limits.levels for one in recordings.measurable)
