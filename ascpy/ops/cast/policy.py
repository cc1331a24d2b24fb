"""Cast's pairs, and for each that tiles cannot hold, how to load it, convert it and store it.

Those stay in the low bits of equal lanes from load to store. The width of those lanes is the
`pitch`; the widest dtype on the way decides how many elements one step of the loop converts.
"""

from enum import Enum, auto
from itertools import pairwise, product
from typing import Any, NamedTuple

import ascpy as asc
from ascpy import reg

_FLOATS = "float16 bfloat16 float32"
_IEEE_FP8 = "float8_e4m3fn float8_e5m2"
_FP8 = f"{_IEEE_FP8} hifloat8"
_FP4 = "float4_e2m1fn float4_e1m2"
_INTEGERS = "int8 uint8 int16 uint16 int32 uint32 int64"

# The sources and destinations that tiles hold, and so `astype` converts.
_ON_TILES = [
    (_FLOATS, f"{_FLOATS} {_IEEE_FP8} int8 uint8 int16 int32 int64 bool"),
    (_IEEE_FP8, _FLOATS),
    (_INTEGERS, f"{_INTEGERS} {_FLOATS} bool"),
    ("bool", f"{_FLOATS} int8 uint8 int16 int32 int64"),
]
# The other pairs, and the dtypes between them. A later row overrides an earlier one.
_ROUTES = [
    (_FLOATS, "hifloat8", "float32"),
    ("float16", "hifloat8 complex32", ""),
    (_FLOATS, _FP4, "bfloat16"),
    ("hifloat8", _FLOATS, "float32"),
    ("hifloat8", "float16", ""),
    (_FP8, _FP4, "float32 bfloat16"),
    (_FP4, _FLOATS, "bfloat16"),
    (_FP4, _FP8, "bfloat16 float32"),
    ("uint1", "float16", ""),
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
    SELECT = auto()
    NARROW_DOUBLE = auto()
    TRUNCATE_DOUBLE = auto()
    MAKE_DOUBLE = auto()


class Step(NamedTuple):
    method: Method
    dtype: asc.DataType
    pitch: int
    round_mode: asc.RoundMode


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


def _method(src: asc.DataType, dst: asc.DataType) -> Method:
    if src == asc.uint1:
        return Method.SELECT
    if src == asc.float64:
        return Method.TRUNCATE_DOUBLE if dst.is_int() else Method.NARROW_DOUBLE
    if dst == asc.float64:
        return Method.MAKE_DOUBLE
    keeps_bits = dst == asc.int16 or src in _PARTS or dst in _PARTS
    return Method.BITS if keeps_bits else Method.INSTRUCTION


def _step(src: asc.DataType, dst: asc.DataType, pitch: int) -> Step:
    method = _method(src, dst)
    pitch = 16 if dst.bits == 4 else max(pitch, dst.bits)
    round_mode = asc.RoundMode.CAST_ROUND if dst == asc.hifloat8 else asc.RoundMode.CAST_RINT
    return Step(method, _HELD_AS.get(dst, dst), pitch, round_mode)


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
    return Policy(load, (_step(src, dst, 32)._replace(pitch=32),), store, lanes, lanes)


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
        steps.append(_step(src, dst, pitch))
        pitch = steps[-1].pitch
    store = _access(route[-1], _STORES, pitch, lanes)
    return Policy(load, tuple(steps), store, lanes, lanes // parts)


def _dtypes(names: str) -> list[asc.DataType]:
    return [asc.DataType(name) for name in names.split()]


POLICIES = {
    (src, dst): _policy(list(dict.fromkeys([src, *_dtypes(between), dst])))
    for sources, destinations, between in _ROUTES
    for src in _dtypes(sources)
    for dst in _dtypes(destinations)
    if src != dst
}
_CONVERSIONS = [*(p for own in _ON_TILES for p in product(*map(_dtypes, own))), *POLICIES]
DTYPES = tuple(dict.fromkeys([*(dtype for pair in _CONVERSIONS for dtype in pair), asc.uint64]))
PAIRS = dict.fromkeys([*_CONVERSIONS, *zip(DTYPES, DTYPES, strict=True)])


def is_copy(src: asc.DataType, dst: asc.DataType) -> bool:
    is_integral = (src.is_int() or src == asc.bool_) and dst.is_int()
    return src == dst or (is_integral and src.bits == dst.bits)


def detour(src: asc.DataType, dst: asc.DataType) -> asc.DataType | None:
    """The dtype, if any, that joins two supported pairs and keeps the most of `src`."""

    def fidelity(dtype: asc.DataType) -> tuple[bool, bool, int, bool]:
        is_alike = dtype.is_int() == src.is_int()
        return dtype.is_numeric(), is_alike, dtype.bits, dtype != asc.bfloat16

    joins = [dtype for dtype in DTYPES if (src, dtype) in PAIRS and (dtype, dst) in PAIRS]
    return max(joins, key=fidelity, default=None)
