"""Imports a kernel file and finds its entry kernels."""

import importlib
import importlib.util
import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from importlib.machinery import EXTENSION_SUFFIXES, SourceFileLoader
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import ascpy
from ascpy.diagnostics import CompileError, Position
from ascpy.driver.ending import released_at_exit
from ascpy.frontend.contents import cell_content
from ascpy.frontend.decorators import JitFunction
from ascpy.frontend.device_functions import DeviceFunction
from ascpy.frontend.reads import names_in

_STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep
# What every compile has loaded before it imports a kernel file.
_PRELOADED = frozenset(sys.modules)


class _Home:
    """Where a kernel file lies: its folder, and the one that holds its outermost package."""

    def __init__(self, path: Path) -> None:
        folder = root = path.resolve().parent
        while (root / "__init__.py").is_file() and root.name.isidentifier():
            root = root.parent
        self.package = ".".join(folder.relative_to(root).parts)
        self.folders = list(dict.fromkeys([str(folder), str(root)]))

    def holds(self, name: str, place: str) -> bool:
        """Whether a module is beside the file or in its package. Libraries may be beside that."""
        folders = self.folders if _top(name) == _top(self.package) else self.folders[:1]
        return any(place.startswith(os.path.join(folder, _top(name))) for folder in folders)


@contextmanager
def imported(path: Path, module_files: list[str]) -> Iterator[ModuleType]:
    """Imports the file as Python would. `module_files` gains the files of the user's modules.

    Those include any that the file's functions import before the context ends.
    """
    home = _Home(path)
    for name in _shadowed(home):
        del sys.modules[name]
    before, released = set(sys.modules), released_at_exit()
    sys.path[:0] = home.folders
    # Bytecode is dated to the second, and would hide an edit made within it.
    sys.dont_write_bytecode = True
    try:
        # The command's paths are relative to this folder, which the file may leave.
        with chdir(os.curdir):
            yield _execute(path, home.package)
    finally:
        files = _users_files(sys.modules.keys() - before, home)
        module_files += files.values()
        released += [module for name, module in list(sys.modules.items()) if name in files]


def _top(module_name: str) -> str:
    return module_name.partition(".")[0]


def _shadowed(home: _Home) -> list[str]:
    """The libraries that only some commands load, and whose names mean the user's modules here."""
    late = {name for name in sys.modules if "." not in name} - _PRELOADED
    taken = {
        name
        for name in late.difference(sys.builtin_module_names)
        for folder in home.folders
        for ending in (".py", "/__init__.py")
        if os.path.isfile(file := f"{folder}/{name}{ending}")
        and (file != _place(name) or home.holds(name, file))
    }
    return [name for name in sys.modules if _top(name) in taken] if taken else []


def _users_files(names: set[str], home: _Home) -> dict[str, str]:
    """The file of each module that is beside the kernel file, or is not installed."""
    places = {name: _place(name) for name in sorted(names) if _top(name) != "ascpy"}
    # A package with native code is built and installed, wherever it lies.
    native = {_top(n) for n, place in places.items() if place.endswith(tuple(EXTENSION_SUFFIXES))}

    def is_users(name: str, place: str) -> bool:
        if home.holds(name, place):
            return True
        installed = place.startswith(_STANDARD_LIBRARY) or any(
            part in ("site-packages", "dist-packages") for part in place.split(os.sep)
        )
        return not installed and _top(name) not in native

    return {name: at for name, at in places.items() if os.path.isfile(at) and is_users(name, at)}


def _place(name: str) -> str:
    # Not `getattr`, which a lazy module would answer by importing more.
    members = getattr(sys.modules[name], "__dict__", {})
    if members.get("__spec__") is None:
        return ""
    place = members.get("__file__") or next(iter(members.get("__path__", ())), "")
    return os.path.abspath(place) if place else ""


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
        # Last among the modules, as after any import.
        sys.modules[name] = sys.modules.pop(name, module)
    except (CompileError, KeyboardInterrupt):
        raise
    except SyntaxError as error:
        where = Position(error.filename or str(path), error.lineno or 1, error.offset or 1)
        raise CompileError(
            error.msg, "correct the file so that Python can read it", where
        ) from None
    except BaseException as error:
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
        if isinstance(value, JitFunction) and value.source.written.__globals__ is vars(module)
    }


def operators_of(module: ModuleType) -> "list[ascpy.Operator]":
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
    parts = [part for op in operators_of(module) for part in op.functions]
    for part in parts:
        called |= {part, *_mentioned(part)}
    return [kernel for kernel in kernels if kernel not in called] or ([] if parts else kernels[:1])


def _mentioned(caller: DeviceFunction) -> Iterator[DeviceFunction]:
    """What it names, also through plain functions, classes and containers of the same file."""
    scope = caller.source.written.__globals__
    pending: list[Any] = [caller.source.function, caller.source.written]
    seen = set()
    while pending:
        value = pending.pop()
        if id(value) in seen:
            continue
        seen.add(id(value))
        if isinstance(value, DeviceFunction):
            yield value
            pending += [value.source.function, value.source.written]
        elif isinstance(value, FunctionType) and value.__globals__ is scope:
            pending += [scope.get(name) for name in names_in(value.__code__)]
            pending += [*(value.__defaults__ or ()), *(value.__kwdefaults__ or {}).values()]
            pending += [cell_content(cell) for cell in value.__closure__ or ()]
        elif isinstance(value, list | tuple | dict):
            pending += value.values() if isinstance(value, dict) else value
        elif isinstance(value, type) and value.__module__ == scope["__name__"]:
            pending += vars(value).values()
