"""pyasc's `asc.language.core`, which has the names of `ascpy`."""

from ascpy.language import public_name

__getattr__ = public_name
