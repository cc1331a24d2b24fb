"""Puts the parts that `split-cores` made under one entry, which every core of a group runs."""

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block
from xdsl.passes import ModulePass

from ascpy.dialects import intrinsics
from ascpy.dialects.asc import types
from ascpy.dialects.asc.base import erase, ops_in
from ascpy.dialects.asc.calls import form_class
from ascpy.dialects.asc.control import FuncOp, IfOp, kernels_of


class JoinCores(ModulePass):
    name = "join-cores"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        kernels = {kernel.symbol.data: kernel for kernel in kernels_of(op)}
        for symbol, kernel in kernels.items():
            if (cube := kernels.get(f"{symbol}.cube")) is not None:
                _join(cube, kernel)


def _join(cube: FuncOp, vector: FuncOp) -> None:
    for own, shared in zip(cube.body.args, vector.body.args, strict=True):
        own.replace_all_uses_with(shared)
    arms = [Block([part.body.detach_op(op) for op in ops_in(part.body)]) for part in (cube, vector)]
    is_cube = form_class(intrinsics.ASCEND_IS_AIC).make((), types.BOOL, vector.location)
    vector.body.add_ops([is_cube, IfOp.make(is_cube.results, None, vector.location, arms)])
    erase(cube)
