#include "api/reg/indexed.h"

#include <algorithm>

#include "api/reg/aligned.h"
#include "api/reg/lanes.h"
#include "checks/fault.h"
#include "timing/vector/banks.h"

namespace ascpy::model {
namespace {

// The active lanes in the order of their indices, so that neighbours share one checked access.
class Targets {
public:
    // Leaves none if the base, the mask or an index is at fault.
    Targets(const char* name, const void* base, RegRef index, const LaneMask& mask, Site site) {
        if (const uint32_t offset = reinterpret_cast<uintptr_t>(base) % kBlockBytes; offset != 0) {
            Report(Fault::kMisaligned, site,
                   "%s's base address is %u bytes past a 32-byte boundary\nalign it, and add the "
                   "difference to the indices",
                   name, offset);
        }
        if (!mask.AllOn() && !mask.RequireDefined(site)) return;
        // Of 64-bit indices only the low halves count.
        const uint32_t stride = index.size() / index.count, size = std::min(stride, 4u);
        const Lanes indices = *index.reg;
        const bool all_defined = WorstTag(indices.tags, kVectorBytes) == kDefined;
        Tag worst = kDefined;
        uint32_t count = 0;
        for (uint32_t lane = 0; lane < mask.lanes(); ++lane) {
            if (!mask.IsOn(lane)) continue;
            const Lanes one = indices.From(lane * stride);
            if (!all_defined) worst = std::max(worst, LaneTag(one, 0, size));
            keys_[count++] = (size == 2 ? LaneBits(one, 0, 2) : LaneBits(one, 0, 4)) << 8 | lane;
        }
        if (!RequireDefined(&worst, 1, "as an index", site)) return;
        count_ = count;
        if (!std::is_sorted(keys_, keys_ + count_)) std::sort(keys_, keys_ + count_);
    }

    int64_t Index(uint32_t i) const { return keys_[i] >> 8; }
    uint32_t Lane(uint32_t i) const { return keys_[i] & 0xFF; }

    // `access` is for one register, without conflicts.
    timing::Work Timed(const timing::Work& access, uint32_t element_bytes,
                       uint32_t registers) const {
        timing::SubBanks banks;
        for (uint32_t i = 0; i < count_; ++i) banks.Add(Index(i) * element_bytes);
        return access.Times(registers).InBeats(banks.beats());
    }

    // Visits [first, last) for each run of equal or consecutive indices, at most `most` long.
    template <typename Visit>
    void ForEachRun(uint32_t most, Visit visit) const {
        for (uint32_t first = 0, last; first < count_; first = last) {
            last = first + 1;
            while (last < count_ && Index(last) <= Index(last - 1) + 1 &&
                   Index(last) < Index(first) + most)
                ++last;
            visit(first, last);
        }
    }

private:
    uint64_t keys_[kVectorBytes / 2];
    uint32_t count_ = 0;
};

// Constant sizes let each copy be one move.
inline void CopyElement(RegisterPair& to, uint32_t at, Lanes from, uint32_t size) {
    if (size == 1) return to.Put(at, from, 1);
    if (size == 2) return to.Put(at, from, 2);
    if (size == 4) return to.Put(at, from, 4);
    to.Put(at, from, 8);
}

}  // namespace

void GatherElements(RegRef dst, const void* base, uint32_t element_bytes, RegRef index,
                    const Register& mask, Site site) {
    const Targets targets("Gather", base, index, LaneMask(mask, dst.lanes()), site);
    if (IsTimed())
        Issue(targets.Timed(rates::kGather, element_bytes, dst.count), site, dst, index, mask);
    RegisterPair result, run;
    result.Clear(0, dst.bytes());
    Lineage lineage = LineageOf(index) | mask.lineage;
    targets.ForEachRun(kVectorBytes / element_bytes, [&](uint32_t first, uint32_t last) {
        const int64_t start = targets.Index(first);
        const uint32_t bytes = (targets.Index(last - 1) - start + 1) * element_bytes;
        lineage |= VfLoad("Gather", PlusBytes(base, start * element_bytes), bytes, bytes, 1,
                          run.data, run.tags, IdentityOf(dst.reg), site);
        for (uint32_t i = first; i < last; ++i) {
            const uint32_t to = targets.Lane(i) * dst.size(),
                           from = (targets.Index(i) - start) * element_bytes;
            CopyElement(result, to, Lanes(run).From(from), element_bytes);
        }
    });
    Assign(dst, result, lineage);
}

void GatherBlocks(RegRef dst, const void* base, const Register& offsets, const Register& mask,
                  Site site) {
    const LaneMask active(mask, kVectorBytes / 4);
    if (IsTimed()) {
        timing::Blocks blocks;
        for (uint32_t block = 0; block < kBlocksARegister; ++block) {
            if (active.IsOn(block)) blocks.Add(LaneBits(offsets, block, 4));
        }
        Issue(rates::kStridedLoad.InBeats(blocks.beats()), site, dst, offsets, mask);
    }
    RegisterPair result;
    result.Clear(0, kVectorBytes);
    Lineage lineage = offsets.lineage | mask.lineage;
    for (uint32_t block = 0, at = 0; at < kVectorBytes; ++block, at += kBlockBytes) {
        if (!active.IsOn(block)) continue;
        const Tag worst = std::max(active.TagOf(block), LaneTag(offsets, block, 4));
        if (!RequireDefined(&worst, 1, "as a block offset or its mask", site)) continue;
        lineage |=
            VfLoad("GatherB", PlusBytes(base, LaneBits(offsets, block, 4)), kBlockBytes, 1,
                   kBlockBytes, result.data + at, result.tags + at, IdentityOf(dst.reg), site);
    }
    Assign(dst, result, lineage);
}

void ScatterElements(void* base, RegRef src, RegRef index, const Register& mask, Site site) {
    // Of 8-bit elements only the even ones are stored.
    const uint32_t size = src.size(), lane_bytes = std::max(size, 2u);
    const Targets targets("Scatter", base, index, LaneMask(mask, src.bytes() / lane_bytes), site);
    if (IsTimed())
        Issue(targets.Timed(rates::kScatter, size, src.count), site, nullptr, src, index, mask);
    RegisterPair scratch, run;
    const Lanes lanes = Read(src, scratch);
    targets.ForEachRun(kVectorBytes / size, [&](uint32_t first, uint32_t last) {
        const int64_t start = targets.Index(first);
        for (uint32_t i = first; i < last; ++i) {
            const Lanes element = lanes.From(targets.Lane(i) * lane_bytes);
            const uint32_t at = (targets.Index(i) - start) * size;
            const bool repeated = i > first && targets.Index(i) == targets.Index(i - 1);
            if (repeated && LaneBits(element, 0, size) != LaneBits(Lanes(run).From(at), 0, size)) {
                Report(Fault::kBadArgument, site,
                       "Scatter's lanes %u and %u store different values at one index, and either "
                       "may win\nmake the active indices distinct",
                       targets.Lane(i - 1), targets.Lane(i));
            }
            CopyElement(run, at, element, size);
        }
        VfStore("Scatter", PlusBytes(base, start * size),
                (targets.Index(last - 1) - start + 1) * size, nullptr, 1, run.data, run.tags,
                LineageOf(src) | LineageOf(index) | mask.lineage, IdentityOf(src.reg), site);
    });
}

}  // namespace ascpy::model
