"""Frees what kernel files leave behind, without losing what they wrote and never flushed.

The collector finalises a cycle in any order, and may close a file before its buffer is written.
A kernel file's globals are such a cycle, so its open files are held while the collector runs.
"""

import gc
import io
from collections.abc import Iterable
from contextlib import suppress

# Python empties this after its last collection of kernel files, which closes these in order.
_held: list[io.IOBase] = []


def set_aside() -> None:
    """What is loaded so far lives to the end, so no collection walks it, even at exit."""
    # A program that calls the command, and collects as usual, keeps its own ways.
    if not gc.isenabled():
        gc.freeze()


def _files(generation: int | None = None) -> list[io.IOBase]:
    """Those that were opened since `set_aside`, each before any that it may write to."""
    objects = gc.get_objects(generation)
    # Not `isinstance`, which would ask every proxy and lazy module for its `__class__`.
    kinds = {kind for kind in set(map(type, objects)) if issubclass(kind, io.IOBase)}
    return sorted((each for each in objects if type(each) in kinds), key=_depth)


def _depth(file: io.IOBase) -> tuple[bool, bool, bool]:
    return not _is_encoded(file), not isinstance(file, io.TextIOBase), isinstance(file, io.FileIO)


def _is_encoded(file: io.IOBase) -> bool:
    """Whether Python code, such as gzip's, stands between it and the disk."""
    with suppress(ValueError):
        file = file.buffer if isinstance(file, io.TextIOWrapper) else file
    return isinstance(file, io.BufferedIOBase) and type(file).__module__ != "_io"


def _each(method: str, files: Iterable[io.IOBase]) -> None:
    for file in files:
        # It is closed already, or its disk is full, which Python too ignores at exit.
        with suppress(OSError, ValueError):
            getattr(file, method)()


def hold_files() -> None:
    """For just before Python's own exit, which may unload a module before its files close."""
    _held.extend(_files())
    _each("close", filter(_is_encoded, _held))
    _each("flush", _held)


def collect_young() -> None:
    files = _files(0)
    gc.collect(0)
    _each("flush", files)


def close_files() -> None:
    """For a process that skips Python's own exit."""
    files = _files()
    gc.collect()
    _each("close", files)
