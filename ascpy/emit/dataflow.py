"""Moved to analysis."""

from ascpy.analysis.reaching_definitions import Definitions

Origins = Definitions
