"""Transposes within the Unified Buffer."""

from collections.abc import Sequence
from typing import Any, TypeAlias, overload

from xdsl.ir import Block, SSAValue

from ascpy.analysis.aliases import pointees
from ascpy.diagnostics import listing
from ascpy.dialects.asc import types
from ascpy.dialects.asc.control import ForOp
from ascpy.dialects.enums import TransposeType
from ascpy.dialects.intrinsics import LISTED
from ascpy.language.builder import current
from ascpy.language.dtypes import DataType, require_dtype
from ascpy.language.intrinsic import Local, intrinsic, shows_forms
from ascpy.language.location import refusal
from ascpy.language.named_dtypes import uint64
from ascpy.language.params import Record
from ascpy.language.places import Array, named_array, named_variable
from ascpy.language.scalar import Integer, Scalar, bounds_of, convert, is_number
from ascpy.language.tensors import LocalTensor
from ascpy.language.traced import Traced, call, plain, refuse_in_vector_function

Blocks: TypeAlias = Sequence[LocalTensor] | Sequence[Integer] | Array | LocalTensor

# What pyasc's overloads, and then its implementation, call the two sides.
_SPELLINGS = ("{}_list", "{}", "{}_or_list")
_USAGE = "call it as asc.trans_data_to_5hd(dst_list, src_list, params)"


class TransposeParamsExt(Record, row="transpose_params_ext"):
    """The shape that `transpose` works on, and which way it goes."""

    n_size: Integer = 0
    c_size: Integer = 0
    h_size: Integer = 0
    w_size: Integer = 0
    transpose_type: TransposeType = TransposeType.TRANSPOSE_ND2ND_B16


class TransDataTo5HDParams(Record, row="trans_data_to_5hd_params"):
    """Each repeat of `trans_data_to_5hd` moves every address on by a stride, in 32-byte blocks.

    A single repeat starts one stride in, so give it strides of 0. The halves are for 8-bit dtypes.
    """

    dst_high_half: Integer = False
    src_high_half: Integer = False
    repeat_times: Integer = 1
    dst_rep_stride: Integer = 0
    src_rep_stride: Integer = 0


# fmt: off
@overload
def transpose(dst: Local, src: Local) -> None: ...
@overload
def transpose(dst: Local, src: Local, shared_tmp_buffer: Local,
              params: TransposeParamsExt) -> None: ...
@intrinsic
def transpose(*args: Any, **keywords: Any) -> None:
    """Transposes 16 x 16 elements of 16 bits, in place if need be, or converts NCHW and NHWC.

    For those, `h_size * w_size` elements are whole 32-byte blocks, and no two tensors overlap.
    `shared_tmp_buffer` takes `512 * (c_size + 2)` bytes to NHWC and `512 * (2 * c_size + 1)` to
    NCHW, and twice that for 8-bit dtypes.

    `h_size * w_size` is at most 4,095, and to NHWC `c_size` is at most 255. The vendor's library
    converts one element at a time, so prefer `trans_data_to_5hd` where speed matters.
    `TRANSPOSE_ND2ND_B16` takes int16, uint16 or float16, with `h_size` and `w_size` of 16, and
    needs no scratch space.
    """


@overload
def trans_data_to_5hd(dst_list: Blocks, src_list: Blocks, params: TransDataTo5HDParams, *,
                      dtype: DataType | None = None) -> None: ...
@overload
def trans_data_to_5hd(*, dst: Local, src: Local, params: TransDataTo5HDParams,
                      dtype: DataType | None = None) -> None: ...
@shows_forms
def trans_data_to_5hd(*args: Any, dtype: DataType | None = None, **keywords: Any) -> None:
    """Transposes sixteen 32-byte blocks: row `i` is `src_list[i]`, and the columns fill `dst_list`.

    Each side is sixteen LocalTensors, or sixteen addresses from `get_phy_addr` in a list, an
    `asc.array` or a uint64 LocalTensor. `dtype` is that of the data, where addresses do not tell.
    A 32-bit column fills two blocks, and an 8-bit one half a block.

    So column `j` goes to `dst_list[j]`, or for 32 bits to entries `2 * j` and `2 * j + 1`. An 8-bit
    row is the low or the high 16 elements of its block. Unlike Ascend C's overload, the call leaves
    a tensor of addresses unchanged.

    Automatic synchronisation counts a listed tensor as touched throughout its buffer. It follows
    addresses through arithmetic, variables, arrays and `set_value`, and refuses any other. A
    `LocalTensorAuto` that is reached by address is not double-buffered, so prefer lists of tensors
    in a streaming loop.
    """
    refuse_in_vector_function("asc.trans_data_to_5hd")
    names = [[spelling.format(side) for spelling in _SPELLINGS] for side in ("dst", "src")]
    given = list(args)
    for spellings in [*names, ["params"]][len(args) :]:
        given += [keywords.pop(name) for name in spellings if name in keywords][:1]
    if len(given) != 3 or keywords:
        raise refusal("asc.trans_data_to_5hd takes two lists and a TransDataTo5HDParams", _USAGE)
    dst, src = _as_array("dst_list", given[0]), _as_array("src_list", given[1])
    if _holds_tensors(dst) != _holds_tensors(src):
        raise refusal(
            "asc.trans_data_to_5hd cannot mix a list of tensors with addresses",
            "give both sides in the same way",
        )
    call("trans_data_to_5hd", Traced.of(dst), Traced.of(src), given[2], _dtype(dst, src, dtype))
# fmt: on


def _holds_tensors(listed: Any) -> bool:
    return type(listed.type.content.data[0]) is types.LocalType


def _as_array(name: str, blocks: Any) -> SSAValue:
    """One side, as the C++ array that the call takes."""
    if isinstance(blocks, Array | LocalTensor) and blocks.dtype != uint64:
        raise refusal(
            f"{name} holds {blocks.dtype}, but addresses are uint64",
            f"to transpose a tensor's own data, list {LISTED} views of it",
        )
    if not isinstance(blocks, LocalTensor | Array | list | tuple):
        raise refusal(f"{name} must be a list of tensors or of addresses, not {blocks!r}", _USAGE)
    if not isinstance(blocks, LocalTensor) and len(blocks) != LISTED:
        raise refusal(
            f"{name} has {len(blocks)} items, but the hardware takes {LISTED}",
            "repeat a source to fill its list, and send the spare results to a scratch block",
        )
    if isinstance(blocks, Array):
        return blocks.operand(current())
    return _read(name, blocks) if isinstance(blocks, LocalTensor) else _listed(name, blocks)


def _listed(name: str, items: Sequence[Any]) -> SSAValue:
    if all(is_number(plain(item)) and bounds_of(plain(item)) for item in items):
        return named_array(name, uint64, items).ssa
    if not all(isinstance(item, LocalTensor) for item in items):
        raise refusal(
            f"{name} must hold only LocalTensors, or only their addresses",
            "list views, as in `[t[16 * i :] for i in range(16)]`",
        )
    _one_dtype([item.ssa for item in items], "reinterpret_cast them to one dtype")
    tensors = [item.operand(current()) for item in items]
    return named_variable(name, types.ArrayType.of(tensors[0].type, LISTED), tensors).ssa


def _read(name: str, table: LocalTensor) -> SSAValue:
    """Ascend C's overload for tensors would overwrite them, and it needs a TPipe."""
    builder, addresses = current(), named_array(name, uint64, LISTED)
    bounds = [convert(bound, "int64").ssa for bound in (0, LISTED, 1)]
    table.operand(builder)
    body = builder.open(Block(arg_types=[types.INT64]), loop=True)
    index = Scalar.bounded(body.args[0], (0, LISTED - 1))
    addresses[index] = table.get_value(index)
    builder.close()
    builder.add(ForOp, bounds, None, [body], direction=1).label = "item"
    return addresses.ssa


def _one_dtype(tensors: Sequence[SSAValue], fix: str) -> DataType:
    dtypes = dict.fromkeys(map(types.dtype_of, tensors))
    if len(dtypes) > 1:
        raise refusal(f"asc.trans_data_to_5hd cannot mix {listing(dtypes, 'and')}", fix)
    return DataType(next(iter(dtypes)))


def _dtype(dst: Any, src: Any, given: DataType | None) -> DataType:
    if _holds_tensors(dst):
        own = _one_dtype([*dst.owner.inputs, *src.owner.inputs], "reinterpret_cast one side")
        if given is not None and require_dtype(given) != own:
            raise refusal(f"dtype is {given}, but the tensors hold {own}", "leave dtype out")
        return own
    if given is not None:
        return require_dtype(given)
    fix = "name the dtype of the data, as in dtype=asc.float16"
    if tensors := pointees(dst).tensors + pointees(src).tensors:
        # Only the width matters to a transpose.
        by_width = {DataType(types.dtype_of(tensor)).bits: tensor for tensor in tensors}
        return _one_dtype([*by_width.values()], fix)
    raise refusal("these addresses do not come from get_phy_addr, so their dtype is unknown", fix)
