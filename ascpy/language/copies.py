"""Copies between global memory and the Unified Buffer."""

from ascpy.language import signatures
from ascpy.language.dtypes import DataType, float32
from ascpy.language.intrinsic import intrinsic
from ascpy.language.traced import call


@intrinsic[signatures.DataCopy]()
def data_copy() -> None:
    """Copies whole 32-byte blocks, or with `NdDmaParams` any strided pattern of elements."""


@intrinsic[signatures.DataCopyPad]()
def data_copy_pad() -> None:
    """Copies rows of any length. In UB each starts on a 32-byte block, unless `mode` is Compact."""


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
