"""cast_deq, the rectifying casts and axpy, against NumPy."""

import functools

import numpy as np
import pytest

import ascpy as asc
from support.bench import Bench
from support.elements import draw, dtypes, is_integer, rounded
from support.ir_text import assert_round_trips
from support.snippets import ARGUMENTS, assert_refused, kernel_with
from support.vector_forms import COUNT_FORMS, MASK_FORMS, NBYTES, Call, add_cases

BENCH, CHECKS = Bench(NBYTES), {}
FORMS = COUNT_FORMS + MASK_FORMS
SCALES, OFFSETS, SIGNS = np.linspace(-0.9, 1.3, 16), np.arange(16) * 9, np.arange(16) % 3 == 0
# Made outside any kernel.
INFO = asc.VdeqInfo(SCALES.tolist(), OFFSETS.tolist(), SIGNS.tolist())


def pairs(text):
    return [dtypes(pair.replace(":", " ")) for pair in text.split()]


def moderate(dtype, seed):
    values = draw(dtype, NBYTES, seed)
    return values % 600 - 300 if is_integer(dtype) else rounded(values * 10, dtype)


def add_rectified(name, combine, dst, src, forms):
    def reference(d, a, b):
        result = np.maximum(rounded(combine(a, b), src), 0)
        return np.minimum(np.rint(result), np.iinfo(dst).max) if is_integer(dst) else result

    def make(t):
        return getattr(asc, name), {"dst": t.d, "src0": t.a, "src1": t.b}

    operands = [(dst, draw(dst, NBYTES, 0)), (src, moderate(src, 1)), (src, moderate(src, 2))]
    CHECKS[f"{name}-{dst}-{src}"] = add_cases(BENCH, forms, operands, make, reference)


def add_axpy(dst, src, forms):
    scalar = 5 if is_integer(src) else 0.3

    def reference(d, a):
        product = a * rounded([scalar], src)
        return d + (rounded(product, src) if src == "bfloat16" else product)

    def make(t):
        return asc.axpy, {"dst": t.d, "src": t.a, "scalar": scalar}

    operands = [(dst, draw(dst, NBYTES, 0)), (src, draw(src, NBYTES, 1))]
    CHECKS[f"axpy-{dst}-{src}"] = add_cases(BENCH, forms, operands, make, reference)


def add_to_bytes(dst, form, by_table, half_block):
    call, is_signed = Call(form, ["int16"] * 2), dst == "int8"
    d, a = draw("uint8", NBYTES, 0), moderate("int16", 1)

    def body(t):
        if by_table:
            asc.set_deq_scale(t.b, INFO)
        else:
            asc.set_deq_scale(scale=1.1, offset=t.late(20), sign_mode=is_signed)
        function = functools.partial(asc.cast_deq, is_vec_deq=by_table, half_block=half_block)
        call.make(t, function, {"dst": t.d.reinterpret_cast(asc.DataType(dst)), "src": t.a})

    result = BENCH.add(body, ("uint8", d), ("int16", a), ("uint64", np.zeros(NBYTES // 8)))
    entry = call.positions() % 16
    scale, offset, signs = (
        (SCALES[entry], OFFSETS[entry], SIGNS[entry]) if by_table else (1.1, 20, is_signed)
    )
    scale = (np.asarray(scale, np.float32).view(np.uint32) & 0xFFFFE000).view(np.float32)
    sums = np.rint(a[call.indices(1)] * scale).clip(-256, 255).astype(int) + offset
    if form.kind == "count":
        d[:512] = 0
    d[call.indices(0) // 16 * 32 + 16 * half_block + entry] = np.where(
        signs, sums.clip(-128, 127), sums.clip(0, 255)
    )
    CHECKS[f"cast_deq-{dst}-{len(CHECKS)}"] = lambda: np.testing.assert_array_equal(result(), d)


def make_to_half(t):
    asc.set_deq_scale(0.375)
    return asc.cast_deq, {"dst": t.d, "src": t.a}


for name, combine in [("add_relu_cast", np.add), ("sub_relu_cast", np.subtract)]:
    for dst, src in pairs("f16:f32 s8:f16 s8:s16 s32:s64 f32:s64"):
        add_rectified(name, combine, dst, src, COUNT_FORMS if src == "int64" else FORMS)
for dst, src in pairs("f16:f16 bf16:bf16 f32:f32 f32:f16 s64:s64 u64:u64"):
    add_axpy(dst, src, COUNT_FORMS if is_integer(src) else FORMS)
for n, form in enumerate(FORMS):
    for by_table in (False, True):
        add_to_bytes("int8", form, by_table, n % 2 == 0)
        add_to_bytes("uint8", form, by_table, n % 2 == 1)
CHECKS["cast_deq-float16"] = add_cases(
    BENCH,
    FORMS,
    [("float16", draw("float16", NBYTES, 0)), ("int32", moderate("int32", 1) * 37)],
    make_to_half,
    lambda d, a: a * 0.375,
)


@pytest.mark.parametrize("name", CHECKS)
def test_matches_numpy(name):
    CHECKS[name]()


AFFINE = "asc.set_deq_scale(0.5, 3, False)\n"
LISTS = "[r] * 16, [n] * 16, [n > 0] * 16"


@pytest.mark.parametrize(
    "case",
    [
        ("asc.axpy(<<h, f|f, h>>, 2, 64)", "from float32, dst may be float32"),
        ("asc.axpy(q, q, 2, <<32, 1, unary|32>>)", "in this form"),
        ("asc.add_relu_cast(<<u|u.reinterpret_cast(asc.int8)>>, h, h, 64)", "float16 to int8"),
        (AFFINE + "asc.cast_deq(u, <<h|i>>, 64, False)", "src may be int16 or int32"),
        (AFFINE + "asc.cast_deq(u, i, 64<<|, False>>)", "vdeq_info", "pass is_vec_deq=False"),
        (AFFINE + "asc.cast_deq(u[3840:], i, <<129|128>>, False)", "dst", "reaches 512"),
        (
            AFFINE + "asc.cast_deq(u[4064:], i, <<17|16>>, 1, unary, is_vec_deq=False)",
            "dst of asc.cast_deq reaches 49",
        ),
        ("asc.set_deq_scale(1.0, <<-1|0>>, True)", "0 to 255", "without their sign"),
        ("asc.set_deq_scale(q, asc.VdeqInfo([1] * 16, [<<256|255>>] * 16, [0] * 16))", "0 to 255"),
        ("asc.VdeqInfo([1] * <<15|16>>, [0] * 16, [0] * 16)", "a list of 16"),
        (f"asc.set_deq_scale(<<f|q>>, asc.VdeqInfo({LISTS}))", "use uint64"),
        (f"asc.set_deq_scale(q[<<500|496>>:], asc.VdeqInfo({LISTS}))", "reaches 128"),
        (f"asc.set_deq_scale(q[<<2|4>>:], asc.VdeqInfo({LISTS}))", "32-byte aligned"),
        (f"<<pass|{AFFINE[:-1]}>>\nasc.cast_deq(u, i, 64, False)  # here", "never calls"),
        (
            AFFINE + "asc.cast_deq(u<<.reinterpret_cast(asc.int8)|>>, i, 64, False)",
            "sign_mode=True",
        ),
    ],
)
def test_refusals(case):
    assert_refused(*case)


def test_each_form_round_trips():
    lines = [AFFINE, "asc.set_deq_scale(r)", f"asc.set_deq_scale(q, asc.VdeqInfo({LISTS}))"]
    for call in ("cast_deq(u, i", "axpy(f, h, r"):
        lines += [f"asc.{call}, {form})" for form in ("n", "n, 1, unary", "[n, 0], 1, unary")]
    lines.append("asc.sub_relu_cast(h, f, f, [n, 0], 1, dense)")
    assert_round_trips(kernel_with("\n".join(lines)), *ARGUMENTS)
