#include "numeric/number.h"

#include <algorithm>
#include <cstdlib>

namespace ascpy::model {
namespace {

// A sign, an exponent and a fraction, with subnormals.
struct Format {
    int fraction_bits;
    int bias;
    uint64_t largest;   // the largest finite magnitude
    uint64_t infinity;  // 0 if the format has none
    uint64_t nan;       // 0 if the format has none
};

Format FormatOf(Type type) {
    switch (type) {
        case Type::kE2M1:
            return {1, 1, 7, 0, 0};
        case Type::kE1M2:
            return {2, 1, 7, 0, 0};
        case Type::kE4M3:
            return {3, 7, 0x7E, 0, 0x7F};
        case Type::kE5M2:
            return {2, 15, 0x7B, 0x7C, 0x7F};
        case Type::kF16:
            return {10, 15, 0x7BFF, 0x7C00, 0x7FFF};
        case Type::kBF16:
            return {7, 127, 0x7F7F, 0x7F80, 0x7FFF};
        case Type::kF32:
            return {23, 127, 0x7F7FFFFF, 0x7F800000, 0x7FFFFFFF};
        default:
            return {52, 1023, 0x7FEFFFFFFFFFFFFF, 0x7FF0000000000000, 0x7FFFFFFFFFFFFFFF};
    }
}

constexpr TypeSet kIntegers = kInts | Only(Type::kS4);
constexpr TypeSet kSigned = kSignedInts | Only(Type::kS4);

// magnitude * 2^scale
Number Scaled(bool negative, uint64_t magnitude, int scale) {
    if (magnitude == 0) return {Number::kZero, negative, 0, 0};
    const int zeros = __builtin_clzll(magnitude);
    return {Number::kFinite, negative, 63 - zeros + scale, magnitude << zeros};
}

// The magnitude in units of 2^scale, rounded, modulo 2^64.
uint64_t RoundToUnits(Number number, int scale, RoundMode mode) {
    const int drop = 63 - number.exponent + scale;
    if (drop <= 0) return drop > -64 ? number.significand << -drop : 0;
    const uint64_t kept = drop < 64 ? number.significand >> drop : 0;
    const uint64_t rest = drop <= 64 ? number.significand << (64 - drop) : 1;
    constexpr uint64_t kTie = 1ULL << 63;
    switch (mode) {
        case RoundMode::CAST_TRUNC:
            return kept;
        case RoundMode::CAST_FLOOR:
            return kept + (rest != 0 && number.negative);
        case RoundMode::CAST_CEIL:
            return kept + (rest != 0 && !number.negative);
        case RoundMode::CAST_ROUND:
            return kept + (rest >= kTie);
        case RoundMode::CAST_ODD:
            return kept | (rest != 0);
        default:
            return kept + (rest > kTie - (kept & 1));
    }
}

uint64_t EncodeInteger(Type type, Number number, Rounding rounding) {
    if (number.kind == Number::kZero || number.kind == Number::kNan) return 0;
    const bool is_signed = IsIn(type, kSigned);
    const uint64_t highest = ~0ULL >> (64 - BitsOf(type) + is_signed);
    const uint64_t limit = !number.negative ? highest : is_signed ? highest + 1 : 0;
    uint64_t magnitude = limit;
    if (number.kind == Number::kFinite) {
        magnitude = RoundToUnits(number, 0, rounding.mode);
        if (rounding.saturate && (number.exponent > 63 || magnitude > limit)) magnitude = limit;
    }
    return number.negative ? 0 - magnitude : magnitude;
}

bool RoundsTowardZero(RoundMode mode, bool negative) {
    return mode == RoundMode::CAST_TRUNC || mode == RoundMode::CAST_ODD ||
           mode == (negative ? RoundMode::CAST_CEIL : RoundMode::CAST_FLOOR);
}

uint64_t EncodeFloat(Type type, Number number, Rounding rounding) {
    const Format format = FormatOf(type);
    const uint64_t sign = uint64_t{number.negative} << (BitsOf(type) - 1);
    const bool saturate = rounding.saturate || format.nan == 0;
    if (number.kind == Number::kZero) return sign;
    if (number.kind == Number::kNan) {
        return !saturate || (rounding.keep_fp8_nan && BitsOf(type) == 8) ? format.nan : 0;
    }
    if (number.kind == Number::kFinite) {
        const int exponent = std::max(number.exponent, 1 - format.bias);
        const uint64_t units = RoundToUnits(number, exponent - format.fraction_bits, rounding.mode);
        // The hidden bit, and any carry out of the fraction, add themselves to the exponent.
        const uint64_t field = exponent + format.bias - 1;
        const uint64_t magnitude = (field << format.fraction_bits) + units;
        if (magnitude <= format.largest) return sign | magnitude;
        if (RoundsTowardZero(rounding.mode, number.negative)) return sign | format.largest;
    }
    if (saturate) return sign | format.largest;
    return format.infinity != 0 ? sign | format.infinity : format.nan;
}

// hifloat8 is a sign, a prefix that gives the exponent's width, the exponent as a sign and a
// magnitude without its leading one, and as much fraction as is left.
constexpr uint8_t kHiF8Prefix[5] = {0x08, 0x10, 0x20, 0x40, 0x60};
constexpr int kHiF8FractionBits[5] = {3, 3, 3, 2, 1};
constexpr uint8_t kHiF8Nan = 0x80;
constexpr uint8_t kHiF8Infinity = 0x6F;

int HiF8ExponentBits(int exponent) {
    return exponent == 0 ? 0 : 32 - __builtin_clz(std::abs(exponent));
}

Number DecodeHiF8(uint8_t bits) {
    const bool negative = bits >> 7;
    const int body = bits & 0x7F;
    if (bits == kHiF8Nan) return {Number::kNan, false, 0, 0};
    if (body == kHiF8Infinity) return {Number::kInfinite, negative, 0, 0};
    if (body < kHiF8Prefix[0]) return Scaled(negative, body != 0, body - 23);
    int width = 4;
    while (body < kHiF8Prefix[width]) --width;
    const int fraction_bits = kHiF8FractionBits[width];
    const int field = (body - kHiF8Prefix[width]) >> fraction_bits;
    const int lead = 1 << width >> 1;
    const int exponent = field & lead ? -field : field | lead;
    const int one = 1 << fraction_bits;
    return Scaled(negative, one | (body & (one - 1)), exponent - fraction_bits);
}

// Whether to round up, given the dropped bits aligned to the top of `rest`.
bool HiF8RoundsUp(Number number, uint64_t rest, Type from, RoundMode mode) {
    if (mode != RoundMode::CAST_HYBRID || std::abs(number.exponent) <= 3) return rest >> 63;
    if (from == Type::kF16) return rest >> 62 >= ((number.significand >> 52 & 2) | 1);
    return rest >> 50 >= (number.significand >> 40 & 0x3FFF);
}

uint64_t EncodeHiF8(Number number, Type from, Rounding rounding) {
    if (number.kind == Number::kNan) return rounding.saturate ? 0 : kHiF8Nan;
    const int sign = number.negative << 7;
    const int overflow = sign | (kHiF8Infinity - rounding.saturate);
    int exponent = number.exponent;
    if (number.kind == Number::kInfinite || exponent > 15) return overflow;
    if (number.kind == Number::kZero || exponent < -23) return 0;
    if (exponent == -23) {
        return HiF8RoundsUp(number, number.significand, from, rounding.mode) ? sign | 1 : 0;
    }
    const int kept = exponent < -15 ? 0 : kHiF8FractionBits[HiF8ExponentBits(exponent)];
    int fraction = static_cast<int>(number.significand >> (63 - kept)) - (1 << kept);
    fraction += HiF8RoundsUp(number, number.significand << (kept + 1), from, rounding.mode);
    if (fraction == 1 << kept) {
        fraction = 0;
        ++exponent;
    }
    if (exponent > 15 || (exponent == 15 && fraction == 1)) return overflow;
    if (exponent < -15) return sign | (exponent + 23);
    const int width = HiF8ExponentBits(exponent);
    const int field = exponent < 0 ? -exponent : exponent - (1 << width >> 1);
    return sign | kHiF8Prefix[width] | field << kHiF8FractionBits[width] | fraction;
}

}  // namespace

Number Decode(Type type, uint64_t bits) {
    const uint64_t sign = 1ULL << (BitsOf(type) - 1);
    if (IsIn(type, kIntegers)) {
        const bool negative = IsIn(type, kSigned) && (bits & sign) != 0;
        return Scaled(negative, negative ? 2 * sign - bits : bits, 0);
    }
    if (type == Type::kHiF8) return DecodeHiF8(bits);
    const Format format = FormatOf(type);
    const bool negative = (bits & sign) != 0;
    const uint64_t magnitude = bits & (sign - 1);
    if (magnitude > format.largest) {
        return {magnitude == format.infinity ? Number::kInfinite : Number::kNan, negative, 0, 0};
    }
    const uint64_t field = std::max<uint64_t>(magnitude >> format.fraction_bits, 1);
    return Scaled(negative, magnitude - ((field - 1) << format.fraction_bits),
                  static_cast<int>(field) - format.bias - format.fraction_bits);
}

uint64_t Encode(Type type, Number number, Type from, Rounding rounding) {
    if (IsIn(type, kIntegers)) return EncodeInteger(type, number, rounding);
    if (type == Type::kHiF8) return EncodeHiF8(number, from, rounding);
    return EncodeFloat(type, number, rounding);
}

}  // namespace ascpy::model
