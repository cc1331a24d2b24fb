// Reductions within a register.
#pragma once

#include "api/reg/registers.h"
#include "api/vector/shorthand.h"

namespace ascpy::model {

// Reduces each `group` lanes of src to one lane at the start of dst, and zeroes the others. An
// extreme of the whole register is followed by its index.
void ReduceGroups(ReduceType kind, RegRef dst, RegRef src, uint32_t group, const Register& mask,
                  Site site);

// Adds to each lane i of dst the active bytes of src that equal, or do not exceed, first + i.
void CountBytes(Register& dst, const Register& src, uint32_t first, bool cumulative,
                const Register& mask, Site site);

}  // namespace ascpy::model

namespace AscendC::Reg {

template <ReduceType type = ReduceType::SUM, typename T = DefaultType, typename U = DefaultType,
          MaskMergeMode mode = MaskMergeMode::ZEROING, typename S, typename V>
void Reduce(S& dstReg, V srcReg, const MaskReg& mask, ASCPY_SITE) {
    using namespace ascpy::model;
    ASCPY_HOLDS(Reduce, U, V, kMidInts | kInt64s | kIeeeFloats);
    static_assert(
        kNames<T, S> && ReducesTo<typename S::ActualT, typename V::ActualT>(type) &&
            mode == MaskMergeMode::ZEROING,
        "Reg::Reduce zeroes, and keeps the type except that 16-bit integers sum to 32 bits");
    ReduceGroups(type, Ref(dstReg), Ref(srcReg), Ref(srcReg).lanes(), mask.bits, site);
}

template <ReduceType type = ReduceType::SUM, typename T = DefaultType,
          MaskMergeMode mode = MaskMergeMode::ZEROING, typename U>
void ReduceDataBlock(U& dstReg, U srcReg, const MaskReg& mask, ASCPY_SITE) {
    using namespace ascpy::model;
    ASCPY_HOLDS(ReduceDataBlock, T, U, mode == MaskMergeMode::ZEROING ? kMidInts | kIeeeFloats : 0);
    RegRef dst = Ref(dstReg);
    if (type == ReduceType::SUM && IsIn(dst.type, kInt16s)) dst.type = Type::kS32;
    ReduceGroups(type, dst, Ref(srcReg), kBlockBytes / sizeof(typename U::ActualT), mask.bits,
                 site);
}

template <ReduceType type = ReduceType::SUM, typename T = DefaultType, typename U = DefaultType,
          MaskMergeMode mode = MaskMergeMode::ZEROING, typename S, typename V>
void ReduceDataBlock(S& dstReg, V srcReg, const MaskReg& mask, ASCPY_SITE) {
    using namespace ascpy::model;
    static_assert(
        kNames<T, S> && ReducesTo<typename S::ActualT, typename V::ActualT>(type),
        "Reg::ReduceDataBlock keeps the type, except that 16-bit integers sum to 32 bits");
    ReduceDataBlock<type, U, mode>(reinterpret_cast<V&>(dstReg), srcReg, mask, site);
}

template <PairReduce type = PairReduce::SUM, typename T = DefaultType,
          MaskMergeMode mode = MaskMergeMode::ZEROING, typename U>
void PairReduceElem(U& dstReg, U srcReg, const MaskReg& mask, ASCPY_SITE) {
    using namespace ascpy::model;
    ASCPY_HOLDS(PairReduceElem, T, U, mode == MaskMergeMode::ZEROING ? kIeeeFloats : 0);
    ReduceGroups(ReduceType::SUM, Ref(dstReg), Ref(srcReg), 2, mask.bits, site);
}

template <typename T = DefaultType, typename U = DefaultType,
          MaskMergeMode mode = MaskMergeMode::ZEROING, typename S, typename V>
void ReduceSum(S& dstReg, V srcReg, const MaskReg& mask, ASCPY_SITE) {
    Reduce<ReduceType::SUM, T, U, mode>(dstReg, srcReg, mask, site);
}

#define ASCPY_OLD_NAME(Name, ...)                                                                \
    template <typename T = DefaultType, MaskMergeMode mode = MaskMergeMode::ZEROING, typename U> \
    void Name(U& dstReg, U srcReg, const MaskReg& mask, ASCPY_SITE) {                            \
        __VA_ARGS__(dstReg, srcReg, mask, site);                                                 \
    }

ASCPY_OLD_NAME(ReduceMax, Reduce<ReduceType::MAX, T, T, mode>)
ASCPY_OLD_NAME(ReduceMin, Reduce<ReduceType::MIN, T, T, mode>)
ASCPY_OLD_NAME(ReduceSumWithDataBlock, ReduceDataBlock<ReduceType::SUM, T, mode>)
ASCPY_OLD_NAME(ReduceMaxWithDataBlock, ReduceDataBlock<ReduceType::MAX, T, mode>)
ASCPY_OLD_NAME(ReduceMinWithDataBlock, ReduceDataBlock<ReduceType::MIN, T, mode>)
ASCPY_OLD_NAME(PairReduceSum, PairReduceElem<PairReduce::SUM, T, mode>)
#undef ASCPY_OLD_NAME

template <typename T = DefaultType, typename U = DefaultType, HistogramsBinType mode,
          HistogramsType type, typename S, typename V>
void Histograms(V& dstReg, S& srcReg, MaskReg& mask, ASCPY_SITE) {
    using namespace ascpy::model;
    static_assert(Holds<T, S>(kSetOf<uint8_t>) && Holds<U, V>(kSetOf<uint16_t>),
                  "Reg::Histograms counts uint8_t into uint16_t");
    CountBytes(*dstReg.reg, *srcReg.reg, 128 * static_cast<uint32_t>(mode),
               type == HistogramsType::ACCUMULATE, mask.bits, site);
}

}  // namespace AscendC::Reg
