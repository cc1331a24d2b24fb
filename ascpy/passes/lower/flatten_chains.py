"""Lays a long chain of `if`s side by side, each arm leaving one `asc.once`.

Clang takes at most 256 nested braces, and parses even `else if` by recursion.
"""

from collections.abc import Sequence
from typing import Any

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation, SSAValue
from xdsl.passes import ModulePass

from ascpy.dialects.asc import control, types
from ascpy.dialects.asc.base import (
    AscOp,
    all_ops,
    erase,
    insert_before,
    move_before,
    ops_in,
    replace,
)
from ascpy.dialects.asc.values import LoadOp, StoreOp, VarOp
from ascpy.passes.rewriting import constant_before, labelled, make_before

# Blocks may nest this deep before any chain is laid flat.
MAX_NESTING = 64
# The shortest chain that is flatter for it.
_MIN_LINKS = 4

# An `if`, and its arm that goes on to the next one.
_Link = tuple[control.IfOp, Block]


class FlattenChains(ModulePass):
    name = "flatten-chains"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function in control.functions_of(op):
            # A vector function has no `break`.
            if function.kind.data != "vf":
                _flatten_within(function.body, MAX_NESTING, _heights(function))


def _heights(root: AscOp) -> dict[Any, int]:
    """For each block, and each op with blocks, how deep the blocks inside it nest."""
    heights: dict[Any, int] = {}
    for op in reversed([op for op in all_ops(root) if op.regions]):
        heights[op] = 1 + max(heights.setdefault(region.block, 0) for region in op.regions)
        heights[op.parent] = max(heights.get(op.parent, 0), heights[op])
    return heights


def _flatten_within(block: Block, room: int, heights: dict[Any, int]) -> None:
    if heights.get(block, 0) <= room:
        return
    for op in ops_in(block):
        links = _chain(op, heights) if heights.get(op, 0) > room else []
        if len(links) >= _MIN_LINKS:
            once = _flatten(links)
            _flatten_within(once.body, room - 1, _heights(once))
        else:
            for region in op.regions:
                _flatten_within(region.block, room - 1, heights)


def _chain(op: Any, heights: dict[Any, int]) -> list[_Link]:
    """The `if`s of which each is the last thing that an arm of the one before does."""
    links: list[_Link] = []
    while type(op) is control.IfOp and op in heights:
        onward = max((region.block for region in op.regions[::-1]), key=heights.__getitem__)
        links.append((op, onward))
        last: Any = onward.last_op
        results = []
        if isinstance(last, control.YieldOp):
            last, results = last.prev_op, [last.value]
        op = last if last is not None and list(last.results) == results else None
    return links


def _jumps_out_of(op: Operation) -> list[AscOp]:
    found: list[AscOp] = []
    pending = [op]
    while pending:
        for region in pending.pop().regions:
            for inner in ops_in(region.block):
                if isinstance(inner, control.BreakOp | control.ContinueOp):
                    found.append(inner)
                elif not isinstance(inner, control.LoopOp):
                    pending.append(inner)
    return found


def _flatten(links: list[_Link]) -> control.OnceOp:
    """Returns the `asc.once` that takes the chain's place."""
    first = links[0][0]
    jumps, where = _jumps_out_of(first), first.location
    result = None
    if first.results:
        result = make_before(first, VarOp, (), types.PlaceType.of(first.results[0].type))
        labelled(result, first.label or "chosen")
    body = Block([end := control.BreakOp.make()])
    insert_before(first, once := control.OnceOp.make((), None, where, [body]))
    for link, onward in links:
        arms = [Block(), Block()]
        insert_before(end, control.IfOp.make([link.condition], None, link.location, arms))
        for region, arm in zip(link.regions, arms, strict=True):
            if region.block is not onward:
                arm.add_op(leave := control.BreakOp.make(location=link.location))
                _move(ops_in(region.block), leave, result)
        ops = ops_in(onward)
        _move(ops if link is links[-1][0] else ops[: -1 - len(link.results)], end, result)
    if end.parent is not None:
        erase(end)
    for kind in (control.BreakOp, control.ContinueOp):
        if leaving := [jump for jump in jumps if type(jump) is kind]:
            _relay(leaving, once, first)
    if result is None:
        erase(first)
    else:
        replace(first, LoadOp.make([result], first.results[0].type))
    return once


def _move(ops: list[AscOp], leave: AscOp, result: SSAValue | None) -> None:
    """Puts an arm's ops before the `break` that ends it, unless they end in a jump themselves."""
    for op in ops:
        if isinstance(op, control.YieldOp) and result is not None:
            insert_before(leave, StoreOp.make([result, op.value], None, op.location))
        else:
            move_before(leave, op)
    if ops and isinstance(ops[-1], control.JumpOp):
        erase(leave)


def _relay(jumps: Sequence[AscOp], once: AscOp, after: AscOp) -> None:
    """A jump of the enclosing loop sets a flag and leaves the `asc.once`, to be made after it."""
    again = type(jumps[0]).make(location=once.location)
    no, yes = (constant_before(once, value, types.BOOL) for value in (False, True))
    flag = make_before(once, VarOp, [no], types.PlaceType.of(types.BOOL))
    labelled(flag, "stop" if type(again) is control.BreakOp else "skip")
    for jump in jumps:
        insert_before(jump, StoreOp.make([flag, yes], None, jump.location))
        replace(jump, control.BreakOp.make())
    is_set = make_before(after, LoadOp, [flag], types.BOOL)
    insert_before(
        after, control.IfOp.make([is_set], None, once.location, [Block([again]), Block()])
    )
