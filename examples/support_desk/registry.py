"""A bicycle shop's support desk. Every request starts at triage, unless an agent has just asked a question."""

from pathlib import Path

from stepwell import Registry

registry = Registry.discover(
    Path(__file__).parent,
    initial_agent="triage",
    variables={"account": None, "failed_fixes": 0, "refunded": []},
)
