// The high-level Sort, which takes a SortConfig and leaves values and indices apart.
#pragma once

#include <cstdint>

#include "api/adv/temporary.h"
#include "api/std.h"
#include "api/vector/operands.h"

namespace AscendC {

enum class SortType { RADIX_SORT, MERGE_SORT };
struct SortConfig {
    SortType type = SortType::RADIX_SORT;
    bool isDescend = false;
};
inline constexpr SortConfig DEFAULT_SORT_CONFIG;

}  // namespace AscendC

namespace ascpy::model {

struct RadixSort {
    Type type;
    LocalRef dst, src;
    // Without `src_index`, the indices count from 0.
    const LocalRef *dst_index, *src_index;
    uint32_t index_bytes;
    bool descends, spoils_source;
};

void RunRadixSort(const RadixSort& sort, const Temporary& temporary, uint32_t count, Site site);

template <typename T, typename U, bool kSpoils, AscendC::SortType kType>
RadixSort RadixSortOf(const AscendC::LocalTensor<T>& dst, const AscendC::LocalTensor<T>& src,
                      const LocalRef* dst_index, const LocalRef* src_index, bool descends) {
    static_assert(kType == AscendC::SortType::RADIX_SORT, "the CPU model lacks MERGE_SORT");
    static_assert(Takes<T>(kReals) && Takes<U>(kInt32s | kInt64s), "Sort does not take this type");
    return {kTypeOf<T>, dst.ModelRef(), src.ModelRef(), dst_index,
            src_index,  sizeof(U),      descends,       kSpoils};
}

}  // namespace ascpy::model

namespace AscendC {

#define ASCPY_SORT_OPTIONS \
    bool isReuseSource = false, ascpy::model::Setting<SortConfig> config = DEFAULT_SORT_CONFIG
#define ASCPY_RUN_SORT(U, dst_index, src_index, temporary)                                  \
    ascpy::model::RunRadixSort(ascpy::model::RadixSortOf<T, U, isReuseSource, config.type>( \
                                   dst, src, dst_index, src_index, config.isDescend),       \
                               temporary, count, site)
#define ASCPY_SORTS(temporary, ...)                                                         \
    template <typename T, ASCPY_SORT_OPTIONS>                                               \
    void Sort(const LocalTensor<T>& dst, const LocalTensor<T>& src, __VA_ARGS__ count,      \
              ASCPY_SITE) {                                                                 \
        ASCPY_RUN_SORT(uint32_t, nullptr, nullptr, temporary);                              \
    }                                                                                       \
    template <typename T, ASCPY_SORT_OPTIONS>                                               \
    void Sort(const LocalTensor<T>& dst, const LocalTensor<uint32_t>& dstIndex,             \
              const LocalTensor<T>& src, __VA_ARGS__ count, ASCPY_SITE) {                   \
        ASCPY_RUN_SORT(uint32_t, &dstIndex.ModelRef(), nullptr, temporary);                 \
    }                                                                                       \
    template <typename T, typename U, ASCPY_SORT_OPTIONS>                                   \
    void Sort(const LocalTensor<T>& dst, const LocalTensor<U>& dstIndex,                    \
              const LocalTensor<T>& src, const LocalTensor<U>& srcIndex, __VA_ARGS__ count, \
              ASCPY_SITE) {                                                                 \
        ASCPY_RUN_SORT(U, &dstIndex.ModelRef(), &srcIndex.ModelRef(), temporary);           \
    }
ASCPY_SORTS(ascpy::model::Temporary::kStack, uint32_t)
ASCPY_SORTS(space, const LocalTensor<uint8_t>& space, uint32_t)
#undef ASCPY_SORTS
#undef ASCPY_RUN_SORT
#undef ASCPY_SORT_OPTIONS

}  // namespace AscendC
