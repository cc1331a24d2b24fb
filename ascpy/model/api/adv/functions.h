// The values of the high-level math functions, in float.
//
// Where the library's formula loses accuracy by cancelling, clipping or cutting a series short, so
// does the one here. Where it fits a polynomial to the function, this is the function itself.
#pragma once

#include <cstdint>

namespace ascpy::model {

enum class Function : uint8_t {
    kAcos,
    kAcosh,
    kAsin,
    kAsinh,
    kAtan,
    kAtanh,
    kCeil,
    kCos,
    kCosh,
    kDigamma,
    kErf,
    kErfc,
    kExp,
    kFloor,
    kFmod,
    kFrac,
    kLgamma,
    kLog,
    kLog10,
    kLog2,
    kPower,
    kRound,
    kSign,
    kSin,
    kSinh,
    kTan,
    kTanh,
    kTrunc,
    kXor,
};

// `second` is Power's exponent, Fmod's divisor, or the number of terms of Exp's series.
float ValueOf(Function function, float x, float second);
// The same by the algorithm that a config can choose in place of the quick one.
float AccurateValueOf(Function function, float x, float second);

// The vector unit's instructions, which flush subnormals.
float VectorExp(float x);
float VectorLn(float x);
float VectorDiv(float a, float b);

}  // namespace ascpy::model
