"""Where pyasc programs find dtypes."""

from ascpy.language import dtypes as KnownTypes
from ascpy.language.dtypes import DataType

__all__ = ["DataType", "KnownTypes"]
