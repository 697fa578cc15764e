"""Stepwell: typed, checked, durable plans over your own capabilities.

Everything public is here. Names load on first use, so that the command line starts without LangGraph.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from stepwell.assistant.assistant import Assistant as Assistant
    from stepwell.capability import (
        BaseCapability as BaseCapability,
        Clarification as Clarification,
        ErrorClassification as ErrorClassification,
        ErrorSeverity as ErrorSeverity,
        ReadsRequests as ReadsRequests,
        ShowsOnPage as ShowsOnPage,
        TypingHelp as TypingHelp,
        capability_node as capability_node,
    )
    from stepwell.capability.dependencies import Dependency as Dependency
    from stepwell.capability.page import (
        Change as Change,
        Chart as Chart,
        FileQuestion as FileQuestion,
        Line as Line,
        ListedChannel as ListedChannel,
        Strip as Strip,
    )
    from stepwell.capability.providers import (
        ContextInteraction as ContextInteraction,
        ContextProvider as ContextProvider,
        ContextRegistries as ContextRegistries,
        ContextRegistryBuilder as ContextRegistryBuilder,
        ContextRequest as ContextRequest,
        LLMSafe as LLMSafe,
        Signal as Signal,
        TemporalScope as TemporalScope,
    )
    from stepwell.capability.registry import (
        CapabilityRegistration as CapabilityRegistration,
        ContextClassRegistration as ContextClassRegistration,
        Registry as Registry,
    )
    from stepwell.context import (
        CapabilityContext as CapabilityContext,
        ContextManager as ContextManager,
        load_context as load_context,
        recursively_summarize_data as recursively_summarize_data,
    )
    from stepwell.context.artifact import Artifact as Artifact
    from stepwell.context.dialog import Context as Context, Message as Message, get_last_index as get_last_index
    from stepwell.context.events import (
        Event as Event,
        HandoffEvent as HandoffEvent,
        InputRequestEvent as InputRequestEvent,
        ModelRequestEvent as ModelRequestEvent,
        NoticeEvent as NoticeEvent,
        PlanEvent as PlanEvent,
        SpeakerEvent as SpeakerEvent,
        StartEvent as StartEvent,
        StepEvent as StepEvent,
        TextEvent as TextEvent,
        ToolCallEvent as ToolCallEvent,
        ToolResultEvent as ToolResultEvent,
        Turn as Turn,
        TurnEvent as TurnEvent,
    )
    from stepwell.context.expressions import (
        ContextExpression as ContextExpression,
        ContextStr as ContextStr,
        MissingVariableError as MissingVariableError,
    )
    from stepwell.context.state import (
        AgentState as AgentState,
        StateManager as StateManager,
    )
    from stepwell.context.variables import ContextVariables as ContextVariables
    from stepwell.errors import (
        AccessError as AccessError,
        ApprovalError as ApprovalError,
        BudgetError as BudgetError,
        CapabilityError as CapabilityError,
        ConfigurationError as ConfigurationError,
        ContextError as ContextError,
        ModelError as ModelError,
        PlanError as PlanError,
        StepwellError as StepwellError,
        StorageError as StorageError,
        ThreadError as ThreadError,
    )
    from stepwell.language.retrieval import CapabilityCard as CapabilityCard, CapabilityIndex as CapabilityIndex
    from stepwell.mcp import McpServer as McpServer
    from stepwell.people import User as User
    from stepwell.results.figures import Figure as Figure, Table as Table
    from stepwell.results.result import Finding as Finding, Remark as Remark, Result as Result
    from stepwell.settings import Settings as Settings
    from stepwell.turn.agents import (
        Agent as Agent,
        AgentNameTarget as AgentNameTarget,
        AgentTarget as AgentTarget,
        ContextStrLLMCondition as ContextStrLLMCondition,
        ExpressionAvailableCondition as ExpressionAvailableCondition,
        ExpressionContextCondition as ExpressionContextCondition,
        OnCondition as OnCondition,
        OnContextCondition as OnContextCondition,
        ReplyResult as ReplyResult,
        RevertToUserTarget as RevertToUserTarget,
        StayTarget as StayTarget,
        StringAvailableCondition as StringAvailableCondition,
        StringContextCondition as StringContextCondition,
        StringLLMCondition as StringLLMCondition,
        TerminateTarget as TerminateTarget,
        Tool as Tool,
        UpdateSystemMessage as UpdateSystemMessage,
    )
    from stepwell.turn.graph import build_graph as build_graph
    from stepwell.turn.stock_providers import (
        ClockAndDataProvider as ClockAndDataProvider,
        EarlierTurnsProvider as EarlierTurnsProvider,
        OpenWorkProvider as OpenWorkProvider,
    )

_MODULES = {
    "errors": "AccessError ApprovalError BudgetError CapabilityError ConfigurationError ContextError ModelError"
    " PlanError StepwellError StorageError ThreadError",
    "context": "CapabilityContext ContextManager load_context recursively_summarize_data",
    "context.artifact": "Artifact",
    "context.dialog": "Context Message get_last_index",
    "context.variables": "ContextVariables",
    "context.state": "AgentState StateManager",
    "capability": "BaseCapability Clarification ErrorClassification ErrorSeverity ReadsRequests ShowsOnPage"
    " TypingHelp capability_node",
    "capability.dependencies": "Dependency",
    "capability.page": "Change Chart FileQuestion Line ListedChannel Strip",
    "results.figures": "Figure Table",
    "results.result": "Finding Remark Result",
    "people": "User",
    "settings": "Settings",
    "language.retrieval": "CapabilityCard CapabilityIndex",
    "assistant.assistant": "Assistant",
    "capability.registry": "CapabilityRegistration ContextClassRegistration Registry",
    "turn.graph": "build_graph",
    "mcp": "McpServer",
    "context.events": "Event HandoffEvent InputRequestEvent ModelRequestEvent"
    " NoticeEvent PlanEvent SpeakerEvent StartEvent"
    " StepEvent TextEvent ToolCallEvent ToolResultEvent"
    " Turn TurnEvent",
    "context.expressions": "ContextExpression ContextStr MissingVariableError",
    "capability.providers": "ContextInteraction ContextProvider ContextRegistries ContextRegistryBuilder"
    " ContextRequest LLMSafe Signal TemporalScope",
    "turn.agents": "Agent AgentNameTarget AgentTarget ContextStrLLMCondition"
    " ExpressionAvailableCondition ExpressionContextCondition OnCondition OnContextCondition"
    " ReplyResult RevertToUserTarget StayTarget StringAvailableCondition"
    " StringContextCondition StringLLMCondition TerminateTarget Tool"
    " UpdateSystemMessage",
    "turn.stock_providers": "ClockAndDataProvider EarlierTurnsProvider OpenWorkProvider",
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names.split()}

if not TYPE_CHECKING:
    __all__ = sorted(_HOMES)

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'stepwell' has no attribute '{name}'")
        value = globals()[name] = getattr(import_module(f"stepwell.{_HOMES[name]}"), name)
        return value

    def __dir__() -> list[str]:
        return __all__
