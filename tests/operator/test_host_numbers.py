"""Shape and tiling functions give Python's number or reject the call, from CANN as from Python."""

import itertools
import math

import pytest

import ascpy as asc
from ascpy.operator.host_files import HostFiles
from ascpy.operator.host_library import HostLibrary
from ascpy.operator.kernel_files import KernelFiles
from support.kernels import define
from support.number_cases import stays_in_int64
from support.operators import Count, declare

INTEGERS = [
    *["a + b", "a - b", "a * b // 7", "-a", "abs(a)", "a // b", "a % b", "a << (b & 63)", "a**3"],
    *["asc.ceildiv(a, b)", "sum([a, a, b])", "a * b if a > 0 else 0"],
]
WRAPPING = ["(a * 6364136223846793005 + b) & 0xFFFFFFFF", "a * b % 2**32"]
FLOATS = [
    *["math.ceil(a / 256)", "int(a / b)", "round(a / b)", "math.floor(a * 0.1)", "a / 2 > b"],
    *["a < b * 1.0", "int(a // 2.0)", "math.ceil(a / 3 * 2)", "int(a * ratio)"],
]
CASES = [*INTEGERS, *WRAPPING, *FLOATS]
VALUES = [-(2**63), -(2**31), -1, 0, 30, 2**24 + 1, 2**40 + 1, 2**53 + 1, 2**63 - 1]

SOURCE = "def tiling(which, a, b, ratio):\n    count = 0\n"
SOURCE += "".join(f"    if which == {n}: count = {text}\n" for n, text in enumerate(CASES))
SOURCE += "    return asc.Launch(Count(count=count), blocks=1)\n"
PROBE = declare(
    tiling=define(SOURCE, math=math, Count=Count).tiling,
    attrs=[*(asc.Attr(name, int) for name in ("which", "a", "b")), asc.Attr("ratio", float)],
)


def test_the_code_that_cann_runs_is_right_or_rejects():
    library = HostLibrary(HostFiles(PROBE, KernelFiles(PROBE)))
    for (which, text), a, b in itertools.product(enumerate(CASES), VALUES, VALUES):
        given = {"which": which, "a": a, "b": b, "ratio": 1.5}
        names = {"asc": asc, "math": math, **given}
        try:
            plan = library.plan(("float32", "float32"), [(1,)], given, (), (1, 1024))
        except ValueError:
            assert text not in WRAPPING, (text, a, b)
            if b and text in INTEGERS and " if " not in text:
                assert not stays_in_int64(text, **names) or "ceildiv" in text or "sum" in text
            elif b and text in FLOATS:
                assert abs(a) > (2**22 if "ratio" in text else 2**53) or abs(b) > 2**53, text
        else:
            assert plan.tiling.count == eval(text, names), (text, a, b)


def test_an_overflow_names_its_python_line():
    with pytest.raises(ValueError, match=r">:3: 9223372036854775807 \+ 1 overflows 64 bits"):
        PROBE.plan(asc.Spec((1,), "float32"), 0, 2**63 - 1, 1, 0.0)
