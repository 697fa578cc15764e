"""The queries that a thread has run, which a follow-up goes on from, with a model or without."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from stepwell.timeseries.query.model import Query


@dataclass(frozen=True)
class Earlier:
    query: Query | None = None
    task: str = "analyze"
    """What was done with it."""
    found: tuple[str, ...] = ()
    """The stretches of time that the last result singled out: its episodes, its top groups, or the time of its peak."""
    query_before: Query | None = None
    unanswered: bool = False
    """Whether a request since then got no answer."""
    request: str = ""
    parameters: Mapping[str, Any] = field(default_factory=dict)

    @property
    def ranges_before(self) -> list[str]:
        """Those of the query before the last, if it asked the same of another time."""
        one, last = self.query_before, self.query
        return one.during if one and last and one != last == one.as_query(during=last.during) else []
