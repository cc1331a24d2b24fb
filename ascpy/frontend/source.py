"""Builds the rewritten function from a function's source."""

import ast
import functools
import hashlib
import inspect
import linecache
import re
from collections.abc import Callable
from types import CellType, CodeType, FunctionType, MethodType
from typing import Any, NamedTuple

from ascpy.diagnostics import CompileError, Position
from ascpy.dialects.asc.depth import headroom
from ascpy.frontend import hooks
from ascpy.frontend.contents import cache_of, cell_content, is_library
from ascpy.frontend.device_calls import nested
from ascpy.frontend.function_text import (
    compiled_like,
    definition_inside_rewritten,
    definition_of,
    note_rewritten,
    remember_text,
)
from ascpy.frontend.liveness import Site
from ascpy.frontend.plain_functions import device_functions, own_code
from ascpy.frontend.rewrite import Rewriter
from ascpy.frontend.syntax import HOOKS, SITES

# Leaves room in a file's name for what is added to a kernel's.
_MAX_NAME_BYTES = 180


def definition_position(function: Callable[..., Any]) -> Position:
    """The line of the `def`, past any decorators."""
    code = _as_written(function).__code__
    lines = linecache.getlines(code.co_filename)
    for number in range(code.co_firstlineno, len(lines) + 1):
        line = lines[number - 1]
        if line.lstrip().startswith("def "):
            return Position(code.co_filename, number, line.index("def ") + 1)
    return Position(code.co_filename, code.co_firstlineno)


def as_function(decorated: Any) -> Any:
    """A function for a partial, a bound method, a cache or an instance of a decorator class."""
    if type(decorated) is MethodType and inspect.isfunction(decorated.__func__):
        decorated = functools.partial(decorated.__func__, decorated.__self__)
    if type(decorated) is functools.partial:
        return _applied(decorated)
    if type(decorated) is FunctionType and decorated.__code__ in nested.__code__.co_consts:
        # A `def` inside a kernel is a helper already.
        return vars(decorated)["__wrapped__"]
    if cache_of(decorated):
        # Each call must emit its own code, so there is nothing to cache.
        return as_function(decorated.__wrapped__)
    wrapped = getattr(decorated, "__wrapped__", None)
    if is_library(type(decorated).__module__) or not callable(decorated) or wrapped is None:
        return decorated
    holders = [name for name, value in vars(decorated).items() if value is wrapped]
    inner = as_function(wrapped)

    @functools.wraps(inner)
    def wrapper(*args: Any, **keywords: Any) -> Any:
        vars(decorated).update(dict.fromkeys(holders, inner))
        try:
            return decorated(*args, **keywords)
        finally:
            vars(decorated).update(dict.fromkeys(holders, wrapped))

    # So that a change to it is seen.
    vars(wrapper)["decorator"] = decorated
    return wrapper


def _applied(given: functools.partial[Any]) -> Any:
    """What a partial fixes is constant, and no parameter of the kernel."""
    inner = as_function(given.func)
    if not inspect.isfunction(getattr(inner, "__wrapped__", inner)):
        return given

    @functools.wraps(inner, updated=())
    def wrapper(*args: Any, **keywords: Any) -> Any:
        return inner(*given.args, *args, **given.keywords, **keywords)

    signature = inspect.signature(given)
    left = [each for name, each in signature.parameters.items() if name not in given.keywords]
    vars(wrapper).update(decorator=given, __signature__=signature.replace(parameters=left))
    wrapper.__name__ = getattr(given, "__name__", inner.__name__)
    return wrapper


def _wrapped_by(function: Callable[..., Any]) -> FunctionType | None:
    wrapped = as_function(getattr(function, "__wrapped__", None))
    return wrapped if inspect.isfunction(wrapped) else None


def _as_written(function: Callable[..., Any]) -> Callable[..., Any]:
    wrapped = _wrapped_by(function)
    return _as_written(wrapped) if wrapped else function


def safe_name(wanted: str) -> str:
    """A factory may give any text as `__name__`; files are named after an identifier."""
    name = "".join(char if f"_{char}".isidentifier() else "_" for char in wanted)
    if not name.isidentifier():
        name = f"kernel_{name}"
    if len(encoded := name.encode()) > _MAX_NAME_BYTES:
        digest = hashlib.sha256(encoded).hexdigest()[:8]
        name = f"{encoded[: _MAX_NAME_BYTES - 9].decode(errors='ignore')}_{digest}"
    return name


class _Rewritten(NamedTuple):
    original: CodeType
    code: CodeType
    sites: list[Site] | None


class Source:
    """`written` is the function under any decorators that use `functools.wraps`."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function, self.written = function, _as_written(function)
        self.name = safe_name(function.__name__)
        wrapped = _wrapped_by(function)
        self._wrapped = wrapped and Source(wrapped)
        self._rewritten: _Rewritten | None = None
        remember_text(function.__code__, function.__globals__)
        device_functions.add(function)

    def traceable(self) -> Callable[..., Any]:
        """The rewritten function, sharing the original's globals, closure and defaults."""
        original: Any = self.function
        if self._rewritten is None or self._rewritten.original is not own_code(original):
            self._rewritten = self._rewrite()
        _, code, sites = self._rewritten
        cells = dict(zip(original.__code__.co_freevars, original.__closure__ or (), strict=True))
        cells |= {HOOKS: CellType(hooks), SITES: CellType(sites)}
        defaults, keyword_defaults = original.__defaults__, original.__kwdefaults__
        if self._wrapped is not None:
            # Wherever a wrapper holds the function that it wraps, it finds that rewritten too.
            wrapped, inner = original.__wrapped__, nested(self._wrapped.traceable(), inline=True)
            functools.update_wrapper(inner, self._wrapped.function)
            cells |= {n: CellType(inner) for n, c in cells.items() if cell_content(c) is wrapped}
            defaults = tuple(inner if value is wrapped else value for value in defaults or ())
            keyword_defaults = {
                name: inner if value is wrapped else value
                for name, value in (keyword_defaults or {}).items()
            }
        closure = tuple(cells[name] for name in code.co_freevars)
        made = FunctionType(code, original.__globals__, self.name, defaults, closure)
        made.__kwdefaults__ = keyword_defaults
        made.__wrapped__ = original  # type: ignore[attr-defined]
        return made if sites is not None else _in_a_flow(made)

    @headroom()
    def _rewrite(self) -> _Rewritten:
        code = own_code(self.function)
        try:
            inner = definition_inside_rewritten(code)
            node, lines = inner or definition_of(code, self.function.__globals__)
            if isinstance(node, ast.Lambda):
                where = Position(code.co_filename, node.lineno, node.col_offset + 1)
                raise CompileError("a lambda cannot be compiled", "define it with `def`", where)
            _mangle_private_names(node, code.co_qualname)
            rewriter = Rewriter(code.co_filename, lines)
            rewriter.function(node)
        except CompileError:
            if self._wrapped is None:
                raise
            # A wrapper with `try`, or one that a library generated, runs as plain Python.
            return _Rewritten(code, code, None)
        rewritten = note_rewritten(compiled_like(code, node, [HOOKS, SITES]), lines)
        return _Rewritten(code, rewritten, rewriter.sites)


def _in_a_flow(plain: Callable[..., Any]) -> Callable[..., Any]:
    """Reports the end of a function that was not rewritten, as a rewritten one does itself."""

    @functools.wraps(vars(plain)["__wrapped__"])
    def function(*args: Any, **keywords: Any) -> None:
        hooks.current_flow().leave(plain(*args, **keywords))

    function.__name__ = plain.__name__
    # Each has code of its own, by which a call of itself is noticed.
    function.__code__ = function.__code__.replace()  # type: ignore[attr-defined]
    return function


def _mangle_private_names(function: ast.FunctionDef, qualified_name: str) -> None:
    """In a method, the frame knows `__x` as `_C__x`, and so must the rewriter."""
    classes = re.sub(r"[^.]+\.<locals>\.", "", qualified_name).split(".")[:-1]
    if classes and (owner := classes[-1].lstrip("_")):
        for node in ast.walk(function):
            if isinstance(node, ast.Name) and re.fullmatch(r"__.*(?<!__)", node.id):
                node.id = f"_{owner}{node.id}"
