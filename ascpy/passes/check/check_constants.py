"""Refuses what constants show to break a row: its ranges, rules, alignments and footprint."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from ascpy.analysis.allocations import declares_pipe
from ascpy.analysis.buffers import Buffers
from ascpy.analysis.control_flow import Program
from ascpy.analysis.core_kinds import has_cube_core
from ascpy.analysis.mask_state import MaskState, resets_state
from ascpy.analysis.synchronised import synchronised_kernels
from ascpy.diagnostics import CompileError, listing, warn
from ascpy.dialects.asc.base import AscOp, all_ops
from ascpy.dialects.asc.calls import IntrinsicOp
from ascpy.dialects.asc.control import FuncOp, kernels_of
from ascpy.dialects.asc.types import GlobalType, GmPointerType, LocalType, UbPointerType, dtype_of
from ascpy.dialects.asc.values import constant_of
from ascpy.dialects.intrinsics.arguments import Call, Operand
from ascpy.dialects.intrinsics.footprints import Aligns, Touches
from ascpy.dialects.intrinsics.rules import Doubt, Mistake, Requires
from ascpy.dialects.intrinsics.schema import Param
from ascpy.dialects.intrinsics.symbolic import Unknown, ceildiv, known
from ascpy.dialects.target import BLOCK_BYTES, Pipe

_AMOUNTS = ("count", "_len", "stride", "strides", "sizes", "repeat", "repeat_times")
_HOLDERS = (GlobalType, GmPointerType, LocalType, UbPointerType)


class CheckConstants(ModulePass):
    name = "check-constants"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        facts = _ModuleFacts(op)
        for each in facts.ops:
            _check_has_type(each)
            if isinstance(each, IntrinsicOp):
                _check_call(each, Call(each, facts))


class _ModuleFacts(Buffers):
    """All that a rule may ask. Most kernels ask little, so the rest is worked out on demand."""

    def __init__(self, module: ModuleOp) -> None:
        self.module, self.ops = module, all_ops(module)
        super().__init__(self.ops)

    @cached_property
    def _masks(self) -> MaskState:
        return MaskState(self.module, self.ops)

    @cached_property
    def _program(self) -> Program:
        return Program(self.module)

    def may_count(self, op: AscOp) -> bool:
        return op in self._masks.may_count

    def counts(self, op: AscOp) -> bool:
        if self.may_count(op) and op not in self._masks.counts:
            raise Unknown
        return self.may_count(op)

    def calls(self, *traits: object) -> Sequence[IntrinsicOp]:
        return self._program.calls(*traits)

    def resets_core(self, op: AscOp) -> bool:
        return resets_state(op)

    def has_pipe(self) -> bool:
        return any(map(declares_pipe, self.ops))

    def has_cube_core(self) -> bool:
        return any(map(has_cube_core, kernels_of(self.module)))

    def is_automatic(self, op: AscOp) -> bool:
        return any(kernel.is_ancestor(op) for kernel in synchronised_kernels(self.module))


def _check_call(op: IntrinsicOp, call: Call) -> None:
    arguments = [*zip(op.FORM.params, op.inputs, strict=False)]
    for param, value in arguments:
        if param.allowed:
            _check_field(op, param, value)
    for rule in op.FORM.every(Requires):
        try:
            rule(call)
        except Unknown:
            continue
        except Doubt as doubt:
            warn(doubt.message, doubt.fix, op.location)
        except Mistake as mistake:
            raise CompileError(mistake.message, mistake.fix, (mistake.op or op).location) from None
    for param, value in arguments:
        if param.kind == "local" and param.access:
            tensor = Operand(param.name, value)
            bit_offset, room = call.facts.placement(value)
            if bit_offset and op.FORM.pipe is not Pipe.S:
                _check_alignment(op, call, tensor, bit_offset)
            _check_reach(op, call, tensor, room)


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


def _check_alignment(op: IntrinsicOp, call: Call, tensor: Operand, bit_offset: int) -> None:
    aligns = op.FORM.one(Aligns)
    alignment = aligns(call, tensor) if aligns else BLOCK_BYTES
    if bit_offset % (alignment * 8):
        byte = bit_offset / 8 % max(alignment, BLOCK_BYTES)
        rule = "UB operands are" if alignment == BLOCK_BYTES else "it must be"
        raise CompileError(
            f"{tensor.name} of {call.title} starts at byte {byte:g} of a block, "
            f"but {rule} {alignment}-byte aligned",
            f"use an aligned offset: a multiple of {alignment * 8 // tensor.bits} "
            f"elements of {tensor.dtype}. data_copy_pad can start anywhere in GM instead",
            op.location,
        )


def _check_reach(op: IntrinsicOp, call: Call, tensor: Operand, room: int | None) -> None:
    """`room` is what lies ahead in the tensor's buffer, if that is known."""
    touched = op.FORM.one(Touches)
    try:
        needed = ceildiv(known(touched(call, tensor).bits), 8) if touched else 0
    except Unknown:
        return
    memory = tensor.memory
    if needed and needed > (memory.size if room is None else room):
        has = f"{memory.label} has {memory.size:,}"
        if room is not None:
            has = f"its buffer has {max(room, 0):,} from there"
        raise CompileError(
            f"{tensor.name} of {call.title} reaches {needed:,} bytes, but {has}",
            "touch fewer elements, or make the buffer larger; init_buffer counts bytes"
            + ", and strides 32-byte blocks" * ("mask" in op.FORM.positions),
            op.location,
        )
