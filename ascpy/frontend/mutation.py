"""Refuses changes to Python objects under run-time control.

A branch or a loop body is traced once, so `items.append(x)` there would happen once whatever the
device does. Every Python object that the code can reach is compared before and after.
"""

import ast
import sys
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator
from enum import Enum
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from ascpy.diagnostics import CompileError, Position, position_of
from ascpy.frontend.merging import same
from ascpy.language.dtypes import DataType
from ascpy.language.location import here
from ascpy.language.structs import Struct
from ascpy.language.traced import Traced

_IMMUTABLE = (int, float, complex, str, bytes, range, type(None), Enum, DataType)
_LIBRARIES = sys.stdlib_module_names | {"numpy", "ml_dtypes", "torch", "xdsl", "ascpy"}
_MISSING = object()

State = Callable[[], list[Any]]


def _is_library(module: str | None) -> bool:
    loaded = sys.modules.get(module or "")
    package = (module or "").partition(".")[0]
    # A user's file may be named like a standard module that is not the one loaded.
    return package in _LIBRARIES and getattr(loaded, "__spec__", None) is not None


def names_in(code: CodeType) -> set[str]:
    """The globals and attributes that the code may use."""
    inner = [names_in(constant) for constant in code.co_consts if isinstance(constant, CodeType)]
    return set(code.co_names).union(*inner)


def cell_content(cell: Any) -> Any:
    try:
        return cell.cell_contents
    except ValueError:
        return _MISSING


class Watch:
    def __init__(
        self,
        roots: Iterable[tuple[str, Any]],
        mentioned: Collection[str],
        own: Collection[str] = (),
    ) -> None:
        """`own` names the locals that the traced code itself may rebind."""
        self.own = own
        self.states: list[tuple[str, State, list[Any]]] = []
        seen: set[int] = set()
        for name, root in roots:
            pending: list[tuple[Any, Collection[str]]] = [(root, mentioned)]
            while pending:
                value, names = pending.pop()
                if isinstance(value, _IMMUTABLE) or id(value) in seen:
                    continue
                if not isinstance(value, ModuleType):
                    seen.add(id(value))
                if isinstance(value, FunctionType):
                    names = names_in(value.__code__)
                for state in self._states(value, names):
                    before = state()
                    self.states.append((name, state, before))
                    nested = isinstance(value, ModuleType)
                    pending += [
                        (item, names)
                        for item in before
                        if not (nested and type(item) is ModuleType)
                    ]

    def watch(self, name: str, state: State) -> None:
        self.states.append((name, state, state()))

    def _states(self, value: Any, names: Collection[str]) -> Iterator[State]:
        """Functions that each list a part of the object's current content."""
        if isinstance(value, Traced) and (not isinstance(value, Struct) or value._on_device):
            return
        if isinstance(value, list | tuple | deque | set | frozenset):
            yield lambda: list(value)
        elif isinstance(value, dict):
            yield lambda: [*value, *value.values()]
        elif isinstance(value, ModuleType | type):
            if not _is_library(value.__module__ if isinstance(value, type) else value.__name__):
                listed = sorted(vars(value) if isinstance(value, type) else names)
                yield lambda: [vars(value).get(n, _MISSING) for n in listed if n[:2] != "__"]
        elif isinstance(value, FunctionType):
            yield from self._function_states(value, sorted(names))
        elif isinstance(value, MethodType):
            yield lambda: [value.__self__, value.__func__]
        elif hasattr(value, "__wrapped__") and _is_library(type(value).__module__):
            yield lambda: [value.__wrapped__]
        elif isinstance(value, Iterator):
            # Its position cannot be read, and code that names one is about to advance it.
            yield lambda: [object()]
        elif isinstance(value, bytearray) or hasattr(value, "tobytes"):
            yield lambda: [bytes(value) if isinstance(value, bytearray) else value.tobytes()]
        elif type(value).__name__ == "builtin_function_or_method":
            yield lambda: [value.__self__]
        elif type(value).__module__ == "types" or not _is_library(type(value).__module__):
            slots = [s for kind in type(value).__mro__ for s in vars(kind).get("__slots__", ())]
            yield lambda: [
                type(value),
                *getattr(value, "__dict__", {}).values(),
                *[getattr(value, slot, _MISSING) for slot in slots if slot[:2] != "__"],
            ]

    def _function_states(self, function: Any, names: list[str]) -> Iterator[State]:
        if hasattr(function, "__wrapped__"):
            yield lambda: [function.__wrapped__]
        if _is_library(function.__module__):
            return
        cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
        watched = [c for name, c in cells if name not in self.own and not name.startswith("_ascpy")]
        yield lambda: [
            *map(cell_content, watched),
            *[function.__globals__.get(name, _MISSING) for name in names],
            *(function.__defaults__ or ()),
        ]

    def check(self, node: ast.AST | None, control: str) -> None:
        for name, state, before in self.states:
            after = state()
            if len(after) != len(before) or not all(map(same, before, after)):
                raise CompileError(
                    f"Python state behind {name} changes {control}, where it would change once, at "
                    "compile time, whatever the device does",
                    "keep run-time state in a local variable, an asc.array or a tensor; or unroll "
                    "the loop with asc.static_range",
                    _likely_change(node, name.strip("`")),
                )


def _likely_change(node: ast.AST | None, name: str) -> Position:
    """The first place that assigns into `name` or calls it; else the first that mentions it."""

    def root(part: Any) -> Any:
        return root(part.value) if isinstance(part, ast.Attribute | ast.Subscript) else part

    ranked = []
    for part in ast.walk(node) if node else ():
        subject = part.func if isinstance(part, ast.Call) else part
        if getattr(root(subject), "id", None) == name:
            stores = isinstance(getattr(part, "ctx", None), ast.Store | ast.Del)
            rank = 0 if stores else 1 if isinstance(part, ast.Call) else 2
            ranked.append((rank, part.lineno, part.col_offset + 1))  # type: ignore[attr-defined]
    fallback = position_of(here())
    return Position(fallback.file, *min(ranked)[1:]) if ranked else fallback
