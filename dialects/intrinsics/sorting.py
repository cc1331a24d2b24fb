"""Sorting and merging pairs of a score and an index."""

from collections.abc import Sequence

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
from ascpy.dialects.intrinsics.traits import Reads, State
from ascpy.dialects.target import Pipe

PAIR_BYTES = 8
PAIRS_A_REPEAT = 32
MAX_LIST_LENGTH = 4095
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


ROWS = [
    row(
        "sort32",
        Form(
            "AscendC::Sort32",
            *(local("dst", "w"), local("src0", "r"), local("src1", "r"), _REPEATS),
            dtypes=_indexed("dst src0", "src1"),
            pipe=Pipe.V,
        ),
    ),
    row(
        "sort",
        Form(
            ("AscendC::Sort", "{dst.T}", "{is_full_sort}"),
            *(local("dst", "w"), local("concat", "r"), local("index", "r")),
            *(local("tmp", "w")._replace(by_reference=True), _REPEATS, flag("is_full_sort", False)),
            dtypes=_indexed("dst concat tmp", "index"),
            pipe=Pipe.V,
        ),
    ),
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
    ),
]
