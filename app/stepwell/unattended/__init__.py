"""Work that nobody is there for: alerts, schedules, and the messages that they send."""
