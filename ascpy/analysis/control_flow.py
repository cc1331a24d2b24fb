"""Which op may run after which."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

from xdsl.ir import Block, Operation

from ascpy.dialects.asc import control
from ascpy.dialects.asc.base import all_ops

Edges = dict[Operation, list[Operation]]


def _enclosing(op: Any, kinds: Any) -> Any:
    parent = op.parent_op()
    return parent if isinstance(parent, kinds) else _enclosing(parent, kinds)


def _after(op: Any) -> list[Operation]:
    if isinstance(op, control.FuncOp):
        return []
    return [op.next_op] if op.next_op is not None else _end_of(op.parent)


def _end_of(block: Block) -> list[Operation]:
    parent: Any = block.parent_op()
    return [parent] if isinstance(parent, control.ForOp | control.WhileOp) else _after(parent)


def _start_of(block: Block) -> list[Operation]:
    return [block.first_op] if block.first_op is not None else _end_of(block)


def _successors(op: Operation) -> list[Operation]:
    match op:
        case control.BreakOp():
            return _after(_enclosing(op, control.LoopOp))
        case control.ContinueOp():
            return _end_of(_enclosing(op, control.LoopOp).body)
        case control.ReturnOp():
            return _after(_enclosing(op, control.FuncOp | control.HelperOp))
        case control.ConditionOp():
            return _after(op) + _after(op.parent_op())
        case control.ForOp():
            return _start_of(op.body) + _after(op)
        case control.RegionOp():
            return [first for region in op.regions for first in _start_of(region.block)]
    return _after(op)


def successors(root: Operation) -> Edges:
    return {op: _successors(op) for op in all_ops(root)}


def reversed_edges(edges: Edges) -> Edges:
    result: Edges = defaultdict(list)
    for source, targets in edges.items():
        for target in targets:
            result[target].append(source)
    return result


def reachable(
    edges: Edges, starts: Iterable[Operation], stops: Callable[[Operation], bool]
) -> set[Operation]:
    """The ops one or more steps from a start, with no op that `stops` in between."""
    found: set[Operation] = set()
    pending = list(starts)
    while pending:
        for op in edges.get(pending.pop(), ()):
            if op not in found:
                found.add(op)
                if not stops(op):
                    pending.append(op)
    return found
