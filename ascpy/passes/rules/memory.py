"""Tensor methods and queue forms."""

from ascpy.analysis.buffers import Buffers, views_to_root
from ascpy.diagnostics import CompileError
from ascpy.dialects.asc.calls import IntrinsicOp
from ascpy.dialects.asc.types import dtype_of
from ascpy.dialects.dtypes import byte_size
from ascpy.passes.rules import Rules
from ascpy.passes.sync.synchronised import refuse_if_synchronised


def _element_extent(op: IntrinsicOp, tensor: str, counts: bool) -> int | None:
    index = op.const("index")
    return None if index is None else byte_size(dtype_of(op.arg(tensor)), index + 1)


def _check_size(op: IntrinsicOp, buffers: Buffers) -> None:
    tensor = op.arg("tensor")
    size, room = byte_size(dtype_of(tensor), op.const("size") or 0), buffers.placement(tensor).room
    if room is not None and size > max(room, 0):
        raise CompileError(
            f"set_size asks for {size:,} bytes, but its buffer has {max(room, 0):,} from there",
            "ask for fewer elements, or make the buffer larger",
            op.location,
        )


def _check_part_of_buffer(op: IntrinsicOp, buffers: Buffers) -> None:
    if op.name == "asc.buffer_get":
        return
    start, length = buffers.placement(op.results[0])
    size = buffers.sizes.get(op.arg("buf"))
    if start is not None and length and size is not None and start // 8 + length > size:
        raise CompileError(
            f"this tensor ends at byte {start // 8 + length:,} of a TBuf of {size:,}",
            "ask for fewer elements, or make the buffer larger; init_buffer counts bytes",
            op.location,
        )


def _check_tag(op: IntrinsicOp, buffers: Buffers) -> None:
    chain = views_to_root(op.arg("tensor"))
    is_placed = getattr(chain[-1].owner, "name", "") in ("asc.local_tensor", "asc.allocator_alloc")
    if is_placed and buffers.repointed.isdisjoint(chain):
        raise CompileError(
            "a tag is kept by a queue or a TBuf, and this tensor is from neither, so "
            f"{op.INTRINSIC.title} would follow a stray pointer",
            "keep the value in a variable",
            op.location,
        )


def _check_readdressing(op: IntrinsicOp, buffers: Buffers) -> None:
    refuse_if_synchronised(op, "a tensor that is pointed elsewhere", "use the view src[offset:]")


def _check_queue_form(op: IntrinsicOp, buffers: Buffers) -> None:
    if op.FORM.level == "in_place":
        refuse_if_synchronised(op, "a queue of depth 0", "give the queue a depth of 1")
    elif op.FORM.level == "between":
        refuse_if_synchronised(op, "a hand-over between positions", "leave the positions out")


RULES = {
    **dict.fromkeys(("local_get_value", "local_set_value"), Rules(extent=_element_extent)),
    **dict.fromkeys(("buffer_get", "buffer_get_with_offset"), Rules(_check_part_of_buffer)),
    "local_set_size": Rules(_check_size),
    "local_set_addr_with_offset": Rules(_check_readdressing),
    **dict.fromkeys(("local_get_user_tag", "local_set_user_tag"), Rules(_check_tag)),
    **dict.fromkeys(("alloc_tensor", "enque", "deque"), Rules(_check_queue_form)),
}
