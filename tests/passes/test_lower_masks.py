"""Each rewrite of a masked call is made where it keeps result and mask state, and only there."""

import functools
import re

import numpy as np
import pytest

import ascpy as asc
from support.bench import Bench
from support.ir_text import assert_round_trips
from support.snippets import assert_refused, assert_warned, source_with

EITHER = "asc.BinaryRepeatParams(1) if n else asc.BinaryRepeatParams(2)"
REFUSALS = [
    ("asc.set_mask_count()\nasc.abs(f, f, <<2**32 + |>>8, 1, unary)", "limit is 4,194,240"),
    ("asc.add(f, f, f, [<<|1, 0>>], 1, dense)", "two 64-bit words, not 0"),
    ("asc.add(f, f, f, [1<<|, 0>>], 1, dense)", "two 64-bit words, not 1"),
    ("asc.add(h, h, h, [1, n<<, 1|>>], 1, dense)", "two 64-bit words, not 3"),
    ("asc.add(h, h, h, [n, <<-1|2**64 - 1>>], 1, dense)", "cannot be negative", "2**64 - 1"),
    ("asc.add(h, h, h, [<<2**64|2**63>>, 0], 1, dense)", "does not fit in 64 bits"),
    ("asc.add(f, f, f, <<-1|0>>, 1, dense)", "a mask cannot be negative", "0 to 64"),
    ("asc.add(f, f, f, [n, <<1|0>>], 1, dense)", "beyond the 64 lanes"),
    ("asc.cast(q, f, CAST_RINT, [2**<<32|31>>, 0], 1, unary)", "beyond the 32 lanes"),
    ("asc.set_mask_count()\nasc.cast(q, f, CAST_RINT, 64<<, 1, unary|>>)", "miscounts"),
    ("asc.abs(big, big, 1, <<7937|7936>>, asc.UnaryRepeatParams(1, 1, 0, 0))", "only 7,936 blocks"),
    (f"p = {EITHER}\nasc.add(big, big, big, 1, <<256|255>>, p)", "chosen at run time"),
    (
        "if n:\n    asc.set_mask_count()\nasc.abs(big, big, 1, <<256|255>>, unary)",
        "only some paths",
    ),
    (
        "asc.set_mask_count()\nasc.set_vector_mask(9, asc.half<<|, COUNTER>>)\n"
        "asc.exp(h, h, 0, 1, unary, False)",
        "reads the mask as a count",
    ),
    ("asc.set_vector_mask(<<129|128>>, asc.int8)", "more than the 128 lanes"),
    ("asc.set_vector_mask(300, asc.half, <<NORMAL|COUNTER>>)", "more than", "MaskMode.COUNTER"),
]
WARNINGS = [
    ("asc.add(f, f, f, <<128|64>>, 1, dense)", "128 is clamped to the 64 lanes"),
    ("asc.cast(h, f, CAST_RINT, <<65|64>>, 1, unary)", "clamped to the 64 lanes"),
    ("<<pass|asc.set_mask_count()>>\nasc.abs(h, h, 300, 1, unary)  # here", "the 128 lanes"),
]


@pytest.mark.parametrize("case", REFUSALS, ids=lambda case: case[0][-60:])
def test_refusal(case):
    assert_refused(*case)


@pytest.mark.parametrize("case", WARNINGS, ids=lambda case: case[0][-60:])
def test_warning(case):
    assert_warned(*case)


def test_a_clamped_mask_faults_only_where_it_leaves_elements_out():
    @asc.jit
    def fill(out: asc.GlobalAddress, repeats: int):
        tile = asc.LocalTensorAuto(asc.float32, 128)
        if repeats == 1:
            asc.duplicate(tile, 1, 128, 1, 1, 8)
        else:
            asc.duplicate(tile, 1, 128, 2, 1, 8)
        asc.data_copy(asc.GlobalTensor(out), tile, 64)

    out = np.zeros(64, np.float32)
    with pytest.warns(asc.CompileWarning, match="clamped"):
        fill[1](out, 2)
    assert (out == 1).all()
    with pytest.raises(asc.KernelFault, match="asks for 128 lanes, but a repeat has 64"):
        fill[1](out, 1)


def test_a_run_time_mask_may_be_clamped_if_later_calls_do_the_rest():
    @asc.jit
    def increment(x: asc.GlobalAddress, n: int, step: int):
        tile = asc.LocalTensorAuto(asc.float32, 192)
        asc.data_copy(tile, asc.GlobalTensor(x), 192)
        for i in range(0, n, step):
            asc.adds(tile[i:], tile[i:], 1, n - i, 1, asc.UnaryRepeatParams(1, 1, 8, 8))
        asc.data_copy(asc.GlobalTensor(x), tile, 192)

    x = np.zeros(192, np.float32)
    increment[1](x, 150, 64)
    assert x.tolist() == [1] * 150 + [0] * 42
    with pytest.raises(asc.KernelFault, match="asks for 150 lanes, but a repeat has 64"):
        increment[1](x, 150, 128)


PREFIX, READER = "asc.abs(h, h, [7, 0], 1, unary)\n", "asc.exp(h, h, 0, 1, unary, False)\n"
FULL, COUNTER = "asc.abs(h, h, 128, 2, unary)\n", "asc.set_mask_count()\n"
# The lines, and the arguments after the tensors in each call to Abs.
REWRITES = [
    (PREFIX, "3, 1, unary"),
    ("asc.abs(h, h, (2**64 - 1, 1), 1, unary)", "65, 1, unary"),
    ("asc.abs(h, h, [2**64 - 1] * 2, 3, unary)", "384"),
    ("asc.abs(h, h, [6, 0], 1, unary)", "mask, 1, unary"),
    ("asc.abs(h, h, [0, 0], 1, unary)", "mask, 1, unary"),
    ("asc.abs(h, h, [7, n], 1, unary)", "mask, 1, unary"),
    (PREFIX + READER, "mask, 1, unary"),
    (READER + PREFIX, "3, 1, unary"),
    (f"for _ in range(n):\n    {READER}    {PREFIX}", "mask, 1, unary"),
    (PREFIX + "asc.reset_mask()\n" + READER, "3, 1, unary"),
    (PREFIX + "asc.TPipe()\n" + READER, "3, 1, unary"),
    (PREFIX + "asc.ln(h, h, [1, 0], 1, unary)\n" + READER, "3, 1, unary"),
    (PREFIX + "asc.ln(h, h, 1, 1, unary)\n" + READER, "mask, 1, unary"),
    (PREFIX + "if n:\n    asc.set_vector_mask(1, asc.half)\n" + READER, "mask, 1, unary"),
    (f"if n:\n    {PREFIX}    return\n{READER}", "3, 1, unary"),
    (COUNTER + PREFIX, "mask, 1, unary"),
    (FULL, "256"),
    (FULL + READER, "256"),
    ("asc.abs(h, h, 128, n, unary)", "repeat_times * 128"),
    ("asc.abs(h, h, 128, 0, unary)", "128, 0, unary"),
    ("asc.abs(h, h, 127, 2, unary)", "127, 2, unary"),
    ("p = asc.UnaryRepeatParams(1, 1, 9, 9)\nasc.abs(h, h, 128, 1, p)", "128"),
    ("p = asc.UnaryRepeatParams(1, 1, 9, 9)\nasc.abs(h, h, 128, n, p)", "128, n, p"),
    ("p = asc.UnaryRepeatParams(1, 2)\nasc.abs(h, big, 128, 1, p)", "128, 1, p"),
    ("p = asc.UnaryRepeatParams(1, 1, 8, n)\nasc.abs(h, big, 128, 2, p)", "128, 2, p"),
    (COUNTER + FULL, "128, 2, unary"),
    (f"if n:\n    {COUNTER}{FULL}", "128, 2, unary"),
    (f"for _ in range(n):\n    {FULL}    {COUNTER}", "128, 2, unary"),
    (COUNTER + "asc.set_mask_norm()\n" + FULL, "256"),
    (COUNTER + "asc.TPipe()\n" + FULL, "256"),
    ("asc.abs(h, h, 128, 2, unary, False)", "AscendC::MASK_PLACEHOLDER, 2, unary"),
    ("asc.abs(h, h, [0, 0], 2, unary, False)", "AscendC::MASK_PLACEHOLDER, 2, unary"),
    ("asc.abs(big, big, 128, 600, unary)", "76800"),
    ("asc.abs(big, big, 9, 255, unary)", "9, 255, unary"),
    ("asc.abs(big, big, 9, 511, unary)", "9, 255, unary", "9, 255, unary", "9, 1, unary"),
    (COUNTER + "asc.abs(big, big, 9, 511, unary)", "9, 1, unary"),
]


@pytest.mark.parametrize("case", REWRITES, ids=lambda case: case[0][-70:])
def test_the_form_that_is_emitted(case):
    lines, *expected = case
    assert re.findall(r"Abs(?:<.*?>)?\([^,]+, [^,]+, (.*?)\);", source_with(lines)) == expected


bench = Bench(80 * 1024)
SIZE = bench.nbytes // 2
D, A = np.random.default_rng(0).integers(-999, 999, (2, SIZE), np.int16)
RESULTS = {}


def plus_one(*calls):
    """D after `adds` of 1 to A for each call: its lanes, repeats, and the two repeat strides."""
    expected = D.copy()
    for lanes, repeats, dst_stride, src_stride in calls:
        for repeat in range(repeats):
            expected[repeat * dst_stride * 16 + np.array(lanes)] = (
                A[repeat * src_stride * 16 + np.array(lanes)] + 1
            )
    return expected


def case(name, body, expected):
    RESULTS[name] = bench.add(body, ("int16", D), ("int16", A)), expected


def adds(mask, repeats, t, strides=(8, 8), late=False, **keywords):
    params = asc.UnaryRepeatParams(1, 1, *map(t.late if late else int, strides))
    asc.adds(t.d, t.a, 1, mask, repeats, params, **keywords)


def add_case(name, mask, lanes, repeats, strides=(8, 8), late=False):
    body = functools.partial(adds, mask, repeats, strides=strides, late=late)
    case(name, body, plus_one((lanes, repeats, *strides)))


add_case("a prefix", [2**64 - 1, 7], range(67), 3)
add_case("a full bit mask", [2**64 - 1] * 2, range(128), 3)
add_case("128 repeats", 100, range(100), 128)
add_case("255 repeats", [5, 0], [0, 2], 255)
add_case("256 repeats", 100, range(100), 256)
add_case("dense repeats above 255", 128, range(128), 320)
add_case("split with bits", [5, 0], [0, 2], 1000, (2, 1))
add_case("split with run-time strides", 16, range(16), 800, (3, 2), late=True)
add_case("split with a source that stays", 16, range(16), 600, (1, 0))
case("run-time repeats", lambda t: adds(128, t.late(255), t), plus_one((range(128), 255, 8, 8)))
case(
    "a run-time mask clamps",
    lambda t: adds(t.late(200), 160, t, (16, 16)),
    plus_one((range(128), 160, 16, 16)),
)
case("no lanes", lambda t: (adds(0, 2, t), adds([0, 0], 2, t)), D)
case(
    "a prefix leaves its state to a reader",
    lambda t: (adds([7, 0], 1, t), adds(0, 300, t, is_set_mask=False)),
    plus_one((range(3), 300, 8, 8)),
)
case(
    "a full mask leaves the state alone",
    lambda t: (
        asc.set_vector_mask(0, 6, asc.int16),
        adds(128, 1, t),
        adds(0, 3, t, is_set_mask=False),
    ),
    plus_one((range(128), 1, 8, 8), ([1, 2], 3, 8, 8)),
)
case(
    "reset_mask sets every lane",
    lambda t: (adds([6, 0], 1, t), asc.reset_mask(), adds(0, 2, t, is_set_mask=False)),
    plus_one((range(128), 2, 8, 8)),
)
case(
    "set_vector_mask takes a length",
    lambda t: (asc.set_vector_mask(70, asc.int16), adds(0, 2, t, is_set_mask=False)),
    plus_one((range(70), 2, 8, 8)),
)
case(
    "counter mode ignores repeats",
    lambda t: (asc.set_mask_count(), adds(128, 300, t), adds([255, 0], 1, t), asc.set_mask_norm()),
    plus_one((range(255), 1, 8, 8)),
)


def through_an_array(t):
    mask = asc.array(asc.uint64, [1, 0])
    mask[1] = t.late(3)
    adds(mask, 2, t)


def accumulating(t):
    total, rows = t.d.reinterpret_cast(asc.int32), t.a.reinterpret_cast(asc.int32)
    asc.add(total, rows, total, 64, 300, asc.BinaryRepeatParams(1, 1, 1, 0, 8, 0))


def widening(t):
    params = asc.UnaryRepeatParams(1, 1, 8, 4)
    asc.cast(t.d.reinterpret_cast(asc.int32), t.a, asc.RoundMode.CAST_NONE, 63, 320, params)


case("a mask in an array", through_an_array, plus_one(([0, 64, 65], 2, 8, 8)))
TOTALS = D[:128].view(np.int32) + A.view(np.int32).reshape(-1, 64)[:300].sum(0, np.int32)
case("a split sum", accumulating, np.append(TOTALS.view(np.int16), D[128:]))
WIDENED = np.where(np.arange(SIZE // 2) % 64 < 63, A[: SIZE // 2], D.view(np.int32))
case("a split cast", widening, WIDENED.view(np.int16))


@pytest.mark.parametrize("name", RESULTS)
def test_the_result_is_what_the_call_said(name):
    result, expected = RESULTS[name]
    np.testing.assert_array_equal(result(), expected)


def test_the_ir_round_trips():
    assert_round_trips(bench.kernel, *bench.arguments)
