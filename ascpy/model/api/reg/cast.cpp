#include "api/reg/cast.h"

#include <algorithm>

#include "api/reg/lanes.h"

namespace ascpy::model {

void CastLanes(const CastTrait& trait, RegRef dst, RegRef src, const Register* mask, Site site) {
    if (mask == nullptr) {
        // It is part of a fused instruction, which is timed as one.
        dst.reg->value = src.reg->value;
    } else if (IsTimed()) {
        const timing::Work work =
            timing::CastWork(dst.type, src.type).Times(std::max(dst.count, src.count));
        if (trait.mrgMode == MaskMergeMode::MERGING) {
            IssueMerging(work, site, dst, mask, src);
        } else {
            Issue(work, site, dst, src, mask);
        }
    }

    const bool widens = BitsOf(dst.type) > BitsOf(src.type);
    const RegRef wide = widens ? dst : src;
    // Two wide registers pair with one full narrow one, so there are no slots.
    const uint32_t slots = wide.count == 2 ? 1 : SlotsOf(dst.type, src.type);
    const uint32_t slot = slots == 1 ? 0 : static_cast<uint32_t>(trait.layoutMode);
    const uint32_t unit = std::min(dst.size(), src.size());
    const Formula formula = {Op::kCopy,
                             dst.type,
                             src.type,
                             src.type,
                             {},
                             trait.roundMode,
                             trait.satMode != AscendC::Reg::SatMode::NO_SAT};

    RegisterPair scratch, result;
    Lanes source = Read(src, scratch);
    if (widens) source = Narrow(scratch, source, unit, slots, slot);
    Evaluate(formula, result.data, result.tags, source, {}, {}, wide.lanes());
    if (!widens) Spread(result, result, unit, slots, slot);

    Lineage lineage = LineageOf(src);
    if (mask != nullptr) {
        const uint32_t groups = kVectorBytes / (unit * slots);
        LaneMask(*mask, groups, widens ? slot * unit : 0).Apply(result, dst.bytes() / groups);
        lineage |= mask->lineage;
        if (trait.mrgMode == MaskMergeMode::MERGING) {
            LaneMask(*mask, dst.lanes()).Apply(result, dst.size(), Read(dst, scratch));
            lineage |= LineageOf(dst);
        }
    }
    Assign(dst, result, lineage);
}

}  // namespace ascpy::model
