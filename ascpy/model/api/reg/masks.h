// Making and combining masks.
#pragma once

#include "api/reg/registers.h"

namespace ascpy::model {

// `lane_bits` is how many of the mask's bits a lane spans.
void SetPrefix(Register& mask, uint32_t lane_bits, uint32_t lanes, Site site);
void SetPattern(Register& mask, uint32_t lane_bits, AscendC::Reg::MaskPattern pattern, Site site);
void SetFromState(Register& mask, uint32_t lane_bits, Site site);
void SetFromRegister(Register& mask, uint32_t lane_bits, const Register& source, uint32_t part,
                     Site site);
void CombineMasks(Op op, Register& dst, const Register& a, const Register& b, const Register& mask,
                  Site site);
void ResizeMask(bool pack, bool highest, Register& dst, const Register& src, Site site);

// These serve masks as registers of bytes.
void SelectLanes(RegRef dst, RegRef a, RegRef b, const Register& mask, Site site);
void InterleaveLanes(bool undo, RegRef dst0, RegRef dst1, RegRef src0, RegRef src1, Site site);

template <typename T = uint8_t>
RegRef MaskRef(AscendC::Reg::MaskReg& mask) {
    static_assert(sizeof(T) <= 4, "masks interleave in groups for types of at most 32 bits");
    return {&mask.bits, kTypeOf<T>, 1};
}

}  // namespace ascpy::model

namespace AscendC::Reg {

template <typename T, MaskPattern mode = MaskPattern::ALL,
          const RegTrait& regTrait = RegTraitNumOne>
MaskReg CreateMask(ASCPY_SITE) {
    MaskReg mask(site);
    ascpy::model::SetPattern(
        mask.bits,
        sizeof(T) / (sizeof(T) == 8 || std::is_same_v<T, complex32> ? regTrait.REG_NUM : 1), mode,
        site);
    return mask;
}

// Enables up to one register of the `remaining` elements, and takes them off the count.
template <typename T, const RegTrait& regTrait = RegTraitNumOne>
MaskReg UpdateMask(uint32_t& remaining, ASCPY_SITE) {
    constexpr uint32_t lane_bits =
        sizeof(T) / (sizeof(T) == 8 || std::is_same_v<T, complex32> ? regTrait.REG_NUM : 1);
    constexpr uint32_t lanes = ascpy::model::kVectorBytes / lane_bits;
    const uint32_t taken = remaining < lanes ? remaining : lanes;
    MaskReg mask(site);
    ascpy::model::SetPrefix(mask.bits, lane_bits, taken, site);
    remaining -= taken;
    return mask;
}

template <typename T>
MaskReg MoveMask(ASCPY_SITE) {
    static_assert(sizeof(T) == 2 || sizeof(T) == 4, "MoveMask takes 16- and 32-bit types");
    MaskReg mask(site);
    ascpy::model::SetFromState(mask.bits, sizeof(T), site);
    return mask;
}

template <typename T = DefaultType, int16_t offset, typename U>
void MaskGenWithRegTensor(MaskReg& dst, U& srcReg, ASCPY_SITE) {
    constexpr int size = sizeof(typename U::ActualT);
    static_assert(
        ascpy::model::kNames<T, U> && (size == 2 || size == 4) && offset >= 0 && offset < 8 * size,
        "MaskGenWithRegTensor takes one of the 16 parts of a 16-bit register, or of the 32 of a "
        "32-bit one");
    ascpy::model::SetFromRegister(dst.bits, size, *srcReg.reg, offset, site);
}

#define ASCPY_MASK_LOGIC(Name, op)                                                            \
    inline void Name(MaskReg& dst, MaskReg& src0, MaskReg& src1, MaskReg& mask, ASCPY_SITE) { \
        ascpy::model::CombineMasks(ascpy::model::Op::op, dst.bits, src0.bits, src1.bits,      \
                                   mask.bits, site);                                          \
    }
#define ASCPY_MASK_MOVES(Not, Move, Select, Pack, UnPack)                                        \
    inline void Not(MaskReg& dst, MaskReg& src, MaskReg& mask, ASCPY_SITE) {                     \
        ascpy::model::CombineMasks(ascpy::model::Op::kNot, dst.bits, src.bits, src.bits,         \
                                   mask.bits, site);                                             \
    }                                                                                            \
    inline void Move(MaskReg& dst, MaskReg& src, MaskReg& mask, ASCPY_SITE) {                    \
        And(dst, src, src, mask, site);                                                          \
    }                                                                                            \
    inline void Move(MaskReg& dst, MaskReg& src, ASCPY_SITE) { And(dst, src, src, src, site); }  \
    inline void Select(MaskReg& dst, MaskReg& src0, MaskReg& src1, MaskReg& mask, ASCPY_SITE) {  \
        using namespace ascpy::model;                                                            \
        SelectLanes(MaskRef(dst), MaskRef(src0), MaskRef(src1), mask.bits, site);                \
    }                                                                                            \
    template <HighLowPart part = HighLowPart::LOWEST>                                            \
    void Pack(MaskReg& dst, MaskReg& src, ASCPY_SITE) {                                          \
        ascpy::model::ResizeMask(true, part == HighLowPart::HIGHEST, dst.bits, src.bits, site);  \
    }                                                                                            \
    template <HighLowPart part = HighLowPart::LOWEST>                                            \
    void UnPack(MaskReg& dst, MaskReg& src, ASCPY_SITE) {                                        \
        ascpy::model::ResizeMask(false, part == HighLowPart::HIGHEST, dst.bits, src.bits, site); \
    }
#define ASCPY_MASK_INTERLEAVE(Name, undo)                                               \
    template <typename T>                                                               \
    void Name(MaskReg& dst0, MaskReg& dst1, MaskReg& src0, MaskReg& src1, ASCPY_SITE) { \
        using namespace ascpy::model;                                                   \
        InterleaveLanes(undo, MaskRef<T>(dst0), MaskRef<T>(dst1), MaskRef<T>(src0),     \
                        MaskRef<T>(src1), site);                                        \
    }

ASCPY_MASK_LOGIC(And, kAnd)
ASCPY_MASK_LOGIC(Or, kOr)
ASCPY_MASK_LOGIC(Xor, kXor)
ASCPY_MASK_LOGIC(MaskAnd, kAnd)
ASCPY_MASK_LOGIC(MaskOr, kOr)
ASCPY_MASK_LOGIC(MaskXor, kXor)
ASCPY_MASK_MOVES(Not, Move, Select, Pack, UnPack)
ASCPY_MASK_MOVES(MaskNot, MaskMov, MaskSel, MaskPack, MaskUnPack)
ASCPY_MASK_INTERLEAVE(Interleave, false)
ASCPY_MASK_INTERLEAVE(DeInterleave, true)
ASCPY_MASK_INTERLEAVE(MaskInterleave, false)
ASCPY_MASK_INTERLEAVE(MaskDeInterleave, true)
#undef ASCPY_MASK_LOGIC
#undef ASCPY_MASK_MOVES
#undef ASCPY_MASK_INTERLEAVE

}  // namespace AscendC::Reg
