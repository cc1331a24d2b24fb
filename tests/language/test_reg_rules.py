"""What a vector function may not do, and the form of the loops that it may."""

import re
import textwrap

import pytest

import ascpy as asc
from support.kernels import define, refused

TEMPLATE = """
@asc.vf
def body(y, x, n: int):
    mask = reg.create_mask(asc.float32)
    a, fresh = reg.RegTensor(asc.float32), reg.RegTensor(asc.float32)
    reg.load_align(a, x)
{inside}

@asc.jit
def kernel(data: asc.GlobalAddress[asc.float32], n: int):
    local = asc.LocalTensor(asc.float32, asc.TPosition.VECCALC, 0, 1024)
{outside}
"""


def kernel(inside="pass", outside="body(local[512:], local, n)"):
    parts = {"inside": inside, "outside": outside}
    indented = {name: textwrap.indent(text, "    ") for name, text in parts.items()}
    return define(TEMPLATE.format(**indented)).kernel


def source(inside):
    return " ".join(kernel(inside).compile(asc.float32, 1).source.split())


@pytest.mark.parametrize(
    ("inside", "message"),
    [
        ("asc.pipe_barrier(asc.PipeID.PIPE_V)", "asc.pipe_barrier cannot be used inside"),
        ("asc.TBuf()", "a TBuf cannot be used inside"),
        ("reg.duplicate(a, asc.array(asc.float32, 4)[n])", "has no arrays or structs"),
        ("reg.add(a, a, fresh, mask)", "src1 of asc.reg.add is read before anything"),
        ("reg.mul_add_dst(fresh, a, a, mask)", "dst of asc.reg.mul_add_dst is read before"),
        ("reg.add(a, a, a, reg.MaskReg())", "fix: make the mask with create_mask"),
        ("reg.move(reg.view(a, asc.int8), reg.view(fresh, asc.int8))", "is read before"),
        ("reg.load_unalign(a, reg.UnalignRegForLoad(), x)", "fix: call load_unalign_pre first"),
        ("reg.store_unalign_post(reg.Cursor(y), reg.UnalignRegForStore())", "call store_unalign"),
        ("reg.load_align(a, x, 64)", "advances its address, so it needs a Cursor"),
        ("reg.store_unalign(y + 1, a, reg.UnalignRegForStore(), 3)", "needs a Cursor"),
        ("reg.Cursor(n)", "a Cursor starts at a UB address"),
        ("reg.Counter(n / 2)", "a count must be an integer"),
        ("reg.view(mask, asc.int8)", "only a RegTensor or a UB address has a view"),
        ("reg.RegTensor(asc.uint1)", "fix: load the bits into a MaskReg"),
        ("reg.load_align(a, x, reg.LoadDist.DIST_BRC_B16)", "DIST_BRC_B16 does not suit float32"),
        ("reg.store_align(y, a, mask, reg.StoreDist.DIST_PACK_B16)", "does not suit float32"),
        ("reg.load_align(a, x, reg.LoadDist.DIST_DINTLV_B32)", "DIST_DINTLV_B32"),
        ("reg.store_align(y, mask, reg.MaskDist.DIST_US)", "DIST_US"),
        ("reg.load_align(a, x + 1)", "byte 4 of its buffer, but it needs 32-byte alignment"),
        ("reg.load_align(a, reg.view(reg.view(x, asc.int8) + 8, x.dtype) + 1)", "byte 12 of"),
        ("reg.gather(a, x + 2, reg.view(a, asc.uint32), mask)", "byte 8 of its buffer"),
        ("reg.gather(a, x, reg.view(a, asc.int32), mask)", "index of int32"),
        ("reg.store(y, a, 65)", "65 lanes, but a register of float32 has 64"),
        ("reg.load_blocks(a, x, 65536, mask)", "block_stride"),
        ("reg.arange(reg.view(a, asc.uint32))", "does not take uint32"),
        ("reg.add(a, a, reg.view(a, asc.int32), mask)", "cannot mix"),
        ("reg.shift_lefts(reg.view(a, asc.int32), reg.view(a, asc.int32), -1, mask)", "scalar"),
        ("reg.cast(fresh, a, mask)", "does not take dst of float32 and src of float32"),
        ("reg.cast(reg.RegTensor(asc.int8), a, mask)", "from float32, dst may be"),
        (
            "reg.cast(reg.RegTensor(asc.hifloat8), a, mask)",
            "cannot cast float32 to hifloat8 with CAST_RINT as round_mode",
        ),
        (
            "reg.cast(reg.RegTensor(asc.float16), a, mask, reg.CastTrait(reg.RegLayout.TWO))",
            "with TWO as layout",
        ),
        (
            "reg.cast(reg.view(a, asc.half), a, mask, reg.CastTrait(sat_mode=reg.SatMode.UNKNOWN))",
            "with UNKNOWN as sat_mode",
        ),
        ("reg.truncate(a, a, mask, asc.RoundMode.CAST_ODD)", "CAST_ODD"),
        ("reg.local_mem_bar(reg.MemType.VEC_LOAD)", "no barrier from VEC_LOAD to VEC_LOAD"),
        ("reg.create_addr_reg(asc.float32, n, 64)", "must be the counter of a `for"),
        ("for i in range(n):\n    reg.create_addr_reg(asc.float32, i + 1, 64)", "must be the"),
        ("for i in range(n):\n    reg.update_mask(asc.float32, n)", "cannot count a Python"),
        ("p = x\nfor i in range(n):\n    p += 64\n    reg.load_align(a, p, 64)", "needs a Cursor"),
        ("return a", "body cannot return a value"),
    ],
)
def test_refused_inside(inside, message):
    assert message in refused(kernel(inside + "  # here"), asc.float32, 1)


@pytest.mark.parametrize(
    "inside",
    [
        "while n > 0:  # here\n    n -= 1",
        "for i in range(n):\n    if i > 2:\n        break  # here",
        "for i in range(n):\n for j in range(n):\n  for k in range(n):\n   for l in range(n):\n"
        "    for m in range(n):  # here\n     reg.store_align(y, a, mask)",
    ],
)
def test_control_flow_that_the_vector_unit_lacks_is_refused(inside):
    assert "vector function" in refused(kernel(inside), asc.float32, 1)


@pytest.mark.parametrize(
    ("outside", "message"),
    [
        ("reg.RegTensor(asc.float32)", "registers exist only inside a vector function"),
        ("reg.create_mask(asc.float32)", "registers exist only inside a vector function"),
        ("reg.UnalignRegForLoad()", "registers exist only inside a vector function"),
        ("body(local, data, n)", "takes LocalTensors and numbers, but x is"),
        ("body(local, local, n / 2)", "n must be an integer"),
    ],
)
def test_refused_outside(outside, message):
    assert message in refused(kernel(outside=outside + "  # here"), asc.float32, 1)


def test_a_tensor_that_is_passed_misaligned_is_refused_at_the_access():
    misaligned = kernel("reg.store_align(y, a, mask)  # here", "body(local[513:], local, n)")
    assert "byte 2,052 of its buffer" in refused(misaligned, asc.float32, 1)


def test_a_branch_in_a_loop_warns():
    with pytest.warns(asc.CompileWarning, match="software loop"):
        source("for i in range(n):\n    if i > 2:\n        reg.store_align(y, a, mask)")


@pytest.mark.parametrize(
    "loop", ["range(n)", "range(8)", "range(0, n, 64)", "range(n, 0, -64)", "range(64, n + 1, 64)"]
)
def test_every_range_is_a_hardware_loop(loop):
    text = source(f"for i in {loop}:\n    reg.store(y + i, a)")
    assert re.search(r"for \(uint16_t (\w+) = 0; \1 < \w+; \+\+\1\) \{[^?}]*\}", text), text


def test_a_cursor_is_a_pointer_of_its_own():
    text = source("cursor = reg.Cursor(y)\nreg.store_align(cursor, a, 64, mask)\nreg.store(y, a)")
    assert "__ubuf__ float* cursor = y;" in text
    assert "(cursor, a, 64, mask);" in text


def test_a_view_is_a_reference_at_each_use():
    text = source("bits = reg.view(a, asc.int32)\nreg.adds(bits, bits, 1, mask)")
    assert text.count("reinterpret_cast<AscendC::Reg::RegTensor<int32_t>&>(a)") == 2
