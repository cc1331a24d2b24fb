"""Where a profile's arrays are in the modelled GM.

L2 must know an array again in a later launch. Its host address will not do: that changes from run
to run, and a freed array's goes to a new one. So each allocation is placed when a launch first sees
it, after the one before, and keeps that place for as long as it lives.
"""

import weakref
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from ascpy.runtime.arguments import Buffer, HostBuffer, spread

# As CANN aligns the arguments of a kernel.
_ALIGNMENT = 512

Places = dict[HostBuffer, int]
"""The modelled address of the first byte of each."""


@dataclass
class _Allocation:
    start: int
    end: int
    place: int
    # Kept for its callback, which forgets the allocation.
    watch: object = field(default=None, repr=False)


class Placement:
    def __init__(self) -> None:
        self._live: dict[int, _Allocation] = {}
        self._next = 0

    def places(self, values: Sequence[object]) -> Places:
        """Of one launch's arguments, and the members of its lists."""
        listed = (*values, *spread(values))
        buffers = dict.fromkeys(each for each in listed if isinstance(each, HostBuffer))
        return {buffer: self._place_of(buffer) for buffer in buffers}

    def _place_of(self, buffer: Buffer) -> int:
        holder, start, end = allocation_of(buffer)
        known = self._live.get(start)
        if known is None or known.end != end:
            known = _Allocation(start, end, self._next)
            self._next += -(-(end - start) // _ALIGNMENT) * _ALIGNMENT
            if holder is not None:
                live = self._live
                known.watch = weakref.ref(holder, lambda _: live.pop(start, None))
                live[start] = known
        return known.place + buffer.address - start


def allocation_of(buffer: Buffer) -> tuple[object, int, int]:
    """What holds the memory that `buffer` is part of, and that memory's bounds."""
    owner: Any = buffer.owner
    while hasattr(getattr(owner, "base", None), "dtype"):
        owner = owner.base
    if hasattr(owner, "untyped_storage"):
        storage = owner.untyped_storage()
        return storage, storage.data_ptr(), storage.data_ptr() + storage.nbytes()
    if hasattr(owner, "ctypes"):
        return owner, owner.ctypes.data, owner.ctypes.data + owner.nbytes
    # Tiling data and the table of a list are new at each launch.
    return None, buffer.address, buffer.address + buffer.nbytes
