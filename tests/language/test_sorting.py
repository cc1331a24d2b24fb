"""Sorts and merges against NumPy's stable sort, with their refusals and faults."""

import functools

import numpy as np
import pytest

import ascpy as asc
from support.chosen_cases import Cases
from support.ir_text import assert_round_trips
from support.kernels import gm
from support.snippets import assert_refused, source_with

CASES = Cases(64 * 1024)
F32, U32, Lists, Info = asc.float32, asc.uint32, asc.MrgSortSrcList, asc.MrgSort4Info
BOTH = pytest.mark.parametrize("name", ["float16", "float32"])
MOST = 255 * 32


def typed(body):
    return {
        name: CASES.add(functools.partial(body, dtype=asc.DataType(name)))
        for name in ("float16", "float32")
    }


def scores_of(name, count, seed=0):
    """Many ties, and both infinities."""
    scores = (np.random.default_rng(seed).integers(-50, 50, count) / 4).astype(name)
    scores[3:5] = np.inf, -np.inf
    return scores


def pairs_of(scores, indices):
    kind = np.dtype({"names": ["s", "i"], "formats": [scores.dtype, "u4"], "offsets": [0, 4]})
    pairs = np.zeros(len(scores), kind)
    pairs["s"], pairs["i"] = scores, indices
    return pairs


def descending(pairs):
    return pairs[np.argsort(-pairs["s"], kind="stable")]


def assert_holds(raw, expected):
    assert raw[: expected.nbytes].view(expected.dtype).tolist() == expected.tolist()
    assert not raw[expected.nbytes :].any()


def operands(t, dtype):
    return t.d(dtype), t.a(dtype)[4 * MOST // dtype.sizeof() :], t.a(U32)


SORTS = {
    "sort32": (5, 32, typed(lambda t, dtype: asc.sort32(*operands(t, dtype), repeat_time=5))),
    "sort": (3, 32, typed(lambda t, dtype: asc.sort(*operands(t, dtype), t.b(dtype)[16:], 3))),
    **{
        f"full sort of {n}": (
            *(n, 32 * n),
            typed(lambda t, dtype, n=n: asc.sort(*operands(t, dtype), t.b(dtype), t.late(n), True)),
        )
        for n in (1, 7, 255)
    },
}


@BOTH
@pytest.mark.parametrize("case", SORTS)
def test_sorts_are_stable_and_descending(case, name):
    repeats, group, bodies = SORTS[case]
    scores, indices = scores_of(name, MOST), 2**32 - 1 - np.arange(MOST, dtype=np.uint32)
    raw, _ = CASES.run(bodies[name], [indices, scores])
    groups = pairs_of(scores, indices)[: 32 * repeats].reshape(-1, group)
    assert_holds(raw, np.concatenate([*map(descending, groups)], dtype=groups.dtype))


def lists_of(t, dtype, lengths):
    starts = np.cumsum([0, *lengths[:-1]])
    return Lists(dtype, *[t.a(dtype)[asc.get_sort_offset(at, dtype) :] for at in starts])


def sorted_lists(name, lengths):
    pairs = pairs_of(scores_of(name, sum(lengths), seed=1), np.arange(sum(lengths)))
    return [descending(part) for part in np.split(pairs, np.cumsum(lengths)[:-1])]


def joined(lists):
    return np.concatenate(lists, dtype=lists[0].dtype)


def by_info(t, dtype, lengths, repeats):
    padded = [*map(t.late, lengths), 0, 0][:4]
    info = Info(padded, valid_bit=2 ** len(lengths) - 1, repeat_times=repeats)
    asc.mrg_sort(t.d(dtype), lists_of(t, dtype, lengths), info)


def by_lists(t, dtype, lengths, repeats):
    counts, valid_bit = asc.array(asc.int32, [*lengths, 9, 9][:4]), 2 ** len(lengths) - 1
    asc.mrg_sort(t.d(dtype), lists_of(t, dtype, lengths), counts, [0] * 4, valid_bit, repeats)


MERGES = [
    (lengths, repeats, typed(functools.partial(form, lengths=lengths, repeats=repeats)))
    for form in (by_info, by_lists)
    for lengths, repeats in [((4095, 3), 1), ((5, 0, 33), 1), ((7, 9, 1, 64), 1), ((6,) * 4, 3)]
]


@BOTH
@pytest.mark.parametrize(("lengths", "repeats", "bodies"), MERGES)
def test_merges_prefer_the_earlier_list(lengths, repeats, bodies, name):
    lists = sorted_lists(name, lengths * repeats)
    raw, _ = CASES.run(bodies[name], lists)
    steps = range(0, len(lists), len(lengths))
    assert_holds(raw, joined([descending(joined(lists[n : n + len(lengths)])) for n in steps]))


LENGTHS = 20, 9, 31, 14


def report(t, counts):
    for n, count in enumerate(counts):
        t.y.set_value(n, count)


@CASES.add
def stops_by_info(t):
    asc.mrg_sort(t.d(F32), lists_of(t, F32, LENGTHS), params=Info(LENGTHS, True))
    report(t, asc.get_mrg_sort_result())


@CASES.add
def stops_by_lists(t):
    taken = asc.array(U32, 4)
    lists = lists_of(t, F32, LENGTHS)
    asc.mrg_sort(t.d(F32), lists, LENGTHS, taken, 15, repeat_time=1, is_exhausted_suspension=True)
    report(t, taken)


@pytest.mark.parametrize("body", [stops_by_info, stops_by_lists])
def test_a_merge_can_stop_when_a_list_runs_out(body):
    lists = sorted_lists("float32", LENGTHS)
    raw, counts = CASES.run(body, lists)
    merged = descending(joined(lists))
    merged = merged[: 1 + min(merged["i"].tolist().index(part["i"][-1]) for part in lists)]
    assert len(merged) < sum(LENGTHS)
    assert_holds(raw, merged)
    assert counts[:4].tolist() == [np.isin(part["i"], merged["i"]).sum() for part in lists]


EXTRACTS = typed(lambda t, dtype: asc.adv.extract(t.d(dtype)[256:], t.d(U32), t.a(dtype), 3))


@BOTH
def test_extract_splits_pairs(name):
    pairs = pairs_of(scores_of(name, 128), np.arange(128) + 2**31)
    raw, _ = CASES.run(EXTRACTS[name], [pairs])
    assert raw.view("u4")[:97].tolist() == [*pairs["i"][:96], 0]
    assert raw.view(name)[256:][:97].tolist() == [*pairs["s"][:96], 0]


def merge(t, info, dst=None, starts=(0, 16, 32, 48)):
    lists = Lists(F32, *[t.a(F32)[start:] for start in starts])
    asc.mrg_sort(t.d(F32) if dst is None else dst, lists, info)


def merge_unsorted(t):
    t.a(F32).set_value(18, t.either(1, -1))
    merge(t, Info([8, 2, 8, 8]))


def count_after(t, stops):
    merge(t, Info([8] * 4, stops))
    asc.get_mrg_sort_result()


def sort_undefined(t):
    asc.duplicate(t.b(F32), 1, t.either(31, 32))
    asc.sort32(t.d(F32), t.b(F32), t.a(U32), 1)


def read_scratch(t):
    asc.sort(t.b(F32), t.a(F32), t.a(U32), t.b(F32)[64:], 1, True)
    asc.adds(t.d(F32), t.b(F32), 0, t.either(72, 64))


def merge_while_loading(t):
    asc.data_copy(t.a(F32)[t.either(48, 64) :], t.x, 8)
    merge(t, Info([8] * 4))


FAULTS = [
    ("bad-argument", "repeatTime", lambda t: asc.sort32(*operands(t, F32), t.either(256, 255))),
    (
        *("out-of-bounds", "dst"),
        lambda t: asc.sort32(t.d(F32)[-64 + 16384 :], t.a(F32), t.a(U32), t.either(2, 1)),
    ),
    (
        *("bad-argument", "over bytes of the scores"),
        lambda t: asc.sort32(t.a(F32), t.a(F32), t.d(U32), t.either(2, 1)),
    ),
    (
        *("bad-argument", "tmp over bytes of dst"),
        lambda t: asc.sort(t.b(F32), t.a(F32), t.a(U32), t.b(F32)[t.either(56, 64) :], 1, True),
    ),
    (
        *("bad-argument", "dstIndex over bytes of sorted"),
        lambda t: asc.adv.extract(t.d(F32), t.a(U32)[t.either(64, 0) :], t.a(F32), 2),
    ),
    ("bad-argument", "valid", lambda t: merge(t, Info([8] * 4, False, t.either(5, 7)))),
    ("bad-argument", "4095", lambda t: merge(t, Info([8, t.either(4096, 4095), 8, 8]))),
    (
        *("bad-argument", "end to end"),
        lambda t: merge(t, Info([8] * 4, repeat_times=2), starts=(0, 16, 32, t.either(50, 48))),
    ),
    ("misaligned", "src2", lambda t: merge(t, Info([1] * 4), starts=(0, t.either(3, 2), 4, 6))),
    (
        *("bad-argument", "over bytes of src4"),
        lambda t: merge(t, Info([8] * 4), dst=t.a(F32)[t.either(56, 64) :]),
    ),
    ("bad-argument", "src2 is not in descending order at pair 1", merge_unsorted),
    ("uninitialized", "no counts", lambda t: count_after(t, t.either(0, 1) == 1)),
    ("uninitialized", "store", sort_undefined),
    ("uninitialized", "store", read_scratch),
    ("race", "src4", merge_while_loading),
]
for _, _, wrong in FAULTS:
    CASES.add(wrong)


@pytest.mark.parametrize(("kind", "text", "body"), FAULTS, ids=[text for _, text, _ in FAULTS])
def test_faults(kind, text, body):
    CASES.assert_faults(body, kind, text)


@asc.jit
def sorted_rows(x: asc.GlobalAddress, index: asc.GlobalAddress, y: asc.GlobalAddress, rows: int):
    """Merges each row, once sorted, with 64 pairs that a load brings."""
    indices, prepared = asc.LocalTensorAuto(U32, 64), asc.LocalTensor()
    asc.data_copy(indices, gm(index), 64)
    for row in range(rows):
        scores, loaded = asc.LocalTensorAuto(F32, 64), asc.LocalTensorAuto(F32, 128)
        pairs, tmp, merged = (asc.LocalTensorAuto(F32, asc.get_sort_len(n)) for n in (64, 64, 128))
        asc.data_copy(scores, gm(x)[row * 192 :], 64)
        asc.adv.concat(prepared, scores, tmp, 4)
        asc.sort(pairs, prepared, indices, tmp, 2, is_full_sort=True)
        asc.data_copy(loaded, gm(x)[row * 192 + 64 :], 128)
        asc.mrg_sort(merged, Lists(F32, pairs, loaded), Info([64, 64, 0, 0], valid_bit=3))
        asc.data_copy(gm(y)[row * 256 :], merged, 256)


def test_automatic_sync_sees_every_list():
    indices = np.arange(64, dtype=np.uint32)
    rows = [pairs_of(scores_of("float32", 64, seed), indices) for seed in range(5)]
    others = [descending(pairs_of(scores_of("float32", 64, 9 + n), indices + 64)) for n in range(5)]
    x = np.concatenate(
        [p for r, o in zip(rows, others, strict=True) for p in (r["s"], o.view("f4"))]
    )
    y = np.zeros(5 * 256, np.float32)
    sorted_rows[1](x, indices, y, 5)
    expected = [descending(joined(both)) for both in zip(rows, others, strict=True)]
    assert_holds(y.view(np.uint8), joined(expected))


def test_ir_round_trips():
    assert_round_trips(sorted_rows, F32, U32, F32, 0)
    few = Cases(1024)
    few.bodies = [stops_by_info, stops_by_lists, read_scratch, sort_undefined]
    assert_round_trips(few.kernel, *few.arguments(F32))


BY_HAND = """
#include "kernel_operator.h"
extern "C" __global__ __vector__ void lengths(__gm__ uint32_t* y)
{
    AscendC::GlobalTensor<uint32_t> y_gm;
    y_gm.SetGlobalBuffer(y);
    AscendC::LocalTensor<half> concat, src(AscendC::TPosition::VECIN, 0, 96);
    AscendC::Concat(concat, src, src, 6);
    y_gm.SetValue(0, concat.GetSize());
    y_gm.SetValue(1, AscendC::GetSortLen<half>(5));
    y_gm.SetValue(2, AscendC::GetSortOffset<float>(5));
}
"""


def test_the_model_has_what_only_cpp_calls(tmp_path):
    (path := tmp_path / "lengths.cpp").write_text(BY_HAND)
    y = np.zeros(3, np.uint32)
    asc.load_cpp(path, "lengths")[1](y)
    assert y.tolist() == [96, 20, 10]


def test_lengths_of_constants_are_constants():
    assert [asc.get_sort_len(100), asc.get_sort_offset(10, asc.half)] == [200, 40]


SETUP = """\
k, s = f.reinterpret_cast(asc.uint32), asc.MrgSortSrcList(asc.half, h, h[4:], h, h)
Info, Lists = asc.MrgSort4Info, asc.MrgSortSrcList
"""


def test_a_merge_reads_as_the_vendor_writes_it():
    source = source_with(SETUP + "asc.mrg_sort(big, s, Info([1, n, 3, 4], valid_bit=7))")
    assert "uint16_t lengths[4] = {1, static_cast<uint16_t>(n), 3, 4};" in source
    assert "AscendC::MrgSort4Info(lengths, false, 7, 1));" in source


@pytest.mark.parametrize(
    ("twins", "text"),
    [
        ("asc.sort32(big, h, k, <<256|32>>)", "takes 0 to 255"),
        ("asc.sort32(h, big, k, <<17|16>>)", "dst of asc.sort32 reaches 4,352 bytes"),
        ("asc.sort32(big, big, k, <<33|32>>)", "src1 of asc.sort32 reaches 4,224 bytes"),
        ("asc.sort32(big, h, <<i|k>>, 1)", "does not take"),
        ("asc.sort(big, big, k, h, 17, <<True|False>>)", "tmp of asc.sort reaches 4,352"),
        ("asc.sort(big, big, k, h, 1, <<n > 0|True>>)", "known at compile time"),
        ("asc.adv.extract(big, k, h, <<17|16>>)", "src of asc.adv.extract reaches"),
        ("asc.mrg_sort(big, s, Info([1] * 4, valid_bit=<<1|3>>))", "use 3, 7 or 15"),
        ("asc.mrg_sort(big, s, Info([1] * <<3|4>>))", "four integers"),
        ("asc.mrg_sort(big, Lists(asc.half, *[big] * 4), Info([<<4096|4095>>] * 4))", "4,095"),
        ("asc.mrg_sort(big, s, Info([1, <<512|511>>, 1, 1]))", "src2 of asc.mrg_sort reaches"),
        ("asc.mrg_sort(h, s, Info([200] * 4, <<False|True>>))", "dst of asc.mrg_sort reaches"),
        ("asc.mrg_sort(big, s, [1, 1, 1, <<2|1>>], [0] * 4, 15, 2)", "lists of one length"),
        ("asc.mrg_sort(big, s, [1] * 4, asc.array(asc.<<int8|uint32>>, 4), 15, 1)", "four uint32"),
        ("asc.mrg_sort(big, s, [1] * 4, [0] * 4, 15<<|, 1>>)", "'repeat_time'"),
        ("asc.mrg_sort(big, <<h|s>>, Info([1] * 4))", "must be a MrgSortSrcList"),
        ("asc.mrg_sort(big, Lists(asc.half, h, h), Info([1] * 4, False, <<n|3>>))", "valid_bit=3"),
        ("asc.mrg_sort(big, Lists(asc.half, h, h[<<2|4>>:], h, h), Info([1] * 4))", "8-byte"),
        ("Lists(asc.half, h, <<f|h>>)", "src2 of asc.MrgSortSrcList must be a LocalTensor of"),
        ("asc.get_sort_len(8, asc.<<bfloat16|half>>)", "does not sort bfloat16"),
        ("asc.sort32(big, h, k, 1)\nasc.get_sort_len(8<<|, asc.half>>)  # here", "sorts float16"),
        ("asc.get_sort_offset(8<<|, asc.half>>)  # here\nasc.sort32(big, h, k, 1)", "no dtype"),
        ("asc.adv.concat(h, <<f|big>>, h, 1)", "of one dtype"),
        (
            "for _ in range(n):\n    asc.abs(<<h|big>>, big, 8)\n"
            "    asc.adv.concat(h, big, big, 1)  # here",
            "depend on the path",
        ),
        (
            "if n:\n    asc.adv.concat(h, big, big, 1)\nasc.abs(big, <<h|big>>, 8)",
            "does not exist here",
        ),
        ("asc.<<rp_sort16(big, h|sort32(big, h, k>>, 1)", "use asc.sort32"),
        ("asc.<<mrg_sort4|mrg_sort>>(big, s, Info([1] * 4))", "use asc.mrg_sort"),
    ],
)
def test_refusals(twins, text):
    assert_refused(SETUP + twins, text)
