// Lane-by-lane arithmetic on dense arrays of one type.
#pragma once

#include <cstdint>

#include "numeric/modes.h"
#include "numeric/type_set.h"

namespace ascpy::model {

// a and b are the sources, and d is what the destination held.
enum class Op : uint8_t {
    // Of a alone.
    kCopy,
    kAbs,
    kNeg,
    kNot,
    kRelu,
    kExp,
    kLn,
    kLog2,
    kLog10,
    kSqrt,
    kRsqrt,
    kReciprocal,
    kRoundToIntegral,
    kModulus,     // of a complex number
    kDequantize,  // int32_t to half, scaled by SetDeqScale
    // Of a and b.
    kAdd,
    kSub,
    kMul,
    kDiv,
    kMax,
    kMin,
    kAnd,
    kOr,
    kXor,
    kShiftLeft,
    kShiftRight,
    kPrelu,  // a, or a * b where a is negative
    kAddRelu,
    kSubRelu,
    kAbsSub,
    kExpSub,
    kAddDeqRelu,
    // Of a, b and d, rounded once.
    kMulAddDst,  // a * b + d
    kMulDstAdd,  // a * d + b
    kMulDstAddRelu,
};

constexpr bool ReadsSecond(Op op) { return op >= Op::kAdd; }
constexpr bool ReadsDestination(Op op) { return op >= Op::kMulAddDst; }

struct Arithmetic {
    Op op;
    Type type;
    bool keep_subnormals = false;            // Div, Exp, Ln and Sqrt otherwise flush them
    RoundMode round = RoundMode::CAST_RINT;  // for kRoundToIntegral
};

// `out` may be one of the inputs, but must not otherwise overlap them. Unused inputs may be null.
void Compute(const Arithmetic& how, void* out, const void* a, const void* b, const void* d,
             uint32_t count);

// Writes one byte a lane, 1 where the comparison holds.
void CompareLanes(CMPMODE mode, Type type, uint8_t* out, const void* a, const void* b,
                  uint32_t count);

}  // namespace ascpy::model
