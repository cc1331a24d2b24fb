"""Lane-by-lane arithmetic, conversions and reductions."""

from ascpy.dialects.intrinsics.arguments import Call
from ascpy.dialects.intrinsics.casts import REGISTER_CASTS
from ascpy.dialects.intrinsics.register.operands import (
    MASK,
    MERGE,
    NUMBERS,
    SCALAR,
    mask,
    on_masks,
    reg,
    reg_row,
)
from ascpy.dialects.intrinsics.rules import Mistake, Requires
from ascpy.dialects.intrinsics.schema import (
    B16_32,
    B64,
    F16_32,
    FLOATS,
    INTEGERS,
    Dtypes,
    Form,
    Intrinsic,
    Param,
    enum,
    integer,
    record,
    same,
    saturating,
)
from ascpy.dialects.intrinsics.traits import Gives, Result
from ascpy.dialects.wording import listing

_SIGNED = f"int8 int16 int32 int64 {F16_32}"
_WIDE_INTEGERS = f"{B16_32} {B64}"
_SOURCES = reg("src0", "r"), reg("src1", "r")
_SHIFT = integer("scalar", "int16", low=0)._replace(kind="element")
_SHIFTS = Dtypes(
    ("dst", "src0", "src1"), tuple((t, t, t.removeprefix("u")) for t in INTEGERS.split())
)
_TO_INTEGRAL = ("CAST_RINT", "CAST_FLOOR", "CAST_CEIL", "CAST_ROUND", "CAST_TRUNC")


def _binary(
    name: str, cpp: str, dtypes: str, *others: Form, dst: str = "w", merges: bool = False
) -> Intrinsic:
    src0, src1 = _SOURCES
    if name in ("add", "mul", "max", "min"):
        src1 = src1.with_twin(f"asc.reg.{name}s")
    form = Form(
        f"AscendC::Reg::{cpp}",
        *(reg("dst", dst), src0, src1, MASK, *[MERGE] * merges),
        dtypes=same("dst src0 src1", dtypes),
        optional_template=("{dst.T}", "{mode}") * merges,
    )
    return reg_row(name, form, *others)


def _unary_form(cpp: str, dtypes: str, *scalar: Param, dst: str = "w") -> Form:
    params = reg("dst", dst), reg("src", "r"), *scalar, MASK
    return Form(f"AscendC::Reg::{cpp}", *params, dtypes=same("dst src", dtypes))


def _unary(name: str, cpp: str, dtypes: str, *scalar: Param, dst: str = "w") -> Intrinsic:
    return reg_row(name, _unary_form(cpp, dtypes, *scalar, dst=dst))


def _bitwise(cpp: str) -> Intrinsic:
    return _binary(f"bitwise_{cpp.lower()}", cpp, INTEGERS, on_masks(cpp, "src0", "src1", "mask"))


def _shift(name: str, cpp: str) -> Intrinsic:
    params = reg("dst", "w"), _SOURCES[0], _SOURCES[1].with_twin(f"asc.reg.{name}s"), MASK
    return reg_row(name, Form(f"AscendC::Reg::{cpp}", *params, dtypes=_SHIFTS))


def _with_carry(name: str, cpp: str) -> Intrinsic:
    params = mask("carry", "w"), reg("dst", "w"), *_SOURCES
    dtypes = same("dst src0 src1", "int32 uint32")
    return reg_row(
        name,
        Form(f"AscendC::Reg::{cpp}", *params, MASK, dtypes=dtypes),
        Form(
            f"AscendC::Reg::{cpp}C",
            *(*params, mask("carry_in", "r"), MASK),
            level="chained",
            dtypes=dtypes,
        ),
    )


def _reductions(kind: str) -> list[Intrinsic]:
    """Sums of 16-bit integers are 32 bits wide."""
    wider = {"int16": "int32", "uint16": "uint32"} if kind == "sum" else {}
    return [
        reg_row(
            f"reduce_{scope}{kind}",
            Form(
                (f"AscendC::Reg::{cpp}", f"AscendC::Reg::ReduceType::{kind.upper()}"),
                *(reg("dst", "w"), reg("src", "r"), MASK),
                dtypes=Dtypes(("dst", "src"), tuple((wider.get(t, t), t) for t in dtypes.split())),
            ),
        )
        for scope, cpp, dtypes in [
            ("", "Reduce", f"{_WIDE_INTEGERS} {F16_32}"),
            ("block_", "ReduceDataBlock", f"{B16_32} {F16_32}"),
        ]
    ]


@Requires
def _trait_suits(call: Call) -> None:
    dst, src = call.dst.dtype, call.src.dtype
    layouts, saturates, modes = REGISTER_CASTS[dst, src]
    saturations = ("NO_SAT", "SAT") if saturates else ()
    for field, allowed in [("layout", layouts), ("sat_mode", saturations), ("round_mode", modes)]:
        if allowed and (given := call.trait.get(field)) not in allowed:
            raise Mistake(
                f"the Ascend 950 cannot cast {src} to {dst} with {given} as {field}",
                f"use {listing(allowed)}",
            )


ROWS = saturating(
    _binary("add", "Add", NUMBERS, merges=True),
    _binary("sub", "Sub", NUMBERS),
    _binary("mul", "Mul", f"{_WIDE_INTEGERS} {FLOATS}"),
    _binary("div", "Div", f"{_WIDE_INTEGERS} {F16_32}"),
    _binary("max", "Max", NUMBERS, merges=True),
    _binary("min", "Min", NUMBERS, merges=True),
    _binary("prelu", "Prelu", F16_32),
    _binary("abs_sub", "AbsSub", f"int64 {F16_32}"),
    _binary("exp_sub", "ExpSub", "float32"),
    _binary("mul_add_dst", "MulAddDst", f"{_WIDE_INTEGERS} {FLOATS}", dst="rw"),
    _binary("mul_dst_add", "MulDstAdd", FLOATS, dst="rw"),
    *map(_bitwise, ("And", "Or", "Xor")),
    reg_row(
        "bitwise_not", _unary_form("Not", f"{INTEGERS} {F16_32}"), on_masks("Not", "src", "mask")
    ),
    _shift("shift_left", "ShiftLeft"),
    _shift("shift_right", "ShiftRight"),
    _with_carry("add_carry", "Add"),
    _with_carry("sub_carry", "Sub"),
    reg_row(
        "mull",
        Form(
            "AscendC::Reg::Mull",
            *(reg("low", "w"), reg("high", "w"), *_SOURCES, MASK),
            dtypes=same("low high src0 src1", "int32 uint32"),
        ),
    ),
    _unary("abs", "Abs", _SIGNED),
    _unary("neg", "Neg", _SIGNED),
    _unary("relu", "Relu", f"int32 int64 {F16_32}"),
    _unary("exp", "Exp", F16_32),
    _unary("ln", "Ln", F16_32),
    _unary("log2", "Log2", F16_32),
    _unary("log10", "Log10", F16_32),
    _unary("sqrt", "Sqrt", F16_32),
    _unary("adds", "Adds", NUMBERS, SCALAR),
    _unary("muls", "Muls", f"{_WIDE_INTEGERS} {F16_32}", SCALAR),
    _unary("maxs", "Maxs", NUMBERS, SCALAR),
    _unary("mins", "Mins", NUMBERS, SCALAR),
    _unary("leaky_relu", "LeakyRelu", F16_32, SCALAR),
    _unary("axpy", "Axpy", f"{F16_32} {B64}", SCALAR, dst="rw"),
    _unary("shift_lefts", "ShiftLefts", INTEGERS, _SHIFT),
    _unary("shift_rights", "ShiftRights", INTEGERS, _SHIFT),
    *[row for kind in ("sum", "max", "min") for row in _reductions(kind)],
    _unary("reduce_pair_sum", "PairReduceElem", F16_32),
    reg_row(
        "truncate",
        Form(
            ("AscendC::Reg::Truncate", "{dst.T}", "{round_mode}"),
            *(reg("dst", "w"), reg("src", "r"), MASK),
            enum("round_mode", "RoundMode", _TO_INTEGRAL),
            dtypes=same("dst src", FLOATS),
        ),
    ),
    reg_row(
        "cast",
        Form(
            ("AscendC::Reg::Cast", "{dst.T}", "{src.T}", "{trait}"),
            *(reg("dst", "w"), reg("src", "r"), MASK, Param("trait", "record", "CastTrait")),
            dtypes=Dtypes(("dst", "src"), tuple(REGISTER_CASTS)),
        ),
    ).having(_trait_suits),
    record(
        "reg_cast_trait",
        "reg.CastTrait",
        enum("layout", "RegLayout", default="ZERO"),
        enum("sat_mode", "SatMode", default="NO_SAT"),
        enum("merge_mode", "MaskMergeMode", ("ZEROING",), "ZEROING"),
        enum("round_mode", "RoundMode", default="CAST_RINT"),
        in_vector_function=True,
    ).having(Gives(Result.CONSTANT)),
)
