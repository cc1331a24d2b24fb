"""The vector cores' part of a product, as groups that the later passes lower like any other."""

from collections.abc import Mapping, Sequence

from xdsl.ir import Block

from ascpy.analysis.polynomials import Polynomial
from ascpy.dialects.enums import TPosition
from ascpy.dialects.target import BLOCK_BYTES
from ascpy.dialects.tile.groups import GroupOp
from ascpy.dialects.tile.loops import TileLoopOp
from ascpy.language.automatic import LocalTensorAuto
from ascpy.language.dtypes import DataType
from ascpy.language.tensors import LocalTensor
from ascpy.passes.tile import graph
from ascpy.passes.tile.base import Kernel, ancestors
from ascpy.passes.tile.cube.tiling import TILE
from ascpy.passes.tile.graph import Node, ancestry
from ascpy.passes.tile.steps import Span
from ascpy.passes.tile.writing import named

# Of K in each line of an operand that one product takes, so that L0A and L0B hold two of them.
STEP_BYTES = 4 * BLOCK_BYTES


class Staging:
    """The tensors that pass between the cores. They last for the kernel, whose loops share them."""

    def __init__(self, kernel: Kernel, first: TileLoopOp) -> None:
        self._writer, self._tensors = kernel.writer, dict[str, LocalTensor]()
        self._anchor = (*ancestors(first), first)[0].prev_op

    def _tensor(self, name: str, dtype: str, size: int, pos: TPosition) -> LocalTensor:
        kind = DataType(dtype)
        if name not in self._tensors:
            with self._writer.after(self._anchor):  # type: ignore[arg-type]
                self._tensors[name] = named(LocalTensorAuto(kind, size * 8 // kind.bits, pos), name)
        tensor = self._tensors[name]
        return tensor if tensor.dtype == kind else named(tensor.reinterpret_cast(kind), name)

    def sums(self, dtype: str) -> LocalTensor:
        """Each vector core's half of a tile."""
        return self._tensor("sums_local", dtype, TILE // 2 * TILE * 4, TPosition.VECCALC)

    def operand(self, side: str, dtype: str) -> tuple[LocalTensor, LocalTensor]:
        """Half of it in each UB, and all of it in L1."""
        return (
            self._tensor(f"{side}_local", dtype, TILE // 2 * STEP_BYTES, TPosition.VECCALC),
            self._tensor(f"{side}_made_l1", dtype, TILE * STEP_BYTES, TPosition.A1),
        )


def narrowed(
    kernel: Kernel, roots: Sequence[Node], spans: Mapping[str, Span], done: dict[Node, Node]
) -> list[Node]:
    """As they are within the spans, in which an axis of size 1 is gone. `done` has stand-ins."""
    numbers = kernel.numbers
    gone = {axis for axis, span in spans.items() if isinstance(span.size, int) and span.size == 1}

    def change(node: Node) -> Node:
        if (access := node.given_access) is not None:
            offset = access.offset
            for axis in filter(spans.__contains__, access.strides):
                offset += access.strides[axis] * numbers.of(numbers.whole(spans[axis].start))
            access = access.changed(
                offset=offset,
                strides={a: stride for a, stride in access.strides.items() if a not in gone},
                backwards=tuple(axis for axis in access.backwards if axis not in gone),
            )
        over = tuple(axis for axis in node.over if axis not in gone)
        is_needless = node.over and not over
        return node.inputs[0] if is_needless else node.changed(given_access=access, over=over)

    return graph.rewritten(roots, change, done)


def write_group(
    kernel: Kernel,
    sinks: Sequence[Node],
    extents: Mapping[str, Polynomial],
    spans: Mapping[str, Span],
) -> None:
    """For the core that reaches it."""
    used = graph.axes_in(ancestry(sinks))
    sizes = {**extents, **{axis: kernel.numbers.of(span.size) for axis, span in spans.items()}}
    own = {axis: size for axis, size in sizes.items() if axis in used}
    group = graph.region_of(GroupOp, own, sinks, kernel.numbers)
    kernel.writer.add(TileLoopOp, (), None, [Block([group])], sizes=(), split=False)
