"""Shifts within one array, and arguments that share memory."""

import numpy as np
import pytest

import ascpy as asc
from ascpy.runtime.arguments import buffer_of
from support.kernels import gm
from support.tiles import check, kernel_of, sample

N = 20_000
CUT = "another position"


def numbered(size=3 * N):
    return np.arange(size, dtype=np.float32) * 3


@asc.jit
def increment(x: asc.GlobalAddress, out: asc.GlobalAddress, n: int):
    for t in asc.tiles(n):
        out[t] = x[t] + 1


@asc.jit
def by_hand(x: asc.GlobalAddress, out: asc.GlobalAddress, n: int):
    for start in range(0, n, 1000):
        local = asc.LocalTensorAuto(x.dtype, 1000)
        asc.data_copy(local, gm(x)[start:], 1000)
        asc.adds(local, local, 1, 1000)
        asc.data_copy(gm(out)[start:], local, 1000)


@pytest.mark.parametrize(
    "body",
    [
        "(x + (2 * k + 1) // 2)[t] = x[t] + 1",
        "v = x[t]\nif k >= 0:\n    (x + k)[t] = v + 1",
        "v = x[t]\nfor i in range(k, k + 1):\n    (x + i)[t] = v + 1",
    ],
)
def test_a_shift_is_asserted_against_however_it_is_written(body):
    kernel = kernel_of("for t in asc.tiles(n)", body, {"x": numbered(), "k": 0, "n": 0})
    assert CUT in kernel.compile(asc.float32, 0, 0).source
    for cores in (1, 3):
        for k in (0, N):
            x, expected = numbered(), numbered()
            expected[k : k + N] = x[:N] + 1
            kernel[cores](x, k, N)
            np.testing.assert_array_equal(x, expected)
        for k, n in [(1, 10), (1, N), (N - 1, N)]:
            with pytest.raises(asc.KernelFault, match=CUT):
                kernel[cores](x, k, n)


def test_a_shift_under_a_guard_counts_only_where_it_is_taken():
    body = "if k > 0:\n    (x + 1)[t] = x[t]\nelse:\n    x[t] = x[t] * 2"
    kernel = check(body, x=numbered(), k=0, n=N)
    with pytest.raises(asc.KernelFault, match=CUT):
        kernel[1](numbered(), 1, N)


@pytest.mark.parametrize(
    "body",
    [
        # No two iterations in a row overlap, so only the model can tell.
        "for i in range(3):\n    (x + i % 2 * 2 * n + i // 2 * k)[t] = i",
        "x[t] = x[t] + asc.GlobalTensor(x).get_value(t.start * (1 - k))",
        "x[t] = 1\nasc.GlobalTensor(x).set_value(t.start + k * t.size, 2)",
        "local = asc.LocalTensorAuto(x.dtype, 2048)\n"
        "asc.data_copy(local, asc.GlobalTensor(x)[t.start :], t.size)\n"
        "asc.data_copy(asc.GlobalTensor(x)[t.start + k * 2048 :], local, t.size)",
    ],
)
def test_the_model_sees_every_access_of_the_body(body):
    x = numbered(4 * N)
    kernel = kernel_of("for t in asc.tiles(n, max_size=2048)", body, {"x": x, "k": 0, "n": 0})
    kernel[1](x, 0, N)
    with pytest.raises(asc.KernelFault, match="where tiles are cut"):
        kernel[1](x, 1, N)


def test_steps_may_share_a_counter_and_scratch_space():
    @asc.jit
    def staged(x: asc.GlobalAddress, scratch: asc.GlobalAddress, total: asc.GlobalAddress, n: int):
        for t in asc.tiles(n, max_size=2048):
            there, back = (asc.LocalTensorAuto(x.dtype, 2048) for _ in range(2))
            there[t.head] = x[t] + 1
            asc.data_copy(gm(scratch), there, t.size)
            asc.data_copy(back, gm(scratch), t.size)
            x[t] = back[t.head]
            gm(total).set_value(0, gm(total).get_value(0) + t.size)

    x, total = numbered(N), np.zeros(1, np.int64)
    staged[1](x, numbered(2048), total, N)
    np.testing.assert_array_equal(x, numbered(N) + 1)
    assert total[0] == N


@pytest.mark.parametrize(("kernel", "cores"), [(increment, 1), (increment, 3), (by_hand, 1)])
def test_two_arguments_are_the_same_elements_or_apart(kernel, cores):
    for start in (0, N, N + 8):
        x, expected = numbered(), numbered()
        expected[start : start + N] = x[:N] + 1
        kernel[cores](x, x[start : start + N], N)
        np.testing.assert_array_equal(x, expected)
    for start in (8, N // 2, N - 8):
        with pytest.raises(asc.KernelFault, match=CUT):
            kernel[cores](x[:N], x[start:], N)


def test_views_of_another_dtype():
    x = numbered(N)
    expected = (x + 1).astype(np.int32)
    increment[2](x, x.view(np.int32), N)
    np.testing.assert_array_equal(x.view(np.int32), expected)
    with pytest.raises(asc.KernelFault, match=CUT):
        increment[1](x.view(np.float16), x, N)


@pytest.mark.parametrize(("wrote", "read"), [(np.float32, np.int32), (np.bool_, np.int8)])
def test_a_write_shows_through_a_view_of_another_dtype(wrote, read):
    x, a, out = sample(wrote, N), sample(wrote, N, 1), np.zeros(N, read)
    arguments = {"x": x, "a": a, "b": a.view(read), "out": out, "n": N}
    kernel_of("for t in asc.tiles(n)", "a[t] = x[t]\nout[t] = b[t]", arguments)[2](**arguments)
    np.testing.assert_array_equal(out, x.view(read))


def test_one_array_written_under_two_names():
    x = numbered(N)
    check("a[t] = x[t] + 1\nb[t] = a[t] * 2", x=numbered(N), a=x, b=x, n=N)


def test_a_shared_row_that_the_loop_writes():
    x = numbered(64 * 50)
    arguments = {"x": x, "w": x[-64:], "n": 49}
    kernel = kernel_of("for r in asc.rows(n, 64)", "x[r] = x[r] - w[r.columns]", arguments)
    expected = x.reshape(50, 64)[:49] - x[-64:]
    kernel[2](**arguments)
    np.testing.assert_array_equal(x[:-64], expected.ravel())
    with pytest.raises(asc.KernelFault, match=CUT):
        kernel[2](x, x[-64:], 50)


def test_a_later_loop_reads_what_another_argument_wrote():
    @asc.jit
    def shift(x: asc.GlobalAddress, spare: asc.GlobalAddress, out: asc.GlobalAddress, n: int):
        for t in asc.tiles(n):
            spare[t] = x[t]
        for t in asc.tiles(n):
            out[t] = spare[t]
        gm(spare).set_value(0, gm(x).get_value(5))

    x, spare, expected = numbered(), numbered(), numbered()
    expected[3 : N + 3] = x[:N]
    shift[1](x, spare, x[3:], N)
    np.testing.assert_array_equal(x, expected)
    assert spare[0] == expected[5]


def test_hand_written_calls_keep_their_order_on_one_array():
    @asc.jit
    def twice(x: asc.GlobalAddress, out: asc.GlobalAddress, n: int):
        by_hand(x, out, n)
        by_hand(x, out, n)

    x = numbered(N)
    twice.compile(x, x, N)[1](x, x, N)
    np.testing.assert_array_equal(x, numbered(N) + 2)


def test_members_of_a_list():
    @asc.jit
    def first_to_second(arrays: asc.GlobalAddress, n: int):
        listed = asc.ListTensorDesc(arrays)
        increment(listed.get_data_ptr(0, asc.float32), listed.get_data_ptr(1, asc.float32), n)

    for start in (0, N):
        x, expected = numbered(), numbered()
        expected[start : start + N] = x[:N] + 1
        first_to_second[2]([x, x[start:]], N)
        np.testing.assert_array_equal(x, expected)
    with pytest.raises(asc.KernelFault, match=CUT):
        first_to_second[1]([x, x[1:]], N)


@pytest.mark.parametrize("kernel", [increment, by_hand])
def test_a_device_takes_only_arrays_whose_uses_are_apart(kernel):
    compiled, x = kernel.compile(asc.float32, asc.float32, 0), numbered()

    def on_device(first, second, n):
        values = [buffer_of("x", first), buffer_of("out", second), np.int64(n).tobytes()]
        return compiled.shared.among(values, compiled.written, cores_of_device=7)

    assert not on_device(x[:N], x[N:], N)
    assert on_device(x, x[:N], N) and on_device(x, x[N:], N) and on_device(x[N:], x, N)
    for first, second in [(x, x[N - 1 :]), (x[1:], x), (x, x.view(np.float16))]:
        with pytest.raises(ValueError, match="share memory"):
            on_device(first, second, N)


def test_a_launch_on_the_npu_is_refused_before_it_starts(mock_npu):
    x = mock_npu.torch.zeros(600).to("npu")
    with pytest.raises(ValueError, match="'x' and 'out' share memory"):
        increment[2](x[:300], x[299:], 300)
    assert not mock_npu.launches
    increment[2](x, x[300:], 300)
    increment[2](x, x, 600)
    assert x.cpu().tolist() == [1] * 300 + [2] * 300


def test_shipped_code_lists_the_arguments_that_may_be_one_array():
    def pairs(body):
        x = numbered(1)
        kernel = kernel_of("for t in asc.tiles(n)", body, {"x": x, "a": x, "b": x, "n": 1})
        compiled = kernel.compile(x, x, x, 1)
        return compiled.shared.in_place_pairs(compiled.written)

    assert pairs("b[t] = x[t] + a[t]") == [(0, 2), (1, 2)]
    assert pairs("b[t] = (x + 1)[t] + a[t]") == [(1, 2)]
    assert (1, 2) not in pairs("a[t] = b[t] = x[t]")
