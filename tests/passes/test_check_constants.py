"""What constants show to be wrong is refused at its line, and the nearest right value is not."""

import pytest

from support.snippets import assert_refused, source_with

# Unlike `f`, it is clear of the TPipe's buffers.
ABOVE = "above = asc.LocalTensor(asc.float32, addr=20480, tile_size=1024)\n"
BUFFER = ABOVE + "pipe, buf = asc.TPipe(), asc.TBuf()\npipe.init_buffer(buf, 256)\n"
QUEUE = ABOVE + "pipe, que = asc.TPipe(), asc.TQue()\npipe.init_buffer(que, 2, 250)\n"
LOAD = "asc.data_copy_pad(f, g, {}, Pad(f.dtype))"
PADDED = "asc.data_copy_pad({}, Ext(1, 8), {})"

FIELDS = [
    ("f.reinterpret_cast(asc.<<uint1|uint8>>)", "no addresses or tensors of uint1", "as uint8"),
    ("asc.BinaryRepeatParams(src0_rep_stride=<<256|255>>)", "is 256", "takes 0 to 255", "split"),
    ("asc.BinaryRepeatParams(<<0|1>>)", "dst_blk_stride of asc.BinaryRepeatParams is 0"),
    ("asc.UnaryRepeatParams(1, <<65536|65535>>)", "src_blk_stride", "0 to 65,535"),
    ("asc.duplicate(f, 0, 8, 1, 1, <<256|255>>)", "dst_repeat_stride of asc.duplicate is 256"),
    ("asc.duplicate(f, 0, 64, 1, <<0|1>>, 8)", "dst_block_stride of asc.duplicate is 0"),
    ("asc.DataCopyParams(2, 1, <<65536|65535>>)", "src_stride of asc.DataCopyParams is 65,536"),
    ("asc.DataCopyParams(<<4096|4095>>, 1)", "block_count", "0 to 4,095"),
    ("Ext(1, 2**21<<| - 1>>)", "block_len", "2,097,151"),
    ("Ext(1, 4, 0, <<-1|0>>)", "dst_stride of asc.DataCopyExtParams is -1"),
    ("asc.add(f, f, f, <<-1|0>>)", "count of asc.add is -1"),
    ("asc.add(f, f, f, 64, <<-1|0>>, dense)", "repeat_times of asc.add is -1"),
    ("asc.shift_right(i, i, <<-1|0>>, 8)", "scalar of asc.shift_right is -1"),
    ("f.get_value(<<-1|0>>)", "index of LocalTensor.get_value is -1"),
    ("g.set_value(<<-1|2**40>>, 0)", "offset of GlobalTensor.set_value is -1"),
    ("asc.set_flag(asc.HardEvent.V_MTE2, <<8|5>>)", "event_id", "0 to 7", "a value in that range"),
    ("asc.wait_flag(asc.HardEvent.<<M_V|MTE2_V>>)", "cannot be M_V", "use MTE2_V, V_MTE2"),
    ("asc.pipe_barrier(asc.PipeID.<<PIPE_S|PIPE_V>>)", "cannot be PIPE_S"),
    ("asc.mutex_lock(asc.PipeID.PIPE_V, <<28|27>>)", "0 to 27"),
    ("asc.set_vector_mask(<<-1|0>>, 1, asc.half, NORMAL)", "mask_high of asc.set_vector_mask"),
    ("g.set_l2_cache_hint(asc.CacheMode.CACHE_MODE_<<LAST|DISABLE>>)", "cannot be CACHE_MODE_LAST"),
    ("asc.LocalTensor(asc.half, <<GM|VECOUT>>, 0, 16)", "VECIN, VECOUT, VECCALC, A1"),
    ("asc.NdDmaParams(f.dtype, [1, n], [1, 8], [8, <<0|1>>])", "sizes of asc.NdDmaParams is 0"),
    ("asc.TPipe().init_buffer(asc.TQue(), <<0|1>>, 32)", "num of TPipe.init_buffer is 0"),
    ("asc.set_ctrl_spr(<<47, 47|48, 48>>, 1)", "bits 47 to 47 cannot be set"),
    ("asc.set_ctrl_spr(6, 8, <<8|7>>)", "8 does not fit in bits 6 to 8", "use 0 to 7"),
    ("asc.set_ctrl_spr(59, 59, <<-1|n>>)", "-1 does not fit"),
    ("asc.get_ctrl_spr(<<9, 6|6, 9>>)", "start_bit is above end_bit"),
]
ALIGNMENT = [
    ("asc.data_copy(f, g, <<7|8>>)", "28 bytes", "use data_copy_pad, or a multiple of 8"),
    ("asc.data_copy(f, f[64:], <<7|8>>)", "28 bytes", "asc.adds"),
    (
        "asc.add(f[<<1|8>>:], f[64:], f[64:], 8)",
        "dst of asc.add starts at byte 4",
        "aligned offset",
    ),
    ("asc.data_copy(g[1:], f[<<1|8>>:], 8)", "src of asc.data_copy", "data_copy_pad"),
    ("asc.abs(h, h[3:][<<12|13>>:], 8)", "starts at byte 30", "16 elements of float16"),
    ("asc.abs(h, f[<<4|8>>:].reinterpret_cast(asc.half), 8)", "starts at byte 16"),
    ("asc.abs(f, asc.LocalTensor(f.dtype, VECIN, <<8200|8192>>, 8), 8)", "byte 8 of"),
    ("asc.<<abs(f[1:], f, 1)|abs(f[n:][1:], f, int(f[1:].get_value(0)))>>", "byte 4"),
    (BUFFER + "asc.abs(above, buf.get_with_offset(8, <<16|32>>, f.dtype), 8)", "byte 16"),
]
EXTENTS = [
    ("asc.abs(f, f, <<1025|1024>>)", "dst of asc.abs reaches 4,100 bytes", "has 4,096"),
    ("asc.abs(f, f[8:], <<1024|1016>>)", "src of asc.abs", "has 4,064 from there"),
    ("asc.abs(f, f[n:], <<1025|1024>>)", "reaches 4,100"),
    ("asc.cast(f, h, CAST_NONE, <<1025|1024>>)", "dst of asc.cast"),
    ("asc.add(f, f, f, 64, <<17|16>>, dense)", "reaches 4,352"),
    ("asc.abs(f, f, <<9|8>>, 2, asc.UnaryRepeatParams(1, 1, 127, 127))", "reaches 4,100"),
    ("asc.abs(f, f, [<<256|128>>, 0], 1, asc.UnaryRepeatParams(128, 128))", "reaches 4,100"),
    ("asc.duplicate(f, 0, 64, 1, <<19|18>>, 8)", "reaches 4,288"),
    ("f.set_value(<<1024|1023>>, 0)", "tensor of LocalTensor.set_value reaches 4,100"),
    ("asc.data_copy(f, g, asc.DataCopyParams(2, 1, 500, <<127|126>>))", "reaches 4,128"),
    ("asc.data_copy_pad(g, f, Ext(<<129|128>>, 4))", "reaches 4,100"),
    ("asc.data_copy_pad(g, f, Ext(<<1025|1024>>, 4), asc.PaddingMode.Compact)", "reaches 4,100"),
    ("asc.data_copy_pad(f, g, Ext(1, 4096), Pad(f.dtype, True, <<1|0>>))", "reaches 4,100"),
    ("asc.data_copy(f, g, asc.NdDmaParams(f.dtype, [1, 0], [1, 512], [<<513|512>>, 2]))", "4,100"),
    ("asc.abs(f[n:] if n else f, f[n:] if n else f, <<2**16|2**15>>)", "UB has 253,952"),
    (QUEUE + "asc.abs(above, que.alloc_tensor(f.dtype), <<65|64>>)", "init_buffer counts bytes"),
    (BUFFER + "asc.abs(above, buf.get(f.dtype, 8), <<9|8>>)", "has 32 from there"),
    (BUFFER + "buf.get(f.dtype, <<65|64>>)", "ends at byte 288 of a TBuf of 256"),
    (BUFFER + "buf.get_with_offset(8, <<256|224>>, f.dtype)", "ends at byte 288"),
    ("<<pass|asc.set_mask_count()>>\nasc.abs(f, f, 64, 17, unary)  # here", "reaches 4,352"),
    ("asc.set_mask_count()\nasc.abs(f, f, <<1025|1024>>, 1, unary)", "reaches 4,100"),
    ("asc.set_mask_count()\nasc.abs(f, f, [<<1025|0>>, 0], 1, unary)", "reaches 4,100"),
    ("if <<True|n>>:\n    asc.set_mask_count()\nasc.abs(f, f, 1025, 1, unary)  # here", "4,100"),
    ("asc.abs(f, f, 63, 17, unary, <<True|False>>)", "reaches 4,348"),
    ("m = asc.array(asc.uint64, [256, 0])\n<<pass|m[0] = 1>>\n"
     "asc.abs(f, f, m, 1, asc.UnaryRepeatParams(128, 128))  # here", "reaches 4,100"),
]  # fmt: skip
COPIES = [
    (LOAD.format("Ext(1, <<7|8>>)"), "not whole elements of float32", "multiply"),
    (LOAD.format("Ext(1, 4, 2**32, <<65536|65535>>)"), "dst_stride is 65,536", "32-byte blocks"),
    ("asc.data_copy_pad(g, f, Ext(1, 4, <<65536|65535>>, 2**32))", "src_stride is 65,536"),
    ("asc.data_copy_pad(g, f, Ext(1, 4, <<-1|0>>))", "src_stride is -1"),
    (LOAD.format("Ext(2, 4, <<-8|-4>>)"), "steps back by more than a row"),
    (PADDED.format("f, g", "Pad(f.dtype, True, 0, <<9|8>>)"), "right_padding", "at most 8"),
    (PADDED.format("q, wide", "Pad(q.dtype, True, 1, 0, <<1|0>>)"), "only with 0"),
    (
        "asc.data_copy(q, wide, asc.NdDmaParams(q.dtype, [1], [1], [4], [1], [0], <<1|0>>))",
        "with 0",
    ),
    (
        "asc.data_copy_pad(f, g, asc.DataCopyParams(1, 8), "
        "asc.DataCopyPadParams(True, 1, 0, 2**32<<| - 1>>))",
        "more bits than float32",
    ),
    (
        "asc.set_pad_value(<<1|1.0>>)\n"
        + PADDED.format("f, g", "Pad(f.dtype, False, 1)")
        + "  # here",
        "pads float32 with the bits of set_pad_value's int32",
        "dtype=asc.float32",
    ),
]
CASTS = [
    (
        "asc.cast(h.reinterpret_cast(asc.bfloat16), f, <<CAST_NONE|CAST_RINT>>, 64)",
        "cannot cast float32 to bfloat16 with CAST_NONE",
        "use CAST_RINT",
    ),
    ("asc.cast(f, h, <<CAST_RINT|CAST_NONE>>, 8, 1, unary)", "would write nothing"),
    ("asc.cast(u.reinterpret_cast(asc.int4), h, CAST_RINT, <<7|8>>)", "use an even count"),
    ("asc.cast(h, u.reinterpret_cast(asc.int4), CAST_NONE, <<7|8>>, 1, unary)", "an even mask"),
]


@pytest.mark.parametrize(
    "case", FIELDS + ALIGNMENT + EXTENTS + COPIES + CASTS, ids=lambda case: case[0][-60:]
)
def test_refusal(case):
    assert_refused(*case)


@pytest.mark.parametrize(
    "call",
    [
        "asc.gather(f[<<872|864>>:], f, u.reinterpret_cast(asc.uint32), 0, 160)",
        "asc.scatter(f, f[<<872|864>>:], u.reinterpret_cast(asc.uint32), 0, 160)",
        "asc.select(f[<<872|864>>:], u, f, f, asc.SelMode.VSEL_TENSOR_TENSOR_MODE, 160)",
    ],
)
def test_a_count_form_reaches_as_far_in_counter_mode(call):
    assert_refused(f"asc.set_mask_count()\n{call}", "reaches 640 bytes", "has 608")


def test_a_store_is_plain_once_the_pipe_has_been_reset():
    lines = "pipe = asc.TPipe()\nasc.set_atomic_add(asc.half)\npipe.reset()\nasc.data_copy(g, f, 8)"
    after_reset = source_with(lines).partition("pipe.Reset();")[2]
    assert "AscendC::DataCopy(" in after_reset and "Atomic" not in after_reset
