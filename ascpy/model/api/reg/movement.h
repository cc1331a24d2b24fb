// Filling registers, and moving elements within and between them.
#pragma once

#include "api/reg/arithmetic.h"
#include "api/reg/masks.h"
#include "api/vector/shorthand.h"

namespace ascpy::model {

void BroadcastLane(RegRef dst, RegRef src, bool highest, const Register& mask, bool merging,
                   Site site);
void FillRamp(RegRef dst, uint64_t start_bits, bool decreasing, Site site);
void PackLanes(RegRef dst, RegRef src, bool highest, Site site);
void UnpackLanes(RegRef dst, RegRef src, bool highest, Site site);
void PermuteLanes(RegRef dst, RegRef src, RegRef index, Site site);
void SqueezeLanes(RegRef dst, RegRef src, const Register& mask, bool remember_size, Site site);
void CountEarlierLanes(RegRef dst, const Register& mask, Site site);

template <MaskMergeMode mode, typename R>
void MoveLanes(const char* name, R& dst, const Source& source, const Register* mask, Site site) {
    static_assert(mode != MaskMergeMode::UNKNOWN, "the mode must be ZEROING or MERGING");
    ComputeLanes(name, Uniform<typename R::ActualT>(Op::kCopy), Ref(dst), source, {}, mask,
                 mode == MaskMergeMode::MERGING, site);
}

}  // namespace ascpy::model

namespace AscendC::Reg {

template <typename T = DefaultType, typename U, typename S>
void Duplicate(S& dstReg, U scalarValue, ASCPY_SITE) {
    using namespace ascpy::model;
    ASCPY_HOLDS(Duplicate, T, S, kFillable);
    MoveLanes<MaskMergeMode::ZEROING>("Reg::Duplicate", dstReg, ScalarFor<S>(scalarValue), nullptr,
                                      site);
}

template <typename T = DefaultType, MaskMergeMode mode = MaskMergeMode::ZEROING, typename U,
          typename S, std::enable_if_t<!std::is_same_v<U, S>, int> = 0>
void Duplicate(S& dstReg, U scalarValue, MaskReg& mask, ASCPY_SITE) {
    using namespace ascpy::model;
    ASCPY_HOLDS(Duplicate, T, S, kFillable);
    MoveLanes<mode>("Reg::Duplicate", dstReg, ScalarFor<S>(scalarValue), &mask.bits, site);
}

template <typename T = DefaultType, HighLowPart pos = HighLowPart::LOWEST,
          MaskMergeMode mode = MaskMergeMode::ZEROING, typename S>
void Duplicate(S& dstReg, S& srcReg, MaskReg& mask, ASCPY_SITE) {
    using namespace ascpy::model;
    ASCPY_HOLDS(Duplicate, T, S, kFillable);
    static_assert(mode != MaskMergeMode::UNKNOWN, "the mode must be ZEROING or MERGING");
    BroadcastLane(Ref(dstReg), Ref(srcReg), pos == HighLowPart::HIGHEST, mask.bits,
                  mode == MaskMergeMode::MERGING, site);
}

#define ASCPY_REG_MOVES(Move, Squeeze, Unsqueeze)                                                  \
    template <typename T = DefaultType, MaskMergeMode mode = MaskMergeMode::MERGING, typename U>   \
    void Move(U& dstReg, U& srcReg, const MaskReg& mask, ASCPY_SITE) {                             \
        using namespace ascpy::model;                                                              \
        ASCPY_HOLDS(Move, T, U, kReals | kSetOf<bool>);                                            \
        static_assert(mode == MaskMergeMode::MERGING, "Reg::" #Move " has only the MERGING mode"); \
        MoveLanes<mode>("Reg::Move", dstReg, {Ref(srcReg)}, &mask.bits, site);                     \
    }                                                                                              \
    template <typename T = DefaultType, typename U>                                                \
    void Move(U& dstReg, U& srcReg, ASCPY_SITE) {                                                  \
        using namespace ascpy::model;                                                              \
        ASCPY_HOLDS(Move, T, U, kReals | kSetOf<bool>);                                            \
        MoveLanes<MaskMergeMode::ZEROING>("Reg::Move", dstReg, {Ref(srcReg)}, nullptr, site);      \
    }                                                                                              \
    template <typename T = DefaultType, GatherMaskMode store = GatherMaskMode::NO_STORE_REG,       \
              typename U>                                                                          \
    void Squeeze(U& dstReg, U& srcReg, MaskReg& mask, ASCPY_SITE) {                                \
        using namespace ascpy::model;                                                              \
        ASCPY_HOLDS(Squeeze, T, U, kInt8s | kMidInts | kIeeeFloats);                               \
        SqueezeLanes(Ref(dstReg), Ref(srcReg), mask.bits, store == GatherMaskMode::STORE_REG,      \
                     site);                                                                        \
    }                                                                                              \
    template <typename T = DefaultType, typename U>                                                \
    void Unsqueeze(U& dstReg, MaskReg& mask, ASCPY_SITE) {                                         \
        using namespace ascpy::model;                                                              \
        ASCPY_HOLDS(Unsqueeze, T, U, kInt8s | kMidInts);                                           \
        CountEarlierLanes(Ref(dstReg), mask.bits, site);                                           \
    }

ASCPY_REG_MOVES(Move, Squeeze, Unsqueeze)
ASCPY_REG_MOVES(Copy, GatherMask, PrefixSum)
#undef ASCPY_REG_MOVES

template <typename T = DefaultType, typename U>
void Select(U& dstReg, U& srcReg0, U& srcReg1, MaskReg& mask, ASCPY_SITE) {
    using namespace ascpy::model;
    ASCPY_HOLDS(Select, T, U, kAnyType);
    SelectLanes(Ref(dstReg), Ref(srcReg0), Ref(srcReg1), mask.bits, site);
}

#define ASCPY_REG_INTERLEAVE(Name, undo)                                                     \
    template <typename T = DefaultType, typename U>                                          \
    void Name(U& dstReg0, U& dstReg1, U& srcReg0, U& srcReg1, ASCPY_SITE) {                  \
        using namespace ascpy::model;                                                        \
        ASCPY_HOLDS(Name, T, U, U::REG_NUM == 2 ? kAnyType : kUpTo32Bits);                   \
        InterleaveLanes(undo, Ref(dstReg0), Ref(dstReg1), Ref(srcReg0), Ref(srcReg1), site); \
    }

ASCPY_REG_INTERLEAVE(Interleave, false)
ASCPY_REG_INTERLEAVE(DeInterleave, true)
#undef ASCPY_REG_INTERLEAVE

// Decreasing order ends at the scalar.
template <typename T = DefaultType, IndexOrder order = IndexOrder::INCREASE_ORDER, typename U,
          typename S>
void Arange(S& dstReg, U scalarValue, ASCPY_SITE) {
    using namespace ascpy::model;
    ASCPY_HOLDS(Arange, T, S, kSignedInts | kIeeeFloats);
    FillRamp(Ref(dstReg), ScalarFor<S>(scalarValue).bits, order == IndexOrder::DECREASE_ORDER,
             site);
}

template <typename T = DefaultType, typename U = DefaultType,
          HighLowPart part = HighLowPart::LOWEST, typename S, typename V>
void Pack(S& dstReg, V& srcReg, ASCPY_SITE) {
    using namespace ascpy::model;
    static_assert(Holds<T, S>(kUnsignedInts) && Holds<U, V>(kInts) &&
                      2 * sizeof(typename S::ActualT) == sizeof(typename V::ActualT),
                  "Reg::Pack gives the unsigned integer of half the width");
    PackLanes(Ref(dstReg), Ref(srcReg), part == HighLowPart::HIGHEST, site);
}

template <typename T = DefaultType, typename U = DefaultType,
          HighLowPart part = HighLowPart::LOWEST, typename S, typename V>
void UnPack(S& dstReg, V& srcReg, ASCPY_SITE) {
    using namespace ascpy::model;
    using Wide = typename S::ActualT;
    using Narrow = typename V::ActualT;
    static_assert(Holds<T, S>(kInts) && Holds<U, V>(kInts) && sizeof(Wide) == 2 * sizeof(Narrow) &&
                      std::is_signed_v<Wide> == std::is_signed_v<Narrow>,
                  "Reg::UnPack gives the integer of twice the width and the same signedness");
    UnpackLanes(Ref(dstReg), Ref(srcReg), part == HighLowPart::HIGHEST, site);
}

// Indices wrap at the lane count.
template <typename T = DefaultType, typename U = DefaultType, typename S, typename V>
void Gather(S& dstReg, S& srcReg, V& indexReg, ASCPY_SITE) {
    using namespace ascpy::model;
    static_assert(Holds<T, S>(kUpTo32Bits) && Holds<U, V>(kUnsignedInts) &&
                      sizeof(typename S::ActualT) == sizeof(typename V::ActualT),
                  "Reg::Gather within a register takes unsigned indices as wide as the data, at "
                  "most 32 bits");
    PermuteLanes(Ref(dstReg), Ref(srcReg), Ref(indexReg), site);
}

}  // namespace AscendC::Reg
