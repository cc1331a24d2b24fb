// The element types of Ascend C, spelled as the device compiler spells them.
#pragma once

#include <cstdint>
#include <type_traits>

namespace ascpy::model {

// Rounds to a 16-bit IEEE-style format, ties to even. It uses arithmetic alone so that kernels can
// hold constexpr constants; vector instructions have faster routes.
template <int FractionBits>
constexpr uint16_t EncodeScalar(double value) {
    constexpr int kBias = (1 << (14 - FractionBits)) - 1;
    constexpr uint32_t kInfinity = (2 * kBias + 1) << FractionBits;
    if (value != value) return 0x7FFF;
    const uint32_t sign = __builtin_copysign(1.0, value) < 0 ? 0x8000 : 0;
    double magnitude = sign ? -value : value;
    if (magnitude == 0) return static_cast<uint16_t>(sign);
    int exponent = kBias;
    for (; magnitude >= 2 && exponent <= 2 * kBias; ++exponent) magnitude /= 2;
    if (exponent > 2 * kBias) return static_cast<uint16_t>(sign | kInfinity);
    for (; magnitude < 1 && exponent > 1; --exponent) magnitude *= 2;
    const double scaled = magnitude * (1 << FractionBits);
    uint32_t units = static_cast<uint32_t>(scaled);
    const double rest = scaled - units;
    if (rest > 0.5 || (rest == 0.5 && units % 2 == 1)) ++units;
    return static_cast<uint16_t>(sign | (((exponent - 1) << FractionBits) + units));
}

constexpr float DecodeHalf(uint16_t bits) {
    const int exponent = bits >> 10 & 31;
    const int fraction = bits & 1023;
    if (exponent == 31 && fraction != 0) return __builtin_nanf("");
    const float magnitude = exponent == 31  ? __builtin_inff()
                            : exponent == 0 ? fraction * 0x1p-24f
                                            : (fraction + 1024) * 0x1p-25f * (1 << exponent);
    return bits & 0x8000 ? -magnitude : magnitude;
}

template <typename T>
using IfNumber = std::enable_if_t<std::is_arithmetic_v<T> || std::is_enum_v<T>, int>;

// A one-byte format that the scalar unit can move but not compute with.
template <typename Format>
struct OpaqueByte {
    uint8_t bits;
    OpaqueByte() = default;
    // Lets library structs clear a padding value of any element type.
    constexpr OpaqueByte(decltype(nullptr)) : bits(0) {}
};

}  // namespace ascpy::model

struct half {
    uint16_t bits;

    half() = default;
    template <typename T, ascpy::model::IfNumber<T> = 0>
    constexpr half(T value) : bits(ascpy::model::EncodeScalar<10>(static_cast<double>(value))) {}
    constexpr operator float() const { return ascpy::model::DecodeHalf(bits); }

    constexpr half operator-() const { return -static_cast<float>(*this); }
    constexpr half& operator+=(half other) { return *this = float{*this} + float{other}; }
    constexpr half& operator-=(half other) { return *this = float{*this} - float{other}; }
    constexpr half& operator*=(half other) { return *this = float{*this} * float{other}; }
    constexpr half& operator/=(half other) { return *this = float{*this} / float{other}; }

    // Templates, so that only two halves give a half and any other mix widens.
    template <typename T>
    using IfHalf = std::enable_if_t<std::is_same_v<T, half>, half>;
    template <typename T>
    friend constexpr IfHalf<T> operator+(T a, T b) {
        return a += b;
    }
    template <typename T>
    friend constexpr IfHalf<T> operator-(T a, T b) {
        return a -= b;
    }
    template <typename T>
    friend constexpr IfHalf<T> operator*(T a, T b) {
        return a *= b;
    }
    template <typename T>
    friend constexpr IfHalf<T> operator/(T a, T b) {
        return a /= b;
    }
};

// Has neither arithmetic nor a conversion out: the documented way is AscendC::Cast(x).
struct bfloat16_t {
    uint16_t bits;

    bfloat16_t() = default;
    template <typename T, ascpy::model::IfNumber<T> = 0>
    constexpr bfloat16_t(T value)
        : bits(ascpy::model::EncodeScalar<7>(static_cast<double>(value))) {}
};

namespace ascpy::model::format {
struct HiFloat8;
struct E4M3;
struct E5M2;
struct E8M0;
struct E2M1Pair;
struct E1M2Pair;
struct Int4Pair;
}  // namespace ascpy::model::format

using float16_t = half;
using float32_t = float;
using hifloat8_t = ascpy::model::OpaqueByte<ascpy::model::format::HiFloat8>;
using float8_e4m3_t = ascpy::model::OpaqueByte<ascpy::model::format::E4M3>;
using float8_e5m2_t = ascpy::model::OpaqueByte<ascpy::model::format::E5M2>;
using float8_e8m0_t = ascpy::model::OpaqueByte<ascpy::model::format::E8M0>;
using float4_e2m1x2_t = ascpy::model::OpaqueByte<ascpy::model::format::E2M1Pair>;
using float4_e1m2x2_t = ascpy::model::OpaqueByte<ascpy::model::format::E1M2Pair>;
using int4x2_t = ascpy::model::OpaqueByte<ascpy::model::format::Int4Pair>;
using fp8_e4m3fn_t = float8_e4m3_t;
using fp8_e5m2_t = float8_e5m2_t;
using fp8_e8m0_t = float8_e8m0_t;
using fp4x2_e2m1_t = float4_e2m1x2_t;
using fp4x2_e1m2_t = float4_e1m2x2_t;

// One signed four-bit value. Tensors of it hold two a byte, the first in the low half.
struct int4b_t {
    uint8_t storage;

    int4b_t() = default;
    constexpr int4b_t(int32_t value) : storage(value & 15) {}
    constexpr operator int8_t() const { return static_cast<int8_t>((storage ^ 8) - 8); }
};

namespace AscendC {

using ::int4b_t;

// One bit. Tensors of it hold eight a byte, the first in the lowest bit.
struct uint1b_t {
    uint8_t storage;
};

template <typename T>
struct Complex {
    using EleType = T;
    T real;
    T imag;

    constexpr Complex() : real(0), imag(0) {}
    constexpr Complex(T re, T im) : real(re), imag(im) {}
    template <typename U, std::enable_if_t<std::is_convertible_v<U, T>, int> = 0>
    constexpr Complex(U re) : real(static_cast<T>(re)), imag(0) {}
    constexpr bool operator==(const Complex& other) const {
        return real == other.real && imag == other.imag;
    }
};

}  // namespace AscendC

using complex32 = AscendC::Complex<half>;
using complex64 = AscendC::Complex<float>;
