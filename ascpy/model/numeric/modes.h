// The enumerations and configurations that select how an instruction computes.
#pragma once

#include <cstdint>
#include <type_traits>

#include "numeric/types.h"

namespace AscendC {

enum class RoundMode : uint8_t {
    CAST_NONE,
    CAST_RINT,
    CAST_FLOOR,
    CAST_CEIL,
    CAST_ROUND,
    CAST_TRUNC,
    CAST_ODD,
    CAST_HYBRID,
    CAST_EVEN,
    CAST_ZERO,
    UNKNOWN = 0xFF
};
enum class CMPMODE : uint8_t { LT, GT, EQ, LE, GE, NE };
enum class ReduceType { NONE = -1, SUM, MAX, MIN };

enum class DivAlgo {
    INTRINSIC,
    DIFF_COMPENSATION,
    PRECISION_1ULP_FTZ_TRUE,
    PRECISION_0ULP_FTZ_TRUE,
    PRECISION_0ULP_FTZ_FALSE,
    PRECISION_1ULP_FTZ_FALSE
};

#define ASCPY_ROOT_ALGO(Name)                                                       \
    enum class Name##Algo {                                                         \
        INTRINSIC, FAST_INVERSE, PRECISION_1ULP_FTZ_TRUE, PRECISION_0ULP_FTZ_FALSE, \
            PRECISION_1ULP_FTZ_FALSE                                                \
    }
#define ASCPY_PLAIN_ALGO(Name) \
    enum class Name##Algo { INTRINSIC, PRECISION_1ULP_FTZ_TRUE, PRECISION_1ULP_FTZ_FALSE }
#define ASCPY_CONFIG(Name, kDefault)             \
    struct Name##Config {                        \
        Name##Algo algo = Name##Algo::INTRINSIC; \
    };                                           \
    inline constexpr Name##Config kDefault = {}

ASCPY_ROOT_ALGO(Sqrt);
ASCPY_ROOT_ALGO(Rsqrt);
ASCPY_PLAIN_ALGO(Exp);
ASCPY_PLAIN_ALGO(Ln);
ASCPY_PLAIN_ALGO(Log);
ASCPY_PLAIN_ALGO(Log2);
ASCPY_PLAIN_ALGO(Log10);
ASCPY_PLAIN_ALGO(Reciprocal);
ASCPY_CONFIG(Div, DEFAULT_DIV_CONFIG);
ASCPY_CONFIG(Sqrt, DEFAULT_SQRT_CONFIG);
ASCPY_CONFIG(Rsqrt, DEFAULT_RSQRT_CONFIG);
ASCPY_CONFIG(Exp, DEFAULT_EXP_CONFIG);
ASCPY_CONFIG(Ln, DEFAULT_LN_CONFIG);
ASCPY_CONFIG(Reciprocal, DEFAULT_RECIPROCAL_CONFIG);

#undef ASCPY_ROOT_ALGO
#undef ASCPY_PLAIN_ALGO
#undef ASCPY_CONFIG

}  // namespace AscendC

namespace ascpy::model {

using AscendC::CMPMODE;
using AscendC::ReduceType;
using AscendC::RoundMode;

template <typename Algo>
inline constexpr bool kIsRootAlgo =
    std::is_same_v<Algo, AscendC::SqrtAlgo> || std::is_same_v<Algo, AscendC::RsqrtAlgo>;

// The plain instructions flush subnormals; the software algorithms named here do not.
template <typename Algo>
constexpr bool KeepsSubnormals(Algo algo) {
    if constexpr (kIsRootAlgo<Algo>) {
        return algo != Algo::INTRINSIC && algo != Algo::PRECISION_1ULP_FTZ_TRUE;
    } else if constexpr (std::is_same_v<Algo, AscendC::DivAlgo>) {
        return algo == Algo::PRECISION_0ULP_FTZ_FALSE || algo == Algo::PRECISION_1ULP_FTZ_FALSE;
    } else {
        return algo == Algo::PRECISION_1ULP_FTZ_FALSE;
    }
}

// What is asked of Div, Exp, Ln or Sqrt, beyond the plain instruction.
struct Precision {
    bool keeps_subnormals = false;
    bool is_exact = false;  // which takes longer on the device; the model always rounds so
};

template <typename Algo>
constexpr Precision PrecisionOf(Algo algo) {
    if constexpr (kIsRootAlgo<Algo> || std::is_same_v<Algo, AscendC::DivAlgo>) {
        return {KeepsSubnormals(algo), algo != Algo::INTRINSIC &&
                                           algo != Algo::PRECISION_1ULP_FTZ_TRUE &&
                                           algo != Algo::PRECISION_1ULP_FTZ_FALSE};
    } else {
        return {KeepsSubnormals(algo)};
    }
}

// Whether `algo` is written for elements of type T.
template <typename T, typename Algo>
constexpr bool AlgoTakes(Algo algo) {
    constexpr bool single = std::is_same_v<T, float>;
    if constexpr (std::is_same_v<Algo, AscendC::DivAlgo>) {
        if (algo == Algo::INTRINSIC || algo == Algo::PRECISION_1ULP_FTZ_TRUE) return true;
        if (algo == Algo::PRECISION_1ULP_FTZ_FALSE) return single || std::is_same_v<T, half>;
        return single || (algo != Algo::PRECISION_0ULP_FTZ_FALSE && std::is_same_v<T, complex64>);
    } else if constexpr (std::is_same_v<Algo, AscendC::SqrtAlgo>) {
        return single || (algo != Algo::FAST_INVERSE && algo != Algo::PRECISION_0ULP_FTZ_FALSE);
    } else {
        return true;
    }
}

}  // namespace ascpy::model
