"""Runs tasks in forked processes, and outlives any that dies."""

import atexit
import gc
import io
import logging
import multiprocessing
import os
import signal
import sys
import tempfile
import threading
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection, wait
from typing import Any, NamedTuple

from ascpy.cli import garbage


class Death(NamedTuple):
    """Stands for the result of a task whose process ended."""

    exit_code: int

    def __str__(self) -> str:
        if self.exit_code < 0:
            return f"died of signal {-self.exit_code} ({signal.strsignal(-self.exit_code)})"
        return f"exited with status {self.exit_code}"


class Finished(NamedTuple):
    task: int
    result: Any
    # All that it wrote to standard output and standard error.
    printed: str


class _Unclosable(io.FileIO):
    """A task may close or wrap its stream, or leave it with a logger for the next."""

    def close(self) -> None:
        pass


@contextmanager
def _exiting_as_python_does() -> Iterator[None]:
    """A forked process skips Python's own exit, whose steps have no public names."""
    atexit._clear()
    try:
        yield
    finally:
        threading._shutdown()  # type: ignore[attr-defined]
        atexit._run_exitfuncs()
        # Its handler was among the parent's.
        logging.shutdown()
        garbage.close_files()


class _Worker:
    def __init__(self, work: Callable[[int], Any], others: "list[_Worker]") -> None:
        self.task: int | None = None
        self.log = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self.connection, theirs = multiprocessing.Pipe()
        arguments = work, theirs, [self, *others]
        self.process = multiprocessing.get_context("fork").Process(
            None, self._serve, args=arguments
        )
        self.process.start()
        theirs.close()

    def _serve(self, work: Callable[[int], Any], parent: Connection, all_: "list[_Worker]") -> None:
        # With these closed, a worker notices that its parent is gone.
        for worker in all_:
            worker.connection.close()
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        for descriptor in (1, 2):
            os.dup2(self.log.fileno(), descriptor)
        gc.freeze()
        with _exiting_as_python_does(), suppress(EOFError, ConnectionError):
            while True:
                task = parent.recv()
                log = _Unclosable(2, "w")
                sys.stdout = sys.stderr = io.TextIOWrapper(
                    log, "utf-8", "backslashreplace", write_through=True
                )
                result = work(task)
                # Before the parent reads the log, and before the next task can crash.
                garbage.collect_young()
                parent.send(result)

    def begin(self, task: int | None) -> None:
        self.task = task
        if task is not None:
            # If it has died, `finish` says so.
            with suppress(ConnectionError):
                self.connection.send(task)

    def finish(self) -> Finished:
        assert self.task is not None
        try:
            result = self.connection.recv()
        except (EOFError, OSError):
            self.process.join()
            result = Death(self.process.exitcode or 0)
        return Finished(self.task, result, self.take_printed())

    def take_printed(self) -> str:
        self.log.seek(0)
        printed = self.log.read().decode(errors="replace")
        self.log.seek(0)
        self.log.truncate()
        return printed

    def stop(self) -> None:
        self.process.kill()
        self.process.join()
        self.connection.close()
        self.log.close()


@contextmanager
def _handling(number: signal.Signals, handler: Callable[..., None]) -> Iterator[None]:
    previous = signal.signal(number, handler)
    try:
        yield
    finally:
        signal.signal(number, previous)


def _start(work: Callable[[int], Any], workers: list[_Worker]) -> _Worker:
    # The worker keeps this handler, and so leaves Ctrl-C to its parent.
    interrupts: list[int] = []
    with _handling(signal.SIGINT, lambda number, _: interrupts.append(number)):
        workers.append(_Worker(work, workers))
    if interrupts:
        signal.raise_signal(signal.SIGINT)
    return workers[-1]


def run_tasks(
    work: Callable[[int], Any], count: int, jobs: int, say: Callable[[str], None]
) -> Generator[Finished, None, None]:
    """Calls `work` on each of `range(count)`, and yields as each ends. Closing it ends them all.

    `say` gets what the workers print as they exit.
    """
    if not hasattr(os, "fork"):
        yield from (Finished(task, work(task), "") for task in range(count))
        return
    tasks = iter(range(count))
    workers: list[_Worker] = []
    with _handling(signal.SIGTERM, lambda number, _: sys.exit(128 + number)):
        try:
            for _ in range(min(jobs, count)):
                _start(work, workers).begin(next(tasks))
            while busy := {w.connection: w for w in workers if w.task is not None}:
                worker = busy[wait(list(busy))[0]]  # type: ignore[index]
                finished = worker.finish()
                if isinstance(finished.result, Death):
                    worker.stop()
                    workers.remove(worker)
                    worker = _start(work, workers)
                worker.begin(next(tasks, None))
                yield finished
            for worker in workers:
                worker.connection.close()
            for worker in workers:
                worker.process.join()
                say(worker.take_printed())
        finally:
            for worker in workers:
                worker.stop()
