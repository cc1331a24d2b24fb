"""Making masks, by pattern, count or comparison."""

from ascpy.dialects.intrinsics.register.operands import (
    HELD,
    MASK,
    NUMBERS,
    mask,
    reg,
    reg_row,
)
from ascpy.dialects.intrinsics.schema import DTYPE, Form, Param, enum, same, saturating

_LANES = same("dtype", HELD)
_MODE = enum("mode", "CMPMODE")

ROWS = saturating(
    reg_row(
        "create_mask",
        Form(
            ("AscendC::Reg::CreateMask", "{dtype}", "{pattern}"),
            *(DTYPE, enum("pattern", "MaskPattern", default="ALL")),
            dtypes=_LANES,
            returns=True,
        ),
    ),
    reg_row(
        "update_mask",
        Form(
            ("AscendC::Reg::UpdateMask", "{dtype}"),
            *(DTYPE, Param("count", "counter", access="rw")),
            dtypes=_LANES,
            returns=True,
        ),
    ),
    reg_row(
        "compare",
        Form(
            ("AscendC::Reg::Compare", "{src0.T}", "{mode}"),
            *(
                mask("dst", "w"),
                reg("src0", "r"),
                reg("src1", "r").with_twin("asc.reg.compares"),
                MASK,
                _MODE,
            ),
            dtypes=same("src0 src1", NUMBERS),
        ),
    ),
    reg_row(
        "compares",
        Form(
            ("AscendC::Reg::Compares", "{src.T}", "{mode}"),
            *(mask("dst", "w"), reg("src", "r"), Param("scalar", "element", "src"), MASK, _MODE),
            dtypes=same("src", NUMBERS),
        ),
    ),
)
