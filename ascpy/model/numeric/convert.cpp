#include "numeric/convert.h"

#include <algorithm>
#include <cmath>

#include "machine/core.h"
#include "numeric/float16.h"
#include "numeric/number.h"

namespace ascpy::model {
namespace {

constexpr TypeSet kFloat16s = kSetOf<half, bfloat16_t>;

template <typename Word>
void ReadWords(uint64_t* to, const void* from, uint32_t count) {
    for (uint32_t i = 0; i < count; ++i) to[i] = static_cast<const Word*>(from)[i];
}

template <typename Word>
void WriteWords(void* to, const uint64_t* from, uint32_t count) {
    for (uint32_t i = 0; i < count; ++i) static_cast<Word*>(to)[i] = static_cast<Word>(from[i]);
}

void ReadLanes(uint64_t* to, const uint8_t* from, uint32_t bits, uint32_t count) {
    if (bits == 8) return ReadWords<uint8_t>(to, from, count);
    if (bits == 16) return ReadWords<uint16_t>(to, from, count);
    if (bits == 32) return ReadWords<uint32_t>(to, from, count);
    if (bits == 64) return ReadWords<uint64_t>(to, from, count);
    for (uint32_t i = 0; i < count; ++i) to[i] = from[i / 2] >> (i % 2 * 4) & 15;
}

void WriteLanes(uint8_t* to, const uint64_t* from, uint32_t bits, uint32_t count) {
    if (bits == 8) return WriteWords<uint8_t>(to, from, count);
    if (bits == 16) return WriteWords<uint16_t>(to, from, count);
    if (bits == 32) return WriteWords<uint32_t>(to, from, count);
    if (bits == 64) return WriteWords<uint64_t>(to, from, count);
    for (uint32_t i = 0; i < count; i += 2) {
        to[i / 2] = (from[i] & 15) | (i + 1 < count ? from[i + 1] << 4 : 0);
    }
}

uint64_t ConvertLane(Type to, Type from, uint64_t bits, Rounding rounding) {
    // fp8_e8m0_t is bfloat16_t's exponent field, which the library moves with shifts.
    if (to == Type::kE8M0) return bits >> 7 & 0xFF;
    if (from == Type::kE8M0) return bits == 0xFF ? 0x7FC0 : bits << 7;
    Number number = Decode(from, bits);
    // The library converts double in software, and has no path for the smallest results.
    if (from == Type::kF64 && number.kind == Number::kFinite && number.exponent < -127) {
        number.kind = Number::kZero;
    }
    return Encode(to, number, from, rounding);
}

// Sources of at most a byte widen exactly, so a launch works out each pair's results once.
const uint64_t* TableFor(Type to, Type from) {
    std::vector<uint64_t>& table = core->launch.widenings[{to, from}];
    while (table.size() < 1u << BitsOf(from))
        table.push_back(ConvertLane(to, from, table.size(), {}));
    return table.data();
}

// Converts lanes in place. Pairs that the host can convert itself skip the general route.
void ConvertWords(Type to, Type from, uint64_t* words, uint32_t count, Rounding rounding) {
    const auto each = [&](auto convert) { std::transform(words, words + count, words, convert); };
    const auto general = [&](uint64_t bits) { return ConvertLane(to, from, bits, rounding); };
    if (BitsOf(from) <= 8)
        return each([table = TableFor(to, from)](uint64_t bits) { return table[bits]; });
    const bool clamps = rounding.saturate && BitsOf(to) < 64;
    const bool is_signed = IsIn(to, kSignedInts);
    const int64_t high = clamps ? (int64_t{1} << (BitsOf(to) - is_signed)) - 1 : INT64_MAX;
    const int64_t low = clamps && !is_signed ? 0 : -high - 1;
    const uint64_t sign = IsIn(from, kSignedInts) ? 1ULL << (BitsOf(from) - 1) : 0;
    const auto integer = [&](uint64_t bits) { return static_cast<int64_t>((bits ^ sign) - sign); };
    if (IsIn(from, kInts) && IsIn(to, kInts))
        return each([&](uint64_t bits) { return std::clamp(integer(bits), low, high); });
    if (IsIn(from, kInts) && to == Type::kF32 && rounding.mode <= RoundMode::CAST_RINT) {
        return each(
            [&](uint64_t bits) { return BitCast<uint32_t>(static_cast<float>(integer(bits))); });
    }
    if (!(IsIn(from, kFloats) && IsIn(to, kInts) && rounding.mode == RoundMode::CAST_TRUNC))
        return each(general);
    each([&](uint64_t bits) -> uint64_t {
        const float value = from == Type::kF32   ? BitCast<float>(static_cast<uint32_t>(bits))
                            : from == Type::kF16 ? WidenHalf(bits)
                                                 : WidenBfloat(bits);
        return std::fabs(value) < 0x1p63f ? std::clamp(static_cast<int64_t>(value), low, high)
                                          : general(bits);
    });
}

// Converts one whole block, if the pair has a vectorised route.
bool ConvertQuickly(Type to, void* dst, Type from, const void* src, Rounding rounding) {
    if (to == Type::kF32 && IsIn(from, kFloat16s)) {
        WidenBlock(from == Type::kF16, static_cast<float*>(dst), static_cast<const uint16_t*>(src));
        return true;
    }
    if (from == Type::kF32 && IsIn(to, kFloat16s) && rounding.mode <= RoundMode::CAST_RINT) {
        NarrowBlock(to == Type::kF16, rounding.saturate, static_cast<uint16_t*>(dst),
                    static_cast<const float*>(src));
        return true;
    }
    return false;
}

}  // namespace

void WidenBlock(bool is_half, float* __restrict to, const uint16_t* __restrict from) {
    if (is_half) {
        for (uint32_t i = 0; i < kBlockLanes; ++i) to[i] = WidenHalf(from[i]);
    } else {
        for (uint32_t i = 0; i < kBlockLanes; ++i) to[i] = WidenBfloat(from[i]);
    }
}

void NarrowBlock(bool is_half, bool saturate, uint16_t* __restrict to,
                 const float* __restrict from) {
    if (is_half) {
        for (uint32_t i = 0; i < kBlockLanes; ++i) to[i] = NarrowToHalf(from[i]);
    } else {
        for (uint32_t i = 0; i < kBlockLanes; ++i) to[i] = NarrowToBfloat(from[i]);
    }
    if (!saturate) return;
    const uint16_t infinity = is_half ? kHalfInfinity : kBfloatInfinity;
    for (uint32_t i = 0; i < kBlockLanes; ++i) to[i] = Saturate16(to[i], infinity);
}

Rounding RoundingFor(Type to, Type from, RoundMode mode, bool asks_saturation) {
    const bool to_integer = IsIn(to, kInts | Only(Type::kS4));
    bool saturate = CtrlBit(60) ? !CtrlBit(to_integer ? 59 : 48) : asks_saturation;
    // These instructions have no saturation flag.
    if (from == Type::kS16 && to == Type::kU32) saturate = true;
    if (!to_integer && (BitsOf(to) > BitsOf(from) || IsIn(to, kSetOf<float, complex64>)))
        saturate = false;
    if (to == Type::kBF16 && from != Type::kF32) saturate = false;
    return {mode, saturate, CtrlBit(50)};
}

void Convert(Type to, void* dst, Type from, const void* src, uint32_t count, Rounding rounding) {
    if (IsIn(from, kComplexes)) {
        const auto part = [](Type type) { return type == Type::kC32 ? Type::kF16 : Type::kF32; };
        return Convert(part(to), dst, part(from), src, 2 * count, rounding);
    }
    for (uint32_t done = 0; done < count; done += kBlockLanes) {
        const uint32_t lanes = std::min(kBlockLanes, count - done);
        auto* out = static_cast<uint8_t*>(dst) + done * BitsOf(to) / 8;
        const auto* in = static_cast<const uint8_t*>(src) + done * BitsOf(from) / 8;
        if (lanes == kBlockLanes && ConvertQuickly(to, out, from, in, rounding)) continue;
        uint64_t words[kBlockLanes];
        ReadLanes(words, in, BitsOf(from), lanes);
        ConvertWords(to, from, words, lanes, rounding);
        WriteLanes(out, words, BitsOf(to), lanes);
    }
}

const char* NameOf(RoundMode mode) {
    static constexpr const char* kNames[] = {
        "CAST_NONE",  "CAST_RINT", "CAST_FLOOR",  "CAST_CEIL", "CAST_ROUND",
        "CAST_TRUNC", "CAST_ODD",  "CAST_HYBRID", "CAST_EVEN", "CAST_ZERO"};
    return mode <= RoundMode::CAST_ZERO ? kNames[static_cast<int>(mode)] : "UNKNOWN";
}

const char* NameOf(Type type) {
    static constexpr const char* kNames[] = {
        "int4b_t",    "fp4x2_e2m1_t", "fp4x2_e1m2_t", "bool",       "int8_t",         "uint8_t",
        "hifloat8_t", "fp8_e4m3fn_t", "fp8_e5m2_t",   "fp8_e8m0_t", "int16_t",        "uint16_t",
        "half",       "bfloat16_t",   "int32_t",      "uint32_t",   "float",          "complex32",
        "int64_t",    "uint64_t",     "double",       "complex64",  "an unknown type"};
    return kNames[static_cast<int>(type)];
}

}  // namespace ascpy::model
