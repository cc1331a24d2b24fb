"""Cast, against NumPy, ml_dtypes and the definitions of the formats that they lack."""

import json
import math
import re
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from cast_oracle import RAW, expected, mismatches, samples, storage
from hypothesis import given, settings
from hypothesis import strategies as st

import ascpy as asc
from ascpy import ops
from ascpy.ops.cast import CAST
from support.cases import FOLDER, shared_cases

PAIRS = [(src, dst) for src, dst in CAST.combinations if src != dst]
DTYPES = [src for src, dst in CAST.combinations if src == dst]
FIELDS = [
    *("blockNum", "ubFormer", "blockFormer", "ubLoopOfFormerBlock", "ubLoopOfTailBlock"),
    *("ubTailOfFormerBlock", "ubTailOfTailBlock", "regCopyInStep", "regCopyOutStep"),
    *("ubFormerRegLoop", "ubTailOfFormerRegLoop", "ubTailOfTailRegLoop"),
]


def assert_cast(y, x, src, dst):
    assert (y.dtype, y.shape) == (storage(dst), x.shape)
    wanted = expected(x.ravel(), src, dst)
    wrong = mismatches(y, wanted, dst)[:5]
    assert not wrong.size, f"{x.ravel()[wrong]} gave {y.ravel()[wrong]}, not {wanted[wrong]}"


def cast(x, src, dst):
    return ops.cast(x, dst, src if src in RAW else None)


def packed(x, bits):
    if bits >= 8:
        return x.ravel().view(np.uint8)
    planes = np.unpackbits(x.reshape(-1, 1).view(np.uint8), axis=1, count=bits, bitorder="little")
    return np.packbits(planes, bitorder="little")


def unpacked(data, bits, size):
    if bits >= 8:
        return data
    planes = np.unpackbits(data, count=size * bits, bitorder="little").reshape(size, bits)
    return np.packbits(planes, axis=1, bitorder="little")


@pytest.fixture(scope="module")
def package():
    return CAST.files()


@pytest.fixture(scope="module")
def batched_cast(package, tmp_path_factory):
    """Runs the package's own kernels and tiling, with every pair in one build."""
    folder = tmp_path_factory.mktemp("cast")
    headers = {name: text for name, text in package.items() if "/kernels/" in name}
    for name, text in headers.items():
        (folder / Path(name).name).write_text(text)
    names = [f"cast_{src}" + f"_{dst}" * (src != dst) for src, dst in CAST.combinations]
    (folder / "all.cpp").write_text(
        '#include "kernel_operator.h"\n'
        f"struct CastTilingData {{ int64_t {', '.join(FIELDS)}; }};\n"
        + "".join(f'#include "{name}.h"\n' for name in names)
        + 'extern "C" __global__ __aicore__\n'
        "void all(GM_ADDR x, GM_ADDR y, CastTilingData tiling, int64_t pair) {\n"
        + "".join(
            f"if (pair == {n}) {k}::Run(x, y, nullptr, tiling);\n" for n, k in enumerate(names)
        )
        + "}\n"
    )
    kernel = asc.load_cpp(folder / "all.cpp", "all")

    def run(x, src, dst, **platform):
        plan = CAST.plan(asc.Raw(x, src), dst, **platform)
        src_bits, dst_bits = asc.DataType(src).bits, asc.DataType(dst).bits
        y = np.full(asc.ceildiv(x.size * dst_bits, 8), 0xEE, np.uint8)
        pair = CAST.combinations.index((src, dst))
        if x.size:
            kernel[plan.blocks](packed(x, src_bits), y, bytes(plan.tiling), pair)
        return unpacked(y, dst_bits, x.size).view(storage(dst)).reshape(plan.shapes[0])

    return run


def test_the_pairs_are_those_of_the_specification():
    assert len(PAIRS) == 159
    if not FOLDER.exists():
        pytest.skip(f"{FOLDER} is absent")
    assert sorted(map(list, PAIRS)) == sorted(json.loads((FOLDER / "cast_pairs.json").read_text()))


@pytest.mark.parametrize(("src", "dst"), PAIRS)
def test_every_pattern_or_edge(batched_cast, src, dst):
    x = samples(src)
    x = np.resize(x, x.size + 2 if dst == "int4" else x.size | 1)
    assert_cast(batched_cast(x, src, dst), x, src, dst)


@pytest.mark.parametrize(
    ("src", "dst"),
    [
        *[("uint1", "float16"), ("float4_e1m2", "hifloat8"), ("hifloat8", "float4_e1m2")],
        *[("float4_e2m1fn", "float8_e5m2"), ("complex32", "complex64"), ("float16", "complex32")],
        *[("int4", "int4"), ("bool", "bfloat16")],
    ],
)
def test_packed_and_raw_dtypes_hold_one_element_an_item(src, dst):
    x = np.resize(samples(src), (3, 7, 49))
    y = cast(x, src, dst)
    assert_cast(y, x, src, dst)
    assert not np.shares_memory(x, y)


@pytest.mark.parametrize("dtype", DTYPES)
def test_the_same_dtype_is_a_copy_of_the_bits(batched_cast, dtype):
    x = samples(dtype)[-10_001:]
    assert batched_cast(x, dtype, dtype).tobytes() == x.tobytes()


@pytest.mark.parametrize("case", shared_cases("cast"))
def test_public_case(batched_cast, case):
    x = np.resize(samples(case.src)[::-1], case.x)
    assert_cast(batched_cast(x, case.src, case.dst), x, case.src, case.dst)


@pytest.mark.parametrize(
    ("src", "given_values", "dst", "wanted"),
    [
        ("float32", [np.inf, -np.inf, np.nan, 300.7, -1.9], "int8", [-1, 0, 0, 44, -1]),
        ("float32", [3e9, -3e9, np.nan], "int32", [2**31 - 1, -(2**31), 0]),
        ("float32", [2.0**31 + 256, np.inf], "uint8", [0, 255]),
        ("float32", [65520, np.nan], "float16", [np.inf, np.nan]),
        ("float32", [464, 465], "float8_e4m3fn", [448, np.nan]),
        # Rounded twice: 2.5 + 2 ** -10 is 2.5 in bfloat16, and that ties to 2.
        ("float32", [2.5 + 2**-10, -np.inf, np.nan], "float4_e2m1fn", [2, -6, 0]),
        ("float32", [1.0625, -1.0625, 1e6, np.nan], "hifloat8", [0x09, 0x89, 0x6F, 0x80]),
        ("int32", [2**24 + 2**16 + 1], "bfloat16", [2**24]),
        ("int32", [7, 8, -9, 16], "int4", [7, -8, 7, 0]),
        ("float64", [2.0**-127, 2.0**-127 * 0.99], "float32", [2.0**-127, 0]),
        ("float64", [1 + 2.0**-8 + 2.0**-40], "bfloat16", [1 + 2.0**-7]),
        ("float32", [np.nan, -0.0, 1e-45], "bool", [1, 0, 1]),
    ],
)
def test_the_rules_that_numpy_does_not_share(src, given_values, dst, wanted):
    y = ops.cast(np.array(given_values, src), dst)
    np.testing.assert_array_equal(y.astype(np.float64), wanted)


@settings(max_examples=400)
@given(
    pair=st.sampled_from(CAST.combinations),
    size=st.integers(1, 600) | st.integers(1, 40_000),
    cores=st.integers(1, 70),
    ub_size=st.integers(18_000, 253_952),
)
def test_any_size_on_any_platform(batched_cast, pair, size, cores, ub_size):
    src, dst = pair
    x = np.resize(samples(src)[::-1], size + size % 2 * (dst == "int4"))
    assert_cast(batched_cast(x, src, dst, cores=cores, ub_size=ub_size), x, src, dst)


@pytest.mark.parametrize(
    "x",
    [
        np.arange(24, dtype=np.float32).reshape(2, 3, 4).transpose(2, 0, 1)[::-1, :, ::2],
        np.broadcast_to(np.float32(1.5), (3, 1, 5)),
        np.arange(5, dtype=">f4"),
        np.array(2.5, np.float32),
        np.empty((2, 0, 3), np.float32),
    ],
    ids=["strided", "broadcast", "big-endian", "scalar", "empty"],
)
def test_any_layout(x):
    np.testing.assert_array_equal(ops.cast(x, np.float16), x.astype(np.float16), strict=True)


@pytest.mark.parametrize(
    "dtype", ["bfloat16", asc.bfloat16, ml_dtypes.bfloat16, np.dtype(ml_dtypes.bfloat16)]
)
def test_a_dtype_in_any_spelling(dtype):
    assert ops.cast(np.float32([1.5]), dtype).dtype == ml_dtypes.bfloat16


def test_torch_in_torch_out():
    torch = pytest.importorskip("torch")
    x = torch.linspace(-3, 3, 35).reshape(5, 7).T
    assert torch.equal(ops.cast(x, torch.bfloat16), x.to(torch.bfloat16))


def test_any_other_pair_is_refused_with_a_route_if_there_is_one():
    for src in DTYPES:
        for dst in {*DTYPES} - {src} - {to for of, to in PAIRS if of == src}:
            with pytest.raises(TypeError, match=f"does not convert {src} to {dst}") as caught:
                cast(np.zeros(2, storage(src)), src, dst)
            routes = {via for via in DTYPES if (src, via) in PAIRS and (via, dst) in PAIRS}
            named = re.findall(rf"cast {src} to (\w+), then that to {dst}", str(caught.value))
            assert len(named) == bool(routes)
            assert {*named} <= routes


@pytest.mark.parametrize(
    ("src", "dst", "via"),
    [
        ("float64", "float16", "float32"),
        ("float8_e5m2", "float8_e4m3fn", "float32"),
        ("int8", "float64", "int64"),
        ("int64", "int4", "int32"),
    ],
)
def test_the_route_keeps_the_most(src, dst, via):
    with pytest.raises(TypeError, match=f"cast {src} to {via},"):
        ops.cast(np.zeros(2, storage(src)), dst)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        (([1.0], "float16"), TypeError, "NumPy array"),
        ((np.zeros(2, np.float32), "float17"), TypeError, "float17"),
        ((np.zeros(2, np.complex128), "float32"), TypeError, "complex128"),
        ((np.zeros(2, np.float32), "float16", "hifloat8"), TypeError, "uint8"),
        ((np.uint8([0, 2]), "float16", "uint1"), ValueError, "uint1"),
        ((np.zeros((2, 3), np.int32), "int4"), ValueError, "even last dimension"),
        ((np.zeros((), np.int32), "int4"), ValueError, "even last dimension"),
        ((np.zeros((1,) * 9, np.int32), "int8"), ValueError, "8"),
    ],
)
def test_bad_arguments(arguments, error, message):
    with pytest.raises(error, match=message):
        ops.cast(*arguments)


def test_too_little_ub_is_refused():
    with pytest.raises(ValueError, match="too few"):
        CAST(np.zeros(8, np.int64), "float64", ub_size=8192)


@pytest.mark.parametrize("size", [1, 100_001, 2**33 + 1])
def test_the_tiling_covers_each_element_once(size):
    plan = CAST.plan(asc.Spec((size,), "float32"), "float16")
    t = plan.tiling
    assert (plan.blocks, plan.workspace, t.in_step, t.out_step) == (t.cores, 0, 64, 64)
    assert t.per_core == (t.tiles - 1) * t.tile + t.tail
    assert size == (t.cores - 1) * t.per_core + (t.last_core_tiles - 1) * t.tile + t.last_core_tail
    loops = [math.ceil(n / 64) for n in (t.tile, t.tail, t.last_core_tail)]
    assert [t.tile_loops, t.tail_loops, t.last_core_tail_loops] == loops


@pytest.mark.parametrize("size", [50_000, 200_000, 1_000_000])
def test_middle_sizes_give_each_core_several_tiles(size):
    tiling = CAST.plan(asc.Spec((size,), "float32"), "float16").tiling
    assert tiling.tiles >= 2
    assert tiling.cores >= 48


def test_the_tiling_header_has_the_twelve_fields(package):
    header = package["op_host/cast_tiling.h"]
    assert re.findall(r"TILING_DATA_FIELD_DEF\(int64_t, (\w+)\)", header) == FIELDS
    assert "BEGIN_TILING_DATA_DEF(CastTilingData)" in header
    assert "REGISTER_TILING_DATA_CLASS(Cast, CastTilingData)" in header
    assert "struct CastCompileInfo" in header
    kernel = package["op_kernel/kernels/cast_float32_hifloat8.h"]
    assert {*re.findall(r"tiling\.(\w+)", kernel)} == {*FIELDS}


def test_no_kernel_has_a_scalar_access_and_each_restores_the_saturation_mode(package):
    for name, text in package.items():
        assert not re.search("[GS]etValue", text), name
        if "asc_vf_call" in text:
            saved = re.findall(r"(\w+) = AscendC::GetCtrlSpr<(\d+),", text)
            written = re.findall(r"SetCtrlSpr<(\d+), \d+>\((\w+)\)", text)
            # The overflow mode is as it was found, and the other bit as a launch begins.
            assert dict(written).get("48", "unchanged") in ("unchanged", *dict(saved)), name
            assert dict(written).get("60", "1") == "1", name
            assert "48" in dict(written) or not re.search("float(16|8)[^_]*\\.h", name), name


def test_host_files(ascpy_snapshot, package):
    ascpy_snapshot({n: text for n, text in package.items() if "op_kernel/kernels/" not in n})


@pytest.mark.parametrize(
    ("src", "dst"),
    [
        *[("int32", "uint32"), ("float32", "float4_e2m1fn"), ("int64", "bool")],
        *[("uint1", "float16"), ("float64", "float32"), ("float64", "int32"), ("int64", "float64")],
    ],
)
def test_kernel(ascpy_snapshot, src, dst):
    ascpy_snapshot(CAST.kernel_files(src, dst))
