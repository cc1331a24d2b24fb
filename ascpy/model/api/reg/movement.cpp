#include "api/reg/movement.h"

#include <algorithm>

#include "api/reg/lanes.h"
#include "machine/core.h"
#include "numeric/convert.h"

namespace ascpy::model {

void BroadcastLane(RegRef dst, RegRef src, bool highest, const Register& mask, bool merging,
                   Site site) {
    Issue(rates::kShuffle.Times(dst.count), site, dst, src, mask, merging ? dst : RegRef{});
    RegisterPair result;
    result.Put(0, Read(src, result).From(highest ? src.bytes() - src.size() : 0), src.size());
    result.Repeat(src.size(), src.bytes());
    Register halves[2];
    const RegRef filled{halves, dst.type, dst.count};
    Assign(filled, result, LineageOf(src));
    ApplyFormula("Reg::Duplicate", {Op::kCopy, dst.type, dst.type, dst.type}, dst, {filled}, {},
                 &mask, merging, site);
}

void FillRamp(RegRef dst, uint64_t start_bits, bool decreasing, Site site) {
    if (IsTimed()) Issue(timing::WorkOf(Op::kAdd, dst.type, dst.count), site, dst);
    const bool integer = IsIn(dst.type, kInts);
    // A 64-bit ramp is built over two registers' lanes, and cut short for one.
    const uint32_t last = dst.size() == 8 ? 63 : dst.lanes() - 1;
    uint8_t steps[kVectorBytes];
    RegisterPair result, offsets;
    for (uint32_t lane = 0; lane < dst.lanes(); ++lane) {
        steps[lane] = decreasing ? last - lane : lane;
        result.Set(lane * dst.size(), start_bits + (integer ? steps[lane] : 0), dst.size(),
                   kDefined);
    }
    if (!integer) {
        Convert(dst.type, offsets.data, Type::kU8, steps, dst.lanes(), {});
        Compute({Op::kAdd, dst.type}, result.data, result.data, offsets.data, nullptr, dst.lanes());
    }
    Assign(dst, result, 0);
}

void PackLanes(RegRef dst, RegRef src, bool highest, Site site) {
    Issue(rates::kShuffle, site, dst, src);
    if (src.count == 2) return Assign(dst, *src.reg, LineageOf(src));
    RegisterPair result;
    Unzip(result, highest ? Zeros() : *src.reg, highest ? *src.reg : Zeros(), dst.size());
    Assign(dst, result, LineageOf(src));
}

void UnpackLanes(RegRef dst, RegRef src, bool highest, Site site) {
    Issue(rates::kShuffle.Times(dst.count), site, dst, src);
    const Lanes source = Lanes(*src.reg).From(highest && dst.count == 1 ? kVectorBytes / 2 : 0);
    RegisterPair result;
    Evaluate({Op::kCopy, dst.type, src.type, src.type}, result.data, result.tags, source, {}, {},
             dst.lanes());
    Assign(dst, result, LineageOf(src));
}

void PermuteLanes(RegRef dst, RegRef src, RegRef index, Site site) {
    Issue(rates::kPermute, site, dst, src, index);
    const uint32_t size = dst.size(), lanes = dst.lanes();
    RegisterPair result;
    for (uint32_t lane = 0; lane < lanes; ++lane) {
        const uint32_t from = index.reg->data[lane * size] & (lanes - 1);
        const Tag index_tag = index.reg->tags[lane * size];
        for (uint32_t byte = 0; byte < size; ++byte) {
            result.data[lane * size + byte] = src.reg->data[from * size + byte];
            result.tags[lane * size + byte] =
                std::max(src.reg->tags[from * size + byte], index_tag);
        }
    }
    Assign(dst, result, LineageOf(src) | LineageOf(index));
}

void SqueezeLanes(RegRef dst, RegRef src, const Register& mask, bool remember_size, Site site) {
    Issue(rates::kSqueeze, site, dst, src, mask);
    const LaneMask active(mask, src.lanes());
    active.RequireDefined(site);
    RegisterPair result;
    result.Clear(0, kVectorBytes);
    uint32_t bytes = 0;
    for (uint32_t lane = 0; lane < src.lanes(); ++lane) {
        if (!active.IsOn(lane)) continue;
        result.Put(bytes, Lanes(*src.reg).From(lane * src.size()), src.size());
        bytes += src.size();
    }
    if (remember_size) core->special.squeezed_bytes = bytes;
    core->special.has_squeezed |= remember_size;
    Assign(dst, result, LineageOf(src) | mask.lineage);
}

void CountEarlierLanes(RegRef dst, const Register& mask, Site site) {
    Issue(rates::kPermute, site, dst, mask);
    const LaneMask active(mask, dst.lanes());
    RegisterPair result;
    Tag worst = kDefined;
    for (uint32_t lane = 0, count = 0; lane < dst.lanes(); ++lane) {
        result.Set(lane * dst.size(), count, dst.size(), worst);
        count += active.IsOn(lane);
        worst = std::max(worst, active.TagOf(lane));
    }
    Assign(dst, result, mask.lineage);
}

}  // namespace ascpy::model
