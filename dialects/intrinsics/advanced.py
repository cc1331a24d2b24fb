"""The vendor's high-level API: math functions, softmax, rmsnorm and quant."""

from collections.abc import Sequence
from math import prod
from typing import Any

from ascpy.dialects.dtypes import INT_RANGES, fits
from ascpy.dialects.intrinsics.arguments import Call, Operand
from ascpy.dialects.intrinsics.footprints import (
    Footprint,
    NeedsTemporary,
    Touches,
    at_least,
    counted,
)
from ascpy.dialects.intrinsics.rules import (
    ALWAYS_NEEDS_PIPE,
    Mistake,
    NeedsPipe,
    Requires,
    Test,
    refuses,
)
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
from ascpy.dialects.intrinsics.shapes import dimensions
from ascpy.dialects.intrinsics.symbolic import Number, Symbol, Unknown, ceildiv, known
from ascpy.dialects.intrinsics.traits import Allocates, Storage, Trait
from ascpy.dialects.target import BLOCK_BYTES, VECTOR_BYTES, Pipe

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


@Touches
def _first_elements(call: Call, tensor: Operand) -> Footprint:
    if call.form.elementwise:
        return counted(call, tensor)
    return at_least(0 if tensor.name == "temp_buffer" else tensor.bytes(call.get("count", 0)))


@Requires
def _temporary_fits(call: Call) -> None:
    needs = call.form.one(NeedsTemporary)
    if needs and (needed := needs(call)) > (room := call.room(call.temp_buffer)):
        raise Mistake(
            f"{call.title} needs {needed:,} bytes of temporary space on the Ascend 950, "
            f"but temp_buffer has {room:,}",
            "make it larger, or leave temp_buffer out: the call does not work in pieces",
        )


_OF_LEVEL: dict[str, list[Trait[Any]]] = {
    TEMP: [_temporary_fits],
    STACK: [Allocates(Storage.TEMPORARY), ALWAYS_NEEDS_PIPE],
    PLAIN: [],
}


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
    traits: Sequence[Trait[Any]] = (),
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
            traits=[_first_elements, *traits, *_OF_LEVEL[level]],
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


# Anything up to half of float16's smallest step rounds to 0.
_VANISHING = 2.0**-25
# Floats beyond the source and the sums, for the whole registers that softmax stores.
_SOFTMAX_SPARE = 192


def _within(count: str, call: Call, unit: int = 1) -> Symbol:
    return Symbol("within", call.op.arg(count), call.src.value, unit)


@NeedsTemporary
def _for_lgamma(call: Call) -> Number:
    return known(call.count, _within("count", call)) * 4


@NeedsTemporary
def _for_digamma(call: Call) -> Number:
    if call.src.dtype != "float16":
        return 0
    return known(4 * (call.count + 16 * ceildiv(call.count, 16)), (_within("count", call) + 8) * 8)


def _does_not_vanish(name: str, fix: str, when: Test = lambda c: True) -> Requires:
    return refuses(
        lambda c: when(c) and 0 < abs(c.get(name)) <= _VANISHING,
        f"{name} of {{c.title}} is {{c.{name}:g}}, which is 0 in float16",
        fix,
    )


def _fits_half(name: str) -> Requires:
    return refuses(
        lambda c: not fits(c.get(name), "float16"),
        f"{name} of asc.adv.quant is {{c.{name}:g}}, but the call computes in float16",
        _SCALE_FIRST,
    )


def _matrix(call: Call) -> list[int]:
    """The rows and columns of softmax's source, padded and then original."""
    setters = call.facts.shapings(call.src.value) or ()
    if len(setters) != 1:
        raise Unknown
    info = Call(setters[0], call.facts).shape_info
    shapes = [dimensions(info, original) for original in (False, True)]
    if not all(shape and all(shape) for shape in shapes):
        raise Unknown
    return [size for shape in shapes for size in (prod(shape[:-1]), shape[-1])]


def _softmax_floats(call: Call) -> Number:
    """The exponentials, and the rows' maxima and sums on their way to whole blocks."""
    padded_rows, columns, rows, data_columns = _matrix(call)
    if call.data_format_nz:
        return padded_rows * columns + 192 * ceildiv(padded_rows, 64)
    if not call.basic_block:
        if columns == 16:
            return rows * columns + 8 * ceildiv(rows, 8) + 16 * ceildiv(rows, 4) + 120
        if columns == 8 and call.src.dtype == "float32":
            return rows * columns + 16 * ceildiv(rows, 8)
    return rows * call.sum.per_block + (rows - 1) * columns + data_columns


@NeedsTemporary
def _for_softmax(call: Call) -> Number:
    try:
        return 4 * _softmax_floats(call)
    except Unknown:
        count, sums = Symbol("shaped_size", call.src.value), Symbol("size", call.sum.value)
        totals = count // 4 if call.data_format_nz else Symbol("min", count, sums)
        return (count + totals + _SOFTMAX_SPARE) * 4


@Touches
def _softmax_rows(call: Call, tensor: Operand) -> Footprint:
    padded_rows, columns, rows, data_columns = _matrix(call)
    if tensor.name not in ("dst", "src"):
        return at_least(0 if tensor.name == "temp_buffer" else rows * BLOCK_BYTES)
    if not call.data_format_nz:
        return at_least(tensor.bytes((rows - 1) * columns + data_columns))
    fractal, column = divmod(data_columns - 1, 16)
    return at_least(tensor.bytes(16 * (fractal * padded_rows + rows - 1) + column + 1))


@Requires
def _shape_suits(call: Call) -> None:
    if call.facts.shapings(call.src.value) == []:
        raise Mistake(
            "asc.adv.softmax takes its shape from src, whatever the tiling says, and src has none",
            "call src.set_shape_info(asc.ShapeInfo((rows, columns))) first, after any deque",
        )
    padded_rows, columns, rows, data_columns = _matrix(call)
    shape = f"src of asc.adv.softmax is {padded_rows:,} x {columns:,}, but"
    padding = "and give the data's own shape as the ShapeInfo's original_shape"
    if rows > padded_rows or data_columns > columns:
        raise Mistake(f"{shape} its original shape is larger", "give the padded shape first")
    if call.data_format_nz:
        if padded_rows % 8 or columns % 16:
            problem = "NZ needs a multiple of 8 rows and of 16 columns"
            raise Mistake(f"{shape} {problem}", f"pad it, {padding}")
    elif call.basic_block and data_columns % 64:
        problem = "a basic block has a multiple of 64 columns of data"
        raise Mistake(f"{shape} {problem}", "leave basic_block out")
    elif rows > 1 and columns % call.src.per_block:
        fix = f"pad the rows to a multiple of {call.src.per_block} elements, {padding}"
        raise Mistake(f"{shape} each row must start on a 32-byte block", fix)


_SCALE_FIRST = "scale the source with asc.muls first"
_REUSES_FLOATS = refuses(
    lambda c: c.is_reuse_source and c.src.dtype == "float16",
    "asc.adv.digamma cannot reuse a source of float16",
    "leave is_reuse_source out",
)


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
    _unary("digamma", STACK, TEMP, uses_temp=True).having(_for_digamma, _REUSES_FLOATS),
    _unary("lgamma", STACK, TEMP, uses_temp=True).having(_for_lgamma),
    _unary("log", PLAIN),
    _unary("sign", PLAIN, TEMP, dtypes=f"{F16_32} int64"),
    # It reads an integer exponent back, with event ids from the TPipe.
    _binary("power", f"{B8} {B16_32} {F16_32}").having(
        NeedsPipe(lambda c: c.dst.dtype in INT_RANGES)
    ),
    _binary("xor", "int16 uint16"),
    _axpy(),
    _row(
        *("exp", "Exp", [_DST, _SRC], [_COUNT], same("dst src", F16_32)),
        levels=(STACK, TEMP),
        options=(_TAYLOR_LEVEL, _REUSE),
        uses_temp=True,
    ).having(NeedsTemporary(lambda c: VECTOR_BYTES if c.taylor_expand_level else 0)),
    _row(
        *("quant", "AscendQuant", [_DST, _SRC]),
        [Param("scale", "element", "float32"), Param("offset", "element", "float32"), _COUNT],
        Dtypes(("dst", "src"), tuple(("int8", src) for src in FLOATS.split())),
        levels=(STACK, TEMP),
        options=[flag("reuse_source", False)],
    ).having(_fits_half("scale"), _fits_half("offset"), _does_not_vanish("scale", _SCALE_FIRST)),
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
        traits=[_shape_suits, _softmax_rows, _for_softmax],
    ),
    _row(
        *("rmsnorm", "RmsNorm", [_DST, _SRC, local("gamma", "r")]),
        [Param("epsilon", "element", "src"), *map(_field, RMSNORM_FIELDS)],
        same("dst src gamma", F16_32),
        levels=(STACK, TEMP),
        options=[flag("basic_block", False)],
        spelt=["{epsilon}", Braced(holes(RMSNORM_FIELDS), "AscendC::tiling::RmsNormTiling")],
        uses_temp=True,
    ).having(
        NeedsTemporary(lambda c: _within("main_bs_length", c, c.src.per_block) * 4),
        _does_not_vanish(
            "epsilon", "use 1e-7 or more, or normalise in float32", lambda c: c.src.bits == 16
        ),
    ),
)
