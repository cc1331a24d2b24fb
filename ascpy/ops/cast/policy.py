"""Cast's policy table: for each pair of dtypes, how to load it, convert it and store it.

Elements stay in the low bits of equal lanes from load to store. The width of those lanes is the
`pitch`; the widest dtype on the way decides how many elements one step of the loop converts.
"""

from enum import Enum, auto
from itertools import pairwise
from typing import Any, NamedTuple

import ascpy as asc
from ascpy import reg

_FLOATS = "float16 bfloat16 float32"
_IEEE_FP8 = "float8_e4m3fn float8_e5m2"
_FP8 = f"{_IEEE_FP8} hifloat8"
_FP4 = "float4_e2m1fn float4_e1m2"
_INTEGERS = "int8 uint8 int16 uint16 int32 uint32 int64"

# Sources, destinations and the dtypes between them. A later row overrides an earlier one.
_ROUTES = [
    (_FLOATS, f"{_FLOATS} int32 bool", ""),
    (_FLOATS, "int8 int16", "int32"),
    (_FLOATS, f"{_FP8} int64", "float32"),
    (_FLOATS, "uint8", "float32 int64"),
    ("float16", "uint8", "int32"),
    ("float16", "hifloat8 complex32", ""),
    (_FLOATS, _FP4, "bfloat16"),
    (_FP8, _FLOATS, "float32"),
    ("hifloat8", "float16", ""),
    (_FP8, _FP4, "float32 bfloat16"),
    (_FP4, _FLOATS, "bfloat16"),
    (_FP4, _FP8, "bfloat16 float32"),
    (_INTEGERS, f"{_INTEGERS} bool", ""),
    ("bool", "int8 uint8 int16", ""),
    ("bool int8 int16", "int32 int64", "int32"),
    ("int8 int16", "uint32", "int32"),
    ("int8", "uint16", "int16"),
    ("bool int8 uint8", _FLOATS, "float16"),
    ("int16 int32 int64", _FLOATS, "float32"),
    ("int16 uint1", "float16", ""),
    ("uint16", _FLOATS, "int32 float32"),
    ("uint32", _FLOATS, "int64 float32"),
    ("int32", "int4", "int16"),
    ("int64", "float64", ""),
    ("float64", "float32 bfloat16 int64 int32", ""),
    ("float32 bfloat16", "complex64", "float32"),
    ("complex64", "float32 bfloat16", "float32"),
    ("complex64", "complex32", ""),
    ("complex32", "float16 complex64", ""),
]
# What a register holds each of these as.
_HELD_AS: dict[asc.DataType, asc.DataType] = {
    asc.bool_: asc.int8,
    asc.uint1: asc.uint8,
    asc.float64: asc.uint64,
    asc.complex32: asc.uint32,
    asc.complex64: asc.uint64,
}
_PARTS: dict[asc.DataType, asc.DataType] = {asc.complex32: asc.float16, asc.complex64: asc.float32}

# The distributions, by an element's bits and its pitch. Four-bit elements move in pairs.
_LOADS = {
    (1, 16): reg.MaskDist.DIST_US,
    (4, 16): reg.LoadDist.DIST_UNPACK4_B8,
    (8, 16): reg.LoadDist.DIST_UNPACK_B8,
    (8, 32): reg.LoadDist.DIST_UNPACK4_B8,
    (16, 32): reg.LoadDist.DIST_UNPACK_B16,
    (32, 64): reg.LoadDist.DIST_UNPACK_B32,
    **{(bits, bits): reg.LoadDist.DIST_NORM for bits in (8, 16, 32, 64)},
}
_STORES = {
    (4, 16): reg.StoreDist.DIST_PACK4_B32,
    (8, 16): reg.StoreDist.DIST_PACK_B16,
    (8, 32): reg.StoreDist.DIST_PACK4_B32,
    (16, 32): reg.StoreDist.DIST_PACK_B32,
    (32, 64): reg.StoreDist.DIST_PACK_B64,
    **{(bits, bits): reg.StoreDist.DIST_NORM for bits in (8, 16, 32, 64)},
}


class Method(Enum):
    """How one dtype becomes the next."""

    INSTRUCTION = auto()
    # The low bits as they are, or with zeros above them.
    BITS = auto()
    NONZERO = auto()
    SELECT = auto()
    NARROW_DOUBLE = auto()
    TRUNCATE_DOUBLE = auto()
    MAKE_DOUBLE = auto()


class Step(NamedTuple):
    method: Method
    dtype: asc.DataType
    pitch: int
    round_mode: asc.RoundMode
    sat_mode: reg.SatMode


class Access(NamedTuple):
    """A load or a store; `stride` counts elements of `dtype`, or bytes where they are smaller."""

    dtype: asc.DataType
    pitch: int
    dist: Any
    stride: int


class Policy(NamedTuple):
    load: Access
    steps: tuple[Step, ...]
    store: Access
    # What one pass of the loop converts; a complex element converted as two floats is two lanes.
    lanes: int
    elements: int

    @property
    def is_copy(self) -> bool:
        return self.load.dtype.bits == self.store.dtype.bits and all(
            step.method is Method.BITS for step in self.steps
        )


def _method(src: asc.DataType, dst: asc.DataType) -> Method:
    if dst == asc.bool_:
        return Method.NONZERO
    if src == asc.uint1:
        return Method.SELECT
    if src == asc.float64:
        return Method.TRUNCATE_DOUBLE if dst.is_int() else Method.NARROW_DOUBLE
    if dst == asc.float64:
        return Method.MAKE_DOUBLE
    is_integral = (src.is_int() or src == asc.bool_) and dst.is_int() and dst != asc.int4
    keeps_bits = is_integral and (src.is_unsigned() or dst.bits <= src.bits)
    return Method.BITS if keeps_bits or src in _PARTS or dst in _PARTS else Method.INSTRUCTION


def _step(src: asc.DataType, dst: asc.DataType, pitch: int, saturates: bool) -> Step:
    method = _method(src, dst)
    pitch = 16 if dst.bits == 4 else max(pitch, dst.bits)
    round_mode = asc.RoundMode.CAST_ROUND if dst == asc.hifloat8 else asc.RoundMode.CAST_RINT
    return Step(
        method,
        _HELD_AS.get(dst, dst),
        pitch,
        asc.RoundMode.CAST_TRUNC if src.is_float() and dst.is_int() else round_mode,
        reg.SatMode.SAT if saturates else reg.SatMode.NO_SAT,
    )


def _access(dtype: asc.DataType, table: dict[Any, Any], pitch: int, lanes: int) -> Access:
    """The access with the widest pitch that the hardware has, up to `pitch`."""
    pitch = max(p for bits, p in table if bits == dtype.bits and p <= pitch)
    stride = lanes * dtype.bits // max(dtype.bits, 8)
    return Access(_HELD_AS.get(dtype, dtype), pitch, table[dtype.bits, pitch], stride)


def _double_policy(src: asc.DataType, dst: asc.DataType) -> Policy:
    """A 64-bit element is a lane in each of two registers, since 64-bit lanes are slow."""
    lanes = reg.lanes(asc.uint32)
    load = Access(asc.uint32, 32, reg.LoadDist.DIST_DINTLV_B32, 2 * lanes)
    interleaved = load._replace(dist=reg.StoreDist.DIST_INTLV_B32)
    store = interleaved if dst.bits == 64 else _access(dst, _STORES, 32, lanes)
    return Policy(load, (_step(src, dst, 32, False)._replace(pitch=32),), store, lanes, lanes)


def _policy(route: list[asc.DataType]) -> Policy:
    if asc.float64 in route:
        return _double_policy(*route)
    parts = 2 if all(dtype in _PARTS for dtype in route) else 1
    route = [_PARTS[dtype] for dtype in route] if parts == 2 else route
    widest = max(dtype.bits for dtype in route)
    lanes = 2048 // widest
    load = _access(route[0], _LOADS, widest, lanes)
    steps, pitch = [], load.pitch
    for src, dst in pairwise(route):
        # Floats clamp to int32 or int64, and only narrower integers then wrap.
        saturates = route[0].is_float() and dst in (asc.int32, asc.int64)
        steps.append(_step(src, dst, pitch, saturates))
        pitch = steps[-1].pitch
    store = _access(route[-1], _STORES, pitch, lanes)
    return Policy(load, tuple(steps), store, lanes, lanes // parts)


def _dtypes(names: str) -> list[asc.DataType]:
    return [asc.DataType(name) for name in names.split()]


_CONVERSIONS = {
    (src, dst): _policy(list(dict.fromkeys([src, *_dtypes(between), dst])))
    for sources, destinations, between in _ROUTES
    for src in _dtypes(sources)
    for dst in _dtypes(destinations)
    if src != dst
}
DTYPES = tuple(dict.fromkeys([*(dtype for pair in _CONVERSIONS for dtype in pair), asc.uint64]))
POLICIES = _CONVERSIONS | {(dtype, dtype): _policy([asc.uint8]) for dtype in DTYPES}


def detour(src: asc.DataType, dst: asc.DataType) -> asc.DataType | None:
    """The dtype, if any, that joins two supported pairs and keeps the most of `src`."""

    def fidelity(dtype: asc.DataType) -> tuple[bool, bool, int, bool]:
        is_alike = dtype.is_int() == src.is_int()
        return dtype.is_numeric(), is_alike, dtype.bits, dtype != asc.bfloat16

    joins = [dtype for dtype in DTYPES if (src, dtype) in POLICIES and (dtype, dst) in POLICIES]
    return max(joins, key=fidelity, default=None)
