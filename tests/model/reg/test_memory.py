"""Moving registers and masks to and from UB."""

import numpy as np
import pytest

from support.vector_cases import CPP_TYPES, Cases, assert_fault, assert_same, sample

cases = Cases()
RAW = sample(np.uint8, 2048)
OLD = sample(np.uint8, 2048, seed=1)
BITS = np.unpackbits(RAW, bitorder="little")
UPDATE = "PostLiteral::POST_MODE_UPDATE"
BLOCKS = "DataCopyMode::DATA_BLOCK_COPY"


def unsigned(bits):
    return RAW.view(f"u{bits // 8}")


LOADS = {
    "NORM": RAW,
    "BLK": np.tile(RAW[:32], 8),
    "UNPACK4_B8": RAW.astype(np.uint32),
    **{f"BRC_B{n}": unsigned(n)[:1].repeat(256) for n in (8, 16, 32)},
    **{f"UNPACK_B{n}": unsigned(n).astype(f"u{n // 4}") for n in (8, 16, 32)},
    **{f"US_B{n}": unsigned(n).repeat(2) for n in (8, 16)},
    **{f"DS_B{n}": unsigned(n)[::2].copy() for n in (8, 16)},
    **{f"E2B_B{n}": unsigned(n).repeat(256 // n) for n in (16, 32)},
}
LOADED = {
    dist: cases.registers(
        "uint8_t", f"LoadAlign<A, LoadDist::DIST_{dist}>(ra, a); StoreAlign(d, ra, all);"
    )
    for dist in LOADS
}


@pytest.mark.parametrize("dist", LOADS)
def test_load_distributions(dist):
    assert_same(LOADED[dist](256, RAW), LOADS[dist].view(np.uint8)[:256])


PACKS = {
    "NORM_B16": (16, 16),
    "PACK_B16": (16, 8),
    "PACK_B32": (32, 16),
    "PACK_B64": (64, 32),
    "PACK4_B32": (32, 8),
}
STORED = {
    dist: cases.registers(
        f"uint{kept}_t",
        f"MaskReg m = UpdateMask<uint{lane}_t>(n); LoadAlign(ra, a); "
        f"StoreAlign<D, StoreDist::DIST_{dist}>(d, ra, m);",
    )
    for dist, (lane, kept) in PACKS.items()
}


@pytest.mark.parametrize("count", [0, 21, 500])
@pytest.mark.parametrize("dist", PACKS)
def test_stores_write_the_low_part_of_active_lanes(dist, count):
    lane, kept = PACKS[dist]
    expected = OLD.view(f"u{kept // 8}").copy()
    written = min(count, 2048 // lane)
    expected[:written] = unsigned(lane)[:written].astype(expected.dtype)
    assert_same(STORED[dist](OLD, RAW, n=count), expected.view(np.uint8))


WORDS = unsigned(32)
LOOP = "for (uint16_t i = 0; i < 4; ++i)"
MOVES = {
    "post-update": (
        f"{LOOP} {{ LoadAlign<A, {UPDATE}>(ra, a, 64); StoreAlign<D, {UPDATE}>(d, ra, 64, all); }}",
        WORDS[:256],
    ),
    "address register": (
        f"""for (uint16_t j = 0; j < 2; ++j) {LOOP} {{
            Reg::DataCopy(ra, a, CreateAddrReg<A>(j, 256, i, 64));
            Reg::DataCopy(d, ra, CreateAddrReg<D>(j, 64, i, 128), all);
        }}""",
        WORDS.reshape(2, 4, 64).transpose(1, 0, 2).ravel(),
    ),
    "split": (
        "LoadAlign<A, LoadDist::DIST_DINTLV_B32>(ra, rb, a); StoreAlign(d, rb, all);",
        WORDS[1:128:2],
    ),
    "merged": (
        """LoadAlign(ra, a); LoadAlign(rb, a + 64);
        MaskReg none = CreateMask<D, MaskPattern::ALLF>();
        StoreAlign<D, StoreDist::DIST_INTLV_B32>(d, ra, rb, none);""",
        WORDS[:128].reshape(2, 64).T.ravel(),
    ),
    "first element": (
        f"{LOOP} {{ LoadAlign(ra, a + 8 * i); "
        f"StoreAlign<D, StoreDist::DIST_FIRST_ELEMENT_B32>(d + i, ra, all); }}",
        WORDS[:32:8],
    ),
    "block-strided": (
        f"{LOOP} {{ LoadAlign<A, {BLOCKS}, {UPDATE}>(ra, a, 1, 8, all); "
        f"StoreAlign<D, {BLOCKS}>(d + 8 * i, ra, 4, all); }}",
        WORDS[:256].reshape(4, 8, 8).transpose(1, 0, 2).ravel(),
    ),
    "unaligned": (
        f"""UnalignRegForLoad in; UnalignRegForStore out;
        a += 3; LoadUnAlignPre(in, a);
        {LOOP} {{ LoadUnAlign(ra, in, a, 61); StoreUnAlign(d, ra, out, 61); }}
        StoreUnAlignPost(d, out, 0);""",
        WORDS[3:247],
    ),
    "short unaligned": (
        f"UnalignRegForStore out; Load(ra, a + 1); {LOOP} StoreUnAlign(d, ra, out, 3); "
        "StoreUnAlignPost(d, out, 0);",
        np.tile(WORDS[1:4], 4),
    ),
    "squeezed": (
        f"""UnalignRegForStore out; MaskReg m; Reg::ClearSpr<SpecialPurposeReg::AR>();
        {LOOP} {{
            LoadAlign(ra, a + 64 * i); Compares<A, CMPMODE::LT>(m, ra, 1u << 31, all);
            Squeeze<A, Reg::GatherMaskMode::STORE_REG>(rd, ra, m); StoreUnAlign(d, rd, out);
        }}
        StoreUnAlignPost(d, out);""",
        WORDS[:256][WORDS[:256] < 2**31],
    ),
    "mask": ("MaskReg m; LoadAlign(m, a); StoreAlign(d, m);", WORDS[:8]),
    "mask up and down": (
        "MaskReg m; LoadAlign<A, MaskDist::DIST_US>(m, a); "
        "StoreAlign<D, MaskDist::DIST_PACK>(d, m);",
        WORDS[:4],
    ),
    "mask downsampled": (
        "MaskReg m; LoadAlign<A, MaskDist::DIST_DS>(m, a); StoreAlign(d, m);",
        np.packbits(BITS[:512:2], bitorder="little").view(np.uint32),
    ),
    "mask from a register": (
        """MaskReg m; UnalignRegForStore out; LoadAlign(ra, a); MaskGenWithRegTensor<A, 3>(m, ra);
        StoreUnAlign(d, m, out); StoreUnAlignPost(d, out, 0);""",
        WORDS[6:8],
    ),
}
MOVED = {name: cases.registers("uint32_t", body) for name, (body, _) in MOVES.items()}


@pytest.mark.parametrize("name", MOVES)
def test_addressing(name):
    expected = MOVES[name][1]
    assert_same(MOVED[name](expected.size, WORDS), expected)


INDEX = {"uint8_t": "uint16_t", "half": "uint16_t", "float": "uint32_t", "int64_t": "uint64_t"}
INDEXED = "MaskReg m = UpdateMask<B>(n); LoadAlign(rb, b);"
GATHER = {
    name: cases.registers(
        f"{name.replace('8', '16')} {name} {index}",
        INDEXED + "Reg::Gather(rd, a, rb, m); StoreAlign(d, rd, all);",
    )
    for name, index in INDEX.items()
}
SCATTER = {
    name: cases.registers(
        f"{name} {name} {index}", INDEXED + "LoadAlign(ra, a); Reg::Scatter(d, ra, rb, m);"
    )
    for name, index in INDEX.items()
}
GATHER_BLOCKS = cases.registers(
    "uint32_t", "LoadAlign(rb, b); GatherB(rd, a, rb, all); StoreAlign(d, rd, all);"
)


@pytest.mark.parametrize("name", INDEX)
def test_gather_and_scatter(name):
    a, old = sample(CPP_TYPES[name], 256), sample(CPP_TYPES[name], 256, seed=1)
    index = (
        np.random.default_rng(0)
        .permutation(256)[: 256 // max(a.itemsize, 2)]
        .astype(CPP_TYPES[INDEX[name]])
    )
    count = index.size - 3
    assert_same(
        GATHER[name](index.size, a, index // 2, n=count),
        np.append(a[index[:count] // 2], np.zeros(3, a.dtype)),
    )
    expected = old.copy()
    expected[index[:count]] = a[:: 2 if a.itemsize == 1 else 1][:count]
    assert_same(SCATTER[name](old, a, index, n=count), expected)


def test_gathered_blocks():
    blocks = np.uint32([5, 0, 63, 5, 1, 2, 9, 8])
    assert_same(GATHER_BLOCKS(64, WORDS, 32 * blocks), WORDS.reshape(64, 8)[blocks].ravel())


def test_only_active_indices_must_be_sound():
    a, index = sample(np.float32, 64), np.uint32([0, 1, 2, 3, 4, 5, 6, 1 << 20])
    assert_same(GATHER["float"](7, a, index, n=7), a[:7])
    assert_fault("out-of-bounds", "Gather", GATHER["float"], 8, a, index, n=8)
    assert_fault("uninitialized", "index", GATHER["float"], 8, a, index % 8, n=9)
    assert_same(SCATTER["float"](7, a, index % 8, n=7), a[:7])
    assert_fault("bad-argument", "one index", SCATTER["float"], 7, a, index % 8, n=8)


def checked(body):
    return cases.registers("uint32_t", body)


# Each is wrong with n = 1, and right with n = 0.
MISTAKES = {
    "misaligned load": ("misaligned", checked("LoadAlign(ra, a + n); StoreAlign(d, ra, all);")),
    "store past the tensor": (
        "out-of-bounds",
        checked("LoadAlign(ra, a); StoreAlign(d + 16320 + 8 * n, ra, all);"),
    ),
    "unwritten register": (
        "uninitialized",
        checked("if (!n) LoadAlign(ra, a); StoreAlign(d, ra, all);"),
    ),
    "unwritten mask": (
        "uninitialized",
        checked("MaskReg m; if (!n) m = all; LoadAlign(ra, a); StoreAlign(d, ra, m);"),
    ),
    "tail stored": (
        "uninitialized",
        checked(
            "n += 8; MaskReg m = UpdateMask<A>(n); LoadAlign(ra, a + 504); Adds(rd, ra, 1u, m); "
            "StoreAlign(d, rd, all);"
        ),
    ),
    "no barrier": (
        "race",
        checked("""LoadAlign(ra, a); StoreAlign(b, ra, all);
        if (!n) LocalMemBar<MemType::VEC_STORE, MemType::VEC_LOAD>();
        LoadAlign(rd, b); StoreAlign(d, rd, all);"""),
    ),
    "stale unaligned load": (
        "bad-argument",
        checked(
            "UnalignRegForLoad u; LoadUnAlignPre(u, a + 1); LoadUnAlign(ra, u, a + 1 + 8 * n);"
        ),
    ),
    "unflushed store": (
        "unbalanced",
        checked(
            "UnalignRegForStore u; LoadAlign(ra, a); StoreUnAlign(d, ra, u, 9); "
            "if (!n) StoreUnAlignPost(d, u, 0);"
        ),
    ),
    "pointer moved mid-stream": (
        "bad-argument",
        checked("""UnalignRegForStore u; LoadAlign(ra, a); StoreUnAlign(d, ra, u, 9);
        d += n; StoreUnAlign(d, ra, u, 9); StoreUnAlignPost(d, u, 0);"""),
    ),
}


@pytest.mark.parametrize("name", MISTAKES)
def test_mistakes(name):
    kind, case = MISTAKES[name]
    case(WORDS, WORDS, n=0)
    assert_fault(kind, "", case, WORDS, WORDS, n=1)


COPY = (
    "RegTensor<float> r; MaskReg m = CreateMask<float>(); LoadAlign(r, from); StoreAlign(to, r, m);"
)
UNWRAPPED = cases.tensors(
    "float",
    f"""auto from = (__ubuf__ float*)b.GetPhyAddr(), to = (__ubuf__ float*)d.GetPhyAddr();
    Direct(from, (__ubuf__ float*)a.GetPhyAddr());
    __VEC_SCOPE__ {{ {COPY} }}""",
    f"__simd_vf__ inline void Direct(__ubuf__ float* to, __ubuf__ float* from) {{ {COPY} }}",
)


def test_direct_calls_and_scopes_are_separate_functions():
    a = sample(np.float32, 64)
    assert_same(UNWRAPPED(64, a), a)
