// Issue cycles of each vector operation, made up from the table in timing/constants.h.
#pragma once

#include <cstdint>

#include "numeric/formula.h"
#include "timing/constants.h"

namespace ascpy::model::rates {

constexpr uint32_t CastCycles(Type to, Type from) {
    if (to == from) return 0;
    if (to == Type::kF64 || from == Type::kF64) return kDoubleCast;
    const bool plain = IsIn(to, kFloats) && IsIn(from, kFloats) && BitsOf(to) != BitsOf(from);
    return plain ? kFloatCast : kOtherCast;
}

constexpr uint32_t OpCycles(Op op, Type type) {
    const bool integer = IsIn(type, kInts);
    const uint32_t add = integer ? kInteger : kSimple;
    const uint32_t slow = kVectorBytes / SizeOf(type) / kSlowLanes;
    switch (op) {
        case Op::kCopy:
            return 0;
        case Op::kAbs:
        case Op::kNeg:
        case Op::kAdd:
        case Op::kSub:
        case Op::kMul:
        case Op::kAbsSub:
        case Op::kMulAddDst:
        case Op::kMulDstAdd:
            return add;
        case Op::kAddRelu:
        case Op::kSubRelu:
        case Op::kMulDstAddRelu:
            return add + kSimple;
        case Op::kExp:
        case Op::kExpSub:
        case Op::kLn:
        case Op::kSqrt:
            return slow;
        case Op::kLog2:
        case Op::kLog10:
            return slow + kSimple;
        case Op::kDiv:
        case Op::kReciprocal:
            return integer ? kIntegerDivide : slow;
        case Op::kRsqrt:
        case Op::kModulus:
            return 2 * slow + 3 * kSimple;
        case Op::kRoundToIntegral:
            return kOtherCast;
        case Op::kDequantize:
            return kFloatCast + 3 * kSimple;
        case Op::kAddDeqRelu:
            return kInteger + kFloatCast + 4 * kSimple;
        default:
            return kSimple;
    }
}

// For one register of the formula's widest type.
constexpr uint32_t Cycles(const Formula& formula) {
    const bool wide = BitsOf(formula.type) == 64 || formula.type == Type::kC32;
    return OpCycles(formula.op, formula.type) * (wide ? kWideFactor : 1) +
           (formula.keep_subnormals ? kSubnormalSteps : 0) + CastCycles(formula.type, formula.src) +
           CastCycles(formula.dst, formula.type);
}

}  // namespace ascpy::model::rates
