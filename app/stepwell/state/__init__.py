"""The graph's state, and functions over it."""

from stepwell.state.agent_state import AgentState
from stepwell.state.plan import ExecutionPlan, ExecutionResult, PlannedStep
from stepwell.state.state_manager import StateManager

__all__ = ["AgentState", "ExecutionPlan", "ExecutionResult", "PlannedStep", "StateManager"]
