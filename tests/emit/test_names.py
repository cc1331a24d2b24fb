import re

import pytest

import ascpy as asc
from ascpy import reg
from support.kernels import define, gm

COPY = """
@asc.jit
def kernel(x: asc.GlobalAddress, y: asc.GlobalAddress, z: asc.GlobalAddress):
    {}
    gm(y).set_value(0, gm(x).get_value(0))
"""


def declared(kernel, *arguments):
    source = kernel.compile(*arguments).source
    return re.findall(r"^ +(?:const )?[\w:]+(?:<.*>)? (\w+)(?:;| =|\()", source, re.MULTILINE)


@pytest.mark.parametrize(
    ("edit", "added"), [("pass", []), ("gm(z).set_value(0, 1)", ["z_gm"])], ids=["plain", "edited"]
)
def test_a_tensor_is_called_after_its_address_whatever_comes_before(edit, added):
    kernel = define(COPY.format(edit), gm=gm).kernel
    names = declared(kernel, *[asc.float32] * 3)
    assert [name for name in names if name.endswith("_gm")] == [*added, "y_gm", "x_gm"]


def test_a_generated_name_leaves_a_later_python_name_alone():
    @asc.jit
    def kernel(x: asc.GlobalAddress, y: asc.GlobalAddress):
        gm(x).set_value(0, 1)
        x_gm = gm(y)
        x_gm.set_value(0, 2)

    assert "x_gm.SetGlobalBuffer(y);" in kernel.compile(asc.float32, asc.float32).source


def test_a_buffer_is_called_after_its_tensor():
    @asc.jit
    def kernel():
        gate = scratch(asc.TPipe())
        asc.duplicate(gate, 1.0, 8)

    def scratch(pipe):
        buffer = asc.TBuf(asc.TPosition.VECCALC)
        pipe.init_buffer(buffer, 32)
        return buffer.get(asc.float32)

    assert declared(kernel) == ["pipe", "gate_buf", "gate"]


class Walk:
    def __init__(self):
        self.every, self.index = reg.create_mask(asc.int32), reg.RegTensor(asc.int32)
        reg.arange(self.index, 0)


def test_the_attributes_of_a_plain_object_keep_their_names():
    @asc.vf
    def count(out):
        rows = Walk()
        reg.store_align(out, rows.index, rows.every)

    @asc.jit
    def kernel():
        count(asc.LocalTensor(asc.int32, asc.TPosition.VECCALC, 0, 64))

    assert declared(kernel)[:2] == ["rows_every", "rows_index"]


def test_a_number_for_a_tile_loop_is_called_after_its_arithmetic():
    @asc.jit
    def kernel(x: asc.GlobalAddress, n: int, gain: float, trim: float):
        for t in asc.tiles(n):
            x[t] = x[t] * (gain + trim)

    assert "float gain_plus_trim" in kernel.compile(asc.float32, 0, 0.0, 0.0).source
