// The 16-bit floats compute in float, which is wide enough that rounding again changes nothing.
#include <cmath>

#include "machine/registers.h"
#include "numeric/blocks.h"
#include "numeric/float16.h"

namespace ascpy::model {
namespace {

// Orders floats as integers, with -0 below +0.
int32_t Rank(float value) {
    const int32_t bits = BitCast<int32_t>(value);
    return bits ^ (bits >> 31 & 0x7FFFFFFF);
}

float Pick(bool first, float a, float b) {
    return BitCast<float>(Choose(first, BitCast<uint32_t>(a), BitCast<uint32_t>(b)));
}

float Extreme(bool first, float a, float b) { return Pick(IsNan(a) | (first & !IsNan(b)), a, b); }

// a * b + c rounded to odd, so that narrowing it gives the singly rounded result.
float FusedToOdd(float a, float b, float c) {
    const double product = double{a} * b;
    const double sum = product + c;
    const double addend = sum - product;
    const double lost = (product - (sum - addend)) + (c - addend);
    const float nearest = static_cast<float>(sum);
    const double rest = (sum - nearest) + lost;
    const uint32_t bits = BitCast<uint32_t>(nearest);
    if (rest == 0 || !std::isfinite(nearest)) return nearest;
    return BitCast<float>((bits - (std::signbit(rest) != std::signbit(sum))) | 1);
}

float Integral(float value, RoundMode mode) {
    switch (mode) {
        case RoundMode::CAST_FLOOR:
            return std::floor(value);
        case RoundMode::CAST_CEIL:
            return std::ceil(value);
        case RoundMode::CAST_ROUND:
            return std::round(value);
        case RoundMode::CAST_TRUNC:
            return std::trunc(value);
        default:
            return std::nearbyint(value);
    }
}

void Run(const Arithmetic& how, float* __restrict out, const float* __restrict a,
         const float* __restrict b, const float* __restrict d) {
    const auto each = [&](auto lane) {
        for (uint32_t i = 0; i < kBlockLanes; ++i) {
            const float value = lane(i);
            out[i] = Pick(IsNan(value), BitCast<float>(kNan32), value);
        }
    };
    switch (how.op) {
        case Op::kAbs:
            return each([&](uint32_t i) { return std::fabs(a[i]); });
        case Op::kNeg:
            return each([&](uint32_t i) { return -a[i]; });
        case Op::kRelu:
            return each([&](uint32_t i) { return Extreme(Rank(a[i]) > 0, a[i], 0); });
        case Op::kExp:
            return each([&](uint32_t i) { return std::exp(a[i]); });
        case Op::kLn:
            return each([&](uint32_t i) { return std::log(a[i]); });
        case Op::kLog2:
            return each([&](uint32_t i) { return std::log2(a[i]); });
        case Op::kLog10:
            return each([&](uint32_t i) { return std::log10(double{a[i]}); });
        case Op::kSqrt:
            return each([&](uint32_t i) { return std::sqrt(a[i]); });
        case Op::kRoundToIntegral:
            return each([&](uint32_t i) { return Integral(a[i], how.round); });
        case Op::kAdd:
            return each([&](uint32_t i) { return a[i] + b[i]; });
        case Op::kSub:
            return each([&](uint32_t i) { return a[i] - b[i]; });
        case Op::kMul:
            return each([&](uint32_t i) { return a[i] * b[i]; });
        case Op::kDiv:
            return each([&](uint32_t i) { return a[i] / b[i]; });
        case Op::kMax:
            return each([&](uint32_t i) { return Extreme(Rank(a[i]) > Rank(b[i]), a[i], b[i]); });
        case Op::kMin:
            return each([&](uint32_t i) { return Extreme(Rank(a[i]) < Rank(b[i]), a[i], b[i]); });
        case Op::kPrelu:
            return each([&](uint32_t i) { return Pick(Rank(a[i]) < 0, a[i] * b[i], a[i]); });
        default:
            if (how.type == Type::kF32)
                return each([&](uint32_t i) { return std::fma(a[i], b[i], d[i]); });
            return each([&](uint32_t i) { return FusedToOdd(a[i], b[i], d[i]); });
    }
}

bool Flushes(const Arithmetic& how) {
    return !how.keep_subnormals &&
           (how.op == Op::kDiv || (how.op >= Op::kExp && how.op <= Op::kSqrt));
}

template <typename Word>
void Flush(void* lanes, Word exponent_field) {
    constexpr Word kSign = Word{1} << (8 * sizeof(Word) - 1);
    Word* words = static_cast<Word*>(lanes);
    for (uint32_t i = 0; i < kBlockLanes; ++i) {
        words[i] = Choose((words[i] & exponent_field) == 0, words[i] & kSign, words[i]);
    }
}

void FlushLanes(Type type, void* lanes) {
    if (type == Type::kF32) return Flush<uint32_t>(lanes, 0x7F800000);
    Flush<uint16_t>(lanes, type == Type::kF16 ? kHalfInfinity : kBfloatInfinity);
}

// An operand as floats: in place where it can be, else in `scratch`.
const float* Operand(const Arithmetic& how, const void* lanes, float* scratch) {
    if (lanes == nullptr) return nullptr;
    if (how.type == Type::kF32) {
        if (!Flushes(how)) return static_cast<const float*>(lanes);
        FlushLanes(how.type, std::memcpy(scratch, lanes, kBlockLanes * sizeof(float)));
        return scratch;
    }
    uint16_t narrow[kBlockLanes];
    std::memcpy(narrow, lanes, sizeof(narrow));
    if (Flushes(how)) FlushLanes(how.type, narrow);
    WidenBlock(how.type == Type::kF16, scratch, narrow);
    return scratch;
}

}  // namespace

void FloatBlock(const Arithmetic& how, void* out, const void* a, const void* b, const void* d) {
    float scratch[4][kBlockLanes];
    float* result = how.type == Type::kF32 ? static_cast<float*>(out) : scratch[3];
    Run(how, result, Operand(how, a, scratch[0]), Operand(how, b, scratch[1]),
        Operand(how, d, scratch[2]));
    if (how.type != Type::kF32) {
        const bool is_half = how.type == Type::kF16;
        const bool saturate = is_half && !CtrlBit(48) && how.op != Op::kRoundToIntegral;
        NarrowBlock(is_half, saturate, static_cast<uint16_t*>(out), result);
    }
    if (Flushes(how)) FlushLanes(how.type, out);
}

}  // namespace ascpy::model
