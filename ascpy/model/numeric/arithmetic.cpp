#include "numeric/arithmetic.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "numeric/blocks.h"
#include "numeric/convert.h"
#include "numeric/float16.h"

namespace ascpy::model {
namespace {

struct Block {
    uint64_t words[kBlockLanes];
};

void Bitwise(Op op, uint8_t* __restrict out, const uint8_t* __restrict a,
             const uint8_t* __restrict b, uint32_t bytes) {
    const auto each = [&](auto byte) {
        for (uint32_t at = 0; at < bytes; at += kBlockLanes) {
            for (uint32_t i = 0; i < kBlockLanes; ++i) out[at + i] = byte(at + i);
        }
    };
    if (op == Op::kNot) return each([&](uint32_t i) { return ~a[i]; });
    if (op == Op::kAnd) return each([&](uint32_t i) { return a[i] & b[i]; });
    if (op == Op::kOr) return each([&](uint32_t i) { return a[i] | b[i]; });
    each([&](uint32_t i) { return a[i] ^ b[i]; });
}

Block Ones(Type type) {
    uint8_t ones[kBlockLanes];
    std::memset(ones, 1, sizeof(ones));
    Block block;
    Convert(type, &block, Type::kU8, ones, kBlockLanes, {});
    return block;
}

void ComputeBlock(const Arithmetic& how, void* out, const void* a, const void* b, const void* d) {
    Block partial;
    const auto step = [&](Op op, void* to, const void* x, const void* y = nullptr,
                          const void* z = nullptr) {
        ComputeBlock({op, how.type, how.keep_subnormals}, to, x, y, z);
    };
    const auto chain = [&](Op first, Op second) {
        step(first, &partial, a, b, d);
        step(second, out, &partial);
    };
    switch (how.op) {
        case Op::kAddRelu:
            return chain(Op::kAdd, Op::kRelu);
        case Op::kSubRelu:
            return chain(Op::kSub, Op::kRelu);
        case Op::kAbsSub:
            return chain(Op::kSub, Op::kAbs);
        case Op::kExpSub:
            return chain(Op::kSub, Op::kExp);
        case Op::kRsqrt:
            return chain(Op::kSqrt, Op::kReciprocal);
        case Op::kMulDstAddRelu:
            return chain(Op::kMulDstAdd, Op::kRelu);
        case Op::kMulDstAdd:
            return step(Op::kMulAddDst, out, a, d, b);
        case Op::kReciprocal:
            partial = Ones(how.type);
            return step(Op::kDiv, out, &partial, a);
        case Op::kNot:
        case Op::kAnd:
        case Op::kOr:
        case Op::kXor:
            return Bitwise(how.op, static_cast<uint8_t*>(out), static_cast<const uint8_t*>(a),
                           static_cast<const uint8_t*>(b), kBlockLanes * SizeOf(how.type));
        default:
            if (IsIn(how.type, kFloats)) return FloatBlock(how, out, a, b, d);
            if (IsIn(how.type, kComplexes)) return ComplexBlock(how, out, a, b, d);
            return IntegerBlock(how, out, a, b, d);
    }
}

// The block of `lanes` that starts at byte `at`, padded in `scratch` if only `bytes` of it exist.
const void* BlockAt(const void* lanes, uint32_t at, uint32_t bytes, bool whole, Block& scratch) {
    if (lanes == nullptr) return nullptr;
    const uint8_t* start = static_cast<const uint8_t*>(lanes) + at;
    if (whole) return start;
    scratch = {};
    return std::memcpy(&scratch, start, bytes);
}

template <typename T>
void CompareAs(CMPMODE mode, uint8_t* out, const void* first, const void* second, uint32_t count) {
    // Which of less, greater, equal and unordered make each mode true.
    static constexpr uint8_t kTruth[] = {0b0010, 0b0100, 0b1000, 0b1010, 0b1100, 0b0111};
    const uint8_t truth = kTruth[static_cast<int>(mode)];
    for (uint32_t i = 0; i < count; ++i) {
        const T a = static_cast<const T*>(first)[i], b = static_cast<const T*>(second)[i];
        out[i] = truth >> ((a <= b) + 2 * (a >= b)) & 1;
    }
}

}  // namespace

void Compute(const Arithmetic& how, void* out, const void* a, const void* b, const void* d,
             uint32_t count) {
    const uint32_t size = SizeOf(how.type);
    if (how.op == Op::kCopy) {
        std::memmove(out, a, count * size);
        return;
    }
    const uint32_t out_size = how.op == Op::kModulus ? size / 2 : size;
    const auto is_apart = [&](const void* from) {
        const auto distance = reinterpret_cast<intptr_t>(from) - reinterpret_cast<intptr_t>(out);
        return std::abs(distance) >= intptr_t{count} * size;
    };
    const bool is_direct = is_apart(a) && is_apart(b) && is_apart(d);
    for (uint32_t done = 0; done < count; done += kBlockLanes) {
        const uint32_t lanes = std::min(kBlockLanes, count - done);
        Block scratch[3], result;
        const auto input = [&](const void* from, int slot) {
            return BlockAt(from, done * size, lanes * size, lanes == kBlockLanes, scratch[slot]);
        };
        void* const place = static_cast<uint8_t*>(out) + done * out_size;
        void* const to = is_direct && lanes == kBlockLanes ? place : &result;
        ComputeBlock(how, to, input(a, 0), input(b, 1), input(d, 2));
        if (to != place) std::memcpy(place, to, lanes * out_size);
    }
}

void CompareLanes(CMPMODE mode, Type type, uint8_t* out, const void* a, const void* b,
                  uint32_t count) {
    const auto compare = [&](auto lane) { CompareAs<decltype(lane)>(mode, out, a, b, count); };
    if (WithInteger(type, compare) || WithType<float, double>(type, compare)) return;
    for (uint32_t done = 0; done < count; done += kBlockLanes) {
        const uint32_t lanes = std::min(kBlockLanes, count - done);
        float wide[2][kBlockLanes];
        Convert(Type::kF32, wide[0], type, static_cast<const uint16_t*>(a) + done, lanes, {});
        Convert(Type::kF32, wide[1], type, static_cast<const uint16_t*>(b) + done, lanes, {});
        CompareAs<float>(mode, out + done, wide[0], wide[1], lanes);
    }
}

}  // namespace ascpy::model
