#include "api/reg/masks.h"

#include <algorithm>

#include "api/reg/mask_bits.h"

namespace ascpy::model {

void SetPrefix(Register& mask, uint32_t lane_bits, uint32_t lanes, Site site) {
    Issue(rates::kMakeMask, site, mask);
    // Only each lane's lowest bit is set.
    const uint64_t pattern =
        lane_bits == 8 ? kMaskOn : ~0ULL / ((1ULL << 8 * lane_bits) - 1) * kMaskOn;
    std::fill_n(reinterpret_cast<uint64_t*>(mask.data), kVectorBytes / 8, pattern);
    std::fill(mask.data + std::min(lanes * lane_bits, kVectorBytes), mask.data + kVectorBytes, 0);
    std::fill_n(mask.tags, kVectorBytes, kDefined);
}

void SetPattern(Register& mask, uint32_t lane_bits, AscendC::Reg::MaskPattern pattern, Site site) {
    using AscendC::Reg::MaskPattern;
    const uint32_t all = kVectorBytes / lane_bits;
    const uint32_t prefixes[] = {all, 1,   2,   3,   4,       8,       16, 32,
                                 64,  128, all, all, all / 2, all / 4, 0,  0};
    SetPrefix(mask, lane_bits, prefixes[static_cast<int>(pattern)], site);
    if (pattern != MaskPattern::M3 && pattern != MaskPattern::M4) return;
    for (uint32_t lane = 0; lane < all; ++lane) {
        if (lane % (pattern == MaskPattern::M3 ? 3 : 4) != 0) mask.data[lane * lane_bits] = 0;
    }
}

void SetFromState(Register& mask, uint32_t lane_bits, Site site) {
    Issue(rates::kSimple, site, mask);
    RegisterPair bits;
    UnpackBits(bits, {reinterpret_cast<const uint8_t*>(MaskState("MoveMask", site)), Zeros().tags},
               kVectorBytes / lane_bits, lane_bits);
    Assign(mask, bits, 0);
}

void SetFromRegister(Register& mask, uint32_t lane_bits, const Register& source, uint32_t part,
                     Site site) {
    Issue(rates::kPermute, site, mask, source);
    const uint32_t lanes = kVectorBytes / lane_bits;
    RegisterPair bits;
    UnpackBits(bits, Lanes(source).From(part * lanes / 8), lanes, lane_bits);
    Assign(mask, bits, source.lineage);
}

void CombineMasks(Op op, Register& dst, const Register& a, const Register& b, const Register& mask,
                  Site site) {
    Issue(rates::kSimple, site, dst, a, b, mask);
    RegisterPair combined, masked;
    Evaluate(Uniform<uint8_t>(op), combined.data, combined.tags, a, b, {}, kVectorBytes);
    Evaluate(Uniform<uint8_t>(Op::kAnd), masked.data, masked.tags, combined, mask, {},
             kVectorBytes);
    Assign(dst, masked, a.lineage | b.lineage | mask.lineage);
}

void ResizeMask(bool pack, bool highest, Register& dst, const Register& src, Site site) {
    Issue(rates::kShuffle, site, dst, src);
    RegisterPair result;
    if (pack) {
        Unzip(result, highest ? Zeros() : src, highest ? src : Zeros(), 1);
    } else {
        Zip(result, src, Zeros(), 1);
    }
    Assign(dst, HalfOf(result, !pack && highest), src.lineage);
}

void SelectLanes(RegRef dst, RegRef a, RegRef b, const Register& mask, Site site) {
    if (IsTimed()) Issue(timing::SelectWork(dst.type, dst.count), site, dst, a, b, mask);
    RegisterPair result, scratch;
    result.Put(0, Read(a, scratch), dst.bytes());
    LaneMask(mask, dst.lanes()).Apply(result, dst.size(), Read(b, scratch));
    Assign(dst, result, LineageOf(a) | LineageOf(b) | mask.lineage);
}

void InterleaveLanes(bool undo, RegRef dst0, RegRef dst1, RegRef src0, RegRef src1, Site site) {
    IssuePair(rates::kShuffle.Times(dst0.count), site, dst0, dst1, src0, src1);
    const Lineage lineage = LineageOf(src0) | LineageOf(src1);
    for (uint32_t which = 0; which < dst0.count; ++which) {
        RegisterPair result;
        (undo ? Unzip : Zip)(result, src0.reg[which], src1.reg[which], dst0.size() / dst0.count);
        Assign(dst0.reg[which], HalfOf(result, 0), lineage);
        Assign(dst1.reg[which], HalfOf(result, 1), lineage);
    }
}

}  // namespace ascpy::model
