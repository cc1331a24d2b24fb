"""Moved to analysis."""

from ascpy.analysis.rounding import deciding_floats as deciding_floats
