"""Lane-by-lane arithmetic, conversions and reductions."""

from typing import Any, overload

from ascpy.dialects.enums import (
    MaskMergeMode,
    RegLayout,
    RoundMode,
    SatMode,
)
from ascpy.language.params import Record
from ascpy.language.reg.registers import (
    MaskReg,
    RegTensor,
    reg_intrinsic,
)
from ascpy.language.scalar import Number
from ascpy.language.traced import call


class CastTrait(Record, row="reg_cast_trait"):
    """How `cast` rounds, and which slot of each wide lane the narrow element takes.

    `sat_mode` counts only after `asc.set_ctrl_spr(60, 60, 0)`.
    """

    storable = False
    layout: RegLayout = RegLayout.ZERO
    sat_mode: SatMode = SatMode.NO_SAT
    merge_mode: MaskMergeMode = MaskMergeMode.ZEROING
    round_mode: RoundMode = RoundMode.CAST_RINT


def cast(dst: RegTensor, src: RegTensor, mask: MaskReg, trait: CastTrait | None = None) -> None:
    """dst = src, converted; the mask follows src. Pair it with UNPACK loads and PACK stores."""
    call("reg_cast", dst, src, mask, trait or CastTrait())


def truncate(
    dst: RegTensor, src: RegTensor, mask: MaskReg, round_mode: RoundMode = RoundMode.CAST_TRUNC
) -> None:
    """dst = src, rounded to a whole number of the same float dtype."""
    call("reg_truncate", dst, src, mask, round_mode)


# fmt: off
@reg_intrinsic
def add(dst: RegTensor, src0: RegTensor, src1: RegTensor, mask: MaskReg,
        mode: MaskMergeMode = MaskMergeMode.ZEROING) -> None:
    """dst = src0 + src1; `mode=MERGING` keeps dst's other lanes."""


@reg_intrinsic
def sub(dst: RegTensor, src0: RegTensor, src1: RegTensor, mask: MaskReg) -> None:
    """dst = src0 - src1"""


@reg_intrinsic
def mul(dst: RegTensor, src0: RegTensor, src1: RegTensor, mask: MaskReg) -> None:
    """dst = src0 * src1"""


@reg_intrinsic
def div(dst: RegTensor, src0: RegTensor, src1: RegTensor, mask: MaskReg) -> None:
    """dst = src0 / src1"""


@reg_intrinsic
def max(dst: RegTensor, src0: RegTensor, src1: RegTensor, mask: MaskReg,
        mode: MaskMergeMode = MaskMergeMode.ZEROING) -> None:
    """dst = max(src0, src1); `mode=MERGING` keeps dst's other lanes."""


@reg_intrinsic
def min(dst: RegTensor, src0: RegTensor, src1: RegTensor, mask: MaskReg,
        mode: MaskMergeMode = MaskMergeMode.ZEROING) -> None:
    """dst = min(src0, src1); `mode=MERGING` keeps dst's other lanes."""


@reg_intrinsic
def prelu(dst: RegTensor, src0: RegTensor, src1: RegTensor, mask: MaskReg) -> None:
    """dst = src0 where that is positive, else src0 * src1"""


@reg_intrinsic
def abs_sub(dst: RegTensor, src0: RegTensor, src1: RegTensor, mask: MaskReg) -> None:
    """dst = |src0 - src1|"""


@reg_intrinsic
def exp_sub(dst: RegTensor, src0: RegTensor, src1: RegTensor, mask: MaskReg) -> None:
    """dst = e ** (src0 - src1)"""


@overload
def bitwise_and(dst: RegTensor, src0: RegTensor, src1: RegTensor, mask: MaskReg) -> None: ...
@overload
def bitwise_and(dst: MaskReg, src0: MaskReg, src1: MaskReg, mask: MaskReg) -> None: ...
@reg_intrinsic
def bitwise_and(*args: Any, **keywords: Any) -> None:
    """dst = src0 & src1, of registers or of masks."""


@overload
def bitwise_or(dst: RegTensor, src0: RegTensor, src1: RegTensor, mask: MaskReg) -> None: ...
@overload
def bitwise_or(dst: MaskReg, src0: MaskReg, src1: MaskReg, mask: MaskReg) -> None: ...
@reg_intrinsic
def bitwise_or(*args: Any, **keywords: Any) -> None:
    """dst = src0 | src1, of registers or of masks."""


@overload
def bitwise_xor(dst: RegTensor, src0: RegTensor, src1: RegTensor, mask: MaskReg) -> None: ...
@overload
def bitwise_xor(dst: MaskReg, src0: MaskReg, src1: MaskReg, mask: MaskReg) -> None: ...
@reg_intrinsic
def bitwise_xor(*args: Any, **keywords: Any) -> None:
    """dst = src0 ^ src1, of registers or of masks."""


@reg_intrinsic
def shift_left(dst: RegTensor, src0: RegTensor, src1: RegTensor, mask: MaskReg) -> None:
    """dst = src0 << src1; the amounts are signed, as wide as src0, and not negative."""


@reg_intrinsic
def shift_right(dst: RegTensor, src0: RegTensor, src1: RegTensor, mask: MaskReg) -> None:
    """dst = src0 >> src1; the amounts are signed, as wide as src0, and not negative."""


@reg_intrinsic
def mul_add_dst(dst: RegTensor, src0: RegTensor, src1: RegTensor, mask: MaskReg) -> None:
    """dst = src0 * src1 + dst, rounded once."""


@reg_intrinsic
def mul_dst_add(dst: RegTensor, src0: RegTensor, src1: RegTensor, mask: MaskReg) -> None:
    """dst = dst * src0 + src1, rounded once."""


@reg_intrinsic
def abs(dst: RegTensor, src: RegTensor, mask: MaskReg) -> None:
    """dst = |src|"""


@reg_intrinsic
def neg(dst: RegTensor, src: RegTensor, mask: MaskReg) -> None:
    """dst = -src"""


@reg_intrinsic
def relu(dst: RegTensor, src: RegTensor, mask: MaskReg) -> None:
    """dst = max(src, 0)"""


@reg_intrinsic
def exp(dst: RegTensor, src: RegTensor, mask: MaskReg) -> None:
    """dst = e ** src"""


@reg_intrinsic
def ln(dst: RegTensor, src: RegTensor, mask: MaskReg) -> None:
    """dst = the natural logarithm of src"""


@reg_intrinsic
def log2(dst: RegTensor, src: RegTensor, mask: MaskReg) -> None:
    """dst = the base-2 logarithm of src"""


@reg_intrinsic
def log10(dst: RegTensor, src: RegTensor, mask: MaskReg) -> None:
    """dst = the base-10 logarithm of src"""


@reg_intrinsic
def sqrt(dst: RegTensor, src: RegTensor, mask: MaskReg) -> None:
    """dst = the square root of src"""


@overload
def bitwise_not(dst: RegTensor, src: RegTensor, mask: MaskReg) -> None: ...
@overload
def bitwise_not(dst: MaskReg, src: MaskReg, mask: MaskReg) -> None: ...
@reg_intrinsic
def bitwise_not(*args: Any, **keywords: Any) -> None:
    """dst = ~src, of a register or of a mask."""


@reg_intrinsic
def reduce_sum(dst: RegTensor, src: RegTensor, mask: MaskReg) -> None:
    """dst[0] = the sum of the mask's lanes, 32 bits wide for 16-bit integers; the rest is zero."""


@reg_intrinsic
def reduce_max(dst: RegTensor, src: RegTensor, mask: MaskReg) -> None:
    """dst[0] = the largest of the mask's lanes; dst[1] holds the bits of its index."""


@reg_intrinsic
def reduce_min(dst: RegTensor, src: RegTensor, mask: MaskReg) -> None:
    """dst[0] = the smallest of the mask's lanes; dst[1] holds the bits of its index."""


@reg_intrinsic
def reduce_block_sum(dst: RegTensor, src: RegTensor, mask: MaskReg) -> None:
    """dst[i] = the sum of the mask's lanes in the 32-byte block i of src."""


@reg_intrinsic
def reduce_block_max(dst: RegTensor, src: RegTensor, mask: MaskReg) -> None:
    """dst[i] = the largest of the mask's lanes in the 32-byte block i of src."""


@reg_intrinsic
def reduce_block_min(dst: RegTensor, src: RegTensor, mask: MaskReg) -> None:
    """dst[i] = the smallest of the mask's lanes in the 32-byte block i of src."""


@reg_intrinsic
def reduce_pair_sum(dst: RegTensor, src: RegTensor, mask: MaskReg) -> None:
    """dst[i] = src[2 * i] + src[2 * i + 1]"""


@reg_intrinsic
def adds(dst: RegTensor, src: RegTensor, scalar: Number, mask: MaskReg) -> None:
    """dst = src + scalar"""


@reg_intrinsic
def muls(dst: RegTensor, src: RegTensor, scalar: Number, mask: MaskReg) -> None:
    """dst = src * scalar"""


@reg_intrinsic
def maxs(dst: RegTensor, src: RegTensor, scalar: Number, mask: MaskReg) -> None:
    """dst = max(src, scalar)"""


@reg_intrinsic
def mins(dst: RegTensor, src: RegTensor, scalar: Number, mask: MaskReg) -> None:
    """dst = min(src, scalar)"""


@reg_intrinsic
def leaky_relu(dst: RegTensor, src: RegTensor, scalar: Number, mask: MaskReg) -> None:
    """dst = src where that is positive, else src * scalar"""


@reg_intrinsic
def axpy(dst: RegTensor, src: RegTensor, scalar: Number, mask: MaskReg) -> None:
    """dst = src * scalar + dst"""


@reg_intrinsic
def shift_lefts(dst: RegTensor, src: RegTensor, scalar: Number, mask: MaskReg) -> None:
    """dst = src << scalar"""


@reg_intrinsic
def shift_rights(dst: RegTensor, src: RegTensor, scalar: Number, mask: MaskReg) -> None:
    """dst = src >> scalar"""


@overload
def add_carry(carry: MaskReg, dst: RegTensor, src0: RegTensor, src1: RegTensor,
              mask: MaskReg) -> None: ...
@overload
def add_carry(carry: MaskReg, dst: RegTensor, src0: RegTensor, src1: RegTensor, carry_in: MaskReg,
              mask: MaskReg) -> None: ...
@reg_intrinsic
def add_carry(*args: Any, **keywords: Any) -> None:
    """dst = src0 + src1, and the carry out."""


@overload
def sub_carry(carry: MaskReg, dst: RegTensor, src0: RegTensor, src1: RegTensor,
              mask: MaskReg) -> None: ...
@overload
def sub_carry(carry: MaskReg, dst: RegTensor, src0: RegTensor, src1: RegTensor, carry_in: MaskReg,
              mask: MaskReg) -> None: ...
@reg_intrinsic
def sub_carry(*args: Any, **keywords: Any) -> None:
    """dst = src0 - src1; a borrow clears carry."""


@reg_intrinsic
def mull(low: RegTensor, high: RegTensor, src0: RegTensor, src1: RegTensor, mask: MaskReg) -> None:
    """The two halves of the 64-bit product."""
