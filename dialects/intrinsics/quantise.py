"""The quantising conversion, and the scales that it and others read."""

from ascpy.dialects.intrinsics.schema import (
    Dtypes,
    Form,
    Param,
    flag,
    integer,
    local,
    record,
    row,
    same,
    saturating,
)
from ascpy.dialects.intrinsics.traits import Sets, State
from ascpy.dialects.intrinsics.vector import (
    COUNT,
    IS_SET_MASK,
    REPEATS,
    SIGNED_MASKS,
    UNARY_STRIDES,
)
from ascpy.dialects.target import Pipe

# One for each element of a block of int16.
TABLE_ENTRIES = 16
_SET_SCALE = "AscendC::SetDeqScale"


def _cast_deq(level: str, *extent: Param) -> Form:
    sets_mask = ["{is_set_mask}"] * (IS_SET_MASK in extent)
    return Form(
        "AscendC::CastDeq",
        *(local("dst", "w"), local("src", "r"), *extent),
        *(flag("is_vec_deq", True), flag("half_block", True)),
        level=level,
        dtypes=Dtypes(
            ("dst", "src"), (("int8", "int16"), ("uint8", "int16"), ("float16", "int32"))
        ),
        optional_template=("{dst.T}", "{src.T}", *sets_mask, "{is_vec_deq}", "{half_block}"),
        pipe=Pipe.V,
    )


ROWS = saturating(
    row(
        "cast_deq",
        _cast_deq(COUNT, integer("count", "uint32")),
        *[
            _cast_deq(level, mask, REPEATS, *UNARY_STRIDES, IS_SET_MASK)
            for level, mask in SIGNED_MASKS.items()
        ],
    ),
    row(
        "set_deq_scale",
        Form(_SET_SCALE, Param("scale", "element", "float16")),
        Form(
            _SET_SCALE,
            *(Param("scale", "element", "float32"), integer("offset", "int16")),
            integer("sign_mode", "bool"),
            level="affine",
            traits=[Sets(State.DEQ_SCALE)],
        ),
        Form(
            _SET_SCALE,
            *(local("vdeq", "w"), Param("vdeq_info", "record", "VdeqInfo")),
            level="table",
            traits=[Sets(State.DEQ_TABLE)],
            dtypes=same("vdeq", "uint64 int64"),
            pipe=Pipe.S,
        ),
    ),
    record(
        "vdeq_info",
        "VdeqInfo",
        Param("scale", "array", "float32"),
        Param("offset", "array", "int16"),
        Param("sign_mode", "array", "bool"),
    ),
)
