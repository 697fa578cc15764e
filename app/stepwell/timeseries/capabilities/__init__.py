"""The capabilities about recordings. A project has those that a module in its `capabilities/` folder imports."""

from stepwell.timeseries.capabilities.alarms import ReviewAlarms
from stepwell.timeseries.capabilities.alerts import AddAlert
from stepwell.timeseries.capabilities.batches import CompareBatches
from stepwell.timeseries.capabilities.control import ControlChart, FindOscillation
from stepwell.timeseries.capabilities.figures import NamedFigure
from stepwell.timeseries.capabilities.files import EnergyReport, Export, Plot, Report, WriteReport
from stepwell.timeseries.capabilities.forecast import Forecast
from stepwell.timeseries.capabilities.handover import HandoverReport
from stepwell.timeseries.capabilities.jobs import (
    AuditData,
    FindRelated,
    InspectData,
    ListAnomalies,
    ListChannels,
    WhatChanged,
)
from stepwell.timeseries.capabilities.notes import ListNotes, RememberNote
from stepwell.timeseries.capabilities.queries import Analyze, SuggestRequests
from stepwell.timeseries.capabilities.results import Analysis, JobResult, Note, SavedFile, StudyResult
from stepwell.timeseries.capabilities.savings import CompareToBaseline
from stepwell.timeseries.capabilities.status import ShowStatus

__all__ = [
    "AddAlert",
    "Analysis",
    "Analyze",
    "AuditData",
    "CompareBatches",
    "CompareToBaseline",
    "ControlChart",
    "EnergyReport",
    "Export",
    "FindOscillation",
    "FindRelated",
    "Forecast",
    "HandoverReport",
    "InspectData",
    "JobResult",
    "ListAnomalies",
    "ListChannels",
    "ListNotes",
    "NamedFigure",
    "Note",
    "Plot",
    "RememberNote",
    "Report",
    "ReviewAlarms",
    "SavedFile",
    "ShowStatus",
    "StudyResult",
    "SuggestRequests",
    "WhatChanged",
    "WriteReport",
]  # fmt: skip
