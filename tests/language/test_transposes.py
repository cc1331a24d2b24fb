"""transpose and trans_data_to_5hd, launched against NumPy."""

import numpy as np
import pytest

import ascpy as asc
from support.bench import Bench
from support.elements import bits_of, draw, dtypes
from support.ir_text import assert_round_trips
from support.kernels import gm
from support.snippets import assert_refused, assert_warned, source_with

NBYTES = 8192
BENCH, CASES = Bench(NBYTES), {}
TYPE = asc.TransposeType


def case(name, dtype, body, change):
    """`change` does to the arrays what `body` does to the tensors."""
    d, a = draw(dtype, NBYTES, 1), draw(dtype, NBYTES, 2)
    result = BENCH.add(body, (dtype, d), (dtype, a), ("uint8", np.zeros(NBYTES)))
    change(d, a)
    CASES[f"{name}-{dtype}"] = result, d


def permuting(shape, *axes):
    def change(d, a):
        d[: np.prod(shape)] = a[: np.prod(shape)].reshape(shape).transpose(axes).ravel()

    return change


def extended(n, c, h, w, how):
    return lambda t: asc.transpose(t.d, t.a, t.b, asc.TransposeParamsExt(n, t.late(c), h, w, how))


def as_table(t, views, slot):
    table = t.b[128 * slot :].reinterpret_cast(asc.uint64)
    for index, view in enumerate(views):
        table.set_value(index, view.get_phy_addr())
    return table


FORMS = {
    "tensors": lambda t, views, slot: views,
    "addresses": lambda t, views, slot: [view.get_phy_addr() for view in views],
    "array": lambda t, views, slot: asc.array(asc.uint64, [v.get_phy_addr() for v in views]),
    "table": as_table,
}


def add_listed(form, dtype, repeats=3, halves=(False, False)):
    """The sources are rows of four blocks, and each repeat takes one block of every row."""
    block = 256 // bits_of(dtype)

    def body(t):
        dst = FORMS[form](t, [t.d[block * row :] for row in range(16)], 0)
        src = FORMS[form](t, [t.a[4 * block * row :] for row in range(16)], 1)
        params = asc.TransDataTo5HDParams(*halves, t.late(repeats), 16, 1)
        # Every case keeps its tables in the same bytes.
        asc.trans_data_to_5hd(dst, src, params, dtype=t.d.dtype if form == "table" else None)

    def change(d, a):
        for step in range(repeats):
            rows = a[: 64 * block].reshape(16, 4, block)[:, step]
            result = d[16 * block * step :][: 16 * block]
            if block == 32:
                dst_half, src_half = map(int, halves)
                result.reshape(16, 2, 16)[:, dst_half] = rows.reshape(16, 2, 16)[:, src_half].T
            else:
                result[:] = rows.T.ravel()

    case(f"5hd-{form}-{repeats}-{halves}", dtype, body, change)


for name in dtypes("s16 u16 f16"):
    case("square", name, lambda t: asc.transpose(t.d, t.a), permuting((16, 16), 1, 0))
for name in dtypes("s8 u8 e4m3 e5m2 hif8 s16 u16 f16 bf16 s32 u32 f32 c32"):
    to_last, to_first = (
        extended(2, 3, 4, 8, TYPE[f"TRANSPOSE_{how}"]) for how in ("NCHW2NHWC", "NHWC2NCHW")
    )
    case("to-nhwc", name, to_last, permuting((2, 3, 32), 0, 2, 1))
    case("to-nchw", name, to_first, permuting((2, 32, 3), 0, 2, 1))
case("ext", "int16", extended(0, 0, 16, 16, TYPE.TRANSPOSE_ND2ND_B16), permuting((16, 16), 1, 0))
case("one-channel", "int16", extended(4, 1, 2, 2, TYPE.TRANSPOSE_NCHW2NHWC), permuting((16,), 0))
case("none", "int16", extended(1, 2, 4, 4, TYPE.TRANSPOSE_TYPE_NONE), permuting((0,), 0))
for number, name in enumerate(dtypes("s8 u8 s16 u16 f16 bf16 s32 u32 f32")):
    add_listed([*FORMS][number % 4], name)
add_listed("tensors", "int8", halves=(True, False))
add_listed("addresses", "uint8", halves=(False, True))
case(
    "plain-addresses",
    "int16",
    lambda t: asc.trans_data_to_5hd(
        dst_list=[32 * row for row in range(16)],
        src_list=[NBYTES + 32 * row for row in range(16)],
        params=asc.TransDataTo5HDParams(),
        dtype=asc.int16,
    ),
    permuting((16, 16), 1, 0),
)


@pytest.mark.parametrize("name", CASES)
def test_transposes_as_numpy_does(name):
    result, expected = CASES[name]
    np.testing.assert_array_equal(result(), expected)


@asc.jit
def row_address(tensor, row):
    return tensor.get_phy_addr() + 32 * row


@asc.jit
def transpose_five_times(x: asc.GlobalAddress, out: asc.GlobalAddress, n: int):
    """Each link of the chain is known to the passes only through a list, an array or a table."""
    once = asc.TransDataTo5HDParams()
    kept, table = asc.LocalTensorAuto(x.dtype, 256), asc.LocalTensorAuto(asc.uint64, 16)
    kept_rows = asc.array(asc.uint64, 16)
    for row in range(16):
        kept_rows[row] = row_address(kept, row)
    for tile in range(n):
        a, b, c, d, e = (asc.LocalTensorAuto(x.dtype, 256) for _ in range(5))
        scratch = asc.LocalTensorAuto(asc.uint8, 512 * 18)
        asc.data_copy(a, gm(x)[256 * tile :], 256)
        asc.trans_data_to_5hd(*[[t[16 * row :] for row in range(16)] for t in (b, a)], once)
        asc.transpose(c, b, scratch, asc.TransposeParamsExt(1, 16, 4, 4, TYPE.TRANSPOSE_NCHW2NHWC))
        asc.transpose(d, c)
        asc.trans_data_to_5hd(kept_rows, [d.get_phy_addr(16 * row) for row in range(16)], once)
        for row in range(16):
            table.set_value(row, e[16 * row :].get_phy_addr())
        asc.trans_data_to_5hd(table, kept_rows, once)
        asc.data_copy(gm(out)[256 * tile :], e, 256)


def test_automatic_synchronisation_follows_lists_and_addresses():
    x = np.arange(5 * 256, dtype=np.int16).reshape(5, 16, 16)
    out = np.zeros_like(x)
    transpose_five_times[1](x, out, 5)
    np.testing.assert_array_equal(out, x.transpose(0, 2, 1))
    assert_round_trips(transpose_five_times, x, out, 5)


@asc.jit
def addressed_once(x: asc.GlobalAddress, out: asc.GlobalAddress, n: int):
    pipe, queue = asc.TPipe(), asc.TQue(asc.TPosition.VECOUT, 1)
    pipe.init_buffer(queue, 2, 512)
    loaded, sources = asc.LocalTensorAuto(x.dtype, 256), asc.array(asc.uint64, 16)
    for tile in range(n):
        asc.data_copy(loaded, gm(x)[256 * tile :], 256)
        if tile == 0:
            for row in range(16):
                sources[row] = loaded.get_phy_addr(16 * row)
        result = queue.alloc_tensor(x.dtype)
        targets = [result.get_phy_addr(16 * k) for k in range(16)]
        asc.trans_data_to_5hd(targets, sources, asc.TransDataTo5HDParams())
        queue.enque(result)
        result = queue.deque(x.dtype)
        asc.data_copy(gm(out)[256 * tile :], result, 256)
        queue.free_tensor(result)


def test_an_address_stays_good_from_one_iteration_to_the_next():
    x = np.arange(4 * 256, dtype=np.int16).reshape(4, 16, 16)
    out = np.zeros_like(x)
    addressed_once[1](x, out, 4)
    np.testing.assert_array_equal(out, x.transpose(0, 2, 1))


@asc.jit
def faulty(which: int, n: int, m: int):
    d, a = (asc.LocalTensor(asc.half, addr=4096 * slot, tile_size=2048) for slot in (0, 1))
    scratch = asc.LocalTensor(asc.uint8, addr=8192, tile_size=2048)
    asc.duplicate(a, 1, 2048)
    to_last = asc.TransposeParamsExt(1, n, 1, m, TYPE.TRANSPOSE_NCHW2NHWC)
    if which == 0:
        asc.transpose(d, a, scratch, to_last)
    elif which == 1:
        asc.transpose(a[32:], a, scratch, to_last)
    elif which == 2:
        asc.transpose(d, a, scratch, asc.TransposeParamsExt(h_size=16, w_size=m))
    elif which == 3:
        asc.duplicate(scratch, 0, 2048)
        asc.transpose(d, a, scratch, to_last)
        asc.pipe_barrier(asc.PipeID.PIPE_ALL)
        d.set_value(0, scratch.get_value(0))
    else:
        dst = [d.get_phy_addr(16 * row) + n + (which - 4) * 2**40 for row in range(16)]
        src = [a.get_phy_addr(16 * row) for row in range(16)]
        asc.trans_data_to_5hd(dst, src, asc.TransDataTo5HDParams(False, False, m, 16, 0))


@pytest.mark.parametrize(
    ("wrong", "right", "kind", "text"),
    [
        ((0, 3, 16), (0, 2, 16), "out-of-bounds", "sharedTmpBuffer"),
        ((0, 2, 8), (0, 0, 8), "bad-argument", "whole 32-byte blocks"),
        ((0, 256, 16), (0, 1, 16), "bad-argument", "cSize"),
        ((1, 2, 32), (1, 2, 16), "bad-argument", "dst overlaps src"),
        ((2, 0, 8), (2, 0, 16), "bad-argument", "no such transposeType"),
        ((3, 2, 16), (3, 1, 16), "uninitialized", "as a scalar"),
        ((4, 2, 2), (4, 32, 2), "misaligned", "dstList"),
        ((4, 0, 9), (4, 0, 8), "out-of-bounds", "dstList"),
        ((5, 0, 2), (5, 0, 0), "out-of-bounds", r"dstList\[0\] is not an address"),
    ],
)
def test_faults(wrong, right, kind, text):
    faulty[1](*right)
    with pytest.raises(asc.KernelFault, match=text) as caught:
        faulty[1](*wrong)
    assert caught.value.kind == kind


SETUP = """\
Shape, Steps, T = asc.TransposeParamsExt, asc.TransDataTo5HDParams, asc.TransposeType
LAST, FIRST = T.TRANSPOSE_NCHW2NHWC, T.TRANSPOSE_NHWC2NCHW
rows, columns, ints = ([t[16 * k :] for k in range(16)] for t in (h, big, i))
at = [row.get_phy_addr() for row in rows]
five, numbers = asc.trans_data_to_5hd, [32 * k for k in range(16)]
"""
AUTOMATIC = "tile = asc.LocalTensorAuto(asc.half, 256)\n"


@pytest.mark.parametrize(
    ("twins", "fragment"),
    [
        ("asc.transpose(<<f, f|h, h>>)", "float32"),
        ("asc.transpose(h[<<1808|1792>>:], big)", "reaches 512 bytes"),
        ("asc.transpose(h, big, u, Shape(<<|0, 0, 16, 16>>))", "only 16 x 16"),
        ("asc.transpose(h, big, u, Shape(1, <<7|6>>, 4, 4, LAST))", "reaches 4,608 bytes"),
        ("asc.transpose(h, big, u, Shape(1, <<4|3>>, 4, 4, FIRST))", "reaches 4,608 bytes"),
        ("asc.transpose(h, big, u, Shape(<<65|64>>, 2, 4, 4, LAST))", "reaches 4,160 bytes"),
        ("asc.transpose(h, big, u, Shape(1, 2, <<3|4>>, 4, LAST))", "multiple of 16"),
        ("asc.transpose(h, big, u, Shape(n, 2, <<256|255>>, 16, LAST))", "limit is 4,095"),
        ("asc.transpose(h, big, u, Shape(1, <<256|2>>, 4, 4, LAST))", "counts to 255"),
        ("Shape(1, 2, 4, 4, <<T.TRANSPOSE_ND2ND_ONLY|LAST>>)", "TRANSPOSE_NCHW2NHWC"),
        ("five(rows<<[:8]|>>, columns, Steps())", "has 8 items"),
        ("five(rows, <<ints|columns>>, Steps())", "float16 and int16"),
        ("five(rows, <<at|columns>>, Steps())", "cannot mix a list of tensors"),
        ("five(rows, <<h|columns>>, Steps())", "addresses are uint64"),
        ("five(rows, [*columns[1:], <<0|big>>], Steps())", "only LocalTensors"),
        ("five(rows, columns<<|, Steps()>>)", "two lists and a"),
        ("five([h[k * <<1|16>> :] for k in range(16)], columns, Steps())", "dst_list[1] of"),
        ("five(rows, columns, Steps(False, False, <<9|8>>, 16, 0))", "dst_list[0] of"),
        ("five(numbers, numbers, Steps()<<|, dtype=asc.half>>)", "dtype is unknown"),
        ("five(at, at, Steps(), dtype=asc.<<int64|half>>)", "does not take int64"),
        (AUTOMATIC + "five(at, <<numbers|at>>, Steps())", "which tensors src_list points into"),
        (AUTOMATIC + "five([*at[1:], <<n|at[0] + n>>], at, Steps())", "which tensors dst_list"),
        (
            AUTOMATIC + "table = q.reinterpret_cast(asc.uint64)\ntable.set_value(0, at[0])\n"
            "<<asc.copy(table[4:], table, 4)|pass>>\nfive(table, at, Steps())  # here",
            "which tensors dst_list",
        ),
        (
            "held = asc.array(asc.uint64, 16)\nfor k in range(n):\n    "
            + AUTOMATIC
            + "    held[k] = <<tile|h>>.get_phy_addr()\nfive(at, held, Steps())  # here",
            "src_list may point into the tensor of line",
        ),
    ],
)
def test_refusals(twins, fragment):
    assert_refused(SETUP + twins, fragment)


def test_parameters_that_do_not_do_what_they_seem_to():
    assert_warned(SETUP + "five(rows, columns, Steps(<<True|False>>))", "does nothing for float16")
    assert_refused(SETUP + "five(rows, columns, Steps(src_rep_stride=<<1|0>>))", "single repeat")


def test_a_list_of_views_leaves_a_loop_variable_of_the_same_name_alone():
    source = source_with(
        "for k in range(n):\n    h.set_value(k, 0)\n"
        "rows = [h[16 * k :] for k in range(16)]\n"
        "asc.trans_data_to_5hd(rows, rows, asc.TransDataTo5HDParams())"
    )
    assert "for (int64_t k = 0; k < n; ++k) { h.SetValue(k," in source
    assert "AscendC::LocalTensor<half> dst_list[16] = {rows0, rows1," in source
