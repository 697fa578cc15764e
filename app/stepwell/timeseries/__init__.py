"""Recordings, time ranges and their analysis: for an application's capabilities, never for the core."""

from stepwell.timeseries.asking import clarified, request_of, series_question
from stepwell.timeseries.channel_file import read_channel_file
from stepwell.timeseries.choosing import choose_channels, coverage, refuse_vague_times
from stepwell.timeseries.curves import curves_of
from stepwell.timeseries.evidence import evidence_for
from stepwell.timeseries.findings import Figure, Findings
from stepwell.timeseries.intervals import Interval
from stepwell.timeseries.inventory import inventory
from stepwell.timeseries.patterns import correlate, fit_trends, list_anomalies, list_gaps
from stepwell.timeseries.plots import draw
from stepwell.timeseries.problems import RecordingError, Unclear
from stepwell.timeseries.questions import read_question
from stepwell.timeseries.recordings import Channel, Recordings, data_differs, data_version, open_recordings
from stepwell.timeseries.rephrasing import rephrased
from stepwell.timeseries.report import exchanges_of, render_report
from stepwell.timeseries.saving import file_name, save_bytes, save_csv
from stepwell.timeseries.series import Series
from stepwell.timeseries.statistics import compute
from stepwell.timeseries.time_ranges import Surroundings, resolve_range
from stepwell.timeseries.wording import read_wording

__all__ = [
    "Channel",
    "Figure",
    "Findings",
    "Interval",
    "RecordingError",
    "Recordings",
    "Series",
    "Surroundings",
    "Unclear",
    "choose_channels",
    "clarified",
    "compute",
    "correlate",
    "coverage",
    "curves_of",
    "data_differs",
    "data_version",
    "draw",
    "evidence_for",
    "exchanges_of",
    "file_name",
    "fit_trends",
    "inventory",
    "list_anomalies",
    "list_gaps",
    "open_recordings",
    "read_channel_file",
    "read_question",
    "read_wording",
    "refuse_vague_times",
    "render_report",
    "rephrased",
    "request_of",
    "resolve_range",
    "save_bytes",
    "save_csv",
    "series_question",
]
