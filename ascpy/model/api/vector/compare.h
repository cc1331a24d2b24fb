// Comparisons that give a bit an element, and Select, which reads such bits.
#pragma once

#include "api/vector/operands.h"
#include "api/vector/shorthand.h"
#include "machine/site.h"
#include "numeric/modes.h"

namespace AscendC {

enum class SELMODE : uint8_t { VSEL_CMPMASK_SPR, VSEL_TENSOR_SCALAR_MODE, VSEL_TENSOR_TENSOR_MODE };

}  // namespace AscendC

namespace ascpy::model {

// Between two tensors, only a bit mask in normal mode gives way to the mask state.
Extent CompareExtent(ConstMask mask, uint8_t repeats, bool is_set_mask);

// A null `dst` or `choices`, or an absent `b`, stands for the compare-mask register.
void RunCompare(const char* name, CMPMODE mode, const Extent& extent, const LocalRef* dst,
                const Operand& a, const Operand& b, Site site);
void RunSelect(AscendC::SELMODE mode, const Extent& extent, const Operand& dst,
               const LocalRef* choices, const Operand& a, const Operand& b, Site site);
void MoveCompareMask(bool to_tensor, const LocalRef& tensor, Site site);

template <typename S, typename V>
struct ElementOfEither;
template <typename T, typename V>
struct ElementOfEither<AscendC::LocalTensor<T>, V> {
    using Type = T;
};
template <typename S, typename V>
using ElementOf =
    typename std::conditional_t<kIsTensor<S>, ElementOfEither<S, V>, ElementOfEither<V, S>>::Type;

inline constexpr TypeSet kComparable = kReals | kSetOf<double>;

}  // namespace ascpy::model

namespace AscendC {

template <typename T, typename U>
void Compare(const LocalTensor<U>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1,
             CMPMODE cmpMode, uint32_t count, ASCPY_SITE) {
    using namespace ascpy::model;
    ASCPY_TAKES(Compare, T, Takes<U>(kInt8s) ? kComparable : 0);
    RunCompare("Compare", cmpMode, Counted(count), &dst.ModelRef(), Tensor(src0), Tensor(src1),
               site);
}

template <typename T, typename U, bool isSetMask = true>
void Compare(const LocalTensor<U>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1,
             CMPMODE cmpMode, ascpy::model::ConstMask mask, uint8_t repeatTime,
             const BinaryRepeatParams& strides, ASCPY_SITE) {
    using namespace ascpy::model;
    ASCPY_TAKES(Compare, T, Takes<U>(kInt8s) ? kMidInts | kFloats : 0);
    RunCompare("Compare", cmpMode, CompareExtent(mask, repeatTime, isSetMask), &dst.ModelRef(),
               Tensor(src0, strides.src0BlkStride, strides.src0RepStride),
               Tensor(src1, strides.src1BlkStride, strides.src1RepStride), site);
}

template <typename T, bool isSetMask = true>
void Compare(const LocalTensor<T>& src0, const LocalTensor<T>& src1, CMPMODE cmpMode,
             ascpy::model::ConstMask mask, const BinaryRepeatParams& strides, ASCPY_SITE) {
    using namespace ascpy::model;
    ASCPY_TAKES(Compare, T, kIeeeFloats);
    RunCompare("Compare", cmpMode, mask.Repeated(1, isSetMask), nullptr,
               Tensor(src0, strides.src0BlkStride), Tensor(src1, strides.src1BlkStride), site);
}

template <typename T>
void GetCmpMask(const LocalTensor<T>& dst, ASCPY_SITE) {
    ascpy::model::MoveCompareMask(true, dst.ModelRef(), site);
}

template <typename T>
void SetCmpMask(const LocalTensor<T>& src, ASCPY_SITE) {
    ascpy::model::MoveCompareMask(false, src.ModelRef(), site);
}

#define ASCPY_COMPARES(Name)                                                                      \
    template <typename = BinaryDefaultType, typename = BinaryDefaultType, bool isSetMask = true,  \
              const BinaryConfig& config = DEFAULT_BINARY_CONFIG, typename S, typename V>         \
    void Name(const LocalTensor<uint8_t>& dst, const S& src0, const V& src1, CMPMODE cmpMode,     \
              uint32_t count, ASCPY_SITE) {                                                       \
        using namespace ascpy::model;                                                             \
        using T = ElementOf<S, V>;                                                                \
        ASCPY_TAKES(Name, T, kComparable);                                                        \
        RunCompare(#Name, cmpMode, Counted(count), &dst.ModelRef(),                               \
                   EitherSide<T, 0, config, V>(src0), EitherSide<T, 1, config, S>(src1), site);   \
    }                                                                                             \
    template <typename = BinaryDefaultType, typename = BinaryDefaultType, bool isSetMask = true,  \
              const BinaryConfig& config = DEFAULT_BINARY_CONFIG, typename S, typename V>         \
    void Name(const LocalTensor<uint8_t>& dst, const S& src0, const V& src1, CMPMODE cmpMode,     \
              ascpy::model::ConstMask mask, uint8_t repeatTime, const UnaryRepeatParams& strides, \
              ASCPY_SITE) {                                                                       \
        using namespace ascpy::model;                                                             \
        using T = ElementOf<S, V>;                                                                \
        ASCPY_TAKES(Name, T, kMidInts | kFloats);                                                 \
        RunCompare(#Name, cmpMode, mask.Repeated(repeatTime, isSetMask), &dst.ModelRef(),         \
                   EitherSide<T, 0, config, V>(src0, strides.srcBlkStride, strides.srcRepStride), \
                   EitherSide<T, 1, config, S>(src1, strides.srcBlkStride, strides.srcRepStride), \
                   site);                                                                         \
    }

ASCPY_COMPARES(Compares)
ASCPY_COMPARES(CompareScalar)
#undef ASCPY_COMPARES

template <typename = BinaryDefaultType, typename = BinaryDefaultType,
          const BinaryConfig& config = DEFAULT_BINARY_CONFIG, typename T, typename U, typename S,
          typename V>
void Select(const LocalTensor<T>& dst, const LocalTensor<U>& selMask, const S& src0, const V& src1,
            SELMODE selMode, uint32_t count, ASCPY_SITE) {
    using namespace ascpy::model;
    ASCPY_TAKES(Select, T, Takes<U>(kUnsignedInts) ? kReals | kComplexes : 0);
    RunSelect(selMode, Counted(count), Tensor(dst), &selMask.ModelRef(),
              EitherSide<T, 0, config, V>(src0), EitherSide<T, 1, config, S>(src1), site);
}

template <typename = BinaryDefaultType, typename = BinaryDefaultType, bool isSetMask = true,
          const BinaryConfig& config = DEFAULT_BINARY_CONFIG, typename T, typename U, typename S,
          typename V>
void Select(const LocalTensor<T>& dst, const LocalTensor<U>& selMask, const S& src0, const V& src1,
            SELMODE selMode, ascpy::model::Mask mask, uint8_t repeatTime,
            const BinaryRepeatParams& strides, ASCPY_SITE) {
    using namespace ascpy::model;
    ASCPY_TAKES(Select, T, Takes<U>(kUnsignedInts) ? kMidInts | kFloats : 0);
    // The 950 ignores isSetMask here.
    RunSelect(selMode, mask.Repeated(repeatTime),
              Tensor(dst, strides.dstBlkStride, strides.dstRepStride), &selMask.ModelRef(),
              EitherSide<T, 0, config, V>(src0, strides.src0BlkStride, strides.src0RepStride),
              EitherSide<T, 1, config, S>(src1, strides.src1BlkStride, strides.src1RepStride),
              site);
}

template <typename T, SELMODE selMode>
void Select(const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1,
            uint8_t repeatTime, const BinaryRepeatParams& strides, ASCPY_SITE) {
    using namespace ascpy::model;
    ASCPY_TAKES(Select, T, kMidInts | kFloats);
    static_assert(selMode != SELMODE::VSEL_TENSOR_SCALAR_MODE,
                  "this Select would write nothing; the form for a scalar takes selMask");
    RunSelect(selMode, {Extent::kMaskState, 0, nullptr, repeatTime},
              Tensor(dst, strides.dstBlkStride, strides.dstRepStride), nullptr,
              Tensor(src0, strides.src0BlkStride, strides.src0RepStride),
              Tensor(src1, strides.src1BlkStride, strides.src1RepStride), site);
}

template <typename T, typename U>
void Select(const LocalTensor<T>& dst, const LocalTensor<U>& selMask, const LocalTensor<T>& src0,
            uint8_t repeatTime, const BinaryRepeatParams& strides, ASCPY_SITE) {
    using namespace ascpy::model;
    ASCPY_TAKES(Select, T, Takes<U>(kUnsignedInts) ? kMidInts | kFloats : 0);
    RunSelect(SELMODE::VSEL_TENSOR_SCALAR_MODE, {Extent::kMaskState, 0, nullptr, repeatTime},
              Tensor(dst, strides.dstBlkStride, strides.dstRepStride), &selMask.ModelRef(),
              Tensor(src0, strides.src0BlkStride, strides.src0RepStride), {}, site);
}

}  // namespace AscendC
