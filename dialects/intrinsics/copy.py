"""Copies between GM and UB."""

from collections.abc import Sequence

from ascpy.dialects.asc.types import RecordType
from ascpy.dialects.intrinsics.schema import (
    B8,
    B16_32,
    B64,
    COMPLEX,
    DTYPE,
    FLOATS,
    FP4,
    FP8,
    INTEGERS,
    Braced,
    Form,
    Param,
    copied,
    enum,
    gm,
    holes,
    integer,
    record,
    row,
    same,
)
from ascpy.dialects.intrinsics.traits import Clears, Copies, Reads, Sets, State
from ascpy.dialects.target import Pipe

_WHOLE_BYTES = f"bool {INTEGERS} {FLOATS} float64 {COMPLEX} {FP8}"
_DIRECTIONS = {
    "load": (Pipe.MTE2, copied("dst", "w"), gm("src", "r")),
    "store": (Pipe.MTE3, gm("dst", "w"), copied("src", "r")),
    "move": (Pipe.V, copied("dst", "w"), copied("src", "r")),
}
ATOMIC_DTYPES = same("dtype", f"int8 int16 int32 {FLOATS}")
_EXTENDED_HINT = (
    RecordType.of("DataCopyExtParams"),
    "DataCopyExtParams belongs to asc.data_copy_pad",
)
_PADDING_MODE = enum("mode", "PaddingMode", default="Normal")

_LOOP_LISTS = ("src_strides", "dst_strides", "sizes", "left_padding", "right_padding")


def _copy(
    cpp: str,
    direction: str,
    variant: str,
    *params: Param,
    typed: str = "",
    optional_template: Sequence[str] = (),
    dtypes: str = _WHOLE_BYTES,
) -> Form:
    pipe, dst, src = _DIRECTIONS[direction]
    # Only the whole-block copies to and from GM know that fp4 is half a byte.
    takes_fp4 = variant in ("count", "blocks") and pipe != Pipe.V
    if cpp == "DataCopy":
        params = params[0]._replace(hints=(_EXTENDED_HINT,)), *params[1:]
    return Form(
        f"AscendC::{cpp}",
        *(dst, src, *params),
        level=f"{direction}_{variant}",
        dtypes=same(f"dst src {typed}", f"{dtypes} {FP4 * takes_fp4}"),
        optional_template=optional_template,
        pipe=pipe,
        traits=[Copies()]
        + [Reads(State.ATOMIC_OPERATION)] * (direction == "store")
        + [Reads(State.NDDMA_CACHE)] * (variant == "nddma"),
    )


def _params(name: str, kind: str) -> Param:
    return Param(name, "record", kind)


def _each(name: str, ctype: str, low: int, high: int) -> Param:
    return Param(name, "ints", ctype, allowed=(low, high))


_EXTENDED = _params("data_copy_params", "DataCopyExtParams")
_BASIC = _params("data_copy_params", "DataCopyParams")
_SLICES = [
    *[Param(f"slice_list{n}", "array", "SliceInfo") for n in (1, 2)],
    integer("dim_value", "uint32", 1, 8),
]
_PADDING = [
    integer("is_pad", "bool", default=False),
    integer("left_padding", "uint8", high=32, default=0),
    integer("right_padding", "uint8", high=32, default=0),
]
ND_DMA_DCI = row("nd_dma_dci", Form("AscendC::NdDmaDci", pipe=Pipe.MTE2)).having(
    Clears(State.NDDMA_CACHE)
)
SET_ATOMIC_NONE = row("set_atomic_none", Form("AscendC::SetAtomicNone")).having(
    Clears(State.ATOMIC_OPERATION)
)

ROWS = [
    row(
        "data_copy",
        *[_copy("DataCopy", way, "count", integer("count", "uint32")) for way in _DIRECTIONS],
        *[
            _copy("DataCopy", way, "blocks", _params("repeat_params", "DataCopyParams"))
            for way in _DIRECTIONS
        ],
        _copy("DataCopy", "load", "nddma", _params("params", "NdDmaParams"), typed="params"),
        # The vendor's load makes a pad value from an integer, which an 8-bit float cannot be.
        _copy("DataCopy", "load", "slices", *_SLICES, dtypes=_WHOLE_BYTES.removesuffix(FP8)),
        _copy("DataCopy", "store", "slices", *_SLICES),
        _copy(
            *("DataCopy", "load", "nd2nz", _params("intri_params", "Nd2NzParams")),
            dtypes=f"bool {B8} {B16_32} {FLOATS} complex32 {FP8}",
        ),
        # Its columns are 16 elements wide, so rows of bytes would not start on a block.
        _copy(
            *("DataCopy", "store", "nz2nd", _params("intri_params", "Nz2NdParamsFull")),
            dtypes=f"{B16_32} {B64} {FLOATS} float64 {COMPLEX}",
        ),
    ),
    row(
        "data_copy_pad",
        _copy(
            "DataCopyPad",
            *("load", "ext", _EXTENDED, _params("pad_params", "DataCopyPadExtParams")),
            _PADDING_MODE,
            typed="pad_params",
            optional_template=("{dst.T}", "{mode}"),
        ),
        _copy(
            "DataCopyPad",
            "store",
            "ext",
            _EXTENDED,
            _PADDING_MODE,
            optional_template=("{dst.T}", "{mode}"),
        ),
        _copy("DataCopyPad", "load", "basic", _BASIC, _params("pad_params", "DataCopyPadParams")),
        _copy("DataCopyPad", "store", "basic", _BASIC),
    ),
    row(
        "set_pad_value",
        Form(
            ("AscendC::SetPadValue", "{dtype}"),
            *(DTYPE, Param("padding_value", "element", "dtype")),
            dtypes=same("dtype", f"{B8} {B16_32} {FLOATS}"),
        ),
    ).having(Sets(State.PAD_VALUE)),
    ND_DMA_DCI,
    *[
        row(
            f"set_atomic_{name}",
            Form((f"AscendC::SetAtomic{name.title()}", "{dtype}"), DTYPE, dtypes=ATOMIC_DTYPES),
        ).having(Sets(State.ATOMIC_OPERATION), Sets(State.ATOMIC_DTYPE), Reads(State.OVERFLOW_MODE))
        for name in ("add", "max", "min")
    ],
    SET_ATOMIC_NONE,
    record(
        "data_copy_params",
        "DataCopyParams",
        integer("block_count", "uint16", high=4095, default=1),
        *[integer(name, "uint16", default=0) for name in ("block_len", "src_stride", "dst_stride")],
    ),
    record(
        "data_copy_ext_params",
        "DataCopyExtParams",
        integer("block_count", "uint16", high=4095, default=1),
        integer("block_len", "uint32", high=2**21 - 1, default=0),
        integer("src_stride", "int64", -(2**21), 2**40 - 1, default=0),
        integer("dst_stride", "int64", 0, 2**40 - 1, default=0),
        integer("rsv", "uint32", default=0),
    ),
    record(
        "data_copy_pad_params",
        "DataCopyPadParams",
        *_PADDING,
        integer("padding_value", "uint64", default=0),
    ),
    record(
        "data_copy_pad_ext_params",
        "DataCopyPadExtParams",
        *(DTYPE, *_PADDING, Param("padding_value", "element", "dtype", 0)),
    ),
    record(
        "nd_dma_params",
        "NdDmaParams",
        DTYPE,
        _each("src_strides", "uint64", 0, 2**40 - 1),
        _each("dst_strides", "uint32", 0, 2**20 - 1),
        _each("sizes", "uint32", 1, 2**20 - 1),
        _each("left_padding", "uint8", 0, 255),
        _each("right_padding", "uint8", 0, 255),
        Param("constant_value", "element", "dtype", 0),
        arguments=[Braced([Braced(holes(_LOOP_LISTS)), "{constant_value}"])],
    ),
]
