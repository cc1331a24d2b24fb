"""What is inserted, and what is not. `test_random_kernels.py` shows that it is enough."""

import re
import subprocess
import sys

import numpy as np
import pytest

import ascpy as asc
from support.closing import without_closing_barriers
from support.kernels import define, gm

HEAD = """
@asc.jit(insert_sync={})
def kernel(x: asc.GlobalAddress, y: asc.GlobalAddress, n: int, m: int):
    x_gm, y_gm = gm(x), gm(y)
"""


@asc.jit
def step(dst, src, count):
    tile = asc.LocalTensorAuto(asc.float32, 1024)
    shape = asc.DataCopyExtParams(1, count * 4)
    asc.data_copy_pad(tile, src, shape, asc.DataCopyPadExtParams(asc.float32))
    asc.abs(tile, tile, count)
    asc.data_copy_pad(dst, tile, shape)


def source_of(body, insert_sync=True):
    lines = "".join(f"    {line}\n" for line in body.strip("\n").split("\n"))
    names = {"gm": gm, "step": step, "Auto": asc.LocalTensorAuto, "f32": asc.float32}
    kernel = define(HEAD.format(insert_sync) + lines, **names).kernel
    return without_closing_barriers(kernel.compile(asc.float32, asc.float32, 0, 0).source)


def fences(body):
    """Each wait that is not a mutex's."""
    pattern = r"WaitFlag<AscendC::HardEvent::(\w+)|PipeBarrier<(\w+)|(NdDmaDci|DataCacheClean)"
    return ["".join(found) for found in re.findall(pattern, source_of(body))]


@pytest.mark.parametrize(
    "loops",
    [
        "for i in range(n):\n    at, count = i * 64, 64",
        "for i in reversed(range(n)):\n    at, count = i * 64, 64",
        "for at in range(0, n, m):\n    count = min(m, n - at)",
        "for i in range(asc.get_block_idx(), n, asc.get_block_num()):\n    at, count = i * m, m",
        "for at in range(asc.get_block_idx() * 64, n, asc.get_block_num() * 64):\n    count = 64",
        "for i in range(0, n, 8):\n    at, count = i * m, min(8, n - i) * m",
        "for i in range(n):\n  for j in range(m):\n    at, count = (i * m + j) * 64, 64",
        "for i in range(n):\n  for j in range(0, m, 8):\n    at, count = i * m + j, min(8, m - j)",
        "at = 0\nwhile at < n:\n    at += 64\n    count = 64",
        "at = 0\nfor i in range(n):\n  for j in range(i):\n    at += m\n    count = m",
        "for i in asc.static_range(20):\n    at, count = n + i * 64, 64",
    ],
)
def test_tiles_in_place_wait_for_no_other_tile(loops):
    assert fences(f"{loops}\n    step(x_gm[at:], x_gm[at:], count)") == []


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("for i in range(n):\n    step(y_gm[i * 63:], x_gm, 64)", ["PIPE_MTE3"]),
        ("for i in range(n):\n    step(y_gm[i * m:], x_gm, 64)", ["PIPE_MTE3"]),
        ("for i in range(n):\n    step(x_gm[i * 64 + 64:], x_gm[i * 64:], 64)", ["MTE3_MTE2"]),
        ("for i in range(n):\n    step(x_gm[i * 64:], x_gm[i * 64 + 64:], 64)", []),
        ("asc.set_atomic_add(f32)\nfor i in range(n):\n    step(y_gm, x_gm, 64)", []),
        ("if n:\n    step(y_gm, x_gm, 64)\nelse:\n    step(y_gm, x_gm, 8)", []),
        ("count = x_gm.get_value(0)\nstep(x_gm, y_gm, int(count))", ["S_MTE3"]),
        ("step(y_gm, x_gm, 64)\ny_gm.set_value(0, y_gm.get_value(1))", ["MTE3_S"]),
        ("y_gm.set_value(0, 1)\nstep(x_gm, y_gm, 64)", ["DataCacheClean", "S_MTE2"]),
        (
            "step(y_gm, x_gm, 64)\n"
            "asc.data_copy(Auto(f32, 8), y_gm, asc.NdDmaParams(f32, [2], [1], [8]))",
            ["MTE3_MTE2", "NdDmaDci"],
        ),
    ],
)
def test_gm_is_ordered_only_where_accesses_may_meet(body, expected):
    assert fences(body) == expected


def test_a_second_pass_over_gm_waits_once_before_its_loop():
    source = source_of("""
for i in range(n):
    step(y_gm[i * 64:], x_gm[i * 64:], 64)
for j in range(n):
    step(x_gm[j * 64:], y_gm[j * 64:], 64)
""")
    assert source.count("WaitFlag") == 1
    assert re.search(r"WaitFlag<AscendC::HardEvent::MTE3_MTE2>\(0\);\s+for \(int64_t j", source)


def test_a_tensor_of_one_pipe_has_no_mutex():
    assert "Mutex" not in source_of("t = Auto(f32, 8)\nasc.duplicate(t, 0, 8)\nasc.abs(t, t, 8)")


QUEUED = """
pipe, inputs, outputs = asc.TPipe(), asc.TQue(), asc.TQue(asc.TPosition.VECOUT)
pipe.init_buffer(inputs, 2, 256)
pipe.init_buffer(outputs, 2, 256)
for i in range(n):
    loaded = inputs.alloc_tensor(f32)
    asc.data_copy(loaded, x_gm[i * 64:], 64)
    inputs.enque(loaded)
    loaded, result = inputs.deque(f32), outputs.alloc_tensor(f32)
    asc.abs(result, loaded, 64)
    inputs.free_tensor(loaded)
    outputs.enque(result)
    result = outputs.deque(f32)
    asc.data_copy(x_gm[i * 64:], result, 64)
    outputs.free_tensor(result)
"""
FLAGGED = """
t = asc.LocalTensor(f32, tile_size=64)
asc.set_flag(asc.HardEvent.MTE3_MTE2)
for i in range(n):
    asc.wait_flag(asc.HardEvent.MTE3_MTE2)
    asc.data_copy(t, x_gm[i * 64:], 64)
    asc.set_flag(asc.HardEvent.MTE2_MTE3)
    asc.wait_flag(asc.HardEvent.MTE2_MTE3)
    asc.data_copy(y_gm[i * 64:], t, 64)
    asc.set_flag(asc.HardEvent.MTE3_MTE2)
asc.wait_flag(asc.HardEvent.MTE3_MTE2)
"""


@pytest.mark.parametrize("body", [QUEUED, FLAGGED])
def test_a_kernel_that_is_synchronised_by_hand_is_left_alone(body):
    assert source_of(body) == source_of(body, insert_sync=False)


def test_ids_avoid_the_kernels_own():
    source = source_of(
        QUEUED
        + """
asc.mutex_lock(asc.PipeID.PIPE_V, 4 + n % 2)
asc.set_flag(asc.HardEvent.MTE3_MTE2, n % 2)
step(y_gm, y_gm, 64)
step(y_gm, y_gm, 64)
"""
    )
    assert re.findall(r"_mutex = mutex_ids\[(\d+)\];", source) == ["0", "1"]
    assert "Lock<PIPE_V>(mutex_ids[2 + " in source and source.count("AllocMutexID") == 4
    assert "WaitFlag<AscendC::HardEvent::MTE3_MTE2>(2)" in source


@asc.jit
def many_buffers(x: asc.GlobalAddress, y: asc.GlobalAddress, n: int):
    x_gm, y_gm = gm(x), gm(y)
    for i in range(n):
        tiles = [asc.LocalTensorAuto(asc.float32, 8) for _ in range(40)]
        for k, tile in enumerate(tiles):
            asc.data_copy(tile, x_gm[i * 320 + k * 8 :], 8)
            asc.adds(tile, tile, k, 8)
        for k, tile in enumerate(tiles):
            asc.data_copy(y_gm[i * 320 + k * 8 :], tile, 8)


def test_more_buffers_than_ids_share():
    x = np.arange(5 * 320, dtype=np.float32).reshape(5, 40, 8)
    y = np.empty_like(x)
    many_buffers[1](x, y, 5)
    np.testing.assert_array_equal(y, x + np.arange(40)[:, None])


@asc.jit
def pass_around(shared: asc.GlobalAddress, out: asc.GlobalAddress, rounds: int):
    """Each core adds one to its neighbour's number, reading it through both caches."""
    shared_gm, out_gm, core = gm(shared), gm(out), asc.get_block_idx()
    neighbour = (core + 1) % asc.get_block_num() * 16
    for i in range(rounds):
        value = shared_gm.get_value(neighbour)
        copy = asc.LocalTensorAuto(asc.int32, 8)
        asc.data_copy(copy, shared_gm[neighbour:], asc.NdDmaParams(asc.int32, [0], [1], [8]))
        asc.data_copy(out_gm[(core * rounds + i) * 8 :], copy, 8)
        asc.sync_all()
        shared_gm.set_value(core * 16, value + 1)
        asc.sync_all()


def test_caches_are_emptied_around_sync_all():
    start = np.array([10, 20, 30], np.int32)
    shared, out = np.repeat(start, 16), np.empty((3, 4, 8), np.int32)
    pass_around[3](shared, out, 4)
    np.testing.assert_array_equal(out[:, :, 7].T, [np.roll(start, -1 - i) + i for i in range(4)])


def test_a_vector_function_may_reach_its_arguments_through_views_and_cursors():
    @asc.vf
    def invert(dst, src):
        bits, held = asc.reg.RegTensor(asc.uint32), asc.reg.UnalignRegForStore()
        asc.reg.load_align(bits, asc.reg.view(src, asc.uint32))
        asc.reg.bitwise_not(bits, bits, asc.reg.create_mask(asc.uint32))
        cursor = asc.reg.Cursor(asc.reg.view(dst, asc.uint32))
        asc.reg.store_unalign(cursor, bits, held, 64)
        asc.reg.store_unalign_post(cursor, held)

    @asc.jit
    def kernel(x: asc.GlobalAddress, n: int):
        for start in range(0, n, 64):
            src, dst = asc.LocalTensorAuto(x.dtype, 64), asc.LocalTensorAuto(x.dtype, 64)
            asc.data_copy(src, gm(x)[start:], 64)
            invert(dst, src)
            asc.data_copy(gm(x)[start:], dst, 64)

    x = np.arange(320, dtype=np.int32)
    kernel[1](x, x.size)
    np.testing.assert_array_equal(x, ~np.arange(320))


def test_other_kernels_do_not_even_import_the_passes(tmp_path):
    script = tmp_path / "plain.py"
    script.write_text(
        "import sys, ascpy as asc\n@asc.jit\ndef k(n: int):\n    pass\n"
        "assert k.compile(0).source and 'ascpy.passes.automatic' not in sys.modules"
    )
    subprocess.run([sys.executable, script], check=True)
