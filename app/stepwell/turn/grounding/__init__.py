"""Checks that the figures in a model's text are those of the results."""

from stepwell.turn.grounding.checker import Grounding, SentenceGate, Support
from stepwell.turn.grounding.figures import GivenFigure, figures_in, reference_figures, row_count

__all__ = ["GivenFigure", "Grounding", "SentenceGate", "Support", "figures_in", "reference_figures", "row_count"]
