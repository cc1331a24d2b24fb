// Element types as run-time values, and the sets of them that instructions accept.
#pragma once

#include <cstdint>
#include <type_traits>

#include "numeric/types.h"

namespace ascpy::model {

enum class Type : uint8_t {
    kS4,
    kE2M1,
    kE1M2,
    kBool,
    kS8,
    kU8,
    kHiF8,
    kE4M3,
    kE5M2,
    kE8M0,
    kS16,
    kU16,
    kF16,
    kBF16,
    kS32,
    kU32,
    kF32,
    kC32,
    kS64,
    kU64,
    kF64,
    kC64,
    kNone
};

constexpr uint32_t BitsOf(Type type) {
    return type < Type::kBool  ? 4
           : type < Type::kS16 ? 8
           : type < Type::kS32 ? 16
           : type < Type::kS64 ? 32
                               : 64;
}

// Four-bit types are moved and masked in pairs.
constexpr uint32_t SizeOf(Type type) { return (BitsOf(type) + 7) / 8; }

const char* NameOf(Type type);

template <typename T>
inline constexpr Type kTypeOf = Type::kNone;
#define ASCPY_TYPE(T, type) \
    template <>             \
    inline constexpr Type kTypeOf<T> = Type::type
ASCPY_TYPE(int4b_t, kS4);
ASCPY_TYPE(int4x2_t, kS4);
ASCPY_TYPE(fp4x2_e2m1_t, kE2M1);
ASCPY_TYPE(fp4x2_e1m2_t, kE1M2);
ASCPY_TYPE(bool, kBool);
ASCPY_TYPE(int8_t, kS8);
ASCPY_TYPE(uint8_t, kU8);
ASCPY_TYPE(hifloat8_t, kHiF8);
ASCPY_TYPE(fp8_e4m3fn_t, kE4M3);
ASCPY_TYPE(fp8_e5m2_t, kE5M2);
ASCPY_TYPE(fp8_e8m0_t, kE8M0);
ASCPY_TYPE(int16_t, kS16);
ASCPY_TYPE(uint16_t, kU16);
ASCPY_TYPE(half, kF16);
ASCPY_TYPE(bfloat16_t, kBF16);
ASCPY_TYPE(int32_t, kS32);
ASCPY_TYPE(uint32_t, kU32);
ASCPY_TYPE(float, kF32);
ASCPY_TYPE(complex32, kC32);
ASCPY_TYPE(int64_t, kS64);
ASCPY_TYPE(uint64_t, kU64);
ASCPY_TYPE(double, kF64);
ASCPY_TYPE(complex64, kC64);
#undef ASCPY_TYPE

// One bit a type.
using TypeSet = uint32_t;

constexpr TypeSet Only(Type type) { return TypeSet{1} << static_cast<int>(type); }
constexpr bool IsIn(Type type, TypeSet set) { return (Only(type) & set) != 0; }

template <typename T>
constexpr bool Takes(TypeSet set) {
    return IsIn(kTypeOf<T>, set);
}

template <typename... T>
inline constexpr TypeSet kSetOf = (Only(kTypeOf<T>) | ...);

template <typename T, typename U, typename WantT, typename WantU>
inline constexpr bool kIsPair = std::is_same_v<T, WantT> && std::is_same_v<U, WantU>;

inline constexpr TypeSet kInt8s = kSetOf<int8_t, uint8_t>;
inline constexpr TypeSet kInt16s = kSetOf<int16_t, uint16_t>;
inline constexpr TypeSet kInt32s = kSetOf<int32_t, uint32_t>;
inline constexpr TypeSet kInt64s = kSetOf<int64_t, uint64_t>;
inline constexpr TypeSet kMidInts = kInt16s | kInt32s;
inline constexpr TypeSet kInts = kInt8s | kMidInts | kInt64s;
inline constexpr TypeSet kSignedInts = kSetOf<int8_t, int16_t, int32_t, int64_t>;
inline constexpr TypeSet kUnsignedInts = kInts & ~kSignedInts;
inline constexpr TypeSet kIeeeFloats = kSetOf<half, float>;
inline constexpr TypeSet kFloats = kIeeeFloats | kSetOf<bfloat16_t>;
inline constexpr TypeSet kReals = kInts | kFloats;
inline constexpr TypeSet kComplexes = kSetOf<complex32, complex64>;
inline constexpr TypeSet kNibbles = kSetOf<int4x2_t, fp4x2_e2m1_t, fp4x2_e1m2_t>;
inline constexpr TypeSet kTinyFloats =
    kSetOf<fp4x2_e2m1_t, fp4x2_e1m2_t, hifloat8_t, fp8_e4m3fn_t, fp8_e5m2_t, fp8_e8m0_t>;
inline constexpr TypeSet kFillable = kReals | kComplexes | kTinyFloats | kSetOf<bool>;

// Calls `visit` with a value of whichever T is `type`. False if none is.
template <typename... T, typename Visit>
bool WithType(Type type, Visit visit) {
    return ((type == kTypeOf<T> && (visit(T{}), true)) || ...);
}

template <typename Visit>
bool WithInteger(Type type, Visit visit) {
    return WithType<int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, int64_t, uint64_t>(
        type, visit);
}

// A scalar operand, as the bytes that a lane would hold.
template <typename T>
uint64_t BitPattern(const T& value) {
    uint64_t bits = 0;
    __builtin_memcpy(&bits, &value, sizeof(T));
    return bits;
}

}  // namespace ascpy::model
