"""Marks a kernel that needs the cube core. In any other, `asc.ascend_is_aic()` is false."""

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from ascpy.analysis.core_kinds import does_cube_work, has_cube_core, home_of, kernel_type_of
from ascpy.diagnostics import CompileError
from ascpy.dialects.asc.attributes import CoreKindAttr
from ascpy.dialects.asc.base import all_ops
from ascpy.dialects.asc.control import FuncOp, kernels_of
from ascpy.dialects.target import CoreKind
from ascpy.dialects.tile.loops import TileLoopOp
from ascpy.passes.cores.folding import settle_kind


class InferCores(ModulePass):
    name = "infer-cores"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for kernel in kernels_of(op):
            declared = kernel_type_of(kernel)
            if declared is not None and not declared.cubes:
                settle_kind(kernel, CoreKind.VECTOR)
                if does_cube_work(kernel):
                    problem = "this kernel needs the cube core, and its kernel_type has none"
                    raise CompileError(problem, "drop the option", kernel.location)
            elif has_cube_core(kernel) or does_cube_work(kernel):
                kernel.core = CoreKindAttr(CoreKind.CUBE)
                _check_tile_loops(kernel)
            else:
                settle_kind(kernel, CoreKind.VECTOR)


def _check_tile_loops(kernel: FuncOp) -> None:
    for loop in (op for op in all_ops(kernel) if type(op) is TileLoopOp):
        for op in all_ops(loop):
            if home_of(op) is CoreKind.CUBE:
                raise CompileError(
                    "a tile loop is shared among the vector cores, so it cannot hold a cube call",
                    "multiply its tiles with `@`, or loop over range(group, steps, groups)",
                    op.location,
                )
