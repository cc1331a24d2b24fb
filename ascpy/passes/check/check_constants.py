"""Refuses what constants already show to be wrong: widths, alignment, extents and own rules."""

from functools import cache
from typing import Any

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from ascpy.analysis.buffers import Buffers, Placement
from ascpy.analysis.extents import check_reach, extent
from ascpy.analysis.mask_state import MaskState
from ascpy.diagnostics import CompileError, listing
from ascpy.dialects.asc.base import AscOp, all_ops
from ascpy.dialects.asc.calls import IntrinsicOp
from ascpy.dialects.asc.control import FuncOp
from ascpy.dialects.asc.types import GlobalType, GmPointerType, LocalType, UbPointerType, dtype_of
from ascpy.dialects.asc.values import constant_of
from ascpy.dialects.dtypes import ELEMENTS
from ascpy.dialects.intrinsics.schema import Param
from ascpy.dialects.target import BLOCK_BYTES
from ascpy.passes.rules import rules_of

_AMOUNTS = ("count", "_len", "stride", "strides", "sizes", "repeat", "repeat_times")
_HOLDERS = (GlobalType, GmPointerType, LocalType, UbPointerType)


class CheckConstants(ModulePass):
    name = "check-constants"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        ops = all_ops(op)
        buffers, state = Buffers(ops), MaskState(op, ops)
        placement = cache(buffers.placement)
        for call in ops:
            _check_has_type(call)
            if not isinstance(call, IntrinsicOp):
                continue
            for param, value in zip(call.FORM.params, call.inputs, strict=False):
                if param.allowed:
                    _check_field(call, param, value)
            if own_check := rules_of(call.INTRINSIC.name).check:
                own_check(call, buffers)
            for param, value in zip(call.FORM.params, call.inputs, strict=False):
                if param.kind == "local" and param.access:
                    _check_tensor(call, param.name, placement(value), state)
        calls = [call for call in ops if isinstance(call, IntrinsicOp)]
        for row in dict.fromkeys(call.INTRINSIC.name for call in calls):
            if check_together := rules_of(row).check_together:
                check_together(calls)


def _check_has_type(op: AscOp) -> None:
    for value in op.regions[0].block.args if type(op) is FuncOp else op.results:
        if isinstance(value.type, _HOLDERS) and dtype_of(value) == "uint1":
            raise CompileError(
                "the Ascend 950's library has no addresses or tensors of uint1",
                "hold the bits as uint8, eight an element; for an operator, raw=asc.uint8",
                op.location,
            )


def _check_field(op: IntrinsicOp, param: Param, operand: Any) -> None:
    for item in getattr(operand.owner, "inputs", ()) if param.kind == "ints" else (operand,):
        value = constant_of(item)
        if value is None:
            continue
        if param.kind == "enum":
            if value in param.allowed:
                continue
            message, fix = f"cannot be {value} on the Ascend 950", f"use {listing(param.allowed)}"
        else:
            low, high = param.allowed
            if low <= value <= high:
                continue
            message = f"is {value:,}, but the hardware takes {low:,} to {high:,}"
            is_amount = value > high and param.name.endswith(_AMOUNTS)
            fix = "split the call, or use a loop" if is_amount else "use a value in that range"
        raise CompileError(f"{param.name} of {op.INTRINSIC.title} {message}", fix, op.location)


def _check_tensor(op: IntrinsicOp, name: str, placement: Placement, state: MaskState) -> None:
    bit_offset, room = placement
    if bit_offset and op.FORM.pipe != "S":
        _check_alignment(op, name, bit_offset)
    # A count form does the same in both mask modes.
    may_count = "mask" in op.FORM.positions and op in state.may_count
    if not may_count or op in state.counts:
        check_reach(op, name, extent(op, name, may_count), room)


def _check_alignment(op: IntrinsicOp, name: str, bit_offset: int) -> None:
    own_alignment = rules_of(op.INTRINSIC.name).alignment
    alignment = own_alignment(op, name) if own_alignment else BLOCK_BYTES
    if bit_offset % (alignment * 8):
        dtype, byte = dtype_of(op.arg(name)), bit_offset / 8 % BLOCK_BYTES
        rule = "UB operands are" if alignment == BLOCK_BYTES else "it must be"
        raise CompileError(
            f"{name} of {op.INTRINSIC.title} starts at byte {byte:g} of a block, "
            f"but {rule} {alignment}-byte aligned",
            f"use an aligned offset: a multiple of {alignment * 8 // ELEMENTS[dtype].bits} "
            f"elements of {dtype}. data_copy_pad can start anywhere in GM instead",
            op.location,
        )
