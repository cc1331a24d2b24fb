"""`cast` for every pair of dtypes and every mode, against exact arithmetic."""

import functools
import math
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest

import ascpy as asc
from support.bench import Bench
from support.elements import DTYPES, SHORT_NAMES, bits_of, draw, dtypes, is_integer, rounded
from support.vector_forms import COUNT_FORMS, MASK_FORMS, NBYTES, add_cases, refusal_of

FIVE = "RINT ROUND FLOOR CEIL TRUNC"
ALL_MODES = f"{FIVE} NONE ODD HYBRID"
SCALE = 2.0**-6
TABLE = {
    "s4": {"s16 f16 bf16": "NONE"},
    "s8": {"s16 s32 f16": "NONE"},
    "u8": {"u16 u32 f16": "NONE"},
    "s16": {"s4 u8 s32 u32 f32": "NONE", "f16": f"{FIVE} NONE"},
    "u16": {"u8 u32": "NONE"},
    "s32": {"u8 s16 u16 s64": "NONE", "f32": f"{FIVE} NONE", "f16": ALL_MODES},
    "u32": {"u8 s16 u16": "NONE"},
    "s64": {"s32": "NONE", "f32 f64": FIVE},
    "f16": {
        "f32": "NONE",
        "s4 s8 u8": f"{FIVE} NONE",
        "s16 s32 bf16": FIVE,
        "hif8": "ROUND HYBRID",
    },
    "bf16": {"f32": "NONE", "e2m1 e1m2 f16 s32": FIVE},
    "f32": {
        **{"bf16 f32 s16 s32 s64": FIVE, "f16": f"{FIVE} ODD NONE"},
        **{"e4m3 e5m2": "RINT", "hif8": "ROUND HYBRID"},
    },
    "f64": {"bf16 f32": FIVE, "s32 s64": "TRUNC"},
    **{"e2m1": {"bf16": "NONE"}, "e1m2": {"bf16": "NONE"}},
    **{"e4m3": {"f32": "NONE"}, "e5m2": {"f32": "NONE"}, "hif8": {"f16 f32": "NONE"}},
    "c32": {"c64": "NONE"},
    "c64": {"c64": FIVE, "c32": f"{FIVE} ODD NONE"},
}
CASTS = {
    (SHORT_NAMES[src], dst): modes.split()
    for src, row in TABLE.items()
    for results, modes in row.items()
    for dst in dtypes(results)
}
PARTS = {"complex32": "float16", "complex64": "float32"}
COUNT_ONLY = {"float64", *PARTS}
bench = Bench(NBYTES)


def largest(dtype):
    info = ml_dtypes.iinfo if is_integer(dtype) else ml_dtypes.finfo
    return {"hifloat8": 15, "float4_e1m2": 1.75}.get(dtype) or float(info(dtype).max)


def spacing(value, dtype):
    """From one value of `dtype` to the next, near `value`."""
    if is_integer(dtype):
        return Fraction(1)
    digits, lowest = {"hifloat8": (3, 0), "float4_e1m2": (2, 0)}.get(dtype) or (
        ml_dtypes.finfo(dtype).nmant,
        ml_dtypes.finfo(dtype).minexp,
    )
    return Fraction(2) ** (max(math.frexp(value)[1] - 1, lowest) - digits)


def convert(value, src, dst, mode):
    if (src, dst) == ("int32", "float16"):
        value, mode = value * SCALE, "RINT"
    step = Fraction(1) if src == dst else spacing(value, dst)
    steps = Fraction(value) / step
    below, above, inward = math.floor(steps), math.ceil(steps), math.trunc(steps)
    away = math.trunc(steps + Fraction(1 if steps > 0 else -1, 2))
    # Hybrid rounding is ties-away for every exponent that `sources` gives.
    by_mode = {"FLOOR": below, "CEIL": above, "TRUNC": inward, "ROUND": away, "HYBRID": away}
    whole = (by_mode | {"ODD": below if below % 2 else above}).get(mode, round(steps))
    if is_integer(dst):
        return min(max(whole, int(ml_dtypes.iinfo(dst).min)), int(ml_dtypes.iinfo(dst).max))
    return float(whole * step)


def sources(src, dst):
    """Values of every size that the result can hold or saturate, a quarter of them ties."""
    random, count = np.random.default_rng(0), NBYTES * 8 // bits_of(src)
    top = min(largest(src), largest(dst) * (4 if is_integer(dst) else 1), 2.0**62)
    sizes = top ** random.random(count) - random.random(count) * ("hifloat8" not in (src, dst))
    for index in range(0, count, 4):
        step = 1 if src == dst else float(spacing(sizes[index], dst))
        sizes[index] = min((sizes[index] // step + 0.5) * step, top)
    signs = random.choice([1] if src.startswith("u") else [1, -1], count)
    values = rounded(np.trunc(sizes * signs) if is_integer(src) else sizes * signs, src)
    return values | np.arange(count) % 2 if src == "int64" else values


def make(mode, t):
    if (t.a.dtype, t.d.dtype) == (asc.int32, asc.float16):
        asc.set_deq_scale(SCALE)
    return asc.cast, {"dst": t.d, "src": t.a, "round_mode": asc.RoundMode[f"CAST_{mode}"]}


def cases(src, dst):
    parts = PARTS.get(src, src), PARTS.get(dst, dst)
    values = sources(*parts).view(complex) if src in PARTS else sources(src, dst)
    operands = [(dst, draw(dst, NBYTES, 0)), (src, values)]

    def reference(mode, d, a):
        numbers = (a.view(float) if src in PARTS else a).tolist()
        results = np.array([convert(number, *parts, mode) for number in numbers])
        return results.view(complex) if src in PARTS else results

    checks = []
    for index, mode in enumerate(CASTS[src, dst]):
        masked = [] if COUNT_ONLY & {src, dst} else MASK_FORMS
        if "int64" in (src, dst):
            masked = [form for form in masked if not form.in_counter_mode]
        # Each mode runs by count and by mask, and each pair in every form.
        forms = [COUNT_FORMS[index % 2], *(masked[index % 3 :][:1] if index else masked)]
        call, expected = functools.partial(make, mode), functools.partial(reference, mode)
        checks.append(add_cases(bench, forms, operands, call, expected))
    return checks


CHECKS = {pair: cases(*pair) for pair in CASTS}


@pytest.mark.parametrize(("src", "dst"), CASTS)
def test_every_mode_rounds_as_it_says(src, dst):
    for check in CHECKS[src, dst]:
        check()


@pytest.mark.parametrize("src", DTYPES)
def test_other_pairs_and_modes_are_refused(src):
    for dst in DTYPES:
        modes = CASTS.get((src, dst))
        for mode in set(ALL_MODES.split()) - set(modes) if modes else ["NONE"]:
            text = refusal_of(functools.partial(make, mode), COUNT_FORMS[0], [dst, src])
            if modes:
                assert f"cannot cast {src} to {dst} with CAST_{mode}" in text
                assert all(f"CAST_{option}" in text.split("\n")[-1] for option in modes)
            else:
                assert f"does not take dst of {dst} and src of {src}" in text
        if modes and COUNT_ONLY & {src, dst}:
            text = refusal_of(functools.partial(make, modes[0]), MASK_FORMS[0], [dst, src])
            assert "in this form" in text and "round_mode, count" in text
