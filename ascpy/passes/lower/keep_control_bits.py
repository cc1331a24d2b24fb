"""Makes a kernel independent of the CTRL bits that it finds, and puts back those that it changes.

The register outlives a kernel, and `InitSocState` resets every bit of it but the overflow mode.
"""

from typing import Any

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import SSAValue
from xdsl.passes import ModulePass

from ascpy.analysis.control_flow import Program
from ascpy.analysis.mask_state import resets_state
from ascpy.dialects import intrinsics
from ascpy.dialects.asc import types
from ascpy.dialects.asc.base import AscOp, insert_before
from ascpy.dialects.asc.calls import IntrinsicOp, form_class
from ascpy.dialects.asc.values import ConstantOp
from ascpy.dialects.intrinsics.traits import ON_CUBE, Clears, Reads, Sets, State, Verbatim, has
from ascpy.passes.exits import closed_kernels
from ascpy.passes.rewriting import constant_before

Field = tuple[int, int]

_OVERFLOW: Field = 48, 48
# What InitSocState leaves; any other field is 0.
_INITIAL = {(60, 60): 1}
# What the overflow mode applies to.
_NARROW = {"float16", "bfloat16", "complex32", "float8_e4m3fn", "float8_e5m2", "hifloat8"}
_HOLDERS = (types.LocalType, types.RegisterType, types.DtypeType)
_OBEYS, _SETS_BITS = Reads(State.OVERFLOW_MODE), Sets(State.CONTROL_BITS)


class KeepControlBits(ModulePass):
    name = "keep-control-bits"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for program in closed_kernels(op):
            _choose_overflow_mode(program)
        for program in closed_kernels(op):
            _end_atomic_stores(program)
            _end_cube_modes(program)
            setters = program.calls(_SETS_BITS)
            for field in dict.fromkeys(map(_field, setters)):
                _restore(program, field, [call for call in setters if _field(call) == field])


def _field(op: IntrinsicOp) -> Field:
    return op.const("start_bit"), op.const("end_bit")


def _access(anchor: AscOp, field: Field, value: SSAValue | int | None = None) -> AscOp:
    """Sets a field before `anchor`, or without a value gets it."""
    operands = [constant_before(anchor, bit, types.ScalarType.of("int8")) for bit in field]
    if value is None:
        op = form_class(intrinsics.GET_CTRL_SPR).make(operands, types.INT64, anchor.location)
    else:
        operands.append(constant_before(anchor, value) if isinstance(value, int) else value)
        op = form_class(intrinsics.SET_CTRL_SPR).make(operands, None, anchor.location)
    insert_before(anchor, op)
    return op


def _entry(program: Program) -> AscOp:
    return next(op for op in program.ops if type(op) is not ConstantOp)


def _obeys_overflow_mode(op: AscOp) -> bool:
    if not has(op, _OBEYS):
        return False
    if has(op, ON_CUBE):
        return True
    dtypes = [types.dtype_of(value) for value in op.inputs if isinstance(value.type, _HOLDERS)]
    # The first operand is the result, and a float32 never saturates.
    return not _NARROW.isdisjoint(dtypes) and (dtypes[0] != "float32" or has(op, Verbatim))


def _choose_overflow_mode(program: Program) -> None:
    """Infinity and NaN survive, as in NumPy, until the kernel says otherwise."""
    setters = {*program.doing(lambda op: has(op, _SETS_BITS) and _is_overflow(op))}
    unset = program.after([program.function], setters) - setters if setters else None
    if any(unset is None or op in unset for op in program.doing(_obeys_overflow_mode)):
        _access(_entry(program), _OVERFLOW, 1)


def _is_overflow(op: Any) -> bool:
    return _field(op) == _OVERFLOW


def _end_atomic_stores(program: Program) -> None:
    if switches := program.calls(Sets(State.ATOMIC_DTYPE)):
        ends = [*program.calls(Clears(State.ATOMIC_OPERATION)), *filter(resets_state, program.ops)]
        for leaving in program.returns_after(switches, ends):
            insert_before(
                leaving, form_class(intrinsics.SET_ATOMIC_NONE).make(location=leaving.location)
            )


def _end_cube_modes(program: Program) -> None:
    for kind in dict.fromkeys(type(op) for op in program.calls(Sets(State.CUBE_MODE))):
        calls = program.calls(kind.INTRINSIC)
        ends = [op for op in calls if op.const(kind.FORM.params[0].name) == 0]
        for leaving in program.returns_after([op for op in calls if op not in ends], ends):
            off = constant_before(leaving, False, types.BOOL)
            insert_before(leaving, kind.make([off], None, leaving.location))


def _restore(program: Program, field: Field, setters: list[IntrinsicOp]) -> None:
    initial = None if field == _OVERFLOW else _INITIAL.get(field, 0)

    def restores(setter: IntrinsicOp) -> bool:
        source: Any = setter.arg("value").owner
        if has(source, Reads(State.CONTROL_BITS)):
            return _field(source) == field and source not in program.after(setters)
        return initial is not None and setter.const("value") == initial

    changes = [op for op in setters if not restores(op)]
    stops: list[AscOp] = [*filter(restores, setters)]
    stops += filter(resets_state, program.ops if initial is not None else ())
    exits = program.returns_after(changes, stops)
    value: SSAValue | int | None = initial
    if exits and initial is None:
        getter = _access(_entry(program), field)
        getter.label, value = "old_overflow_mode", getter.results[0]
    for leaving in exits:
        _access(leaving, field, value)
