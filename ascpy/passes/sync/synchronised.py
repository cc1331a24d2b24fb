"""Finds the kernels that leave synchronisation to the compiler, without walking the others."""

from collections.abc import Iterator
from typing import Any

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block

from ascpy.diagnostics import CompileError
from ascpy.dialects.asc.base import AscOp, insert_before, ops_in
from ascpy.dialects.asc.calls import form_class
from ascpy.dialects.asc.values import ConstantOp


def mark_for_sync(body: Block) -> None:
    first = body.first_op
    if first is not None and first.name != "asc.insert_sync":
        insert_before(first, form_class("insert_sync").make())


def synchronised_kernels(module: ModuleOp) -> Iterator[AscOp]:
    """Those that start, constants aside, with `asc.insert_sync`."""
    for function in ops_in(module.body.block):
        op: Any = function.regions[0].block.first_op
        while type(op) is ConstantOp:
            op = op.next_op
        if op is not None and op.name == "asc.insert_sync":
            yield function


def refuse_if_synchronised(op: AscOp, what: str, fix: str) -> None:
    """For a call whose use of UB the automatic passes cannot see."""
    module: Any = op.get_toplevel_object()
    if any(kernel.is_ancestor(op) for kernel in synchronised_kernels(module)):
        raise CompileError(
            f"automatic synchronisation cannot follow {what}",
            f"{fix}; or do without insert_sync, LocalTensorAuto and tile loops",
            op.location,
        )
