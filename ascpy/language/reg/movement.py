"""Filling registers, and moving lanes within and between registers or masks."""

from typing import Any, overload

from ascpy.dialects.enums import (
    HighLowPart,
    IndexOrder,
    MaskMergeMode,
)
from ascpy.language.dtypes import DataType
from ascpy.language.reg.registers import (
    MaskReg,
    RegTensor,
    reg_intrinsic,
)
from ascpy.language.scalar import Number


# fmt: off
@overload
def duplicate(dst: RegTensor, scalar: Number) -> None: ...
@overload
def duplicate(dst: RegTensor, scalar: Number, mask: MaskReg,
              mode: MaskMergeMode = MaskMergeMode.ZEROING) -> None: ...
@overload
def duplicate(dst: RegTensor, src: RegTensor, mask: MaskReg, part: HighLowPart = HighLowPart.LOWEST,
              mode: MaskMergeMode = MaskMergeMode.ZEROING) -> None: ...
@reg_intrinsic
def duplicate(*args: Any, **keywords: Any) -> None:
    """dst = scalar, or the first or the last lane of src."""


@reg_intrinsic
def arange(dst: RegTensor, start: Number = 0,
           order: IndexOrder = IndexOrder.INCREASE_ORDER) -> None:
    """dst[i] = start + i, or that in reverse.

    The dtype is signed; for indices, fill `view(index, asc.int32)`.
    """


@overload
def move(dst: RegTensor, src: RegTensor) -> None: ...
@overload
def move(dst: RegTensor, src: RegTensor, mask: MaskReg) -> None: ...
@overload
def move(dst: MaskReg, src: MaskReg) -> None: ...
@reg_intrinsic
def move(*args: Any, **keywords: Any) -> None:
    """dst = src; lanes outside the mask keep their values."""


@overload
def pack(dst: RegTensor, src: RegTensor, part: HighLowPart = HighLowPart.LOWEST) -> None: ...
@overload
def pack(dst: MaskReg, src: MaskReg, part: HighLowPart = HighLowPart.LOWEST) -> None: ...
@reg_intrinsic
def pack(*args: Any, **keywords: Any) -> None:
    """The low half of each lane of src, in that half of dst.

    The other half becomes zero. Of a mask it keeps every second bit.
    """


@overload
def unpack(dst: RegTensor, src: RegTensor, part: HighLowPart = HighLowPart.LOWEST) -> None: ...
@overload
def unpack(dst: MaskReg, src: MaskReg, part: HighLowPart = HighLowPart.LOWEST) -> None: ...
@reg_intrinsic
def unpack(*args: Any, **keywords: Any) -> None:
    """That half of src, each lane extended to twice its width.

    Of a mask it spreads the bits out.
    """


@overload
def interleave(dst0: RegTensor, dst1: RegTensor, src0: RegTensor, src1: RegTensor) -> None: ...
@overload
def interleave(dst0: MaskReg, dst1: MaskReg, src0: MaskReg, src1: MaskReg,
               dtype: DataType) -> None: ...
@reg_intrinsic
def interleave(*args: Any, **keywords: Any) -> None:
    """dst0 and dst1 = src0[0], src1[0], src0[1], src1[1]...; masks need their lanes' dtype."""


@overload
def deinterleave(dst0: RegTensor, dst1: RegTensor, src0: RegTensor, src1: RegTensor) -> None: ...
@overload
def deinterleave(dst0: MaskReg, dst1: MaskReg, src0: MaskReg, src1: MaskReg,
                 dtype: DataType) -> None: ...
@reg_intrinsic
def deinterleave(*args: Any, **keywords: Any) -> None:
    """dst0 = the even lanes of src0 then src1, dst1 = the odd; masks need their lanes' dtype."""


@reg_intrinsic
def permute(dst: RegTensor, src: RegTensor, index: RegTensor) -> None:
    """dst[i] = src[index[i] % lanes]; `Reg::Gather` from a register."""


@reg_intrinsic
def unsqueeze(dst: RegTensor, mask: MaskReg) -> None:
    """dst[i] = the number of the mask's lanes before lane i."""


@overload
def select(dst: RegTensor, src0: RegTensor, src1: RegTensor, mask: MaskReg) -> None: ...
@overload
def select(dst: MaskReg, src0: MaskReg, src1: MaskReg, mask: MaskReg) -> None: ...
@reg_intrinsic
def select(*args: Any, **keywords: Any) -> None:
    """dst = src0 in the mask's lanes, else src1; of registers or of masks."""


@reg_intrinsic
def squeeze(dst: RegTensor, src: RegTensor, mask: MaskReg) -> None:
    """dst = the mask's lanes of src, moved together at the start; the rest is zero."""
