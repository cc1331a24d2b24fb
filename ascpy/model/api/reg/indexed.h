// Loads and stores at the addresses that a register lists.
#pragma once

#include "api/reg/registers.h"

namespace ascpy::model {

void GatherElements(RegRef dst, const void* base, uint32_t element_bytes, RegRef index,
                    const Register& mask, Site site);
void GatherBlocks(RegRef dst, const void* base, const Register& offsets, const Register& mask,
                  Site site);
void ScatterElements(void* base, RegRef src, RegRef index, const Register& mask, Site site);

// Whether index register I can address the lanes of R, whose elements in memory are T.
template <typename T, typename R, typename I>
constexpr bool Indexes() {
    using Index = typename I::ActualT;
    if (sizeof(T) <= 2) return std::is_same_v<Index, uint16_t>;
    return std::is_same_v<Index, uint32_t> ||
           (sizeof(T) == 8 && std::is_same_v<Index, uint64_t> && I::REG_NUM >= R::REG_NUM);
}

}  // namespace ascpy::model

namespace AscendC::Reg {

#define ASCPY_INDEXED(Gather, GatherB, Scatter)                                               \
    template <typename T0 = DefaultType, typename T1, typename T2 = DefaultType, typename T3, \
              typename T4>                                                                    \
    void Gather(T3& dstReg, T1* baseAddr, T4& index, MaskReg& mask, ASCPY_SITE) {             \
        using namespace ascpy::model;                                                         \
        static_assert(kNames<T0, T3> && kNames<T2, T4> &&                                     \
                          sizeof(typename T3::ActualT) == (sizeof(T1) == 1 ? 2 : sizeof(T1)), \
                      "Gather keeps the element width, except that 8 bits widen to 16");      \
        static_assert(Indexes<T1, T3, T4>(),                                                  \
                      "indices are uint16_t for 8- and 16-bit data, else uint32_t");          \
        GatherElements(Ref(dstReg), baseAddr, sizeof(T1), Ref(index), mask.bits, site);       \
    }                                                                                         \
    template <typename T = DefaultType, typename U, typename S>                               \
    void GatherB(U& dstReg, T* baseAddr, S& index, MaskReg& mask, ASCPY_SITE) {               \
        using namespace ascpy::model;                                                         \
        static_assert(                                                                        \
            kNames<T, U> && U::REG_NUM == 1 && kNames<uint32_t, S>,                           \
            "GatherB fills one register of the pointer's type, from uint32_t byte offsets");  \
        GatherBlocks(Ref(dstReg), baseAddr, *index.reg, mask.bits, site);                     \
    }                                                                                         \
    template <typename T = DefaultType, typename U = DefaultType, typename S, typename V>     \
    void Scatter(T* baseAddr, S& srcReg, V& index, MaskReg& mask, ASCPY_SITE) {               \
        using namespace ascpy::model;                                                         \
        static_assert(kNames<T, S> && kNames<U, V>,                                           \
                      "the pointer and the register must have one element type");             \
        static_assert(Indexes<T, S, V>(),                                                     \
                      "indices are uint16_t for 8- and 16-bit data, else uint32_t");          \
        ScatterElements(baseAddr, Ref(srcReg), Ref(index), mask.bits, site);                  \
    }

ASCPY_INDEXED(Gather, GatherB, Scatter)
ASCPY_INDEXED(DataCopyGather, DataCopyGatherB, DataCopyScatter)
#undef ASCPY_INDEXED

}  // namespace AscendC::Reg
