"""Refuses what constants already show to be wrong: field widths, alignment, extents, cast modes."""

from functools import cache
from typing import Any

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from ascpy.diagnostics import CompileError, listing
from ascpy.dialects.asc.base import AscOp, all_ops
from ascpy.dialects.asc.calls import IntrinsicOp
from ascpy.dialects.asc.control import FuncOp
from ascpy.dialects.asc.types import GlobalType, GmPointerType, LocalType, UbPointerType, dtype_of
from ascpy.dialects.asc.values import constant_of
from ascpy.dialects.dtypes import ELEMENTS
from ascpy.dialects.intrinsics.casts import TENSOR_CASTS
from ascpy.dialects.intrinsics.schema import Param
from ascpy.dialects.target import BLOCK_BYTES, UB_BYTES
from ascpy.passes.buffers import Buffers, Placement
from ascpy.passes.extents import extent
from ascpy.passes.mask_state import MaskState
from ascpy.passes.rules import rules_of
from ascpy.passes.rules.copy import check_pad_value

_AMOUNTS = ("count", "_len", "stride", "strides", "sizes", "repeat", "repeat_times")
_HOLDERS = (GlobalType, GmPointerType, LocalType, UbPointerType)
_SETTABLE_CTRL_BITS = (45, 48, 50, 53, 59, 60)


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
            name = call.INTRINSIC.name
            if own_check := _OWN_CHECKS.get(name) or rules_of(name).check:
                own_check(call, buffers)
            for param in call.FORM.params:
                if param.kind == "local" and param.access:
                    _check_tensor(call, param.name, placement(call.arg(param.name)), state)
        check_pad_value([call for call in ops if isinstance(call, IntrinsicOp)])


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
    title = f"{name} of {op.INTRINSIC.title}"
    own_alignment = rules_of(op.INTRINSIC.name).alignment
    alignment = own_alignment(op, name) if own_alignment else BLOCK_BYTES
    if op.FORM.pipe != "S" and bit_offset is not None and bit_offset % (alignment * 8):
        dtype = dtype_of(op.arg(name))
        rule = "UB operands are" if alignment == BLOCK_BYTES else "it must be"
        raise CompileError(
            f"{title} starts at byte {bit_offset / 8 % BLOCK_BYTES:g} of a block, "
            f"but {rule} {alignment}-byte aligned",
            f"use an aligned offset: a multiple of {alignment * 8 // ELEMENTS[dtype].bits} "
            f"elements of {dtype}. data_copy_pad can start anywhere in GM instead",
            op.location,
        )
    counts = op in state.counts
    is_either_mode = "mask" in op.FORM.positions and op in state.may_count and not counts
    needed = None if is_either_mode else extent(op, name, counts)
    if needed and needed > (UB_BYTES if room is None else room):
        has = (
            f"UB has {UB_BYTES:,}"
            if room is None
            else f"its buffer has {max(room, 0):,} from there"
        )
        raise CompileError(
            f"{title} reaches {needed:,} bytes, but {has}",
            "touch fewer elements, or make the buffer larger; init_buffer counts bytes"
            + ", and strides 32-byte blocks" * ("mask" in op.FORM.positions),
            op.location,
        )


def _check_cast(op: IntrinsicOp, buffers: Buffers) -> None:
    dst, src = dtype_of(op.arg("dst")), dtype_of(op.arg("src"))
    mode, modes = op.const("round_mode"), TENSOR_CASTS[dst, src]
    if mode not in modes:
        raise CompileError(
            f"the Ascend 950 cannot cast {src} to {dst} with {mode}; the call would write nothing",
            f"use {listing(modes)}",
            op.location,
        )
    if min(ELEMENTS[dst].bits, ELEMENTS[src].bits) >= 8:
        return
    name = "count" if "count" in op.FORM.positions else "mask"
    if (op.const(name) or 0) % 2:
        raise CompileError("4-bit elements are cast in pairs", f"use an even {name}", op.location)


def _check_part_of_buffer(op: IntrinsicOp, buffers: Buffers) -> None:
    if op.name == "asc.buffer_get":
        return
    start, length = buffers.placement(op.results[0])
    size = buffers.sizes.get(op.arg("buf"))
    if start is not None and length and size is not None and start // 8 + length > size:
        raise CompileError(
            f"this tensor ends at byte {start // 8 + length:,} of a TBuf of {size:,}",
            "ask for fewer elements, or make the buffer larger; init_buffer counts bytes",
            op.location,
        )


def _check_control_bits(op: IntrinsicOp, buffers: Buffers) -> None:
    start, end, value = op.const("start_bit"), op.const("end_bit"), op.const("value") or 0
    if not (6 <= start <= end <= 10 or (start == end and start in _SETTABLE_CTRL_BITS)):
        fix = f"set bits within 6 to 10, or one of {listing(_SETTABLE_CTRL_BITS)}"
        raise CompileError(f"bits {start} to {end} cannot be set", fix, op.location)
    limit = 2 << end - start
    if not 0 <= value < limit:
        fix = f"use 0 to {limit - 1}; the value is shifted into place for you"
        raise CompileError(f"{value:,} does not fit in bits {start} to {end}", fix, op.location)


def _check_bit_order(op: IntrinsicOp, buffers: Buffers) -> None:
    if op.const("start_bit") > op.const("end_bit"):
        raise CompileError("start_bit is above end_bit", "give the lower bit first", op.location)


_OWN_CHECKS = {
    "cast": _check_cast,
    "buffer_get": _check_part_of_buffer,
    "buffer_get_with_offset": _check_part_of_buffer,
    "set_ctrl_spr": _check_control_bits,
    "get_ctrl_spr": _check_bit_order,
}
