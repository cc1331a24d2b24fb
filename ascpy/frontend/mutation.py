"""Refuses changes to Python objects under run-time control.

A branch or a loop body is traced once, so `items.append(x)` there would happen once whatever the
device does. Every Python object that the code can reach is compared before and after.
"""

import ast
from collections.abc import Callable, Collection, Iterable
from functools import partial
from types import FunctionType, ModuleType
from typing import Any

from ascpy.diagnostics import CompileError, Position, position_of
from ascpy.frontend.contents import is_atom, is_library, is_wrapper
from ascpy.frontend.reads import BoundFunction, paths_in, whole
from ascpy.frontend.snapshot import Snapshot
from ascpy.language.constexpr import Constant
from ascpy.language.location import here
from ascpy.language.structs import Struct
from ascpy.language.traced import Traced


def _is_the_compilers(value: Any) -> bool:
    """Whether ascpy itself keeps track of what happens to it."""
    kind = type(value)
    if issubclass(kind, Traced):
        return not issubclass(kind, Struct) or value._on_device
    if issubclass(kind, ModuleType):
        return is_library(value.__name__, "ascpy")
    if not is_library(kind.__module__, "ascpy", "xdsl") or issubclass(kind, Constant):
        return False
    return not (issubclass(kind, BoundFunction) or is_wrapper(value))


class _Reachable(Snapshot):
    def __init__(self, own: Collection[str]) -> None:
        super().__init__()
        self._own = own
        self.hidden = ""

    def ignores(self, value: Any) -> bool:
        return is_atom(value) or _is_the_compilers(value)

    def ignores_variable(self, name: str) -> bool:
        return name in self._own or super().ignores_variable(name)

    def meet_unreadable(self, value: Any) -> None:
        self.hidden = type(value).__name__


class Watch:
    def __init__(
        self, roots: Iterable[tuple[str, Any]], statement: Any, own: Collection[str] = ()
    ) -> None:
        """The roots are variables of `statement`, if that is a node, and are otherwise used whole.

        `own` names the locals that the traced code itself may rebind.
        """
        self._states: list[tuple[str, _Reachable]] = []
        for name, root in roots:
            if not (is_atom(root) or _is_the_compilers(root)):
                state = _Reachable(own)
                paths = partial(paths_in, statement, name.strip("`"))
                state.add(root, paths if isinstance(statement, ast.AST) else whole)
                self._states.append((name, state))

    def watch(self, name: str, read: Callable[[], list[Any]]) -> None:
        state = _Reachable(())
        state.note_all(read)
        self._states.append((name, state))

    def check(self, node: ast.AST | None, control: str) -> None:
        for name, state in self._states:
            if state.hidden:
                raise CompileError(
                    f"Python state behind {name} may change {control}, where it would change once, "
                    f"at compile time: a {state.hidden} does not show whether it has",
                    "take what you need from it beforehand, into a local variable",
                    _likely_change(node, name.strip("`")),
                )
            if not state.holds():
                raise CompileError(
                    f"Python state behind {name} changes {control}, where it would change once, at "
                    "compile time, whatever the device does",
                    "keep run-time state in a local variable, an asc.array or a tensor; a loop "
                    "with constant bounds can instead be unrolled with asc.static_range",
                    _likely_change(node, name.strip("`")),
                )


def functions_reached(roots: Iterable[Any]) -> list[FunctionType]:
    """The user's own functions among what the roots can reach."""
    state = _Reachable(())
    for root in roots:
        state.add(root)
    functions = (each for each in state.reached() if type(each) is FunctionType)
    return [each for each in functions if not is_library(each.__globals__.get("__name__"))]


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
