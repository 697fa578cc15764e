import asyncio
from typing import Any

from context_classes.analysis_results import AnalysisResults
from stepwell import BaseCapability, capability_node
from stepwell.timeseries import inventory, open_recordings, read_wording


@capability_node
class ListChannels(BaseCapability):
    name = "list_channels"
    description = "List the recorded channels that are available, with their units and spans"
    examples = ["what data do you have", "which channels are there"]
    provides = ["ANALYSIS_RESULTS"]

    def mentions(self, text: str) -> list[str]:
        return read_wording(text, self.settings.data).spans("list")

    async def execute(self) -> dict[str, Any]:
        findings = await asyncio.to_thread(lambda: inventory(open_recordings(self.settings.data), self.settings.tz))
        return self.store_output_context(AnalysisResults.of(findings))
