"""Keeps the tensors that are placed by address apart from the buffers of the kernel's TPipe.

One at another tensor's address becomes a view. No other may be among the buffers.
"""

from functools import reduce
from typing import Any

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import SSAValue
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern

from ascpy.analysis.aliases import pointees
from ascpy.analysis.allocations import GIVING, pipe_bytes, pipe_calls, placed_range, placed_tensors
from ascpy.analysis.control_flow import Program
from ascpy.analysis.value_ranges import Ranges
from ascpy.diagnostics import CompileError
from ascpy.dialects import intrinsics
from ascpy.dialects.asc import types, values
from ascpy.dialects.asc.base import insert_before
from ascpy.dialects.asc.calls import IntrinsicOp
from ascpy.dialects.asc.control import functions_of
from ascpy.dialects.asc.values import unconverted
from ascpy.dialects.intrinsics.traits import Gives, Result, has
from ascpy.passes.building import Inserter
from ascpy.passes.rewriting import labelled, make_before, rewrite


class CheckPlacedTensors(ModulePass):
    name = "check-placed-tensors"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for function in functions_of(op):
            if pipe_calls(program := Program(function), *GIVING):
                used = [tensor for tensor in placed_tensors(program) if tensor.results[0].first_use]
                rewrite(used, _ViewAtAddress(Inserter(function)))
                _check_apart([tensor for tensor in used if tensor.parent], Ranges(program))


def _check_apart(tensors: list[IntrinsicOp], ranges: Ranges) -> None:
    taken = pipe_bytes(ranges, min)
    for op in tensors:
        address = op.arg("addr")
        if placed_range(op, ranges)[0] < taken or pointees(address).tensors:
            verb = "may start" if ranges.constant(address) is None else "starts"
            raise CompileError(
                f"this tensor {verb} among the TPipe's buffers, which take the first {taken:,} "
                "bytes of UB or more",
                "take it from a TBuf, or make it an asc.LocalTensorAuto",
                op.location,
            )


class _ViewAtAddress(RewritePattern):
    """Where the address is what `get_phy_addr` gave, perhaps plus some bytes."""

    def __init__(self, insert: Inserter) -> None:
        self.insert = insert

    def match_and_rewrite(self, op: Any, rewriter: PatternRewriter, /) -> None:
        terms: list[Any] = [unconverted(op.arg("addr"))]
        while type(sum_ := terms[0].owner) is values.ArithOp and sum_.operator.data == "add":
            terms[:1] = map(unconverted, sum_.inputs)
        if not has(taking := terms[0].owner, Gives(Result.UB_ADDRESS)):
            return
        self.insert.before(op)
        view = self._advanced(taking.arg("tensor"), taking.arg("offset"))
        if terms[1:]:
            view = reduce(self._advanced, terms[1:], self._viewed_as(view, "uint8"))
        view = labelled(self._viewed_as(view, types.dtype_of(op.results[0])), op.label)
        resize = self.insert.make_call(intrinsics.LOCAL_SET_SIZE, view, op.arg("tile_size"))
        rewriter.replace(op, resize, [view])

    def _advanced(self, tensor: SSAValue, count: SSAValue) -> SSAValue:
        if values.constant_of(count) == 0:
            return tensor
        operands = [tensor, self.insert.integer(count)]
        return make_before(self.insert.anchor, values.OffsetOp, operands, tensor.type)

    def _viewed_as(self, tensor: Any, dtype: str) -> SSAValue:
        insert, kind = self.insert, types.LocalType.of(dtype, tensor.type.memory)
        named = insert.constant(dtype, types.DtypeType.of(dtype))
        call = insert.make_call(intrinsics.REINTERPRET_CAST, tensor, named, result=kind)
        insert_before(insert.anchor, call)
        return call.results[0]
