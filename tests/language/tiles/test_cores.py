"""Which cores run a tile loop."""

import textwrap

import numpy as np
import pytest

import ascpy as asc
from support.kernels import define, refused

N = 5003


def kernel_of(body):
    lines = textwrap.indent(textwrap.dedent(body).strip("\n"), "    ")
    head = "@asc.jit\ndef kernel(x: asc.GlobalAddress, out: asc.GlobalAddress, k: int, n: int):"
    start = "    core, cores = asc.get_block_idx(), asc.get_block_num()"
    return define(f"{head}\n{start}\n{lines}\n").kernel


def run(kernel, cores, k=0, n=N):
    x, out = np.arange(1, 8 * n + 1, dtype=np.int32).reshape(8, n), np.zeros((8, n), np.int32)
    kernel[cores](x, out, k, n)
    return x, out


def test_each_core_has_rows_of_its_own():
    kernel = kernel_of("""
        for row in range(core, 8, cores):
            for t in asc.tiles(n):
                (out + row * n)[t] = (x + row * n)[t] * 2
    """)
    for cores, n in [(1, N), (4, 256), (3, N), (11, 5)]:
        x, out = run(kernel, cores, n=n)
        np.testing.assert_array_equal(out, x * 2)
    assert "first" not in kernel.compile(x, out, 0, 1).source


@pytest.mark.parametrize(
    "loop",
    [
        "if core == k:\n    for t in asc.tiles(n):\n        out[t] = out[t] + x[t]",
        "for t in asc.tiles(n):\n    if core == k:\n        out[t] = out[t] + x[t]",
        "if core > k:\n    return\nfor r in asc.rows(1, n):\n    out[r] = out[r] + x[r]",
    ],
)
def test_the_cores_that_reach_a_loop_do_it_once(loop):
    kernel = kernel_of(loop)
    for cores, k in [(1, 0), (4, 0), (4, 2), (4, 3)]:
        x, out = run(kernel, cores, k)
        np.testing.assert_array_equal(out[0], x[0])


def test_the_cores_that_a_condition_lets_through_share_the_loop():
    kernel = kernel_of("if core % 2 == 1:\n    for t in asc.tiles(n):\n        out[t] = core")
    _, out = run(kernel, 7)
    cores, counts = np.unique(out[0], return_counts=True)
    assert cores.tolist() == [1, 3, 5] and np.ptp(counts) <= 256


def test_atomic_stores_add_what_each_core_has():
    kernel = kernel_of("""
        asc.set_atomic_add(asc.int32)
        for t in asc.tiles(n):
            out[t] = (x + core * n)[t]
        for t in asc.tiles(n):
            (out + n)[t] = x[t] * (core + 1)
        for t in asc.tiles(n):
            (out + 2 * n)[t] = x[t]
        for t in asc.tiles(n, split=False):
            (out + 3 * n)[t] = x[t]
        asc.set_atomic_none()
    """)
    x, out = run(kernel, 4)
    np.testing.assert_array_equal(out[:4], [x[:4].sum(axis=0), x[0] * 10, x[0], x[0] * 4])


def test_copies_by_hand_may_be_to_own_rows_or_to_own_scratch_space():
    kernel = kernel_of("""
        out_gm = asc.GlobalTensor(out)
        for t in asc.tiles(n, max_size=256):
            local = asc.LocalTensorAuto(asc.int32, 256)
            local[t.head] = x[t]
            asc.data_copy(out_gm[core * n + t.start :], local, t.size)
        for t in asc.tiles(n, max_size=256):
            (out + 4 * n)[t] = (out + 4 * n)[t] + x[t]
            out_gm.set_value(5 * n + core * 16, out_gm.get_value(5 * n + core * 16) + t.size)
    """)
    x, out = run(kernel, 4, n=2048)
    np.testing.assert_array_equal(out[:5], [x[0]] * 5)
    assert out[5, :64:16].tolist() == [512] * 4


def test_code_for_one_core_beside_a_loop_leaves_it_shared():
    kernel = kernel_of("""
        numbers, ub = asc.array(asc.int64, 2), asc.LocalTensorAuto(asc.int32, 8)
        numbers[0], numbers[1] = core, n
        ub.set_value(0, core)
        ub.set_value(1, k)
        out_gm = asc.GlobalTensor(out + 4 * n + core * 32)
        if core == 0:
            out_gm.set_value(0, numbers[0] + ub.get_value(0))
        for i in range(core):
            if i == k:
                break
        out_gm.set_global_buffer(out + ub.get_value(1))
        for t in asc.tiles(numbers[1]):
            if k < 0:
                return
            out_gm[t] = out_gm[t] + x[t]
        for t in asc.tiles(n):
            out_gm[t] = out_gm[t] + x[t]
    """)
    x, out = run(kernel, 3, k=N)
    np.testing.assert_array_equal(out[1], 2 * x[0])


def test_cores_that_would_each_write_the_same_output_race():
    kernel = kernel_of("for t in asc.tiles(n):\n    out[t] = (x + core * n)[t]")
    x, out = run(kernel, 1)
    np.testing.assert_array_equal(out[0], x[0])
    with pytest.raises(asc.KernelFault, match="give each core its own output"):
        run(kernel, 2)


HIDDEN = """
    ub = asc.LocalTensorAuto(asc.int32, 16)
    asc.duplicate(ub, core * k, 8)
    asc.duplicate(ub[8:], 0, 8)
    own = ub.get_value(0)
"""


@pytest.mark.parametrize(
    ("loop", "rows"),
    [
        ("for t in asc.tiles(n{}):\n    (out + own * n)[t] = (x + own * n)[t]", 3),
        (
            "a = asc.array(asc.int64, [core, 0])\na[1] = own * n\n"
            "for t in asc.tiles(n{}):\n    (out + a[1])[t] = (x + a[1])[t]",
            3,
        ),
        (
            "a = asc.array(asc.int64, [0, 0])\na[n % 2] = own * n\n"
            "for t in asc.tiles(n{}):\n    (out + a[n % 2])[t] = (x + a[n % 2])[t]",
            3,
        ),
        (
            "at = own * n\nfor t in asc.tiles(n{}):\n"
            "    at = max(at, 0)\n    (out + at)[t] = (x + at)[t]",
            3,
        ),
        ("if own == 0:\n    for t in asc.tiles(n{}):\n        out[t] = x[t]", 1),
    ],
)
def test_the_model_sees_what_the_compiler_cannot(loop, rows):
    shared, whole = (
        kernel_of(textwrap.dedent(HIDDEN) + loop.format(more)) for more in ("", ", split=False")
    )
    # With so few elements, all but one core have an empty share.
    for n in (20, N):
        x, out = run(shared, 3, k=0, n=n)
        np.testing.assert_array_equal(out[0], x[0])
        with pytest.raises(asc.KernelFault, match="split=False"):
            run(shared, 3, k=1, n=n)
        x, out = run(whole, 3, k=1, n=n)
        np.testing.assert_array_equal(out[:rows], x[:rows])


def test_an_offset_that_each_step_reads_from_ub_is_followed_all_the_way():
    loop = """
    offsets = asc.LocalTensorAuto(asc.int32, 16)
    asc.muls(offsets, ub, n, 16)
    for t in asc.tiles(n):
        (out + offsets.get_value(0))[t] = (x + offsets.get_value(0))[t]
    """
    x, out = run(kernel_of(HIDDEN + loop), 3, k=1)
    np.testing.assert_array_equal(out[:3], x[:3])


def test_split_is_a_constant():
    kernel = kernel_of("for t in asc.tiles(n, split=k > 0):  # here\n    out[t] = 0")
    assert "True or False" in refused(kernel, asc.int32, asc.int32, 0, 0)
