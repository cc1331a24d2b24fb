"""Errors and warnings that point at a line of the user's source."""

import linecache
import unicodedata
import warnings
from typing import Any, NamedTuple

from ascpy.dialects.wording import listing as listing

# In the source for the CPU model, it follows the `#line` of each line of `asc.inline`.
INLINE_MARK = "// asc.inline"


class Position(NamedTuple):
    file: str
    line: int
    # From 1, in UTF-8 bytes, as Python's own positions count.
    column: int = 1


def position_of(location: Any) -> Position:
    """The position that an xDSL location names."""
    if isinstance(location, Position):
        return location
    if not hasattr(location, "filename"):
        return Position("<unknown>", 0)
    return Position(location.filename.data, location.line.data, location.column.data)


def _render(severity: str, message: str, fix: str, position: Position) -> str:
    line = linecache.getline(position.file, position.line).rstrip()
    before = line.encode()[: position.column - 1].decode(errors="ignore")
    summary, *details = message.split("\n")
    parts = [f"{position.file}:{position.line}:{len(before) + 1}: {severity}: {summary}"]
    if line:
        wide = sum(unicodedata.east_asian_width(char) in "WF" for char in before)
        parts += [line.expandtabs(4), " " * (len(before.expandtabs(4)) + wide) + "^"]
    return "\n".join([*parts, *details, *([f"fix: {fix}"] if fix else [])])


class _Diagnostic(Exception):
    severity = ""

    def __init__(self, message: str, fix: str, location: Any) -> None:
        self.message, self.fix, self.position = message, fix, position_of(location)
        super().__init__(_render(self.severity, message, fix, self.position))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.message, self.fix, self.position)


class CompileError(_Diagnostic):
    """A kernel was refused. The text gives the line, a caret and the way to fix it."""

    severity = "error"


class CompileWarning(_Diagnostic, UserWarning):
    """A kernel compiles, but perhaps not to what its author meant."""

    severity = "warning"


_already_shown: dict[Any, Any] = {}


def warn(message: str, fix: str, location: Any) -> None:
    warning = CompileWarning(message, fix, location)
    file, line, _ = warning.position
    warnings.warn_explicit(warning, CompileWarning, file, line, registry=_already_shown)


def misplaced(what: str, location: Any) -> CompileError:
    """Both tracing and a pass find this mistake."""
    return CompileError(
        f"{what} cannot be used inside a vector function",
        "use asc.reg here, and do this in the kernel that calls it",
        location,
    )
