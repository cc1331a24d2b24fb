#include "api/cube/operands.h"

#include <algorithm>
#include <cstring>

#include "checks/fault.h"
#include "checks/group_races.h"
#include "checks/ub_races.h"
#include "machine/text.h"

namespace ascpy::model {
namespace {

void CheckOwnPipes(const AccessHistory& history, const UbAccess& access) {
    const Pipe pipe = core->issued.pipe;
    for (const Pipe other : core->kind.pipes) {
        // The vendor's examples count on MTE1's order. Mmad checks where M does not keep its own.
        if (other == pipe && (pipe == Pipe::kMte1 || pipe == Pipe::kM)) continue;
        for (const bool wrote : {true, false}) {
            if ((wrote || access.writes) &&
                !CheckUbAgainst(history.by_pipe[Index(other)][wrote], other, wrote, pipe,
                                core->issued.name, access)) {
                return;
            }
        }
    }
}

Bytes Reach(const LocalRef& ref, Memory memory, const char* operand, bool writes, const Runs& runs,
            uint32_t align, int vector) {
    const Issued& issued = core->issued;
    if (!CheckLocalRange(ref, memory, issued.name, operand, writes, runs.offset, runs.span(),
                         align != 0 ? align : Describe(memory).alignment, issued.site) ||
        (writes && !CheckApart(operand, runs))) {
        return {};
    }
    LocalMemory& local = core->group(memory, vector);
    AccessHistory& history = local.histories[core->member];
    const uint64_t first = ref.addr + runs.offset;
    const bool is_dense = runs.pitch <= runs.bytes;
    const bool is_guest = core->is_cube() == (memory == Memory::kUb);
    for (uint64_t run = 0; run < (is_dense ? 1 : runs.count); ++run) {
        const uint64_t begin = first + run * runs.pitch;
        const UbAccess access{{begin, begin + (is_dense ? runs.span() : runs.bytes)},
                              writes,
                              ref.buffer,
                              operand,
                              issued.site};
        if (is_guest) local.Cover(access.range, kOtherCoresBytes);
        CheckOwnPipes(history, access);
        if (memory == Memory::kUb || memory == Memory::kL1)
            CheckAgainstGroup(local, issued.pipe, issued.name, access);
        history.by_pipe[Index(issued.pipe)][writes].Assign(
            access.range, {core->ordering.Stamp(issued.pipe), issued.name, issued.site});
    }
    core->loops.Access(first);
    return {&local.data[first], &local.tags[first]};
}

}  // namespace

Bytes ReadRuns(const LocalRef& ref, Memory memory, const char* operand, const Runs& runs,
               uint32_t align) {
    return Reach(ref, memory, operand, false, runs, align, 0);
}

Bytes WriteRuns(const LocalRef& ref, Memory memory, const char* operand, const Runs& runs,
                uint32_t align, int vector) {
    return Reach(ref, memory, operand, true, runs, align, vector);
}

bool CheckApart(const char* operand, const Runs& runs) {
    if (runs.count == 1 || runs.pitch >= runs.bytes) return true;
    Report(Fault::kBadArgument, core->issued.site,
           "%s writes %s in pieces of %" PRIu64 " bytes that start only %" PRIu64
           " apart, and the device writes them in no certain order\n"
           "raise the destination's stride, or move one piece a call",
           core->issued.name, operand, runs.bytes, runs.pitch);
    return false;
}

bool CheckVectorCore(int vector) {
    if (vector < core->launch.shape.vectors) return true;
    Report(Fault::kBadArgument, core->issued.site,
           "%s writes the UB of the group's vector core %d, which this kernel does not have\n"
           "declare the kernel __mix__(1, 2)",
           core->issued.name, vector);
    return false;
}

void MoveRuns(Bytes to, const Runs& written, Bytes from, const Runs& read) {
    for (uint64_t run = 0; run < read.count && HasValues(); ++run) {
        std::memcpy(to.data + run * written.pitch, from.data + run * read.pitch, read.bytes);
        std::memcpy(to.tags + run * written.pitch, from.tags + run * read.pitch, read.bytes);
    }
}

void DisownTags(Tag* tags, uint64_t count) {
    if (WorstTag(tags, count) < kFirstBufferTag) return;
    std::replace_if(
        tags, tags + count, [](Tag tag) { return tag >= kFirstBufferTag; }, kOtherCoresBytes);
}

void SkipRuns(Bytes first, const Runs& runs) {
    for (uint64_t run = 0; run < runs.count; ++run) {
        std::memset(first.data + run * runs.pitch, 0, runs.bytes);
        std::memset(first.tags + run * runs.pitch, kSkipped, runs.bytes);
    }
}

void ChargeMove(double start_cycles, double bytes, double bytes_per_cycle) {
    core->issued.cube.cycles += start_cycles + bytes / bytes_per_cycle;
    core->issued.cube.setup += start_cycles;
}

}  // namespace ascpy::model
