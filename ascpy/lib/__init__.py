"""The host libraries that pyasc programs import."""

from ascpy.lib import host, runtime

__all__ = ["host", "runtime"]
