"""The reductions of LocalTensors, against NumPy."""

from types import SimpleNamespace

import numpy as np
import pytest

import ascpy as asc
from support.bench import Bench
from support.elements import bits_of, draw, dtypes, encode, is_integer, rounded
from support.ir_text import assert_round_trips
from support.snippets import ARGUMENTS, assert_refused, kernel_with, source_with
from support.vector_forms import COUNT_FORMS, MASK_FORMS, NBYTES, Call

FLOATS, ORDERED = dtypes("f16 f32"), dtypes("s16 u16 s32 u32 f16 f32")
WIDER = {"int16": "int32", "uint16": "uint32"}
BENCH, CASES = Bench(NBYTES), {}
OLD_BYTES = draw("uint8", NBYTES, 0)


def source(dtype):
    """Floats are small whole numbers, so that they have ties, and sum exactly in any order."""
    values = draw(dtype, NBYTES, 1)
    return values if is_integer(dtype) else np.round(values) + 0.0


def case(name, dtype, values, body, results, dst_dtype=None):
    """`results` are the bytes that `body` must write, by offset. It is given dst as `t.dst`."""

    def run(t):
        dst = t.d.reinterpret_cast(asc.DataType(dst_dtype or dtype))
        body(SimpleNamespace(**vars(t), dst=dst))

    expected = OLD_BYTES.copy()
    for offset, written in results.items():
        expected[offset : offset + len(written)] = written
    result = BENCH.add(run, ("uint8", OLD_BYTES), (dtype, values), (dtype, values))
    CASES[f"{name}-{dtype}-{len(CASES)}"] = result, expected


def index_bytes(index, dtype):
    return encode([index], f"uint{bits_of(dtype)}")


def forms_for(dtype, forms):
    return forms if dtype == "float32" else forms[1:3]


def add_each(name, dtype, form, order=None):
    """The results of a repeat go to every other place, from the second."""
    call, values, kind = Call(form, [dtype] * 2), source(dtype), name.rpartition("_")[2]
    dst_dtype = WIDER.get(dtype, dtype) if kind == "sum" else dtype
    members = {"pair": 2, "block": call.lanes // 8}.get(name.partition("_")[0], call.lanes)
    places, chosen = call.positions(), values[call.indices(1)]

    def result_of(group):
        is_member = places // members == group
        if not is_member.any():
            return encode([{"sum": 0, "max": -np.inf, "min": np.inf}[kind]], dtype)
        value = encode([getattr(chosen[is_member], kind)()], dst_dtype)
        if order in (None, "ONLY_VALUE"):
            return value
        lane = places[is_member][getattr(chosen[is_member], f"arg{kind}")()] % members
        if order == "ONLY_INDEX":
            return index_bytes(lane, "uint32")
        return np.concatenate([value, index_bytes(lane, dtype)][:: 1 if order[0] == "V" else -1])

    groups = call.lanes // members
    rows = [
        np.concatenate([result_of(repeat * groups + group) for group in range(groups)])
        for repeat in range(places[-1] // call.lanes + 1)
    ]

    def body(t):
        number, (block, repeat) = t.late if form.is_late else int, call.strides[1]
        first = {"dst": t.dst[len(rows[0]) * 8 // bits_of(dst_dtype) :], "src": t.a}
        with call.mode():
            mask = {"mask": call.mask(t.a.dtype, number)}
            repeats = {"repeat" if "block" in name else "repeat_time": number(3)}
            strides = {"dst_rep_stride": number(2), "src_blk_stride": number(block)}
            if name == "repeat_reduce_sum":
                strides = {"dst_blk_stride": 0, **dict(reversed(strides.items()))}
            arguments = first | (mask | repeats if "whole" in name else repeats | mask) | strides
            arguments |= {"src_rep_stride": number(repeat)}
            arguments |= {"order": asc.ReduceOrder[f"ORDER_{order}"]} if order else {}
            call.invoke(getattr(asc, name), arguments)

    results = {(2 * n + 1) * len(row): row for n, row in enumerate(rows)}
    case(name, dtype, values, body, results, dst_dtype)


def add_all(kind, dtype, form, with_index=False):
    call, values = Call(form, [dtype] * 2), source(dtype)
    call.strides[1] = 1, 11 if form.is_strided else 8
    if form.kind == "count" and form.is_late:
        call.length = len(values) - 3
    chosen = values[call.indices(1)]
    written = encode([getattr(chosen, kind)()], dtype)
    if with_index:
        indices = call.positions() if call.is_counted else call.indices(1)
        index = indices[getattr(chosen, f"arg{kind}")()]
        written = np.concatenate([written, index_bytes(index, dtype)])

    def body(t):
        number = t.late if form.is_late else int
        arguments = {"dst": t.dst[3:], "src": t.a, "shared_tmp_buffer": t.b}
        with call.mode():
            if form.kind == "count":
                arguments |= {"count": number(call.length)}
            else:
                arguments |= {"mask": call.mask(t.a.dtype, number), "repeat_time": number(3)}
                arguments |= {"src_rep_stride": number(call.strides[1][1])}
            arguments |= {"cal_index": number(1) > 0} if with_index else {}
            call.invoke(getattr(asc, f"reduce_{kind}"), arguments)

    case(f"reduce_{kind}", dtype, values, body, {3 * bits_of(dtype) // 8: written})


for dtype in ORDERED:
    for form in forms_for(dtype, MASK_FORMS):
        add_each("whole_reduce_sum", dtype, form)
        if form.kind == "continuous":
            add_each("repeat_reduce_sum", dtype, form)
        for name in ("block_reduce_sum", "block_reduce_max", "block_reduce_min", "pair_reduce_sum"):
            if dtype in FLOATS:
                add_each(name, dtype, form)
        orders = ("VALUE_INDEX", "INDEX_VALUE", "ONLY_VALUE", "ONLY_INDEX")
        for n, order in enumerate(orders, form.kind == "bits"):
            add_each(f"whole_reduce_{('max', 'min')[n % 2]}", dtype, form, order)
for dtype in [*ORDERED, "int64", "uint64"]:
    own_masks = [form for form in MASK_FORMS if not form.from_state]
    for form in COUNT_FORMS + forms_for(dtype, own_masks) * (dtype in ORDERED):
        add_all("max", dtype, form, with_index=form.by_keyword)
        add_all("min", dtype, form, with_index=not form.is_late)
        if dtype not in WIDER:
            add_all("sum", dtype, form)
for dtype in FLOATS:
    size = NBYTES * 8 // bits_of(dtype)
    case(
        "lowest-finite",
        *(dtype, np.full(size, -np.inf), lambda t: asc.reduce_max(t.dst, t.a, t.a, 200)),
        {0: encode([np.finfo(dtype).min], dtype)},
    )
    case(
        "empty-mask",
        *(dtype, source(dtype), lambda t: asc.block_reduce_min(t.dst, t.a, 2, 0, 1, 1, 8)),
        {0: encode([np.inf] * 16, dtype)},
    )
    rows = rounded(np.random.default_rng(2).normal(size=size), dtype).astype(dtype)
    sums = rows
    while sums.size > 8:
        sums = sums[::2] + sums[1::2]
    case(
        "rounds-at-each-level",
        *(
            dtype,
            rows,
            lambda t: asc.whole_reduce_sum(t.dst, t.a, 256 // t.a.dtype.sizeof(), 8, 1, 1, 8),
        ),
        {0: encode(sums, dtype)},
    )


@pytest.mark.parametrize("name", CASES)
def test_matches_numpy(name):
    result, expected = CASES[name]
    np.testing.assert_array_equal(result(), expected)


@pytest.mark.parametrize(
    "case",
    [
        ("asc.reduce_sum(<<i, i, i|h, h, h>>, 64)", "does not take int16"),
        ("asc.reduce_max(q, q, q, <<32, 1, 8|32>>)", "int64 in this form"),
        ("asc.reduce_sum(f, f, <<u|f>>, 64)", "cannot mix"),
        ("asc.whole_reduce_sum(<<i|i.reinterpret_cast(asc.int32)>>, i, 9, 1, 1, 1, 8)", "int32"),
        ("asc.reduce_min(f, f, f, <<0|1>>)", "count of asc.reduce_min is 0"),
        ("asc.reduce_min(f, f, f, <<0|1>>, 1, 8)", "no element to reduce"),
        ("asc.reduce_sum(f, f, f, 64, <<17|16>>, 8)", "src of asc.reduce_sum reaches 4,352"),
        ("asc.reduce_sum(f, f, f[1016:], <<513|512>>)", "shared_tmp_buffer", "reaches 36"),
        ("asc.reduce_max(f[1023:], f, f, 64, <<True|False>>)", "dst of asc.reduce_max reaches 8"),
        ("asc.reduce_max(h, big, h, <<65_536|65_535>>, True)", "16-bit index"),
        ("asc.reduce_max(f, f[<<1|8>>:], f, 64)", "src", "32-byte aligned"),
        ("asc.block_reduce_sum(h[<<4|8>>:], h, 1, 128, 1, 1, 8)", "16-byte aligned"),
        ("asc.block_reduce_sum(f, f, <<256|255>>, 64, 0, 1, 0)", "0 to 255", "use a loop"),
        ("asc.pair_reduce_sum(f, f, 2, 1, <<32|31>>, 1, 8)", "dst", "reaches 4,224"),
        ("asc.whole_reduce_max(f[1016:], f, 64, <<5|4>>, 1, 1, 8)", "dst", "reaches 40"),
        ("asc.whole_reduce_sum(f, f, 64, 1, 1, <<19|18>>, 8)", "src", "reaches 4,288"),
        ("asc.whole_reduce_sum(f, f, [1, <<1|0>>], 1, 1, 1, 8)", "beyond the 64 lanes"),
    ],
)
def test_refusals(case):
    assert_refused(*case)


@pytest.mark.parametrize(
    "case",
    [
        ("asc.whole_reduce_sum(f, f, 128, <<16|15>>, 0, 1, 8)", "src", "reaches 4,352"),
        ("asc.block_reduce_sum(f[1008:], f, 1, <<129|128>>, 0, 1, 8)", "dst", "reaches 96"),
    ],
)
def test_a_dst_stride_of_zero_reaches_further_in_counter_mode(case):
    assert_refused(f"asc.set_mask_count()\n{case[0]}\nasc.set_mask_norm()", *case[1:])


def test_an_integer_sum_needs_no_pipe():
    assert "TPipe" not in source_with("asc.reduce_sum(q, q, q, n)")


def test_each_form_round_trips():
    calls = ["reduce_sum(f, f, f, n)", "repeat_reduce_sum(f, f, 1, n, 0, 1, 1, 8)"]
    for mask in ("n", "[n, 0]"):
        calls += [
            f"reduce_max(f, f, f, {mask}, 2, 8, n > 3)",
            f"whole_reduce_min(i, i, {mask}, 2, 1, 1, 8, asc.ReduceOrder.ORDER_ONLY_INDEX)",
            f"block_reduce_sum(h, h, 2, {mask}, 1, 1, 8)",
            f"pair_reduce_sum(h, h, 2, {mask}, 1, 1, 8, is_set_mask=False)",
        ]
    assert_round_trips(kernel_with("\n".join(f"asc.{call}" for call in calls)), *ARGUMENTS)
