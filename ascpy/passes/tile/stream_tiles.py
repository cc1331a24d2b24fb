"""Gives every tile its place in UB, and writes the loops that take a group a block at a time.

What it leaves is plain loops around `tile.copy` and `tile.compute`, whose tiles all fit.
"""

from collections.abc import Callable
from itertools import count
from math import prod
from typing import Any

from xdsl.ir import Block, SSAValue

from ascpy.analysis.aliases import IN_GM
from ascpy.analysis.control_flow import Program
from ascpy.diagnostics import CompileError
from ascpy.dialects import target
from ascpy.dialects.asc.base import all_ops, erase
from ascpy.dialects.asc.calls import IntrinsicOp
from ascpy.dialects.asc.control import IfOp
from ascpy.dialects.asc.types import dtype_of
from ascpy.dialects.dtypes import byte_size
from ascpy.dialects.intrinsics.traits import Binds, has
from ascpy.dialects.tile import groups
from ascpy.dialects.tile.loops import RequireOp, TileLoopOp
from ascpy.language.automatic import LocalTensorAuto
from ascpy.language.dtypes import DataType
from ascpy.language.tiles.shapes import MAX_EXTENT
from ascpy.passes.copying import copy_of
from ascpy.passes.tile.base import Kernel, TilePass, is_observable, tile_loops_around
from ascpy.passes.tile.budget import Budget
from ascpy.passes.tile.bypassing import bypass_l2, only_read_once
from ascpy.passes.tile.graph import Access
from ascpy.passes.tile.layouts import LANES, Layout
from ascpy.passes.tile.lengths import Fork, Lengths, Tested
from ascpy.passes.tile.plan import MAX_ELEMENTS, TOO_LONG, TOO_LONG_FIX, Plan
from ascpy.passes.tile.streams import LoopWriter
from ascpy.passes.tile.writing import named, number, ssa

# What a tile outside any loop gets, if nothing tells its size before the kernel runs.
_UNKNOWN_ELEMENTS = 8192


class StreamTiles(TilePass):
    name = "stream-tiles"

    def run(self, kernel: Kernel) -> None:
        program = Program(kernel.op)
        ops, budget = program.ops, Budget.of(program)
        # These ops stand for numbers and memory that only this pass can give.
        settled: dict[SSAValue, SSAValue] = {}
        for op in ops:
            if type(op) is groups.BufferOp and not tile_loops_around(op):
                with kernel.writer.before(op):
                    budget = budget.less(_allocate(kernel, op, settled))
        is_written, families = _writes_of(kernel), count(1)
        pending: list[tuple[TileLoopOp, Tested, int, Budget]] = [
            (op, {}, 0, budget.at(program, op)) for op in kernel.outermost_loops()
        ]
        spent: list[TileLoopOp] = []
        read_once = only_read_once(kernel)
        while pending:
            loop, tested, forks, budget = pending.pop(0)
            with kernel.writer.before(loop):
                lengths = Lengths(kernel, loop, tested, forks)
                try:
                    plan = Plan(kernel, loop, lengths, budget, is_written)
                except Fork as fork:
                    pending[:0] = [
                        (*arm, forks + 1, budget) for arm in _forked(kernel, loop, fork, tested)
                    ]
                    continue
                bypass_l2(plan, read_once)
                spent += LoopWriter(plan, settled, families).write()
        for old, new in settled.items():
            old.replace_all_uses_with(new)
        owners: list[Any] = [old.owner for old in reversed(settled)]
        for op in (*owners, *spent):
            erase(op)


def _only_sets_up(op: Any) -> bool:
    """Whether it changes a tensor's object, as a cache hint does, and none of its elements."""
    is_setter = isinstance(op, IntrinsicOp) and op.FORM.pipe is None and bool(op.changed())
    return is_setter or has(op, Binds)


def _writes_of(kernel: Kernel) -> Callable[[Access], bool]:
    """Whether anything in the kernel may write the memory of an access."""
    ops = all_ops(kernel.op)
    calls = [op for op in ops if is_observable(op) and not _only_sets_up(op)]
    writers = [*calls, *[op for op in ops if type(op) is groups.WriteOp]]
    memories = [value for op in writers for value in op.inputs if isinstance(value.type, IN_GM)]
    roots = {root for memory in memories for root in kernel.roots(memory)}
    return lambda access: (
        access.memory is not None and not roots.isdisjoint(kernel.roots(access.memory))
    )


def _forked(
    kernel: Kernel, loop: TileLoopOp, fork: Fork, tested: Tested
) -> list[tuple[Any, Tested]]:
    """Puts the loop in each arm of a test of the extent."""
    test = kernel.numbers.natural(fork.extent) <= fork.limit
    other, arms = copy_of(loop, {}), [Block(), Block()]
    kernel.writer.add(IfOp, [test.ssa], None, arms)
    block: Any = loop.parent
    block.detach_op(loop)
    for arm, own in zip(arms, (loop, other), strict=True):
        arm.add_op(own)
    key, (low, high) = fork.extent.key, tested.get(fork.extent.key, (0, MAX_EXTENT))
    return [
        (loop, {**tested, key: (low, fork.limit)}),
        (other, {**tested, key: (fork.limit + 1, high)}),
    ]


def _allocate(kernel: Kernel, op: groups.BufferOp, settled: dict[SSAValue, SSAValue]) -> int:
    """For a tile outside any loop. It gives the bytes."""
    dtype, facts, axes = dtype_of(op.result), kernel.facts, op.literal("axes")
    size = byte_size(dtype, 1)
    layout = Layout(axes, target.BLOCK_BYTES // size)
    rooms = [
        layout.room(a, number(n, (0, MAX_EXTENT))) for a, n in zip(axes, op.inputs, strict=True)
    ]
    needed = prod(rooms)
    found, most = facts.value_of(needed), min(target.UB_BYTES // 2 // size, MAX_ELEMENTS)
    if found is not None and found > most:
        raise CompileError(TOO_LONG.format(f"{found:,}", f"{most:,}"), TOO_LONG_FIX, op.location)
    elements = _UNKNOWN_ELEMENTS if found is None else min(max(1 << found.bit_length(), 256), most)
    if isinstance(needed, int):
        elements = max(needed, 1)
    elif not facts.holds(needed <= elements):
        operands = [(needed <= elements).ssa, needed.ssa, ssa(elements)]
        kernel.writer.add(RequireOp, operands, problem=TOO_LONG, fix=TOO_LONG_FIX)
    elements += LANES * (size == 8)
    settled[op.result] = named(LocalTensorAuto(DataType(dtype), elements), op.label or "kept").ssa
    for user in (use.operation for use in op.result.uses):
        if type(user) is groups.StrideOp:
            settled[user.result] = ssa(prod(rooms[axes.index(user.axis.data) + 1 :]))
    return elements * size + target.BLOCK_BYTES
