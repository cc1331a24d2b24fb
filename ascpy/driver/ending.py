"""Ends a process that imported a kernel file, without losing what that wrote and never flushed."""

import atexit
import gc
import io
import sys
from collections.abc import Iterable
from contextlib import suppress
from types import ModuleType


def released_at_exit() -> list[ModuleType]:
    """Call it before the import, and add the user's modules to the list as they were loaded."""
    modules: list[ModuleType] = []
    # What is loaded so far is ascpy's, and no collection need walk it.
    gc.freeze()
    # Before any handler of the kernel file, and so run after them.
    atexit.register(_release, modules, _packages())
    return modules


def _release(modules: list[ModuleType], preloaded: set[str]) -> None:
    """Runs the finalisers of what the modules hold, as Python's exit would, the newest first.

    The collector finalises a cycle in any order, and could close a descriptor before the buffer
    above it is written. So open files are held meanwhile.
    """
    # A library's native objects may act as they are freed, with no `__del__` to show it.
    libraries = _packages() - preloaded - {module.__name__ for module in modules}
    if not libraries and not _has_finalisers():
        # Freeing the IR of a long kernel would add a tenth to its compile.
        return
    files = _open_files()
    for names in map(vars, reversed(modules)):
        while names:
            names.popitem()
    gc.collect()
    _each("flush", files)
    # A compressed file, such as gzip's, has an end to write to the plain one beneath it.
    layered = [file for file in files if type(file).__module__ != "_io"]
    _each("close", (file for file in layered if isinstance(file, io.BufferedIOBase)))
    _each("flush", files)


def _packages() -> set[str]:
    return {name for name in sys.modules if "." not in name}


def _has_finalisers() -> bool:
    kinds = set(map(type, gc.get_objects()))
    return any("__del__" in vars(base) for kind in kinds for base in kind.__mro__)


def _open_files() -> list[io.IOBase]:
    objects = gc.get_objects()
    # Not `isinstance`, which would ask every proxy and lazy module for its `__class__`.
    kinds = {kind for kind in set(map(type, objects)) if issubclass(kind, io.IOBase)}
    return [each for each in objects if type(each) in kinds]


def _each(method: str, files: Iterable[io.IOBase]) -> None:
    for file in files:
        # It is closed already, or its disk is full, which Python too ignores at exit.
        with suppress(OSError, ValueError):
            getattr(file, method)()
