"""Cast's GM traffic and modelled time, for every pair: `python benchmarks/cast.py [DTYPE...]`.

Each length is just past 16 MB moved, where the result is checked, or 512 MB, and is odd unless
the result is int4. Dtypes on the command line keep only the pairs that have one of them.
"""

import argparse
import sys

import numpy as np
from cast_oracle import Array, expected, mismatches, samples
from traffic import LARGE_BYTES, SMALL_BYTES, Measurement, Table, measure

import ascpy as asc
from ascpy import ops
from ascpy.ops.cast import CAST


def measure_pair(src: str, dst: str, moved_bytes: int) -> Measurement:
    widths = asc.DataType(src).bits, asc.DataType(dst).bits
    size = (moved_bytes * 8 // sum(widths) + 1 | 1) + (dst == "int4")
    patterns, checked = samples(src), moved_bytes <= SMALL_BYTES
    x = np.resize(patterns, size) if checked else np.zeros(size, patterns.dtype)

    def check(y: Array) -> None:
        wrong = mismatches(y, np.resize(expected(patterns, src, dst), size), dst)
        assert not wrong.size, f"{src} to {dst} is wrong at {wrong[:5]}"

    needed = sum(asc.ceildiv(size * bits, 8) for bits in widths)
    return measure(lambda: ops.cast(x, dst, src), [x], check if checked else None, needed)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dtypes", nargs="*", type=asc.DataType)
    parser.add_argument("--bytes", type=int, help="input plus output, in place of both sizes")
    options = parser.parse_args()
    wanted = {dtype.name for dtype in options.dtypes}
    pairs = [p for p in CAST.combinations if p[0] != p[1] and (not wanted or wanted & {*p})]
    sizes = [options.bytes] if options.bytes else [SMALL_BYTES, LARGE_BYTES]
    table = Table(len(sizes) * len(pairs))
    for moved_bytes in sizes:
        for src, dst in pairs:
            table.add(f"{src} to {dst}", measure_pair(src, dst, moved_bytes))
    return table.finish()


if __name__ == "__main__":
    sys.exit(main())
