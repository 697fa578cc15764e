"""Optional parts of the product, and how to get one that is missing."""

from importlib.util import find_spec

from stepwell.errors import ConfigurationError


def install_hint(extra: str) -> str:
    return f'In a clone, run: pip install ".[{extra}]"'


def require_extra(extra: str, purpose: str, *modules: str) -> None:
    """Raise ConfigurationError, with the command that installs `extra`, unless each top-level module is there."""
    if any(find_spec(module) is None for module in modules):
        raise ConfigurationError(f"{purpose} needs the `{extra}` extra. {install_hint(extra)}")
