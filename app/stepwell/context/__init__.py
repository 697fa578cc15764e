"""Typed context: the one thing that crosses from a turn to the next."""

from stepwell.context.base import CapabilityContext
from stepwell.context.context_manager import ContextManager, load_context
from stepwell.context.summary import recursively_summarize_data

__all__ = ["CapabilityContext", "ContextManager", "load_context", "recursively_summarize_data"]
