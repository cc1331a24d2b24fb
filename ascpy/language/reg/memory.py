"""Loads and stores."""

from typing import Any, overload

from ascpy.dialects.asc import types
from ascpy.dialects.enums import (
    LoadDist,
    MaskDist,
    MemType,
    StoreDist,
)
from ascpy.language.dtypes import DataType
from ascpy.language.reg.registers import (
    Address,
    AddrReg,
    Cursor,
    MaskReg,
    RegTensor,
    UnalignRegForLoad,
    UnalignRegForStore,
    reg_intrinsic,
)
from ascpy.language.scalar import Integer
from ascpy.language.traced import call


def create_addr_reg(dtype: DataType, *indices_and_strides: Integer) -> AddrReg:
    """The sum of up to four loop counters, outermost first, each times its stride in elements."""
    kind = types.ObjectType.of("AddrReg")
    return AddrReg.of(call("reg_create_addr_reg", dtype, *indices_and_strides, result=kind))


def local_mem_bar(src: MemType = MemType.VEC_STORE, dst: MemType = MemType.VEC_LOAD) -> None:
    """Makes later accesses of kind `dst` wait for earlier ones of kind `src`."""
    call("reg_local_mem_bar", src, dst)


# fmt: off
@overload
def load_align(dst: RegTensor, src: Address, dist: LoadDist = LoadDist.DIST_NORM) -> None: ...
@overload
def load_align(dst: RegTensor, src: Address, offset: AddrReg,
               dist: LoadDist = LoadDist.DIST_NORM) -> None: ...
@overload
def load_align(dst: RegTensor, cursor: Cursor, stride: Integer,
               dist: LoadDist = LoadDist.DIST_NORM) -> None: ...
@overload
def load_align(dst0: RegTensor, dst1: RegTensor, src: Address, dist: LoadDist) -> None: ...
@overload
def load_align(dst0: RegTensor, dst1: RegTensor, src: Address, offset: AddrReg,
               dist: LoadDist) -> None: ...
@overload
def load_align(dst0: RegTensor, dst1: RegTensor, cursor: Cursor, stride: Integer,
               dist: LoadDist) -> None: ...
@overload
def load_align(dst: MaskReg, src: Address, dist: MaskDist = MaskDist.DIST_NORM) -> None: ...
@overload
def load_align(dst: MaskReg, src: Address, offset: AddrReg,
               dist: MaskDist = MaskDist.DIST_NORM) -> None: ...
@overload
def load_align(dst: MaskReg, cursor: Cursor, stride: Integer,
               dist: MaskDist = MaskDist.DIST_NORM) -> None: ...
@reg_intrinsic
def load_align(*args: Any, **keywords: Any) -> None:
    """Loads from a 32-byte aligned address, unmasked. A cursor then moves on `stride` elements.

    Two registers take a DINTLV distribution. For a MaskReg, the stride is in bytes.
    """


@overload
def store_align(dst: Address, src: RegTensor, mask: MaskReg,
                dist: StoreDist = StoreDist.DIST_NORM) -> None: ...
@overload
def store_align(dst: Address, src: RegTensor, offset: AddrReg, mask: MaskReg,
                dist: StoreDist = StoreDist.DIST_NORM) -> None: ...
@overload
def store_align(cursor: Cursor, src: RegTensor, stride: Integer, mask: MaskReg,
                dist: StoreDist = StoreDist.DIST_NORM) -> None: ...
@overload
def store_align(dst: Address, src0: RegTensor, src1: RegTensor, mask: MaskReg,
                dist: StoreDist) -> None: ...
@overload
def store_align(dst: Address, src0: RegTensor, src1: RegTensor, offset: AddrReg, mask: MaskReg,
                dist: StoreDist) -> None: ...
@overload
def store_align(dst: Address, src: MaskReg, dist: MaskDist = MaskDist.DIST_NORM) -> None: ...
@overload
def store_align(dst: Address, src: MaskReg, offset: AddrReg,
                dist: MaskDist = MaskDist.DIST_NORM) -> None: ...
@overload
def store_align(cursor: Cursor, src: MaskReg, stride: Integer,
                dist: MaskDist = MaskDist.DIST_NORM) -> None: ...
@reg_intrinsic
def store_align(*args: Any, **keywords: Any) -> None:
    """Stores the mask's lanes, 32-byte aligned. A cursor then moves on `stride` elements.

    Two registers take an INTLV distribution, and ignore the mask. For a MaskReg as src, the stride
    is in bytes.
    """


@overload
def load_blocks(dst: RegTensor, src: Address, block_stride: Integer, mask: MaskReg) -> None: ...
@overload
def load_blocks(dst: RegTensor, cursor: Cursor, block_stride: Integer, repeat_stride: Integer,
                mask: MaskReg) -> None: ...
@reg_intrinsic
def load_blocks(*args: Any, **keywords: Any) -> None:
    """Block i of dst = block `i * block_stride` of src. A cursor moves `repeat_stride` blocks."""


@overload
def store_blocks(dst: Address, src: RegTensor, block_stride: Integer, mask: MaskReg) -> None: ...
@overload
def store_blocks(cursor: Cursor, src: RegTensor, block_stride: Integer, repeat_stride: Integer,
                 mask: MaskReg) -> None: ...
@reg_intrinsic
def store_blocks(*args: Any, **keywords: Any) -> None:
    """Block `i * block_stride` of dst = block i of src. A cursor moves `repeat_stride` blocks."""


@reg_intrinsic
def load(dst: RegTensor, src: Address) -> None:
    """Loads a register from any element's address."""


@overload
def store(dst: Address, src: RegTensor) -> None: ...
@overload
def store(dst: Address, src: RegTensor, count: Integer) -> None: ...
@reg_intrinsic
def store(*args: Any, **keywords: Any) -> None:
    """Stores the first `count` lanes, or all, at any element's address."""


@reg_intrinsic
def load_unalign_pre(ureg: UnalignRegForLoad, src: Address) -> None:
    """Starts a run of `load_unalign` at any element's address."""


@overload
def load_unalign(dst: RegTensor, ureg: UnalignRegForLoad, cursor: Cursor,
                 stride: Integer) -> None: ...
@overload
def load_unalign(dst: RegTensor, ureg: UnalignRegForLoad, src: Address) -> None: ...
@reg_intrinsic
def load_unalign(*args: Any, **keywords: Any) -> None:
    """Loads a register. A cursor then moves on `stride` elements.

    The address must lie in the block where `load_unalign_pre` or the load before left `ureg`.
    """


@overload
def store_unalign(cursor: Cursor, src: RegTensor, ureg: UnalignRegForStore,
                  count: Integer) -> None: ...
@overload
def store_unalign(cursor: Cursor, src: MaskReg, ureg: UnalignRegForStore) -> None: ...
@reg_intrinsic
def store_unalign(*args: Any, **keywords: Any) -> None:
    """Appends `count` lanes, or of a mask one bit for each lane of the cursor's dtype.

    End with `store_unalign_post`.
    """


@reg_intrinsic
def store_unalign_post(cursor: Cursor, ureg: UnalignRegForStore, stride: Integer = 0) -> None:
    """Writes what `ureg` holds, then moves on `stride` elements."""


@reg_intrinsic
def gather(dst: RegTensor, src: Address, index: RegTensor, mask: MaskReg) -> None:
    """dst[i] = src[index[i]]; src is 32-byte aligned.

    Indices are uint16 up to 16-bit elements, else uint32. Bytes land in 16-bit lanes, with zeros
    above.
    """


@reg_intrinsic
def gather_blocks(dst: RegTensor, src: Address, index: RegTensor, mask: MaskReg) -> None:
    """Block i of dst = the aligned block at byte index[i] of src."""


@reg_intrinsic
def scatter(dst: Address, src: RegTensor, index: RegTensor, mask: MaskReg) -> None:
    """dst[index[i]] = src[i]; dst is 32-byte aligned.

    Indices are distinct, and as for `gather`. Of 8-bit lanes, the even ones are stored.
    """
