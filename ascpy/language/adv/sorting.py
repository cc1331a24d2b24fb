"""The steps before and after a sort."""

from typing import Any

from ascpy.dialects.asc.values import LoadOp
from ascpy.language.builder import Builder, block_of, current
from ascpy.language.location import refusal
from ascpy.language.scalar import Integer
from ascpy.language.sorting import score_dtype
from ascpy.language.tensors import LocalTensor
from ascpy.language.traced import call, refuse_in_vector_function


def _is_used_earlier_in_loop(builder: Builder, tensor: LocalTensor) -> bool:
    """Whether an open loop, which the tensor outlives, has used it already."""

    def depth(block: Any) -> int:
        while block not in builder.blocks and block.parent_op() is not None:
            block = block.parent_op().parent
        return builder.blocks.index(block) if block in builder.blocks else -1

    made = depth(block_of(tensor.ssa))
    loops = [n for n in map(depth, builder.loop_blocks) if n > made]
    return any(depth(use.operation.parent) >= n for n in loops for use in tensor.ssa.uses)


def concat(dst: LocalTensor, src: LocalTensor, tmp: LocalTensor, repeat_time: Integer) -> None:
    """Makes `dst` another name for `src`, which is all that the Ascend 950 needs before a sort.

    No data moves, and `tmp` and `repeat_time` are unused. Under a run-time `if` or loop, `dst` can
    be used only in the rest of that block.
    """
    refuse_in_vector_function("asc.adv.concat")
    builder, fix = current(), "leave concat out, and pass src to asc.sort"
    are_tensors = all(isinstance(t, LocalTensor) for t in (dst, src, tmp))
    if not are_tensors or not (dst._is_untyped or dst.dtype == src.dtype):
        raise refusal("asc.adv.concat takes three LocalTensors, dst and src of one dtype", fix)
    score_dtype(src.dtype)
    if isinstance(dst.ssa.owner, LoadOp) or (
        builder.sees(dst.ssa) and _is_used_earlier_in_loop(builder, dst)
    ):
        raise refusal("which tensor dst names would depend on the path taken", fix)
    if dst._is_copied:
        raise refusal("a tensor that is chosen at run time may be dst, and would not follow", fix)
    # A view made here does not outlive a run-time block, so any use after one is refused.
    dst.ssa, dst._is_untyped = src[0:].ssa, False
    dst.ssa.owner.label = "concat"  # type: ignore[union-attr]


def extract(
    dst_value: LocalTensor, dst_index: LocalTensor, src: LocalTensor, repeat_time: Integer
) -> None:
    """Splits the first `32 * repeat_time` sorted pairs into their scores and uint32 indices."""
    call("extract", dst_value, dst_index, src, repeat_time)
