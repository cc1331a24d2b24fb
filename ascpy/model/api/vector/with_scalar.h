// Elementwise operations on a tensor and a scalar.
#pragma once

#include "api/vector/elementwise.h"
#include "api/vector/shorthand.h"
#include "checks/fault.h"

namespace AscendC {

// The scalar may stand on either side, and is converted to the tensor's type.
#define ASCPY_EITHER_SIDE(Name, op, mask_types, more_count_types)                                 \
    template <typename = BinaryDefaultType, bool isSetMask = true,                                \
              const BinaryConfig& config = DEFAULT_BINARY_CONFIG, typename T, typename S,         \
              typename V>                                                                         \
    void Name(const LocalTensor<T>& dst, const S& src0, const V& src1, int32_t count,             \
              ASCPY_SITE) {                                                                       \
        using namespace ascpy::model;                                                             \
        ASCPY_TAKES(Name, T, mask_types | more_count_types);                                      \
        RunElementwise(#Name, Uniform<T>(Op::op), Counted(count), Tensor(dst),                    \
                       EitherSide<T, 0, config, V>(src0), EitherSide<T, 1, config, S>(src1),      \
                       site);                                                                     \
    }                                                                                             \
    template <typename = BinaryDefaultType, bool isSetMask = true,                                \
              const BinaryConfig& config = DEFAULT_BINARY_CONFIG, typename T, typename S,         \
              typename V>                                                                         \
    void Name(const LocalTensor<T>& dst, const S& src0, const V& src1, ascpy::model::Mask mask,   \
              uint8_t repeatTime, const UnaryRepeatParams& strides, ASCPY_SITE) {                 \
        using namespace ascpy::model;                                                             \
        ASCPY_TAKES(Name, T, mask_types);                                                         \
        RunElementwise(                                                                           \
            #Name, Uniform<T>(Op::op), mask.Repeated(repeatTime, isSetMask),                      \
            Tensor(dst, strides.dstBlkStride, strides.dstRepStride),                              \
            EitherSide<T, 0, config, V>(src0, strides.srcBlkStride, strides.srcRepStride),        \
            EitherSide<T, 1, config, S>(src1, strides.srcBlkStride, strides.srcRepStride), site); \
    }
#define ASCPY_SIGNED (kFloats | kSetOf<int16_t, int32_t>)

ASCPY_EITHER_SIDE(Adds, kAdd, ASCPY_SIGNED, kInt8s | kInt64s | kComplexes)
ASCPY_EITHER_SIDE(Subs, kSub, ASCPY_SIGNED, kInt64s | kComplexes)
ASCPY_EITHER_SIDE(Muls, kMul, ASCPY_SIGNED, kInt64s | kComplexes)
ASCPY_EITHER_SIDE(Divs, kDiv, kIeeeFloats, kInt64s | kComplexes)
ASCPY_EITHER_SIDE(Maxs, kMax, ASCPY_SIGNED, kInt8s | kInt64s)
ASCPY_EITHER_SIDE(Mins, kMin, ASCPY_SIGNED, kInt8s | kInt64s)
ASCPY_EITHER_SIDE(Ands, kAnd, kInt16s, kInt64s)
ASCPY_EITHER_SIDE(Ors, kOr, kInt16s, kInt64s)
#undef ASCPY_SIGNED
#undef ASCPY_EITHER_SIDE

// The scalar comes last, and has exactly the tensor's type.
#define ASCPY_SCALAR_LAST(Name, op, mask_types, more_count_types)                                 \
    template <typename T, bool isSetMask = true>                                                  \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const T& scalarValue,         \
              int32_t count, ASCPY_SITE) {                                                        \
        using namespace ascpy::model;                                                             \
        ASCPY_TAKES(Name, T, mask_types | more_count_types);                                      \
        RunUnary(#Name, Uniform<T>(Op::op), Counted(count), dst, src, Scalar(scalarValue), {},    \
                 site);                                                                           \
    }                                                                                             \
    template <typename T, bool isSetMask = true>                                                  \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const T& scalarValue,         \
              ascpy::model::Mask mask, uint8_t repeatTime, const UnaryRepeatParams& repeatParams, \
              ASCPY_SITE) {                                                                       \
        using namespace ascpy::model;                                                             \
        ASCPY_TAKES(Name, T, mask_types);                                                         \
        RunUnary(#Name, Uniform<T>(Op::op), mask.Repeated(repeatTime, isSetMask), dst, src,       \
                 Scalar(scalarValue), repeatParams, site);                                        \
    }

ASCPY_SCALAR_LAST(LeakyRelu, kPrelu, kIeeeFloats, 0)
ASCPY_SCALAR_LAST(ShiftLeft, kShiftLeft, kMidInts, kInts)
ASCPY_SCALAR_LAST(ShiftRight, kShiftRight, kMidInts, kInts)
#undef ASCPY_SCALAR_LAST

template <typename T, bool isSetMask = true>
void ShiftRight(const LocalTensor<T>& dst, const LocalTensor<T>& src, const T& scalarValue,
                ascpy::model::Mask mask, uint8_t repeatTime, const UnaryRepeatParams& repeatParams,
                bool roundEn, ASCPY_SITE) {
    ascpy::model::CheckField("ShiftRight", "roundEn, which the 950 ignores,", roundEn, 0, 0, site);
    ShiftRight<T, isSetMask>(dst, src, scalarValue, mask, repeatTime, repeatParams, site);
}

template <typename = BinaryDefaultType, typename = BinaryDefaultType,
          const BinaryConfig& config = DEFAULT_BINARY_CONFIG, typename S, typename V>
void MulsCast(const LocalTensor<half>& dst, const S& src0, const V& src1, uint32_t count,
              ASCPY_SITE) {
    using namespace ascpy::model;
    RunElementwise("MulsCast", CastAfter<half, float>(Op::kMul, RoundMode::CAST_ROUND),
                   Counted(count), Tensor(dst), EitherSide<float, 0, config, V>(src0),
                   EitherSide<float, 1, config, S>(src1), site);
}

template <typename T, typename U>
void Axpy(const LocalTensor<T>& dst, const LocalTensor<U>& src, const U& scalarValue, int32_t count,
          ASCPY_SITE) {
    using namespace ascpy::model;
    ASCPY_TAKES(Axpy, T,
                (std::is_same_v<T, U> || kIsPair<T, U, float, half> ? kFloats | kInt64s : 0));
    RunUnary("Axpy", WidenedFirst<T, U>(Op::kMulAddDst), Counted(count), dst, src,
             Scalar(scalarValue), {}, site);
}

template <typename T, typename U, bool isSetMask = true>
void Axpy(const LocalTensor<T>& dst, const LocalTensor<U>& src, const U& scalarValue,
          ascpy::model::Mask mask, uint8_t repeatTime, const UnaryRepeatParams& repeatParams,
          ASCPY_SITE) {
    using namespace ascpy::model;
    ASCPY_TAKES(Axpy, T, (std::is_same_v<T, U> || kIsPair<T, U, float, half> ? kFloats : 0));
    RunUnary("Axpy", WidenedFirst<T, U>(Op::kMulAddDst), mask.Repeated(repeatTime, isSetMask), dst,
             src, Scalar(scalarValue), repeatParams, site);
}

}  // namespace AscendC
