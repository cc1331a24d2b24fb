"""Filling registers, and moving lanes within and between registers or masks."""

from ascpy.dialects.asc.traits import PURE
from ascpy.dialects.dtypes import lane_bits
from ascpy.dialects.intrinsics.register.operands import (
    HELD,
    MASK,
    MERGE,
    NUMBERS,
    PART,
    SCALAR,
    UP_TO_32_BITS,
    mask,
    on_masks,
    reg,
    reg_row,
)
from ascpy.dialects.intrinsics.schema import (
    B8,
    B16_32,
    DTYPE,
    F16_32,
    Dtypes,
    Form,
    Intrinsic,
    enum,
    same,
    saturating,
)
from ascpy.dialects.intrinsics.traits import FillsLanes, Gives, Result

_DST, _SRC = reg("dst", "w"), reg("src", "r")
_FILLED = f"bool {NUMBERS}"
_COPIED = same("dst src", _FILLED)
_PAIRS = {"dst0": "w", "dst1": "w", "src0": "r", "src1": "r"}


def _resize(name: str, cpp: str, pairs: list[tuple[str, str]]) -> Intrinsic:
    return reg_row(
        name,
        Form(
            f"AscendC::Reg::{cpp}",
            *(_DST, _SRC, PART),
            dtypes=Dtypes(("dst", "src"), tuple(pairs)),
            optional_template=("{dst.T}", "{src.T}", "{part}"),
        ),
        Form(
            f"AscendC::Reg::{cpp}",
            *(mask("dst", "w"), mask("src", "r"), PART),
            level="masks",
            optional_template=("{part}",),
        ),
    )


def _shuffle(name: str, cpp: str) -> Intrinsic:
    return reg_row(
        name,
        Form(
            f"AscendC::Reg::{cpp}",
            *[reg(*param) for param in _PAIRS.items()],
            dtypes=same(" ".join(_PAIRS), UP_TO_32_BITS),
        ),
        Form(
            (f"AscendC::Reg::{cpp}", "{dtype}"),
            *([mask(*param) for param in _PAIRS.items()] + [DTYPE]),
            level="masks",
            dtypes=same("dtype", UP_TO_32_BITS),
        ),
    )


_WIDTHS = [(sign, bits) for bits in (8, 16, 32) for sign in ("int", "uint")]

ROWS = saturating(
    reg_row(
        "view",
        Form(
            ("reinterpret_cast", "AscendC::Reg::RegTensor<{dtype}>&"),
            *(reg("src", ""), DTYPE),
            dtypes=same("dtype", HELD),
            returns=True,
            effect=PURE,
        ),
    ).having(Gives(Result.VIEW)),
    reg_row(
        "duplicate",
        Form("AscendC::Reg::Duplicate", _DST, SCALAR, dtypes=same("dst", _FILLED)),
        Form(
            "AscendC::Reg::Duplicate",
            *(_DST, SCALAR, MASK, MERGE),
            level="masked",
            dtypes=same("dst", _FILLED),
            optional_template=("{dst.T}", "{mode}"),
        ),
        Form(
            "AscendC::Reg::Duplicate",
            *(_DST, _SRC, MASK, PART, MERGE),
            level="lane",
            dtypes=_COPIED,
            optional_template=("{dst.T}", "{part}", "{mode}"),
        ),
    ),
    reg_row(
        "arange",
        Form(
            "AscendC::Reg::Arange",
            *(_DST, SCALAR._replace(name="start", default=0)),
            enum("order", "IndexOrder", default="INCREASE_ORDER"),
            dtypes=same("dst", f"int8 int16 int32 int64 {F16_32}"),
            optional_template=("{dst.T}", "{order}"),
        ),
    ),
    reg_row(
        "move",
        Form("AscendC::Reg::Move", _DST, _SRC, dtypes=_COPIED),
        Form(
            "AscendC::Reg::Move", reg("dst", "rw"), _SRC, MASK, level="masked", dtypes=_COPIED
        ).having(FillsLanes()),
        on_masks("Move", "src"),
    ),
    reg_row(
        "select",
        Form(
            "AscendC::Reg::Select",
            *(_DST, reg("src0", "r"), reg("src1", "r"), MASK),
            dtypes=same("dst src0 src1", HELD),
        ),
        on_masks("Select", "src0", "src1", "mask"),
    ),
    _resize("pack", "Pack", [(f"uint{n}", f"{sign}{2 * n}") for sign, n in _WIDTHS]),
    _resize("unpack", "UnPack", [(f"{sign}{2 * n}", f"{sign}{n}") for sign, n in _WIDTHS]),
    _shuffle("interleave", "Interleave"),
    _shuffle("deinterleave", "DeInterleave"),
    reg_row(
        "permute",
        Form(
            "AscendC::Reg::Gather",
            *(_DST, _SRC, reg("index", "r")),
            dtypes=Dtypes(
                ("dst", "src", "index"),
                tuple((t, t, f"uint{lane_bits(t)}") for t in UP_TO_32_BITS),
            ),
        ),
    ),
    reg_row(
        "squeeze",
        Form(
            "AscendC::Reg::Squeeze",
            *(_DST, _SRC, MASK),
            dtypes=same("dst src", f"{B8} {B16_32} {F16_32}"),
        ),
    ),
    reg_row(
        "unsqueeze",
        Form("AscendC::Reg::Unsqueeze", _DST, MASK, dtypes=same("dst", f"{B8} {B16_32}")),
    ),
)
