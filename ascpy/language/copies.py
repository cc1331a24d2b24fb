"""Copies between global memory and the Unified Buffer."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

from ascpy.language import signatures
from ascpy.language.dtypes import DataType, as_dtype, float32, int32
from ascpy.language.enums import AscEnum, TPosition
from ascpy.language.intrinsic import intrinsic
from ascpy.language.location import refusal
from ascpy.language.params import (
    DataCopyExtParams,
    DataCopyPadExtParams,
    DataCopyPadParams,
    DataCopyParams,
    NdDmaParams,
)
from ascpy.language.scalar import Number, Scalar
from ascpy.language.tensors import Memory
from ascpy.language.traced import call

Copy = TypeVar("Copy", bound=Callable[..., None])

_USUAL = (
    *(Memory, int, Scalar, AscEnum, NdDmaParams),
    *(DataCopyParams, DataCopyExtParams, DataCopyPadParams, DataCopyPadExtParams),
)


def _in_every_layout(traced: Copy) -> Copy:
    """The less used forms load their module only when they are called."""

    @wraps(traced)
    def copy(*args: Any, **keywords: Any) -> None:
        if not all(isinstance(value, _USUAL) for value in (*args, *keywords.values())):
            from ascpy.language.copy_layouts import copy_arguments

            args, keywords = copy_arguments(args, keywords)
        traced(*args, **keywords)

    return cast(Copy, copy)


@_in_every_layout
@intrinsic[signatures.DataCopy]()
def data_copy() -> None:
    """Copies whole 32-byte blocks, or with `NdDmaParams` any strided pattern of elements.

    `slice_list1` and `slice_list2` are the `SliceInfo` of `dst` and of `src`, innermost first.
    `Nd2NzParams` and `Nz2NdParamsFull` change between rows and columns of blocks.
    """


@_in_every_layout
@intrinsic[signatures.DataCopyPad]()
def data_copy_pad() -> None:
    """Copies rows of any length. In UB each starts on a 32-byte block, unless `mode` is Compact."""


def set_pad_value(
    padding_value: Number, pos: Any = TPosition.MAX, dtype: DataType | None = None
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
    """Makes later stores to GM add to what is there."""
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
