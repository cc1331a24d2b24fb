"""What Cast must give, from NumPy, ml_dtypes and the definitions of the formats that they lack.

Arrays are as `ops.cast` takes them: hifloat8, float4_e1m2, uint1 and complex32 are raw bits.
"""

import functools
import math
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

RAW = {"hifloat8": np.uint8, "float4_e1m2": np.uint8, "uint1": np.uint8, "complex32": np.uint32}


def hifloat8(code: int) -> float:
    """A sign, a prefix code for the exponent's width, the exponent, and the fraction."""
    sign, body = -1 if code >> 7 else 1, f"{code & 127:07b}"
    if code == 0x80:
        return math.nan
    if body == "1101111":
        return sign * math.inf
    for prefix, width in {"11": 4, "10": 3, "01": 2, "001": 1, "0001": 0}.items():
        if body.startswith(prefix):
            field, fraction = body[len(prefix) :][:width], body[len(prefix) + width :]
            exponent = int("1" + field[1:], 2) * (-1) ** int(field[0]) if width else 0
            return math.ldexp(sign * (1 + int(fraction, 2) / 2 ** len(fraction)), exponent)
    return math.ldexp(sign, int(body, 2) - 23) if int(body, 2) else 0.0


HIFLOAT8 = np.array([hifloat8(code) for code in range(256)])
FLOAT4_E1M2 = np.concatenate([np.arange(8) / 4, -(np.arange(8) / 4)])


def storage(name: str) -> np.dtype[Any]:
    known: Any = vars(ml_dtypes) | RAW
    dtype: np.dtype[Any] = np.dtype(known.get(name, name))
    return dtype


def values(stored: Array, name: str) -> Array:
    """The numbers in an array, exactly, in a dtype that NumPy computes with."""
    if name in ("hifloat8", "float4_e1m2"):
        return (HIFLOAT8 if name == "hifloat8" else FLOAT4_E1M2)[stored]
    if name == "complex32":
        return stored.reshape(-1).view(np.float16).astype(np.float32).view(np.complex64)
    if name in ("bool", "int4"):
        return stored.view(np.int8) if name == "bool" else stored.astype(np.int8)
    return stored.astype(np.float64) if "float" in name else stored


def _to_hifloat8(numbers: Array) -> Array:
    """Ties go away from zero. Infinity has the code that 1.5 * 2 ** 15 would have."""
    sizes = np.where(np.isinf(HIFLOAT8[:128]), 49152.0, HIFLOAT8[:128])
    codes = np.argsort(sizes)
    halfway = (sizes[codes][1:] + sizes[codes][:-1]) / 2
    nearest = codes[np.searchsorted(halfway, np.abs(numbers), side="right")]
    signed = np.where((numbers < 0) & (nearest != 0), nearest | 0x80, nearest)
    return np.where(np.isnan(numbers), 0x80, signed).astype(np.uint8)


def _to_float4(numbers: Array, name: str) -> Array:
    rounded = numbers.astype(np.float32).astype(ml_dtypes.bfloat16).astype(np.float32)
    largest = 6 if name == "float4_e2m1fn" else 1.75
    clamped = np.clip(np.nan_to_num(rounded, nan=0), -largest, largest)
    if name == "float4_e2m1fn":
        return np.asarray(clamped.astype(ml_dtypes.float4_e2m1fn))
    return np.asarray(np.rint(np.abs(clamped) * 4) + 8 * np.signbit(clamped), np.uint8)


def _saturated(numbers: Array, dtype: type[np.signedinteger[Any]]) -> Array:
    limits = np.iinfo(dtype)
    whole = np.where(np.abs(numbers) < -float(limits.min), numbers, 0).astype(dtype)
    whole[numbers >= -float(limits.min)] = limits.max
    whole[numbers <= float(limits.min)] = limits.min
    return whole


def _double_to_bfloat16(numbers: Array) -> Array:
    """ml_dtypes goes through float32, and so rounds twice."""
    unit = np.ldexp(1.0, np.maximum(np.frexp(numbers)[1], -125) - 8)
    return np.asarray(np.rint(numbers / unit) * unit).astype(ml_dtypes.bfloat16)


@np.errstate(all="ignore")
def expected(x: Array, src: str, dst: str) -> Array:
    """The cast of a flat array."""
    if src == dst:
        return x.copy()
    numbers = values(x, src)
    if dst == "complex32":
        return numbers.astype(np.complex64).view(np.float32).astype(np.float16).view(np.uint32)
    if dst in ("bool", "complex64"):
        return np.asarray(numbers != 0) if dst == "bool" else numbers.astype(np.complex64)
    numbers = numbers.real
    if dst == "hifloat8":
        return _to_hifloat8(numbers)
    if dst.startswith("float4"):
        return _to_float4(numbers, dst)
    if "int" in dst and "float" in src:
        is_wide = dst == "int64" or (dst == "uint8" and src != "float16")
        numbers = _saturated(numbers, np.int64 if is_wide else np.int32)
    elif src == "float64":
        numbers = np.where(np.abs(numbers) < 2.0**-127, np.copysign(0, numbers), numbers)
        numbers = _double_to_bfloat16(numbers) if dst == "bfloat16" else numbers
    elif dst == "bfloat16":
        numbers = numbers.astype(np.float32)
    return numbers.astype(storage(dst))


def _edges(name: str, rng: np.random.Generator) -> Array:
    """Every power of two, and the ties at each narrower precision, with their neighbours."""
    if "int" in name:
        places = np.arange(np.iinfo(name).bits, dtype=np.uint64)
        powers = np.uint64(1) << places
        ties = powers[:, None] + powers * np.array([0, 1, 3], np.uint64).reshape(3, 1, 1)
        near = np.concatenate([ties.ravel() + np.uint64(step) for step in (0, 1, 2**64 - 1)])
        return np.concatenate([near, -near]).astype(name)
    exponents = np.concatenate([np.arange(-152, 130), [-1074, -1023, -500, 500, 1023]])
    last_places = np.ldexp(1.0, -np.array([1, 2, 3, 4, 5, 7, 8, 10, 11, 23, 24]))
    fractions = np.concatenate([[1], 1 + last_places, 1 + 3 * last_places, 2 - last_places])
    scaled = rng.standard_normal(8192) * 2.0 ** rng.integers(-26, 66, 8192)
    others = [*scaled, 0, np.inf, np.nan]
    ties = np.append(np.ldexp(fractions, exponents[:, None]), others).astype(name)
    bits = ties.view(f"u{ties.itemsize}")
    near = np.concatenate([bits, bits + 1, bits - 1]).view(name)
    return np.concatenate([near, -near])


@functools.cache
@np.errstate(all="ignore")
def samples(name: str) -> Array:
    """Every bit pattern of a dtype of 16 bits or fewer; edges and random bits of a wider one."""
    dtype, rng = storage(name), np.random.default_rng(0)
    if dtype.itemsize <= 2:
        patterns = 2 if name == "uint1" else 16 if name.startswith(("float4", "int4")) else 0
        every = np.arange(patterns or 256**dtype.itemsize, dtype=f"u{dtype.itemsize}")
        return np.concatenate([every, rng.choice(every, 1024)]).view(dtype)
    noise = np.frombuffer(rng.bytes(8192 * dtype.itemsize), dtype)
    if "complex" not in name:
        return np.concatenate([_edges(name, rng), noise])
    parts = samples("float16" if name == "complex32" else "float32")
    return np.stack([parts, parts[::-1]], axis=1).view(dtype).ravel()


@np.errstate(all="ignore")
def mismatches(actual: Array, wanted: Array, name: str) -> Array:
    """The flat indices at which the bits differ, other than between two NaNs."""
    if "complex" in name:
        part = "float16" if name == "complex32" else "float32"
        return mismatches(actual.ravel().view(part), wanted.ravel().view(part), part) // 2
    bits = f"u{wanted.itemsize}"
    differing = np.flatnonzero(actual.ravel().view(bits) != wanted.ravel().view(bits))
    got, want = (values(array.ravel()[differing], name) for array in (actual, wanted))
    return np.asarray(differing[~(np.isnan(got) & np.isnan(want))])
