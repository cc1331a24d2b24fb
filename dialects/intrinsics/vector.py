"""Vector operations on LocalTensors, and the mask state that their mask forms use."""

from collections.abc import Sequence

from ascpy.dialects.intrinsics.arguments import Call
from ascpy.dialects.intrinsics.casts import COUNT_ONLY, TENSOR_CASTS
from ascpy.dialects.intrinsics.footprints import Touches
from ascpy.dialects.intrinsics.masks import lanes_of, same_lanes
from ascpy.dialects.intrinsics.rules import Mistake, Requires, refuses
from ascpy.dialects.intrinsics.schema import (
    B8,
    B16_32,
    B64,
    BITWISE,
    COMPLEX,
    CONTINUOUS,
    COUNT,
    DTYPE,
    F16_32,
    FLOATS,
    FP8,
    Dtypes,
    Form,
    Intrinsic,
    Param,
    enum,
    flag,
    integer,
    local,
    method,
    record,
    row,
    same,
    saturating,
)
from ascpy.dialects.intrinsics.traits import Clears, MaskQuirk, Masks, Sets, State
from ascpy.dialects.target import Pipe
from ascpy.dialects.wording import listing

MASKS = {CONTINUOUS: integer("mask", "uint64"), BITWISE: Param("mask", "bits")}
# The mask forms of some calls take a signed length.
SIGNED_MASKS = MASKS | {CONTINUOUS: integer("mask", "int32")}
IS_SET_MASK = flag("is_set_mask", True)
REPEATS = integer("repeat_times", "uint8")
UNARY_STRIDES = [Param("repeat_params", "record", "UnaryRepeatParams")]
BINARY_STRIDES = [Param("repeat_params", "record", "BinaryRepeatParams")]
_SCALAR = Param("scalar", "element", "dst")


def vector_row(
    name: str,
    cpp: str,
    operands: Sequence[Param],
    strides: Sequence[Param],
    masked: Dtypes,
    counted: Dtypes,
    template: Sequence[str] = ("{dst.T}",),
    count_type: str = "int32",
) -> Intrinsic:
    """An operation with a count form and both mask forms."""
    cpp = f"AscendC::{cpp}"
    count_form = Form(
        cpp,
        *(*operands, integer("count", count_type, low=0), IS_SET_MASK),
        level=COUNT,
        dtypes=counted,
        ignored="is_set_mask",
        pipe=Pipe.V,
        elementwise=True,
    )
    mask_forms = [
        Form(
            cpp,
            *(*operands, mask, REPEATS, *strides, IS_SET_MASK),
            level=level,
            dtypes=masked,
            optional_template=(*template, "{is_set_mask}"),
            pipe=Pipe.V,
            elementwise=True,
        )
        for level, mask in MASKS.items()
    ]
    return row(name, count_form, *mask_forms).having(Touches(same_lanes))


def _sources(dst_access: str, twin: str = "") -> list[Param]:
    src1 = local("src1", "r")
    return [local("dst", dst_access), local("src0", "r"), src1.with_twin(twin) if twin else src1]


def _binary(name: str, cpp: str, masked: str, count_adds: str, dst: str = "w") -> Intrinsic:
    names = "dst src0 src1"
    counted = same(names, f"{masked} {count_adds}")
    twin = f"asc.{name}s" * (name in ("add", "mul", "max", "min"))
    return vector_row(name, cpp, _sources(dst, twin), BINARY_STRIDES, same(names, masked), counted)


def _mixed(pairs: str) -> Dtypes:
    """From `dst:src` pairs."""
    split = [pair.split(":") for pair in pairs.split()]
    return Dtypes(("dst", "src0", "src1"), tuple((dst, src, src) for dst, src in split))


def _converting(
    name: str, cpp: str, masked: str, count_adds: str, dst: str = "w", count_type: str = "int32"
) -> Intrinsic:
    dtypes = _mixed(masked), _mixed(f"{masked} {count_adds}")
    template = "{dst.T}", "{src0.T}"
    return vector_row(name, cpp, _sources(dst), BINARY_STRIDES, *dtypes, template, count_type)


def _unary(name: str, cpp: str, masked: str, count_adds: str = "", *extra: Param) -> Intrinsic:
    operands = [local("dst", "w"), local("src", "r"), *extra]
    counted = same("dst src", f"{masked} {count_adds}")
    return vector_row(name, cpp, operands, UNARY_STRIDES, same("dst src", masked), counted)


def _bilinear(level: str) -> Form:
    return Form(
        "AscendC::BilinearInterpolation",
        *(local("dst", "w"), local("src0", "r"), local("src0_offset", "r"), local("src1", "r")),
        MASKS[level],
        integer("h_repeat", "uint8", low=1),
        integer("repeat_mode", "bool"),
        integer("dst_blk_stride", "uint16"),
        integer("v_r_offset", "uint16", 128, 65534),
        integer("v_repeat", "uint8", low=1),
        local("shared_tmp_buffer"),
        level=level,
        dtypes=Dtypes(
            ("dst", "src0", "src0_offset", "src1", "shared_tmp_buffer"),
            (("float16", "float16", "uint32", "float16", "uint8"),),
        ),
        pipe=Pipe.V,
    )


@Requires
def _can_round(call: Call) -> None:
    dst, src, mode = call.dst.dtype, call.src.dtype, call.round_mode
    if mode not in TENSOR_CASTS[dst, src]:
        raise Mistake(
            f"the Ascend 950 cannot cast {src} to {dst} with {mode}; the call would write nothing",
            f"use {listing(TENSOR_CASTS[dst, src])}",
        )


@Requires
def _casts_pairs(call: Call) -> None:
    name = "count" if "count" in call.form.positions else "mask"
    is_packed = min(call.dst.bits, call.src.bits) < 8
    if is_packed and call.form.masking != BITWISE and getattr(call, name) % 2:
        raise Mistake("4-bit elements are cast in pairs", f"use an even {name}")


_COUNTS_WIDE_CAST = refuses(
    lambda c: c.form.masking and lanes_of(c) == 32 and c.facts.may_count(c.op),
    "in counter mode, the Ascend 950 miscounts a cast of 64-bit elements",
    "use the count form",
)


_ARITHMETIC = f"{B16_32} {FLOATS}"
_SIGNED = f"int16 int32 {FLOATS}"
_RELU_CASTS = "float16:float32 int8:float16 int8:int16"
_FROM_64 = "int32:int64 float32:int64"
_AXPY = (("float32", "float16"), *same("dst src", FLOATS).combinations)
_MASK_MODE = enum("mode", "MaskMode", default="NORMAL")
_SET_MASK = ("AscendC::SetVectorMask", "{dtype}", "{mode}")
SET_MASK_COUNT = row("set_mask_count", Form("AscendC::SetMaskCount")).having(
    Sets(State.COUNTER_MODE)
)
SET_MASK_NORM = row("set_mask_norm", Form("AscendC::SetMaskNorm")).having(
    Clears(State.COUNTER_MODE)
)
CLAMPED_MASK = method(
    "clamped_mask",
    "a mask",
    Form(
        "",
        *(integer("asked", "int64"), integer("lanes", "int64")),
        on_model="ascpy::model::ReportClampedMask",
    ),
)

ROWS = saturating(
    _binary("add", "Add", _ARITHMETIC, f"{B8} {B64} {COMPLEX}"),
    _binary("sub", "Sub", _ARITHMETIC, f"{B8} {B64} {COMPLEX}"),
    _binary("mul", "Mul", _ARITHMETIC, f"{B64} {COMPLEX}"),
    _binary("div", "Div", f"{B16_32} {F16_32}", f"{B64} {COMPLEX}"),
    _binary("max", "Max", _ARITHMETIC, f"{B8} {B64}"),
    _binary("min", "Min", _ARITHMETIC, f"{B8} {B64}"),
    _binary("bitwise_and", "And", B16_32, f"{B8} {B64}"),
    _binary("bitwise_or", "Or", B16_32, f"{B8} {B64}"),
    _binary("add_relu", "AddRelu", f"int16 {F16_32}", B64),
    _binary("sub_relu", "SubRelu", f"int16 {F16_32}", B64),
    _binary("fused_mul_add", "FusedMulAdd", FLOATS, B64, dst="rw"),
    _binary("fused_mul_add_relu", "FusedMulAddRelu", F16_32, B64, dst="rw"),
    _converting(
        "mul_add_dst",
        "MulAddDst",
        "float16:float16 float32:float32 float32:float16",
        "int64:int64 uint64:uint64",
        dst="rw",
    ),
    _converting("mul_cast", "MulCast", "int8:float16 uint8:float16", _FROM_64, count_type="uint32"),
    _converting("add_relu_cast", "AddReluCast", _RELU_CASTS, _FROM_64, count_type="uint32"),
    _converting("sub_relu_cast", "SubReluCast", _RELU_CASTS, _FROM_64, count_type="uint32"),
    _converting("add_deq_relu", "AddDeqRelu", "float16:int32", ""),
    # It gathers whole rows.
    row("bilinear_interpolation", _bilinear(CONTINUOUS), _bilinear(BITWISE)).having(
        Masks(MaskQuirk.NEVER_COUNTS)
    ),
    _unary("abs", "Abs", f"int16 int32 {F16_32}", "int8 int64"),
    _unary("exp", "Exp", F16_32),
    _unary("ln", "Ln", F16_32),
    _unary("sqrt", "Sqrt", F16_32),
    _unary("rsqrt", "Rsqrt", F16_32),
    _unary("reciprocal", "Reciprocal", F16_32, B64),
    _unary("bitwise_not", "Not", f"{B16_32} {F16_32}", f"{B8} {B64}"),
    _unary("relu", "Relu", f"int32 {F16_32}", "int64"),
    _unary("adds", "Adds", _SIGNED, f"{B8} {B64} {COMPLEX}", _SCALAR),
    _unary("muls", "Muls", _SIGNED, f"{B64} {COMPLEX}", _SCALAR),
    _unary("maxs", "Maxs", _SIGNED, f"{B8} {B64}", _SCALAR),
    _unary("mins", "Mins", _SIGNED, f"{B8} {B64}", _SCALAR),
    _unary("leaky_relu", "LeakyRelu", F16_32, "", _SCALAR),
    _unary("shift_left", "ShiftLeft", B16_32, f"{B8} {B64}", _SCALAR._replace(allowed=(0, 32767))),
    _unary(
        "shift_right", "ShiftRight", B16_32, f"{B8} {B64}", _SCALAR._replace(allowed=(0, 32767))
    ),
    vector_row(
        "axpy",
        "Axpy",
        [local("dst", "rw"), local("src", "r"), Param("scalar", "element", "src")],
        UNARY_STRIDES,
        Dtypes(("dst", "src"), _AXPY),
        Dtypes(("dst", "src"), _AXPY + same("dst src", B64).combinations),
        ("{dst.T}", "{src.T}"),
    ),
    vector_row(
        "cast",
        "Cast",
        [local("dst", "w"), local("src", "r"), enum("round_mode", "RoundMode")],
        UNARY_STRIDES,
        Dtypes(("dst", "src"), tuple(p for p in TENSOR_CASTS if COUNT_ONLY.isdisjoint(p))),
        Dtypes(("dst", "src"), tuple(TENSOR_CASTS)),
        ("{dst.T}", "{src.T}"),
        "uint32",
    ).having(_COUNTS_WIDE_CAST, _can_round, _casts_pairs),
    SET_MASK_COUNT,
    SET_MASK_NORM,
    row("reset_mask", Form("AscendC::ResetMask")).having(Clears(State.MASK)),
    row(
        "set_vector_mask",
        Form(_SET_MASK, integer("length", "int32", low=0), DTYPE, _MASK_MODE, level="length"),
        Form(
            _SET_MASK,
            *(integer("mask_high", "uint64"), integer("mask_low", "uint64"), DTYPE, _MASK_MODE),
            level="bits",
        ),
    ).having(Sets(State.MASK)),
    record(
        "binary_repeat_params",
        "BinaryRepeatParams",
        integer("dst_blk_stride", "uint8", low=1, default=1),
        *[integer(f"{src}_blk_stride", "uint8", default=1) for src in ("src0", "src1")],
        *[integer(f"{name}_rep_stride", "uint8", default=8) for name in ("dst", "src0", "src1")],
    ),
    record(
        "unary_repeat_params",
        "UnaryRepeatParams",
        integer("dst_blk_stride", "uint16", low=1, default=1),
        integer("src_blk_stride", "uint16", default=1),
        *[integer(f"{name}_rep_stride", "uint8", default=8) for name in ("dst", "src")],
    ),
)
ROWS += [
    row(
        "mull",
        Form(
            "AscendC::Mull",
            *(local("dst0", "w"), local("dst1", "w"), local("src0", "r"), local("src1", "r")),
            integer("count", "uint32"),
            dtypes=same("dst0 dst1 src0 src1", "int32 uint32"),
            pipe=Pipe.V,
        ),
    ).having(Touches(same_lanes)),
    vector_row(
        "duplicate",
        "Duplicate",
        [local("dst", "w"), _SCALAR],
        [integer("dst_block_stride", "uint16", low=1), integer("dst_repeat_stride", "uint8")],
        same("dst", _ARITHMETIC),
        same("dst", f"{_ARITHMETIC} bool {B8} {B64} {FP8} {COMPLEX}"),
    ),
    CLAMPED_MASK,
]
