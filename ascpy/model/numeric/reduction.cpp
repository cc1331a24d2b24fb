#include <algorithm>
#include <cmath>

#include "machine/ctrl.h"
#include "machine/registers.h"
#include "numeric/convert.h"
#include "numeric/float16.h"
#include "numeric/formula.h"

namespace ascpy::model {
namespace {

uint64_t FloatResult(Type type, float value) {
    if (type == Type::kF32) return IsNan(value) ? kNan32 : BitCast<uint32_t>(value);
    const uint16_t bits = NarrowToHalf(value);
    return CtrlBit(48) ? bits : Saturate16(bits, kHalfInfinity);
}

float FloatAt(Type type, Lanes lanes, uint32_t lane) {
    if (type == Type::kF16) return WidenHalf(LaneBits(lanes, lane, 2));
    return BitCast<float>(static_cast<uint32_t>(LaneBits(lanes, lane, 4)));
}

uint64_t SumFloats(Type type, Lanes lanes, const uint8_t* active, uint32_t count) {
    float sums[256];
    for (uint32_t i = 0; i < count; ++i) sums[i] = active[i] ? FloatAt(type, lanes, i) : 0;
    for (; count > 1; count /= 2) {
        for (uint32_t i = 0; i < count / 2; ++i) {
            const float sum = sums[2 * i] + sums[2 * i + 1];
            sums[i] = type == Type::kF16 ? WidenHalf(FloatResult(type, sum)) : sum;
        }
    }
    return FloatResult(type, sums[0]);
}

uint64_t SignOf(Type type) { return 1ULL << (BitsOf(type) - 1); }

uint64_t SumIntegers(Type type, Lanes lanes, const uint8_t* active, uint32_t count) {
    const uint64_t sign = IsIn(type, kSignedInts) ? SignOf(type) : 0;
    uint64_t sum = 0;
    for (uint32_t i = 0; i < count; ++i) {
        if (active[i]) sum += (LaneBits(lanes, i, SizeOf(type)) ^ sign) - sign;
    }
    return sum;
}

// An unsigned key that orders lanes as their values are ordered, with -0 below +0.
uint64_t SortKey(Type type, uint64_t bits) {
    const uint64_t sign = SignOf(type);
    if (IsIn(type, kFloats)) return bits & sign ? ~bits & (sign - 1) : bits | sign;
    return IsIn(type, kSignedInts) ? bits ^ sign : bits;
}

// What an empty mask gives.
uint64_t Identity(Type type, bool highest) {
    const uint64_t sign = SignOf(type);
    if (IsIn(type, kFloats)) return FloatResult(type, highest ? -INFINITY : INFINITY);
    return (highest ? 0 : 2 * sign - 1) ^ (IsIn(type, kSignedInts) ? sign : 0);
}

Reduced Extreme(bool highest, Type type, Lanes lanes, const uint8_t* active, uint32_t count) {
    const bool is_float = IsIn(type, kFloats);
    uint32_t best = count;
    uint64_t best_key = 0;
    for (uint32_t i = 0; i < count; ++i) {
        if (!active[i]) continue;
        if (is_float && IsNan(FloatAt(type, lanes, i))) {
            best = i;
            break;
        }
        const uint64_t key = SortKey(type, LaneBits(lanes, i, SizeOf(type)));
        if (best == count || (highest ? key > best_key : key < best_key)) {
            best = i;
            best_key = key;
        }
    }
    if (best == count) return {Identity(type, highest), 0, kDefined};
    const uint64_t bits = is_float ? FloatResult(type, FloatAt(type, lanes, best))
                                   : LaneBits(lanes, best, SizeOf(type));
    return {bits, best, kDefined};
}

}  // namespace

Reduced ReduceLanes(ReduceType kind, Type type, Lanes lanes, const uint8_t* active,
                    uint32_t count) {
    Reduced result = {};
    if (kind == ReduceType::SUM) {
        result.bits = (IsIn(type, kFloats) ? SumFloats : SumIntegers)(type, lanes, active, count);
    } else {
        result = Extreme(kind == ReduceType::MAX, type, lanes, active, count);
    }
    const bool is_finite = (result.bits & kHalfInfinity) != kHalfInfinity;
    if (type == Type::kF16 && !is_finite && !IsOverflowModeKnown()) result.tag = kUnsetOverflowMode;
    if (WorstTag(lanes.tags, count * SizeOf(type)) == kDefined) return result;
    for (uint32_t i = 0; i < count; ++i) {
        if (active[i]) result.tag = std::max(result.tag, LaneTag(lanes, i, SizeOf(type)));
    }
    return result;
}

}  // namespace ascpy::model
