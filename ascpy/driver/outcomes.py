"""What a command asks for, and what comes of it: files and messages."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from ascpy.diagnostics import CompileError, CompileWarning, Position, listing
from ascpy.driver.flags import FlagError, Flags
from ascpy.frontend.decorators import JitFunction
from ascpy.frontend.source import definition_position
from ascpy.passes.pipeline import PASSES, passes_through


class Request(NamedTuple):
    kernels: Sequence[str]
    flags: Flags
    # Whether to write IR, and the stage after which; by default that is the last.
    ir: bool
    stop_after: str | None
    strict: bool
    # Whether each kernel gets a launcher and a torch operator.
    project: bool = False
    # The name under which to emit the one operator.
    op_name: str | None = None

    def passes(self) -> list[str]:
        """Raises FlagError for a stage that there is not."""
        if not self.stop_after:
            return list(PASSES)
        require_passes([self.stop_after], also=["trace"])
        return passes_through(self.stop_after)


class Outcome:
    def __init__(self, strict: bool = False) -> None:
        self.strict = strict
        self.files: dict[str, str] = {}
        # Errors and warnings as text, in the order in which they arose.
        self.messages: list[str] = []
        self.failed = False
        # Whether the command line is at fault, rather than a kernel.
        self.wrong_call = False
        # For each of `files`, the Python files that it is made from.
        self.inputs: dict[str, list[str]] = {}
        # For each kernel of a project, the C symbols that it defines.
        self.symbols: dict[str, tuple[str, ...]] = {}

    def fail(self, message: str, wrong_call: bool = False) -> None:
        self.messages.append(message)
        self.failed = True
        self.wrong_call |= wrong_call

    @contextmanager
    def collecting(self) -> Iterator[None]:
        """Keeps a compile error, so that it does not hide those of other kernels."""
        errors = []
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", CompileWarning)
            try:
                yield
            except CompileError as error:
                errors.append(error)
        for entry in caught:
            warning = entry.message
            if not isinstance(warning, CompileWarning):
                self.messages.append(f"{entry.filename}:{entry.lineno}: warning: {warning}")
            elif self.strict:
                errors.append(CompileError(warning.message, warning.fix, warning.position))
            else:
                self.messages.append(str(warning))
        self.messages = list(dict.fromkeys([*self.messages, *map(str, errors)]))
        self.failed |= bool(errors)


class FileOutcome(Outcome):
    """What one file gave. It is plain data, so that another process can send it."""

    def __init__(self, path: Path, strict: bool = False) -> None:
        super().__init__(strict)
        self.path = path
        # Where each kernel or operator is defined, and the files that it emits.
        self.emitted: list[tuple[Position, dict[str, str]]] = []
        self.defined: list[str] = []
        # The declared names of the operators that it emits.
        self.operators: list[str] = []
        self.parameters: set[str] = set()
        self.module_files: list[str] = []
        # What its process wrote to standard output and standard error, if that was kept back.
        self.printed = ""

    @contextmanager
    def compiling(self, kernel: JitFunction) -> Iterator[dict[str, str]]:
        """Gives a dict for the kernel's files."""
        where, files = definition_position(kernel.source.function), dict[str, str]()
        with self.collecting():
            try:
                yield files
            except FlagError as error:
                self.wrong_call = True
                raise CompileError(str(error), "", where) from None
            except SystemExit:
                message = f"compiling {kernel.name} called sys.exit()"
                raise CompileError(message, "use `assert` to refuse a kernel", where) from None
            self.emitted.append((where, files))


def require_passes(names: Sequence[str], also: Sequence[str] = ()) -> None:
    for name in names:
        if name not in PASSES and name not in also:
            raise FlagError(f"there is no pass {name!r}; use {listing([*also, *PASSES])}")
