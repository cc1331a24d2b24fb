#include "timing/skipped_values.h"

#include <algorithm>
#include <cstring>

#include "checks/fault.h"
#include "machine/core.h"

namespace ascpy::model::timing {
namespace {

bool HasSkipped(Range range) {
    return std::memchr(core->ub_tags + range.begin, kSkipped, range.size()) != nullptr;
}

[[noreturn]] void StopForValues(Site site) {
    Fatal(Fault::kUninitialized, site, "the launch needs values that were skipped");
}

}  // namespace

SkippedValues::SkippedValues(const std::vector<GmArgument>& arguments) {
    for (const GmArgument& argument : arguments) {
        if (argument.profiled.is_known || argument.bytes == 0) continue;
        unknown_.Assign({argument.HostAddress(0), argument.HostAddress(argument.bytes)}, true);
    }
}

bool SkippedValues::SkipsLoad(GmArgument& argument, Range range) {
    if (!unknown_.Find(range)) return false;
    return argument.missed = true;
}

bool SkippedValues::SkipsStore(const GmArgument& argument, Range range, const Tag* tags,
                               bool atomic) {
    const bool skips = !argument.profiled.is_copy || !tags ||
                       WorstTag(tags, range.size()) != kDefined || (atomic && unknown_.Find(range));
    skips ? unknown_.Assign(range, true) : unknown_.Erase(range);
    return skips;
}

void SkippedValues::Require(GmArgument& argument, Range range, bool reads, bool writes, Site site) {
    functions.Forgo();
    if ((reads && unknown_.Find(range)) || (writes && !argument.profiled.is_copy)) {
        argument.missed = true;
        StopForValues(site);
    }
    if (writes) unknown_.Erase(range);
}

void SkippedValues::RequireUb(Range range, bool writes, Site site) {
    functions.Forgo();
    if (!writes && HasSkipped(range)) StopForValues(site);
}

bool SkipsInstruction() {
    const std::vector<UbAccess>& accesses = core->issued.ub;
    const auto reads_skipped = [](const UbAccess& access) {
        return !access.writes && HasSkipped(access.range);
    };
    if (!core->launch.skipped || std::none_of(accesses.begin(), accesses.end(), reads_skipped))
        return false;
    for (const UbAccess& access : accesses) {
        if (access.writes) SkipUb(access.range);
    }
    return true;
}

void SkipUb(Range range) {
    // With the same bytes each time, a function that reads them can be known again.
    std::memset(core->ub_data + range.begin, 0, range.size());
    std::memset(core->ub_tags + range.begin, kSkipped, range.size());
}

}  // namespace ascpy::model::timing
