"""Moved to aliases."""

from ascpy.analysis.aliases import pointees as pointees
