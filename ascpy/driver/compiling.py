"""Compiles one kernel file or built-in operator, or runs passes on IR text."""

import os
import traceback
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType

import ascpy
from ascpy import driver
from ascpy.diagnostics import listing
from ascpy.driver.flags import FlagError
from ascpy.driver.loading import entry_kernels, imported, kernels_of, operators_of
from ascpy.driver.outcomes import FileOutcome, Outcome, Request, require_passes
from ascpy.float_mode import in_default_float_mode
from ascpy.frontend.decorators import JitFunction
from ascpy.frontend.kernel_code import KernelCode
from ascpy.passes.pipeline import run_pipeline


def compile_file(path: Path, request: Request) -> FileOutcome:
    """Imports the file for good, so a process can compile only one.

    Whatever goes wrong is in the outcome, so that it hides nothing of other files.
    """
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
            files |= _compile(kernel, request, outcome)
    outcome.operators = [op.name for op in operators]
    for declared in operators:
        outcome.parameters.update(request.flags.constants_of(declared))
        with outcome.compiling(declared.kernel) as files:
            op = _named(request.flags.with_constants(declared), request)
            files |= {f"{op.snake_name}/{n}": text for n, text in _package(op, request).items()}


def compile_built_in(name: str, request: Request) -> Outcome:
    if name not in ascpy.ops.BUILT_IN:
        raise FlagError(
            f"--op {name}: the built-in operators are {listing(ascpy.ops.BUILT_IN, 'and')}"
        )
    outcome = Outcome(request.strict)
    with outcome.collecting():
        outcome.files = _package(_named(ascpy.ops.built_in(name), request), request)
    return outcome


def _named(op: "ascpy.Operator", request: Request) -> "ascpy.Operator":
    try:
        return op if request.op_name is None else op.renamed(request.op_name)
    except ValueError as error:
        raise FlagError(f"--op-name: {error}") from None


def _package(op: "ascpy.Operator", request: Request) -> dict[str, str]:
    return op.ir_files(request.passes()) if request.ir else op.files()


def _compile(kernel: JitFunction, request: Request, outcome: Outcome) -> dict[str, str]:
    specialisation = request.flags.specialise(kernel, outcome.messages.append)
    if request.project:
        files, outcome.symbols[kernel.name] = driver.project.kernel_files(kernel, specialisation)
        return files
    module, (options, _) = kernel.trace(specialisation), kernel.options_of(specialisation)
    run_pipeline(module, request.passes(), options.print_ir_before_all and not request.ir)
    code = KernelCode(kernel.name, module, options, None)
    return {f"{kernel.name}.mlir": code.ir} if request.ir else code.files


def optimise(text: str, filename: str, passes: Sequence[str]) -> Outcome:
    """The outcome has one file, under the name of the input."""
    require_passes(passes)
    outcome = Outcome()
    with outcome.collecting():
        outcome.files[filename] = driver.ir_text.after_passes(text, filename, passes)
    return outcome
