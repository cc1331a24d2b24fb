#include "api/reg/reduce.h"

#include <algorithm>

#include "api/reg/lanes.h"

namespace ascpy::model {

void ReduceGroups(ReduceType kind, RegRef dst, RegRef src, uint32_t group, const Register& mask,
                  Site site) {
    if (IsTimed()) Issue(timing::ReduceWork(kind, src.type, src.count), site, dst, src, mask);
    const LaneMask active(mask, src.lanes());
    RegisterPair scratch, result;
    const Lanes lanes = Read(src, scratch);
    result.Clear(0, dst.bytes());
    for (uint32_t first = 0; first < active.lanes(); first += group) {
        uint8_t on[kVectorBytes];
        Tag worst = kDefined;
        for (uint32_t i = 0; i < group; ++i) {
            on[i] = active.IsOn(first + i);
            worst = std::max(worst, active.TagOf(first + i));
        }
        const Reduced reduced =
            ReduceLanes(kind, src.type, lanes.From(first * src.size()), on, group);
        worst = std::max(worst, reduced.tag);
        result.Set(first / group * dst.size(), reduced.bits, dst.size(), worst);
        if (kind != ReduceType::SUM && group == active.lanes())
            result.Set(dst.size(), reduced.index, dst.size(), worst);
    }
    Assign(dst, result, LineageOf(src) | mask.lineage);
}

void CountBytes(Register& dst, const Register& src, uint32_t first, bool cumulative,
                const Register& mask, Site site) {
    Issue(rates::kHistogram, site, dst, dst, src, mask);
    uint32_t counts[256] = {};
    Tag worst = WorstTag(mask.tags, kVectorBytes);
    for (uint32_t lane = 0; lane < kVectorBytes; ++lane) {
        if (mask.data[lane] == 0) continue;
        ++counts[src.data[lane]];
        worst = std::max(worst, src.tags[lane]);
    }
    for (uint32_t value = 1; cumulative && value < 256; ++value) counts[value] += counts[value - 1];
    for (uint32_t bin = 0; bin < kVectorBytes / 2; ++bin) {
        dst.Set(2 * bin, LaneBits(dst, bin, 2) + counts[first + bin], 2,
                std::max(worst, LaneTag(dst, bin, 2)));
    }
    dst.lineage |= src.lineage | mask.lineage;
}

}  // namespace ascpy::model
