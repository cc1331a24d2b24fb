"""Copies between GM and UB."""

from collections.abc import Sequence

from ascpy.dialects import intrinsics
from ascpy.dialects.asc.types import RecordType
from ascpy.dialects.dtypes import ELEMENTS, INT_RANGES
from ascpy.dialects.intrinsics.arguments import Call, Operand
from ascpy.dialects.intrinsics.footprints import Footprint, Touches, at_least, counted
from ascpy.dialects.intrinsics.rules import Mistake, Requires, Test, refuses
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
    Dtypes,
    Form,
    Param,
    copied,
    enum,
    gm,
    held,
    holes,
    integer,
    record,
    row,
    same,
)
from ascpy.dialects.intrinsics.symbolic import Number, ceildiv, known
from ascpy.dialects.intrinsics.traits import ON_CUBE, Clears, Copies, Reads, Sets, State
from ascpy.dialects.target import BLOCK_BYTES, MAX_DIMENSIONS, Memory, Pipe
from ascpy.dialects.wording import listing

_WHOLE_BYTES = f"bool {INTEGERS} {FLOATS} float64 {COMPLEX} {FP8}"
_DIRECTIONS = {
    "load": (Pipe.MTE2, copied("dst", "w"), gm("src", "r")),
    "store": (Pipe.MTE3, gm("dst", "w"), copied("src", "r")),
    "move": (Pipe.V, copied("dst", "w"), copied("src", "r")),
    "l1": (Pipe.MTE2, held("dst", "w", Memory.L1), gm("src", "r")),
    "ub_to_l1": (Pipe.MTE3, held("dst", "w", Memory.L1), copied("src", "r")),
    "l1_to_ub": (Pipe.MTE1, copied("dst", "w"), held("src", "r", Memory.L1)),
}
_ON_CUBE = "l1", "l1_to_ub"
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
        traits=[
            Copies(),
            *[Reads(State.ATOMIC_OPERATION)] * (direction == "store"),
            *[ON_CUBE] * (direction in _ON_CUBE),
        ],
    )


def _params(name: str, kind: str) -> Param:
    return Param(name, "record", kind)


def _each(name: str, ctype: str, low: int, high: int) -> Param:
    return Param(name, "ints", ctype, allowed=(low, high))


@Requires
def _whole_blocks(call: Call) -> None:
    if (size := call.dst.bytes(call.count)) % BLOCK_BYTES:
        exact = "asc.adds with 0" if call.form.pipe is Pipe.V else "data_copy_pad"
        raise Mistake(
            f"data_copy moves whole 32-byte blocks, and would round these {size:,} bytes down",
            f"use {exact}, or a multiple of {call.dst.per_block} elements",
        )


def _rows(count: Number, length: Number, gap: Number, may_step_back: bool = False) -> Footprint:
    """`length` and `gap` are in bytes."""
    if known(count) == 1 or known(gap, None) == 0:
        return Footprint(8 * count * length, is_dense=True, naturals=[count, length])
    bits = 8 * (count * (length + gap) - gap) if known(count, 1) and known(length, 1) else 0
    if may_step_back:
        return Footprint(bits, naturals=[count, length], provided=[gap])
    return Footprint(bits, naturals=[count, length, gap])


@Touches
def _blocks(call: Call, tensor: Operand) -> Footprint:
    rows = call.repeat_params
    gap = getattr(rows, f"{tensor.name}_stride")
    return _rows(rows.block_count, rows.block_len * BLOCK_BYTES, gap * BLOCK_BYTES)


@Touches
def _padded_rows(call: Call, tensor: Operand) -> Footprint:
    """A gap counts bytes in GM. In UB it counts blocks, after the row's last."""
    rows, is_load = call.data_copy_params, call.form.pipe is Pipe.MTE2
    count, length, gap = rows.block_count, rows.block_len, getattr(rows, f"{tensor.name}_stride")
    if (tensor.name == "src") == is_load:
        return _rows(count, length, gap, may_step_back=is_load)
    sides = [call.pad_params.left_padding, call.pad_params.right_padding] if is_load else []
    if known(count) == 1 and not any(known(side, 1) for side in sides):
        return _rows(1, length, 0)
    if call.get("mode") == "Compact" or not count or not length:
        return at_least(count * length)
    length += tensor.bytes(sum(map(known, sides)))
    return at_least((count - 1) * (ceildiv(length, BLOCK_BYTES) + gap) * BLOCK_BYTES + length)


@Touches
def _dimensions(call: Call, tensor: Operand) -> Footprint:
    loops = call.params
    strides, sizes = getattr(loops, f"{tensor.name}_strides"), loops.sizes
    if tensor.name == "dst":
        sizes = [*map(sum, zip(sizes, loops.left_padding, loops.right_padding, strict=True))]
    pairs = [*zip(strides, sizes, strict=True)]
    elements = 1 + sum(stride * (size - 1) for stride, size in pairs)
    if tensor.name == "dst":
        return at_least(tensor.bytes(elements))
    return Footprint(elements * tensor.bits, naturals=[number for pair in pairs for number in pair])


def _zero_if_wide(value: Test) -> Requires:
    return refuses(
        lambda c: c.dst.bits == 64 and value(c) not in (0, (0, 0)),
        "64-bit elements can be padded only with 0",
        "fill with duplicate instead",
    )


@Requires
def _gap_in_ub(call: Call) -> None:
    side = "dst_stride" if call.form.pipe is Pipe.MTE2 else "src_stride"
    if not 0 <= (gap := getattr(call.data_copy_params, side)) <= _MAX_UB_GAP:
        raise Mistake(
            f"{side} is {gap:,}, but a gap in UB is 0 to {_MAX_UB_GAP:,} blocks",
            "count the gap on the UB side in 32-byte blocks",
        )


@Requires
def _sides_fit(call: Call) -> None:
    most = call.dst.per_block
    for side in ("left_padding", "right_padding"):
        if known(getattr(call.pad_params, side)) > most:
            raise Mistake(f"{side} is more than 32 bytes", f"use at most {most} elements")


@Requires
def _pad_value_suits(call: Call) -> None:
    """The pad register holds bits, so a value of another dtype pads with nonsense."""
    padding, dtype = call.pad_params, call.dst.dtype
    if padding.is_pad or not (known(padding.left_padding) or padding.right_padding):
        return

    def suits(setter: Call) -> object:
        are_integers = setter.dtype in INT_RANGES and dtype in INT_RANGES
        has_bits = are_integers and call.dst.bits <= ELEMENTS[setter.dtype].bits
        return setter.dtype == dtype or has_bits or known(setter.padding_value, None) == 0

    if (setters := call.others(Sets(State.PAD_VALUE))) and not any(map(suits, setters)):
        offered = listing(sorted({setter.dtype for setter in setters}))
        raise Mistake(
            f"this pads {dtype} with the bits of set_pad_value's {offered}",
            f"pass dtype=asc.{dtype} to set_pad_value",
        )


_MAX_UB_GAP = 65_535
_PADDED = (
    _padded_rows,
    refuses(
        lambda c: c.data_copy_params.block_len % c.dst.size,
        "block_len is {c.data_copy_params.block_len:,} bytes, which is not whole elements of "
        "{c.dst.dtype}",
        "multiply the number of elements by {c.dst.size}",
    ),
    _gap_in_ub,
    refuses(
        lambda c: c.data_copy_params.src_stride < -c.data_copy_params.block_len,
        "src_stride steps back by more than a row",
        "use -{c.data_copy_params.block_len:,} or more",
    ),
)
_PADS = _sides_fit, _zero_if_wide(lambda c: c.pad_params.padding_value), _pad_value_suits
_ONE_ELEMENT = refuses(
    lambda c: c.pad_params.padding_value >> c.dst.bits,
    "padding_value has more bits than {c.dst.dtype}",
    "give one element's bits",
)


_EXTENDED = _params("data_copy_params", "DataCopyExtParams")
_BASIC = _params("data_copy_params", "DataCopyParams")
_SLICES = [
    *[Param(f"slice_list{n}", "array", "SliceInfo") for n in (1, 2)],
    integer("dim_value", "uint32", 1, MAX_DIMENSIONS),
]
_PADDING = [
    integer("is_pad", "bool", default=False),
    integer("left_padding", "uint8", high=32, default=0),
    integer("right_padding", "uint8", high=32, default=0),
]
ND_DMA_DCI = row("nd_dma_dci", Form("AscendC::NdDmaDci", pipe=Pipe.MTE2)).having(
    Clears(State.NDDMA_CACHE)
)

ROWS = [
    row(
        "data_copy",
        *[
            _copy("DataCopy", way, "count", integer("count", "uint32")).having(
                Touches(counted), _whole_blocks
            )
            for way in _DIRECTIONS
        ],
        *[
            _copy("DataCopy", way, "blocks", _params("repeat_params", "DataCopyParams")).having(
                _blocks
            )
            for way in _DIRECTIONS
        ],
        _copy("DataCopy", "load", "nddma", _params("params", "NdDmaParams"), typed="params").having(
            _dimensions, Reads(State.NDDMA_CACHE), _zero_if_wide(lambda c: c.params.constant_value)
        ),
        # The vendor's load makes a pad value from an integer, which an 8-bit float cannot be.
        _copy(
            "DataCopy", "load", "slices", *_SLICES, dtypes=_WHOLE_BYTES.removesuffix(FP8)
        ).having_on_use(lambda: intrinsics.SLICES),
        _copy("DataCopy", "store", "slices", *_SLICES).having_on_use(lambda: intrinsics.SLICES),
        _copy(
            *("DataCopy", "load", "nd2nz", _params("intri_params", "Nd2NzParams")),
            dtypes=f"bool {B8} {B16_32} {FLOATS} complex32 {FP8}",
        ).having_on_use(lambda: intrinsics.ND2NZ),
        # Its columns are 16 elements wide, so rows of bytes would not start on a block.
        _copy(
            *("DataCopy", "store", "nz2nd", _params("intri_params", "Nz2NdParamsFull")),
            dtypes=f"{B16_32} {B64} {FLOATS} float64 {COMPLEX}",
        ).having_on_use(lambda: intrinsics.NZ2ND),
        *[
            _copy(
                *("DataCopy", "l1", kind.lower(), _params("intri_params", f"{kind}Params")),
                dtypes=f"{B8} {B16_32} {FLOATS} {FP8}",
            ).having_on_use(lambda: intrinsics.TO_NZ)
            for kind in ("Nd2Nz", "Dn2Nz")
        ],
        Form(
            "AscendC::DataCopy",
            *(held("dst", "w", Memory.BIAS), held("src", "r", Memory.L1)),
            _params("repeat_params", "DataCopyParams"),
            level="bias",
            dtypes=Dtypes(
                ("dst", "src"), (*[("float32", d) for d in FLOATS.split()], ("int32",) * 2)
            ),
            pipe=Pipe.MTE1,
            traits=[ON_CUBE],
        ).having_on_use(lambda: intrinsics.TO_BIAS),
    ),
    row(
        "data_copy_pad",
        _copy(
            "DataCopyPad",
            *("load", "ext", _EXTENDED, _params("pad_params", "DataCopyPadExtParams")),
            _PADDING_MODE,
            typed="pad_params",
            optional_template=("{dst.T}", "{mode}"),
        ).having(*_PADDED, *_PADS),
        _copy(
            "DataCopyPad",
            "store",
            "ext",
            _EXTENDED,
            _PADDING_MODE,
            optional_template=("{dst.T}", "{mode}"),
        ).having(*_PADDED),
        _copy(
            "DataCopyPad", "load", "basic", _BASIC, _params("pad_params", "DataCopyPadParams")
        ).having(*_PADDED, *_PADS, _ONE_ELEMENT),
        _copy("DataCopyPad", "store", "basic", _BASIC).having(*_PADDED),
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
        integer("src_stride", "int64", 1 - 2**21, 2**40 - 1, default=0),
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
