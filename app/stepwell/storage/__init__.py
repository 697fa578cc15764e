"""Threads on disk: checkpoints, context, the step journal, artifacts and locks."""
