"""A Python list of arrays, as the table that `ListTensorDesc` reads."""

import struct
from collections.abc import Callable, Sequence
from typing import Any

from ascpy.runtime.arguments import Buffer, HostBuffer, buffer_of
from ascpy.runtime.cpu.model import address_of

MAX_TENSORS = 4096


def list_buffer(name: str, arrays: Sequence[Any]) -> HostBuffer:
    """The table. Its last words are left for the addresses at which the kernel sees its members."""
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
