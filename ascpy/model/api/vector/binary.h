// Elementwise operations on two tensors.
#pragma once

#include "api/std.h"
#include "api/vector/elementwise.h"
#include "api/vector/shorthand.h"

namespace ascpy::model {

void RunMull(uint32_t count, const Operand& low, const Operand& high, const Operand& a,
             const Operand& b, Site site);

}  // namespace ascpy::model

namespace AscendC {

#define ASCPY_BINARY(Name, op, mask_types, more_count_types)                                       \
    template <typename T>                                                                          \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1,   \
              int32_t count, ASCPY_SITE) {                                                         \
        using namespace ascpy::model;                                                              \
        ASCPY_TAKES(Name, T, mask_types | more_count_types);                                       \
        RunBinary(#Name, Uniform<T>(Op::op), Counted(count), dst, src0, src1, {}, site);           \
    }                                                                                              \
    template <typename T, bool isSetMask = true>                                                   \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1,   \
              ascpy::model::Mask mask, uint8_t repeatTime, const BinaryRepeatParams& repeatParams, \
              ASCPY_SITE) {                                                                        \
        using namespace ascpy::model;                                                              \
        ASCPY_TAKES(Name, T, mask_types);                                                          \
        RunBinary(#Name, Uniform<T>(Op::op), mask.Repeated(repeatTime, isSetMask), dst, src0,      \
                  src1, repeatParams, site);                                                       \
    }

ASCPY_BINARY(Add, kAdd, kMidInts | kFloats, kInt8s | kInt64s | kComplexes)
ASCPY_BINARY(Sub, kSub, kMidInts | kFloats, kInt8s | kInt64s | kComplexes)
ASCPY_BINARY(Mul, kMul, kMidInts | kFloats, kInt64s | kComplexes)
ASCPY_BINARY(Max, kMax, kMidInts | kFloats, kInt8s | kInt64s)
ASCPY_BINARY(Min, kMin, kMidInts | kFloats, kInt8s | kInt64s)
ASCPY_BINARY(And, kAnd, kMidInts, kInt8s | kInt64s)
ASCPY_BINARY(Or, kOr, kMidInts, kInt8s | kInt64s)
ASCPY_BINARY(AddRelu, kAddRelu, kIeeeFloats | kSetOf<int16_t>, kInt64s)
ASCPY_BINARY(SubRelu, kSubRelu, kIeeeFloats | kSetOf<int16_t>, kInt64s)
ASCPY_BINARY(FusedMulAdd, kMulDstAdd, kFloats, kInt64s)
ASCPY_BINARY(MulAddRelu, kMulDstAddRelu, kIeeeFloats, kInt64s)
ASCPY_BINARY(FusedMulAddRelu, kMulDstAddRelu, kIeeeFloats, kInt64s)
#undef ASCPY_BINARY

template <typename T, ascpy::model::Setting<DivConfig> config = DEFAULT_DIV_CONFIG>
void Div(const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1,
         int32_t count, ASCPY_SITE) {
    using namespace ascpy::model;
    ASCPY_TAKES(Div, T,
                AlgoTakes<T>(config.algo) ? kMidInts | kIeeeFloats | kInt64s | kComplexes : 0);
    RunBinary("Div", Uniform<T>(Op::kDiv, PrecisionOf(config.algo)), Counted(count), dst, src0,
              src1, {}, site);
}

template <typename T, bool isSetMask = true, ascpy::model::Setting<DivConfig> config = DEFAULT_DIV_CONFIG>
void Div(const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1,
         ascpy::model::Mask mask, uint8_t repeatTime, const BinaryRepeatParams& repeatParams,
         ASCPY_SITE) {
    using namespace ascpy::model;
    ASCPY_TAKES(Div, T, AlgoTakes<T>(config.algo) ? kMidInts | kIeeeFloats : 0);
    RunBinary("Div", Uniform<T>(Op::kDiv, PrecisionOf(config.algo)),
              mask.Repeated(repeatTime, isSetMask), dst, src0, src1, repeatParams, site);
}

// The destination's type T differs from the sources' U. `mask_pairs` and `more_count_pairs` are
// conditions on the two.
#define ASCPY_MIXED(Name, formula, MaskType, Count, mask_pairs, more_count_pairs)                 \
    template <typename T, typename U>                                                             \
    void Name(const LocalTensor<T>& dst, const LocalTensor<U>& src0, const LocalTensor<U>& src1,  \
              Count count, ASCPY_SITE) {                                                          \
        using namespace ascpy::model;                                                             \
        static_assert(mask_pairs || more_count_pairs,                                             \
                      #Name " does not take this pair of element types");                         \
        RunBinary(#Name, formula, Counted(count), dst, src0, src1, {}, site);                     \
    }                                                                                             \
    template <typename T, typename U, bool isSetMask = true>                                      \
    void Name(const LocalTensor<T>& dst, const LocalTensor<U>& src0, const LocalTensor<U>& src1,  \
              ascpy::model::MaskType mask, uint8_t repeatTime,                                    \
              const BinaryRepeatParams& repeatParams, ASCPY_SITE) {                               \
        using namespace ascpy::model;                                                             \
        static_assert(mask_pairs, #Name " does not take this pair of element types with a mask"); \
        RunBinary(#Name, formula, mask.Repeated(repeatTime, isSetMask), dst, src0, src1,          \
                  repeatParams, site);                                                            \
    }
#define ASCPY_FROM_64 (kIsPair<T, U, int32_t, int64_t> || kIsPair<T, U, float, int64_t>)
#define ASCPY_RELU_CASTS \
    (kIsPair<T, U, half, float> || kIsPair<T, U, int8_t, half> || kIsPair<T, U, int8_t, int16_t>)

ASCPY_MIXED(MulAddDst, (WidenedFirst<T, U>(Op::kMulAddDst)), ConstMask, int32_t,
            (Takes<T>(kIeeeFloats) && Takes<U>(kSetOf<T, half>)),
            (Takes<T>(kInt64s) && std::is_same_v<T, U>))
ASCPY_MIXED(MulCast, (CastAfter<T, U>(Op::kMul)), Mask, uint32_t,
            (Takes<T>(kInt8s) && std::is_same_v<U, half>), ASCPY_FROM_64)
ASCPY_MIXED(AddReluCast, (CastAfter<T, U>(Op::kAddRelu)), Mask, uint32_t, ASCPY_RELU_CASTS,
            ASCPY_FROM_64)
ASCPY_MIXED(SubReluCast, (CastAfter<T, U>(Op::kSubRelu)), Mask, uint32_t, ASCPY_RELU_CASTS,
            ASCPY_FROM_64)
ASCPY_MIXED(AddDeqRelu, (CastAfter<T, U>(Op::kAddDeqRelu)), Mask, int32_t,
            (kIsPair<T, U, half, int32_t>), false)
#undef ASCPY_RELU_CASTS
#undef ASCPY_FROM_64
#undef ASCPY_MIXED

template <bool isSetMask>
void AddDeqRelu(const LocalTensor<half>& dst, const LocalTensor<int32_t>& src0,
                const LocalTensor<int32_t>& src1, ascpy::model::Mask mask, uint8_t repeatTime,
                const BinaryRepeatParams& repeatParams, ASCPY_SITE) {
    AddDeqRelu<half, int32_t, isSetMask>(dst, src0, src1, mask, repeatTime, repeatParams, site);
}

// These have a count form alone.
template <typename T>
void Mull(const LocalTensor<T>& dst0, const LocalTensor<T>& dst1, const LocalTensor<T>& src0,
          const LocalTensor<T>& src1, uint32_t count, ASCPY_SITE) {
    using namespace ascpy::model;
    ASCPY_TAKES(Mull, T, kInt32s);
    RunMull(count, Tensor(dst0), Tensor(dst1), Tensor(src0), Tensor(src1), site);
}

#define ASCPY_COUNTED(Name, op)                                                                  \
    template <typename T>                                                                        \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1, \
              uint32_t count, ASCPY_SITE) {                                                      \
        using namespace ascpy::model;                                                            \
        ASCPY_TAKES(Name, T, kIeeeFloats);                                                       \
        RunBinary(#Name, Uniform<T>(Op::op), Counted(count), dst, src0, src1, {}, site);         \
    }
#define ASCPY_EXP_SUB(Name)                                                                      \
    template <typename T, typename U>                                                            \
    void Name(const LocalTensor<T>& dst, const LocalTensor<U>& src0, const LocalTensor<U>& src1, \
              uint32_t count, ASCPY_SITE) {                                                      \
        using namespace ascpy::model;                                                            \
        ASCPY_TAKES(Name, U, Takes<T>(kSetOf<float>) ? kIeeeFloats : 0);                         \
        RunBinary(#Name, WidenedFirst<T, U>(Op::kExpSub), Counted(count), dst, src0, src1, {},   \
                  site);                                                                         \
    }
#define ASCPY_SHIFT(Name)                                                                         \
    template <typename T, typename U>                                                             \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<U>& src1,  \
              int32_t count, ASCPY_SITE) {                                                        \
        using namespace ascpy::model;                                                             \
        ASCPY_TAKES(Name, T, Takes<U>(kSignedInts) && sizeof(T) == sizeof(U) ? kInts : 0);        \
        RunElementwise(#Name, Uniform<T>(Op::k##Name), Counted(count), Tensor(dst), Tensor(src0), \
                       Tensor(src1), site);                                                       \
    }

ASCPY_COUNTED(Prelu, kPrelu)
ASCPY_COUNTED(AbsSub, kAbsSub)
ASCPY_COUNTED(FusedAbsSub, kAbsSub)
ASCPY_EXP_SUB(ExpSub)
ASCPY_EXP_SUB(FusedExpSub)
ASCPY_SHIFT(ShiftLeft)
ASCPY_SHIFT(ShiftRight)
#undef ASCPY_COUNTED
#undef ASCPY_EXP_SUB
#undef ASCPY_SHIFT

}  // namespace AscendC
