// The high-level API's elementwise calls.
#pragma once

#include <cstdint>

#include "api/adv/functions.h"
#include "api/adv/temporary.h"
#include "api/std.h"
#include "api/vector/operands.h"

namespace ascpy::model {

// `second` is an operand of Power, Fmod and Xor, and the level of Exp. `is_accurate` stands for a
// config that chooses the slower algorithm.
void RunMath(const char* name, Function function, bool is_accurate, const Operand& dst,
             const Operand& src, const Operand& second, const Temporary& temporary, uint32_t count,
             Site site);

template <typename T>
Operand TensorOrScalar(const AscendC::LocalTensor<T>& tensor) {
    return Tensor(tensor);
}
template <typename T>
Operand TensorOrScalar(const T& scalar) {
    return Scalar(scalar);
}

// The config of a call that has none.
struct OneAlgorithm {
    int algo = 0;
};
inline constexpr OneAlgorithm kOneAlgorithm;

void RunQuant(const Operand& dst, const Operand& src, const Temporary& temporary, half scale,
              half offset, uint32_t count, Site site);

}  // namespace ascpy::model

// In every config, algorithm 0 is the quick one.
#define ASCPY_ACCURATE (static_cast<int>(config.algo) != 0)
#define ASCPY_MATH(Name, types, second, temporary, count)                                       \
    using namespace ascpy::model;                                                               \
    static_assert(Takes<T>(types), #Name " does not take this element type");                   \
    RunMath(#Name, Function::k##Name, ASCPY_ACCURATE, Tensor(dst), TensorOrScalar(src), second, \
            temporary, count, site)

#define ASCPY_OPERANDS const LocalTensor<T>&dst, const LocalTensor<T>&src
#define ASCPY_SHARED const LocalTensor<uint8_t>& sharedTmpBuffer
#define ASCPY_PLAIN ascpy::model::kOneAlgorithm
#define ASCPY_HEAD(usual)                             \
    template <typename T, bool isReuseSource = false, \
              ascpy::model::Setting<std::remove_const_t<decltype(usual)>> config = usual>

#define ASCPY_COUNTED_WITH(Name, usual, types, otherwise)                 \
    ASCPY_HEAD(usual)                                                     \
    void Name(ASCPY_OPERANDS, ASCPY_SHARED, uint32_t count, ASCPY_SITE) { \
        ASCPY_MATH(Name, types, {}, sharedTmpBuffer, count);              \
    }                                                                     \
    ASCPY_HEAD(usual)                                                     \
    void Name(ASCPY_OPERANDS, uint32_t count, ASCPY_SITE) {               \
        ASCPY_MATH(Name, types, {}, Temporary::otherwise, count);         \
    }
#define ASCPY_COUNTED(Name, ...) ASCPY_COUNTED_WITH(Name, ASCPY_PLAIN, __VA_ARGS__)

#define ASCPY_WHOLE_WITH(Name, usual, types, otherwise)                                 \
    ASCPY_COUNTED_WITH(Name, usual, types, otherwise)                                   \
    ASCPY_HEAD(usual)                                                                   \
    void Name(ASCPY_OPERANDS, ASCPY_SHARED, ASCPY_SITE) {                               \
        Name<T, isReuseSource, config>(dst, src, sharedTmpBuffer, src.GetSize(), site); \
    }                                                                                   \
    ASCPY_HEAD(usual)                                                                   \
    void Name(ASCPY_OPERANDS, ASCPY_SITE) {                                             \
        Name<T, isReuseSource, config>(dst, src, src.GetSize(), site);                  \
    }
#define ASCPY_COUNTED_OR_WHOLE(Name, ...) ASCPY_WHOLE_WITH(Name, ASCPY_PLAIN, __VA_ARGS__)

// `sized` is the source that is a tensor.
#define ASCPY_OF_TWO(Name, usual, types, First, Second, sized)                                  \
    ASCPY_HEAD(usual)                                                                           \
    void Name(const LocalTensor<T>& dst, const First& src, const Second& src1, ASCPY_SHARED,    \
              uint32_t count, ASCPY_SITE) {                                                     \
        ASCPY_MATH(Name, types, TensorOrScalar(src1), sharedTmpBuffer, count);                  \
    }                                                                                           \
    ASCPY_HEAD(usual)                                                                           \
    void Name(const LocalTensor<T>& dst, const First& src, const Second& src1, uint32_t count,  \
              ASCPY_SITE) {                                                                     \
        ASCPY_MATH(Name, types, TensorOrScalar(src1), Temporary::kStack, count);                \
    }                                                                                           \
    ASCPY_HEAD(usual)                                                                           \
    void Name(const LocalTensor<T>& dst, const First& src, const Second& src1, ASCPY_SHARED,    \
              ASCPY_SITE) {                                                                     \
        Name<T, isReuseSource, config>(dst, src, src1, sharedTmpBuffer, sized.GetSize(), site); \
    }                                                                                           \
    ASCPY_HEAD(usual)                                                                           \
    void Name(const LocalTensor<T>& dst, const First& src, const Second& src1, ASCPY_SITE) {    \
        Name<T, isReuseSource, config>(dst, src, src1, sized.GetSize(), site);                  \
    }

#define ASCPY_CONFIG(Name, usual, quick, accurate) \
    enum class Name##Algo{quick, accurate};        \
    struct Name##Config {                          \
        Name##Algo algo = Name##Algo::quick;       \
    };                                             \
    inline constexpr Name##Config usual;

namespace AscendC {

ASCPY_CONFIG(Atan, defaultAtanConfig, TAYLOR_EXPANSION, POLYNOMIAL_APPROXIMATION)
ASCPY_CONFIG(Cos, defaultCosConfig, POLYNOMIAL_APPROXIMATION, RADIAN_REDUCTION)
ASCPY_CONFIG(Erf, defaultErfConfig, PADE_APPROXIMATION, SUBSECTION_POLYNOMIAL_APPROXIMATION)
ASCPY_CONFIG(Power, defaultPowerConfig, INTRINSIC, DOUBLE_FLOAT_TECH)
ASCPY_CONFIG(Sin, defaultSinConfig, POLYNOMIAL_APPROXIMATION, RADIAN_REDUCTION)
ASCPY_CONFIG(Tanh, DEFAULT_TANH_CONFIG, INTRINSIC, SUBSECTION_COMPENSATION)

inline constexpr uint32_t FMOD_ITERATION_NUM_MAX = 11;
enum class FmodAlgo { NORMAL, ITERATION_COMPENSATION };
struct FmodConfig {
    FmodAlgo algo = FmodAlgo::NORMAL;
    uint32_t iterationNum = FMOD_ITERATION_NUM_MAX;
};
inline constexpr FmodConfig DEFAULT_FMOD_CONFIG;

ASCPY_COUNTED_OR_WHOLE(Acos, kIeeeFloats, kNone)
ASCPY_COUNTED_OR_WHOLE(Acosh, kIeeeFloats, kNone)
ASCPY_COUNTED_OR_WHOLE(Asin, kIeeeFloats, kNone)
ASCPY_COUNTED_OR_WHOLE(Asinh, kIeeeFloats, kNone)
ASCPY_WHOLE_WITH(Atan, defaultAtanConfig, kIeeeFloats, kNone)
ASCPY_COUNTED_OR_WHOLE(Atanh, kIeeeFloats, kStack)
ASCPY_COUNTED(Ceil, kIeeeFloats, kNone)
ASCPY_WHOLE_WITH(Cos, defaultCosConfig, kIeeeFloats, kStack)
ASCPY_COUNTED_OR_WHOLE(Cosh, kIeeeFloats, kNone)
ASCPY_WHOLE_WITH(Erf, defaultErfConfig, kIeeeFloats, kStack)
ASCPY_COUNTED_OR_WHOLE(Erfc, kIeeeFloats, kNone)
ASCPY_COUNTED(Floor, kIeeeFloats, kNone)
ASCPY_COUNTED_OR_WHOLE(Frac, kIeeeFloats, kNone)
ASCPY_COUNTED(Lgamma, kIeeeFloats, kStack)
ASCPY_COUNTED(Round, kIeeeFloats, kNone)
ASCPY_COUNTED_OR_WHOLE(Sign, kIeeeFloats | kSetOf<int64_t>, kNone)
ASCPY_WHOLE_WITH(Sin, defaultSinConfig, kIeeeFloats, kStack)
ASCPY_COUNTED_OR_WHOLE(Sinh, kIeeeFloats, kNone)
ASCPY_COUNTED_OR_WHOLE(Tan, kIeeeFloats, kNone)
ASCPY_WHOLE_WITH(Tanh, DEFAULT_TANH_CONFIG, kIeeeFloats, kNone)
ASCPY_COUNTED_OR_WHOLE(Trunc, kIeeeFloats, kNone)
ASCPY_COUNTED_OR_WHOLE(Log2, kIeeeFloats, kNone)
ASCPY_COUNTED_OR_WHOLE(Log10, kIeeeFloats, kNone)

#define ASCPY_POWERS (ASCPY_ACCURATE ? kFloats : kIeeeFloats | kInt8s | kMidInts)
ASCPY_OF_TWO(Power, defaultPowerConfig, ASCPY_POWERS, LocalTensor<T>, LocalTensor<T>, src)
ASCPY_OF_TWO(Power, defaultPowerConfig, ASCPY_POWERS, LocalTensor<T>, T, src)
ASCPY_OF_TWO(Power, defaultPowerConfig, ASCPY_POWERS, T, LocalTensor<T>, src1)
ASCPY_OF_TWO(Fmod, DEFAULT_FMOD_CONFIG, ASCPY_ACCURATE ? kSetOf<float> : kIeeeFloats,
             LocalTensor<T>, LocalTensor<T>, src)
ASCPY_OF_TWO(Xor, ASCPY_PLAIN, kInt16s, LocalTensor<T>, LocalTensor<T>, src)

ASCPY_HEAD(ASCPY_PLAIN)
void Digamma(ASCPY_OPERANDS, LocalTensor<uint8_t>& sharedTmpBuffer, uint32_t count, ASCPY_SITE) {
    ASCPY_MATH(Digamma, isReuseSource ? kSetOf<float> : kIeeeFloats, {}, sharedTmpBuffer, count);
}
ASCPY_HEAD(ASCPY_PLAIN)
void Digamma(ASCPY_OPERANDS, uint32_t count, ASCPY_SITE) {
    ASCPY_MATH(Digamma, isReuseSource ? kSetOf<float> : kIeeeFloats, {}, Temporary::kStack, count);
}

ASCPY_HEAD(ASCPY_PLAIN)
void Log(ASCPY_OPERANDS, uint32_t count, ASCPY_SITE) {
    ASCPY_MATH(Log, kIeeeFloats, {}, Temporary::kNone, count);
}
template <typename T, bool isReuseSource = false>
void Log(ASCPY_OPERANDS, ASCPY_SITE) {
    Log<T, isReuseSource>(dst, src, src.GetSize(), site);
}

template <typename T, uint8_t taylorExpandLevel, bool isReuseSource = false>
void Exp(ASCPY_OPERANDS, ASCPY_SHARED, uint32_t count, ASCPY_SITE) {
    constexpr auto config = ASCPY_PLAIN;
    ASCPY_MATH(Exp, kIeeeFloats, Scalar(taylorExpandLevel), sharedTmpBuffer, count);
}
template <typename T, uint8_t taylorExpandLevel, bool isReuseSource = false>
void Exp(ASCPY_OPERANDS, uint32_t count, ASCPY_SITE) {
    constexpr auto config = ASCPY_PLAIN;
    ASCPY_MATH(Exp, kIeeeFloats, Scalar(taylorExpandLevel), Temporary::kStack, count);
}

template <typename T, typename U, bool isReuseSource = false>
void Axpy(const LocalTensor<T>& dst, const LocalTensor<U>& src, U scalarValue,
          const LocalTensor<uint8_t>&, uint32_t count, ASCPY_SITE) {
    using namespace ascpy::model;
    static_assert(Takes<T>(kIeeeFloats), "Axpy does not take this element type in this form");
    Axpy(dst, src, scalarValue, static_cast<int32_t>(count), site);
}

struct AscendQuantConfig {
    constexpr AscendQuantConfig(uint32_t calc, uint32_t offsets, uint32_t scales, uint32_t work)
        : calcCount(calc), offsetCount(offsets), scaleCount(scales), workLocalSize(work) {}

    uint32_t calcCount;
    uint32_t offsetCount;
    uint32_t scaleCount;
    uint32_t workLocalSize;
};
inline constexpr AscendQuantConfig ASCEND_QUANT_DEFAULT_CFG = {0, 0, 0, 0};

#define ASCPY_QUANT(temporary, ...)                                                          \
    template <typename T, bool isReuseSource = false,                                        \
              ascpy::model::Setting<AscendQuantConfig> config = ASCEND_QUANT_DEFAULT_CFG>    \
    void AscendQuant(const LocalTensor<int8_t>& dst, const LocalTensor<T>& src, __VA_ARGS__, \
                     float offset, uint32_t count, ASCPY_SITE) {                             \
        using namespace ascpy::model;                                                        \
        static_assert(Takes<T>(kFloats), "AscendQuant does not take this element type");     \
        RunQuant(Tensor(dst), Tensor(src), temporary, scale, offset,                         \
                 config.calcCount != 0 ? config.calcCount : count, site);                    \
    }

ASCPY_QUANT(sharedTmpBuffer, ASCPY_SHARED, float scale)
ASCPY_QUANT(Temporary::kStack, float scale)

}  // namespace AscendC

#undef ASCPY_ACCURATE
#undef ASCPY_CONFIG
#undef ASCPY_COUNTED
#undef ASCPY_COUNTED_WITH
#undef ASCPY_HEAD
#undef ASCPY_PLAIN
#undef ASCPY_POWERS
#undef ASCPY_WHOLE_WITH
#undef ASCPY_COUNTED_OR_WHOLE
#undef ASCPY_MATH
#undef ASCPY_OF_TWO
#undef ASCPY_OPERANDS
#undef ASCPY_QUANT
#undef ASCPY_SHARED
