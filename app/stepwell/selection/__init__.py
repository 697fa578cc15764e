"""Local retrieval: which capabilities a request needs, found with no model call."""

from stepwell.selection.cards import CapabilityCard, Match
from stepwell.selection.embedder import Embedder
from stepwell.selection.index import CapabilityIndex
from stepwell.selection.model_source import default_embeddings

__all__ = ["CapabilityCard", "CapabilityIndex", "Embedder", "Match", "default_embeddings"]
