#include "checks/fault.h"

#include <algorithm>

#include "machine/core.h"
#include "machine/text.h"

namespace ascpy::model {

void Report(Fault kind, Site site, const char* format, ...) {
    ApiCall call(site);
    Launch& launch = core->launch;
    const auto same = [&](const Finding& known) {
        return known.kind == kind && known.site == site;
    };
    if (std::any_of(launch.findings.begin(), launch.findings.end(), same)) return;
    va_list arguments;
    va_start(arguments, format);
    launch.findings.push_back(
        {kind, !launch.warns, core->index, site, FormatList(format, arguments)});
    va_end(arguments);
    if (!launch.warns) launch.scheduler.Abandon();
}

void Fatal(Fault kind, Site site, const char* format, ...) {
    // Not EnterModel, which could itself fault.
    AddDepth(1);
    va_list arguments;
    va_start(arguments, format);
    core->launch.findings.push_back({kind, true, core->index, site, FormatList(format, arguments)});
    va_end(arguments);
    core->launch.scheduler.Abandon();
}

bool CheckField(const char* call, const char* field, int64_t value, int64_t low, int64_t high,
                Site site) {
    if (low <= value && value <= high) return true;
    Report(Fault::kBadArgument, site,
           "%s is given %" PRId64 " for %s, which must be from %" PRId64 " to %" PRId64
           "\nkeep it in range, splitting the call if need be",
           call, value, field, low, high);
    return false;
}

}  // namespace ascpy::model
