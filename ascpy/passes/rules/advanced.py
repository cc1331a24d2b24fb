"""What constants show about the high-level calls, and how much temporary space each needs."""

from math import prod
from typing import Any, NamedTuple

from ascpy.analysis.buffers import Buffers
from ascpy.analysis.constant_shapes import dimensions, has_shape, shape_info_of
from ascpy.analysis.extents import check_reach, counted_bytes
from ascpy.diagnostics import CompileError
from ascpy.dialects.asc.calls import IntrinsicOp
from ascpy.dialects.asc.types import dtype_of
from ascpy.dialects.dtypes import INT_RANGES, byte_size, fits
from ascpy.dialects.intrinsics.advanced import ROWS, STACK, TEMP
from ascpy.dialects.target import BLOCK_BYTES, VECTOR_BYTES
from ascpy.passes.rules import Rules

# Anything up to half of float16's smallest step rounds to 0.
_VANISHING = 2.0**-25


class _Matrix(NamedTuple):
    """A source of softmax, padded and original."""

    rows: int
    columns: int
    data_rows: int
    data_columns: int


def _parts(count: int, size: int) -> int:
    return -(-count // size)


def _matrix(op: IntrinsicOp, buffers: Buffers) -> _Matrix | None:
    if (info := shape_info_of(op.arg("src"), buffers)) is None:
        return None
    sizes: list[int] = []
    for original in (False, True):
        shape: Any = dimensions(info, original)
        if not shape or not all(shape):
            return None
        sizes += prod(shape[:-1]), shape[-1]
    return _Matrix(*sizes)


def _softmax_floats(op: IntrinsicOp, matrix: _Matrix) -> int:
    """The exponentials, and the rows' maxima and sums on their way to whole blocks."""
    padded_rows, columns, rows, data_columns = matrix
    if op.const("data_format_nz"):
        return padded_rows * columns + 192 * _parts(padded_rows, 64)
    if not op.const("basic_block"):
        if columns == 16:
            return rows * columns + 8 * _parts(rows, 8) + 16 * _parts(rows, 4) + 120
        if columns == 8 and dtype_of(op.arg("src")) == "float32":
            return rows * columns + 16 * _parts(rows, 8)
    per_block = BLOCK_BYTES // op.element_bytes("sum")
    return rows * per_block + (rows - 1) * columns + data_columns


def temporary_bytes(op: IntrinsicOp, buffers: Buffers) -> int | None:
    """None where that depends on run-time values."""
    name = op.INTRINSIC.name.removeprefix("adv_")
    if name == "exp":
        return VECTOR_BYTES if op.const("taylor_expand_level") else 0
    if name == "softmax":
        matrix = _matrix(op, buffers)
        return None if matrix is None else 4 * _softmax_floats(op, matrix)
    if name == "rmsnorm":
        return None
    if name == "lgamma" or (name == "digamma" and dtype_of(op.arg("src")) == "float16"):
        count: int | None = op.const("count")
        return count and 4 * (count + 16 * _parts(count, 16) * (name == "digamma"))
    return 0


def _extent(op: IntrinsicOp, tensor: str, counts: bool) -> int | None:
    return None if tensor == "temp_buffer" else counted_bytes(op, tensor)


def _softmax_extent(op: IntrinsicOp, tensor: str, matrix: _Matrix) -> int:
    if tensor in ("sum", "max"):
        return matrix.data_rows * BLOCK_BYTES
    last = (matrix.data_rows - 1) * matrix.columns + matrix.data_columns
    if op.const("data_format_nz"):
        fractal, column = divmod(matrix.data_columns - 1, 16)
        last = 16 * (fractal * matrix.rows + matrix.data_rows - 1) + column + 1
    return byte_size(dtype_of(op.arg(tensor)), last)


def _check_temporary(op: IntrinsicOp, buffers: Buffers) -> None:
    if op.FORM.level != TEMP:
        return
    needed, room = temporary_bytes(op, buffers), buffers.placement(op.arg("temp_buffer")).room
    if needed and room is not None and needed > room:
        raise CompileError(
            f"{op.INTRINSIC.title} needs {needed:,} bytes of temporary space on the Ascend 950, "
            f"but temp_buffer has {max(room, 0):,}",
            "make it larger, or leave temp_buffer out: the call does not work in pieces",
            op.location,
        )


def _check_digamma(op: IntrinsicOp, buffers: Buffers) -> None:
    if op.const("is_reuse_source") and dtype_of(op.arg("src")) == "float16":
        raise CompileError(
            "asc.adv.digamma cannot reuse a source of float16",
            "leave is_reuse_source out",
            op.location,
        )
    _check_temporary(op, buffers)


def _refuse_vanishing(op: IntrinsicOp, name: str, fix: str) -> None:
    if 0 < abs(value := op.const(name) or 0) <= _VANISHING:
        raise CompileError(
            f"{name} of {op.INTRINSIC.title} is {value:g}, which is 0 in float16", fix, op.location
        )


def _check_quant(op: IntrinsicOp, buffers: Buffers) -> None:
    fix = "scale the source with asc.muls first"
    for name in ("scale", "offset"):
        if not fits(value := op.const(name) or 0, "float16"):
            raise CompileError(
                f"{name} of asc.adv.quant is {value:g}, but the call computes in float16",
                fix,
                op.location,
            )
    _refuse_vanishing(op, "scale", fix)


def _check_rmsnorm(op: IntrinsicOp, buffers: Buffers) -> None:
    if dtype_of(op.arg("src")) == "float16":
        _refuse_vanishing(op, "epsilon", "use 1e-7 or more, or normalise in float32")


def _check_softmax(op: IntrinsicOp, buffers: Buffers) -> None:
    if not has_shape(op.arg("src"), buffers):
        raise CompileError(
            "asc.adv.softmax takes its shape from src, whatever the tiling says, and src has none",
            "call src.set_shape_info(asc.ShapeInfo((rows, columns))) first, after any deque",
            op.location,
        )
    if (matrix := _matrix(op, buffers)) is None:
        return
    if problem := _misshapen(op, matrix):
        shape = f"src of asc.adv.softmax is {matrix.rows:,} x {matrix.columns:,}"
        raise CompileError(f"{shape}, but {problem[0]}", problem[1], op.location)
    _check_temporary(op, buffers)
    for name in ("dst", "sum", "max", "src"):
        check_reach(
            op, name, _softmax_extent(op, name, matrix), buffers.placement(op.arg(name)).room
        )


def _misshapen(op: IntrinsicOp, matrix: _Matrix) -> tuple[str, str] | None:
    padding = "and give the data's own shape as the ShapeInfo's original_shape"
    per_block = BLOCK_BYTES // op.element_bytes("src")
    if matrix.data_rows > matrix.rows or matrix.data_columns > matrix.columns:
        return "its original shape is larger", "give the padded shape first"
    if op.const("data_format_nz"):
        if matrix.rows % 8 or matrix.columns % 16:
            return "NZ needs a multiple of 8 rows and of 16 columns", f"pad it, {padding}"
    elif op.const("basic_block") and matrix.data_columns % 64:
        return "a basic block has a multiple of 64 columns of data", "leave basic_block out"
    elif matrix.data_rows > 1 and matrix.columns % per_block:
        fix = f"pad the rows to a multiple of {per_block} elements, {padding}"
        return "each row must start on a 32-byte block", fix
    return None


def _needs_pipe(op: IntrinsicOp) -> bool:
    """For the top of its buffers, or for the event ids with which Power reads an exponent back."""
    loops = op.INTRINSIC.name == "adv_power" and dtype_of(op.arg("dst")) in INT_RANGES
    return loops or op.FORM.level == STACK


_USUAL = Rules(_check_temporary, _extent, needs_pipe=_needs_pipe)
RULES = {row.name: _USUAL for row in ROWS} | {
    "adv_digamma": _USUAL._replace(check=_check_digamma),
    "adv_quant": _USUAL._replace(check=_check_quant),
    "adv_rmsnorm": _USUAL._replace(check=_check_rmsnorm),
    "adv_softmax": _USUAL._replace(check=_check_softmax),
}
