"""Context providers: values computed for each turn, put into prompts under their scope, and never stored."""

from stepwell.providers.gathering import Gathered
from stepwell.providers.llm_safe import LLMSafe
from stepwell.providers.provider import ContextInteraction, ContextProvider, ContextRequest, TemporalScope
from stepwell.providers.registries import ContextRegistries, ContextRegistryBuilder
from stepwell.providers.signal import Signal

__all__ = [
    "ContextInteraction",
    "ContextProvider",
    "ContextRegistries",
    "ContextRegistryBuilder",
    "ContextRequest",
    "Gathered",
    "LLMSafe",
    "Signal",
    "TemporalScope",
]
