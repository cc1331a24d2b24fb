"""Compiles each file in a process of its own, so that none can change or crash another."""

import atexit
import ctypes
import importlib
import io
import logging
import multiprocessing
import os
import pickle
import signal
import sys
import tempfile
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager, suppress
from multiprocessing.connection import wait
from pathlib import Path

from ascpy.driver.compiling import compile_file
from ascpy.driver.flags import FlagError
from ascpy.driver.outcomes import FileOutcome, Request

if sys.platform == "win32":
    _PROCESSES = multiprocessing.get_context("spawn")
else:
    _PROCESSES = multiprocessing.get_context("fork")
# Slow to import, and safe to fork with. Once a file has needed one, later files inherit it.
_INHERITED = ("ml_dtypes", "numpy", "torch")


def compile_apart(
    paths: Sequence[Path], request: Request, jobs: int
) -> Generator[FileOutcome, None, None]:
    """The outcomes in the order of `paths`. Closing it ends the processes that still run."""
    jobs = jobs or _cores()
    waiting = list(enumerate(paths))[::-1]
    running: dict[int, _Worker] = {}
    finished: dict[int, FileOutcome] = {}
    terminated = _handling(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        with terminated, tempfile.TemporaryDirectory(prefix="ascpy-") as folder:
            try:
                for turn in range(len(paths)):
                    while turn not in finished:
                        while waiting and len(running) < jobs:
                            number, path = waiting.pop()
                            with _interrupt_deferred():
                                running[number] = _Worker(path, request, Path(folder, str(number)))
                        ended = wait([worker.process.sentinel for worker in running.values()])
                        for number in [n for n in running if running[n].process.sentinel in ended]:
                            finished[number] = running[number].outcome()
                            del running[number]
                    yield finished.pop(turn)
            finally:
                for worker in running.values():
                    worker.process.kill()
                    worker.process.join()
    except OSError as error:
        raise FlagError(f"cannot run {jobs} jobs: {error.strerror}") from None


class _Worker:
    def __init__(self, path: Path, request: Request, stem: Path) -> None:
        self.path, self.log, self.result = path, stem.with_suffix(".log"), stem
        self.log.touch()
        self.process = _PROCESSES.Process(target=_work, args=(path, request, self.log, self.result))
        self.process.start()

    def outcome(self) -> FileOutcome:
        self.process.join()
        status = self.process.exitcode or 0
        if status or not self.result.exists():
            outcome = _crash(self.path, status)
        else:
            outcome, modules = pickle.loads(self.result.read_bytes())
            for name in modules:
                # The file's process may have found it in a folder of its own.
                with suppress(ImportError):
                    importlib.import_module(name)
        outcome.printed = self.log.read_bytes().decode(errors="replace")
        return outcome


def _work(path: Path, request: Request, log: Path, result: Path) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    with log.open("wb") as file:
        for descriptor in (1, 2):
            os.dup2(file.fileno(), descriptor)
    stream = io.FileIO(2, "w", closefd=False)
    sys.stdout = sys.stderr = io.TextIOWrapper(
        stream, "utf-8", "backslashreplace", write_through=True
    )
    # The file's exit handlers run before these. Those inherited from the parent must not run.
    atexit.register(os._exit, 0)
    atexit.register(logging.shutdown)
    before, environment = set(sys.modules), dict(os.environ)
    outcome = compile_file(path, request)
    # A library may not load, or not alike, without a variable that the file has set.
    inherited = _INHERITED if os.environ == environment else ()
    loaded = [name for name in sys.modules if name not in before]
    modules = [name for name in loaded if name in inherited or name.startswith("ascpy.")]
    result.write_bytes(pickle.dumps((outcome, modules)))
    # Returning would skip Python's own exit, which waits for threads and calls the handlers.
    ctypes.pythonapi.Py_Exit(0)


def _crash(path: Path, status: int) -> FileOutcome:
    outcome, ended = FileOutcome(path), f"exited with status {status}"
    if status < 0:
        ended = f"died of signal {-status} ({signal.strsignal(-status)})"
    fix = "to see where, run `python -X faulthandler -m ascpy compile` on it alone"
    outcome.fail(f"{path}: error: the process that compiled this file {ended}\nfix: {fix}")
    return outcome


def _cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@contextmanager
def _handling(number: signal.Signals, handler: Callable[..., None]) -> Iterator[None]:
    previous = signal.signal(number, handler)
    try:
        yield
    finally:
        signal.signal(number, previous)


@contextmanager
def _interrupt_deferred() -> Iterator[None]:
    """A process that is forked inside keeps the handler, and so leaves Ctrl-C to its parent."""
    interrupts: list[int] = []
    with _handling(signal.SIGINT, lambda number, _: interrupts.append(number)):
        yield
    if interrupts:
        signal.raise_signal(signal.SIGINT)
