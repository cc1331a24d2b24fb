#include "machine/launch.h"

#include <cstring>
#include <utility>

#include "machine/signals.h"
#include "machine/text.h"

namespace ascpy::model {

int Launch::NumberOf(int index) const {
    const int block = index / shape.size();
    return IsCube(index) ? block : block * shape.vectors + index % shape.size() - shape.cubes;
}

std::string Launch::NameOf(int index) const {
    const char* kind = shape.cubes == 0 ? "" : IsCube(index) ? "cube " : "vector ";
    return Format("%score %d", kind, NumberOf(index));
}

void* Launch::Keep(const void* data, size_t bytes) {
    void* copy = storage_.emplace_back(bytes / sizeof(std::max_align_t) + 1).data();
    return std::memcpy(copy, data, bytes);
}

// An array that is passed twice gets one window, so that its two pointers compare equal.
size_t Launch::IndexOf(const Argument& argument) {
    for (size_t i = 0; i < arguments.size(); ++i) {
        const GmArgument& known = arguments[i];
        if (known.host == argument.data && known.bytes == argument.bytes &&
            known.writable == argument.writable && argument.bytes != 0) {
            return i;
        }
    }
    arguments.push_back(
        {argument.name, argument.data, argument.bytes, argument.writable, argument.profiled});
    return arguments.size() - 1;
}

bool Launch::Start(const Argument* given, bool skips_values) {
    const std::lock_guard<std::mutex> lock(wait_mutex_);
    std::vector<size_t> indices(entry_.count);
    for (uint32_t i = 0; i < entry_.count; ++i) {
        if (given[i].in_gm) indices[i] = IndexOf(given[i]);
    }
    std::vector<std::pair<uint8_t*, size_t>> member_words;
    const Argument* member = given + entry_.count;
    for (uint32_t i = 0; i < entry_.count; ++i) {
        const Argument& table = given[i];
        if (table.member_count == 0) continue;
        auto* copy = static_cast<uint8_t*>(Keep(table.data, table.bytes));
        arguments[indices[i]].host = copy;
        arguments[indices[i]].is_list = true;
        for (uint32_t left = table.member_count; left != 0; --left) {
            member_words.emplace_back(copy + table.bytes - left * sizeof(uint64_t),
                                      IndexOf(*member++));
        }
    }
    if (skips_values) skipped.emplace(arguments);
    if (!windows.Reserve(arguments)) return false;
    for (const auto& [word, index] : member_words) {
        std::memcpy(word, &arguments[index].window, sizeof(uint64_t));
    }
    for (uint32_t i = 0; i < entry_.count; ++i) {
        const Argument& argument = given[i];
        const uint64_t pointer = argument.in_gm ? arguments[indices[i]].window : 0;
        values_.push_back(entry_.parameters[i].is_pointer ? Keep(&pointer, sizeof pointer)
                                                          : Keep(argument.data, argument.bytes));
    }
    InstallSignalHandlers();
    running_ = true;
    if (!scheduler.Start()) End();
    return running_;
}

bool Launch::Wait(uint32_t milliseconds) {
    const std::lock_guard<std::mutex> lock(wait_mutex_);
    if (running_ && scheduler.Wait(milliseconds)) End();
    return !running_;
}

void Launch::Stop() {
    interrupted = true;
    while (!Wait(1)) {
    }
}

void Launch::End() {
    running_ = false;
    RestoreSignalHandlers();
    windows.Release();
}

}  // namespace ascpy::model
