"""Where pyasc programs find dtypes."""

from ascpy.language import dtypes as KnownTypes
from ascpy.language import public_name
from ascpy.language.dtypes import DataType

__all__ = ["DataType", "KnownTypes"]
__getattr__ = public_name
