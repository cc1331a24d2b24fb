"""Making masks, by pattern, count or comparison."""

from ascpy.dialects.asc import types
from ascpy.dialects.enums import CMPMODE, MaskPattern
from ascpy.language.builder import block_of, current
from ascpy.language.dtypes import DataType
from ascpy.language.location import refusal
from ascpy.language.reg.registers import Counter, MaskReg, RegTensor
from ascpy.language.scalar import Integer, Number, Scalar
from ascpy.language.traced import call

_MASK = types.ObjectType.of("MaskReg")


def create_mask(dtype: DataType, pattern: MaskPattern = MaskPattern.ALL) -> MaskReg:
    """A mask for lanes of `dtype` in a fixed pattern."""
    return MaskReg.of(call("reg_create_mask", dtype, pattern, result=_MASK))


def update_mask(dtype: DataType, count: Counter | Integer) -> MaskReg:
    """A mask of the first `count` lanes, or of all if there are fewer.

    A `Counter` goes down by the lanes taken, as the argument does in C++. An integer cannot.
    """
    if not isinstance(count, Counter):
        builder = current()
        if builder.loop_blocks and isinstance(count, Scalar):
            in_loop = builder.blocks[builder.blocks.index(builder.loop_blocks[0]) :]
            if block_of(count.ssa) not in in_loop:
                raise refusal(
                    "update_mask cannot count a Python integer down, so every step gets one mask",
                    "make `remaining = asc.reg.Counter(n)` before the loop and pass that; if one "
                    "mask is meant, make it before the loop",
                )
        count = Counter(count)
    return MaskReg.of(call("reg_update_mask", dtype, count, result=_MASK))


def compare(dst: MaskReg, src0: RegTensor, src1: RegTensor, mask: MaskReg, mode: CMPMODE) -> None:
    """dst = the lanes of `mask` where src0 and src1 compare as `mode`, a `CMPMODE`, says."""
    call("reg_compare", dst, src0, src1, mask, mode)


def compares(dst: MaskReg, src: RegTensor, scalar: Number, mask: MaskReg, mode: CMPMODE) -> None:
    """dst = the lanes of `mask` where src and the scalar compare as `mode`, a `CMPMODE`, says."""
    call("reg_compares", dst, src, scalar, mask, mode)
