"""A few lines inside a kernel that has a tensor of each common kind."""

import re
import textwrap
import warnings

import pytest

import ascpy as asc
from support.kernels import define, gm, refused

_KERNEL = """\
@asc.jit
def kernel(x: asc.GlobalAddress[asc.float32], y: asc.GlobalAddress[asc.int64], n: int, r: float):
    g, wide = gm(x), gm(y)
    f, h, i, q, u = (
        asc.LocalTensor(dtype, addr=4096 * slot, tile_size=4096 // dtype.sizeof())
        for slot, dtype in enumerate((asc.float32, asc.half, asc.int16, asc.int64, asc.uint8))
    )
    big = asc.LocalTensor(asc.half, addr=32768, tile_size=100_000)
    dense, unary = asc.BinaryRepeatParams(), asc.UnaryRepeatParams()
"""
_CHOICE = re.compile(r"<<(.*?)\|(.*?)>>")
_NAMES = {
    **{"Ext": asc.DataCopyExtParams, "Pad": asc.DataCopyPadExtParams, "gm": gm},
    **{**asc.RoundMode.__members__, **asc.TPosition.__members__, **asc.MaskMode.__members__},
}
ARGUMENTS = asc.float32, asc.int64, 0, 0.0


def kernel_with(lines):
    return define(_KERNEL + textwrap.indent(textwrap.dedent(lines), "    "), **_NAMES).kernel


def source_with(lines):
    """The C++ of a kernel that must compile without a warning, on one line."""
    with warnings.catch_warnings():
        warnings.simplefilter("error", asc.CompileWarning)
        return " ".join(kernel_with(lines).compile(*ARGUMENTS).source.split())


def _wrong_of(twins):
    """`<<wrong|right>>` gives two kernels. The right one must be quiet; returns the other."""
    source_with(_CHOICE.sub(r"\2", twins))
    if "# here" not in twins:
        twins = re.sub(r"(?m)^.*<<.*$", r"\g<0>  # here", twins, count=1)
    return kernel_with(_CHOICE.sub(r"\1", twins))


def assert_refused(twins, *fragments):
    text = refused(_wrong_of(twins), *ARGUMENTS)
    assert all(fragment in text for fragment in fragments), text


def assert_warned(twins, *fragments):
    kernel = _wrong_of(twins)
    with pytest.warns(asc.CompileWarning) as caught:
        kernel.compile(*ARGUMENTS)
    (text,) = (str(warning.message) for warning in caught if warning.category is asc.CompileWarning)
    assert re.fullmatch(r".+:\d+:\d+: warning: .+\n.+# here\n *\^\nfix: .+", text), text
    assert all(fragment in text for fragment in fragments), text
