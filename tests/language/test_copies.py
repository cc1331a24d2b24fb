"""Copies between GM and UB in every form, with padding, atomics and NDDMA."""

import functools

import numpy as np
import pytest

import ascpy as asc
from ascpy.runtime.arguments import buffer_of
from support.elements import DTYPES, NIBBLES, bits_of, decode, draw, dtypes, encode, rounded
from support.ir_text import assert_round_trips
from support.kernels import gm

NBYTES = 1024
WHOLE_BYTES = [dtype for dtype in DTYPES if dtype not in NIBBLES]
Ext, Pad, Blocks = asc.DataCopyExtParams, asc.DataCopyPadExtParams, asc.DataCopyParams
COMPACT = asc.PaddingMode.Compact
CASES = {}


def case(name, dtype, body, change):
    """`body(t)` makes one copy; `change(dst, src)` does the same to arrays of elements.

    GM starts as `src` in `t.source` and as `dst` in `t.target`, and UB in `t.src` and `t.dst`.
    """
    CASES[f"{name}-{dtype}"] = dtype, body, change


@asc.jit
def copies(x: asc.GlobalAddress, y: asc.GlobalAddress, zero: int, bodies: asc.ConstExpr):
    core, count = asc.get_block_idx(), NBYTES // x.dtype.sizeof()
    t = type("Tensors", (), {"late": lambda number: number + zero})
    t.source, t.target, t.spill = gm(x), gm(y + 2 * core * count), gm(y + (2 * core + 1) * count)
    t.source.set_l2_cache_hint(asc.CacheMode.CACHE_MODE_DISABLE, asc.CacheRwMode.READ)
    t.target.set_l2_cache_hint()
    t.src, t.dst = (asc.LocalTensor(x.dtype, addr=at, tile_size=count) for at in (0, NBYTES))
    asc.data_copy(t.src, t.source, count)
    asc.data_copy(t.dst, t.target, count)
    asc.pipe_barrier(asc.PipeID.PIPE_ALL)
    for index, body in enumerate(bodies):
        if core == index:
            body(t)
    asc.pipe_barrier(asc.PipeID.PIPE_ALL)
    asc.data_copy(t.spill, t.dst, count)


def rows(count, length, dst_pitch, src_pitch, dst_at=0, src_at=0, left=0, fill=None):
    """In elements. `fill` is the value that pads each row to a block."""

    def change(dst, src):
        for row in range(count):
            start, data = dst_at + row * dst_pitch, src[src_at + row * src_pitch :][:length]
            if fill is not None:
                end = asc.ceildiv(start + left + length, block := 32 * len(dst) // NBYTES) * block
                dst[start:end] = fill
            dst[start + left :][:length] = data

    return change


def add_plain_copies(dtype):
    size = bits_of(dtype) // 8
    block = 32 // size
    add = functools.partial(case, dtype=dtype)
    add(
        "load by count",
        body=lambda t: asc.data_copy(t.dst[block:], t.source[3:], 2 * block),
        change=rows(1, 2 * block, 0, 0, block, 3),
    )
    add(
        "store by count",
        body=lambda t: asc.data_copy(dst=t.target[1:], src=t.src, count=t.late(block)),
        change=rows(1, block, 0, 0, 1),
    )
    add(
        "move by count",
        body=lambda t: asc.data_copy(t.dst, t.src[block:], 3 * block),
        change=rows(1, 3 * block, 0, 0, 0, block),
    )
    add(
        "load rows",
        body=lambda t: asc.data_copy_pad(
            t.dst, t.source[1:], Ext(3, 3 * size, size, 1), Pad(t.dst.dtype, True, 0, 0, 0)
        ),
        change=rows(3, 3, 2 * block, 4, src_at=1, fill=0),
    )
    add(
        "store rows",
        body=lambda t: asc.data_copy_pad(t.target[1:], t.src, Ext(3, 3 * size, 1, 2 * size)),
        change=rows(3, 3, 5, 2 * block, 1),
    )
    value = 0 if size == 8 or "float8" in dtype else 1 if dtype == "bool" else 7
    add(
        "load padded",
        body=lambda t: asc.data_copy_pad(
            t.dst, t.source, Ext(2, 2 * size), Pad(t.dst.dtype, True, 1, 1, value)
        ),
        change=rows(2, 2, block, 2, left=1, fill=value),
    )
    add(
        "load transposed",
        body=lambda t: asc.data_copy(
            t.dst, t.source, asc.NdDmaParams(t.dst.dtype, [5, 1], [1, 3], [3, 5])
        ),
        change=lambda dst, src: np.copyto(dst[:15], src[:15].reshape(3, 5).T.ravel()),
    )


for name in WHOLE_BYTES:
    add_plain_copies(name)


def half(name, body, change):
    case(name, "float16", body, change)


STRIDED = rows(3, 32, 48, 80)
half("load blocks", lambda t: asc.data_copy(t.dst, t.source, Blocks(3, 2, 3, 1)), STRIDED)
half("move blocks", lambda t: asc.data_copy(t.dst, t.src, Blocks(3, 2, 3, 1)), STRIDED)
half(
    "store blocks",
    lambda t: asc.data_copy(t.target, t.src, repeat_params=Blocks(*map(t.late, (3, 2, 3, 1)))),
    STRIDED,
)
half(
    "load run-time rows",
    lambda t: asc.data_copy_pad(
        dst=t.dst,
        src=t.source,
        data_copy_params=Ext(*map(t.late, (3, 34, 6, 1))),
        pad_params=Pad(asc.half, *map(t.late, (1, 2, 3, -5))),
    ),
    rows(3, 17, 48, 20, left=2, fill=-5),
)
half(
    "load overlapping rows",
    lambda t: asc.data_copy_pad(t.dst, t.source, Ext(3, 32, -30), Pad(asc.half)),
    rows(3, 16, 16, 1),
)
half(
    "load compact",
    lambda t: asc.data_copy_pad(t.dst, t.source, Ext(8, 12, 2), Pad(asc.half), COMPACT),
    rows(8, 6, 6, 7),
)
half(
    "store compact",
    lambda t: asc.data_copy_pad(t.target, t.src, Ext(5, 6, 0, 2), mode=COMPACT),
    rows(5, 3, 4, 3),
)
half(
    "load with short params",
    lambda t: asc.data_copy_pad(
        t.dst, t.source, Blocks(2, 10, 2, 1), asc.DataCopyPadParams(True, 3, 1, 0x4000)
    ),
    rows(2, 5, 32, 6, left=3, fill=2.0),
)
half(
    "store with short params",
    lambda t: asc.data_copy_pad(t.target, t.src, Blocks(2, 10, 1, 2)),
    rows(2, 5, 6, 32),
)
half("store no rows", lambda t: asc.data_copy_pad(t.target, t.src, Ext(0, 10)), rows(0, 0, 0, 0))


def padded_from_the_register(value, keywords, t):
    asc.set_pad_value(value, **keywords)
    length = 2 * t.dst.dtype.sizeof()
    asc.data_copy_pad(t.dst, t.source, Ext(1, length), Pad(t.dst.dtype, False, 1))


for name, value, keywords in [
    ("float16", 1.5, {"dtype": asc.half}),
    ("bfloat16", 1.5, {"dtype": asc.bfloat16}),
    ("float16", np.float16(2.5), {"pos": asc.TPosition.VECIN}),
    ("float32", -0.5, {}),
    ("int16", -3, {}),
    ("uint8", 200, {}),
]:
    body = functools.partial(padded_from_the_register, value, keywords)
    case(f"load padded with {value}", name, body, rows(1, 2, 0, 0, left=1, fill=value))

half(
    "load five dimensions",
    lambda t: (
        asc.nd_dma_dci(),
        asc.data_copy(
            t.dst,
            t.source,
            asc.MultiCopyParams(
                asc.half,
                [0, 12, t.late(1), 6, 3],
                [1, 2, t.late(6), 18, 36],
                [2, 3, t.late(3), 2, 2],
            ),
        ),
    ),
    lambda dst, src: np.copyto(
        dst[:72], src[:36].reshape(3, 2, 2, 3).transpose(2, 1, 3, 0).repeat(2)
    ),
)
half(
    "load a padded matrix",
    lambda t: asc.data_copy(
        t.dst, t.source, asc.NdDmaParams(asc.half, [1, 4], [1, 7], [4, 2], [1, 1], [2, 0], 9)
    ),
    lambda dst, src: np.copyto(
        dst[:21], np.pad(src[:8].reshape(2, 4), [(1, 0), (1, 2)], constant_values=9).ravel()
    ),
)


def store_atomically(setter, t):
    setter(t.src.dtype)
    asc.data_copy(t.target, t.src, 32)
    asc.set_atomic_none()
    asc.data_copy(t.target[32:], t.src[32:], 32)


def combine(operation, dst, src):
    dst[:64] = np.append(operation(dst[:32], src[:32]), src[32:64])


ATOMICS = {"add": np.add, "max": np.maximum, "min": np.minimum}
for name in dtypes("s8 s16 s32 f16 bf16 f32"):
    for verb, operation in ATOMICS.items():
        body = functools.partial(store_atomically, getattr(asc, f"set_atomic_{verb}"))
        case(f"store with atomic {verb}", name, body, functools.partial(combine, operation))


@functools.cache
def results(dtype):
    """GM and UB after each case of one dtype."""
    chosen = {name: body for name, (kind, body, _) in CASES.items() if kind == dtype}
    source, target = (encode(draw(dtype, NBYTES, seed), dtype) for seed in (0, 1))
    out = np.tile(target, (len(chosen), 2, 1))
    compiled = copies.compile(*[asc.DataType(dtype)] * 2, 0, tuple(chosen.values()))
    buffers = [buffer_of("x", source), buffer_of("y", out), bytes(8)]
    compiled.on_cpu.launch(len(chosen), buffers)
    return dict(zip(chosen, out, strict=True))


@pytest.mark.parametrize("name", CASES)
def test_a_copy_changes_what_it_should_and_nothing_else(name):
    dtype, _, change = CASES[name]
    src, before = draw(dtype, NBYTES, 0), draw(dtype, NBYTES, 1)
    after = before.copy()
    change(after, src)
    expected = [rounded(after, dtype), before][:: 1 if name.startswith("store") else -1]
    np.testing.assert_array_equal([decode(part, dtype) for part in results(dtype)[name]], expected)


def test_a_count_of_fp4_is_in_half_bytes():
    @asc.jit
    def copy(x: asc.GlobalAddress[asc.float4_e2m1fn], y: asc.GlobalAddress[asc.float4_e2m1fn]):
        local = asc.LocalTensor(x.dtype, asc.TPosition.VECIN, 0, 128)
        asc.data_copy(local, gm(x)[64:], 128)
        asc.pipe_barrier(asc.PipeID.PIPE_ALL)
        asc.data_copy(gm(y), local, Blocks(1, 2))

    x, y = np.arange(96, dtype=np.uint8), np.zeros(64, np.uint8)
    copy[1](x, y)
    np.testing.assert_array_equal(y, x[32:])


def test_the_ir_round_trips():
    bodies = tuple(body for dtype, body, _ in CASES.values() if dtype == "float16")
    assert_round_trips(copies, asc.half, asc.half, 0, bodies)
