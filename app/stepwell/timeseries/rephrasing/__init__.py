"""Puts a request as people type it into the words that the grammar reads. The user is shown the result."""

from stepwell.timeseries.rephrasing.request import rephrased

__all__ = ["rephrased"]
