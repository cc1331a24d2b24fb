"""What tiles cannot do is refused at its line, with the way to fix it."""

import numpy as np
import pytest

import ascpy as asc
from support.kernels import define, refused

TILES, ROWS = "for t in asc.tiles(n):", "for r in asc.rows(n, n):"

CASES = [
    (TILES, "x[t] = 1 if x[t] > 0 else 0", "asc.where"),
    (TILES, "x[t] = max(x[t], 0)", "asc.maximum"),
    (TILES, "x[t] = 0 < x[t] < 1", "neither true nor false"),
    (TILES, "x[t] = x[t].sum()", "asc.rows"),
    (TILES, "x[t] = x[t].mean()", "asc.rows"),
    (TILES, "x[t] = x[t] // 2", "tiles of integers"),
    (TILES, "x[t] = x[t] > 0 & x[t]", "parentheses"),
    (TILES, "x[t] = x[t] ** 1.3", "asc.exp"),
    (TILES, "x[t] = 2 ** x[t]", "asc.exp"),
    (TILES, "i[t] = i[t] ** -1", "astype"),
    (TILES, "i[t] = i[t] << i[t]", "not a tile"),
    (TILES, "i[t] = i[t] >> -1", "negative"),
    (TILES, "i[t] = i[t] + 300", "does not fit in int8"),
    (TILES, "i[t] += 0.5", "in place"),
    (TILES, "x[t] = x[t].astype(asc.float64)", "cannot hold float64"),
    (TILES, "x[t] = -(x[t] > 0)", "`~`"),
    (TILES, "x[t] = (x[t] > 0) - (x[t] < 0)", "astype"),
    (TILES, "x[t] = x[t] + x", "`x[t]`"),
    (TILES, "x[t] = x", "`x[t]`"),
    (TILES, "x[t] = x[t + 1]", "(x + offset)[t]"),
    (TILES, "x[t] = x[t][0]", "size="),
    (TILES, "x[t] = asc.add(x[t], x[t])", "operators"),
    (TILES, "local.set_value(0, x[t])", "must be a number"),
    ("if n > 0:", "asc.log(2.0)", "inside asc.tiles"),
    ("if n > 0:", "asc.sqrt(n)", "inside asc.tiles"),
    (TILES, "x[t] = asc.where(t == 0, x[t], 0)", "t.start"),
    (TILES, "x[t] = x[t] * (t != 0)", "t.start"),
    (TILES, "x[t] = x[t] if t else 0", "t.start"),
    (TILES, "x[t] = x[t, 0]", "one index"),
    (TILES, "x[x[t] < 0] += 1", "asc.where"),
    (TILES, "x[t] = np.where(x[t] > 0, x[t], 0)", "np.where cannot"),
    (TILES, "x[t] = np.clip(x[t], 0, 1)", "np.clip cannot"),
    (TILES, "x[t] = np.float32(x[t])", "astype"),
    (TILES, "(x + 1)[t] = x[t]", "another position"),
    (TILES, "x[t] = x[1:][t]", "another position"),
    (TILES, "(x + n)[t] = (x + n + 1)[t]", "another position"),
    (TILES, "x[t] = 0; (x + 2)[t] = 1", "another position"),
    (TILES, "asc.GlobalTensor(x + 1)[t] = asc.GlobalTensor(x)[t]", "another position"),
    ("for t in asc.tiles(5000):", "(x + 4999)[t] = x[t]", "another position"),
    (ROWS, "x[r] = x[r] - x[r.columns]", "another position"),
    (ROWS, "x[r.index] = x[r].sum()", "another position"),
    (TILES, "x[t] = asc.where(n > 0, 1, 2)", "if condition else"),
    (TILES, "x[t] = local[t]", "t.head"),
    (TILES, "x[t] = x[t.head]", "LocalTensor"),
    (TILES, "x[t] = x[t] if n > 0 else i[t]", "t.full"),
    (TILES, "x[t] = t.full(x[t], asc.float32)", "takes a number"),
    (TILES, "x[t] = np.exp(x[t])", "asc.where, exp"),
    (TILES, "x[t] = x[t].reshape(2)", "across a tile index"),
    (ROWS, "x[r] = x[r].sum(axis=0)", "sees only one tile"),
    (ROWS, "x[r.columns] = x[r]", "every row"),
    (ROWS, "x[r.index] = x[r]", "reduce it"),
    ("if n > 0:", "for t in asc.tiles(n / 2): pass", "must be an integer"),
    ("if n > 0:", "for t in asc.tiles(n, max_size=n): pass", "constant"),
    ("if n > 0:", "for k, t in enumerate(asc.tiles(n)): pass", "t.start"),
]


def message_of(body):
    source = (
        "@asc.jit\ndef kernel(x: asc.GlobalAddress, i: asc.GlobalAddress, n: int):\n"
        f"    local = asc.LocalTensorAuto(asc.float32, 256)\n    {body}\n"
    )
    return refused(define(source, np=np).kernel, asc.float32, asc.int8, 1)


@pytest.mark.parametrize(("loop", "line", "advice"), CASES)
def test_refused(loop, line, advice):
    assert advice in message_of(f"{loop}\n        {line}  # here")


def test_a_tile_does_not_outlive_its_step():
    carried = f"total = 0.0\n    {TILES}  # here\n        total = total + x[t]\n    x[0] = total"
    assert "`total`" in message_of(carried)
    after = f"{TILES}\n        v = x[t]\n    {TILES}\n        x[t] = v  # here"
    assert "`v`" in message_of(after)
