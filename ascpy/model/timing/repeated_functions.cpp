#include "timing/repeated_functions.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "checks/ub_races.h"
#include "machine/core.h"

namespace ascpy::model::timing {
namespace {

// Past this, as where an argument counts the steps, everything is forgotten.
constexpr uint64_t kMaxKeptBytes = 64 << 20;

std::vector<Range> Touched(bool writes) {
    std::vector<Range> ranges;
    for (const UbAccess& access : core->issued.ub) {
        const uint64_t end = std::min<uint64_t>(access.range.end + access.overread, kUbBytes);
        if (access.writes == writes) ranges.push_back({access.range.begin, end});
    }
    Unite(ranges);
    return ranges;
}

// Visits (address, size) of each piece of the core that a snapshot holds.
template <typename Visit>
void ForEachPiece(const std::vector<Range>& ranges, Visit visit) {
    visit(reinterpret_cast<uint8_t*>(&core->special), sizeof core->special);
    for (const Range& range : ranges) {
        visit(core->ub_data + range.begin, range.size());
        visit(core->ub_tags + range.begin, range.size());
    }
}

}  // namespace

void RepeatedFunctions::Snapshot::Take() {
    bytes.clear();
    ForEachPiece(ranges, [&](uint8_t* piece, uint64_t size) {
        bytes.insert(bytes.end(), piece, piece + size);
    });
}

bool RepeatedFunctions::Snapshot::IsCurrent() const {
    const uint8_t* kept = bytes.data();
    bool same = true;
    ForEachPiece(ranges, [&](uint8_t* piece, uint64_t size) {
        same = same && std::memcmp(piece, std::exchange(kept, kept + size), size) == 0;
    });
    return same;
}

void RepeatedFunctions::Snapshot::Restore() const {
    const uint8_t* kept = bytes.data();
    ForEachPiece(ranges, [&](uint8_t* piece, uint64_t size) {
        std::memcpy(piece, std::exchange(kept, kept + size), size);
    });
}

bool RepeatedFunctions::Repeat(const void* function, const FunctionArgument* arguments,
                               uint32_t count, Site site) {
    std::string key;
    const auto append = [&](const void* value, size_t bytes) {
        key.append(static_cast<const char*>(value), bytes);
    };
    append(&function, sizeof function);
    append(&site.file, sizeof site.file);
    append(&site.line, sizeof site.line);
    for (const FunctionArgument* argument = arguments; argument != arguments + count; ++argument) {
        if (argument->is_reference) return false;
        append(argument->value, argument->bytes);
        if (!argument->is_pointer) continue;
        const void* pointer = *static_cast<const void* const*>(argument->value);
        const UbRef ref = UbRefOf(pointer);
        if (pointer && ref.buffer == 0) return false;
        append(&ref.buffer, sizeof ref.buffer);
    }
    if (kept_bytes_ > kMaxKeptBytes) *this = {};
    Known& known = calls_[key];
    if (known.core != core->index || !known.before.IsCurrent()) {
        kept_bytes_ -= known.before.bytes.size() + known.after.bytes.size();
        known.core = -1;
        known.after.bytes.clear();
        known.before.Take();
        kept_bytes_ += known.before.bytes.size() + (known.has_run ? 0 : sizeof known);
        running_ = &known;
        return false;
    }
    BeginInstruction(Pipe::kV, known.issued.name, site);
    core->issued = known.issued;
    known.after.Restore();
    CheckDeclaredAccesses(true);
    core->issued.after = core->ordering.Before(Pipe::kV);
    core->launch.observer->OnInstruction(core->index, core->issued);
    return true;
}

void RepeatedFunctions::Remember() {
    if (!running_) return;
    Known& known = *std::exchange(running_, nullptr);
    const std::vector<Range> foreseen = std::exchange(known.before.ranges, Touched(false));
    if (!std::exchange(known.has_run, true) || foreseen != known.before.ranges) return;
    known.after.ranges = Touched(true);
    known.after.Take();
    kept_bytes_ += known.after.bytes.size();
    known.issued = core->issued;
    known.core = core->index;
}

bool RepeatFunction(const void* function, const FunctionArgument* arguments, uint32_t count,
                    Site site) {
    if (!core->launch.skipped || InVectorFunction()) return false;
    const ApiCall call(site);
    return core->launch.skipped->functions.Repeat(function, arguments, count, site);
}

void FunctionIsOver() {
    if (!core->launch.skipped || InVectorFunction()) return;
    const ApiCall call(Site::Unknown());
    core->launch.skipped->functions.Remember();
}

}  // namespace ascpy::model::timing
