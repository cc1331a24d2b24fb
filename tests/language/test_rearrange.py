"""copy, brcb, the gathers and scatter, launched against NumPy."""

import numpy as np
import pytest

import ascpy as asc
from support.bench import Bench
from support.elements import bits_of, draw, dtypes
from support.ir_text import assert_round_trips
from support.kernels import gm
from support.snippets import assert_refused, source_with

NBYTES = 2048
MIDDLE = dtypes("s16 u16 s32 u32 f16 bf16 f32")
NARROW, WIDE = dtypes("s8 u8"), dtypes("s64 u64")
BENCH, CASES = Bench(NBYTES), {}
RANDOM = np.random.default_rng(0)
NO_OFFSETS = "uint32", np.zeros(NBYTES // 4)


def case(name, dtype, body, targets, sources, b=NO_OFFSETS):
    """`body` must do `d[targets] = a[sources]`, and nothing else."""
    d, a = draw(dtype, NBYTES, 1), draw(dtype, NBYTES, 2)
    result = BENCH.add(body, (dtype, d), (dtype, a), b)
    d[targets] = a[sources]
    CASES[f"{name}-{dtype}"] = result, d


def strided(lanes, repeats, block_stride, repeat_stride, size):
    block, within = np.divmod(np.asarray(lanes), 32 // size)
    blocks = np.arange(repeats)[:, None] * repeat_stride + block * block_stride
    return (blocks * (32 // size) + within).ravel()


def masks(size):
    """Each form of mask, with the lanes that it selects."""
    lanes = 256 // size
    chosen = [lane for lane in range(lanes) if lane % 3 == 1]
    bits = sum(1 << lane for lane in chosen)
    return {"length": (lanes - 5, range(lanes - 5)), "bits": ([bits % 2**64, bits >> 64], chosen)}


def counting(call):
    def body(t):
        asc.set_mask_count()
        call(t)
        asc.set_mask_norm()

    return body


def add_copies(dtype, size):
    case("copy-count", dtype, lambda t: asc.copy(t.d, t.a, t.late(77)), range(77), range(77))
    if size not in (2, 4):
        return
    params = asc.CopyRepeatParams(2, 1, 17, 9)
    for form, (mask, lanes) in masks(size).items():
        case(
            f"copy-{form}",
            dtype,
            lambda t, mask=mask: asc.copy(t.d, t.a, mask, repeat_time=3, repeat_params=params),
            strided(lanes, 3, 2, 17, size),
            strided(lanes, 3, 1, 9, size),
        )


def add_blocks(dtype, size):
    targets = strided(range(256 // size), 3, 2, 17, size)
    case(
        "brcb",
        dtype,
        lambda t: asc.brcb(t.d, t.a, t.late(3), asc.BrcbRepeatParams(2, 17)),
        targets,
        np.arange(24).repeat(32 // size),
    )
    blocks = RANDOM.integers(0, NBYTES // 32, NBYTES // 4)
    case(
        "gatherb",
        dtype,
        lambda t: asc.gatherb(t.d, t.a, t.b, 3, asc.GatherRepeatParams(2, 17)),
        targets,
        np.arange(NBYTES // size).reshape(-1, 32 // size)[blocks[:24]].ravel(),
        ("uint32", 32 * blocks),
    )


def add_indexed(dtype, size):
    order = np.resize(RANDOM.permutation(NBYTES // size - 3), NBYTES // 4)
    forms = {"count": ((201,), np.arange(201), np.arange(201))}
    for form, (mask, lanes) in masks(size).items() if size > 1 else ():
        listed = strided(lanes, 3, 1, 8, size)
        forms[form] = (mask, 3, 10), strided(lanes, 3, 1, 10, size), listed
    if size > 1:
        rows = strided(range(256 // size), 3, 1, 10, size)[:-7]
        forms["counter"] = (rows.size, 1, 10), rows, np.arange(rows.size)
    for form, (extent, regular, listed) in forms.items():
        for call, step in ((asc.gather, 1), (asc.scatter, -1)):

            def body(t, call=call, extent=extent):
                call(t.d, t.a, t.b, 3 * size, *extent)

            case(
                f"{call.__name__}-{form}",
                dtype,
                counting(body) if form == "counter" else body,
                *(regular, order[listed] + 3)[::step],
                ("uint32", order * size),
            )


def add_gather_mask(dtype, size, pattern, reduce_mode):
    lanes = 300 // size if reduce_mode else 256 // size
    bits = RANDOM.integers(0, 2, 8 * NBYTES).astype(bool)
    kept = []
    for repeat in range(2):
        picks = {0: np.flatnonzero(bits[512 * repeat :][:lanes]), 7: range(lanes)}
        picks |= {n: range(n - 1, lanes, 2) for n in (1, 2)}
        picks |= {n: range(n - 3, lanes, 4) for n in (3, 4, 5, 6)}
        kept += [*strided(picks[pattern], 1, 2, 0, size) + repeat * 24 * 32 // size]

    def body(t):
        params = asc.GatherMaskParams(2, 2, 24, 2)
        count = asc.gather_mask(t.d, t.a, pattern or t.b, reduce_mode, lanes, params)
        # The last element says where the returned count points.
        asc.pipe_barrier(asc.PipeID.PIPE_ALL)
        t.d.set_value(NBYTES // size - 1, t.a.get_value(count))

    unsigned = f"uint{8 * size}"
    case(
        f"gather_mask-{pattern}-{reduce_mode}",
        dtype,
        body,
        [*range(len(kept)), -1],
        [*kept, len(kept)],
        (unsigned, np.packbits(bits, bitorder="little").view(unsigned)),
    )


for number, name in enumerate(NARROW + MIDDLE + WIDE):
    width = bits_of(name) // 8
    add_copies(name, width)
    add_blocks(name, width)
    add_indexed(name, width)
    if width < 8:
        add_gather_mask(name, width, 0, number % 2 == 0)
        add_gather_mask(name, width, number % 7 + 1, number % 2 == 1)

for name in dtypes("e4m3 e5m2 hif8"):
    add_copies(name, 1)


def under_state(first):
    def body(t):
        first(t)
        asc.copy(t.d[256:], t.a, 0, 1, asc.CopyRepeatParams(1, 1, 8, 8), is_set_mask=False)

    return body


case(
    "gather-leaves-its-mask",
    "float32",
    under_state(lambda t: asc.gather(t.d, t.a, t.b, 0, 5, 1, 8)),
    [*range(5), *range(256, 261)],
    [0] * 5 + [*range(5)],
)
case(
    "gather_mask-leaves-its-pattern",
    "float32",
    under_state(lambda t: asc.gather_mask(t.d, t.a, 2, False, 0, asc.GatherMaskParams())),
    [*range(32), *range(257, 320, 2)],
    [*range(1, 64, 2)] * 2,
)
case(
    "copy-repeats-a-count",
    "float32",
    counting(lambda t: asc.copy(t.d, t.a, 70, 3, asc.CopyRepeatParams(1, 1, 10, 0))),
    strided(range(70), 3, 1, 10, 4),
    [*range(70)] * 3,
)
case(
    "brcb-takes-0-as-1",
    "float32",
    lambda t: asc.brcb(t.d, t.a, 1, asc.BrcbRepeatParams(0, 0)),
    range(64),
    np.arange(8).repeat(8),
)


@pytest.mark.parametrize("name", CASES)
def test_moves_what_numpy_does(name):
    result, expected = CASES[name]
    np.testing.assert_array_equal(result(), expected)


@asc.jit
def reverse_odd(x: asc.GlobalAddress, order: asc.GlobalAddress, out: asc.GlobalAddress, rows: int):
    offsets = asc.LocalTensorAuto(asc.uint32, 32)
    blocks = asc.LocalTensorAuto(asc.uint32, 32)
    asc.data_copy(offsets, gm(order), 32)
    asc.shift_left(blocks, offsets, 3, 32)
    for row in range(rows):
        a, odd, turned, back = (asc.LocalTensorAuto(x.dtype, 64) for _ in range(4))
        spread, picked, copied = (asc.LocalTensorAuto(x.dtype, 256) for _ in range(3))
        asc.data_copy(a, gm(x)[64 * row :], 64)
        kept = asc.gather_mask(odd, a, 2, False, 0, asc.GatherMaskParams())
        asc.gather(turned, odd, offsets, 0, kept)
        asc.scatter(back, turned, offsets, 0, kept)
        asc.brcb(spread, back, 4, asc.BrcbRepeatParams())
        asc.gatherb(picked, spread, blocks, 4, asc.GatherRepeatParams())
        asc.copy(copied, picked, [2**64 - 1, 0], 4, asc.CopyRepeatParams(1, 1, 8, 8))
        asc.data_copy(gm(out)[288 * row :], turned, kept)
        asc.data_copy(gm(out)[288 * row + 32 :], copied, 256)


def test_automatic_synchronisation_and_saved_ir():
    x, out = RANDOM.standard_normal((5, 64), np.float32), np.zeros((5, 288), np.float32)
    order = 4 * np.arange(31, -1, -1, dtype=np.uint32)
    reverse_odd[1](x, order, out, 5)
    np.testing.assert_array_equal(out, np.hstack([x[:, :0:-2], x[:, :0:-2].repeat(8, 1)]))
    assert_round_trips(reverse_odd, x, order, out, 5)


@asc.jit
def faulty(which: int, first: int, step: int, n: int):
    d, a = (asc.LocalTensor(asc.half, addr=4096 * slot, tile_size=2048) for slot in (0, 1))
    offsets = asc.LocalTensor(asc.uint32, addr=8192, tile_size=16)
    large = asc.LocalTensor(asc.half, addr=16384, tile_size=70_000)
    for i in range(16):
        offsets.set_value(i, first + step * i)
        a.set_value(i, i)
    asc.pipe_barrier(asc.PipeID.PIPE_ALL)
    if which == 0:
        asc.gather(d, large, offsets, n, 16)
    elif which == 1:
        asc.gather(a, a, offsets, 0, 16)
    elif which == 2:
        asc.scatter(d, a, offsets, 0, 16)
    elif which == 3:
        asc.gatherb(a, a, offsets, 1, asc.GatherRepeatParams(n, 8))
    elif which == 4:
        asc.gather_mask(a[n:], a, 7, False, 0, asc.GatherMaskParams())
    else:
        asc.set_mask_count()
        asc.gather(large, a, offsets, 0, n, 1, 8)


@pytest.mark.parametrize(
    ("wrong", "right", "kind", "text"),
    [
        ((0, 131_072, 0, 0), (0, 131_070, 0, 2), "bad-argument", "only 65536 elements"),
        ((0, 1, 0, 1), (0, 2, 0, 2), "misaligned", "base offset"),
        ((1, 30, -2, 0), (1, 32, 2, 0), "bad-argument", "dst overlaps src"),
        ((2, 0, 0, 0), (2, 0, 2, 0), "bad-argument", "different values to byte 0"),
        ((2, 4090, 2, 0), (2, 4064, 2, 0), "out-of-bounds", "dst"),
        ((3, 0, 32, 1), (3, 256, 32, 1), "bad-argument", "dst overlaps src"),
        ((3, 256, 32, 0), (3, 32, 64, 2), "bad-argument", "dstBlkStride"),
        ((4, 0, 0, 16), (4, 0, 0, 0), "bad-argument", "dst overlaps src"),
        ((5, 0, 0, 255 * 128 + 1), (5, 0, 0, 16), "bad-argument", "number of repeats"),
    ],
)
def test_faults(wrong, right, kind, text):
    faulty[1](*right)
    with pytest.raises(asc.KernelFault, match=text) as caught:
        faulty[1](*wrong)
    assert caught.value.kind == kind


SETUP = """\
o = u.reinterpret_cast(asc.uint32)
Copy, Brcb, Kept = asc.CopyRepeatParams, asc.BrcbRepeatParams, asc.GatherMaskParams
"""


@pytest.mark.parametrize(
    ("twins", "fragment"),
    [
        ("asc.copy(h, big, <<17|16>>, 1, Copy())", "CopyRepeatParams(1, 1, 8, 8)"),
        ("asc.copy(h, big, 128, <<17|16>>, Copy(1, 1, 8, 8))", "reaches 4,352 bytes"),
        ("asc.copy(<<u, u|h, h>>, 64, 1, Copy(1, 1, 8, 8))", "uint8 in this form"),
        ("asc.copy(h, big, <<2049|2048>>)", "reaches 4,098 bytes"),
        ("asc.brcb(h, big, <<17|16>>, Brcb())", "reaches 4,352 bytes"),
        ("asc.brcb(big, h[2032:], <<3|2>>, Brcb())", "src0 of asc.brcb reaches 48 bytes"),
        ("asc.gather(h, big, <<i|o>>, 0, 8)", "pass src_offset of uint32"),
        ("asc.gather(h, big, o, <<3|4>>, 8)", "not whole elements"),
        ("asc.gather(big, h, o, <<4096|4094>>, 8)", "src of asc.gather reaches 4,098"),
        ("asc.gather(h, big, o, 0, <<1025|1024>>)", "src_offset of asc.gather reaches 4,100"),
        ("asc.scatter(big, h, o, 0, 128, 2, <<121|120>>)", "src of asc.scatter reaches 4,128"),
        ("asc.scatter(u, u, o, 0, <<64, 1, 8|64>>)", "in this form"),
        ("asc.set_mask_count()\nasc.gather(h, big, o, 0, <<32641|1000>>, 1, 0)", "at most 32,640"),
        ("asc.gatherb(h, big, o, 1, asc.GatherRepeatParams(<<0|1>>))", "takes 1 to 255"),
        ("asc.gather_mask(h, big, <<8|7>>, False, 0, Kept())", "takes 1 to 7"),
        ("asc.gather_mask(f, f, <<u|o>>, False, 0, Kept())", "pass src1_pattern of uint32"),
        ("asc.gather_mask(h, big, <<1|3>>, True, 8192, Kept())", "reaches 8,192 bytes"),
        ("<<asc.get_gather_mask_remain_count()|pass>>", "asc.gather_mask returns"),
    ],
)
def test_refusals(twins, fragment):
    assert_refused(SETUP + twins, fragment)


def test_the_count_comes_back_through_a_variable():
    source = source_with(
        "wide.set_value(0, asc.gather_mask(h, big, 1, False, 0, asc.GatherMaskParams()))"
    )
    assert "uint64_t rsvd_cnt; AscendC::GatherMask(h, big, 1, false, 0," in source
