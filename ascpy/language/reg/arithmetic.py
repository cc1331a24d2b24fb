"""Lane-by-lane arithmetic, conversions and reductions."""

from typing import Any

from ascpy.language.enums import RoundMode
from ascpy.language.params import Record
from ascpy.language.reg.registers import MaskMergeMode, MaskReg, RegLayout, RegTensor, SatMode
from ascpy.language.reg.signatures import binary, several_forms, unary, with_scalar
from ascpy.language.traced import call


class CastTrait(Record):
    """How `cast` rounds, and which slot of each wide lane the narrow element takes.

    `sat_mode` counts only after `asc.set_ctrl_spr(60, 60, 0)`.
    """

    _row = "reg_cast_trait"
    storable = False

    def __init__(
        self,
        layout: Any = RegLayout.ZERO,
        sat_mode: Any = SatMode.NO_SAT,
        merge_mode: Any = MaskMergeMode.ZEROING,
        round_mode: Any = RoundMode.CAST_RINT,
    ) -> None:
        self._make(locals())


def cast(dst: RegTensor, src: RegTensor, mask: MaskReg, trait: CastTrait | None = None) -> None:
    """dst = src, converted; the mask follows src. Pair it with UNPACK loads and PACK stores."""
    call("reg_cast", dst, src, mask, trait or CastTrait())


def truncate(
    dst: RegTensor, src: RegTensor, mask: MaskReg, round_mode: Any = RoundMode.CAST_TRUNC
) -> None:
    """dst = src, rounded to a whole number of the same float dtype."""
    call("reg_truncate", dst, src, mask, round_mode)


@binary
def add() -> None:
    """dst = src0 + src1; `mode=MERGING` keeps dst's other lanes."""


@binary
def sub() -> None:
    """dst = src0 - src1"""


@binary
def mul() -> None:
    """dst = src0 * src1"""


@binary
def div() -> None:
    """dst = src0 / src1"""


@binary
def max() -> None:
    """dst = max(src0, src1); `mode=MERGING` keeps dst's other lanes."""


@binary
def min() -> None:
    """dst = min(src0, src1); `mode=MERGING` keeps dst's other lanes."""


@binary
def prelu() -> None:
    """dst = src0 where that is positive, else src0 * src1"""


@binary
def abs_sub() -> None:
    """dst = |src0 - src1|"""


@binary
def exp_sub() -> None:
    """dst = e ** (src0 - src1)"""


@binary
def bitwise_and() -> None:
    """dst = src0 & src1, of registers or of masks."""


@binary
def bitwise_or() -> None:
    """dst = src0 | src1, of registers or of masks."""


@binary
def bitwise_xor() -> None:
    """dst = src0 ^ src1, of registers or of masks."""


@binary
def shift_left() -> None:
    """dst = src0 << src1; the amounts are signed, as wide as src0, and not negative."""


@binary
def shift_right() -> None:
    """dst = src0 >> src1; the amounts are signed, as wide as src0, and not negative."""


@binary
def mul_add_dst() -> None:
    """dst = src0 * src1 + dst, rounded once."""


@binary
def mul_dst_add() -> None:
    """dst = dst * src0 + src1, rounded once."""


@unary
def abs() -> None:
    """dst = |src|"""


@unary
def neg() -> None:
    """dst = -src"""


@unary
def relu() -> None:
    """dst = max(src, 0)"""


@unary
def exp() -> None:
    """dst = e ** src"""


@unary
def ln() -> None:
    """dst = the natural logarithm of src"""


@unary
def log2() -> None:
    """dst = the base-2 logarithm of src"""


@unary
def log10() -> None:
    """dst = the base-10 logarithm of src"""


@unary
def sqrt() -> None:
    """dst = the square root of src"""


@unary
def bitwise_not() -> None:
    """dst = ~src, of a register or of a mask."""


@unary
def reduce_sum() -> None:
    """dst[0] = the sum of the mask's lanes, 32 bits wide for 16-bit integers; the rest is zero."""


@unary
def reduce_max() -> None:
    """dst[0] = the largest of the mask's lanes; dst[1] holds the bits of its index."""


@unary
def reduce_min() -> None:
    """dst[0] = the smallest of the mask's lanes; dst[1] holds the bits of its index."""


@unary
def reduce_block_sum() -> None:
    """dst[i] = the sum of the mask's lanes in the 32-byte block i of src."""


@unary
def reduce_block_max() -> None:
    """dst[i] = the largest of the mask's lanes in the 32-byte block i of src."""


@unary
def reduce_block_min() -> None:
    """dst[i] = the smallest of the mask's lanes in the 32-byte block i of src."""


@unary
def reduce_pair_sum() -> None:
    """dst[i] = src[2 * i] + src[2 * i + 1]"""


@with_scalar
def adds() -> None:
    """dst = src + scalar"""


@with_scalar
def muls() -> None:
    """dst = src * scalar"""


@with_scalar
def maxs() -> None:
    """dst = max(src, scalar)"""


@with_scalar
def mins() -> None:
    """dst = min(src, scalar)"""


@with_scalar
def leaky_relu() -> None:
    """dst = src where that is positive, else src * scalar"""


@with_scalar
def axpy() -> None:
    """dst = src * scalar + dst"""


@with_scalar
def shift_lefts() -> None:
    """dst = src << scalar"""


@with_scalar
def shift_rights() -> None:
    """dst = src >> scalar"""


@several_forms
def add_carry() -> None:
    """`(carry, dst, src0, src1[, carry_in], mask)`: dst = src0 + src1, and the carry out."""


@several_forms
def sub_carry() -> None:
    """`(carry, dst, src0, src1[, carry_in], mask)`: dst = src0 - src1; a borrow clears carry."""


@several_forms
def mull() -> None:
    """`(low, high, src0, src1, mask)`: the two halves of the 64-bit product."""
