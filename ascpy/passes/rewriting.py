"""Applies rewrite patterns, and makes the small edits that several of them need."""

import struct
from collections.abc import Iterable, Sequence
from typing import Any

from xdsl.ir import Attribute, Block, Operation, SSAValue
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern
from xdsl.rewriter import InsertPoint

from ascpy.dialects.asc import types
from ascpy.dialects.asc.base import AscOp, insert_before, replace
from ascpy.dialects.asc.values import ConstantOp, ConvertOp, constant_of
from ascpy.dialects.dtypes import INT_RANGES, fits, holds, to_float32


class _Rewriter(PatternRewriter):
    """What replaces an op takes its location, and a single op its name too."""

    matched: Operation

    def replace(
        self,
        op: Operation,
        new_ops: Operation | Sequence[Operation],
        new_results: Sequence[SSAValue | None] | None = None,
        safe_erase: bool = True,
    ) -> None:
        if new_results is not None or not isinstance(new_ops, AscOp):
            for new in [new_ops] if isinstance(new_ops, Operation) else new_ops:
                new.location = op.location
            super().replace(op, new_ops, new_results, safe_erase)
            return
        replace(op, new_ops)
        self.has_done_action = True
        if op is self.matched:
            self.matched = new_ops


def rewrite(ops: Iterable[Operation], *patterns: RewritePattern) -> bool:
    """Offers each op to the patterns in turn, and returns whether any of them acted.

    Where one replaces the op, the rest get the replacement. xDSL's `PatternRewriteWalker` visits
    every op, by recursion, and prints the whole module into the error of a pattern that refuses.
    """
    rewriter = _Rewriter(InsertPoint(Block()))
    for op in ops:
        rewriter.matched = op
        for pattern in patterns:
            if (block := rewriter.matched.parent) is not None:
                rewriter.insertion_point = InsertPoint(block, rewriter.matched)
                pattern.match_and_rewrite(rewriter.matched, rewriter)
    return rewriter.has_done_action


def make_before(
    anchor: Operation, kind: type[AscOp], operands: Any, result: Attribute, **properties: Any
) -> SSAValue:
    op = kind.make(operands, result, anchor.location, **properties)
    insert_before(anchor, op)
    return op.results[0]


def labelled(value: SSAValue, label: str | None) -> SSAValue:
    if label is not None and isinstance(value.owner, AscOp):
        value.owner.label = label
    return value


def constant_before(anchor: Operation, value: Any, kind: Attribute = types.INT64) -> SSAValue:
    return make_before(anchor, ConstantOp, (), kind, value=value)


def _rounding_once(value: float) -> float:
    """C++ spells a half as a float, so the rare value that would round twice is rounded here."""
    near = to_float32(value)
    half = struct.pack("e", value)
    if fits(near, "float16") and struct.pack("e", near) == half:
        return float(value)
    return float(struct.unpack("e", half)[0])


def converted_before(anchor: Operation, value: SSAValue, dtype: str) -> SSAValue:
    """A number as `dtype`. A constant must be known to fit; the CPU model checks any other."""
    source, target = types.dtype_of(value), types.ScalarType.of(dtype)
    if source == dtype:
        return value
    constant = constant_of(value)
    if constant is not None:
        cast = bool if dtype == "bool" else int if dtype in INT_RANGES else float
        number = _rounding_once(constant) if dtype == "float16" else cast(constant)
        return constant_before(anchor, number, target)
    if dtype in INT_RANGES and dtype != "bool":
        mode = "exact" if holds(dtype, source) else "checked"
    else:
        mode = "exact" if source not in INT_RANGES and holds(dtype, source) else "cast"
    return make_before(anchor, ConvertOp, [value], target, mode=mode)
