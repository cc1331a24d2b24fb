// Sorting and merging pairs of a score and a uint32_t index, 8 bytes each, in descending order.
#pragma once

#include <cstdint>

#include "api/local_tensor.h"
#include "api/vector/shorthand.h"
#include "checks/fault.h"
#include "machine/site.h"
#include "numeric/type_set.h"

namespace AscendC {

inline constexpr int32_t MRG_SORT_ELEMENT_LEN = 4;

struct MrgSort4Info {
    MrgSort4Info() {}
    MrgSort4Info(const uint16_t lengths[MRG_SORT_ELEMENT_LEN], bool suspends, uint16_t valid,
                 uint16_t repeats, ASCPY_SITE)
        : elementLengths{lengths[0], lengths[1], lengths[2], lengths[3]},
          ifExhaustedSuspension(suspends),
          validBit(valid),
          repeatTimes(repeats) {
        ascpy::model::CheckField("MrgSort4Info", "repeatTimes", repeats, 0, UINT8_MAX, site);
    }

    uint16_t elementLengths[MRG_SORT_ELEMENT_LEN] = {};
    bool ifExhaustedSuspension = false;
    uint16_t validBit = 0;
    uint8_t repeatTimes = 1;
};

template <typename T>
struct MrgSortSrcList {
    MrgSortSrcList() {}
    MrgSortSrcList(const LocalTensor<T>& first, const LocalTensor<T>& second,
                   const LocalTensor<T>& third, const LocalTensor<T>& fourth)
        : src1(first), src2(second), src3(third), src4(fourth) {}

    LocalTensor<T> src1, src2, src3, src4;
};

}  // namespace AscendC

namespace ascpy::model {

inline constexpr uint32_t kPairBytes = 8;

template <typename T>
constexpr uint32_t ScoreBytes() {
    static_assert(Takes<T>(kSetOf<half, float>), "a score is a half or a float");
    return sizeof(T);
}

// With `scratch` all the repeats are sorted as one, and otherwise each by itself.
void SortPairs(const char* name, const LocalRef& dst, const LocalRef& scores,
               const LocalRef& indices, const LocalRef* scratch, int32_t repeats,
               uint32_t score_bytes, Site site);
void MergePairs(const LocalRef& dst, const LocalRef (&lists)[4],
                const AscendC::MrgSort4Info& params, uint32_t score_bytes, Site site);
void SplitPairs(const LocalRef& scores, const LocalRef& indices, const LocalRef& pairs,
                int32_t repeats, uint32_t score_bytes, Site site);

// The pairs that the last merge took from each list.
const uint16_t* MergedCounts(Site site);

}  // namespace ascpy::model

namespace AscendC {

template <typename T>
void Sort32(const LocalTensor<T>& dst, const LocalTensor<T>& src0,
            const LocalTensor<uint32_t>& src1, int32_t repeatTime, ASCPY_SITE) {
    using namespace ascpy::model;
    SortPairs("Sort32", dst.ModelRef(), src0.ModelRef(), src1.ModelRef(), nullptr, repeatTime,
              ScoreBytes<T>(), site);
}

template <typename T, bool isFullSort>
void Sort(const LocalTensor<T>& dst, const LocalTensor<T>& concat,
          const LocalTensor<uint32_t>& index, LocalTensor<T>& tmp, int32_t repeatTime, ASCPY_SITE) {
    using namespace ascpy::model;
    SortPairs("Sort", dst.ModelRef(), concat.ModelRef(), index.ModelRef(),
              isFullSort ? &tmp.ModelRef() : nullptr, repeatTime, ScoreBytes<T>(), site);
}

template <typename T>
void MrgSort(const LocalTensor<T>& dst, const MrgSortSrcList<T>& src, const MrgSort4Info& params,
             ASCPY_SITE) {
    using namespace ascpy::model;
    MergePairs(dst.ModelRef(),
               {src.src1.ModelRef(), src.src2.ModelRef(), src.src3.ModelRef(), src.src4.ModelRef()},
               params, ScoreBytes<T>(), site);
}

template <typename T, bool isExhaustedSuspension = false>
void MrgSort(const LocalTensor<T>& dst, const MrgSortSrcList<T>& sortList,
             const uint16_t elementCountList[4], uint32_t sortedNum[4], uint16_t validBit,
             int32_t repeatTime, ASCPY_SITE) {
    if (!ascpy::model::CheckField("MrgSort", "repeatTime", repeatTime, 0, ascpy::model::kMaxRepeats,
                                  site))
        return;
    MrgSort(dst, sortList,
            MrgSort4Info(elementCountList, isExhaustedSuspension, validBit, repeatTime), site);
    if (!isExhaustedSuspension) return;
    const uint16_t* counts = ascpy::model::MergedCounts(site);
    for (int list = 0; list < MRG_SORT_ELEMENT_LEN; ++list) sortedNum[list] = counts[list];
}

inline void GetMrgSortResult(uint16_t& first, uint16_t& second, uint16_t& third, uint16_t& fourth,
                             ASCPY_SITE) {
    const uint16_t* counts = ascpy::model::MergedCounts(site);
    first = counts[0];
    second = counts[1];
    third = counts[2];
    fourth = counts[3];
}

template <typename T>
void Concat(LocalTensor<T>& concat, const LocalTensor<T>& src, const LocalTensor<T>&, int32_t) {
    static_assert(ascpy::model::ScoreBytes<T>() != 0);
    concat = src;
}

template <typename T>
void Extract(const LocalTensor<T>& dstValue, const LocalTensor<uint32_t>& dstIndex,
             const LocalTensor<T>& sorted, int32_t repeatTime, ASCPY_SITE) {
    using namespace ascpy::model;
    SplitPairs(dstValue.ModelRef(), dstIndex.ModelRef(), sorted.ModelRef(), repeatTime,
               ScoreBytes<T>(), site);
}

template <typename T>
uint32_t GetSortLen(uint32_t elemCount) {
    return elemCount * (ascpy::model::kPairBytes / ascpy::model::ScoreBytes<T>());
}

template <typename T>
uint32_t GetSortOffset(uint32_t elemOffset) {
    return GetSortLen<T>(elemOffset);
}

}  // namespace AscendC
