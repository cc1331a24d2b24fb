"""What is constant about a ShapeInfo, and about the shape that a tensor carries."""

from typing import Any

from xdsl.ir import SSAValue

from ascpy.analysis.buffers import Buffers
from ascpy.dialects.asc.calls import IntrinsicOp
from ascpy.dialects.asc.values import DeclareOp, OffsetOp, constant_of


def dimensions(info: SSAValue, original: bool = False) -> list[int | None] | None:
    """None stands for what is known only at run time."""
    op = info.owner
    if not isinstance(op, IntrinsicOp) or "shape" not in op.FORM.positions:
        return None
    has_own = original and "original_shape" in op.FORM.positions
    array: Any = op.arg("original_shape" if has_own else "shape").owner
    return [constant_of(item) for item in array.inputs]


def _setters(tensor: SSAValue, buffers: Buffers) -> list[IntrinsicOp] | None:
    """The calls that may have given the tensor its shape, or None if they cannot be listed."""
    if tensor in buffers.given_to_cpp:
        return None
    op, own = tensor.owner, buffers.shapings.get(tensor, [])
    if isinstance(op, OffsetOp):
        inherited = _setters(op.base, buffers)
        return None if inherited is None else own + inherited
    return own if isinstance(op, IntrinsicOp | DeclareOp) else None


def has_shape(tensor: SSAValue, buffers: Buffers) -> bool:
    """False only where no `set_shape_info` can have reached it."""
    return _setters(tensor, buffers) != []


def shape_info_of(tensor: SSAValue, buffers: Buffers) -> SSAValue | None:
    """That of a tensor which is given a shape in one place only."""
    setters = _setters(tensor, buffers) or []
    return setters[0].arg("shape_info") if len(setters) == 1 else None
