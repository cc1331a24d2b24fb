"""A built kernel's entry, as the model's machine/entry.h describes it."""

import ctypes
from dataclasses import dataclass
from pathlib import Path

from ascpy.dialects.target import KernelType
from ascpy.runtime.faults import BuildError

EXPORT = "ascpy_entry"


class _Parameter(ctypes.Structure):
    _fields_ = (("dtype", ctypes.c_char_p), ("bytes", ctypes.c_uint32), ("pointer", ctypes.c_bool))


class _Entry(ctypes.Structure):
    _fields_ = (
        ("call", ctypes.c_void_p),
        ("parameters", ctypes.POINTER(_Parameter)),
        ("count", ctypes.c_uint32),
    )


@dataclass(frozen=True)
class Parameter:
    """One C++ parameter. `dtype` is of the value or of what it points to; "" for other types."""

    dtype: str
    nbytes: int
    is_pointer: bool


@dataclass(frozen=True)
class Entry:
    """A loaded entry. Its library stays loaded for the life of the process."""

    address: int
    parameters: tuple[Parameter, ...]


@dataclass(frozen=True)
class Program:
    """A kernel, with an entry for each kind of core that its type has."""

    type: KernelType
    cube: Entry | None
    vector: Entry | None

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        entry = self.vector or self.cube
        assert entry
        return entry.parameters


def with_export(source: str, entry: str, auto_sync: bool = True, freed_ub_bytes: int = 0) -> str:
    """`source`, made to export the function or template-id `entry`."""
    # An extern "C" entry named like a C library function must not take that function's calls.
    rename = f"#pragma redefine_extname {entry} ascpy_kernel\n" if entry.isidentifier() else ""
    address = f"&::{entry.removeprefix('::')}"
    address = f"::ascpy::model::ReturningVoid({address})" if entry.isidentifier() else address
    return (
        f"{rename}{source}\n"
        '#line 1 "<entry>"\n'
        f'extern "C" __attribute__((visibility("default"))) const void* {EXPORT}() '
        f"{{ return ::ascpy::model::EntryOf<{address}, "
        f"{auto_sync:d}, {freed_ub_bytes}>(); }}\n"
    )


def load_entry(library: Path) -> Entry:
    """The entry of a library that was built from `with_export`."""
    try:
        describe = ctypes.CDLL(str(library))[EXPORT]
    except OSError as error:
        reason = str(error).removeprefix(f"{library}: ")
        raise BuildError(f"the kernel was built, but cannot be loaded: {reason}") from None
    describe.restype = ctypes.POINTER(_Entry)
    entry = describe().contents
    parameters = entry.parameters[: entry.count]
    return Entry(
        ctypes.addressof(entry),
        tuple(Parameter(each.dtype.decode(), each.bytes, each.pointer) for each in parameters),
    )
