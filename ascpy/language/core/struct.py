"""Where pyasc programs find structs."""

from ascpy.language.structs import Field, Struct, StructField

__all__ = ["Field", "Struct", "StructField"]
