"""Moved to control_flow."""

from ascpy.analysis.control_flow import Program as Program
from ascpy.analysis.control_flow import common_loops as common_loops
