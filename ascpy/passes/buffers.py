"""What is constant about where a LocalTensor lies."""

from typing import Any, NamedTuple

from xdsl.ir import SSAValue

from ascpy.dialects import target
from ascpy.dialects.asc.base import AscOp
from ascpy.dialects.asc.calls import IntrinsicOp
from ascpy.dialects.asc.types import dtype_of
from ascpy.dialects.asc.values import OffsetOp, constant_of
from ascpy.dialects.dtypes import ELEMENTS, byte_size


def round_to_block(size: int) -> int:
    return -(-size // target.BLOCK_BYTES) * target.BLOCK_BYTES


class Placement(NamedTuple):
    # Bits past a 32-byte aligned address, and the most bytes that can lie ahead; None if unknown.
    bit_offset: int | None = None
    room: int | None = None


class Buffers:
    def __init__(self, ops: list[AscOp]) -> None:
        self.inits = [
            op for op in ops if isinstance(op, IntrinsicOp) and op.INTRINSIC.name == "init_buffer"
        ]
        self.sizes: dict[SSAValue, int | None] = {}
        for op in self.inits:
            owner, size = op.inputs[1], op.const("len")
            known = size is not None and owner not in self.sizes
            self.sizes[owner] = round_to_block(size) if known else None

    def placement(self, tensor: SSAValue) -> Placement:
        bits, is_exact = 0, True
        op: Any = tensor.owner
        while isinstance(op, OffsetOp) or getattr(op, "name", "") == "asc.reinterpret_cast":
            if isinstance(op, OffsetOp):
                offset = constant_of(op.inputs[1])
                is_exact &= offset is not None
                bits += (offset or 0) * ELEMENTS[dtype_of(op.result)].bits
            op = op.inputs[0].owner
        start, room = self._root(op) if isinstance(op, IntrinsicOp) else Placement()
        return Placement(
            start + bits if is_exact and start is not None else None,
            None if room is None else room - bits // 8,
        )

    def _root(self, op: IntrinsicOp) -> Placement:
        def size(name: str) -> int | None:
            count = op.const(name)
            return round_to_block(byte_size(dtype_of(op.results[0]), count)) if count else None

        def bits(name: str) -> int | None:
            return None if op.const(name) is None else op.const(name) * 8

        match op.name:
            case "asc.local_tensor":
                return Placement(bits("addr"), size("tile_size"))
            case "asc.buffer_get_with_offset":
                return Placement(bits("buf_offset"), size("size"))
            case "asc.buffer_get_sized":
                return Placement(0, size("len"))
        return Placement(0, self.sizes.get(op.inputs[0]))
