"""The parameters of the less used forms of `data_copy`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ascpy.dialects.asc import types
from ascpy.dialects.enums import AscEnum
from ascpy.dialects.target import MAX_DIMENSIONS
from ascpy.language.builder import current
from ascpy.language.location import refusal
from ascpy.language.params import Record
from ascpy.language.places import named_variable
from ascpy.language.scalar import Integer
from ascpy.language.tensors import LocalTensor
from ascpy.language.traced import Traced


class SliceInfo(Record, row="slice_info"):
    """One dimension of a slice: `start_index` to `end_index`, inclusive, of `shape_value` elements.

    In the first, innermost, dimension it takes runs of `burst_len` 32-byte blocks that lie `stride`
    elements apart. In the others `burst_len` is 1, and `stride` rows are skipped after each row.
    If the source's first `shape_value` is 0, both shapes come from the tensors' `ShapeInfo`.

    In UB every run starts on a block. Shapes from a `ShapeInfo` are read innermost first too. Each
    row, of at most 1,536, is an instruction of its own, so `NdDmaParams` suits a load better.
    """

    start_index: Integer = 0
    end_index: Integer | None = None
    stride: Integer = 0
    burst_len: Integer | None = None
    shape_value: Integer = 0

    def _checked(self, fields: dict[str, Any]) -> dict[str, Any]:
        defaults = {"end_index": 31, "burst_len": 32}
        return fields | {name: value for name, value in defaults.items() if fields[name] is None}


class Nd2NzParams(Record, row="nd2nz_params"):
    """A load of `n_value` rows of `d_value` elements, `src_d_value` apart, as columns of blocks.

    The columns start `dst_nz_c0_stride` blocks apart. Into UB, the 950 loads one matrix a call:
    `nd_num` and `dst_nz_n_stride` are 1, and both matrix strides 0. The 950's library steps by
    `d_value` after 255 rows, so more rows need `src_d_value` to equal it. It counts in 16 bits, so
    no column may start past element 65,535. The columns are as wide as those of `Nz2NdParamsFull`
    only for 16-bit elements.
    """

    nd_num: Integer
    n_value: Integer
    d_value: Integer
    src_nd_matrix_stride: Integer
    src_d_value: Integer
    dst_nz_c0_stride: Integer
    dst_nz_n_stride: Integer
    dst_nz_matrix_stride: Integer


class Nz2NdParamsFull(Record, row="nz2nd_params_full"):
    """A store of `nd_num` matrices of `n_value` by `d_value`, held as columns 16 elements wide.

    Strides are start to start: `src_nd_matrix_stride` in units of 256 elements, `src_n_stride`
    between columns in units of 16, and those of `dst` in elements. 8-bit elements are refused, and
    so are 64-bit ones unless `d_value` is a multiple of 16, because the 950's library reads their
    rows at the wrong pitch.
    """

    nd_num: Integer
    n_value: Integer
    d_value: Integer
    src_nd_matrix_stride: Integer
    src_n_stride: Integer
    dst_d_stride: Integer
    dst_nd_matrix_stride: Integer


class BlockMode(AscEnum):
    """The blocks that a cube core's copy moves."""

    BLOCK_MODE_NORMAL, BLOCK_MODE_MATRIX, BLOCK_MODE_VECTOR, BLOCK_MODE_SMALL_CHANNEL = range(4)
    BLOCK_MODE_DEPTHWISE = 4


class DeqScale(AscEnum):
    """How a cube core's copy quantises."""

    DEQ_NONE, DEQ, VDEQ, DEQ8, VDEQ8, DEQ16, VDEQ16 = range(7)


class pad_t(AscEnum):
    """How a cube core's copy pads."""

    PAD_NONE, PAD_MODE1, PAD_MODE2, PAD_MODE3, PAD_MODE4, PAD_MODE5, PAD_MODE6, PAD_MODE7 = range(8)
    PAD_MODE8 = 8


@dataclass(frozen=True, eq=False)
class DataCopyEnhancedParams:
    """What a cube core does to data as it copies. A vector core ignores all of it.

    A copy with one is therefore a plain copy, and is refused if it asks for more.
    """

    block_mode: BlockMode = BlockMode.BLOCK_MODE_NORMAL
    deq_scale: DeqScale = DeqScale.DEQ_NONE
    deq_value_in: Integer = 0
    sid_store_mode_in: Integer = 0
    is_relu_in: Integer = False
    pad_mode_in: pad_t = pad_t.PAD_NONE
    pad_value_in: Integer = 0


_REWRITTEN = Nd2NzParams, DataCopyEnhancedParams, list, tuple


def _ignore(params: DataCopyEnhancedParams, dst: Any, src: Any) -> None:
    if isinstance(dst, LocalTensor) and isinstance(src, LocalTensor) and dst.dtype != src.dtype:
        raise refusal(
            "a copy with DataCopyEnhancedParams cannot convert",
            "use asc.fixpipe out of L0C, and asc.cast in UB",
        )
    if (
        params.block_mode is not BlockMode.BLOCK_MODE_NORMAL
        or params.deq_scale is not DeqScale.DEQ_NONE
        or params.pad_mode_in is not pad_t.PAD_NONE
        or isinstance(params.is_relu_in, Traced)
        or params.is_relu_in
    ):
        raise refusal(
            "a vector core ignores DataCopyEnhancedParams, and would make a plain copy",
            "leave it out; use asc.relu, asc.cast or asc.data_copy_pad for what it asks",
        )


def _slices(name: str, items: Sequence[object]) -> Traced:
    slices = [item for item in items if isinstance(item, SliceInfo)]
    if len(slices) != len(items) or not 1 <= len(slices) <= MAX_DIMENSIONS:
        raise refusal(
            f"a slice is a list of 1 to {MAX_DIMENSIONS} SliceInfo",
            "give one for each dimension, innermost first",
        )
    kind = types.ArrayType.of(types.RecordType.of("SliceInfo"), len(items))
    return named_variable(name, kind, [item.operand(current()) for item in slices])


def copy_arguments(
    args: tuple[Any, ...], keywords: dict[str, Any]
) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """The arguments of a copy, as its row takes them."""
    if not any(issubclass(type(value), _REWRITTEN) for value in (*args, *keywords.values())):
        return args, keywords
    given: dict[Any, Any] = {**dict(enumerate(args)), **keywords}
    dst, src = given.get(0, given.get("dst")), given.get(1, given.get("src"))
    for key, value in list(given.items()):
        if isinstance(value, Nd2NzParams) and isinstance(src, LocalTensor):
            raise refusal(
                "ascpy has no copy from UB with Nd2NzParams, which the library does in software",
                "copy each column of blocks to L1 with DataCopyParams",
            )
        if isinstance(value, DataCopyEnhancedParams) and key in (3, "enhanced_params"):
            _ignore(given.pop(key), dst, src)
            if "intri_params" in given:
                given["repeat_params"] = given.pop("intri_params")
        if isinstance(value, list | tuple) and any(isinstance(v, SliceInfo) for v in value):
            is_dst = key in (2, "slice_list1")
            given[key] = _slices("dst_slices" if is_dst else "src_slices", value)
    positional = tuple(value for key, value in given.items() if isinstance(key, int))
    return positional, {key: value for key, value in given.items() if isinstance(key, str)}
