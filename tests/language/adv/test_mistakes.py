"""What asc.adv refuses, what the model stops, and where temporary space comes from."""

import math
from types import SimpleNamespace

import numpy as np
import pytest

import ascpy as asc
from ascpy import adv
from support.kernels import gm
from support.snippets import assert_refused, source_with

SOFTMAX = """
f.set_shape_info(asc.ShapeInfo({}))
s, m = (big.reinterpret_cast(asc.float32)[n:] for n in (0, 4096))
asc.adv.softmax(f, s, m, f, asc.adv.SoftmaxTiling(){})  # here
"""


@pytest.mark.parametrize(
    ("twins", "fragment"),
    [
        ("asc.adv.sin(<<i, i|h, h>>)", "does not take int16"),
        ("asc.adv.sin(f, <<h|f>>, 8, u)", "float16"),
        ("asc.adv.sin(f, <<g|f>>, 8)", "asc.data_copy"),
        ("asc.adv.sin(f, f, <<1025|1024>>)", "reaches 4,100 bytes"),
        ("asc.adv.sin(f, f, 8, <<512|u>>)", "must be a LocalTensor"),
        ("asc.adv.sin(f, f, 8, is_reuse_source=<<n > 0|True>>)", "compile time"),
        ("asc.adv.lgamma(f, f[<<1|8>>:], 8, u)", "32-byte aligned"),
        ("asc.adv.lgamma(h, h, <<1025|1024>>, u)", "needs 4,100 bytes"),
        ("asc.adv.digamma(h, h, <<513|512>>, u)", "needs 4,164 bytes"),
        ("asc.adv.digamma(<<h, h|f, f>>, 8, is_reuse_source=True)", "cannot reuse"),
        ("asc.adv.exp(f, f, 8, <<1|0>>, u[4064:])", "needs 256 bytes"),
        ("asc.adv.exp(f, f, 8, <<66|65>>)", "0 to 65"),
        ("asc.adv.xor(<<u, u, u|i, i, i>>)", "int16 or uint16"),
        ("asc.adv.axpy(<<h, f|f, h>>, 2, 8)", "float32"),
        ("asc.adv.quant(u.reinterpret_cast(asc.int8), f, <<1e5|1e4>>, 0)", "computes in float16"),
        ("asc.adv.quant(<<u|u.reinterpret_cast(asc.int8)>>, f, 1, 0)", "int8"),
        (
            "asc.adv.quant(u.reinterpret_cast(asc.int8), f, 1, 0, "
            "config=asc.adv.QuantConfig(<<n|32>>))",
            "known at compile time",
        ),
        ("asc.adv.rmsnorm(f, f, f, 1, asc.adv.<<Softmax|RmsNorm>>Tiling())", "a RmsNormTiling"),
        ("asc.adv.rmsnorm(f, f, <<g|f>>, 1, asc.adv.RmsNormTiling())", "gamma of asc.adv.rmsnorm"),
        ("<<asc.adv.get_basic_config()|pass>>", "outside ascpy"),
        (SOFTMAX.format("(2, <<12|16>>)", ""), "multiple of 8 elements"),
        (SOFTMAX.format("(2, 16), (2, <<17|9>>)", ""), "original shape is larger"),
        (SOFTMAX.format("(<<17|16>>, 64)", ""), "reaches 4,352 bytes"),
        (SOFTMAX.format("(2, <<32|64>>)", ", basic_block=True"), "multiple of 64"),
        (SOFTMAX.format("(<<4|16>>, 32)", ", data_format_nz=True"), "NZ needs"),
        (SOFTMAX.format("(<<16|14>>, 64)", ", u"), "needs 4,608 bytes"),
        (SOFTMAX.format("(2, 8)", "").replace("f.set", "<<h|f>>.set"), "set_shape_info"),
    ],
)
def test_refused(twins, fragment):
    assert_refused(twins, fragment)


@pytest.mark.parametrize(
    "twins",
    [
        "asc.adv.quant(u.reinterpret_cast(asc.int8), f, <<1e-8|1e-4>>, 0)",
        "asc.adv.rmsnorm(h, h, big, <<1e-8|1e-6>>, asc.adv.RmsNormTiling())",
    ],
)
def test_a_number_that_vanishes_in_float16_is_refused(twins):
    assert_refused(twins, "0 in float16")


def test_the_calls_are_spelt_as_the_vendor_does():
    source = source_with("""
        asc.adv.tanh(f, f, 8)
        asc.adv.tanh(h, h, 8, u, True)
        asc.adv.log(f, f, temp_buffer=u)
        asc.adv.exp(f, f, 8, 10, u)
    """)
    assert "AscendC::Tanh(f, f, 8); AscendC::Tanh<half, true>(h, h, u, 8);" in source
    assert "AscendC::Log(f, f, f.GetSize()); AscendC::Exp<float, 10, false>(f, f, u, 8);" in source


def test_an_unknown_name_is_an_attribute_error():
    with pytest.raises(AttributeError, match="sine"):
        _ = adv.sine


@asc.jit
def queued(x: asc.GlobalAddress, y: asc.GlobalAddress, filler: int, late: asc.ConstExpr[bool]):
    pipe, spare = asc.TPipe(), asc.TBuf(asc.TPosition.VECCALC)
    source, result = asc.TQue(asc.TPosition.VECIN, 1), asc.TQue(asc.TPosition.VECOUT, 1)
    pipe.init_buffer(source, 1, 256)
    pipe.init_buffer(result, 1, 256)
    if not late:
        pipe.init_buffer(spare, filler)
    a = source.alloc_tensor(asc.float32)
    asc.data_copy(a, gm(x), 64)
    source.enque(a)
    a, b = source.deque(asc.float32), result.alloc_tensor(asc.float32)
    adv.lgamma(b, a, 64)
    if late:
        pipe.init_buffer(spare, 256)
        asc.data_copy(spare.get(asc.float32), gm(x), 64)
    result.enque(b)
    source.free_tensor(a)
    b = result.deque(asc.float32)
    asc.data_copy(gm(y), b, 64)
    result.free_tensor(b)


@pytest.mark.parametrize("late", [False, True])
def test_the_stack_is_used_only_where_nothing_else_is(late):
    x, y = np.arange(1, 65, dtype=np.float32), np.zeros(64, np.float32)
    room = 248 * 1024 - 3 * 256
    assert ("Lgamma(b, a_2, 64)" in queued.compile(x, y, room, late).source) != late
    queued[1](x, y, room, late)
    np.testing.assert_allclose(y, [math.lgamma(v) for v in x], 1e-6)
    if not late:
        with pytest.raises(asc.KernelFault, match=r"needs 256 bytes .* leave 224") as caught:
            queued[1](x, y, room + 32, late)
        assert caught.value.kind == "ub-overflow"


def shaped(tensor, *shape):
    tensor.set_shape_info(asc.ShapeInfo(shape))
    return tensor


def softmax(t, src, **options):
    adv.softmax(t.b, t.c, t.c[128:], src, adv.SoftmaxTiling(), **options)


def rmsnorm(t, dst, **fields):
    fields = {"h_length": 8, "original_h_length": 8, "main_bs_length": 2, "loop_round": 1} | fields
    adv.rmsnorm(dst, t.a, t.c, 1, adv.RmsNormTiling(**fields))


def uses_temporary_space_afterwards(t, wrong):
    adv.exp(t.b, t.a, 8, 4, t.c)
    asc.printf("%f", t.c.get_value(64 - wrong))


def relies_on_the_mask_after_softmax(t, wrong):
    fresh = asc.LocalTensor(asc.float32, addr=8192, tile_size=64)
    asc.reset_mask()
    src = t.a[0:]
    src.set_shape_info(asc.ShapeInfo((2, 24 - 8 * wrong), (2, 9)))
    softmax(t, src)
    asc.duplicate(fresh, 1, 64, 1, 1, 8, is_set_mask=False)
    asc.printf("%f", fresh.get_value(9))


def integer_power_in_place(t, wrong):
    numbers = t.a.reinterpret_cast(asc.int32)
    adv.power(numbers[8 - 8 * wrong :], numbers, numbers, 8)


def large_angle(t, wrong):
    asc.duplicate(t.a, 65504 + wrong, 8)
    adv.cos(t.b, t.a, 8)


def races_with_a_load(t, wrong):
    asc.data_copy(t.c, t.x, 8)
    adv.lgamma(t.b, t.a, 8, t.c[8 - 8 * wrong :])


FAULTS = [
    (lambda t, wrong: adv.tan(t.b, t.a, 256 + wrong), "out-of-bounds", "Tan reads src"),
    (lambda t, wrong: adv.erf(t.a[8 * wrong :], t.a, 99), "bad-argument", "overlaps"),
    (lambda t, wrong: adv.lgamma(t.b, t.a, 8 + wrong, t.c[248:]), "out-of-bounds", "temporary"),
    (lambda t, wrong: adv.lgamma(t.b, t.a, 8 + wrong, t.a[8:]), "bad-argument", "overlaps src"),
    (uses_temporary_space_afterwards, "uninitialized", "as a scalar"),
    (relies_on_the_mask_after_softmax, "uninitialized", "as a scalar"),
    (integer_power_in_place, "bad-argument", "dst overlaps src0"),
    (large_angle, "bad-argument", "valid only within 65504"),
    (races_with_a_load, "race", "temporary space"),
    (lambda t, wrong: softmax(t, shaped(t.a[0:], 2, 24 + wrong)), "misaligned", "pad the rows"),
    (lambda t, wrong: softmax(t, shaped(t.c[16 - 8 * wrong :], 2, 8)), "bad-argument", "sum over"),
    (lambda t, wrong: rmsnorm(t, t.b, main_bs_length=2 - 2 * wrong), "bad-argument", "tiling"),
    (lambda t, wrong: rmsnorm(t, t.b, h_length=8 + wrong), "misaligned", "pad the rows"),
    (lambda t, wrong: rmsnorm(t, t.c[8 - 8 * wrong :]), "bad-argument", "overlaps gamma"),
]


@asc.jit
def faulty(x: asc.GlobalAddress, case: int, given: int):
    a, b, c = (asc.LocalTensor(asc.float32, addr=1024 * n, tile_size=256) for n in range(3))
    for tensor in (a, b, c):
        asc.duplicate(tensor, 1, 256)
    asc.pipe_barrier(asc.PipeID.PIPE_ALL)
    for index, (body, _, _) in enumerate(FAULTS):
        if case == index:
            body(SimpleNamespace(a=a, b=b, c=c, x=gm(x)), given & 1)


@pytest.mark.parametrize("index", range(len(FAULTS)))
def test_fault(index):
    x, (_, kind, text) = np.ones(8, np.float32), FAULTS[index]
    faulty[1](x, index, 0)
    with pytest.raises(asc.KernelFault, match=text) as caught:
        faulty[1](x, index, 1)
    assert caught.value.kind == kind


def test_temporary_space_beside_an_allocator_must_be_passed():
    twins = """
        t = asc.LocalMemAllocator().alloc(asc.TPosition.VECCALC, asc.float32, 64)
        asc.adv.lgamma(t, t, 8<<|, u>>)
    """
    assert_refused(twins, "pass a tensor of uint8 as temp_buffer")


@asc.jit
def tiled(x: asc.GlobalAddress, y: asc.GlobalAddress, n: int):
    tile = asc.largest_tile(64)
    for start in range(0, n, tile):
        a, b = asc.LocalTensorAuto(x.dtype, tile), asc.LocalTensorAuto(x.dtype, tile)
        count = min(tile, n - start)
        asc.data_copy(a, gm(x)[start:], count)
        adv.digamma(b, a, count)
        adv.tanh(b, b, count)
        asc.data_copy(gm(y)[start:], b, count)


def test_the_largest_tile_leaves_room_for_temporary_space():
    x = np.resize(np.float16([1, 2, 3]), 96_000)
    y = np.zeros_like(x)
    tiled[1](x, y, x.size)
    digammas = np.resize([0, 1, 1.5], x.size) - np.euler_gamma
    np.testing.assert_allclose(y, np.tanh(digammas), 2e-3)


@asc.jit
def sized_alike(x: asc.GlobalAddress, y: asc.GlobalAddress, n: int):
    for start in range(0, 2 * n, n):
        a, b = asc.LocalTensorAuto(x.dtype, n), asc.LocalTensorAuto(x.dtype, n)
        space = asc.LocalTensorAuto(x.dtype, b.get_size())
        asc.data_copy(a, gm(x)[start:], n)
        adv.lgamma(b, a, temp_buffer=space)
        asc.data_copy(gm(y)[start:], b, n)


def test_temporary_space_may_take_its_size_from_another_automatic_tensor():
    x, y = np.arange(1, 49, dtype=np.float32), np.zeros(48, np.float32)
    sized_alike[1](x, y, 24)
    np.testing.assert_allclose(y, [math.lgamma(v) for v in x], 1e-6)
