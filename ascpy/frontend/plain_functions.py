"""Lets the user's plain functions ask a run-time number for its type, identity or text.

`type(v)`, `v is True` and an f-string ask the number nothing that it could refuse, or answer for
good. So while a kernel is traced, each function that it can reach, by whatever route, runs code in
which just those expressions are rewritten. On ordinary values that code does what its own does.
"""

import ast
import builtins
import dis
import operator
import sys
import threading
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import pairwise
from types import CodeType, FunctionType, ModuleType
from typing import Any
from weakref import WeakKeyDictionary, WeakSet

from ascpy.diagnostics import CompileError
from ascpy.dialects.asc.depth import headroom
from ascpy.frontend import hooks
from ascpy.frontend.contents import cell_content, is_library, is_third_party
from ascpy.frontend.function_text import compiled_like, definition_of, note_rewritten
from ascpy.frontend.mutation import holds, reached_from
from ascpy.frontend.reads import names_in
from ascpy.frontend.rewrite_expressions import INSPECTING, Inspections
from ascpy.frontend.syntax import HOOKS, constant
from ascpy.language.builder import refuse_for_good, tracing
from ascpy.language.dtypes import as_dtype
from ascpy.language.scalar import Scalar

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
_rewritten: WeakKeyDictionary[CodeType, dict[tuple[str, bool], CodeType | None]] = (
    WeakKeyDictionary()
)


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
    is_simple = all(is_library(m.__name__) and not is_third_party(m.__name__) for m in modules)
    return [each for each in held if type(each) is not ModuleType] if is_simple else [entry]


def _is_plain(value: Any) -> bool:
    if type(value) is not FunctionType or value in device_functions:
        return False
    module = value.__globals__.get("__name__")
    if is_third_party(module):
        return _asks_unseen(own_code(value), value.__globals__)
    return not is_library(module)


def _may_mislead(value: Any) -> bool:
    """Whether it gives a wrong answer unasked, as a call under another name or as a dict's key."""
    is_built_in = value is type or value is operator.is_ or value is operator.is_not
    kind = value if type(value) is type else type(value)
    is_foreign = is_library(kind.__module__, "numpy", "ml_dtypes", "torch")
    return is_built_in or (is_foreign and as_dtype(value) is not None)


@contextmanager
def inspections_seen(entry: FunctionType, arguments: Iterable[Any]) -> Iterator[None]:
    changed = []
    reached = reached_from([*_roots_of(entry), *arguments])
    is_thorough = any(map(_may_mislead, reached))
    try:
        for function in filter(_is_plain, reached):
            with _lock:
                if code := _code_for(function, is_thorough):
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
    def __init__(self, is_thorough: bool) -> None:
        self.is_thorough = is_thorough

    def hook(self, name: str, like: ast.AST, *args: ast.expr | str | int) -> Any:
        """A function's closure cannot grow, so the hooks go among its constants."""
        call = super().hook(name, like, *args)
        call.func.value = constant(HOOKS, like)
        return call


def _with_hooks(code: CodeType, hooks: Any = hooks) -> CodeType:
    def bound(each: Any) -> Any:
        if isinstance(each, CodeType):
            return _with_hooks(each, hooks)
        return hooks if isinstance(each, str) and each == HOOKS else each

    return code.replace(co_consts=tuple(map(bound, code.co_consts)))


def _code_for(function: FunctionType, is_thorough: bool) -> CodeType | None:
    code = own_code(function)
    if not (is_thorough or _may_inspect(code)):
        return None
    known, key = _rewritten.setdefault(code, {}), (code.co_filename, is_thorough)
    if key not in known:
        known[key] = _rewrite(code, function.__globals__, is_thorough)
    if known[key] is None and _asks_unseen(code, function.__globals__):
        return _refusing_run_time(function, code)
    return known[key]


def _asks_unseen(code: CodeType, scope: dict[str, Any]) -> bool:
    """Whether it uses `type`, or tests `is True` or `is False`."""
    for step, following in pairwise(dis.get_instructions(code)):
        # A frozen dataclass's generated methods ask for `type(self)`.
        if step.opname == "LOAD_GLOBAL" and following.argval != "self":
            if scope.get(step.argval, vars(builtins).get(step.argval)) is type:
                return True
        elif following.opname == "IS_OP" and type(step.argval) is bool:
            return True
    return any(_asks_unseen(each, scope) for each in code.co_consts if isinstance(each, CodeType))


def _refusing_run_time(function: Any, code: CodeType) -> CodeType:
    """Code for a function that cannot be rewritten, which runs it only on ordinary values."""
    own = FunctionType(
        code, function.__globals__, None, function.__defaults__, function.__closure__
    )
    own.__kwdefaults__ = function.__kwdefaults__

    def checked(*args: Any, **keywords: Any) -> Any:
        if tracing() and holds(Scalar, [args, keywords]):
            refuse_for_good(
                f"{code.co_name} may ask a run-time number for its type or identity, and "
                "following that needs its source as Python imported it",
                "define it with `def` in a file; if the file was edited, reload its module",
            )
        return own(*args, **keywords)

    free = ", ".join(code.co_freevars)
    call = f"{HOOKS!r}.__call__(*_args, **_keywords) if True else [{free}]"
    text = f"lambda {free}: lambda *_args, **_keywords: {call}"
    made = _with_hooks(eval(compile(text, "<string>", "eval"))(*code.co_freevars).__code__, checked)
    # Among the constants, its own code still shows what it reads and changes.
    return made.replace(co_consts=(*made.co_consts, code))


@headroom()
def _rewrite(code: CodeType, scope: dict[str, Any], is_thorough: bool) -> CodeType | None:
    try:
        node, lines = definition_of(code, scope)
    except CompileError:
        return None
    rewritten = compiled_like(code, _PlainInspections(is_thorough).visit(node))
    return note_rewritten(_with_hooks(rewritten), lines)
