"""Copies, broadcasts, gathers and scatters within the Unified Buffer."""

from typing import Any, overload

from ascpy.dialects.asc import types
from ascpy.dialects.enums import GatherMaskMode
from ascpy.language.intrinsic import Local, Mask, intrinsic
from ascpy.language.params import Record
from ascpy.language.places import named_variable, read
from ascpy.language.scalar import Integer, Scalar, convert
from ascpy.language.traced import call

# 65,535 repeats of a 32-bit count cannot keep more.
_MAX_KEPT = 2**48


class CopyRepeatParams(Record, row="copy_repeat_params"):
    """Start-to-start strides in 32-byte blocks: between blocks, then between repeats.

    The defaults are all 0. `CopyRepeatParams(1, 1, 8, 8)` copies without gaps.
    """

    dst_stride: Integer = 0
    src_stride: Integer = 0
    dst_repeat_size: Integer = 0
    src_repeat_size: Integer = 0


class BrcbRepeatParams(Record, row="brcb_repeat_params"):
    """Start-to-start strides of `brcb`'s dst in 32-byte blocks; a block stride of 0 means 1."""

    dst_blk_stride: Integer = 1
    dst_rep_stride: Integer = 8


class GatherRepeatParams(Record, row="gather_repeat_params"):
    """Start-to-start strides of `gatherb`'s dst in 32-byte blocks."""

    dst_blk_stride: Integer = 1
    dst_rep_stride: Integer = 8


class GatherMaskParams(Record, row="gather_mask_params"):
    """The repeats of `gather_mask`, and start-to-start strides in 32-byte blocks.

    The repeat strides default to 0, so that every repeat reads the same data and the same pattern.
    """

    src0_block_stride: Integer = 1
    repeat_times: Integer = 1
    src0_repeat_stride: Integer = 0
    src1_repeat_stride: Integer = 0


# fmt: off
@overload
def copy(dst: Local, src: Local, mask: Mask, repeat_time: Integer, repeat_params: CopyRepeatParams,
         is_set_mask: bool = True) -> None: ...
@overload
def copy(dst: Local, src: Local, count: Integer) -> None: ...
@intrinsic
def copy(*args: Any, **keywords: Any) -> None:
    """Copies the masked lanes, or the first `count` elements, within UB.

    A source stride of 0 broadcasts. In counter mode the repeats still run, and each copies `mask`
    elements.
    """


@intrinsic
def brcb(dst: Local, src0: Local, repeat_times: Integer, repeat_params: BrcbRepeatParams) -> None:
    """Fills each 32-byte block of dst with the next element of src0, eight to a repeat.

    What it writes must not overlap the elements that it reads.
    """


@overload
def gather(dst: Local, src: Local, src_offset: Local, src_base: Integer,
           count: Integer) -> None: ...
@overload
def gather(dst: Local, src: Local, src_offset: Local, src_base: Integer, mask: Mask,
           repeat_times: Integer, dst_rep_stride: Integer) -> None: ...
@intrinsic
def gather(*args: Any, **keywords: Any) -> None:
    """`dst[i]` is the element of src at byte `src_base + src_offset[i]`.

    The offsets are uint32, and reach 65,536 elements of 8 or 16 bits. dst must not overlap what is
    read. Both mask forms overwrite the mask state. Each offset is a whole number of elements, and
    stays inside src.
    """


@intrinsic
def gatherb(dst: Local, src0: Local, offset: Local, repeat_times: Integer,
            repeat_params: GatherRepeatParams) -> None:
    """Block `i` of dst is the 32-byte block at byte `offset[i]` of src0, eight to a repeat.

    Each offset is a whole number of blocks inside src0. dst must not overlap what is read.
    """


@overload
def scatter(dst: Local, src: Local, dst_offset: Local, dst_base: Integer,
            count: Integer) -> None: ...
@overload
def scatter(dst: Local, src: Local, dst_offset: Local, dst_base: Integer, mask: Mask,
            repeat_times: Integer, src_rep_stride: Integer) -> None: ...
@intrinsic
def scatter(*args: Any, **keywords: Any) -> None:
    """Writes `src[i]` to byte `dst_base + dst_offset[i]` of dst.

    The offsets are uint32 and distinct, and reach 65,536 elements of 8 or 16 bits. Each is a whole
    number of elements, and stays inside dst. What it writes must not overlap the elements that it
    reads.
    """
# fmt: on


def gather_mask(
    dst: Local,
    src0: Local,
    src1_pattern: Local | Integer,
    reduce_mode: Integer,
    mask: Integer,
    params: GatherMaskParams,
    gather_mask_mode: GatherMaskMode = GatherMaskMode.DEFAULT,
) -> Scalar:
    """Packs the selected elements of src0 at the start of dst, and returns how many there are.

    The pattern is a tensor with a bit for each element, unsigned and as wide as the data, or a
    number: 1 and 2 keep the even and the odd elements, 3 to 6 one of every four, and 7 all. Numbers
    up to 6 overwrite the mask state. A repeat covers 256 bytes, or with `reduce_mode` `mask`
    elements. It may pack in place.
    """
    kept = named_variable("rsvd_cnt", types.UINT64)
    operands = dst, src0, src1_pattern, reduce_mode, mask, params, gather_mask_mode
    call("gather_mask", *operands, kept)
    return convert(Scalar.bounded(read(kept.ssa).ssa, (0, _MAX_KEPT)), "int64")
