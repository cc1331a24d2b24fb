"""Copies of slices, and between the ND and NZ layouts, against NumPy's own indexing."""

import numpy as np
import pytest

import ascpy as asc
from support.chosen_cases import Cases
from support.ir_text import assert_round_trips
from support.kernels import gm
from support.snippets import assert_refused, source_with

CASES = Cases(80 * 1024)
Slice, Nd2Nz, Nz2Nd = asc.SliceInfo, asc.Nd2NzParams, asc.Nz2NdParamsFull
SIZES = pytest.mark.parametrize("name", ["float16", "float32"])


def numbers(name):
    return (np.arange(CASES.nbytes // np.dtype(name).itemsize) % 2039 + 1).astype(name)


def lanes_of(t):
    return 32 // t.x.dtype.sizeof()


def slices(t, gap, has_shape=True):
    """Two runs of a block, from rows 1 and 3 of planes 0 and 1; packed from row 1 on."""
    lanes = lanes_of(t)
    wide = [(3, 2 + 2 * lanes + gap, gap, 1), (1, 4, 1, 1), (0, 1, 0, 1)], [90, 5, 2]
    packed = [(0, 3 * lanes - 1, lanes, 1), (1, 2, 0, 1), (0, 1, 0, 1)], [4 * lanes, 3, 2]
    return [
        [Slice(*fields, t.late(n) * has_shape) for fields, n in zip(*side, strict=True)]
        for side in (wide, packed)
    ]


def sliced_views(wide, packed, gap):
    """The same elements of both, with an axis for the runs."""
    lanes = 32 // wide.itemsize
    rows = wide[:900].reshape(2, 5, 90)[:, 1::2]
    kept = packed[: 24 * lanes].reshape(2, 3, 4, lanes)[:, 1:]
    return [(rows[..., 3 + n * (lanes + gap) :][..., :lanes], kept[:, :, 2 * n]) for n in (0, 1)]


@CASES.add
def load_slices(t):
    wide, packed = slices(t, 7)
    asc.data_copy(t.d(t.x.dtype), t.x, packed, wide, t.late(3))


@CASES.add
def load_by_shape_info(t):
    wide, packed = slices(t, 16, has_shape=False)
    dst, src = t.d(t.x.dtype), asc.GlobalTensor(t.x.get_phy_addr())
    dst.set_shape_info(asc.ShapeInfo([4 * lanes_of(t), 3, 2]))
    src.set_shape_info(asc.ShapeInfo([90, 5, 2]))
    asc.data_copy(dst, src, slice_list2=wide, slice_list1=packed, dim_value=3)


@CASES.add
def store_slices(t):
    asc.data_copy(t.y, t.a(t.y.dtype), *slices(t, 7), 3)


@SIZES
@pytest.mark.parametrize(("body", "gap"), [(load_slices, 7), (load_by_shape_info, 16)])
def test_a_load_of_slices(body, gap, name):
    x, expected = numbers(name), np.zeros_like(numbers(name))
    for wide, packed in sliced_views(x, expected, gap):
        packed[...] = wide
    assert (CASES.run(body, x=x)[0].view(name) == expected).all()


@SIZES
def test_a_store_of_slices(name):
    x, expected = numbers(name), np.zeros_like(numbers(name))
    for wide, packed in sliced_views(expected, x, 7):
        wide[...] = packed
    assert (CASES.run(store_slices, [x], x)[1] == expected).all()


def nd2nz(rows, width, pitch, column_pitch):
    def body(t):
        params = Nd2Nz(1, t.late(rows), width, 0, pitch, column_pitch, 1, 0)
        asc.data_copy(t.d(t.x.dtype), t.x, intri_params=params)
        # The rest of each row's last block holds no value, and so could not be stored.
        lanes = 32 // t.x.dtype.sizeof()
        for row in range(rows):
            last_block = (width // lanes * column_pitch + row) * lanes
            for lane in range(width % lanes or lanes, lanes):
                t.d(t.x.dtype).set_value(last_block + lane, 0)

    return rows, width, pitch, column_pitch, CASES.add(body)


@SIZES
@pytest.mark.parametrize(
    ("rows", "width", "pitch", "column_pitch", "body"),
    [nd2nz(32, 32, 32, 32), nd2nz(5, 35, 41, 7), nd2nz(300, 32, 32, 300)],
)
def test_rows_load_as_columns_of_blocks(rows, width, pitch, column_pitch, body, name):
    x = numbers(name)
    lanes = 32 // x.itemsize
    raw, _ = CASES.run(body, x=x)
    columns = raw.view(name)[: -(-width // lanes) * column_pitch * lanes]
    columns = columns.reshape(-1, column_pitch, lanes)
    matrix = columns[:, :rows].transpose(1, 0, 2).reshape(rows, -1)
    assert (matrix[:, :width] == x[: rows * pitch].reshape(rows, pitch)[:, :width]).all()
    assert not columns[:, rows:].any()


def nz2nd(matrices, rows, width, column_pitch):
    def body(t):
        params = Nz2Nd(matrices, t.late(rows), width, 4, column_pitch, 50, 50 * rows)
        asc.data_copy(t.y, t.a(t.y.dtype), params)

    return matrices, rows, width, column_pitch, CASES.add(body)


@SIZES
@pytest.mark.parametrize(
    ("matrices", "rows", "width", "column_pitch", "body"),
    [nz2nd(2, 5, 48, 16), nz2nd(1, 300, 32, 304), nz2nd(1, 3, 21, 4)],
)
def test_columns_store_as_rows(matrices, rows, width, column_pitch, body, name):
    x, expected = numbers(name), np.zeros_like(numbers(name))
    for n, matrix in enumerate(expected[: matrices * rows * 50].reshape(matrices, rows, 50)):
        columns = x[n * 1024 :][: 3 * column_pitch * 16].reshape(3, column_pitch, 16)
        matrix[:, :width] = columns[:, :rows].transpose(1, 0, 2).reshape(rows, 48)[:, :width]
    assert (CASES.run(body, [x], x)[1] == expected).all()


def test_columns_of_the_narrowest_and_widest_elements():
    narrow, wide = Cases(1024), Cases(1024)
    to_nz = narrow.add(
        lambda t: asc.data_copy(t.d(asc.int8), t.x, Nd2Nz(1, 16, 64, 0, 64, 16, 1, 0))
    )
    to_nd = wide.add(lambda t: asc.data_copy(t.y, t.a(asc.int64), Nz2Nd(1, 4, 32, 1, 4, 32, 1)))
    x = np.random.default_rng(0).integers(-128, 128, 1024, dtype=np.int8)
    assert narrow.run(to_nz, x=x)[0].tobytes() == x.reshape(16, 2, 32).swapaxes(0, 1).tobytes()
    x = x.view(np.int64)
    assert wide.run(to_nd, [x], x)[1].tobytes() == x.reshape(2, 4, 16).swapaxes(0, 1).tobytes()


def load(t, *args):
    """The faults are written for float32."""
    if t.x.dtype == asc.float32:
        asc.data_copy(t.d(asc.float32), t.x, *args)


def load_rows(t, dst=(0, 7, 0, 1, 8), src=(0, 7, 0, 1, 8), rows=2, dimensions=2):
    outer = Slice(0, rows - 1, 0, 1, 2000)
    load(t, [Slice(*dst), outer], [Slice(*src), outer], dimensions)


def load_without_shape(t):
    outer = Slice(0, 1, 0, 1, 2)
    load(t, *[[Slice(0, 7, 0, 1, t.either(0, 8)), outer]] * 2, 2)


BAD = "bad-argument"
FAULTS = [
    (BAD, "one matrix a call", lambda t: load(t, Nd2Nz(t.either(2, 1), 4, 8, 0, 8, 4, 1, 0))),
    (BAD, "one matrix a call", lambda t: load(t, Nd2Nz(1, 4, 8, 0, 8, 4, 1, t.either(32, 0)))),
    (BAD, "does not space rows", lambda t: load(t, Nd2Nz(1, 4, 8, 0, 8, 8, t.either(2, 1), 0))),
    (BAD, "past row 255", lambda t: load(t, Nd2Nz(1, t.either(256, 255), 8, 0, 9, 256, 1, 0))),
    ("race", "DataCopy", lambda t: load(t, Nd2Nz(1, 4, 16, 0, 16, t.either(3, 4), 1, 0))),
    (
        *("out-of-bounds", "argument 'y'"),
        lambda t: asc.data_copy(t.y, t.a(t.y.dtype), Nz2Nd(1, t.either(6, 5), 16, 1, 8, 5000, 1)),
    ),
    (BAD, "outside its dimension", lambda t: load_rows(t, src=(0, 7, 0, 1, t.either(7, 8)))),
    (BAD, "whole runs", lambda t: load_rows(t, src=(0, t.either(8, 7), 0, 1, 9))),
    (BAD, "different sizes", lambda t: load_rows(t, src=(0, t.either(15, 7), 0, 1, 16))),
    (BAD, "rows in the slice", lambda t: load_rows(t, rows=t.either(1537, 1536))),
    (BAD, "dim", lambda t: load_rows(t, dimensions=t.either(3, 1))),
    ("misaligned", "dst", lambda t: load_rows(t, dst=(0, 7, 0, 1, t.either(9, 16)))),
    ("uninitialized", "DataCopy's dst", load_without_shape),
]
for _, _, wrong in FAULTS:
    CASES.add(wrong)


@pytest.mark.parametrize(("kind", "text", "body"), FAULTS, ids=[text for _, text, _ in FAULTS])
def test_faults(kind, text, body):
    CASES.assert_faults(body, kind, text)


@asc.jit
def there_and_back(x: asc.GlobalAddress, y: asc.GlobalAddress, steps: int):
    """Each step doubles the left half of a 16 by 64 matrix into `y`, then copies that back."""
    x_gm, y_gm, half = gm(x), gm(y), [Slice(0, 31, 0, 2, 64), Slice(0, 15, 0, 1, 16)]
    packed = [Slice(0, 31, 0, 2, 32), half[1]]
    for _ in range(steps):
        tile, rows = asc.LocalTensorAuto(asc.half, 512), asc.LocalTensorAuto(asc.half, 512)
        asc.data_copy(tile, x_gm, Nd2Nz(1, 16, 32, 0, 64, 16, 1, 0))
        asc.add(tile, tile, tile, 512)
        asc.data_copy(y_gm, tile, Nz2Nd(1, 16, 32, 1, 16, 64, 1))
        asc.data_copy(rows, y_gm, packed, half, 2)
        asc.data_copy(x_gm, rows, half, packed, 2)


def test_automatic_sync_and_the_ir_text():
    x = numbers("float16")[:1024].reshape(16, 64)
    expected = x * np.repeat([8, 1], 32)
    there_and_back[1](x, np.zeros_like(x), 3)
    assert (x == expected).all()
    assert_round_trips(there_and_back, x, x, 3)


SETUP = """\
Slice, Nd2Nz, Nz2Nd = asc.SliceInfo, asc.Nd2NzParams, asc.Nz2NdParamsFull
row, two, blocks = Slice(0, 7, 0, 1, 8), Slice(0, 1, 0, 1, 2), asc.DataCopyParams(2, 1)
Enhanced = asc.DataCopyEnhancedParams
"""


@pytest.mark.parametrize(
    "call",
    ["f, g, blocks, Enhanced()", "g, f, intri_params=blocks, enhanced_params=Enhanced()"],
)
def test_enhanced_params_leave_a_plain_copy(call):
    plain = call.partition(", ")[0] + ", " + call.split(", ")[1]
    assert source_with(f"{SETUP}asc.data_copy({call})") == source_with(
        f"{SETUP}asc.data_copy({plain}, blocks)"
    )


def test_enhanced_params_that_ask_for_work_are_refused():
    twins = "asc.data_copy(f, f[64:], blocks, Enhanced(is_relu_in=<<True|False>>))"
    assert_refused(SETUP + twins, "ignores DataCopyEnhancedParams")


@pytest.mark.parametrize(
    ("arguments", "text"),
    [
        ("f, g, Nd2Nz(<<2|1>>, 4, 8, 0, 8, 4, 1, 0)", "one matrix a call"),
        ("f, g, Nd2Nz(1, n, 8, <<32|0>>, 8, 4, 1, 0)", "even to the first matrix"),
        ("f, g, Nd2Nz(1, 4, 8, 0, 8, 8, <<2|1>>, 0)", "does not space rows"),
        ("f, g, Nd2Nz(1, 4, 8, 0, <<7|8>>, 8, 1, 0)", "shorter than a row"),
        ("f, g, Nd2Nz(1, <<256|128>>, 8, 0, 9, 256, 1, 0)", "past row 255"),
        ("f, g, Nd2Nz(1, n, 16, 0, 16, <<8192|8191>>, 1, 0)", "past element 65,535"),
        ("f, g, Nd2Nz(1, <<65|64>>, 16, 0, 16, 64, 1, 0)", "reaches 4,128 bytes"),
        ("<<q, wide|f, g>>, Nd2Nz(1, 4, 8, 0, 8, 4, 1, 0)", "does not take int64"),
        ("f, <<f|g>>, Nd2Nz(1, 4, 8, 0, 8, 4, 1, 0)", "no copy from UB with Nd2NzParams"),
        ("<<h|f>>, f, blocks, Enhanced()", "cannot convert"),
        ("g, f, Nz2Nd(1, <<33|32>>, 32, 1, 32, 32, 1)", "reaches 4,160 bytes"),
        ("g, f, Nz2Nd(1, 4, 32, 1, 4, <<15|32>>, 1)", "shorter than a row"),
        ("wide, q, Nz2Nd(1, 4, <<20|16>>, 1, 4, 32, 1)", "multiple of 16"),
        ("f, g, [row], [row, two], <<2|1>>", "more than a list has"),
        ("f, g, [row], [row, <<8|two>>], 1", "list of 1 to 8 SliceInfo"),
        ("f, g, [row], [Slice(0, 7, 0, 1, <<7|8>>)], 1", "outside its dimension"),
        ("f, g, [row, two], [row, Slice(0, 1, 0, <<2|1>>, 2)], 2", "burst_len"),
        ("f, g, [row], [Slice(0, <<8|7>>, 0, 1, 9)], 1", "whole runs"),
        ("f, g, [row, two], [row, Slice(0, <<2|1>>, 0, 1, 3)], 2", "different sizes"),
        ("f, g, [Slice(<<4, 11|8, 15>>, 0, 1, 16)], [row], 1", "multiples of 8"),
        ("f, g, [row], [Slice(0, 7, <<16385|16384>>, 1, 8)], 1", "too long"),
        ("f, g, *[[row, Slice(0, <<128|127>>, 0, 1, 200)]] * 2, 2", "reaches 4,128 bytes"),
        ("f, g, *[[row, Slice(0, <<1536|9>>, 0, 1, 2000)]] * 2, 2", "at most 1,536 rows"),
        ("f, g, *[[Slice(0, 7, 0, 1, <<0|8>>), two]] * 2, 2", "set_shape_info"),
    ],
)
def test_refusals(arguments, text):
    assert_refused(f"{SETUP}asc.data_copy({arguments})", text)


def test_a_padded_copy_to_l1_is_refused():
    twins = "asc.data_copy_pad(<<f, f, blocks, Nd2Nz(*[1] * 8)|g, f, Ext(1, 4)>>)"
    assert_refused(SETUP + twins, "no copy from UB with Nd2NzParams")
