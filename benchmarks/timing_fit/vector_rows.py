"""Kernels that the vector unit bounds, on one core.

The examples are softmax_high_performance, trait and bank_conflict_3510. The last counts in ticks
of a clock that is not the core's, so only its ratios are used.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from timing_fit.rows import Row, kernel
from timing_fit.stream_rows import gelu

CYCLES_PER_US = 1650
Run = Callable[[], object]


def softmax(form: int) -> None:
    x, y = (np.zeros((128, 128), np.float32) for _ in range(2))
    kernel("vector.cpp", "softmax")[1](x, y, form)


def divide(registers: int) -> None:
    x, y, z = (np.ones(10240 + 32, np.int64) for _ in range(3))
    kernel("vector.cpp", "divide")[1](x, y, z, registers)


def add_at(y_address: int, z_address: int, chain: int = 0) -> None:
    kernel("vector.cpp", "add_at")[1](np.zeros(4096, np.float32), y_address, z_address, chain)


def move_blocks(load: tuple[int, int], store: tuple[int, int]) -> None:
    """Each side has a block stride, and the elements from one register's start to the next's."""
    kernel("vector.cpp", "move_blocks")[1](np.zeros(512, np.float32), *load, *store)


def move_elements(in_two_rows: bool) -> None:
    indices = np.arange(256, dtype=np.uint32)
    places = indices % 2 * 128 if in_two_rows else indices
    kernel("vector.cpp", "move_elements")[1](places, np.zeros(256, np.float32))


_SOFTMAX_CYCLES = {
    "seven calls a row": 44113,
    "seven loops, with barriers": 31894,
    "fused": 3413,
    "fused, two rows at once": 2197,
    "fused, without tails": 3424,
    "fused, without tails, two rows at once": 1785,
}
_ROWS, _COLUMNS = (1, 64), (8, 8)
_BY_ROWS = partial(move_blocks, _ROWS, _ROWS)
_IN_ORDER = partial(move_elements, False)


def _ratio(group: str, name: str, ratio: float, run: Run, baseline: Run) -> Row:
    return Row(group, name, run, None, ratio, baseline=Row(group, "baseline", baseline, None))


_blocks = partial(_ratio, "Banks, ÷ block stride 1", baseline=_BY_ROWS)

FITTED = (
    # The model cannot see `#pragma unroll`, so this is the same kernel as without.
    Row("GELU", "unrolled six times", partial(gelu, 1), 344.4, 63.66),
    *(
        Row("Softmax", name, partial(softmax, form), None, cycles / CYCLES_PER_US)
        for form, (name, cycles) in enumerate(_SOFTMAX_CYCLES.items())
    ),
    Row("int64 Div", "one register", partial(divide, 1), 58.17, 56.09),
    Row("int64 Div", "two registers", partial(divide, 2), 39.56, 37.47),
    _blocks("stride 8", 3.409, partial(move_blocks, _COLUMNS, _COLUMNS)),
    _blocks("stride 0", 0.995, partial(move_blocks, (0, 64), _ROWS)),
    _blocks("one address again", 0.995, partial(move_blocks, (1, 0), _ROWS)),
    _blocks("Gather and Scatter in order", 1.468, _IN_ORDER),
    _ratio("Sub-banks", "two rows ÷ in order", 1.154, partial(move_elements, True), _IN_ORDER),
    _ratio(
        "Placement",
        "worst ÷ best",
        1.103,
        partial(add_at, 0x5100, 0xA000),
        partial(add_at, 0x5000, 0xA100),
    ),
    _ratio(
        "Chain",
        "1,000 dependent Adds ÷ none",
        1274.4,
        partial(add_at, 0x5000, 0xA000, 1000),
        partial(add_at, 0x5000, 0xA000),
    ),
)
