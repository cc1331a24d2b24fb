"""Small edits that several passes make."""

import struct
from typing import Any

from xdsl.ir import Attribute, Operation, SSAValue

from ascpy.dialects.asc import types
from ascpy.dialects.asc.base import AscOp, insert_before
from ascpy.dialects.asc.values import ConstantOp, ConvertOp, constant_of
from ascpy.dialects.dtypes import INT_RANGES, fits, holds, to_float32


def make_before(
    anchor: Operation, kind: type[AscOp], operands: Any, result: Attribute, **properties: Any
) -> SSAValue:
    op = kind.make(operands, result, anchor.location, **properties)
    insert_before(anchor, op)
    return op.results[0]


def constant_before(anchor: Operation, value: Any, kind: Attribute = types.INT64) -> SSAValue:
    return make_before(anchor, ConstantOp, (), kind, value=value)


def _rounding_once(value: float) -> float:
    """C++ spells a half as a float, so the rare value that would round twice is rounded here."""
    near = to_float32(value)
    half = struct.pack("e", value)
    if fits(near, "float16") and struct.pack("e", near) == half:
        return float(value)
    return float(struct.unpack("e", half)[0])


def converted_before(anchor: Operation, value: SSAValue, dtype: str) -> SSAValue:
    """A number as `dtype`. A constant must be known to fit; the CPU model checks any other."""
    source, target = types.dtype_of(value), types.ScalarType.of(dtype)
    if source == dtype:
        return value
    constant = constant_of(value)
    if constant is not None:
        cast = bool if dtype == "bool" else int if dtype in INT_RANGES else float
        number = _rounding_once(constant) if dtype == "float16" else cast(constant)
        return constant_before(anchor, number, target)
    if dtype in INT_RANGES and dtype != "bool":
        mode = "exact" if holds(dtype, source) else "checked"
    else:
        mode = "exact" if source not in INT_RANGES and holds(dtype, source) else "cast"
    return make_before(anchor, ConvertOp, [value], target, mode=mode)
