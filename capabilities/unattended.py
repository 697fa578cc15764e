"""Alerts and schedules by asking. Without `AddAlert`, the project has no alerts at all."""

from stepwell.timeseries.capabilities import AddAlert, HandoverReport  # noqa: F401
from stepwell.unattended.capabilities import AddSchedule, ManageAlerts  # noqa: F401
