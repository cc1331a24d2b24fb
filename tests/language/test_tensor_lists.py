"""A list of arrays as one argument."""

import ctypes
import linecache

import numpy as np
import pytest

import ascpy as asc
from ascpy.runtime.arguments import buffer_of, with_addresses
from support.ir_text import assert_round_trips
from support.kernels import gm

FLOAT = asc.float32
NO_SLIP, NEXT_TENSOR, NEXT_ELEMENT, NEXT_DIMENSION, SHORT_ARRAY, WRONG_COUNT, NO_DESC = range(7)


@asc.jit
def double_each(xs: asc.GlobalAddress, ys: asc.GlobalAddress, facts: asc.GlobalAddress, slip: int):
    """Stores each result, and reads it back through a second pointer to add one."""
    inputs, outputs, desc = asc.ListTensorDesc(xs), asc.ListTensorDesc(), asc.TensorDesc(FLOAT)
    outputs.init(data=ys)
    if slip == WRONG_COUNT:
        outputs.init(ys, length=40, shape_size=9)  # slip 5
    if slip == NO_DESC:
        gm(facts).set_value(0, desc.get_shape(0))  # slip 6
    if slip == SHORT_ARRAY:
        short = asc.TensorDesc()
        short.set_shape_addr(asc.array(asc.uint64, 1))
        inputs.get_desc(short, 0)  # slip 4
    own, dims = asc.TensorDesc(dtype=FLOAT), asc.array(asc.uint64, 3)
    own.set_shape_addr(dims)
    for index in range(inputs.get_size() + (slip == NEXT_TENSOR)):
        inputs.get_desc(desc, index)  # slip 1
        size = 1
        for dim in range(desc.get_dim() + (slip == NEXT_DIMENSION)):
            size *= desc.get_shape(dim)  # slip 3
        outputs.get_desc(own, index=index)
        row = [desc.get_index(), desc.get_dim(), dims[0], size, desc.get_data_obj().get_size()]
        for column, value in enumerate(row):
            gm(facts).set_value(5 * index + column, value)
        local = asc.LocalTensorAuto(FLOAT, 128)
        rows = asc.DataCopyExtParams(1, 4 * (size + (slip == NEXT_ELEMENT)))
        no_padding = asc.DataCopyPadExtParams(FLOAT)
        asc.data_copy_pad(local, desc.get_data_obj(), rows, no_padding)  # slip 2
        asc.muls(local, local, 2, size)
        asc.data_copy_pad(gm(outputs.get_data_ptr(index, FLOAT)), local, rows)
        again = asc.LocalTensorAuto(FLOAT, 128)
        asc.data_copy_pad(again, gm(own.get_data_ptr()), rows, no_padding)
        asc.adds(again, again, 1, size)
        asc.data_copy_pad(own.get_data_obj(), again, rows)


def arguments(*shapes):
    xs = [np.random.default_rng(n).random(s, np.float32) for n, s in enumerate(shapes)]
    return xs, tuple(map(np.zeros_like, xs)), np.zeros((len(xs), 5), np.int64)


@pytest.mark.parametrize("shapes", [[(3, 5), (2, 40), (7,)], [(2, 3, 4)], [()], [(9,)] * 300])
def test_each_member_has_its_shape_and_its_memory(shapes):
    xs, ys, facts = arguments(*shapes)
    double_each[1](xs, ys, facts, NO_SLIP)
    rank = max(1, *map(len, shapes))
    for index, (x, y) in enumerate(zip(xs, ys, strict=True)):
        np.testing.assert_array_equal(y, x * 2 + 1)
        first = x.shape[0] if x.ndim == rank else 1
        assert facts[index].tolist() == [index, rank, first, x.size, x.nbytes]


@pytest.mark.parametrize(
    ("slip", "kind", "text"),
    [
        (NEXT_TENSOR, "out-of-bounds", "tensor 2 of a list of 2"),
        (NEXT_ELEMENT, "out-of-bounds", r"argument 'xs\[0\]', which has 60"),
        (NEXT_DIMENSION, "out-of-bounds", "dimension 2 of a tensor that has 2"),
        (SHORT_ARRAY, "out-of-bounds", "has room for 1"),
        (WRONG_COUNT, "bad-argument", "expects 9 tensors in 40 bytes, and the list has 2 in 72"),
        (NO_DESC, "uninitialized", "describes nothing"),
    ],
)
def test_fault(slip, kind, text):
    with pytest.raises(asc.KernelFault, match=text) as caught:
        double_each[1](*arguments((3, 5), (2, 2)), slip)
    assert caught.value.kind == kind
    assert linecache.getline(caught.value.file, caught.value.line).endswith(f"# slip {slip}\n")


@pytest.mark.parametrize("size", [0, 3, 100])
def test_an_array_is_not_a_list(size):
    _, ys, facts = arguments((4,))
    with pytest.raises(asc.KernelFault, match="argument 'xs', which is not a list of tensors"):
        double_each[1](np.ones(size, np.float32), ys, facts, NO_SLIP)


def test_a_read_only_member_is_not_written():
    xs, ys, facts = arguments((4,), (4,))
    ys[1].flags.writeable = False
    with pytest.raises(asc.KernelFault, match=r"'ys\[1\]', which is read-only"):
        double_each[1](xs, ys, facts, NO_SLIP)


ONE = np.ones(4, np.float32)


@pytest.mark.parametrize(
    ("xs", "error", "text"),
    [
        ([], TypeError, "not list"),
        ([ONE, 3], TypeError, "a member of argument 'xs'"),
        ([[ONE]], TypeError, "list of lists"),
        ([ONE, ONE[::2]], ValueError, r"'xs\[1\]' is strided"),
        ([ONE] * 4097, ValueError, "1 to 4,096"),
    ],
)
def test_a_bad_list_is_refused(xs, error, text):
    with pytest.raises(error, match=text):
        double_each[1](xs, *arguments((4,))[1:], NO_SLIP)


def test_the_table_has_the_layout_that_the_device_library_decodes():
    table = buffer_of("xs", [np.ones((2, 3), np.int8), np.ones(5, np.float32)])
    filled = with_addresses(table, lambda member: member.nbytes.to_bytes(8, "little"))
    words = np.frombuffer(filled.owner, np.uint64).tolist()
    assert words == [56, 2 | 2 << 32, 2, 3, 2 | 1 << 32, 1, 5, 6, 20]


def test_on_the_npu_the_table_holds_device_addresses(mock_npu):
    @asc.jit
    def count_of(xs: asc.GlobalAddress[asc.uint8], out: asc.GlobalAddress):
        gm(out).set_value(0, asc.ListTensorDesc(xs).get_size())

    torch = mock_npu.torch
    xs = [torch.ones(size).to("npu:1") for size in (3, 5)]
    out = torch.zeros(1, dtype=torch.int32).to("npu:1")
    count_of[1](xs, out)
    assert out.cpu().item() == 2
    # A kernel on the mock sees the model's addresses, so this looks at what was launched.
    table = list((ctypes.c_int64 * 7).from_address(mock_npu.launches[0].values[0]))
    assert table == [40, 1 | 2 << 32, 3, 1 | 1 << 32, 5, *(x.data_ptr() for x in xs)]
    with pytest.raises(ValueError, match=r"'xs\[1\]' is in host memory"):
        count_of[1]([xs[0], ONE], out)


def test_a_list_is_not_read_as_an_array():
    @asc.jit
    def first_of(x: asc.GlobalAddress, out: asc.GlobalAddress):
        gm(out).set_value(0, gm(x).get_value(0))

    for kernel in (first_of, first_of.compile(FLOAT, FLOAT)):
        with pytest.raises(TypeError, match="'x' is a list of arrays, but first_of uses it as one"):
            kernel[1]([ONE], ONE.copy())


def test_the_ir_round_trips():
    assert_round_trips(double_each, FLOAT, FLOAT, asc.int64, 0)
