"""What the capabilities about recordings store."""

from stepwell import Result
from stepwell.documents.passage import Passage
from stepwell.timeseries.capabilities import Analysis, JobResult, Note, SavedFile, StudyResult

__all__ = ["Analysis", "JobResult", "Note", "Passage", "Result", "SavedFile", "StudyResult"]
