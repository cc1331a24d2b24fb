"""The loaded CPU model, and one launch on it."""

import atexit
import codecs
import contextlib
import ctypes
import itertools
import os
import sys
import threading
from collections.abc import Callable, Sequence
from contextvars import ContextVar

from ascpy.runtime.arguments import Buffer, HostBuffer, mark_changed
from ascpy.runtime.build.model_build import build_model
from ascpy.runtime.build.toolchain import Compiler
from ascpy.runtime.cpu.entry import Entry
from ascpy.runtime.cpu.findings import Finding
from ascpy.runtime.faults import FAULT_KINDS

Watcher = Callable[[ctypes.CDLL, int], contextlib.AbstractContextManager[object]]
"""Given the model and the number of cores; its context spans one launch, with no other running."""

watchers: ContextVar[tuple[Watcher, ...]] = ContextVar("watchers", default=())

# How long Ctrl-C and a kernel's printf may have to wait.
_POLL_MILLISECONDS = 20


class _Argument(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("data", ctypes.c_void_p),
        ("bytes", ctypes.c_uint64),
        ("in_gm", ctypes.c_bool),
        ("writable", ctypes.c_bool),
        ("member_count", ctypes.c_uint32),
    )


class _FindingView(ctypes.Structure):
    _fields_ = (
        ("file", ctypes.c_char_p),
        ("message", ctypes.c_char_p),
        ("line", ctypes.c_int32),
        ("core", ctypes.c_int32),
        ("kind", ctypes.c_uint8),
        ("fatal", ctypes.c_bool),
    )


class Model:
    """The model's library. Its state is global, so a process has one and launches take turns."""

    def __init__(self, compiler: Compiler) -> None:
        self._library = library = ctypes.CDLL(str(build_model(compiler)), ctypes.RTLD_GLOBAL)
        library.ascpy_start.argtypes = (
            ctypes.c_void_p,
            ctypes.c_int32,
            ctypes.POINTER(_Argument),
            ctypes.c_bool,
        )
        library.ascpy_wrote.argtypes = (ctypes.c_void_p, ctypes.c_uint64)
        library.ascpy_take_output.restype = ctypes.c_void_p
        for function in (
            library.ascpy_start,
            library.ascpy_wait,
            library.ascpy_finding,
            library.ascpy_wrote,
        ):
            function.restype = ctypes.c_bool
        # A daemon thread's kernel must not run on while the library's state is destroyed.
        atexit.register(library.ascpy_stop)

    def run(
        self, entry: Entry, cores: int, values: Sequence[Buffer | bytes | None], warn: bool
    ) -> list[Finding]:
        """Runs `entry` on values that suit its parameters, and returns what the checks found."""
        listed = [*values, *(each for value in values for each in getattr(value, "members", ()))]
        arguments = (_Argument * len(listed))(*map(_argument, listed))
        with _lock, contextlib.ExitStack() as watching:
            for watcher in watchers.get():
                watching.enter_context(watcher(self._library, cores))
            decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
            try:
                if not self._library.ascpy_start(entry.address, cores, arguments, warn):
                    raise MemoryError("the system has no address space or thread for this launch")
                while not self._library.ascpy_wait(_POLL_MILLISECONDS):
                    self._print(decoder)
            finally:
                self._library.ascpy_stop()
                arrays = (each for each in listed if isinstance(each, Buffer))
                mark_changed(a for a in arrays if self._library.ascpy_wrote(a.address, a.nbytes))
                self._print(decoder)
            return self._findings()

    def _print(self, decoder: codecs.IncrementalDecoder) -> None:
        size = ctypes.c_uint64()
        address = self._library.ascpy_take_output(ctypes.byref(size))
        if size.value:
            sys.stdout.write(decoder.decode(ctypes.string_at(address, size.value)))

    def _findings(self) -> list[Finding]:
        view = _FindingView()
        return [
            Finding(
                FAULT_KINDS[view.kind],
                view.fatal,
                view.core,
                os.fsdecode(view.file),
                view.line,
                os.fsdecode(view.message),
            )
            for _ in itertools.takewhile(
                lambda index: self._library.ascpy_finding(index, ctypes.byref(view)),
                itertools.count(),
            )
        ]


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
        return _Argument(name, value.address, value.nbytes, True, value.writable, count)
    if value is None:
        return _Argument()
    if isinstance(value, Buffer):
        raise ValueError(f"argument '{value.name}' is on an NPU, and the model needs host memory")
    return _Argument(data=address_of(value), bytes=len(value))


def address_of(data: bytes) -> int:
    """Where the contents of `data` are, for as long as it lives."""
    return ctypes.cast(ctypes.c_char_p(data), ctypes.c_void_p).value or 0
