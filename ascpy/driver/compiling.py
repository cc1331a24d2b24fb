"""What the commands do: compile kernel files, and run passes on IR text."""

import os
import traceback
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, NamedTuple

from ascpy.diagnostics import CompileError, CompileWarning, Position, listing
from ascpy.driver.flags import FlagError, Flags
from ascpy.driver.loading import entry_kernels, imported, kernels_of, operators_of
from ascpy.float_mode import in_default_float_mode
from ascpy.frontend.compiled import CompiledKernel
from ascpy.frontend.decorators import JitFunction
from ascpy.frontend.source import definition_position
from ascpy.passes.pipeline import PASSES, passes_through, run_pipeline

if TYPE_CHECKING:
    from ascpy.operator.definition import Operator

LAST_STAGE = list(PASSES)[-1]


class Request(NamedTuple):
    kernels: Sequence[str]
    flags: Flags
    # The stage after which to write IR, or "" for C++.
    stage: str
    strict: bool
    # Whether each kernel gets a launcher and a torch operator.
    project: bool = False
    # The name under which to emit the one operator.
    op_name: str | None = None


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


class Tree(Outcome):
    """Joins the outcomes of files. Only their order matters, not where each was compiled."""

    def __init__(self, request: Request) -> None:
        _require_stage(request)
        super().__init__(request.strict)
        self.request = request
        self.parts: list[FileOutcome] = []
        self._said: set[str] = set()

    def add(self, part: FileOutcome) -> None:
        self.parts.append(part)
        # A fault in a module that many files import is told once.
        self.messages += [message for message in part.messages if message not in self._said]
        self._said.update(part.messages)
        self.failed |= part.failed
        self.wrong_call |= part.wrong_call
        inputs = [str(part.path), *part.module_files]
        for where, files in part.emitted:
            if self.request.op_name is not None and sum(len(p.operators) for p in self.parts) > 1:
                # They all have one name, which `finish` refuses.
                continue
            if clash := min(files.keys() & self.files.keys(), default=None):
                message = f"a kernel of {self.inputs[clash][0]} also writes {clash}"
                fix = "rename one of them, or compile them into different folders"
                self.fail(str(CompileError(message, fix, where)))
            else:
                self.files |= files
                self.inputs |= dict.fromkeys(files, inputs)

    def finish(self) -> None:
        """Raises FlagError for a name that no file knows."""
        # `kernels/*.py` also names the plain modules that the kernels import.
        modules = {file for part in self.parts if part.defined for file in part.module_files}
        used = set(map(os.path.realpath, modules))
        for part in self.parts:
            if not (part.defined or part.failed or os.path.realpath(part.path) in used):
                where, fix = Position(str(part.path), 1), "decorate a function with @asc.jit"
                self.fail(str(CompileError("this file defines no kernel", fix, where)))
        operators = [name for part in self.parts for name in part.operators]
        if self.request.op_name is not None and len(operators) > 1:
            choices = listing(operators)
            raise FlagError(f"--op-name names one operator; choose {choices} with --kernel")
        if self.failed:
            return
        defined = [name for part in self.parts for name in part.defined]
        for name in self.request.kernels:
            if name not in defined:
                raise FlagError(f"--kernel {name}: the kernels are {listing(defined, 'and')}")
        if self.request.op_name is not None and not operators:
            raise FlagError("--op-name names an operator, and none is being compiled; drop it")
        self.request.flags.require_known(name for part in self.parts for name in part.parameters)


def require_passes(names: Sequence[str], also: Sequence[str] = ()) -> None:
    for name in names:
        if name not in PASSES and name not in also:
            raise FlagError(f"there is no pass {name!r}; use {listing([*also, *PASSES])}")


def distinct(paths: Iterable[Path]) -> list[Path]:
    return list({os.path.realpath(path): path for path in paths}.values())


def compile_files(paths: Sequence[Path], request: Request) -> Outcome:
    """Compiles them in this process. Raises FlagError for a name that no file knows."""
    tree = Tree(request)
    for path in distinct(paths):
        tree.add(compile_file(path, request))
    tree.finish()
    return tree


def compile_file(path: Path, request: Request) -> FileOutcome:
    """Whatever goes wrong is in the outcome, so that it hides nothing of other files."""
    outcome = FileOutcome(path, request.strict)
    if not os.path.exists(path):
        outcome.fail(f"{path}: error: this file does not exist", wrong_call=True)
    elif path.is_dir():
        hint = f"name its files, as in {path / '*.py'}"
        outcome.fail(f"{path}: error: this is a folder\nfix: {hint}", wrong_call=True)
    elif not os.access(path, os.R_OK):
        outcome.fail(f"{path}: error: this file is not readable", wrong_call=True)
    else:
        try:
            with outcome.collecting(), imported(path, outcome.module_files) as module:
                _compile_module(module, request, outcome)
        except Exception:
            details = traceback.format_exc().rstrip()
            outcome.fail(f"{path}: error: ascpy failed on this file\n{details}")
    return outcome


# A kernel file may change the mode as it is imported.
@in_default_float_mode
def _compile_module(module: ModuleType, request: Request, outcome: FileOutcome) -> None:
    available, operators = kernels_of(module), operators_of(module)
    outcome.defined = [*available, *(op.name for op in operators)]
    kernels = entry_kernels(module)
    if named := list(dict.fromkeys(request.kernels)):
        kernels = [available[name] for name in named if name in available]
        # An operator's kernel compiles only as part of its package.
        operators = [op for op in operators if op.name in named or op.kernel in kernels]
        kernels = [k for k in kernels if all(op.kernel is not k for op in operators)]
    for kernel in kernels:
        outcome.parameters.update(kernel.signature.parameters)
        with outcome.compiling(kernel) as files:
            files |= _compile(kernel, request)
    outcome.operators = [op.name for op in operators]
    for declared in operators:
        with outcome.compiling(declared.kernel) as files:
            op = _named(declared, request)
            files |= {f"{op.snake_name}/{n}": text for n, text in _package(op, request).items()}


def add_project(outcome: Outcome, name: str) -> Outcome:
    """Adds the files that join its kernels into a library, which depend on every input."""
    from ascpy.driver.project import shared_files

    if not outcome.failed:
        files = shared_files(name, outcome.files)
        inputs = list(dict.fromkeys(file for each in outcome.inputs.values() for file in each))
        outcome.files |= files
        outcome.inputs |= dict.fromkeys(files, inputs)
    return outcome


def compile_built_in(name: str, request: Request) -> Outcome:
    from ascpy.ops import BUILT_IN, built_in

    if name not in BUILT_IN:
        raise FlagError(f"--op {name}: the built-in operators are {listing(BUILT_IN, 'and')}")
    _require_stage(request)
    outcome = Outcome(request.strict)
    with outcome.collecting():
        outcome.files = _package(_named(built_in(name), request), request)
    return outcome


def _require_stage(request: Request) -> None:
    require_passes([request.stage] if request.stage else [], also=["trace"])


def _named(op: "Operator", request: Request) -> "Operator":
    try:
        return op if request.op_name is None else op.renamed(request.op_name)
    except ValueError as error:
        raise FlagError(f"--op-name: {error}") from None


def _package(op: "Operator", request: Request) -> dict[str, str]:
    return op.ir_files(passes_through(request.stage)) if request.stage else op.files()


def _compile(kernel: JitFunction, request: Request) -> dict[str, str]:
    specialisation = request.flags.specialise(kernel)
    if request.project:
        from ascpy.driver.project import kernel_files

        compiled = CompiledKernel(kernel, specialisation)
        return compiled.files | kernel_files(compiled, specialisation)
    if not request.stage:
        return CompiledKernel(kernel, specialisation).files
    from ascpy.dialects.asc.text import print_module

    module = kernel.trace(specialisation)
    run_pipeline(module, passes_through(request.stage))
    return {f"{kernel.name}.mlir": print_module(module)}


def optimise(text: str, filename: str, passes: Sequence[str]) -> Outcome:
    """The outcome has one file, under the name of the input."""
    from ascpy.driver.ir_text import after_passes

    require_passes(passes)
    outcome = Outcome()
    with outcome.collecting():
        outcome.files[filename] = after_passes(text, filename, passes)
    return outcome
