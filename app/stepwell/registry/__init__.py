"""A project's capabilities, context classes and providers."""

from stepwell.registry.registrations import CapabilityRegistration, ContextClassRegistration
from stepwell.registry.registry import Registry

__all__ = ["CapabilityRegistration", "ContextClassRegistration", "Registry"]
