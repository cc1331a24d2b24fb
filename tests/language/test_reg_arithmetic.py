"""Register arithmetic, comparisons, conversions and reductions, against NumPy."""

import ml_dtypes
import numpy as np

import ascpy as asc
from ascpy import reg
from support.register_cases import RegisterCases, lanes, loaded, numbers, store

cases = RegisterCases()
BF16 = np.dtype(ml_dtypes.bfloat16)
# The lanes that each mask leaves on.
ACTIVE = 21


def masked(values, others=0):
    return np.where(np.arange(len(values)) < ACTIVE, values, others).astype(values.dtype)


@asc.vf
def binary(y, a, b, c, call, extra):
    result = loaded(c)
    call(result, loaded(a), loaded(b), reg.update_mask(y.dtype, ACTIVE), *extra)
    store(y, result)


for call, dtypes, formula in [
    (reg.add, ["int8", "uint64", BF16], lambda a, b, c: a + b),
    (reg.sub, ["uint16", "float32"], lambda a, b, c: a - b),
    (reg.mul, ["int32", "float16"], lambda a, b, c: a * b),
    (reg.div, ["float32"], lambda a, b, c: a / b),
    (reg.div, ["int32"], lambda a, b, c: np.trunc(a / b).astype(a.dtype)),
    (reg.max, ["uint8", "float16"], lambda a, b, c: np.maximum(a, b)),
    (reg.min, ["int64", "float32"], lambda a, b, c: np.minimum(a, b)),
    (reg.prelu, ["float32"], lambda a, b, c: np.where(a > 0, a, a * b)),
    (reg.abs_sub, ["float16"], lambda a, b, c: abs(a - b)),
    (reg.exp_sub, ["float32"], lambda a, b, c: np.exp(a - b)),
    (reg.bitwise_and, ["int16"], lambda a, b, c: a & b),
    (reg.bitwise_or, ["uint32"], lambda a, b, c: a | b),
    (reg.bitwise_xor, ["int64"], lambda a, b, c: a ^ b),
    (reg.shift_left, ["int32"], lambda a, b, c: a << b),
    (reg.shift_right, ["int16", "int64"], lambda a, b, c: a >> b),
    (reg.mul_add_dst, ["int32", "float32"], lambda a, b, c: a * b + c),
    (reg.mul_dst_add, ["float32"], lambda a, b, c: c * a + b),
]:
    for dtype in map(np.dtype, dtypes):
        a, b, c = numbers(dtype, 0), numbers(dtype, 1, low=1, high=12), numbers(dtype, 2)
        name, result = f"{call.__name__}-{dtype}", formula(a, b, c)
        rtol = 1e-6 if call is reg.exp_sub else None
        cases.add(name, binary, [a, b, c], masked(result), call, (), rtol=rtol)
        if call in (reg.add, reg.max, reg.min):
            merging = (reg.MaskMergeMode.MERGING,)
            cases.add(f"{name}-merging", binary, [a, b, c], masked(result, c), call, merging)


@asc.vf
def unary(y, a, c, call, before, after):
    result = loaded(c)
    call(result, loaded(a), *before, reg.update_mask(a.dtype, ACTIVE), *after)
    store(y, result)


for call, dtype, scalar, formula in [
    (reg.abs, "int8", (), lambda a, c: abs(a)),
    (reg.neg, "float16", (), lambda a, c: -a),
    (reg.relu, "int32", (), lambda a, c: np.maximum(a, 0)),
    (reg.bitwise_not, "uint16", (), lambda a, c: ~a),
    (reg.adds, "uint8", (200,), lambda a, c: a + 200),
    (reg.adds, BF16, (1.5,), lambda a, c: (a + 1.5).astype(BF16)),
    (reg.muls, "int64", (-(2**40),), lambda a, c: a * -(2**40)),
    (reg.maxs, "float32", (2.5,), lambda a, c: np.maximum(a, 2.5)),
    (reg.mins, "int16", (-3,), lambda a, c: np.minimum(a, -3)),
    (reg.leaky_relu, "float16", (0.5,), lambda a, c: np.where(a > 0, a, a * 0.5)),
    (reg.axpy, "float32", (3,), lambda a, c: a * 3 + c),
    (reg.shift_lefts, "uint32", (5,), lambda a, c: a << 5),
    (reg.shift_rights, "int8", (2,), lambda a, c: a >> 2),
]:
    a, c = numbers(dtype, 3), numbers(dtype, 4)
    cases.add(f"{call.__name__}-{a.dtype}", unary, [a, c], masked(formula(a, c)), call, scalar, ())

positive = numbers("float32", 5, low=1)
for call, formula in [
    *[(reg.exp, np.exp), (reg.ln, np.log), (reg.log2, np.log2)],
    *[(reg.log10, np.log10), (reg.sqrt, np.sqrt)],
]:
    result = masked(formula(positive))
    cases.add(call.__name__, unary, [positive, positive], result, call, (), (), rtol=1e-6)

quarters = numbers("float32", 6)
for mode, formula in {
    **{"RINT": np.rint, "FLOOR": np.floor, "CEIL": np.ceil, "TRUNC": np.trunc},
    "ROUND": lambda a: np.trunc(a + np.copysign(0.5, a)),
}.items():
    round_mode, whole = asc.RoundMode[f"CAST_{mode}"], masked(formula(quarters))
    cases.add(f"truncate-{mode}", unary, [quarters] * 2, whole, reg.truncate, (), (round_mode,))


def first_lanes(values, dtype):
    return np.pad(np.asarray(values, dtype), (0, lanes(dtype) - len(values)))


for narrow, wide in [("float32", "float32"), ("int16", "int32")]:
    a, c = numbers(narrow, 7), numbers(wide, 8)
    sums = first_lanes([a[:ACTIVE].sum()], wide)
    cases.add(f"reduce_sum-{narrow}", unary, [a, c], sums, reg.reduce_sum, (), ())
    sums = first_lanes(masked(a).reshape(8, -1).sum(1), wide)
    cases.add(f"reduce_block_sum-{narrow}", unary, [a, c], sums, reg.reduce_block_sum, (), ())

a = np.random.default_rng(9).permutation(64).astype(np.int32) - 30
for whole, blocks, find, neutral in [
    (reg.reduce_max, reg.reduce_block_max, np.argmax, -(2**31)),
    (reg.reduce_min, reg.reduce_block_min, np.argmin, 2**31 - 1),
]:
    place = find(a[:ACTIVE])
    cases.add(whole.__name__, unary, [a, a], first_lanes([a[place], place], "int32"), whole, (), ())
    extremes = [row[find(row)] for row in masked(a, neutral).reshape(8, 8)]
    cases.add(blocks.__name__, unary, [a, a], first_lanes(extremes, "int32"), blocks, (), ())
pairs = first_lanes(masked(quarters).reshape(-1, 2).sum(1), "float32")
cases.add("reduce_pair_sum", unary, [quarters] * 2, pairs, reg.reduce_pair_sum, (), ())


@asc.vf
def choose(y, a, b, mode, scalar):
    first, second, chosen = loaded(a), loaded(b), reg.MaskReg()
    if scalar is None:
        reg.compare(chosen, first, second, reg.update_mask(a.dtype, ACTIVE), mode)
    else:
        reg.compares(chosen, first, scalar, reg.update_mask(a.dtype, ACTIVE), mode)
    reg.neg(second, first, reg.create_mask(a.dtype))
    reg.select(first, first, second, chosen)
    store(y, first)


for mode in asc.CMPMODE:
    for dtype, scalar in [("int8", None), ("float32", 0.5)]:
        a, b = (numbers(dtype, seed, low=1, high=4) for seed in (10, 11))
        holds = masked(getattr(a, f"__{mode.name.lower()}__")(scalar or b))
        name = f"compare{'s' * bool(scalar)}-{mode.name}"
        cases.add(name, choose, [a, b], np.where(holds, a, -a), mode, scalar)


@asc.vf
def wide_arithmetic(y, a, b, call):
    """Treats its inputs as 64 low words and then 64 high ones."""
    mask, carry = reg.create_mask(y.dtype), reg.MaskReg()
    low, high = reg.RegTensor(y.dtype), reg.RegTensor(y.dtype)
    if call is reg.mull:
        reg.mull(low, high, loaded(a), loaded(b), mask)
    else:
        call(carry, low, loaded(a), loaded(b), mask)
        call(carry, high, loaded(a + 64), loaded(b + 64), carry, mask)
    store(y, low)
    store(y + 64, high)


def words(values):
    return values.view(np.uint32).reshape(-1, 2).T.ravel()


a, b = np.random.default_rng(12).integers(0, 2**64, (2, 64), np.uint64)
for call, result in [
    (reg.add_carry, a + b),
    (reg.sub_carry, a - b),
    (reg.mull, (a & 0xFFFFFFFF) * (b & 0xFFFFFFFF)),
]:
    cases.add(call.__name__, wide_arithmetic, [words(a), words(b)], words(result), call)


@asc.vf
def widen_slot(y, a, layout):
    wide = reg.RegTensor(y.dtype)
    reg.cast(wide, loaded(a), reg.create_mask(a.dtype), reg.CastTrait(layout))
    store(y, wide)


for narrow, wide, slot in [("float16", "float32", 1), (ml_dtypes.float8_e5m2, "float32", 3)]:
    a = numbers(narrow, 13)
    chosen = a[slot :: len(a) // 64].astype(wide)
    layout = reg.RegLayout[["ZERO", "ONE", "TWO", "THREE"][slot]]
    cases.add(f"cast-{a.dtype}-{layout.name}", widen_slot, [a], chosen, layout)


@asc.vf
def narrow_bytes(y, a, sat_mode):
    mask, narrow = reg.create_mask(a.dtype), reg.RegTensor(y.dtype)
    reg.cast(narrow, loaded(a), mask, reg.CastTrait(sat_mode=sat_mode))
    reg.store_align(y, narrow, mask, reg.StoreDist.DIST_PACK4_B32)


def narrow_as_the_trait_says(y, a, sat_mode):
    asc.set_ctrl_spr(60, 60, 0)
    narrow_bytes(y, a, sat_mode)


a = numbers("int32", 14, low=-500, high=500)
for sat_mode, result in [(reg.SatMode.SAT, a.clip(0, 255)), (reg.SatMode.NO_SAT, a)]:
    name = f"cast-{sat_mode.name}"
    cases.add(name, narrow_as_the_trait_says, [a], result.astype(np.uint8), sat_mode)


@cases.each()
def test_equals_numpy(index):
    cases.check(index)
