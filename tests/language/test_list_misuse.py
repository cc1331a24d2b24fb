"""A list of arrays is not taken for an array, nor the reverse, nor its members for others."""

import struct

import numpy as np
import pytest

import ascpy as asc
from support.kernels import gm


@asc.jit
def first_of(xs: asc.GlobalAddress, out: asc.GlobalAddress, how: int):
    members, desc = asc.ListTensorDesc(xs), asc.TensorDesc(asc.float32)
    members.get_desc(desc, 0)
    if how == 0:
        gm(out).set_value(0, gm(members.get_data_ptr(0, xs.dtype)).get_value(0))
    elif how == 1:
        gm(out).set_value(0, gm(xs).get_value(0))
    elif how == 2:
        asc.data_copy(asc.LocalTensorAuto(xs.dtype, 8), gm(xs), 8)
    elif how == 3:
        desc.get_data_obj().get_value(0)
    else:
        gm(members.get_data_ptr(0, asc.half)).get_value(0)


def run(xs, how):
    out = np.zeros(1, np.int32)
    first_of[1](xs, out, how)
    return out[0]


def test_a_branch_for_another_dtype_does_no_harm():
    assert run([np.full(8, 5, np.int32)], 0) == 5


@pytest.mark.parametrize(
    ("how", "text"),
    [
        (1, "takes argument 'xs' for an array"),
        (2, "takes argument 'xs' for an array"),
        (3, "a list of int32 as float32"),
        (4, "a list of int32 as float16"),
    ],
)
def test_misuse_is_a_fault(how, text):
    with pytest.raises(asc.KernelFault, match=text):
        run([np.full(8, 5, np.int32)], how)


def test_an_array_that_looks_like_a_table_is_no_list():
    table = np.frombuffer(struct.pack("4Q", 24, 1 | 1 << 32, 8, 0), np.int32)
    with pytest.raises(asc.KernelFault, match="which is not a list of tensors"):
        run(table, 0)
