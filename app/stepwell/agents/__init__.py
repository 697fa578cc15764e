"""Agents, their tools, and handoffs between them."""

from stepwell.agents.agent import Agent, UpdateSystemMessage
from stepwell.agents.conditions import (
    ContextStrLLMCondition,
    ExpressionAvailableCondition,
    ExpressionContextCondition,
    StringAvailableCondition,
    StringContextCondition,
    StringLLMCondition,
)
from stepwell.agents.handoffs import OnCondition, OnContextCondition
from stepwell.agents.targets import AgentNameTarget, AgentTarget, RevertToUserTarget, StayTarget, TerminateTarget
from stepwell.agents.tools import ReplyResult, Tool

__all__ = [
    "Agent",
    "AgentNameTarget",
    "AgentTarget",
    "ContextStrLLMCondition",
    "ExpressionAvailableCondition",
    "ExpressionContextCondition",
    "OnCondition",
    "OnContextCondition",
    "ReplyResult",
    "RevertToUserTarget",
    "StayTarget",
    "StringAvailableCondition",
    "StringContextCondition",
    "StringLLMCondition",
    "TerminateTarget",
    "Tool",
    "UpdateSystemMessage",
]
