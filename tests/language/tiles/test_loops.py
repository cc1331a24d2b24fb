"""Splitting, control flow, aliasing and mixing with other kernel code."""

import numpy as np
import pytest
from axpy import axpy

import ascpy as asc
from support.tiles import check, kernel_of, sample

N = 30_011


def floats(count, size=N + 5):
    return [sample(np.float32, size, seed) for seed in range(count)]


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_any_length_on_any_cores(dtype):
    for n in (-3, 0, 1, 63, 129, 4097, 50_001):
        for cores in (1, 3, 100):
            x, y, out = (sample(dtype, max(n, 0) + 2, seed) for seed in range(3))
            expected = np.concatenate([(x * 1.5 + y)[:-2], out[-2:]])
            axpy[cores](x, y, out, 1.5, n)
            np.testing.assert_array_equal(out, expected)


def test_shares_are_balanced_and_cover_the_range():
    @asc.jit
    def shares(out: asc.GlobalAddress, n: int):
        for t in asc.tiles(n):
            out[t] = asc.get_block_idx()

    out = np.full(100_001, -1, np.int32)
    shares[7](out, out.size)
    counts = np.bincount(out)
    assert len(counts) == 7 and np.ptp(counts) <= 256
    assert (np.diff(out) >= 0).all()


def test_each_byte_moves_once_and_in_place_keeps_the_pipes_overlapped():
    body = "x[t] = x[t] * 2 + x[t]\ny[t] = x[t] + 1\ny[t] = y[t] * y[t]"
    x, y = floats(2, N)
    with asc.profile() as profile:
        kernel = check(body, x=x, y=y, n=N)
    assert (profile.gm_read_bytes, profile.gm_write_bytes) == (x.nbytes, 2 * x.nbytes)
    source = kernel.compile(x, y, N).source
    assert source.count("asc_vf_call") == 1
    assert source.count("PipeBarrier") == 1 and "SetFlag" not in source


@pytest.mark.parametrize("guard", ["", "if k > 0: "])
def test_one_array_under_two_names(guard):
    body = f"v = x[t]\na[t] = y[t] + 1\n{guard}b[t] = x[t] * 2 + v"
    x, y, a, b = floats(4)
    check(body, x=x, y=y, a=a, b=b, n=N, k=1)
    kernel = check(body, x=x, y=y, a=x, b=b, n=N, k=1)
    assert kernel.compile(x, y, a, b, N, 1).source.count("PIPE_ALL") == 1


def test_one_array_under_two_names_across_loops():
    @asc.jit
    def steps(x: asc.GlobalAddress, y: asc.GlobalAddress, z: asc.GlobalAddress, n: int):
        for _ in range(n % 4):
            for t in asc.tiles(n):
                y[t] = x[t] + 1
            for t in asc.tiles(n):
                z[t] = x[t] * 2

    for names in ("xyz", "xxz", "xyx", "xyy", "xxx"):
        for n in (3, N):
            given, wanted = (dict(zip("xyz", floats(3, n), strict=True)) for _ in range(2))
            x, y, z = (wanted[name] for name in names)
            for _ in range(3):
                y[:] = x + 1
                z[:] = x * 2
            steps[3](*[given[name] for name in names], n)
            np.testing.assert_equal(given, wanted)


def test_parts_of_one_array_must_be_the_same_or_apart():
    @asc.jit
    def shifted(x: asc.GlobalAddress, by: int, n: int):
        for t in asc.tiles(n):
            (x + by)[t] = x[t] + 1

    for by in (0, N, N + 3):
        (x,) = floats(1, 2 * N + 3)
        expected = x.copy()
        expected[by : by + N] = x[:N] + 1
        shifted[2](x, by, N)
        np.testing.assert_array_equal(x, expected)
    with pytest.raises(asc.KernelFault, match="another position"):
        shifted[1](x, N - 1, N)


def test_parts_that_are_provably_apart_need_no_assertion():
    arguments = {"x": np.zeros(1, np.float32), "n": 1}
    body = "(x + n)[t] = x[t]\n(x + 3 * n + 1)[t] = (x + n)[t]"
    source = kernel_of("for t in asc.tiles(n)", body, arguments).compile(**arguments).source
    assert "another position" not in source


CONTROL_FLOW = """
    a, b = x[t], y[t]
    kept, positive = a * 3, b > 0
    if k > 1:
        a = a + b
        out[t] = a
    elif k == 1:
        b = -b
    for i in range(k):
        a, b = b, a + b
        if i == 1:
            continue
        positive = positive ^ (a > 0)
        out[t] = out[t] + a
        if i == 3:
            break
    j = k
    while j > 2:
        b = b * 0.5
        j -= 1
    if k == 2:
        continue
    x[t] = asc.where(positive, kept, b if k % 2 == 1 else a)
"""


@pytest.mark.parametrize("k", [0, 1, 2, 3, 6])
def test_control_flow_inside(k):
    x, y, out = floats(3)
    check(CONTROL_FLOW, x=x, y=y, out=out, n=N, k=k)


def test_helpers_take_and_return_tiles():
    preamble = """
        def halves(v):
            return v * 0.5, v - v * 0.5

        @asc.jit
        def clipped(v, k):
            if k > 2:
                return asc.minimum(v, k)
            return v

        @asc.jit
        def put(array, index, v):
            array[index] = v + 1
    """
    body = "low, high = halves(x[t])\nput(out, t, clipped(low, k) + clipped(high, k - 1))"
    x, out = floats(2)
    check(body, preamble=preamble, x=x, out=out, n=N, k=3)


def test_loops_in_sequence_under_run_time_control():
    @asc.jit
    def steps(x: asc.GlobalAddress, half: asc.GlobalAddress, n: int, times: int):
        for step in range(times):
            if step != 1:
                for t in asc.tiles(n):
                    half[t] = x[t] + step
            for t in asc.tiles(n):
                x[t] = half[t] * 2

    (x,), half = floats(1, N), np.zeros(N, np.float16)
    expected = ((x.astype(np.float16) * 2).astype(np.float32) + 2).astype(np.float16) * 2
    steps[3](x, half, N, 3)
    np.testing.assert_array_equal(x, expected)


def test_offset_addresses_and_a_sum_over_a_run_time_loop():
    @asc.jit
    def column_sums(x: asc.GlobalAddress, out: asc.GlobalAddress, rows: int, n: int):
        result = asc.GlobalTensor(out)
        for t in asc.tiles(n):
            total = t.full(0, asc.float32)
            for row in range(rows):
                total += (x + row * n)[t]
            result[1:][t] = total

    for rows in (0, 5):
        x, out = sample(np.float16, (rows, 9001)), np.ones(9002, np.float32)
        column_sums[2](x, out, rows, 9001)
        np.testing.assert_array_equal(out, [1, *x.astype(np.float32).sum(axis=0)])


def test_tiles_mix_with_queues_local_tensors_and_scalars():
    @asc.jit
    def mixed(x: asc.GlobalAddress, y: asc.GlobalAddress, out: asc.GlobalAddress, n: int):
        pipe, queue = asc.TPipe(), asc.TQue(asc.TPosition.VECIN)
        pipe.init_buffer(queue, 2, 100_000)
        y_gm = asc.GlobalTensor(y)
        for t in asc.tiles(n, max_size=2048):
            loaded = queue.alloc_tensor(asc.float32)
            shape = asc.DataCopyExtParams(1, t.size * 4)
            asc.data_copy_pad(loaded, y_gm[t.start :], shape, asc.DataCopyPadExtParams(asc.float32))
            queue.enque(loaded)
            loaded = queue.deque(asc.float32)
            scratch = asc.LocalTensorAuto(asc.float32, 2048)
            scratch[t.head] = x[t] + loaded[t.head]
            queue.free_tensor(loaded)
            before = scratch[t.head]
            asc.relu(scratch, scratch, t.size)
            scratch[t.head] = scratch[t.head] * y_gm.get_value(0)
            out[t] = scratch[t.head] - before

    x, y, out = floats(3, N)
    mixed[2](x, y, out, N)
    np.testing.assert_array_equal(out, np.maximum(x + y, 0) * y[0] - (x + y))


def test_many_operands_shrink_the_tile():
    arrays = {f"x{i}": array for i, array in enumerate(floats(14))}
    check("x0[t] = " + " + ".join(f"{name}[t]" for name in arrays), n=N, **arrays)


def test_the_output_is_one_function_with_python_names_and_hoisted_invariants():
    body = "centred = x[t] - 1\nout[t] = centred * centred / a"
    x, out = floats(2, 1)
    arguments = {"x": x, "out": out, "a": 2.0, "n": 1}
    source = kernel_of("for t in asc.tiles(n)", body, arguments).compile(**arguments).source
    before, loop = source[source.index("__simd_vf__") : source.index("extern")].split("for (")
    assert before.count("Duplicate") == 2 and "Duplicate" not in loop
    assert loop.count("LoadAlign") == loop.count("StoreAlign") == 1
    assert "RegTensor<float> centred;" in loop


def test_a_long_chain_is_cut_into_short_functions():
    body = "v = x[t]\nfor k in asc.static_range(200):\n    v = v * 0.5 + k\nx[t] = v"
    (x,) = floats(1, 300)
    source = check(body, x=x, n=300).compile(x, 300).source
    lengths = [function.count("Reg::Muls(") for function in source.split("__simd_vf__")]
    assert sum(lengths) == 200 and max(lengths) <= 128


def test_inside_an_operator():
    class Tiling(asc.Struct):
        rows: int
        cols: int

    def shape(x):
        return x.shape

    def tiling(x, cores):
        return asc.Launch(Tiling(rows=x.shape[:-1].size, cols=x.shape[-1]), blocks=cores)

    @asc.jit
    def kernel(x: asc.GlobalAddress, y: asc.GlobalAddress, tiling: Tiling):
        for r in asc.rows(tiling.rows, tiling.cols):
            y[r] = x[r] - x[r].max()
        asc.sync_all()
        for t in asc.tiles(tiling.rows * tiling.cols):
            y[t] = abs(y[t])

    operator = asc.Operator(
        "BelowMax",
        inputs=["x"],
        outputs=["y"],
        dtypes=[asc.float32, asc.float16],
        shape=shape,
        tiling=tiling,
        kernel=kernel,
    )
    for size in [(3, 50, 7), (9, 301)]:
        x = sample(np.float16, size)
        np.testing.assert_array_equal(operator(x, cores=4), x.max(axis=-1, keepdims=True) - x)
