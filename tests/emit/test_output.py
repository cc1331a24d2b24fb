import numpy as np
import pytest

import ascpy as asc
from ascpy.emit.cpp import Call
from ascpy.emit.layout import wrapped
from ascpy.emit.spelling import quoted
from support.kernels import define, gm

AWKWARD = ["delete", "half", "block_num", "加法", "int64_t", "NULL", "_", "__x", "x", "x_2", "py"]
AWKWARD += ["AscendC", "errno", "assert_", "unlikely", "detail", "u52a0u6cd5", "ONE_BLK_SIZE"]


@pytest.mark.parametrize("entry", ["main", "exp", "printf", "加法", "class_"])
def test_any_python_name_gives_valid_cpp(entry):
    steps = "".join(f"    {name} = template({name} + {n})\n" for n, name in enumerate(AWKWARD))
    module = define(
        "class Mode(asc.Struct):\n    new: int\n    Mode: int\n"
        "@asc.jit\ndef template(this):\n    if this < 0:\n        return 0\n    return this // 2\n"
        f"@asc.jit\ndef {entry}(out: asc.GlobalAddress, auto: Mode, {', '.join(AWKWARD)}):\n{steps}"
        f"    gm(out).set_value(0, auto.new + auto.Mode + {' + '.join(AWKWARD)})\n",
        gm=gm,
    )
    out = np.zeros(1, np.int64)
    getattr(module, entry)[1](out, module.Mode(new=100, Mode=200), *[4] * len(AWKWARD))
    assert out[0] == 300 + sum((4 + n) // 2 for n in range(len(AWKWARD)))


def test_control_flow_reads_like_its_python(ascpy_snapshot):
    @asc.jit
    def gcd(a, b):
        while b != 0:
            a, b = b, a % b
        return a

    @asc.jit
    def search(x: asc.GlobalAddress, n: int, limit: float):
        values = gm(x)
        total = 0
        for i in range(n - 1, -1, -1):
            value = values.get_value(i)
            if value < 0 or i % 4 == 3:
                continue
            if value > limit:
                total -= limit
            elif gcd(i, n) == 1:
                total += value
            else:
                break
        unused = n * 3
        values.set_value(0, total if n > 0 else 0.1)

    ascpy_snapshot(search.compile(asc.float32, 0, 0.0))


def test_float_constants_keep_their_value():
    constants = [0.1, 1e-45, 3.4028235e38, -0.0, 1 / 3, 16777217, float("-inf"), float("nan"), 1e16]

    @asc.jit
    def kernel(out: asc.GlobalAddress):
        for index, value in enumerate(constants):
            gm(out).set_value(index, value)

    out = np.zeros(len(constants), np.float32)
    kernel[1](out)
    assert out.tobytes() == np.array(constants, np.float32).tobytes()


def test_a_long_expression_and_a_long_chain_of_branches():
    branches = "".join(f"    elif n == {k}:\n        v = {k * k}\n" for k in range(1, 60))
    kernel = define(
        "@asc.jit\ndef kernel(out: asc.GlobalAddress, n: int):\n"
        f"    if n == 0:\n        v = 0\n{branches}    else:\n        v = -1\n"
        "    gm(out).set_value(0, v + sum(n ^ k for k in range(1500)))\n",
        gm=gm,
    ).kernel
    out = np.zeros(1, np.int64)
    kernel[1](out, 57)
    assert out[0] == 57 * 57 + sum(57 ^ k for k in range(1500))


def test_a_long_line_never_breaks_inside_a_string():
    text = quoted('a, " (b ' * 20)
    lines = wrapped([Call("AscendC::printf", text, "first", "second"), ";"], 1).splitlines()
    assert len(lines) > 1
    assert any(str(text) in line for line in lines)


def test_a_counter_is_not_copied_to_an_earlier_variable_of_its_name():
    @asc.jit
    def kernel(n: int):
        side = 0
        if n > 0:
            side = n
        print(side)
        for side in range(n, 0, -2):
            print(side)

    source = kernel.compile(1).source
    assert "side_2 -= 2) {\n        AscendC::printf(" in source
