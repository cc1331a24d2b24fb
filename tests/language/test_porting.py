"""What pyasc programs rely on besides its calls, and the slips that its manual leads to."""

import importlib
import subprocess
import sys

import numpy as np
import pytest

import ascpy as asc
from ascpy.language.core.struct import Field, Struct, StructField
from support.snippets import assert_refused, source_with


@pytest.mark.parametrize("package", ["", ".language", ".language.basic", ".language.core"])
def test_a_star_import_gives_the_language(package):
    names = {}
    exec(f"from ascpy{package} import *", names)
    for name in ("jit", "add", "compare", "TQue", "half", "SelMode", "adv"):
        assert names[name] is getattr(asc, name)
    with pytest.raises(asc.CompileError, match="AIPP work"):
        names["set_aipp_functions"]()
    assert "import_module" not in names


def test_an_absent_name_in_a_union_annotation_is_refused_only_at_the_compile():
    @asc.jit
    def kernel(params: asc.AippParams | None = None):
        print(params is None)

    with pytest.raises(asc.CompileError, match="AippParams is for AIPP work"):
        kernel.compile()


def test_a_function_is_found_where_a_module_has_its_name():
    module = importlib.import_module("ascpy.language.compare")
    assert asc.language.compare is module.compare
    assert asc.language.tiles is asc.tiles


def test_inner_packages_need_no_import_of_their_own():
    program = """import ascpy as asc
asc.runtime.config.KernelType, asc.lib.runtime.current_stream, asc.lib.host
assert asc.language.fwk.TQue is asc.TQue and asc.language.adv.exp is asc.adv.exp
from ascpy.language.core.constexpr import ConstExpr
from ascpy.language.core.dtype import float16"""
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize(
    ("member", "number"),
    [
        (asc.TPosition.VECIN, 9),
        (asc.HardEvent.MTE2_V, 4),
        (asc.HardEvent.MTE3_S, 26),
        (asc.RoundMode.CAST_NONE, 0),
        (asc.CacheMode.CACHE_MODE_PERSISTENT, 4),
        (asc.CacheRwMode.READ, 1),
        (asc.DeqScale.VDEQ16, 6),
    ],
)
def test_a_member_has_pyascs_number(member, number):
    assert member == number == member.value == int(member) == np.int32(member)
    assert number - 1 < member < number + 1
    assert type(member)(number) is member
    assert {member: "found"}[number] == "found"


def test_members_of_two_enumerations_differ():
    assert asc.RoundMode.CAST_NONE != asc.TPosition.GM


@pytest.mark.parametrize(
    ("line", "member"),
    [
        ("asc.cast(h, f, {}, 64)", asc.RoundMode.CAST_RINT),
        ("asc.set_flag({0}); asc.wait_flag(event={0})", asc.HardEvent.V_MTE3),
        ("asc.compare(u, f, f, cmp_mode={}, count=64)", asc.CMPMODE.GE),
        ("que = asc.TQue({}); asc.TPipe().init_buffer(que, 1, 32)", asc.TPosition.VECOUT),
        ("f.set_shape_info(asc.ShapeInfo([16, 16], None, {}))", asc.DataFormat.NZ),
        ("asc.printf('%d', {})", asc.TPosition.VECIN),
    ],
)
def test_a_number_stands_for_its_member(line, member):
    assert source_with(line.format(member.value)) == source_with(line.format(f"asc.{member}"))


def test_a_member_stands_for_its_number_at_run_time():
    class Inner(Struct):
        mode = Field(asc.int32, asc.CMPMODE.NE, enum="CMPMODE")

    class Outer(Struct):
        inner = StructField(struct_cls=Inner, default=None)

    @asc.jit
    def kernel(out: asc.GlobalAddress, tiling: Outer, mode: int, fixed: asc.ConstExpr[int]):
        results = [tiling.inner.mode, mode, mode == asc.CMPMODE.EQ, mode > fixed]
        for index, value in enumerate(results):
            asc.GlobalTensor(out).set_value(index, value)

    out = np.zeros(4, np.int64)
    kernel[1](out, Outer(), asc.CMPMODE.EQ, asc.CMPMODE.LE)
    assert out.tolist() == [5, 2, 1, 0]


def test_a_view_keeps_the_shape():
    @asc.jit
    def kernel():
        assert asc.LocalTensorAuto(asc.half, (4, 16))[16:].shape == (4, 16)

    kernel.compile()


SLIPS = [
    ("asc.<<Tpipe|TPipe>>()", "fix: write asc.TPipe"),
    ("asc.adv.<<Log|log>>(f, f, 64)", "fix: write asc.adv.log"),
    ("asc.<<|adv.>>sinh", "fix: write asc.adv.sinh"),
    ("asc.<<reduce_summ|reduce_sum>>", "did you mean asc.reduce_sum"),
    ("asc.<<fp16|half>>", "API reference"),
    ("f.<<GetValue|get_value>>(0)", "fix: write get_value"),
    ("<<x|g>>.set_global_buffer(x)", "fix: call it on a GlobalTensor"),
    ("asc.CMPMODE.<<EQUAL|EQ>>", "fix: use LT, GT, EQ, LE, GE or NE"),
    ("asc.DataCopyParams(<<blockLen|block_len>>=1)", "asc.DataCopyParams(block_count=1, block_len"),
    ("f.get_size(<<10|>>)", "fix: call it as get_size()"),
    ("asc.adv.log(f, f, <<n|count>>=64)", "call it as asc.adv.log(dst, src, count=None"),
    ("f.set_value(0, <<asc.float32(1)|1>>)", "asc.number(value, dtype)"),
    ("g.set_value(0, <<f[0]|f(0)>> * 2)", "a LocalTensor is no number", "get_value"),
    ("asc.printf('%d', n < <<wide[0]|wide(0)>>)", "a GlobalTensor is no number"),
    ("asc.LocalTensor(asc.half, <<[4, 16]|VECIN>>)", "asc.LocalTensorAuto(dtype, shape)"),
    ("asc.TQue(<<CO1|VECIN>>)", "TPosition.CO1 is for cube work"),
    ("asc.cast(h, f, <<99|1>>, 64)", "round_mode must be a RoundMode"),
    ("asc.set_flag(<<asc.PipeID.PIPE_ALL|6>>); asc.wait_flag(6)", "must be a HardEvent"),
    ("g.set_value(0, <<asc.abs(f, f, 64)|1>>)", "cannot take None", "dst.get_value(0)"),
    (
        "asc.cast(h, u<<.reinterpret_cast(asc.bool_)|>>, CAST_NONE, 64)",
        "reinterpret_cast(asc.uint8)",
    ),
    ("asc.ceildiv(n, <<None|8>>)", "asc.ceildiv takes numbers, not None"),
    ("asc.ceildiv(<<'8'|8>>, 2)", "asc.ceildiv takes numbers, not '8'"),
    ("asc.ceildiv(<<x|n>>, 2)", "asc.ceildiv takes numbers, not <"),
    ("asc.ceildiv(n, <<f|f.get_size()>>)", "a LocalTensor is no number"),
    ("asc.number(<<f|f(0)>>, asc.half)", "asc.number takes a number, not <", "asc.cast"),
    ("asc.number(<<'8'|8>>, asc.int32)", "asc.number takes a number, not '8'"),
    ("Ext(1, 4, 0, 0, 0<<, 0|>>)", "call it as asc.DataCopyExtParams(block_count=1, block_len=0"),
    ("assert <<False|True>>, f'{n} rows'", "assertion failed: <run-time value> rows"),
    ("if <<True|False>>: raise ValueError(f'{n} rows')", "ValueError: <run-time value> rows"),
]


@pytest.mark.parametrize("case", SLIPS, ids=lambda case: case[0])
def test_a_slip_is_refused_with_what_to_write(case):
    assert_refused(*case)


def test_a_function_of_the_users_gets_no_signature_of_ascpys():
    def sort(values):
        return values

    sort.__qualname__ = "sort"

    @asc.jit
    def kernel():
        sort()

    with pytest.raises(asc.CompileError, match="correct it as you would Python"):
        kernel.compile()


def test_a_tail_may_be_compared_along_with_its_padding():
    @asc.jit
    def positive_part(x: asc.GlobalAddress, y: asc.GlobalAddress, loaded: int, stored: int):
        values, bits = asc.LocalTensorAuto(x.dtype, 128), asc.LocalTensorAuto(asc.uint8, 32)
        result = asc.LocalTensorAuto(x.dtype, 128)
        row, padding = asc.DataCopyExtParams(1, 4 * loaded), asc.DataCopyPadExtParams(x.dtype)
        asc.data_copy_pad(values, asc.GlobalTensor(x), row, padding)
        asc.compare_scalar(bits, values, 0, asc.CMPMODE.GT, 128)
        asc.select(result, bits, values, 0, asc.SelMode.VSEL_TENSOR_SCALAR_MODE, stored)
        asc.data_copy_pad(asc.GlobalTensor(y), result, asc.DataCopyExtParams(1, 4 * stored))

    x, y = np.random.default_rng(0).standard_normal(77, np.float32), np.zeros(128, np.float32)
    positive_part[1](x, y, 77, 77)
    np.testing.assert_array_equal(y[:77], np.maximum(x, 0))
    with pytest.raises(asc.KernelFault, match="uninitialized"):
        positive_part[1](x, y, 77, 81)
