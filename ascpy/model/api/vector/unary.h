// Elementwise operations on one tensor, and the copies and fills that share their forms.
#pragma once

#include "api/vector/elementwise.h"
#include "api/vector/shorthand.h"
#include "machine/registers.h"

namespace AscendC {

#define ASCPY_UNARY(Name, mask_types, more_count_types)                                          \
    template <typename T>                                                                        \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, int32_t count, ASCPY_SITE) { \
        using namespace ascpy::model;                                                            \
        ASCPY_TAKES(Name, T, mask_types | more_count_types);                                     \
        RunUnary(#Name, Uniform<T>(Op::k##Name), Counted(count), dst, src, {}, {}, site);        \
    }                                                                                            \
    template <typename T, bool isSetMask = true>                                                 \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, ascpy::model::Mask mask,     \
              uint8_t repeatTime, const UnaryRepeatParams& repeatParams, ASCPY_SITE) {           \
        using namespace ascpy::model;                                                            \
        ASCPY_TAKES(Name, T, mask_types);                                                        \
        RunUnary(#Name, Uniform<T>(Op::k##Name), mask.Repeated(repeatTime, isSetMask), dst, src, \
                 {}, repeatParams, site);                                                        \
    }

ASCPY_UNARY(Abs, (kIeeeFloats | kSetOf<int16_t, int32_t>), kSignedInts)
ASCPY_UNARY(Not, kIeeeFloats | kMidInts, kInts)
ASCPY_UNARY(Relu, kIeeeFloats | kSetOf<int32_t>, kSetOf<int64_t>)
#undef ASCPY_UNARY

#define ASCPY_CONFIGURED(Name, kDefault, more_count_types)                                       \
    template <typename T, const Name##Config& config = kDefault>                                 \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, int32_t count, ASCPY_SITE) { \
        using namespace ascpy::model;                                                            \
        ASCPY_TAKES(Name, T, AlgoTakes<T>(config.algo) ? kIeeeFloats | more_count_types : 0);    \
        RunUnary(#Name, Uniform<T>(Op::k##Name, PrecisionOf(config.algo)), Counted(count), dst,  \
                 src, {}, {}, site);                                                             \
    }                                                                                            \
    template <typename T, bool isSetMask = true, const Name##Config& config = kDefault>          \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, ascpy::model::Mask mask,     \
              uint8_t repeatTime, const UnaryRepeatParams& repeatParams, ASCPY_SITE) {           \
        using namespace ascpy::model;                                                            \
        ASCPY_TAKES(Name, T, AlgoTakes<T>(config.algo) ? kIeeeFloats : 0);                       \
        RunUnary(#Name, Uniform<T>(Op::k##Name, PrecisionOf(config.algo)),                       \
                 mask.Repeated(repeatTime, isSetMask), dst, src, {}, repeatParams, site);        \
    }

ASCPY_CONFIGURED(Exp, DEFAULT_EXP_CONFIG, 0)
ASCPY_CONFIGURED(Ln, DEFAULT_LN_CONFIG, 0)
ASCPY_CONFIGURED(Sqrt, DEFAULT_SQRT_CONFIG, 0)
ASCPY_CONFIGURED(Rsqrt, DEFAULT_RSQRT_CONFIG, 0)
ASCPY_CONFIGURED(Reciprocal, DEFAULT_RECIPROCAL_CONFIG, kInt64s)
#undef ASCPY_CONFIGURED

template <typename T, typename U, std::enable_if_t<!std::is_same_v<T, U>, int> = 0>
void Abs(const LocalTensor<T>& dst, const LocalTensor<U>& src, int32_t count, ASCPY_SITE) {
    using namespace ascpy::model;
    static_assert(std::is_same_v<U, Complex<T>>, "Abs changes type only from complex to real");
    RunUnary("Abs", CastAfter<T, U>(Op::kModulus), Counted(count), dst, src, {}, {}, site);
}

template <typename T>
void Neg(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint32_t count, ASCPY_SITE) {
    using namespace ascpy::model;
    ASCPY_TAKES(Neg, T, kSignedInts | kIeeeFloats);
    RunUnary("Neg", Uniform<T>(Op::kNeg), Counted(count), dst, src, {}, {}, site);
}

template <typename T>
void Duplicate(const LocalTensor<T>& dst, const T& scalarValue, int32_t count, ASCPY_SITE) {
    using namespace ascpy::model;
    ASCPY_TAKES(Duplicate, T, kFillable);
    RunElementwise("Duplicate", Uniform<T>(Op::kCopy), Counted(count), Tensor(dst),
                   Scalar(scalarValue), {}, site);
}

// Fills dst with src's first element.
template <typename T>
void Duplicate(const LocalTensor<T>& dst, const LocalTensor<T>& src, int32_t count, ASCPY_SITE) {
    using namespace ascpy::model;
    ASCPY_TAKES(Duplicate, T, kFillable);
    RunElementwise("Duplicate", Uniform<T>(Op::kCopy), Counted(count), Tensor(dst),
                   {Operand::kFirstElement, kTypeOf<T>, src.ModelRef()}, {}, site);
}

template <typename T, bool isSetMask = true>
void Duplicate(const LocalTensor<T>& dst, const T& scalarValue, ascpy::model::Mask mask,
               uint8_t repeatTime, uint16_t dstBlockStride, uint8_t dstRepeatStride, ASCPY_SITE) {
    using namespace ascpy::model;
    ASCPY_TAKES(Duplicate, T, kMidInts | kFloats);
    RunElementwise("Duplicate", Uniform<T>(Op::kCopy), mask.Repeated(repeatTime, isSetMask),
                   Tensor(dst, dstBlockStride, dstRepeatStride), Scalar(scalarValue), {}, site);
}

struct CopyRepeatParams {
    CopyRepeatParams() {}
    CopyRepeatParams(uint16_t dstBlk, uint16_t srcBlk, uint16_t dstRep, uint16_t srcRep)
        : dstStride(dstBlk), srcStride(srcBlk), dstRepeatSize(dstRep), srcRepeatSize(srcRep) {}

    uint16_t dstStride = 0;
    uint16_t srcStride = 0;
    uint16_t dstRepeatSize = 8;
    uint16_t srcRepeatSize = 8;
};

template <typename T, bool isSetMask = true>
void Copy(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint32_t count, ASCPY_SITE) {
    using namespace ascpy::model;
    RunUnary("Copy", Uniform<T>(Op::kCopy), Counted(count), dst, src, {}, {}, site);
}

template <typename T, bool isSetMask = true>
void Copy(const LocalTensor<T>& dst, const LocalTensor<T>& src, ascpy::model::ConstMask mask,
          uint8_t repeatTime, const CopyRepeatParams& repeatParams, ASCPY_SITE) {
    using namespace ascpy::model;
    static_assert(sizeof(T) == 2 || sizeof(T) == 4, "Copy with a mask takes 16- and 32-bit types");
    // Unlike other calls, Copy keeps its repeats in counter mode: each moves the whole count.
    if (Special().counter_mode) {
        const auto row = [](const LocalTensor<T>& tensor, uint32_t first_block, uint16_t stride) {
            return Tensor(tensor[first_block * (kBlockBytes / sizeof(T))], stride,
                          stride * kBlocksARegister);
        };
        for (uint32_t repeat = 0; repeat < repeatTime; ++repeat) {
            RunElementwise("Copy", Uniform<T>(Op::kCopy), mask.Repeated(1, isSetMask),
                           row(dst, repeat * repeatParams.dstRepeatSize, repeatParams.dstStride),
                           row(src, repeat * repeatParams.srcRepeatSize, repeatParams.srcStride),
                           {}, site);
        }
        return;
    }
    RunElementwise("Copy", Uniform<T>(Op::kCopy), mask.Repeated(repeatTime, isSetMask),
                   Tensor(dst, repeatParams.dstStride, repeatParams.dstRepeatSize),
                   Tensor(src, repeatParams.srcStride, repeatParams.srcRepeatSize), {}, site);
}

}  // namespace AscendC
