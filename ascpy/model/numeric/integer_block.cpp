#include <algorithm>
#include <limits>

#include "machine/registers.h"
#include "numeric/blocks.h"
#include "numeric/float16.h"

namespace ascpy::model {
namespace {

template <typename T>
T Saturated(Op op, T a, T b) {
    T result;
    const bool overflowed = op == Op::kAdd   ? __builtin_add_overflow(a, b, &result)
                            : op == Op::kSub ? __builtin_sub_overflow(a, b, &result)
                                             : __builtin_mul_overflow(a, b, &result);
    if (!overflowed) return result;
    const bool low = op == Op::kMul ? (a > 0) != (b > 0) : (op == Op::kSub) == (b > 0);
    return low ? std::numeric_limits<T>::min() : std::numeric_limits<T>::max();
}

// A zero divisor is reported elsewhere; here it may be an idle lane, and must not trap.
template <typename T>
T Quotient(T a, T b) {
    if (b == 0) return 0;
    if (std::is_signed_v<T> && b == static_cast<T>(-1)) return static_cast<T>(0 - a);
    return a / b;
}

template <typename T>
void Run(Op op, T* __restrict out, const T* __restrict a, const T* __restrict b,
         const T* __restrict d) {
    using Unsigned = std::make_unsigned_t<T>;
    constexpr Unsigned kBits = 8 * sizeof(T);
    const auto each = [&](auto lane) {
        for (uint32_t i = 0; i < kBlockLanes; ++i) out[i] = static_cast<T>(lane(i));
    };
    // 64-bit arithmetic is built from carrying instructions, which never saturate.
    if (sizeof(T) < 8 && op >= Op::kAdd && op <= Op::kMul && CtrlBit(53)) {
        return each([&](uint32_t i) { return Saturated(op, a[i], b[i]); });
    }
    switch (op) {
        case Op::kAbs:
            return each([&](uint32_t i) { return a[i] > 0 ? a[i] : 0 - a[i]; });
        case Op::kNeg:
            return each([&](uint32_t i) { return 0 - a[i]; });
        case Op::kRelu:
            return each([&](uint32_t i) { return std::max<T>(a[i], 0); });
        case Op::kAdd:
            return each([&](uint32_t i) { return a[i] + b[i]; });
        case Op::kSub:
            return each([&](uint32_t i) { return a[i] - b[i]; });
        case Op::kMul:
            return each([&](uint32_t i) { return a[i] * b[i]; });
        case Op::kDiv:
            return each([&](uint32_t i) { return Quotient(a[i], b[i]); });
        case Op::kMax:
            return each([&](uint32_t i) { return std::max(a[i], b[i]); });
        case Op::kMin:
            return each([&](uint32_t i) { return std::min(a[i], b[i]); });
        case Op::kShiftLeft:
            return each(
                [&](uint32_t i) { return Unsigned(b[i]) < kBits ? Unsigned(a[i]) << b[i] : 0; });
        case Op::kShiftRight:
            return each([&](uint32_t i) {
                return Unsigned(b[i]) < kBits ? a[i] >> b[i] : a[i] >> (kBits - 1) >> 1;
            });
        default:
            return each([&](uint32_t i) { return a[i] * b[i] + d[i]; });
    }
}

}  // namespace

void IntegerBlock(const Arithmetic& how, void* out, const void* a, const void* b, const void* d) {
    WithInteger(how.type, [&](auto lane) {
        using T = decltype(lane);
        Run(how.op, static_cast<T*>(out), static_cast<const T*>(a), static_cast<const T*>(b),
            static_cast<const T*>(d));
    });
}

}  // namespace ascpy::model
