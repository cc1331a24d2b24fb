"""NumPy arrays and torch tensors, as the memory that a launch works on."""

import sys
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Buffer:
    """The bytes of an array. `owner` keeps them alive."""

    name: str
    address: int
    nbytes: int
    dtype: str
    writable: bool
    owner: object = field(default=None, repr=False, compare=False)
    # For the table of a list of tensors, the arrays that it lists.
    members: "tuple[Buffer, ...]" = field(default=(), repr=False, compare=False)


class HostBuffer(Buffer):
    """In the host's memory."""


class DeviceBuffer(Buffer):
    """In an NPU's memory. `owner` is the tensor."""


def spread(values: Iterable[Any]) -> list[Any]:
    """A launch's values, with the members of each list in place of its table."""
    return [each for value in values for each in getattr(value, "members", ()) or (value,)]


def npu_index(value: object) -> int | None:
    """The NPU of a torch_npu tensor or stream, or None for anything else."""
    device: Any = getattr(value, "device", None)
    return int(getattr(device, "index", 0) or 0) if getattr(device, "type", None) == "npu" else None


def buffer_of(name: str, value: object) -> Buffer:
    """The memory of the array passed as argument `name`, wherever it is."""
    # A list of numbers is a mistake for an array, not a list of tensors.
    if isinstance(value, list | tuple) and not (value and isinstance(value[0], int | float)):
        from ascpy.runtime.tensor_lists import list_buffer

        return list_buffer(name, value)
    dtype = array_dtype(value)
    if dtype is None or npu_index(value) is None:
        return host_buffer(name, value)
    address, size = _torch_memory(name, value)
    return DeviceBuffer(name, address, size, dtype, True, value)


def array_dtype(value: object) -> str | None:
    """The dtype of an array as NumPy or ml_dtypes spells it, or None if `value` is no array."""
    array: Any = value
    if _is_instance(value, "numpy", "ndarray"):
        return str(array.dtype.name)
    if _is_instance(value, "torch", "Tensor"):
        return str(array.dtype).removeprefix("torch.")
    return None


def host_buffer(name: str, value: object) -> HostBuffer:
    """The memory of the array passed as argument `name`, which a kernel uses in place."""
    dtype = array_dtype(value)
    if dtype is None:
        raise TypeError(
            f"argument '{name}' must be a NumPy array or a torch tensor, not {type(value).__name__}"
        )
    if _is_instance(value, "numpy", "ndarray"):
        return _numpy_buffer(name, value, dtype)
    return _torch_buffer(name, value, dtype)


def _is_instance(value: object, module: str, class_name: str) -> bool:
    # A library that was never imported has made no arrays.
    return isinstance(value, getattr(sys.modules.get(module), class_name, ()))


def _numpy_buffer(name: str, array: Any, dtype: str) -> HostBuffer:
    if array.dtype.hasobject:
        raise TypeError(f"argument '{name}' holds Python objects; pass an array of numbers")
    if not array.dtype.isnative:
        raise ValueError(
            f"argument '{name}' is byte-swapped; pass {name}.astype({name}.dtype.newbyteorder())"
        )
    if not array.flags.c_contiguous:
        raise ValueError(
            f"argument '{name}' is strided, and a kernel needs C-contiguous memory; "
            f"pass np.ascontiguousarray({name})"
        )
    return HostBuffer(name, array.ctypes.data, array.nbytes, dtype, array.flags.writeable, array)


def _torch_buffer(name: str, tensor: Any, dtype: str) -> HostBuffer:
    if tensor.device.type != "cpu":
        raise ValueError(
            f"argument '{name}' is on {tensor.device}, which is neither the CPU nor an NPU; "
            f"pass {name}.cpu()"
        )
    address, size = _torch_memory(name, tensor)
    return HostBuffer(name, address, size, dtype, True, tensor)


def _torch_memory(name: str, tensor: Any) -> tuple[int, int]:
    if str(tensor.layout) != "torch.strided":
        raise ValueError(f"argument '{name}' is sparse; pass {name}.to_dense()")
    if not tensor.is_contiguous():
        raise ValueError(
            f"argument '{name}' is strided, and a kernel needs contiguous memory; "
            f"pass {name}.contiguous()"
        )
    if tensor.is_conj() or tensor.is_neg():
        raise ValueError(
            f"argument '{name}' is a lazy view whose memory holds other values; "
            f"pass {name}.resolve_conj().resolve_neg()"
        )
    require_data(f"argument '{name}'", tensor)
    if tensor._is_zerotensor():
        raise ValueError(f"argument '{name}' stands for zeros, with no memory; pass {name}.clone()")
    return tensor.data_ptr(), tensor.numel() * tensor.element_size()


def require_data(title: str, tensor: Any) -> None:
    """A null pointer would fault the device, and that takes the whole process with it."""
    try:
        storage = tensor.untyped_storage()
        last = sum((n - 1) * step for n, step in zip(tensor.shape, tensor.stride(), strict=True))
        end = (tensor.storage_offset() + last + 1) * tensor.element_size()
        has_data = storage.device.type != "meta" and (not tensor.numel() or end <= storage.nbytes())
        # A subclass that wraps other tensors has a storage, but no address.
        has_data = has_data and (tensor._is_zerotensor() or not tensor.numel() or tensor.data_ptr())
    except RuntimeError:
        has_data = False
    if not has_data:
        raise ValueError(
            f"{title} has no memory of its own: it is traced, as in torch.export or vmap, or is a "
            "wrapper, or its storage was freed; pass a plain tensor. To be traced, a call must be "
            "a torch.library operator, as those of torch.ops.ascpy are"
        )
