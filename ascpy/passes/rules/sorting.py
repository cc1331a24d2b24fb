"""What constants show about sorts and merges."""

from typing import Any, NamedTuple

from ascpy.analysis.buffers import Buffers
from ascpy.analysis.strides import items_of, record_of
from ascpy.diagnostics import CompileError
from ascpy.dialects.asc.calls import IntrinsicOp
from ascpy.dialects.asc.values import constant_of
from ascpy.dialects.intrinsics.sorting import LISTS, MAX_LIST_LENGTH, PAIR_BYTES, PAIRS_A_REPEAT
from ascpy.dialects.target import BLOCK_BYTES
from ascpy.passes.rules import Rules

_PAIRS = {"sort32": ("dst",), "sort": ("dst", "tmp"), "extract": ("src",)}


def _repeated_extent(op: IntrinsicOp, tensor: str, counts: bool) -> int | None:
    repeats = op.const("repeat_time")
    if repeats is None or (tensor == "tmp" and not op.const("is_full_sort")):
        return None
    is_pairs = tensor in _PAIRS[op.INTRINSIC.name]
    size = PAIR_BYTES if is_pairs else op.element_bytes(tensor)
    return int(repeats * PAIRS_A_REPEAT * size)


class _Merge(NamedTuple):
    """None is known only at run time."""

    lengths: list[Any] = [None] * len(LISTS)
    stops: Any = None
    valid_bit: Any = None
    repeats: Any = None


def _merge_of(op: IntrinsicOp) -> _Merge:
    if op.FORM.level == "lists":
        holder: IntrinsicOp | None = op
        names = "element_count_list", "is_exhausted_suspension", "valid_bit", "repeat_time"
    else:
        holder = record_of(op, "params")
        names = "element_lengths", "if_exhausted_suspension", "valid_bit", "repeat_times"
    if holder is None:
        return _Merge()
    lengths = [constant_of(item) for item in items_of(holder, names[0])]
    lengths += [None] * (len(LISTS) - len(lengths))
    return _Merge(lengths, *map(holder.const, names[1:]))


def _check_merge(op: IntrinsicOp, buffers: Buffers) -> None:
    lengths, stops, valid_bit, repeats = _merge_of(op)
    if valid_bit not in (None, 3, 7, 15):
        raise CompileError(
            f"valid_bit of asc.mrg_sort cannot be {valid_bit}",
            "use 3, 7 or 15, for the first two, three or four lists",
            op.location,
        )
    known = {length for length in lengths if length is not None}
    if max(known, default=0) > MAX_LIST_LENGTH:
        raise CompileError(
            f"a list of asc.mrg_sort has {max(known):,} pairs, but the hardware takes "
            f"{MAX_LIST_LENGTH:,}",
            "merge it in parts, with if_exhausted_suspension",
            op.location,
        )
    if (repeats or 0) > 1 and (len(known) > 1 or stops or valid_bit not in (None, 15)):
        raise CompileError(
            "asc.mrg_sort repeats only over four whole lists of one length",
            "merge once, in a loop",
            op.location,
        )


def _merged_extent(op: IntrinsicOp, tensor: str, counts: bool) -> int | None:
    lengths, stops, valid_bit, repeats = _merge_of(op)
    if valid_bit is None or not repeats:
        return None
    merged = [(length or 0) * (valid_bit >> n & 1) for n, length in enumerate(lengths)]
    if tensor == "dst":
        return int(repeats * sum(merged) * PAIR_BYTES) if stops == 0 else None
    return int(((repeats - 1) * sum(merged) + merged[LISTS.index(tensor)]) * PAIR_BYTES)


RULES = {
    **dict.fromkeys(_PAIRS, Rules(extent=_repeated_extent)),
    "mrg_sort": Rules(
        check=_check_merge,
        extent=_merged_extent,
        alignment=lambda op, tensor: PAIR_BYTES if tensor in LISTS else BLOCK_BYTES,
    ),
}
