"""The op classes that the intrinsic table gives, and their text."""

import pytest

from ascpy.dialects import asc as dialect
from ascpy.dialects.asc.registry import CORE_OPS
from ascpy.dialects.intrinsics import INTRINSICS
from support.ir_text import assert_round_trips
from support.snippets import ARGUMENTS, kernel_with


@pytest.mark.parametrize(
    ("name", "printed"),
    [
        ("AddL0Op", "asc.add_l0"),
        ("AddL1Op", "asc.add_l1"),
        ("AddL2Op", "asc.add_l2"),
        ("FusedMulAddReluL1Op", "asc.fused_mul_add_relu_l1"),
        ("AndL2Op", "asc.bitwise_and_l2"),
        ("BilinearInterpolationL0Op", "asc.bilinear_interpolation_l0"),
    ],
)
def test_a_form_is_an_op_class(name, printed):
    assert getattr(dialect, name).name == printed


def test_every_form_has_a_name_of_its_own():
    names = {op.name for op in dialect.ASC.operations}
    forms = sum(len(intrinsic.forms) for intrinsic in INTRINSICS.values())
    assert len(names) == forms + len(CORE_OPS)


def test_each_family_round_trips_in_each_form():
    lines = [
        f"asc.{call}, {form})"
        for call, strides in [
            ("add(f, f, f", "dense"),
            ("mul_cast(u, h, h", "dense"),
            ("exp(h, h", "unary"),
            ("adds(h, h, -0.0", "unary"),
            ("muls(f, f, float('inf')", "unary"),
            ("duplicate(f, 1e-30", "1, 8"),
            ("cast(h, f, CAST_ODD", "unary"),
        ]
        for form in ["n", *(f"{mask}, 2, {strides}" for mask in ("n", "[2**64 - 2, 0]", "[n, 0]"))]
    ]
    lines.append("asc.duplicate(q.reinterpret_cast(asc.complex64), 1 - 2.5j, 4)")
    assert_round_trips(kernel_with("\n".join(lines)), *ARGUMENTS)
