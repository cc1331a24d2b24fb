// Reductions of a tensor's pairs, blocks, repeats or all of it.
#pragma once

#include "api/vector/operands.h"
#include "api/vector/shorthand.h"
#include "machine/registers.h"
#include "machine/site.h"
#include "numeric/formula.h"

namespace AscendC {

enum class ReduceOrder : uint8_t {
    ORDER_VALUE_INDEX,
    ORDER_INDEX_VALUE,
    ORDER_ONLY_VALUE,
    ORDER_ONLY_INDEX
};

}  // namespace AscendC

namespace ascpy::model {

enum class Group : uint8_t { kPair, kBlock, kRepeat };

// dst's repeat stride counts whole results of a repeat.
void ReduceEach(const char* name, ReduceType kind, Group group, AscendC::ReduceOrder order,
                const Extent& extent, const Operand& dst, const Operand& src, Site site);
void ReduceAll(const char* name, ReduceType kind, bool with_index, const Extent& extent,
               const LocalRef& dst, const Operand& src, const LocalRef& scratch, Site site);

}  // namespace ascpy::model

namespace AscendC {

#define ASCPY_REDUCE_PARTS(Name, group, kinds)                                                    \
    template <ReduceType reduceType, typename T, typename U, bool isSetMask = true>               \
    void Name(const LocalTensor<T>& dst, const LocalTensor<U>& src, ascpy::model::ConstMask mask, \
              int32_t repeatTime, int32_t dstRepStride, int32_t srcBlkStride,                     \
              int32_t srcRepStride, ASCPY_SITE) {                                                 \
        using namespace ascpy::model;                                                             \
        ASCPY_TAKES(Name, T, (std::is_same_v<T, U> && kinds ? kIeeeFloats : 0));                  \
        ReduceEach(#Name, reduceType, Group::group, ReduceOrder::ORDER_ONLY_VALUE,                \
                   mask.Repeated(repeatTime, isSetMask), Tensor(dst, 1, dstRepStride),            \
                   Tensor(src, srcBlkStride, srcRepStride), site);                                \
    }

ASCPY_REDUCE_PARTS(ReduceDataBlock, kBlock, reduceType != ReduceType::NONE)
ASCPY_REDUCE_PARTS(ReducePairElem, kPair, reduceType == ReduceType::SUM)
#undef ASCPY_REDUCE_PARTS

template <ReduceType reduceType, typename T, typename U, bool isSetMask = true>
void ReduceRepeat(const LocalTensor<T>& dst, const LocalTensor<U>& src,
                  ascpy::model::ConstMask mask, int32_t repeatTime, int32_t dstRepStride,
                  int32_t srcBlkStride, int32_t srcRepStride,
                  ReduceOrder order = ReduceOrder::ORDER_VALUE_INDEX, ASCPY_SITE) {
    using namespace ascpy::model;
    ASCPY_TAKES(ReduceRepeat, U, (ReducesTo<T, U>(reduceType) ? kMidInts | kIeeeFloats : 0));
    ReduceEach("ReduceRepeat", reduceType, Group::kRepeat,
               reduceType == ReduceType::SUM ? ReduceOrder::ORDER_ONLY_VALUE : order,
               mask.Repeated(repeatTime, isSetMask), Tensor(dst, 1, dstRepStride),
               Tensor(src, srcBlkStride, srcRepStride), site);
}

// The older names. Those for blocks and pairs take the repeat count before the mask.
#define ASCPY_OLD_PARTS(Name, NewName, kind)                                                 \
    template <typename T, bool isSetMask = true>                                             \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, int32_t repeatTime,      \
              ascpy::model::ConstMask mask, int32_t dstRepStride, int32_t srcBlkStride,      \
              int32_t srcRepStride, ASCPY_SITE) {                                            \
        NewName<ReduceType::kind, T, T, isSetMask>(dst, src, mask, repeatTime, dstRepStride, \
                                                   srcBlkStride, srcRepStride, site);        \
    }
#define ASCPY_OLD_WHOLE(Name, kind)                                                               \
    template <typename T, bool isSetMask = true, typename U = T>                                  \
    void Name(const LocalTensor<U>& dst, const LocalTensor<T>& src, ascpy::model::ConstMask mask, \
              int32_t repeatTime, int32_t dstRepStride, int32_t srcBlkStride,                     \
              int32_t srcRepStride, ReduceOrder order = ReduceOrder::ORDER_VALUE_INDEX,           \
              ASCPY_SITE) {                                                                       \
        ReduceRepeat<ReduceType::kind, U, T, isSetMask>(dst, src, mask, repeatTime, dstRepStride, \
                                                        srcBlkStride, srcRepStride, order, site); \
    }

ASCPY_OLD_PARTS(BlockReduceSum, ReduceDataBlock, SUM)
ASCPY_OLD_PARTS(BlockReduceMax, ReduceDataBlock, MAX)
ASCPY_OLD_PARTS(BlockReduceMin, ReduceDataBlock, MIN)
ASCPY_OLD_PARTS(PairReduceSum, ReducePairElem, SUM)
ASCPY_OLD_WHOLE(WholeReduceSum, SUM)
ASCPY_OLD_WHOLE(WholeReduceMax, MAX)
ASCPY_OLD_WHOLE(WholeReduceMin, MIN)
#undef ASCPY_OLD_PARTS
#undef ASCPY_OLD_WHOLE

template <typename T, bool isSetMask = true, typename U = T>
void RepeatReduceSum(const LocalTensor<U>& dst, const LocalTensor<T>& src, int32_t repeatTime,
                     int32_t mask, int32_t, int32_t srcBlkStride, int32_t dstRepStride,
                     int32_t srcRepStride, ASCPY_SITE) {
    WholeReduceSum<T, isSetMask>(dst, src, mask, repeatTime, dstRepStride, srcBlkStride,
                                 srcRepStride, {}, site);
}

template <typename T, bool isSetMask = true>
void ReduceSum(const LocalTensor<T>& dst, const LocalTensor<T>& src,
               const LocalTensor<T>& sharedTmpBuffer, int32_t count, ASCPY_SITE) {
    using namespace ascpy::model;
    ASCPY_TAKES(ReduceSum, T, kInt32s | kInt64s | kIeeeFloats);
    ReduceAll("ReduceSum", ReduceType::SUM, false, Counted(count), dst.ModelRef(), Tensor(src),
              sharedTmpBuffer.ModelRef(), site);
}

template <typename T>
void ReduceSum(const LocalTensor<T>& dst, const LocalTensor<T>& src,
               const LocalTensor<T>& sharedTmpBuffer, ascpy::model::ConstMask mask,
               int32_t repeatTime, int32_t srcRepStride, ASCPY_SITE) {
    using namespace ascpy::model;
    ASCPY_TAKES(ReduceSum, T, kInt32s | kIeeeFloats);
    ReduceAll("ReduceSum", ReduceType::SUM, false, mask.Repeated(repeatTime), dst.ModelRef(),
              Tensor(src, 1, srcRepStride), sharedTmpBuffer.ModelRef(), site);
}

#define ASCPY_REDUCE_EXTREME(Name, kind)                                                          \
    template <typename T>                                                                         \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src,                               \
              const LocalTensor<T>& sharedTmpBuffer, int32_t count, bool calIndex = false,        \
              ASCPY_SITE) {                                                                       \
        using namespace ascpy::model;                                                             \
        ASCPY_TAKES(Name, T, kMidInts | kInt64s | kIeeeFloats);                                   \
        ReduceAll(#Name, ReduceType::kind, calIndex, Counted(count), dst.ModelRef(), Tensor(src), \
                  sharedTmpBuffer.ModelRef(), site);                                              \
    }                                                                                             \
    template <typename T>                                                                         \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src,                               \
              const LocalTensor<T>& sharedTmpBuffer, ascpy::model::ConstMask mask,                \
              int32_t repeatTime, int32_t srcRepStride, bool calIndex = false, ASCPY_SITE) {      \
        using namespace ascpy::model;                                                             \
        ASCPY_TAKES(Name, T, kMidInts | kIeeeFloats);                                             \
        ReduceAll(#Name, ReduceType::kind, calIndex, mask.Repeated(repeatTime), dst.ModelRef(),   \
                  Tensor(src, 1, srcRepStride), sharedTmpBuffer.ModelRef(), site);                \
    }

ASCPY_REDUCE_EXTREME(ReduceMax, MAX)
ASCPY_REDUCE_EXTREME(ReduceMin, MIN)
#undef ASCPY_REDUCE_EXTREME

// The result of the last count-form ReduceSum.
#define ASCPY_LAST_SUM(Name)                                               \
    template <typename T>                                                  \
    T Name(ASCPY_SITE) {                                                   \
        using namespace ascpy::model;                                      \
        ASCPY_TAKES(Name, T, kIeeeFloats);                                 \
        const auto& last = Special().last_sum[sizeof(T) / 4];              \
        RequireDefined(&last.tag, 1, "as a scalar", site);                 \
        T sum;                                                             \
        __builtin_memcpy(static_cast<void*>(&sum), &last.bits, sizeof(T)); \
        return sum;                                                        \
    }

ASCPY_LAST_SUM(GetReduceRepeatSumSpr)
ASCPY_LAST_SUM(GetAccVal)
#undef ASCPY_LAST_SUM

}  // namespace AscendC
