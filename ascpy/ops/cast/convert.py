"""Converts one tile: with `astype`, or else in a vector function, as its policy says."""

from typing import Any

import ascpy as asc
from ascpy import reg
from ascpy.ops.cast.doubles import make_double, narrow_double, truncate_double
from ascpy.ops.cast.policy import Access, Method, Policy, Step


@asc.jit
def convert_tile(y: Any, x: Any, count: Any, src: asc.DataType, dst: asc.DataType) -> None:
    # CANN reads the byte of a bool as a number.
    value = asc.tensor(x.reinterpret_cast(asc.int8 if src == asc.bool_ else src), (count,))
    # It clamps the floats that have a wide range to int64 before it wraps them to uint8.
    is_wrapped_wide = dst == asc.uint8 and src in (asc.float32, asc.bfloat16)
    result = asc.tensor(y.reinterpret_cast(dst), (count,))
    result[:] = (value.astype(asc.int64) if is_wrapped_wide else value).astype(dst)


def unsigned(bits: int) -> asc.DataType:
    return asc.DataType(f"uint{bits}")


@asc.vf
def respace(value: reg.RegTensor, pitch: Any, wanted: Any) -> reg.RegTensor:
    """Moves each element into a lane of twice the width, zero above it, or of half the width."""
    if pitch == wanted:
        return value
    spaced = reg.RegTensor(unsigned(wanted))
    move = reg.unpack if wanted > pitch else reg.pack
    move(spaced, reg.view(value, unsigned(pitch)))
    return reg.view(spaced, value.dtype)


@asc.vf
def apply(step: Step, value: Any, mask: reg.MaskReg) -> Any:
    if step.method is Method.BITS:
        return reg.view(value, step.dtype)
    if step.method is Method.SELECT:
        ones = reg.RegTensor(step.dtype)
        reg.duplicate(ones, 1, value)
        return ones
    if step.method is Method.NARROW_DOUBLE:
        return narrow_double(*value, step.dtype, mask)
    if step.method is Method.TRUNCATE_DOUBLE:
        return truncate_double(*value, step.dtype, mask)
    if step.method is Method.MAKE_DOUBLE:
        return make_double(*value, mask)
    converted = reg.RegTensor(step.dtype)
    reg.cast(converted, value, mask, reg.CastTrait(round_mode=step.round_mode))
    return converted


@asc.vf
def loaded(src: reg.Cursor, step: int, load: Access) -> Any:
    if load.dist is reg.LoadDist.DIST_DINTLV_B32:
        low, high = reg.RegTensor(load.dtype), reg.RegTensor(load.dtype)
        reg.load_align(low, high, src, step, load.dist)
        return low, high
    value: Any = reg.MaskReg() if load.dist is reg.MaskDist.DIST_US else reg.RegTensor(load.dtype)
    reg.load_align(value, src, step, load.dist)
    return value


@asc.vf
def convert(y: Any, x: Any, loops: Any, in_step: int, out_step: int, policy: Policy) -> None:
    """Converts whole registers: the lanes past a tile's end are never copied out."""
    load, store = policy.load, policy.store
    src, dst = reg.Cursor(reg.view(x, load.dtype)), reg.Cursor(reg.view(y, store.dtype))
    everything = reg.create_mask(asc.uint8)
    stored = everything
    if policy.lanes * store.pitch < 2048:
        stored = reg.create_mask(asc.uint8, reg.MaskPattern.H)
    for turn in range(loops):
        value, pitch = loaded(src, in_step, load), load.pitch
        for step in policy.steps:
            value = apply(step, respace(value, pitch, step.pitch), everything)
            pitch = step.pitch
        if isinstance(value, tuple):
            # A store of two registers takes no cursor.
            (low, high), address = value, reg.view(y, store.dtype) + turn * out_step
            reg.store_align(address, low, high, stored, store.dist)
        else:
            reg.store_align(dst, respace(value, pitch, store.pitch), out_step, stored, store.dist)
