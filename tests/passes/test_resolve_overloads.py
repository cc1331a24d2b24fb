"""What a call that fits no form, or has a wrong dtype or scalar, is told."""

import pytest

from support.snippets import assert_refused, source_with

FORMS = (
    "\n  asc.add(dst, src0, src1, count, is_set_mask=True)"
    "\n  asc.add(dst, src0, src1, mask: integer, repeat_times, repeat_params, is_set_mask=True)"
    "\n  asc.add(dst, src0, src1, mask: [int, int], repeat_times, repeat_params, is_set_mask=True)"
)
NEAREST = "the nearest form is asc.add(dst, src0, src1, "
REFUSALS = [
    ("asc.add(f, f, f<<|, 64>>)", "count is missing", FORMS, NEAREST + "count"),
    ("asc.add(f, f, f, 64, 1<<|, dense>>)", "repeat_params is missing", NEAREST + "mask: integer"),
    ("asc.add(f, f, f, <<mask|count>>=64)", "repeat_times is missing", NEAREST + "mask: integer"),
    (
        "asc.add(f, f, f, [1, 0], 1, <<unary|dense>>)",
        "not a UnaryRepeatParams",
        NEAREST + "mask: [",
    ),
    ("asc.add(f, f, f, 64, 1, dense, True<<, 1|>>)", "argument 8 is one too many"),
    ("asc.add(f, f, f, 64<<, count=64|>>)", "count is given twice"),
    ("asc.add(f, f, f, <<cuont|count>>=64)", "it has no parameter cuont"),
    ("asc.add(f, f, f, n <</|//>> 2)", "count must be an integer", "// instead of /"),
    ("asc.add(f, f, f, <<64.0|64>>)", "count must be an integer"),
    ("asc.add(f, <<g|f>>, f, 64)", "not a GlobalTensor of float32", "asc.data_copy"),
    ("asc.<<add|adds>>(f, f, 1.0, 64)", "src1 must be a LocalTensor", "call asc.adds"),
    ("asc.add(f, f, <<None|f>>, 64)", "asc.add cannot take None"),
    ("asc.add(f, f, f, 64, 1, dense, <<n > 0|True>>)", "must be known at compile time"),
    ("asc.add(f, f, f, [<<1.0|1>>, 0], 1, dense)", "mask must hold integers"),
    ("asc.data_copy(f, <<x|g>>, 64)", "not a GlobalAddress", "set_global_buffer"),
    ("asc.data_copy(<<g|f>>, g, 64)", "no form of asc.data_copy"),
    ("asc.<<data_copy|data_copy_pad>>(g, f, Ext(1, 4))", "belongs to asc.data_copy_pad"),
    ("asc.data_copy_pad(f, g, Ext(1, 4)<<|, Pad(f.dtype)>>)", "pad_params is missing"),
    (
        "asc.set_flag(asc.<<PipeID.PIPE_V|HardEvent.V_S>>)",
        "call it as asc.set_flag(event, event_id=0)",
    ),
    ("asc.cast(h, f, <<'rint'|CAST_RINT>>, 64)", "round_mode must be a RoundMode"),
    ("asc.TPipe().init_buffer(asc.TBuf(), <<2, |>>64)", "TPipe.init_buffer(buf, len)"),
    ("asc.NdDmaParams(f.dtype, [<<r|n>>], [1], [8])", "src_strides must hold integers"),
    # Dtypes.
    ("asc.add(f, f, <<h|f>>, 64)", "cannot mix", "src1 of float16", "cast them to one dtype"),
    ("asc.mul(<<u, u, u|i, i, i>>, 64)", "does not take uint8", "use int16, uint16, int32"),
    (
        "asc.add(q, q, q, 32<<, 1, dense|>>)",
        "int64 in this form",
        "or call asc.add(dst, src0, src1, count",
    ),
    ("asc.cast(<<u|h>>, f, CAST_RINT, 64)", "from float32, dst may be"),
    ("asc.cast(h, <<u.reinterpret_cast(asc.bool_)|u>>, CAST_NONE, 64)", "src may be int4, int8"),
    ("asc.mul_cast(<<f|u>>, h, h, 64)", "it takes float16 to int8, float16 to uint8"),
    ("asc.data_copy(<<h|f>>, g, 64)", "a copy does not convert"),
    ("asc.data_copy_pad(f, g, Ext(1, 4), Pad(<<h|f>>.dtype))", "make pad_params with asc.float32"),
    ("t = u.reinterpret_cast(asc.<<int4|int8>>)\nasc.data_copy(t, t[64:], 64)  # here", "as uint8"),
    ("g.set_global_buffer(<<y|x>>)", "make a new asc.GlobalTensor()"),
    ("asc.set_atomic_add(asc.<<int64|int32>>)", "use int8, int16, int32, float16"),
    (
        "asc.bilinear_interpolation(h, h[512:], <<f|f.reinterpret_cast(asc.uint32)>>, h[1024:], "
        "128, 1, False, 1, 128, 1, u)",
        "it takes dst of float16, src0 of float16, src0_offset of uint32",
    ),
    # Scalars.
    ("asc.adds(i, i, <<32768|32767>>, 64)", "scalar of asc.adds is 32768", "not fit in int16"),
    ("asc.adds(i, i, <<2.5|2.0>>, 64)", "is 2.5, which does not fit"),
    ("asc.duplicate(u, <<-1|255>>, 64)", "does not fit in uint8"),
    ("asc.duplicate(h, <<65520.0|65519.0>>, 64)", "does not fit in float16"),
    ("asc.duplicate(f, <<1j|1>>, 64)", "is 1j, which does not fit in float32"),
    ("asc.duplicate(u.reinterpret_cast(asc.hifloat8), <<1|0>>, 64)", "write its bits"),
    ("asc.duplicate(q.reinterpret_cast(asc.complex64), <<r|1.5>>, 8)", "cannot convert float32"),
    ("i.set_value(0, <<r|int(r)>>)", "would lose its fraction in int16"),
    ("asc.set_deq_scale(<<1e6|1e4>>)", "does not fit in float16"),
]


@pytest.mark.parametrize("case", REFUSALS, ids=lambda case: case[0])
def test_refusal(case):
    assert_refused(*case)


@pytest.mark.parametrize(
    ("line", "cpp"),
    [
        ("asc.add(f, f, f, n)", "AscendC::Add(f, f, f, n);"),
        ("asc.add(count=8, src1=f[16:], src0=f[8:], dst=f)", "Add(f, f[8], f[16], 8);"),
        ("asc.add(f, f, f, False, 1, dense)", "Add(f, f, f, uint64_t{0}, 1, dense);"),
        ("asc.set_pad_value(n)", "SetPadValue<int32_t>(static_cast<int32_t>(n));"),
        ("asc.muls(f, f, 2, 8)", "Muls(f, f, 2.0f, 8);"),
        ("asc.muls(h, h, r, 8)", "Muls(h, h, static_cast<half>(r), 8);"),
        ("asc.shift_left(i, i, 3, 8)", "ShiftLeft(i, i, static_cast<int16_t>(3), 8);"),
        ("asc.mul_cast(u, h, h, 0, 1, dense, False)", "MulCast<uint8_t, half, false>(u, h, h,"),
    ],
)
def test_operands_are_ordered_and_converted(line, cpp):
    assert cpp in source_with(line)
