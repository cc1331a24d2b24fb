"""Copies between global memory and the memories of a core."""

from collections.abc import Sequence
from typing import Any, overload

from ascpy.dialects.enums import PaddingMode, TPosition
from ascpy.language.copy_layouts import (
    DataCopyEnhancedParams,
    Nd2NzParams,
    Nz2NdParamsFull,
    SliceInfo,
    copy_arguments,
)
from ascpy.language.cube import Dn2NzParams
from ascpy.language.dtypes import DataType, as_dtype
from ascpy.language.intrinsic import Local, record_on_tensors, shows_forms
from ascpy.language.location import refusal
from ascpy.language.named_dtypes import float32, int32
from ascpy.language.params import (
    DataCopyExtParams,
    DataCopyPadExtParams,
    DataCopyPadParams,
    DataCopyParams,
    NdDmaParams,
)
from ascpy.language.scalar import Integer, Number
from ascpy.language.tensors import GlobalTensor
from ascpy.language.traced import call


# fmt: off
@overload
def data_copy(dst: Local, src: Local | GlobalTensor, count: Integer) -> None: ...
@overload
def data_copy(dst: GlobalTensor, src: Local, count: Integer) -> None: ...
@overload
def data_copy(dst: Local, src: Local | GlobalTensor, repeat_params: DataCopyParams) -> None: ...
@overload
def data_copy(dst: GlobalTensor, src: Local, repeat_params: DataCopyParams) -> None: ...
@overload
def data_copy(dst: Local, src: GlobalTensor, params: NdDmaParams) -> None: ...
@overload
def data_copy(dst: Local, src: Local | GlobalTensor, intri_params: DataCopyParams,
              enhanced_params: DataCopyEnhancedParams) -> None: ...
@overload
def data_copy(dst: GlobalTensor, src: Local, intri_params: DataCopyParams,
              enhanced_params: DataCopyEnhancedParams) -> None: ...
@overload
def data_copy(dst: Local, src: GlobalTensor, slice_list1: Sequence[SliceInfo],
              slice_list2: Sequence[SliceInfo], dim_value: Integer) -> None: ...
@overload
def data_copy(dst: GlobalTensor, src: Local, slice_list1: Sequence[SliceInfo],
              slice_list2: Sequence[SliceInfo], dim_value: Integer) -> None: ...
@overload
def data_copy(dst: Local, src: GlobalTensor,
              intri_params: Nd2NzParams | Dn2NzParams) -> None: ...
@overload
def data_copy(dst: GlobalTensor, src: Local, intri_params: Nz2NdParamsFull) -> None: ...
@shows_forms
def data_copy(*args: Any, **keywords: Any) -> None:
    """Copies whole 32-byte blocks, or with `NdDmaParams` any strided pattern of elements.

    `slice_list1` and `slice_list2` are the `SliceInfo` of `dst` and of `src`, innermost first.
    `Nd2NzParams` and `Nz2NdParamsFull` change between rows and columns of blocks. L1 is filled
    from GM or UB, and is copied to UB or to the bias table, which widens it to float32.
    """
    record_on_tensors("data_copy", *copy_arguments(args, keywords))


@overload
def data_copy_pad(dst: Local, src: GlobalTensor, data_copy_params: DataCopyExtParams,
                  pad_params: DataCopyPadExtParams,
                  mode: PaddingMode = PaddingMode.Normal) -> None: ...
@overload
def data_copy_pad(dst: GlobalTensor, src: Local, data_copy_params: DataCopyExtParams,
                  mode: PaddingMode = PaddingMode.Normal) -> None: ...
@overload
def data_copy_pad(dst: Local, src: GlobalTensor, data_copy_params: DataCopyParams,
                  pad_params: DataCopyPadParams) -> None: ...
@overload
def data_copy_pad(dst: GlobalTensor, src: Local, data_copy_params: DataCopyParams) -> None: ...
@shows_forms
def data_copy_pad(*args: Any, **keywords: Any) -> None:
    """Copies rows of any length. In UB each starts on a 32-byte block, unless `mode` is Compact."""
    record_on_tensors("data_copy_pad", *copy_arguments(args, keywords))
# fmt: on


def set_pad_value(
    padding_value: Number, pos: TPosition = TPosition.MAX, dtype: DataType | None = None
) -> None:
    """What `data_copy_pad` pads with when `is_pad` is false.

    `dtype` is that of the tensors to pad; by default the value's own, or int32 or float32.
    """
    if pos not in (None, TPosition.MAX, TPosition.VECIN, TPosition.VECOUT):
        raise refusal(f"a vector core cannot pad at {pos!r}", "leave pos out")
    own = as_dtype(getattr(padding_value, "dtype", None))
    if own is None or own.bits > 32:
        is_float = own.is_float() if own else isinstance(padding_value, float)
        own = float32 if is_float else int32
    call("set_pad_value", dtype or own, padding_value)


def nd_dma_dci() -> None:
    """Drops NDDMA's read cache; call it before loading GM that was written during the launch."""
    call("nd_dma_dci")


def set_atomic_add(dtype: DataType = float32) -> None:
    """Makes later stores to GM add to what is there.

    It lasts until `set_atomic_none`. `dtype` is int8, int16, int32, float16, bfloat16 or float32,
    and every store must be of that dtype.
    """
    call("set_atomic_add", dtype)


def set_atomic_max(dtype: DataType = float32) -> None:
    """Makes later stores to GM keep the greater value."""
    call("set_atomic_max", dtype)


def set_atomic_min(dtype: DataType = float32) -> None:
    """Makes later stores to GM keep the lesser value."""
    call("set_atomic_min", dtype)


def set_atomic_none() -> None:
    """Makes later stores to GM overwrite again."""
    call("set_atomic_none")
