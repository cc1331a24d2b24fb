"""Masks, and moving lanes between registers, against NumPy."""

import numpy as np

import ascpy as asc
from ascpy import reg
from support.register_cases import RegisterCases, lanes, loaded, numbers, store

cases = RegisterCases()
HALVES = [(reg.HighLowPart.LOWEST, 0), (reg.HighLowPart.HIGHEST, 1)]


def packed(bits):
    return np.packbits(np.asarray(bits, bool), bitorder="little")


@asc.vf
def loaded_mask(address):
    mask = reg.MaskReg()
    reg.load_align(mask, address)
    return mask


@asc.vf
def ones_in_pattern(y, pattern):
    ones = reg.RegTensor(y.dtype)
    reg.duplicate(ones, 1, reg.create_mask(y.dtype, pattern))
    store(y, ones)


lane = np.arange(128)
for pattern in reg.MaskPattern:
    prefix = {"ALL": 128, "H": 64, "Q": 32, "ALLF": 0}.get(pattern.name)
    size = prefix if prefix is not None else int(pattern.name.lstrip("VLM"))
    chosen = lane % size == 0 if pattern.name[0] == "M" else lane < size
    cases.add(f"create_mask-{pattern.name}", ones_in_pattern, [], chosen.astype("int16"), pattern)


@asc.vf
def count_down(y, count: int):
    sevens, remaining = reg.RegTensor(y.dtype), reg.Counter(count)
    reg.duplicate(sevens, 7)
    for step in range(4):
        reg.store_align(y + step * 64, sevens, reg.update_mask(y.dtype, remaining))


for count in (0, 64, 131):
    cases.add(f"update_mask-{count}", count_down, [], np.full(count, 7, np.float32), count)


@asc.vf
def on_masks(y, a, call, sources, extra):
    result = reg.MaskReg()
    call(result, *[loaded_mask(a + 32 * n) for n in range(sources)], *extra)
    reg.store_align(y, result)


bits = numbers("uint8", 0, 3 * 256, 0, 2).astype(bool)
p, q, m = bits.reshape(3, 256)
for call, sources, result in [
    (reg.bitwise_and, 3, p & q & m),
    (reg.bitwise_or, 3, (p | q) & m),
    (reg.bitwise_xor, 3, (p ^ q) & m),
    (reg.select, 3, np.where(m, p, q)),
    (reg.bitwise_not, 2, ~p & q),
    (reg.move, 1, p),
]:
    cases.add(f"{call.__name__}-masks", on_masks, [packed(bits)], packed(result), call, sources, ())
for part, half in HALVES:
    spread = np.stack([np.split(p, 2)[half], np.zeros(128)], axis=1)
    for call, result in [
        (reg.pack, np.roll(np.pad(p[::2], (0, 128)), 128 * half)),
        (reg.unpack, spread),
    ]:
        name = f"{call.__name__}-masks-{part.name}"
        cases.add(name, on_masks, [packed(bits)], packed(result), call, 1, (part,))


@asc.vf
def shuffle(y, a, call):
    first, second, step = reg.RegTensor(y.dtype), reg.RegTensor(y.dtype), reg.lanes(y.dtype)
    call(first, second, loaded(a), loaded(a + step))
    store(y, first)
    store(y + step, second)


@asc.vf
def shuffle_masks(y, a, call):
    first, second = reg.MaskReg(), reg.MaskReg()
    call(first, second, loaded_mask(a), loaded_mask(a + 32), asc.uint8)
    reg.store_align(y, first)
    reg.store_align(y + 32, second)


for call, shape in [(reg.interleave, (2, -1)), (reg.deinterleave, (-1, 2))]:
    for dtype in ("int8", "float32"):
        a = numbers(dtype, 1, 2 * lanes(dtype))
        cases.add(f"{call.__name__}-{dtype}", shuffle, [a], a.reshape(shape).T.ravel(), call)
    result = packed(bits[:512].reshape(shape).T.ravel())
    cases.add(f"{call.__name__}-masks", shuffle_masks, [packed(bits)], result, call)


@asc.vf
def from_one(y, a, call, extra):
    result = reg.RegTensor(y.dtype)
    call(result, loaded(a), *extra)
    store(y, result)


a = numbers("int32", 2, low=-(2**31), high=2**31)
cases.add("move", from_one, [a], a, reg.move, ())
for part, half in HALVES:
    result = np.roll(np.pad(a.astype(np.uint16), (0, 64)), 64 * half)
    cases.add(f"pack-{part.name}", from_one, [a], result, reg.pack, (part,))
    result = np.split(a, 2)[half].astype(np.int64)
    cases.add(f"unpack-{part.name}", from_one, [a], result, reg.unpack, (part,))


@asc.vf
def under_mask(y, a, before, mask_bits, call):
    result = loaded(before)
    call(result, loaded(a), loaded_mask(mask_bits))
    store(y, result)


a, before = numbers("int8", 3), numbers("int8", 4)
MERGING = reg.MaskMergeMode.MERGING
for name, call, result in [
    ("move-masked", reg.move, np.where(p, a, before)),
    ("duplicate-merging", lambda y, a, m: reg.duplicate(y, 5, m, MERGING), np.where(p, 5, before)),
    ("duplicate-first-lane", reg.duplicate, np.where(p, a[0], 0)),
    (
        "duplicate-last-lane",
        lambda y, a, m: reg.duplicate(y, a, m, reg.HighLowPart.HIGHEST, MERGING),
        np.where(p, a[-1], before),
    ),
    ("squeeze", reg.squeeze, np.pad(a[p], (0, 256 - p.sum()))),
    ("unsqueeze", lambda y, a, m: reg.unsqueeze(y, m), np.cumsum(p) - p),
]:
    cases.add(name, under_mask, [a, before, packed(p)], result.astype(np.int8), call)


@asc.vf
def ramp(y, start: int, order):
    result = reg.RegTensor(y.dtype)
    reg.arange(result, start, order)
    store(y, result)


for order, step in zip(reg.IndexOrder, (1, -1), strict=True):
    for dtype in ("int16", "float32"):
        result = (np.arange(lanes(dtype))[::step] - 9).astype(dtype)
        cases.add(f"arange-{dtype}-{order.name}", ramp, [], result, -9, order)


@asc.vf
def reverse(y, a):
    index, result = reg.RegTensor(asc.uint16), reg.RegTensor(y.dtype)
    reg.arange(reg.view(index, asc.int16), order=reg.IndexOrder.DECREASE_ORDER)
    reg.permute(result, loaded(a), index)
    store(y, result)


a = numbers("float16", 5)
cases.add("permute", reverse, [a], a[::-1].copy())


@asc.vf
def double_through_a_named_view(y, a):
    value, mask = loaded(a), reg.create_mask(a.dtype)
    pattern = reg.view(value, asc.int32)
    for _ in range(3):
        reg.adds(pattern, pattern, 1 << 23, mask)
    store(reg.view(y, asc.uint8) + 256, reg.view(pattern, asc.uint8))
    store(y, value)


a = numbers("float32", 6, low=1)
cases.add("view", double_through_a_named_view, [a], np.tile(a * 8, 2))


@cases.each()
def test_equals_numpy(index):
    cases.check(index)
