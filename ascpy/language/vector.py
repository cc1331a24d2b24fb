"""Vector operations on LocalTensors.

Each takes a `count` of elements, which is the fastest form, or a `mask`, `repeat_times` and
strides. With `is_set_mask=False` a mask form uses the state that `set_vector_mask` left.
"""

from typing import TYPE_CHECKING, Any, overload

from ascpy.dialects.enums import MaskMode, RoundMode
from ascpy.language.dtypes import DataType
from ascpy.language.intrinsic import Local, Mask, intrinsic, record_on_tensors, shows_forms
from ascpy.language.params import BinaryRepeatParams, UnaryRepeatParams
from ascpy.language.scalar import Integer, Number, is_number
from ascpy.language.tiles import on_demand
from ascpy.language.traced import AnyTile, call, plain

if TYPE_CHECKING:
    from ascpy.language.tiles.values import Operand, Tile

# The mask to pass with `is_set_mask=False`.
MASK_PLACEHOLDER = 0


def _of_tensor_or_tile(name: str, args: tuple[Any, ...], keywords: dict[str, Any]) -> "Tile | None":
    if (
        len(args) == 1
        and not keywords
        and (isinstance(args[0], AnyTile) or is_number(plain(args[0])))
    ):
        made: Tile = on_demand.of_one(name, args[0])
        return made
    record_on_tensors(name, args, keywords)
    return None


# fmt: off
@overload
def add(dst: Local, src0: Local, src1: Local, count: Integer, is_set_mask: bool = True) -> None: ...
@overload
def add(dst: Local, src0: Local, src1: Local, mask: Mask, repeat_times: Integer,
        repeat_params: BinaryRepeatParams, is_set_mask: bool = True) -> None: ...
@intrinsic
def add(*args: Any, **keywords: Any) -> None:
    """dst = src0 + src1"""


@overload
def sub(dst: Local, src0: Local, src1: Local, count: Integer, is_set_mask: bool = True) -> None: ...
@overload
def sub(dst: Local, src0: Local, src1: Local, mask: Mask, repeat_times: Integer,
        repeat_params: BinaryRepeatParams, is_set_mask: bool = True) -> None: ...
@intrinsic
def sub(*args: Any, **keywords: Any) -> None:
    """dst = src0 - src1"""


@overload
def mul(dst: Local, src0: Local, src1: Local, count: Integer, is_set_mask: bool = True) -> None: ...
@overload
def mul(dst: Local, src0: Local, src1: Local, mask: Mask, repeat_times: Integer,
        repeat_params: BinaryRepeatParams, is_set_mask: bool = True) -> None: ...
@intrinsic
def mul(*args: Any, **keywords: Any) -> None:
    """dst = src0 * src1"""


@overload
def div(dst: Local, src0: Local, src1: Local, count: Integer, is_set_mask: bool = True) -> None: ...
@overload
def div(dst: Local, src0: Local, src1: Local, mask: Mask, repeat_times: Integer,
        repeat_params: BinaryRepeatParams, is_set_mask: bool = True) -> None: ...
@intrinsic
def div(*args: Any, **keywords: Any) -> None:
    """dst = src0 / src1; floats are within 1 ulp, and subnormals flush to zero."""


@overload
def max(dst: Local, src0: Local, src1: Local, count: Integer, is_set_mask: bool = True) -> None: ...
@overload
def max(dst: Local, src0: Local, src1: Local, mask: Mask, repeat_times: Integer,
        repeat_params: BinaryRepeatParams, is_set_mask: bool = True) -> None: ...
@intrinsic
def max(*args: Any, **keywords: Any) -> None:
    """dst = the greater of src0 and src1; NaN propagates."""


@overload
def min(dst: Local, src0: Local, src1: Local, count: Integer, is_set_mask: bool = True) -> None: ...
@overload
def min(dst: Local, src0: Local, src1: Local, mask: Mask, repeat_times: Integer,
        repeat_params: BinaryRepeatParams, is_set_mask: bool = True) -> None: ...
@intrinsic
def min(*args: Any, **keywords: Any) -> None:
    """dst = the lesser of src0 and src1; NaN propagates."""


@overload
def bitwise_and(dst: Local, src0: Local, src1: Local, count: Integer,
                is_set_mask: bool = True) -> None: ...
@overload
def bitwise_and(dst: Local, src0: Local, src1: Local, mask: Mask, repeat_times: Integer,
                repeat_params: BinaryRepeatParams, is_set_mask: bool = True) -> None: ...
@intrinsic
def bitwise_and(*args: Any, **keywords: Any) -> None:
    """dst = src0 & src1"""


@overload
def bitwise_or(dst: Local, src0: Local, src1: Local, count: Integer,
               is_set_mask: bool = True) -> None: ...
@overload
def bitwise_or(dst: Local, src0: Local, src1: Local, mask: Mask, repeat_times: Integer,
               repeat_params: BinaryRepeatParams, is_set_mask: bool = True) -> None: ...
@intrinsic
def bitwise_or(*args: Any, **keywords: Any) -> None:
    """dst = src0 | src1"""


@overload
def add_relu(dst: Local, src0: Local, src1: Local, count: Integer,
             is_set_mask: bool = True) -> None: ...
@overload
def add_relu(dst: Local, src0: Local, src1: Local, mask: Mask, repeat_times: Integer,
             repeat_params: BinaryRepeatParams, is_set_mask: bool = True) -> None: ...
@intrinsic
def add_relu(*args: Any, **keywords: Any) -> None:
    """dst = max(src0 + src1, 0)"""


@overload
def sub_relu(dst: Local, src0: Local, src1: Local, count: Integer,
             is_set_mask: bool = True) -> None: ...
@overload
def sub_relu(dst: Local, src0: Local, src1: Local, mask: Mask, repeat_times: Integer,
             repeat_params: BinaryRepeatParams, is_set_mask: bool = True) -> None: ...
@intrinsic
def sub_relu(*args: Any, **keywords: Any) -> None:
    """dst = max(src0 - src1, 0)"""


@overload
def fused_mul_add(dst: Local, src0: Local, src1: Local, count: Integer,
                  is_set_mask: bool = True) -> None: ...
@overload
def fused_mul_add(dst: Local, src0: Local, src1: Local, mask: Mask, repeat_times: Integer,
                  repeat_params: BinaryRepeatParams, is_set_mask: bool = True) -> None: ...
@intrinsic
def fused_mul_add(*args: Any, **keywords: Any) -> None:
    """dst = src0 * dst + src1, rounded once."""


@overload
def fused_mul_add_relu(dst: Local, src0: Local, src1: Local, count: Integer,
                       is_set_mask: bool = True) -> None: ...
@overload
def fused_mul_add_relu(dst: Local, src0: Local, src1: Local, mask: Mask, repeat_times: Integer,
                       repeat_params: BinaryRepeatParams, is_set_mask: bool = True) -> None: ...
@intrinsic
def fused_mul_add_relu(*args: Any, **keywords: Any) -> None:
    """dst = max(src0 * dst + src1, 0), rounded once."""


@overload
def mul_add_dst(dst: Local, src0: Local, src1: Local, count: Integer,
                is_set_mask: bool = True) -> None: ...
@overload
def mul_add_dst(dst: Local, src0: Local, src1: Local, mask: Mask, repeat_times: Integer,
                repeat_params: BinaryRepeatParams, is_set_mask: bool = True) -> None: ...
@intrinsic
def mul_add_dst(*args: Any, **keywords: Any) -> None:
    """dst = src0 * src1 + dst, rounded once."""


@overload
def mul_cast(dst: Local, src0: Local, src1: Local, count: Integer,
             is_set_mask: bool = True) -> None: ...
@overload
def mul_cast(dst: Local, src0: Local, src1: Local, mask: Mask, repeat_times: Integer,
             repeat_params: BinaryRepeatParams, is_set_mask: bool = True) -> None: ...
@intrinsic
def mul_cast(*args: Any, **keywords: Any) -> None:
    """dst = src0 * src1, rounded to nearest even and saturated to dst's dtype."""


@intrinsic
def mull(dst0: Local, dst1: Local, src0: Local, src1: Local, count: Integer) -> None:
    """The 64-bit product src0 * src1: dst0 gets its low half, and dst1 its high half."""


@overload
def add_deq_relu(dst: Local, src0: Local, src1: Local, count: Integer,
                 is_set_mask: bool = True) -> None: ...
@overload
def add_deq_relu(dst: Local, src0: Local, src1: Local, mask: Mask, repeat_times: Integer,
                 repeat_params: BinaryRepeatParams, is_set_mask: bool = True) -> None: ...
@intrinsic
def add_deq_relu(*args: Any, **keywords: Any) -> None:
    """dst = max((src0 + src1) * scale, 0), with the scale of `set_deq_scale`."""


@intrinsic
def bilinear_interpolation(dst: Local, src0: Local, src0_offset: Local, src1: Local, mask: Mask,
                           h_repeat: Integer, repeat_mode: Integer, dst_blk_stride: Integer,
                           v_r_offset: Integer, v_repeat: Integer,
                           shared_tmp_buffer: Local) -> None:
    """Each of `v_repeat` rows of dst sums `h_repeat` gathered rows of src0, weighted by src1.

    `src0_offset` holds a byte offset for each 32-byte block. With `repeat_mode`, each block has
    its own weight.
    """


@overload
def abs(dst: Local, src: Local, count: Integer, is_set_mask: bool = True) -> None: ...
@overload
def abs(dst: Local, src: Local, mask: Mask, repeat_times: Integer, repeat_params: UnaryRepeatParams,
        is_set_mask: bool = True) -> None: ...
@overload
def abs(x: "Operand", /) -> "Tile": ...
@shows_forms
def abs(*args: Any, **keywords: Any) -> "Tile | None":
    """dst = |src|; with one argument, returns that of a tile."""
    return _of_tensor_or_tile("abs", args, keywords)


@overload
def exp(dst: Local, src: Local, count: Integer, is_set_mask: bool = True) -> None: ...
@overload
def exp(dst: Local, src: Local, mask: Mask, repeat_times: Integer, repeat_params: UnaryRepeatParams,
        is_set_mask: bool = True) -> None: ...
@overload
def exp(x: "Operand", /) -> "Tile": ...
@shows_forms
def exp(*args: Any, **keywords: Any) -> "Tile | None":
    """dst = e ** src; with one argument, returns that of a tile."""
    return _of_tensor_or_tile("exp", args, keywords)


@overload
def ln(dst: Local, src: Local, count: Integer, is_set_mask: bool = True) -> None: ...
@overload
def ln(dst: Local, src: Local, mask: Mask, repeat_times: Integer, repeat_params: UnaryRepeatParams,
       is_set_mask: bool = True) -> None: ...
@overload
def ln(x: "Operand", /) -> "Tile": ...
@shows_forms
def ln(*args: Any, **keywords: Any) -> "Tile | None":
    """dst = the natural logarithm of src; with one argument, returns that of a tile."""
    return _of_tensor_or_tile("ln", args, keywords)


@overload
def sqrt(dst: Local, src: Local, count: Integer, is_set_mask: bool = True) -> None: ...
@overload
def sqrt(dst: Local, src: Local, mask: Mask, repeat_times: Integer,
         repeat_params: UnaryRepeatParams, is_set_mask: bool = True) -> None: ...
@overload
def sqrt(x: "Operand", /) -> "Tile": ...
@shows_forms
def sqrt(*args: Any, **keywords: Any) -> "Tile | None":
    """dst = the square root of src; with one argument, returns that of a tile."""
    return _of_tensor_or_tile("sqrt", args, keywords)


@overload
def rsqrt(dst: Local, src: Local, count: Integer, is_set_mask: bool = True) -> None: ...
@overload
def rsqrt(dst: Local, src: Local, mask: Mask, repeat_times: Integer,
          repeat_params: UnaryRepeatParams, is_set_mask: bool = True) -> None: ...
@overload
def rsqrt(x: "Operand", /) -> "Tile": ...
@shows_forms
def rsqrt(*args: Any, **keywords: Any) -> "Tile | None":
    """dst = 1 / sqrt(src); with one argument, returns that of a tile."""
    return _of_tensor_or_tile("rsqrt", args, keywords)


@overload
def reciprocal(dst: Local, src: Local, count: Integer, is_set_mask: bool = True) -> None: ...
@overload
def reciprocal(dst: Local, src: Local, mask: Mask, repeat_times: Integer,
               repeat_params: UnaryRepeatParams, is_set_mask: bool = True) -> None: ...
@intrinsic
def reciprocal(*args: Any, **keywords: Any) -> None:
    """dst = 1 / src"""


@overload
def bitwise_not(dst: Local, src: Local, count: Integer, is_set_mask: bool = True) -> None: ...
@overload
def bitwise_not(dst: Local, src: Local, mask: Mask, repeat_times: Integer,
                repeat_params: UnaryRepeatParams, is_set_mask: bool = True) -> None: ...
@intrinsic
def bitwise_not(*args: Any, **keywords: Any) -> None:
    """dst = ~src"""


@overload
def relu(dst: Local, src: Local, count: Integer, is_set_mask: bool = True) -> None: ...
@overload
def relu(dst: Local, src: Local, mask: Mask, repeat_times: Integer,
         repeat_params: UnaryRepeatParams, is_set_mask: bool = True) -> None: ...
@intrinsic
def relu(*args: Any, **keywords: Any) -> None:
    """dst = max(src, 0)"""


@overload
def adds(dst: Local, src: Local, scalar: Number, count: Integer,
         is_set_mask: bool = True) -> None: ...
@overload
def adds(dst: Local, src: Local, scalar: Number, mask: Mask, repeat_times: Integer,
         repeat_params: UnaryRepeatParams, is_set_mask: bool = True) -> None: ...
@intrinsic
def adds(*args: Any, **keywords: Any) -> None:
    """dst = src + scalar"""


@overload
def muls(dst: Local, src: Local, scalar: Number, count: Integer,
         is_set_mask: bool = True) -> None: ...
@overload
def muls(dst: Local, src: Local, scalar: Number, mask: Mask, repeat_times: Integer,
         repeat_params: UnaryRepeatParams, is_set_mask: bool = True) -> None: ...
@intrinsic
def muls(*args: Any, **keywords: Any) -> None:
    """dst = src * scalar"""


@overload
def maxs(dst: Local, src: Local, scalar: Number, count: Integer,
         is_set_mask: bool = True) -> None: ...
@overload
def maxs(dst: Local, src: Local, scalar: Number, mask: Mask, repeat_times: Integer,
         repeat_params: UnaryRepeatParams, is_set_mask: bool = True) -> None: ...
@intrinsic
def maxs(*args: Any, **keywords: Any) -> None:
    """dst = max(src, scalar)"""


@overload
def mins(dst: Local, src: Local, scalar: Number, count: Integer,
         is_set_mask: bool = True) -> None: ...
@overload
def mins(dst: Local, src: Local, scalar: Number, mask: Mask, repeat_times: Integer,
         repeat_params: UnaryRepeatParams, is_set_mask: bool = True) -> None: ...
@intrinsic
def mins(*args: Any, **keywords: Any) -> None:
    """dst = min(src, scalar)"""


@overload
def leaky_relu(dst: Local, src: Local, scalar: Number, count: Integer,
               is_set_mask: bool = True) -> None: ...
@overload
def leaky_relu(dst: Local, src: Local, scalar: Number, mask: Mask, repeat_times: Integer,
               repeat_params: UnaryRepeatParams, is_set_mask: bool = True) -> None: ...
@intrinsic
def leaky_relu(*args: Any, **keywords: Any) -> None:
    """dst = src where that is positive, else src * scalar"""


@overload
def shift_left(dst: Local, src: Local, scalar: Number, count: Integer,
               is_set_mask: bool = True) -> None: ...
@overload
def shift_left(dst: Local, src: Local, scalar: Number, mask: Mask, repeat_times: Integer,
               repeat_params: UnaryRepeatParams, is_set_mask: bool = True) -> None: ...
@intrinsic
def shift_left(*args: Any, **keywords: Any) -> None:
    """dst = src << scalar"""


@overload
def shift_right(dst: Local, src: Local, scalar: Number, count: Integer,
                is_set_mask: bool = True) -> None: ...
@overload
def shift_right(dst: Local, src: Local, scalar: Number, mask: Mask, repeat_times: Integer,
                repeat_params: UnaryRepeatParams, is_set_mask: bool = True) -> None: ...
@intrinsic
def shift_right(*args: Any, **keywords: Any) -> None:
    """dst = src >> scalar, keeping the sign of a signed dtype."""


@overload
def axpy(dst: Local, src: Local, scalar: Number, count: Integer,
         is_set_mask: bool = True) -> None: ...
@overload
def axpy(dst: Local, src: Local, scalar: Number, mask: Mask, repeat_times: Integer,
         repeat_params: UnaryRepeatParams, is_set_mask: bool = True) -> None: ...
@intrinsic
def axpy(*args: Any, **keywords: Any) -> None:
    """dst += src * scalar. dst may be float32 for a float16 src; bfloat16 rounds the product."""


@overload
def duplicate(dst: Local, scalar: Number, count: Integer, is_set_mask: bool = True) -> None: ...
@overload
def duplicate(dst: Local, scalar: Number, mask: Mask, repeat_times: Integer,
              dst_block_stride: Integer, dst_repeat_stride: Integer,
              is_set_mask: bool = True) -> None: ...
@intrinsic
def duplicate(*args: Any, **keywords: Any) -> None:
    """dst = scalar"""


@overload
def cast(dst: Local, src: Local, round_mode: RoundMode, count: Integer,
         is_set_mask: bool = True) -> None: ...
@overload
def cast(dst: Local, src: Local, round_mode: RoundMode, mask: Mask, repeat_times: Integer,
         repeat_params: UnaryRepeatParams, is_set_mask: bool = True) -> None: ...
@intrinsic
def cast(*args: Any, **keywords: Any) -> None:
    """dst = src, converted with a `RoundMode` that the 950 has for the pair of dtypes."""


@overload
def set_vector_mask(length: Integer, dtype: DataType, mode: MaskMode = MaskMode.NORMAL) -> None: ...
@overload
def set_vector_mask(mask_high: Integer, mask_low: Integer, dtype: DataType,
                    mode: MaskMode = MaskMode.NORMAL) -> None: ...
@intrinsic
def set_vector_mask(*args: Any, **keywords: Any) -> None:
    """Sets the mask state to a length or to two words, the high one first."""
# fmt: on


def set_mask_count() -> None:
    """Enters counter mode: a mask is the total count of elements, and repeats are ignored."""
    call("set_mask_count")


def set_mask_norm() -> None:
    """Leaves counter mode."""
    call("set_mask_norm")


def reset_mask() -> None:
    """Sets every lane of the mask state; the mode stays."""
    call("reset_mask")
