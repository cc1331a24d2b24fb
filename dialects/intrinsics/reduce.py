"""Reductions of a tensor's pairs, blocks, repeats or all of it."""

from ascpy.dialects.intrinsics.schema import (
    B16_32,
    B64,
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
from ascpy.dialects.intrinsics.vector import IS_SET_MASK, SIGNED_MASKS
from ascpy.dialects.target import MAX_REPEATS, MAX_VF_TRIPS, Pipe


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
    )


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
    )


_ORDER = enum("order", "ReduceOrder", default="ORDER_VALUE_INDEX")
_CAL_INDEX = integer("cal_index", "bool", default=False)
REDUCE_SUM = _all("reduce_sum", "ReduceSum", _SUMMED, "w")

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
    ),
    _parts("block_reduce_sum", "BlockReduceSum", _repeats("repeat")),
    _parts("block_reduce_max", "BlockReduceMax", _repeats("repeat")),
    _parts("block_reduce_min", "BlockReduceMin", _repeats("repeat")),
    _parts("pair_reduce_sum", "PairReduceSum", _repeats()),
)
