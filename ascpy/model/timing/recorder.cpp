#include "timing/recorder.h"

#include <algorithm>
#include <utility>

#include "machine/core.h"
#include "machine/gm.h"

namespace ascpy::model::timing {
namespace {

// A kernel that places a tensor at a new address in every iteration has no map worth drawing.
constexpr size_t kMaxMappedBuffers = 256;

// Arithmetic overlaps the UB accesses. UB serves a plain load beside a store, or beside a strided
// or gathering access; those take turns.
double VectorCycles(const Issued& instruction) {
    const auto cycles = [&](Unit unit) -> double {
        return instruction.cycles[static_cast<int>(unit)];
    };
    const double accesses =
        std::max(cycles(Unit::kLoad), cycles(Unit::kStore) + cycles(Unit::kIrregular));
    return rates::kVectorStart + cycles(Unit::kBarrier) * rates::kMemoryBarrier +
           std::max(cycles(Unit::kArithmetic) / rates::kArithmeticSlots, accesses);
}

uint64_t UnionSize(std::vector<Range>& ranges) {
    const auto by_start = [](const Range& a, const Range& b) { return a.begin < b.begin; };
    if (!std::is_sorted(ranges.begin(), ranges.end(), by_start)) {
        std::sort(ranges.begin(), ranges.end(), by_start);
    }
    uint64_t bytes = 0, covered = 0;
    for (const Range& range : ranges) {
        if (range.end > covered) bytes += range.end - std::max(covered, range.begin);
        covered = std::max(covered, range.end);
    }
    return bytes;
}

uint64_t TotalBytes(const std::vector<Buffer>& buffers) {
    uint64_t bytes = 0;
    for (const Buffer& buffer : buffers) bytes += buffer.range.size();
    return bytes;
}

}  // namespace

size_t Recorder::StepKey::operator()(const Step& step) const {
    uint64_t hash = step.call;
    const auto mix = [&](uint64_t word) { hash = (hash ^ word) * 0x100000001B3; };
    mix(step.cycles);
    mix(step.gm_bytes);
    mix(step.posts | uint64_t{step.awaits} << 32);
    for (const uint64_t wait : step.waits) mix(wait);
    return hash;
}

bool Recorder::StepKey::operator()(const Step& a, const Step& b) const {
    return a.call == b.call && a.cycles == b.cycles && a.gm_bytes == b.gm_bytes &&
           a.waits == b.waits && a.posts == b.posts && a.awaits == b.awaits;
}

Recorder::Recorder(int blocks) : running_(blocks) { recording.blocks.resize(blocks); }

Recorder::Running& Recorder::StateOf(int block) {
    if (!running_[block]) running_[block] = std::make_unique<Running>();
    return *running_[block];
}

uint32_t Recorder::CallOf(const char* name, Site site, Pipe pipe) {
    const auto [known, added] =
        call_ids_.try_emplace({site.line, site.file, name, pipe}, recording.calls.size());
    if (added) recording.calls.push_back({name, site, pipe});
    return known->second;
}

void Recorder::Append(int block, const Step& step) {
    const auto [known, added] = step_ids_.try_emplace(step, recording.steps.size());
    if (added) recording.steps.push_back(step);
    recording.blocks[block].push_back(known->second);
}

void Recorder::FlushScalars(int block) {
    std::optional<Step>& scalars = StateOf(block).scalars;
    if (scalars) Append(block, *scalars);
    scalars.reset();
}

void Recorder::Count(const Issued& instruction) {
    if (instruction.gm.empty()) return;
    ranges_.clear();
    for (const GmAccess& access : instruction.gm) ranges_.push_back(access.range);
    (instruction.gm[0].writes ? traffic.write_bytes : traffic.read_bytes) += UnionSize(ranges_);
}

// The device compiler makes a scalar access wait for the other pipes' use of the same tensor.
Clock Recorder::OrderScalars(Running& state, const Issued& instruction) {
    const int pipe = Index(instruction.pipe);
    Clock after = instruction.after;
    const auto note = [&](std::vector<LastUse>& uses, size_t index, bool writes) {
        if (index >= uses.size()) uses.resize(index + 1);
        LastUse& use = uses[index];
        if (instruction.pipe != Pipe::kS) {
            (writes ? use.write : use.read)[pipe] = state.issued[pipe] + 1;
            return;
        }
        for (int other = 0; other < kPipes; ++other) {
            after[other] = std::max({after[other], use.write[other], writes ? use.read[other] : 0});
        }
    };
    for (const UbAccess& access : instruction.ub) {
        note(state.buffer_uses, access.buffer, access.writes);
    }
    if (!instruction.gm.empty() && instruction.gm[0].argument >= 0) {
        note(state.argument_uses, instruction.gm[0].argument, instruction.gm[0].writes);
    }
    return after;
}

double Recorder::ScalarCycles(Running& state, const Issued& instruction) {
    if (instruction.gm.empty() || instruction.gm[0].argument < 0) return rates::kScalarAccess;
    // Lines are counted from the argument's start, so that no host address changes a time.
    const GmAccess& access = instruction.gm[0];
    const auto start = reinterpret_cast<uint64_t>(core->launch.arguments[access.argument].host);
    const uint64_t line = (access.range.begin - start) / rates::kCacheLineBytes;
    const uint64_t tag = (uint64_t(access.argument) + 1) << 48 | line;
    constexpr uint64_t kArgumentSpacing = 37;
    uint64_t& slot =
        state.cached_lines[(line + access.argument * kArgumentSpacing) % rates::kCacheLines];
    return rates::kScalarAccess + (std::exchange(slot, tag) == tag ? 0 : rates::kGmLatency);
}

void Recorder::OnInstruction(int block, const Issued& instruction) {
    Running& state = StateOf(block);
    const int pipe = Index(instruction.pipe);
    Count(instruction);

    Step step;
    step.pipe = instruction.pipe;
    const Clock after = OrderScalars(state, instruction);
    bool waits = false;
    // Program order already puts every step after the scalar accesses before it.
    for (int other = Index(Pipe::kS) + 1; other < kPipes; ++other) {
        if (after[other] <= state.awaited[pipe][other]) continue;
        state.awaited[pipe][other] = after[other];
        step.waits[other] = state.issued[other] - after[other] + 1;
        waits = true;
    }

    step.posts = instruction.posts;
    step.awaits = instruction.awaits;
    if (step.posts >= recording.posters.size()) recording.posters.resize(step.posts + 1);
    if (step.posts != 0) ++recording.posters[step.posts];

    if (instruction.pipe == Pipe::kS && !step.signals()) {
        if (waits) FlushScalars(block);
        if (!state.scalars) {
            step.call = CallOf("scalar accesses", instruction.site, Pipe::kS);
            state.scalars = step;
        }
        state.scalars->cycles += ScalarCycles(state, instruction);
        return;
    }
    FlushScalars(block);
    if (step.signals()) {
        step.cycles = rates::kDispatch;
    } else if (instruction.pipe == Pipe::kV) {
        step.cycles = VectorCycles(instruction);
    } else {
        step.cycles = rates::kCopyStart + instruction.bursts * rates::kBurstStart;
        step.gm_bytes =
            instruction.bursts * std::max(instruction.burst_bytes, rates::kShortestBurst);
        traffic.charged_bytes += step.gm_bytes;
        ++traffic.transfers;
    }
    step.call = CallOf(instruction.name, instruction.site, instruction.pipe);
    if (instruction.pipe != Pipe::kS) ++state.issued[pipe];
    Append(block, step);
}

void Recorder::OnBuffer(int block, const Buffer& buffer) {
    std::vector<Buffer>& buffers = StateOf(block).buffers;
    if (buffers.size() < kMaxMappedBuffers) buffers.push_back(buffer);
}

void Recorder::OnSyncAll(int block, Site site) {
    FlushScalars(block);
    Step step;
    step.cycles = rates::kSyncAll;
    step.call = CallOf("SyncAll", site, Pipe::kS);
    step.meets_other_cores = true;
    Append(block, step);
}

void Recorder::OnCoreEnd(int block) {
    FlushScalars(block);
    recording.blocks[block].shrink_to_fit();
    std::vector<Buffer>& buffers = StateOf(block).buffers;
    if (TotalBytes(buffers) > TotalBytes(ub_map)) ub_map = std::move(buffers);
    running_[block].reset();
    ++ended_;
}

}  // namespace ascpy::model::timing
