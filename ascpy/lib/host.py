"""pyasc's host library tiles matrix multiplications: each of its names says so when used."""

from ascpy.language.absent import Absent, find


def __getattr__(name: str) -> Absent:
    if absent := find(f"lib.host.{name}"):
        return absent
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}", name=name)
