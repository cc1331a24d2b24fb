"""Keeps what a large loop reads only once out of L2, where it would push out what is stored."""

from math import prod
from typing import Any

from xdsl.ir import Block, SSAValue

from ascpy.analysis.aliases import IN_GM
from ascpy.analysis.polynomials import Polynomial
from ascpy.dialects import target
from ascpy.dialects.asc.base import all_ops
from ascpy.dialects.asc.control import LoopOp
from ascpy.dialects.dtypes import byte_size
from ascpy.dialects.enums import CacheMode
from ascpy.dialects.intrinsics.traits import Binds, has
from ascpy.dialects.tile import groups
from ascpy.language.tensors import GlobalTensor
from ascpy.passes.tile import graph
from ascpy.passes.tile.base import Kernel, ancestors, is_made_in, is_observable
from ascpy.passes.tile.blocks import Mode
from ascpy.passes.tile.numbers import ONE, ZERO
from ascpy.passes.tile.plan import Plan
from ascpy.passes.tile.sweeps import Item, Pass, Transfer
from ascpy.passes.tile.writing import branch

# The ends of a shorter run share too many sectors with its neighbours, which fetch them again.
_LONG_RUN_BYTES = 2048


def only_read_once(kernel: Kernel) -> set[SSAValue]:
    """The tensors over an argument that one read of tile code uses, and nothing else does."""
    users: dict[Any, list[Any]] = {}
    for op in all_ops(kernel.op):
        if isinstance(op, groups.StridedOp) or (is_observable(op) and not has(op, Binds)):
            for memory in (value for value in op.inputs if isinstance(value.type, IN_GM)):
                for root in kernel.roots(memory):
                    users.setdefault(root, []).append((op, memory))
    shared = {memory for found in users.values() if len(found) > 1 for _, memory in found}
    return {
        memory
        for root, ((op, memory), *_) in users.items()
        if type(op) is groups.ReadOp and isinstance(getattr(root, "owner", None), Block)
        if memory not in shared and sum(isinstance(o, LoopOp) for o in ancestors(op)) == 1
    }


def _transfers(items: list[Item], axes: frozenset[str]) -> list[tuple[Transfer, frozenset[str]]]:
    """Each with the axes of the loops around it."""
    found = [(item, axes) for item in items if isinstance(item, Transfer)]
    passes = (item for item in items if isinstance(item, Pass))
    return found + [each for item in passes for each in _transfers(item.items, axes | {item.axis})]


def _has_long_runs(plan: Plan, copy: Transfer) -> bool:
    layout, strides = copy.part.layout, copy.part.access.strides
    inner = layout.order[-1]
    is_cut = plan.axes[inner].mode is Mode.CUT
    is_long = byte_size(copy.node.dtype, plan.typical.of[inner]) >= _LONG_RUN_BYTES
    return strides[inner].constant == layout.spread and (is_long or not is_cut)


def _bytes_of(plan: Plan, node: graph.Node) -> Polynomial:
    loop, of = plan.loop, plan.kernel.numbers.of
    extents = plan.extents | dict(zip(loop.axes, map(of, loop.extents), strict=True))
    lengths = (extents.get(axis, ONE) for axis in sorted(node.axes))
    return prod(lengths, start=ONE) * byte_size(node.dtype, 1)


def bypass_l2(plan: Plan, read_once: set[SSAValue]) -> None:
    """The writer must be before the loop. A loop that stores nothing large has no use for it."""
    loop = plan.loop
    stepped = frozenset(loop.axes) - {plan.fastest}
    copies = [each for own in plan.schedules.values() for each in _transfers(own.inside, stepped)]
    whole = [copy for copy, axes in copies if axes and axes <= copy.node.axes and not copy.pickers]
    most = max((len(copy.node.axes) for copy in whole), default=0)
    whole = [copy for copy in whole if len(copy.node.axes) == most]
    size = sum((_bytes_of(plan, node) for node in dict.fromkeys(c.node for c in whole)), ZERO)
    loads = [copy.node.access.memory for copy, _ in copies]
    tensors = [
        GlobalTensor.of(memory)
        for copy in whole
        if (memory := copy.node.access.memory) in read_once and loads.count(memory) == 1
        if not is_made_in(memory, loop) and _has_long_runs(plan, copy)
    ]
    is_stored = any(copy.node.kind is graph.WRITE for copy in whole)
    if tensors and is_stored and loop.split.data and plan.lengths.is_at_hand(size):

        def disable() -> None:
            for tensor in tensors:
                tensor.set_l2_cache_hint(CacheMode.CACHE_MODE_DISABLE)

        branch(plan.kernel.numbers.scalar(size) > target.L2_BYTES, disable)
