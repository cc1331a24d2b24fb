"""Refuses changes to Python objects under run-time control.

A branch or a loop body is traced once, so `items.append(x)` there would happen once whatever the
device does. Every Python object that the code can reach is compared before and after.
"""

import ast
import sys
from collections.abc import Callable, Collection, Iterable
from enum import Flag
from functools import cached_property, partial
from types import FunctionType, ModuleType
from typing import Any

from ascpy.diagnostics import CompileError, Position, position_of
from ascpy.frontend.contents import (
    cache_of,
    is_atom,
    is_library,
    is_third_party,
    is_wrapper,
    members,
)
from ascpy.frontend.reads import BoundFunction, names_in, paths_in, whole
from ascpy.frontend.snapshot import Snapshot, is_same
from ascpy.frontend.syntax import HOOKS
from ascpy.language.builder import current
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
        self._caches: list[Any] = []

    def ignores(self, value: Any) -> bool:
        # A plain function may print while it runs.
        is_console = value is sys.stdout or value is sys.stderr
        return is_atom(value) or is_console or _is_the_compilers(value)

    def ignores_variable(self, name: str) -> bool:
        return name in self._own or super().ignores_variable(name)

    def meet_library(self, module: str, value: Any) -> None:
        # `torch.rand` and its kin draw from a generator that none of them holds.
        if is_library(module, "torch"):
            self._pending.append(sys.modules["torch"].default_generator)

    def meet_unreadable(self, value: Any) -> None:
        self.hidden = type(value).__name__

    def meet_cache(self, wrapper: Any, table: dict[Any, Any]) -> None:
        self._caches.append(wrapper)

    def has_cached_an_object(self) -> bool:
        """Whether a cache has a new result, which may have changed since it was made."""
        results = (each for cache in map(cache_of, self._caches) if cache for each in cache[1])
        return any(not self.ignores(each) and id(each) not in self._seen for each in results)

    def reader_of(self, value: Any) -> Callable[[], list[Any]]:
        """Filling a `cached_property` changes nothing, and nor does a flag's memo of `~`."""
        if isinstance(value, Flag):
            return lambda: [value.value]
        unfilled = {
            name: member.func
            for base in reversed(type(value).__mro__)
            for name, member in vars(base).items()
            if type(member) is cached_property and name not in getattr(value, "__dict__", ())
        }
        return partial(_without_filled, value, unfilled) if unfilled else partial(members, value)


def _without_filled(owner: Any, getters: dict[str, Callable[[Any], Any]]) -> list[Any]:
    scope = vars(owner)
    filled = {n for n, get in getters.items() if n in scope and is_same(scope[n], get(owner))}
    attributes = {name: value for name, value in scope.items() if name not in filled}
    return [*members(attributes), *members(owner)[2 * len(scope) :]]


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
                    "keep run-time state in a local variable, an asc.array or a tensor, and fill "
                    "a cache beforehand; a loop with constant bounds can instead be unrolled "
                    "with asc.static_range",
                    _likely_change(node, name.strip("`")),
                )
            if state.has_cached_an_object():
                trace: Any = current()
                trace.has_cached_an_object = True


class _Callable(_Reachable):
    """Also reaches the functions that a third party's function names in its own package."""

    def meet_library(self, module: str, value: Any) -> None:
        if type(value) is FunctionType and is_third_party(module):
            named = map(value.__globals__.get, names_in(value.__code__))
            self._pending += [
                each
                for each in named
                if type(each) is FunctionType and is_library(each.__module__, module.split(".")[0])
            ]


def reached_from(roots: Iterable[Any]) -> list[Any]:
    state = _Callable(())
    for root in roots:
        state.add(root)
    return list(state.reached())


def holds(kind: type, root: Any) -> bool:
    """Whether an object of the compiler's, of this kind, is among what the root can reach."""
    found = []

    class Search(_Reachable):
        def ignores(self, value: Any) -> bool:
            found.append(type(value) is kind)
            return super().ignores(value)

    Search(()).add(root)
    return any(found)


def _likely_change(node: ast.AST | None, name: str) -> Position:
    """The first place that assigns into `name` or calls it; else the first that mentions it."""

    def root(part: Any) -> Any:
        if isinstance(part, ast.Call) and part.args and getattr(root(part.func), "id", "") == HOOKS:
            return root(part.args[0])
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
