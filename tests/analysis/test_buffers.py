import pytest

from ascpy.analysis.buffers import Buffers
from ascpy.dialects.intrinsics.footprints import Touches
from ascpy.dialects.intrinsics.traits import has
from support.traces import Trace

BUFFER = """
pipe = asc.TPipe()
buffer = asc.TBuf(asc.TPosition.VECCALC)
pipe.init_buffer(buffer, 250)
"""


@pytest.mark.parametrize(
    ("tensor", "bit_offset", "room"),
    [
        ("buffer.get(f32)", 0, 256),
        ("buffer.get(f32)[3:]", 96, 244),
        ("buffer.get(f32)[8:].reinterpret_cast(asc.int8)[1:]", 264, 223),
        ("buffer.get(f32)[8:][n:]", None, 224),
        ("asc.LocalTensor(f32, asc.TPosition.VECCALC, 512, 9)", 4096, 64),
        ("asc.LocalTensorAuto(f32, n)", 0, None),
        ("buffer.get(f32) if n else buffer.get(f32)[8:]", None, None),
    ],
)
def test_where_a_tensor_lies(tensor, bit_offset, room):
    trace = Trace("n: int", f"{BUFFER}asc.duplicate({tensor}, 1, 8)")
    (call,) = [op for op in trace.program.ops if has(op, Touches) and op.FORM.pipe]
    assert Buffers(trace.program.ops).placement(call.arg("dst")) == (bit_offset, room)
