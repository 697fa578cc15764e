"""The time-series side of an alert: its condition, its checks and its trial on the past."""
