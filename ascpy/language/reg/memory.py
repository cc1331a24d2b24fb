"""Loads and stores."""

from typing import Any

from ascpy.dialects.asc import types
from ascpy.language.dtypes import DataType
from ascpy.language.reg.registers import AddrReg, MemType
from ascpy.language.reg.signatures import several_forms
from ascpy.language.scalar import Integer
from ascpy.language.traced import call


def create_addr_reg(dtype: DataType, *indices_and_strides: Integer) -> AddrReg:
    """The sum of up to four loop counters, outermost first, each times its stride in elements."""
    kind = types.ObjectType.of("AddrReg")
    return AddrReg.of(call("reg_create_addr_reg", dtype, *indices_and_strides, result=kind))


def local_mem_bar(src: Any = MemType.VEC_STORE, dst: Any = MemType.VEC_LOAD) -> None:
    """Makes later accesses of kind `dst` wait for earlier ones of kind `src`."""
    call("reg_local_mem_bar", src, dst)


@several_forms
def load_align() -> None:
    """`(dst, src[, offset], dist=DIST_NORM)`: loads from a 32-byte aligned address, unmasked.

    `(dst, cursor, stride, dist)` then moves the cursor on by `stride` elements.
    `(dst0, dst1, ...)` takes a DINTLV distribution. A MaskReg as dst takes a `MaskDist`, and
    its stride is in bytes.
    """


@several_forms
def store_align() -> None:
    """`(dst, src[, offset], mask, dist=DIST_NORM)`: stores the mask's lanes, 32-byte aligned.

    `(cursor, src, stride, mask, dist)` then moves the cursor on by `stride` elements.
    `(dst, src0, src1[, offset], mask, dist)` takes an INTLV distribution, and ignores the mask.
    A MaskReg as src takes no mask but a `MaskDist`, and its stride is in bytes.
    """


@several_forms
def load_blocks() -> None:
    """`(dst, src, block_stride, mask)`: block i of dst = block `i * block_stride` of src.

    `(dst, cursor, block_stride, repeat_stride, mask)` then moves on `repeat_stride` blocks.
    """


@several_forms
def store_blocks() -> None:
    """`(dst, src, block_stride, mask)`: block `i * block_stride` of dst = block i of src.

    `(cursor, src, block_stride, repeat_stride, mask)` then moves on `repeat_stride` blocks.
    """


@several_forms
def load() -> None:
    """`(dst, src)`: loads a register from any element's address."""


@several_forms
def store() -> None:
    """`(dst, src[, count])`: stores the first `count` lanes, or all, at any element's address."""


@several_forms
def load_unalign_pre() -> None:
    """`(ureg, src)`: starts a run of `load_unalign` at any element's address."""


@several_forms
def load_unalign() -> None:
    """`(dst, ureg, cursor, stride)`: loads a register, then moves on `stride` elements.

    `(dst, ureg, src)` takes a plain address. Either must start in the block where
    `load_unalign_pre` or the load before left `ureg`.
    """


@several_forms
def store_unalign() -> None:
    """`(cursor, src, ureg, count)`: appends `count` lanes. End with `store_unalign_post`.

    `(cursor, mask, ureg)` appends one bit for each lane of the cursor's dtype.
    """


@several_forms
def store_unalign_post() -> None:
    """`(cursor, ureg, stride=0)`: writes what `ureg` holds, then moves on `stride` elements."""


@several_forms
def gather() -> None:
    """`(dst, src, index, mask)`: dst[i] = src[index[i]]; src is 32-byte aligned.

    Indices are uint16 up to 16-bit elements, else uint32. Bytes land in 16-bit lanes, with zeros
    above.
    """


@several_forms
def gather_blocks() -> None:
    """`(dst, src, index, mask)`: block i of dst = the aligned block at byte index[i] of src."""


@several_forms
def scatter() -> None:
    """`(dst, src, index, mask)`: dst[index[i]] = src[i]; dst is 32-byte aligned.

    Indices are distinct, and as for `gather`. Of 8-bit lanes, the even ones are stored.
    """
