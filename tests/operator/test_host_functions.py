import math
import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

import ascpy as asc
from support.kernels import define
from support.operators import Count, declare

SHAPES = st.lists(st.integers(1, 9), max_size=4).map(tuple)
BOUNDS = st.integers(-6, 6)


def rearranged(shape, rank, a, b):
    """Runs on tuples, as CPython does it, and on traced shapes."""
    backwards = shape[:0]
    for i in range(rank):
        if shape[i] == 7:
            return shape[b:]
        backwards = (shape[-1 - i],) + backwards[:1]  # noqa: RUF005
    if shape[:a] == (1,) or shape[a:] in ((2,), (3, 3)):
        return backwards
    return shape[a:b] + backwards + (a * a,)


traced_rearranged = asc.jit(rearranged)


def rearranged_shape(x, a, b):
    return traced_rearranged(x.shape, x.rank, a, b)


REARRANGE = declare(shape=rearranged_shape, attrs=[asc.Attr(n, int) for n in "ab"], frozen=True)


@given(SHAPES, BOUNDS, BOUNDS)
def test_a_shape_behaves_as_a_tuple(shape, a, b):
    plan = REARRANGE.plan(asc.Spec(shape, "float32"), a, b)
    expected = rearranged(shape, len(shape), a, b)
    assert plan.shapes == (expected,)
    assert plan.tiling.count == math.prod(expected)


class Span(asc.Struct, pack=2):
    flag: bool
    size: int


class Layout(asc.Struct):
    rank = asc.Field(asc.uint8)
    strides = asc.Field(asc.int64, length=8)
    span = asc.Field(Span, Span(flag=False, size=0))
    step = asc.Field(asc.int16, name="stepSize")
    share = asc.Field(asc.float32)


class Policy(asc.Struct):
    lanes: int


def policy(x):
    return Policy(lanes=256 // x.sizeof())


@asc.jit
def checked_share(size, parts):
    if parts == 13:
        raise ValueError(f"{parts:x} parts are 100% {{unlucky}}")
    return asc.ceildiv(size, parts)


def lay_out(x, parts, cores, ub_size, constants):
    assert x.dtype in (asc.float32, asc.float16), f"not {x.dtype}, of {x.bits} bits"
    tiling = Layout(rank=x.rank, step=constants.lanes * x.shape[0], share=cores / 8)
    strides = asc.array(asc.int64, 9, fill_value=1)
    for i in range(x.rank - 1, -1, -1):
        tiling.strides[i] = strides[i + 1]
        strides[i] = strides[i + 1] * x.shape[i]
    tiling.span = Span(flag=True, size=checked_share(x.size, parts))
    if parts > 100:
        return asc.Launch(tiling, blocks=strides[parts - 100], key=parts - 101)
    return asc.Launch(tiling, blocks=cores, workspace=ub_size * parts)


@asc.jit
def idle(tiling: Layout):
    pass


LAY_OUT = declare(
    dtypes=["float32", "float16", "int8"],
    attrs=[asc.Attr("parts", int, 3)],
    tiling=lay_out,
    kernel=idle,
    constants=policy,
    frozen=True,
)


def test_the_tiling_alone_with_totals_past_32_bits():
    plan = LAY_OUT.plan(asc.Spec((5, 2**20, 2**20), "float16"), cores=4, ub_size=1000)
    span = Span(flag=True, size=-(-5 * 2**40 // 3))
    assert plan.tiling == Layout(rank=3, strides=[2**40, 2**20, 1], span=span, step=640, share=0.5)
    assert (plan.blocks, plan.key, plan.workspace) == (4, 0, 3000)
    plan = LAY_OUT.plan(asc.Spec((5,), "float32"))
    assert (plan.tiling.step, plan.blocks, plan.workspace) == (320, 64, 3 * 253_952)


@pytest.mark.parametrize(
    ("shape", "dtype", "parts", "reason"),
    [
        ((2,), "int8", 1, "not int8, of 8 bits$"),
        ((2,), "float32", 13, r"d parts are 100% \{unlucky\}$"),
        ((512,), "float32", 1, "stepSize is 32768, but must be from -32768 to 32767"),
        ((), "float32", 1, r"shape \[\] has no dimension 0"),
        ((2, 2**59), "float32", 1, "is too large"),
        ((-1,), "float32", 1, "a dimension must be from 0"),
        ((2,), "float32", 0, r"test_host_functions\.py:\d+: division by zero"),
        ((2,), "float32", 109, r"test_host_functions\.py:\d+: an index of strides is 9"),
        ((2,), "float32", -1, "a workspace of -253952 bytes"),
        ((2, 70_000), "float32", 101, "70000 blocks"),
        ((2,), "float32", 102, "key 1, which is not one of"),
    ],
)
def test_rejections(shape, dtype, parts, reason):
    with pytest.raises(ValueError, match=reason):
        LAY_OUT.plan(asc.Spec(shape, dtype), parts)


@pytest.mark.parametrize(
    ("role", "body", "text"),
    [
        ("shape", "return (len(x.shape),)  # here", "shape.rank"),
        ("shape", "return tuple(x.shape)  # here", "only at run time"),
        ("shape", "x.shape[0] = 1  # here", "cannot be changed"),
        ("shape", "return x.shape[::2]  # here", "no step"),
        ("shape", "return (x.size / 2,)  # here", "must be an integer"),
        ("shape", "return (1,) * 9  # here", "0 to 8 integers"),
        ("shape", "return x.size  # here", "must return a shape"),
        ("shape", "return (1,) if x else ()  # here", "is not None"),
        ("shape", "return ({asc.int8: 1}[x.dtype],)  # here", "constants="),
        ("shape", "return (asc.get_block_num(),)  # here", "only on the device"),
        ("shape", "return (int(x.size.cast(asc.half)),)  # here", "the host has no float16"),
        ("shape", "raise KeyError(1)  # here", "KeyError"),
        ("tiling", "return Count(count=1)  # here", "must return a Launch"),
        ("tiling", "return asc.Launch(1, 1)  # here", "takes the tiling data first"),
        ("tiling", "return asc.Launch(Policy(), 1)  # here", "takes a Count"),
        ("tiling", "return asc.Launch(Count(), 1, key=2)  # here", "has no tiling key 2"),
    ],
)
def test_refusals(role, body, text):
    module = define(f"def host(x):\n{textwrap.indent(body, '    ')}", Count=Count, Policy=Policy)
    with pytest.raises(asc.CompileError, match=text) as caught:
        declare(**{role: module.host}).files()
    assert "# here" in str(caught.value)
    assert caught.value.fix


def test_every_path_must_return():
    def sometimes(x):
        if x.rank > 0:
            return x.shape

    with pytest.raises(asc.CompileError, match="on every path"):
        declare(shape=sometimes).files()


def test_a_kernel_has_no_shapes():
    @asc.jit
    def kernel(n: int):
        asc.Shape((n,))

    with pytest.raises(asc.CompileError, match="only in an operator's shape and tiling"):
        kernel.compile(1)
