"""Where pyasc programs find dtypes."""

import ascpy
from ascpy.language import dtypes as KnownTypes
from ascpy.language.dtypes import DataType

__all__ = ["DataType", "KnownTypes"]
__getattr__ = vars(ascpy)["__getattr__"]
