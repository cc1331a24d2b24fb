#include "checks/report.h"

#include <algorithm>
#include <mutex>
#include <utility>

#include "machine/core.h"
#include "machine/text.h"

namespace ascpy::model {

std::vector<Finding> findings;

namespace {

bool warns = false;
std::mutex output_mutex;
std::string output;

}  // namespace

void BeginReport(bool warn) {
    warns = warn;
    findings.clear();
}

void Report(Fault kind, Site site, const char* format, ...) {
    ApiCall call(site);
    const auto same = [&](const Finding& known) {
        return known.kind == kind && known.site == site;
    };
    if (std::any_of(findings.begin(), findings.end(), same)) return;
    va_list arguments;
    va_start(arguments, format);
    findings.push_back({kind, !warns, core->index, site, FormatList(format, arguments)});
    va_end(arguments);
    if (!warns) Abandon();
}

void Fatal(Fault kind, Site site, const char* format, ...) {
    // Not EnterModel, which could itself fault.
    model_depth = model_depth + 1;
    va_list arguments;
    va_start(arguments, format);
    findings.push_back({kind, true, core->index, site, FormatList(format, arguments)});
    va_end(arguments);
    Abandon();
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

void AppendOutput(const std::string& text) {
    const std::lock_guard<std::mutex> lock(output_mutex);
    output += text;
}

std::string TakeOutput() {
    const std::lock_guard<std::mutex> lock(output_mutex);
    return std::exchange(output, {});
}

}  // namespace ascpy::model
