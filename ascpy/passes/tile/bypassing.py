"""Keeps what a large loop reads only once out of L2, where it would push out what is stored."""

from functools import partial
from math import prod
from typing import Any

from xdsl.ir import Block, SSAValue

from ascpy.analysis.aliases import IN_GM, Aliases
from ascpy.analysis.control_flow import Program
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
# An operand that is broadcast bypasses L2 if it would take one part in this many.
_LEAST_SHARE = 8


def only_read_once(kernel: Kernel) -> set[SSAValue]:
    """The tensors over an argument that one read of tile code uses, and nothing else does."""
    users: dict[Any, list[Any]] = {}
    # Only speed depends on it, and the code must be the same where two arguments are one array.
    aliases = Aliases(Program(kernel.op))
    aliases.leaders.clear()
    for op in all_ops(kernel.op):
        if isinstance(op, groups.StridedOp) or (is_observable(op) and not has(op, Binds)):
            for memory in (value for value in op.inputs if isinstance(value.type, IN_GM)):
                for root in aliases.roots(memory):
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
    loop, scalar = plan.loop, plan.kernel.numbers.scalar
    resident = {name for name, axis in plan.axes.items() if axis.mode is Mode.RESIDENT}
    stepped = frozenset(loop.axes) - {plan.fastest, *resident}
    copies = [each for own in plan.schedules.values() for each in _transfers(own.inside, stepped)]
    once = [copy for copy, axes in copies if axes and axes <= copy.node.axes and not copy.pickers]
    most = max((len(copy.node.axes) for copy in once), default=0)
    largest = dict.fromkeys(copy.node for copy in once if len(copy.node.axes) == most)
    size = sum((_bytes_of(plan, node) for node in largest), ZERO)
    is_stored = any(node.kind is graph.WRITE for node in largest)
    if not (is_stored and loop.split.data and plan.lengths.is_at_hand(size)):
        return
    loads = [copy.node.access.memory for copy, _ in copies]
    tensors: dict[Any, tuple[Polynomial, list[SSAValue]]] = {}
    for copy in once:
        memory = copy.node.access.memory
        is_alone = memory in read_once and loads.count(memory) == 1
        if is_alone and not is_made_in(memory, loop) and _has_long_runs(plan, copy):
            own = size if copy.node in largest else _bytes_of(plan, copy.node) * _LEAST_SHARE
            tensors.setdefault(own.key, (own, []))[1].append(memory)
    for own, alike in tensors.values():
        if plan.lengths.is_at_hand(own):
            branch(scalar(own) > target.L2_BYTES, partial(_disable, alike))


def _disable(tensors: list[SSAValue]) -> None:
    for memory in tensors:
        GlobalTensor.of(memory).set_l2_cache_hint(CacheMode.CACHE_MODE_DISABLE)
