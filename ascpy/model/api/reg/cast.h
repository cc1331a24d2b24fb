// Conversions between registers, and the instructions that fuse one with arithmetic.
#pragma once

#include "api/std.h"
#include "api/reg/arithmetic.h"
#include "api/vector/shorthand.h"
#include "numeric/cast_table.h"

namespace ascpy::model {

using AscendC::Reg::CastTrait;

// The mask is read at the source's elements. A null one is all on, and charges nothing.
void CastLanes(const CastTrait& trait, RegRef dst, RegRef src, const Register* mask, Site site);

// How many narrow elements, or four-bit pairs, have room in one wide lane or pair of lanes.
constexpr int SlotsOf(Type a, Type b) {
    return BitsOf(a) > BitsOf(b) ? BitsOf(a) / BitsOf(b) : BitsOf(b) / BitsOf(a);
}

constexpr bool TakesSaturation(Type to, Type from) {
    if (IsIn(to, kSetOf<fp4x2_e2m1_t, fp4x2_e1m2_t, fp8_e8m0_t, float>)) return false;
    if (IsIn(to, kInts) && IsIn(from, kFloats)) return !(to == Type::kS32 && from == Type::kF16);
    return BitsOf(to) < BitsOf(from) || (to == Type::kF16 && from == Type::kBF16);
}

}  // namespace ascpy::model

namespace AscendC::Reg {

template <typename T = DefaultType, typename U = DefaultType, ascpy::model::Setting<CastTrait> trait, typename S,
          typename V>
void Cast(S& dstReg, V& srcReg, MaskReg& mask, ASCPY_SITE) {
    using namespace ascpy::model;
    constexpr Type to = kTypeOf<typename S::ActualT>, from = kTypeOf<typename V::ActualT>;
    constexpr ModeSet modes = RegisterCastModes(to, from);
    constexpr int slot = static_cast<int>(trait.layoutMode);
    static_assert(kNames<T, S> && kNames<U, V>,
                  "Reg::Cast's type arguments are not its registers'");
    static_assert(modes != 0,
                  "the 950 has no Reg::Cast between these types: the device would write nothing");
    static_assert(modes <= kNoRounding || (modes & Only(trait.roundMode)) != 0,
                  "Reg::Cast does not take this rounding mode for these types");
    static_assert(
        SlotsOf(to, from) == 1 || S::REG_NUM != V::REG_NUM ||
            (slot >= 0 && slot < SlotsOf(to, from)),
        "Reg::Cast needs a layout: ZERO or ONE, or up to THREE where the widths are four to one");
    static_assert(!TakesSaturation(to, from) || trait.satMode != SatMode::UNKNOWN,
                  "Reg::Cast needs SAT or NO_SAT for these types");
    static_assert(trait.mrgMode == MaskMergeMode::ZEROING ||
                      (trait.mrgMode == MaskMergeMode::MERGING && slot <= 0 &&
                       !IsIn(to, kNibbles) && !IsIn(from, kNibbles)),
                  "Reg::Cast needs ZEROING, or MERGING with layout ZERO and no four-bit type");
    CastLanes(trait, Ref(dstReg), Ref(srcReg), &mask.bits, site);
}

template <typename T = DefaultType, RoundMode roundMode = RoundMode::CAST_NONE,
          MaskMergeMode mode = MaskMergeMode::ZEROING, typename S>
void Truncate(S& dstReg, S& srcReg, MaskReg& mask, ASCPY_SITE) {
    using namespace ascpy::model;
    using Element = typename S::ActualT;
    ASCPY_HOLDS(Truncate, T, S, kFloats);
    static_assert(
        mode == MaskMergeMode::ZEROING && (Only(roundMode) & (kFiveModes | kNoRounding)) != 0,
        "Reg::Truncate does not take this mode");
    ComputeLanes("Reg::Truncate", CastAfter<Element, Element>(Op::kRoundToIntegral, roundMode),
                 Ref(dstReg), {Ref(srcReg)}, {}, &mask.bits, false, site);
}

#define ASCPY_REG_FUSED(ExpSub, MulsCast)                                                          \
    template <typename T = DefaultType, typename U = DefaultType,                                  \
              RegLayout layout = RegLayout::ZERO, MaskMergeMode mode = MaskMergeMode::ZEROING,     \
              typename S, typename V>                                                              \
    void ExpSub(S& dstReg, V& srcReg0, V& srcReg1, MaskReg& mask, ASCPY_SITE) {                    \
        using namespace ascpy::model;                                                              \
        static_assert(Holds<T, S>(kSetOf<float>) && Holds<U, V>(kIeeeFloats) &&                    \
                          (layout == RegLayout::ZERO || layout == RegLayout::ONE),                 \
                      "Reg::ExpSub gives float from half or float, in layout ZERO or ONE");        \
        S wide0, wide1;                                                                            \
        CastLanes({layout}, Ref(wide0), Ref(srcReg0), nullptr, site);                              \
        CastLanes({layout}, Ref(wide1), Ref(srcReg1), nullptr, site);                              \
        ComputeZeroing<mode>("Reg::ExpSub", Op::kExpSub, dstReg, {Ref(wide0)}, {Ref(wide1)}, mask, \
                             site);                                                                \
    }                                                                                              \
    template <typename T0 = DefaultType, typename T1 = DefaultType, typename T2,                   \
              RegLayout layout = RegLayout::ZERO, typename T3, typename T4>                        \
    void MulsCast(T3& dstReg, T4& srcReg, T2 scalarValue, MaskReg& mask, ASCPY_SITE) {             \
        using namespace ascpy::model;                                                              \
        static_assert(Holds<T0, T3>(kSetOf<half>) && Holds<T1, T4>(kSetOf<float>) &&               \
                          std::is_same_v<T2, float> &&                                             \
                          (layout == RegLayout::ZERO || layout == RegLayout::ONE),                 \
                      "Reg::MulsCast gives half from float, in layout ZERO or ONE");               \
        T4 product;                                                                                \
        Muls(product, srcReg, scalarValue, mask, site);                                            \
        CastLanes({layout, SatMode::SAT, MaskMergeMode::ZEROING, RoundMode::CAST_ROUND},           \
                  Ref(dstReg), Ref(product), nullptr, site);                                       \
    }

ASCPY_REG_FUSED(ExpSub, MulsCast)
ASCPY_REG_FUSED(FusedExpSub, FusedMulsCast)
#undef ASCPY_REG_FUSED

}  // namespace AscendC::Reg
