"""Finds the kernels that leave synchronisation to the compiler, without walking the others."""

from typing import Any

from xdsl.dialects.builtin import ModuleOp

from ascpy.diagnostics import CompileError
from ascpy.dialects import intrinsics
from ascpy.dialects.asc.base import AscOp
from ascpy.dialects.asc.control import FuncOp, functions_of
from ascpy.dialects.asc.values import ConstantOp
from ascpy.dialects.intrinsics.traits import has


def is_synchronised(function: FuncOp) -> bool:
    """Whether it starts, constants aside, with `asc.insert_sync`."""
    first = next((op for op in function.body.ops if type(op) is not ConstantOp), None)
    return has(first, intrinsics.INSERT_SYNC)


def synchronised_kernels(module: ModuleOp) -> list[FuncOp]:
    return list(filter(is_synchronised, functions_of(module)))


def refuse_if_synchronised(op: AscOp, what: str, fix: str) -> None:
    """For a call whose use of UB the automatic passes cannot see."""
    module: Any = op.get_toplevel_object()
    if any(kernel.is_ancestor(op) for kernel in synchronised_kernels(module)):
        raise CompileError(
            f"automatic synchronisation cannot follow {what}",
            f"{fix}; or do without insert_sync, LocalTensorAuto and tile loops",
            op.location,
        )
