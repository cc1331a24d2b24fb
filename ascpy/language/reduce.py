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

    `shared_tmp_buffer` is overwritten, and needs an element for each 256-byte repeat.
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

    With `cal_index`, dst[1] holds the bits of its first position in src, as an unsigned integer
    of the same width. The 950 does not touch `shared_tmp_buffer`, so src will do for it.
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
    """One sum for each repeat. Sums of 16-bit integers are 32 bits wide."""


@intrinsic
def whole_reduce_max(dst: Local, src: Local, mask: Mask, repeat_time: Integer,
                     dst_rep_stride: Integer, src_blk_stride: Integer, src_rep_stride: Integer,
                     order: ReduceOrder = ReduceOrder.ORDER_VALUE_INDEX,
                     is_set_mask: bool = True) -> None:
    """For each repeat, the greatest element, its first lane, or both, as `order` says.

    The lane is an unsigned integer as wide as the element, or of 32 bits where it stands alone.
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
    """One sum for each 32-byte block. A repeat writes all eight, with 0 for a masked block."""


@intrinsic
def block_reduce_max(dst: Local, src: Local, repeat: Integer, mask: Mask, dst_rep_stride: Integer,
                     src_blk_stride: Integer, src_rep_stride: Integer,
                     is_set_mask: bool = True) -> None:
    """The greatest of each 32-byte block. A repeat writes all eight, with -inf for a masked one."""


@intrinsic
def block_reduce_min(dst: Local, src: Local, repeat: Integer, mask: Mask, dst_rep_stride: Integer,
                     src_blk_stride: Integer, src_rep_stride: Integer,
                     is_set_mask: bool = True) -> None:
    """The least of each 32-byte block. A repeat writes all eight, with inf for a masked one."""


@intrinsic
def pair_reduce_sum(dst: Local, src: Local, repeat_time: Integer, mask: Mask,
                    dst_rep_stride: Integer, src_blk_stride: Integer, src_rep_stride: Integer,
                    is_set_mask: bool = True) -> None:
    """dst[i] = src[2 * i] + src[2 * i + 1]. A repeat writes 128 bytes; masked lanes count as 0."""
