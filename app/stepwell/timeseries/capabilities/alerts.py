"""`add_alert`, for the conditions of a query."""

from stepwell.capability.node import capability_node
from stepwell.timeseries.alerts.watcher import RecordingsWatcher
from stepwell.timeseries.capabilities.queries import written_out
from stepwell.timeseries.capabilities.reading import ReadByGrammar
from stepwell.timeseries.capabilities.thread import scope_of
from stepwell.timeseries.query.model import Query
from stepwell.unattended.capabilities import AlertAdding


@capability_node
class AddAlert(AlertAdding, ReadByGrammar):
    watcher = RecordingsWatcher()

    def condition(self, where: str) -> str:
        return written_out(Query(where=where), scope_of(self.settings, self.context)).where or ""
