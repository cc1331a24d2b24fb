"""Conversions that scale, offset or rectify on the way."""

from collections.abc import Sequence
from typing import Any, Protocol, overload

from ascpy.dialects.intrinsics.quantise import TABLE_ENTRIES
from ascpy.language.dtypes import DataType
from ascpy.language.intrinsic import intrinsic
from ascpy.language.location import refusal
from ascpy.language.params import Record, UnaryRepeatParams
from ascpy.language.places import named_array
from ascpy.language.scalar import Integer, Number
from ascpy.language.signatures import Binary, Local, Mask

_DTYPES = {"scale": "float32", "offset": "int16", "sign_mode": "bool"}


class VdeqInfo(Record):
    """The scale, offset and signedness for each of the 16 elements of a block, for `cast_deq`."""

    _row = "vdeq_info"

    def __init__(
        self, scale: Sequence[Number], offset: Sequence[Integer], sign_mode: Sequence[Integer]
    ) -> None:
        fields = dict(zip(_DTYPES, (scale, offset, sign_mode), strict=True))
        for name, items in fields.items():
            if not hasattr(items, "__len__") or len(items) != TABLE_ENTRIES:
                raise refusal(
                    f"{name} of asc.VdeqInfo must be a list of {TABLE_ENTRIES}",
                    "give one for each element of a block, or call "
                    "asc.set_deq_scale(scale, offset, sign_mode) with one for all",
                )
        self._make({name: tuple(items) for name, items in fields.items()})

    def _arguments(self) -> list[Any]:
        """The constructor takes pointers, so each list needs a variable."""
        return [
            named_array(f"vdeq_{name}", DataType(dtype), self._fields[name])
            for name, dtype in _DTYPES.items()
        ]


# fmt: off
class CastDeq(Protocol):
    @overload
    def __call__(self, dst: Local, src: Local, count: Integer, is_vec_deq: bool = True,
                 half_block: bool = True) -> None: ...
    @overload
    def __call__(self, dst: Local, src: Local, mask: Mask, repeat_times: Integer,
                 repeat_params: UnaryRepeatParams, is_set_mask: bool = True,
                 is_vec_deq: bool = True, half_block: bool = True) -> None: ...
# fmt: on


@intrinsic[Binary]()
def add_relu_cast() -> None:
    """dst = max(src0 + src1, 0), added in the sources' dtype, then rounded to nearest even."""


@intrinsic[Binary]()
def sub_relu_cast() -> None:
    """dst = max(src0 - src1, 0), subtracted in the sources' dtype, then rounded to nearest even."""


@intrinsic[CastDeq]()
def cast_deq() -> None:
    """dst = src * scale + offset, rounded and saturated, with the values of `set_deq_scale`.

    From int16, `is_vec_deq` picks the table of a `VdeqInfo` over a single scale and offset. Each
    block of 16 elements gives half a block of dst, bytes 16 to 31 with `half_block` and 0 to 15
    without, so dst is as many bytes as src. A mask form leaves the other half alone; the count
    form zeroes it, and the rest of its last 256 bytes.

    From int32, dst is dense float16, and the scale is that of `set_deq_scale(scale)`.
    """
