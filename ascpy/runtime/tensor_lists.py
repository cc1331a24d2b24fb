"""A Python list of arrays, as the table that `ListTensorDesc` reads."""

import array
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ascpy.runtime.arguments import HostBuffer, host_buffer

MAX_TENSORS = 4096


@dataclass(frozen=True)
class HostList(HostBuffer):
    """The table. Its last words are left for the addresses at which the kernel sees `members`."""

    members: tuple[HostBuffer, ...] = ()


def list_table(shapes: Sequence[Sequence[int]], addresses: Sequence[int]) -> "array.array[int]":
    """The device reads one rank for the whole list, so shorter shapes get leading 1s."""
    rank = max(1, *map(len, shapes))
    words = [8 * (1 + len(shapes) * (1 + rank))]
    for index, shape in enumerate(shapes):
        # The first tensor tells the count, and each other its own place.
        words += [rank | (index or len(shapes)) << 32, *[1] * (rank - len(shape)), *shape]
    return array.array("Q", [*words, *addresses])


def host_list(name: str, arrays: Sequence[Any]) -> HostList:
    """The memory of the arrays passed together as argument `name`."""
    if not 1 <= len(arrays) <= MAX_TENSORS:
        raise ValueError(
            f"argument '{name}' lists {len(arrays):,} arrays; pass 1 to {MAX_TENSORS:,} at a time"
        )
    members = tuple(host_buffer(f"{name}[{index}]", member) for index, member in enumerate(arrays))
    if any(isinstance(member, HostList) for member in members):
        raise TypeError(f"argument '{name}' is a list of lists; pass one list of arrays")
    table = list_table([member.shape for member in arrays], [0] * len(members))
    address, words = table.buffer_info()
    return HostList(name, address, words * table.itemsize, members[0].dtype, False, table, members)
