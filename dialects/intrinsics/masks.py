"""What the mask, the repeats and the strides of a vector call select."""

from collections.abc import Callable
from typing import Any, NamedTuple

from xdsl.ir import SSAValue

from ascpy.dialects.asc.values import ListOp, VarOp
from ascpy.dialects.intrinsics.arguments import Call, Operand
from ascpy.dialects.intrinsics.footprints import Footprint, at_least, counted, rows_end
from ascpy.dialects.intrinsics.schema import BITWISE
from ascpy.dialects.intrinsics.symbolic import Number, Symbol, Unknown
from ascpy.dialects.intrinsics.traits import Trait, Verbatim, has
from ascpy.dialects.target import VECTOR_BYTES

_REPEATS = ("repeat_times", "repeat_time", "repeat")
_DATA = ("dst", "src", "src0")


class Lanes(Trait[Callable[[Call], int]]):
    """The elements in one repeat, where the widest of dst, src and src0 does not decide it."""


class Span(NamedTuple):
    repeats: int
    # In the last repeat, up to the last active one.
    lanes: int
    # Whether the elements are counted, so that every earlier repeat is whole.
    is_counted: bool = False


def lanes_of(call: Call) -> int:
    if own := call.form.one(Lanes):
        return int(own(call))
    return VECTOR_BYTES * 8 // int(max(data.bits for data in map(call.get, _DATA) if data))


def uses_mask_state(call: Call) -> bool:
    return not call.get("is_set_mask", True)


def _words(call: Call) -> list[Number]:
    """Those of a bit mask, which are unknown if it is an array that the kernel may have changed."""
    mask = call.op.arg("mask")
    users = [use.operation for use in mask.uses]
    is_fixed = all(hasattr(user, "FORM") and not has(user, Verbatim) for user in users)
    is_known = is_fixed and isinstance(mask.owner, ListOp | VarOp) and len(call.mask) == 2
    return list(call.mask) if is_known else [Symbol("value", mask)] * 2


def mask_bits(call: Call) -> Number:
    """A bit mask as one number."""
    low, high = _words(call)
    return high * 2**64 + low


def mask_count(call: Call) -> Number:
    """The elements that a mask stands for in counter mode."""
    if uses_mask_state(call):
        return Symbol("mask state")
    return _words(call)[0] if call.form.masking == BITWISE else call.mask


def repeats_of(call: Call) -> Number:
    """A form that takes no number of repeats makes one."""
    return next((getattr(call, name) for name in _REPEATS if name in call.form.positions), 1)


def active_lanes(call: Call) -> int:
    """Up to the last lane that the call's own mask selects in normal mode."""
    if uses_mask_state(call):
        raise Unknown
    last = int(mask_bits(call)).bit_length() if call.form.masking == BITWISE else int(call.mask)
    return min(last, lanes_of(call))


def is_counting(call: Call) -> bool:
    """A count form does the same in both mask modes."""
    return "mask" in call.form.positions and call.facts.counts(call.op)


def span_of(call: Call) -> Span:
    """What a count or a mask covers. Nothing is known of a call that covers nothing."""
    if "count" in call.form.positions or is_counting(call):
        count = int(call.count if "count" in call.form.positions else mask_count(call))
        whole, last = divmod(count - 1, lanes_of(call))
        if count > 0:
            return Span(whole + 1, last + 1, True)
    elif "mask" in call.form.positions and repeats_of(call) and active_lanes(call):
        return Span(repeats_of(call), active_lanes(call))
    raise Unknown


def strides_of(op: Any, tensor: str) -> tuple[SSAValue, SSAValue] | None:
    """The block stride and the repeat stride of one operand, unless a run chooses their struct."""
    if "dst_block_stride" in op.FORM.positions:
        return op.arg("dst_block_stride"), op.arg("dst_repeat_stride")
    holder = op.arg("repeat_params").owner if "repeat_params" in op.FORM.positions else op
    # UnaryRepeatParams calls its source src, whatever the call does.
    for name in (tensor, tensor.removesuffix("0")) if hasattr(holder, "FORM") else ():
        if f"{name}_blk_stride" in holder.FORM.positions:
            return holder.arg(f"{name}_blk_stride"), holder.arg(f"{name}_rep_stride")
    return None


def bytes_reached(call: Call, tensor: Operand, span: Span) -> Number:
    lanes = lanes_of(call)
    if "count" in call.form.positions:
        return tensor.bytes((span.repeats - 1) * lanes + span.lanes)
    if strides := strides_of(call.op, tensor.name):
        block, repeat = map(call.number, strides)
    elif (repeat := call.get(f"{tensor.name}_rep_stride")) is not None:
        block = 1
    else:
        raise Unknown
    last = rows_end(span.repeats, repeat, block, tensor.bytes(span.lanes))
    # A whole repeat may end beyond the short one after it.
    whole = rows_end(span.repeats - 1, repeat, block, tensor.bytes(lanes)) if span.is_counted else 0
    return max(last, whole)


def same_lanes(call: Call, tensor: Operand) -> Footprint:
    """Each operand has the elements that the count, or the mask and its own strides, select."""
    if "count" in call.form.positions:
        return counted(call, tensor)
    return at_least(bytes_reached(call, tensor, span_of(call)))
