"""Tensor kernels against NumPy running the same function, and the launches that they take."""

import pickle
import random
import textwrap

import numpy as np
import pytest
from ml_dtypes import bfloat16, float8_e4m3fn, float8_e5m2

import ascpy as asc
from support import random_tensors
from support.kernels import define
from support.random_tensors import Array, numpy_asc
from support.tiles import comparable, sample


def whole(*shape, dtype=np.float32, seed=0):
    """Small integers, whose sums are the same in any order."""
    return np.random.default_rng(seed).integers(-4, 5, shape).astype(dtype)


def source_of(body, arguments):
    kinds = {n: "asc.Tensor" if isinstance(v, np.ndarray) else "int" for n, v in arguments.items()}
    parameters = ", ".join(f"{name}: {kind}" for name, kind in kinds.items())
    return f"def kernel({parameters}):\n{textwrap.indent(textwrap.dedent(body).strip(), '    ')}\n"


def kernel_of(body, **arguments):
    return define(f"@asc.jit\n{source_of(body, arguments)}").kernel


def check(body, cores=3, **arguments):
    copies = {
        n: v.copy().view(Array) if isinstance(v, np.ndarray) else v for n, v in arguments.items()
    }
    scope = {"asc": numpy_asc(random.Random(0))}
    scope["asc"].Tensor = None
    exec(source_of(body, arguments), scope)
    scope["kernel"](**copies)
    kernel = kernel_of(body, **arguments)
    kernel[cores](**arguments)
    for name, value in arguments.items():
        if isinstance(value, np.ndarray):
            np.testing.assert_array_equal(
                comparable(value), comparable(np.asarray(copies[name])), name
            )
    return kernel


@pytest.mark.parametrize("seed", range(8))
def test_random_programs(seed):
    random_tensors.check(seed)


def test_short_rows_of_64_bit_elements_are_updated_in_place():
    random_tensors.check(30226, only=2)


@pytest.mark.parametrize(
    "body",
    [
        "out[...] = x - x.max(1, keepdims=True) + x.sum(0)",
        "out[...] = x.cumsum(0) + x[::-1, ::-1].cumsum(1)",
        "out.reshape(-1)[:] = x.reshape(-1).cumsum(0)",
        "out[...] = (x + 1).reshape(x.shape[0], -1, 11).sum(2).max(1)[:, None] + x",
        "out[:6, :7] = (x[:3, :14] + 1).reshape(-1).cumsum(0).reshape(7, 6).T",
        "out[0, 0] = x.argmax()\nout[1, :] = x.argmin(0)",
        "x[...] = x * 2 - x.min()\nout[...] = x[::-1] + x.sum(1)[:, None]",
        "for i in asc.tiles(x.shape[0]):\n    out[i, :] = x[i, :] - x[0, :] + x.max()",
        "for j in asc.tiles(x.shape[1]):\n    out[0, j] = x[:, j].sum(0)",
    ],
)
def test_reductions_along_axes_that_do_not_fit_ub(body):
    check(body, 7, x=whole(131, 1001), out=whole(131, 1001))


@pytest.mark.parametrize(("shape", "cores"), [((2, 200_003), 64), ((200_003, 2), 8)])
def test_few_long_rows_are_shared_among_the_cores(shape, cores):
    axis = int(np.argmax(shape))
    body = f"out[...] = x.cumsum({axis}) - x.max({axis}, keepdims=True)"
    with asc.profile() as alone:
        check(body, 2, x=whole(*shape), out=whole(*shape))
    with asc.profile() as shared:
        check(body, cores, x=whole(*shape), out=whole(*shape))
    assert shared.time_us < alone.time_us / 2


def test_a_long_row_is_read_once_for_its_maximum_and_what_depends_on_that():
    x = sample(np.float32, (70, 40_000))
    x[0, :30_000], x[1], x[2, 35_000], x[3, [20_000, 39_000]], x[4, [5, 39_999]] = (
        -np.inf,
        -np.inf,
        np.inf,
        np.nan,
        99,
    )
    total, at = np.zeros(70, np.float32), np.zeros(70, np.int64)
    body = "total[:] = asc.exp(x - x.max(1, keepdims=True)).sum(1)\nat[:] = x.argmax(1)"
    with asc.profile() as profile:
        kernel_of(body, x=x, total=total, at=at)[2](x, total, at)
    with np.errstate(invalid="ignore"):
        np.testing.assert_allclose(total, np.exp(x - x.max(1, keepdims=True)).sum(1), rtol=1e-5)
    np.testing.assert_array_equal(at, x.argmax(1))
    assert profile.gm_read_bytes == x.nbytes


def test_a_nested_loop_carries_tiles():
    body = """
        for i in asc.tiles(x.shape[0]):
            top, total = asc.zeros((i, 1), asc.float32) - 9, asc.zeros((i, 1), asc.float32)
            for j in asc.tiles(x.shape[1]):
                part = x[i, j]
                top = asc.maximum(top, part.max(1, keepdims=True))
                total = total + part.sum(1, keepdims=True)
            out[i, :] = top * total
    """
    check(body, x=whole(37, 30_011), out=whole(37, 1))


def test_fixed_tiles_run_in_order_without_a_split():
    body = """
        for t in asc.tiles(x.shape[0] - 1, size=1, split=False):
            x[1:][t, :] = x[t, :] + x[1:][t, :]
    """
    check(body, 1, x=whole(9, 700))


def test_one_element_decides_a_branch_and_a_length():
    body = """
        for i in asc.tiles(x.shape[0], size=1):
            n = lengths[i.start].item()
            if n > 0:
                out[i, :n] = x[i, :n] - x[i, :n].max()
    """
    check(
        body,
        x=whole(6, 40_000),
        lengths=np.int32([5, 0, 40_000, 64, -1, 999]),
        out=whole(6, 40_000),
    )


def test_elements_are_gathered_and_added_by_index():
    body = """
        for i in asc.tiles(ids.shape[0]):
            out[i, :] = table[ids[i, :]] + table[ids[i, 0]][:, None]
            counts.at[ids[i, :]].add(1)
    """
    ids = np.random.default_rng(0).integers(0, 50, (300, 5))
    check(body, ids=ids, table=whole(50), out=whole(300, 5), counts=np.zeros(50, np.int32))


def test_columns_are_picked_by_index():
    body = "for i in asc.tiles(39):\n    out[i, :] = x[i, :][:, ids]"
    check(body, x=whole(40, 8), ids=np.arange(8)[::-1].copy(), out=whole(40, 8))


def test_an_indexed_add_counts_every_repeat():
    x, ids, out = whole(500, 33), np.arange(500) % 7, np.zeros((7, 33), np.float32)
    kernel_of("for i in asc.tiles(500):\n    out[ids[i], :] += x[i, :]", x=x, ids=ids, out=out)[4](
        x, ids, out
    )
    np.testing.assert_array_equal(out, [x[ids == n].sum(0) for n in range(7)])


def test_eight_dimensions():
    x = whole(2, 3, 2, 3, 2, 3, 2, 5)
    check("out[...] = x.T + y", x=x, y=whole(5, 1, 3, 1, 3, 1, 3, 1), out=whole(*x.shape[::-1]))


@pytest.mark.parametrize("dtype", [np.float32, np.int64, np.int8, np.uint32])
def test_topk_breaks_ties_by_position(dtype):
    x = whole(3, 50_021, dtype=np.int32).astype(dtype if dtype is not np.int64 else np.int32)
    check(
        "best[...], at[...] = asc.topk(x, 5)",
        x=x,
        best=np.zeros((3, 5), x.dtype),
        at=np.zeros((3, 5), dtype),
    )


def test_nan_is_the_greatest():
    x = np.float32([[1, np.nan, -np.inf, np.nan, 0], [-0.0, 0, -1, np.inf, -np.inf]])
    at, first = np.zeros((2, 5), np.int64), np.zeros(2, np.int64)
    kernel_of("at[...] = asc.topk(x, 5)[1]\nfirst[:] = x.argmin(1)", x=x, at=at, first=first)[1](
        x, at, first
    )
    assert at.tolist() == [[1, 3, 0, 4, 2], [3, 0, 1, 2, 4]] and first.tolist() == [1, 4]


@pytest.mark.parametrize("dtype", [float8_e4m3fn, float8_e5m2])
def test_fp8_converts_as_ml_dtypes(dtype):
    x = np.concatenate(
        [sample(np.float32, 999) * 50, [1e-3, 447, 465, 1e6, np.inf, np.nan]], dtype="f4"
    )
    narrow, wide = np.zeros(len(x), dtype), np.zeros_like(x)
    kernel_of("narrow[:] = x\nwide[:] = narrow[:] * 2", x=x, narrow=narrow, wide=wide)[2](
        x, narrow, wide
    )
    np.testing.assert_array_equal(wide, x.astype(dtype).astype(np.float32) * 2)


def test_any_dtypes_mix_in_one_chain():
    big = np.int64([257, 259, -1027, 2**40 + 1, -(2**62)])
    body = "narrow[:] = big\nsmall[:] = big + (narrow[:] > 0)\nmask[:] = words < 3_000_000_000"
    arrays = {
        "narrow": np.zeros(5, bfloat16),
        "small": np.zeros(5, np.int8),
        "mask": np.zeros(5, bool),
    }
    check(body, big=big, words=np.int32([-1, 0, 2**31 - 1, 5, 6]), **arrays)


def test_a_constant_beyond_float16_is_infinite():
    x = np.float16([2, -1])
    kernel_of("x[:] = asc.where(x > 0, x, -1e9)", x=x)[1](x)
    assert x.tolist() == [2, -np.inf]


def test_many_operands_fit_ub_when_unrolled():
    body = "out[:] = sum([x[k].sum(-1) for k in asc.static_range(40)])"
    check(body, x=whole(40, 3, 8192), out=whole(3))


def test_the_authors_own_local_tensors():
    @asc.jit
    def kernel(x: asc.Tensor, out: asc.Tensor):
        local = asc.LocalTensorAuto(asc.float32, 5 * 13 + 3)
        held = asc.tensor(local[3:], (5, 13))
        held[...] = x
        asc.relu(local[8:], local[8:], 60)
        held[...] = held[::-1] - held.sum(0)
        out[...] = held.T

    x, out = whole(5, 13), whole(13, 5)
    kernel[2](x, out)
    x.ravel()[5:] = np.maximum(x.ravel()[5:], 0)
    np.testing.assert_array_equal(out, (x[::-1] - x.sum(0)).T)


def test_each_core_has_a_row_of_its_own():
    x, out = whole(4, 5000), whole(4, 2)
    body = "core = asc.get_block_idx()\nout[core, 0] = x[core].sum()\nout[core, 1] = core"
    kernel_of(body, x=x, out=out)[4](x, out)
    np.testing.assert_array_equal(out.T, [x.sum(1), range(4)])


def test_print_shows_a_tile(capfd):
    x = np.int32([[1, 2, 3], [4, 5, 6]])
    kernel_of('print("x", x.T * 2)\nprint(x.sum() / 2)', x=x)[2](x)
    assert capfd.readouterr().out.split("\n")[:4] == ["x [2 8]", "[4 10]", "[6 12]", "10.500000"]


@asc.jit
def scaled(x: asc.Tensor, out: asc.Tensor):
    out[...] = x * asc.static(x.shape[-1])


def test_one_kernel_serves_any_strides_ranks_and_static_lengths():
    base = whole(40, 60)
    for x in (
        base,
        base.T,
        base[::3, 5:],
        base[:, :1],
        base[0],
        base[:0],
        np.broadcast_to(base[0], (9, 60)),
    ):
        out = np.zeros(x.shape[::-1], np.float32).T
        scaled[2](x, out)
        np.testing.assert_array_equal(out, x * x.shape[-1])
    scaled[2](wanted := base.copy(), wanted)
    np.testing.assert_array_equal(wanted, base * 60)


def test_torch_tensors_with_strides():
    torch = pytest.importorskip("torch")
    x, out = torch.arange(600.0).reshape(20, 30).T[::2], torch.zeros(15, 20)
    scaled[2](x, out)
    assert torch.equal(out, x * 20)


def test_a_launch_on_the_npu_gets_its_workspace_there(mock_npu):
    x, out = (mock_npu.torch.zeros(n).to("npu") for n in (100_000, 1))
    kernel_of("out[0] = (x + 1).sum()", x=whole(1), out=whole(1))[4](x, out)
    assert out.cpu().tolist() == [100_000]


def test_interleaved_parts_of_one_array_are_apart():
    x = whole(9, 2000)
    wanted = x[:, 0::2] * 1000
    scaled[3](x[:, 0::2], x[:, 1::2])
    np.testing.assert_array_equal(x[:, 1::2], wanted)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (lambda x: (x[::-1], x.copy()), "negative stride"),
        (lambda x: (x[:, :-1], x[:, 1:]), "share memory"),
        (lambda x: (x, x.T), "share memory"),
        (
            lambda x: (x, np.lib.stride_tricks.as_strided(x.copy(), strides=(4, 4))),
            "overlap one another",
        ),
    ],
)
def test_arrays_that_a_launch_refuses(arguments, message):
    with pytest.raises(ValueError, match=message):
        scaled[1](*arguments(whole(8, 8)))


def test_a_compiled_kernel_pickles_and_keeps_its_static_lengths():
    x, out = whole(5, 8), whole(5, 8)
    compiled = pickle.loads(pickle.dumps(scaled.compile(x, out)))
    compiled[1](x[::2], out[::2])
    np.testing.assert_array_equal(out[::2], x[::2] * 8)
    with pytest.raises(TypeError, match=r"asc\.static"):
        compiled[1](x.T, out.T)


@pytest.mark.parametrize("shape", [(70, 3), (9, 500), (2, 50_000)])
def test_code_that_was_compiled_for_no_shape_serves_all(shape):
    @asc.jit
    def centre(x: asc.Tensor[asc.float32, 2], out: asc.Tensor[asc.float32, 2]):
        for i in asc.tiles(x.shape[0]):
            out[i, :] = x[i, :] - x[i, :].max(1, keepdims=True)

    compiled = centre.compile(asc.float32, asc.float32)
    assert "other shapes" not in compiled.source
    for x, out in (whole(*shape), whole(*shape)), (whole(*shape[::-1]).T, whole(*shape[::-1]).T):
        compiled[2](x, out)
        np.testing.assert_array_equal(out, x - x.max(1, keepdims=True))
    with pytest.raises(TypeError, match="2 dimensions"):
        centre[1](x[0], out[0])
    with pytest.raises(asc.KernelFault, match="do not broadcast"):
        compiled[1](x, out[:, 1:])


REFUSED = [
    ("out[i, :] = x[i, :-1]", "do not broadcast"),
    ("out[i, :] = x[i, :].sum(0)", "where tiles are cut"),
    ("out[0, :] = x[i, :].max(0)", "where tiles are cut"),
    ("x[1:][i, :] = x[i, :]", "another position"),
    ("out[i, :] = x[i, 99, None]", "out of range"),
    ("out[i, :] = x.T.reshape(-1)[i, None]", "strides"),
    ("out[i, :] = (x[i, :] + 1)[:, ids[:8]]", "only a tensor"),
    ("out[i, :] = x[x[i, 0], :]", "integers"),
    ("ids[0] += ids[i].sum()", "int64"),
    ("out[i, :] = asc.topk(x[i, :], 9)[0]", "smaller k"),
]


@pytest.mark.parametrize(("line", "message"), REFUSED)
def test_mistakes_are_refused_at_their_line(line, message):
    arguments = {"x": whole(40, 8), "ids": np.arange(40), "out": whole(40, 8)}
    kernel = kernel_of(f"for i in asc.tiles(39):\n    {line}", **arguments)
    with pytest.raises(asc.CompileError, match=message) as caught:
        kernel[2](**arguments)
    assert line in str(caught.value)


@pytest.mark.parametrize("cores", [1, 4])
@pytest.mark.parametrize(
    ("at", "index", "message"),
    [
        (7, -1, "index -1 is out of range"),
        (7, 900, "out of range"),
        (1, 0, "one index"),
        (899, 0, "one index"),
    ],
)
def test_a_bad_index_faults_in_the_authors_terms(at, index, message, cores):
    x, ids, padded = whole(900, 256), np.arange(900), np.zeros((902, 256), np.float32)
    kernel = kernel_of(
        "for i in asc.tiles(900):\n    out[ids[i], :] = x[i, :]", x=x, ids=ids, out=x
    )
    ids[at] = index
    with pytest.raises(asc.KernelFault, match=message) as caught:
        kernel[cores](x, ids, padded[1:-1])
    assert caught.value.line == 4 and "set_flag" not in str(caught.value)
    assert not padded[[0, -1]].any()


def test_scattered_rows_need_no_barrier_and_a_shared_value_is_made_once():
    x, ids = whole(900, 256), np.arange(900)
    body = "for i in asc.tiles(900):\n    e = asc.exp(x[i, :])"
    body += "\n    out[ids[i], :] = e / e.sum(1, keepdims=True)"
    source = kernel_of(body, x=x, ids=ids, out=x).compile(x, ids, x.copy()).source
    assert "PipeBarrier<PIPE_MTE3>" not in source and "Gather" not in source
    assert source.count("Reg::Exp(") == 1
