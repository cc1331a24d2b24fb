"""Lets the user's plain functions ask a run-time number for its type, identity or text.

`type(v)`, `v is True` and an f-string ask the number nothing that it could refuse, or answer for
good. So while a kernel is traced, each function that it can reach, by whatever route, runs code in
which just those expressions are rewritten. On ordinary values that code does what its own does.
"""

import ast
import dis
import sys
import threading
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from types import CodeType, FunctionType, ModuleType
from typing import Any
from weakref import WeakKeyDictionary, WeakSet

from ascpy.diagnostics import CompileError
from ascpy.dialects.asc.depth import headroom
from ascpy.frontend import hooks
from ascpy.frontend.contents import cell_content, is_library
from ascpy.frontend.definition import compiled_like, definition_of
from ascpy.frontend.mutation import functions_reached
from ascpy.frontend.reads import names_in
from ascpy.frontend.rewrite_expressions import INSPECTING, Inspections
from ascpy.frontend.syntax import HOOKS, constant

_INSPECTING_OPCODES = frozenset(
    number
    for name, number in dis.opmap.items()
    if name.startswith(("FORMAT_", "MATCH_", "IS_OP", "CONTAINS_OP")) or name.endswith("_NONE")
)

# These are traced from their source, and never run as they are.
device_functions: WeakSet[Any] = WeakSet()

_lock = threading.RLock()
# The traces that need each function to stay rewritten, and the code that it goes back to.
_users: Counter[FunctionType] = Counter()
_own_code: dict[FunctionType, CodeType] = {}
# By file too, since code compares equal without that.
_rewritten: WeakKeyDictionary[CodeType, dict[str, CodeType | None]] = WeakKeyDictionary()


def own_code(function: Any) -> CodeType:
    with _lock:
        code: CodeType = _own_code.get(function, function.__code__)
        return code


def _roots_of(entry: FunctionType) -> list[Any]:
    """Reading a long kernel's instructions pays only where it spares searching a whole module."""
    names = names_in(entry.__code__)
    held = [
        *map(entry.__globals__.get, names),
        *map(cell_content, entry.__closure__ or ()),
        *(entry.__defaults__, entry.__kwdefaults__),
    ]
    modules = [each for each in (*held, *map(sys.modules.get, names)) if type(each) is ModuleType]
    is_simple = all(is_library(module.__name__) for module in modules)
    return [each for each in held if type(each) is not ModuleType] if is_simple else [entry]


@contextmanager
def inspections_seen(entry: FunctionType, arguments: Iterable[Any]) -> Iterator[None]:
    changed = []
    try:
        for function in functions_reached([*_roots_of(entry), *arguments]):
            with _lock:
                if function not in device_functions and (code := _code_for(function)):
                    _own_code[function] = own_code(function)
                    _users[function] += 1
                    changed.append(function)
                    function.__code__ = code
        yield
    finally:
        with _lock:
            for function in changed:
                _users[function] -= 1
                if not _users[function]:
                    del _users[function]
                    function.__code__ = _own_code.pop(function)


def _may_inspect(code: CodeType) -> bool:
    return (
        not INSPECTING.isdisjoint(code.co_names)
        or not _INSPECTING_OPCODES.isdisjoint(code.co_code[::2])
        or any("%" in each for each in code.co_consts if isinstance(each, str))
        or any(_may_inspect(each) for each in code.co_consts if isinstance(each, CodeType))
    )


class _PlainInspections(Inspections):
    def hook(self, name: str, like: ast.AST, *args: ast.expr | str | int) -> Any:
        """A function's closure cannot grow, so the hooks go among its constants."""
        call = super().hook(name, like, *args)
        call.func.value = constant(HOOKS, like)
        return call


def _with_hooks(code: CodeType) -> CodeType:
    def bound(each: Any) -> Any:
        if isinstance(each, CodeType):
            return _with_hooks(each)
        return hooks if isinstance(each, str) and each == HOOKS else each

    return code.replace(co_consts=tuple(map(bound, code.co_consts)))


def _code_for(function: FunctionType) -> CodeType | None:
    code = own_code(function)
    if not _may_inspect(code):
        return None
    known = _rewritten.setdefault(code, {})
    if code.co_filename not in known:
        known[code.co_filename] = _rewrite(code, function.__globals__)
    return known[code.co_filename]


@headroom()
def _rewrite(code: CodeType, scope: dict[str, Any]) -> CodeType | None:
    try:
        node, _ = definition_of(code, scope)
    except CompileError:
        return None
    return _with_hooks(compiled_like(code, _PlainInspections().visit(node)))
