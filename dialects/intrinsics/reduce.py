"""Reductions of a tensor's pairs, blocks, repeats or all of it."""

from collections.abc import Callable

from ascpy.dialects.intrinsics.arguments import Call, Operand
from ascpy.dialects.intrinsics.footprints import Aligns, Footprint, Touches, at_least
from ascpy.dialects.intrinsics.masks import (
    Lanes,
    bytes_reached,
    is_counting,
    mask_bits,
    repeats_of,
    span_of,
)
from ascpy.dialects.intrinsics.rules import NeedsPipe, refuses
from ascpy.dialects.intrinsics.schema import (
    B16_32,
    B64,
    BITWISE,
    CONTINUOUS,
    COUNT,
    F16_32,
    Dtypes,
    Form,
    Intrinsic,
    Param,
    enum,
    integer,
    local,
    row,
    same,
    saturating,
)
from ascpy.dialects.intrinsics.symbolic import known
from ascpy.dialects.intrinsics.vector import IS_SET_MASK, SIGNED_MASKS
from ascpy.dialects.target import BLOCK_BYTES, MAX_REPEATS, MAX_VF_TRIPS, VECTOR_BYTES, Pipe


def _stride(name: str) -> Param:
    return integer(f"{name}_stride", "int32", 0, 65_535)


def _repeats(name: str = "repeat_time") -> Param:
    return integer(name, "int32", 0, MAX_REPEATS)


_STRIDES = tuple(map(_stride, ("dst_rep", "src_blk", "src_rep")))
_DST, _SRC = local("dst", "w"), local("src", "r")
_ORDERED, _SUMMED = f"{B16_32} {F16_32}", f"int32 uint32 {F16_32}"
_WIDENING_SUMS = Dtypes(
    ("dst", "src"),
    (("int32", "int16"), ("uint32", "uint16"), *same("dst src", _SUMMED).combinations),
)


# The library counts positions from 1, in as many bits as an element has.
_MAX_INDEXED = 65_535
# It sums this many counted repeats in registers.
_FEW_REPEATS = 4
_LANES = Lanes(lambda call: VECTOR_BYTES // call.src.size)
_BY_ELEMENT = Aligns(lambda call, tensor: tensor.size if tensor.name == "dst" else BLOCK_BYTES)


def _by_repeat(result_bytes: Callable[[Call], int], packs: bool = True) -> Touches:
    """Given what one repeat writes, and whether the library then takes a stride of 0 for 1."""

    def footprint(call: Call, tensor: Operand) -> Footprint:
        given, stride = repeats_of(call), call.dst_rep_stride
        # With a stride of 0 the library starts at the last repeat, and writes densely. In counter
        # mode it goes on from there for the whole count.
        skips = is_counting(call) and known(stride) == 0 and known(given, 1) != 0
        if tensor.name == "src":
            skipped = given - 1 if skips and known(given) != 1 and stride == 0 else 0
            reached = bytes_reached(call, tensor, span_of(call))
            return at_least(reached + skipped * call.src_rep_stride * BLOCK_BYTES)
        # A repeat writes its results whatever its mask.
        repeats = span_of(call).repeats if is_counting(call) else given
        stride = 1 if skips and packs and stride == 0 else stride
        return at_least(repeats and ((repeats - 1) * stride + 1) * result_bytes(call))

    return Touches(footprint)


def _ordered_bytes(call: Call) -> int:
    size, order = int(call.dst.size), call.get("order", "ORDER_ONLY_VALUE")
    return {"ORDER_ONLY_VALUE": size, "ORDER_ONLY_INDEX": 4}.get(order, 2 * size)


@Touches
def _of_all(call: Call, tensor: Operand) -> Footprint:
    size = call.src.size
    if tensor.name == "dst":
        return at_least(size * (2 if known(call.get("cal_index")) else 1))
    span = span_of(call)
    if tensor.name == "src":
        return at_least(bytes_reached(call, tensor, span))
    in_registers = _FEW_REPEATS if span.is_counted else 1
    return at_least(span.repeats * size if span.repeats > in_registers and size < 8 else 0)


_OF_REPEATS = _LANES, _BY_ELEMENT, _by_repeat(_ordered_bytes)
_OF_BLOCKS = (
    _by_repeat(lambda call: VECTOR_BYTES // BLOCK_BYTES * call.dst.size),
    Aligns(lambda call, tensor: 8 * tensor.size if tensor.name == "dst" else BLOCK_BYTES),
)
_OF_PAIRS = _by_repeat(lambda call: VECTOR_BYTES // 2, packs=False)
_OF_ALL = (
    *(_LANES, _BY_ELEMENT, _of_all),
    refuses(
        lambda c: c.form.masking and (mask_bits(c) if c.form.masking == BITWISE else c.mask) == 0,
        "the mask of {c.title} leaves no element to reduce",
        "give the lanes here: this call does not read the mask state",
    ),
    refuses(
        lambda c: c.get("cal_index") and c.src.size == 2 and c.get("count", 0) > _MAX_INDEXED,
        f"{{c.title}} gives a 16-bit index, which covers at most {_MAX_INDEXED:,} elements",
        "reduce the tensor in parts",
    ),
)
_COUNTS_FLOATS = NeedsPipe(lambda c: not c.form.masking and c.src.dtype.startswith("float"))


def _each(cpp: str, level: str, dtypes: Dtypes, *params: Param) -> Form:
    return Form(
        f"AscendC::{cpp}",
        *(_DST, _SRC, *params, IS_SET_MASK),
        level=level,
        dtypes=dtypes,
        optional_template=("{src.T}", "{is_set_mask}"),
        pipe=Pipe.V,
    )


def _parts(name: str, cpp: str, repeats: Param) -> Intrinsic:
    """Of pairs or blocks. These take the repeats before the mask."""
    dtypes = same("dst src", F16_32)
    return row(
        name, *[_each(cpp, n, dtypes, repeats, m, *_STRIDES) for n, m in SIGNED_MASKS.items()]
    )


def _whole(name: str, cpp: str, dtypes: Dtypes, *order: Param) -> Intrinsic:
    after = _repeats(), *_STRIDES, *order
    return row(
        name, *[_each(cpp, level, dtypes, mask, *after) for level, mask in SIGNED_MASKS.items()]
    ).having(*_OF_REPEATS)


def _all(name: str, cpp: str, masked: str, scratch_access: str, *index: Param) -> Intrinsic:
    def form(level: str, dtypes: str, *extent: Param) -> Form:
        return Form(
            f"AscendC::{cpp}",
            *(_DST, _SRC, local("shared_tmp_buffer", scratch_access), *extent, *index),
            level=level,
            dtypes=same("dst src shared_tmp_buffer", dtypes),
            pipe=Pipe.V,
        )

    repeats = integer("repeat_time", "int32", 1, MAX_VF_TRIPS), _stride("src_rep")
    return row(
        name,
        form(COUNT, f"{masked} {B64}", integer("count", "int32", low=1)),
        *[form(level, masked, mask, *repeats) for level, mask in SIGNED_MASKS.items()],
    ).having(*_OF_ALL)


_ORDER = enum("order", "ReduceOrder", default="ORDER_VALUE_INDEX")
_CAL_INDEX = integer("cal_index", "bool", default=False)
REDUCE_SUM = _all("reduce_sum", "ReduceSum", _SUMMED, "w").having(_COUNTS_FLOATS)

ROWS = saturating(
    REDUCE_SUM,
    _all("reduce_max", "ReduceMax", _ORDERED, "", _CAL_INDEX),
    _all("reduce_min", "ReduceMin", _ORDERED, "", _CAL_INDEX),
    _whole("whole_reduce_sum", "WholeReduceSum", _WIDENING_SUMS),
    _whole("whole_reduce_max", "WholeReduceMax", same("dst src", _ORDERED), _ORDER),
    _whole("whole_reduce_min", "WholeReduceMin", same("dst src", _ORDERED), _ORDER),
    row(
        "repeat_reduce_sum",
        _each(
            "RepeatReduceSum",
            *(CONTINUOUS, _WIDENING_SUMS, _repeats(), SIGNED_MASKS[CONTINUOUS]),
            *map(_stride, ("dst_blk", "src_blk", "dst_rep", "src_rep")),
        ),
    ).having(*_OF_REPEATS),
    _parts("block_reduce_sum", "BlockReduceSum", _repeats("repeat")).having(*_OF_BLOCKS),
    _parts("block_reduce_max", "BlockReduceMax", _repeats("repeat")).having(*_OF_BLOCKS),
    _parts("block_reduce_min", "BlockReduceMin", _repeats("repeat")).having(*_OF_BLOCKS),
    _parts("pair_reduce_sum", "PairReduceSum", _repeats()).having(_OF_PAIRS),
)
