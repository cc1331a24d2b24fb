// The high-level API's elementwise calls.
#pragma once

#include <cstdint>

#include "api/adv/functions.h"
#include "api/adv/temporary.h"
#include "api/vector/operands.h"

namespace ascpy::model {

// `second` is a tensor for Power and Xor, and the level for Exp.
void RunMath(const char* name, Function function, const Operand& dst, const Operand& src,
             const Operand& second, const Temporary& temporary, uint32_t count, Site site);

void RunQuant(const Operand& dst, const Operand& src, const Temporary& temporary, half scale,
              half offset, uint32_t count, Site site);

}  // namespace ascpy::model

#define ASCPY_MATH(Name, types, second, temporary, count)                     \
    using namespace ascpy::model;                                             \
    static_assert(Takes<T>(types), #Name " does not take this element type"); \
    RunMath(#Name, Function::k##Name, Tensor(dst), Tensor(src), second, temporary, count, site)

#define ASCPY_OPERANDS const LocalTensor<T>&dst, const LocalTensor<T>&src
#define ASCPY_SHARED const LocalTensor<uint8_t>& sharedTmpBuffer

#define ASCPY_COUNTED(Name, types, otherwise)                             \
    template <typename T, bool isReuseSource = false>                     \
    void Name(ASCPY_OPERANDS, ASCPY_SHARED, uint32_t count, ASCPY_SITE) { \
        ASCPY_MATH(Name, types, {}, sharedTmpBuffer, count);              \
    }                                                                     \
    template <typename T, bool isReuseSource = false>                     \
    void Name(ASCPY_OPERANDS, uint32_t count, ASCPY_SITE) {               \
        ASCPY_MATH(Name, types, {}, Temporary::otherwise, count);         \
    }

#define ASCPY_COUNTED_OR_WHOLE(Name, types, otherwise)                          \
    ASCPY_COUNTED(Name, types, otherwise)                                       \
    template <typename T, bool isReuseSource = false>                           \
    void Name(ASCPY_OPERANDS, ASCPY_SHARED, ASCPY_SITE) {                       \
        Name<T, isReuseSource>(dst, src, sharedTmpBuffer, src.GetSize(), site); \
    }                                                                           \
    template <typename T, bool isReuseSource = false>                           \
    void Name(ASCPY_OPERANDS, ASCPY_SITE) {                                     \
        Name<T, isReuseSource>(dst, src, src.GetSize(), site);                  \
    }

#define ASCPY_OF_TWO(Name, types)                                                       \
    template <typename T, bool isReuseSource = false>                                   \
    void Name(ASCPY_OPERANDS, const LocalTensor<T>& src1, ASCPY_SHARED, uint32_t count, \
              ASCPY_SITE) {                                                             \
        ASCPY_MATH(Name, types, Tensor(src1), sharedTmpBuffer, count);                  \
    }                                                                                   \
    template <typename T, bool isReuseSource = false>                                   \
    void Name(ASCPY_OPERANDS, const LocalTensor<T>& src1, uint32_t count, ASCPY_SITE) { \
        ASCPY_MATH(Name, types, Tensor(src1), Temporary::kStack, count);                \
    }                                                                                   \
    template <typename T, bool isReuseSource = false>                                   \
    void Name(ASCPY_OPERANDS, const LocalTensor<T>& src1, ASCPY_SHARED, ASCPY_SITE) {   \
        Name<T, isReuseSource>(dst, src, src1, sharedTmpBuffer, src.GetSize(), site);   \
    }                                                                                   \
    template <typename T, bool isReuseSource = false>                                   \
    void Name(ASCPY_OPERANDS, const LocalTensor<T>& src1, ASCPY_SITE) {                 \
        Name<T, isReuseSource>(dst, src, src1, src.GetSize(), site);                    \
    }

namespace AscendC {

ASCPY_COUNTED_OR_WHOLE(Acos, kIeeeFloats, kNone)
ASCPY_COUNTED_OR_WHOLE(Acosh, kIeeeFloats, kNone)
ASCPY_COUNTED_OR_WHOLE(Asin, kIeeeFloats, kNone)
ASCPY_COUNTED_OR_WHOLE(Asinh, kIeeeFloats, kNone)
ASCPY_COUNTED_OR_WHOLE(Atan, kIeeeFloats, kNone)
ASCPY_COUNTED_OR_WHOLE(Atanh, kIeeeFloats, kStack)
ASCPY_COUNTED(Ceil, kIeeeFloats, kNone)
ASCPY_COUNTED_OR_WHOLE(Cos, kIeeeFloats, kStack)
ASCPY_COUNTED_OR_WHOLE(Cosh, kIeeeFloats, kNone)
ASCPY_COUNTED_OR_WHOLE(Erf, kIeeeFloats, kStack)
ASCPY_COUNTED_OR_WHOLE(Erfc, kIeeeFloats, kNone)
ASCPY_COUNTED(Floor, kIeeeFloats, kNone)
ASCPY_COUNTED_OR_WHOLE(Frac, kIeeeFloats, kNone)
ASCPY_COUNTED(Lgamma, kIeeeFloats, kStack)
ASCPY_COUNTED(Round, kIeeeFloats, kNone)
ASCPY_COUNTED_OR_WHOLE(Sign, kIeeeFloats | kSetOf<int64_t>, kNone)
ASCPY_COUNTED_OR_WHOLE(Sin, kIeeeFloats, kStack)
ASCPY_COUNTED_OR_WHOLE(Sinh, kIeeeFloats, kNone)
ASCPY_COUNTED_OR_WHOLE(Tan, kIeeeFloats, kNone)
ASCPY_COUNTED_OR_WHOLE(Tanh, kIeeeFloats, kNone)
ASCPY_COUNTED_OR_WHOLE(Trunc, kIeeeFloats, kNone)
ASCPY_OF_TWO(Power, kIeeeFloats | kInt8s | kMidInts)
ASCPY_OF_TWO(Xor, kInt16s)

template <typename T, bool isReuseSource = false>
void Digamma(ASCPY_OPERANDS, LocalTensor<uint8_t>& sharedTmpBuffer, uint32_t count, ASCPY_SITE) {
    ASCPY_MATH(Digamma, isReuseSource ? kSetOf<float> : kIeeeFloats, {}, sharedTmpBuffer, count);
}
template <typename T, bool isReuseSource = false>
void Digamma(ASCPY_OPERANDS, uint32_t count, ASCPY_SITE) {
    ASCPY_MATH(Digamma, isReuseSource ? kSetOf<float> : kIeeeFloats, {}, Temporary::kStack, count);
}

template <typename T, bool isReuseSource = false>
void Log(ASCPY_OPERANDS, uint32_t count, ASCPY_SITE) {
    ASCPY_MATH(Log, kIeeeFloats, {}, Temporary::kNone, count);
}
template <typename T, bool isReuseSource = false>
void Log(ASCPY_OPERANDS, ASCPY_SITE) {
    Log<T, isReuseSource>(dst, src, src.GetSize(), site);
}

template <typename T, uint8_t taylorExpandLevel, bool isReuseSource = false>
void Exp(ASCPY_OPERANDS, ASCPY_SHARED, uint32_t count, ASCPY_SITE) {
    ASCPY_MATH(Exp, kIeeeFloats, Scalar(taylorExpandLevel), sharedTmpBuffer, count);
}
template <typename T, uint8_t taylorExpandLevel, bool isReuseSource = false>
void Exp(ASCPY_OPERANDS, uint32_t count, ASCPY_SITE) {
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
              const AscendQuantConfig& config = ASCEND_QUANT_DEFAULT_CFG>                    \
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

#undef ASCPY_COUNTED
#undef ASCPY_COUNTED_OR_WHOLE
#undef ASCPY_MATH
#undef ASCPY_OF_TWO
#undef ASCPY_OPERANDS
#undef ASCPY_QUANT
#undef ASCPY_SHARED
