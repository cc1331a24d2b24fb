"""The rules of a vector function, and that registers stay inside one."""

from typing import Any

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from ascpy.analysis.aliases import constant_offset, views
from ascpy.analysis.buffers import Buffers
from ascpy.diagnostics import CompileError, misplaced, warn
from ascpy.dialects.asc import control, types
from ascpy.dialects.asc.base import AscOp, all_ops
from ascpy.dialects.asc.calls import IntrinsicOp
from ascpy.dialects.asc.values import (
    DeclareOp,
    ItemOp,
    LoadOp,
    MemberOp,
    StoreOp,
)
from ascpy.dialects.intrinsics.arguments import Call, Operand
from ascpy.dialects.intrinsics.footprints import Aligns
from ascpy.dialects.intrinsics.schema import Param
from ascpy.dialects.intrinsics.traits import Borrows, FillsLanes, Gives, Result, has
from ascpy.dialects.target import MAX_UNALIGNED_REGISTERS

_UNALIGNED = ("UnalignRegForLoad", "UnalignRegForStore")
_VIEW, _CONSTANT = Gives(Result.VIEW), Gives(Result.CONSTANT)
_FIRST_WRITES = {
    "": "load or duplicate into the register first",
    "MaskReg": "make the mask with create_mask, update_mask or a comparison",
    "UnalignRegForLoad": "call load_unalign_pre first",
    "UnalignRegForStore": "call store_unalign first",
}


class CheckVectorFunctions(ModulePass):
    name = "check-vector-functions"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        functions = {f.symbol.data: (f, all_ops(f)) for f in control.functions_of(op)}
        for function, ops in functions.values():
            if function.kind.data == "vf":
                _check_inside(ops)
                _check_unaligned_count(ops)
                continue
            buffers = Buffers(ops if len(functions) > 1 else [])
            for inner in ops:
                if isinstance(inner, control.InvokeOp):
                    _check_alignment(inner, *functions[inner.symbol.data], buffers)
                elif _belongs_inside(inner) and not has(inner, _CONSTANT):
                    raise CompileError(
                        "registers exist only inside a vector function",
                        "move this into a function decorated with @asc.vf",
                        inner.location,
                    )


def _belongs_inside(op: AscOp) -> bool:
    if isinstance(op, DeclareOp):
        kind = op.result.type
        return isinstance(kind, types.RegisterType) or "Reg" in kind.data[0]
    return isinstance(op, IntrinsicOp) and op.INTRINSIC.in_vector_function


def _in_loop(op: Any) -> bool:
    parent = op.parent_op()
    return parent is not None and (isinstance(parent, control.ForOp) or _in_loop(parent))


def _check_inside(ops: list[AscOp]) -> None:
    written: set[Any] = set()
    for op in ops:
        if isinstance(op, IntrinsicOp | DeclareOp) and not _belongs_inside(op):
            what = op.INTRINSIC.title if isinstance(op, IntrinsicOp) else op.result.type.describe()
            raise misplaced(what, op.location)
        if isinstance(op, ItemOp | MemberOp):
            raise CompileError(
                "a vector function has no arrays or structs", "pass numbers one by one", op.location
            )
        if isinstance(op, control.IfOp) and _in_loop(op):
            warn(
                "a run-time branch turns the hardware loop around it into a slower software loop",
                "move the branch out of the loop, or use a mask",
                op.location,
            )
        if isinstance(op, IntrinsicOp):
            _check_written(op, written)
            _check_cursor(op)
        if isinstance(op, control.ForOp):
            # An earlier iteration may have written it.
            for inner in all_ops(op):
                if isinstance(inner, IntrinsicOp) and inner.parent is not op.body:
                    written |= {value for param, value in _operands(inner) if param.access == "w"}


def _check_unaligned_count(ops: list[AscOp]) -> None:
    """`reg.load` and `reg.store` each need one for a moment."""
    for kind in _UNALIGNED:
        held, borrows = types.ObjectType.of(kind), Borrows(kind)
        used = [op for op in ops if type(op) is DeclareOp and op.result.type is held]
        used = [op for op in used if op.results[0].first_use]
        brief = next((op for op in ops if has(op, borrows)), None)
        takers = [op for op in ops if op in used or op is brief] if used else []
        if len(takers) > MAX_UNALIGNED_REGISTERS:
            counted = f", counting one for {brief.INTRINSIC.title}" if brief else ""  # type: ignore[attr-defined]
            raise CompileError(
                f"this vector function needs {len(takers)} {kind}{counted}, and the device "
                f"compiler has {MAX_UNALIGNED_REGISTERS}",
                "use one again once its run of accesses is over, or split the function",
                takers[MAX_UNALIGNED_REGISTERS].location,
            )


def _operands(op: IntrinsicOp) -> list[tuple[Param, Any]]:
    """Each parameter with its value; for a view, the register itself."""
    values: Any = op.inputs
    held = [v.owner.inputs[0] if has(v.owner, _VIEW) else v for v in values]
    return list(zip(op.FORM.params, held, strict=False))


def _check_cursor(op: IntrinsicOp) -> None:
    """C++ would advance any pointer, behind the back of the Python name that it came from."""
    if "cursor" not in op.FORM.positions:
        return
    read = op.arg("cursor").owner
    if not isinstance(read, LoadOp) or any(
        isinstance(use.operation, StoreOp) for use in read.place.uses
    ):
        raise CompileError(
            f"this form of {op.INTRINSIC.title} advances its address, so it needs a Cursor",
            "make `cursor = asc.reg.Cursor(address)` first, and pass that",
            op.location,
        )


def _check_written(op: IntrinsicOp, written: set[Any]) -> None:
    operands = _operands(op)
    for param, value in operands:
        is_read = param.access == "r" or (param.access == "rw" and not has(op, FillsLanes))
        if is_read and isinstance(value.owner, DeclareOp) and value not in written:
            raise CompileError(
                f"{param.name} of {op.INTRINSIC.title} is read before anything has written it",
                _FIRST_WRITES[param.detail],
                op.location,
            )
    written.update(value for param, value in operands if "w" in param.access)


def _check_alignment(
    call: control.InvokeOp, function: Any, ops: list[AscOp], buffers: Buffers
) -> None:
    """Checks the loads and stores whose whole address is constant."""
    if function.kind.data != "vf":
        return
    for op in ops:
        if not isinstance(op, IntrinsicOp) or not (aligns := op.FORM.one(Aligns)):
            continue
        chain = views(next(v for v in op.inputs if isinstance(v.type, types.UbPointerType)))
        (bits, is_exact), argument = constant_offset(chain), chain[-1]
        if not is_exact or argument not in function.body.args:
            continue
        passed = call.inputs[function.body.args.index(argument)].owner
        start = (
            buffers.placement(passed.inputs[0]).bit_offset if isinstance(passed, AscOp) else None
        )
        needed = aligns(Call(op), Operand("", chain[0]))
        if start is not None and (byte := start // 8 + (bits + 7) // 8) % needed:
            raise CompileError(
                f"this is byte {byte:,} of its buffer, but it needs {needed}-byte alignment",
                "use an aligned offset, here and where the tensor is passed in; "
                "asc.reg.load and asc.reg.store take any",
                op.location,
            )
