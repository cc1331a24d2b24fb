"""Checks masks, and turns each masked call into the cheapest form that does the same."""

import math
from collections.abc import Sequence
from functools import cache
from typing import Any

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import SSAValue
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern

from ascpy.analysis.buffers import Buffers
from ascpy.analysis.mask_state import MaskState, resets_state
from ascpy.diagnostics import CompileError, warn
from ascpy.dialects import intrinsics, target
from ascpy.dialects.asc import types
from ascpy.dialects.asc.base import all_ops
from ascpy.dialects.asc.calls import IntrinsicOp, form_class, op_class
from ascpy.dialects.asc.values import (
    ArithOp,
    ConvertOp,
    MaskPlaceholderOp,
    OffsetOp,
    VarOp,
    constant_of,
)
from ascpy.dialects.dtypes import ELEMENTS, byte_size
from ascpy.dialects.intrinsics.arguments import Call
from ascpy.dialects.intrinsics.masks import (
    lanes_of,
    mask_bits,
    mask_count,
    repeats_of,
    strides_of,
    uses_mask_state,
)
from ascpy.dialects.intrinsics.schema import BITWISE, CONTINUOUS, COUNT
from ascpy.dialects.intrinsics.symbolic import known
from ascpy.dialects.intrinsics.traits import Clears, MaskQuirk, Masks, Sets, State, has
from ascpy.passes.lower.resolve_overloads import integer_items
from ascpy.passes.rewriting import constant_before, converted_before, labelled, make_before, rewrite

# Enough repeats to cover the Unified Buffer one block at a time.
MAX_SPLIT_REPEATS = target.UB_BYTES // target.BLOCK_BYTES
_SETS_MASK = Sets(State.MASK)
_MASK_STATES = _SETS_MASK, Clears(State.MASK), Sets(State.COUNTER_MODE), Clears(State.COUNTER_MODE)


class LowerMasks(ModulePass):
    name = "lower-masks"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        ops = all_ops(op)
        state = MaskState(op, ops)
        rewrite(
            state.masked,
            LowerBitMask(state),
            UseMaskState(state),
            ClampMask(state, op),
            UseCountForm(state),
            SplitRepeats(state),
        )
        for setter in ops:
            if isinstance(setter, IntrinsicOp) and _SETS_MASK in setter.KEYS:
                _check_state_length(setter, state)


class _MaskPattern(RewritePattern):
    def __init__(self, state: MaskState) -> None:
        self.state = state

    def use_form(
        self, op: IntrinsicOp, rewriter: PatternRewriter, level: str, **changed: SSAValue
    ) -> None:
        """Replaces a call by its twin of that level, which runs in the same state."""
        kind = op_class(op.INTRINSIC.name, op.INTRINSIC.twin(op.FORM, level))
        rewriter.replace(op, new := kind.make(_operands(op, kind, changed)))
        for calls in (self.state.may_count, self.state.counts, self.state.observed):
            if op in calls:
                calls.add(new)


class LowerBitMask(_MaskPattern):
    """A list of two words becomes an array, or a number where it selects the first lanes."""

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: IntrinsicOp, rewriter: PatternRewriter) -> None:
        if op.FORM.masking != BITWISE or op.arg("mask").type is not types.LIST:
            return
        words = _words_of(op)
        if uses_mask_state(Call(op)):
            return
        bits, lanes = known(mask_bits(Call(op))), lanes_of(Call(op))
        is_normal, is_observed = op not in self.state.may_count, op in self.state.observed
        low, high = (constant_of(word) or 0 for word in words)
        if is_normal and (high << 64 | low) >> lanes:
            message = f"this bit mask has bits beyond the {lanes} lanes of one repeat"
            fix = "clear them: the second word is for 16-bit dtypes only"
            # With every bit set, it can only mean every lane.
            if bits != 2**128 - 1 or is_observed:
                raise CompileError(message, fix, op.location)
            warn(message, fix, op.location)
            bits = 2**lanes - 1
        # A bit mask also overwrites the mask state, which a continuous one leaves alone.
        if bits and bits & (bits + 1) == 0 and is_normal and not is_observed:
            self.use_form(op, rewriter, CONTINUOUS, mask=constant_before(op, bits.bit_length()))
        else:
            self.use_form(op, rewriter, BITWISE, mask=_array_before(op, words))


class UseMaskState(_MaskPattern):
    """A call that reads the mask state ignores its own mask."""

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: IntrinsicOp, rewriter: PatternRewriter) -> None:
        if not uses_mask_state(Call(op)):
            return
        if has(op, Masks(MaskQuirk.STATE_NEEDS_BITS)):
            zeros = _array_before(op, [constant_before(op, 0)] * 2)
            self.use_form(op, rewriter, BITWISE, mask=zeros)
        else:
            placeholder = make_before(op, MaskPlaceholderOp, (), types.UINT64)
            self.use_form(op, rewriter, CONTINUOUS, mask=placeholder)


class ClampMask(_MaskPattern):
    """Cuts a number of lanes down to one repeat's, and refuses any other mask that is too large."""

    def __init__(self, state: MaskState, module: ModuleOp) -> None:
        super().__init__(state)
        self.buffers = cache(lambda: Buffers(all_ops(module)))

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: IntrinsicOp, rewriter: PatternRewriter) -> None:
        length = (op.const("mask") or 0) if op.FORM.masking == CONTINUOUS else 0
        lanes = lanes_of(Call(op))
        if length < 0:
            raise CompileError(
                f"a mask cannot be negative, as {length} is",
                f"give 0 to {lanes} lanes",
                op.location,
            )
        if op in self.state.may_count:
            _check_count(op, lanes)
        elif length > lanes:
            warn(
                f"a mask of {length:,} is clamped to the {lanes} lanes of one repeat",
                f"write {lanes}, or use the count form to cover more elements",
                op.location,
            )
            clamped = constant_before(op, lanes)
            # pyasc's own tests are full of such masks, so they compile, and only a launch faults.
            if not self.covers_its_tensors(op, lanes * known(repeats_of(Call(op)))):
                given = [constant_before(op, length), clamped]
                rewriter.insert(form_class(intrinsics.CLAMPED_MASK).make(given, None, op.location))
            self.use_form(op, rewriter, CONTINUOUS, mask=clamped)

    def covers_its_tensors(self, op: IntrinsicOp, elements: int) -> bool:
        return all(
            (self.buffers().placement(tensor).room or math.inf)
            <= byte_size(types.dtype_of(tensor), elements)
            for tensor in map(op.arg, _tensor_names(op))
        )


class UseCountForm(_MaskPattern):
    """Whole repeats without gaps are a count of elements."""

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: IntrinsicOp, rewriter: PatternRewriter) -> None:
        if not op.FORM.elementwise or op.FORM.level != CONTINUOUS or op in self.state.may_count:
            return
        repeats, lanes = op.const("repeat_times"), lanes_of(Call(op))
        if op.const("mask") != lanes or not (repeats is None or 0 < repeats <= MAX_SPLIT_REPEATS):
            return
        for name in _tensor_names(op):
            dense = byte_size(types.dtype_of(op.arg(name)), lanes) // target.BLOCK_BYTES
            strides = strides_of(op, name)
            block, repeat = map(constant_of, strides) if strides else (None, None)
            if block != 1 or (repeat != dense and repeats != 1):
                return
        times = op.arg("repeat_times")
        if isinstance(times.owner, ConvertOp) and times.owner.mode.data == "checked":
            # Under its own name, so that the CPU model can still say what did not fit.
            times.owner.label = "repeat_times"
        self.use_form(op, rewriter, COUNT, count=_product_before(op, times, lanes, "int32"))


class SplitRepeats(_MaskPattern):
    """More repeats than the field holds become several calls."""

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: IntrinsicOp, rewriter: PatternRewriter) -> None:
        repeats = op.optional_const("repeat_times") or 0
        if not op.FORM.elementwise or repeats <= target.MAX_REPEATS:
            return
        if op in self.state.counts:
            once = _operands(op, type(op), {"repeat_times": constant_before(op, 1)})
            rewriter.replace(op, op.make(once))
            return
        strides = {name: strides_of(op, name) for name in _tensor_names(op)}
        if obstacle := self.obstacle(op, repeats, None in strides.values()):
            raise CompileError(
                f"{op.INTRINSIC.title} repeats at most {target.MAX_REPEATS} times, and {repeats:,} "
                f"cannot be split here: {obstacle}",
                "use the count form, or a loop",
                op.location,
            )
        for done in range(0, repeats, target.MAX_REPEATS):
            changed = {"repeat_times": constant_before(op, min(repeats - done, target.MAX_REPEATS))}
            for name, pair in strides.items():
                if done and pair is not None:
                    changed[name] = _advanced_before(op, op.arg(name), pair[1], done)
            rewriter.insert(op.make(_operands(op, type(op), changed), None, op.location))
        rewriter.erase(op)

    def obstacle(self, op: IntrinsicOp, repeats: int, has_unknown_strides: bool) -> str:
        if repeats > MAX_SPLIT_REPEATS:
            return f"UB has only {MAX_SPLIT_REPEATS:,} blocks"
        if op in self.state.may_count:
            return "only some paths to this call are in counter mode"
        return "repeat_params is chosen at run time" if has_unknown_strides else ""


def _tensor_names(op: IntrinsicOp) -> list[str]:
    return [param.name for param in op.FORM.params if param.kind == "local"]


def _operands(
    op: IntrinsicOp, kind: type[IntrinsicOp], changed: dict[str, SSAValue]
) -> list[SSAValue]:
    return [changed.get(param.name) or op.arg(param.name) for param in kind.FORM.params]


def _array_before(op: IntrinsicOp, words: Sequence[SSAValue]) -> SSAValue:
    initial = [converted_before(op, word, "uint64") for word in words]
    return labelled(make_before(op, VarOp, initial, types.MASK_WORDS), "mask")


def _advanced_before(op: IntrinsicOp, tensor: SSAValue, stride: SSAValue, repeats: int) -> SSAValue:
    if constant_of(stride) == 0:
        return tensor
    per_stride = repeats * target.BLOCK_BYTES * 8 // ELEMENTS[types.dtype_of(tensor)].bits
    offset = _product_before(op, stride, per_stride, "int64")
    return make_before(op, OffsetOp, [tensor, offset], tensor.type)


def _product_before(op: IntrinsicOp, value: SSAValue, factor: int, dtype: str) -> SSAValue:
    if (constant := constant_of(value)) is not None:
        return constant_before(op, constant * factor)
    kind = types.ScalarType.of(dtype)
    factors = [converted_before(op, value, dtype), constant_before(op, factor, kind)]
    return make_before(op, ArithOp, factors, kind, operator="mul")


def _words_of(op: IntrinsicOp) -> Sequence[SSAValue]:
    words = integer_items(op, "mask", op.arg("mask"))
    if len(words) != 2:
        raise CompileError(
            f"a bit mask has two 64-bit words, not {len(words)}",
            "write mask=[lanes_0_to_63, lanes_64_to_127], or give a number of lanes",
            op.location,
        )
    if (least := min(constant_of(word) or 0 for word in words)) < 0:
        raise CompileError(
            f"a word of a bit mask cannot be negative, as {least} is",
            "write all 64 lanes as 2**64 - 1",
            op.location,
        )
    return words


def _check_count(op: IntrinsicOp, lanes: int) -> None:
    """The vendor's library keeps the repeats of a count in 16 bits."""
    count, limit = known(mask_count(Call(op))), target.MAX_VF_TRIPS * lanes
    if count > limit:
        raise CompileError(
            f"in counter mode this mask counts {count:,} elements, and the limit is {limit:,}",
            "call asc.set_mask_norm() first if it means lanes",
            op.location,
        )


def _check_state_length(op: IntrinsicOp, state: MaskState) -> None:
    if "length" not in op.FORM.positions or op.const("mode") != "NORMAL":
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
        if isinstance(op, IntrinsicOp) and (has(op, *_MASK_STATES) or "mask" in op.FORM.positions):
            return uses_mask_state(Call(op))
    return False
