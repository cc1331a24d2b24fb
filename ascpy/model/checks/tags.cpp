#include "checks/tags.h"

#include <algorithm>
#include <cstring>
#include <string>

#include "checks/fault.h"
#include "machine/core.h"
#include "machine/text.h"

namespace ascpy::model {
namespace {

std::string DescribeOrigin(Tag tag) {
    if (tag == kComparedLanes) return "a comparison of lanes that held no value";
    if (tag == kUndefinedRegister) return "a register lane that nothing wrote";
    if (tag == kUnsetCompareMask) return "the compare-mask register, which nothing has set";
    if (tag == kUnsetSum) return "the register of the last sum, which nothing has set";
    if (tag == kUndefinedPadding) return "padding that was given no value";
    if (tag == kFractalPadding) return "the rows or columns of L0C that are past an Mmad's m or n";
    if (tag == kOtherCoresBytes) return "bytes that the other kind of core had given no value";
    if (tag == kUnloadedScale) return "MX scales that nothing loaded";
    if (tag == kSkipped) return "a load whose values were skipped";
    if (tag == kPastTheEnd) return "a load past the end of its tensor";
    if (tag == kUnsetOverflowMode)
        return "an infinity or NaN, which is kept or not as an earlier kernel left bit 48 of CTRL";
    const uint32_t id = tag - kFirstBufferTag + 1;
    const bool ambiguous = core->buffers.size() >= id + (kRacingLoad - kFirstBufferTag);
    if (ambiguous || id > core->buffers.size())
        return core->is_cube() ? "memory that nothing wrote" : "UB that nothing wrote";
    return "unwritten bytes of " + DescribeBuffer(id);
}

const char* HowToDefine(Tag tag) {
    switch (tag) {
        case kComparedLanes:
            return "give those lanes a value before the comparison, or compare fewer";
        case kUnsetCompareMask:
            return "set it first, with `SetCmpMask` or a `Compare` that has no dst";
        case kUnsetSum:
            return "call the count form of `ReduceSum` first, on the same dtype";
        case kUnsetOverflowMode:
            return "set the bit with `SetCtrlSpr` first, and put its old value back at the end";
        case kUnloadedScale:
            return "give `LoadData` the scales too, for all of the tile";
        case kFractalPadding:
            return "give `Fixpipe` the sizes of the `Mmad`, and its m rounded up to 16 as "
                   "`srcStride`";
        case kUndefinedPadding:
            return "leave the padding out with a smaller count or a mask, or ask for a value with "
                   "`isPad`";
        default:
            return "write those bytes first, or leave them out with a smaller count or a mask";
    }
}

}  // namespace

uint8_t UndefinedBits(Tag tag) {
    return tag <= kLastPartialTag ? core->launch.partial_tags.bits[tag] : 0xFF;
}

Tag TagOfBits(uint8_t undefined, Tag worst) {
    if (undefined == 0) return kDefined;
    if (undefined == 0xFF || worst == kRacingLoad) return WholeTag(worst);
    PartialTags& partial_tags = core->launch.partial_tags;
    Tag& tag = partial_tags.of_bits[undefined];
    if (tag != kDefined) return tag;
    if (partial_tags.count == kLastPartialTag) return kComparedLanes;
    partial_tags.bits[++partial_tags.count] = undefined;
    return tag = partial_tags.count;
}

Tag WorstTag(const Tag* tags, uint64_t count) {
    // The C library's memcmp is the quickest portable test that every byte equals the first.
    if (count == 0) return kDefined;
    if (std::memcmp(tags, tags + 1, count - 1) == 0) return WholeTag(tags[0]);
    Tag worst = kDefined;
    for (uint64_t i = 0; i < count; ++i) worst = std::max(worst, tags[i]);
    return WholeTag(worst);
}

bool RequireDefined(const Tag* tags, uint64_t count, const char* use, Site site) {
    if (WorstTag(tags, count) == kDefined) return true;
    ApiCall call(site);
    const Tag* first = std::find_if(tags, tags + count, [](Tag tag) { return tag != kDefined; });
    const Tag origin = WholeTag(*first);
    if (origin == kRacingLoad) {
        Report(Fault::kRace, core->racing_load.site, "%s", core->racing_load.message.c_str());
        return false;
    }
    Report(Fault::kUninitialized, site,
           "an uninitialised value is used %s, first at byte %td of %" PRIu64
           "; it comes from %s\n%s",
           use, first - tags, count, DescribeOrigin(origin).c_str(), HowToDefine(origin));
    return false;
}

bool RequireDefinedBits(const Tag* tags, uint64_t bits, const char* use, Site site) {
    const uint8_t last_bits = (1 << bits % 8) - 1;
    const bool needs_last = last_bits != 0 && (UndefinedBits(tags[bits / 8]) & last_bits) != 0;
    return RequireDefined(tags, bits / 8 + needs_last, use, site);
}

}  // namespace ascpy::model
