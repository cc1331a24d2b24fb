"""Register loads and stores, against NumPy."""

import ml_dtypes
import numpy as np

import ascpy as asc
from ascpy import reg
from support.register_cases import UNTOUCHED, RegisterCases, lanes, loaded, numbers, store

cases = RegisterCases()


def blank(dtype, count):
    return np.full(count * np.dtype(dtype).itemsize, UNTOUCHED, np.uint8).view(dtype)


def patterns(dist, seed):
    """Two registers of random bits, as wide as the distribution's name says."""
    bits = dist.name.partition("_B")[2].rpartition("B")[2]
    dtype = np.dtype(f"uint{bits if bits.isdigit() else 16}")
    return np.frombuffer(np.random.default_rng(seed).bytes(512), dtype)


@asc.vf
def load_with(y, a, dist):
    registers = [reg.RegTensor(a.dtype) for _ in range(2 if "INTLV" in dist.name else 1)]
    reg.load_align(*registers, a, dist)
    for n, register in enumerate(registers):
        store(y + n * reg.lanes(y.dtype), register)


for dist in reg.LoadDist:
    a = patterns(dist, 0)
    n = lanes(a.dtype)
    result = {
        "NORM": a[:n],
        "BRC": np.full(n, a[0]),
        "US": a[: n // 2].repeat(2),
        "DS": a[::2],
        "UNPACK": a[: n // 2].astype(f"u{2 * a.itemsize}").view(a.dtype),
        "UNPACK4": a[:64].astype(np.uint32).view(a.dtype),
        "E2B": a[:8].repeat(n // 8),
        "BLK": np.tile(a[: n // 8], 8),
        "DINTLV": a.reshape(-1, 2).T.ravel(),
    }[dist.name.split("_")[1]]
    cases.add(f"load_align-{dist.name}", load_with, [a], result, dist)


@asc.vf
def store_with(y, a, dist):
    registers = [loaded(a + n * reg.lanes(a.dtype)) for n in range(1 + ("INTLV" in dist.name))]
    reg.store_align(reg.view(y, a.dtype), *registers, reg.create_mask(a.dtype), dist)


for dist in reg.StoreDist:
    a = patterns(dist, 1)
    first = a[: lanes(a.dtype)]
    result = {
        "NORM": first,
        "FIRST": a[:1],
        "PACK": first.astype(f"u{max(a.itemsize // 2, 1)}"),
        "PACK4": first.astype(np.uint8),
        "INTLV": a.reshape(2, -1).T.ravel(),
    }[dist.name.split("_")[1]]
    cases.add(f"store_align-{dist.name}", store_with, [a], result, dist)


@asc.vf
def move_masks(y, a, load_dist, store_dist, stride):
    src, dst, mask = reg.Cursor(a), reg.Cursor(y), reg.MaskReg()
    for _ in range(2):
        reg.load_align(mask, src, 64, load_dist)
        reg.store_align(dst, mask, stride, store_dist)


a = numbers("uint8", 2)
rows = np.unpackbits(a[:128], bitorder="little").reshape(2, 512)
for load_dist, store_dist, bits in [
    ("NORM", "NORM", rows[:, :256]),
    ("US", "NORM", rows[:, :128].repeat(2, axis=1)),
    ("DS", "NORM", rows[:, ::2]),
    ("NORM", "PACK", rows[:, :256:2]),
]:
    dists = reg.MaskDist[f"DIST_{load_dist}"], reg.MaskDist[f"DIST_{store_dist}"]
    result = np.packbits(bits, bitorder="little")
    cases.add(f"masks-{load_dist}-{store_dist}", move_masks, [a], result, *dists, len(result) // 2)


@asc.vf
def transpose_registers(y, a):
    value, mask = reg.RegTensor(y.dtype), reg.create_mask(y.dtype)
    for row in range(2):
        for col in range(3):
            reg.load_align(value, a, reg.create_addr_reg(y.dtype, row, 192, col, 64))
            reg.store_align(y, value, reg.create_addr_reg(y.dtype, row, 64, col, 128), mask)


a = numbers("float32", 3, 384)
cases.add("create_addr_reg", transpose_registers, [a], a.reshape(2, 3, 64).swapaxes(0, 1).ravel())


@asc.vf
def every_other_register(y, a, loops: int):
    src, dst, value = reg.Cursor(a), reg.Cursor(y), reg.RegTensor(y.dtype)
    for _ in range(loops):
        reg.load_align(value, src, 128)
        reg.store_align(dst, value, 64, reg.create_mask(y.dtype))
    # The addresses that the cursors started from have not moved.
    reg.store_align(dst, loaded(a), reg.create_mask(y.dtype))


for loops in (0, 3):
    result = np.append(a.reshape(3, 128)[:loops, :64], a[:64])
    cases.add(f"cursors-{loops}", every_other_register, [a], result, loops)


@asc.vf
def restride(y, a, advance):
    value, mask = reg.RegTensor(y.dtype), reg.create_mask(y.dtype)
    src, dst = reg.Cursor(a), reg.Cursor(y)
    for n in range(2):
        if advance:
            reg.load_blocks(value, src, 3, 1, mask)
            reg.store_blocks(dst, value, 2, 1, mask)
        else:
            reg.load_blocks(value, a + 8 * n, 3, mask)
            reg.store_blocks(y + 8 * n, value, 2, mask)


for advance in (False, True):
    cases.add(f"blocks-{advance}", restride, [a], a[:192].reshape(8, 24)[:, :16].ravel(), advance)


@asc.vf
def unaligned_once(y, a, count):
    value = reg.RegTensor(y.dtype)
    reg.load(value, a + 3)
    reg.store(y + 1, value, *count)


@asc.vf
def compact_rows(y, a, rows: int, cols: int, pitch: int):
    src, dst, value = reg.Cursor(a + 1), reg.Cursor(y), reg.RegTensor(y.dtype)
    ahead, behind = reg.UnalignRegForLoad(), reg.UnalignRegForStore()
    reg.load_unalign_pre(ahead, src)
    for _ in range(rows):
        reg.load_unalign(value, ahead, src, pitch)
        reg.store_unalign(dst, value, behind, cols)
    reg.load_unalign_pre(ahead, a + 2)
    reg.load_unalign(value, ahead, a + 2)
    reg.store_unalign(dst, value, behind, 1)
    reg.store_unalign_post(dst, behind)


for dtype in ("uint8", "float16", "int64"):
    a = numbers(dtype, 4, 4 * lanes(dtype))
    for count in (5, lanes(dtype)):
        result = np.append(blank(dtype, 1), a[3 : 3 + count])
        cases.add(f"load-store-{dtype}-{count}", unaligned_once, [a], result, (5,) * (count == 5))
    result = np.append(a[1:67].reshape(6, 11)[:, :7], a[2])
    cases.add(f"unalign-{dtype}", compact_rows, [a], result, 6, 7, 11)


@asc.vf
def sign_bits(y, a):
    dst, behind, negative = reg.Cursor(y), reg.UnalignRegForStore(), reg.MaskReg()
    for n in range(3):
        reg.compares(negative, loaded(a + 64 * n), 0, reg.create_mask(a.dtype), asc.CMPMODE.LT)
        reg.store_unalign(dst, negative, behind)
    reg.store_unalign_post(dst, behind)


a = numbers("int32", 5, 192)
cases.add("store_unalign-mask", sign_bits, [a], np.packbits(a < 0, bitorder="little").view("u4"))


@asc.vf
def take(y, a, index, call):
    value = reg.RegTensor(y.dtype)
    call(value, a, loaded(index), reg.create_mask(y.dtype))
    store(y, value)


@asc.vf
def put(y, a, index):
    reg.scatter(y, loaded(a), loaded(index), reg.create_mask(index.dtype))


for dtype, held, index_dtype in [
    ("uint8", "uint16", "uint16"),
    ("float16", "float16", "uint16"),
    ("float32", "float32", "uint32"),
    ("int64", "int64", "uint64"),
]:
    a, n = numbers(dtype, 6, 256), lanes(held)
    index = np.random.default_rng(7).permutation(n).astype(index_dtype)
    cases.add(f"gather-{dtype}", take, [a, 2 * index], a[2 * index].astype(held), reg.gather)
    stored = a[::2] if dtype == "uint8" else a[:n]
    cases.add(f"scatter-{dtype}", put, [a, index], stored[np.argsort(index)])

a, order = numbers("float32", 8, 128), np.uint32([9, 0, 15, 3, 3, 7, 1, 12])
cases.add("gather_blocks", take, [a, order * 32], a.reshape(16, 8)[order], reg.gather_blocks)


@asc.vf
def round_trip(y, a):
    store(y, loaded(a))
    reg.local_mem_bar()
    store(y + 64, loaded(y))


cases.add("local_mem_bar", round_trip, [a], np.tile(a[:64], 2))


@asc.vf
def widen_nibbles(y, a, dtype):
    nibbles, wide = reg.RegTensor(dtype), reg.RegTensor(y.dtype)
    reg.load_align(nibbles, reg.view(a + 64, dtype), reg.LoadDist.DIST_UNPACK4_B8)
    reg.cast(wide, nibbles, reg.create_mask(dtype))
    store(y, wide)


a = numbers("uint8", 9)
nibbles = np.stack([a[64:128] & 15, a[64:128] >> 4], axis=1).ravel()
for narrow, wide in [("int4", "int16"), ("float4_e2m1fn", ml_dtypes.bfloat16)]:
    result = nibbles.view(getattr(ml_dtypes, narrow)).astype(np.float32).astype(wide)
    cases.add(f"narrow-{narrow}", widen_nibbles, [a], result, asc.DataType(narrow))


@cases.each()
def test_equals_numpy(index):
    cases.check(index)
