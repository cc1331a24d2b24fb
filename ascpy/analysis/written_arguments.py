"""Moved."""

from ascpy.analysis.argument_uses import listed_arguments as listed_arguments
from ascpy.analysis.argument_uses import written_arguments as written_arguments
