"""Gives a postponed or quoted annotation the value that it had where it was written."""

import dis
import inspect
import linecache
import sys
import warnings
from collections.abc import Iterator
from contextlib import suppress
from types import CodeType, FrameType
from typing import Any, ForwardRef

from ascpy.language.location import user_frame

_STORES = ("STORE_FAST", "STORE_DEREF", "STORE_NAME", "STORE_GLOBAL")


class OutOfReach(NameError):
    """The name had a value where the annotation was written, and Python has not kept it."""


class Scopes:
    """The names that a `def` or `class` statement, which has just run, could see."""

    def __init__(self, owner: Any) -> None:
        self._own: dict[str, Any] = {}
        frames = list(_callers())
        if isinstance(owner, type):
            fields = vars(owner).get("__annotations__", ())
            self._own = {name: value for name, value in vars(owner).items() if name not in fields}
            bodies = ((c, f) for f in frames for c in _inner(f.f_code))
            code, frame = next(
                ((c, f) for c, f in bodies if c.co_qualname == owner.__qualname__),
                (user_frame().f_code, user_frame()),
            )
            module = vars(sys.modules[owner.__module__]) if owner.__module__ in sys.modules else {}
            self._globals = frame.f_globals if code is not frame.f_code else module
        else:
            code, self._globals = owner.__code__, owner.__globals__
            for name, cell in zip(code.co_freevars, owner.__closure__ or (), strict=True):
                with suppress(ValueError):
                    self._own[name] = cell.cell_contents
        # The running scopes around the statement, innermost first; then the code of the last.
        self._frames: list[FrameType] = []
        self._reassigned: set[str] = set()
        for frame in frames:
            if any(each is code for each in _inner(frame.f_code)):
                if not self._frames and not isinstance(owner, type):
                    self._reassigned = _reassigned_since(code, frame)
                # A class's names are hidden from the scopes inside its members.
                if not self._frames or _is_function(frame.f_code) or _is_module(frame.f_code):
                    self._frames.append(frame)
                code = frame.f_code
        self._outermost = code

    def __getitem__(self, name: str) -> Any:
        if name in self._reassigned:
            raise OutOfReach(f"{name!r} may have changed since the `def`", name=name)
        if name in self._own:
            return self._own[name]
        for frame in self._frames:
            if _is_module(frame.f_code) and frame.f_locals is frame.f_globals:
                break
            if name in frame.f_locals:
                return frame.f_locals[name]
            if name in (*frame.f_code.co_varnames, *frame.f_code.co_cellvars):
                raise NameError(f"{name!r} has no value yet", name=name)
        if "<locals>" in self._outermost.co_qualname and name in self._finished_locals():
            raise OutOfReach(f"{name!r} is a local of a function that has returned", name=name)
        raise KeyError(name)

    def _finished_locals(self) -> set[str]:
        """Of the functions around the outermost running scope; only their text shows them."""
        code = self._outermost
        text = "".join(linecache.getlines(code.co_filename, self._globals))
        pending: list[tuple[CodeType, set[str]]] = []
        with suppress(SyntaxError), warnings.catch_warnings(action="ignore"):
            pending.append((compile(text, code.co_filename, "exec", dont_inherit=True), set()))
        found: set[str] = set()
        while pending:
            each, names = pending.pop()
            if each.co_qualname == code.co_qualname:
                found |= names
            names = names | {*each.co_varnames, *each.co_cellvars}
            pending += [(inner, names) for inner in _inner(each)]
        return found

    def value_of(self, annotation: Any) -> Any:
        """Raises what evaluating it raises, such as a NameError."""
        # A quoted annotation that is postponed as well is text twice over.
        for _ in range(2):
            if isinstance(annotation, ForwardRef):
                annotation = annotation.__forward_arg__
            if isinstance(annotation, str):
                annotation = eval(annotation, self._globals, self)  # type: ignore[arg-type]
        return annotation


def _reassigned_since(code: CodeType, frame: FrameType) -> set[str]:
    """The names that had a value at a `def`, and may have been given another since."""
    last = max(line or 0 for _, _, line in code.co_lines())
    if code.co_firstlineno <= frame.f_lineno <= last:
        return set()
    steps = list(dis.get_instructions(frame.f_code))
    made, now = max(step.offset for step in steps if step.argval is code), frame.f_lasti
    jumps = [
        step.argval for step in steps if step.opcode in dis.hasjrel and made < step.offset < now
    ]
    stores = [step for step in steps if step.opname in _STORES]
    before = {*inspect.getargs(frame.f_code).args, *(s.argval for s in stores if s.offset < made)}
    start = min([made, *jumps])
    return before & {s.argval for s in stores if now < made or start <= s.offset < now}


def _callers() -> Iterator[FrameType]:
    frame: FrameType | None = user_frame()
    while frame is not None:
        yield frame
        frame = frame.f_back


def _inner(code: CodeType) -> list[CodeType]:
    return [constant for constant in code.co_consts if isinstance(constant, CodeType)]


def _is_function(code: CodeType) -> bool:
    return bool(code.co_flags & inspect.CO_NEWLOCALS)


def _is_module(code: CodeType) -> bool:
    return code.co_name == "<module>"
