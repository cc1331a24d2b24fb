"""Makes a kernel independent of the CTRL bits that it finds, and puts back those that it changes.

The register outlives a kernel, and `InitSocState` resets every bit of it but the overflow mode.
"""

from typing import Any

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import SSAValue
from xdsl.passes import ModulePass

from ascpy.analysis.exits import KernelPaths, paths_of_kernels
from ascpy.analysis.mask_state import resets_state
from ascpy.dialects.asc import types
from ascpy.dialects.asc.base import AscOp, insert_before
from ascpy.dialects.asc.calls import IntrinsicOp, form_class
from ascpy.dialects.asc.values import ConstantOp
from ascpy.dialects.intrinsics import INTRINSICS
from ascpy.passes.rewriting import constant_before

Field = tuple[int, int]

_OVERFLOW: Field = 48, 48
# What InitSocState leaves; any other field is 0.
_INITIAL = {(60, 60): 1}
# What the overflow mode applies to.
_NARROW = {"float16", "bfloat16", "complex32", "float8_e4m3fn", "float8_e5m2", "hifloat8"}
_COMPUTING = ("vector", "register", "reduce", "quantise", "advanced")
_HOLDERS = (types.LocalType, types.RegisterType, types.DtypeType)
_ATOMIC = tuple(f"asc.set_atomic_{what}" for what in ("add", "max", "min", "type"))


class KeepControlBits(ModulePass):
    name = "keep-control-bits"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for paths in paths_of_kernels(op):
            _choose_overflow_mode(paths)
        for paths in paths_of_kernels(op):
            _end_atomic_stores(paths)
            setters: Any = [call for call in paths.ops if call.name == "asc.set_ctrl_spr"]
            for field in dict.fromkeys(map(_field, setters)):
                _restore(paths, field, [call for call in setters if _field(call) == field])


def _field(op: IntrinsicOp) -> Field:
    return op.const("start_bit"), op.const("end_bit")


def _access(anchor: AscOp, field: Field, value: SSAValue | int | None = None) -> AscOp:
    """Sets a field before `anchor`, or without a value gets it."""
    operands = [constant_before(anchor, bit, types.ScalarType.of("int8")) for bit in field]
    if value is None:
        op = form_class("get_ctrl_spr").make(operands, types.INT64, anchor.location)
    else:
        operands.append(constant_before(anchor, value) if isinstance(value, int) else value)
        op = form_class("set_ctrl_spr").make(operands, None, anchor.location)
    insert_before(anchor, op)
    return op


def _entry(paths: KernelPaths) -> AscOp:
    return next(op for op in paths.ops if type(op) is not ConstantOp)


def _obeys_overflow_mode(op: AscOp) -> bool:
    if not isinstance(op, IntrinsicOp):
        return False
    dtypes = [types.dtype_of(value) for value in op.inputs if isinstance(value.type, _HOLDERS)]
    if _NARROW.isdisjoint(dtypes):
        return False
    if op.name in (*_ATOMIC, "asc.inline"):
        return True
    moves = op.INTRINSIC.name == "duplicate" or any(
        type(value.type) is types.UbPointerType for value in op.inputs
    )
    computes = INTRINSICS.family_of(op.INTRINSIC.name) in _COMPUTING and not moves
    # The first operand is the result, and a float32 never saturates.
    return computes and dtypes[0] != "float32"


def _choose_overflow_mode(paths: KernelPaths) -> None:
    """Infinity and NaN survive, as in NumPy, until the kernel says otherwise."""
    setters = {*paths.doing(lambda op: op.name == "asc.set_ctrl_spr" and _is_overflow(op))}
    unset = paths.after([paths.kernel], setters) - setters if setters else None
    if any(unset is None or op in unset for op in paths.each_doing(_obeys_overflow_mode)):
        _access(_entry(paths), _OVERFLOW, 1)


def _is_overflow(op: Any) -> bool:
    return _field(op) == _OVERFLOW


def _end_atomic_stores(paths: KernelPaths) -> None:
    if switches := [op for op in paths.ops if op.name in _ATOMIC]:
        ends = [op for op in paths.ops if op.name == "asc.set_atomic_none" or resets_state(op)]
        for leaving in paths.exits_after(switches, ends):
            insert_before(leaving, form_class("set_atomic_none").make(location=leaving.location))


def _restore(paths: KernelPaths, field: Field, setters: list[IntrinsicOp]) -> None:
    initial = None if field == _OVERFLOW else _INITIAL.get(field, 0)

    def restores(setter: IntrinsicOp) -> bool:
        source: Any = setter.arg("value").owner
        if getattr(source, "name", "") == "asc.get_ctrl_spr":
            return _field(source) == field and source not in paths.after(setters)
        return initial is not None and setter.const("value") == initial

    changes = [op for op in setters if not restores(op)]
    stops: list[AscOp] = [*filter(restores, setters)]
    stops += filter(resets_state, paths.ops if initial is not None else ())
    exits = paths.exits_after(changes, stops)
    value: SSAValue | int | None = initial
    if exits and initial is None:
        getter = _access(_entry(paths), field)
        getter.label, value = "old_overflow_mode", getter.results[0]
    for leaving in exits:
        _access(leaving, field, value)
