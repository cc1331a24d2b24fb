"""Copies that take slices, or change between the ND and NZ layouts.

These are loops in the vendor's library. Where a loop does not do what its parameters say, the
parameters are refused.
"""

from collections.abc import Callable
from math import prod

from ascpy.dialects.intrinsics.arguments import Call, Operand
from ascpy.dialects.intrinsics.footprints import Footprint, Touches, at_least
from ascpy.dialects.intrinsics.rules import Requires, refuses
from ascpy.dialects.intrinsics.schema import integer, record
from ascpy.dialects.intrinsics.symbolic import Number, Unknown, known
from ascpy.dialects.target import BLOCK_BYTES, Pipe

_MAX_SLICE_ROWS = 1536
_NZ_COLUMNS = 16
_ROWS_A_COPY = 255
_MAX_RUNS = 4095
_UINT16 = 2**16


def _nz(test: Callable[[Call, int], object], message: str, fix: str) -> Requires:
    """The test is given the struct, and the elements in a block."""
    return refuses(lambda c: test(c.intri_params, c.dst.per_block), message, fix)


def _in_ub(last_element: Callable[[Call], Number]) -> Touches:
    def footprint(call: Call, tensor: Operand) -> Footprint:
        is_in_ub = (tensor.name == "dst") == (call.form.pipe is Pipe.MTE2)
        return at_least(last_element(call) * tensor.size if is_in_ub else 0)

    return Touches(footprint)


def _nd2nz_end(call: Call) -> Number:
    p, lanes = call.intri_params, call.dst.per_block
    column, last = divmod(p.d_value - 1, lanes)
    reached = (column * p.dst_nz_c0_stride + p.n_value - 1) * lanes + last + 1
    return reached if p.nd_num and p.n_value and p.d_value else 0


def _nz2nd_end(call: Call) -> Number:
    p = call.intri_params
    column, last = divmod(p.d_value - 1, _NZ_COLUMNS)
    matrix = (p.nd_num - 1) * p.src_nd_matrix_stride * _NZ_COLUMNS
    rows = matrix + column * p.src_n_stride + p.n_value - 1
    return rows * _NZ_COLUMNS + last + 1 if p.nd_num else 0


_ROW_TO_ROW = "give the elements from the start of one row to the start of the next"
ND2NZ = (
    _in_ub(_nd2nz_end),
    _nz(
        lambda p, lanes: max(known(p.d_value), known(p.src_d_value)) >= _UINT16,
        "into UB, d_value and src_d_value of an Nd2NzParams are 0 to 65,535",
        "load each column of blocks with asc.data_copy_pad",
    ),
    _nz(
        lambda p, lanes: p.nd_num > 1,
        "the Ascend 950 loads every matrix of an Nd2NzParams from and to one place",
        "load one matrix a call, in a loop over views",
    ),
    _nz(
        lambda p, lanes: p.src_nd_matrix_stride or p.dst_nz_matrix_stride,
        "the Ascend 950 adds the matrix strides of an Nd2NzParams even to the first matrix",
        "set src_nd_matrix_stride and dst_nz_matrix_stride to 0",
    ),
    _nz(
        lambda p, lanes: p.dst_nz_n_stride != 1 and p.n_value > 1,
        "the Ascend 950 does not space rows in UB by dst_nz_n_stride",
        "set it to 1, or load each column of blocks with asc.data_copy_pad",
    ),
    _nz(
        lambda p, lanes: p.src_d_value < min(p.d_value, lanes),
        "src_d_value is shorter than a row",
        _ROW_TO_ROW,
    ),
    _nz(
        lambda p, lanes: p.n_value > _ROWS_A_COPY and p.src_d_value != p.d_value,
        f"past row {_ROWS_A_COPY}, the Ascend 950 takes d_value for src_d_value",
        f"load at most {_ROWS_A_COPY} rows a call",
    ),
    _nz(
        lambda p, lanes: (p.d_value - 1) // lanes * p.dst_nz_c0_stride * lanes >= _UINT16,
        "the Ascend 950 cannot start a column of an Nd2NzParams past element 65,535",
        "load fewer columns a call",
    ),
)
NZ2ND = (
    _in_ub(_nz2nd_end),
    refuses(
        lambda c: c.dst.size == 8 and c.intri_params.d_value % _NZ_COLUMNS,
        "with 64-bit elements, d_value must be a multiple of 16",
        "store the last columns with asc.data_copy_pad",
    ),
    _nz(
        lambda p, lanes: p.dst_d_stride < min(p.d_value, _NZ_COLUMNS),
        "dst_d_stride is shorter than a row",
        _ROW_TO_ROW,
    ),
)


class _Slices:
    """The dimensions of each side that a call surely uses."""

    def __init__(self, call: Call) -> None:
        self.call, self.size, used = call, call.dst.size, known(call.dim_value, 1)
        self.dst, self.src = call.slice_list1[:used], call.slice_list2[:used]
        self.loads = call.form.pipe is Pipe.MTE2
        self.ub, self.gm = (self.dst, self.src) if self.loads else (self.src, self.dst)

    def runs(self, side: list[Call]) -> tuple[Number, Number]:
        """How many runs the first dimension holds, and the elements left over."""
        row = side[0]
        span = row.end_index - row.start_index + 1 + row.stride
        return divmod(int(span), int(row.burst_len * BLOCK_BYTES // self.size + row.stride))

    def end(self) -> Number:
        row, *outer = self.ub
        if outer and not self.src[0].shape_value:
            raise Unknown
        run = row.burst_len * BLOCK_BYTES // self.size + row.stride
        reached, pitch = row.start_index + self.runs(self.src)[0] * run, row.shape_value
        for d in outer:
            reached += (d.end_index - (d.end_index - d.start_index) % (1 + d.stride)) * pitch
            pitch *= d.shape_value
        return reached - row.stride

    def overflows(self) -> bool:
        """The vendor counts in 16 bits: blocks if the gap is whole blocks, and otherwise bytes."""
        gap = int(self.gm[0].stride) * self.size
        if gap % BLOCK_BYTES:
            return bool(max(gap, self.loads * self.gm[0].burst_len * BLOCK_BYTES) >= _UINT16)
        return bool(gap // BLOCK_BYTES >= _UINT16)


def _rows(side: list[Call]) -> Number:
    return prod((d.end_index - d.start_index) // (1 + d.stride) + 1 for d in side[1:])


def _slices(test: Callable[[_Slices], object], message: str, fix: str) -> Requires:
    return refuses(lambda c: test(_Slices(c)), message, fix)


def _lacks_shape(call: Call) -> bool:
    return any(call.facts.shapings(tensor.value) == [] for tensor in (call.dst, call.src))


SLICES = (
    _in_ub(lambda call: _Slices(call).end()),
    refuses(
        lambda c: c.dim_value > min(len(c.slice_list1), len(c.slice_list2)),
        "dim_value is more than a list has SliceInfo",
        "give both lists one SliceInfo for each dimension",
    ),
    _slices(
        lambda s: len(s.src) > 1 and s.src[0].shape_value == 0 and _lacks_shape(s.call),
        "the slices have no shape_value, and a tensor has no shape either",
        "give each SliceInfo its shape_value, or call set_shape_info on both tensors",
    ),
    _slices(
        lambda s: any(
            d.start_index > d.end_index or (s.src[0].shape_value and d.end_index >= d.shape_value)
            for d in (*s.dst, *s.src)
        ),
        "a SliceInfo ends before it starts, or outside its dimension",
        "end_index is inclusive: keep start_index <= end_index < shape_value",
    ),
    _slices(
        lambda s: (
            s.dst[0].burst_len != s.src[0].burst_len
            or any(d.burst_len != 1 for d in (*s.dst[1:], *s.src[1:]))
        ),
        "the slices' burst_len do not fit each other",
        "give both first dimensions the same burst_len, and every other dimension 1",
    ),
    _slices(
        lambda s: s.runs(s.src)[1] or s.runs(s.src)[0] > _MAX_RUNS,
        f"a row of the source slice is not 1 to {_MAX_RUNS:,} whole runs of burst_len blocks",
        "make end_index the last element of a run; runs lie stride elements apart",
    ),
    _slices(
        lambda s: s.runs(s.dst)[0] < s.runs(s.src)[0] or _rows(s.dst) != _rows(s.src),
        "the slices are of different sizes",
        "give both the same number of rows, and of runs in a row",
    ),
    _slices(
        lambda s: _rows(s.src) > _MAX_SLICE_ROWS,
        f"a slice has at most {_MAX_SLICE_ROWS:,} rows",
        "split the call, or load with asc.NdDmaParams",
    ),
    _slices(
        lambda s: any(n * s.size % BLOCK_BYTES for n in (s.ub[0].start_index, s.ub[0].stride)),
        "a run of the slice in UB does not start on a 32-byte block",
        "make its first start_index and stride multiples of {c.dst.per_block}",
    ),
    _slices(
        _Slices.overflows,
        "a run of the slice in GM, or the gap after it, is too long for the Ascend 950",
        "use asc.data_copy_pad, whose fields are wider",
    ),
)


ROWS = [
    record(
        "slice_info",
        "SliceInfo",
        integer("start_index", "uint32", default=0),
        integer("end_index", "uint32", default=31),
        integer("stride", "uint32", default=0),
        integer("burst_len", "uint32", 1, 65_535, default=32),
        integer("shape_value", "uint32", default=0),
    ),
    record(
        "nd2nz_params",
        "Nd2NzParams",
        integer("nd_num", "uint16", high=4095),
        integer("n_value", "uint16", high=16_384),
        integer("d_value", "uint32", high=2**21 - 1),
        integer("src_nd_matrix_stride", "uint64", high=2**40 - 1),
        integer("src_d_value", "uint64", high=2**40 - 1),
        integer("dst_nz_c0_stride", "uint16", high=16_384),
        integer("dst_nz_n_stride", "uint16", 1, 16_384),
        integer("dst_nz_matrix_stride", "uint32"),
    ),
    record(
        "nz2nd_params_full",
        "Nz2NdParamsFull",
        integer("nd_num", "uint16", high=4095),
        integer("n_value", "uint16", 1, 8192),
        integer("d_value", "uint16", 1, 8192),
        integer("src_nd_matrix_stride", "uint16", high=512),
        integer("src_n_stride", "uint16", high=4095),
        integer("dst_d_stride", "uint16", low=1),
        integer("dst_nd_matrix_stride", "uint16"),
    ),
]
