"""Reductions of LocalTensors: of all the elements, or of each repeat, block or pair.

Source strides count 32-byte blocks, and `dst_rep_stride` counts the results of one repeat, so 1
packs them. Floats are summed in pairs, and rounded to their dtype at each level.
"""

from typing import Any, Protocol, overload

from ascpy.language.enums import enumeration
from ascpy.language.intrinsic import intrinsic
from ascpy.language.scalar import Integer
from ascpy.language.signatures import Local, Mask

ReduceOrder = enumeration("ReduceOrder")


# fmt: off
class Sum(Protocol):
    @overload
    def __call__(self, dst: Local, src: Local, shared_tmp_buffer: Local,
                 count: Integer) -> None: ...
    @overload
    def __call__(self, dst: Local, src: Local, shared_tmp_buffer: Local, mask: Mask,
                 repeat_time: Integer, src_rep_stride: Integer) -> None: ...


class Extreme(Protocol):
    @overload
    def __call__(self, dst: Local, src: Local, shared_tmp_buffer: Local, count: Integer,
                 cal_index: Integer = False) -> None: ...
    @overload
    def __call__(self, dst: Local, src: Local, shared_tmp_buffer: Local, mask: Mask,
                 repeat_time: Integer, src_rep_stride: Integer,
                 cal_index: Integer = False) -> None: ...


class WholeSum(Protocol):
    def __call__(self, dst: Local, src: Local, mask: Mask, repeat_time: Integer,
                 dst_rep_stride: Integer, src_blk_stride: Integer, src_rep_stride: Integer,
                 is_set_mask: bool = True) -> None: ...


class WholeExtreme(Protocol):
    def __call__(self, dst: Local, src: Local, mask: Mask, repeat_time: Integer,
                 dst_rep_stride: Integer, src_blk_stride: Integer, src_rep_stride: Integer,
                 order: Any = ReduceOrder.ORDER_VALUE_INDEX, is_set_mask: bool = True) -> None: ...


class RepeatSum(Protocol):
    def __call__(self, dst: Local, src: Local, repeat_time: Integer, mask: Integer,
                 dst_blk_stride: Integer, src_blk_stride: Integer, dst_rep_stride: Integer,
                 src_rep_stride: Integer, is_set_mask: bool = True) -> None: ...


class Blocks(Protocol):
    def __call__(self, dst: Local, src: Local, repeat: Integer, mask: Mask,
                 dst_rep_stride: Integer, src_blk_stride: Integer, src_rep_stride: Integer,
                 is_set_mask: bool = True) -> None: ...


class Pairs(Protocol):
    def __call__(self, dst: Local, src: Local, repeat_time: Integer, mask: Mask,
                 dst_rep_stride: Integer, src_blk_stride: Integer, src_rep_stride: Integer,
                 is_set_mask: bool = True) -> None: ...
# fmt: on


@intrinsic[Sum]()
def reduce_sum() -> None:
    """dst[0] = the sum of src. dst may start at any element.

    `shared_tmp_buffer` is overwritten, and needs an element for each 256-byte repeat.
    """


@intrinsic[Extreme]()
def reduce_max() -> None:
    """dst[0] = the greatest element of src, but at least the lowest finite value.

    With `cal_index`, dst[1] holds the bits of its first position in src, as an unsigned integer
    of the same width. The 950 does not touch `shared_tmp_buffer`, so src will do for it.
    """


@intrinsic[Extreme]()
def reduce_min() -> None:
    """As `reduce_max`, for the least element; it is at most the highest finite value."""


@intrinsic[WholeSum]()
def whole_reduce_sum() -> None:
    """One sum for each repeat. Sums of 16-bit integers are 32 bits wide."""


@intrinsic[WholeExtreme]()
def whole_reduce_max() -> None:
    """For each repeat, the greatest element, its first lane, or both, as `order` says.

    The lane is an unsigned integer as wide as the element, or of 32 bits where it stands alone.
    """


@intrinsic[WholeExtreme]()
def whole_reduce_min() -> None:
    """As `whole_reduce_max`, for the least element."""


@intrinsic[RepeatSum]()
def repeat_reduce_sum() -> None:
    """`whole_reduce_sum` with its arguments in another order; `dst_blk_stride` is ignored."""


@intrinsic[Blocks]()
def block_reduce_sum() -> None:
    """One sum for each 32-byte block. A repeat writes all eight, with 0 for a masked block."""


@intrinsic[Blocks]()
def block_reduce_max() -> None:
    """The greatest of each 32-byte block. A repeat writes all eight, with -inf for a masked one."""


@intrinsic[Blocks]()
def block_reduce_min() -> None:
    """The least of each 32-byte block. A repeat writes all eight, with inf for a masked one."""


@intrinsic[Pairs]()
def pair_reduce_sum() -> None:
    """dst[i] = src[2 * i] + src[2 * i + 1]. A repeat writes 128 bytes; masked lanes count as 0."""
