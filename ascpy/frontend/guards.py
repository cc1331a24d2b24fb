"""Tells whether tracing again would give the same kernel."""

import operator
from collections.abc import Callable, Hashable, Iterable, Mapping
from functools import partial
from typing import Any, Generic, TypeVar

from ascpy.dialects.asc.types import AscType
from ascpy.frontend.contents import Keys, Unreadable, is_atom, is_library, members
from ascpy.frontend.reads import ends, paths_of_parameter, reads_in
from ascpy.frontend.snapshot import Snapshot

T = TypeVar("T")

# Past these, checking would cost a good part of what tracing does.
MAX_BYTES = 256 * 1024
_MAX_OBJECTS = 20_000

# What these give depends on their arguments alone. Any other library may read a clock, a file or
# state of its own.
_PURE = frozenset(
    {
        *("abc", "array", "bisect", "builtins", "cmath", "collections", "contextlib", "copy"),
        *("dataclasses", "enum", "fractions", "functools", "heapq", "itertools", "json", "math"),
        *("numbers", "operator", "re", "statistics", "string", "struct", "textwrap", "types"),
        *("reprlib", "typing", "ascpy", "xdsl", "ml_dtypes", "numpy"),
    }
)
_IMPURE_MODULES = (
    *("numpy.random", "numpy.lib._npyio", "numpy.lib.npyio", "numpy.ctypeslib"),
    *("ascpy.lib", "ascpy.runtime.backend", "ascpy.runtime.config"),
)
_IMPURE_NAMES = frozenset(
    {
        *("open", "input", "eval", "exec", "globals", "__import__", "breakpoint", "id"),
        *("fromfile", "fromregex", "genfromtxt", "load", "loadtxt", "memmap", "datetime64"),
        # As whole modules, through which any of the above may be reached.
        *("builtins", "numpy"),
    }
)
# Classes that only hold data, in libraries that do more.
_PURE_CLASSES = {
    "torch": {"Tensor", "Parameter", "Size", "dtype", "device", "finfo", "iinfo"},
    "argparse": {"Namespace"},
    "weakref": {"ReferenceType"},
    "_thread": {"lock", "RLock"},
}
# Ways from an object to state that no code names.
_BACK_DOORS = frozenset({"__globals__", "__builtins__", "__subclasses__", "f_globals", "f_back"})


class _Unguardable(Exception):
    pass


def _is_pure(module: str, value: Any) -> bool:
    package, name = module.partition(".")[0], getattr(value, "__name__", "")
    if package in _PURE_CLASSES:
        return name in _PURE_CLASSES[package] and isinstance(value, type)
    if package in ("builtins", "numpy") and name in _IMPURE_NAMES:
        return False
    # A module's part in C has its name after an underscore.
    return package.lstrip("_") in _PURE and not module.startswith(_IMPURE_MODULES)


class _Inputs(Snapshot):
    limit = MAX_BYTES

    def __init__(self) -> None:
        super().__init__()
        self._objects_left = _MAX_OBJECTS

    def count(self) -> None:
        self._objects_left -= 1
        if self._objects_left < 0:
            raise _Unguardable

    def ignores(self, value: Any) -> bool:
        kind = type(value)
        is_fixed = is_atom(value) or kind is object or issubclass(kind, AscType)
        return is_fixed or is_library(kind.__module__, "xdsl")

    def meet_library(self, module: str, value: Any) -> None:
        if not _is_pure(module, value):
            raise _Unguardable

    def meet_unreadable(self, value: Any) -> None:
        raise _Unguardable

    def meet_import(self, name: str, package: str | None) -> None:
        if name.partition(".")[0] not in _PURE - _IMPURE_NAMES or not is_library(name):
            raise _Unguardable
        super().meet_import(name, package)

    def open_globals(self, function: Any) -> None:
        if reads_in(function.__code__).names & _BACK_DOORS:
            raise _Unguardable
        super().open_globals(function)

    def meet_cache(self, wrapper: Any, table: dict[Any, Any]) -> None:
        # Once cleared, a cache gives what its function gives now.
        self.note_all(partial(members, table), table, table.values())


def guarded(build: Callable[[], T], roots: Iterable[Any]) -> tuple[T, Callable[[], bool] | None]:
    """What `build` gives, and a test of whether it would again; None if no cheap test can tell.

    `roots` are the functions that it traces, and the classes and objects that they are given.
    """
    inputs = _Inputs()
    try:
        for root in roots:
            inputs.add(root)
    except _Unguardable:
        return build(), None
    built = build()
    # A trace that changes what it reads, as by counting its runs, has to run every time.
    return built, inputs.holds if inputs.holds() else None


class Kept(Generic[T]):
    """The results of a build for the last few states of the program, the latest used first."""

    _MAX_STATES = 4

    def __init__(self) -> None:
        self._states: list[tuple[T, Callable[[], bool], object]] = []

    def find(self) -> T | None:
        for state in (states := self._states):
            if state[1]():
                if state is not states[0]:
                    self._states = [state, *(other for other in states if other is not state)]
                return state[0]
        return None

    def add(self, built: T, holds: Callable[[], bool], pinned: object = None) -> None:
        """`pinned` stays alive with it."""
        self._states = [(built, holds, pinned), *self._states][: self._MAX_STATES]


# A parameter's name, and the attributes that lead from its argument to a part that is used whole.
Way = tuple[str, str]


def ways_into(function: Any, constants: Mapping[str, Any]) -> tuple[Way, ...]:
    """The parts of its constant arguments that a kernel may read."""
    return tuple(
        (name, ".".join(path))
        for name, value in constants.items()
        for path, _ in ends(value, paths_of_parameter(function, name))
    )


def part_at(way: Way, constants: Mapping[str, Any]) -> Any:
    name, attributes = way
    return operator.attrgetter(attributes)(constants[name]) if attributes else constants[name]


class _Held(Snapshot):
    """What objects hold themselves, without the globals that their functions read."""

    def open_globals(self, function: Any) -> None:
        pass


class FixedConstant:
    """A constant argument as it was when a kernel was compiled for it."""

    def __init__(self, function: Any, name: str, value: Any) -> None:
        self._name = name
        self._ways = ((name, ""),) if is_atom(value) else ways_into(function, {name: value})
        keys, self._held = Keys(), _Held()
        self._key = self._key_of(value, keys)
        for leaf in keys.leaves:
            self._held.add(leaf)
        self._leaves = keys.leaves
        self.may_change = bool(keys.leaves)

    def _key_of(self, value: Any, keys: Keys) -> Hashable:
        def key(part: Any) -> Hashable:
            try:
                return keys.of(part)
            except Unreadable:
                keys.leaves.append(part)
                return id(part)

        return tuple(map(key, map(partial(part_at, constants={self._name: value}), self._ways)))

    def holds(self) -> bool:
        """Whether the objects that it stands for by their identity are unchanged."""
        return self._held.holds()

    def accepts(self, value: Any) -> bool:
        try:
            return self._key_of(value, Keys()) == self._key and self.holds()
        except AttributeError:
            return False
