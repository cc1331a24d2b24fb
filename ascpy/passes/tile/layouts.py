"""How a tile lies in UB, and which layout suits each part of GM."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from ascpy.analysis.polynomials import Polynomial
from ascpy.dialects import target
from ascpy.dialects.dtypes import byte_size
from ascpy.language.dtypes import DataType
from ascpy.language.scalar import ceildiv
from ascpy.language.tensors import local_type
from ascpy.passes.tile import graph
from ascpy.passes.tile.graph import Access, Node
from ascpy.passes.tile.lengths import Lengths
from ascpy.passes.tile.numbers import ONE

# Every register has this many lanes. A narrow element sits in the low bytes of its lane.
LANES = target.VECTOR_BYTES // 4
# Up to this stride, elements are copied with what lies between them.
_MAX_SPREAD = 8


class Layout(NamedTuple):
    """Axes go from the outermost in, and a row is padded to a multiple of `unit` elements."""

    order: tuple[str, ...]
    unit: int = 1
    # The elements that each position of the last axis takes.
    spread: int = 1
    # How many inner axes are so short that no padding follows them.
    packed: int = 0
    # An odd number of units puts the rows of a column in different banks.
    is_odd: bool = False

    @property
    def padded(self) -> str | None:
        return self.order[-1 - self.packed] if len(self.order) > self.packed + 1 else None

    def padding(self, axis: str) -> tuple[int, int, bool]:
        """The spread, unit and oddness of one axis."""
        spread = self.spread if axis == self.order[-1] else 1
        return (spread, self.unit, self.is_odd) if axis == self.padded else (spread, 1, False)

    def room(self, axis: str, positions: Any) -> Any:
        """The product of this over its axes is what it takes."""
        spread, unit, is_odd = self.padding(axis)
        units = positions * spread if unit == 1 else ceildiv(positions * spread, unit)
        return (units | 1 if is_odd else units) * unit

    def most(self, axis: str, room: Any) -> Any:
        """As many positions as fit."""
        spread, unit, is_odd = self.padding(axis)
        return (room // unit - is_odd) * unit // spread


@dataclass(eq=False)
class Slot:
    """UB for one tile. It stands for its memory in an `Access`, until that exists."""

    name: str
    dtype: str
    layout: Layout
    location: Any
    # These axes lie as in GM, so from their last position down.
    backwards: tuple[str, ...] = ()
    is_copied: bool = False
    capacity: int = 0

    @property
    def type(self) -> Any:
        return local_type(DataType(self.dtype))

    @property
    def element_bytes(self) -> int:
        return byte_size(self.dtype, 1)

    def access(self, shift: int = 0, without: str = "") -> Access:
        memory: Any = self
        strides = {axis: ONE for axis in self.layout.order if axis != without}
        return Access(memory, Polynomial.of(shift), strides, tensor=self.name)


def slot_of(node: Node) -> Slot | None:
    memory: Any = node.given_access and node.access.memory
    return memory if isinstance(memory, Slot) else None


class Part(NamedTuple):
    """What one copy moves. Each position of its last axis stands for `span` elements."""

    access: Access
    layout: Layout
    span: int = 1


class Arranger:
    """Lays out the tiles of one group."""

    def __init__(
        self,
        nodes: Sequence[Node],
        extents: Mapping[str, Polynomial],
        lengths: Lengths,
        is_short: Callable[..., bool],
        is_written: Callable[[Access], bool],
    ) -> None:
        self._extents, self._lengths, self._is_short = extents, lengths, is_short
        transfers = [node for node in nodes if node.is_transfer]
        sizes = [byte_size(node.dtype, 1) for node in transfers if len(node.axes) > 1]
        # One unit for all lets rows of different dtypes have one pitch.
        self._narrowest = min(sizes, default=4)
        # For each read and write of GM, its copy and where in each run its element is.
        self.parts: dict[Node, tuple[Part, int]] = {}
        for members in self._interleaved(transfers):
            self._arrange(members, is_written)
        # Reductions read more than they write, so the reads then set the order.
        leading = graph.READ if any(node.over for node in nodes) else graph.WRITE
        placed = [node for node in nodes if node.given_access and node.access.memory]
        placed.sort(key=lambda node: (-len(node.axes), node.kind is not leading))
        orders = [
            self.parts[n][0].layout.order if n.is_transfer else self._sorted(n) for n in placed
        ]
        inner_first = [axis for order in orders for axis in reversed(order)]
        self.order = tuple(dict.fromkeys([*inner_first, *reversed(list(extents))]))[::-1]

    def unit(self, dtype: str) -> int:
        return target.BLOCK_BYTES // min(self._narrowest, byte_size(dtype, 1))

    def layout(self, dtype: str, axes: Collection[str], order: Sequence[str] = ()) -> Layout:
        """For a tile that stays in UB."""
        own = tuple(axis for axis in order or self.order if axis in axes)
        return Layout(own, self.unit(dtype), packed=int(len(own) > 1 and self._is_short(own[-1])))

    def _sorted(self, node: Node) -> list[str]:
        """Its own axes, with the one whose elements are nearest last."""
        strides, walked = node.access.strides, walked_axes(node)
        axes = [axis for axis in strides if axis not in walked]
        steps = [self._lengths.example(strides[axis]) for axis in axes]
        if None in steps:
            return sorted(axes, key=lambda axis: strides[axis].constant in (1, -1))
        by_axis: dict[str, Any] = dict(zip(axes, steps, strict=True))
        return sorted(axes, key=lambda axis: -abs(by_axis[axis]) or -(2**63))

    def _spread(self, node: Node) -> int:
        axes = self._sorted(node)
        stride = node.access.strides[axes[-1]].constant if axes else None
        return stride if stride and 1 < stride <= _MAX_SPREAD else 1

    def _interleaved(self, transfers: Iterable[Node]) -> list[list[Node]]:
        """Those of one list take turns within runs of elements, as `0::2` and `1::2` do."""
        runs: dict[Any, list[list[Node]]] = defaultdict(list)
        for node in sorted(transfers, key=_shift):
            access = node.access.changed(offset=node.access.offset - _shift(node))
            alike = runs[node.kind, access.key, access.accumulate, node.pickers]
            if alike and 0 < _shift(node) - _shift(alike[-1][0]) < self._spread(node):
                alike[-1].append(node)
            else:
                alike.append([node])
        return [members for alike in runs.values() for members in alike]

    def _arrange(self, members: list[Node], is_written: Callable[[Access], bool]) -> None:
        first, spread = members[0], self._spread(members[0])
        shifts = [_shift(node) - _shift(first) for node in members]
        is_dense = shifts == list(range(spread))
        if is_dense or (first.kind is graph.READ and not is_written(first.access)):
            part = self._part(first, spread, shifts[-1] + 1)
            self.parts |= {node: (part, n) for node, n in zip(members, shifts, strict=True)}
        else:
            self.parts |= {node: (self._part(node, 1, 1), 0) for node in members}

    def _part(self, node: Node, spread: int, span: int) -> Part:
        access, own, unit = node.access, self._sorted(node), self.unit(node.dtype)
        walked = walked_axes(node)
        order = (*[axis for axis in self._extents if axis in walked], *own)
        if not own:
            # Each element is a copy, and a copy starts on a block.
            per_block = target.BLOCK_BYTES // byte_size(node.dtype, 1)
            return Part(access, Layout(order, spread=per_block if order else 1))
        strides, run, packed = dict(access.strides), Polynomial.of(spread), 0
        is_run = strides[own[-1]].constant == spread == span and not access.backwards
        for inner, outer in zip(own[::-1], own[-2::-1], strict=False):
            if not (is_run and self._is_short(inner, own[len(own) - packed :])):
                break
            run *= self._extents[inner]
            if is_run := self._lengths.are_equal(strides[outer], run):
                strides[outer] = run
            elif node.kind is graph.WRITE and not self._lengths.is_at_least(strides[outer], run):
                break
            packed += 1
        return Part(access.changed(strides=strides), Layout(order, unit, spread, packed), span)


def walked_axes(node: Node) -> set[str]:
    """A copy is made for each position of these."""
    return {axis for picker in node.pickers for axis in picker.axes}


def _shift(node: Node) -> int:
    return node.access.offset.terms.get((), 0)
