"""The rules of a vector function, and that registers stay inside one."""

import re
from typing import Any

from xdsl.context import Context
from xdsl.dialects.builtin import LocationAttr, ModuleOp
from xdsl.ir import Block
from xdsl.passes import ModulePass

from ascpy.analysis.buffers import Buffers
from ascpy.analysis.strides import record_of
from ascpy.diagnostics import CompileError, listing, warn
from ascpy.dialects.asc import control, types
from ascpy.dialects.asc.base import AscOp, all_ops, ops_in
from ascpy.dialects.asc.calls import IntrinsicOp
from ascpy.dialects.asc.values import (
    ConvertOp,
    DeclareOp,
    ItemOp,
    LoadOp,
    MemberOp,
    OffsetOp,
    StoreOp,
    constant_of,
)
from ascpy.dialects.dtypes import byte_size, lane_bits
from ascpy.dialects.intrinsics.casts import REGISTER_CASTS
from ascpy.dialects.intrinsics.schema import Param
from ascpy.dialects.target import BLOCK_BYTES, MAX_UNALIGNED_REGISTERS

_BARRIERS = {
    "VEC_STORE": ("VEC_LOAD", "VEC_STORE", "SCALAR_LOAD", "SCALAR_STORE"),
    "VEC_LOAD": ("VEC_STORE", "SCALAR_STORE"),
    "SCALAR_STORE": ("VEC_LOAD", "VEC_STORE"),
    "SCALAR_LOAD": ("VEC_STORE",),
    "VEC_ALL": ("VEC_ALL", "SCALAR_ALL"),
    "SCALAR_ALL": ("VEC_ALL",),
}
_BLOCK_ACCESSES = {
    f"reg_{name}" for name in ("load_blocks", "store_blocks", "gather", "gather_blocks", "scatter")
}
_UNALIGNED = {"UnalignRegForLoad": "reg_load", "UnalignRegForStore": "reg_store"}
_FIRST_WRITES = {
    "": "load or duplicate into the register first",
    "MaskReg": "make the mask with create_mask, update_mask or a comparison",
    "UnalignRegForLoad": "call load_unalign_pre first",
    "UnalignRegForStore": "call store_unalign first",
}


class CheckVectorFunctions(ModulePass):
    name = "check-vector-functions"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        functions = {f.symbol.data: (f, all_ops(f)) for f in ops_in(op.body.block)}
        for function, ops in functions.values():
            if function.kind.data == "vf":
                _check_inside(ops)
                _check_unaligned_count(ops)
                continue
            buffers = Buffers(ops)
            for inner in ops:
                if isinstance(inner, control.InvokeOp):
                    _check_alignment(inner, *functions[inner.symbol.data], buffers)
                elif _belongs_inside(inner) and inner.name != "asc.reg_cast_trait":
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


def misplaced(what: str, location: LocationAttr) -> CompileError:
    return CompileError(
        f"{what} cannot be used inside a vector function",
        "use asc.reg here, and do this in the kernel that calls it",
        location,
    )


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
            if own_check := _OWN_CHECKS.get(op.INTRINSIC.name):
                own_check(op)
        if isinstance(op, control.ForOp):
            # An earlier iteration may have written it.
            for inner in all_ops(op):
                if isinstance(inner, IntrinsicOp) and inner.parent is not op.body:
                    written |= {value for param, value in _operands(inner) if param.access == "w"}


def _check_unaligned_count(ops: list[AscOp]) -> None:
    """`reg.load` and `reg.store` each need one for a moment."""
    for kind, row in _UNALIGNED.items():
        held = types.ObjectType.of(kind)
        used = [op for op in ops if type(op) is DeclareOp and op.result.type is held]
        used = [op for op in used if op.results[0].first_use]
        brief = next((op for op in ops if _is(op, row)), None)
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
    held = [v.owner.inputs[0] if _is(v.owner, "reg_view") else v for v in values]
    return list(zip(op.FORM.params, held, strict=False))


def _is(op: Any, intrinsic: str) -> bool:
    return isinstance(op, IntrinsicOp) and op.INTRINSIC.name == intrinsic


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
        # Masked moves may fill a register part by part.
        is_read = param.access == "r" or (param.access == "rw" and not _is(op, "reg_move"))
        if is_read and isinstance(value.owner, DeclareOp) and value not in written:
            raise CompileError(
                f"{param.name} of {op.INTRINSIC.title} is read before anything has written it",
                _FIRST_WRITES[param.detail],
                op.location,
            )
    written.update(value for param, value in operands if "w" in param.access)


def _check_distribution(op: IntrinsicOp) -> None:
    """Ascend C does not tie a distribution to the dtype, and a mismatch moves the wrong bytes."""
    if op.FORM.params[-1].detail == "MaskDist":
        return
    dist, dtype = op.const("dist"), types.dtype_of(op.inputs[0])
    bits = lane_bits(dtype)

    def suits(name: str) -> bool:
        width = re.search(r"_B(\d+)$", name)
        if width is None:
            return name == "DIST_NORM" or bits < 64
        # A packing store names the wide lane, and stores either its own or the narrow dtype.
        narrow = int(width[1]) // (4 if "PACK4" in name else 2)
        is_packing = name.startswith("DIST_PACK")
        return bits == int(width[1]) or (is_packing and bits == narrow)

    if not suits(dist):
        options = filter(suits, op.FORM.params[-1].allowed)
        raise CompileError(
            f"{dist} does not suit {dtype}",
            f"use {listing([*options] or ['another dtype'])}",
            op.location,
        )


def _check_cast(op: IntrinsicOp) -> None:
    dst, src = types.dtype_of(op.arg("dst")), types.dtype_of(op.arg("src"))
    layouts, saturates, modes = REGISTER_CASTS[dst, src]
    trait = record_of(op, "trait")
    assert trait is not None
    saturations = ("NO_SAT", "SAT") if saturates else ()
    for field, allowed in [("layout", layouts), ("sat_mode", saturations), ("round_mode", modes)]:
        if allowed and trait.const(field) not in allowed:
            raise CompileError(
                f"the Ascend 950 cannot cast {src} to {dst} with {trait.const(field)} as {field}",
                f"use {listing(allowed)}",
                op.location,
            )


def _check_count(op: IntrinsicOp) -> None:
    count = op.optional_const("count")
    dtype = types.dtype_of(op.inputs[0])
    if count is not None and count > (lanes := 2048 // lane_bits(dtype)):
        raise CompileError(
            f"this stores {count:,} lanes, but a register of {dtype} has {lanes}",
            "store one register at a time",
            op.location,
        )


def _check_barrier(op: IntrinsicOp) -> None:
    src, dst = op.const("src"), op.const("dst")
    if dst not in _BARRIERS[src]:
        fix = f"after {src}, use {listing(_BARRIERS[src])}"
        raise CompileError(f"there is no barrier from {src} to {dst}", fix, op.location)


def _check_address_register(op: IntrinsicOp) -> None:
    for index in op.inputs[1::2]:
        while isinstance(index.owner, ConvertOp):
            index = index.owner.source
        block = index.owner
        if not (isinstance(block, Block) and isinstance(block.parent_op(), control.ForOp)):
            raise CompileError(
                "each index of an address register must be the counter of a `for i in range(n)`",
                "fold the rest into the stride or the address",
                op.location,
            )


def _alignment(op: IntrinsicOp) -> int:
    """The bytes that the op's address must be a multiple of."""
    if "dist" not in op.FORM.positions:
        return BLOCK_BYTES if op.INTRINSIC.name in _BLOCK_ACCESSES else 1
    dist = op.const("dist")
    if re.search("BRC|FIRST", dist):
        return 1
    return BLOCK_BYTES // 2 if dist in ("DIST_E2B_B16", "DIST_US", "DIST_PACK") else BLOCK_BYTES


def _check_alignment(
    call: control.InvokeOp, function: Any, ops: list[AscOp], buffers: Buffers
) -> None:
    """Checks the loads and stores whose whole address is constant."""
    if function.kind.data != "vf":
        return
    for op in ops:
        if not isinstance(op, IntrinsicOp) or (needed := _alignment(op)) == 1:
            continue
        address: Any = next(v for v in op.inputs if isinstance(v.type, types.UbPointerType))
        offsets = []
        while isinstance(address.owner, OffsetOp) or _is(address.owner, "reg_view_address"):
            if isinstance(address.owner, OffsetOp):
                offsets.append((types.dtype_of(address), constant_of(address.owner.offset)))
            address = address.owner.inputs[0]
        if any(count is None for _, count in offsets) or address.owner is not function.body:
            continue
        passed: Any = call.inputs[address.index].owner
        start = (
            buffers.placement(passed.inputs[0]).bit_offset if isinstance(passed, AscOp) else None
        )
        if start is None:
            continue
        if (byte := start // 8 + sum(byte_size(*offset) for offset in offsets)) % needed:
            raise CompileError(
                f"this is byte {byte:,} of its buffer, but it needs {needed}-byte alignment",
                "use an aligned offset, here and where the tensor is passed in; "
                "asc.reg.load and asc.reg.store take any",
                op.location,
            )


_OWN_CHECKS = {
    "reg_load_align": _check_distribution,
    "reg_store_align": _check_distribution,
    "reg_store": _check_count,
    "reg_store_unalign": _check_count,
    "reg_cast": _check_cast,
    "reg_local_mem_bar": _check_barrier,
    "reg_create_addr_reg": _check_address_register,
}
