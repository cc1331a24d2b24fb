"""Comparing LocalTensors, and selecting by the result.

A comparison gives one bit an element, eight to a byte and the first element lowest, as
`numpy.packbits(..., bitorder="little")` does.
"""

from typing import Any, Protocol, overload

from ascpy.language.enums import enumeration
from ascpy.language.intrinsic import intrinsic
from ascpy.language.params import BinaryRepeatParams, UnaryRepeatParams
from ascpy.language.scalar import Integer, Number
from ascpy.language.signatures import Local, Mask
from ascpy.language.traced import call

SelMode = enumeration("SelMode")


# fmt: off
class Compare(Protocol):
    @overload
    def __call__(self, dst: Local, src0: Local, src1: Local, cmp_mode: Any,
                 count: Integer) -> None: ...
    @overload
    def __call__(self, dst: Local, src0: Local, src1: Local, cmp_mode: Any, mask: Mask,
                 repeat_times: Integer, repeat_params: BinaryRepeatParams,
                 is_set_mask: bool = True) -> None: ...
    @overload
    def __call__(self, src0: Local, src1: Local, cmp_mode: Any, mask: Mask,
                 repeat_params: BinaryRepeatParams, is_set_mask: bool = True) -> None: ...


class CompareScalar(Protocol):
    @overload
    def __call__(self, dst: Local, src0: Local, src1_scalar: Number, cmp_mode: Any,
                 count: Integer) -> None: ...
    @overload
    def __call__(self, dst: Local, src0: Local, src1_scalar: Number, cmp_mode: Any, mask: Mask,
                 repeat_times: Integer, repeat_params: UnaryRepeatParams,
                 is_set_mask: bool = True) -> None: ...


class Select(Protocol):
    @overload
    def __call__(self, dst: Local, sel_mask: Local, src0: Local, src1: "Local | Number",
                 sel_mode: Any, count: Integer) -> None: ...
    @overload
    def __call__(self, dst: Local, sel_mask: Local, src0: Local, src1: "Local | Number",
                 sel_mode: Any, mask: Mask, repeat_times: Integer,
                 repeat_params: BinaryRepeatParams, is_set_mask: bool = True) -> None: ...
    @overload
    def __call__(self, dst: Local, sel_mask: Local, src0: Local, repeat_times: Integer,
                 repeat_params: BinaryRepeatParams) -> None: ...
    @overload
    def __call__(self, dst: Local, src0: Local, src1: Local, repeat_times: Integer,
                 repeat_params: BinaryRepeatParams, sel_mode: Any) -> None: ...
# fmt: on


@intrinsic[Compare]()
def compare() -> None:
    """Sets bit i of dst, a tensor of uint8 or int8, where src0[i] and src1[i] meet a `CMPMODE`.

    Each repeat's bits follow the last one's, whatever dst's strides, and lanes outside the count
    or mask give 0. Without dst, one repeat is compared into the compare-mask register.
    """


@intrinsic[CompareScalar]()
def compare_scalar() -> None:
    """As `compare`, against one number and into a tensor of uint8. float64 has only `EQ`."""


@intrinsic[Select]()
def select() -> None:
    """dst = src0 where the bit of `sel_mask`, a tensor of unsigned integers, is set, else src1.

    `VSEL_TENSOR_TENSOR_MODE` reads a bit for each element, as does `VSEL_TENSOR_SCALAR_MODE`,
    whose src1 is a number. With `VSEL_CMPMASK_SPR` every repeat reads the first one's bits.

    The forms without a count or mask use the mask state. They take the missing operand from the
    compare-mask register: the number, the bits, or in the tensor mode the address of the bits.
    """


def get_cmp_mask(dst: Local) -> None:
    """Stores the 16 bytes of the compare-mask register. It waits for every pipe."""
    call("get_cmp_mask", dst)


def set_cmp_mask(src: Local) -> None:
    """Loads the compare-mask register from 16 bytes. It waits for every pipe."""
    call("set_cmp_mask", src)
