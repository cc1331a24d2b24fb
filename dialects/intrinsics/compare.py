"""Comparisons that give a bit an element, and selection by such bits."""

from collections.abc import Sequence

from ascpy.dialects.intrinsics.schema import (
    B8,
    B16_32,
    B64,
    COMPLEX,
    F16_32,
    FLOATS,
    Form,
    Param,
    enum,
    integer,
    local,
    row,
    same,
)
from ascpy.dialects.intrinsics.traits import MaskQuirk, Masks, Reads, State
from ascpy.dialects.intrinsics.vector import (
    BINARY_STRIDES,
    COUNT,
    IS_SET_MASK,
    MASKS,
    REPEATS,
    UNARY_STRIDES,
)
from ascpy.dialects.target import Pipe

_MASKED = f"{B16_32} {FLOATS}"
_DST, _SEL_MASK = local("dst", "w"), local("sel_mask", "r")
_SRC0, _SRC1 = local("src0", "r"), local("src1", "r")
_COMPARED = _SRC1.with_twin("asc.compare_scalar")
_CMP_MODE, _SEL_MODE = enum("cmp_mode", "CMPMODE"), enum("sel_mode", "SelMode")


def _forms(
    cpp: str,
    operands: Sequence[Param],
    strides: Sequence[Param],
    data: str,
    count_adds: str,
    template: Sequence[str],
    prefix: str = "",
    traits: Sequence[Masks] = (),
) -> list[Form]:
    """A count form and both mask forms. `data` names the operands that share a dtype."""
    cpp = f"AscendC::{cpp}"
    counted = same(data, f"{_MASKED} {B8} {B64} {count_adds}")
    return [
        Form(
            cpp,
            *operands,
            integer("count", "uint32"),
            level=prefix + COUNT,
            dtypes=counted,
            pipe=Pipe.V,
        ),
        *[
            Form(
                cpp,
                *(*operands, mask, REPEATS, *strides, IS_SET_MASK),
                level=prefix + level,
                dtypes=same(data, _MASKED),
                optional_template=(*template, "{is_set_mask}"),
                traits=traits,
                pipe=Pipe.V,
            )
            for level, mask in MASKS.items()
        ],
    ]


def _compare(
    cpp: str, src1: Param, strides: Sequence[Param], data: str, *traits: Masks
) -> list[Form]:
    operands = [_DST, _SRC0, src1, _CMP_MODE]
    return _forms(cpp, operands, strides, data, "float64", ("{src0.T}", "{dst.T}"), traits=traits)


def _select(src1: Param, data: str, prefix: str = "") -> list[Form]:
    operands = [_DST, _SEL_MASK, _SRC0, src1, _SEL_MODE]
    return _forms(
        "Select", operands, BINARY_STRIDES, data, COMPLEX, ("{dst.T}", "{sel_mask.T}"), prefix
    )


ROWS = [
    row(
        "compare",
        *_compare(
            "Compare", _COMPARED, BINARY_STRIDES, "src0 src1", Masks(MaskQuirk.STATE_NEEDS_BITS)
        ),
        *[
            Form(
                "AscendC::Compare",
                *(_SRC0, _COMPARED, _CMP_MODE, mask, *BINARY_STRIDES, IS_SET_MASK),
                level=f"register_{level}",
                dtypes=same("src0 src1", F16_32),
                optional_template=("{src0.T}", "{is_set_mask}"),
                pipe=Pipe.V,
            )
            for level, mask in MASKS.items()
        ],
    ),
    row(
        "compare_scalar",
        *_compare("CompareScalar", Param("src1_scalar", "element", "src0"), UNARY_STRIDES, "src0"),
    ),
    row(
        "select",
        *_select(_SRC1, "dst src0 src1"),
        *_select(Param("src1", "element", "dst"), "dst src0", "scalar_"),
        Form(
            "AscendC::Select",
            *(_DST, _SEL_MASK, _SRC0, REPEATS, *BINARY_STRIDES),
            level="scalar_register",
            traits=[Reads(State.MASK)],
            dtypes=same("dst src0", _MASKED),
            pipe=Pipe.V,
        ),
        Form(
            ("AscendC::Select", "{dst.T}", "{sel_mode}"),
            *(_DST, _SRC0, _SRC1, REPEATS, *BINARY_STRIDES, _SEL_MODE),
            level="register",
            traits=[Reads(State.MASK)],
            dtypes=same("dst src0 src1", _MASKED),
            pipe=Pipe.V,
        ),
    ),
    row("get_cmp_mask", Form("AscendC::GetCmpMask", _DST, pipe=Pipe.V)),
    row("set_cmp_mask", Form("AscendC::SetCmpMask", local("src", "r"), pipe=Pipe.V)),
]
