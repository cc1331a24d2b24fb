"""Reductions of LocalTensors: of all the elements, or of each repeat, block or pair.

Source strides count 32-byte blocks, and `dst_rep_stride` counts the results of one repeat, so 1
packs them. Floats are summed in pairs, and rounded to their dtype at each level.
"""

from typing import Any, overload

from ascpy.dialects.enums import ReduceOrder
from ascpy.language.intrinsic import Local, Mask, intrinsic
from ascpy.language.scalar import Integer


# fmt: off
@overload
def reduce_sum(dst: Local, src: Local, shared_tmp_buffer: Local, count: Integer) -> None: ...
@overload
def reduce_sum(dst: Local, src: Local, shared_tmp_buffer: Local, mask: Mask, repeat_time: Integer,
               src_rep_stride: Integer) -> None: ...
@intrinsic
def reduce_sum(*args: Any, **keywords: Any) -> None:
    """dst[0] = the sum of src. dst may start at any element.

    `shared_tmp_buffer` is overwritten, and needs an element for each 256-byte repeat. Floats are
    summed in pairs and rounded at each level, so cast float16 to float32 first.
    """


@overload
def reduce_max(dst: Local, src: Local, shared_tmp_buffer: Local, count: Integer,
               cal_index: Integer = False) -> None: ...
@overload
def reduce_max(dst: Local, src: Local, shared_tmp_buffer: Local, mask: Mask, repeat_time: Integer,
               src_rep_stride: Integer, cal_index: Integer = False) -> None: ...
@intrinsic
def reduce_max(*args: Any, **keywords: Any) -> None:
    """dst[0] = the greatest element of src, but at least the lowest finite value.

    With `cal_index`, dst[1] holds the bits of its first position in src, as an unsigned integer of
    the same width. The 950 does not touch `shared_tmp_buffer`, so src will do for it. -0 and 0 are
    a tie. With 16-bit elements the index covers 65,535 positions. If the result is NaN, its index
    means nothing. dst may start at any element.
    """


@overload
def reduce_min(dst: Local, src: Local, shared_tmp_buffer: Local, count: Integer,
               cal_index: Integer = False) -> None: ...
@overload
def reduce_min(dst: Local, src: Local, shared_tmp_buffer: Local, mask: Mask, repeat_time: Integer,
               src_rep_stride: Integer, cal_index: Integer = False) -> None: ...
@intrinsic
def reduce_min(*args: Any, **keywords: Any) -> None:
    """As `reduce_max`, for the least element; it is at most the highest finite value."""


@intrinsic
def whole_reduce_sum(dst: Local, src: Local, mask: Mask, repeat_time: Integer,
                     dst_rep_stride: Integer, src_blk_stride: Integer, src_rep_stride: Integer,
                     is_set_mask: bool = True) -> None:
    """One sum for each repeat. Sums of 16-bit integers are 32 bits wide.

    dst may start at any element, and `dst_rep_stride` counts results. A stride of 0 keeps only the
    last repeat's result. In counter mode it does not: the call skips `repeat_time - 1` repeats of
    src, and then uses a stride of 1.
    """


@intrinsic
def whole_reduce_max(dst: Local, src: Local, mask: Mask, repeat_time: Integer,
                     dst_rep_stride: Integer, src_blk_stride: Integer, src_rep_stride: Integer,
                     order: ReduceOrder = ReduceOrder.ORDER_VALUE_INDEX,
                     is_set_mask: bool = True) -> None:
    """For each repeat, the greatest element, its first lane, or both, as `order` says.

    The lane is an unsigned integer as wide as the element, or of 32 bits where it stands alone. dst
    and `dst_rep_stride` are as for `whole_reduce_sum`; a value with its lane is one result.
    """


@intrinsic
def whole_reduce_min(dst: Local, src: Local, mask: Mask, repeat_time: Integer,
                     dst_rep_stride: Integer, src_blk_stride: Integer, src_rep_stride: Integer,
                     order: ReduceOrder = ReduceOrder.ORDER_VALUE_INDEX,
                     is_set_mask: bool = True) -> None:
    """As `whole_reduce_max`, for the least element."""


@intrinsic
def repeat_reduce_sum(dst: Local, src: Local, repeat_time: Integer, mask: Integer,
                      dst_blk_stride: Integer, src_blk_stride: Integer, dst_rep_stride: Integer,
                      src_rep_stride: Integer, is_set_mask: bool = True) -> None:
    """`whole_reduce_sum` with its arguments in another order; `dst_blk_stride` is ignored."""


@intrinsic
def block_reduce_sum(dst: Local, src: Local, repeat: Integer, mask: Mask, dst_rep_stride: Integer,
                     src_blk_stride: Integer, src_rep_stride: Integer,
                     is_set_mask: bool = True) -> None:
    """One sum for each 32-byte block. A repeat writes all eight, with 0 for a masked block.

    The 910B leaves a masked block's result alone. dst starts at a multiple of 8 elements, and
    `dst_rep_stride` counts 8 elements. A stride of 0 acts as in `whole_reduce_sum`.
    """


@intrinsic
def block_reduce_max(dst: Local, src: Local, repeat: Integer, mask: Mask, dst_rep_stride: Integer,
                     src_blk_stride: Integer, src_rep_stride: Integer,
                     is_set_mask: bool = True) -> None:
    """The greatest of each 32-byte block. A repeat writes all eight, with -inf for a masked one.

    dst and `dst_rep_stride` are as for `block_reduce_sum`.
    """


@intrinsic
def block_reduce_min(dst: Local, src: Local, repeat: Integer, mask: Mask, dst_rep_stride: Integer,
                     src_blk_stride: Integer, src_rep_stride: Integer,
                     is_set_mask: bool = True) -> None:
    """The least of each 32-byte block. A repeat writes all eight, with inf for a masked one.

    dst and `dst_rep_stride` are as for `block_reduce_sum`.
    """


@intrinsic
def pair_reduce_sum(dst: Local, src: Local, repeat_time: Integer, mask: Mask,
                    dst_rep_stride: Integer, src_blk_stride: Integer, src_rep_stride: Integer,
                    is_set_mask: bool = True) -> None:
    """dst[i] = src[2 * i] + src[2 * i + 1]. A repeat writes 128 bytes; masked lanes count as 0.

    dst starts at a multiple of 32 bytes, and `dst_rep_stride` counts 128 bytes. A stride of 0 keeps
    only the last repeat's results; in counter mode it also skips `repeat_time - 1` repeats of src.
    """
