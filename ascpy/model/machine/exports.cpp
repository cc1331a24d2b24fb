// The C interface that ascpy/runtime/cpu/model.py calls. Its caller runs one launch at a time.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <deque>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "checks/gm_races.h"
#include "checks/report.h"
#include "machine/api_call.h"
#include "machine/entry.h"
#include "machine/gm.h"
#include "machine/raw_pointers.h"
#include "machine/scheduler.h"
#include "machine/signals.h"

namespace ascpy::model {
namespace {

// Mirrored by ascpy/runtime/cpu/model.py, like FindingView.
struct Argument {
    const char* name;
    uint8_t* data;  // an array's bytes, or a value's; null for a null pointer
    uint64_t bytes;
    bool in_gm;
    bool writable;
    // The table of a list ends in a word for each member. Members follow the last parameter.
    uint32_t member_count;
};

struct FindingView {
    const char* file;
    const char* message;
    int32_t line;
    int32_t core;
    uint8_t kind;
    bool fatal;
};

// At exit, one thread stops the launch that a daemon thread is waiting for.
std::mutex wait_mutex;
bool running = false;
std::deque<std::vector<std::max_align_t>> storage;
std::vector<void*> values;

void* Keep(const void* data, size_t bytes) {
    void* copy = storage.emplace_back(bytes / sizeof(std::max_align_t) + 1).data();
    return std::memcpy(copy, data, bytes);
}

// An array that is passed twice gets one window, so that its two pointers compare equal.
size_t IndexOf(const Argument& argument) {
    for (size_t i = 0; i < gm_arguments.size(); ++i) {
        const GmArgument& known = gm_arguments[i];
        if (known.host == argument.data && known.bytes == argument.bytes &&
            known.writable == argument.writable && argument.bytes != 0) {
            return i;
        }
    }
    gm_arguments.push_back({argument.name, argument.data, argument.bytes, argument.writable});
    return gm_arguments.size() - 1;
}

void EndLaunch() {
    running = false;
    RestoreSignalHandlers();
    ReleaseWindows();
    ForgetGmAccesses();
}

}  // namespace

extern "C" {

// False if the system has no address space or thread for the launch.
bool ascpy_start(const Entry* entry, int32_t cores, const Argument* arguments, bool warn) {
    BeginReport(warn);
    storage.clear();
    values.clear();
    gm_arguments.clear();
    ForgetPartialTags();
    std::vector<size_t> indices(entry->count);
    for (uint32_t i = 0; i < entry->count; ++i) {
        if (arguments[i].in_gm) indices[i] = IndexOf(arguments[i]);
    }
    std::vector<std::pair<uint8_t*, size_t>> member_words;
    const Argument* member = arguments + entry->count;
    for (uint32_t i = 0; i < entry->count; ++i) {
        const Argument& table = arguments[i];
        if (table.member_count == 0) continue;
        auto* copy = static_cast<uint8_t*>(Keep(table.data, table.bytes));
        gm_arguments[indices[i]].host = copy;
        gm_arguments[indices[i]].is_list = true;
        for (uint32_t left = table.member_count; left != 0; --left) {
            member_words.emplace_back(copy + table.bytes - left * sizeof(uint64_t),
                                      IndexOf(*member++));
        }
    }
    if (!ReserveWindows()) return false;
    for (const auto& [word, index] : member_words) {
        std::memcpy(word, &gm_arguments[index].window, sizeof(uint64_t));
    }
    for (uint32_t i = 0; i < entry->count; ++i) {
        const Argument& argument = arguments[i];
        const uint64_t pointer = argument.in_gm ? gm_arguments[indices[i]].window : 0;
        values.push_back(entry->parameters[i].is_pointer ? Keep(&pointer, sizeof pointer)
                                                         : Keep(argument.data, argument.bytes));
    }
    InstallSignalHandlers();
    running = true;
    if (!StartCores(cores, [entry] { entry->call(values.data()); })) EndLaunch();
    return running;
}

// True once no launch is running.
bool ascpy_wait(uint32_t milliseconds) {
    const std::lock_guard<std::mutex> lock(wait_mutex);
    if (running && WaitForCores(milliseconds)) EndLaunch();
    return !running;
}

// Returns only when no launch is running, so that the arrays may be freed.
void ascpy_stop() {
    interrupted = true;
    while (!ascpy_wait(1)) {
    }
}

// Whether the last launch stored to the argument of these bytes.
bool ascpy_wrote(const void* data, uint64_t bytes) {
    return std::any_of(gm_arguments.begin(), gm_arguments.end(), [&](const GmArgument& argument) {
        return argument.written && argument.host == data && argument.bytes == bytes;
    });
}

// What the kernel has printed since the last call; valid until the next.
const char* ascpy_take_output(uint64_t* bytes) {
    static std::string taken;
    taken = TakeOutput();
    *bytes = taken.size();
    return taken.data();
}

bool ascpy_finding(uint32_t index, FindingView* view) {
    if (index >= findings.size()) return false;
    const Finding& finding = findings[index];
    *view = {finding.site.file,
             finding.message.c_str(),
             finding.site.line,
             finding.core,
             static_cast<uint8_t>(finding.kind),
             finding.fatal};
    return true;
}
}

}  // namespace ascpy::model
