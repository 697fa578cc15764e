from typing import Any, ClassVar

from stepwell import CapabilityContext, Result
from stepwell.timeseries.live import Reading


class LiveReadings(CapabilityContext):
    """What live channels read in this turn. A later turn reads them again."""

    CONTEXT_TYPE: ClassVar[str] = "LIVE_READINGS"
    CONTEXT_CATEGORY: ClassVar[str] = "LIVE_DATA"

    readings: list[Reading]
    written: str = ""  # the value whose write these readings confirm

    def as_result(self) -> Result:
        answer = "; ".join(f"{reading.channel}: {reading.headline}" for reading in self.readings)
        return Result(
            headline=self.written and f"Wrote {self.written}",
            answer=f"Wrote {self.written} and read back {answer}" if self.written else answer,
            figures=[reading.figure for reading in self.readings],
            about={r.channel: r.description for r in self.readings if r.description},
            method={"readings": "\n".join(f"{r.channel}: {r.detail}" for r in self.readings)},
        )

    def get_summary(self) -> dict[str, Any]:
        return self.as_result().get_summary()
