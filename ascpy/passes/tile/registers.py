"""Moves a register's worth of a tile between UB and registers, wherever its elements lie."""

from typing import Any, NamedTuple

from ascpy.dialects import target
from ascpy.dialects.dtypes import byte_size
from ascpy.dialects.enums import LoadDist, StoreDist
from ascpy.language import reg
from ascpy.language.dtypes import DataType
from ascpy.language.named_dtypes import uint8, uint16, uint32
from ascpy.passes.tile.graph import Node
from ascpy.passes.tile.instructions import Registers, held_as, new_register
from ascpy.passes.tile.layouts import LANES
from ascpy.passes.tile.numbers import is_multiple

# By the bytes of an element and of its lane.
_UNPACK = {(1, 4): "DIST_UNPACK4_B8", (2, 4): "DIST_UNPACK_B16", (1, 2): "DIST_UNPACK_B8"}
_PACK = {(1, 4): "DIST_PACK4_B32", (2, 4): "DIST_PACK_B32", (1, 2): "DIST_PACK_B16"}


def is_aligned(node: Node, lane: str | None) -> bool:
    """Whether each register is contiguous, and starts on a block."""
    access, size = node.access, byte_size(node.dtype, 1)
    others = [access.offset, *[stride for axis, stride in access.strides.items() if axis != lane]]
    is_run = any(axis == lane and step.constant == 1 for axis, step in access.strides.items())
    return (
        is_run
        and not access.blocked
        and all(is_multiple(number * size, target.BLOCK_BYTES) for number in others)
    )


def store_apart(address: Any, value: Any, dtype: str, stride: int, mask: Any) -> None:
    """The 64 elements of a register, in blocks that are `stride` blocks apart."""
    size = byte_size(dtype, 1)
    for wide, narrow in ((uint32, uint16), (uint16, uint8))[: (4 // size).bit_length() - 1]:
        packed = new_register(held_as(dtype), "packed")
        reg.pack(reg.view(packed, narrow), reg.view(value, wide))
        value = packed
    reg.store_blocks(address, value, stride, mask)


class Place(NamedTuple):
    """The address of the first lane; or that of the tensor, with each lane's index in it."""

    address: Any
    indices: Registers | None = None
    # Whether one element stands for all the lanes.
    is_one: bool = False
    lane_bytes: int = 4

    def _index(self, part: int, size: int) -> Any:
        assert self.indices is not None
        return reg.view(self.indices[part], uint32 if size >= 4 else uint16)

    def load(self, dtype: str, masks: Registers, name: str) -> Registers:
        size, dtype = byte_size(dtype, 1), held_as(dtype)
        made = [new_register(dtype, name) for _ in masks[: 1 if self.is_one else 2]]
        for part, (dst, mask) in enumerate(zip(made, masks, strict=False)):
            if self.indices is not None:
                # Bytes are gathered into 16-bit lanes.
                into = reg.view(dst, DataType(dtype.replace("int8", "int16")))
                reg.gather(into, self.address, self._index(part, size), mask)
            else:
                dist = _UNPACK.get((size, self.lane_bytes), "DIST_NORM")
                dist = f"DIST_BRC_B{8 * size}" if self.is_one else dist
                reg.load_align(dst, self.address + part * LANES // 2, LoadDist[dist])
        return made * len(masks) if self.is_one else made

    def store(self, dtype: str, value: Registers, masks: Registers) -> None:
        size = byte_size(dtype, 1)
        for part, (src, mask) in enumerate(zip(value, masks, strict=False)):
            if self.indices is not None:
                reg.scatter(self.address, src, self._index(part, size), mask)
            else:
                dist = _PACK.get((size, self.lane_bytes), "DIST_NORM")
                dist = f"DIST_FIRST_ELEMENT_B{8 * size}" if self.is_one else dist
                reg.store_align(self.address + part * LANES // 2, src, mask, StoreDist[dist])
