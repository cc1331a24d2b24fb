"""pyasc's `asc.language.basic`, which has the names of `ascpy`."""

from ascpy.language import public_name

__getattr__ = public_name
