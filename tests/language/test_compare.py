"""compare, compare_scalar, select and the compare-mask register, against NumPy."""

import functools
import operator

import numpy as np
import pytest

import ascpy as asc
from support.bench import Bench
from support.elements import bits_of, draw, dtypes, encode, rounded
from support.ir_text import assert_round_trips
from support.snippets import ARGUMENTS, assert_refused, assert_warned, kernel_with, source_with
from support.vector_forms import COUNT_FORMS, MASK_FORMS, NBYTES, Call, Form

MASKED, COUNTED = dtypes("s16 u16 s32 u32 f16 bf16 f32"), dtypes("s8 u8 s64 u64")
OWN_MASKS = [form for form in MASK_FORMS if not form.from_state]
MODES, DENSE = asc.SelMode, asc.BinaryRepeatParams()
BENCH, CASES = Bench(NBYTES), {}
OLD_BYTES = draw("uint8", NBYTES, 0)


def packed(truth):
    return np.packbits(truth, bitorder="little")


def few_values(dtype, seed):
    """So that every comparison has both results."""
    return rounded(np.random.default_rng(seed).integers(1, 6, NBYTES * 8 // bits_of(dtype)), dtype)


def forms_for(dtype, mask_forms):
    """Every form for two dtypes, and one of each kind for the others."""
    if dtype in ("float16", "float32"):
        return COUNT_FORMS + mask_forms
    return COUNT_FORMS[1:] + mask_forms[1:3] * (dtype in MASKED)


def add_compare(dtype, form, mode, with_scalar):
    call = Call(form, [dtype] * (3 - with_scalar))
    if form == Form("count"):
        call.length = 2 * call.lanes
    a, b = few_values(dtype, 1), few_values(dtype, 2)
    function = asc.compare_scalar if with_scalar else asc.compare

    def body(t):
        second = {"src1_scalar": 3} if with_scalar else {"src1": t.b}
        call.make(t, function, {"dst": t.d, "src0": t.a, **second, "cmp_mode": mode})

    lanes = max(call.lanes, 64)
    places = call.positions()
    truth = np.zeros((places[-1] // lanes + 1) * lanes, bool)
    test = getattr(operator, mode.name.lower())
    truth[places] = test(a[call.indices(1)], 3 if with_scalar else b[call.indices(2)])
    expected = np.concatenate([packed(truth), OLD_BYTES[truth.size // 8 :]])
    result = BENCH.add(body, ("uint8", OLD_BYTES), (dtype, a), (dtype, b))
    CASES[f"{function.__name__}-{dtype}-{mode.name}-{len(CASES)}"] = result, expected


def add_select(dtype, form, mode):
    """The first bytes of src1 serve as the bits."""
    call, has_scalar = Call(form, [dtype] * 3), mode is MODES.VSEL_TENSOR_SCALAR_MODE
    d, a, b = (draw(dtype, NBYTES, seed) for seed in range(3))
    words = (asc.uint8, asc.uint16, asc.uint32, asc.uint64)[len(CASES) % 4]

    def body(t):
        operands = {"dst": t.d, "sel_mask": t.b.reinterpret_cast(words), "src0": t.a}
        call.make(t, asc.select, operands | {"src1": 7 if has_scalar else t.b, "sel_mode": mode})

    places = call.positions()
    if mode is MODES.VSEL_CMPMASK_SPR:
        places %= call.lanes
    bits = np.unpackbits(encode(b, dtype), bitorder="little")[places]
    result = BENCH.add(body, (dtype, d), (dtype, a), (dtype, b))
    d[call.indices(0)] = np.where(bits, a[call.indices(1)], 7 if has_scalar else b[call.indices(2)])
    CASES[f"select-{dtype}-{mode.name}-{len(CASES)}"] = result, d


def add_register_cases(dtype):
    d, a, b = (draw(dtype, NBYTES, seed) for seed in range(3))
    size = bits_of(dtype) // 8
    lanes, block = 256 // size, 32 // size

    def case(name, body, expected, result_dtype=dtype, old=d):
        result = BENCH.add(body, (result_dtype, old), (dtype, a), (dtype, b))
        CASES[f"{name}-{dtype}"] = result, np.concatenate([expected, old[len(expected) :]])

    def stored(mask, t):
        asc.set_cmp_mask(t.d)
        asc.compare(t.a, t.b, asc.CMPMODE.GT, mask, DENSE)
        asc.get_cmp_mask(t.d)

    every = np.arange(128)
    for mask, active in [(40, every < 40), ([0xFF00, 0], every // 8 == 1)]:
        bits = packed((a[:128] > b[:128]) & active)
        case(f"get_cmp_mask-{mask}", functools.partial(stored, mask), bits, "uint8", OLD_BYTES)

    def by_register(t):
        asc.compare(src0=t.a, src1=t.b, cmp_mode=asc.CMPMODE.LT, mask=lanes, repeat_params=DENSE)
        asc.select(t.d, t.a, t.b, 2, DENSE, MODES.VSEL_CMPMASK_SPR)

    less = np.tile(a[:lanes] < b[:lanes], 2)
    case("select-register", by_register, np.where(less, a[: 2 * lanes], b[: 2 * lanes]))

    def by_scalar(t):
        asc.set_cmp_mask(t.b[block:])
        asc.set_vector_mask(20, t.a.dtype)
        asc.select(t.d, t.b.reinterpret_cast(asc.uint8), t.a, repeat_times=1, repeat_params=DENSE)

    chosen = np.unpackbits(encode(b, dtype), bitorder="little")[: 2 * lanes]
    case("select-scalar-register", by_scalar, np.where(chosen, a[: 2 * lanes], b[block])[:20])

    def by_address(t):
        words = t.d.reinterpret_cast(asc.uint64)
        words.set_value(0, t.b.get_phy_addr())
        asc.set_cmp_mask(words)
        mode = MODES.VSEL_TENSOR_TENSOR_MODE
        asc.select(t.d, t.a, t.b, repeat_times=2, repeat_params=DENSE, sel_mode=mode)

    case("select-address", by_address, np.where(chosen, a[: 2 * lanes], b[: 2 * lanes]))

    def in_counter_mode(t):
        asc.set_mask_count()
        bits, mode = t.b.reinterpret_cast(asc.uint8), MODES.VSEL_TENSOR_SCALAR_MODE
        asc.select(t.d, bits, t.a, 1, mode, t.late(2 * lanes + 3), 1, DENSE)
        asc.set_mask_norm()

    # The vendor's code does an odd last repeat of 32-bit elements whole.
    count = 3 * lanes if size == 4 else 2 * lanes + 3
    bits = np.unpackbits(encode(b, dtype), bitorder="little")[:count]
    case("select-three-repeats", in_counter_mode, np.where(bits, a[:count], 1))

    def empty(t):
        asc.compare(t.d, t.a, t.b, asc.CMPMODE.NE, 0, 2, DENSE)

    case("compare-empty-mask", empty, np.zeros(lanes // 4, np.uint8), "uint8", OLD_BYTES)


for dtype in [*MASKED, *COUNTED, "float64"]:
    for form in forms_for(dtype, MASK_FORMS):
        mode = list(asc.CMPMODE)[len(CASES) // 2 % 6]
        add_compare(
            dtype, form._replace(from_state=form.from_state and form.kind == "bits"), mode, 0
        )
        add_compare(dtype, form, asc.CMPMODE.EQ if dtype == "float64" else mode, 1)
for dtype in [*MASKED, *COUNTED, "complex32", "complex64"]:
    for form in forms_for(dtype, OWN_MASKS):
        for mode in MODES:
            add_select(dtype, form, mode)
for dtype in ("float16", "float32"):
    add_register_cases(dtype)


@pytest.mark.parametrize("name", CASES)
def test_matches_numpy(name):
    result, expected = CASES[name]
    np.testing.assert_array_equal(result(), expected)


LT, EQ = "asc.CMPMODE.LT", "asc.CMPMODE.EQ"
SAME, SCALAR, TENSOR = (f"asc.{mode}" for mode in MODES)


@pytest.mark.parametrize(
    "case",
    [
        (f"asc.compare(<<f|u>>, f, f, {LT}, 64)", "cannot be float32", "uint8 or int8"),
        (f"asc.compare(u, f, <<h|f>>, {LT}, 64)", "cannot mix"),
        (f"asc.compare(u, f, <<0.0|f>>, {LT}, 64)", "call asc.compare_scalar"),
        (f"asc.compare(u, q, q, {LT}, <<32, 1, dense|32>>)", "int64 in this form"),
        (f"asc.compare(<<i, i|h, h>>, {LT}, 128, dense)", "int16 in this form"),
        (f"asc.compare(u[4064:], h, h, {LT}, <<384|256>>)", "dst of asc.compare reaches 48"),
        (f"asc.compare_scalar(u, f, 1, {LT}, 64, <<17|16>>, unary)", "src0", "reaches 4,352"),
        (f"asc.compare_scalar(u, q.reinterpret_cast(asc.float64), 1, <<{LT}|{EQ}>>, 32)", "equal"),
        (f"asc.select(f, <<i|u>>, f, f, {TENSOR}, 64)", "sel_mask", "cannot be int16"),
        (f"asc.select(f, u, f, f, <<{SCALAR}|{TENSOR}>>, 64)", "would write nothing"),
        (f"asc.select(f, f, f, 1, dense, <<{SCALAR}|{SAME}>>)", "would write nothing"),
        (f"asc.select(h, u[4064:], h, h, <<{TENSOR}|{SAME}>>, 257)", "sel_mask", "reaches 33"),
        (f"asc.select(f, u, f, f, {SAME}, <<0, 1, dense, False|9, 1, dense>>)", "the mask itself"),
        (
            f"asc.set_mask_count()\nasc.compare(u, f, f, {LT}, <<0, 1, dense, False|9, 1, dense>>)",
            "is_set_mask=False in counter mode",
        ),
        (
            f"asc.set_mask_count()\nasc.select(f[880:], u, f, 0, {SCALAR}, <<130|128>>, 1, dense)",
            "dst of asc.select reaches 768",
        ),
        ("asc.get_cmp_mask(u[<<4096|4064>>:])", "reaches 16 bytes"),
        (f"asc.select(f, u, f, f, {SAME}, n, 1, dense, <<False|True>>)", "ignores is_set_mask"),
        (f"asc.select(f, u, f, 0, <<{SAME}|{SCALAR}>>, 128)", "each lane has its own bit"),
    ],
)
def test_refusals(case):
    assert_refused(*case)


@pytest.mark.parametrize(
    "case",
    [
        (f"asc.compare(u, f, f, {LT}, <<100|128>>)", "256-byte", "multiple of 64"),
        (f"asc.select(f, u, f, 0, <<{TENSOR}|{SCALAR}>>, 64)", "is ignored"),
        (f"asc.select(f, u, f, 0, {SCALAR}, <<65|64>>, 1, dense)", "clamped to the 64 lanes"),
        ("asc.add(f, f, f, [2**64 - 1, <<2**64 - 1|0>>], 1, dense)", "beyond the 64 lanes"),
    ],
)
def test_warnings(case):
    assert_warned(*case)


def test_a_bit_mask_stays_one_for_a_select_that_reads_the_mask_state():
    masked = "asc.add(h, h, h, [255, 0], 1, dense)\n"
    assert "0xff" not in source_with(masked)
    assert "0xff" in source_with(masked + f"asc.select(h, h, h, 1, dense, {SAME})")


def test_only_the_forms_that_take_an_event_id_bring_a_pipe():
    assert "TPipe" not in source_with(f"asc.compare(u, f, f, {LT}, 64)")
    source = source_with(f"asc.compare(f, f, {LT}, 64, dense)")
    assert source.count("AscendC::TPipe pipe;") == 1
    assert "InitSocState" not in source


def test_each_form_round_trips():
    calls = [
        *(f"compare(u, h, h, {LT}, {form})" for form in ("n", "n, 1, dense", "0, 1, dense, False")),
        *(f"compare(h, h, {LT}, {mask}, dense)" for mask in ("n", "[n, 2]")),
        *(f"compare_scalar(u, h, r, {LT}, {form})" for form in ("n", "[n, 2], 1, unary")),
        *(
            f"select(h, u, h, {second}, {form})"
            for second in (f"h, {TENSOR}", f"0.5, {SCALAR}")
            for form in ("n", "n, 1, dense", "[n, 2], 1, dense")
        ),
        *("select(h, u, h, n, dense)", f"select(h, h, h, n, dense, {SAME})"),
        *("get_cmp_mask(u)", "set_cmp_mask(q)"),
    ]
    assert_round_trips(kernel_with("\n".join(f"asc.{call}" for call in calls)), *ARGUMENTS)
