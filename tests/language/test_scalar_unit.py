import math

import numpy as np
import pytest

import ascpy as asc
from support.ir_text import assert_round_trips
from support.kernels import gm
from support.snippets import assert_refused, source_with

MODES = {
    "CAST_RINT": round,
    "CAST_FLOOR": math.floor,
    "CAST_CEIL": math.ceil,
    "CAST_ROUND": lambda x: math.copysign(math.floor(abs(x) + 0.5), x),
}


@asc.jit(insert_sync=True)
def scalars(
    words: asc.GlobalAddress,
    reals: asc.GlobalAddress,
    out: asc.GlobalAddress,
    odd: asc.GlobalAddress,
    n: int,
):
    for i in range(n):
        word, real = gm(words).get_value(i), gm(reals).get_value(i)
        results = [
            *[asc.scalar_get_count_of_value(word, bit) for bit in (0, 1)],
            *[asc.scalar_get_sff_value(value_in=word, count_value=bit) for bit in (0, 1)],
            asc.scalar_count_leading_zero(word),
            asc.count_bits_cnt_same_as_sign_bit(word),
            *[asc.scalar_cast(real, asc.int32, asc.RoundMode[mode]) for mode in MODES],
        ]
        for column, result in enumerate(results):
            gm(out).set_value(i * len(results) + column, result)
        gm(odd).set_value(i, asc.scalar_cast(real, asc.half, asc.RoundMode.CAST_ODD))


def bit_counts(word):
    bits = f"{word % 2**64:064b}"
    same = 63 - len(bits[1:].lstrip(bits[0]))
    lowest = bits[::-1].find("0"), bits[::-1].find("1")
    leading = 64 - len(bits.lstrip("0"))
    return [bits.count("0"), bits.count("1"), *lowest, leading, -1 if same == 63 else same]


def to_odd(real):
    """Of the two halves around an inexact value, the one whose last bit is set."""
    nearest = np.float16(real)
    if nearest == real or nearest.view(np.uint16) & 1:
        return nearest
    return np.nextafter(nearest, np.float16(math.copysign(math.inf, real - nearest)))


def test_bit_counts_and_casts():
    words = np.array([0, -1, 1, 28, -2, 2**63 - 1, -(2**63), 0x0F00 << 48, -12345])
    reals = np.array([2.5, -2.5, 3.5, 0.5, -0.1, 1000.3, 2049, 7, 1.0001], np.float32)
    out, odd = np.zeros((9, 10), np.int64), np.zeros(9, np.float16)
    scalars[1](words, reals, out, odd, 9)
    assert out[:, :6].tolist() == [bit_counts(word) for word in words.tolist()]
    assert out[:, 6:].tolist() == [[f(real) for f in MODES.values()] for real in reals.tolist()]
    np.testing.assert_array_equal(odd, [to_odd(real) for real in reals])
    assert_round_trips(scalars, asc.int64, asc.float32, asc.int64, asc.half, 0)


@asc.jit
def system_variables(out: asc.GlobalAddress, length: int):
    start = asc.get_system_cycle()
    asc.icache_preload(length)
    asc.data_cache_preload(src=gm(out), cache_offset=64)
    for memory in asc.MemDsbT:
        asc.data_sync_barrier(memory)
    first = asc.get_program_counter()
    results = [
        *(asc.get_sub_block_idx(), asc.get_sub_block_num(), asc.get_task_ratio()),
        *(asc.get_icache_preload_status(), asc.get_arch_version(core_version=length)),
        *(int(asc.get_program_counter() > first), int(asc.get_system_cycle() > start)),
        asc.scalar_count_leading_zero(-1) + asc.scalar_get_count_of_value(2**64 - 1, 1),
    ]
    for index, result in enumerate(results):
        gm(out).set_value(index, result)


def test_system_variables():
    out = np.full(8, 99, np.uint64)
    system_variables[1](out, 7)
    assert out.tolist() == [0, 1, 1, 0, 0x310, 1, 1, 64]
    with pytest.raises(asc.KernelFault, match="from 0 to 7"):
        system_variables[1](out, 8)
    assert_round_trips(system_variables, asc.uint64, 0)


def test_what_the_target_decides_is_known_at_compile_time():
    source = source_with("""
        if asc.ascend_is_aic() or not asc.ascend_is_aiv():
            print("never")
        sizes = asc.ONE_BLK_SIZE, asc.DEFAULT_C0_SIZE, asc.TOTAL_L1_SIZE, asc.TOTAL_L0C_SIZE
        asc.static_assert([asc.property(size) for size in sizes] == [32, 32, 2**19, 2**18])
        items = asc.array(dtype=asc.int32, length_or_values=2, fill_value=asc.ceildiv(x=7, y=2))
        wide.set_value(0, items[n])
    """)
    assert "int32_t items[2] = {4, 4};" in source and "never" not in source


@pytest.mark.parametrize(
    ("twins", "text"),
    [
        ("asc.scalar_cast(r, asc.int32, <<CAST_TRUNC|CAST_CEIL>>)", "int(x) truncates"),
        ("asc.scalar_cast(r, asc.half, <<CAST_RINT|CAST_ODD>>)", "use CAST_ODD"),
        ("asc.scalar_cast(2.5, asc.<<int16|int32>>, CAST_RINT)", "float16 or int32"),
        ("asc.scalar_get_sff_value(n, <<2|1>>)", "0 to 1"),
        ("asc.scalar_get_count_of_value(n, <<n|1>>)", "compile time"),
        ("asc.scalar_count_leading_zero(<<r|n>>)", "must be an integer"),
        ("asc.icache_preload(<<8|7>>)", "0 to 7"),
        ("<<asc.data_cache_preload(g, 0)|pass>>", "uint64"),
        ("asc.property(<<'ONE_BLK_SIZE'|asc.ONE_BLK_SIZE>>)", "not a property"),
    ],
)
def test_refusals(twins, text):
    assert_refused(twins, text)
