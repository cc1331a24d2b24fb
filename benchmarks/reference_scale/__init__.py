"""The vendor's hand-written Scale kernel on the CPU model, tiled as its operator tiles it.

The kernel is not part of the project: it is read, unchanged, from `KERNEL`.
"""

import functools
import math
from pathlib import Path

import numpy as np

from ascpy import load_cpp
from ascpy.dialects.target import UB_BYTES
from ascpy.runtime.cpp_kernel import CppKernel

_FOLDER = Path(__file__).resolve().parent
KERNEL = _FOLDER.parents[2] / "shared" / "reference" / "scale_kernel.h"

CORES = 64
BUFFER_BYTES = UB_BYTES // 4 // 32 * 32
# Every dtype is computed in float32.
TILE_ELEMENTS = BUFFER_BYTES // 4

_CPP_TYPES = {"float32": "float", "float16": "half", "bfloat16": "bfloat16_t"}


def reference_scale(
    x: np.ndarray, scale: np.ndarray, bias: np.ndarray | None = None, axis: int = 1
) -> np.ndarray:
    """`x * scale + bias` in one launch. `scale` is one element, or has x's shape from `axis` on."""
    y = np.empty_like(x, order="C")
    if x.size == 0:
        return y
    aligned = _aligned_shape(x.shape, scale.shape, axis)
    kept = [index for index, size in enumerate(x.shape) if size != 1] or [0]
    rank = 4 if len(kept) <= 4 else 8
    shape, scale_shape = (
        [1] * (rank - len(kept)) + [sizes[index] for index in kept] for sizes in (x.shape, aligned)
    )
    cores, tiling = _tiling(shape, scale_shape, rank - len(kept), bias is not None)
    _kernel(x.dtype.name, rank)[cores](x, scale, bias, y, None, tiling)
    return y


def _aligned_shape(shape: tuple[int, ...], scale: tuple[int, ...], axis: int) -> tuple[int, ...]:
    """The shape in which `scale` broadcasts against `shape`."""
    if math.prod(scale) == 1:
        return (1,) * len(shape)
    first = axis % len(shape)
    if shape[first : first + len(scale)] != scale:
        raise ValueError(f"a scale of shape {scale} does not fit {shape} at axis {axis}")
    return (1,) * first + scale + (1,) * (len(shape) - first - len(scale))


def _strides(shape: list[int]) -> list[int]:
    return [0 if size == 1 else math.prod(shape[at + 1 :]) for at, size in enumerate(shape)]


def _tiling(
    shape: list[int], scale_shape: list[int], outermost: int, has_bias: bool
) -> tuple[int, bytes]:
    """The cores to launch, and the fields of scale_tiling_struct.h."""
    overflowing = (at for at in range(len(shape)) if math.prod(shape[at:]) > TILE_ELEMENTS)
    axis = max(overflowing, default=outermost)
    chunk = min(shape[axis], TILE_ELEMENTS // math.prod(shape[axis + 1 :]))
    chunks = -(-shape[axis] // chunk)
    tiles = math.prod(shape[:axis]) * chunks
    cores = min(tiles, CORES)
    fields = [
        *(axis, chunk, chunks, shape[axis] - (chunks - 1) * chunk),
        *divmod(tiles, cores),
        BUFFER_BYTES,
        has_bias,
        *shape,
        *_strides(shape),
        *_strides(scale_shape) * 2,
        *shape,
        *_strides(shape),
    ]
    return cores, np.array(fields, np.int64).tobytes()


@functools.cache
def _kernel(dtype: str, rank: int) -> CppKernel:
    defines = {"DTYPE_X": _CPP_TYPES[dtype], "TILING_KEY_VAR": rank}
    return load_cpp(_FOLDER / "entry.cpp", "scale", [KERNEL.parent], defines)
