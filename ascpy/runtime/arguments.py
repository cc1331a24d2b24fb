"""NumPy arrays, torch tensors and lists of them, as the memory that a launch works on."""

import ctypes
import struct
import sys
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import Any

from ascpy.runtime.strides import layout_of, span_of

MAX_TENSORS = 4096


class Buffer:
    """The bytes of an array. `owner` keeps them alive.

    For the table of a list of tensors, `members` are the arrays that it lists. A Tensor has a
    `layout`, and its bytes go from its first element to its last.
    """

    __slots__ = (
        "address",
        "device",
        "dtype",
        "layout",
        "members",
        "name",
        "nbytes",
        "owner",
        "writable",
    )

    def __init__(
        self,
        name: str,
        address: int,
        nbytes: int,
        dtype: str,
        writable: bool,
        owner: Any = None,
        members: "tuple[Buffer, ...]" = (),
        device: int | None = None,
    ) -> None:
        self.name, self.address, self.nbytes = name, address, nbytes
        self.dtype, self.writable, self.owner = dtype, writable, owner
        self.members, self.device = members, device
        self.layout: tuple[int, ...] | None = None


class HostBuffer(Buffer):
    """In the host's memory."""

    __slots__ = ()


class DeviceBuffer(Buffer):
    """In the memory of the NPU whose index is `device`. `owner` is the tensor."""

    __slots__ = ()


def address_of(data: bytes) -> int:
    """Where the contents of `data` are, for as long as it lives."""
    return ctypes.cast(ctypes.c_char_p(data), ctypes.c_void_p).value or 0


def spread(values: Iterable[Any]) -> list[Any]:
    """A launch's values, with the members of each list in place of its table."""
    return [each for value in values for each in getattr(value, "members", ()) or (value,)]


def npu_index(value: object) -> int | None:
    """The NPU of a torch_npu tensor or stream, or None for anything else."""
    device: Any = getattr(value, "device", None)
    return int(getattr(device, "index", 0) or 0) if getattr(device, "type", None) == "npu" else None


def buffer_of(name: str, value: Any) -> Buffer:
    """The memory of the array passed as argument `name`, wherever it is."""
    library = _library_of(value.__class__)
    if library == "torch":
        return _torch_buffer(name, value)
    if library == "numpy":
        return _numpy_buffer(name, value)
    # A list of numbers is a mistake for an array, not a list of tensors.
    if isinstance(value, list | tuple) and not (value and isinstance(value[0], int | float)):
        return _list_buffer(name, value)
    raise TypeError(
        f"argument '{name}' must be a NumPy array or a torch tensor, not {type(value).__name__}"
    )


def tensor_buffer_of(name: str, value: Any) -> Buffer:
    """The same for a Tensor, which may have any strides."""
    library = _library_of(value.__class__)
    if not library:
        raise TypeError(
            f"argument '{name}' must be a NumPy array or a torch tensor, not {type(value).__name__}"
        )
    buffer = (_torch_buffer if library == "torch" else _numpy_buffer)(name, value, is_strided=True)
    buffer.layout = layout_of(name, value)
    buffer.nbytes = span_of(buffer.layout) * value.itemsize
    return buffer


def scratch_buffer(name: str, dtype: str, nbytes: int, beside: Sequence[Any]) -> Buffer:
    """New memory for one launch, on the device of any of those arguments that is on one."""
    for other in beside:
        if isinstance(other, DeviceBuffer):
            made = buffer_of(name, other.owner.new_empty(nbytes, dtype=sys.modules["torch"].uint8))
            made.dtype = dtype
            return made
    memory = ctypes.create_string_buffer(nbytes)
    return HostBuffer(name, ctypes.addressof(memory), nbytes, dtype, True, memory)


def array_dtype(value: Any) -> str | None:
    """The dtype of an array as NumPy or ml_dtypes spells it, or None if `value` is no array."""
    return _name_of(value.dtype) if _library_of(value.__class__) else None


def mark_changed(buffers: Iterable[object]) -> None:
    """Tells autograd that these were written, as an in-place torch operator does."""
    for buffer in buffers:
        if isinstance(buffer, Buffer) and _library_of(buffer.owner.__class__) == "torch":
            sys.modules["torch"].autograd.graph.increment_version(buffer.owner)


@lru_cache(maxsize=256)
def _library_of(kind: Any) -> str:
    for module, name in (("torch", "Tensor"), ("numpy", "ndarray")):
        # A library that was never imported has made no arrays.
        if issubclass(kind, getattr(sys.modules.get(module), name, ())):
            return module
    return ""


@lru_cache(maxsize=256)
def _name_of(dtype: Any) -> str:
    return str(getattr(dtype, "name", dtype)).removeprefix("torch.")


def _list_buffer(name: str, arrays: Sequence[Any]) -> HostBuffer:
    """The table that `ListTensorDesc` reads. Its last words are left for its members' addresses."""
    if not 1 <= len(arrays) <= MAX_TENSORS:
        raise ValueError(
            f"argument '{name}' lists {len(arrays):,} arrays; pass 1 to {MAX_TENSORS:,} at a time"
        )
    if any(isinstance(member, list | tuple) for member in arrays):
        raise TypeError(f"argument '{name}' is a list of lists; pass one list of arrays")
    members = tuple(buffer_of(f"{name}[{index}]", member) for index, member in enumerate(arrays))
    # The device reads one rank for the whole list, so shorter shapes get leading 1s.
    rank = max(1, *(len(member.shape) for member in arrays))
    words = [8 * (1 + len(arrays) * (1 + rank))]
    for index, shape in enumerate(member.shape for member in arrays):
        # The first tensor tells the count, and each other its own place.
        words += [rank | (index or len(arrays)) << 32, *[1] * (rank - len(shape)), *shape]
    table = struct.pack(f"{len(words)}Q{8 * len(arrays)}x", *words)
    return HostBuffer(name, address_of(table), len(table), "uint8", False, table, members)


def with_addresses(table: Buffer, address: Callable[[Buffer], bytes]) -> HostBuffer:
    """The table as an NPU needs it; `address` gives the eight bytes that point to a member."""
    assert isinstance(table.owner, bytes)
    data = table.owner[: -8 * len(table.members)] + b"".join(map(address, table.members))
    return HostBuffer(table.name, address_of(data), len(data), table.dtype, False, data)


def _numpy_buffer(name: str, array: Any, is_strided: bool = False) -> HostBuffer:
    if array.dtype.hasobject:
        raise TypeError(f"argument '{name}' holds Python objects; pass an array of numbers")
    if not array.dtype.isnative:
        raise ValueError(
            f"argument '{name}' is byte-swapped; pass {name}.astype({name}.dtype.newbyteorder())"
        )
    if not (is_strided or array.flags.c_contiguous):
        raise ValueError(
            f"argument '{name}' is strided, and a GlobalAddress needs C-contiguous memory; "
            f"pass np.ascontiguousarray({name}), or annotate it asc.Tensor"
        )
    dtype = _name_of(array.dtype)
    return HostBuffer(name, array.ctypes.data, array.nbytes, dtype, array.flags.writeable, array)


def _torch_buffer(name: str, tensor: Any, is_strided: bool = False) -> Buffer:
    torch, device = sys.modules["torch"], tensor.device
    kind = device.type
    if kind != "npu" and kind != "cpu":
        raise ValueError(
            f"argument '{name}' is on {device}, which is neither the CPU nor an NPU; "
            f"pass {name}.cpu()"
        )
    try:
        # A subclass would run its Python hook for each question about the memory.
        is_hooked = torch.overrides.has_torch_function_unary(tensor)
        bare = tensor.as_subclass(torch.Tensor) if is_hooked else tensor
        address, size, storage = bare.data_ptr(), bare.nbytes, bare.untyped_storage()
        start, dtype = storage.data_ptr(), _name_of(bare.dtype)
        is_whole = start and address + size <= start + storage.nbytes() and bare.is_contiguous()
        is_usual = is_whole and not (bare.is_neg() or (dtype[0] == "c" and bare.is_conj()))
    except (RuntimeError, TypeError):
        is_usual = False
    if not is_usual:
        _require_usable(name, tensor, is_strided)
        address, size, dtype = tensor.data_ptr(), tensor.nbytes, _name_of(tensor.dtype)
    if kind == "cpu":
        return HostBuffer(name, address, size, dtype, True, tensor)
    return DeviceBuffer(name, address, size, dtype, True, tensor, (), device.index or 0)


def _require_usable(name: str, tensor: Any, is_strided: bool) -> None:
    if str(tensor.layout) != "torch.strided":
        raise ValueError(f"argument '{name}' is sparse; pass {name}.to_dense()")
    if not (is_strided or tensor.is_contiguous()):
        raise ValueError(
            f"argument '{name}' is strided, and a GlobalAddress needs contiguous memory; "
            f"pass {name}.contiguous(), or annotate it asc.Tensor"
        )
    if tensor.is_conj() or tensor.is_neg():
        raise ValueError(
            f"argument '{name}' is a lazy view whose memory holds other values; "
            f"pass {name}.resolve_conj().resolve_neg()"
        )
    require_data(f"argument '{name}'", tensor)
    if tensor._is_zerotensor():
        raise ValueError(f"argument '{name}' stands for zeros, with no memory; pass {name}.clone()")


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
            "a torch.library operator, which `register_torch` makes"
        )
