"""Values of every dtype, as NumPy computes with them and as memory holds them."""

import ml_dtypes
import numpy as np

SHORT_NAMES = {
    **{
        f"{s}{n}": f"{name}{n}"
        for s, name in [("s", "int"), ("u", "uint")]
        for n in (8, 16, 32, 64)
    },
    **{"f16": "float16", "bf16": "bfloat16", "f32": "float32", "f64": "float64", "s4": "int4"},
    **{"c32": "complex32", "c64": "complex64", "hif8": "hifloat8", "bool": "bool"},
    **{"e4m3": "float8_e4m3fn", "e5m2": "float8_e5m2"},
    **{"e2m1": "float4_e2m1fn", "e1m2": "float4_e1m2"},
}
DTYPES = list(SHORT_NAMES.values())
NIBBLES = ("int4", "float4_e2m1fn", "float4_e1m2")

# NumPy cannot name these. Of hifloat8 only 0 and 1 to 15 are listed: they have 3 fraction bits.
_MAGNITUDES = {
    "float4_e1m2": {code: code / 4 for code in range(8)},
    "hifloat8": {0: 0.0}
    | {
        first + fraction: (1 + fraction / 8) * 2**exponent
        for exponent, first in enumerate([0x08, 0x10, 0x20, 0x28])
        for fraction in range(8)
    },
}


def dtypes(short_names):
    return [SHORT_NAMES[name] for name in short_names.split()]


def bits_of(dtype):
    if dtype in NIBBLES:
        return 4
    return {"complex32": 32, "hifloat8": 8}.get(dtype) or 8 * np.dtype(dtype).itemsize


def is_integer(dtype):
    return "int" in dtype


def encode(values, dtype):
    """The bytes of the values of `dtype` that are nearest to `values`."""
    values = np.asarray(values)
    if dtype == "complex32":
        return values.astype(np.complex64).view(np.float32).astype(np.float16).view(np.uint8)
    if dtype in _MAGNITUDES:
        codes, sizes = map(np.array, zip(*_MAGNITUDES[dtype].items(), strict=True))
        codes = codes[np.abs(np.abs(values)[:, None] - sizes).argmin(1)]
        stored = (codes | ((values < 0) & (codes > 0)) << bits_of(dtype) - 1).astype(np.uint8)
    else:
        stored = values.astype(dtype).view(np.uint8)
    return stored[::2] & 15 | stored[1::2] << 4 if dtype in NIBBLES else stored


def decode(stored, dtype):
    """Integers keep their dtype, so that they wrap; other values come back in double precision."""
    if dtype in NIBBLES:
        stored = np.stack([stored & 15, stored >> 4], axis=1).ravel()
    if dtype == "complex32":
        return stored.view(np.float16).astype(np.float64).view(np.complex128)
    if dtype in _MAGNITUDES:
        sign = 1 << bits_of(dtype) - 1
        sizes = [_MAGNITUDES[dtype].get(code % sign, np.nan) for code in stored.tolist()]
        return np.where(stored & sign, -1, 1) * sizes
    values = stored.view(dtype)
    if is_integer(dtype) or dtype == "bool":
        return values.astype(np.int8) if dtype == "int4" else values.copy()
    return values.astype(np.complex128 if "complex" in dtype else np.float64)


def rounded(values, dtype):
    return decode(encode(values, dtype), dtype)


def draw(dtype, nbytes, seed):
    """`nbytes` of any integers, or of floats of moderate size and both signs."""
    random, count = np.random.default_rng(seed), nbytes * 8 // bits_of(dtype)
    if is_integer(dtype) or dtype == "bool":
        return decode(random.integers(0, 2 if dtype == "bool" else 256, nbytes, np.uint8), dtype)
    if "complex" in dtype:
        # Small whole parts, so that products are exact in whatever order they are summed.
        return random.choice([-9, -4, -1, 2, 3, 7], 2 * count).astype(float).view(np.complex128)
    return rounded(random.normal(0, 4, count).clip(-12, 12), dtype)


def epsilon(dtype):
    return float(ml_dtypes.finfo({"complex32": "float16"}.get(dtype, dtype)).eps)
