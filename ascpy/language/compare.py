"""Comparing LocalTensors, and selecting by the result.

A comparison gives one bit an element, eight to a byte and the first element lowest, as
`numpy.packbits(..., bitorder="little")` does.
"""

from typing import Any, overload

from ascpy.dialects.enums import CMPMODE, SelMode
from ascpy.language.intrinsic import Local, Mask, intrinsic
from ascpy.language.params import BinaryRepeatParams, UnaryRepeatParams
from ascpy.language.scalar import Integer, Number
from ascpy.language.traced import call


# fmt: off
@overload
def compare(dst: Local, src0: Local, src1: Local, cmp_mode: CMPMODE, count: Integer) -> None: ...
@overload
def compare(dst: Local, src0: Local, src1: Local, cmp_mode: CMPMODE, mask: Mask,
            repeat_times: Integer, repeat_params: BinaryRepeatParams,
            is_set_mask: bool = True) -> None: ...
@overload
def compare(src0: Local, src1: Local, cmp_mode: CMPMODE, mask: Mask,
            repeat_params: BinaryRepeatParams, is_set_mask: bool = True) -> None: ...
@intrinsic
def compare(*args: Any, **keywords: Any) -> None:
    """Sets bit i of dst, a tensor of uint8 or int8, where src0[i] and src1[i] meet a `CMPMODE`.

    Each repeat's bits follow the last one's, whatever dst's strides, and lanes outside the count
    or mask give 0. Without dst, one repeat is compared into the compare-mask register.

    It writes whole repeats: 16 bytes for 16-bit elements, and 8 for wider ones. The vendor
    documents only counts that fill a multiple of 256 bytes, so any other constant draws a warning,
    though the 950 handles it. The bit of a lane that held no value holds none either, and must not
    reach GM. In counter mode the 950 ignores `is_set_mask=False`, so that is refused.

    The 16-byte register is kept in software, and holds no value until it is set. A comparison into
    it stalls the scalar unit, so keep the bits in a tensor for speed.
    """


@overload
def compare_scalar(dst: Local, src0: Local, src1_scalar: Number, cmp_mode: CMPMODE,
                   count: Integer) -> None: ...
@overload
def compare_scalar(dst: Local, src0: Local, src1_scalar: Number, cmp_mode: CMPMODE, mask: Mask,
                   repeat_times: Integer, repeat_params: UnaryRepeatParams,
                   is_set_mask: bool = True) -> None: ...
@intrinsic
def compare_scalar(*args: Any, **keywords: Any) -> None:
    """As `compare`, against one number and into a tensor of uint8. float64 has only `EQ`."""


@overload
def select(dst: Local, sel_mask: Local, src0: Local, src1: Local | Number, sel_mode: SelMode,
           count: Integer) -> None: ...
@overload
def select(dst: Local, sel_mask: Local, src0: Local, src1: Local | Number, sel_mode: SelMode,
           mask: Mask, repeat_times: Integer, repeat_params: BinaryRepeatParams,
           is_set_mask: bool = True) -> None: ...
@overload
def select(dst: Local, sel_mask: Local, src0: Local, repeat_times: Integer,
           repeat_params: BinaryRepeatParams) -> None: ...
@overload
def select(dst: Local, src0: Local, src1: Local, repeat_times: Integer,
           repeat_params: BinaryRepeatParams, sel_mode: SelMode) -> None: ...
@intrinsic
def select(*args: Any, **keywords: Any) -> None:
    """dst = src0 where the bit of `sel_mask`, a tensor of unsigned integers, is set, else src1.

    `VSEL_TENSOR_TENSOR_MODE` reads a bit for each element, as does `VSEL_TENSOR_SCALAR_MODE`,
    whose src1 is a number. With `VSEL_CMPMASK_SPR` every repeat reads the first one's bits.

    The forms without a count or mask use the mask state. They take the missing operand from the
    compare-mask register: the number, the bits, or in the tensor mode the address of the bits.

    The 950 ignores `is_set_mask=False`, and `VSEL_CMPMASK_SPR` beside a number, so both are
    refused. In counter mode, a select of 32-bit elements that takes 3, 5, 7... repeats writes all
    of the last one, past the count, except with `VSEL_CMPMASK_SPR`. The count form stops at the
    count.
    """
# fmt: on


def get_cmp_mask(dst: Local) -> None:
    """Stores the 16 bytes of the compare-mask register. It waits for every pipe."""
    call("get_cmp_mask", dst)


def set_cmp_mask(src: Local) -> None:
    """Loads the compare-mask register from 16 bytes. It waits for every pipe."""
    call("set_cmp_mask", src)
