"""Moving elements within UB: copies, broadcasts, gathers, scatters and transposes."""

from ascpy.dialects.intrinsics.schema import (
    B8,
    B16_32,
    B64,
    DTYPE,
    FLOATS,
    FP8,
    Dtypes,
    Form,
    Intrinsic,
    Param,
    copied,
    enum,
    integer,
    local,
    record,
    row,
    same,
)
from ascpy.dialects.intrinsics.vector import COUNT, IS_SET_MASK, MASKS, REPEATS
from ascpy.dialects.target import Pipe

# How many blocks trans_data_to_5hd takes on each side.
LISTED = 16
SQUARE_DTYPES = ("int16", "uint16", "float16")

_COUNT = integer("count", "uint32")
_DST, _SRC, _SRC0 = local("dst", "w"), local("src", "r"), local("src0", "r")

_COPIED = copied("dst", "w"), copied("src", "r")

_MIDDLE = f"{B16_32} {FLOATS}"
_NARROW = f"{B8} {_MIDDLE}"
_ANY = f"{_NARROW} {B64}"
_TRANSPOSED = f"{_NARROW} {FP8} complex32"
_PATTERNS = {
    "uint8": B8,
    "uint16": "int16 uint16 float16 bfloat16",
    "uint32": "int32 uint32 float32",
}


def _indexed(name: str, side: str, stride: Param) -> Intrinsic:
    """`side` is the tensor that the offsets point into."""
    cpp, offsets = f"AscendC::{name.title()}", f"{side}_offset"
    operands = _DST, _SRC, local(offsets, "r"), integer(f"{side}_base", "uint32")
    counted = same("dst src", _ANY).beside(offsets, "uint32")
    masked = same("dst src", f"{_MIDDLE} {B64}").beside(offsets, "uint32")
    return row(
        name,
        Form(cpp, *operands, _COUNT, level=COUNT, dtypes=counted, pipe=Pipe.V),
        *[
            Form(cpp, *operands, mask, REPEATS, stride, level=level, dtypes=masked, pipe=Pipe.V)
            for level, mask in MASKS.items()
        ],
    )


def _masked_copy(level: str) -> Form:
    return Form(
        "AscendC::Copy",
        *(*_COPIED, MASKS[level], integer("repeat_time", "uint8")),
        *(Param("repeat_params", "record", "CopyRepeatParams"), IS_SET_MASK),
        level=level,
        dtypes=same("dst src", _MIDDLE),
        optional_template=("{dst.T}", "{is_set_mask}"),
        pipe=Pipe.V,
    )


def _gather_mask(level: str, pattern: Param, dtypes: Dtypes) -> Form:
    return Form(
        "AscendC::GatherMask",
        *(_DST, _SRC0, pattern, integer("reduce_mode", "bool"), integer("mask", "uint32")),
        Param("params", "record", "GatherMaskParams"),
        enum("gather_mask_mode", "GatherMaskMode"),
        Param("kept", "variable", "uint64"),
        level=level,
        dtypes=dtypes,
        ignored="gather_mask_mode",
        pipe=Pipe.V,
    )


def _listed(level: str, cpp: str | tuple[str, ...], kind: str, ignored: str = "") -> Form:
    return Form(
        cpp,
        *(Param("dst_list", kind, access="w"), Param("src_list", kind, access="r")),
        *(Param("params", "record", "TransDataTo5HDParams"), DTYPE),
        level=level,
        dtypes=same("dtype", _NARROW),
        ignored=ignored,
        pipe=Pipe.V,
    )


ROWS = [
    row(
        "copy",
        *map(_masked_copy, MASKS),
        Form(
            "AscendC::Copy",
            *(*_COPIED, _COUNT),
            level=COUNT,
            dtypes=same("dst src", f"{_ANY} {FP8}"),
            pipe=Pipe.V,
            elementwise=True,
        ),
    ),
    row(
        "brcb",
        Form(
            "AscendC::Brcb",
            *(_DST, _SRC0, REPEATS, Param("repeat_params", "record", "BrcbRepeatParams")),
            dtypes=same("dst src0", _ANY),
            pipe=Pipe.V,
        ),
    ),
    _indexed("gather", "src", integer("dst_rep_stride", "uint16")),
    _indexed("scatter", "dst", integer("src_rep_stride", "uint8")),
    row(
        "gatherb",
        Form(
            "AscendC::Gatherb",
            *(_DST, _SRC0, local("offset", "r"), REPEATS),
            Param("repeat_params", "record", "GatherRepeatParams"),
            dtypes=same("dst src0", _ANY).beside("offset", "uint32"),
            pipe=Pipe.V,
        ),
    ),
    row(
        "gather_mask",
        _gather_mask(
            "bits",
            local("src1_pattern", "r"),
            Dtypes(
                ("dst", "src0", "src1_pattern"),
                tuple((d, d, bits) for bits, dtypes in _PATTERNS.items() for d in dtypes.split()),
            ),
        ),
        _gather_mask("numbered", integer("src1_pattern", "uint8", 1, 7), same("dst src0", _NARROW)),
    ),
    row(
        "transpose",
        Form("AscendC::Transpose", _DST, _SRC, dtypes=same("dst src", SQUARE_DTYPES), pipe=Pipe.V),
        Form(
            "AscendC::Transpose",
            *(_DST, _SRC, local("shared_tmp_buffer", "w")),
            Param("params", "record", "TransposeParamsExt"),
            level="ext",
            dtypes=same("dst src", _TRANSPOSED).beside("shared_tmp_buffer", "uint8"),
            pipe=Pipe.V,
        ),
    ),
    row(
        "trans_data_to_5hd",
        _listed("tensors", "AscendC::TransDataTo5HD", "tensors", ignored="dtype"),
        _listed("addresses", ("AscendC::TransDataTo5HD", "{dtype}"), "addresses"),
    ),
    record(
        "copy_repeat_params",
        "CopyRepeatParams",
        *[
            integer(name, "uint16", default=0)
            for name in ("dst_stride", "src_stride", "dst_repeat_size", "src_repeat_size")
        ],
    ),
    record(
        "brcb_repeat_params",
        "BrcbRepeatParams",
        integer("dst_blk_stride", "uint16", default=1),
        integer("dst_rep_stride", "uint16", default=8),
    ),
    record(
        "gather_repeat_params",
        "GatherRepeatParams",
        integer("dst_blk_stride", "uint8", low=1, default=1),
        integer("dst_rep_stride", "uint8", default=8),
    ),
    record(
        "gather_mask_params",
        "GatherMaskParams",
        integer("src0_block_stride", "uint8", default=1),
        integer("repeat_times", "uint16", default=1),
        integer("src0_repeat_stride", "uint16", default=0),
        integer("src1_repeat_stride", "uint8", default=0),
    ),
    record(
        "transpose_params_ext",
        "TransposeParamsExt",
        *[integer(f"{axis}_size", "uint16", default=0) for axis in "nchw"],
        enum(
            "transpose_type",
            "TransposeType",
            [f"TRANSPOSE_{how}" for how in ("ND2ND_B16", "NCHW2NHWC", "NHWC2NCHW", "TYPE_NONE")],
            default="TRANSPOSE_ND2ND_B16",
        ),
    ),
    record(
        "trans_data_to_5hd_params",
        "TransDataTo5HDParams",
        *[integer(f"{side}_high_half", "bool", default=False) for side in ("dst", "src")],
        integer("repeat_times", "uint8", default=1),
        *[integer(f"{side}_rep_stride", "uint16", default=0) for side in ("dst", "src")],
    ),
]
