"""Comparisons that give a bit an element, and selection by such bits."""

from collections.abc import Sequence
from typing import Any

from ascpy.dialects.intrinsics.arguments import Call, Operand
from ascpy.dialects.intrinsics.footprints import Footprint, ReadsThrough, Touches, at_least, fixed
from ascpy.dialects.intrinsics.masks import (
    Lanes,
    Span,
    bytes_reached,
    is_counting,
    lanes_of,
    span_of,
    uses_mask_state,
)
from ascpy.dialects.intrinsics.rules import (
    ALWAYS_NEEDS_PIPE,
    Doubt,
    Mistake,
    NeedsPipe,
    Requires,
    Test,
    refuses,
)
from ascpy.dialects.intrinsics.schema import (
    B8,
    B16_32,
    B64,
    COMPLEX,
    COUNT,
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
from ascpy.dialects.intrinsics.symbolic import ceildiv
from ascpy.dialects.intrinsics.traits import Gives, MaskQuirk, Masks, Reads, Result, State, Trait
from ascpy.dialects.intrinsics.vector import (
    BINARY_STRIDES,
    IS_SET_MASK,
    MASKS,
    REPEATS,
    UNARY_STRIDES,
)
from ascpy.dialects.target import VECTOR_BYTES, Pipe
from ascpy.dialects.wording import listing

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
    traits: Sequence[Trait[Any]] = (),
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
    cpp: str, src1: Param, strides: Sequence[Param], data: str, *traits: Trait[Any]
) -> list[Form]:
    operands = [_DST, _SRC0, src1, _CMP_MODE]
    return _forms(cpp, operands, strides, data, "float64", ("{src0.T}", "{dst.T}"), traits=traits)


def _select(src1: Param, data: str, prefix: str = "") -> list[Form]:
    operands = [_DST, _SEL_MASK, _SRC0, src1, _SEL_MODE]
    return _forms(
        "Select", operands, BINARY_STRIDES, data, COMPLEX, ("{dst.T}", "{sel_mask.T}"), prefix
    )


_REGISTER_BYTES = 16
_WITH_SCALAR, _SAME_BITS = "VSEL_TENSOR_SCALAR_MODE", "VSEL_CMPMASK_SPR"
# 64-bit elements go two registers at a time.
_LANES = Lanes(lambda call: VECTOR_BYTES * 8 // min(call.src0.bits, 32))


def _holds_bits(name: str, dtypes: str) -> Requires:
    return refuses(
        lambda c: c.get(name) and c.get(name).dtype not in dtypes.split(),
        f"{name} of {{c.title}} holds a bit for each element, and cannot be {{c.{name}.dtype}}",
        f"use {listing(dtypes.split())}, through reinterpret_cast if need be",
    )


def _deaf(test: Test, where: str = "") -> Requires:
    return refuses(
        lambda c: uses_mask_state(c) and test(c),
        f"on the Ascend 950, {{c.title}} ignores is_set_mask=False{where}",
        "pass the mask itself, and leave is_set_mask out",
    )


@Requires
def _whole_repeats(call: Call) -> None:
    if (size := call.src0.bytes(call.get("count", 0))) % VECTOR_BYTES:
        raise Doubt(
            f"{call.title} is documented only for whole 256-byte repeats, and this count "
            f"is {size:,} bytes",
            f"round it up to a multiple of {VECTOR_BYTES // call.src0.size}",
        )


@Touches
def _compared(call: Call, tensor: Operand) -> Footprint:
    span, lanes = span_of(call), lanes_of(call)
    if tensor.name == "dst":
        return at_least(span.repeats * lanes // 8)
    if not call.get("dst") and span.repeats > 1:
        span = Span(1, lanes)
    return at_least(bytes_reached(call, tensor, span))


def _has_scalar(call: Call) -> bool:
    return not isinstance(call.get("src1"), Operand)


def _rereads_bits(call: Call) -> bool:
    return not _has_scalar(call) and call.sel_mode == _SAME_BITS


@Requires
def _mode_suits(call: Call) -> None:
    mode = call.get("sel_mode", _WITH_SCALAR)
    if mode == _WITH_SCALAR and not _has_scalar(call):
        raise Mistake(
            f"with a tensor for src1 and {mode}, the Ascend 950 would write nothing",
            "use VSEL_TENSOR_TENSOR_MODE, or pass a number for src1",
        )
    if mode == _SAME_BITS and _has_scalar(call):
        raise Mistake(
            f"with a number for src1, the Ascend 950 ignores {mode}: each lane has its own bit",
            f"use {_WITH_SCALAR}, or put the number in a tensor",
        )
    if mode != _WITH_SCALAR and _has_scalar(call):
        raise Doubt(f"{mode} is ignored, since src1 is a number", f"use {_WITH_SCALAR}")


@Touches
def _selected(call: Call, tensor: Operand) -> Footprint:
    span, lanes = span_of(call), lanes_of(call)
    # In counter mode, the vendor's select of 32-bit elements does an odd last repeat whole.
    is_odd = span.repeats > 1 and span.repeats % 2
    if is_counting(call) and is_odd and lanes == 64 and not _rereads_bits(call):
        span = span._replace(lanes=lanes)
    if tensor.name != "sel_mask":
        return at_least(bytes_reached(call, tensor, span))
    bits = (span.repeats - 1) * lanes + span.lanes
    if _rereads_bits(call):
        bits = min(bits, VECTOR_BYTES // call.src0.size) if span.is_counted else span.lanes
    return at_least(ceildiv(bits, 8))


_COMPARES = _LANES, _compared, _whole_repeats
_DOUBLES_ARE_EQUAL = refuses(
    lambda c: c.src0.dtype == "float64" and c.cmp_mode != "EQ",
    "the Ascend 950 compares float64 with a scalar for equality, even if asked for {c.cmp_mode}",
    "put the number in a tensor, and call asc.compare",
)
_STATE_IN_BITS = (
    Masks(MaskQuirk.STATE_NEEDS_BITS),
    _deaf(lambda c: c.facts.may_count(c.op), " in counter mode"),
)
# Without `sel_mask`, the register holds the bits themselves or else their address.
_BITS_IN_REGISTER = (
    Reads(State.MASK),
    NeedsPipe(_rereads_bits),
    ReadsThrough(lambda call: not _rereads_bits(call) and Gives(Result.UB_ADDRESS)),
)


ROWS = [
    row(
        "compare",
        *_compare("Compare", _COMPARED, BINARY_STRIDES, "src0 src1", *_STATE_IN_BITS),
        *[
            Form(
                "AscendC::Compare",
                *(_SRC0, _COMPARED, _CMP_MODE, mask, *BINARY_STRIDES, IS_SET_MASK),
                level=f"register_{level}",
                traits=[ALWAYS_NEEDS_PIPE],
                dtypes=same("src0 src1", F16_32),
                optional_template=("{src0.T}", "{is_set_mask}"),
                pipe=Pipe.V,
            )
            for level, mask in MASKS.items()
        ],
    ).having(_holds_bits("dst", "uint8 int8"), *_COMPARES),
    row(
        "compare_scalar",
        *_compare("CompareScalar", Param("src1_scalar", "element", "src0"), UNARY_STRIDES, "src0"),
    ).having(_holds_bits("dst", "uint8"), _DOUBLES_ARE_EQUAL, *_COMPARES),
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
            traits=_BITS_IN_REGISTER,
            dtypes=same("dst src0 src1", _MASKED),
            pipe=Pipe.V,
        ),
    ).having(
        _LANES,
        _selected,
        _deaf(lambda c: True),
        _holds_bits("sel_mask", "uint8 uint16 uint32 uint64"),
        _mode_suits,
    ),
    row("get_cmp_mask", Form("AscendC::GetCmpMask", _DST, pipe=Pipe.V)).having(
        fixed(_REGISTER_BYTES)
    ),
    row("set_cmp_mask", Form("AscendC::SetCmpMask", local("src", "r"), pipe=Pipe.V)).having(
        fixed(_REGISTER_BYTES)
    ),
]
