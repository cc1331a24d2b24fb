"""The Python state that some code can reach, recorded so that a change to it shows."""

import sys
from collections import deque
from collections.abc import Callable, Collection, Hashable, Iterable
from functools import partial
from importlib.util import resolve_name
from itertools import chain
from operator import attrgetter, call, is_
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any

from ascpy.frontend.contents import (
    MISSING,
    Keys,
    Unreadable,
    cache_of,
    cell_content,
    holds_only_attributes,
    is_atom,
    is_library,
    is_transparent,
    is_wrapper,
    members,
)
from ascpy.frontend.reads import WHOLE, Path, ends, reads_in, whole

_USED_WHOLE = (FunctionType, BuiltinFunctionType, list, tuple, dict, set)
# What `abc`, `enum` and `functools` keep among the attributes of the user's objects.
_BOOKKEEPING = frozenset({"_abc_impl", "_value2member_map_", "cache_parameters"})
_BOUNDARY = (object(),)
_HEAP_TYPE, _IMMUTABLE_TYPE = 1 << 9, 1 << 8


class Snapshot:
    """Follows names, attributes, items, closures, defaults and classes from the roots it is given.

    It does not look into a library's code. A subclass says what that, and an object that hides its
    state, mean for its purpose.
    """

    # The bytes of one object's hidden state that are worth reading.
    limit = float("inf")

    def __init__(self) -> None:
        # Ways to read one object, a list of objects, or a key; and what each gave.
        self._readers: list[Callable[[], Any]] = []
        self._values: list[Any] = []
        self._lists: list[tuple[Callable[[], list[Any]], list[Any]]] = []
        # The same for lists that cannot have changed while some live containers have not.
        self._covered: list[tuple[Callable[[], list[Any]], list[Any]]] = []
        self._containers: list[Collection[Any]] = []
        self._items: list[Any] = []
        self._keys: list[tuple[Any, Hashable, list[Any]]] = []
        self._seen: dict[int, Any] = {}
        self._pending: list[Any] = []

    def ignores(self, value: Any) -> bool:
        return is_atom(value)

    def ignores_variable(self, name: str) -> bool:
        # The rewrite's own.
        return name.startswith("_ascpy")

    def count(self) -> None:
        """Called for each object that is looked at."""

    def meet_library(self, module: str, value: Any) -> None:
        """Called for each function, class and whole module of a library."""

    def meet_unreadable(self, value: Any) -> None:
        """Called for each object that hides its state, or has more than `limit`."""

    def meet_cache(self, wrapper: Any, table: dict[Any, Any]) -> None:
        """Called for each cached function. The results that it holds are followed anyway."""

    def reader_of(self, value: Any) -> Callable[[], list[Any]]:
        return partial(members, value)

    def add(self, root: Any, paths: Callable[[], Collection[Path]] = whole) -> None:
        self._follow(root, paths)
        while self._pending:
            value = self._pending.pop()
            self.count()
            if id(value) not in self._seen and not self.ignores(value):
                self._seen[id(value)] = value
                self._open(value)

    def reached(self) -> Iterable[Any]:
        return self._seen.values()

    def note(self, read: Callable[[], Any]) -> Any:
        """Records the one object that `read` gives, and returns it."""
        self._values.append(value := read())
        self._readers.append(read)
        return value

    def note_all(self, read: Callable[[], list[Any]], *containers: Collection[Any]) -> list[Any]:
        """Records a list. If `containers` hold all that it is made from, checking it is quicker."""
        (self._covered if containers else self._lists).append((read, values := read()))
        for container in containers:
            self._containers += container, _BOUNDARY
            self._items += *container, *_BOUNDARY
        return values

    def holds(self) -> bool:
        """Whether all is as it was."""
        try:
            if not _alike([*map(call, self._readers)], self._values):
                return False
            items = [*chain.from_iterable(self._containers)]
            is_untouched = len(items) == len(self._items) and all(map(is_, items, self._items))
            for read, values in self._lists if is_untouched else (*self._lists, *self._covered):
                if not _alike(read(), values):
                    return False
            if not is_untouched:
                # The difference was harmless, and need not slow the next check.
                self._items = items
            return not self._keys or all(
                Keys(self.limit, self.ignores).inside(value) == key for value, key, _ in self._keys
            )
        # An attribute or a cell may be gone, or an object may have closed.
        except Exception:
            return False

    def _follow(self, root: Any, paths: Callable[[], Collection[Path]]) -> None:
        if self.ignores(root):
            return
        # Finding the paths costs more than it saves on these.
        is_simple = type(root) in _USED_WHOLE or is_wrapper(root)
        for way, end in ends(root, WHOLE if is_simple else paths()):
            if way:
                self.note(partial(attrgetter(".".join(way)), root))
            self._pending.append(end)

    def _open(self, value: Any) -> None:
        kind = type(value)
        if kind is FunctionType:
            self._open_function(value)
        elif kind is BuiltinFunctionType:
            if isinstance(value.__self__, ModuleType | None):
                self.meet_library(value.__module__ or "", value)
            else:
                self._pending.append(value.__self__)
        elif issubclass(kind, ModuleType):
            self._open_module(value)
        elif issubclass(kind, type):
            self._open_class(value)
        elif is_wrapper(value):
            self._open_wrapper(value)
        else:
            self._open_object(value)

    def _open_wrapper(self, wrapper: Any) -> None:
        """Of a kernel, a cached function and the like."""
        scope = vars(wrapper)
        self._pending.append(wrapper.__wrapped__)
        self._pending += self.note_all(partial(_added_to, wrapper), scope, scope.values())
        if cache := cache_of(wrapper):
            self.meet_cache(wrapper, cache[0])
            self._pending += cache[1]

    def _open_object(self, value: Any) -> None:
        kind = type(value)
        if _can_change(kind):
            self.note(partial(type, value))
        self._pending.append(kind)
        if kind is tuple or kind is frozenset:
            self._pending += value
        elif is_transparent(kind):
            self._pending += self.note_all(self.reader_of(value), *self._containers_of(value))
        else:
            keys = Keys(self.limit, self.ignores)
            try:
                self._keys.append((value, keys.inside(value), keys.leaves))
            except Unreadable:
                self.meet_unreadable(value)
            self._pending += keys.leaves

    def _containers_of(self, value: Any) -> tuple[Collection[Any], ...]:
        if type(value) in (list, set, deque):
            return (value,)
        if type(value) is not dict:
            if not holds_only_attributes(type(value)):
                return ()
            value = self.note(partial(object.__getattribute__, value, "__dict__"))
        return value, value.values()

    def _open_function(self, function: Any) -> None:
        scope = function.__globals__
        if is_library(scope.get("__name__")):
            self.meet_library(scope["__name__"], function)
            # A decorator leaves the user's functions here.
            attributes = vars(function).items()
            self._pending += [v for n, v in attributes if n == "__wrapped__" or n[0] != "_"]
            if not is_library(scope["__name__"], "ascpy", "xdsl"):
                held = map(cell_content, function.__closure__ or ())
                self._pending += [each for each in held if _is_made_by_user(each)]
            return
        self.note(partial(getattr, function, "__code__"))
        for name in ("__defaults__", "__kwdefaults__", "__dict__"):
            self._pending.append(self.note(partial(getattr, function, name)))
        reads = reads_in(function.__code__)
        cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
        for name, cell in cells:
            if not self.ignores_variable(name):
                self._follow(self.note(partial(cell_content, cell)), partial(reads.of, name))
        self.open_globals(function)

    def open_globals(self, function: Any) -> None:
        scope, reads = function.__globals__, reads_in(function.__code__)
        for name in sorted(reads.globals):
            value = self.note(partial(scope.get, name, MISSING))
            if value is MISSING:
                value = self.note(partial(function.__builtins__.get, name, MISSING))
            self._follow(value, partial(reads.of, name))
        if "globals" in reads.globals:
            self.note_all(partial(_variables, scope))
        for name, level in sorted(reads.imports):
            self.meet_import("." * level + name, scope.get("__package__"))

    def meet_import(self, name: str, package: str | None) -> None:
        """One that is not loaded yet has no state to lose."""
        if package or name[0] != ".":
            name = resolve_name(name, package)
        self._pending += [sys.modules.get(each) for each in (name, name.partition(".")[0])]

    def _open_module(self, module: ModuleType) -> None:
        variables = self.note_all(partial(_variables, vars(module)))
        if is_library(module.__name__):
            self.meet_library(module.__name__, module)
        else:
            self._pending += [*variables, type(module)]

    def _open_class(self, kind: type) -> None:
        # One from `make_dataclass`, `new_class` or `exec` claims the module that made it.
        is_made = kind.__module__ in ("types", "abc", "builtins") and _can_change(kind)
        if is_library(kind.__module__) and (not is_made or _is_exported(kind)):
            self.meet_library(kind.__module__, kind)
        else:
            scope = vars(kind)
            self._pending += self.note(partial(getattr, kind, "__bases__"))
            self._pending += {type(kind)} - {type}
            self._pending += self.note_all(partial(_variables, scope), scope, scope.values())


def _can_change(kind: type) -> bool:
    return bool(kind.__flags__ & _HEAP_TYPE) and not kind.__flags__ & _IMMUTABLE_TYPE


def _is_exported(kind: type) -> bool:
    return getattr(sys.modules[kind.__module__], kind.__name__, None) is kind


def _is_made_by_user(value: Any) -> bool:
    is_function = type(value) is FunctionType
    return not is_library(
        value.__globals__.get("__name__") if is_function else type(value).__module__
    )


def _added_to(wrapper: Any) -> list[Any]:
    """The names and values of the attributes that its class knows nothing of."""
    return [
        part
        for name, value in vars(wrapper).items()
        if name[:2] != "__" and name not in _BOOKKEEPING and not hasattr(type(wrapper), name)
        for part in (name, value)
    ]


def _variables(scope: Any) -> list[Any]:
    """The names and values in a module or a class, without Python's own bookkeeping."""
    return [
        part
        for name, value in scope.items()
        if name not in _BOOKKEEPING
        and (name[:2] != "__" or is_atom(value) or hasattr(type(value), "__get__"))
        for part in (name, value)
    ]


def _alike(now: list[Any], before: list[Any]) -> bool:
    if len(now) != len(before):
        return False
    return all(map(is_, now, before)) or all(map(is_same, now, before))


def is_same(a: Any, b: Any) -> bool:
    return a is b or (is_atom(a) and is_atom(b) and Keys().of(a) == Keys().of(b))
