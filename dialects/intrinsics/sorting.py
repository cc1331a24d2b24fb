"""Sorting and merging pairs of a score and an index."""

from collections.abc import Sequence

from ascpy.dialects.intrinsics.arguments import Call, Operand
from ascpy.dialects.intrinsics.footprints import Aligns, Footprint, Touches, at_least
from ascpy.dialects.intrinsics.rules import Mistake, Requires
from ascpy.dialects.intrinsics.schema import (
    F16_32,
    Braced,
    Dtypes,
    Form,
    Intrinsic,
    Param,
    flag,
    holes,
    integer,
    local,
    record,
    row,
    same,
)
from ascpy.dialects.intrinsics.symbolic import Number, known
from ascpy.dialects.intrinsics.traits import Reads, State
from ascpy.dialects.target import BLOCK_BYTES, Pipe

PAIR_BYTES = 8
_PAIRS_A_REPEAT = 32
_MAX_LIST_LENGTH = 4095
LISTS = ("src1", "src2", "src3", "src4")

_REPEATS = integer("repeat_time", "int32", 0, 255)
_VALID_BIT = integer("valid_bit", "uint16")


def _indexed(scores: str, index: str) -> Dtypes:
    return same(scores, F16_32).beside(index, "uint32")


def _merge(level: str, *params: Param, optional_template: Sequence[str] = ()) -> Form:
    """The lists are operands of the call itself, so that every pass sees what it reads."""
    rest = holes(param.name for param in params if not param.compile_time)
    return Form(
        "AscendC::MrgSort",
        *(local("dst", "w"), *[local(name, "r") for name in LISTS], *params),
        level=level,
        dtypes=same(f"dst {' '.join(LISTS)}", F16_32),
        optional_template=optional_template,
        arguments=["{dst}", Braced(holes(LISTS)), *rest],
        pipe=Pipe.V,
    )


def _pairs_in(*names: str) -> Touches:
    """The other tensors have an element for each pair."""

    def footprint(call: Call, tensor: Operand) -> Footprint:
        size = PAIR_BYTES if tensor.name in names else tensor.size
        is_used = tensor.name != "tmp" or call.is_full_sort
        return at_least(is_used * call.repeat_time * _PAIRS_A_REPEAT * size)

    return Touches(footprint)


def _merging(call: Call) -> tuple[list[Number], Number, Number, Number]:
    """The lengths, whether it stops at the end of a list, the lists' bits and the repeats."""
    if (info := call.get("params")) is None:
        lengths = call.element_count_list
        return lengths, call.is_exhausted_suspension, call.valid_bit, call.repeat_time
    return [*info.element_lengths], info.if_exhausted_suspension, info.valid_bit, info.repeat_times


@Requires
def _can_merge(call: Call) -> None:
    lengths, stops, valid_bit, repeats = _merging(call)
    if known(valid_bit, 15) not in (3, 7, 15):
        raise Mistake(
            f"valid_bit of asc.mrg_sort cannot be {valid_bit}",
            "use 3, 7 or 15, for the first two, three or four lists",
        )
    constants = {known(length, None) for length in lengths} - {None}
    if max(constants, default=0) > _MAX_LIST_LENGTH:
        raise Mistake(
            f"a list of asc.mrg_sort has {max(constants):,} pairs, but the hardware takes "
            f"{_MAX_LIST_LENGTH:,}",
            "merge it in parts, with if_exhausted_suspension",
        )
    if repeats > 1 and (len(constants) > 1 or known(stops) or valid_bit != 15):
        raise Mistake(
            "asc.mrg_sort repeats only over four whole lists of one length", "merge once, in a loop"
        )


@Touches
def _merged(call: Call, tensor: Operand) -> Footprint:
    lengths, stops, valid_bit, repeats = _merging(call)
    merged = [known(length) * (valid_bit >> n & 1) for n, length in enumerate(lengths)]
    if not repeats or not merged or (tensor.name == "dst" and stops):
        return at_least(0)
    own = sum(merged) if tensor.name == "dst" else merged[LISTS.index(tensor.name)]
    return at_least(((repeats - 1) * sum(merged) + own) * PAIR_BYTES)


ROWS = [
    row(
        "sort32",
        Form(
            "AscendC::Sort32",
            *(local("dst", "w"), local("src0", "r"), local("src1", "r"), _REPEATS),
            dtypes=_indexed("dst src0", "src1"),
            pipe=Pipe.V,
        ),
    ).having(_pairs_in("dst")),
    row(
        "sort",
        Form(
            ("AscendC::Sort", "{dst.T}", "{is_full_sort}"),
            *(local("dst", "w"), local("concat", "r"), local("index", "r")),
            *(local("tmp", "w")._replace(by_reference=True), _REPEATS, flag("is_full_sort", False)),
            dtypes=_indexed("dst concat tmp", "index"),
            pipe=Pipe.V,
        ),
    ).having(_pairs_in("dst", "tmp")),
    row(
        "mrg_sort",
        _merge("info", Param("params", "record", "MrgSort4Info")),
        _merge(
            "lists",
            Param("element_count_list", "array", "uint16"),
            Param("sorted_num", "array", "uint32", access="w"),
            *(_VALID_BIT, _REPEATS, flag("is_exhausted_suspension", False)),
            optional_template=("{dst.T}", "{is_exhausted_suspension}"),
        ),
    ).having(
        _merged,
        _can_merge,
        Aligns(lambda call, tensor: PAIR_BYTES if tensor.name in LISTS else BLOCK_BYTES),
    ),
    record(
        "mrg_sort4_info",
        "MrgSort4Info",
        Param("element_lengths", "array", "uint16"),
        integer("if_exhausted_suspension", "bool", default=False),
        _VALID_BIT._replace(default=15),
        integer("repeat_times", "uint16", high=255, default=1),
    ),
    row(
        "get_mrg_sort_result",
        Form(
            "AscendC::GetMrgSortResult",
            Param("counts", "array", "uint16", access="w"),
            arguments=[f"{{counts}}[{index}]" for index in range(4)],
        ),
    ).having(Reads(State.MERGED_COUNTS)),
    Intrinsic(
        "extract",
        "asc.adv.extract",
        (
            Form(
                "AscendC::Extract",
                *(local("dst_value", "w"), local("dst_index", "w"), local("src", "r"), _REPEATS),
                dtypes=_indexed("dst_value src", "dst_index"),
                pipe=Pipe.V,
            ),
        ),
    ).having(_pairs_in("src")),
]
