"""The loaded CPU model, and one launch on it."""

import atexit
import codecs
import contextlib
import ctypes
import enum
import itertools
import os
import struct
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from pathlib import Path
from typing import NamedTuple

from ascpy.dialects.target import KernelType
from ascpy.runtime.arguments import Buffer, HostBuffer, address_of, mark_changed
from ascpy.runtime.build.model_build import built_model
from ascpy.runtime.build.toolchain import Compiler
from ascpy.runtime.cpu.entry import Entry, Program, load_entry
from ascpy.runtime.cpu.findings import Finding
from ascpy.runtime.faults import FAULT_KINDS


class Job(NamedTuple):
    """A launch that is yet to run. `values` suit the program's parameters."""

    program: Program
    cores: int
    values: Sequence[Buffer | bytes | None]
    warn: bool


watchers: ContextVar[tuple[Callable[["Model", Job], list[Finding]], ...]] = ContextVar(
    "watchers", default=()
)
"""One for each open profile. The innermost runs each job, in the place of `Model.run`."""

# How long Ctrl-C and a kernel's printf may have to wait.
_POLL_MILLISECONDS = 20


class Profiled(ctypes.Structure):
    """What a profile says of an argument, as in the model's machine/gm.h."""

    _fields_ = (
        ("address", ctypes.c_uint64),
        ("is_known", ctypes.c_bool),
        ("is_copy", ctypes.c_bool),
    )


class ProfiledBuffer(HostBuffer):
    """Stands for `buffer` in a profiled launch, with the bytes at `address`."""

    __slots__ = ("profiled",)

    def __init__(self, buffer: HostBuffer, profiled: Profiled, address: int, owner: object) -> None:
        super().__init__(buffer.name, address, buffer.nbytes, buffer.dtype, buffer.writable, owner)
        self.profiled = profiled


class Use(enum.Flag):
    WRITTEN = 1
    # The launch wanted its values, and had to skip them.
    MISSED = 2


class _Argument(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("data", ctypes.c_void_p),
        ("bytes", ctypes.c_uint64),
        ("in_gm", ctypes.c_bool),
        ("writable", ctypes.c_bool),
        ("member_count", ctypes.c_uint32),
        ("profiled", Profiled),
    )


class _FindingView(ctypes.Structure):
    _fields_ = (
        ("file", ctypes.c_char_p),
        ("message", ctypes.c_char_p),
        ("line", ctypes.c_int32),
        ("core", ctypes.c_int32),
        ("kind", ctypes.c_uint8),
        ("fatal", ctypes.c_bool),
        ("on_cube_core", ctypes.c_bool),
    )


def packed(program: Program) -> bytes:
    """As in the model's machine/launch.h."""
    addresses = (entry.address if entry else 0 for entry in (program.cube, program.vector))
    shape = program.type.cubes, program.type.vectors
    return struct.pack("PPii?0P", *addresses, *shape, program.type is not KernelType.CUBE)


_POINTER = ctypes.c_void_p
# The result and the parameters of each function in machine/exports.cpp and timing/exports.cpp.
_EXPORTS = {
    "ascpy_create": (_POINTER, _POINTER, ctypes.c_int32, ctypes.c_bool, _POINTER),
    "ascpy_start": (ctypes.c_bool, _POINTER, ctypes.POINTER(_Argument), ctypes.c_bool),
    "ascpy_wait": (ctypes.c_bool, _POINTER, ctypes.c_uint32),
    "ascpy_stop": (None, _POINTER),
    "ascpy_destroy": (None, _POINTER),
    "ascpy_use_of": (ctypes.c_uint8, _POINTER, _POINTER, ctypes.c_uint64),
    "ascpy_take_output": (_POINTER, _POINTER, ctypes.POINTER(ctypes.c_uint64)),
    "ascpy_finding": (ctypes.c_bool, _POINTER, ctypes.c_uint32, ctypes.POINTER(_FindingView)),
    "ascpy_l2_create": (_POINTER,),
    "ascpy_l2_destroy": (None, _POINTER),
    "ascpy_timing_create": (_POINTER, _POINTER, ctypes.c_int32),
    "ascpy_timing_destroy": (None, _POINTER),
    "ascpy_timing_observer": (_POINTER, _POINTER),
    "ascpy_timing_play": (ctypes.c_bool, _POINTER, _POINTER, ctypes.c_uint64, _POINTER),
}


class _Launch:
    """Owns one of the model's `Launch` objects."""

    def __init__(self, library: ctypes.CDLL, handle: int, has_cubes: bool) -> None:
        self._library, self._handle, self._has_cubes = library, handle, has_cubes
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")

    def __del__(self) -> None:
        self._library.ascpy_destroy(self._handle)

    def run(
        self, values: Sequence[Buffer | bytes | None], skips_values: bool = False
    ) -> list[Finding]:
        library, handle = self._library, self._handle
        listed = [*values, *(each for value in values for each in getattr(value, "members", ()))]
        arguments = (_Argument * len(listed))(*map(_argument, listed))
        try:
            if not library.ascpy_start(handle, arguments, skips_values):
                raise MemoryError("the system has no address space or thread for this launch")
            while not library.ascpy_wait(handle, _POLL_MILLISECONDS):
                self._print(skips_values)
        finally:
            library.ascpy_stop(handle)
            arrays = (each for each in listed if isinstance(each, Buffer))
            mark_changed(each for each in arrays if Use.WRITTEN in self.use_of(each))
            self._print(skips_values)
        return list(self._findings())

    def use_of(self, buffer: Buffer) -> Use:
        return Use(self._library.ascpy_use_of(self._handle, buffer.address, buffer.nbytes))

    def stop(self) -> None:
        self._library.ascpy_stop(self._handle)

    def _print(self, discard: bool) -> None:
        size = ctypes.c_uint64()
        address = self._library.ascpy_take_output(self._handle, size)
        if size.value and not discard:
            sys.stdout.write(self._decoder.decode(ctypes.string_at(address, size.value)))

    def _findings(self) -> Iterator[Finding]:
        view, indices = _FindingView(), itertools.count()
        while self._library.ascpy_finding(self._handle, next(indices), view):
            file, message = os.fsdecode(view.file), os.fsdecode(view.message)
            where = (
                "cube core" if view.on_cube_core else "vector core" if self._has_cubes else "core"
            )
            kind = FAULT_KINDS[view.kind]
            yield Finding(kind, view.fatal, view.core, file, view.line, message, where)


class Model:
    """The model's library. A launch takes over the process's signals, so launches take turns."""

    def __init__(self, compiler: Compiler) -> None:
        with built_model(compiler) as path:
            self.library = ctypes.CDLL(str(path), ctypes.RTLD_GLOBAL)
        for name, (result, *parameters) in _EXPORTS.items():
            function = getattr(self.library, name)
            function.restype, function.argtypes = result, parameters
        self._running: _Launch | None = None
        # A daemon thread's kernel must not run on while the process is taken down.
        atexit.register(self._stop)

    def load(self, library: Path) -> Entry:
        """A kernel's entry. The code that runs as it loads must find no core running."""
        with _lock:
            return load_entry(library)

    def run(
        self, program: Program, cores: int, values: Sequence[Buffer | bytes | None], warn: bool
    ) -> list[Finding]:
        """Runs `program` on values that suit its parameters, and returns what the checks found."""
        job = Job(program, cores, values, warn)
        if watching := watchers.get():
            return watching[-1](self, job)
        with self.launch(job) as launch:
            return launch.run(values)

    @contextlib.contextmanager
    def launch(self, job: Job, observer: int | None = None) -> Iterator[_Launch]:
        """A launch to run, while no other can."""
        with _lock:
            handle = self.library.ascpy_create(packed(job.program), job.cores, job.warn, observer)
            try:
                self._running = _Launch(self.library, handle, bool(job.program.cube))
                yield self._running
            finally:
                self._running = None

    def _stop(self) -> None:
        if launch := self._running:
            launch.stop()


_lock = threading.Lock()
_model: Model | None = None
# A child must not inherit a launch whose threads it does not have.
os.register_at_fork(
    before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
)


def load_model(compiler: Compiler) -> Model:
    """The process's model, which is built if the cache does not have it."""
    global _model
    if _model is None:
        with _lock:
            _model = _model or Model(compiler)
    return _model


def _argument(value: Buffer | bytes | None) -> _Argument:
    if isinstance(value, HostBuffer):
        name, count = os.fsencode(value.name), len(value.members)
        profiled = value.profiled if isinstance(value, ProfiledBuffer) else Profiled()
        return _Argument(name, value.address, value.nbytes, True, value.writable, count, profiled)
    if value is None:
        return _Argument()
    if isinstance(value, Buffer):
        raise ValueError(f"argument '{value.name}' is on an NPU, and the model needs host memory")
    return _Argument(data=address_of(value), bytes=len(value))
