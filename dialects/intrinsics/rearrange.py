"""Moving elements within UB: copies, broadcasts, gathers, scatters and transposes."""

from typing import Any

from ascpy.dialects.dtypes import ELEMENTS
from ascpy.dialects.intrinsics.arguments import Call, Operand
from ascpy.dialects.intrinsics.footprints import (
    Footprint,
    Touches,
    at_least,
    counted,
    fixed,
    rows_end,
)
from ascpy.dialects.intrinsics.masks import (
    active_lanes,
    is_counting,
    lanes_of,
    mask_bits,
    mask_count,
    span_of,
)
from ascpy.dialects.intrinsics.rules import Doubt, Mistake, Requires, refuses
from ascpy.dialects.intrinsics.schema import (
    B8,
    B16_32,
    B64,
    BITWISE,
    COUNT,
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
from ascpy.dialects.intrinsics.symbolic import Number, Unknown, ceildiv, known
from ascpy.dialects.intrinsics.traits import Trait
from ascpy.dialects.intrinsics.vector import IS_SET_MASK, MASKS, REPEATS
from ascpy.dialects.target import BLOCK_BYTES, MAX_REPEATS, VECTOR_BYTES, Pipe
from ascpy.dialects.wording import listing

# How many blocks trans_data_to_5hd takes on each side.
LISTED = 16
_SQUARE_DTYPES = ("int16", "uint16", "float16")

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


_BLOCKS = VECTOR_BYTES // BLOCK_BYTES
_SIDE = 16
_SQUARE_BYTES = _SIDE * BLOCK_BYTES
_MAX_PIXELS = 4095
# For each numbered pattern of gather_mask, the first element that it keeps and the step.
_NUMBERED = {1: (0, 2), 2: (1, 2), 3: (0, 4), 4: (1, 4), 5: (2, 4), 6: (3, 4), 7: (0, 1)}


def _copied_lanes(call: Call) -> Number:
    """In counter mode, every repeat copies the whole count."""
    return mask_count(call) if is_counting(call) else active_lanes(call)


@Touches
def _copied(call: Call, tensor: Operand) -> Footprint:
    block = getattr(call.repeat_params, f"{tensor.name}_stride")
    repeat = getattr(call.repeat_params, f"{tensor.name}_repeat_size")
    return at_least(rows_end(call.repeat_time, repeat, block, _copied_lanes(call) * tensor.size))


@Requires
def _spreads_blocks(call: Call) -> None:
    lanes, per_block, first = _copied_lanes(call), call.dst.per_block, 0
    if lanes and call.form.masking == BITWISE and not is_counting(call):
        first = (mask_bits(call) & -mask_bits(call)).bit_length() - 1
    if call.repeat_params.dst_stride == 0 and lanes > (first // per_block + 1) * per_block:
        raise Mistake(
            "with a dst_stride of 0, asc.copy writes every block of a repeat to one address",
            "the strides are start-to-start: CopyRepeatParams(1, 1, 8, 8) copies without gaps",
        )


@Touches
def _block_an_element(call: Call, tensor: Operand) -> Footprint:
    """Each element of the last source gives a block of dst."""
    repeats, strides = call.repeat_times, call.repeat_params
    if tensor.name == "dst":
        block = strides.dst_blk_stride or 1
        return at_least(rows_end(repeats, strides.dst_rep_stride, block, VECTOR_BYTES))
    is_indexed = tensor.name == "src0" and "offset" in call.form.positions
    return at_least(0 if is_indexed else repeats * _BLOCKS * tensor.size)


def _by_offsets(side: str) -> tuple[Trait[Any], ...]:
    def footprint(call: Call, tensor: Operand) -> Footprint:
        span = span_of(call)
        if tensor.name == side:
            # Only the offsets tell the rest.
            base = getattr(call, f"{side}_base")
            return at_least(base and base + tensor.size)
        dense = lanes_of(call) * tensor.size // BLOCK_BYTES
        stride = call.get(f"{tensor.name}_rep_stride", dense)
        return at_least(rows_end(span.repeats, stride, 1, span.lanes * tensor.size))

    def counts_few(call: Call) -> None:
        if is_counting(call) and mask_count(call) > (most := MAX_REPEATS * lanes_of(call)):
            raise Mistake(
                f"in counter mode, {call.title} takes at most {most:,} "
                f"elements, not {mask_count(call):,}",
                "use the count form",
            )

    whole_elements = refuses(
        lambda c: getattr(c, f"{side}_base") % c.dst.size,
        f"{side}_base of {{c.title}} is {{c.{side}_base:,}} bytes, which is not whole elements",
        "multiply the number of elements by {c.dst.size}",
    )
    return Touches(footprint), whole_elements, Requires(counts_few)


@Touches
def _kept(call: Call, tensor: Operand) -> Footprint:
    p, size = call.params, call.dst.size
    lanes = call.mask if call.reduce_mode else VECTOR_BYTES // size
    if tensor.name == "src1_pattern":
        return at_least(rows_end(p.repeat_times, p.src1_repeat_stride, 1, ceildiv(lanes, 8)))
    if isinstance(call.src1_pattern, Operand):
        raise Unknown
    first, step = _NUMBERED[call.src1_pattern]
    kept = range(first, lanes, step)
    if tensor.name == "dst" or not kept:
        return at_least(p.repeat_times * len(kept) * size)
    last = (kept[-1] + 1) * size
    return at_least(rows_end(p.repeat_times, p.src0_repeat_stride, p.src0_block_stride, last))


def _shape(call: Call) -> list[Number]:
    return [getattr(call.params, f"{axis}_size") for axis in "nchw"]


@Requires
def _can_transpose(call: Call) -> None:
    how, (n, c, h, w), size = call.params.transpose_type, _shape(call), call.dst.size
    is_square = {known(h, _SIDE), known(w, _SIDE)} == {_SIDE} and call.dst.dtype in _SQUARE_DTYPES
    if how == "TRANSPOSE_ND2ND_B16" and not is_square:
        raise Mistake(
            f"{how} transposes only 16 x 16 elements of {listing(_SQUARE_DTYPES)}",
            "give h_size=16 and w_size=16, or use TRANSPOSE_NCHW2NHWC with the rows as c_size",
        )
    if how not in ("TRANSPOSE_NCHW2NHWC", "TRANSPOSE_NHWC2NCHW") or known(n * c * h * w, 1) == 0:
        return
    if how == "TRANSPOSE_NCHW2NHWC" and c > MAX_REPEATS:
        raise Mistake(
            f"c_size is {c:,}, but for {how} the Ascend 950's library counts to {MAX_REPEATS}",
            "transpose fewer channels at a time, or use asc.trans_data_to_5hd",
        )
    if c > 1 and h * w > _MAX_PIXELS:
        message = f"h_size * w_size is {h * w:,}, but the limit is {_MAX_PIXELS:,}"
        raise Mistake(message, "split the image")
    # One channel needs no transpose, so all the images are copied as one.
    if (n if c == 1 else 1) * h * w * size % BLOCK_BYTES:
        raise Mistake(
            f"asc.transpose moves whole 32-byte blocks, but a channel has {h * w * size:,} bytes",
            f"pad h_size * w_size to a multiple of {call.dst.per_block}",
        )


@Touches
def _transposed(call: Call, tensor: Operand) -> Footprint:
    how, (n, c, h, w) = call.params.transpose_type, _shape(call)
    is_scratch = tensor.name == "shared_tmp_buffer"
    if how == "TRANSPOSE_ND2ND_B16":
        return at_least(0 if is_scratch else _SQUARE_BYTES)
    if how == "TRANSPOSE_TYPE_NONE" or known(n * c * h * w, 1) == 0 or (is_scratch and c == 1):
        return at_least(0)
    if not is_scratch:
        return at_least(n * c * h * w * tensor.size)
    squares = c + 2 if how == "TRANSPOSE_NCHW2NHWC" else 2 * c + 1
    return at_least(squares * _SQUARE_BYTES * (2 if call.dst.size == 1 else 1))


def _listed_side(side: str) -> tuple[Requires, ...]:
    def stride(call: Call) -> Number:
        return getattr(call.params, f"{side}_rep_stride")

    def items_fit(call: Call) -> None:
        repeats = known(call.params.repeat_times)
        reached = repeats and known(max(repeats - 1, 1) * stride(call) + 1) * BLOCK_BYTES
        is_listed = call.form.params[0].kind == "tensors"
        for index, tensor in enumerate(call.get(f"{side}_list") if is_listed else ()):
            bit_offset, room = call.facts.placement(tensor.value)
            title = f"{side}_list[{index}] of {call.title}"
            if byte := (bit_offset or 0) // 8 % BLOCK_BYTES:
                raise Mistake(
                    f"{title} starts at byte {byte} of a block, "
                    "but UB operands are 32-byte aligned",
                    f"use a multiple of {tensor.per_block} elements of {call.dtype}",
                )
            if reached and room is not None and reached - BLOCK_BYTES >= room:
                raise Mistake(
                    f"{title} reaches {reached:,} bytes, "
                    f"but its buffer has {max(room, 0):,} from there",
                    "use fewer repeats or a shorter stride, or make the buffer larger",
                )

    return (
        refuses(
            lambda c: getattr(c.params, f"{side}_high_half") and ELEMENTS[c.dtype].bits > 8,
            f"{side}_high_half does nothing for {{c.dtype}}",
            "leave it False",
            Doubt,
        ),
        refuses(
            lambda c: c.params.repeat_times == 1 and stride(c),
            f"with repeat_times=1, the hardware starts {side}_rep_stride blocks past each "
            f"item of {side}_list",
            f"give {side}_rep_stride=0 for a single repeat",
        ),
        Requires(items_fit),
    )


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
    ).having(*_by_offsets(side))


def _masked_copy(level: str) -> Form:
    return Form(
        "AscendC::Copy",
        *(*_COPIED, MASKS[level], integer("repeat_time", "uint8")),
        *(Param("repeat_params", "record", "CopyRepeatParams"), IS_SET_MASK),
        level=level,
        dtypes=same("dst src", _MIDDLE),
        optional_template=("{dst.T}", "{is_set_mask}"),
        pipe=Pipe.V,
    ).having(_copied, _spreads_blocks)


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
            traits=[Touches(counted)],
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
    ).having(_block_an_element),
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
    ).having(_block_an_element),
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
    ).having(_kept),
    row(
        "transpose",
        Form(
            "AscendC::Transpose",
            _DST,
            _SRC,
            dtypes=same("dst src", _SQUARE_DTYPES),
            pipe=Pipe.V,
            traits=[fixed(_SQUARE_BYTES)],
        ),
        Form(
            "AscendC::Transpose",
            *(_DST, _SRC, local("shared_tmp_buffer", "w")),
            Param("params", "record", "TransposeParamsExt"),
            level="ext",
            traits=[_transposed, _can_transpose],
            dtypes=same("dst src", _TRANSPOSED).beside("shared_tmp_buffer", "uint8"),
            pipe=Pipe.V,
        ),
    ),
    row(
        "trans_data_to_5hd",
        _listed("tensors", "AscendC::TransDataTo5HD", "tensors", ignored="dtype"),
        _listed("addresses", ("AscendC::TransDataTo5HD", "{dtype}"), "addresses"),
    ).having(*_listed_side("dst"), *_listed_side("src")),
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
