"""`load_wide` and `store_narrow`. Their results are tested through Scale, which uses every form."""

import pytest

import ascpy as asc
from support.kernels import define, refused

TEMPLATE = """
@asc.vf
def body(x):
    mask, index = reg.create_mask(asc.float32), reg.RegTensor(asc.uint32)
    reg.duplicate(index, 0)
    {line}  # here

@asc.jit
def kernel(data: asc.GlobalAddress):
    body(asc.LocalTensor(data.dtype, asc.TPosition.VECCALC, 0, 1024))
"""


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("reg.load_wide(reg.view(x, asc.int16), mask)", "takes a UB address of float32, float16"),
        ("reg.load_wide(index, mask)", "takes a UB address"),
        ("reg.load_wide(x, mask, index, broadcast=True)", "cannot both gather and broadcast"),
        ("reg.load_wide(x, mask, reg.view(index, asc.uint16))", "must be a RegTensor of uint32"),
        ("reg.store_narrow(x, index, mask)", "must be a RegTensor of float32"),
    ],
)
def test_refusals(line, message):
    assert message in refused(define(TEMPLATE.format(line=line)).kernel, asc.float16)


@pytest.mark.parametrize(("dtype", "casts"), [(asc.float32, 0), (asc.bfloat16, 2)])
def test_only_narrow_dtypes_are_cast(dtype, casts):
    kernel = define(TEMPLATE.format(line="reg.store_narrow(x, reg.load_wide(x, mask), mask)"))
    assert kernel.kernel.compile(dtype).source.count("Reg::Cast<") == casts
