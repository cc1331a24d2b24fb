"""`AscendC::Reg`: what a vector function does with registers."""

from ascpy.dialects.enums import ENUMS
from ascpy.dialects.intrinsics.casts import REGISTER_CASTS
from ascpy.dialects.intrinsics.schema import (
    B8,
    B16_32,
    B64,
    DTYPE,
    F16_32,
    FLOATS,
    FP8,
    INTEGERS,
    REQUIRED,
    Dtypes,
    Form,
    Intrinsic,
    Param,
    enum,
    integer,
    record,
    same,
)

MASK = Param("mask", "object", "MaskReg", access="r")
SCALAR = Param("scalar", "element", "dst")
NUMBERS = f"{INTEGERS} {FLOATS}"
_OFFSET = Param("offset", "object", "AddrReg", access="r")
_SIGNED = f"int8 int16 int32 int64 {F16_32}"
_WIDE_INTEGERS = f"{B16_32} {B64}"
_MERGE = enum("mode", "MaskMergeMode", default="ZEROING")


def reg(name: str, access: str) -> Param:
    return Param(name, "reg", access=access)


def reg_row(name: str, *forms: Form) -> Intrinsic:
    return Intrinsic(f"reg_{name}", f"asc.reg.{name}", forms, in_vector_function=True)


def _binary(name: str, cpp: str, dtypes: str, dst: str = "w", merges: bool = False) -> Intrinsic:
    form = Form(
        f"AscendC::Reg::{cpp}",
        *(reg("dst", dst), reg("src0", "r"), reg("src1", "r"), MASK, *[_MERGE] * merges),
        dtypes=same("dst src0 src1", dtypes),
        template="{dst.T}, {mode}" * merges,
    )
    return reg_row(name, form)


def _unary(name: str, cpp: str, dtypes: str, *scalar: Param, dst: str = "w") -> Intrinsic:
    params = reg("dst", dst), reg("src", "r"), *scalar, MASK
    return reg_row(name, Form(f"AscendC::Reg::{cpp}", *params, dtypes=same("dst src", dtypes)))


def _dist(kind: str, paired: bool) -> Param:
    members = [member for member in ENUMS[kind].members if ("INTLV" in member) == paired]
    return enum("dist", kind, members, REQUIRED if paired else "DIST_NORM")


def _transfers(cpp: str, kind: str, memory: Param, registers: str, access: str) -> list[Form]:
    """One register or two, at an address alone or with an address register."""
    forms = []
    for paired in (False, True):
        names = [f"{registers}0", f"{registers}1"] if paired else [registers]
        held = [reg(name, access) for name in names]
        for offset in ([], [_OFFSET]):
            params = [*held, memory, *offset] if access == "w" else [memory, *held, *offset, MASK]
            forms.append(
                Form(
                    f"AscendC::Reg::{cpp}",
                    *(*params, _dist(kind, paired)),
                    level="_".join(["pair"] * paired + ["offset"] * len(offset)),
                    dtypes=same(" ".join([*names, memory.name])),
                    template=f"{{{names[0]}.T}}, {{dist}}",
                )
            )
    return forms


def _address_register(loops: int) -> Form:
    terms = [
        param
        for n in range(loops)
        for param in (integer(f"index{n}", "uint16"), integer(f"stride{n}", "uint32"))
    ]
    cpp = "AscendC::Reg::CreateAddrReg<{dtype}>"
    return Form(cpp, DTYPE, *terms, level=f"by{loops}", dtypes=_MASKABLE, returns=True)


_MASKABLE = same("dtype", f"bool {NUMBERS} {FP8}")
_SHIFT = integer("scalar", "int16", low=0)._replace(kind="element")
_FILLED = same("dst", f"bool {NUMBERS}")
_COPIED = same("dst src", f"bool {NUMBERS}")

ROWS = [
    reg_row(
        "create_mask",
        Form(
            "AscendC::Reg::CreateMask<{dtype}, {pattern}>",
            *(DTYPE, enum("pattern", "MaskPattern", default="ALL")),
            dtypes=_MASKABLE,
            returns=True,
        ),
    ),
    reg_row(
        "update_mask",
        Form(
            "AscendC::Reg::UpdateMask<{dtype}>",
            *(DTYPE, Param("count", "counter", access="rw")),
            dtypes=_MASKABLE,
            returns=True,
        ),
    ),
    reg_row("create_addr_reg", *map(_address_register, (1, 2, 3, 4))),
    reg_row(
        "load_align",
        *_transfers("LoadAlign", "LoadDist", Param("src", "ub_ptr", access="r"), "dst", "w"),
    ),
    reg_row(
        "store_align",
        *_transfers("StoreAlign", "StoreDist", Param("dst", "ub_ptr", access="w"), "src", "r"),
    ),
    reg_row(
        "local_mem_bar",
        Form(
            "AscendC::Reg::LocalMemBar<{src}, {dst}>",
            enum("src", "MemType"),
            enum("dst", "MemType"),
        ),
    ),
    _binary("add", "Add", NUMBERS, merges=True),
    _binary("sub", "Sub", NUMBERS),
    _binary("mul", "Mul", f"{_WIDE_INTEGERS} {FLOATS}"),
    _binary("div", "Div", f"{_WIDE_INTEGERS} {F16_32}"),
    _binary("max", "Max", NUMBERS, merges=True),
    _binary("min", "Min", NUMBERS, merges=True),
    _binary("bitwise_and", "And", INTEGERS),
    _binary("bitwise_or", "Or", INTEGERS),
    _binary("bitwise_xor", "Xor", INTEGERS),
    _binary("mul_add_dst", "MulAddDst", f"{_WIDE_INTEGERS} {FLOATS}", dst="rw"),
    _binary("mul_dst_add", "MulDstAdd", FLOATS, dst="rw"),
    _unary("abs", "Abs", _SIGNED),
    _unary("neg", "Neg", _SIGNED),
    _unary("relu", "Relu", f"int32 int64 {F16_32}"),
    _unary("exp", "Exp", F16_32),
    _unary("ln", "Ln", F16_32),
    _unary("sqrt", "Sqrt", F16_32),
    _unary("bitwise_not", "Not", f"{INTEGERS} {F16_32}"),
    _unary("adds", "Adds", NUMBERS, SCALAR),
    _unary("muls", "Muls", f"{_WIDE_INTEGERS} {F16_32}", SCALAR),
    _unary("maxs", "Maxs", NUMBERS, SCALAR),
    _unary("mins", "Mins", NUMBERS, SCALAR),
    _unary("leaky_relu", "LeakyRelu", F16_32, SCALAR),
    _unary("axpy", "Axpy", f"{F16_32} {B64}", SCALAR, dst="rw"),
    _unary("shift_lefts", "ShiftLefts", f"{B8} {_WIDE_INTEGERS}", _SHIFT),
    _unary("shift_rights", "ShiftRights", f"{B8} {_WIDE_INTEGERS}", _SHIFT),
    reg_row(
        "duplicate",
        Form("AscendC::Reg::Duplicate", reg("dst", "w"), SCALAR, dtypes=_FILLED),
        Form(
            "AscendC::Reg::Duplicate",
            *(reg("dst", "w"), SCALAR, MASK, _MERGE),
            level="masked",
            dtypes=_FILLED,
            template="{dst.T}, {mode}",
        ),
    ),
    reg_row(
        "move",
        Form("AscendC::Reg::Move", reg("dst", "w"), reg("src", "r"), dtypes=_COPIED),
        Form(
            "AscendC::Reg::Move",
            *(reg("dst", "rw"), reg("src", "r"), MASK),
            level="masked",
            dtypes=_COPIED,
        ),
    ),
    reg_row(
        "cast",
        Form(
            "AscendC::Reg::Cast<{dst.T}, {src.T}, {trait}>",
            *(reg("dst", "w"), reg("src", "r"), MASK, Param("trait", "record", "CastTrait")),
            dtypes=Dtypes(("dst", "src"), tuple(REGISTER_CASTS)),
        ),
    ),
    record(
        "reg_cast_trait",
        "reg.CastTrait",
        enum("layout", "RegLayout", default="ZERO"),
        enum("sat_mode", "SatMode", default="NO_SAT"),
        enum("merge_mode", "MaskMergeMode", ("ZEROING",), "ZEROING"),
        enum("round_mode", "RoundMode", default="CAST_RINT"),
    )._replace(in_vector_function=True),
]
