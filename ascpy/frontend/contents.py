"""What any Python object holds, read without knowing its type."""

import copyreg
import gc
import os
import struct
import sys
import threading
import types
import warnings
import weakref
from collections import deque
from collections.abc import Callable, Hashable
from contextvars import ContextVar
from enum import Enum
from functools import lru_cache, partial
from typing import Any

from ascpy.language.dtypes import DataType

MISSING: Any = object()

_ALWAYS_LIBRARIES = frozenset({"numpy", "ml_dtypes", "torch", "xdsl", "ascpy"})
_packages_with_kernels: set[str] = set()
_STANDARD_ORIGINS = ("built-in", "frozen", os.path.dirname(os.__file__) + os.sep)
_EXACT = frozenset({int, bool, str, bytes, type(None), type(...), type(NotImplemented)})
_ATOMS = _EXACT | {float, complex, range, DataType}
_SEQUENCES = frozenset({list, tuple, set, frozenset, deque})
# All that these hold is other objects.
_HOLDERS: tuple[type, ...] = (
    *(property, staticmethod, classmethod, slice, types.CellType, types.MappingProxyType),
    *(types.MethodType, types.MethodWrapperType, type({}.keys()), type({}.values())),
    type({}.items()),
)
_STATELESS = (
    *(types.CodeType, types.MemberDescriptorType, types.GetSetDescriptorType),
    *(types.WrapperDescriptorType, types.MethodDescriptorType, types.ClassMethodDescriptorType),
    *(type(threading.Lock()), type(threading.RLock())),
)
CODE = (types.FunctionType, types.BuiltinFunctionType, types.ModuleType, type)
_CACHE = type(lru_cache(print))
_POINTER_BYTES = struct.calcsize("P")
_float_bits = struct.Struct("d").pack


class Unreadable(Exception):
    """The object does not show its state, or has more of it than the reader would take."""


def is_library(module: str | None, *packages: str) -> bool:
    """Whether the module is in one of `packages`, or by default is any but the user's own."""
    package = str(module).partition(".")[0]
    if packages and package not in packages:
        return False
    if package in _ALWAYS_LIBRARIES:
        return True
    origin = getattr(getattr(sys.modules.get(package), "__spec__", None), "origin", None) or ""
    if any(f"{os.sep}{kind}-packages{os.sep}" in origin for kind in ("site", "dist")):
        return package not in _packages_with_kernels
    # A user's file may be named like a standard module.
    return package in sys.stdlib_module_names and origin.startswith(_STANDARD_ORIGINS)


def is_third_party(module: str | None) -> bool:
    """Whether it is an installed library that ascpy does not know, as the user's helpers may be."""
    package = str(module).partition(".")[0]
    is_known = package in _ALWAYS_LIBRARIES or package in sys.stdlib_module_names
    return not is_known and is_library(package)


def note_kernel_in(module: str | None) -> None:
    """A package that has kernels is the user's own, even once it is installed."""
    _packages_with_kernels.add(str(module).partition(".")[0])


def is_atom(value: Any) -> bool:
    """Whether it can never change, and no code cares which of two equal ones it has."""
    kind = type(value)
    if kind in _ATOMS:
        return True
    is_tuple = kind is tuple or (issubclass(kind, tuple) and is_library(kind.__module__, "torch"))
    return is_tuple and all(map(is_atom, value))


def is_wrapper(value: Any) -> bool:
    """Whether it is a library's object around a function, as a kernel or a cached function is."""
    is_foreign = is_library(type(value).__module__) and type(value) is not partial
    return is_foreign and "__wrapped__" in getattr(value, "__dict__", ())


def cache_of(wrapper: Any) -> tuple[dict[Any, Any], list[Any]] | None:
    """The table of a `functools.cache` or `lru_cache`, and what its entries hold."""
    if type(wrapper) is not _CACHE:
        return None
    held = gc.get_referents(wrapper)
    at = max(i for i, each in enumerate(held) if type(each) is dict and each is not vars(wrapper))
    if wrapper.cache_info().maxsize is None:
        return held[at], [*held[at].values()]
    # A bounded table holds only links. Their keys and results come before it.
    return held[at], [each for each in held[:at] if not _is_a_library_class(each)]


def _is_a_library_class(value: Any) -> bool:
    return type(value) is type and is_library(value.__module__)


def cell_content(cell: types.CellType) -> Any:
    try:
        return cell.cell_contents
    except ValueError:
        return MISSING


@lru_cache(maxsize=1024)
def _slots(kind: type) -> tuple[Any, ...]:
    declaring = (vars(base) for base in kind.__mro__ if "__slots__" in vars(base))
    members = (member for space in declaring for member in space.values())
    return tuple(each for each in members if type(each) is types.MemberDescriptorType)


@lru_cache(maxsize=1024)
def has_hidden_state(kind: type) -> bool:
    """Whether its instances hold more than their attributes, as those of a type in C do."""
    pointers = len(_slots(kind)) + (kind.__weakrefoffset__ > 0) + (kind.__dictoffset__ > 0)
    own_bytes = kind.__basicsize__ - object.__basicsize__ - pointers * _POINTER_BYTES
    return own_bytes > 0 or kind.__itemsize__ > 0


def is_transparent(kind: type) -> bool:
    """Whether `members` shows all of an instance."""
    if kind in _SEQUENCES or kind in (dict, weakref.ref, ContextVar) or kind in _STATELESS:
        return True
    # A library's object may cache in its attributes, and is asked for its state instead.
    is_foreign = is_library(kind.__module__) and not is_library(kind.__module__, "ascpy")
    return kind in _HOLDERS or kind is object or not (is_foreign or has_hidden_state(kind))


def holds_only_attributes(kind: type) -> bool:
    """Whether all of an instance is in its `__dict__`."""
    return bool(kind.__dictoffset__) and not (_slots(kind) or has_hidden_state(kind))


def members(value: Any) -> list[Any]:
    """The objects that it holds in the open: its items, or its attributes and their names."""
    kind: Any = type(value)
    if kind in _SEQUENCES:
        return list(value)
    if kind is dict:
        return [*value, *value.values()]
    if kind in _HOLDERS:
        return gc.get_referents(value)
    if kind is weakref.ref:
        return [value()]
    if kind is ContextVar:
        return [value.get(MISSING)]
    attributes = object.__getattribute__(value, "__dict__") if kind.__dictoffset__ else {}
    return [*attributes, *attributes.values(), *(_slot(each, value) for each in _slots(kind))]


def _slot(slot: Any, owner: Any) -> Any:
    try:
        return slot.__get__(owner)
    except AttributeError:
        return MISSING


class Keys:
    """Makes keys that are equal only for objects that hold the same, to the bit.

    Functions, classes and objects with an identity of their own stand in a key by that identity,
    and are listed in `leaves`; whoever keeps the key keeps those. `limit` bounds the bytes read,
    and an object for which `is_opaque` holds is a leaf too.
    """

    def __init__(
        self, limit: float = float("inf"), is_opaque: Callable[[Any], bool] = lambda value: False
    ) -> None:
        self._is_opaque = is_opaque
        self.leaves: list[Any] = []
        self._left = limit
        self._seen: dict[int, tuple[int, Any]] = {}

    def of(self, value: Any) -> Hashable:
        """Raises Unreadable."""
        try:
            return self._key(value)
        except RecursionError:
            raise Unreadable from None

    def inside(self, value: Any) -> Hashable:
        """The same, for an object that would otherwise be a leaf."""
        try:
            return self._content(value)
        except RecursionError:
            raise Unreadable from None

    def _key(self, value: Any, is_state: bool = False) -> Hashable:
        kind: Any = type(value)
        self._spend(len(value) if kind is bytes else 64)
        if kind in _EXACT:
            return kind, value
        if kind is float:
            return kind, _float_bits(value)
        if kind in _ATOMS:
            return kind, repr(value)
        if kind is tuple:
            return kind, *[self._key(item, is_state) for item in value]
        # What a library gives as its state may be made for the occasion, and so has no identity.
        is_value = kind.__eq__ is not object.__eq__ or (is_state and not is_transparent(kind))
        if not is_value or issubclass(kind, (*CODE, Enum)) or self._is_opaque(value):
            self.leaves.append(value)
            return id(value)
        return self._content(value, is_state)

    def _content(self, value: Any, is_state: bool = False) -> Hashable:
        kind = type(value)
        if id(value) in self._seen:
            return "again", self._seen[id(value)][0]
        self._seen[id(value)] = len(self._seen), value
        self.leaves.append(kind)
        if is_transparent(kind):
            return kind, *[self._key(each, is_state) for each in members(value)]
        # A subclass may keep attributes out of what it pickles.
        shown = () if is_library(kind.__module__) else members(value)
        return kind, *[self._key(each, True) for each in (*shown, *self._state(value))]

    def _spend(self, size: int) -> None:
        self._left -= size
        if self._left < 0:
            raise Unreadable

    def _state(self, value: Any) -> tuple[Any, ...]:
        """What pickling would keep of it, or else its memory."""
        kind, torch = type(value), sys.modules.get("torch")
        if kind.__name__ in ("finfo", "iinfo") and is_library(kind.__module__):
            # They follow from their dtype, and fill in the rest when asked.
            return (str(value.dtype),)
        is_tensor = torch is not None and issubclass(kind, torch.Tensor)
        try:
            if (is_tensor or is_library(kind.__module__, "numpy")) and hasattr(value, "nbytes"):
                self._spend(value.nbytes)
            if torch is not None and is_tensor:
                data = b"" if value.is_meta or not value.numel() else _bytes_of(value, torch)
                return str(value.dtype), tuple(value.shape), value.requires_grad, vars(value), data
            return _pickled(value)
        except Unreadable:
            raise
        except Exception:
            try:
                return (memoryview(value).tobytes(),)
            except Exception:
                raise Unreadable from None


def _bytes_of(tensor: Any, torch: Any) -> Any:
    flat = tensor.detach().cpu().resolve_conj().resolve_neg().flatten().contiguous()
    return flat.clone().view(torch.uint8).numpy().tobytes()


def _pickled(value: Any) -> tuple[Any, ...]:
    reducer: Any = copyreg.dispatch_table.get(type(value))
    with warnings.catch_warnings():
        # Python is giving up the pickling of some iterators.
        warnings.simplefilter("ignore")
        reduced = reducer(value) if reducer else value.__reduce_ex__(4)
    if isinstance(reduced, str):
        # It goes by its name, as a ufunc does, but may be made from the user's function.
        return reduced, *[each for each in gc.get_referents(value) if type(each) in CODE]
    _, arguments, state, items, pairs = (*reduced, None, None, None)[:5]
    return arguments, state, list(items or ()), list(pairs or ())
