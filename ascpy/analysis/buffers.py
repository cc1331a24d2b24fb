"""What is constant about where a LocalTensor lies, and about its shape."""

from collections.abc import Sequence
from typing import Any

from xdsl.ir import SSAValue

from ascpy.analysis.aliases import constant_offset, element_bits, views
from ascpy.analysis.allocations import GIVING_BUFFERS, PLACES, STACKS, round_to_block
from ascpy.dialects.asc.base import AscOp
from ascpy.dialects.asc.calls import IntrinsicOp
from ascpy.dialects.asc.control import FuncOp, HelperOp
from ascpy.dialects.asc.types import dtype_of
from ascpy.dialects.asc.values import DeclareOp, OffsetOp
from ascpy.dialects.dtypes import byte_size
from ascpy.dialects.intrinsics.arguments import Facts, Placement
from ascpy.dialects.intrinsics.symbolic import Unknown
from ascpy.dialects.intrinsics.traits import Allocates, Draws, Sets, State, Storage, Verbatim, has
from ascpy.dialects.target import BLOCK_BYTES

_FROM_BUFFER = Draws(Storage.BUFFER)
# The parameters of a call that gives a tensor: where it starts in bytes, and its elements.
_STARTS, _SIZES = ("addr", "buf_offset"), ("tile_size", "size", "len")


def allocated_bytes(alloc: IntrinsicOp) -> int | None:
    """What a LocalMemAllocator's `alloc` takes."""
    count = alloc.const("tile_size")
    return None if count is None else count * element_bits(alloc.results[0]) // 8


class Buffers(Facts):
    def __init__(self, ops: Sequence[AscOp]) -> None:
        self.sizes: dict[SSAValue, int | None] = {}
        # The tensors that are given another length, and another address.
        self.resized: set[SSAValue] = set()
        self.repointed: set[SSAValue] = set()
        self._shapings: dict[SSAValue, list[IntrinsicOp]] = {}
        self._given_to_cpp: set[SSAValue] = set()
        # For each allocator and each of its tensors, the bytes past a block at which it stands.
        self._skews: dict[SSAValue, int | None] = {}
        self._placements: dict[SSAValue, Placement] = {}
        for op in ops:
            if isinstance(op, IntrinsicOp) and has(op, Allocates, Sets, Verbatim):
                self._note(op)

    def _note(self, op: IntrinsicOp) -> None:
        if has(op, *GIVING_BUFFERS):
            owner, size = op.inputs[1], op.const("len")
            is_known = size is not None and owner not in self.sizes
            self.sizes[owner] = round_to_block(size) if is_known else None
        elif has(op, STACKS):
            self._stack(op)
        elif has(op, Verbatim):
            self._given_to_cpp.update(op.inputs)
        elif (state := op.FORM.every(Sets)) and "tensor" in op.FORM.positions:
            tensor = op.arg("tensor")
            if State.SHAPE in state:
                self._shapings.setdefault(tensor, []).append(op)
            elif State.SIZE in state:
                self.resized.add(tensor)
            elif State.ADDRESS in state:
                self.repointed.add(tensor)

    def _stack(self, op: IntrinsicOp) -> None:
        allocator, size = op.arg("allocator"), allocated_bytes(op)
        skew, parent = self._skews.get(allocator, 0), op.parent_op()
        while isinstance(parent, HelperOp):
            parent = parent.parent_op()
        self._skews[op.results[0]] = skew
        if skew is None or size is None:
            self._skews[allocator] = None
        elif size % BLOCK_BYTES:
            is_once = isinstance(parent, FuncOp)
            self._skews[allocator] = (skew + size) % BLOCK_BYTES if is_once else None

    def buffer_bytes(self, buffer: SSAValue) -> int:
        if (size := self.sizes.get(buffer)) is None:
            raise Unknown
        return size

    def is_bare(self, tensor: SSAValue) -> bool:
        chain = views(tensor)
        return has(chain[-1].owner, PLACES, STACKS) and self.repointed.isdisjoint(chain)

    def shapings(self, tensor: SSAValue) -> list[Any] | None:
        if tensor in self._given_to_cpp:
            return None
        op, own = tensor.owner, self._shapings.get(tensor, [])
        if isinstance(op, OffsetOp):
            inherited = self.shapings(op.base)
            return None if inherited is None else own + inherited
        return own if isinstance(op, IntrinsicOp | DeclareOp) else None

    def placement(self, tensor: SSAValue) -> Placement:
        if tensor not in self._placements:
            self._placements[tensor] = self._placed(views(tensor))
        return self._placements[tensor]

    def _placed(self, chain: list[SSAValue]) -> Placement:
        op = chain[-1].owner
        if not isinstance(op, IntrinsicOp) or not self.repointed.isdisjoint(chain):
            return Placement()
        (start, room), (bits, is_exact) = self._root(op), constant_offset(chain)
        if has(op, _FROM_BUFFER) and not self.resized.isdisjoint(chain):
            # It may grow to the end of its TBuf.
            whole = self.sizes.get(op.inputs[0])
            room = None if whole is None else whole - (start or 0)
        return Placement(
            start * 8 + bits if is_exact and start is not None else None,
            None if room is None else room - bits // 8,
        )

    def _root(self, op: IntrinsicOp) -> tuple[int | None, int | None]:
        """The byte at which the tensor that it gives starts, and how many it has."""
        tensor, given = op.results[0], op.FORM.positions
        start = next((op.const(n) for n in _STARTS if n in given), self._skews.get(tensor, 0))
        if not (counts := [op.const(name) for name in _SIZES if name in given]):
            return start, self.sizes.get(op.inputs[0])
        return start, round_to_block(byte_size(dtype_of(tensor), counts[0])) if counts[0] else None
