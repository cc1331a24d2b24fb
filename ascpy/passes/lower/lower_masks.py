"""Checks masks, and turns each masked call into the cheapest form that does the same."""

import math
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import SSAValue
from xdsl.passes import ModulePass

from ascpy.analysis.buffers import Buffers
from ascpy.analysis.mask_state import (
    MaskState,
    constant_bits,
    constant_count,
    constant_repeats,
    lanes_of,
    mask_kind,
    masked_calls,
    resets_state,
    tensor_names,
    uses_mask_state,
)
from ascpy.analysis.strides import strides_of
from ascpy.diagnostics import CompileError, warn
from ascpy.dialects import target
from ascpy.dialects.asc import types
from ascpy.dialects.asc.base import all_ops, erase, insert_before, replace
from ascpy.dialects.asc.calls import IntrinsicOp, form_class
from ascpy.dialects.asc.values import (
    ArithOp,
    ConvertOp,
    MaskPlaceholderOp,
    OffsetOp,
    VarOp,
    constant_of,
)
from ascpy.dialects.dtypes import ELEMENTS, byte_size
from ascpy.dialects.intrinsics.vector import BITWISE, CONTINUOUS, COUNT
from ascpy.passes.lower.resolve_overloads import integer_items
from ascpy.passes.rewriting import constant_before, converted_before, make_before

# Enough repeats to cover the Unified Buffer one block at a time.
MAX_SPLIT_REPEATS = target.UB_BYTES // target.BLOCK_BYTES
# Of these, only the bit form in normal mode reads the mask state when it is asked to.
_COMPARES = (f"asc.compare_{CONTINUOUS}", f"asc.compare_{BITWISE}")


class LowerMasks(ModulePass):
    name = "lower-masks"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        ops = all_ops(op)
        state = MaskState(op, ops)
        buffers = cache(lambda: Buffers(all_ops(op)))
        for call in masked_calls(ops):
            _Lowering(call, state, buffers).run()
        for setter in ops:
            if isinstance(setter, IntrinsicOp) and setter.name == "asc.set_vector_mask_length":
                _check_state_length(setter, state)


def _check_state_length(op: IntrinsicOp, state: MaskState) -> None:
    if op.const("mode") != "NORMAL":
        return
    # The state has 128 bits, whatever the dtype.
    lanes = target.VECTOR_BYTES * 8 // max(ELEMENTS[op.const("dtype")].bits, 16)
    counter = "pass asc.MaskMode.COUNTER for a count of elements"
    if op in state.counts and _is_read_as_count(op):
        raise CompileError(
            "this sets lanes, but counter mode reads the mask as a count", counter, op.location
        )
    if (length := op.const("length") or 0) > lanes:
        raise CompileError(
            f"a mask of {length:,} is more than the {lanes} lanes of one repeat",
            f"write {lanes}, or {counter}",
            op.location,
        )


def _is_read_as_count(setter: IntrinsicOp) -> bool:
    """By the next call in its block that has to do with masks; the CPU model follows the rest."""
    op: Any = setter
    while (op := op.next_op) is not None and not op.regions and not resets_state(op):
        if isinstance(op, IntrinsicOp) and "mask" in (*op.name.split("_"), *op.FORM.positions):
            return uses_mask_state(op)
    return False


class _Lowering:
    def __init__(self, op: IntrinsicOp, state: MaskState, buffers: Callable[[], Buffers]) -> None:
        self.buffers = buffers
        self.op, self.lanes, self.title = op, lanes_of(op), op.INTRINSIC.title
        self.is_normal, self.counts = op not in state.may_count, op in state.counts
        self.is_observed = op in state.observed

    def refuse(self, message: str, fix: str) -> CompileError:
        return CompileError(message, fix, self.op.location)

    def become(self, level: str, **changed: SSAValue) -> None:
        prefix = self.op.FORM.level.removesuffix(mask_kind(self.op))
        kind = form_class(self.op.INTRINSIC.name, prefix + level)
        new = kind.make([changed.get(p.name) or self.op.arg(p.name) for p in kind.FORM.params])
        replace(self.op, new)
        self.op = new

    def run(self) -> None:
        if not self.is_normal and self.lanes == 32 and self.op.INTRINSIC.name == "cast":
            raise self.refuse(
                "in counter mode, the Ascend 950 miscounts a cast of 64-bit elements",
                "use the count form",
            )
        is_compare = self.op.name in _COMPARES
        is_deaf = self.op.INTRINSIC.name == "select" or (is_compare and not self.is_normal)
        if is_deaf and uses_mask_state(self.op):
            where = "" if self.op.INTRINSIC.name == "select" else " in counter mode"
            raise self.refuse(
                f"on the Ascend 950, {self.title} ignores is_set_mask=False{where}",
                "pass the mask itself, and leave is_set_mask out",
            )
        if mask_kind(self.op) == BITWISE and self.op.arg("mask").type is types.LIST:
            self.lower_bits()
        if uses_mask_state(self.op) and is_compare:
            self.become(BITWISE, mask=self.array([constant_before(self.op, 0)] * 2))
        elif uses_mask_state(self.op):
            placeholder = make_before(self.op, MaskPlaceholderOp, (), types.UINT64)
            self.become(CONTINUOUS, mask=placeholder)
        elif mask_kind(self.op) == CONTINUOUS:
            self.check_length()
        if not self.is_normal:
            self.check_count()
        if self.op.FORM.elementwise and not self.use_count():
            self.split_repeats()

    def lower_bits(self) -> None:
        op = self.op
        words = integer_items(op, "mask", op.arg("mask"))
        if len(words) != 2:
            raise self.refuse(
                f"a bit mask has two 64-bit words, not {len(words)}",
                "write mask=[lanes_0_to_63, lanes_64_to_127], or give a number of lanes",
            )
        known = [constant_of(word) or 0 for word in words]
        if min(known) < 0:
            raise self.refuse(
                f"a word of a bit mask cannot be negative, as {min(known)} is",
                "write all 64 lanes as 2**64 - 1",
            )
        if uses_mask_state(op):
            return
        bits = constant_bits(op)
        if self.is_normal and (known[1] << 64 | known[0]) >> self.lanes:
            message = f"this bit mask has bits beyond the {self.lanes} lanes of one repeat"
            fix = "clear them: the second word is for 16-bit dtypes only"
            # With every bit set, it can only mean every lane.
            if bits != 2**128 - 1 or self.is_observed:
                raise self.refuse(message, fix)
            warn(message, fix, op.location)
            bits = 2**self.lanes - 1
        # A bit mask also overwrites the mask state, which a continuous one leaves alone.
        if bits and bits & (bits + 1) == 0 and self.is_normal and not self.is_observed:
            self.become(CONTINUOUS, mask=constant_before(op, bits.bit_length()))
        else:
            self.become(BITWISE, mask=self.array(words))

    def array(self, words: Sequence[SSAValue]) -> SSAValue:
        initial = [converted_before(self.op, word, "uint64") for word in words]
        made = make_before(self.op, VarOp, initial, types.MASK_WORDS)
        made.owner.label = "mask"  # type: ignore[union-attr]
        return made

    def check_length(self) -> None:
        length = self.op.const("mask")
        if length is not None and length < 0:
            raise self.refuse(
                f"a mask cannot be negative, as {length} is", f"give 0 to {self.lanes} lanes"
            )
        if length is not None and length > self.lanes and self.is_normal:
            warn(
                f"a mask of {length:,} is clamped to the {self.lanes} lanes of one repeat",
                f"write {self.lanes}, or use the count form to cover more elements",
                self.op.location,
            )
            lanes = constant_before(self.op, self.lanes)
            # pyasc's own tests are full of such masks, so they compile, and only a launch faults.
            if not self.covers_its_tensors():
                operands = [constant_before(self.op, length), lanes]
                insert_before(
                    self.op, form_class("clamped_mask").make(operands, None, self.op.location)
                )
            self.become(CONTINUOUS, mask=lanes)

    def covers_its_tensors(self) -> bool:
        op = self.op
        buffers = self.buffers()
        elements = self.lanes * (constant_repeats(op) or 0)
        return all(
            (buffers.placement(tensor).room or math.inf)
            <= byte_size(types.dtype_of(tensor), elements)
            for tensor in map(op.arg, tensor_names(op))
        )

    def check_count(self) -> None:
        """The vendor's library keeps the repeats of a count in 16 bits."""
        count, limit = constant_count(self.op) or 0, target.MAX_VF_TRIPS * self.lanes
        if count > limit:
            raise self.refuse(
                f"in counter mode this mask counts {count:,} elements, and the limit is {limit:,}",
                "call asc.set_mask_norm() first if it means lanes",
            )

    def use_count(self) -> bool:
        op = self.op
        repeats = op.const("repeat_times")
        if not (self.is_normal and op.FORM.level == CONTINUOUS and op.const("mask") == self.lanes):
            return False
        if repeats is not None and not 0 < repeats <= MAX_SPLIT_REPEATS:
            return False
        for name in tensor_names(op):
            dense = byte_size(types.dtype_of(op.arg(name)), self.lanes) // target.BLOCK_BYTES
            strides = strides_of(op, name)
            block, repeat = map(constant_of, strides) if strides else (None, None)
            if block != 1 or (repeat != dense and repeats != 1):
                return False
        times = op.arg("repeat_times")
        if isinstance(times.owner, ConvertOp) and times.owner.mode.data == "checked":
            # Under its own name, so that the CPU model can still say what did not fit.
            times.owner.label = "repeat_times"
        self.become(COUNT, count=self.product(times, self.lanes, "int32"))
        return True

    def split_repeats(self) -> None:
        op = self.op
        repeats = op.const("repeat_times")
        if repeats is None or repeats <= target.MAX_REPEATS:
            return
        if self.counts:
            self.become(op.FORM.level, repeat_times=constant_before(op, 1))
            return
        strides = {name: strides_of(op, name) for name in tensor_names(op)}
        if obstacle := self.obstacle(repeats, None in strides.values()):
            raise self.refuse(
                f"{self.title} repeats at most {target.MAX_REPEATS} times, and {repeats:,} cannot "
                f"be split here: {obstacle}",
                "use the count form, or a loop",
            )
        for done in range(0, repeats, target.MAX_REPEATS):
            changed = {"repeat_times": constant_before(op, min(repeats - done, target.MAX_REPEATS))}
            for name, pair in strides.items():
                if done and pair is not None:
                    changed[name] = self.advanced(op.arg(name), pair[1], done)
            operands = [changed.get(param.name) or op.arg(param.name) for param in op.FORM.params]
            insert_before(op, type(op).make(operands, None, op.location))
        erase(op)

    def obstacle(self, repeats: int, has_unknown_strides: bool) -> str:
        if repeats > MAX_SPLIT_REPEATS:
            return f"UB has only {MAX_SPLIT_REPEATS:,} blocks"
        if not self.is_normal:
            return "only some paths to this call are in counter mode"
        return "repeat_params is chosen at run time" if has_unknown_strides else ""

    def advanced(self, tensor: SSAValue, stride: SSAValue, repeats: int) -> SSAValue:
        if constant_of(stride) == 0:
            return tensor
        per_stride = repeats * target.BLOCK_BYTES * 8 // ELEMENTS[types.dtype_of(tensor)].bits
        offset = self.product(stride, per_stride, "int64")
        return make_before(self.op, OffsetOp, [tensor, offset], tensor.type)

    def product(self, value: SSAValue, factor: int, dtype: str) -> SSAValue:
        op, kind = self.op, types.ScalarType.of(dtype)
        if (known := constant_of(value)) is not None:
            return constant_before(op, known * factor)
        factors = [converted_before(op, value, dtype), constant_before(op, factor, kind)]
        return make_before(op, ArithOp, factors, kind, operator="mul")
