"""The quantising conversion, and the scales that it and others read."""

from collections.abc import Callable, Sequence

from ascpy.dialects.intrinsics.arguments import Call, Operand
from ascpy.dialects.intrinsics.footprints import Footprint, ReadsThrough, Touches, at_least, fixed
from ascpy.dialects.intrinsics.masks import Span, bytes_reached, span_of
from ascpy.dialects.intrinsics.rules import Mistake, Requires, refuses
from ascpy.dialects.intrinsics.schema import (
    COUNT,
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
from ascpy.dialects.intrinsics.symbolic import Number, known
from ascpy.dialects.intrinsics.traits import Sets, State, Verbatim
from ascpy.dialects.intrinsics.vector import (
    IS_SET_MASK,
    REPEATS,
    SIGNED_MASKS,
    UNARY_STRIDES,
)
from ascpy.dialects.target import BLOCK_BYTES, VECTOR_BYTES, Pipe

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


_MAX_OFFSET = 255


def _offsets_fit(offsets: Callable[[Call], Sequence[Number]]) -> Requires:
    def rule(call: Call) -> None:
        for offset in map(known, offsets(call)):
            if not 0 <= offset <= _MAX_OFFSET:
                raise Mistake(
                    f"offset is {offset:,}, but the Ascend 950 takes 0 to {_MAX_OFFSET}: its "
                    "library keeps nine bits, and reads them without their sign",
                    "for any other, cast to float16, and use muls, adds and a second cast",
                )

    return Requires(rule)


def _gives_bytes(call: Call) -> bool:
    return bool(call.src.dtype == "int16")


@Requires
def _has_its_scale(call: Call) -> None:
    """The two kinds of scale share one register, so the wrong kind is read as nonsense."""
    # Inline C++ may set one, which the CPU model then checks.
    if not _gives_bytes(call) or call.others(Verbatim):
        return
    affine, tables = (call.others(Sets(kind)) for kind in (State.DEQ_SCALE, State.DEQ_TABLE))
    if not (tables if (by_table := call.is_vec_deq) else affine):
        wanted = "vdeq, vdeq_info" if by_table else "scale, offset, sign_mode"
        raise Mistake(
            f"with is_vec_deq={by_table} this reads asc.set_deq_scale({wanted}), "
            "which the kernel never calls",
            f"pass is_vec_deq={not by_table}" if affine or tables else "call it first",
        )
    is_signed = call.dst.dtype == "int8"
    if not by_table and all(setter.sign_mode != is_signed for setter in affine):
        raise Mistake(
            f"dst is {call.dst.dtype}, but sign_mode decides how results saturate",
            f"pass sign_mode={is_signed} to asc.set_deq_scale",
        )


@Touches
def _quantised(call: Call, tensor: Operand) -> Footprint:
    span = span_of(call)
    if tensor.name == "src" or not _gives_bytes(call):
        return at_least(bytes_reached(call, tensor, span))
    if "count" in call.form.positions:
        return at_least(span.repeats * VECTOR_BYTES)
    # Each block of src gives half a block.
    blocks, last = divmod(span.lanes - 1, TABLE_ENTRIES)
    end = blocks * BLOCK_BYTES + TABLE_ENTRIES * call.half_block + last + 1
    return at_least(bytes_reached(call, tensor, Span(span.repeats, end)))


_READS_TABLE = ReadsThrough(lambda c: _gives_bytes(c) and c.is_vec_deq and Sets(State.DEQ_TABLE))
_TABLE_IS_ALIGNED = refuses(
    lambda c: (c.facts.placement(c.vdeq.value).bit_offset or 0) % (8 * BLOCK_BYTES),
    "vdeq of asc.set_deq_scale must be 32-byte aligned",
    "use an offset that is a multiple of 4 elements",
)


ROWS = saturating(
    row(
        "cast_deq",
        _cast_deq(COUNT, integer("count", "uint32")),
        *[
            _cast_deq(level, mask, REPEATS, *UNARY_STRIDES, IS_SET_MASK)
            for level, mask in SIGNED_MASKS.items()
        ],
    ).having(_quantised, _READS_TABLE, _has_its_scale),
    row(
        "set_deq_scale",
        Form(_SET_SCALE, Param("scale", "element", "float16")),
        Form(
            _SET_SCALE,
            *(Param("scale", "element", "float32"), integer("offset", "int16")),
            integer("sign_mode", "bool"),
            level="affine",
            traits=[Sets(State.DEQ_SCALE), _offsets_fit(lambda c: [c.offset])],
        ),
        Form(
            _SET_SCALE,
            *(local("vdeq", "w"), Param("vdeq_info", "record", "VdeqInfo")),
            level="table",
            traits=[Sets(State.DEQ_TABLE), fixed(TABLE_ENTRIES * 8), _TABLE_IS_ALIGNED],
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
    ).having(_offsets_fit(lambda c: c.offset)),
)
