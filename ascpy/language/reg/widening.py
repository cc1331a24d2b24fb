"""Arithmetic in float32 on memory of any float dtype, 64 elements at a time."""

from typing import Any

from ascpy.dialects.enums import LoadDist, StoreDist
from ascpy.language.location import refusal
from ascpy.language.named_dtypes import bfloat16, float16, float32, uint16, uint32
from ascpy.language.reg.arithmetic import cast
from ascpy.language.reg.memory import gather, load_align, store_align
from ascpy.language.reg.registers import MaskReg, RegTensor, view
from ascpy.language.tensors import UbAddress


def load_wide(
    src: UbAddress, mask: MaskReg, index: RegTensor | None = None, broadcast: bool = False
) -> RegTensor:
    """A new float32 register, from float32, float16 or bfloat16; `mask` is one for float32.

    Lane i is src[i], or src[index[i]] with a uint32 `index`, or src[0] with `broadcast`.
    """
    is_wide = _is_wide("load_wide", src)
    loaded = RegTensor(src.dtype)
    if index is not None:
        if broadcast:
            raise refusal("load_wide cannot both gather and broadcast", "pass only one of the two")
        _require_register("the index of load_wide", index, uint32)
        # The low half of each index selects the low half of its lane, which is what cast reads.
        gather(loaded, src, index if is_wide else view(index, uint16), mask)
    elif broadcast:
        load_align(loaded, src, LoadDist.DIST_BRC_B32 if is_wide else LoadDist.DIST_BRC_B16)
    else:
        load_align(loaded, src, LoadDist.DIST_NORM if is_wide else LoadDist.DIST_UNPACK_B16)
    if is_wide:
        return loaded
    wide = RegTensor(float32)
    cast(wide, loaded, mask)
    return wide


def store_narrow(dst: UbAddress, src: RegTensor, mask: MaskReg) -> None:
    """Stores the mask's float32 lanes in dst's dtype, rounded to nearest even."""
    _require_register("the source of store_narrow", src, float32)
    if _is_wide("store_narrow", dst):
        store_align(dst, src, mask)
    else:
        narrow = RegTensor(dst.dtype)
        cast(narrow, src, mask)
        store_align(dst, narrow, mask, StoreDist.DIST_PACK_B32)


def _is_wide(call: str, address: Any) -> bool:
    if not isinstance(address, UbAddress) or address.dtype not in (float32, float16, bfloat16):
        raise refusal(
            f"{call} takes a UB address of float32, float16 or bfloat16, not {address!r}",
            "for other dtypes use load_align, cast and store_align",
        )
    return address.dtype == float32


def _require_register(what: str, value: Any, dtype: Any) -> None:
    if not isinstance(value, RegTensor) or value.dtype != dtype:
        raise refusal(
            f"{what} must be a RegTensor of {dtype}, not {value!r}", "convert it with cast or view"
        )
