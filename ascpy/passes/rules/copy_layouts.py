"""What constants show about copies of slices, and between the ND and NZ layouts.

These are loops in the vendor's library. Where a loop does not do what its parameters say, the
parameters are refused.
"""

from collections.abc import Callable
from math import prod

from ascpy.analysis.buffers import Buffers
from ascpy.analysis.constant_shapes import has_shape
from ascpy.analysis.strides import items_of, record_of
from ascpy.diagnostics import CompileError
from ascpy.dialects.asc.calls import IntrinsicOp
from ascpy.dialects.intrinsics.copy_layouts import MAX_SLICE_ROWS
from ascpy.dialects.target import BLOCK_BYTES
from ascpy.passes.rules import Rules

_NZ_COLUMNS = 16
_ROWS_A_COPY = 255
_MAX_RUNS = 4095
_UINT16 = 2**16

# The structs need no rules of their own: `copy` applies these to the calls that take them.
RULES: dict[str, Rules] = {}

# Its test, which may raise `_Unknown`, its message and its fix.
_Mistake = tuple[Callable[[], object], str, str]


class _Unknown(Exception):
    """A value is known only at run time, where the CPU model checks it."""


class _Fields:
    def __init__(self, record: object) -> None:
        self._record = record

    def __getattr__(self, name: str) -> int:
        value = self._record.const(name) if isinstance(self._record, IntrinsicOp) else None
        if value is None:
            raise _Unknown
        return int(value)


def _nd2nz_mistakes(op: IntrinsicOp) -> list[_Mistake]:
    p, lanes = _Fields(record_of(op, "intri_params")), BLOCK_BYTES // op.element_bytes("dst")
    return [
        (
            lambda: p.nd_num > 1,
            "the Ascend 950 loads every matrix of an Nd2NzParams from and to one place",
            "load one matrix a call, in a loop over views",
        ),
        (
            lambda: p.src_nd_matrix_stride or p.dst_nz_matrix_stride,
            "the Ascend 950 adds the matrix strides of an Nd2NzParams even to the first matrix",
            "set src_nd_matrix_stride and dst_nz_matrix_stride to 0",
        ),
        (
            lambda: p.dst_nz_n_stride != 1 and p.n_value > 1,
            "the Ascend 950 does not space rows in UB by dst_nz_n_stride",
            "set it to 1, or load each column of blocks with asc.data_copy_pad",
        ),
        (
            lambda: p.src_d_value < min(p.d_value, lanes),
            "src_d_value is shorter than a row",
            "give the elements from the start of one row to the start of the next",
        ),
        (
            lambda: p.n_value > _ROWS_A_COPY and p.src_d_value != p.d_value,
            f"past row {_ROWS_A_COPY}, the Ascend 950 takes d_value for src_d_value",
            f"load at most {_ROWS_A_COPY} rows a call",
        ),
        (
            lambda: (p.d_value - 1) // lanes * p.dst_nz_c0_stride * lanes >= _UINT16,
            "the Ascend 950 cannot start a column of an Nd2NzParams past element 65,535",
            "load fewer columns a call",
        ),
    ]


def _nz2nd_mistakes(op: IntrinsicOp) -> list[_Mistake]:
    p = _Fields(record_of(op, "intri_params"))
    return [
        (
            lambda: op.element_bytes("dst") == 8 and p.d_value % _NZ_COLUMNS,
            "with 64-bit elements, d_value must be a multiple of 16",
            "store the last columns with asc.data_copy_pad",
        ),
        (
            lambda: p.dst_d_stride < min(p.d_value, _NZ_COLUMNS),
            "dst_d_stride is shorter than a row",
            "give the elements from the start of one row to the start of the next",
        ),
    ]


def _slices(op: IntrinsicOp) -> tuple[list[_Fields], list[_Fields]]:
    dst, src = ([_Fields(item.owner) for item in items_of(op, f"slice_list{n}")] for n in (1, 2))
    if (dimensions := op.const("dim_value")) is None:
        return dst[:1], src[:1]
    return dst[:dimensions], src[:dimensions]


def _rows(dimensions: list[_Fields]) -> int:
    return prod((d.end_index - d.start_index) // (1 + d.stride) + 1 for d in dimensions[1:])


def _runs(row: _Fields, size: int) -> tuple[int, int]:
    """How many runs the first dimension holds, and the elements left over."""
    span = row.end_index - row.start_index + 1 + row.stride
    return divmod(span, row.burst_len * BLOCK_BYTES // size + row.stride)


def _slice_mistakes(op: IntrinsicOp, buffers: Buffers) -> list[_Mistake]:
    (dst, src), size = _slices(op), op.element_bytes("dst")
    ub, gm = (dst, src) if op.FORM.pipe == "MTE2" else (src, dst)
    listed = min(len(items_of(op, f"slice_list{n}")) for n in (1, 2))
    return [
        (
            lambda: (op.const("dim_value") or 0) > listed,
            "dim_value is more than a list has SliceInfo",
            "give both lists one SliceInfo for each dimension",
        ),
        (
            lambda: (
                len(src) > 1
                and src[0].shape_value == 0
                and not (has_shape(op.arg("dst"), buffers) and has_shape(op.arg("src"), buffers))
            ),
            "the slices have no shape_value, and a tensor has no shape either",
            "give each SliceInfo its shape_value, or call set_shape_info on both tensors",
        ),
        (
            lambda: any(
                d.start_index > d.end_index or (src[0].shape_value and d.end_index >= d.shape_value)
                for d in (*dst, *src)
            ),
            "a SliceInfo ends before it starts, or outside its dimension",
            "end_index is inclusive: keep start_index <= end_index < shape_value",
        ),
        (
            lambda: (
                dst[0].burst_len != src[0].burst_len
                or any(d.burst_len != 1 for d in (*dst[1:], *src[1:]))
            ),
            "the slices' burst_len do not fit each other",
            "give both first dimensions the same burst_len, and every other dimension 1",
        ),
        (
            lambda: _runs(src[0], size)[1] or _runs(src[0], size)[0] > _MAX_RUNS,
            f"a row of the source slice is not 1 to {_MAX_RUNS:,} whole runs of burst_len blocks",
            "make end_index the last element of a run; runs lie stride elements apart",
        ),
        (
            lambda: _runs(dst[0], size)[0] < _runs(src[0], size)[0] or _rows(dst) != _rows(src),
            "the slices are of different sizes",
            "give both the same number of rows, and of runs in a row",
        ),
        (
            lambda: _rows(src) > MAX_SLICE_ROWS,
            f"a slice has at most {MAX_SLICE_ROWS:,} rows",
            "split the call, or load with asc.NdDmaParams",
        ),
        (
            lambda: (ub[0].start_index * size | ub[0].stride * size) % BLOCK_BYTES,
            "a run of the slice in UB does not start on a 32-byte block",
            f"make its first start_index and stride multiples of {BLOCK_BYTES // size}",
        ),
        (
            lambda: _overflows(gm[0], size, op.FORM.pipe == "MTE2"),
            "a run of the slice in GM, or the gap after it, is too long for the Ascend 950",
            "use asc.data_copy_pad, whose fields are wider",
        ),
    ]


def _overflows(row: _Fields, size: int, loads: bool) -> bool:
    """The vendor counts in 16 bits: blocks if the gap is whole blocks, and otherwise bytes."""
    blocks, rest = divmod(row.stride * size, BLOCK_BYTES)
    if rest:
        return max(row.stride * size, loads * row.burst_len * BLOCK_BYTES) >= _UINT16
    return blocks >= _UINT16


def check(op: IntrinsicOp, buffers: Buffers) -> None:
    match op.FORM.level:
        case "load_nd2nz":
            mistakes = _nd2nz_mistakes(op)
        case "store_nz2nd":
            mistakes = _nz2nd_mistakes(op)
        case _:
            mistakes = _slice_mistakes(op, buffers)
    for is_wrong, message, fix in mistakes:
        try:
            if is_wrong():
                raise CompileError(message, fix, op.location)
        except _Unknown:
            continue


def _elements_reached(op: IntrinsicOp) -> int:
    size = op.element_bytes("dst")
    lanes = BLOCK_BYTES // size
    if op.FORM.level == "load_nd2nz":
        p = _Fields(record_of(op, "intri_params"))
        column, last = divmod(p.d_value - 1, lanes)
        reached = (column * p.dst_nz_c0_stride + p.n_value - 1) * lanes + last + 1
        return reached if p.nd_num and p.n_value and p.d_value else 0
    if op.FORM.level == "store_nz2nd":
        p = _Fields(record_of(op, "intri_params"))
        column, last = divmod(p.d_value - 1, _NZ_COLUMNS)
        matrix = (p.nd_num - 1) * p.src_nd_matrix_stride * _NZ_COLUMNS
        rows = matrix + column * p.src_n_stride + p.n_value - 1
        return rows * _NZ_COLUMNS + last + 1 if p.nd_num else 0
    dst, src = _slices(op)
    row, *outer = dst if op.FORM.pipe == "MTE2" else src
    if outer and not src[0].shape_value:
        raise _Unknown
    reached = row.start_index + _runs(src[0], size)[0] * (row.burst_len * lanes + row.stride)
    pitch = row.shape_value
    for d in outer:
        reached += (d.end_index - (d.end_index - d.start_index) % (1 + d.stride)) * pitch
        pitch *= d.shape_value
    return reached - row.stride


def extent(op: IntrinsicOp) -> int | None:
    """Of the one operand in UB."""
    try:
        return _elements_reached(op) * op.element_bytes("dst")
    except _Unknown:
        return None
