"""Moved to analysis."""

from typing import Any

from ascpy.analysis import overflow
from ascpy.analysis.overflow import GROWING as GROWING
from ascpy.analysis.overflow import operator_of as operator_of
from ascpy.analysis.overflow import true_operands as true_operands


def Overflows(functions: Any, origins: Any, given: Any) -> overflow.Overflows:
    return overflow.Overflows(origins, given)
