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
constexpr size_t kMaxRuns = 4;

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

void Take(const std::vector<Range>& ranges, std::vector<uint8_t>& snapshot) {
    snapshot.clear();
    ForEachPiece(ranges, [&](uint8_t* piece, uint64_t size) {
        snapshot.insert(snapshot.end(), piece, piece + size);
    });
}

bool IsCurrent(const std::vector<Range>& ranges, const uint8_t* kept) {
    bool same = true;
    ForEachPiece(ranges, [&](uint8_t* piece, uint64_t size) {
        same = same && std::memcmp(piece, std::exchange(kept, kept + size), size) == 0;
    });
    return same;
}

void Restore(const std::vector<Range>& ranges, const uint8_t* kept) {
    ForEachPiece(ranges, [&](uint8_t* piece, uint64_t size) {
        std::memcpy(piece, std::exchange(kept, kept + size), size);
    });
}

// A byte without a value may hold anything, but a running sum of such bytes would never repeat.
void ClearSkipped(const std::vector<Range>& ranges) {
    for (const Range& range : ranges) {
        for (uint64_t at = range.begin; at != range.end; ++at) {
            if (core->ub_tags[at] == kSkipped) core->ub_data[at] = 0;
        }
    }
}

// A repeated run is not checked for races, and its time needs only the buffers that it uses.
std::vector<UbAccess> OneForEachUse(const std::vector<UbAccess>& accesses) {
    std::vector<UbAccess> kept;
    for (const UbAccess& access : accesses) {
        const auto is_alike = [&](const UbAccess& other) {
            return other.buffer == access.buffer && other.writes == access.writes;
        };
        if (std::none_of(kept.begin(), kept.end(), is_alike)) kept.push_back(access);
    }
    return kept;
}

}  // namespace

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
        const LocalRef ref = UbRefOf(pointer);
        if (pointer && ref.buffer == 0) return false;
        append(&ref.buffer, sizeof ref.buffer);
    }
    if (kept_bytes_ > kMaxKeptBytes) *this = {};
    Known& known = calls_[key];
    for (const Run& run : known.runs) {
        if (!IsCurrent(*known.read, run.before.data())) continue;
        BeginInstruction(Pipe::kV, run.issued.name, site);
        core->issued = run.issued;
        Restore(run.written, run.after.data());
        core->issued.after = core->ordering.Before(Pipe::kV);
        core->launch.observer->OnInstruction(core->index, core->issued);
        return true;
    }
    if (known.read) Take(*known.read, before_);
    running_ = &known;
    return false;
}

void RepeatedFunctions::Remember() {
    if (!running_) return;
    Known& known = *std::exchange(running_, nullptr);
    ClearSkipped(Touched(true));
    if (std::vector<Range> read = Touched(false); read != known.read) {
        kept_bytes_ += sizeof known + read.size() * sizeof(Range);
        known = {std::move(read), {}};
        return;
    }
    if (known.runs.size() == kMaxRuns) {
        kept_bytes_ -= known.runs.back().before.size() + known.runs.back().after.size();
        known.runs.pop_back();
    }
    Run& run = known.runs.emplace_front(Run{std::move(before_), Touched(true), {}, core->issued});
    run.issued.ub = OneForEachUse(run.issued.ub);
    Take(run.written, run.after);
    kept_bytes_ += run.before.size() + run.after.size();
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
