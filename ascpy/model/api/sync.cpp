#include "api/sync.h"

#include <optional>

#include "checks/fault.h"
#include "machine/core.h"

namespace ascpy::model {
namespace {

std::optional<Pipe> PipeOf(pipe_t id) {
    for (const Pipe pipe : core->kind.pipes) {
        if (kPipeDescriptions[Index(pipe)].id == id) return pipe;
    }
    return std::nullopt;
}

void CheckEventId(const char* name, int32_t id, Site site) {
    if (core->pipe.object || id < kStaticEventIds || id >= kEventIds) return;
    Report(Fault::kBadArgument, site,
           "%s uses event id %d, which the library keeps for itself in a kernel with no TPipe\n"
           "use ids 0 to %d",
           name, id, kStaticEventIds - 1);
}

void CheckMutexId(int id, Site site) {
    const bool has_queues = core->mutex_ids != core->own_mutex_ids;
    if (!has_queues || id >= kMutexIds || (core->own_mutex_ids >> id & 1)) return;
    Report(Fault::kBadArgument, site,
           "mutex id %d is not from AllocMutexID, and the TPipe's queues take theirs from the same "
           "ids\ntake it from AllocMutexID, after the TPipe is constructed or reset",
           id);
}

}  // namespace

Event EventOf(pipe_t from, pipe_t to) {
    if (!PipeOf(from) || !PipeOf(to)) return {};
    return {true, *PipeOf(from), *PipeOf(to)};
}

Event EventOf(AscendC::HardEvent id) {
    for (const EventDescription& event : core->kind.events) {
        if (event.id == id) return {true, event.from, event.to};
    }
    return {};
}

void SetFlag(Event event, int32_t id, Site site) {
    ApiCall call(site);
    CheckEventId("SetFlag", id, site);
    if (event.on_this_core) core->ordering.SetFlag(event.from, event.to, id, site);
}

void WaitFlag(Event event, int32_t id, Site site) {
    ApiCall call(site);
    if (event.on_this_core) core->ordering.WaitFlag(event.from, event.to, id, site);
}

void Barrier(pipe_t pipe, Site site) {
    ApiCall call(site);
    if (pipe == PIPE_ALL) return core->ordering.BarrierAll();
    if (const auto own = PipeOf(pipe)) core->ordering.Barrier(*own);
}

void Lock(pipe_t pipe, int id, Site site) {
    ApiCall call(site);
    CheckMutexId(id, site);
    if (const auto own = PipeOf(pipe)) core->ordering.Lock(*own, id, site);
}

void Unlock(pipe_t pipe, int id, Site site) {
    ApiCall call(site);
    if (const auto own = PipeOf(pipe)) core->ordering.Unlock(*own, id, site);
}

void AwaitScalarStores(Site site) {
    ApiCall call(site);
    CloseRawPages();
    if (!core->gm_history.in_flight.Find({0, UINT64_MAX})) return;
    const Instruction barrier(Pipe::kS, "DataSyncBarrier", site);
    CompleteScalarStores();
}

int AllocMutex(const char* owner, Site site) {
    const int id = __builtin_ctz(~core->mutex_ids);
    if (id >= kMutexIds) {
        Fatal(Fault::kUbOverflow, site,
              "%s needs a mutex id, and all %d are taken: each buffer of a queue holds one\n"
              "use fewer queue buffers, or a TBuf for scratch space",
              owner, kMutexIds);
    }
    core->mutex_ids |= 1u << id;
    return id;
}

int AllocOwnMutex(Site site) {
    const int id = AllocMutex("AllocMutexID", site);
    core->own_mutex_ids |= 1u << id;
    return id;
}

void ReleaseMutex(int id, Site site) {
    if (CheckField("ReleaseMutexID", "the mutex id", id, 0, kMutexIds - 1, site)) {
        core->mutex_ids &= ~(1u << id);
        core->own_mutex_ids &= ~(1u << id);
    }
}

}  // namespace ascpy::model
