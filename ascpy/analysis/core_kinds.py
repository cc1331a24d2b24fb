"""Which kind of core a call runs on, and which kinds a kernel needs."""

from typing import Any

from xdsl.ir import Operation

from ascpy.dialects.asc import control, types, values
from ascpy.dialects.asc.base import AscOp, all_ops
from ascpy.dialects.asc.calls import IntrinsicOp
from ascpy.dialects.intrinsics.traits import (
    MEETS_CORES,
    ON_CUBE,
    Clears,
    Drains,
    Reads,
    Sets,
    State,
    has,
)
from ascpy.dialects.target import CoreKind, Event, KernelType, Memory, Pipe

_VECTOR_STATE = [
    verb(State[name])
    for verb in (Reads, Sets, Clears)
    for name in ("MASK", "COUNTER_MODE", "PAD_VALUE", "DEQ_SCALE", "MERGED_COUNTS", "FLOOR")
]


def does_cube_work(kernel: Operation) -> bool:
    return any(has(op, ON_CUBE) or getattr(op, "is_product", False) for op in all_ops(kernel))


def declares_matmul(op: Operation) -> bool:
    return type(op) is values.DeclareOp and op.result.type.data[0] == "Matmul"


def matmuls_of(kernel: Operation) -> list[AscOp]:
    return [*filter(declares_matmul, all_ops(kernel))]


def kernel_type_of(kernel: control.FuncOp) -> KernelType | None:
    """What was asked for or inferred; None for a vector kernel that asks for nothing."""
    return None if kernel.cores is None else kernel.cores.data


def vectors_per_block(kernel: control.FuncOp) -> int:
    """Until `split-cores`, a kernel with cube work is taken to need both vector cores."""
    if (declared := kernel_type_of(kernel)) is not None:
        return declared.vectors
    return CoreKind.VECTOR.core.per_group if has_cube_core(kernel) else 1


def has_cube_core(kernel: control.FuncOp) -> bool:
    declared = kernel_type_of(kernel)
    is_marked = kernel.core is not None and kernel.core.data is CoreKind.CUBE
    return is_marked or (declared is not None and declared.cubes > 0)


def owner_of(memory: Memory) -> CoreKind:
    return CoreKind.VECTOR if memory is Memory.UB else CoreKind.CUBE


def _only(test: Any) -> CoreKind | None:
    kinds = [kind for kind in CoreKind if test(kind.core)]
    return kinds[0] if len(kinds) == 1 else None


def home_of(op: Operation) -> CoreKind | None:
    """The one kind of core that can run it, or None if each can."""
    if type(op) is control.InvokeOp:
        return CoreKind.VECTOR
    if type(op) is values.DeclareOp:
        return CoreKind.VECTOR if op.results[0].type is types.PIPE else None
    if not isinstance(op, IntrinsicOp):
        return None
    form, given = op.FORM, [value.type for value in op.inputs]
    if has(op, ON_CUBE):
        return CoreKind.CUBE
    named = op.optional_const("pipe") if "event" not in form.positions else None
    pipe = form.pipe or (named and Pipe.of_id(named))
    if pipe and (home := _only(lambda core: pipe in core.pipes)):
        return home
    if event := op.optional_const("event"):
        if any(type(kind) is types.ObjectType for kind in given):
            return CoreKind.VECTOR
        return _only(lambda core: Event.named(event) in core.events)
    is_among_vectors = has(op, Drains) and has(op, *MEETS_CORES) and form.level != "groups"
    uses_objects = any(type(kind) is types.ObjectType for kind in given)
    uses_ub = form.pipe and any(type(kind) is types.LocalType for kind in given)
    is_vector = uses_ub or uses_objects or is_among_vectors or form.on_model
    return CoreKind.VECTOR if is_vector or has(op, *_VECTOR_STATE) else None
