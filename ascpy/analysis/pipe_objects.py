"""Recognises a kernel's TPipes."""

from xdsl.ir import Operation

from ascpy.dialects.asc.types import ObjectType
from ascpy.dialects.asc.values import DeclareOp

PIPE = ObjectType.of("TPipe")
FROM_PIPE = ("asc.init_buffer_queue", "asc.init_buffer_plain", "asc.init_buf_pool")
# After one of these, a TPipe hands out its bytes and its mutex ids again.
RESTARTS = ("asc.pipe_init", "asc.pipe_reset", "asc.pipe_destroy")


def declares_pipe(op: Operation) -> bool:
    return type(op) is DeclareOp and op.result.type is PIPE
