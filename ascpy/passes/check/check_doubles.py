"""Refuses arithmetic in float64, which the device's compiler lacks. Moving one is fine."""

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from ascpy.diagnostics import CompileError
from ascpy.dialects.asc import types
from ascpy.dialects.asc.base import all_ops
from ascpy.dialects.asc.values import ArithOp, ConvertOp
from ascpy.dialects.intrinsics.traits import Prints, has


class CheckDoubles(ModulePass):
    name = "check-doubles"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for each in all_ops(op):
            computes = type(each) in (ArithOp, ConvertOp) or has(each, Prints)
            if computes and any(v.type is types.FLOAT64 for v in (*each.inputs, *each.results)):
                raise CompileError(
                    "the device cannot compute with, convert or print a float64",
                    "declare the parameter, field or array as asc.float32; convert the data of a "
                    "float64 tensor with asc.cast",
                    each.location,
                )
