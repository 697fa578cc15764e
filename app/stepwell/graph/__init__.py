"""The graph of a turn: six nodes, the same for any registry."""

from stepwell.graph.build import build_graph

__all__ = ["build_graph"]
