// What an elementwise instruction computes, on lanes that know whether they hold a value.
#pragma once

#include <cstdint>

#include "machine/local_ref.h"
#include "machine/site.h"
#include "numeric/arithmetic.h"

namespace ascpy::model {

// Sources are widened from `src` to `type`, combined by `op`, and the result is cast to `dst`.
struct Formula {
    Op op;
    Type dst;
    Type type;
    Type src;
    Precision precision = {};
    RoundMode round = RoundMode::CAST_RINT;
    bool asks_saturation = true;  // the cast's own flag, which counts when CTRL[60] is 0
};

template <typename T>
constexpr Formula Uniform(Op op, Precision precision = {}) {
    return {op, kTypeOf<T>, kTypeOf<T>, kTypeOf<T>, precision};
}

template <typename Dst, typename Src>
constexpr Formula WidenedFirst(Op op) {
    return {op, kTypeOf<Dst>, kTypeOf<Dst>, kTypeOf<Src>};
}

template <typename Dst, typename Src>
constexpr Formula CastAfter(Op op, RoundMode round = RoundMode::CAST_RINT) {
    return {op, kTypeOf<Dst>, kTypeOf<Src>, kTypeOf<Src>, {}, round};
}

// Dense elements and the tags of their bytes.
struct Lanes {
    const uint8_t* data = nullptr;
    const Tag* tags = nullptr;

    Lanes From(uint32_t byte) const { return {data + byte, tags + byte}; }
};

template <uint32_t kBytes>
struct LaneStore {
    alignas(8) uint8_t data[kBytes];
    Tag tags[kBytes];

    operator Lanes() const { return {data, tags}; }
    void Put(uint32_t at, Lanes from, uint32_t bytes) {
        __builtin_memmove(data + at, from.data, bytes);
        __builtin_memmove(tags + at, from.tags, bytes);
    }
    void Clear(uint32_t at, uint32_t bytes) {
        __builtin_memset(data + at, 0, bytes);
        __builtin_memset(tags + at, kDefined, bytes);
    }
    // Writes the low `size` bytes of `bits`.
    void Set(uint32_t at, uint64_t bits, uint32_t size, Tag tag) {
        for (uint32_t i = 0; i < size; ++i) {
            data[at + i] = static_cast<uint8_t>(bits >> 8 * i);
            tags[at + i] = tag;
        }
    }
    // Repeats the first `period` bytes until there are `bytes` of them.
    void Repeat(uint32_t period, uint32_t bytes) {
        for (; period < bytes; period *= 2)
            Put(period, *this, period < bytes - period ? period : bytes - period);
    }
};

// The most lanes that one call of Evaluate takes, and room for as many of the widest type.
inline constexpr uint32_t kMaxLanes = 1024;
using LaneBuffer = LaneStore<8 * kMaxLanes>;

inline uint64_t LaneBits(Lanes lanes, uint32_t lane, uint32_t size) {
    uint64_t bits = 0;
    for (uint32_t i = 0; i < size; ++i) bits |= uint64_t{lanes.data[lane * size + i]} << 8 * i;
    return bits;
}

inline Tag LaneTag(Lanes lanes, uint32_t lane, uint32_t size) {
    Tag worst = kDefined;
    for (uint32_t i = lane * size; i < (lane + 1) * size; ++i)
        worst = lanes.tags[i] > worst ? lanes.tags[i] : worst;
    return WholeTag(worst);
}

// The outputs must not overlap the inputs. Inputs that the formula does not read are ignored.
void Evaluate(const Formula& formula, uint8_t* data, Tag* tags, Lanes a, Lanes b, Lanes d,
              uint32_t count);

// Whether some operands have no defined result: zero integer divisors and negative shifts.
constexpr bool HasDomain(const Formula& formula) {
    return IsIn(formula.type, kInts) &&
           (formula.op == Op::kDiv || formula.op == Op::kReciprocal ||
            formula.op == Op::kShiftLeft || formula.op == Op::kShiftRight);
}

// Reports such operands in one lane that takes part, and returns false. `index` names the lane.
bool CheckDomain(const char* name, const Formula& formula, Lanes a, Lanes b, uint32_t lane,
                 uint64_t index, Site site);

// Sums of 16-bit integers are 32 bits wide.
template <typename Dst, typename Src>
constexpr bool ReducesTo(ReduceType kind) {
    if (kind != ReduceType::SUM || !Takes<Src>(kInt16s)) return std::is_same_v<Dst, Src>;
    return kIsPair<Dst, Src, int32_t, int16_t> || kIsPair<Dst, Src, uint32_t, uint16_t>;
}

struct Reduced {
    uint64_t bits;
    uint32_t index;  // of the first extreme
    Tag tag;
};

// Reduces `count` lanes, a power of two up to 256. `active` holds a byte a lane. Floats are summed
// in pairs, rounding at each level of the tree; integer sums wrap in 64 bits.
Reduced ReduceLanes(ReduceType kind, Type type, Lanes lanes, const uint8_t* active, uint32_t count);

}  // namespace ascpy::model
