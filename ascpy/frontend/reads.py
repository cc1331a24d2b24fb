"""What a function's code may read: each name, and the chains of attributes after it."""

import ast
import dis
import inspect
import weakref
from collections import defaultdict
from collections.abc import Collection, Iterator
from types import (
    BuiltinMethodType,
    CodeType,
    FunctionType,
    MethodType,
    ModuleType,
)
from typing import Any, NamedTuple

from ascpy.frontend.contents import MISSING, is_atom, is_library

Path = tuple[str, ...]
# The object is used as it is, so any part of it may be read.
WHOLE: frozenset[Path] = frozenset({()})

_VARIABLES = {*dis.haslocal, *dis.hasfree}
_GLOBALS = {"LOAD_GLOBAL", "STORE_GLOBAL", "DELETE_GLOBAL", "LOAD_NAME"}
_ATTRIBUTES = {"LOAD_ATTR", "LOAD_METHOD"}
# They reach variables that the code does not name.
_REFLECTIVE = frozenset({"locals", "vars", "eval", "exec", "super"})


class Reads(NamedTuple):
    """Of a function and those inside it. Names that are spelt alike count as one."""

    paths: dict[str, set[Path]]
    globals: set[str]
    # Each import's module, and its number of leading dots.
    imports: set[tuple[str, int]]
    names: set[str]

    def of(self, name: str) -> Collection[Path]:
        return WHOLE if self.globals & _REFLECTIVE else self.paths.get(name, ())


# By id, as hashing a long function's code is slow.
_known: dict[int, Reads] = {}


def reads_in(code: CodeType) -> Reads:
    if id(code) not in _known:
        _known[id(code)] = _scan(code)
        weakref.finalize(code, _known.pop, id(code))
    return _known[id(code)]


def _scan(code: CodeType) -> Reads:
    found = Reads(defaultdict(set), set(), set(), set(code.co_names))
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    for index, step in enumerate(steps):
        if step.opname == "IMPORT_NAME":
            found.imports.add((step.argval, steps[index - 2].argval))
        elif step.opname in _GLOBALS:
            # An import hook's own, such as `@pytest_ar`, which is not in the text that is traced.
            if step.argval.isidentifier():
                found.globals.add(step.argval)
        elif step.opcode not in _VARIABLES:
            continue
        if "LOAD" in step.opname and step.opname != "LOAD_CLOSURE":
            # Later Pythons load two variables in one step.
            *others, name = step.argval if isinstance(step.argval, tuple) else [step.argval]
            end = index + 1
            while steps[end].opname in _ATTRIBUTES:
                end += 1
            found.paths[name].add(tuple(each.argval for each in steps[index + 1 : end]))
            for other in others:
                found.paths[other].add(())
    for inner in (reads_in(each) for each in code.co_consts if isinstance(each, CodeType)):
        for name, paths in inner.paths.items():
            found.paths[name] |= paths
        found.globals.update(inner.globals)
        found.imports.update(inner.imports)
        found.names.update(inner.names)
    return found


def whole() -> Collection[Path]:
    return WHOLE


def paths_in(statement: ast.AST, variable: str) -> Collection[Path]:
    """The chains of attributes that a statement reads after one variable."""
    found: set[Path] = set()
    pending = [statement]
    while pending:
        node, path = pending.pop(), list[str]()
        while isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Load):
            path.insert(0, node.attr)
            node = node.value
        if not isinstance(node, ast.Name):
            pending += ast.iter_child_nodes(node)
        elif node.id == variable:
            found.add(tuple(path))
        elif node.id in _REFLECTIVE:
            return WHOLE
    return found or WHOLE


def names_in(code: CodeType) -> set[str]:
    """The globals and attributes that the code may use; quicker than `reads_in`."""
    inner = [names_in(constant) for constant in code.co_consts if isinstance(constant, CodeType)]
    return set(code.co_names).union(*inner)


def paths_of_parameter(function: Any, parameter: str | int) -> Collection[Path]:
    """What a function, or a kernel, reads of the argument with that name or position."""
    if type(function) is not FunctionType and is_library(type(function).__module__, "ascpy"):
        function = getattr(function, "__wrapped__", None)
    if type(function) is not FunctionType or is_library(function.__globals__.get("__name__")):
        return WHOLE
    code = function.__code__
    if isinstance(parameter, int):
        if parameter >= code.co_argcount:
            return WHOLE
        parameter = code.co_varnames[parameter]
    is_named = parameter in code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    return reads_in(code).of(parameter) if is_named else WHOLE


def ends(root: Any, paths: Collection[Path]) -> Iterator[tuple[Path, Any]]:
    """Where the paths lead from `root`: the objects that are used whole, and the way to each.

    It runs none of the user's code. A path goes on into the methods and properties that it calls.
    """
    # The second way leaves out each step from an object to its own method, and back.
    pending: list[tuple[Path, Path, Any, Collection[Path]]] = [((), (), root, paths)]
    entered: dict[tuple[int, int], tuple[Path, Any]] = {}

    def enter(way: Path, direct: Path, owner: Any, function: Any) -> None:
        if (id(owner), id(function)) not in entered:
            entered[id(owner), id(function)] = direct, owner
            pending.append((way, direct, owner, paths_of_parameter(function, 0)))
        elif entered[id(owner), id(function)][0] != direct:
            # Two ways to one object may part later. Following this one could go round in circles.
            pending.append((way, direct, owner, WHOLE))

    while pending:
        way, direct, value, paths = pending.pop()
        if issubclass(type(value), MethodType | BoundFunction):
            yield (*way, "__func__"), value.__func__
            enter((*way, "__self__"), direct, value.__self__, value.__func__)
            continue
        onward: dict[str, set[Path]] = defaultdict(set)
        for path in paths if () not in paths and not is_atom(value) else ():
            onward[path[0]].add(path[1:])
        parts = {name: _attribute(value, name) for name in sorted(onward)}
        if paths and (not parts or any(part is MISSING for part in parts.values())):
            yield way, value
            continue
        for name, part in parts.items():
            if type(part) is _Computed:
                yield (*way, "__class__", name, "fget"), part.getter
                enter(way, direct, value, part.getter)
            else:
                is_method = issubclass(type(part), MethodType | BoundFunction)
                further = direct if is_method and part.__self__ is value else (*direct, name)
                pending.append(((*way, name), further, part, onward[name]))


class BoundFunction:
    """A method of ascpy's own making."""

    __func__: Any
    __self__: Any


class _Computed(NamedTuple):
    getter: Any


def _attribute(owner: Any, name: str) -> Any:
    """Its value if that is only looked up, the getter of a property, or else MISSING."""
    kind = type(owner)
    if kind is ModuleType and name in vars(owner):
        return vars(owner)[name]
    if name == "__dict__" or _is_users(kind, "__getattribute__"):
        return MISSING
    stored: Any = inspect.getattr_static(owner, name, MISSING)
    if type(stored) is property and not issubclass(kind, type):
        getter = stored.fget
        return _Computed(getter) if getattr(kind, name, None) is stored else MISSING
    if stored is MISSING:
        is_users_module = isinstance(owner, ModuleType) and not is_library(owner.__name__)
        if is_users_module or _is_users(kind, "__getattr__"):
            return MISSING
    elif _runs_code(stored):
        return MISSING
    try:
        value, again = getattr(owner, name), getattr(owner, name)
    except Exception:
        return MISSING
    if type(value) is BuiltinMethodType and value.__self__ is owner:
        return MISSING
    # One that is made for each reader, such as an array's `T`, stands for its owner's content.
    is_method = issubclass(type(value), MethodType | BoundFunction)
    return value if value is again or is_method or is_atom(value) else MISSING


def _is_users(kind: type, method: str) -> bool:
    owner = next((each for each in kind.__mro__ if method in vars(each)), None)
    return owner is not None and not is_library(owner.__module__)


def _runs_code(stored: Any) -> bool:
    """Whether reading a class's member may do more than bind it, or fetch a field."""
    getter = getattr(type(stored), "__get__", None)
    return type(getter) is FunctionType and not is_library(getter.__module__, "ascpy", "enum")
