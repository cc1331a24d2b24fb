"""What constants show of a dump."""

from ascpy.analysis.buffers import Buffers
from ascpy.diagnostics import CompileError, warn
from ascpy.dialects.asc.calls import IntrinsicOp
from ascpy.dialects.asc.types import dtype_of
from ascpy.dialects.dtypes import byte_size
from ascpy.dialects.target import BLOCK_BYTES
from ascpy.passes.rules import Rules

# The device's buffer for one core's output, unless the host asks for more.
_LARGEST_DUMP = 30 * 1024


def _bytes(op: IntrinsicOp, name: str) -> int:
    return byte_size(dtype_of(op.arg("tensor")), op.optional_const(name) or 0)


def _check_dump(op: IntrinsicOp, buffers: Buffers) -> None:
    if (size := _bytes(op, "dump_size")) > _LARGEST_DUMP:
        warn(
            f"this dumps {size:,} bytes, and the device skips more than {_LARGEST_DUMP:,}",
            "dump a part, or raise simd_printf_fifo_size_per_core in aclInit's configuration",
            op.location,
        )
    if op.FORM.level == "local" and (byte := _bytes(op, "count_off") % BLOCK_BYTES):
        lanes = BLOCK_BYTES // op.element_bytes("tensor")
        raise CompileError(
            f"count_off starts the dump at byte {byte} of a block, "
            "but UB operands are 32-byte aligned",
            f"use a multiple of {lanes} elements",
            op.location,
        )


def _extent(op: IntrinsicOp, tensor: str, counts: bool) -> int | None:
    size = _bytes(op, "dump_size")
    return size and _bytes(op, "count_off") + size


RULES = dict.fromkeys(["dump_tensor", "dump_acc_chk_point"], Rules(_check_dump, _extent))
