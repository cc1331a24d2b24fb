"""What the commands do: compile kernel files, and run passes on IR text."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ascpy.diagnostics import CompileError, CompileWarning, Position, listing
from ascpy.dialects.asc.verifier import InvalidOpError, verify
from ascpy.frontend.compiled import CompiledKernel
from ascpy.frontend.flags import FlagError, Flags
from ascpy.frontend.jit import JitFunction
from ascpy.frontend.loading import entry_kernels, imported, kernels_of, operators_of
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


class Outcome:
    def __init__(self, strict: bool = False) -> None:
        self.strict = strict
        self.files: dict[str, str] = {}
        # Errors and warnings as text, in the order in which they arose.
        self.messages: list[str] = []
        self.failed = False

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


def require_passes(names: Sequence[str], also: Sequence[str] = ()) -> None:
    for name in names:
        if name not in PASSES and name not in also:
            raise FlagError(f"there is no pass {name!r}; use {listing([*also, *PASSES])}")


def compile_files(paths: Sequence[Path], request: Request) -> Outcome:
    """Raises FlagError for a wrong call."""
    outcome = _begin(request)
    defined: list[str] = []
    parameters: set[str] = set()
    for path in {path.resolve(): path for path in paths}.values():
        with outcome.collecting(), imported(path) as module:
            available, operators = kernels_of(module), operators_of(module)
            defined += [*available, *(op.name for op in operators)]
            if not available and not operators:
                fix = "decorate a function with @asc.jit"
                raise CompileError("this file defines no kernel", fix, Position(str(path), 1))
            kernels = entry_kernels(module)
            if named := list(dict.fromkeys(request.kernels)):
                kernels = [available[name] for name in named if name in available]
                # An operator's kernel compiles only as part of its package.
                operators = [op for op in operators if op.name in named or op.kernel in kernels]
                kernels = [k for k in kernels if all(op.kernel is not k for op in operators)]
            for kernel in kernels:
                parameters.update(kernel.signature.parameters)
                with outcome.collecting():
                    _add(outcome, kernel, _compile(kernel, request))
            for op in operators:
                with outcome.collecting():
                    files = _package(op, request).items()
                    _add(outcome, op.kernel, {f"{op.snake_name}/{n}": text for n, text in files})
    if not outcome.failed:
        for name in request.kernels:
            if name not in defined:
                raise FlagError(f"--kernel {name}: the kernels are {listing(defined, 'and')}")
        request.flags.require_known(parameters)
    return outcome


def compile_built_in(name: str, request: Request) -> Outcome:
    from ascpy.ops import BUILT_IN, built_in

    if name not in BUILT_IN:
        raise FlagError(f"--op {name}: the built-in operators are {listing(BUILT_IN, 'and')}")
    outcome = _begin(request)
    with outcome.collecting():
        outcome.files = _package(built_in(name), request)
    return outcome


def _begin(request: Request) -> Outcome:
    require_passes([request.stage] if request.stage else [], also=["trace"])
    return Outcome(request.strict)


def _package(op: "Operator", request: Request) -> dict[str, str]:
    return op.ir_files(passes_through(request.stage)) if request.stage else op.files()


def _compile(kernel: JitFunction, request: Request) -> dict[str, str]:
    specialisation = request.flags.specialise(kernel)
    if not request.stage:
        return CompiledKernel(kernel, specialisation).files
    from ascpy.dialects.asc.text import print_module

    module = kernel.trace(specialisation)
    run_pipeline(module, passes_through(request.stage))
    return {f"{kernel.name}.mlir": print_module(module)}


def _add(outcome: Outcome, kernel: JitFunction, files: dict[str, str]) -> None:
    if clash := sorted(files.keys() & outcome.files.keys()):
        raise CompileError(
            f"another kernel also writes {clash[0]}",
            "rename one of them, or compile them into different folders",
            definition_position(kernel.source.function),
        )
    outcome.files |= files


def optimise(text: str, filename: str, passes: Sequence[str]) -> Outcome:
    """The outcome has one file, under the name of the input."""
    from xdsl.utils.exceptions import ParseError, VerifyException

    from ascpy.dialects.asc.text import FORMAT_VERSION, format_version, parse_module, print_module

    require_passes(passes)
    outcome = Outcome()
    fix = "`ascpy compile --emit ir` writes valid IR to compare with"
    with outcome.collecting():
        if format_version(text) > FORMAT_VERSION:
            message = f"this IR has format {format_version(text)}, which is newer than this ascpy"
            raise CompileError(message, "upgrade ascpy", Position(filename, 1))
        try:
            module = parse_module(text, filename)
            verify(module)
        except ParseError as error:
            where = error.span.get_location()
            raise CompileError(error.msg, fix, Position(filename, where.line, where.col)) from None
        except InvalidOpError as error:
            raise CompileError(str(error), fix, error.op.location) from None
        except (VerifyException, RecursionError) as error:
            raise CompileError(
                f"this is not valid IR: {error}", fix, Position(filename, 1)
            ) from None
        run_pipeline(module, passes)
        outcome.files[filename] = print_module(module, parsed_from=filename)
    return outcome
