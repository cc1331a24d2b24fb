"""`asc.reg`: the `AscendC::Reg` API, for use inside an `@asc.vf` function.

An operation writes its first argument. Lanes that its mask leaves out become zero.
"""

from collections.abc import Callable
from typing import Any, Protocol

from ascpy.dialects.asc import types
from ascpy.dialects.asc.values import DeclareOp, VarOp
from ascpy.language.builder import block_of, current
from ascpy.language.dtypes import DataType, require_dtype
from ascpy.language.enums import RoundMode, enumeration
from ascpy.language.intrinsic import intrinsic
from ascpy.language.location import refusal
from ascpy.language.params import Record
from ascpy.language.pipes import declare
from ascpy.language.scalar import Integer, Number, Scalar, bounds_of, convert, is_number
from ascpy.language.traced import Traced, call, plain

LoadDist = enumeration("LoadDist")
MaskMergeMode = enumeration("MaskMergeMode")
MaskPattern = enumeration("MaskPattern")
MemType = enumeration("MemType")
RegLayout = enumeration("RegLayout")
SatMode = enumeration("SatMode")
StoreDist = enumeration("StoreDist")


class RegTensor(Traced):
    """A 256-byte vector register."""

    def __init__(self, dtype: DataType) -> None:
        kind = types.RegisterType.of(require_dtype(dtype).name)
        self.ssa = current().add(DeclareOp, (), kind).result

    @property
    def dtype(self) -> DataType:
        return DataType(types.dtype_of(self.ssa))


class MaskReg(Traced):
    """A mask register: one bit for each byte of a vector register."""

    def __init__(self) -> None:
        self.ssa = declare("MaskReg")


class AddrReg(Traced):
    """An offset that the hardware steps with the loop counters; see `create_addr_reg`."""


class Counter(Traced):
    """The elements still to do. Each `update_mask` takes one register's worth off it."""

    def __init__(self, count: Integer) -> None:
        count = plain(count)
        if not is_number(count) or bounds_of(count) is None:
            raise refusal(
                f"a count must be an integer, not {count!r}", "divide with // instead of /"
            )
        initial = convert(count, "uint32").ssa
        self.ssa = current().add(VarOp, [initial], types.PlaceType.of(initial.type)).result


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


def lanes(dtype: DataType) -> int:
    """The elements of `dtype` in one register."""
    return 2048 // require_dtype(dtype).bits


def create_mask(dtype: DataType, pattern: Any = MaskPattern.ALL) -> MaskReg:
    """A mask for lanes of `dtype` in a fixed pattern."""
    return MaskReg.of(
        call("reg_create_mask", dtype, pattern, result=types.ObjectType.of("MaskReg"))
    )


def update_mask(dtype: DataType, count: "Counter | Integer") -> MaskReg:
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
    return MaskReg.of(call("reg_update_mask", dtype, count, result=types.ObjectType.of("MaskReg")))


def create_addr_reg(dtype: DataType, *indices_and_strides: Integer) -> AddrReg:
    """The sum of up to four loop counters, outermost first, each times its stride in elements."""
    kind = types.ObjectType.of("AddrReg")
    return AddrReg.of(call("reg_create_addr_reg", dtype, *indices_and_strides, result=kind))


def local_mem_bar(src: Any = MemType.VEC_STORE, dst: Any = MemType.VEC_LOAD) -> None:
    """Makes later accesses of kind `dst` wait for earlier ones of kind `src`."""
    call("reg_local_mem_bar", src, dst)


def cast(dst: RegTensor, src: RegTensor, mask: MaskReg, trait: CastTrait | None = None) -> None:
    """dst = src, converted; the mask follows src. Pair it with UNPACK loads and PACK stores."""
    call("reg_cast", dst, src, mask, trait or CastTrait())


class _Binary(Protocol):
    def __call__(
        self, dst: RegTensor, src0: RegTensor, src1: RegTensor, mask: MaskReg, mode: Any = ...
    ) -> None: ...


class _Unary(Protocol):
    def __call__(self, dst: RegTensor, src: RegTensor, mask: MaskReg) -> None: ...


class _WithScalar(Protocol):
    def __call__(self, dst: RegTensor, src: RegTensor, scalar: Number, mask: MaskReg) -> None: ...


_binary = intrinsic[_Binary]("reg_")
_unary = intrinsic[_Unary]("reg_")
_with_scalar = intrinsic[_WithScalar]("reg_")
_several_forms = intrinsic[Callable[..., None]]("reg_")


@_several_forms
def load_align() -> None:
    """`(dst, src[, offset], dist=DIST_NORM)`: loads from a 32-byte aligned address, unmasked.

    `(dst0, dst1, src[, offset], dist)` takes a DINTLV distribution.
    """


@_several_forms
def store_align() -> None:
    """`(dst, src[, offset], mask, dist=DIST_NORM)`: stores the mask's lanes, 32-byte aligned.

    `(dst, src0, src1[, offset], mask, dist)` takes an INTLV distribution, and ignores the mask.
    """


@_several_forms
def duplicate() -> None:
    """`(dst, scalar[, mask, mode])`: dst = scalar"""


@_several_forms
def move() -> None:
    """`(dst, src[, mask])`: dst = src; lanes outside the mask keep their values."""


@_binary
def add() -> None:
    """dst = src0 + src1; `mode=MERGING` keeps dst's other lanes."""


@_binary
def sub() -> None:
    """dst = src0 - src1"""


@_binary
def mul() -> None:
    """dst = src0 * src1"""


@_binary
def div() -> None:
    """dst = src0 / src1"""


@_binary
def max() -> None:
    """dst = max(src0, src1); `mode=MERGING` keeps dst's other lanes."""


@_binary
def min() -> None:
    """dst = min(src0, src1); `mode=MERGING` keeps dst's other lanes."""


@_binary
def bitwise_and() -> None:
    """dst = src0 & src1"""


@_binary
def bitwise_or() -> None:
    """dst = src0 | src1"""


@_binary
def bitwise_xor() -> None:
    """dst = src0 ^ src1"""


@_binary
def mul_add_dst() -> None:
    """dst = src0 * src1 + dst, rounded once."""


@_binary
def mul_dst_add() -> None:
    """dst = dst * src0 + src1, rounded once."""


@_unary
def abs() -> None:
    """dst = |src|"""


@_unary
def neg() -> None:
    """dst = -src"""


@_unary
def relu() -> None:
    """dst = max(src, 0)"""


@_unary
def exp() -> None:
    """dst = e ** src"""


@_unary
def ln() -> None:
    """dst = the natural logarithm of src"""


@_unary
def sqrt() -> None:
    """dst = the square root of src"""


@_unary
def bitwise_not() -> None:
    """dst = ~src"""


@_with_scalar
def adds() -> None:
    """dst = src + scalar"""


@_with_scalar
def muls() -> None:
    """dst = src * scalar"""


@_with_scalar
def maxs() -> None:
    """dst = max(src, scalar)"""


@_with_scalar
def mins() -> None:
    """dst = min(src, scalar)"""


@_with_scalar
def leaky_relu() -> None:
    """dst = src where that is positive, else src * scalar"""


@_with_scalar
def axpy() -> None:
    """dst = src * scalar + dst"""


@_with_scalar
def shift_lefts() -> None:
    """dst = src << scalar"""


@_with_scalar
def shift_rights() -> None:
    """dst = src >> scalar"""
