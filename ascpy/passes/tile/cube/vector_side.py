"""The vector cores' part of a product, as groups that the later passes lower like any other."""

from collections.abc import Collection, Mapping, Sequence

from xdsl.ir import Block

from ascpy.analysis.polynomials import Polynomial
from ascpy.dialects.tile.groups import GroupOp
from ascpy.dialects.tile.loops import TileLoopOp
from ascpy.passes.tile import graph
from ascpy.passes.tile.base import Kernel
from ascpy.passes.tile.cube.tiling import is_single
from ascpy.passes.tile.graph import Node, ancestry
from ascpy.passes.tile.steps import Span


def narrowed(
    kernel: Kernel, roots: Sequence[Node], spans: Mapping[str, Span], done: dict[Node, Node]
) -> list[Node]:
    """As they are within the spans, in which an axis of size 1 is gone. `done` has stand-ins."""
    numbers = kernel.numbers
    gone = {axis for axis, span in spans.items() if is_single(span)}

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
    whole: Collection[str] = (),
) -> None:
    """For the core that reaches it."""
    used = graph.axes_in(ancestry(sinks))
    sizes = {**extents, **{axis: kernel.numbers.of(span.size) for axis, span in spans.items()}}
    own = {axis: size for axis, size in sizes.items() if axis in used}
    blocked = {sink.access.blocked for sink in sinks if sink.given_access}
    uncut = tuple(axis for axis in own if axis in whole or axis in blocked)
    group = graph.region_of(GroupOp, own, sinks, kernel.numbers, whole=uncut or None)
    kernel.writer.add(TileLoopOp, (), None, [Block([group])], sizes=(), split=False)
