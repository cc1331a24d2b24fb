"""Imports a kernel file and finds its entry kernels."""

import importlib
import importlib.util
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import FunctionType, ModuleType
from typing import TYPE_CHECKING, Any

from ascpy.diagnostics import CompileError, Position
from ascpy.frontend.jit import DeviceFunction, JitFunction
from ascpy.frontend.mutation import cell_content, names_in

if TYPE_CHECKING:
    from ascpy.operator.definition import Operator


@contextmanager
def imported(path: Path) -> Iterator[ModuleType]:
    """Imports the file as Python would, and afterwards forgets it and its sibling modules."""
    folder = root = path.resolve().parent
    while (root / "__init__.py").is_file() and root.name.isidentifier():
        root = root.parent
    package = ".".join(folder.relative_to(root).parts)
    saved = list(sys.path), set(sys.modules), sys.dont_write_bytecode
    sys.path[:0] = dict.fromkeys([str(folder), str(root)])
    # Bytecode is dated to the second, and would hide an edit made within it.
    sys.dont_write_bytecode = True
    try:
        yield _execute(path, package)
    finally:
        sys.path[:], before, sys.dont_write_bytecode = saved
        for name in sys.modules.keys() - before:
            file = getattr(sys.modules[name], "__file__", None)
            top = root / name.partition(".")[0]
            if file and (Path(file).resolve().parent == folder or Path(file).is_relative_to(top)):
                del sys.modules[name]


def _execute(path: Path, package: str) -> ModuleType:
    name = f"{package}.{path.stem}" if package else path.stem
    if name in sys.modules:
        name += "_kernels"
    loader = SourceFileLoader(name, str(path))
    spec: Any = importlib.util.spec_from_loader(name, loader)
    module = importlib.util.module_from_spec(spec)
    try:
        if package:
            importlib.import_module(package)
        sys.modules[name] = module
        exec(loader.source_to_code(path.read_bytes(), str(path)), vars(module))
    except CompileError:
        raise
    except SyntaxError as error:
        where = Position(error.filename or str(path), error.lineno or 1, error.offset or 1)
        raise CompileError(
            error.msg, "correct the file so that Python can read it", where
        ) from None
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        folder = path.resolve().parent
        own = [f for f in frames if Path(f.filename).resolve().parent == folder and f.line]
        where = Position(str(path), 1)
        if own:
            where = Position(own[-1].filename, own[-1].lineno or 1, (own[-1].colno or 0) + 1)
        raise CompileError(
            f"importing the file failed: {traceback.format_exception_only(error)[-1].strip()}",
            'correct that, or move code that is not for import under `if __name__ == "__main__":`',
            where,
        ) from None
    return module


def kernels_of(module: ModuleType) -> dict[str, JitFunction]:
    """The `@jit` functions that the file defines, or makes by calling a function of its own."""
    return {
        name: value
        for name, value in vars(module).items()
        if isinstance(value, JitFunction) and value.source.function.__globals__ is vars(module)
    }


def operators_of(module: ModuleType) -> "list[Operator]":
    """The operators that the file declares, rather than imports."""
    # A file that never imported the class has none, and compiling it need not load the framework.
    kind = getattr(sys.modules.get("ascpy.operator.definition"), "Operator", ())
    found: list[Any] = [value for value in vars(module).values() if isinstance(value, kind)]
    return [op for op in dict.fromkeys(found) if op.declared_in is vars(module)]


def entry_kernels(module: ModuleType) -> list[JitFunction]:
    """Those that no other calls. Where all are called they recurse, which a compile reports."""
    kernels = list(dict.fromkeys(kernels_of(module).values()))
    callers = [value for value in vars(module).values() if isinstance(value, DeviceFunction)]
    called = {callee for caller in callers for callee in _mentioned(caller) if callee is not caller}
    parts = [part for op in operators_of(module) for part in (op.shape, op.tiling, op.kernel)]
    for part in parts:
        if isinstance(part, DeviceFunction):
            called |= {part, *_mentioned(part)}
    return [kernel for kernel in kernels if kernel not in called] or ([] if parts else kernels[:1])


def _mentioned(caller: DeviceFunction) -> Iterator[DeviceFunction]:
    """What it names, also through plain functions, classes and containers of the same file."""
    scope = caller.source.function.__globals__
    pending: list[Any] = [caller.source.function]
    seen = set()
    while pending:
        value = pending.pop()
        if id(value) in seen:
            continue
        seen.add(id(value))
        if isinstance(value, DeviceFunction):
            yield value
            pending.append(value.source.function)
        elif isinstance(value, FunctionType) and value.__globals__ is scope:
            pending += [scope.get(name) for name in names_in(value.__code__)]
            pending += [*(value.__defaults__ or ()), *(value.__kwdefaults__ or {}).values()]
            pending += [cell_content(cell) for cell in value.__closure__ or ()]
        elif isinstance(value, list | tuple | dict):
            pending += value.values() if isinstance(value, dict) else value
        elif isinstance(value, type) and value.__module__ == scope["__name__"]:
            pending += vars(value).values()
