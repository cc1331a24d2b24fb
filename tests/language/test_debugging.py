import re

import ml_dtypes
import numpy as np
import pytest

import ascpy as asc
from support.ir_text import assert_round_trips
from support.kernels import define, gm
from support.snippets import assert_refused, assert_warned, source_with

DUMPED = [
    *(np.bool_, np.int8, np.uint8, np.int16, np.uint16, np.int32, np.uint32, np.int64, np.uint64),
    *(np.float16, np.float32, ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2),
]


@asc.jit(insert_sync=True)
def dump_bytes(x: asc.GlobalAddress):
    data = asc.LocalTensorAuto(asc.uint8, 256)
    asc.data_copy(data, gm(x), 256)
    # Planning must not hand the bytes on before the dumps.
    asc.duplicate(asc.LocalTensorAuto(asc.uint8, 256), 0, 256)
    for label, kind in enumerate(DUMPED):
        dtype = asc.DataType.of(np.dtype(kind))
        asc.dump_tensor(data.reinterpret_cast(dtype), label, 256 // dtype.sizeof())


def test_a_dump_reads_back_as_the_very_values(capsys):
    x = np.random.default_rng(0).permutation(256).astype(np.uint8)
    dump_bytes[1](x)
    dumps = re.findall(r"\[([^]]*)\]", capsys.readouterr().out)
    for kind, text in list(zip(DUMPED, dumps, strict=True))[1:]:
        parse = int if np.issubdtype(kind, np.integer) else float
        shown = np.array([parse(item) for item in text.split(",")], kind)
        np.testing.assert_array_equal(shown.tolist(), x.view(kind).tolist(), err_msg=str(kind))
    assert_round_trips(dump_bytes, asc.uint8)


@asc.jit
def look(x: asc.GlobalAddress, count: int):
    sized = asc.GlobalTensor()
    sized.set_global_buffer(x, 10)
    data = asc.LocalTensor(asc.float32, addr=0, tile_size=16)
    asc.metrics_prof_start()
    asc.data_copy(data, sized, 8)
    asc.metrics_prof_stop()
    asc.dump_tensor(data, 1, 10)
    asc.dump_tensor(data, 2, 5, asc.ShapeInfo([2, 3]))
    asc.dump_tensor(sized, desc=3, dump_size=count, shape_info=asc.ShapeInfo([2, 1, 2]))
    asc.dump_acc_chk_point(data, 4, 8, 1)
    asc.dump_acc_chk_point(tensor=sized, index=5, count_off=7, dump_size=3)
    asc.dump_acc_chk_point(gm(x), 6, 1, 1)
    asc.dump_tensor(sized, 7, 1)
    asc.print_time_stamp(0x10000)
    asc.printf("%p\n", x)
    if count == 0:
        asc.trap()


def test_dumps_show_shapes_offsets_and_what_is_unwritten(capsys):
    look[1](np.arange(10, dtype=np.float32) / 10, 10)
    text = re.sub(r" at test_debugging.py:\d+, core 0", "", capsys.readouterr().out)
    *dumps, stamp, address = text.splitlines()
    assert dumps == [
        "DumpTensor: desc=1, data_type=float, position=UB, dump_size=10",
        *("[0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7,", " ?, ?]"),
        "DumpTensor: desc=2, data_type=float, position=UB, dump_size=5",
        *("[[0, 0.1, 0.2],", " [0.3, 0.4, -]]"),
        "DumpTensor: desc=3, data_type=float, position=GM, dump_size=10",
        *("[[[0, 0.1]],", " [[0.2, 0.3]]]"),
        *("DumpAccChkPoint: desc=4, data_type=float, position=UB, dump_size=1", "[?]"),
        *("DumpAccChkPoint: desc=5, data_type=float, position=GM, dump_size=3", "[0.7, 0.8, 0.9]"),
        "DumpAccChkPoint: desc=6, data_type=float, position=GM, dump_size=1",
        "(the device skips this dump: its offset is past the size that the tensor was given)",
        *("[0.1]", "DumpTensor: desc=7, data_type=float, position=GM, dump_size=1", "[0]"),
    ]
    assert re.fullmatch(r"PrintTimeStamp: descId=65536, timeStamp=\d+", stamp)
    assert re.fullmatch(r"0x[0-9a-f]+", address)
    assert "#define ASCENDC_TIME_STAMP_ON" in look.compile(asc.float32, 0).source
    assert_round_trips(look, asc.float32, 0)


@pytest.mark.parametrize(("count", "text"), [(11, "out-of-bounds"), (0, r"asc\.trap\(\)")])
def test_faults(count, text):
    with pytest.raises(asc.KernelFault, match=text):
        look[1](np.zeros(10, np.float32), count)


@asc.jit
def scale(tensor, factor):
    asc.inline(
        """
        #define TWICE(x) \\
            (2 * (x))
        template <typename T>
        __aicore__ inline T Twice(T value) { return TWICE(value); }
        """,
        before_function=True,
    )
    asc.inline("AscendC::Muls($0, $0, Twice<$2>($1), 8);", (tensor, factor, tensor.dtype))


@asc.jit(insert_sync=True)
def mixed(x: asc.GlobalAddress, out: asc.GlobalAddress, n: int):
    position = asc.array(asc.int64, [0])
    for i in range(n):
        tile = asc.LocalTensorAuto(asc.float32, 16)
        asc.data_copy(tile, gm(x + i * 16), 16)
        asc.adds(asc.LocalTensorAuto(asc.float32, 16), tile, 1, 16)
        scale(tile, 1.5)
        scale(tile[8:], 0.5)
        asc.data_copy(gm(out + position[0]), tile, 16)
        # An argument is one value, computed before the code runs.
        asc.inline("$0[0] = 0;\n$0[0] = $1 + $2 * 8; // $9", [position, position[0], n - 1])
    if n < 0:
        asc.trap()
    else:
        asc.inline("if ($1 > 0) $0[0] = $0[1] + 1;", [out, n])
    asc.data_copy(last := asc.LocalTensorAuto(asc.float32, 8), gm(out), 8)
    asc.data_copy(gm(x), last, 8)


def test_inline_code_runs_and_is_synchronised():
    x = np.arange(48, dtype=np.float32)
    expected, out = x * np.tile(np.repeat([3, 1], 8), 3), np.zeros_like(x)
    expected[0] = expected[1] + 1
    mixed[1](x, out, 3)
    np.testing.assert_array_equal(out, expected)
    np.testing.assert_array_equal(x[:8], expected[:8])
    assert mixed.compile(asc.float32, asc.float32, 0).source.count("#define TWICE") == 1
    assert_round_trips(mixed, asc.float32, asc.float32, 0)


@pytest.mark.parametrize(
    ("code", "text"),
    [
        ('"int a = 1;\\n\\nmissing(a);"', "'missing' is not declared"),
        ('"$0 = 2;", [n]', "does not build"),
        ('"int a = 1", None, True', "does not build"),
    ],
)
def test_an_error_in_inline_code_is_at_its_line(code, text):
    kernel = define(f"""
        @asc.jit
        def kernel(n: int):
            asc.inline("int fine = 0;")
            asc.inline({code})  # here
            print(n)
            asc.inline("++fine;")
    """).kernel
    with pytest.raises(asc.CompileError, match=text) as caught:
        kernel[1](0)
    assert str(caught.value).split("\n")[1].endswith("# here")


def test_inline_code_may_change_the_mask_mode():
    masked = "asc.add(f, f, f, 64, 2, dense)"
    assert "Add(f, f, f, 128)" in source_with(masked)
    assert "Add(f, f, f, 64, 2," in source_with(f'asc.inline("AscendC::SetMaskCount();")\n{masked}')


@pytest.mark.parametrize(
    ("twins", "text"),
    [
        ("asc.dump_tensor(f, 0, <<1025|1024>>)", "reaches 4,100 bytes"),
        ("asc.dump_tensor(f[<<1|8>>:], 0, 1)", "32-byte aligned"),
        ("asc.dump_acc_chk_point(h, 0, <<1|16>>, 5)", "multiple of 16"),
        ("asc.dump_acc_chk_point(f, 0, 1016, <<9|8>>)", "reaches 4,100 bytes"),
        ("asc.dump_tensor(f.reinterpret_cast(asc.<<float64|int64>>), 0, 1)", "not take float64"),
        ("asc.inline(<<f'f({n});'|'f($0);', [n]>>)", "as an argument"),
        ("asc.inline('f($0);', <<n|[n]>>)", "a list or a tuple"),
        ("asc.inline('int k;', <<[n]|None>>, before_function=True)", "cannot see"),
        ("asc.inline('f($0);', [<<None|1>>])", "cannot take None"),
        ("asc.printf('%p', <<n|x>>)", "%p cannot print"),
    ],
)
def test_refusals(twins, text):
    assert_refused(twins, text)


def test_warnings():
    assert_warned("asc.dump_tensor(big, 0, <<15361|15360>>)", "the device skips")
    assert_warned("asc.printf('<<%s|%p>>', x)", "use %p")
