"""What copies, atomics, barriers and raw pointers leave in memory."""

from pathlib import Path

import numpy as np
import pytest

from support.cpp_cases import read_cases

CASES = read_cases(Path(__file__).parent / "kernels" / "results.cpp")
X = np.arange(1, 1001, dtype=np.float32)
UNTOUCHED = [-1] * 8
TILE = X[:6].reshape(2, 3)
ROWS = X[:64].reshape(8, 8)

# The start of z, in pieces; the rest stays 0.
EXPECTED = {
    "load_blocks": [X[1:9], UNTOUCHED, X[25:33]],
    "store_blocks": [X[:8], [0] * 8, X[24:32]],
    "ub_blocks": [X[:8], UNTOUCHED, X[24:32]],
    "empty_copies": [UNTOUCHED],
    "pad_with_no_sides": [X[2:7], [9] * 3, X[8:13], [9] * 3],
    "copy_keeps_its_repeats_in_counter_mode": [
        X[:144].reshape(9, 16)[:, :8],
        UNTOUCHED,
        X[:144].reshape(9, 16)[:, 8:],
    ],
    "builtin_variables": [np.pad([[3], [4], [5]], ((0, 0), (0, 15)))],
    "pad_both_sides": [[9], X[:3], [9] * 4, UNTOUCHED, [9], X[3:6], [9] * 4],
    "pad_from_the_register": [X[:3], [7] * 5, [-1]],
    "negative_gap_repeats_a_row": [np.tile(X[:8], 3)],
    "compact_load": [X[:15].reshape(3, 5)[:, :3]],
    "compact_store": [np.pad(X[:9].reshape(3, 3), ((0, 0), (0, 1)))],
    "padded_store": [X[:3], [0], X[16:19]],
    "loop_mode_load": [X[:8], X[100:108], X[10:18], X[110:118], X[:8], UNTOUCHED],
    "loop_mode_store": [X[:2], X[16:18], X[8:10], X[24:26]],
    "nddma_transpose": [X[:15].reshape(3, 5).T],
    "nddma_broadcast": [np.broadcast_to(X[:3, None], (2, 3, 4))],
    "nddma_five_dimensions": [X[:512].reshape(2, 4, 4, 4, 4)[:, :2, :2, :2, ::2]],
    "nddma_constant_padding": [np.pad(TILE, ((2, 1), (1, 2)), constant_values=9)],
    "nddma_nearest_padding": [np.pad(TILE, ((2, 1), (1, 2)), mode="edge")],
    "nddma_padding_from_the_config": [np.pad(TILE, 1, constant_values=9)],
    "nddma_of_64_bit_elements": [X[:16].view(np.int64)[::2].copy().view(np.float32)],
    "atomic_stores": [ROWS[:4].sum(axis=0), ROWS[:4].max(axis=0), [4 * 1.5]],
    "cores_keep_their_ub_across_a_barrier": [ROWS + np.roll(ROWS, -1, axis=0), ROWS],
    "queue_from_load_to_store": [X[:40]],
    "queue_of_depth_zero": [X[:8] + 1],
    "raw_pointers": [X[::-1][:8], [X[-1] + 1, 5]],
}


@pytest.mark.parametrize("name", EXPECTED)
def test_result(name):
    z = np.zeros_like(X)
    CASES[name].run(X, z)
    expected = np.concatenate([np.ravel(piece) for piece in EXPECTED[name]])
    np.testing.assert_array_equal(z, np.pad(expected, (0, z.size - expected.size)))


def test_printf_reaches_python_in_core_order(capsys):
    CASES["printing"].run(X, X)
    rest = f"{2**40} ff 1.500000 0.250000 é 100%\n"
    assert capsys.readouterr().out == f"core -1: {rest}core 0: {rest}"
