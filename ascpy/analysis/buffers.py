"""What is constant about where a LocalTensor lies."""

from typing import Any, NamedTuple

from xdsl.ir import SSAValue

from ascpy.dialects import target
from ascpy.dialects.asc.base import AscOp
from ascpy.dialects.asc.calls import RESIZING, IntrinsicOp
from ascpy.dialects.asc.control import FuncOp, HelperOp
from ascpy.dialects.asc.types import dtype_of
from ascpy.dialects.asc.values import OffsetOp, constant_of
from ascpy.dialects.dtypes import ELEMENTS, byte_size

_INITS = frozenset(
    f"asc.{owner}init_buffer_{level}" for owner in ("", "pool_") for level in ("queue", "plain")
)
_RESIZING = tuple(f"asc.{row}" for row in RESIZING)
_REPOINTING = ("asc.local_set_addr_with_offset", "asc.alloc_tensor_in_place")
_SHAPING = ("asc.local_set_shape_info", "asc.global_set_shape_info")
_NOTED = _INITS | {*_RESIZING, *_REPOINTING, *_SHAPING, "asc.allocator_alloc", "asc.inline"}

# Rows, each with the owner of the memory as its first operand.
GIVING_POOLS = ("init_buf_pool", "pool_init_buf_pool")
GIVING = ("init_buffer", "pool_init_buffer", *GIVING_POOLS)
TAKING = (*GIVING, "allocator_alloc")
RESTARTING = ("pipe_init", "pipe_reset", "pipe_destroy", "pool_reset")


def sizes_of(op: IntrinsicOp) -> list[SSAValue]:
    """The address or the number of buffers, if the call has one, and then its length."""
    names = ("addr", "num", "len", "tile_size")
    return [op.arg(name) for name in names if name in op.FORM.positions]


def round_to_block(size: int) -> int:
    return -(-size // target.BLOCK_BYTES) * target.BLOCK_BYTES


def allocated_bytes(alloc: IntrinsicOp) -> int | None:
    """What a LocalMemAllocator's `alloc` takes."""
    count = alloc.const("tile_size")
    return None if count is None else count * ELEMENTS[dtype_of(alloc.results[0])].bits // 8


def views_to_root(tensor: SSAValue) -> list[SSAValue]:
    """The tensor, then what it is a view of, and so on."""
    chain = [tensor]
    op: Any = tensor.owner
    while isinstance(op, OffsetOp) or getattr(op, "name", "") == "asc.reinterpret_cast":
        chain.append(op.inputs[0])
        op = chain[-1].owner
    return chain


class Placement(NamedTuple):
    # Bits past a 32-byte aligned address, and the most bytes that can lie ahead; None if unknown.
    bit_offset: int | None = None
    room: int | None = None


class Buffers:
    def __init__(self, ops: list[AscOp]) -> None:
        self.sizes: dict[SSAValue, int | None] = {}
        # The tensors that are given another length, and another address.
        self.resized: set[SSAValue] = set()
        self.repointed: set[SSAValue] = set()
        # The calls that give each tensor a shape.
        self.shapings: dict[SSAValue, list[IntrinsicOp]] = {}
        self.given_to_cpp: set[SSAValue] = set()
        self.allocations: dict[SSAValue, list[IntrinsicOp]] = {}
        # For each allocator and each of its tensors, the bytes past a block at which it stands.
        self._skews: dict[SSAValue, int | None] = {}
        noted: list[Any] = [op for op in ops if op.name in _NOTED]
        for op in noted:
            if op.name in _INITS:
                owner, size = op.inputs[1], op.const("len")
                known = size is not None and owner not in self.sizes
                self.sizes[owner] = round_to_block(size) if known else None
            elif op.name == "asc.allocator_alloc":
                self._allocate(op)
            elif op.name == "asc.inline":
                self.given_to_cpp.update(op.inputs)
            elif op.name in _SHAPING:
                self.shapings.setdefault(op.arg("tensor"), []).append(op)
            else:
                (self.resized if op.name in _RESIZING else self.repointed).add(op.arg("tensor"))

    def _allocate(self, op: IntrinsicOp) -> None:
        allocator, size = op.arg("allocator"), allocated_bytes(op)
        skew, parent = self._skews.get(allocator, 0), op.parent_op()
        while isinstance(parent, HelperOp):
            parent = parent.parent_op()
        self.allocations.setdefault(allocator, []).append(op)
        self._skews[op.results[0]] = skew
        if skew is None or size is None:
            self._skews[allocator] = None
        elif size % target.BLOCK_BYTES:
            is_once = isinstance(parent, FuncOp)
            self._skews[allocator] = (skew + size) % target.BLOCK_BYTES if is_once else None

    def placement(self, tensor: SSAValue) -> Placement:
        bits, is_exact, chain = 0, True, views_to_root(tensor)
        for view in chain:
            if isinstance(view.owner, OffsetOp):
                offset = constant_of(view.owner.inputs[1])
                is_exact &= offset is not None
                bits += (offset or 0) * ELEMENTS[dtype_of(view)].bits
        op = chain[-1].owner
        if not isinstance(op, IntrinsicOp) or not self.repointed.isdisjoint(chain):
            return Placement()
        start, room = self._root(op)
        if op.name.startswith("asc.buffer_get") and not self.resized.isdisjoint(chain):
            # It may grow to the end of its TBuf.
            whole = self.sizes.get(op.inputs[0])
            room = None if whole is None else whole - (start or 0) // 8
        return Placement(
            start + bits if is_exact and start is not None else None,
            None if room is None else room - bits // 8,
        )

    def _root(self, op: IntrinsicOp) -> Placement:
        def size(name: str) -> int | None:
            count = op.const(name)
            return round_to_block(byte_size(dtype_of(op.results[0]), count)) if count else None

        def bits(count: int | None) -> int | None:
            return None if count is None else count * 8

        match op.name:
            case "asc.local_tensor":
                return Placement(bits(op.const("addr")), size("tile_size"))
            case "asc.allocator_alloc":
                return Placement(bits(self._skews[op.results[0]]), size("tile_size"))
            case "asc.buffer_get_with_offset":
                return Placement(bits(op.const("buf_offset")), size("size"))
            case "asc.local_tensor_auto":
                return Placement(0, size("size"))
            case "asc.buffer_get_sized":
                return Placement(0, size("len"))
        return Placement(0, self.sizes.get(op.inputs[0]))
