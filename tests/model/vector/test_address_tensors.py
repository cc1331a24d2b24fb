"""The overload of TransDataTo5HD that only hand-written C++ calls."""

import numpy as np

from support.vector_cases import Cases, assert_fault, assert_same

cases = Cases()
TABLES = cases.tensors(
    "int16_t int16_t uint64_t",
    """for (int row = 0; row < 16; ++row) {
        b.SetValue(row, d.GetPhyAddr(16 * row));
        b.SetValue(16 + row, a.GetPhyAddr(16 * row));
    }
    TransDataTo5HD<int16_t>(b, b[16], {});
    if (n) TransDataTo5HD<int16_t>(b, b[16], {});""",
)
SQUARE = np.arange(256, dtype=np.int16)


def test_transposes_the_blocks_at_the_addresses():
    assert_same(TABLES(256, SQUARE), SQUARE.reshape(16, 16).T.ravel())


def test_the_call_overwrites_the_tables():
    assert_fault("uninitialized", "", TABLES, 256, SQUARE, n=1)
