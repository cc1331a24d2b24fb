"""Sorting and merging, in descending order. A sorted pair is a score and a uint32 in 8 bytes."""

from collections.abc import Sequence
from inspect import signature
from typing import Any, overload

from ascpy.diagnostics import CompileError
from ascpy.dialects.intrinsics import LISTS, PAIR_BYTES
from ascpy.language.builder import current, tracing
from ascpy.language.dtypes import DataType, require_dtype
from ascpy.language.intrinsic import shows_forms
from ascpy.language.location import here, refusal
from ascpy.language.named_dtypes import float32, uint16, uint32
from ascpy.language.params import Record
from ascpy.language.places import Array, named_array
from ascpy.language.scalar import Integer, Scalar, bounds_of, is_number
from ascpy.language.tensors import LocalTensor
from ascpy.language.traced import call, plain, refuse_in_vector_function


def sort32(dst: LocalTensor, src0: LocalTensor, src1: LocalTensor, repeat_time: Integer) -> None:
    """Sorts each 32 scores of `src0`, with their uint32 indices from `src1`, into pairs.

    Equal scores keep their order. A repeat writes 256 bytes of `dst`. The scores are float16 or
    float32, and the greatest comes first. A pair is 8 bytes: the score, two unused bytes after a
    float16, then the index. To sort a count that is not a multiple of 32, pad with -inf; to sort
    upwards, negate. The vendor does not say where a NaN goes, and the CPU model puts it first.
    """
    call("sort32", dst, src0, src1, repeat_time)
    _note_scores(dst.dtype)


def sort(
    dst: LocalTensor,
    concat: LocalTensor,
    index: LocalTensor,
    tmp: LocalTensor,
    repeat_time: Integer,
    is_full_sort: bool = False,
) -> None:
    """`sort32` of the scores in `concat`; with `is_full_sort`, all `32 * repeat_time` as one.

    A full sort needs 256 bytes a repeat in `tmp`, apart from `dst`, and leaves them undefined.
    """
    call("sort", dst, concat, index, tmp, repeat_time, is_full_sort)
    _note_scores(dst.dtype)


def score_dtype(dtype: Any) -> DataType:
    if (kind := require_dtype(dtype)).name not in ("float16", "float32"):
        raise refusal(f"the Ascend 950 does not sort {kind}", "cast to float16 or float32")
    return kind


def _note_scores(dtype: DataType | None) -> None:
    """None stands for pairs that are counted with no dtype, which is half of what float16 needs."""
    builder = current()
    if dtype is None:
        builder.assumed_scores = builder.assumed_scores or here()
    else:
        builder.score_dtypes.add(dtype.name)
    if builder.assumed_scores and "float16" in builder.score_dtypes:
        raise CompileError(
            "with no dtype this counts float32 elements, but the kernel sorts float16",
            "pass the dtype of the scores, as in asc.get_sort_len(count, asc.float16)",
            builder.assumed_scores,
        )


def _elements_in(pairs: Any, dtype: DataType) -> Any:
    if not is_number(pairs := plain(pairs)) or (bounds_of(pairs) or (-1, -1))[1] < 0:
        raise refusal(f"{pairs!r} is not a number of pairs", "pass an integer of 0 or more")
    return pairs * (PAIR_BYTES // score_dtype(dtype).sizeof())


def get_sort_len(elem_count: Integer, dtype: DataType | None = None) -> Integer:
    """The elements of `dtype` that `elem_count` sorted pairs fill; a constant of a constant.

    `dtype` is float32 if left out, which a kernel that sorts float16 may not do.
    """
    if dtype is None and tracing():
        _note_scores(None)
    length: Integer = _elements_in(elem_count, float32 if dtype is None else dtype)
    return length


def get_sort_offset(elem_offset: Integer, dtype: DataType | None = None) -> Integer:
    """The element of `dtype` at which sorted pair `elem_offset` starts."""
    return get_sort_len(elem_offset, dtype)


class MrgSortSrcList:
    """The two to four sorted lists of a merge. Each may start at any pair."""

    src1: LocalTensor
    src2: LocalTensor
    src3: LocalTensor | None
    src4: LocalTensor | None

    def __init__(
        self,
        dtype: DataType,
        src1: LocalTensor,
        src2: LocalTensor,
        src3: LocalTensor | None = None,
        src4: LocalTensor | None = None,
    ) -> None:
        refuse_in_vector_function("asc.MrgSortSrcList")
        kind, lists = score_dtype(dtype), [src1, src2, src3, src4]
        while len(lists) > 2 and lists[-1] is None:
            lists.pop()
        for name, tensor in zip(LISTS, lists, strict=False):
            if not isinstance(tensor, LocalTensor) or tensor.dtype != kind:
                raise refusal(
                    f"{name} of asc.MrgSortSrcList must be a LocalTensor of {kind}, not {tensor!r}",
                    "give the lists in order, all of the dtype that comes first",
                )
        vars(self).update(src1=src1, src2=src2, src3=src3, src4=src4)

    def __setattr__(self, name: str, value: Any) -> None:
        raise refusal("a MrgSortSrcList cannot be changed", "make a new one")


def _four(name: str, items: Any) -> tuple[Any, ...]:
    if not isinstance(items, list | tuple | Array) or len(items) != len(LISTS):
        raise refusal(f"{name} must be a list of four integers", "give 0 for a list left out")
    return tuple(map(plain, items))


class MrgSort4Info(Record, row="mrg_sort4_info"):
    """How to merge: each list's length in pairs, and in `valid_bit` 3, 7 or 15 for 2, 3 or 4 lists.

    `if_exhausted_suspension` stops the merge when a list runs out. `repeat_times` above 1 is for
    four lists of one length that lie end to end, and steps over all four.
    """

    element_lengths: Sequence[Integer] | Array
    if_exhausted_suspension: Integer = False
    valid_bit: Integer = 15
    repeat_times: Integer = 1

    def _checked(self, fields: dict[str, Any]) -> dict[str, Any]:
        return fields | {"element_lengths": _four("element_lengths", fields["element_lengths"])}

    def _arguments(self) -> list[Any]:
        lengths, *rest = self._fields.values()
        return [named_array("lengths", uint16, lengths), *rest]


def _operands(sort_list: Any, lengths: Sequence[Any] | None, valid_bit: Any) -> list[Any]:
    if not isinstance(sort_list, MrgSortSrcList):
        raise refusal(
            f"sort_list of asc.mrg_sort must be a MrgSortSrcList, not {sort_list!r}",
            "make one: asc.MrgSortSrcList(dtype, src1, src2, src3, src4)",
        )
    lists = [getattr(sort_list, name) for name in LISTS]
    for n, tensor in enumerate(lists):
        is_off = isinstance(valid_bit, int) and not valid_bit >> n & 1
        is_empty = lengths is not None and isinstance(lengths[n], int) and lengths[n] == 0
        if tensor is None and not (is_off or is_empty):
            raise refusal(
                f"valid_bit may ask for {LISTS[n]}, which the MrgSortSrcList does not have",
                f"pass valid_bit={2**n - 1}, or give that list",
            )
    # C++ takes four tensors, and reads none that is switched off.
    return [lists[0] if tensor is None else tensor for tensor in lists]


def _merge_by_info(dst: LocalTensor, sort_list: MrgSortSrcList, params: MrgSort4Info) -> None:
    fields = getattr(params, "_fields", {})
    lists = _operands(sort_list, fields.get("element_lengths"), plain(fields.get("valid_bit")))
    call("mrg_sort", dst, *lists, params)


def _merge_by_lists(
    dst: LocalTensor,
    sort_list: MrgSortSrcList,
    element_count_list: Any,
    sorted_num: Any,
    valid_bit: Integer,
    repeat_time: Integer,
    is_exhausted_suspension: bool = False,
) -> None:
    lengths = _four("element_count_list", element_count_list)
    lists = _operands(sort_list, lengths, plain(valid_bit))
    counts = named_array("lengths", uint16, lengths)
    if not isinstance(sorted_num, Array):
        sorted_num = named_array("sorted_num", uint32, _four("sorted_num", sorted_num))
    elif len(sorted_num) != len(LISTS) or sorted_num.dtype != uint32:
        raise refusal("sorted_num must hold four uint32", "make it with asc.array(asc.uint32, 4)")
    settings = valid_bit, repeat_time, is_exhausted_suspension
    call("mrg_sort", dst, *lists, counts, sorted_num, *settings)


@overload
def mrg_sort(dst: LocalTensor, sort_list: MrgSortSrcList, params: MrgSort4Info) -> None: ...
@overload
def mrg_sort(
    dst: LocalTensor,
    sort_list: MrgSortSrcList,
    element_count_list: Sequence[Integer] | Array,
    sorted_num: Sequence[Integer] | Array,
    valid_bit: Integer,
    repeat_time: Integer,
    is_exhausted_suspension: bool = False,
) -> None: ...
@shows_forms
def mrg_sort(dst: LocalTensor, sort_list: MrgSortSrcList, *args: Any, **keywords: Any) -> None:
    """Merges up to four sorted lists of pairs into `dst`, which must overlap none of them.

    On a tie the earlier list goes first. After a merge that stops when a list runs out,
    `get_mrg_sort_result` says how far it got; so does `sorted_num` if it is an `asc.array`. A list
    has at most 4,095 pairs, and `dst` starts on a 32-byte block. A list that is out of order is a
    fault on the CPU model. For lists that do not fit in UB, load a part of each and merge with
    `if_exhausted_suspension`.
    """
    refuse_in_vector_function("asc.mrg_sort")
    merge: Any = _merge_by_info if len(args) + len(keywords) == 1 else _merge_by_lists
    try:
        signature(merge).bind(dst, sort_list, *args, **keywords)
    except TypeError as error:
        raise refusal(
            f"no form of asc.mrg_sort takes these arguments: {error}",
            "after dst and sort_list, pass a MrgSort4Info; or element_count_list, sorted_num, "
            "valid_bit and repeat_time",
        ) from None
    merge(dst, sort_list, *args, **keywords)
    _note_scores(dst.dtype)


def get_mrg_sort_result() -> tuple[Scalar, Scalar, Scalar, Scalar]:
    """The pairs that the last merge took from each list. It must have stopped at an empty one."""
    counts = named_array("merged", uint16, [0] * len(LISTS))
    call("get_mrg_sort_result", counts)
    return counts[0], counts[1], counts[2], counts[3]
