"""Capabilities: the units of work that plans are made of."""

from stepwell.capability.base import BaseCapability
from stepwell.capability.failure import ErrorClassification, ErrorSeverity
from stepwell.capability.node import capability_node
from stepwell.capability.parts import Clarification, ReadsRequests, ShowsOnPage, TypingHelp

__all__ = [
    "BaseCapability",
    "Clarification",
    "ErrorClassification",
    "ErrorSeverity",
    "ReadsRequests",
    "ShowsOnPage",
    "TypingHelp",
    "capability_node",
]
