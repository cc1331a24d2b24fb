"""A kernel with the Matmul API is not split: the library has the cube core serve its code."""

from typing import Any

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block
from xdsl.passes import ModulePass

from ascpy.analysis.allocations import declares_pipe
from ascpy.analysis.core_kinds import declares_matmul, home_of, kernel_type_of, matmuls_of
from ascpy.diagnostics import CompileError
from ascpy.dialects import intrinsics
from ascpy.dialects.asc import values
from ascpy.dialects.asc.attributes import CoreKindAttr, KernelTypeAttr
from ascpy.dialects.asc.base import AscOp, all_ops, erase, move_before
from ascpy.dialects.asc.control import FuncOp, kernels_of
from ascpy.dialects.intrinsics.matmul import MatmulKind
from ascpy.dialects.intrinsics.traits import MEETS_CORES, Matmul, OnMatmul, has
from ascpy.dialects.target import CoreKind, KernelType
from ascpy.dialects.tile.registry import OPS as TILE_OPS
from ascpy.passes.cores.folding import settle_kind

_CUBE_ONLY = "matmul_cube_only"
# The library signals with these between a group's cores.
_RESERVED_FLAGS = 2
# A problem and its fix.
_Wrong = tuple[str, str] | None


class CheckMatmul(ModulePass):
    """Also settles the kernel's type."""

    name = "check-matmul"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for kernel in filter(matmuls_of, kernels_of(op)):
            cores = kernel_type_of(kernel) or KernelType.MIX_1_2
            if cores not in (KernelType.CUBE, KernelType.MIX_1_2):
                fix = "drop the option"
                raise CompileError("a Matmul cannot have this kernel_type", fix, kernel.location)
            kind = CoreKind.VECTOR if cores.vectors else CoreKind.CUBE
            kernel.cores, kernel.core = KernelTypeAttr(cores), CoreKindAttr(kind)
            settle_kind(kernel, kind)
            _check_registration(kernel)
            for each in all_ops(kernel):
                if wrong := _wrong_with_work(kernel, each, kind):
                    raise CompileError(*wrong, each.location)


class RegisterMatmul(ModulePass):
    """The cube core never comes back from the registration, so nothing may come before it."""

    name = "register-matmul"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for kernel in filter(matmuls_of, kernels_of(op)):
            call: Any = next(o for o in all_ops(kernel) if has(o, intrinsics.REGISTER_MATMUL))
            first = [call.arg("pipe").owner, call.arg("matmul").owner, call]
            first[0].label = first[0].label or "pipe"
            for each in reversed(first):
                if (top := kernel.body.first_op) is not each:
                    move_before(top, each)  # type: ignore[arg-type]
            # The TPipe's constructor now does this.
            rest = (o for o in kernel.body.ops if type(o) is not values.ConstantOp)
            after = next((o for o in rest if o not in first), None)
            if after is not None and has(after, intrinsics.INIT_SOC_STATE):
                erase(after)


def _check_registration(kernel: FuncOp) -> None:
    made = matmuls_of(kernel)
    calls: list[Any] = [op for op in all_ops(kernel) if has(op, intrinsics.REGISTER_MATMUL)]
    for extra in (*made[1:], *calls[1:]):
        raise CompileError(
            "a kernel makes one Matmul, and registers it once",
            "use the first for every product, with `init` for another tiling; or multiply with `@`",
            extra.location,
        )
    if made and not calls:
        fix = "call asc.adv.register_matmul(pipe, workspace, matmul, tiling) before its first use"
        raise CompileError("this Matmul is never registered", fix, made[0].location)
    if calls and calls[0].arg("workspace").owner is not kernel.body:
        fix = "pass that argument as it is, with no offset"
        problem = "the workspace of a Matmul must be an argument of the kernel"
        raise CompileError(problem, fix, calls[0].location)


def _wrong_with_work(kernel: FuncOp, op: AscOp, kind: CoreKind) -> _Wrong:
    if type(op) in TILE_OPS:
        return "a kernel cannot have both tile code and a Matmul", "multiply with `@`"
    if declares_matmul(op) and kind is CoreKind.CUBE:
        wrong = "a cube core has no UB for c", f"put c in GM, or drop {_CUBE_ONLY}"
        return wrong if MatmulKind.of(op.results[0].type).is_c_in_ub else None
    if has(op, OnMatmul):
        return _wrong_with_call(kernel, op, kind)
    if home_of(op) is CoreKind.CUBE:
        problem = "the Matmul has the cube core's memories and pipes, so this call cannot use them"
        return problem, "write the whole product with the Matmul, or with asc.mmad"
    if home_of(op) not in (None, kind) and not declares_pipe(op):
        return f"this is vector work, in a kernel with {_CUBE_ONLY}", "drop the option"
    if has(op, *MEETS_CORES) and kind is CoreKind.VECTOR:
        return _wrong_with_meeting(op)
    return None


def _wrong_with_call(kernel: FuncOp, op: Any, kind: CoreKind) -> _Wrong:
    row = op.INTRINSIC
    if kind is CoreKind.CUBE and has(op, OnMatmul(Matmul.IS_REQUEST)):
        return (
            f"ascpy compiles this form of {row.title} only for vector cores",
            f"drop {_CUBE_ONLY}",
        )
    if kind is CoreKind.VECTOR and has(op, OnMatmul(Matmul.IS_DIRECT)):
        return f"{row.title} is for a kernel that runs on the cube core", f"add {_CUBE_ONLY}=True"
    if row is intrinsics.MATMUL_INIT:
        holder: Any = values.root_of(op.arg("tiling")).owner
        if not isinstance(holder, Block) and holder.parent is not kernel.body:
            fix = "take it as an argument of the kernel, or make it at the top of the kernel's body"
            return "a Matmul goes on reading its tiling, and this one does not last", fix
    return None


def _wrong_with_meeting(op: Any) -> _Wrong:
    if op.FORM.level == "groups" or (op.optional_const("mode_id") or 0) >= 2:
        problem = "this waits for the cube core, which serves the Matmul and runs none of the code"
        return problem, "order the vector cores alone"
    if op.optional_const("flag_id") in range(_RESERVED_FLAGS):
        return "the Matmul signals with this flag", f"use an id from {_RESERVED_FLAGS} up"
    return None
