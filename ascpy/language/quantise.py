"""Conversions that scale, offset or rectify on the way."""

from collections.abc import Sequence
from typing import Any, overload

from ascpy.dialects.intrinsics import TABLE_ENTRIES
from ascpy.language.dtypes import DataType
from ascpy.language.intrinsic import Local, Mask, intrinsic
from ascpy.language.location import refusal
from ascpy.language.params import BinaryRepeatParams, Record, UnaryRepeatParams
from ascpy.language.places import named_array
from ascpy.language.scalar import Integer, Number

_DTYPES = {"scale": "float32", "offset": "int16", "sign_mode": "bool"}


class VdeqInfo(Record, row="vdeq_info"):
    """The scale, offset and signedness for each of the 16 elements of a block, for `cast_deq`."""

    scale: Sequence[Number]
    offset: Sequence[Integer]
    sign_mode: Sequence[Integer]

    def _checked(self, fields: dict[str, Any]) -> dict[str, Any]:
        for name, items in fields.items():
            if not hasattr(items, "__len__") or len(items) != TABLE_ENTRIES:
                raise refusal(
                    f"{name} of asc.VdeqInfo must be a list of {TABLE_ENTRIES}",
                    "give one for each element of a block, or call "
                    "asc.set_deq_scale(scale, offset, sign_mode) with one for all",
                )
        return {name: tuple(items) for name, items in fields.items()}

    def _arguments(self) -> list[Any]:
        """The constructor takes pointers, so each list needs a variable."""
        return [
            named_array(f"vdeq_{name}", DataType(dtype), self._fields[name])
            for name, dtype in _DTYPES.items()
        ]


# fmt: off
@overload
def add_relu_cast(dst: Local, src0: Local, src1: Local, count: Integer,
                  is_set_mask: bool = True) -> None: ...
@overload
def add_relu_cast(dst: Local, src0: Local, src1: Local, mask: Mask, repeat_times: Integer,
                  repeat_params: BinaryRepeatParams, is_set_mask: bool = True) -> None: ...
@intrinsic
def add_relu_cast(*args: Any, **keywords: Any) -> None:
    """dst = max(src0 + src1, 0), added in the sources' dtype, then rounded to nearest even."""


@overload
def sub_relu_cast(dst: Local, src0: Local, src1: Local, count: Integer,
                  is_set_mask: bool = True) -> None: ...
@overload
def sub_relu_cast(dst: Local, src0: Local, src1: Local, mask: Mask, repeat_times: Integer,
                  repeat_params: BinaryRepeatParams, is_set_mask: bool = True) -> None: ...
@intrinsic
def sub_relu_cast(*args: Any, **keywords: Any) -> None:
    """dst = max(src0 - src1, 0), subtracted in the sources' dtype, then rounded to nearest even."""


@overload
def cast_deq(dst: Local, src: Local, count: Integer, is_vec_deq: bool = True,
             half_block: bool = True) -> None: ...
@overload
def cast_deq(dst: Local, src: Local, mask: Mask, repeat_times: Integer,
             repeat_params: UnaryRepeatParams, is_set_mask: bool = True, is_vec_deq: bool = True,
             half_block: bool = True) -> None: ...
@intrinsic
def cast_deq(*args: Any, **keywords: Any) -> None:
    """dst = src * scale + offset, rounded and saturated, with the values of `set_deq_scale`.

    From int16, `is_vec_deq` picks the table of a `VdeqInfo` over a single scale and offset. Each
    block of 16 elements gives half a block of dst, bytes 16 to 31 with `half_block` and 0 to 15
    without, so dst is as many bytes as src. A mask form leaves the other half alone; the count
    form zeroes it, and the rest of its last 256 bytes.

    From int32, dst is dense float16, and the scale is that of `set_deq_scale(scale)`.

    Without the matching form of `set_deq_scale` before it, it is refused or faults. From int16 it
    gives `clip(rint(src * scale), -256, 255) + offset`, saturated, and element `i` takes entry `i %
    16` of a table. To pack the bytes densely, make two masked calls with a `src_blk_stride` of 2:
    one from `src`, and one from `src[16:]` with `half_block`.
    """


@overload
def set_deq_scale(scale: Number) -> None: ...
@overload
def set_deq_scale(scale: Number, offset: Integer, sign_mode: Integer) -> None: ...
@overload
def set_deq_scale(vdeq: Local, vdeq_info: VdeqInfo) -> None: ...
@intrinsic
def set_deq_scale(*args: Any, **keywords: Any) -> None:
    """A scale alone is the float16 of `add_deq_relu`, and of any cast from int32 to float16.

    The other forms are for `cast_deq` from int16. Their scales keep 10 fraction bits, offsets are
    0 to 255, and `sign_mode` picks int8 over uint8. The 16 of a `VdeqInfo` are written to `vdeq`,
    128 bytes that must stay untouched until the last `cast_deq`.

    `sign_mode` must suit the dtype of dst, unless a table mixes both signs. The vendor documents a
    signed offset, but the 950's library drops the sign, so a negative one is refused. Making or
    resetting a TPipe forgets the scale for int32. A plain `cast` takes that scale as 1 until it is
    set, whereas `cast_deq` and `add_deq_relu` need it set.
    """
