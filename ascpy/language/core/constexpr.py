"""Where pyasc programs find `ConstExpr`."""

from ascpy.language.constexpr import ConstExpr

__all__ = ["ConstExpr"]
