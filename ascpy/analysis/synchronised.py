"""Finds the kernels that leave synchronisation to the compiler, without walking the others."""

from xdsl.dialects.builtin import ModuleOp

from ascpy.dialects import intrinsics
from ascpy.dialects.asc.control import FuncOp, functions_of
from ascpy.dialects.asc.values import ConstantOp
from ascpy.dialects.intrinsics.traits import has


def is_synchronised(function: FuncOp) -> bool:
    """Whether it starts, constants aside, with `asc.insert_sync`."""
    first = next((op for op in function.body.ops if type(op) is not ConstantOp), None)
    return has(first, intrinsics.INSERT_SYNC)


def synchronised_kernels(module: ModuleOp) -> list[FuncOp]:
    return list(filter(is_synchronised, functions_of(module)))
