"""Moved."""

from ascpy.analysis.argument_reach import Reach as Reach
