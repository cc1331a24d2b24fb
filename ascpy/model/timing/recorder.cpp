#include "timing/recorder.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "machine/core.h"
#include "machine/gm.h"

namespace ascpy::model::timing {
namespace {

// A kernel that places a tensor at a new address in every iteration has no map worth drawing.
constexpr size_t kMaxMappedBuffers = 256;

constexpr uint64_t Mixed(uint64_t hash, uint64_t word) { return (hash ^ word) * 0x100000001B3; }

uint64_t TotalBytes(const std::vector<Buffer>& buffers) {
    uint64_t bytes = 0;
    for (const Buffer& buffer : buffers) bytes += buffer.range.size();
    return bytes;
}

}  // namespace

size_t Recorder::StepKey::operator()(const Step& step) const {
    uint64_t hash = Mixed(Mixed(step.call, step.cycles), reinterpret_cast<uint64_t>(step.transfer));
    hash = Mixed(hash, step.posts | uint64_t{step.awaits} << 32);
    for (const uint64_t wait : step.waits) hash = Mixed(hash, wait);
    return hash;
}

bool Recorder::StepKey::operator()(const Step& a, const Step& b) const {
    return a.call == b.call && a.cycles == b.cycles && a.assumed == b.assumed &&
           a.transfer == b.transfer && a.waits == b.waits && a.posts == b.posts &&
           a.awaits == b.awaits && a.trails == b.trails;
}

size_t Recorder::TransferHash::operator()(const Transfer& transfer) const {
    uint64_t hash = transfer.writes;
    for (const Range& run : transfer.runs) hash = Mixed(hash, run.begin + (run.end << 32));
    return hash;
}

Recorder::Recorder(GroupShape shape, int blocks) : running_(blocks * shape.size()) {
    recording.shape = shape;
    recording.blocks.resize(running_.size());
}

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
    recording.blocks[block].steps.push_back(known->second);
}

void Recorder::FlushScalars(int block) {
    std::optional<Step>& scalars = StateOf(block).scalars;
    if (scalars) Append(block, *scalars);
    scalars.reset();
}

// Counts the instruction's bytes, and leaves them in `transfer_`. Returns the modelled address of
// the first.
uint64_t Recorder::DescribeTransfer(const Issued& instruction) {
    std::vector<Range>& runs = transfer_.runs;
    runs.clear();
    for (const GmAccess& access : instruction.gm) runs.push_back(access.range);
    Unite(runs);
    const uint64_t first = runs.front().begin;
    transfer_.bytes = 0;
    for (Range& run : runs) {
        run = {run.begin - first, run.end - first};
        transfer_.bytes += run.size();
    }
    const GmAccess& access = instruction.gm.front();
    transfer_.writes = access.writes;
    // The scalar cache fetches a line before it stores to it.
    transfer_.reads = !access.writes || instruction.copy.is_atomic || instruction.pipe == Pipe::kS;
    transfer_.bypasses_l2 = instruction.copy.bypasses_l2;
    (access.writes ? traffic.write_bytes : traffic.read_bytes) += transfer_.bytes;
    const GmArgument& argument = core->launch.arguments[access.argument];
    return argument.profiled.address + first - argument.HostAddress(0);
}

void Recorder::AddTransfer(int block, uint64_t address, Step& step) {
    step.transfer = &*transfers_.insert(transfer_).first;
    recording.blocks[block].addresses.push_back(address);
}

void Recorder::CostCopy(const Issued& instruction, Step& step) {
    const CopyShape& copy = instruction.copy;
    const double moving = copy.burst_bytes / rates::kPipeBytesPerCycle;
    const double burst = std::max(std::ceil(moving), rates::kShortestBurst);
    step.cycles = rates::kCopyStart + copy.bursts * burst;
    step.assumed = copy.bursts * (burst - moving);
    Call& call = recording.calls[step.call];
    call.bypasses_l2 = copy.bypasses_l2;
    call.cycles += step.cycles;
    call.setup += step.cycles - copy.bursts * moving;
    ++traffic.transfers;
}

void Recorder::CostCube(const Running& state, const Issued& instruction, Step& step) {
    const CubeCost& cost = instruction.cube;
    step.cycles = cost.cycles;
    step.assumed = cost.assumed;
    if (cost.trails != 0) step.trails = state.issued[Index(PartnerOf(step.pipe))] - cost.trails + 1;
    Call& call = recording.calls[step.call];
    call.bypasses_l2 = instruction.copy.bypasses_l2;
    call.cycles += cost.cycles;
    call.setup += cost.setup;
    traffic.transfers += !instruction.gm.empty();
}

void Recorder::CostVector(const Issued& instruction, Step& step) {
    step.cycles = instruction.vector.cycles;
    step.assumed = instruction.vector.assumed;
    for (const VectorLoss& loss : instruction.vector.losses) {
        const auto [known, added] = vector_line_ids_.try_emplace(
            {loss.site.line, loss.site.file, loss.cause}, vector_lines.size());
        if (added) vector_lines.push_back({loss.site, loss.cause, 0});
        vector_lines[known->second].cycles += loss.cycles;
    }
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

bool Recorder::MissesScalarCache(Running& state, const GmAccess& access) {
    // Lines are counted from the argument's start, so that no host address changes a time.
    const uint64_t start = core->launch.arguments[access.argument].HostAddress(0);
    const uint64_t line = (access.range.begin - start) / kCacheLineBytes;
    const uint64_t tag = (uint64_t(access.argument) + 1) << 48 | line;
    constexpr uint64_t kArgumentSpacing = 37;
    uint64_t& slot =
        state.cached_lines[(line + access.argument * kArgumentSpacing) % rates::kScalarCacheLines];
    return std::exchange(slot, tag) != tag;
}

void Recorder::OnInstruction(int block, const Issued& instruction) {
    Running& state = StateOf(block);
    const int pipe = Index(instruction.pipe);
    const bool uses_gm = !instruction.gm.empty();
    const uint64_t address = uses_gm ? DescribeTransfer(instruction) : 0;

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
        // Its miss starts a run of scalar accesses, as a wait does, and also ends it.
        const bool misses = uses_gm && MissesScalarCache(state, instruction.gm.front());
        if (waits || misses) FlushScalars(block);
        if (!state.scalars) {
            step.call = CallOf("scalar accesses", instruction.site, Pipe::kS);
            if (misses) AddTransfer(block, address, step);
            state.scalars = step;
        }
        state.scalars->cycles += rates::kScalarAccess;
        if (misses) FlushScalars(block);
        return;
    }
    FlushScalars(block);
    step.call = CallOf(instruction.name, instruction.site, instruction.pipe);
    if (step.signals()) {
        step.cycles = rates::kDispatch;
    } else if (instruction.pipe == Pipe::kV) {
        CostVector(instruction, step);
    } else {
        const bool is_plain = !core->is_cube() && instruction.cube.cycles == 0;
        is_plain ? CostCopy(instruction, step) : CostCube(state, instruction, step);
        if (uses_gm) AddTransfer(block, address, step);
    }
    if (instruction.pipe != Pipe::kS) ++state.issued[pipe];
    Append(block, step);
}

void Recorder::OnBuffer(int block, const Buffer& buffer) {
    std::vector<Buffer>& buffers = StateOf(block).buffers;
    if (buffers.size() < kMaxMappedBuffers) buffers.push_back(buffer);
}

void Recorder::OnTileStep(Site site, bool is_shared) {
    const uint64_t steps = ++tile_steps_[{site.line, site.file}];
    if (steps > tile_loop.steps) tile_loop = {site, steps, is_shared};
}

void Recorder::OnSyncAll(int block, Site site) {
    FlushScalars(block);
    Step step;
    step.cycles = step.assumed = rates::kCoreSignal;
    step.call = CallOf("SyncAll", site, Pipe::kS);
    step.meets_other_cores = true;
    Append(block, step);
}

void Recorder::OnCoreEnd(int block) {
    FlushScalars(block);
    recording.blocks[block].steps.shrink_to_fit();
    recording.blocks[block].addresses.shrink_to_fit();
    std::vector<Buffer>& buffers = StateOf(block).buffers;
    std::vector<Buffer>& map = maps[core->is_cube()];
    if (TotalBytes(buffers) > TotalBytes(map)) map = std::move(buffers);
    recording.joins_blocks = core->launch.signals.joins_blocks;
    running_[block].reset();
    ++ended_;
}

}  // namespace ascpy::model::timing
