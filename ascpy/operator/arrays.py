"""NumPy arrays and torch tensors, to and from the bytes that the device holds."""

import math
import os
import sys
from collections.abc import Mapping
from itertools import combinations
from numbers import Integral
from typing import Any, NamedTuple

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

from ascpy.operator.cann_types import DTYPES, dtype_name, unsigned_like
from ascpy.operator.host_library import Spec
from ascpy.runtime.arguments import array_dtype, npu_index, tensor_buffer_of
from ascpy.runtime.strides import overlaps_itself, share_elements

Bytes = NDArray[np.uint8]

# NumPy and ml_dtypes have no name for these, so they travel as their bits.
_UNNAMED = ("hifloat8", "float4_e1m2", "uint1", "complex32")
_FROM_ML_DTYPES = ("bfloat16", "float8_e4m3fn", "float8_e5m2", "float4_e2m1fn", "int4")
# Device memory is not cleared. These bytes are a NaN of every float, so a gap shows.
_UNWRITTEN = 0xFF


class Raw(NamedTuple):
    """Unsigned integers that hold the bits of `dtype`, one element each."""

    array: Any
    dtype: Any


def array_of(value: Any) -> Any:
    return value.array if isinstance(value, Raw) else value


def is_torch(value: Any) -> bool:
    return isinstance(array_of(value), getattr(sys.modules.get("torch"), "Tensor", ()))


def spec_of(name: str, value: Any) -> Spec:
    """Its shape and the name of its dtype, which may be one that the device lacks."""
    if isinstance(value, Spec):
        dims = value.shape
        if not isinstance(dims, tuple | list) or not all(isinstance(d, Integral) for d in dims):
            raise ValueError(f"the shape of {name} must be a tuple of integers, not {dims!r}")
        return Spec(tuple(dims), dtype_name(value.dtype))
    if isinstance(value, Raw):
        dtype, (shape, held) = dtype_name(value.dtype), spec_of(name, value.array)
        if held not in (dtype, unsigned_like(dtype)):
            raise TypeError(f"{name} is {held}, and raw {dtype} travels in {unsigned_like(dtype)}")
        return Spec(shape, dtype)
    held = value.dtype.name if isinstance(value, np.generic) else array_dtype(value)
    if held is None:
        raise TypeError(
            f"{name} must be a NumPy array or a torch tensor, not {type(value).__name__}"
        )
    if is_torch(value):
        _require_plain_tensor(name, value, held)
    if npu_index(value) is None:
        # A broadcast view may be of any size, and the device needs it whole.
        _require_memory(name, math.prod(value.shape) * value.itemsize)
    return Spec(tuple(value.shape), held)


def _require_plain_tensor(name: str, tensor: Any, dtype: str) -> None:
    if tensor.device.type == "meta":
        raise ValueError(
            f"{name} must be dense and on the CPU or an NPU; torch.ops.ascpy takes meta tensors too"
        )
    is_dense = str(tensor.layout) == "torch.strided" and not tensor.is_nested
    if tensor.device.type not in ("cpu", "npu") or not is_dense:
        raise ValueError(
            f"{name} must be dense and on the CPU or an NPU; pass {name}.cpu().to_dense()"
        )
    if dtype in DTYPES and DTYPES[dtype].bits < 8:
        raise TypeError(f"torch cannot read {name}, which is {dtype}; give its bits in uint8")


def _require_memory(name: str, size: int) -> None:
    """Asks first, since a system may grant any request and kill the process that fills it."""
    if size > os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"):
        raise ValueError(f"{name} needs {size:,} bytes, which this machine lacks")


def device_bytes(name: str, value: Any, dtype: str) -> Bytes:
    """The elements in order, packed if they are smaller than a byte; read-only."""
    if isinstance(value, Spec):
        raise TypeError(f"{name} is a Spec, which has no data; give an array, or call plan()")
    array = array_of(value)
    data = _torch_bytes(array) if is_torch(array) else _numpy_bytes(array)
    if (bits := DTYPES[dtype].bits) < 8:
        if spec_of(name, array).dtype == "uint8" and data.max(initial=0) >> bits:
            raise ValueError(
                f"{name} holds {data.max()}, which is more than {bits} bits of {dtype}"
            )
        data = _packed(data, bits)
    data = data.view()
    data.flags.writeable = False
    return data


def require_updatable(given: Mapping[str, Any]) -> None:
    """Each element that changes in place needs memory of its own."""
    buffers = []
    for name, value in given.items():
        array = array_of(value)
        if not is_torch(array):
            if not (isinstance(array, np.ndarray) and array.flags.writeable):
                raise ValueError(f"{name} changes in place, but is read-only; pass {name}.copy()")
            array = np.flip(array, tuple(n for n, step in enumerate(array.strides) if step < 0))
            array = np.asarray(array).view(f"u{array.itemsize}")
        buffers.append(buffer := tensor_buffer_of(name, array))
        if overlaps_itself(buffer.layout or ()):
            raise ValueError(f"{name} changes in place, but its elements overlap; pass a copy")
    for a, b in combinations([buffer for buffer in buffers if buffer.nbytes], 2):
        if share_elements(a, b):
            raise ValueError(f"{a.name} and {b.name} both change in place, but share memory")


def assign(array: Any, elements: Any) -> None:
    if is_torch(array):
        array.detach().copy_(elements.view(array.dtype))
    else:
        array[...] = elements.view(array.dtype.newbyteorder("="))


def _numpy_bytes(array: Any) -> Bytes:
    native = array.dtype if array.dtype.isnative else array.dtype.newbyteorder()
    return np.ascontiguousarray(array, native).reshape(-1).view(np.uint8)


def _torch_bytes(tensor: Any) -> Bytes:
    torch = sys.modules["torch"]
    # A new tensor, since one element may be "contiguous" with a stride that view() refuses.
    flat = torch.empty(tensor.numel(), dtype=tensor.dtype, device="cpu")
    flat.view(tensor.shape).copy_(tensor.detach())
    data: Bytes = flat.view(torch.uint8).numpy() if tensor.numel() else np.empty(0, np.uint8)
    return data


def _packed(items: Bytes, bits: int) -> Bytes:
    """The first element goes into the lowest bits."""
    if bits == 1:
        return np.packbits(items, bitorder="little")
    packed = items[::2] & np.uint8(0xF)
    packed[: items.size // 2] |= items[1::2] << np.uint8(4)
    return packed


def _unpacked(data: Bytes, bits: int, count: int) -> Bytes:
    if bits == 1:
        return np.unpackbits(data, count=count, bitorder="little")
    return np.stack([data & np.uint8(0xF), data >> np.uint8(4)], axis=1).reshape(-1)[:count]


def allocated(name: str, size: int) -> Bytes:
    _require_memory(name, size)
    return np.full(size, _UNWRITTEN, np.uint8)


def output_bytes(name: str, shape: tuple[int, ...], dtype: str) -> Bytes:
    return allocated(name, (math.prod(shape) * DTYPES[dtype].bits + 7) // 8)


def torch_name(dtype: str) -> str:
    """Of the torch dtype that holds one element of `dtype`."""
    return unsigned_like(dtype) if DTYPES[dtype].bits < 8 or dtype == "hifloat8" else dtype


def result_of(data: Bytes, shape: tuple[int, ...], dtype: str, as_torch: bool) -> Any:
    """One element an item. A dtype that the library cannot name comes back as its bits."""
    if (bits := DTYPES[dtype].bits) < 8:
        data = _unpacked(data, bits, math.prod(shape))
    if as_torch:
        torch = sys.modules["torch"]
        kind = getattr(torch, torch_name(dtype))
        if not data.size:
            return torch.empty(shape, dtype=kind, device="cpu")
        # Autograd would not let a view that a custom op returns be changed in place.
        return torch.from_numpy(data).view(kind).reshape(shape).detach()
    if dtype in _FROM_ML_DTYPES:
        return data.view(getattr(ml_dtypes, dtype)).reshape(shape)
    return data.view(unsigned_like(dtype) if dtype in _UNNAMED else dtype).reshape(shape)
