#include "checks/group_races.h"

#include "checks/fault.h"
#include "machine/core.h"
#include "machine/text.h"

namespace ascpy::model {

void CheckAgainstGroup(const LocalMemory& memory, Pipe pipe, const char* name,
                       const UbAccess& access) {
    const GroupShape shape = core->launch.shape;
    for (int member = 0; member < shape.size(); ++member) {
        if (member == core->member) continue;
        const int other_core = core->index - core->member + member;
        const AccessHistory& history = memory.histories[member];
        for (const Pipe other : shape.KindOf(member).pipes) {
            for (const bool wrote : {true, false}) {
                if (!wrote && !access.writes) continue;
                const RangeMap<Access>& past = other == Pipe::kS
                                                   ? history.scalars[wrote]
                                                   : history.by_pipe[Index(other)][wrote];
                const auto hit = past.Find(access.range, [&](const Access& earlier) {
                    return !core->ordering.HasHeardOf(other_core, other, earlier, pipe);
                });
                if (!hit) continue;
                const uint64_t base = core->buffers[access.buffer].range.begin;
                return Report(
                    Fault::kRace, access.site,
                    "%s on the %s pipe %s %s, bytes [%" PRIu64 ", %" PRIu64
                    ") of %s, but no signal orders it after %s of %s at %s, which %s them on the "
                    "%s pipe\ncall `CrossCoreSetFlag` after the one and `CrossCoreWaitFlag` before "
                    "the other; a buffer that is used again needs a flag each way",
                    name, Name(pipe), access.writes ? "writes" : "reads", access.operand,
                    hit.range.begin - base, hit.range.end - base,
                    DescribeBuffer(access.buffer).c_str(), hit.value->name,
                    core->launch.NameOf(other_core).c_str(), Where(hit.value->site).c_str(),
                    wrote ? "writes" : "reads", Name(other));
            }
        }
    }
}

}  // namespace ascpy::model
