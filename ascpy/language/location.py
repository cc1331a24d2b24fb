"""Finds the user's line that is being traced."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from types import CodeType, FrameType
from typing import Any

from xdsl.dialects.builtin import FileLineColLoc

from ascpy.diagnostics import CompileError
from ascpy.dialects.asc.base import location

_INTERNAL = ("ascpy.language.", "ascpy.frontend.", "ascpy.operator.")
# These ask on behalf of their caller.
_GO_BETWEENS = ("abc", "ascpy.language.stand_in", "ascpy.language.run_time_text")
_PYTHONS_FILES = (os.path.dirname(os.__file__) + os.sep, "<frozen ", "<string>")
_MAX_REMEMBERED = 512

# By id, as hashing a long function's code is slow. Each entry keeps its code, and so its id, alive.
_positions: dict[int, tuple[CodeType, list[Any], dict[int, FileLineColLoc]]] = {}


def is_internal(frame: FrameType) -> bool:
    return str(frame.f_globals.get("__name__")).startswith(_INTERNAL)


def is_compilers(frame: FrameType) -> bool:
    """The built-in operators are written as a user's are."""
    module = str(frame.f_globals.get("__name__"))
    return module.startswith(("ascpy.", "xdsl.")) and not module.startswith("ascpy.ops.")


def is_asked_by_compiler() -> bool:
    """For a special method of a run-time value: whether the compiler's own code caused the call."""
    frame: Any = sys._getframe(2)
    while frame.f_globals.get("__name__") in _GO_BETWEENS:
        frame = frame.f_back
    return is_compilers(frame)


def location_in(code: CodeType, instruction: int) -> FileLineColLoc:
    known = _positions.get(id(code))
    if known is None:
        if len(_positions) >= _MAX_REMEMBERED:
            _positions.clear()
        known = _positions[id(code)] = code, list(code.co_positions()), {}
    _, positions, made = known
    if instruction not in made:
        line, _, column, _ = positions[instruction // 2]
        line, column = line or code.co_firstlineno, (column or 0) + 1
        made[instruction] = location(code.co_filename, line, column)
    return made[instruction]


def user_frame() -> FrameType:
    frame = sys._getframe(1)
    while is_internal(frame) and frame.f_back is not None:
        frame = frame.f_back
    return frame


def is_pythons(frame: FrameType) -> bool:
    """Whether it runs the standard library, or a method that the library generated."""
    file = frame.f_code.co_filename
    return file.startswith(_PYTHONS_FILES) and "-packages" not in file


_pinned: ContextVar[Any] = ContextVar("location", default=None)


@contextmanager
def located(where: Any) -> Iterator[None]:
    """For a pass, which has no line of the user's on its stack: names the one that it works for."""
    token = _pinned.set(where)
    try:
        yield
    finally:
        _pinned.reset(token)


def here() -> FileLineColLoc:
    pinned: FileLineColLoc | None = _pinned.get()
    if pinned is not None:
        return pinned
    frame = user_frame()
    if is_pythons(frame):
        while (is_pythons(frame) or is_internal(frame)) and frame.f_back is not None:
            frame = frame.f_back
    return location_in(frame.f_code, frame.f_lasti)


def refusal(message: str, fix: str) -> CompileError:
    """An error at the line being traced."""
    return CompileError(message, fix, here())
