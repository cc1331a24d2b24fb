"""The vendor's high-level API: math functions, softmax, rmsnorm and quant."""

from collections.abc import Sequence

from ascpy.dialects.intrinsics.schema import (
    B8,
    B16_32,
    F16_32,
    FLOATS,
    REQUIRED,
    Braced,
    Dtypes,
    Form,
    Intrinsic,
    Param,
    flag,
    holes,
    integer,
    local,
    same,
    saturating,
)
from ascpy.dialects.intrinsics.traits import Allocates, Storage
from ascpy.dialects.target import Pipe

# The levels: temporary space is passed, or taken from above the TPipe's buffers, or neither.
TEMP, STACK, PLAIN = "temp", "stack", ""

SOFTMAX_FIELDS = ("src_m", "src_k")
RMSNORM_FIELDS = (
    *("b_length", "s_length", "h_length", "original_h_length", "reciprocal_of_h_length"),
    *("main_bsh_length", "main_bs_length", "main_bs_length_align", "loop_round"),
    *("input_tail_pos", "tail_bsh_length", "tail_bs_length"),
)

_DST, _SRC = local("dst", "w"), local("src", "r")
_PAIR = [_DST, local("src0", "r"), local("src1", "r")]
_COUNT = integer("count", "uint32")
_REUSE = flag("is_reuse_source", False)


def _row(
    name: str,
    cpp: str,
    operands: Sequence[Param],
    others: Sequence[Param],
    dtypes: Dtypes,
    *,
    levels: Sequence[str],
    options: Sequence[Param] = (_REUSE,),
    types: Sequence[str] = ("{src.T}",),
    spelt: Sequence[str | Braced] = (),
    uses_temp: bool = False,
) -> Intrinsic:
    """C++ takes the temporary tensor between `operands` and `others`; `spelt` spells those."""

    def form(level: str) -> Form:
        space = local("temp_buffer", "w" * uses_temp)._replace(by_reference=cpp == "Digamma")
        temp = [space] * (level == TEMP)
        leading = holes(param.name for param in (*operands, *temp))
        trailing = spelt or holes(param.name for param in others)
        return Form(
            f"AscendC::{cpp}",
            *(*operands, *others, *temp, *options),
            level=level,
            dtypes=dtypes.beside(space.name, "uint8") if temp else dtypes,
            optional_template=[*types, *holes(option.name for option in options)],
            arguments=[*leading, *trailing],
            pipe=Pipe.V,
            traits=[Allocates(Storage.TEMPORARY)] * (level == STACK),
            elementwise=_COUNT in others and not (uses_temp and level == TEMP),
        )

    return Intrinsic(f"adv_{name}", f"asc.adv.{name}", tuple(map(form, levels)))


def _unary(name: str, *levels: str, dtypes: str = F16_32, uses_temp: bool = False) -> Intrinsic:
    typed = same("dst src", dtypes)
    return _row(
        name, name.title(), [_DST, _SRC], [_COUNT], typed, levels=levels, uses_temp=uses_temp
    )


def _binary(name: str, dtypes: str) -> Intrinsic:
    typed = same("dst src0 src1", dtypes)
    return _row(
        name, name.title(), _PAIR, [_COUNT], typed, levels=(STACK, TEMP), types=("{dst.T}",)
    )


def _axpy() -> Intrinsic:
    """Without temporary space it is the basic API's Axpy, which has no template options."""
    operands = [local("dst", "rw"), _SRC, Param("scalar", "element", "src")]
    pairs = (("float16", "float16"), ("float32", "float32"), ("float32", "float16"))
    typed, types = Dtypes(("dst", "src"), pairs), ("{dst.T}", "{src.T}")
    rows = [
        _row("axpy", "Axpy", operands, [_COUNT], typed, levels=[level], options=flags, types=types)
        for level, flags in ((PLAIN, []), (TEMP, [_REUSE]))
    ]
    return Intrinsic(rows[0].name, rows[0].title, (*rows[0].forms, *rows[1].forms))


def _field(name: str) -> Param:
    is_float = name == "reciprocal_of_h_length"
    return Param(name, "element", "float32" if is_float else "uint32")


_IN_REGISTERS = "acos acosh asin asinh atan ceil cosh erfc floor frac round sinh tan tanh trunc"
# The series reads its coefficients from one register's worth of reciprocals.
_TAYLOR_LEVEL = Param("taylor_expand_level", "int", "uint8", REQUIRED, "", (0, 65), True)
# Always spelt, since C++ cannot deduce the type where the sums are wider than the source.
_SOFTMAX_OPTIONS = [
    flag(name, REQUIRED) for name in ("reuse_source", "basic_block", "data_format_nz")
]

ROWS = saturating(
    *[_unary(name, PLAIN, TEMP) for name in _IN_REGISTERS.split()],
    *[_unary(name, STACK, TEMP) for name in ("atanh", "cos", "erf", "sin")],
    *[_unary(name, STACK, TEMP, uses_temp=True) for name in ("digamma", "lgamma")],
    _unary("log", PLAIN),
    _unary("sign", PLAIN, TEMP, dtypes=f"{F16_32} int64"),
    _binary("power", f"{B8} {B16_32} {F16_32}"),
    _binary("xor", "int16 uint16"),
    _axpy(),
    _row(
        *("exp", "Exp", [_DST, _SRC], [_COUNT], same("dst src", F16_32)),
        levels=(STACK, TEMP),
        options=(_TAYLOR_LEVEL, _REUSE),
        uses_temp=True,
    ),
    _row(
        *("quant", "AscendQuant", [_DST, _SRC]),
        [Param("scale", "element", "float32"), Param("offset", "element", "float32"), _COUNT],
        Dtypes(("dst", "src"), tuple(("int8", src) for src in FLOATS.split())),
        levels=(STACK, TEMP),
        options=[flag("reuse_source", False)],
    ),
    _row(
        *("softmax", "SoftMax", [_DST, local("sum", "w"), local("max", "w"), _SRC]),
        [_field(name) for name in SOFTMAX_FIELDS],
        Dtypes(
            ("dst", "src", "sum", "max"),
            (("float16",) * 4, ("float32",) * 4, ("float16", "float16", "float32", "float32")),
        ),
        levels=(STACK, TEMP),
        options=_SOFTMAX_OPTIONS,
        spelt=[Braced(holes(SOFTMAX_FIELDS), "AscendC::tiling::SoftMaxTiling")],
        uses_temp=True,
    ),
    _row(
        *("rmsnorm", "RmsNorm", [_DST, _SRC, local("gamma", "r")]),
        [Param("epsilon", "element", "src"), *map(_field, RMSNORM_FIELDS)],
        same("dst src gamma", F16_32),
        levels=(STACK, TEMP),
        options=[flag("basic_block", False)],
        spelt=["{epsilon}", Braced(holes(RMSNORM_FIELDS), "AscendC::tiling::RmsNormTiling")],
        uses_temp=True,
    ),
)
